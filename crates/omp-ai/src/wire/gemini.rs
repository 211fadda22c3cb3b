//! Google's `generateContent`, at the Gemini API and at Vertex AI.

use super::{Assembler, Encoded, Events, Json, Prompt, count, parse, string};
use crate::{
    Api,
    fault::{Cause, Fault},
    history::{Block, Outcome, Part, Turn},
    http,
    model::ThinkingMode,
};
use omp_core::{Content, StopReason, ThinkingLevel};
use serde_json::{Value, json};

/// Google's documented stand-in on a call that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn encode(prompt: &Prompt) -> Encoded {
    let on_vertex = prompt.model.api == Api::Vertex;
    let mut config = json!({});
    if let Some(limit) = prompt.output_limit() {
        config["maxOutputTokens"] = json!(limit);
    }
    if prompt.takes_reasoning() {
        config["thinkingConfig"] = match prompt.effort {
            None => json!({"thinkingBudget": 0}),
            Some(_) if prompt.model.thinking.mode == ThinkingMode::Budget => {
                json!({"includeThoughts": true, "thinkingBudget": prompt.thinking_budget().unwrap_or(512).min(24_576)})
            }
            Some(level) => {
                json!({"includeThoughts": true, "thinkingLevel": level.min(ThinkingLevel::High).name().to_uppercase()})
            }
        };
    }
    let forced = |name| json!({"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [name]}});
    let options = json!({
        "generationConfig": config,
        "toolConfig": prompt.force_tool.as_ref().map(forced),
        "serviceTier": prompt.service_tier.filter(|tier| !on_vertex && ["flex", "priority"].contains(tier)),
    });
    let publisher = if on_vertex { "/publishers/google" } else { "" };
    let id = http::escape(prompt.target.model_id.trim_start_matches("models/"));
    let url = http::join(&prompt.target.base_url, &format!("{publisher}/models/{id}:streamGenerateContent?alt=sse"));
    Encoded { url, headers: Vec::new(), body: prompt.body(options, |json| conversation(prompt, json)) }
}

fn conversation(prompt: &Prompt, json: &mut Json) {
    if !prompt.tools.is_empty() {
        let declared = prompt.tools.iter().map(
            |tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}),
        );
        json.field("tools", json!([{"functionDeclarations": declared.collect::<Value>()}]));
    }
    if !prompt.system.trim().is_empty() {
        json.key("systemInstruction").object(|json| {
            json.key("parts").array(|json| part(json, Part::Text(prompt.system)));
        });
    }
    // Vertex refuses ids on calls, and pairs them by their order.
    let with_ids = prompt.model.api != Api::Vertex;
    json.key("contents").array(|json| {
        for turn in &prompt.turns {
            match turn {
                Turn::User { results, parts } => user(json, results, parts, with_ids),
                Turn::Assistant { blocks, .. } => {
                    content(json, "model", |json| assistant(prompt, json, blocks, with_ids))
                }
            }
        }
    });
}

fn content(json: &mut Json, role: &str, parts: impl FnOnce(&mut Json)) {
    json.object(|json| {
        json.field("role", role).key("parts").array(parts);
    });
}

/// A turn of results may hold nothing else.
fn user(json: &mut Json, results: &[Outcome], parts: &[Part], with_ids: bool) {
    let response = |json: &mut Json, result: &Outcome| {
        json.key("functionResponse").object(|json| {
            json.optional("id", with_ids.then_some(&result.id)).field("name", &result.name);
            json.key("response").object(|json| {
                json.field(if result.is_error { "error" } else { "output" }, result.text());
            });
        });
    };
    if !results.is_empty() {
        content(json, "user", |json| {
            for result in results {
                json.object(|json| response(json, result));
            }
        });
    }
    let mut following = results.iter().flat_map(Outcome::images).chain(parts.iter().copied()).peekable();
    if following.peek().is_some() {
        content(json, "user", |json| following.for_each(|inner| part(json, inner)));
    }
}

