//! `skill://name[/file]` and `rule://name`.

use crate::{Discovered, skills::unknown};
use anyhow::Result;
use async_trait::async_trait;
use omp_core::resource::{self, Resource, Scheme};
use std::sync::Arc;

struct Skills(Arc<Discovered>);
struct Rules(Arc<Discovered>);

impl Discovered {
    pub fn skill_scheme(self: &Arc<Self>) -> Arc<dyn Scheme> {
        Arc::new(Skills(Arc::clone(self)))
    }

    pub fn rule_scheme(self: &Arc<Self>) -> Arc<dyn Scheme> {
        Arc::new(Rules(Arc::clone(self)))
    }
}

fn target(url: &str) -> &str {
    resource::split_url(url).map_or(url, |(_, rest)| rest).trim_end_matches('/')
}

#[async_trait]
impl Scheme for Skills {
    async fn read(&self, url: &str) -> Result<Resource> {
        Ok(Resource::Path(match target(url).split_once('/') {
            Some((name, file)) => resource::inside(self.0.skill(name)?.dir(), file)?,
            None => self.0.skill(target(url))?.path.clone(),
        }))
    }
}

#[async_trait]
impl Scheme for Rules {
    async fn read(&self, url: &str) -> Result<Resource> {
        let (name, rules) = (target(url), &self.0.rules);
        match rules.iter().find(|rule| rule.name == name) {
            Some(rule) => Ok(Resource::Text(rule.body.clone())),
            None => Err(unknown("rule", name, rules.iter().map(|rule| rule.name.as_str()))),
        }
    }
}
