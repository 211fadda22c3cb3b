//! One conversation. All of its state sits behind one lock, which is never held across an await.

mod activity;
mod history;
mod host;
mod model;
mod queue;
mod request;

pub use activity::Hold;
pub use omp_core::Prompt;
pub use queue::{Delivery, Submitted};
pub use request::CutOff;
pub(crate) use request::TooLong;

use crate::{Budget, Events, Hook, SlashCommand, ToolChoice, bus::Bus, registry::Registry};
use omp_ai::{Model, Models};
use omp_core::{Config, Event, Level, ThinkingLevel, Tool, Ui, Usage, Workspace, ui::Headless};
use omp_session::{Location, Log};
use parking_lot::Mutex;
use std::{
    any::Any,
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Weak},
};
use tokio::sync::watch;

/// What a session is made of. Subagents share the models and the budget of their parent.
pub struct Parts {
    pub workspace: Arc<Workspace>,
    pub models: Arc<Models>,
    pub budget: Arc<Budget>,
    pub location: Location,
    pub log: Log,
}

pub struct Session {
    me: Weak<Self>,
    agent: String,
    workspace: Arc<Workspace>,
    models: Arc<Models>,
    budget: Arc<Budget>,
    location: Location,
    state: Mutex<State>,
    /// Apart from the state because tools compute their definitions while it is held.
    tools: Mutex<Registry>,
    activity: watch::Sender<activity::Activity>,
    bus: Bus,
}

struct State {
    log: Log,
    queue: queue::Queue,
    model: Option<Arc<Model>>,
    /// As the user chose it; the model may support less.
    thinking: ThinkingLevel,
    service_tier: Option<String>,
    instructions: String,
    role_instructions: String,
    /// The instructions with the facts of the workspace, fixed at the first request.
    system: Option<Arc<str>>,
    hooks: Arc<[Arc<dyn Hook>]>,
    commands: Vec<(String, Vec<SlashCommand>)>,
    ui: Arc<dyn Ui>,
    badges: BTreeMap<String, String>,
    saving: history::Saving,
    /// Messages logged so far, to tell which ones a run added.
    logged: usize,
}

/// A session at a glance, for status lines.
#[derive(Clone)]
pub struct Status {
    pub id: String,
    pub file: Option<PathBuf>,
    pub title: Option<String>,
    pub model: Option<Arc<Model>>,
    pub thinking: ThinkingLevel,
    pub service_tier: Option<String>,
    pub busy: bool,
    pub context_tokens: u64,
    /// What the current branch has spent.
    pub usage: Usage,
    /// Short texts of active modes and extensions.
    pub badges: Vec<String>,
}

impl Session {
    pub fn new(parts: Parts) -> Arc<Self> {
        parts.workspace.artifacts.reset(parts.log.artifact_dir());
        Self::named(omp_discovery::MAIN_AGENT, parts)
    }

    /// A subagent of the kind `agent`, with this session's tools, hooks, budget and front end. It has no model yet.
    pub fn child(&self, agent: &str, cwd: PathBuf, log: Log) -> anyhow::Result<Arc<Self>> {
        let (workspace, location) = (Arc::new(self.workspace.for_child(cwd)), self.location.clone());
        let child = Self::named(
            agent,
            Parts { workspace, models: self.models.clone(), budget: self.budget.clone(), location, log },
        );
        *child.tools.lock() = self.tools.lock().for_child();
        child.set_ui(self.ui());
        child.set_service_tier(self.service_tier());
        for hook in self.hooks().iter() {
            hook.clone().for_child(&child)?.into_iter().for_each(|hook| child.add_hook(hook));
        }
        Ok(child)
    }

