//! The interface of every tool: built-in, MCP, extension or host.

use crate::{AssistantMessage, Content, Message, Ui, Workspace, files::FileDiff, message, model::ModelFacts};
use anyhow::Result;
use async_trait::async_trait;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::{path::PathBuf, sync::Arc};
use tokio_util::sync::CancellationToken;

/// The field of a result's details that [`ToolOutput::still_waiting`] sets.
pub const STILL_WAITING: &str = "stillWaiting";

/// A tool as a model is told of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
}

impl ToolSpec {
    pub fn new(name: &str, description: &str, parameters: Value) -> Self {
        Self { name: name.to_owned(), description: description.trim().to_owned(), parameters }
    }
}

/// When a tool's definition is paid for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    /// In every request.
    Direct,
    /// In every request while such tools are few, else in the index.
    WhileFew,
    /// The first sentence of its description stands in the index; the rest is read on demand.
    Indexed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Read,
    Write,
    #[default]
    Exec,
}

/// What one call would do, for the gate to judge.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub tier: Tier,
    /// The files that it would change, where they are known. Such a call never runs beside another.
    pub writes: Vec<PathBuf>,
    /// The shell command that it would run, and where.
    pub shell: Option<(String, PathBuf)>,
}

impl Access {
    pub fn tier(tier: Tier) -> Self {
        Self { tier, ..Self::default() }
    }

    pub fn writing(writes: Vec<PathBuf>) -> Self {
        Self { tier: Tier::Write, writes, shell: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolOutput {
    #[serde(deserialize_with = "message::read_content")]
    pub content: Vec<Content>,
    /// For front ends. Tools that change files put a unified diff under `diff`.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub details: Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// The files that the call changed, whole, for editors. Never stored.
    #[serde(skip)]
    pub changes: Vec<FileDiff>,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::text(text)], ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    pub fn with_details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// Marks the result of a wait whose time ran out. Getting it again and again is patience, not a loop.
    pub fn still_waiting(self, is_so: bool) -> Self {
        if is_so { self.with_details(serde_json::json!({ STILL_WAITING: true })) } else { self }
    }

    /// Adds a paragraph for the model after the result.
    pub fn add_note(&mut self, note: &str) {
        match self.content.last_mut() {
            Some(Content::Text { text, .. }) => text.extend(["\n\n", note]),
            _ => self.content.push(Content::text(note)),
        }
    }
}

#[async_trait]
pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    fn spec(&self, model: &ModelFacts) -> ToolSpec;

    fn exposure(&self) -> Exposure {
        Exposure::WhileFew
    }

    /// Whether subagents get it too.
    fn is_inherited(&self) -> bool {
        true
    }

    /// Whether each call depends on the one before it, as with a list that they change.
    fn runs_alone(&self) -> bool {
        false
    }

    fn access(&self, _args: &Value, _workspace: &Workspace) -> Access {
        Access::default()
    }

    /// The changes that the call would make, to show when approval is asked.
    async fn preview(&self, _args: &Value, _context: &ToolContext) -> Vec<FileDiff> {
        Vec::new()
    }

    /// An `Err` reaches the model as an error result, so its text should teach the next step.
    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput>;
}

/// The session, as its tools see it.
#[async_trait]
pub trait ToolHost: Send + Sync {
    fn session_id(&self) -> String;

    fn session_file(&self) -> Option<PathBuf>;

    fn model(&self) -> ModelFacts;

    fn ui(&self) -> Arc<dyn Ui>;

    /// The task list on the current branch, as the `details` of the result that last changed it.
    fn task_list(&self) -> Option<Value>;

    /// The last line that starts with `prefix` in the tool results that the model still has.
    fn last_result_line(&self, _prefix: &str) -> Option<String> {
        None
    }

    /// Counts the usage of a request that a tool sent by itself toward the session's cost.
    fn count_spending(&self, _reply: &AssistantMessage) {}

    /// Gives the model a message before its next request.
    fn tell(&self, message: Message);

    /// Calls another tool, through the gate.
    async fn call_tool(&self, name: &str, args: Value, cancel: CancellationToken) -> ToolOutput;
}

#[derive(Clone)]
pub struct ToolContext {
    pub call_id: String,
    pub workspace: Arc<Workspace>,
    pub host: Arc<dyn ToolHost>,
    /// Once cancelled, a tool has a moment to return what it has; then its future is dropped.
    pub cancel: CancellationToken,
    /// Shows the output so far.
    pub update: Arc<dyn Fn(ToolOutput) + Send + Sync>,
}

/// Reads a tool's arguments. `null` counts as absent, since models write it for what they leave out.
pub fn parse_args<T: DeserializeOwned>(mut args: Value) -> Result<T> {
    if let Some(fields) = args.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    serde_json::from_value(args).map_err(|error| anyhow::anyhow!("Invalid arguments: {error}"))
}
