//! Which model a session uses, and how hard it thinks.

use super::Session;
use anyhow::{Context, Result};
use omp_ai::{Model, Selected};
use omp_core::{Event, ThinkingLevel, model::ModelFacts};
use omp_session::Body;
use std::sync::Arc;

impl Session {
    pub fn model(&self) -> Option<Arc<Model>> {
        self.state.lock().model.clone()
    }

    pub fn require_model(&self) -> Result<Arc<Model>> {
        self.model().context("No model is selected. Use /login to add a provider, or /model to pick one.")
    }

    pub fn model_facts(&self) -> ModelFacts {
        let unknown = || ModelFacts { context_window: 200_000, ..ModelFacts::default() };
        self.model().map_or_else(unknown, |model| model.facts(self.thinking()))
    }

    /// The level in effect: the chosen one, or the nearest that the model has.
    pub fn thinking(&self) -> ThinkingLevel {
        let state = self.state.lock();
        state.model.as_ref().map_or(ThinkingLevel::Off, |model| model.clamp_thinking(state.thinking))
    }

    pub fn set_model(&self, selected: Selected) {
        let changed = {
            let mut state = self.state.lock();
            state.thinking = selected.thinking.unwrap_or(state.thinking);
            state.model.replace(selected.model.clone()).is_none_or(|old| old.selector() != selected.model.selector())
        };
        if changed {
            self.restate_tools();
        }
        self.record_model();
        self.emit(Event::ModelChanged);
    }

    pub fn set_thinking(&self, level: ThinkingLevel) {
        self.state.lock().thinking = level;
        self.record_model();
        self.emit(Event::ThinkingLevelChanged { thinking_level: self.thinking() });
    }

    /// Moves to the model's next thinking level, and after the highest to the lowest.
    pub fn cycle_thinking(&self) -> Result<ThinkingLevel> {
        let (levels, current) = (self.require_model()?.thinking_levels(), self.thinking());
        let next = levels.iter().find(|level| **level > current).or(levels.first()).copied().unwrap_or_default();
        self.set_thinking(next);
        Ok(next)
    }

    /// Moves through `--models` or `enabledModels`, else the models of the roles, else all usable ones.
    /// `None` if there is no other to move to.
    pub async fn cycle_model(&self, forward: bool) -> Option<Selected> {
        let patterns = self.models.enabled_patterns();
        let mut ring = if patterns.is_empty() { Vec::new() } else { self.models.matching(&patterns).await };
        if ring.is_empty() {
            for role in ["smol", "default", "slow"] {
                let selected = self.models.role(role).await.ok().flatten();
                let is_new = |new: &Selected| ring.iter().all(|old| old.model.selector() != new.model.selector());
                let selected = selected.filter(is_new);
                ring.extend(selected);
            }
            if ring.len() < 2 {
                ring = self.models.usable().await.into_iter().map(|model| Selected { model, thinking: None }).collect();
            }
        }
        if !forward {
            ring.reverse();
        }
        let current = self.model().map(|model| model.selector());
        let place = ring.iter().position(|selected| Some(selected.model.selector()) == current);
        let next = ring.get(place.map_or(0, |place| (place + 1) % ring.len()))?;
        (Some(next.model.selector()) != current).then(|| {
            self.set_model(next.clone());
            next.clone()
        })
    }

    pub fn service_tier(&self) -> Option<String> {
        self.state.lock().service_tier.clone()
    }

    pub fn set_service_tier(&self, tier: Option<String>) {
        self.state.lock().service_tier = tier;
        self.emit(Event::StateChanged);
    }

    /// Takes up the model and thinking level that the log last used, if it names any.
    pub async fn restore_model(&self) -> Result<()> {
        let (selector, thinking) = self.with_log(|log| (log.branch().last_model(), log.branch().thinking));
        if let Some(level) = thinking {
            self.state.lock().thinking = level;
        }
        let Some((provider, id)) = selector.as_deref().and_then(|selector| selector.split_once('/')) else {
            return Ok(());
        };
        let model = self.models.exact(provider, id).await;
        let model = model.with_context(|| format!("The session's model, {provider}/{id}, cannot be used"))?;
        self.set_model(Selected { model, thinking });
        Ok(())
    }

    /// Logs the model and thinking level where they differ from what the branch says.
    pub(super) fn record_model(&self) {
        let (model, level) = {
            let state = self.state.lock();
            let (branch, Some(model)) = (state.log.branch(), &state.model) else { return };
            let model = Some(model.selector()).filter(|model| branch.model.as_ref() != Some(model));
            (model, Some(state.thinking).filter(|level| branch.thinking != Some(*level)))
        };
        model.map(|model| self.record(Body::ModelChange { model, role: None }));
        level.map(|level| self.record(Body::ThinkingLevelChange { thinking_level: Some(level.to_string()) }));
    }
}
