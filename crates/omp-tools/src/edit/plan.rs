//! The changes of one call: worked out in memory, written all at once, then reported.

use crate::{
    Options, TextView,
    display::ensure_not_display,
    document::{Document, Splice},
    schemes,
    snapshots::{Snapshots, header, parse_header, tag_of},
};
use anyhow::{Context, Result, bail};
use omp_core::{
    ToolContext, ToolOutput, Workspace,
    files::{Change, FileDiff},
    fs, text,
};
use serde_json::json;
use std::{path::PathBuf, sync::Arc};

const MAX_DIFF_BYTES: usize = 64 << 10;
const MAX_ECHO_BYTES: usize = 4 << 10;
const MAX_ECHO_COLUMNS: usize = 240;
/// Enough to know a removed line by.
const MAX_REMOVED_COLUMNS: usize = 80;

pub struct Draft {
    pub path: PathBuf,
    /// The path as the model should write it.
    pub shown: String,
    /// The file as it will be, or `None` for no file.
    pub current: Option<Arc<Document>>,
    original: Option<Arc<Document>>,
    /// The same as `original`, unless that is a view of it.
    on_disk: Option<Arc<Document>>,
    /// The view that `current` is in, and the file behind it.
    viewed: Option<(TextView, Arc<Document>)>,
    real_path: PathBuf,
    /// The draft that this one was moved from.
    source: Option<usize>,
}

fn bytes_of(document: &Option<Arc<Document>>) -> Option<&[u8]> {
    document.as_ref().map(|document| document.bytes.as_slice())
}

impl Draft {
    pub fn document(&self) -> Result<Arc<Document>> {
        let missing = || crate::missing::describe(&self.shown, &self.path, "Check the path, or create it with write.");
        self.current.clone().with_context(missing)
    }

    fn content(&self) -> Option<&[u8]> {
        match (&self.current, &self.viewed) {
            (Some(_), Some((_, file))) => Some(file.bytes.as_slice()),
            _ => bytes_of(&self.current),
        }
    }

    fn is_changed(&self) -> bool {
        bytes_of(&self.on_disk) != self.content()
    }

    fn diff(&self) -> FileDiff {
        let before = self.original.as_ref().map(|document| document.text.clone());
        FileDiff { path: self.path.clone(), before, after: self.current.as_ref().map(|document| document.text.clone()) }
    }
}

pub struct Plan<'a> {
    context: &'a ToolContext,
    options: &'a Options,
    pub snapshots: &'a Snapshots,
    pub drafts: Vec<Draft>,
    /// What the model should know beyond the changed lines.
    pub notes: Vec<String>,
    /// Whether the result shows the lines that went, too.
    pub(crate) shows_removed: bool,
}

impl<'a> Plan<'a> {
    pub fn new(context: &'a ToolContext, snapshots: &'a Snapshots, options: &'a Options) -> Self {
        Self { context, options, snapshots, drafts: Vec::new(), notes: Vec::new(), shows_removed: false }
    }

