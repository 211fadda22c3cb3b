//! What extensions read. Their getters block until these are answered.

use super::Params;
use crate::{Extensions, hook::conversation};
use anyhow::{Result, bail};
use omp_agent::{Session, SlashCommand};
use omp_core::Message;
use omp_discovery::plugins::registry::{self, Lock, Registry};
use serde_json::{Value, json};
use std::sync::Arc;

fn command(command: &SlashCommand) -> Value {
    let source = if command.source == "file" { "prompt" } else { command.source };
    json!({ "name": command.name, "description": command.description, "source": source })
}

impl Extensions {
    pub(super) async fn look_up(&self, session: &Session, method: &str, params: &Params) -> Result<Value> {
        let models = session.models();
        Ok(match method {
            "state" => self.small_facts(session),
            "entries" => self.entries(session, params.text("seen"))?,
            "header" => session.with_log(|log| serde_json::to_value(log.header()))?,
            "contextUsage" => session.context_usage(),
            "systemPrompt" => {
                let replaced = self.state.lock().run.system_prompt.clone();
                json!(replaced.unwrap_or_else(|| session.system_prompt()))
            }
            "activeTools" => session.tools().iter().map(|tool| tool.name().to_owned()).collect(),
            "allTools" => {
                let model = session.model_facts();
                session.all_tools().iter().map(|tool| json!(tool.spec(&model))).collect()
            }
            "commands" => session.commands().iter().filter(|it| it.source != "builtin").map(command).collect(),
            "model" => json!(session.model()),
            "models" => {
                let listed = if params.0["all"] == true { models.all().await } else { models.usable().await };
                json!(listed)
            }
            "resolveModel" => {
                let found = models.resolve(params.text("selector"), None).await;
                json!(found.ok().map(|selected| selected.model))
            }
            "isUsable" => models.exact(params.text("provider"), params.text("id")).await.is_ok().into(),
            "setting" => session.config().settings.value(params.text("key")).unwrap_or_default(),
            "pluginSettings" => {
                let mut lock = Lock::read(&registry::user_dir(&session.config().paths))?;
                lock.settings.remove(params.text("name")).unwrap_or_default().into()
            }
            "parseYaml" => omp_core::yaml::parse(params.text("text"))?,
            "forModel" => {
                let messages: Vec<Arc<Message>> = params.get("messages")?;
                messages.iter().filter_map(Message::for_model).map(|message| json!(message)).collect()
            }
            _ => bail!("omp has no method `{method}`"),
        })
    }

    fn small_facts(&self, session: &Session) -> Value {
        let (id, file) = conversation(session);
        let (title, leaf, usage) = session.with_log(|log| {
            (log.title().map(|(title, _)| title.to_owned()), log.leaf().map(str::to_owned), log.branch().usage)
        });
        json!({
            "id": id,
            "file": file,
            "title": title,
            "leaf": leaf,
            "usage": usage,
            "busy": session.is_busy(),
            "pending": session.has_work(),
            "thinking": session.thinking(),
            "hasUI": session.ui().is_interactive(),
            "mode": self.surface().mode(),
        })
    }

    /// Every entry of the log, unless the host has `seen` it as it is.
    fn entries(&self, session: &Session, seen: &str) -> Result<Value> {
        let switches = self.state.lock().switches;
        session.with_log(|log| {
            let version = format!("{switches} {} {}", log.id(), log.leaf().unwrap_or_default());
            if version == seen {
                return Ok(Value::Null);
            }
            let mut answer = json!({ "version": version, "leaf": log.leaf() });
            answer["entries"] = log.raw_entries()?.into();
            Ok(answer)
        })
    }
}
