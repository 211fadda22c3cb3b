//! One module for each wire format: it writes the request and reads the events of the reply.

mod anthropic;
mod assemble;
mod aws_events;
mod bedrock;
mod chat;
mod gemini;
mod json;
mod markup;
mod responses;
mod sampling;
mod sse;

pub use assemble::Assembler;

use crate::{
    Api, Model, Request,
    fault::{Cause, Fault},
    history::{Block, Part, Turn},
    model::Compat,
    schema::wire_name,
};
use json::Json;
use omp_core::json::{replace_lone_surrogates, string};
use omp_core::{
    ThinkingLevel, ToolSpec,
    settings::{Settings, THINKING_BUDGETS},
    text,
};
use sampling::Sampling;
use serde::Deserialize;
use serde_json::Value;
use std::borrow::Cow;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retention {
    None,
    Short,
    Long,
}

/// Where a request goes, and what the model is called there.
#[derive(Default)]
pub struct Target {
    pub base_url: String,
    pub model_id: String,
}

/// A request that is masked, repaired and fitted to its model.
pub struct Prompt<'a> {
    model: &'a Model,
    target: &'a Target,
    compat: &'a Compat,
    system: &'a str,
    turns: Vec<Turn<'a>>,
    tools: &'a [ToolSpec],
    force_tool: Option<Cow<'a, str>>,
    /// `None` asks for no thinking.
    effort: Option<ThinkingLevel>,
    /// The tokens that `effort` stands for.
    budget: u64,
    max_tokens: u64,
    service_tier: Option<&'a str>,
    cache_key: Option<&'a str>,
    retention: Retention,
    sampling: Sampling,
    /// About how long the body will be.
    bytes: usize,
}

pub struct Encoded {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

impl<'a> Prompt<'a> {
    /// `tools` are the request's, adapted.
    pub fn new(
        request: &'a Request,
        target: &'a Target,
        turns: Vec<Turn<'a>>,
        tools: &'a [ToolSpec],
        retention: Retention,
        service_tier: Option<&'a str>,
        settings: &Settings,
    ) -> Self {
        let model = &*request.model;
        let level = model.clamp_thinking(request.thinking);
        let least = model.thinking.efforts.iter().copied().min().filter(|_| model.thinking.requires_effort);
        let effort = if level == ThinkingLevel::Off { least } else { Some(level) };
        let compat = model.compat.when_thinking.as_deref().filter(|_| effort.is_some()).unwrap_or(&model.compat);
        let force_tool = request.force_tool.as_deref().map(wire_name).filter(|name| {
            compat.supports_tool_choice != Some(false)
                && compat.supports_forced_tool_choice != Some(false)
                && tools.iter().any(|tool| tool.name == *name)
        });
        let (text, images) = size_of(&turns);
        let text = text + request.system.len() + tools.len() * 1000;
        let chosen = |level: ThinkingLevel| settings.get(&THINKING_BUDGETS).remove(level.name());
        let budget = effort.map_or(0, |level| chosen(level).unwrap_or(usual_budget(level)));
        // Thinking counts against the limit, and a caller's limit is meant for the answer.
        let wanted = request.max_tokens.map_or(u64::MAX, |limit| limit.saturating_add(budget));
        // Some servers refuse a limit that does not fit beside the prompt.
        let room = model.context_window.saturating_sub(text as u64 / 3).max(model.context_window / 8);
        Self {
            model,
            target,
            compat,
            system: &request.system,
            turns,
            tools,
            effort: effort.filter(|_| !(force_tool.is_some() && compat.disable_reasoning_on_forced_tool_choice)),
            force_tool,
            max_tokens: wanted.min(model.max_tokens).min(room).max(16),
            service_tier,
            cache_key: Some(text::head(&request.session_id, 64))
                .filter(|key| !key.is_empty() && retention != Retention::None),
            retention,
            sampling: Sampling::of(settings),
            budget,
            bytes: text + text / 4 + images + 1000,
        }
    }

    pub fn encode(&self) -> Encoded {
        let mut encoded = match self.model.api {
            Api::Anthropic => anthropic::encode(self),
            Api::Chat => chat::encode(self),
            Api::Responses | Api::Codex | Api::Azure => responses::encode(self),
            Api::Gemini | Api::Vertex => gemini::encode(self),
            Api::Bedrock => bedrock::encode(self),
        };
        if self.compat.on_copilot {
            // Copilot charges for what the user starts, not for the turns that follow from it.
            let follows_calls = matches!(self.turns.last(), Some(Turn::User { results, .. }) if !results.is_empty());
            encoded.headers.push(("x-initiator", if follows_calls { "agent" } else { "user" }.to_owned()));
            encoded.headers.push(("openai-intent", "conversation-edits".to_owned()));
            encoded.headers.extend((size_of(&self.turns).1 > 0).then(|| ("copilot-vision-request", "true".to_owned())));
        }
        encoded
    }

    /// The parts that stay the same come first, and `options`, under the user's `extraBody`, last.
    fn body(&self, mut options: Value, write: impl FnOnce(&mut Json)) -> Vec<u8> {
        if let Some(options) = options.as_object_mut() {
            crate::catalog::merge(options, &self.sampling_options());
            crate::catalog::merge(options, &self.compat.extra_body);
        }
        let mut json = Json(Vec::with_capacity(self.bytes));
        json.object(|json| {
            write(json);
            json.fields(&options);
        });
        json.0
    }

    /// The output limit, for the wires on which it may be left out.
    fn output_limit(&self) -> Option<u64> {
        Some(self.max_tokens).filter(|_| !self.model.omit_max_output_tokens)
    }

