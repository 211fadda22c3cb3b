//! Thinking and tool calls that a model wrote into its text, because its server did not parse them.

use super::Assembler;
use serde_json::{Map, Value};

/// Separates a `<think>` block at the start of a streaming reply from the text after it.
#[derive(Default)]
pub struct ThinkTags {
    state: State,
    /// What may yet turn out to be a tag.
    held: String,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Start,
    JustInside,
    Inside,
    JustAfter,
    Text,
}

impl ThinkTags {
    pub fn feed(&mut self, delta: &str, reply: &mut Assembler) {
        const OPEN: &str = "<think>";
        const CLOSE: &str = "</think>";
        const MAX_LEADING_BLANKS: usize = 64;
        if self.state == State::Text {
            return reply.text(delta);
        }
        let text = std::mem::take(&mut self.held) + delta;
        let (next, rest) = match self.state {
            State::Start => match text.trim_start().strip_prefix(OPEN) {
                _ if text.len() - text.trim_start().len() > MAX_LEADING_BLANKS => (State::Text, &text[..]),
                Some(rest) => (State::JustInside, rest),
                None if OPEN.starts_with(text.trim_start()) => return self.held = text,
                None => (State::Text, &text[..]),
            },
            State::Inside => {
                let partial = (1..CLOSE.len()).rev().find(|length| text.ends_with(&CLOSE[..*length])).unwrap_or(0);
                let Some((thought, rest)) = text.split_once(CLOSE) else {
                    let (thought, held) = text.split_at(text.len() - partial);
                    self.held = held.to_owned();
                    return reply.thinking(thought);
                };
                reply.thinking(thought);
                (State::JustAfter, rest)
            }
            _ if text.trim_start().is_empty() => return,
            State::JustInside => (State::Inside, text.trim_start()),
            _ => (State::Text, text.trim_start()),
        };
        self.state = next;
        self.feed(rest, reply);
    }

    pub fn flush(&mut self, reply: &mut Assembler) {
        let held = std::mem::take(&mut self.held);
        if self.state == State::Inside { reply.thinking(&held) } else { reply.text(&held) }
    }
}

pub struct TextCall {
    pub name: String,
    pub arguments: Map<String, Value>,
}

/// The calls that `text` ends with, and where they start. Markup that prose follows, or that is quoted, is no call.
///
/// `schema_of` gives the parameters of an offered tool; a call of any other tool is left as text.
pub fn trailing_calls<'a>(text: &str, schema_of: impl Fn(&str) -> Option<&'a Value>) -> Option<(usize, Vec<TextCall>)> {
    let marked = ["<tool_call>", "<function=", "[TOOL_CALLS]"].iter().filter_map(|marker| text.find(marker)).min();
    let (start, calls) = match marked {
        Some(start) if text[..start].matches('`').count() % 2 == 1 => return None,
        Some(start) => (start, marked_calls(&text[start..], &schema_of)?),
        None => {
            let bare = text.trim().trim_start_matches("<|python_tag|>");
            let fenced = bare.strip_prefix("```json").and_then(|inner| inner.strip_suffix("```"));
            (0, json_calls(serde_json::from_str(fenced.unwrap_or(bare)).ok()?)?)
        }
    };
    (!calls.is_empty() && calls.iter().all(|call| schema_of(&call.name).is_some())).then_some((start, calls))
}

fn marked_calls<'a>(mut rest: &str, schema_of: &impl Fn(&str) -> Option<&'a Value>) -> Option<Vec<TextCall>> {
    let mut calls = Vec::new();
    while !rest.is_empty() {
        let body = ["<tool_call>", "[TOOL_CALLS]"].iter().find_map(|open| rest.strip_prefix(open)).map(str::trim_start);
        let after = if let Some(function) = body.unwrap_or(rest).strip_prefix("<function=") {
            let (name, parameters) = function.split_once('>')?;
            let (arguments, after) = xml_arguments(parameters, schema_of(name)?)?;
            calls.push(TextCall { name: name.to_owned(), arguments });
            after
        } else if let Some((name, arguments)) = body?.split_once("[ARGS]").filter(|(name, _)| schema_of(name).is_some())
        {
            let (Value::Object(arguments), after) = leading_json(arguments)? else { return None };
            calls.push(TextCall { name: name.to_owned(), arguments });
            after
        } else {
            let (value, after) = leading_json(body?)?;
            calls.extend(json_calls(value)?);
            after
        };
        rest = after.trim_start().trim_start_matches("</tool_call>").trim_start();
    }
    Some(calls)
}

fn leading_json(text: &str) -> Option<(Value, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, &text[values.byte_offset()..]))
}

/// `{"name": ..., "arguments": {...}}`, or a list of such.
fn json_calls(value: Value) -> Option<Vec<TextCall>> {
    let call = |value: &Value| {
        let arguments =
            value.get("arguments").or(value.get("parameters")).filter(|_| value.get("description").is_none())?;
        let arguments = arguments.as_object().cloned().or_else(|| serde_json::from_str(arguments.as_str()?).ok())?;
        Some(TextCall { name: value["name"].as_str()?.to_owned(), arguments })
    };
    value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice).iter().map(call).collect()
}

/// Qwen's `<parameter=name>value</parameter>` up to `</function>`. Values are bare, so the schema tells their types.
fn xml_arguments<'t>(mut rest: &'t str, schema: &Value) -> Option<(Map<String, Value>, &'t str)> {
    let mut arguments = Map::new();
    while let Some(parameter) = rest.trim_start().strip_prefix("<parameter=") {
        let (name, tail) = parameter.split_once('>')?;
        let (text, after) = tail.split_once("</parameter>")?;
        let text = text.strip_prefix('\n').unwrap_or(text);
        let text = text.strip_suffix('\n').unwrap_or(text);
        let typed = serde_json::from_str(text).ok().filter(|_| schema["properties"][name]["type"] != "string");
        arguments.insert(name.to_owned(), typed.unwrap_or_else(|| text.into()));
        rest = after;
    }
    Some((arguments, rest.trim_start().strip_prefix("</function>")?))
}
