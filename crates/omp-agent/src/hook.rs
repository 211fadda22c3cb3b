//! The points at which a feature joins the loop. Hooks run in the order in which they were added.

use crate::{Prompt, Session};
use anyhow::Result;
use async_trait::async_trait;
use omp_ai::{Reply, Request};
use omp_core::{AssistantMessage, Message, StreamEvent, Tool, ToolContext, ToolOutput, tool::Access};
use serde_json::Value;
use std::{any::Any, path::Path, sync::Arc};
use tokio_util::sync::CancellationToken;

/// A tool call on its way through the gate. Its arguments hold real secrets, not placeholders.
pub struct Call {
    pub tool: Arc<dyn Tool>,
    pub args: Value,
    pub context: ToolContext,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Keep,
    /// Drop the reply and ask again.
    Retry,
}

/// A change of place that a hook may cancel.
#[derive(Clone, Copy)]
pub enum Move<'a> {
    New,
    Fork,
    Resume(&'a Path),
    /// To just before the prompt with this id.
    Branch(&'a str),
    /// To the entry with this id.
    Tree(&'a str),
}

/// The error of a move that a hook cancelled.
#[derive(Debug)]
pub struct MoveCancelled;

impl MoveCancelled {
    /// Whether a hook cancelled the move. Any other failure stays one.
    pub fn catch(moved: Result<()>) -> Result<bool> {
        moved.map(|()| false).or_else(|error| error.downcast::<Self>().map(|_| true))
    }
}

impl std::fmt::Display for MoveCancelled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("An extension cancelled that.")
    }
}

#[async_trait]
#[allow(unused_variables)]
pub trait Hook: Any + Send + Sync {
    /// The hook, if any, that a new subagent gets in this one's place: the same, or one of its own.
    fn for_child(self: Arc<Self>, child: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(None)
    }

    /// Returning false cancels the move.
    async fn may_move(&self, session: &Session, change: Move<'_>) -> bool {
        true
    }

    /// `messages` are about to be summarised. A hook may supply the summary, or cancel with an error.
    async fn before_compaction(
        &self,
        session: &Session,
        messages: &[Arc<Message>],
        first_kept_entry_id: &str,
        tokens_before: u64,
        focus: &str,
    ) -> Result<Option<String>> {
        Ok(None)
    }

    /// The session is about to take up another log.
    async fn before_switch(&self, session: &Session) {}

    /// The conversation is another one, or stands at another place.
    async fn on_switch(&self, session: &Session) {}

    /// May rewrite what the user submitted. `Ok(false)` means that it has been dealt with and is not sent.
    async fn on_input(&self, session: &Session, prompt: &mut Prompt) -> Result<bool> {
        Ok(true)
    }

    /// A prompt has been written to the log as the entry `entry_id`.
    async fn on_prompt(&self, session: &Session, prompt: &Prompt, entry_id: &str, cancel: &CancellationToken) {}

    /// A request is about to be built. An error ends the run.
    async fn before_request(&self, session: &Session, cancel: &CancellationToken) -> Result<()> {
        Ok(())
    }

    /// May change the request without changing the log. Changing its start costs the prompt cache.
    async fn shape_request(&self, session: &Session, request: &mut Request) {}

    /// May give another JSON in the place of the one that is about to go to the provider. The first that does counts.
    async fn replace_body(&self, body: &[u8]) -> Option<Value> {
        None
    }

    /// Sees the reply as it streams; `None` starts an attempt. Returning true cuts the stream.
    fn on_stream(&self, session: &Session, event: Option<&StreamEvent>) -> bool {
        false
    }

    /// Judges a reply, finished or failed, before it is logged.
    async fn on_reply(&self, session: &Session, reply: &Reply, cancel: &CancellationToken) -> Verdict {
        Verdict::Keep
    }

    /// May rewrite a call's arguments. An error refuses the call and goes to the model.
    async fn before_tool(&self, session: &Session, call: &mut Call) -> Result<()> {
        Ok(())
    }

    /// Sees the call as it will run. An error refuses it and goes to the model.
    async fn admit_tool(&self, session: &Session, call: &Call, access: &Access) -> Result<()> {
        Ok(())
    }

    /// May change the result of a call that ran.
    async fn after_tool(&self, session: &Session, call: &Call, access: &Access, output: &mut ToolOutput) {}

    /// A reply and the results of its calls are logged. `Ok(false)` ends the run as done, an error as failed.
    async fn after_turn(&self, session: &Session, reply: &AssistantMessage, results: &[Arc<Message>]) -> Result<bool> {
        Ok(true)
    }

    /// The model has finished and nothing waits. [`Session::wake`] or [`Session::send`] keeps the run going.
    async fn on_idle(&self, session: &Session, cancel: &CancellationToken) {}

    /// The run is over. `completed` is false if it failed or was interrupted.
    async fn after_run(&self, session: &Session, completed: bool) {}

    async fn on_close(&self, session: &Session) {}
}
