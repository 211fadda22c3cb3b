//! The models that take over from one that keeps failing: only those that the user has listed.

use crate::{Model, Models, Request, Selected};
use omp_core::settings;
use std::collections::VecDeque;

/// What is left of a request's fallback chain.
pub struct Chain {
    selectors: VecDeque<String>,
    tried: Vec<String>,
}

impl Chain {
    pub fn of(models: &Models, request: &Request) -> Self {
        let settings = &models.config.settings;
        let mut chains = settings.get(&settings::RETRY_FALLBACK_CHAINS);
        let Model { provider, id, .. } = &*request.model;
        let keys = [request.model.selector(), format!("{provider}/*"), request.role.clone(), "default".to_owned()];
        let chain =
            keys.iter().find_map(|key| chains.remove(key)).filter(|_| settings.get(&settings::RETRY_MODEL_FALLBACK));
        let same_model = |selector: String| selector.replacen("/*", &format!("/{id}"), 1);
        Self { selectors: chain.into_iter().flatten().map(same_model).collect(), tried: vec![request.model.selector()] }
    }

    pub async fn next(&mut self, models: &Models) -> Option<Selected> {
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
