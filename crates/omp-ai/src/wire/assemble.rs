//! Builds a reply, and the events that tell of it, from the pieces that any wire delivers.

use crate::{Model, schema::wire_name};
use omp_core::{AssistantMessage, Content, StopReason, StreamEvent, ToolCall, ToolSpec, id, text};
use serde_json::{Map, Value};
use std::{collections::BTreeMap, sync::Arc};

const CUT_OFF: &str = "The reply hit the output limit before this call's arguments were complete, so it did not run. \
    Make the call again with less in it, for instance by writing a large file in parts.";

pub struct Assembler {
    pub message: AssistantMessage,
    pub events: Vec<StreamEvent>,
    /// Set once the server has said that the reply is whole.
    pub stop: Option<StopReason>,
    /// Set once not even counts can follow.
    pub is_closed: bool,
    /// In dollars, where the provider says what it charged.
    pub billed: Option<f64>,
    /// What the service tier does to prices.
    pub price_factor: f64,
    tools: Arc<[ToolSpec]>,
    recovers_text_calls: bool,
    /// Whether the last block is text or thinking that may still grow.
    open: bool,
    /// The arguments so far of each unfinished call, by its place in the message.
    pending: BTreeMap<usize, String>,
}

impl Assembler {
    pub fn new(model: &Model, tools: Arc<[ToolSpec]>) -> Self {
        let message = AssistantMessage {
            api: model.api.name(),
            provider: model.provider.clone(),
            model: model.id.clone(),
            timestamp: id::now_ms(),
            ..AssistantMessage::default()
        };
        Self {
            message,
            events: Vec::new(),
            stop: None,
            is_closed: false,
            billed: None,
            price_factor: 1.0,
            recovers_text_calls: model.compat.recover_text_tool_calls != Some(false),
            tools,
            open: false,
            pending: BTreeMap::new(),
        }
    }

    pub fn text(&mut self, delta: &str) {
        if delta.is_empty() {
            return;
        }
        if !(self.open && matches!(self.message.content.last(), Some(Content::Text { .. }))) {
            self.begin(|content_index| StreamEvent::TextStart { content_index });
        }
        self.emit(StreamEvent::TextDelta { content_index: self.message.content.len() - 1, delta: delta.to_owned() });
    }

    pub fn thinking(&mut self, delta: &str) {
        if !delta.is_empty() {
            self.thinking_signature();
            let content_index = self.message.content.len() - 1;
            self.emit(StreamEvent::ThinkingDelta { content_index, delta: delta.to_owned() });
        }
    }

    /// The signature of the thinking in progress, which starts now if there is none.
    pub fn thinking_signature(&mut self) -> &mut Option<String> {
        if !(self.open && matches!(self.message.content.last(), Some(Content::Thinking { .. }))) {
            self.begin(|content_index| StreamEvent::ThinkingStart { content_index });
        }
        match self.message.content.last_mut() {
            Some(Content::Thinking { thinking_signature, .. }) => thinking_signature,
            _ => unreachable!("a thinking block was just begun"),
        }
    }

    /// Front ends see it as thinking without text, which keeps the places of later blocks right.
    pub fn redacted_thinking(&mut self, data: &str) {
        self.end_block();
        self.thinking_signature();
        self.end_block();
        self.message.content.pop();
        self.message.content.push(Content::RedactedThinking { data: data.to_owned() });
    }

    /// The length of the text or thinking in progress.
    pub fn open_length(&self) -> usize {
        match self.message.content.last() {
            Some(Content::Text { text, .. } | Content::Thinking { thinking: text, .. }) if self.open => text.len(),
            _ => 0,
        }
    }

    /// Ends the text or thinking in progress.
    pub fn end_block(&mut self) {
        if !std::mem::take(&mut self.open) {
            return;
        }
        let content_index = self.message.content.len() - 1;
        self.events.push(match &self.message.content[content_index] {
            Content::Thinking { thinking, .. } => StreamEvent::ThinkingEnd { content_index, content: thinking.clone() },
            block => StreamEvent::TextEnd { content_index, content: block.as_text().unwrap_or_default().to_owned() },
        });
    }

    /// Starts a call, and returns its place. An id that is missing or taken is replaced.
    pub fn begin_call(&mut self, id: &str, name: &str) -> usize {
        let is_usable = !id.is_empty() && self.message.tool_calls().all(|call| call.id != id);
        let id = if is_usable { id.to_owned() } else { format!("call_{}", id::random_hex(12)) };
        let name = self.tool_name(name).unwrap_or(name).to_owned();
        self.begin(|content_index| StreamEvent::ToolcallStart { content_index, id, name });
        self.open = false;
        let place = self.message.content.len() - 1;
        self.pending.insert(place, String::new());
        place
    }

    /// The name of the offered tool that goes by `name` on the wire.
    pub fn tool_name(&self, name: &str) -> Option<&str> {
        self.tools.iter().map(|tool| tool.name.as_str()).find(|known| wire_name(known) == name)
    }

