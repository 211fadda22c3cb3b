//! Anthropic's Messages API.

use super::{Assembler, Encoded, Events, Json, Prompt, Retention, count, parse, string};
use crate::{
    fault::{Cause, Fault},
    history::{Block, Part, Turn},
    http,
    model::ThinkingMode,
};
use omp_core::{StopReason, ThinkingLevel, Usage};
use serde_json::{Value, json};

const INTERLEAVED_THINKING: &str = "interleaved-thinking-2025-05-14";
const FAST_MODE: &str = "fast-mode-2026-02-01";

pub fn encode(prompt: &Prompt) -> Encoded {
    let model = prompt.model;
    let mut options = thinking_options(prompt);
    let fast = prompt.service_tier == Some("priority");
    let interleaved = options["thinking"]["type"] == "enabled" && model.is_claude();
    let betas: Vec<_> =
        [interleaved.then_some(INTERLEAVED_THINKING), fast.then_some(FAST_MODE)].into_iter().flatten().collect();

    options["max_tokens"] = json!(prompt.max_tokens);
    options["stream"] = json!(true);
    options["speed"] = json!(fast.then_some("fast"));
    options["tool_choice"] = json!(prompt.force_tool.as_ref().map(|name| json!({"type": "tool", "name": name})));

    let mut headers = vec![("anthropic-version", "2023-06-01".to_owned())];
    headers.extend((!betas.is_empty()).then(|| ("anthropic-beta", betas.join(","))));
    let super::Target { base_url, model_id } = prompt.target;
    let url = if prompt.compat.on_vertex {
        options["anthropic_version"] = json!("vertex-2023-10-16");
        let id = http::escape(model_id).replace("%40", "@");
        http::join(base_url, &format!("/publishers/anthropic/models/{id}:streamRawPredict"))
    } else {
        options["model"] = json!(model_id);
        let versioned = http::display(base_url).trim_end_matches('/').ends_with("/v1");
        http::join(base_url, if versioned { "/messages" } else { "/v1/messages" })
    };
    Encoded { url, headers, body: prompt.body(options, |json| conversation(prompt, json)) }
}

/// The fields `thinking` and `output_config`.
pub(super) fn thinking_options(prompt: &Prompt) -> Value {
    let thinking = &prompt.model.thinking;
    let effort = prompt.effort.filter(|_| prompt.force_tool.is_none());
    let off = json!({"thinking": {"type": "disabled"}});
    match effort {
        _ if !prompt.takes_reasoning() => json!({}),
        Some(level) if thinking.mode == ThinkingMode::AnthropicAdaptive => {
            let mut options = json!({
                "thinking": {"type": "adaptive"},
                "output_config": {"effort": prompt.model.effort_name(level.max(ThinkingLevel::Low))},
            });
            if thinking.supports_display {
                options["thinking"]["display"] = json!("summarized");
            }
            options
        }
        None if thinking.requires_effort => json!({}),
        None => off,
        // Thinking cannot start in the middle of a run of calls that began without it.
        Some(_) if continues_foreign_calls(&prompt.turns) => off,
        Some(_) => prompt
            .thinking_budget()
            .map_or(off, |budget| json!({"thinking": {"type": "enabled", "budget_tokens": budget}})),
    }
}

fn continues_foreign_calls(turns: &[Turn]) -> bool {
    let run = turns.iter().rev().take_while(|turn| !matches!(turn, Turn::User { results, .. } if results.is_empty()));
    run.into_iter().any(|turn| matches!(turn, Turn::Assistant { own: false, .. }))
}

pub(super) fn cache_control(prompt: &Prompt) -> Option<Value> {
    match prompt.retention {
        Retention::None => None,
        Retention::Long if prompt.compat.supports_long_prompt_cache_retention => {
            Some(json!({"type": "ephemeral", "ttl": "1h"}))
        }
        _ => Some(json!({"type": "ephemeral"})),
    }
}

fn conversation(prompt: &Prompt, json: &mut Json) {
    let mark = cache_control(prompt);
    if !prompt.tools.is_empty() {
        let eager = prompt.compat.supports_eager_tool_input_streaming.then_some(true);
        json.key("tools").array(|json| {
            for tool in prompt.tools {
                json.object(|json| {
                    json.field("name", &tool.name).field("description", &tool.description);
                    json.field("input_schema", &tool.parameters).optional("eager_input_streaming", eager);
                });
            }
        });
    }
    if !prompt.system.trim().is_empty() {
        json.key("system").array(|json| part(json, Part::Text(prompt.system), mark.as_ref()));
    }
    let points = prompt.cache_points();
    json.key("messages").array(|json| {
        for (at, turn) in prompt.turns.iter().enumerate() {
            let mark = mark.as_ref().filter(|_| points.contains(&Some(at)));
            json.object(|json| message(prompt, json, turn, mark));
        }
    });
}

