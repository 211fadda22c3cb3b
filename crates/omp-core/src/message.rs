//! Conversation messages, in the JSON shape that session files and the RPC protocol use.

use crate::id::now_ms;
use crate::json;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use std::{ops::AddAssign, sync::Arc};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Content {
    Text {
        text: String,
        /// Provider data that only its issuer may get back.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        text_signature: Option<String>,
    },
    Thinking {
        thinking: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        thinking_signature: Option<String>,
    },
    RedactedThinking {
        data: String,
    },
    /// `data` is base64.
    Image {
        data: String,
        mime_type: String,
    },
    ToolCall(ToolCall),
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), text_signature: None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text { text, .. } = self { Some(text) } else { None }
    }
}

/// The text blocks of `content`, one to a line.
pub fn text_of(content: &[Content]) -> String {
    content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n")
}

/// Reads content written as a bare string or as blocks. Blocks of kinds that only other programs know are passed over.
pub fn read_content<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Content>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) => vec![Content::text(text)],
        Value::Array(blocks) => blocks.into_iter().filter_map(|block| serde_json::from_value(block).ok()).collect(),
        _ => Vec::new(),
    })
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Always an object in what a wire produces.
    pub arguments: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thought_signature: Option<String>,
    /// Why the call must not run: its arguments were cut off or were not a JSON object.
    #[serde(skip)]
    pub fault: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    User(UserMessage),
    Developer(UserMessage),
    Assistant(AssistantMessage),
    ToolResult(ToolResult),
    BashExecution(Execution),
    PythonExecution(Execution),
    FileMention(FileMention),
    #[serde(alias = "hookMessage")]
    Custom(CustomMessage),
    CompactionSummary(Summary),
    BranchSummary(Summary),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserMessage {
    #[serde(deserialize_with = "read_content")]
    pub content: Vec<Content>,
    #[serde(deserialize_with = "json::time")]
    pub timestamp: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AssistantMessage {
    #[serde(deserialize_with = "read_content")]
    pub content: Vec<Content>,
    pub api: String,
    pub provider: String,
    pub model: String,
    #[serde(deserialize_with = "json::or_default")]
    pub usage: Usage,
    pub stop_reason: StopReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
    #[serde(deserialize_with = "json::time")]
    pub timestamp: i64,
}

impl AssistantMessage {
    pub fn text(&self) -> String {
        text_of(&self.content)
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| if let Content::ToolCall(call) = block { Some(call) } else { None })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    Length,
    ToolUse,
    Error,
    Aborted,
    #[default]
    #[serde(other)]
    Stop,
}

/// Tokens of one reply. `input` excludes what was read from or written to the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    #[serde(deserialize_with = "json::count")]
    pub input: u64,
    #[serde(deserialize_with = "json::count")]
    pub output: u64,
    #[serde(deserialize_with = "json::count")]
    pub cache_read: u64,
    #[serde(deserialize_with = "json::count")]
    pub cache_write: u64,
    #[serde(deserialize_with = "json::count")]
    pub total_tokens: u64,
    #[serde(deserialize_with = "json::or_default")]
    pub cost: Cost,
}

impl Usage {
    /// Everything that the request held.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// The share of the prompt that came from the cache, from 0 to 1.
    pub fn cache_rate(&self) -> f64 {
        self.cache_read as f64 / self.prompt().max(1) as f64
    }
}

/// Saturates, because a damaged session file can hold any number.
impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.total_tokens = self.total_tokens.saturating_add(more.total_tokens);
        self.cost.input += more.cost.input;
        self.cost.output += more.cost.output;
        self.cost.cache_read += more.cost.cache_read;
        self.cost.cache_write += more.cost.cache_write;
        self.cost.total += more.cost.total;
    }
}

/// US dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cost {
    #[serde(deserialize_with = "json::or_default")]
    pub input: f64,
    #[serde(deserialize_with = "json::or_default")]
    pub output: f64,
    #[serde(deserialize_with = "json::or_default")]
    pub cache_read: f64,
    #[serde(deserialize_with = "json::or_default")]
    pub cache_write: f64,
    #[serde(deserialize_with = "json::or_default")]
    pub total: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolResult {
    pub tool_call_id: String,
    pub tool_name: String,
    #[serde(deserialize_with = "read_content")]
    pub content: Vec<Content>,
    /// For front ends; the model never sees it.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    pub is_error: bool,
    #[serde(deserialize_with = "json::time")]
    pub timestamp: i64,
}

