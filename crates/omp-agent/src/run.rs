//! The loop: deliver what waits, ask the model, run its calls, repeat.

use crate::{Hook, Prompt, Session, Verdict, gate};
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_ai::{Observer, Progress, Reply};
use omp_core::{Event, Level, Message, StopReason};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Replies in a row that hooks may drop before the run fails.
const MAX_DROPPED_REPLIES: usize = 10;

pub(crate) async fn drive(session: &Session, mut prompts: Vec<Prompt>, cancel: &CancellationToken) -> Result<()> {
    loop {
        session.emit(Event::TurnStart);
        let hooks = session.hooks();
        for prompt in &prompts {
            let (entry_id, _) = session.add_message(prompt.to_message());
            for hook in hooks.iter() {
                hook.on_prompt(session, prompt, &entry_id, cancel).await;
            }
        }

        let Some(message) = ask(session, &hooks, cancel).await? else { return Ok(()) };
        let reply = message.as_assistant().expect("the model's reply has its role");
        let calls: Vec<_> = reply.tool_calls().filter(|_| reply.stop_reason != StopReason::Error).collect();
        let results = gate::run_calls(session, &calls, cancel).await;
        session.emit(Event::TurnEnd { message: message.clone(), tool_results: results.clone() });
        match reply.stop_reason {
            _ if cancel.is_cancelled() => return Ok(()),
            StopReason::Error => bail!("{}", reply.error_message.as_deref().unwrap_or("The request failed.")),
            StopReason::Length if calls.is_empty() => {
                session.notify(Level::Warning, "The reply was cut off at the model's output limit.")
            }
            _ => {}
        }
        for hook in hooks.iter() {
            if !hook.after_turn(session, reply, &results).await? {
                return Ok(());
            }
        }

        if calls.is_empty() {
            for hook in hooks.iter() {
                if !session.has_work() {
                    hook.on_idle(session, cancel).await;
                }
            }
            if !session.has_work() || cancel.is_cancelled() {
                return Ok(());
            }
        }
        prompts = session.take_due_prompts(calls.is_empty());
    }
}

/// Gets a reply that the hooks accept, and logs it. `None` if the user interrupted before it was asked for.
async fn ask(session: &Session, hooks: &[Arc<dyn Hook>], cancel: &CancellationToken) -> Result<Option<Arc<Message>>> {
    for _ in 0..MAX_DROPPED_REPLIES {
        session.deliver_asides();
        for hook in hooks {
            hook.before_request(session, cancel).await?;
        }
        cancel.run_until_cancelled(session.drained()).await;
        if cancel.is_cancelled() {
            return Ok(None);
        }
        let mut request = session.next_request()?;
        for hook in hooks {
            if cancel.run_until_cancelled(hook.shape_request(session, &mut request)).await.is_none() {
                return Ok(None);
            }
        }

        let mut relay = Relay { session, hooks, cut: cancel.child_token(), started: false, retries: 0 };
        let cut = relay.cut.clone();
        let reply = session.complete(request, &mut relay, &cut).await?;
        relay.finish(&reply);
        let mut verdict = Verdict::Keep;
        for hook in hooks {
            if verdict == Verdict::Keep && !cancel.is_cancelled() {
                verdict = hook.on_reply(session, &reply, cancel).await;
            }
        }
        if verdict == Verdict::Keep {
            return Ok(Some(session.finish_message(Message::Assistant(reply.message)).1));
        }
        session.drop_reply(reply.message);
    }
    bail!("Stopped after {MAX_DROPPED_REPLIES} replies in a row that had to be dropped.")
}

/// Turns a request's progress into events, and lets hooks cut its stream.
struct Relay<'a> {
    session: &'a Session,
    hooks: &'a [Arc<dyn Hook>],
    cut: CancellationToken,
    started: bool,
    retries: u32,
}

impl Relay<'_> {
    fn finish(&self, reply: &Reply) {
        if !self.started {
            let empty = omp_core::AssistantMessage { content: Vec::new(), ..reply.message.clone() };
            self.session.emit(Event::MessageStart { message: Arc::new(Message::Assistant(empty)) });
        }
        if self.retries > 0 {
            self.session.emit(Event::AutoRetryEnd { success: reply.failure.is_none(), attempt: self.retries });
        }
    }

    fn show_hooks(&self, event: Option<&omp_core::StreamEvent>) {
        if self.hooks.iter().any(|hook| hook.on_stream(self.session, event)) {
            self.cut.cancel();
        }
    }
}

#[async_trait]
impl Observer for Relay<'_> {
    async fn replace_body(&mut self, body: &[u8]) -> Option<serde_json::Value> {
        for hook in self.hooks {
            if let Some(replaced) = hook.replace_body(body).await {
                return Some(replaced);
            }
        }
        None
    }

    async fn on(&mut self, progress: Progress) {
        let session = self.session;
        match progress {
            Progress::Started(message) => {
                self.started = true;
                session.set_retrying(false);
                self.show_hooks(None);
                session.emit(Event::MessageStart { message: Arc::new(Message::Assistant(message)) });
            }
            Progress::Stream(event) => {
                self.show_hooks(Some(&event));
                session.emit(Event::MessageUpdate { assistant_message_event: event });
                if session.is_congested() {
                    self.cut.run_until_cancelled(session.drained()).await;
                }
            }
            Progress::Retrying { failed, attempt, max_attempts, delay, error } => {
                (self.started, self.retries) = (false, attempt);
                session.set_retrying(true);
                failed.into_iter().for_each(|message| session.drop_reply(message));
                let error_message = session.config().secrets.mask(&error).into_owned();
                session.emit(Event::AutoRetryStart {
                    attempt,
                    max_attempts,
                    delay_ms: delay.as_millis() as u64,
                    error_message,
                });
            }
            Progress::FellBack { to, error } => {
                session.notify(Level::Warning, format!("Going on with {}, because: {error}", to.model.selector()));
            }
        }
    }
}
