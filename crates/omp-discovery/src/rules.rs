//! Rules: always on, on demand and by glob, or set off by what the model writes.

use crate::{
    Discovered, Globs, Item, Kind, Problem, Status,
    frontmatter::Document,
    loader::Loader,
    sources::{Layout, Place},
    stream_rules::Trigger,
};
use omp_core::{
    settings::{self, RuleInterrupt},
    text::{estimate_tokens, one_line},
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// What a rule's `agents` calls the session that the user talks to.
pub const MAIN_AGENT: &str = "main";

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub description: String,
    pub body: String,
    pub path: PathBuf,
    /// The files that it is about.
    pub globs: Globs,
    pub always_apply: bool,
    /// What sets it off, if it is a stream rule.
    pub trigger: Option<Arc<Trigger>>,
    /// In place of `ttsr.interruptMode`.
    pub interrupt: Option<RuleInterrupt>,
    agents: Globs,
}

impl Rule {
    /// Reads the text of a rule's file. An error says what is wrong with it.
    pub fn parse(name: &str, path: &Path, text: &str) -> Result<Self, String> {
        Self::read(name, path, text, false)
    }

    /// A `plain` rule always applies unless it names files or says otherwise.
    fn read(name: &str, path: &Path, text: &str, plain: bool) -> Result<Self, String> {
        let document = Document::parse(text);
        if document.unclosed {
            return Err("the frontmatter has no closing line of ---".to_owned());
        }
        let trigger = Trigger::parse(&document)?;
        let interrupt = match document.text("interruptMode") {
            Some(mode) => Some(
                serde_json::from_value::<RuleInterrupt>(mode.to_lowercase().into())
                    .map_err(|error| format!("interruptMode: {error}"))?,
            ),
            None => None,
        };
        let globs: Vec<String> = ["globs", "applyTo", "paths"].into_iter().flat_map(|key| document.list(key)).collect();
        let always_apply = document.flag("alwaysApply")
            || document.text("trigger").is_some_and(|when| when == "always_on")
            || document.list("applyTo").iter().any(|glob| ["*", "**", "**/*"].contains(&glob.as_str()))
            || (plain && globs.is_empty() && document.text("alwaysApply").is_none());
        Ok(Self {
            name: name.to_owned(),
            description: one_line(&document.text("description").unwrap_or_default(), 500),
            body: document.body.to_owned(),
            path: path.to_owned(),
            globs: Globs::new(globs),
            always_apply,
            trigger: trigger.map(Arc::new),
            interrupt,
            agents: Globs::new(document.list("agents")),
        })
    }

    /// Whether it holds for [`MAIN_AGENT`], or for the subagent of that name.
    pub fn applies_to(&self, agent: &str) -> bool {
        self.agents.is_empty() || self.agents.matches(agent)
    }

    pub fn is_always_on(&self) -> bool {
        self.trigger.is_none() && self.always_apply
    }

    pub fn is_on_demand(&self) -> bool {
        self.trigger.is_none() && !self.always_apply
    }

    pub(crate) fn index_line(&self) -> String {
        let globs =
            if self.globs.is_empty() { String::new() } else { format!(" ({})", self.globs.patterns().join(", ")) };
        let colon = if self.description.is_empty() { "" } else { ": " };
        format!("- {}{globs}{colon}{}\n", self.name, self.description)
    }

    fn tokens(&self) -> u64 {
        match (&self.trigger, self.always_apply) {
            (Some(_), _) => 0,
            (None, true) => estimate_tokens(&self.body),
            (None, false) => estimate_tokens(&self.index_line()),
        }
    }
}

impl Discovered {
    /// The stream rules for [`MAIN_AGENT`], or for the subagent of that name.
    pub fn stream_rules(&self, agent: &str) -> Vec<Rule> {
        self.rules.iter().filter(|rule| rule.trigger.is_some() && rule.applies_to(agent)).cloned().collect()
    }

    /// Compiles the rules' conditions and globs, which loading leaves for later, and reports those that are not valid.
    pub fn pattern_problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for rule in &self.rules {
            let conditions = rule.trigger.iter().flat_map(|trigger| trigger.errors());
            let errors = conditions.chain(rule.globs.errors()).chain(rule.agents.errors());
            problems.extend(errors.map(|error| Problem::new(&rule.path, error, "Correct the pattern")));
        }
        problems
    }
}

impl Loader<'_> {
    pub fn load_rules(&mut self, place: &Place) {
        let disabled = self.config.settings.get(&settings::TTSR_DISABLED_RULES);
        let watching = self.config.settings.get(&settings::TTSR_ENABLED);
        for page in self.pages(place, &[".instructions.md", ".md", ".mdc"]) {
            let rule = match Rule::read(&page.name, &page.path, &page.text, place.layout == Layout::PlainRules) {
                Ok(rule) => rule,
                Err(what) => {
                    self.reject(place, Problem::new(&page.path, what, "Correct the frontmatter"));
                    continue;
                }
            };
            let mut item = Item::new(Kind::Rule, &rule.name, &rule.path, &place.origin);
            (item.description, item.tokens) = (rule.description.clone(), rule.tokens());
            if disabled.contains(&rule.name) {
                item.status = Status::Disabled;
            } else if rule.trigger.is_some() && !watching {
                item.status = Status::filtered(settings::TTSR_ENABLED.key());
            }
            if self.admit_by_name(place, item) {
                self.found.rules.push(rule);
            }
        }
    }
}
