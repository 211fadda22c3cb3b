//! Amazon Bedrock's Converse API.

use super::{Assembler, Encoded, Events, Json, Prompt, Retention, anthropic, count, parse, string};
use crate::{
    fault::Fault,
    history::{Block, Outcome, Part, Turn},
    http,
};
use serde_json::{Value, json};
use std::collections::HashMap;

pub fn encode(prompt: &Prompt) -> Encoded {
    let thinking =
        Some(anthropic::thinking_options(prompt)).filter(|options| prompt.model.is_claude() && *options != json!({}));
    let options = json!({
        "inferenceConfig": prompt.output_limit().map(|limit| json!({"maxTokens": limit})),
        "additionalModelRequestFields": thinking,
    });
    let path = format!("/model/{}/converse-stream", http::escape(&prompt.target.model_id));
    let body = prompt.body(options, |json| conversation(prompt, json));
    Encoded { url: http::join(&prompt.target.base_url, &path), headers: Vec::new(), body }
}

/// Only some models take cache points and a result's status; the others refuse them.
fn is_claude_or_nova(prompt: &Prompt) -> bool {
    prompt.model.is_claude() || prompt.model.id.contains("amazon.nova")
}

fn cache_point(prompt: &Prompt) -> Option<Value> {
    let explicit =
        prompt.compat.prompt_cache_mode.as_deref().map_or(is_claude_or_nova(prompt), |mode| mode == "explicit");
    match prompt.retention {
        _ if !explicit => None,
        Retention::None => None,
        Retention::Long if prompt.compat.supports_long_prompt_cache_retention => {
            Some(json!({"cachePoint": {"type": "default", "ttl": "1h"}}))
        }
        _ => Some(json!({"cachePoint": {"type": "default"}})),
    }
}

fn tool_config(prompt: &Prompt) -> Option<Value> {
    let spec = |name: &str, description: &str, schema: &Value| json!({"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}}});
    let mut tools: Vec<_> =
        prompt.tools.iter().map(|tool| spec(&tool.name, &tool.description, &tool.parameters)).collect();
    // A history that holds calls is refused unless some tool is offered.
    if tools.is_empty()
        && prompt.turns.iter().any(|turn| matches!(turn, Turn::User { results, .. } if !results.is_empty()))
    {
        tools.push(spec(
            "none",
            "No tool is available now. Do not call this.",
            &json!({"type": "object", "properties": {}}),
        ));
    }
    match &prompt.force_tool {
        Some(name) => Some(json!({"tools": tools, "toolChoice": {"tool": {"name": name}}})),
        None => (!tools.is_empty()).then(|| json!({"tools": tools})),
    }
}

fn conversation(prompt: &Prompt, json: &mut Json) {
    let (mark, points) = (cache_point(prompt), prompt.cache_points());
    json.optional("toolConfig", tool_config(prompt));
    if !prompt.system.trim().is_empty() {
        json.key("system").array(|json| {
            part(json, Part::Text(prompt.system));
            json.values(&mark);
        });
    }
    json.key("messages").array(|json| {
        for (at, turn) in prompt.turns.iter().enumerate() {
            json.object(|json| {
                match turn {
                    Turn::User { results, parts } => json.field("role", "user").key("content").array(|json| {
                        results.iter().for_each(|inner| result(prompt, json, inner));
                        parts.iter().for_each(|inner| part(json, *inner));
                        json.values(mark.iter().filter(|_| points.contains(&Some(at))));
                    }),
                    Turn::Assistant { blocks, .. } => json
                        .field("role", "assistant")
                        .key("content")
                        .array(|json| blocks.iter().for_each(|inner| block(json, inner))),
                };
            });
        }
    });
}

/// `{"<kind>": {...}}`.
fn tagged(json: &mut Json, kind: &str, fill: impl FnOnce(&mut Json)) {
    json.object(|json| {
        json.key(kind).object(fill);
    });
}

fn result(prompt: &Prompt, json: &mut Json, result: &Outcome) {
    tagged(json, "toolResult", |json| {
        json.field("toolUseId", &result.id).key("content").array(|json| {
            result
                .parts
                .iter()
                .filter(|inner| !(result.is_error && inner.is_image()))
                .for_each(|inner| part(json, *inner));
        });
        json.optional("status", (result.is_error && is_claude_or_nova(prompt)).then_some("error"));
    });
}

fn part(json: &mut Json, part: Part) {
    match part {
        Part::Text(text) => {
            json.object(|json| {
                json.field("text", text);
            });
        }
        Part::Image { data, mime_type } => tagged(json, "image", |json| {
            json.field("format", mime_type.trim_start_matches("image/")).key("source").object(|json| {
                json.field("bytes", data);
            });
        }),
    }
}

fn block(json: &mut Json, block: &Block) {
    match block {
        Block::Text { text, .. } => part(json, Part::Text(text)),
        Block::Thinking { signature: None, .. } => {}
        Block::Thinking { text, signature } => tagged(json, "reasoningContent", |json| {
            json.field("reasoningText", json!({"text": text, "signature": signature}));
        }),
        Block::Redacted(data) => tagged(json, "reasoningContent", |json| {
            json.field("redactedContent", data);
        }),
        Block::Call(call) => tagged(json, "toolUse", |json| {
            json.field("toolUseId", &call.id).field("name", &call.name).field("input", call.arguments);
        }),
    }
}

#[derive(Default)]
pub struct Reader {
    /// The places of the calls, by the server's index.
    calls: HashMap<u64, usize>,
}

impl Events for Reader {
    fn on(&mut self, data: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let Some((name, event)) = parse::<HashMap<String, Value>>(data)?.into_iter().next() else { return Ok(()) };
        let (index, delta) = (count(&event["contentBlockIndex"]), &event["delta"]);
        match name.as_str() {
            "contentBlockStart" => {
                if let Some(call) = event["start"].get("toolUse") {
                    self.calls.insert(index, reply.begin_call(string(&call["toolUseId"]), string(&call["name"])));
                }
            }
            "contentBlockDelta" => {
                reply.text(string(&delta["text"]));
                reply.thinking(string(&delta["reasoningContent"]["text"]));
                anthropic::sign(reply, string(&delta["reasoningContent"]["signature"]));
                if let Some(data) = delta["reasoningContent"]["redactedContent"].as_str() {
                    reply.redacted_thinking(data);
                }
                if let Some(place) = self.calls.get(&index) {
                    reply.arguments(*place, string(&delta["toolUse"]["input"]));
                }
            }
            "contentBlockStop" => match self.calls.remove(&index) {
                Some(place) => reply.end_call(place),
                None => reply.end_block(),
            },
            "messageStop" => reply.stop = Some(anthropic::stop_reason(string(&event["stopReason"]))?),
            "metadata" => {
                let (usage, counts) = (&mut reply.message.usage, &event["usage"]);
                (usage.input, usage.output) = (count(&counts["inputTokens"]), count(&counts["outputTokens"]));
                usage.cache_read = count(&counts["cacheReadInputTokens"]);
                usage.cache_write = count(&counts["cacheWriteInputTokens"]);
            }
            _ if name.ends_with("Exception") || name.ends_with("Error") => {
                return Err(Fault::of_event(&json!({"message": format!("{name}: {}", string(&event["message"]))})));
            }
            _ => {}
        }
        Ok(())
    }
}