    /// The kind of subagent, or `main`.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    fn named(agent: &str, parts: Parts) -> Arc<Self> {
        let Parts { workspace, models, budget, location, log } = parts;
        let state = State {
            log,
            queue: Default::default(),
            model: None,
            thinking: workspace.config.settings.get(&omp_core::settings::DEFAULT_THINKING_LEVEL),
            service_tier: None,
            instructions: crate::SYSTEM_PROMPT.to_owned(),
            role_instructions: String::new(),
            system: None,
            hooks: Arc::new([]),
            commands: Vec::new(),
            ui: Arc::new(Headless),
            badges: BTreeMap::new(),
            saving: Default::default(),
            logged: 0,
        };
        let (state, tools, activity, bus) = (Mutex::new(state), Mutex::default(), watch::Sender::default(), Bus::new());
        let session = Arc::new_cyclic(|me| Self {
            me: me.clone(),
            agent: agent.to_owned(),
            workspace,
            models,
            budget,
            location,
            state,
            tools,
            activity,
            bus,
        });
        session.show_warnings();
        session
    }

    /// A handle that can outlive the borrow.
    pub fn shared(&self) -> Arc<Self> {
        self.me.upgrade().expect("a borrowed session is alive")
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.workspace.config
    }

    pub fn models(&self) -> &Arc<Models> {
        &self.models
    }

    pub fn budget(&self) -> &Arc<Budget> {
        &self.budget
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn status(&self) -> Status {
        let (context_tokens, thinking) = (self.context_tokens(), self.thinking());
        let state = self.state.lock();
        Status {
            id: state.log.id().to_owned(),
            file: state.log.path().map(PathBuf::from),
            title: state.log.title().map(|(title, _)| title.to_owned()),
            model: state.model.clone(),
            thinking,
            service_tier: state.service_tier.clone(),
            busy: self.is_busy(),
            context_tokens,
            usage: state.log.branch().usage,
            badges: state.badges.values().cloned().collect(),
        }
    }

    /// Shows a short text in the status line under `key`, or with `None` removes it.
    pub fn set_badge(&self, key: &str, text: Option<String>) {
        match text {
            Some(text) => self.state.lock().badges.insert(key.to_owned(), text),
            None => self.state.lock().badges.remove(key),
        };
        self.emit(Event::StateChanged);
    }

    /// The first subscriber also gets the notices from before it subscribed.
    pub fn subscribe(&self) -> Events {
        self.bus.subscribe()
    }

    pub fn emit(&self, event: Event) {
        self.bus.send(event);
    }

    pub fn notify(&self, level: Level, message: impl AsRef<str>) {
        self.emit(Event::Notice { level, message: self.config().secrets.mask(message.as_ref()).into_owned() });
    }

    /// Turns what went wrong in the set-up into notices.
    pub fn show_warnings(&self) {
        let notices = self.state.lock().log.take_notices();
        for warning in self.config().take_warnings().into_iter().chain(notices) {
            self.notify(Level::Warning, warning);
        }
    }

    pub(crate) fn is_congested(&self) -> bool {
        self.bus.is_congested()
    }

    /// Waits until every subscriber has caught up.
    pub async fn drained(&self) {
        self.bus.drained().await;
    }

    pub fn ui(&self) -> Arc<dyn Ui> {
        self.state.lock().ui.clone()
    }

    pub fn set_ui(&self, ui: Arc<dyn Ui>) {
        self.state.lock().ui = ui;
    }

    pub fn add_hook(&self, hook: Arc<dyn Hook>) {
        let mut state = self.state.lock();
        state.hooks = state.hooks.iter().cloned().chain([hook]).collect();
    }

    pub(crate) fn hooks(&self) -> Arc<[Arc<dyn Hook>]> {
        self.state.lock().hooks.clone()
    }

    /// The hook of type `T`, through which a feature's state is reached.
    pub fn feature<T: Hook>(&self) -> Option<Arc<T>> {
        self.hooks().iter().find_map(|hook| (hook.clone() as Arc<dyn Any + Send + Sync>).downcast().ok())
    }

    /// Replaces the commands of one source. A later group's command wins over an earlier one of the same name.
    pub fn set_commands(&self, group: &str, commands: Vec<SlashCommand>) {
        {
            let groups = &mut self.state.lock().commands;
            match groups.iter_mut().find(|(name, _)| name == group) {
                Some((_, old)) => *old = commands,
                None => groups.push((group.to_owned(), commands)),
            }
        }
        self.emit(Event::CommandsChanged);
    }

    /// The commands in effect, by name. The user's own win over built-in ones.
    pub fn commands(&self) -> Vec<SlashCommand> {
        let mut all: Vec<_> = self.state.lock().commands.iter().flat_map(|(_, commands)| commands).cloned().collect();
        all.sort_by_key(|command| command.source != "builtin");
        all.into_iter()
            .map(|command| (command.name.clone(), command))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }

    /// Replaces the tools of one source. Those that arrive after the first request are announced in a message.
    pub fn set_tools(&self, group: &str, tools: Vec<Arc<dyn Tool>>) {
        self.tools.lock().set_group(group, tools);
    }

    /// Replaces tools of the program that drives the session. They are stated at once, whatever tools the user chose.
    pub fn set_host_tools(&self, group: &str, tools: Vec<Arc<dyn Tool>>) {
        let mut registry = self.tools.lock();
        tools.iter().for_each(|tool| registry.allow(tool.name()));
        registry.set_group(group, tools);
        registry.reopen_offer();
    }

    /// Makes the next request state the tools afresh, at the price of the prompt cache.
    pub fn restate_tools(&self) {
        self.tools.lock().reopen_offer();
    }

    pub fn choose_tools(&self, choice: ToolChoice) {
        let mut tools = self.tools.lock();
        tools.choice = choice;
        tools.reopen_offer();
    }

    /// Adds a tool to those that the user chose.
    pub fn allow_tool(&self, name: &str) {
        self.tools.lock().allow(name);
    }

    pub fn tool_choice(&self) -> ToolChoice {
        self.tools.lock().choice.clone()
    }

    /// The tools that may be called.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        self.tools.lock().allowed().into_iter().map(|(_, tool)| tool.clone()).collect()
    }

    /// Every tool, also those that the user's choice leaves out.
    pub fn all_tools(&self) -> Vec<Arc<dyn Tool>> {
        self.tools.lock().registered().into_iter().map(|(_, tool)| tool.clone()).collect()
    }

    /// The name and first sentence of each tool that may be called.
    pub fn tool_summaries(&self) -> Vec<String> {
        let model = self.model_facts();
        self.tools().iter().map(|tool| crate::registry::summary(tool, &model)).collect()
    }

    pub fn find_tool(&self, name: &str) -> Option<Arc<dyn Tool>> {
        self.tools.lock().find(name)
    }

    pub(crate) fn look_up_tool(&self, query: &str) -> String {
        let model = self.model_facts();
        self.tools.lock().look_up(query, &model)
    }
}
