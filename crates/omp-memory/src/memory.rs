//! The one way to a backend: whatever passes is masked and bounded.

use crate::backend::{Backend, Habits, Host, Note, bullets};
use anyhow::{Result, ensure};
use async_trait::async_trait;
use omp_agent::Session;
use omp_core::{
    resource::{Resource, Scheme, split_url},
    text,
};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

const MAX_NOTES: usize = 50;
const MAX_NOTE_BYTES: usize = 32 << 10;
/// Hindsight refuses long queries, and the start of a prompt says what it is about.
const MAX_QUERY_BYTES: usize = 800;
const MAX_QUESTION_BYTES: usize = 8 << 10;
const NOTHING: &str = "No relevant memories found.";

pub struct Memory {
    backend: Box<dyn Backend>,
    host: Arc<Host>,
}

fn or_nothing(found: String) -> String {
    if found.trim().is_empty() { NOTHING.to_owned() } else { found }
}

/// A memory's name, given with or without `memory://`.
fn name_in(url: &str) -> &str {
    split_url(url).map_or(url, |(_, name)| name).trim_end_matches('/')
}

impl Memory {
    pub fn new(backend: Box<dyn Backend>, host: Arc<Host>) -> Self {
        Self { backend, host }
    }

    pub fn habits(&self) -> Habits {
        self.backend.habits()
    }

    /// Masks before it cuts, since half of a key is no longer recognised.
    pub fn excerpt(&self, whole: &str, bytes: usize) -> String {
        text::elide(&self.host.mask(whole.trim()), bytes).into_owned()
    }

    fn query(&self, whole: &str, bytes: usize) -> Result<String> {
        ensure!(!whole.trim().is_empty(), "The query is empty; say what to look for.");
        Ok(text::head(&self.host.mask(whole.trim()), bytes).to_owned())
    }

    pub async fn retain(&self, mut notes: Vec<Note>) -> Result<String> {
        let count = notes.len();
        ensure!((1..=MAX_NOTES).contains(&count), "Give from 1 to {MAX_NOTES} items, each with a `content`.");
        for note in &mut notes {
            let bytes = note.content.len() + note.context.as_ref().map_or(0, String::len);
            ensure!(bytes <= MAX_NOTE_BYTES, "An item is over {} KiB; nothing was stored.", MAX_NOTE_BYTES >> 10);
            ensure!(!note.content.trim().is_empty(), "An item's `content` is empty; nothing was stored.");
            note.content = self.host.mask(note.content.trim());
            note.context = note.context.as_deref().map(|it| self.host.mask(it.trim())).filter(|it| !it.is_empty());
        }
        self.backend.retain(notes).await?;
        Ok(format!("{count} {} stored.", if count == 1 { "memory" } else { "memories" }))
    }

    pub async fn recall(&self, query: &str) -> Result<String> {
        let query = self.query(query, MAX_QUERY_BYTES)?;
        let found = self.backend.recall(&query).await?;
        Ok(or_nothing(self.host.mask(&bullets(&found))))
    }

    pub async fn reflect(&self, question: &str) -> Result<String> {
        let question = self.query(question, MAX_QUESTION_BYTES)?;
        let answer = self.backend.reflect(&question).await?;
        Ok(or_nothing(self.host.mask(&answer)))
    }

    pub async fn briefing(&self, prompt: &str) -> Result<String> {
        let query = self.query(prompt, MAX_QUERY_BYTES)?;
        let briefing = self.backend.briefing(&query).await?;
        Ok(self.host.mask(&briefing))
    }

    pub async fn overview(&self) -> Result<String> {
        let overview = self.backend.overview().await?;
        Ok(self.host.mask(&overview))
    }

    pub async fn text(&self, url: &str) -> Result<String> {
        let content = self.backend.read(name_in(url)).await?;
        Ok(self.host.mask(&content))
    }

    pub async fn rewrite(&self, url: &str, content: &str) -> Result<()> {
        self.backend.rewrite(name_in(url), self.host.mask(content.trim())).await
    }

    pub async fn clear(&self) -> Result<()> {
        self.backend.clear().await
    }

    pub async fn distil(&self, session: &Session, eagerly: bool, cancel: &CancellationToken) -> Result<usize> {
        self.backend.distil(session, eagerly, cancel).await
    }
}

#[async_trait]
impl Scheme for Memory {
    async fn read(&self, url: &str) -> Result<Resource> {
        let content = self.text(url).await?;
        Ok(Resource::Text(if content.is_empty() { "Nothing is remembered here yet.".to_owned() } else { content }))
    }
}
