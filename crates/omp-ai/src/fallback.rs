//! The models that take over from one that keeps failing: only those that the user has listed.

use crate::{Model, Models, Request, Selected};
use omp_core::settings;
use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

/// What is left of a request's fallback chain.
pub struct Chain {
    first: Arc<Model>,
    /// The user's chains, until one has been chosen.
    chains: BTreeMap<String, Vec<String>>,
    selectors: VecDeque<String>,
    tried: Vec<String>,
}

async fn has_role(models: &Models, model: &Model, role: &str) -> bool {
    models.role(role).await.ok().flatten().is_some_and(|selected| selected.model.selector() == model.selector())
}

/// The chain under the most specific key: the model, its provider, a role that it has, or `default`.
async fn selectors_for(models: &Models, model: &Model, mut chains: BTreeMap<String, Vec<String>>) -> VecDeque<String> {
    let Model { provider, id, .. } = model;
    let mut keys = vec![model.selector(), format!("{provider}/*")];
    // The default model may have lesser roles too, whose chains are not meant for the conversation.
    if !has_role(models, model, "default").await {
        for role in chains.keys().filter(|key| !key.contains('/')) {
            if has_role(models, model, role).await {
                keys.push(role.clone());
            }
        }
    }
    let chain = keys.iter().map(String::as_str).chain(["default"]).find_map(|key| chains.remove(key));
    chain.into_iter().flatten().map(|selector| selector.replacen("/*", &format!("/{id}"), 1)).collect()
}

impl Chain {
    pub fn of(models: &Models, request: &Request) -> Self {
        let (settings, first) = (&models.config.settings, request.model.clone());
        let chains =
            settings.get(&settings::RETRY_MODEL_FALLBACK).then(|| settings.get(&settings::RETRY_FALLBACK_CHAINS));
        Self { chains: chains.unwrap_or_default(), selectors: VecDeque::new(), tried: vec![first.selector()], first }
    }

    pub async fn next(&mut self, models: &Models) -> Option<Selected> {
        if !self.chains.is_empty() {
            self.selectors = selectors_for(models, &self.first, std::mem::take(&mut self.chains)).await;
        }
        while let Some(selector) = self.selectors.pop_front() {
            match models.resolve(&selector, None).await {
                Ok(next) if self.tried.contains(&next.model.selector()) => {}
                Ok(next) if models.is_usable(&next.model).await => {
                    self.tried.push(next.model.selector());
                    return Some(next);
                }
                Ok(_) => models.config.warn(format!("the fallback `{selector}` has no credentials")),
                Err(error) => models.config.warn(format!("the fallback `{selector}` was skipped: {error:#}")),
            }
        }
        None
    }
}
