//! Builds requests, and sends each through the one exit.

use super::Session;
use crate::tokens;
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_ai::{Failure, Model, Observer, Progress, Reply, Request};
use omp_core::{
    Message, StopReason, ToolSpec,
    json::{items, string},
    settings::TOOL_INDEX,
    text::estimate_tokens,
};
use omp_session::Body;
use serde_json::{Value, json};
use std::{collections::BTreeSet, sync::Arc};
use tokio_util::sync::CancellationToken;

/// Custom entry: the last date that the model was told.
const DATE_TOLD: &str = "omp.date";

/// The kind of message that announces tools. Its details are their names.
const TOOL_NEWS: &str = "tools";

/// The error of a side request that did not fit the model's window.
#[derive(Debug)]
pub struct TooLong(String);

impl std::fmt::Display for TooLong {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for TooLong {}

/// The error of a side request whose answer reached its limit of tokens. It holds what came.
#[derive(Debug)]
pub struct CutOff(String);

impl CutOff {
    /// For callers to which the start of an answer is of use.
    pub fn accept(error: anyhow::Error) -> Result<String> {
        error.downcast::<Self>().map(|cut| cut.0)
    }
}

impl std::fmt::Display for CutOff {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("The answer was cut off at its limit of tokens.")
    }
}

impl std::error::Error for CutOff {}

/// Counts what failed attempts cost, and stops the retries once the budget is spent.
struct Meter<'a> {
    session: &'a Session,
    observer: &'a mut dyn Observer,
    stop: CancellationToken,
}

#[async_trait]
impl Observer for Meter<'_> {
    async fn on(&mut self, progress: Progress) {
        if let Progress::Retrying { failed: Some(failed), .. } = &progress {
            self.session.budget.add(failed.usage);
            if self.session.budget.check(self.session.config()).is_err() {
                self.stop.cancel();
            }
        }
        self.observer.on(progress).await;
    }

    async fn replace_body(&mut self, body: &[u8]) -> Option<Value> {
        self.observer.replace_body(body).await
    }
}

fn date_of(timestamp: &str) -> &str {
    omp_core::text::head(timestamp, "2026-05-14".len())
}

impl Session {
    /// Sets the system prompt, to which the facts of the workspace are added. A change costs the prompt cache.
    pub fn set_instructions(&self, instructions: String) {
        let mut state = self.state.lock();
        (state.instructions, state.system) = (instructions, None);
    }

    /// What makes a subagent differ from its parent. It comes last, so that all else is a shared prefix.
    pub fn set_role_instructions(&self, instructions: String) {
        let mut state = self.state.lock();
        (state.role_instructions, state.system) = (instructions, None);
    }

    pub fn system_prompt(&self) -> Arc<str> {
        let mut state = self.state.lock();
        if let Some(system) = &state.system {
            return system.clone();
        }
        let workspace = &self.workspace;
        let extra: String =
            workspace.extra_dirs.iter().map(|dir| format!("\nAlso in the workspace: {}", dir.display())).collect();
        // The day on which the session began, so that a resume sends the same bytes.
        let date = date_of(&state.log.header().timestamp);
        let (instructions, cwd, system) =
            (state.instructions.trim_end(), workspace.cwd.display(), std::env::consts::OS);
        let prompt = format!(
            "{instructions}\n\nWorking directory: {cwd}{extra}\nSystem: {system}. Date: {date} (UTC).\n\n{}",
            state.role_instructions
        );
        state.system.insert(prompt.trim_end().into()).clone()
    }

    /// The tool definitions that the next request carries.
    pub fn tool_specs(&self) -> Arc<[ToolSpec]> {
        let model = self.model_facts();
        self.tools.lock().preview(&model, self.config().settings.get(&TOOL_INDEX))
    }

    /// About how many tokens the next request would have.
    pub fn context_tokens(&self) -> u64 {
        match self.with_log(|log| tokens::of_branch(log.branch())) {
            (measured, true) => measured,
            (messages, false) => messages + self.fixed_tokens(),
        }
    }

    /// About how many tokens the system prompt and the tools take in every request.
    pub(crate) fn fixed_tokens(&self) -> u64 {
        estimate_tokens(&self.system_prompt()) + tokens::of_tools(&self.tool_specs())
    }

