//! OpenAI's Responses API. Nothing is stored on the server: each request carries the whole conversation.

use super::{Assembler, Encoded, Events, Json, Prompt, Retention, count, data_url, parse, string};
use crate::{
    Api,
    fault::{Cause, Fault},
    history::{Block, Outcome, Part, Turn},
    http,
};
use omp_core::StopReason;
use serde::Deserialize;
use serde_json::{Value, json};

pub fn encode(prompt: &Prompt) -> Encoded {
    let is_codex = prompt.model.api == Api::Codex;
    let long = prompt.retention == Retention::Long && prompt.compat.supports_long_prompt_cache_retention;
    let options = json!({
        "model": prompt.target.model_id,
        "stream": true,
        "store": false,
        "max_output_tokens": prompt.output_limit().filter(|_| !is_codex),
        "reasoning": prompt.effort_name().map(|effort| json!({"effort": effort, "summary": "auto"})),
        "include": prompt.takes_reasoning().then_some(["reasoning.encrypted_content"]),
        "tool_choice": prompt.force_tool.as_ref().map(|name| json!({"type": "function", "name": name})),
        "service_tier": prompt.service_tier,
        "prompt_cache_key": prompt.cache_key,
        "prompt_cache_retention": long.then_some("24h"),
    });
    let body = prompt.body(options, |json| conversation(prompt, json));
    let (base_url, mut headers) = (&prompt.target.base_url, Vec::new());
    if is_codex {
        headers.extend([("originator", "omp".to_owned()), ("openai-beta", "responses=experimental".to_owned())]);
        headers.extend(prompt.cache_key.map(|key| ("session_id", key.to_owned())));
    }
    let path =
        if is_codex && !base_url.trim_end_matches('/').ends_with("/codex") { "/codex/responses" } else { "/responses" };
    Encoded { url: http::join(base_url, path), headers, body }
}

fn conversation(prompt: &Prompt, json: &mut Json) {
    if !prompt.tools.is_empty() {
        json.key("tools").array(|json| {
            for tool in prompt.tools {
                json.object(|json| {
                    json.field("type", "function").field("name", &tool.name).field("description", &tool.description);
                    // Strict is the default here, and it makes every optional argument required.
                    json.field("parameters", &tool.parameters).field("strict", false);
                });
            }
        });
    }
    // ChatGPT refuses a request without instructions.
    let stand_in = (prompt.model.api == Api::Codex).then_some("Do as the user asks.");
    json.optional("instructions", Some(prompt.system).filter(|system| !system.trim().is_empty()).or(stand_in));
    json.key("input").array(|json| {
        for turn in &prompt.turns {
            match turn {
                Turn::User { results, parts } => user(json, results, parts),
                Turn::Assistant { blocks, .. } => blocks.iter().for_each(|block| assistant(json, block)),
            }
        }
    });
}

fn user(json: &mut Json, results: &[Outcome], parts: &[Part]) {
    for result in results {
        json.object(|json| {
            json.field("type", "function_call_output").field("call_id", &result.id).field("output", result.text());
        });
    }
    // Not every server takes images in a call's output, but all take them from the user.
    let parts: Vec<_> = results.iter().flat_map(Outcome::images).chain(parts.iter().copied()).collect();
    if parts.is_empty() {
        return;
    }
    json.object(|json| {
        json.field("type", "message").field("role", "user").key("content").array(|json| {
            for part in parts {
                json.object(|json| {
                    match part {
                        Part::Text(text) => json.field("type", "input_text").field("text", text),
                        Part::Image { data, mime_type } => json
                            .field("type", "input_image")
                            .field("detail", "auto")
                            .field("image_url", data_url(mime_type, data)),
                    };
                });
            }
        });
    });
}

/// Items go without their ids, which the server would look up in vain.
fn assistant(json: &mut Json, block: &Block) {
    let signed = |signature: &Option<&str>| signature.and_then(|text| serde_json::from_str::<Value>(text).ok());
    match block {
        Block::Text { text, signature } => {
            json.object(|json| {
                json.field("type", "message").field("role", "assistant").field("content", text);
                json.optional("phase", signed(signature).as_ref().and_then(|signature| signature["phase"].as_str()));
            });
        }
        Block::Thinking { signature, .. } => {
            let holds_reasoning =
                |item: &Value| !string(&item["encrypted_content"]).is_empty() || item["content"][0].is_object();
            if let Some(mut item) = signed(signature).filter(holds_reasoning) {
                item["status"] = Value::Null;
                json.object(|json| {
                    json.fields(&item);
                });
            }
        }
        Block::Call(call) => {
            json.object(|json| {
                json.field("type", "function_call").field("call_id", &call.id).field("name", &call.name);
                json.field("arguments", call.arguments.to_string());
            });
        }
        Block::Redacted(_) => {}
    }
}

#[derive(Default)]
pub struct Reader {
    calls: Vec<OpenCall>,
    /// The places of the text and thinking that streamed, by item id, until their items are done.
    streamed: Vec<(String, usize)>,
}

/// Servers name a call by any of these, and llama.cpp by only some.
struct OpenCall {
    output_index: Option<u64>,
    item_id: String,
    call_id: String,
    place: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    output_index: Option<u64>,
    item_id: Option<std::borrow::Cow<'a, str>>,
    delta: Value,
    arguments: Value,
    item: Value,
    response: Value,
    error: Value,
}