fn part(json: &mut Json, part: Part) {
    json.object(|json| {
        match part {
            Part::Text(text) => json.field("text", text),
            Part::Image { data, mime_type } => json.key("inlineData").object(|json| {
                json.field("mimeType", mime_type).field("data", data);
            }),
        };
    });
}

fn assistant(prompt: &Prompt, json: &mut Json, blocks: &[Block], with_ids: bool) {
    let mut stand_in = (prompt.model.thinking.mode == ThinkingMode::GoogleLevel).then_some(NO_SIGNATURE);
    for block in blocks {
        match block {
            Block::Text { text, signature } => json.object(|json| {
                json.field("text", text).optional("thoughtSignature", *signature);
            }),
            Block::Thinking { text, signature: Some(signature) } => json.object(|json| {
                json.field("text", text).field("thought", true).field("thoughtSignature", signature);
            }),
            Block::Call(call) => json.object(|json| {
                json.key("functionCall").object(|json| {
                    json.optional("id", with_ids.then_some(&call.id))
                        .field("name", &call.name)
                        .field("args", call.arguments);
                });
                json.optional("thoughtSignature", call.signature.or(stand_in.take()));
            }),
            Block::Thinking { .. } | Block::Redacted(_) => continue,
        };
    }
}

pub struct Reader;

impl Events for Reader {
    fn on(&mut self, data: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let chunk: Value = parse(data)?;
        if !chunk["error"].is_null() {
            return Err(Fault::of_event(&chunk["error"]));
        }
        if let Some(reason) = chunk["promptFeedback"]["blockReason"].as_str() {
            return Err(Fault::new(Cause::Refused, format!("the provider blocked the prompt ({reason})")));
        }
        let candidate = &chunk["candidates"][0];
        candidate["content"]["parts"].as_array().into_iter().flatten().for_each(|part| read_part(part, reply));
        if let Some(id) = chunk["responseId"].as_str() {
            reply.message.response_id.get_or_insert_with(|| id.to_owned());
        }
        if let Some(counts) = chunk.get("usageMetadata").filter(|counts| counts.get("promptTokenCount").is_some()) {
            let usage = &mut reply.message.usage;
            usage.cache_read = count(&counts["cachedContentTokenCount"]);
            usage.input = count(&counts["promptTokenCount"]).saturating_sub(usage.cache_read);
            usage.output = count(&counts["candidatesTokenCount"]) + count(&counts["thoughtsTokenCount"]);
        }
        match string(&candidate["finishReason"]) {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            "STOP" | "FUNCTION_CALL" => reply.stop = Some(StopReason::Stop),
            "MAX_TOKENS" => reply.stop = Some(StopReason::Length),
            reason => {
                let is_slip = ["MALFORMED", "UNEXPECTED", "OTHER"].iter().any(|start| reason.starts_with(start));
                let cause = if is_slip { Cause::Passing } else { Cause::Refused };
                return Err(Fault::new(cause, format!("the provider stopped the reply ({reason})")));
            }
        }
        Ok(())
    }
}

fn read_part(part: &Value, reply: &mut Assembler) {
    let signature = part["thoughtSignature"].as_str().map(str::to_owned);
    if let Some(call) = part.get("functionCall") {
        let place = reply.begin_call(string(&call["id"]), string(&call["name"]));
        reply.call(place).thought_signature = signature;
        reply.arguments(place, &call["args"].to_string());
        return reply.end_call(place);
    }
    if part["thought"] == true {
        reply.thinking(string(&part["text"]))
    } else {
        reply.text(string(&part["text"]))
    }
    // The signature of a text may come by itself, after it.
    if let Some(Content::Text { text_signature: slot, .. } | Content::Thinking { thinking_signature: slot, .. }) =
        reply.message.content.last_mut().filter(|_| signature.is_some())
    {
        *slot = signature;
    }
}
