//! Reads Chat Completions chunks, in all their dialects.

use super::REASONING_FIELDS;
use crate::{
    fault::{Cause, Fault},
    wire::{Assembler, Events, count, markup::ThinkTags, parse, string},
};
use omp_core::StopReason;
use serde::Deserialize;
use serde_json::Value;

#[derive(Default)]
pub struct Reader {
    calls: Vec<OpenCall>,
    /// OpenRouter's signed or encrypted reasoning, which it wants back with the calls.
    details: Vec<Value>,
    think_tags: ThinkTags,
}

struct OpenCall {
    index: Option<u64>,
    id: String,
    /// As the wire has spelt it so far.
    name: String,
    place: usize,
}

impl OpenCall {
    /// Servers send a name once, with every piece, in parts, or as it has grown so far.
    fn take_name(&mut self, piece: &str, reply: &mut Assembler) {
        let joined = format!("{}{piece}", self.name);
        let is_whole = |name: &str| reply.tool_name(name).is_some();
        if piece.starts_with(&self.name) {
            piece.clone_into(&mut self.name);
        } else if is_whole(&joined) || (!is_whole(&self.name) && reply.arguments_so_far(self.place).is_empty()) {
            self.name = joined;
        }
        reply.call(self.place).name = reply.tool_name(&self.name).unwrap_or(&self.name).to_owned();
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    id: Value,
    choices: Option<Vec<Choice>>,
    usage: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Delta>,
    message: Option<Delta>,
    finish_reason: Option<String>,
    usage: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    content: Value,
    refusal: Value,
    reasoning_content: Value,
    reasoning: Value,
    reasoning_text: Value,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Value>>,
}

impl Events for Reader {
    fn on_done(&mut self, reply: &mut Assembler) {
        self.end(reply.stop.unwrap_or_default(), reply);
        reply.is_closed = true;
    }

    fn on(&mut self, data: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let chunk: Chunk = parse(data)?;
        let choice = chunk.choices.into_iter().flatten().next().unwrap_or_default();
        if let Some(error) = [&chunk.error, &choice.error].into_iter().find(|error| !error.is_null()) {
            return Err(Fault::of_event(error));
        }
        if reply.message.response_id.is_none() {
            reply.message.response_id = chunk.id.as_str().filter(|id| !id.is_empty()).map(str::to_owned);
        }
        if let Some(usage) = [&chunk.usage, &choice.usage].into_iter().find(|usage| usage.is_object()) {
            read_usage(usage, reply);
        }
        if let Some(delta) = choice.delta {
            self.delta(delta, reply);
        }
        // Some servers put the calls, or the whole reply, only in a last chunk's `message`.
        match choice.message {
            Some(whole) if reply.message.content.is_empty() => self.delta(whole, reply),
            Some(whole) if self.calls.is_empty() => {
                self.delta(Delta { tool_calls: whole.tool_calls, ..Delta::default() }, reply)
            }
            _ => {}
        }
        match choice.finish_reason.as_deref() {
            None | Some("") => {}
            Some("length" | "max_tokens" | "model_length") => self.end(StopReason::Length, reply),
            Some("content_filter" | "sensitive") => {
                return Err(Fault::new(Cause::Refused, "the provider's content filter stopped the reply"));
            }
            Some(reason @ ("error" | "network_error" | "insufficient_system_resource")) => {
                return Err(Fault::new(Cause::Passing, format!("the provider broke off the reply ({reason})")));
            }
            Some(_) => self.end(StopReason::Stop, reply),
        }
        Ok(())
    }
}

impl Reader {
    fn delta(&mut self, delta: Delta, reply: &mut Assembler) {
        // Some servers send the same thinking in two fields.
        let thoughts = [&delta.reasoning_content, &delta.reasoning, &delta.reasoning_text].map(string);
        if let Some((thought, field)) = thoughts.into_iter().zip(REASONING_FIELDS).find(|(text, _)| !text.is_empty()) {
            reply.thinking(thought);
            reply.thinking_signature().get_or_insert_with(|| field.to_owned());
        }
        // Mistral sends blocks in place of a string.
        for block in delta.content.as_array().into_iter().flatten() {
            block["thinking"].as_array().into_iter().flatten().for_each(|inner| reply.thinking(string(&inner["text"])));
            reply.text(string(&block["text"]));
        }
        self.think_tags.feed(string(&delta.content), reply);
        reply.text(string(&delta.refusal));
        delta.reasoning_details.into_iter().flatten().for_each(|detail| self.detail(detail));
        delta.tool_calls.iter().flatten().for_each(|piece| self.call(piece, reply));
    }

