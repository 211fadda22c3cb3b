//! The events that the session waits for: their handlers may block or rewrite what it is about to do.

use crate::{Extensions, host::AFTER_INTERRUPT, lifecycle::STALL};
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_agent::{Call, Hook, Move, Prompt, Session};
use omp_ai::Request;
use omp_core::{Content, Level, Message, ToolOutput, id::now_ms, message::read_content, tool::Access};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// How often in one run `session_stop` may ask to go on, short of refusing to stop.
const MAX_CONTINUATIONS: u32 = 8;

/// The id and file of the session's conversation.
pub(crate) fn conversation(session: &Session) -> (String, Option<String>) {
    session.with_log(|log| (log.id().to_owned(), log.path().map(|path| path.to_string_lossy().into_owned())))
}

fn is_image(block: &Content) -> bool {
    matches!(block, Content::Image { .. })
}

fn images(prompt: &Prompt) -> Vec<&Content> {
    prompt.attachments.iter().filter(|block| is_image(block)).collect()
}

impl Extensions {
    /// Runs the handlers of an event and returns what they make of it. `fields` is not built if there are none.
    async fn try_fire(&self, name: &str, fields: impl FnOnce() -> Value + Send) -> Result<Value> {
        if !self.listens(name) {
            return Ok(Value::Null);
        }
        self.catch_up().await;
        let mut event = fields();
        event["type"] = name.into();
        self.ask("event", event, STALL).await
    }

    /// For events that are no guard: if their handlers fail, the user is told and the session goes on.
    async fn fire(&self, name: &str, fields: impl FnOnce() -> Value + Send) -> Value {
        self.try_fire(name, fields).await.unwrap_or_else(|error| {
            self.warn_once(format!("Extensions missed the event {name}: {error:#}"));
            Value::Null
        })
    }
}

/// The `tool_call` and `tool_result` handlers alone, for a subagent.
struct ChildGuard(Arc<Extensions>);

#[async_trait]
impl Hook for ChildGuard {
    fn for_child(self: Arc<Self>, _: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(self))
    }

    async fn before_tool(&self, session: &Session, call: &mut Call) -> Result<()> {
        self.0.before_tool(session, call).await
    }

    async fn after_tool(&self, session: &Session, call: &Call, access: &Access, output: &mut ToolOutput) {
        self.0.after_tool(session, call, access, output).await;
    }
}

