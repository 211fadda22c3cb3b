//! A reply as each provider streams it.

use super::Reply;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Anthropic,
    Chat,
    Responses,
    Gemini,
    Bedrock,
}

/// A block of a reply, with its text in pieces.
struct Block<'a> {
    kind: Kind<'a>,
    pieces: Vec<String>,
}

enum Kind<'a> {
    Thinking,
    Text,
    Call { id: String, name: &'a str },
}

struct Script<'a> {
    blocks: Vec<Block<'a>>,
    reply: &'a Reply,
    input: u64,
}

const OUTPUT: u64 = Reply::OUTPUT_TOKENS;

fn fresh_id(prefix: &str) -> String {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}_{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

impl Wire {
    pub(super) fn of(path: &str) -> Option<Self> {
        let endings = [
            ("/messages", Self::Anthropic),
            (":streamRawPredict", Self::Anthropic),
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            (":streamGenerateContent", Self::Gemini),
            ("/converse-stream", Self::Bedrock),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, wire)| wire)
    }

    pub(super) fn content_type(self) -> &'static str {
        if self == Self::Bedrock { "application/vnd.amazon.eventstream" } else { "text/event-stream" }
    }

    pub(super) fn events(self, reply: &Reply, input: u64) -> Vec<Vec<u8>> {
        let prose = [(Kind::Thinking, &reply.thinking), (Kind::Text, &reply.text)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty());
        let calls = reply.calls.iter().map(|(name, arguments)| (Kind::Call { id: fresh_id("call"), name }, arguments));
        let blocks = prose.chain(calls).map(|(kind, text)| Block { kind, pieces: reply.pieces(text) }).collect();
        let script = Script { blocks, reply, input };
        let plain = |event: Value| format!("data: {event}\n\n").into_bytes();
        let named = |event: Value| {
            format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default()).into_bytes()
        };
        match self {
            Self::Anthropic => script.anthropic().into_iter().map(named).collect(),
            Self::Chat => script.chat().into_iter().map(plain).chain([b"data: [DONE]\n\n".to_vec()]).collect(),
            Self::Responses => script.responses().into_iter().map(named).collect(),
            Self::Gemini => script.gemini().into_iter().map(plain).collect(),
            Self::Bedrock => script.bedrock().iter().map(|(name, payload)| aws_frame(name, payload)).collect(),
        }
    }
}