    /// A detail's text arrives in pieces, and its signature last.
    fn detail(&mut self, piece: Value) {
        let continues = |last: &&mut Value| {
            piece["type"] != "reasoning.encrypted" && last["type"] == piece["type"] && last["index"] == piece["index"]
        };
        let Some(Value::Object(last)) = self.details.last_mut().filter(continues) else {
            return self.details.push(piece);
        };
        for (key, value) in piece.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match last.get_mut(key) {
                Some(Value::String(text)) if key == "text" || key == "summary" => text.push_str(string(value)),
                _ => drop(last.insert(key.clone(), value.clone())),
            }
        }
    }

    fn call(&mut self, piece: &Value, reply: &mut Assembler) {
        let (index, id) = (piece["index"].as_u64(), string(&piece["id"]));
        let (name, arguments) = (string(&piece["function"]["name"]), &piece["function"]["arguments"]);
        let same_slot = |call: &&OpenCall| index.is_none() || call.index == index;
        let by_id = self.calls.iter().rev().filter(same_slot).find(|call| !id.is_empty() && call.id == id);
        let known = by_id.or(self.calls.iter().rfind(same_slot)).filter(|call| {
            if name.is_empty() {
                return true;
            }
            // Without a new index, a new call shows by a name after whole arguments, or by a name with a new id.
            let (so_far, text) = (reply.arguments_so_far(call.place), string(arguments));
            let is_other_id = !id.is_empty() && !call.id.is_empty() && call.id != id;
            if !so_far.trim_end().ends_with('}') || serde_json::from_str::<serde::de::IgnoredAny>(so_far).is_err() {
                return !is_other_id || (index.is_some() && !so_far.is_empty());
            }
            let opens = arguments.is_object() || text.starts_with('{');
            match id {
                _ if is_other_id => false,
                "" => !opens && index.is_some(),
                _ => !opens || so_far == "{}" || serde_json::from_str(so_far).ok() == as_object(arguments),
            }
        });
        let place = known.map(|call| call.place).unwrap_or_else(|| {
            let place = reply.begin_call(id, name);
            self.calls.push(OpenCall { index, id: id.to_owned(), name: String::new(), place });
            place
        });
        if let Some(call) = self.calls.iter_mut().rfind(|call| call.place == place).filter(|_| !name.is_empty()) {
            call.take_name(name, reply);
        }
        if piece["extra_content"].get("google").is_some() {
            reply.call(place).thought_signature = Some(piece["extra_content"].to_string());
        }
        match arguments {
            Value::Null => {}
            Value::String(text) if starts_anew(reply.arguments_so_far(place), text) => {
                reply.whole_arguments(place, text)
            }
            Value::String(text) => reply.arguments(place, text),
            whole => reply.whole_arguments(place, &whole.to_string()),
        }
    }

    fn end(&mut self, stop: StopReason, reply: &mut Assembler) {
        reply.stop = Some(stop);
        self.think_tags.flush(reply);
        if let Some(first) = self.calls.first().filter(|_| !self.details.is_empty()) {
            let details = if let [only] = &self.details[..] { only.clone() } else { self.details.clone().into() };
            reply.call(first.place).thought_signature = Some(details.to_string());
        }
    }
}

fn as_object(arguments: &Value) -> Option<Value> {
    arguments.as_str().map_or_else(|| Some(arguments.clone()), |text| serde_json::from_str(text).ok())
}

/// Whether `piece` takes the place of the arguments so far: it follows an empty object, or repeats them and may go on.
fn starts_anew(so_far: &str, piece: &str) -> bool {
    // After `{"a":`, a piece that starts the same way is a nested object.
    let awaits_value = so_far.trim_end().ends_with([':', '[', ',']);
    let repeats = so_far.len() > 1 && piece.starts_with(so_far) && !awaits_value;
    repeats || (so_far == "{}" && piece.starts_with('{'))
}

fn read_usage(counts: &Value, reply: &mut Assembler) {
    let (usage, details) = (&mut reply.message.usage, &counts["prompt_tokens_details"]);
    let cached = [&details["cached_tokens"], &counts["prompt_cache_hit_tokens"], &counts["cached_tokens"]];
    usage.cache_read = cached.into_iter().map(count).max().unwrap_or_default();
    usage.cache_write = count(&details["cache_write_tokens"]);
    usage.input = count(&counts["prompt_tokens"]).saturating_sub(usage.cache_read + usage.cache_write);
    // Some servers count thinking only in the total.
    usage.output =
        count(&counts["completion_tokens"]).max(count(&counts["total_tokens"]).saturating_sub(usage.prompt()));
    reply.billed = counts["cost"].as_f64().filter(|cost| *cost > 0.0);
}