fn message(prompt: &Prompt, json: &mut Json, turn: &Turn, mark: Option<&Value>) {
    match turn {
        Turn::User { results, parts } => json.field("role", "user").key("content").array(|json| {
            let mark_at = |at: usize| mark.filter(|_| at + 1 == results.len() + parts.len());
            for (at, result) in results.iter().enumerate() {
                json.object(|json| {
                    json.field("type", "tool_result").field("tool_use_id", &result.id).key("content");
                    // An error may hold only text.
                    if result.is_error || result.images().next().is_none() {
                        json.value(result.text());
                    } else {
                        json.array(|json| result.parts.iter().for_each(|inner| part(json, *inner, None)));
                    }
                    json.optional("is_error", result.is_error.then_some(true)).optional("cache_control", mark_at(at));
                });
            }
            for (at, inner) in parts.iter().enumerate() {
                part(json, *inner, mark_at(results.len() + at));
            }
        }),
        Turn::Assistant { blocks, .. } => json.field("role", "assistant").key("content").array(|json| {
            let keeps_unsigned = prompt.compat.replay_unsigned_thinking;
            for inner in blocks {
                if keeps_unsigned || !matches!(inner, Block::Thinking { signature: None, .. }) {
                    json.object(|json| block(json, inner));
                }
            }
        }),
    };
}

fn part(json: &mut Json, part: Part, mark: Option<&Value>) {
    json.object(|json| {
        match part {
            Part::Text(text) => json.field("type", "text").field("text", text),
            Part::Image { data, mime_type } => json.field("type", "image").key("source").object(|json| {
                json.field("type", "base64").field("media_type", mime_type).field("data", data);
            }),
        };
        json.optional("cache_control", mark);
    });
}

fn block(json: &mut Json, block: &Block) {
    match block {
        Block::Text { text, .. } => json.field("type", "text").field("text", text),
        Block::Thinking { text, signature } => {
            json.field("type", "thinking").field("thinking", text).field("signature", signature.unwrap_or_default())
        }
        Block::Redacted(data) => json.field("type", "redacted_thinking").field("data", data),
        Block::Call(call) => json
            .field("type", "tool_use")
            .field("id", &call.id)
            .field("name", &call.name)
            .field("input", call.arguments),
    };
}

#[derive(Default)]
pub struct Reader {
    /// The places of the calls, by the server's index.
    calls: std::collections::HashMap<u64, usize>,
}

/// A typed reading, because deltas are nearly all of a stream.
#[derive(serde::Deserialize, Default)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    index: Option<u64>,
    delta: Option<Delta>,
    content_block: Value,
    message: Value,
    usage: Value,
    error: Value,
}

#[derive(serde::Deserialize, Default)]
struct Delta {
    text: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    partial_json: Option<String>,
    stop_reason: Option<String>,
}

impl Events for Reader {
    fn on(&mut self, data: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let Event { kind, index, delta, content_block, message, usage, error } = parse(data)?;
        let (index, delta) = (index.unwrap_or_default(), delta.unwrap_or_default());
        let call = self.calls.get(&index).copied();
        match kind {
            _ if !error.is_null() => return Err(Fault::of_event(&error)),
            "message_start" => {
                reply.message.response_id = message["id"].as_str().map(str::to_owned);
                read_usage(&message["usage"], &mut reply.message.usage);
            }
            "content_block_start" => self.start(index, &content_block, reply),
            "content_block_delta" => {
                reply.text(&delta.text.unwrap_or_default());
                reply.thinking(&delta.thinking.unwrap_or_default());
                sign(reply, &delta.signature.unwrap_or_default());
                if let Some((place, piece)) = call.zip(delta.partial_json) {
                    reply.arguments(place, &piece);
                }
            }
            "content_block_stop" => match self.calls.remove(&index) {
                Some(place) => reply.end_call(place),
                None => reply.end_block(),
            },
            "message_delta" => {
                read_usage(&usage, &mut reply.message.usage);
                reply.stop = delta.stop_reason.as_deref().map(stop_reason).transpose()?.or(reply.stop);
            }
            "message_stop" => (reply.stop, reply.is_closed) = (Some(reply.stop.unwrap_or_default()), true),
            _ => {}
        }
        Ok(())
    }
}

impl Reader {
    fn start(&mut self, index: u64, block: &Value, reply: &mut Assembler) {
        reply.end_block();
        match string(&block["type"]) {
            "text" => reply.text(string(&block["text"])),
            "thinking" => {
                reply.thinking(string(&block["thinking"]));
                sign(reply, string(&block["signature"]));
            }
            "redacted_thinking" => reply.redacted_thinking(string(&block["data"])),
            "tool_use" => {
                let place = reply.begin_call(string(&block["id"]), string(&block["name"]));
                self.calls.insert(index, place);
                if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
                    reply.arguments(place, &block["input"].to_string());
                }
            }
            _ => {}
        }
    }
}

pub(super) fn sign(reply: &mut Assembler, piece: &str) {
    if !piece.is_empty() {
        reply.thinking_signature().get_or_insert_default().push_str(piece);
    }
}

pub(super) fn stop_reason(reason: &str) -> Result<StopReason, Fault> {
    match reason {
        "max_tokens" | "model_context_window_exceeded" => Ok(StopReason::Length),
        "refusal" | "sensitive" | "content_filtered" | "guardrail_intervened" => {
            Err(Fault::new(Cause::Refused, format!("the provider stopped the reply ({reason})")))
        }
        _ => Ok(StopReason::Stop),
    }
}

/// Counts are totals so far, and a later event may leave some out.
fn read_usage(counts: &Value, usage: &mut Usage) {
    for (name, total) in [
        ("input_tokens", &mut usage.input),
        ("output_tokens", &mut usage.output),
        ("cache_read_input_tokens", &mut usage.cache_read),
        ("cache_creation_input_tokens", &mut usage.cache_write),
    ] {
        if count(&counts[name]) > 0 {
            *total = count(&counts[name]);
        }
    }
}
