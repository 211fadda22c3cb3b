//! Keeps keys and tokens out of requests and logs: each is replaced by a placeholder, and put back in tool arguments.

mod shapes;
mod sources;

pub use sources::has_secret_name;

use crate::{Content, Message, fs, id};
use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use anyhow::{Result, bail};
use parking_lot::Mutex;
use serde_json::Value;
use std::{
    borrow::Cow,
    collections::HashMap,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

const OPENING: &str = "__SECRET_";
const CLOSING: &str = "__";
const DIGITS: usize = 10;
/// Shorter values would match ordinary words.
const MIN_LENGTH: usize = 8;
/// From one file.
const MAX_LEARNT: usize = 1000;

/// The default masks nothing.
#[derive(Default)]
pub struct Secrets(Option<Mutex<Vault>>);

#[derive(Default)]
struct Vault {
    values: Vec<String>,
    patterns: Vec<(regress::Regex, Treatment)>,
    /// Fixed stand-ins that are never turned back.
    replacements: HashMap<String, String>,
    /// Finds the values, then the prefixes of the token shapes. Built on first use.
    finder: Option<AhoCorasick>,
    placeholders: HashMap<String, String>,
    key_file: PathBuf,
    key: Option<ring::hmac::Key>,
}

#[derive(Clone)]
enum Treatment {
    Placeholder,
    Replace(String),
}

impl Vault {
    fn add(&mut self, value: &str) {
        if !value.is_empty() && !self.values.iter().any(|known| known == value) {
            self.values.push(value.to_owned());
            self.finder = None;
        }
    }

    fn find(&mut self, text: &str) -> Vec<Range<usize>> {
        let finder = self.finder.get_or_insert_with(|| {
            let needles = self.values.iter().map(String::as_str).chain(shapes::SHAPES.iter().map(|shape| shape.prefix));
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
            builder.build(needles).expect("a few short needles fit")
        });
        let mut found: Vec<_> = finder
            .find_iter(text)
            .flat_map(|hit| match hit.pattern().as_usize().checked_sub(self.values.len()) {
                None => vec![hit.range()],
                Some(shape) => shapes::SHAPES[shape].extents(text, hit.start()),
            })
            .collect();
        for (pattern, treatment) in &self.patterns {
            for hit in pattern.find_iter(text).filter(|hit| !hit.range().is_empty()) {
                if let Treatment::Replace(stand_in) = treatment {
                    self.replacements.insert(text[hit.range()].to_owned(), stand_in.clone());
                }
                found.push(hit.range());
            }
        }
        found.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        found
    }

    /// The same in every run, so that a resumed session's placeholders still work; keyed, so that it confirms no guess.
    fn placeholder(&mut self, secret: &str) -> String {
        if let Some(stand_in) = self.replacements.get(secret) {
            return stand_in.clone();
        }
        let key = self.key.get_or_insert_with(|| {
            let stored = fs::read_text(&self.key_file).ok().flatten().unwrap_or_else(|| {
                let fresh = id::random_hex(32);
                // Unsaved, the key still serves this run.
                let _ = fs::write_private(&self.key_file, fresh.as_bytes());
                fresh
            });
            ring::hmac::Key::new(ring::hmac::HMAC_SHA256, stored.as_bytes())
        });
        let digits = id::hex(&ring::hmac::sign(key, secret.as_bytes()).as_ref()[..DIGITS / 2]).to_uppercase();
        let placeholder = format!("{OPENING}{digits}{CLOSING}");
        self.placeholders.insert(placeholder.clone(), secret.to_owned());
        placeholder
    }

    fn secret_for(&mut self, placeholder: &str) -> Option<String> {
        if !self.placeholders.contains_key(placeholder) {
            for value in self.values.clone() {
                value.lines().for_each(|line| drop(self.placeholder(line)));
            }
        }
        self.placeholders.get(placeholder).cloned()
    }
}

fn placeholders_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(OPENING).filter_map(|(start, _)| {
        let (digits, rest) = text[start + OPENING.len()..].split_at_checked(DIGITS)?;
        let whole = digits.bytes().all(|byte| byte.is_ascii_hexdigit()) && rest.starts_with(CLOSING);
        whole.then_some(start..start + OPENING.len() + DIGITS + CLOSING.len())
    })
}

/// On the Chat wire, the signature only names the field that the thinking came in.
fn is_signed(signature: &Option<String>) -> bool {
    signature.as_deref().is_some_and(|signature| !signature.starts_with("reasoning"))
}

fn each_string(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, change)),
        _ => {}
    }
}

