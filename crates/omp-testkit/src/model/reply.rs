//! One answer of the scripted model.

use serde_json::{Value, json};
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(super) text: String,
    pub(super) thinking: String,
    /// Names, and arguments as text.
    pub(super) calls: Vec<(String, String)>,
    pub(super) chunk: Option<usize>,
    pub(super) delay: Duration,
    pub(super) wait: Duration,
    pub(super) input_tokens: Option<u64>,
    pub(super) at_limit: bool,
    pub(super) headers: Vec<(String, String)>,
    /// A status and a body, in place of a stream.
    pub(super) whole: Option<(u16, String)>,
    pub(super) raw: Option<Vec<Vec<u8>>>,
    pub(super) interruption: Option<(String, Interruption)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Interruption {
    Cut,
    Stall,
}

impl Reply {
    /// Tokens that every reply counts as its output.
    pub const OUTPUT_TOKENS: u64 = 20;
    /// The signature of all thinking.
    pub const SIGNATURE: &str = "c2lnbmF0dXJl";

    pub fn say(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// An error in the shape that providers use.
    pub fn status(code: u16, text: &str) -> Self {
        Self::json(json!({"type": "error", "error": {"message": text}})).with_status(code)
    }

    /// A plain JSON body.
    pub fn json(body: Value) -> Self {
        Self { whole: Some((200, body.to_string())), ..Self::default() }
    }

    /// A stream of exactly these chunks.
    pub fn raw(chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        Self { raw: Some(chunks.into_iter().map(Into::into).collect()), ..Self::default() }
    }

    /// A stream of these values as server-sent events.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self::raw(events.into_iter().map(|event| format!("data: {event}\n\n")))
    }

    pub fn with_status(self, code: u16) -> Self {
        Self { whole: Some((code, self.whole.unwrap_or_default().1)), ..self }
    }

    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        self.and_raw_call(name, &arguments.to_string())
    }

    /// A call whose arguments need not be JSON.
    pub fn and_raw_call(mut self, name: &str, arguments: &str) -> Self {
        self.calls.push((name.to_owned(), arguments.to_owned()));
        self
    }

    pub fn thinking(self, thinking: impl Into<String>) -> Self {
        Self { thinking: thinking.into(), ..self }
    }

    /// Characters in each delta; 16 unless set.
    pub fn chunk(self, characters: usize) -> Self {
        Self { chunk: Some(characters), ..self }
    }

    /// A pause after each event.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// A pause before the first byte.
    pub fn wait(self, wait: Duration) -> Self {
        Self { wait, ..self }
    }

    /// The size of the prompt to report; a quarter of the request's bytes unless set.
    pub fn input_tokens(self, tokens: u64) -> Self {
        Self { input_tokens: Some(tokens), ..self }
    }

    /// Ends as a reply that hit the output limit does.
    pub fn at_limit(self) -> Self {
        Self { at_limit: true, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Drops the connection after the first event that holds `marker`.
    pub fn cut_after(self, marker: &str) -> Self {
        Self { interruption: Some((marker.to_owned(), Interruption::Cut)), ..self }
    }

    /// Falls silent, until the client hangs up, after the first event that holds `marker`.
    pub fn stall_after(self, marker: &str) -> Self {
        Self { interruption: Some((marker.to_owned(), Interruption::Stall)), ..self }
    }

    pub(super) fn pieces(&self, text: &str) -> Vec<String> {
        text.chars().collect::<Vec<_>>().chunks(self.chunk.unwrap_or(16)).map(String::from_iter).collect()
    }
}