#[async_trait]
impl Hook for Extensions {
    fn for_child(self: Arc<Self>, _: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(Arc::new(ChildGuard(self))))
    }

    async fn may_move(&self, _: &Session, change: Move<'_>) -> bool {
        let (name, fields) = match change {
            Move::New => ("session_before_switch", json!({ "reason": "new" })),
            Move::Fork => ("session_before_switch", json!({ "reason": "fork" })),
            Move::Resume(path) => {
                ("session_before_switch", json!({ "reason": "resume", "targetSessionFile": path.to_string_lossy() }))
            }
            Move::Branch(id) => ("session_before_branch", json!({ "entryId": id })),
            Move::Tree(id) => ("session_before_tree", json!({ "preparation": { "targetId": id } })),
        };
        self.fire(name, move || fields).await["cancel"] != true
    }

    async fn before_compaction(
        &self,
        _: &Session,
        messages: &[Arc<Message>],
        first_kept_entry_id: &str,
        tokens_before: u64,
        focus: &str,
    ) -> Result<Option<String>> {
        let fields = || {
            let preparation = json!({
                "messagesToSummarize": messages,
                "turnPrefixMessages": [],
                "firstKeptEntryId": first_kept_entry_id,
                "tokensBefore": tokens_before,
            });
            json!({ "preparation": preparation, "customInstructions": focus })
        };
        let answer = self.fire("session_before_compact", fields).await;
        if answer["cancel"] == true {
            bail!("An extension cancelled the compaction.");
        }
        Ok(answer["compaction"]["summary"].as_str().filter(|summary| !summary.trim().is_empty()).map(str::to_owned))
    }

    async fn on_switch(&self, session: &Session) {
        let (id, file) = conversation(session);
        let (old_id, old_file) = {
            let mut state = self.state.lock();
            state.switches += 1;
            std::mem::replace(&mut state.conversation, (id.clone(), file))
        };
        let leaf = session.with_log(|log| log.leaf().map(str::to_owned));
        if id == old_id {
            self.fire("session_tree", || json!({ "newLeafId": leaf })).await;
            return;
        }
        let fields = || {
            let reason = session.with_log(|log| match &log.header().parent_session {
                _ if log.branch().items.is_empty() => "new",
                Some(parent) if *parent == old_id || Some(parent) == old_file.as_ref() => "fork",
                _ => "resume",
            });
            json!({ "reason": reason, "previousSessionFile": old_file })
        };
        self.fire("session_switch", fields).await;
    }

    async fn on_input(&self, session: &Session, prompt: &mut Prompt) -> Result<bool> {
        self.start(true).await;
        self.follow(session);
        let source = if self.surface().mode() == "rpc" { "rpc" } else { "interactive" };
        let typed: &Prompt = prompt;
        let answer =
            self.fire("input", || json!({ "text": typed.text, "images": images(typed), "source": source })).await;
        if let Some(text) = answer["text"].as_str() {
            prompt.text = text.to_owned();
        }
        if let Some(images) = answer.get("images") {
            prompt.attachments.retain(|block| !is_image(block));
            prompt.attachments.extend(read_content(images)?);
        }
        Ok(answer["handled"] != true)
    }

    async fn on_prompt(&self, session: &Session, prompt: &Prompt, _: &str, cancel: &CancellationToken) {
        let fields =
            || json!({ "prompt": prompt.text, "images": images(prompt), "systemPrompt": session.system_prompt() });
        let Some(answer) = cancel.run_until_cancelled(self.fire("before_agent_start", fields)).await else { return };
        self.state.lock().run.system_prompt = answer["systemPrompt"].as_str().map(Arc::from);
        for message in answer["messages"].as_array().into_iter().flatten() {
            match Message::deserialize(message) {
                Ok(message) => session.tell(message),
                Err(error) => self.warn_once(format!("An extension's message was dropped: {error}")),
            }
        }
    }

    async fn before_request(&self, session: &Session, cancel: &CancellationToken) -> Result<()> {
        // These two are fired here, not relayed, because they follow `before_agent_start` and are waited for.
        self.follow(session);
        self.catch_up().await;
        let (run_announced, turn_announced, turn) = {
            let run = &mut self.state.lock().run;
            (std::mem::replace(&mut run.announced, true), std::mem::replace(&mut run.turn_announced, true), run.turn)
        };
        let announce = async {
            if !run_announced {
                self.fire("agent_start", || json!({})).await;
            }
            if !turn_announced {
                self.fire("turn_start", || json!({ "turnIndex": turn, "timestamp": now_ms() })).await;
            }
        };
        cancel.run_until_cancelled(announce).await;
        Ok(())
    }

    async fn shape_request(&self, _: &Session, request: &mut Request) {
        let system = self.state.lock().run.system_prompt.clone();
        if let Some(system) = system {
            request.system = system;
        }
        let messages = &request.messages;
        let mut answer = self.fire("context", || json!({ "messages": messages })).await;
        match answer.get_mut("messages").map(Value::take).map(serde_json::from_value::<Vec<Arc<Message>>>) {
            Some(Ok(messages)) => request.messages = messages,
            Some(Err(error)) => self.warn_once(format!("The messages of a context handler were ignored: {error}")),
            None => {}
        }
    }

    async fn replace_body(&self, body: &[u8]) -> Option<Value> {
        let fields = || json!({ "payload": serde_json::from_slice::<Value>(body).unwrap_or_default() });
        self.fire("before_provider_request", fields).await.get_mut("payload").map(Value::take).filter(Value::is_object)
    }

    async fn before_tool(&self, session: &Session, call: &mut Call) -> Result<()> {
        let Call { tool, args, context } = &*call;
        let fields = || {
            let writes = tool.access(args, session.workspace()).writes;
            let writes: Vec<_> = writes.iter().map(|path| session.workspace().display(path)).collect();
            json!({ "toolName": tool.name(), "toolCallId": context.call_id, "input": args, "writes": writes })
        };
        let answer = self.try_fire("tool_call", fields).await;
        let mut answer = answer.context("The call did not run, because the extensions that guard tools failed")?;
        if let Some(reason) = answer["blocked"].as_str() {
            bail!("{reason}");
        }
        match answer.get_mut("input").map(Value::take) {
            Some(input) if input.is_object() => call.args = input,
            Some(_) => {
                bail!("The call did not run, because an extension made its input something other than an object.")
            }
            None => {}
        }
        Ok(())
    }

    async fn after_tool(&self, _: &Session, call: &Call, _: &Access, output: &mut ToolOutput) {
        let seen: &ToolOutput = output;
        let fields = || {
            json!({
                "toolName": call.tool.name(),
                "toolCallId": call.context.call_id,
                "input": call.args,
                "content": seen.content,
                "details": seen.details,
                "isError": seen.is_error,
            })
        };
        let interrupted = async {
            call.context.cancel.cancelled().await;
            tokio::time::sleep(AFTER_INTERRUPT).await;
        };
        let answer = tokio::select! {
            biased;
            answer = self.try_fire("tool_result", fields) => answer,
            () = interrupted => Err(anyhow::anyhow!("the user interrupted")),
        };
        let answer = match answer {
            Ok(answer) => answer,
            Err(error) => {
                // A handler may be there to keep something in the result from the model.
                let note =
                    format!("The call ran, but its result is withheld: extensions could not check it ({error:#})");
                self.notify(Level::Warning, &note);
                json!({ "content": note, "details": null, "isError": true })
            }
        };
        if let Some(Ok(content)) = answer.get("content").map(read_content) {
            output.content = content;
        }
        if let Some(details) = answer.get("details") {
            output.details = details.clone();
        }
        output.is_error = answer["isError"].as_bool().unwrap_or(output.is_error);
    }

    async fn on_idle(&self, session: &Session, cancel: &CancellationToken) {
        let (turn, continuations) = {
            let state = self.state.lock();
            (state.run.turn, state.run.continuations)
        };
        let fields = || {
            let ((id, file), messages) = (conversation(session), session.messages());
            let last = messages.iter().rev().find(|message| message.as_assistant().is_some());
            json!({
                "messages": messages,
                "last_assistant_message": last,
                "turn_id": turn,
                "session_id": id,
                "session_file": file,
                "stop_hook_active": continuations > 0,
            })
        };
        let answer = cancel.run_until_cancelled(self.fire("session_stop", fields)).await.unwrap_or_default();
        if let Some(text) = answer["text"].as_str()
            && (answer["insists"] == true || continuations < MAX_CONTINUATIONS)
        {
            self.state.lock().run.continuations += 1;
            session.wake(Message::reminder("session_stop", text));
        }
    }

    async fn after_run(&self, session: &Session, completed: bool) {
        let Some(host) = self.live_host() else { return };
        if host.take_abandoned() && !completed {
            host.interrupt();
        }
        if self.listens("agent_end") {
            self.follow(session);
            let hold = session.hold();
            self.state.lock().hold = Some(hold);
        }
    }

    async fn on_close(&self, _: &Session) {
        self.state.lock().given_up = Some("The session has ended.".to_owned());
        self.shut_down().await;
        self.state.lock().hold = None;
    }
}
