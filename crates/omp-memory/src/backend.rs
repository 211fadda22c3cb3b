//! What every backend does, and what it gets from the session.

use anyhow::Result;
use async_trait::async_trait;
use omp_agent::Session;
use omp_ai::Models;
use omp_core::{Config, secrets::Secrets};
use serde::Deserialize;
use std::{collections::HashSet, sync::Arc};
use tokio_util::sync::CancellationToken;

const MAX_KEYWORDS: usize = 64;
const FILLER: &str = "a an and are as at be by can do does for from how i in is it me my of on or our please should \
                      that the this to was we what when where which who why with you";

/// The parts of a session that a backend needs.
pub struct Host {
    pub config: Arc<Config>,
    pub models: Arc<Models>,
}

impl Host {
    pub fn of(session: &Session) -> Result<Self> {
        let config = session.config().clone();
        config.secrets_for_export()?;
        Ok(Self { config, models: session.models().clone() })
    }

    /// Memories outlive the session and may leave the machine, so they are masked even where masking is off.
    pub fn secrets(&self) -> &Secrets {
        self.config.secrets_for_export().expect("they were found when the host was made")
    }

    pub fn mask(&self, text: &str) -> String {
        self.secrets().mask(text).into_owned()
    }
}

/// Something to remember.
#[derive(Deserialize)]
pub struct Note {
    pub content: String,
    /// Where it comes from or when it applies.
    pub context: Option<String>,
}

#[derive(Clone)]
pub struct Recalled {
    pub text: String,
    /// What follows `memory://` to read all of it.
    pub name: Option<String>,
    pub time: Option<String>,
}

/// What is done without being asked.
#[derive(Clone, Copy)]
pub struct Habits {
    pub recalls: bool,
    /// After how many prompts the conversation is retained, if at all.
    pub retains_every: Option<usize>,
}

/// Every text that a backend is given has been masked.
#[async_trait]
pub trait Backend: Send + Sync {
    fn habits(&self) -> Habits;

    /// Markdown for the user: where the memories are, and some of them.
    async fn overview(&self) -> Result<String>;

    async fn retain(&self, notes: Vec<Note>) -> Result<()>;

    /// The best matches first.
    async fn recall(&self, query: &str) -> Result<Vec<Recalled>>;

    /// An answer, or else the memories from which the asking model can draw one. Empty if nothing is known.
    async fn reflect(&self, question: &str) -> Result<String> {
        Ok(bullets(&self.recall(question).await?))
    }

    /// What a conversation that starts with `prompt` should know. Empty if nothing.
    async fn briefing(&self, prompt: &str) -> Result<String> {
        Ok(bullets(&self.recall(prompt).await?))
    }

    async fn read(&self, name: &str) -> Result<String>;

    /// Replaces one memory's text. An empty text deletes it.
    async fn rewrite(&self, name: &str, content: String) -> Result<()>;

    async fn clear(&self) -> Result<()>;

    /// Learns from past sessions, and returns from how many. `eagerly` includes those that have not rested yet.
    async fn distil(&self, _session: &Session, _eagerly: bool, _cancel: &CancellationToken) -> Result<usize> {
        Ok(0)
    }
}

pub fn bullets(found: &[Recalled]) -> String {
    let bullet = |recalled: &Recalled| {
        let mut line = format!("- {}", recalled.text.trim().replace('\n', "\n  "));
        line.extend(recalled.time.iter().map(|time| format!(" ({})", omp_core::text::head(time, 10))));
        line.extend(recalled.name.iter().map(|name| format!(" `memory://{name}`")));
        line
    };
    found.iter().map(bullet).collect::<Vec<_>>().join("\n")
}

/// The distinct words of a query that are worth searching for, in lower case. They hold only letters and digits.
pub fn keywords(query: &str) -> Vec<String> {
    let mut seen: HashSet<String> = FILLER.split_whitespace().map(str::to_owned).collect();
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase);
    words.filter(|word| seen.insert(word.clone())).take(MAX_KEYWORDS).collect()
}
