//! `/force`: the first reply to the next prompt has to call one tool.

use super::{first_word, mode};
use crate::{Hook, Outcome, Prompt, Session, SlashCommand, registry::DISPATCHER};
use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_ai::Request;
use omp_core::{AssistantMessage, Message};
use parking_lot::Mutex;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// The tool, and whether its prompt has been sent.
#[derive(Default)]
pub(super) struct Force(Mutex<Option<(String, bool)>>);

pub(super) fn command() -> SlashCommand {
    SlashCommand::new("force", "TOOL [prompt]", "Make the model start with one tool", |session, args| async move {
        let (name, prompt) = first_word(&args);
        let tool = session.find_tool(args.split_whitespace().next().unwrap_or(&name)).with_context(|| {
            format!("Name a tool: {}", session.tools().iter().map(|tool| tool.name()).collect::<Vec<_>>().join(", "))
        })?;
        *mode::<Force>(&session).0.lock() = Some((tool.name().to_owned(), false));
        match prompt {
            "" => Outcome::output(format!("The model will answer your next prompt with `{}`.", tool.name())),
            prompt => Ok(Outcome::Send(prompt.into())),
        }
    })
}

#[async_trait]
impl Hook for Force {
    async fn on_prompt(&self, session: &Session, _: &Prompt, _: &str, _: &CancellationToken) {
        if let Some((tool, due)) = &mut *self.0.lock() {
            *due = true;
            if session.tool_specs().iter().all(|spec| spec.name != *tool) {
                session.tell(Message::reminder(
                    "force",
                    format_args!("The user wants `{tool}` used now.\n\n{}", session.look_up_tool(tool)),
                ));
            }
        }
    }

    async fn shape_request(&self, _: &Session, request: &mut Request) {
        if let Some((tool, true)) = &*self.0.lock() {
            let is_offered = request.tools.iter().any(|spec| spec.name == *tool);
            request.force_tool = Some(if is_offered { tool } else { DISPATCHER }.to_owned());
        }
    }

    async fn after_turn(&self, session: &Session, _: &AssistantMessage, _: &[Arc<Message>]) -> Result<bool> {
        self.after_run(session, true).await;
        Ok(true)
    }

    async fn after_run(&self, _: &Session, _: bool) {
        self.0.lock().take_if(|(_, due)| *due);
    }
}