impl Events for Reader {
    fn on(&mut self, data: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let event: Event = parse(data)?;
        let (delta, item_id) = (string(&event.delta), event.item_id.as_deref().unwrap_or_default());
        match event.kind.strip_prefix("response.").unwrap_or(event.kind) {
            _ if !event.error.is_null() => return Err(Fault::of_event(&event.error)),
            "error" => return Err(Fault::of_event(&parse(data)?)),
            "failed" => return Err(Fault::of_event(&event.response["error"])),
            "output_text.delta" | "refusal.delta" if !delta.is_empty() => {
                reply.text(delta);
                self.note_streamed(item_id, reply);
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" if !delta.is_empty() => {
                reply.thinking(delta);
                self.note_streamed(item_id, reply);
            }
            "reasoning_summary_part.added" if reply.open_length() > 0 => reply.thinking("\n\n"),
            kind @ ("function_call_arguments.delta" | "function_call_arguments.done") => {
                match self.find(event.output_index, item_id).or(self.calls.last().map(|call| call.place)) {
                    Some(place) if kind.ends_with("delta") => reply.arguments(place, delta),
                    Some(place) => reply.whole_arguments(place, string(&event.arguments)),
                    None => {}
                }
            }
            "output_item.added" if event.item["type"] == "function_call" => {
                self.call(event.output_index, &event.item, reply);
            }
            "output_item.added" => reply.end_block(),
            "output_item.done" => self.done(event.output_index, &event.item, reply),
            "completed" | "incomplete" | "done" => self.end(&event.response, reply)?,
            _ => {}
        }
        Ok(())
    }
}

impl Reader {
    fn note_streamed(&mut self, item_id: &str, reply: &Assembler) {
        let place = reply.message.content.len() - 1;
        if self.streamed.last().is_none_or(|(_, last)| *last != place) {
            self.streamed.push((item_id.to_owned(), place));
        }
    }

    fn find(&self, output_index: Option<u64>, id: &str) -> Option<usize> {
        let by_id = self.calls.iter().rfind(|call| !id.is_empty() && (call.item_id == id || call.call_id == id));
        let by_index = || self.calls.iter().rfind(|call| output_index.is_some() && call.output_index == output_index);
        by_id.or_else(by_index).map(|call| call.place)
    }

    fn call(&mut self, output_index: Option<u64>, item: &Value, reply: &mut Assembler) -> usize {
        let (item_id, call_id) = (string(&item["id"]), string(&item["call_id"]));
        let place = reply.begin_call(call_id, string(&item["name"]));
        self.calls.push(OpenCall { output_index, item_id: item_id.to_owned(), call_id: call_id.to_owned(), place });
        reply.arguments(place, string(&item["arguments"]));
        place
    }

    fn done(&mut self, output_index: Option<u64>, item: &Value, reply: &mut Assembler) {
        if item["type"] == "function_call" {
            let known = self.find(None, string(&item["call_id"])).or(self.find(output_index, string(&item["id"])));
            let place = known.unwrap_or_else(|| self.call(output_index, item, reply));
            reply.whole_arguments(place, string(&item["arguments"]));
            return reply.end_call(place);
        }
        let is_reasoning = item["type"] == "reasoning";
        if !is_reasoning && item["type"] != "message" {
            return;
        }
        // Copilot gives each event an id of its own, and llama.cpp ends every item only after the last.
        let content = &reply.message.content;
        let fits = |(_, place): &(String, usize)| content[*place].as_text().is_none() == is_reasoning;
        let by_id = self.streamed.iter().position(|entry| item["id"] == entry.0 && fits(entry));
        let streamed = by_id.or(self.streamed.iter().rposition(fits)).map(|at| self.streamed.remove(at).1);
        let place = streamed.unwrap_or_else(|| {
            reply.end_block();
            let place = reply.message.content.len();
            for part in ["summary", "content"].iter().filter_map(|key| item[key].as_array()).flatten() {
                let text = part["text"].as_str().unwrap_or(string(&part["refusal"]));
                if is_reasoning { reply.thinking(text) } else { reply.text(text) }
            }
            if is_reasoning {
                reply.thinking_signature();
            }
            place
        });
        match reply.message.content.get_mut(place) {
            Some(omp_core::Content::Thinking { thinking_signature, .. }) => {
                *thinking_signature = Some(item.to_string())
            }
            Some(omp_core::Content::Text { text_signature, .. }) if item["phase"].is_string() => {
                *text_signature = Some(json!({"v": 1, "id": item["id"], "phase": item["phase"]}).to_string());
            }
            _ => {}
        }
        reply.end_block();
    }

    fn end(&mut self, response: &Value, reply: &mut Assembler) -> Result<(), Fault> {
        let nothing_streamed = reply.message.content.is_empty();
        for (at, item) in response["output"].as_array().into_iter().flatten().enumerate() {
            if nothing_streamed || item["type"] == "function_call" && item["call_id"].is_string() {
                self.done(Some(at as u64), item, reply);
            }
        }
        let (usage, counts) = (&mut reply.message.usage, &response["usage"]);
        usage.cache_read = count(&counts["input_tokens_details"]["cached_tokens"]);
        usage.cache_write = count(&counts["input_tokens_details"]["cache_write_tokens"]);
        usage.input = count(&counts["input_tokens"]).saturating_sub(usage.cache_read + usage.cache_write);
        usage.output = count(&counts["output_tokens"]);
        reply.price_factor = match string(&response["service_tier"]) {
            "priority" => 2.0,
            "flex" => 0.5,
            _ => 1.0,
        };
        reply.message.response_id = response["id"].as_str().map(str::to_owned);
        reply.is_closed = true;
        reply.stop = Some(match string(&response["status"]) {
            "failed" | "cancelled" => return Err(Fault::of_event(&response["error"])),
            _ if response["incomplete_details"]["reason"] == "content_filter" => {
                return Err(Fault::new(Cause::Refused, "the provider's content filter stopped the reply"));
            }
            "incomplete" => StopReason::Length,
            _ => StopReason::Stop,
        });
        Ok(())
    }
}