impl Secrets {
    /// Masks `value` from now on. For keys and tokens that are learnt while running.
    pub fn add(&self, value: &str) {
        let value = value.trim();
        let value = value.strip_prefix("Bearer ").unwrap_or(value);
        if let Some(vault) = self.0.as_ref().filter(|_| sources::could_be_secret(value)) {
            vault.lock().add(value);
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(vault) = &self.0 else { return text.into() };
        let mut vault = vault.lock();
        let found = vault.find(text);
        if found.is_empty() {
            return text.into();
        }
        let placeholders: Vec<_> = placeholders_in(text).collect();
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for range in found {
            // Masking twice changes nothing, even under a user's pattern that matches a placeholder.
            let next = placeholders.get(placeholders.partition_point(|other| other.end <= range.start));
            let is_masked = next.is_some_and(|other| other.start < range.end);
            if range.end > done && !is_masked {
                let start = range.start.max(done);
                masked.push_str(&text[done..start]);
                // Each line of a secret is masked alone, so that the line numbers below it stay true.
                for line in text[start..range.end].split_inclusive('\n') {
                    let secret = line.trim_end_matches(['\r', '\n']);
                    masked.extend((!secret.is_empty()).then(|| vault.placeholder(secret)));
                    masked.push_str(&line[secret.len()..]);
                }
                done = range.end;
            }
        }
        (masked + &text[done..]).into()
    }

    /// Learns the secrets of a file of which only some lines may be shown, and which those lines alone would not betray.
    pub fn learn_from(&self, path: &Path, text: &str) {
        let Some(vault) = &self.0 else { return };
        let mut vault = vault.lock();
        for secret in shapes::private_key_lines(text).chain(sources::dotenv_secrets(path, text)).take(MAX_LEARNT) {
            vault.add(secret);
        }
    }

    /// A stand-in that is never turned back, if `new` has it in place of a secret that `old` had.
    pub fn stand_in_for_lost(&self, old: &str, new: &str) -> Option<String> {
        let vault = self.0.as_ref()?.lock();
        let is_gained = |text: &str| new.matches(text).count() > old.matches(text).count();
        let is_lost = |text: &str| new.matches(text).count() < old.matches(text).count();
        let lost = vault.replacements.iter().find(|(secret, stand_in)| is_lost(secret) && is_gained(stand_in));
        lost.map(|(_, stand_in)| stand_in.clone())
    }

    /// Masks a command's output, whose bytes need not all be UTF-8.
    pub fn mask_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            masked.extend_from_slice(self.mask(chunk.valid()).as_bytes());
            masked.extend_from_slice(chunk.invalid());
        }
        masked
    }

    /// How much of the output so far can be masked now: up to a line's end, and not into a key of many lines.
    pub fn settled_length(bytes: &[u8]) -> usize {
        const MAX_HELD_BACK: usize = 32 << 10;
        let recent = bytes.len().saturating_sub(MAX_HELD_BACK);
        let last = |marker: &[u8]| memchr::memmem::rfind(&bytes[recent..], marker);
        let open_key = last(b"-----BEGIN").filter(|begin| last(b"-----END").is_none_or(|end| end < *begin));
        recent + open_key.or(last(b"\n").map(|at| at + 1)).unwrap_or(0)
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    pub fn mask_json(&self, value: &mut Value) {
        each_string(value, &mut |text| self.mask_in_place(text));
    }

    /// Masks all but images and signed thinking, which must stay byte for byte.
    pub fn mask_content(&self, content: &mut [Content]) {
        for block in content {
            match block {
                Content::Text { text, .. } => self.mask_in_place(text),
                Content::Thinking { thinking, thinking_signature } if !is_signed(thinking_signature) => {
                    self.mask_in_place(thinking);
                }
                Content::ToolCall(call) => self.mask_json(&mut call.arguments),
                _ => {}
            }
        }
    }

    pub fn mask_message(&self, message: &mut Message) {
        match message {
            Message::User(message) | Message::Developer(message) => self.mask_content(&mut message.content),
            Message::Assistant(message) => {
                self.mask_content(&mut message.content);
                message.error_message.iter_mut().for_each(|error| self.mask_in_place(error));
            }
            Message::ToolResult(crate::ToolResult { content, details, .. })
            | Message::Custom(crate::message::CustomMessage { content, details, .. }) => {
                self.mask_content(content);
                self.mask_json(details);
            }
            Message::BashExecution(run) | Message::PythonExecution(run) => {
                [&mut run.command, &mut run.code, &mut run.output]
                    .into_iter()
                    .for_each(|text| self.mask_in_place(text));
            }
            Message::FileMention(mention) => {
                mention.files.iter_mut().for_each(|file| self.mask_in_place(&mut file.content))
            }
            Message::CompactionSummary(summary) | Message::BranchSummary(summary) => {
                self.mask_in_place(&mut summary.summary)
            }
        }
    }

    /// Masks a message that [`Message::for_model`] returned, copying it only if it holds a secret.
    pub fn mask_shared(&self, message: &mut Arc<Message>) {
        fn any_string(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
            match value {
                Value::String(text) => test(text),
                Value::Array(items) => items.iter().any(|item| any_string(item, test)),
                Value::Object(fields) => fields.values().any(|field| any_string(field, test)),
                _ => false,
            }
        }
        let leaks = |text: &str| matches!(self.mask(text), Cow::Owned(_));
        let holds_secret = message.content().iter().any(|block| match block {
            Content::Text { text, .. } => leaks(text),
            Content::Thinking { thinking, thinking_signature } => !is_signed(thinking_signature) && leaks(thinking),
            Content::ToolCall(call) => any_string(&call.arguments, &leaks),
            _ => false,
        });
        if holds_secret {
            self.mask_message(Arc::make_mut(message));
        }
    }

    /// Puts the secrets back into tool arguments. A placeholder that is not known is an error, since it would be saved as text.
    pub fn restore(&self, args: &mut Value) -> Result<()> {
        let Some(vault) = &self.0 else { return Ok(()) };
        let mut unknown = None;
        each_string(args, &mut |text| {
            for range in placeholders_in(text).collect::<Vec<_>>().into_iter().rev() {
                match vault.lock().secret_for(&text[range.clone()]) {
                    Some(secret) => text.replace_range(range, &secret),
                    None => unknown = Some(text[range].to_owned()),
                }
            }
        });
        if let Some(placeholder) = unknown {
            bail!(
                "{placeholder} stands for a secret that this run has not seen. Read the file that holds it again, then retry."
            );
        }
        Ok(())
    }
}