impl Script<'_> {
    fn ending(&self, [at_limit, with_calls, plain]: [&'static str; 3]) -> &'static str {
        match self.reply {
            reply if reply.at_limit => at_limit,
            reply if reply.calls.is_empty() => plain,
            _ => with_calls,
        }
    }

    fn anthropic(&self) -> Vec<Value> {
        let usage = json!({"input_tokens": self.input, "output_tokens": 0});
        let mut events = vec![
            json!({"type": "message_start", "message": {"id": fresh_id("msg"), "role": "assistant", "content": [], "usage": usage}}),
        ];
        for (index, Block { kind, pieces }) in self.blocks.iter().enumerate() {
            let (block, delta_type, field) = match kind {
                Kind::Thinking => (json!({"type": "thinking", "thinking": ""}), "thinking_delta", "thinking"),
                Kind::Text => (json!({"type": "text", "text": ""}), "text_delta", "text"),
                Kind::Call { id, name } => (
                    json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                    "input_json_delta",
                    "partial_json",
                ),
            };
            let signature = matches!(kind, Kind::Thinking)
                .then(|| json!({"type": "signature_delta", "signature": Reply::SIGNATURE}));
            let deltas = pieces.iter().map(|piece| json!({"type": delta_type, field: piece})).chain(signature);
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.extend(deltas.map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let delta = json!({"stop_reason": self.ending(["max_tokens", "tool_use", "end_turn"])});
        events.extend([
            json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": OUTPUT}}),
            json!({"type": "message_stop"}),
        ]);
        events
    }

    fn chat(&self) -> Vec<Value> {
        let mut deltas = vec![json!({"role": "assistant"})];
        let before_calls = self.blocks.len() - self.reply.calls.len();
        for (at, Block { kind, pieces }) in self.blocks.iter().enumerate() {
            if let Kind::Call { id, name } = kind {
                deltas.push(json!({"tool_calls": [{"index": at - before_calls, "id": id, "type": "function", "function": {"name": name}}]}));
            }
            deltas.extend(pieces.iter().map(|piece| match kind {
                Kind::Thinking => json!({"reasoning_content": piece}),
                Kind::Text => json!({"content": piece}),
                Kind::Call { .. } => {
                    json!({"tool_calls": [{"index": at - before_calls, "function": {"arguments": piece}}]})
                }
            }));
        }
        let end = [
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": self.ending(["length", "tool_calls", "stop"])}]}),
            json!({"choices": [], "usage": {"prompt_tokens": self.input, "completion_tokens": OUTPUT}}),
        ];
        deltas.into_iter().map(|delta| json!({"choices": [{"index": 0, "delta": delta}]})).chain(end).collect()
    }

    fn responses(&self) -> Vec<Value> {
        let (mut events, mut output) = (Vec::new(), Vec::new());
        for (index, Block { kind, pieces }) in self.blocks.iter().enumerate() {
            let whole = pieces.concat();
            let (mut item, stream, field, filled) = match kind {
                Kind::Thinking => (
                    json!({"type": "reasoning", "encrypted_content": Reply::SIGNATURE}),
                    "reasoning_summary_text",
                    "summary",
                    json!([{"type": "summary_text", "text": whole}]),
                ),
                Kind::Text => (
                    json!({"type": "message", "role": "assistant"}),
                    "output_text",
                    "content",
                    json!([{"type": "output_text", "text": whole}]),
                ),
                Kind::Call { id, name } => (
                    json!({"type": "function_call", "call_id": id, "name": name}),
                    "function_call_arguments",
                    "arguments",
                    json!(whole),
                ),
            };
            item["id"] = json!(fresh_id("item"));
            events.push(json!({"type": "response.output_item.added", "output_index": index, "item": item}));
            events.extend(pieces.iter().map(|piece| {
                json!({"type": format!("response.{stream}.delta"), "output_index": index, "item_id": item["id"], "delta": piece})
            }));
            item[field] = filled;
            events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
            output.push(item);
        }
        let (status, usage) = (
            self.ending(["incomplete", "completed", "completed"]),
            json!({"input_tokens": self.input, "output_tokens": OUTPUT}),
        );
        let response = json!({"id": fresh_id("resp"), "status": status, "output": output, "usage": usage});
        events.push(json!({"type": format!("response.{status}"), "response": response}));
        events
    }

    /// Calls come whole and without ids. The signature is on the first part after the thinking.
    fn gemini(&self) -> Vec<Value> {
        let mut parts: Vec<Value> = Vec::new();
        for Block { kind, pieces } in &self.blocks {
            match kind {
                Kind::Thinking => parts.extend(pieces.iter().map(|piece| json!({"text": piece, "thought": true}))),
                Kind::Text => parts.extend(pieces.iter().map(|piece| json!({"text": piece}))),
                Kind::Call { name, .. } => {
                    let arguments = serde_json::from_str(&pieces.concat()).unwrap_or_else(|_| json!(pieces.concat()));
                    parts.push(json!({"functionCall": {"name": name, "args": arguments}}));
                }
            }
        }
        if let Some(first) =
            parts.iter_mut().find(|part| part["thought"] != true).filter(|_| !self.reply.thinking.is_empty())
        {
            first["thoughtSignature"] = json!(Reply::SIGNATURE);
        }
        let end = json!({
            "candidates": [{"finishReason": self.ending(["MAX_TOKENS", "STOP", "STOP"])}],
            "usageMetadata": {"promptTokenCount": self.input, "candidatesTokenCount": OUTPUT},
        });
        parts
            .into_iter()
            .map(|part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}))
            .chain([end])
            .collect()
    }

    fn bedrock(&self) -> Vec<(&'static str, Value)> {
        let mut events = vec![("messageStart", json!({"role": "assistant"}))];
        for (index, Block { kind, pieces }) in self.blocks.iter().enumerate() {
            if let Kind::Call { id, name } = kind {
                events.push((
                    "contentBlockStart",
                    json!({"contentBlockIndex": index, "start": {"toolUse": {"toolUseId": id, "name": name}}}),
                ));
            }
            let deltas = pieces.iter().map(|piece| match kind {
                Kind::Thinking => json!({"reasoningContent": {"text": piece}}),
                Kind::Text => json!({"text": piece}),
                Kind::Call { .. } => json!({"toolUse": {"input": piece}}),
            });
            let signature =
                matches!(kind, Kind::Thinking).then(|| json!({"reasoningContent": {"signature": Reply::SIGNATURE}}));
            events.extend(
                deltas
                    .chain(signature)
                    .map(|delta| ("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta}))),
            );
            events.push(("contentBlockStop", json!({"contentBlockIndex": index})));
        }
        events.push(("messageStop", json!({"stopReason": self.ending(["max_tokens", "tool_use", "end_turn"])})));
        events.push(("metadata", json!({"usage": {"inputTokens": self.input, "outputTokens": OUTPUT}})));
        events
    }
}

/// One message of AWS's binary event stream.
fn aws_frame(event: &str, payload: &Value) -> Vec<u8> {
    const STRING: u8 = 7;
    let header = |name: &str, value: &str| {
        [&[name.len() as u8], name.as_bytes(), &[STRING, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let headers = [header(":message-type", "event"), header(":event-type", event)].concat();
    let payload = payload.to_string().into_bytes();
    let checked = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [headers.len() + payload.len() + 16, headers.len()].map(|length| (length as u32).to_be_bytes());
    checked([checked(lengths.concat()), headers, payload].concat())
}
