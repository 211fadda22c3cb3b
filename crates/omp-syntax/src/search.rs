//! The files in which patterns match.

use crate::{
    language,
    query::{self, Matches, Query},
};
use anyhow::{Context, Result};
use omp_core::{ToolContext, fs, text::count};
use omp_tools::kit::{Document, Filters, Found, Root, Scope};
use std::{
    fs::FileType,
    io::Read,
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
};

const MAX_FILE_BYTES: u64 = 2 << 20;

pub struct Search {
    pub queries: Vec<Query>,
    pub scope: Scope,
    /// Those with a match, in order.
    pub files: Vec<Found>,
    pub notes: Vec<String>,
}

impl Search {
    pub async fn run(queries: Vec<Query>, paths: &str, context: &ToolContext) -> Result<Self> {
        let (scope, cancel) = (Scope::parse(paths, &context.workspace).await?, context.cancel.clone());
        let walk = move || -> Result<Self> {
            let skipped = AtomicUsize::new(0);
            let has_match = |root: &Root, path: &Path, kind: FileType| {
                let Some(language) = language::of(path).filter(|_| kind.is_file()) else { return false };
                let found = load(path).and_then(|file| query::find(&queries, language, &file.text, &root.lines));
                skipped.fetch_add(usize::from(found.is_none()), Ordering::Relaxed);
                found.is_some_and(|found| !found.hits.is_empty())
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
            Ok(Self { queries, scope, files, notes })
        };
        tokio::task::spawn_blocking(walk).await?
    }

    /// The matches in `text`, which is what `file` holds now.
    pub fn matches(&self, file: &Found, text: &str) -> Result<Matches> {
        let lines = &self.scope.roots[file.root].lines;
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