    pub fn workspace(&self) -> &'a Workspace {
        &self.context.workspace
    }

    /// The index of the draft for `target`, which is read on first use.
    pub async fn open(&mut self, target: &str) -> Result<usize> {
        let workspace = &self.context.workspace;
        let path = schemes::changeable_path(workspace, target)?;
        let real_path = fs::real_path(&path);
        if let Some(index) = self.drafts.iter().position(|draft| draft.real_path == real_path) {
            if self.drafts[index].path != path {
                bail!("{target} and {} are the same file; use one name", self.drafts[index].shown);
            }
            return Ok(index);
        }
        let shown = if schemes::is_local(target) { target.to_owned() } else { workspace.display(&path) };
        let on_disk = workspace.files.read(&path).await?.map(|bytes| Arc::new(Document::new(bytes)));
        let (mut original, mut viewed) = (on_disk.clone(), None);
        if let Some(view) = self.options.view(&path) {
            let file = on_disk.clone().unwrap_or_else(|| Arc::new(Document::new(Vec::new())));
            // A file too broken to be viewed is mended as plain text.
            if let Ok(text) = view.of(&file) {
                original = on_disk.is_some().then(|| Arc::new(text));
                viewed = Some((view, file));
            }
        }
        let current = original.clone();
        self.drafts.push(Draft { path, shown, current, original, on_disk, viewed, real_path, source: None });
        Ok(self.drafts.len() - 1)
    }

    /// Carries the changes that were made to views into the files behind them. It is the last step of planning.
    pub(crate) fn merge_views(&mut self) -> Result<()> {
        for Draft { viewed, current, shown, .. } in &mut self.drafts {
            let (Some((view, file)), Some(current)) = (viewed, current) else { continue };
            let text = (view.to_file)(&current.text, &file.text).with_context(|| shown.clone())?;
            *file = Arc::new(file.splice(&[Splice { span: 0..file.text.len(), text }])?);
            *current = Arc::new(view.of(file).with_context(|| shown.clone())?);
        }
        Ok(())
    }

    /// Refuses line numbers, marks of cuts and masks of secrets that would be saved in place of the real text.
    pub(crate) fn ensure_no_display_text(&self) -> Result<()> {
        for Draft { original, current, shown, .. } in self.drafts.iter().filter(|draft| draft.source.is_none()) {
            let Some(new) = current.as_ref().map(|document| &*document.text) else { continue };
            let old = original.as_ref().map_or("", |document| &*document.text);
            ensure_not_display(new, old).with_context(|| shown.clone())?;
            if let Some(mask) = self.workspace().config.secrets.stand_in_for_lost(old, new) {
                bail!("{shown}: `{mask}` hides a secret, which would be lost. Edit around it.");
            }
        }
        Ok(())
    }

    pub fn set(&mut self, index: usize, document: Document) {
        self.drafts[index].current = Some(Arc::new(document));
    }

    /// Refuses to discard a file that has changed since the model read it.
    pub fn ensure_fresh(&self, index: usize) -> Result<()> {
        let draft = &self.drafts[index];
        let Some(original) = &draft.original else { return Ok(()) };
        // Of what was read before a resume, only the conversation knows.
        let was_shown_otherwise = || {
            let shown = self.context.host.last_result_line(&format!("[{}#", draft.shown));
            shown.as_deref().and_then(parse_header).is_some_and(|(_, tag)| tag != tag_of(&original.text))
        };
        if self.snapshots.is_stale(&draft.path, &original.text).unwrap_or_else(was_shown_otherwise) {
            bail!("{} has changed since you read it. Read it again, so that those changes are not lost.", draft.shown);
        }
        Ok(())
    }

    pub fn remove(&mut self, index: usize) -> Result<()> {
        self.drafts[index].document()?;
        self.drafts[index].current = None;
        Ok(())
    }

    pub async fn rename(&mut self, index: usize, destination: &str) -> Result<()> {
        let moved = self.open(destination).await?;
        if moved == index {
            return Ok(());
        }
        if self.drafts[moved].current.is_some() {
            bail!("{destination} exists already. Remove it first, or choose another name.");
        }
        self.drafts[moved].current = Some(self.drafts[index].document()?);
        self.drafts[moved].viewed = self.drafts[index].viewed.clone();
        self.drafts[moved].source = Some(index);
        self.remove(index)
    }

    pub fn diffs(&self) -> Vec<FileDiff> {
        self.drafts.iter().filter(|draft| draft.is_changed()).map(Draft::diff).collect()
    }

    /// Writes every change or none. With `echo`, the result shows the changed lines under their new numbers.
    pub async fn commit(self, echo: bool) -> Result<ToolOutput> {
        let changes = self.drafts.iter().filter(|draft| draft.is_changed()).map(|draft| Change {
            path: draft.path.clone(),
            expected: bytes_of(&draft.on_disk).map(<[u8]>::to_vec),
            content: draft.content().map(<[u8]>::to_vec),
            moved_from: draft.source.map(|source| self.drafts[source].path.clone()),
        });
        let changes: Vec<Change> = changes.collect();
        self.context.workspace.files.commit(&changes).await?;
        Ok(self.report(echo))
    }

    fn report(&self, echo: bool) -> ToolOutput {
        let echo_bytes = crate::result_budget(self.context).min(MAX_ECHO_BYTES) / self.drafts.len().max(1);
        let (mut parts, mut diff) = (Vec::new(), String::new());
        for (index, draft) in self.drafts.iter().enumerate() {
            if draft.current.is_none() {
                self.snapshots.forget(&draft.path);
            }
            if draft.current.is_none() && self.drafts.iter().any(|other| other.source == Some(index)) {
                continue;
            }
            let origin = draft.source.map_or(draft, |source| &self.drafts[source]);
            let before = origin.original.as_ref().map_or("", |document| &*document.text);
            let hunks = text::unified_diff(before, draft.current.as_ref().map_or("", |document| &*document.text));
            if self.drafts.len() > 1 {
                diff += &format!("--- {}\n+++ {}\n", origin.shown, draft.shown);
            }
            diff += &hunks;
            let Some(document) = &draft.current else {
                parts.push(format!("Removed {}", draft.shown));
                continue;
            };
            // Editing one part of a file does not tell the model what others have changed in the rest.
            let tag = if origin.original.is_some() && self.snapshots.is_stale(&draft.path, before) == Some(true) {
                self.snapshots.glimpse(&draft.path, &document.text_as_read())
            } else {
                self.snapshots.record(&draft.path, &document.text_as_read())
            };
            parts.push(header(&draft.shown, tag));
            if draft.source.is_some() {
                parts.push(format!("Moved from {}", origin.shown));
            }
            if origin.original.is_none() || !echo {
                let verb = if origin.original.is_none() { "Created" } else { "Wrote" };
                parts.push(format!("{verb} {} ({})", draft.shown, text::count(document.line_count(), "line")));
            } else {
                parts.extend(new_lines(&hunks, echo_bytes, self.shows_removed));
            }
            if let (Some(grammars), Some(original)) = (&self.options.grammars, &draft.original) {
                parts.extend(grammars.parse_warning(&draft.path, &original.text, &document.text));
            }
        }
        parts.extend(self.notes.iter().cloned());
        let path = self.drafts.first().map(|draft| draft.shown.as_str());
        let details = json!({"path": path, "diff": text::elide(&diff, MAX_DIFF_BYTES)});
        ToolOutput { changes: self.diffs(), details, ..ToolOutput::text(parts.join("\n")) }
    }
}