    pub fn call(&mut self, place: usize) -> &mut ToolCall {
        match &mut self.message.content[place] {
            Content::ToolCall(call) => call,
            _ => unreachable!("places come from `begin_call`"),
        }
    }

    pub fn arguments(&mut self, place: usize, delta: &str) {
        if let Some(arguments) = self.pending.get_mut(&place).filter(|_| !delta.is_empty()) {
            arguments.push_str(delta);
            self.events.push(StreamEvent::ToolcallDelta { content_index: place, delta: delta.to_owned() });
        }
    }

    pub fn arguments_so_far(&self, place: usize) -> &str {
        self.pending.get(&place).map_or("", String::as_str)
    }

    /// Takes the whole arguments over whatever pieces came before.
    pub fn whole_arguments(&mut self, place: usize, whole: &str) {
        match (whole.strip_prefix(self.arguments_so_far(place)), self.pending.get_mut(&place)) {
            (Some(rest), _) => self.arguments(place, rest),
            (None, Some(arguments)) if !whole.is_empty() => whole.clone_into(arguments),
            _ => {}
        }
    }

    /// Ends a call whose arguments are whole. Any other waits for the end of the reply, which tells why it is not.
    pub fn end_call(&mut self, place: usize) {
        if let Ok(Value::Object(arguments)) = serde_json::from_str(self.arguments_so_far(place)) {
            self.pending.remove(&place);
            self.settle(place, Ok(arguments));
        }
    }

    /// Ends a reply that the server completed.
    pub fn finish(&mut self, stop: StopReason) {
        if self.recovers_text_calls && stop != StopReason::Length && self.message.tool_calls().next().is_none() {
            self.recover_text_calls();
        }
        self.end_block();
        for (place, raw) in std::mem::take(&mut self.pending) {
            let arguments = match parse_arguments(&raw) {
                _ if stop == StopReason::Length && raw.trim().is_empty() => Err(CUT_OFF.to_owned()),
                Err(_) if stop == StopReason::Length => Err(CUT_OFF.to_owned()),
                parsed => parsed,
            };
            self.settle(place, arguments);
        }
        let calls = self.message.tool_calls().next().is_some();
        self.message.stop_reason = match stop {
            StopReason::Length => stop,
            _ if calls => StopReason::ToolUse,
            _ => StopReason::Stop,
        };
    }

    /// The message as it stands, priced and without unfinished calls.
    pub fn into_message(mut self, model: &Model) -> AssistantMessage {
        for place in self.pending.into_keys().rev() {
            self.message.content.remove(place);
        }
        let usage = &mut self.message.usage;
        usage.total_tokens = usage.prompt() + usage.output;
        usage.cost = model.cost.of(usage, self.price_factor);
        usage.cost.total = self.billed.unwrap_or(usage.cost.total);
        self.message
    }

    fn recover_text_calls(&mut self) {
        let Some(Content::Text { text, .. }) = self.message.content.last_mut() else { return };
        let schema_of =
            |name: &str| self.tools.iter().find(|tool| wire_name(&tool.name) == name).map(|tool| &tool.parameters);
        let Some((start, calls)) = super::markup::trailing_calls(text, schema_of) else { return };
        text.truncate(text[..start].trim_end().len());
        for call in calls {
            let place = self.begin_call("", &call.name);
            self.arguments(place, &Value::Object(call.arguments).to_string());
        }
    }

    fn settle(&mut self, place: usize, arguments: Result<Map<String, Value>, String>) {
        let call = self.call(place);
        match arguments {
            Ok(arguments) => call.arguments = arguments.into(),
            Err(fault) => call.fault = Some(fault),
        }
        let tool_call = call.clone();
        self.events.push(StreamEvent::ToolcallEnd { content_index: place, tool_call });
    }

    fn begin(&mut self, event: impl FnOnce(usize) -> StreamEvent) {
        self.end_block();
        self.emit(event(self.message.content.len()));
        self.open = true;
    }

    fn emit(&mut self, event: StreamEvent) {
        event.apply(&mut self.message);
        self.events.push(event);
    }
}

fn parse_arguments(raw: &str) -> Result<Map<String, Value>, String> {
    let problem = match serde_json::from_str(raw) {
        _ if raw.trim().is_empty() => return Ok(Map::new()),
        Ok(Value::Null) => return Ok(Map::new()),
        Ok(Value::Object(arguments)) => return Ok(arguments),
        // Some servers encode the arguments twice.
        Ok(Value::String(inner)) if inner.starts_with('{') => return parse_arguments(&inner),
        Ok(_) => "are not a JSON object".to_owned(),
        Err(error) => format!("are not valid JSON ({error})"),
    };
    Err(format!("The arguments {problem}, so the call did not run. They began: {}", text::one_line(raw, 200)))
}
