//! Memories as Markdown files, in a folder for each project.

mod distil;

use crate::backend::{Backend, Habits, Host, Note, Recalled, keywords};
use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_agent::Session;
use omp_core::{fs, resource, settings::MEMORIES_TOKEN_LIMIT, text};
use std::{
    cmp::Reverse,
    fs::{File, TryLockError},
    io::{self, ErrorKind},
    path::PathBuf,
    sync::Arc,
};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

const SUMMARY: &str = "memory_summary.md";
const LONG_TERM: &str = "MEMORY.md";
const LESSONS: &str = "learned.md";
const DOCUMENTS: [&str; 3] = [LESSONS, LONG_TERM, SUMMARY];
const RECALL_LIMIT: usize = 12;
const RECALL_CHARS: usize = 500;

#[derive(Clone)]
struct Local {
    host: Arc<Host>,
    root: PathBuf,
}

pub fn open(host: &Arc<Host>) -> Box<dyn Backend> {
    let cwd = fs::real_path(&host.config.cwd);
    let name = format!("--{}--", cwd.to_string_lossy().trim_start_matches('/').replace(['/', '\\', ':'], "-"));
    // A file name has at most 255 bytes, and the end of a path is what tells projects apart.
    let root = host.config.paths.data.join("memories").join(text::tail(&name, 255));
    Box::new(Local { host: host.clone(), root })
}

/// The file that `root`, `root/MEMORY.md` or `MEMORY.md` names.
fn file_named(name: &str) -> &str {
    if name == "root" { SUMMARY } else { name.strip_prefix("root/").unwrap_or(name) }
}

fn skill_file(name: &str) -> String {
    format!("skills/{name}/SKILL.md")
}

impl Local {
    /// Masked, since people edit these files. Empty if there is no such file.
    fn load(&self, file: &str) -> Result<String> {
        let content = fs::read_text(&resource::inside(&self.root, file)?)?.unwrap_or_default();
        Ok(self.host.mask(content.trim()))
    }

    fn save(&self, file: &str, content: &str) -> Result<()> {
        let content = self.host.mask(content.trim()) + "\n";
        fs::write_private(&resource::inside(&self.root, file)?, content.as_bytes())
    }

    /// The names in one of the root's folders, in order.
    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        names
    }

    /// The documents and skills that exist.
    fn files(&self) -> Vec<String> {
        let skills = self.names_in("skills").into_iter().map(|name| skill_file(&name));
        DOCUMENTS.into_iter().map(str::to_owned).chain(skills).filter(|file| self.root.join(file).is_file()).collect()
    }

    fn urls(&self) -> String {
        self.files().iter().map(|file| format!("`memory://root/{file}`")).collect::<Vec<_>>().join(", ")
    }

    /// The right to rewrite the distilled files, or `None` while someone else has it.
    fn claim(&self) -> Result<Option<File>> {
        let file = fs::create_private(&self.root.join(".distil.lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    fn add_lessons(&self, notes: &[Note]) -> Result<()> {
        let _lock = fs::lock(&self.root.join(".lessons.lock"))?;
        let mut lessons = self.load(LESSONS)?;
        for note in notes {
            let context = note.context.as_ref().map(|context| format!(" ({context})")).unwrap_or_default();
            let line = format!("- {}{context}", note.content).split_whitespace().collect::<Vec<_>>().join(" ");
            if !lessons.lines().any(|known| known == line) {
                lessons = format!("{line}\n{lessons}");
            }
        }
        self.save(LESSONS, &lessons)
    }

    /// The lines that hold most of the words.
    fn search(&self, words: &[String]) -> Result<Vec<Recalled>> {
        let mut found = Vec::new();
        for file in self.files() {
            for line in self.load(&file)?.lines() {
                let lower = line.to_lowercase();
                let score = words.iter().filter(|word| lower.contains(word.as_str())).count();
                if score > 0 {
                    let text = text::one_line(line.trim_start().trim_start_matches("- "), RECALL_CHARS);
                    found.push((score, Recalled { text, name: Some(format!("root/{file}")), time: None }));
                }
            }
        }
        found.sort_by_key(|(score, _)| Reverse(*score));
        Ok(found.into_iter().take(RECALL_LIMIT).map(|(_, recalled)| recalled).collect())
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = resource::inside(&self.root, name)?;
        let removed: io::Result<()> =
            if path.is_dir() { std::fs::remove_dir_all(&path) } else { std::fs::remove_file(&path) };
        match removed {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("Cannot delete {}", path.display())),
        }
    }
}

#[async_trait]
impl Backend for Local {
    fn habits(&self) -> Habits {
        Habits { recalls: true, retains_every: None }
    }

    async fn overview(&self) -> Result<String> {
        let briefing = self.briefing("").await?;
        let known = if briefing.is_empty() { "Nothing is remembered yet." } else { briefing.as_str() };
        Ok(format!("Local memory in `{}`.\n\n{known}", self.host.config.paths.shorten(&self.root)))
    }

    async fn retain(&self, notes: Vec<Note>) -> Result<()> {
        let local = self.clone();
        spawn_blocking(move || local.add_lessons(&notes)).await?
    }

    async fn recall(&self, query: &str) -> Result<Vec<Recalled>> {
        let (local, words) = (self.clone(), keywords(query));
        spawn_blocking(move || local.search(&words)).await?
    }

    async fn briefing(&self, _: &str) -> Result<String> {
        let urls = self.urls();
        if urls.is_empty() {
            return Ok(String::new());
        }
        let known = format!("{}\n\n{}", self.load(SUMMARY)?, self.load(LESSONS)?);
        let limit = self.host.config.settings.get(&MEMORIES_TOKEN_LIMIT).saturating_mul(4);
        Ok(format!("{}\n\nRead more at {urls}.", text::head(known.trim(), limit)))
    }

    async fn read(&self, name: &str) -> Result<String> {
        let file = file_named(name);
        let is_known = DOCUMENTS.contains(&file) || resource::inside(&self.root, file)?.is_file();
        anyhow::ensure!(is_known, "There is no memory://{name}. There are: `memory://root` {}", self.urls());
        self.load(file)
    }

    async fn rewrite(&self, name: &str, content: String) -> Result<()> {
        self.read(name).await?;
        if content.is_empty() { self.remove(file_named(name)) } else { self.save(file_named(name), &content) }
    }

    /// The list of distilled sessions stays, so that what was cleared is not learnt again.
    async fn clear(&self) -> Result<()> {
        let _claim = self.claim()?.context("Past sessions are being distilled; try again in a moment.")?;
        self.names_in(".").iter().try_for_each(|name| self.remove(name))
    }

    async fn distil(&self, session: &Session, eagerly: bool, cancel: &CancellationToken) -> Result<usize> {
        let Some(_claim) = self.claim()? else {
            anyhow::ensure!(!eagerly, "Past sessions are being distilled already.");
            return Ok(0);
        };
        distil::run(self, session, eagerly, cancel).await
    }
}