/// A command or Python cell that the user ran themselves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Execution {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub code: String,
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub cancelled: bool,
    pub truncated: bool,
    pub exclude_from_context: bool,
    #[serde(deserialize_with = "json::time")]
    pub timestamp: i64,
}

/// Files that a prompt named with `@`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileMention {
    pub files: Vec<MentionedFile>,
    #[serde(deserialize_with = "json::time")]
    pub timestamp: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MentionedFile {
    pub path: String,
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Content>,
}

/// Context that omp or an extension adds; the model gets it as a user message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CustomMessage {
    pub custom_type: String,
    #[serde(deserialize_with = "read_content")]
    pub content: Vec<Content>,
    pub display: bool,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    #[serde(deserialize_with = "json::time")]
    pub timestamp: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    pub summary: String,
    pub tokens_before: u64,
    #[serde(deserialize_with = "json::time")]
    pub timestamp: i64,
}

impl Message {
    pub fn user(content: Vec<Content>) -> Self {
        Self::User(UserMessage { content, timestamp: now_ms() })
    }

    pub fn user_text(text: impl Into<String>) -> Self {
        Self::user(vec![Content::text(text)])
    }

    /// A note from omp to the model, which front ends do not show.
    pub fn reminder(kind: &str, text: impl std::fmt::Display) -> Self {
        Self::Custom(CustomMessage {
            custom_type: kind.to_owned(),
            content: vec![Content::text(format!("<system-reminder>\n{text}\n</system-reminder>"))],
            timestamp: now_ms(),
            ..CustomMessage::default()
        })
    }

    pub fn as_assistant(&self) -> Option<&AssistantMessage> {
        if let Self::Assistant(message) = self { Some(message) } else { None }
    }

    /// The blocks of the roles that have blocks; none for the others.
    pub fn content(&self) -> &[Content] {
        match self {
            Self::User(message) | Self::Developer(message) => &message.content,
            Self::Assistant(message) => &message.content,
            Self::ToolResult(result) => &result.content,
            Self::Custom(message) => &message.content,
            _ => &[],
        }
    }

    /// The message as a provider gets it: a `User`, `Assistant` or `ToolResult`, or nothing.
    pub fn for_model(self: &Arc<Self>) -> Option<Arc<Self>> {
        let text = |text: String| vec![Content::text(text)];
        let content = match &**self {
            Self::User(_) | Self::Assistant(_) | Self::ToolResult(_) => return Some(self.clone()),
            Self::Developer(_) | Self::Custom(_) => self.content().to_vec(),
            Self::BashExecution(run) | Self::PythonExecution(run) if run.exclude_from_context => return None,
            Self::BashExecution(run) | Self::PythonExecution(run) => text(run.describe()),
            Self::FileMention(mention) => mention.files.iter().flat_map(MentionedFile::blocks).collect(),
            Self::CompactionSummary(Summary { summary, .. }) => text(format!(
                "The earlier conversation was replaced by this summary:\n<summary>\n{summary}\n</summary>"
            )),
            Self::BranchSummary(Summary { summary, .. }) => text(format!(
                "The user went back from another attempt, summarised here:\n<summary>\n{summary}\n</summary>"
            )),
        };
        Some(Arc::new(Self::User(UserMessage { content, timestamp: 0 })))
    }
}

impl Execution {
    fn describe(&self) -> String {
        let ending = match self.exit_code {
            _ if self.cancelled => "\n(cancelled)".to_owned(),
            Some(code) if code != 0 => format!("\n(exit code {code})"),
            _ => String::new(),
        };
        format!("I ran:\n```\n{}{}\n```\nOutput:\n```\n{}\n```{ending}", self.command, self.code, self.output)
    }
}

impl MentionedFile {
    fn blocks(&self) -> impl Iterator<Item = Content> {
        let text = Content::text(format!("<file path=\"{}\">\n{}\n</file>", self.path, self.content));
        std::iter::once(text).chain(self.image.clone())
    }
}

/// What the user submits.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Prompt {
    pub text: String,
    /// Images and attached text, which are sent as they are, before the text.
    pub attachments: Vec<Content>,
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self { text: text.into(), attachments: Vec::new() }
    }
}

impl Prompt {
    pub fn to_message(&self) -> Message {
        let text = (!self.text.is_empty()).then(|| Content::text(&self.text));
        Message::user(self.attachments.iter().cloned().chain(text).collect())
    }
}
