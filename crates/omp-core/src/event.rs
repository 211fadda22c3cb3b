//! What a session tells its front ends. Events serialise to the frames of `--mode json` and RPC.

use crate::{AssistantMessage, Content, Message, Prompt, ThinkingLevel, ToolCall, ToolOutput};
use serde::Serialize;
use serde_json::Value;
use std::sync::Arc;

/// One step of a streaming reply. `content_index` is the block's place in the finished message.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum StreamEvent {
    TextStart {
        content_index: usize,
    },
    TextDelta {
        content_index: usize,
        delta: String,
    },
    TextEnd {
        content_index: usize,
        content: String,
    },
    ThinkingStart {
        content_index: usize,
    },
    ThinkingDelta {
        content_index: usize,
        delta: String,
    },
    ThinkingEnd {
        content_index: usize,
        content: String,
    },
    ToolcallStart {
        content_index: usize,
        id: String,
        name: String,
    },
    /// A piece of the arguments' JSON text.
    ToolcallDelta {
        content_index: usize,
        delta: String,
    },
    ToolcallEnd {
        content_index: usize,
        #[serde(serialize_with = "as_block")]
        tool_call: ToolCall,
    },
}

fn as_block<S: serde::Serializer>(call: &ToolCall, serializer: S) -> Result<S::Ok, S::Error> {
    Content::ToolCall(call.clone()).serialize(serializer)
}

impl StreamEvent {
    /// Brings a partial reply up to date, for consumers that want the reply so far.
    pub fn apply(&self, partial: &mut AssistantMessage) {
        let blocks = &mut partial.content;
        match self {
            Self::TextStart { .. } => blocks.push(Content::text("")),
            Self::ThinkingStart { .. } => {
                blocks.push(Content::Thinking { thinking: String::new(), thinking_signature: None });
            }
            Self::ToolcallStart { id, name, .. } => blocks.push(Content::ToolCall(ToolCall {
                id: id.clone(),
                name: name.clone(),
                arguments: Value::Object(Default::default()),
                ..ToolCall::default()
            })),
            Self::TextDelta { content_index, delta } | Self::ThinkingDelta { content_index, delta } => {
                if let Some(Content::Text { text, .. } | Content::Thinking { thinking: text, .. }) =
                    blocks.get_mut(*content_index)
                {
                    text.push_str(delta);
                }
            }
            Self::ToolcallEnd { content_index, tool_call } => {
                if let Some(block) = blocks.get_mut(*content_index) {
                    *block = Content::ToolCall(tool_call.clone());
                }
            }
            Self::TextEnd { .. } | Self::ThinkingEnd { .. } | Self::ToolcallDelta { .. } => {}
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    AgentStart,
    /// `messages` is what the run added; `error` says why it failed, if it did.
    AgentEnd {
        messages: Vec<Arc<Message>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
    TurnStart,
    TurnEnd {
        message: Arc<Message>,
        tool_results: Vec<Arc<Message>>,
    },
    /// Every message starts and ends. An assistant message starts empty and streams in between.
    MessageStart {
        message: Arc<Message>,
    },
    MessageUpdate {
        assistant_message_event: StreamEvent,
    },
    /// An attempt that is retried or cut ends here too, with stop reason `error` or `aborted`.
    MessageEnd {
        message: Arc<Message>,
    },
    ToolExecutionStart {
        tool_call_id: String,
        tool_name: String,
        args: Value,
    },
    /// `partial_result` replaces the one before it.
    ToolExecutionUpdate {
        tool_call_id: String,
        tool_name: String,
        partial_result: ToolOutput,
    },
    ToolExecutionEnd {
        tool_call_id: String,
        tool_name: String,
        result: ToolOutput,
        is_error: bool,
    },
    AutoRetryStart {
        attempt: u32,
        max_attempts: u32,
        delay_ms: u64,
        error_message: String,
    },
    AutoRetryEnd {
        success: bool,
        attempt: u32,
    },
    /// `reason` is `threshold`, `overflow` or `manual`.
    AutoCompactionStart {
        reason: &'static str,
    },
    AutoCompactionEnd {
        #[serde(skip_serializing_if = "Value::is_null")]
        result: Value,
        aborted: bool,
        will_retry: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_message: Option<String>,
    },
    ModelChanged,
    ThinkingLevelChanged {
        thinking_level: ThinkingLevel,
    },
    /// The conversation is another one now (new, resumed, forked or rewound): show it afresh.
    SessionSwitched,
    /// These were waiting when the conversation that they were meant for was left. They are not sent.
    PromptsWithdrawn {
        prompts: Vec<Prompt>,
    },
    /// The title, a mode, a status or the queue of waiting messages changed.
    StateChanged,
    CommandsChanged,
    /// These three are sent only to a front end that has asked for them.
    SubagentLifecycle {
        payload: Value,
    },
    SubagentProgress {
        payload: Value,
    },
    SubagentEvent {
        payload: Value,
    },
    /// The answer of a slash command, in Markdown.
    CommandOutput {
        text: String,
    },
    Notice {
        level: Level,
        message: String,
    },
}
