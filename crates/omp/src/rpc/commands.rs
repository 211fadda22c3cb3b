//! The protocol's commands. Each gets exactly one response, under its own id.

use super::{
    frames::Output,
    host::{Host, HostScheme, HostTool, ToolDefinition},
    state,
};
use crate::commands::providers;
use anyhow::{Context, Result, anyhow, bail, ensure};
use omp_agent::{MoveCancelled, Submitted, commands::rewind_to_prompt, compaction};
use omp_ai::Selected;
use omp_core::{
    Content, Level, ThinkingLevel, Tool,
    json::field,
    settings::{self, Definition},
};
use omp_sdk::{Agent, Delivery, Prompt};
use omp_session::TitleSource;
use omp_team::Team;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// These take long, and the commands after them need not wait.
const SLOW: [&str; 4] = ["bash", "compact", "handoff", "login"];
const PROMPTS: [&str; 4] = ["prompt", "steer", "follow_up", "abort_and_prompt"];

pub struct Refusal {
    pub error: anyhow::Error,
    pub code: Option<&'static str>,
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self { error, code: None }
    }
}

pub struct Server {
    agent: Agent,
    host: Arc<Host>,
    output: Output,
    shells: Mutex<CancellationToken>,
    schemes: Mutex<Vec<String>>,
    started: tokio::sync::OnceCell<Result<(), String>>,
}

fn optional_text(command: &Value, name: &str) -> Result<String> {
    Ok(field::<Option<String>>(command, name)?.unwrap_or_default())
}

impl Server {
    pub fn new(agent: Agent, host: Arc<Host>, output: Output) -> Self {
        Self { agent, host, output, shells: Mutex::default(), schemes: Mutex::default(), started: Default::default() }
    }

    /// Waits for extensions, which bring commands and tools.
    async fn started(&self) -> Result<()> {
        let start = || async { self.agent.start().await.map_err(|error| format!("{error:#}")) };
        self.started.get_or_init(start).await.clone().map_err(|error| anyhow!(error))
    }

    pub async fn announce_commands(&self) {
        if let Err(error) = self.started().await {
            self.agent.session().notify(Level::Error, error.to_string());
        }
        self.output.send(&state::commands_update(self.agent.session())).await;
    }

    /// `Value::Null` is a response without data.
    pub async fn respond(&self, command: &Value, outcome: Result<Value, Refusal>) {
        let mut response = json!({ "type": "response", "command": command["type"].as_str().unwrap_or("parse"), "success": outcome.is_ok() });
        let fields = match outcome {
            Ok(data) => [("data", data), ("code", Value::Null)],
            Err(Refusal { error, code }) => [
                ("error", json!(self.agent.session().config().secrets.mask(&format!("{error:#}")))),
                ("code", json!(code)),
            ],
        };
        for (name, value) in
            fields.into_iter().chain([("id", command["id"].clone())]).filter(|(_, value)| !value.is_null())
        {
            response[name] = value;
        }
        // The events that the command caused go first.
        tokio::task::yield_now().await;
        self.output.send(&response).await;
    }

    /// Dropping `floor` lets the next command start.
    pub async fn handle(&self, command: Value, floor: oneshot::Sender<()>) {
        let kind = command["type"].as_str().unwrap_or_default();
        if PROMPTS.contains(&kind) {
            return self.prompt(kind, &command, floor).await;
        }
        let _floor = (!SLOW.contains(&kind)).then_some(floor);
        let outcome = match kind {
            "get_messages_page" => {
                state::page(self.agent.session(), command["cursor"].as_str(), command["limit"].as_u64())
            }
            _ => self.execute(kind, &command).await.map_err(Refusal::from),
        };
        self.respond(&command, outcome).await;
    }

    /// A slash command that opens a dialog or takes long is acknowledged at that point; `prompt_result` follows.
    async fn prompt(&self, kind: &str, command: &Value, floor: oneshot::Sender<()>) {
        let session = self.agent.session();
        if kind == "abort_and_prompt" {
            session.abort();
            session.idle().await;
        }
        let (asked, was_busy) = (self.host.asked.notified(), session.is_busy());
        let mut submit = std::pin::pin!(self.submit(kind, command));
        let prompt_outcome = tokio::select! {
            biased;
            submitted = &mut submit => Some(submitted),
            () = asked => None,
            () = session.busy(), if !was_busy => None,
        };
        if let Some(submitted) = prompt_outcome {
            let data = submitted.map(|submitted| json!({ "agentInvoked": submitted != Submitted::Handled }));
            return self.respond(command, data.map_err(Refusal::from)).await;
        }
        self.respond(command, Ok(Value::Null)).await;
        drop(floor);
        let submitted = submit.await.inspect_err(|error| session.notify(Level::Error, format!("{error:#}")));
        if submitted.is_err() || matches!(submitted, Ok(Submitted::Handled)) && !session.is_running() {
            tokio::task::yield_now().await;
            self.output.send(&json!({ "type": "prompt_result", "id": command["id"], "agentInvoked": false })).await;
        }
    }