/// A row of a listing; `index` counts from 0.
pub fn numbered(index: usize, line: &str) -> String {
    let shown = text::head_of_words(line, MAX_ECHO_COLUMNS);
    format!("{}:{shown}{}", index + 1, if shown.len() < line.len() { "[… line cut]" } else { "" })
}

/// The first and last of a run of removed lines.
fn removed_rows(lines: &[&str]) -> Vec<String> {
    let row = |line: &str| {
        let shown = text::head_of_words(line, MAX_REMOVED_COLUMNS);
        format!("{shown}{}", if shown.len() < line.len() { "…" } else { "" })
    };
    match lines {
        [first, between @ .., last] if between.len() > 1 => {
            vec![row(first), format!("-… {} more", between.len()), row(last)]
        }
        _ => lines.iter().map(|line| row(line)).collect(),
    }
}

/// The new side of a unified diff, numbered, in about `budget` bytes.
fn new_lines(hunks: &str, budget: usize, with_removed: bool) -> Vec<String> {
    let (mut rows, mut index, mut bytes) = (Vec::new(), 0_usize, 0_usize);
    let lines: Vec<_> = hunks.lines().collect();
    for run in lines.chunk_by(|a, b| a.starts_with('-') && b.starts_with('-')) {
        let line = run[0];
        if let Some(spans) = line.strip_prefix("@@ ") {
            let first = spans.split(['+', ',']).nth(2).and_then(|number| number.parse::<usize>().ok());
            index = first.unwrap_or(1).saturating_sub(1);
            if !rows.is_empty() {
                rows.push("…".to_owned());
            }
        } else if bytes > budget {
            rows.push(format!("[… changes from line {} on are not shown]", index + 1));
            break;
        } else if line.starts_with('-') {
            let removed = if with_removed { removed_rows(run) } else { Vec::new() };
            bytes += removed.iter().map(|row| row.len() + 1).sum::<usize>();
            rows.extend(removed);
        } else {
            let row = numbered(index, line.get(1..).unwrap_or(""));
            bytes += row.len() + 1;
            rows.push(row);
            index += 1;
        }
    }
    rows
}
