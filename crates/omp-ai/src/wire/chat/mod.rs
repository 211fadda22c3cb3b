//! OpenAI's Chat Completions API, and the many servers that imitate it.

mod read;

pub use read::Reader;

use super::{Encoded, Json, Prompt, anthropic, data_url};
use crate::{
    history::{Block, Outcome, Part, Turn, text_of},
    http,
    model::ThinkingFormat,
};
use serde_json::{Value, json};

/// Where servers put thinking. A block's signature is the name of the field that it came in.
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

pub fn encode(prompt: &Prompt) -> Encoded {
    let compat = prompt.compat;
    let mut options = json!({
        "model": prompt.target.model_id,
        "stream": true,
        "stream_options": (compat.supports_usage_in_streaming != Some(false)).then(|| json!({"include_usage": true})),
        "store": compat.supports_store.then_some(false),
        compat.max_tokens_field.as_deref().unwrap_or("max_tokens"): prompt.output_limit(),
        "tool_choice": prompt.force_tool.as_ref().map(|name| json!({"type": "function", "function": {"name": name}})),
        "service_tier": prompt.service_tier,
        "prompt_cache_key": prompt.cache_key.filter(|_| compat.supports_prompt_cache_key),
        "provider": compat.open_router_routing,
        "providerOptions": compat.vercel_gateway_routing.as_ref().map(|routing| json!({"gateway": routing})),
    });
    if prompt.takes_reasoning() {
        let thinks = prompt.effort.is_some();
        let (key, value) = match compat.thinking_format {
            ThinkingFormat::Openai => ("reasoning_effort", json!(prompt.effort_name())),
            ThinkingFormat::Openrouter => {
                ("reasoning", json!(prompt.effort_name().map(|effort| json!({"effort": effort}))))
            }
            ThinkingFormat::Zai => ("thinking", json!({"type": if thinks { "enabled" } else { "disabled" }})),
            ThinkingFormat::Qwen => ("enable_thinking", json!(thinks)),
            ThinkingFormat::QwenChatTemplate => ("chat_template_kwargs", json!({"enable_thinking": thinks})),
        };
        options[key] = value;
        if compat.supports_reasoning_effort == Some(true) && compat.thinking_format != ThinkingFormat::Openrouter {
            options["reasoning_effort"] = json!(prompt.effort_name());
        }
    }
    let body = prompt.body(options, |json| conversation(prompt, json));
    Encoded { url: http::join(&prompt.target.base_url, "/chat/completions"), headers: Vec::new(), body }
}

fn conversation(prompt: &Prompt, json: &mut Json) {
    if !prompt.tools.is_empty() {
        json.key("tools").array(|json| {
            for tool in prompt.tools {
                json.object(|json| {
                    json.field("type", "function").field("function", tool);
                });
            }
        });
    }
    let compat = prompt.compat;
    let mark = anthropic::cache_control(prompt).filter(|_| compat.cache_control_format.as_deref() == Some("anthropic"));
    let points = prompt.cache_points();
    json.key("messages").array(|json| {
        if !prompt.system.trim().is_empty() {
            let role = if compat.supports_developer_role && prompt.model.reasoning { "developer" } else { "system" };
            json.object(|json| content(json.field("role", role), &[Part::Text(prompt.system)], mark.as_ref()));
        }
        for (at, turn) in prompt.turns.iter().enumerate() {
            match turn {
                Turn::User { results, parts } => {
                    user(prompt, json, results, parts, mark.as_ref().filter(|_| points.contains(&Some(at))));
                }
                Turn::Assistant { blocks, .. } => drop(json.object(|json| assistant(prompt, json, blocks))),
            }
        }
    });
}

fn user(prompt: &Prompt, json: &mut Json, results: &[Outcome], parts: &[Part], mark: Option<&Value>) {
    // A tool's message holds only text, so its images follow in a user's.
    let mut following: Vec<_> = results.iter().flat_map(Outcome::images).collect();
    if !following.is_empty() {
        following.insert(0, Part::Text("The images from the tool results above:"));
    }
    following.extend(parts);
    for (at, result) in results.iter().enumerate() {
        json.object(|json| {
            json.field("role", "tool").field("tool_call_id", &result.id);
            json.optional("name", Some(&result.name).filter(|_| prompt.compat.requires_tool_result_name));
            content(
                json,
                &[Part::Text(&result.text())],
                mark.filter(|_| following.is_empty() && at + 1 == results.len()),
            );
        });
    }
    if following.is_empty() {
        return;
    }
    if !results.is_empty() && prompt.compat.requires_assistant_after_tool_result {
        json.value(json!({"role": "assistant", "content": "I have the results."}));
    }
    json.object(|json| content(json.field("role", "user"), &following, mark));
}

/// Plain text goes as a string, which every server takes.
fn content(json: &mut Json, parts: &[Part], mark: Option<&Value>) {
    if mark.is_none() && !parts.iter().any(Part::is_image) {
        json.field("content", text_of(parts));
        return;
    }
    let last_text = parts.iter().rposition(|part| !part.is_image());
    json.key("content").array(|json| {
        for (at, part) in parts.iter().enumerate() {
            json.object(|json| {
                match part {
                    Part::Text(text) => json.field("type", "text").field("text", text),
                    Part::Image { data, mime_type } => {
                        json.field("type", "image_url").key("image_url").object(|json| {
                            json.field("url", data_url(mime_type, data));
                        })
                    }
                };
                json.optional("cache_control", mark.filter(|_| Some(at) == last_text));
            });
        }
    });
}

fn assistant(prompt: &Prompt, json: &mut Json, blocks: &[Block]) {
    let compat = prompt.compat;
    let (mut said, mut thought, mut field, mut calls) = (String::new(), String::new(), None, Vec::new());
    for block in blocks {
        match block {
            Block::Text { text, .. } => said.push_str(text),
            Block::Thinking { text, .. } if compat.requires_thinking_as_text => {
                said.extend(["<thinking>\n", text, "\n</thinking>\n"])
            }
            Block::Thinking { text, signature } => {
                thought.push_str(text);
                field = signature.filter(|name| REASONING_FIELDS.contains(name)).or(field);
            }
            Block::Call(call) => calls.push(call),
            Block::Redacted(_) => {}
        }
    }
    if said.is_empty() && compat.requires_assistant_content_for_tool_calls {
        said.push('.');
    }
    json.field("role", "assistant").field("content", Some(&said).filter(|said| !said.is_empty()));
    if calls.is_empty() {
        return;
    }
    if field.is_some() || compat.requires_reasoning_content_for_tool_calls {
        let field = compat.reasoning_content_field.as_deref().or(field).unwrap_or(REASONING_FIELDS[0]);
        json.field(field, if thought.is_empty() { " " } else { &thought });
    }
    let mut details = Vec::new();
    json.key("tool_calls").array(|json| {
        for call in calls {
            json.object(|json| {
                json.field("id", &call.id).field("type", "function").key("function").object(|json| {
                    json.field("name", &call.name).field("arguments", call.arguments.to_string());
                });
                match call.signature.and_then(|signature| serde_json::from_str(signature).ok()) {
                    Some(Value::Array(several)) => details.extend(several),
                    Some(extra) if extra.get("google").is_some() => drop(json.field("extra_content", extra)),
                    one => details.extend(one),
                }
            });
        }
    });
    json.optional("reasoning_details", Some(details).filter(|details| !details.is_empty()));
}
