//! Turns any history into a conversation that the chosen model's provider accepts.
//!
//! What is made of a message depends only on it, its results and what came before, so a longer history extends the
//! shorter one's request.

use crate::{Api, Model, schema::wire_name};
use omp_core::{AssistantMessage, Content, Message, StopReason, ToolResult, id::sha256_hex};
use serde_json::Value;
use std::{
    borrow::Cow,
    collections::{HashMap, HashSet, VecDeque},
    sync::{Arc, LazyLock},
};

/// Base64 bytes of images in one request: providers refuse bodies past 20 MB.
pub const IMAGE_BUDGET: usize = 16 << 20;
/// Past 20 images Anthropic lowers its limit on their size, and Bedrock refuses.
const MAX_IMAGES: usize = 20;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const NO_RESULT: &str = "This call was interrupted and gave no result. It may or may not have taken effect.";
static NO_ARGUMENTS: LazyLock<Value> = LazyLock::new(|| Value::Object(Default::default()));

/// A conversation starts and ends with a user's turn, and no turn is empty.
pub enum Turn<'a> {
    /// `results` answer the calls of the turn before, one each and in order.
    User { results: Vec<Outcome<'a>>, parts: Vec<Part<'a>> },
    /// `own` is whether the model that is asked now wrote it. Other turns hold no thinking and no signature.
    Assistant { blocks: Vec<Block<'a>>, own: bool },
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Text(&'a str),
    Image { data: &'a str, mime_type: &'a str },
}

pub enum Block<'a> {
    Text { text: &'a str, signature: Option<&'a str> },
    Thinking { text: &'a str, signature: Option<&'a str> },
    Redacted(&'a str),
    Call(Call<'a>),
}

pub struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub arguments: &'a Value,
    pub signature: Option<&'a str>,
}

pub struct Outcome<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub parts: Vec<Part<'a>>,
    pub is_error: bool,
}

impl Block<'_> {
    fn is_thinking(&self) -> bool {
        matches!(self, Self::Thinking { .. } | Self::Redacted(_))
    }
}

impl Part<'_> {
    pub fn is_image(&self) -> bool {
        matches!(self, Self::Image { .. })
    }
}

impl<'a> Outcome<'a> {
    pub fn text(&self) -> Cow<'a, str> {
        Some(text_of(&self.parts)).filter(|text| !text.is_empty()).unwrap_or("(see the image)".into())
    }

    pub fn images(&self) -> impl Iterator<Item = Part<'a>> {
        self.parts.iter().copied().filter(Part::is_image)
    }
}

pub fn text_of<'a>(parts: &[Part<'a>]) -> Cow<'a, str> {
    let texts: Vec<_> =
        parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(*text) } else { None }).collect();
    if let [only] = texts[..] { only.into() } else { texts.join("\n\n").into() }
}

/// `messages` have been through [`Message::for_model`].
pub fn repair<'a>(messages: &'a [Arc<Message>], model: &Model, image_budget: usize) -> Vec<Turn<'a>> {
    let mut repair = Repair { model, api: model.api.name(), turns: Vec::new(), ids: HashSet::new(), count: 0 };
    for (at, message) in messages.iter().enumerate() {
        match &**message {
            Message::Assistant(reply) if reply.stop_reason == StopReason::Error => {}
            Message::Assistant(reply) => repair.assistant(reply, &messages[at + 1..]),
            Message::ToolResult(_) => {}
            _ => repair.user(parts(message.content(), model)),
        }
    }
    if !matches!(repair.turns.last(), Some(Turn::User { .. })) {
        repair.user(vec![Part::Text("Continue.")]);
    }
    shed_images(&mut repair.turns, image_budget);
    repair.turns
}

struct Repair<'a, 'm> {
    model: &'m Model,
    api: String,
    turns: Vec<Turn<'a>>,
    ids: HashSet<Cow<'a, str>>,
    count: usize,
}