    /// The effort in the provider's words. A model that thinks unless told otherwise has a word for `off`.
    fn effort_name(&self) -> Option<&str> {
        let off = || self.model.thinking.effort_map.get(&ThinkingLevel::Off).map(String::as_str);
        let allowed = self.compat.supports_reasoning_effort != Some(false) && self.takes_reasoning();
        self.effort.map(|level| self.model.effort_name(level)).or_else(off).filter(|_| allowed)
    }

    fn takes_reasoning(&self) -> bool {
        self.model.reasoning && self.compat.supports_reasoning_params != Some(false)
    }

    /// Tokens to think with, for the models that take a number. A quarter of the limit stays for the answer.
    fn thinking_budget(&self) -> Option<u64> {
        self.effort.map(|_| self.budget.min(self.max_tokens / 4 * 3)).filter(|budget| *budget >= 1024)
    }

    /// The turns at whose ends the cache is written: the last, and the one where the request before ended.
    fn cache_points(&self) -> [Option<usize>; 2] {
        let answer = self.turns.iter().rposition(|turn| matches!(turn, Turn::Assistant { .. }));
        [answer, Some(self.turns.len())].map(|next| next?.checked_sub(1).filter(|_| self.retention != Retention::None))
    }
}

/// From 1,024 tokens at `minimal`, doubling with each level.
fn usual_budget(level: ThinkingLevel) -> u64 {
    512 << level as u32
}

/// The bytes of text and of images.
pub fn size_of(turns: &[Turn]) -> (usize, usize) {
    fn json_size(value: &Value) -> usize {
        match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(json_size).sum(),
            Value::Object(fields) => fields.iter().map(|(key, value)| key.len() + json_size(value)).sum(),
            _ => 4,
        }
    }
    let (mut text, mut images) = (turns.len() * 60, 0);
    for turn in turns {
        match turn {
            Turn::User { results, parts } => {
                for part in results.iter().flat_map(|result| &result.parts).chain(parts) {
                    match part {
                        Part::Text(part) => text += part.len(),
                        Part::Image { data, .. } => images += data.len(),
                    }
                }
            }
            Turn::Assistant { blocks, .. } => {
                for block in blocks {
                    text += match block {
                        Block::Text { text, .. } | Block::Thinking { text, .. } | Block::Redacted(text) => text.len(),
                        Block::Call(call) => json_size(call.arguments),
                    };
                }
            }
        }
    }
    (text, images)
}

fn data_url(mime_type: &str, data: &str) -> String {
    format!("data:{mime_type};base64,{data}")
}

/// What a wire does with the data of one event.
trait Events: Send {
    fn on(&mut self, data: &str, reply: &mut Assembler) -> Result<(), Fault>;

    /// `[DONE]`, which gateways add to every wire but only one gives a meaning.
    fn on_done(&mut self, _: &mut Assembler) {}
}

fn parse<'a, T: Deserialize<'a>>(data: &'a str) -> Result<T, Fault> {
    serde_json::from_str(data).map_err(|error| {
        Fault::new(Cause::Passing, format!("the server sent a broken event ({error}): {}", text::one_line(data, 200)))
    })
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(1 << 40)
}

/// Reads the body of a reply.
pub struct Decoder {
    framing: Framing,
    events: Box<dyn Events>,
    /// Whether more than keep-alives has come.
    pub has_begun: bool,
    /// The first half of a character that a server in JavaScript has cut in two.
    high_surrogate: Option<u16>,
}

enum Framing {
    Sse(sse::Sse),
    Aws(aws_events::AwsEvents),
}

impl Decoder {
    pub fn new(model: &Model) -> Self {
        let events: Box<dyn Events> = match model.api {
            Api::Anthropic => Box::<anthropic::Reader>::default(),
            Api::Chat => Box::<chat::Reader>::default(),
            Api::Responses | Api::Codex | Api::Azure => Box::<responses::Reader>::default(),
            Api::Gemini | Api::Vertex => Box::new(gemini::Reader),
            Api::Bedrock => Box::<bedrock::Reader>::default(),
        };
        let framing =
            if model.api == Api::Bedrock { Framing::Aws(Default::default()) } else { Framing::Sse(Default::default()) };
        Self { framing, events, has_begun: false, high_surrogate: None }
    }

    pub fn feed(&mut self, chunk: &[u8], reply: &mut Assembler) -> Result<(), Fault> {
        let on_data = &mut |data: &str| {
            if data == "[DONE]" {
                self.events.on_done(reply);
            }
            // Anything else that is no object is a gateway's keep-alive.
            if !data.starts_with('{') {
                return Ok(());
            }
            self.has_begun = true;
            let joined = replace_lone_surrogates(data.as_bytes(), |half| match self.high_surrogate.take() {
                _ if half < 0xDC00 => {
                    self.high_surrogate = Some(half);
                    String::new()
                }
                high => String::from_utf16_lossy(&[high.as_slice(), &[half]].concat()),
            });
            self.events.on(&String::from_utf8_lossy(&joined), reply)
        };
        match &mut self.framing {
            Framing::Sse(sse) => sse.feed(chunk, on_data),
            Framing::Aws(frames) => frames.feed(chunk, on_data),
        }
    }

    /// Reads a last event that lacks its blank line.
    pub fn end(&mut self, reply: &mut Assembler) -> Result<(), Fault> {
        if matches!(self.framing, Framing::Sse(_)) { self.feed(b"\n\n", reply) } else { Ok(()) }
    }
}
