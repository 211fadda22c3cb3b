//! What extensions have registered, as the session's tools and commands.

use crate::{Extensions, Shortcut, lifecycle::LONG_STALL};
use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_agent::{Outcome, Session, SlashCommand, ToolChoice};
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    tool::{Access, Exposure, Tier},
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
};

/// The name under which the session keeps our tools and commands.
const GROUP: &str = "extensions";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    /// The events that have a handler. No other is sent.
    pub events: BTreeSet<String>,
    pub tools: Vec<ToolEntry>,
    pub commands: Vec<CommandEntry>,
    pub shortcuts: Vec<Shortcut>,
    /// The types of custom message that have a renderer.
    pub renderers: BTreeSet<String>,
    pub renders_thinking: bool,
}

#[derive(Clone, PartialEq, Deserialize)]
pub(crate) struct ToolEntry {
    #[serde(flatten)]
    pub spec: ToolSpec,
    tier: Tier,
    essential: bool,
    /// It is left out unless it is asked for by name.
    pub inactive: bool,
    pub renders: bool,
}

#[derive(PartialEq, Deserialize)]
pub(crate) struct CommandEntry {
    pub name: String,
    hint: String,
    description: String,
    pub completes: bool,
}

/// A call that an extension's tool is at work on.
#[derive(Clone)]
pub(crate) struct RunningCall {
    pub context: ToolContext,
    /// As the gate has admitted them.
    pub args: Value,
    /// The built-in tool that it has replaced.
    pub shadowed: Option<Arc<dyn Tool>>,
}

struct ExtensionTool {
    owner: Weak<Extensions>,
    entry: ToolEntry,
    shadowed: Option<Arc<dyn Tool>>,
}

/// Takes a call off the list of running ones, however it ends.
struct Listed<'a>(&'a Extensions, &'a str);

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.state.lock().calls.remove(self.1);
    }
}

#[async_trait]
impl Tool for ExtensionTool {
    fn name(&self) -> &str {
        &self.entry.spec.name
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        self.entry.spec.clone()
    }

    fn exposure(&self) -> Exposure {
        match &self.shadowed {
            _ if self.entry.essential => Exposure::Direct,
            Some(native) => native.exposure(),
            None => Exposure::WhileFew,
        }
    }

    fn access(&self, args: &Value, workspace: &Workspace) -> Access {
        match &self.shadowed {
            Some(native) => native.access(args, workspace),
            None => Access::tier(self.entry.tier),
        }
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let owner = self.owner.upgrade().context("The session has ended.")?;
        let host = owner.host().await?;
        owner.catch_up().await;
        let call = RunningCall { context: context.clone(), args: args.clone(), shadowed: self.shadowed.clone() };
        owner.state.lock().calls.insert(context.call_id.clone(), call);
        let _listed = Listed(&owner, &context.call_id);
        let params = json!({ "name": self.entry.spec.name, "id": context.call_id, "args": args, "shadows": self.shadowed.is_some() });
        let mut pending = host.request("tool", params)?;
        let answered = context.cancel.run_until_cancelled(pending.answer()).await;
        let answer = match answered {
            Some(answer) => answer,
            None => {
                pending.withdraw();
                pending.answer().await
            }
        };
        Ok(serde_json::from_value(answer?)?)
    }
}

async fn run_command(owner: Weak<Extensions>, session: Arc<Session>, name: String, args: String) -> Result<Outcome> {
    let owner = owner.upgrade().context("The session has ended.")?;
    owner.start(true).await;
    let host = owner.host().await?;
    owner.follow(&session);
    let answer = host.request("command", json!({ "name": name, "args": args }))?.watched(LONG_STALL).await;
    match answer {
        Ok(Value::String(prompt)) if !prompt.trim().is_empty() => Ok(Outcome::Send(prompt.into())),
        // A command that reloads the extensions does not live to answer.
        Err(error) if !host.is_retired() => Err(error),
        _ => Ok(Outcome::Done),
    }
}

impl Extensions {
    pub(crate) fn publish(&self, manifest: Arc<Manifest>) {
        let old = std::mem::replace(&mut self.state.lock().manifest, manifest.clone());
        let Some(session) = self.session.upgrade() else { return };
        if old.tools != manifest.tools {
            self.publish_tools(&session);
        }
        if old.commands != manifest.commands {
            session.set_commands(GROUP, manifest.commands.iter().map(|entry| self.command(entry)).collect());
        }
    }

    fn command(&self, entry: &CommandEntry) -> SlashCommand {
        let (owner, name) = (self.me.clone(), entry.name.clone());
        let run = move |session: Arc<Session>, args: String| run_command(owner.clone(), session, name.clone(), args);
        SlashCommand::new(&entry.name, &entry.hint, &entry.description, run).from_source("extension")
    }

    pub(crate) fn publish_tools(&self, session: &Session) {
        let natives = self.native_tools.get_or_init(|| session.all_tools());
        let named = if let ToolChoice::Only(names) = session.tool_choice() { names } else { Vec::new() };
        let manifest = self.manifest();
        let active = manifest.tools.iter().filter(|entry| !entry.inactive || named.contains(&entry.spec.name));
        let tools = active.map(|entry| {
            let shadowed = natives.iter().find(|native| native.name() == entry.spec.name).cloned();
            Arc::new(ExtensionTool { owner: self.me.clone(), entry: entry.clone(), shadowed }) as Arc<dyn Tool>
        });
        session.set_tools(GROUP, tools.collect());
    }
}
