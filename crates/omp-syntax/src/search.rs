//! The files in which patterns match.

use crate::{
    language,
    query::{self, Matches, Query},
};
use anyhow::{Context, Result};
use omp_core::{ToolContext, fs, text::count};
use omp_tools::kit::{Document, Filters, Found, Root, Scope};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    fs::FileType,
    io::Read,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

const MAX_KEPT_FILES: usize = 1000;
const MAX_KEPT_FILE_BYTES: usize = 32 << 10;
const MAX_FILE_BYTES: u64 = 2 << 20;

pub struct Search {
    pub queries: Vec<Query>,
    pub scope: Scope,
    /// Those with a match, in order.
    pub files: Vec<Found>,
    pub notes: Vec<String>,
    /// What the search found in small files, with the text that it holds for, so that they are parsed only once.
    kept: Kept,
}

type Kept = Mutex<HashMap<PathBuf, (Arc<str>, Matches)>>;

impl Search {
    pub async fn run(queries: Vec<Query>, paths: &str, context: &ToolContext) -> Result<Self> {
        let (scope, cancel) = (Scope::parse(paths, &context.workspace).await?, context.cancel.clone());
        let walk = move || -> Result<Self> {
            let (skipped, kept) = (AtomicUsize::new(0), Kept::default());
            let has_match = |root: &Root, path: &Path, kind: FileType| {
                let Some(language) = language::of(path).filter(|_| kind.is_file()) else { return false };
                let find = |file: Document| {
                    query::find(&queries, language, &file.text, &root.lines).map(|found| (file.text, found))
                };
                let found = load(path).and_then(find);
                skipped.fetch_add(usize::from(found.is_none()), Ordering::Relaxed);
                let Some((text, found)) = found.filter(|(_, found)| !found.hits.is_empty()) else { return false };
                let mut kept = kept.lock();
                if root.lines.is_empty() && kept.len() < MAX_KEPT_FILES && text.len() <= MAX_KEPT_FILE_BYTES {
                    kept.insert(path.to_owned(), (text, found));
                }
                true
            };
            let files = scope.find(Filters { gitignore: true, hidden: true }, &cancel, || has_match)?;
            let skipped = Some(skipped.into_inner()).filter(|skipped| *skipped > 0).map(|skipped| {
                let (files, limit) = (count(skipped, "file"), MAX_FILE_BYTES >> 20);
                format!("Skipped {files}: unreadable, larger than {limit} MiB or too slow to parse.")
            });
            let mut notes: Vec<String> = scope.note().into_iter().collect();
            // Where only skipped files were met, their note says more than that no file was searched.
            if !files.is_empty() || skipped.is_none() {
                for query in &queries {
                    notes.extend(query.misfits()?.filter(|_| files.is_empty()));
                }
            }
            notes.extend(skipped);
            Ok(Self { queries, scope, files, notes, kept })
        };
        tokio::task::spawn_blocking(walk).await?
    }

    /// The matches in `text`, which is what `file` holds now.
    pub fn matches(&self, file: &Found, text: &str) -> Result<Matches> {
        let lines = &self.scope.roots[file.root].lines;
        let kept = self.kept.lock().remove(&file.path);
        if let Some((_, found)) = kept.filter(|(searched, _)| lines.is_empty() && **searched == *text) {
            return Ok(found);
        }
        let found = language::of(&file.path).and_then(|language| query::find(&self.queries, language, text, lines));
        found.with_context(|| format!("{} is too slow to parse", file.path.display()))
    }
}

pub fn load(path: &Path) -> Option<Document> {
    let (mut file, _) = fs::open_regular(path).ok().filter(|(_, size)| *size <= MAX_FILE_BYTES)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    Some(Document::new(bytes))
}
