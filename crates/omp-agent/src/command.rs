//! Slash commands: written once, run in every front end.

use crate::{Prompt, Session};
use anyhow::Result;
use futures_util::future::BoxFuture;
use std::sync::Arc;

pub enum Outcome {
    Done,
    /// Markdown for the user.
    Output(String),
    /// A prompt for the model.
    Send(Prompt),
}

impl Outcome {
    pub fn output(text: impl Into<String>) -> Result<Self> {
        Ok(Self::Output(text.into()))
    }
}

type Handler = dyn Fn(Arc<Session>, String) -> BoxFuture<'static, Result<Outcome>> + Send + Sync;

#[derive(Clone)]
pub struct SlashCommand {
    /// Without the slash.
    pub name: String,
    /// What may follow the name, such as `[focus]`.
    pub hint: String,
    pub description: String,
    /// Where it comes from: `builtin`, `file`, `skill`, `extension` or `mcp_prompt`.
    pub source: &'static str,
    pub(crate) run: Arc<Handler>,
}

impl SlashCommand {
    /// `run` gets the text after the name, trimmed.
    pub fn new<F>(
        name: &str,
        hint: &str,
        description: &str,
        run: impl Fn(Arc<Session>, String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Outcome>> + Send + 'static,
    {
        let run = Arc::new(move |session, args| Box::pin(run(session, args)) as BoxFuture<'static, _>);
        Self {
            name: name.to_owned(),
            hint: hint.to_owned(),
            description: description.to_owned(),
            source: "builtin",
            run,
        }
    }

    pub fn from_source(self, source: &'static str) -> Self {
        Self { source, ..self }
    }
}

/// The name and arguments in `/name arguments`.
pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let line = text.trim().strip_prefix('/')?;
    let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    Some((name, args.trim()))
}
