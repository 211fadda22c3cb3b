//! What the user picks in the editor: the approval mode or planning, the model and the thinking level.

use crate::{acp, invalid};
use anyhow::Result;
use omp_agent::modes::{is_planning, set_planning};
use omp_ai::{Model, Selected};
use omp_core::{
    Config, ThinkingLevel,
    settings::{self, APPROVAL_MODE, ApprovalMode},
};
use omp_sdk::{Options, Session};
use serde_json::{Value, json};
use std::{path::PathBuf, sync::Arc};

pub const MODE: &str = "mode";
pub const MODEL: &str = "model";
const THINKING: &str = "thinking";

const PLAN: &str = "plan";
/// Oh My Pi's name for not planning.
const DEFAULT: &str = "default";

const MODES: [(&str, &str, &str); 5] = [
    (ApprovalMode::NAMES[ApprovalMode::AlwaysAsk as usize], "Always ask", "Asks before edits and commands"),
    (ApprovalMode::NAMES[ApprovalMode::Write as usize], "Accept edits", "Edits run unasked; commands ask"),
    (ApprovalMode::NAMES[ApprovalMode::Guarded as usize], "Guarded", "Asks only before what undo cannot take back"),
    (ApprovalMode::NAMES[ApprovalMode::Yolo as usize], "Never ask", "Everything runs unasked"),
    (PLAN, "Plan", "Changes nothing until you approve a plan"),
];

/// Makes edits and commands ask, unless the user has chosen a mode.
pub fn let_editor_gate(config: &Config, options: &Options) {
    let key = APPROVAL_MODE.key();
    let sets_mode =
        |file: &PathBuf| settings::needing_trust(file).is_ok_and(|set| set.iter().any(|(name, _)| *name == key));
    // An untrusted project may ask for a mode that is stricter than the usual default but looser than this one.
    let by_stranger = || !config.trusted && settings::project_files(&config.paths, &config.cwd).iter().any(sets_mode);
    let by_user = config.settings.user_value(key).is_some() || options.settings.iter().any(|(name, _)| name == key);
    if config.settings.explicit(&APPROVAL_MODE).is_none() || (!by_user && by_stranger()) {
        config.settings.set_for_run(key, ApprovalMode::AlwaysAsk.name().into());
    }
}

pub struct Selectors {
    session: Arc<Session>,
    /// The models that were on offer when the session opened.
    offered: Vec<Arc<Model>>,
}

impl Selectors {
    pub async fn new(session: Arc<Session>) -> Self {
        let patterns = session.models().enabled_patterns();
        let offered = if patterns.is_empty() {
            session.models().usable().await
        } else {
            session.models().matching(&patterns).await.into_iter().map(|selected| selected.model).collect()
        };
        Self { session, offered }
    }

    fn mode(&self) -> &'static str {
        if is_planning(&self.session) { PLAN } else { self.session.config().settings.get(&APPROVAL_MODE).name() }
    }

    /// The selector and name of each model, the one in use among them.
    fn models(&self) -> Vec<(String, String)> {
        let is_new = |current: &Arc<Model>| {
            !self.offered.iter().any(|model| model.id == current.id && model.provider == current.provider)
        };
        let further = self.session.model().filter(is_new);
        further.iter().chain(&self.offered).map(|model| (model.selector(), model.name.clone())).collect()
    }

    pub fn config_options(&self) -> Vec<acp::SessionConfigOption> {
        use acp::{SessionConfigOption as Selector, SessionConfigOptionCategory as Category};
        let modes =
            MODES.map(|(mode, name, effect)| acp::SessionConfigSelectOption::new(mode, name).description(effect));
        let mut options = vec![Selector::select(MODE, "Mode", self.mode(), Vec::from(modes)).category(Category::Mode)];
        let Some(model) = self.session.model() else { return options };

        let mut models = Vec::new();
        for (selector, name) in self.models() {
            models.push(acp::SessionConfigSelectOption::new(selector.clone(), name).description(selector));
        }
        options.push(Selector::select(MODEL, "Model", model.selector(), models).category(Category::Model));
        let level = |level: ThinkingLevel| acp::SessionConfigSelectOption::new(level.name(), level.name());
        let levels: Vec<_> = model.thinking_levels().into_iter().map(level).collect();
        if levels.len() > 1 {
            let current = self.session.thinking().name();
            options.push(Selector::select(THINKING, "Thinking", current, levels).category(Category::ThoughtLevel));
        }
        options
    }

    pub fn updates(&self) -> [acp::SessionUpdate; 2] {
        [
            acp::SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(self.mode())),
            acp::SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(self.config_options())),
        ]
    }

    /// The reply that opens a session. `modes` and `models` are for editors that know no config options.
    pub fn describe(&self) -> Value {
        let modes = MODES.map(|(mode, name, effect)| acp::SessionMode::new(mode, name).description(effect));
        let modes = acp::SessionModeState::new(self.mode(), Vec::from(modes));
        let models: Vec<Value> =
            self.models().into_iter().map(|(selector, name)| json!({ "modelId": selector, "name": name })).collect();
        let current = self.session.model().map(|model| model.selector());
        json!({
            "modes": modes,
            "models": { "currentModelId": current, "availableModels": models },
            "configOptions": self.config_options(),
        })
    }

    /// Holds for this session alone.
    pub async fn choose(&self, selector: &str, value: &str) -> Result<()> {
        let refuse = |error: anyhow::Error| invalid(format!("{error:#}"));
        match selector {
            MODE if [PLAN, DEFAULT].contains(&value) => {
                set_planning(&self.session, value == PLAN).await.map_err(refuse)?
            }
            MODE if ApprovalMode::NAMES.contains(&value) => {
                set_planning(&self.session, false).await.map_err(refuse)?;
                self.session.config().settings.set_for_run(APPROVAL_MODE.key(), value.into());
            }
            MODE => {
                return Err(invalid(format!(
                    "`{value}` is not a mode; use {}.",
                    MODES.map(|(mode, ..)| mode).join(", ")
                )));
            }
            MODEL => {
                let (provider, id) =
                    value.split_once('/').ok_or_else(|| invalid(format!("`{value}` is not `provider/model`.")))?;
                let model = self.session.models().exact(provider, id).await.map_err(refuse)?;
                self.session.set_model(Selected { model, thinking: None });
            }
            THINKING => self.session.set_thinking(value.parse::<ThinkingLevel>().map_err(refuse)?),
            _ => return Err(invalid(format!("`{selector}` is not an option; use {MODE}, {MODEL} or {THINKING}."))),
        }
        Ok(())
    }
}