    /// How full the context is, as RPC hosts and extensions are told.
    pub fn context_usage(&self) -> Value {
        let (tokens, window) = (self.context_tokens(), self.model_facts().context_window);
        json!({ "tokens": tokens, "contextWindow": window, "percent": tokens as f64 * 100.0 / window.max(1) as f64 })
    }

    pub(crate) fn next_request(&self) -> Result<Request> {
        let (model, facts) = (self.require_model()?, self.model_facts());
        if !self.tools.lock().has_offer() {
            let announced = self.announced_tools();
            self.tools.lock().announced = announced;
        }
        let (news, tools) = {
            let (mut registry, use_index) = (self.tools.lock(), self.config().settings.get(&TOOL_INDEX));
            registry.offer(&facts, use_index);
            (registry.take_news(&facts), registry.offer(&facts, use_index))
        };
        if let Some((news, names)) = news {
            let mut message = Message::reminder(TOOL_NEWS, news);
            if let Message::Custom(custom) = &mut message {
                custom.details = names.into();
            }
            self.add_message(message);
        }
        self.tell_the_date();
        self.deliver_asides();
        Ok(Request {
            thinking: facts.thinking,
            system: self.system_prompt(),
            messages: self.messages(),
            tools,
            service_tier: self.service_tier(),
            session_id: self.with_log(|log| log.id().to_owned()),
            ..Request::new(model)
        })
    }

    fn announced_tools(&self) -> BTreeSet<String> {
        let messages = self.messages();
        let names = messages.iter().flat_map(|message| match &**message {
            Message::Custom(news) if news.custom_type == TOOL_NEWS => items(&news.details),
            _ => &[],
        });
        names.map(|name| string(name).to_owned()).collect()
    }

    fn tell_the_date(&self) {
        let now = omp_core::id::now_iso();
        let today = date_of(&now);
        let is_known = self.with_log(|log| {
            let told = log.branch().custom.get(DATE_TOLD).and_then(|date| date.as_str());
            told.unwrap_or(date_of(&log.header().timestamp)) == today
        });
        if !is_known {
            self.record(Body::custom(DATE_TOLD, today.into()));
            self.add_message(Message::reminder("date", format_args!("The date is now {today} (UTC).")));
        }
    }

    /// Sends a request, unless the budget is spent.
    pub(crate) async fn complete(
        &self,
        request: Request,
        observer: &mut dyn Observer,
        cancel: &CancellationToken,
    ) -> Result<Reply> {
        self.budget.check(self.config())?;
        let stop = cancel.child_token();
        let reply =
            self.models.complete(request, &mut Meter { session: self, observer, stop: stop.clone() }, &stop).await;
        self.budget.add(reply.message.usage);
        self.show_warnings();
        if stop.is_cancelled() && !cancel.is_cancelled() {
            self.set_retrying(false);
            self.budget.check(self.config())?;
        }
        Ok(reply)
    }

    /// Asks a model one question outside the conversation, with no tools and no thinking.
    pub async fn ask_aside(
        &self,
        model: Arc<Model>,
        system: &str,
        question: String,
        max_tokens: u64,
        cancel: &CancellationToken,
    ) -> Result<String> {
        let request = Request {
            thinking: model.clamp_thinking(omp_core::ThinkingLevel::Off),
            system: system.trim().into(),
            messages: vec![Arc::new(Message::user_text(question))],
            max_tokens: Some(max_tokens.min(model.max_tokens)),
            session_id: self.with_log(|log| log.id().to_owned()),
            ..Request::new(model)
        };
        let Reply { message, failure } = self.complete(request, &mut (), cancel).await?;
        self.record_spending(&message);
        let (answer, error) = (message.text().trim().to_owned(), message.error_message.unwrap_or_default());
        match failure {
            Some(Failure::Overflow) => Err(TooLong(error).into()),
            Some(_) => bail!("{error}"),
            None if message.stop_reason == StopReason::Aborted => bail!("Interrupted."),
            None if message.stop_reason == StopReason::Length => Err(CutOff(answer).into()),
            None if answer.is_empty() => bail!("The model gave no answer."),
            None => Ok(answer),
        }
    }

    /// The model for small side jobs: the `smol` role if the user has set it, else the session's own.
    pub async fn small_model(&self) -> Result<Arc<Model>> {
        match self.models.role("smol").await? {
            Some(selected) => Ok(selected.model),
            None => self.require_model(),
        }
    }
}