impl<'a> Repair<'a, '_> {
    fn user(&mut self, more: Vec<Part<'a>>) {
        match self.turns.last_mut() {
            _ if more.is_empty() => {}
            Some(Turn::User { parts, .. }) if self.model.compat.requires_alternating_roles => parts.extend(more),
            _ => self.turns.push(Turn::User { results: Vec::new(), parts: more }),
        }
    }

    fn assistant(&mut self, reply: &'a AssistantMessage, later: &'a [Arc<Message>]) {
        let own = reply.provider == self.model.provider && reply.model == self.model.id && reply.api == self.api;
        let signed = |signature: &'a Option<String>| signature.as_deref().filter(|found| own && !found.is_empty());
        let mut answers: HashMap<&str, VecDeque<&ToolResult>> = HashMap::new();
        for message in later.iter().take_while(|message| message.as_assistant().is_none()) {
            if let Message::ToolResult(result) = &**message {
                answers.entry(&result.tool_call_id).or_default().push_back(result);
            }
        }
        let (mut blocks, mut results) = (Vec::new(), Vec::new());
        for block in &reply.content {
            blocks.push(match block {
                Content::Text { text, text_signature } if !text.trim().is_empty() => {
                    Block::Text { text, signature: signed(text_signature) }
                }
                Content::Thinking { thinking, thinking_signature } if own => {
                    Block::Thinking { text: thinking, signature: signed(thinking_signature) }
                }
                Content::RedactedThinking { data } if own => Block::Redacted(data),
                Content::ToolCall(call) => {
                    let (id, name) = (self.call_id(&call.id, own), wire_name(&call.name));
                    let result = answers.get_mut(call.id.as_str()).and_then(VecDeque::pop_front);
                    let mut parts =
                        result.map_or(vec![Part::Text(NO_RESULT)], |found| parts(&found.content, self.model));
                    if parts.is_empty() {
                        parts.push(Part::Text("(no output)"));
                    }
                    let is_error = result.is_none_or(|found| found.is_error);
                    results.push(Outcome { id: id.clone(), name: name.clone(), parts, is_error });
                    let arguments = if call.arguments.is_object() { &call.arguments } else { &*NO_ARGUMENTS };
                    Block::Call(Call { id, name, arguments, signature: signed(&call.thought_signature) })
                }
                _ => continue,
            });
        }
        // Thinking that led to nothing is refused by Anthropic and OpenAI alike.
        while blocks.pop_if(|block| block.is_thinking()).is_some() {}
        if blocks.is_empty() {
            return;
        }
        if !matches!(self.turns.last(), Some(Turn::User { .. })) {
            self.user(vec![Part::Text("Continue.")]);
        }
        self.turns.push(Turn::Assistant { blocks, own });
        if !results.is_empty() {
            self.turns.push(Turn::User { results, parts: Vec::new() });
        }
    }

    /// An id that is new to the conversation and within every provider's limits.
    fn call_id(&mut self, stored: &'a str, own: bool) -> Cow<'a, str> {
        // omp 18 keeps a Responses call as `call id|item id`.
        let id = stored.split('|').next().unwrap_or_default();
        let mistral = self.model.compat.requires_mistral_tool_ids;
        let fits = if mistral {
            id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
        } else {
            // Some models, such as Kimi's, read their own ids and go astray when those change.
            let is_native = own && self.model.api == Api::Chat && !id.is_empty();
            is_native || (1..=40).contains(&id.len()) && id.chars().all(crate::schema::is_name_character)
        };
        self.count += 1;
        let id: Cow<str> = if fits && !self.ids.contains(id) {
            id.into()
        } else {
            let digest = sha256_hex(format!("{stored} {}", self.count).as_bytes());
            if mistral { digest[..9].to_owned() } else { format!("call_{}", &digest[..24]) }.into()
        };
        self.ids.insert(id.clone());
        id
    }
}

fn parts<'a>(content: &'a [Content], model: &Model) -> Vec<Part<'a>> {
    let part = |block: &'a Content| match block {
        Content::Text { text, .. } if !text.trim().is_empty() => Some(Part::Text(text)),
        Content::Image { .. } if !model.sees_images() => {
            Some(Part::Text("[image left out: this model cannot see images]"))
        }
        Content::Image { data, mime_type }
            if IMAGE_TYPES.contains(&mime_type.as_str()) && !data.is_empty() && !data.starts_with("blob:") =>
        {
            Some(Part::Image { data, mime_type })
        }
        Content::Image { .. } => Some(Part::Text("[image left out: it cannot be read]")),
        _ => None,
    };
    content.iter().filter_map(part).collect()
}

fn images<'t, 'a>(turns: &'t mut [Turn<'a>]) -> impl Iterator<Item = &'t mut Part<'a>> {
    let of_user = turns.iter_mut().filter_map(|turn| match turn {
        Turn::User { results, parts } => Some(results.iter_mut().flat_map(|result| &mut result.parts).chain(parts)),
        Turn::Assistant { .. } => None,
    });
    of_user.flatten().filter(|part| part.is_image())
}

pub fn block_images(turns: &mut [Turn]) {
    images(turns).for_each(|image| *image = Part::Text("[image left out: the user's settings send none]"));
}

/// Drops the oldest images, half the allowance at a time, so that the prompt cache breaks seldom.
fn shed_images(turns: &mut [Turn], budget: usize) {
    let (mut kept, mut bytes) = (VecDeque::new(), 0);
    for part in images(turns) {
        let Part::Image { data, .. } = *part else { continue };
        bytes += data.len();
        kept.push_back((part, data.len()));
        if bytes <= budget && kept.len() <= MAX_IMAGES {
            continue;
        }
        while (bytes > budget || kept.len() > MAX_IMAGES / 2 || bytes > budget / 2 && kept.len() > 1)
            && let Some((oldest, size)) = kept.pop_front()
        {
            *oldest = Part::Text("[image left out to keep the request small; read it again if you need it]");
            bytes -= size;
        }
    }
}
