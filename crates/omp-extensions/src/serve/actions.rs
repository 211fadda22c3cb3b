//! What extensions do to the session.

use super::Params;
use crate::{Extensions, manifest::RunningCall};
use anyhow::{Context, Result};
use omp_agent::{Delivery, Prompt, Session, ToolChoice, commands::rewind_to_prompt, compaction};
use omp_ai::Selected;
use omp_core::{
    Content, Level, Message, ThinkingLevel,
    message::{read_content, text_of},
};
use omp_session::{Body, TitleSource};
use serde_json::{Value, json};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

fn send_message(session: &Arc<Session>, params: &Params) -> Result<()> {
    let (message, triggers) = (params.get::<Message>("message")?, params.0["triggerTurn"].as_bool());
    match (params.text("deliverAs"), session.is_busy() && triggers != Some(false)) {
        ("followUp", true) => {
            let (session, hold) = (session.clone(), session.hold());
            tokio::spawn(async move {
                session.idle().await;
                session.wake(message);
                drop(hold);
            });
        }
        ("aside", _) | ("" | "steer", true) => session.wake(message),
        _ if triggers == Some(true) => session.wake(message),
        _ => session.tell(message),
    }
    Ok(())
}

impl Extensions {
    pub(super) async fn act(&self, session: &Arc<Session>, method: &str, params: &Params) -> Result<Value> {
        match method {
            "manifest" => self.publish(Arc::new(serde_json::from_value(params.0.clone())?)),
            "registerProvider" => session.models().register_provider(params.text("name"), params.get("definition")?)?,
            "sendMessage" => send_message(session, params)?,
            "sendUserMessage" => self.send_user_message(session, params)?,
            "appendMessage" => session.tell(params.get("message")?),
            "appendEntry" => drop(session.record(Body::custom(params.text("customType"), params.get("data")?))),
            "setLabel" => {
                drop(session.record(Body::Label { target_id: params.get("id")?, label: params.get("label")? }))
            }
            "rename" => session.rename(params.text("name"), TitleSource::User)?,
            "setActiveTools" => self.activate_tools(session, params.get("names")?),
            "setThinking" => session.set_thinking(params.text("level").parse::<ThinkingLevel>()?),
            "setModel" => {
                let found = session.models().exact(params.text("provider"), params.text("id")).await;
                return Ok(found.map(|model| session.set_model(Selected { model, thinking: None })).is_ok().into());
            }
            "askModel" => {
                let model = session.models().exact(params.text("provider"), params.text("id")).await?;
                let (question, cancel) = (params.text("question").to_owned(), CancellationToken::new());
                let limit = params.0["maxTokens"].as_u64().unwrap_or(u64::MAX);
                return Ok(session
                    .ask_aside(model, params.text("system"), question, limit, &cancel)
                    .await
                    .or_else(omp_agent::CutOff::accept)?
                    .into());
            }
            "toolUpdate" => {
                if let Some(call) = self.running_call(params) {
                    (call.context.update)(params.get("output")?);
                }
            }
            "invokeTool" => {
                let call = self.running_call(params).context("the call has ended")?;
                let native = call.shadowed.context("the tool replaces no built-in one")?;
                let args: Value = params.get("args")?;
                if args == call.args {
                    return Ok(json!(native.run(args, &call.context).await?));
                }
                // The gate has judged other arguments than these.
                return Ok(json!(session.run_tool(native, args, &call.context.cancel).await));
            }
            "abort" => session.abort(),
            "idle" => session.idle().await,
            "compact" => {
                session.idle().await;
                return compaction::compact(session, params.text("focus")).await;
            }
            "newSession" | "switchSession" | "branch" | "navigateTree" => {
                return Ok(self.go(session, method, params).await?.into());
            }
            "reload" => {
                // In a task of its own, because this one ends with the host that asked.
                let (this, modules, hold) = (self.shared(), self.state.lock().modules.clone(), session.hold());
                tokio::spawn(async move {
                    this.reload(&modules).await;
                    drop(hold);
                });
                return std::future::pending().await;
            }
            _ => return self.interact(session, method, params).await,
        }
        Ok(Value::Null)
    }

    fn running_call(&self, params: &Params) -> Option<RunningCall> {
        self.state.lock().calls.get(params.text("id")).cloned()
    }

    fn send_user_message(&self, session: &Arc<Session>, params: &Params) -> Result<()> {
        let mut attachments = read_content(&params.0["content"])?;
        let text = text_of(&attachments);
        attachments.retain(|block| matches!(block, Content::Image { .. }));
        let later = matches!(params.text("deliverAs"), "followUp" | "nextTurn");
        let delivery = if later { Delivery::FollowUp } else { Delivery::Steer };
        // Text that an extension relays must not run omp's commands. Its own it could run anyway.
        let name = text.strip_prefix('/').and_then(|line| line.split_whitespace().next());
        if !self.manifest().commands.iter().any(|command| Some(command.name.as_str()) == name) {
            return session.send(Prompt { text, attachments }, delivery).map(drop);
        }
        let (session, hold) = (session.clone(), session.hold());
        tokio::spawn(async move {
            if later {
                session.idle().await;
            }
            if let Err(error) = session.submit(text, delivery).await {
                session.notify(Level::Error, format!("{error:#}"));
            }
            drop(hold);
        });
        Ok(())
    }

    fn activate_tools(&self, session: &Session, names: Vec<String>) {
        let is_named = |name: &str| names.iter().any(|named| named == name);
        let active = session.tools();
        if active.len() == names.len() && active.iter().all(|tool| is_named(tool.name())) {
            return;
        }
        let wakes_one = self.manifest().tools.iter().any(|tool| tool.inactive && is_named(&tool.spec.name));
        // A list of every tool would spell each of them out in every request.
        let is_all = !wakes_one && session.all_tools().iter().all(|tool| is_named(tool.name()));
        session.choose_tools(if is_all { ToolChoice::default() } else { ToolChoice::Only(names) });
        self.publish_tools(session);
    }

    /// Moves the session. False if an extension cancelled that.
    async fn go(&self, session: &Session, method: &str, params: &Params) -> Result<bool> {
        let path = session.workspace().resolve(params.text("path"));
        let id = params.text("id");
        let moved = match method {
            "newSession" => session.new_conversation(params.optional_text("parent").map(str::to_owned)).await,
            "switchSession" => session.resume(&path).await,
            "branch" => rewind_to_prompt(session, id).await.map(|prompt| session.ui().set_draft(&prompt)),
            _ => session.move_to(id).await,
        };
        Ok(!omp_agent::MoveCancelled::catch(moved)?)
    }
}
