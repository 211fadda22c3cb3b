//! What goes into [`crate::Models::complete`], and what comes out.

use crate::{Model, Selected};
use async_trait::async_trait;
use omp_core::{AssistantMessage, Message, StreamEvent, ThinkingLevel, ToolSpec};
use std::{sync::Arc, time::Duration};

#[derive(Clone)]
pub struct Request {
    pub model: Arc<Model>,
    pub thinking: ThinkingLevel,
    pub system: Arc<str>,
    /// Any history: it is lowered, masked and repaired on the way out.
    pub messages: Vec<Arc<Message>>,
    pub tools: Arc<[ToolSpec]>,
    pub force_tool: Option<String>,
    pub max_tokens: Option<u64>,
    pub service_tier: Option<String>,
    /// The key of the provider's prompt cache.
    pub session_id: String,
}

impl Request {
    pub fn new(model: Arc<Model>) -> Self {
        Self {
            model,
            thinking: ThinkingLevel::Off,
            system: "".into(),
            messages: Vec::new(),
            tools: Arc::new([]),
            force_tool: None,
            max_tokens: None,
            service_tier: None,
            session_id: String::new(),
        }
    }
}

#[async_trait]
pub trait Observer: Send {
    async fn on(&mut self, progress: Progress);

    /// Sees the JSON that is about to be sent, masked already, and may give another in its place.
    async fn replace_body(&mut self, _body: &[u8]) -> Option<serde_json::Value> {
        None
    }
}

#[async_trait]
impl Observer for () {
    async fn on(&mut self, _: Progress) {}
}

#[derive(Debug)]
pub enum Progress {
    /// The empty reply, before each attempt's first event.
    Started(AssistantMessage),
    Stream(StreamEvent),
    /// `failed` is there if that attempt had started. Every attempt but the last ends so, before a fallback too.
    Retrying {
        failed: Option<AssistantMessage>,
        attempt: u32,
        max_attempts: u32,
        delay: Duration,
        error: String,
    },
    FellBack {
        to: Selected,
        error: String,
    },
}

/// A failure has the stop reason `Error` and an error message. A cancelled reply has `Aborted` and is no failure.
#[derive(Debug)]
pub struct Reply {
    pub message: AssistantMessage,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The conversation does not fit.
    Overflow,
    Auth,
    Other,
}