    async fn submit(&self, kind: &str, command: &Value) -> Result<Submitted> {
        let session = self.agent.session();
        let images = field::<Option<Vec<Content>>>(command, "images")?.unwrap_or_default();
        let attachments = images.into_iter().map(omp_tools::image::fit).collect::<Result<_>>()?;
        let prompt = Prompt { text: field(command, "message")?, attachments };
        let delivery = match command["streamingBehavior"].as_str().unwrap_or(kind) {
            "steer" => Delivery::Steer,
            "prompt" if session.is_running() && !prompt.text.starts_with('/') => {
                bail!("The agent is working. Set streamingBehavior to \"steer\" or \"followUp\" to queue the message.")
            }
            _ => Delivery::FollowUp,
        };
        self.started().await?;
        session.submit(prompt, delivery).await
    }

    fn set(&self, definition: &Definition, value: &Value) -> Result<Value> {
        self.agent.session().config().settings.set_for_run(definition.key, definition.check(value.clone())?);
        Ok(Value::Null)
    }

    async fn execute(&self, kind: &str, command: &Value) -> Result<Value> {
        let (session, done) = (self.agent.session(), Value::Null);
        let went_ahead = |moved| MoveCancelled::catch(moved).map(|cancelled| json!({ "cancelled": cancelled }));
        Ok(match kind {
            "negotiate_protocol" => {
                ensure!(command["protocolVersion"] == 2, "Only protocol version 2 can be negotiated");
                self.output.use_chunks();
                json!({ "protocolVersion": 2 })
            }
            "abort" | "abort_retry" => {
                if kind == "abort" || session.is_retrying() {
                    self.agent.extensions().interrupt();
                    session.abort();
                    session.idle().await;
                }
                done
            }
            "get_state" => state::state(session),
            "get_session_stats" => state::stats(session),
            "get_available_commands" => self.started().await.map(|()| json!({ "commands": state::commands(session) }))?,
            "get_messages" => json!({ "messages": session.messages() }),
            "get_branch_messages" => json!({ "messages": state::prompts(session)? }),
            "get_last_assistant_text" => json!({ "text": session.last_answer() }),

            "get_available_models" => json!({ "models": session.models().usable().await }),
            "set_model" => {
                let model = session.models().exact(&field::<String>(command, "provider")?, &field::<String>(command, "modelId")?).await?;
                session.set_model(Selected { model: model.clone(), thinking: None });
                json!(model)
            }
            "cycle_model" => json!(session.cycle_model(true).await.map(|next| {
                json!({ "model": next.model, "thinkingLevel": session.thinking(), "isScoped": !session.models().enabled_patterns().is_empty() })
            })),
            "set_thinking_level" => field::<ThinkingLevel>(command, "level").map(|level| session.set_thinking(level)).map(|()| done)?,
            "cycle_thinking_level" if !session.require_model()?.reasoning => done,
            "cycle_thinking_level" => json!({ "level": session.cycle_thinking()? }),
            "set_steering_mode" => self.set(&settings::STEERING_MODE.definition, &command["mode"])?,
            "set_follow_up_mode" => self.set(&settings::FOLLOW_UP_MODE.definition, &command["mode"])?,
            "set_interrupt_mode" => self.set(&settings::INTERRUPT_MODE.definition, &command["mode"])?,
            "set_auto_compaction" => self.set(&settings::COMPACTION_ENABLED.definition, &command["enabled"])?,
            "set_auto_retry" => self.set(&settings::RETRY_ENABLED.definition, &command["enabled"])?,
            "set_fast_mode" => {
                let enabled: bool = field(command, "enabled")?;
                providers::set_fast(session, enabled)?;
                json!({ "enabled": enabled, "active": providers::is_fast(session) })
            }
            "get_login_providers" => {
                let describe = |choice: omp_ai::LoginChoice| json!({ "id": choice.id, "name": choice.name, "available": true, "authenticated": choice.source.is_some() });
                json!({ "providers": session.models().login_choices().await?.into_iter().map(describe).collect::<Vec<_>>() })
            }
            "login" => {
                let provider: String = field(command, "providerId")?;
                session.models().log_in(&provider, &*self.host, false).await?.context("The login was cancelled")?;
                json!({ "providerId": provider })
            }
            "set_todos" => {
                let phases: Vec<omp_tools::todo::Phase> = field(command, "phases")?;
                session.set_todo(json!({ "phases": phases }));
                json!({ "todoPhases": phases })
            }
            "set_host_tools" => self.set_tools(field(command, "tools")?)?,
            "set_host_uri_schemes" => self.set_schemes(field(command, "schemes")?)?,

            "set_subagent_subscription" => {
                self.team()?.set_reporting(field(command, "level")?);
                json!({ "level": command["level"] })
            }
            "get_subagents" => json!({ "subagents": self.team()?.members().iter().map(|member| member.snapshot()).collect::<Vec<_>>() }),
            "get_subagent_messages" => state::subagent_messages(&*self.team()?, command)?,

            "bash" => self.run_shell(&field::<String>(command, "command")?).await?,
            "abort_bash" => {
                std::mem::take(&mut *self.shells.lock()).cancel();
                done
            }
            "compact" => {
                let focus = optional_text(command, "customInstructions")?;
                if session.is_running() {
                    session.abort();
                    session.idle().await;
                }
                compaction::compact(session, &focus).await?
            }
            "handoff" => compaction::hand_off(session, &optional_text(command, "customInstructions")?).await.map(|_| json!({}))?,
            "new_session" => went_ahead(session.new_conversation(field(command, "parentSession")?).await)?,
            "switch_session" => went_ahead(session.resume(&session.workspace().resolve(&field::<String>(command, "sessionPath")?)).await)?,
            "branch" => json!({ "text": rewind_to_prompt(session, &field::<String>(command, "entryId")?).await?, "cancelled": false }),
            "set_session_name" => session.rename(&field::<String>(command, "name")?, TitleSource::User).map(|()| done)?,
            "export_html" => json!({ "path": session.with_log(|log| omp_session::export::write(log, session.config(), command["outputPath"].as_str()))? }),
            _ => bail!("Unknown command: {}", omp_core::text::one_line(kind, 80)),
        })
    }

    fn team(&self) -> Result<Arc<Team>> {
        Team::of(self.agent.session()).context("The session has ended.")
    }

    async fn run_shell(&self, command: &str) -> Result<Value> {
        let cancel = self.shells.lock().clone();
        let run = self.agent.run_shell(command, false, &cancel, &|_| {}).await?;
        let (lines, bytes) = (run.output.lines().count(), run.output.len());
        Ok(json!({
            "output": run.output, "exitCode": run.exit_code, "cancelled": run.cancelled, "truncated": run.truncated,
            "totalLines": lines, "totalBytes": bytes, "outputLines": lines, "outputBytes": bytes,
        }))
    }

    fn set_tools(&self, definitions: Vec<ToolDefinition>) -> Result<Value> {
        let names: Vec<_> = definitions.iter().map(|definition| definition.name.clone()).collect();
        ensure!(names.iter().all(|name| !name.trim().is_empty()), "A host tool needs a name");
        let tools = definitions
            .into_iter()
            .map(|definition| Arc::new(HostTool(self.host.clone(), definition)) as Arc<dyn Tool>);
        self.agent.session().set_host_tools("the host", tools.collect());
        Ok(json!({ "toolNames": names }))
    }

    fn set_schemes(&self, definitions: Vec<SchemeDefinition>) -> Result<Value> {
        let (workspace, mut names) = (self.agent.session().workspace(), self.schemes.lock());
        let wanted: Vec<_> =
            definitions.iter().map(|definition| definition.scheme.trim().to_ascii_lowercase()).collect();
        for name in &wanted {
            ensure!(
                omp_core::resource::split_url(&format!("{name}://")).is_some(),
                "`{name}` is not the name of a scheme"
            );
            ensure!(names.contains(name) || !workspace.has_scheme(name), "{name}:// is omp's own");
        }
        names.iter().for_each(|name| workspace.remove_scheme(name));
        for (name, definition) in wanted.iter().zip(definitions) {
            workspace.add_scheme(name, Arc::new(HostScheme { host: self.host.clone(), writable: definition.writable }));
        }
        *names = wanted;
        Ok(json!({ "schemes": *names }))
    }
}

#[derive(Deserialize)]
struct SchemeDefinition {
    scheme: String,
    #[serde(default)]
    writable: bool,
}
