//! A server's edits: worked out in memory against the text that it saw, then written all at once.

use super::position::{Lines, Range, path_of};
use anyhow::{Context, Result, bail, ensure};
use omp_core::{
    ToolOutput, Workspace,
    files::{Change, FileDiff},
    fs,
    json::{items, string},
    text,
};
use omp_tools::document::{Document, Splice};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

pub const MAX_CHANGED_FILES: usize = 1000;
const MAX_DIFF_BYTES: usize = 64 << 10;

/// The text of each file as the server had it when it was asked.
pub type Seen = HashMap<PathBuf, Arc<str>>;

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextEdit {
    range: Range,
    new_text: String,
}

pub enum Step {
    Edit(PathBuf, Vec<TextEdit>),
    Create(PathBuf),
    Move(PathBuf, PathBuf),
    Delete(PathBuf),
}

/// The steps of a `WorkspaceEdit`, in order.
pub fn steps(edit: &Value) -> Result<Vec<Step>> {
    let path =
        |uri: &Value| path_of(uri).with_context(|| format!("The server wants to change {uri}, which is no file"));
    let edits = |list: &Value| Vec::<TextEdit>::deserialize(list).context("The server's edit cannot be read");
    let mut steps = Vec::new();
    for change in items(&edit["documentChanges"]) {
        steps.push(match string(&change["kind"]) {
            "create" => Step::Create(path(&change["uri"])?),
            "rename" => Step::Move(path(&change["oldUri"])?, path(&change["newUri"])?),
            "delete" => Step::Delete(path(&change["uri"])?),
            _ => Step::Edit(path(&change["textDocument"]["uri"])?, edits(&change["edits"])?),
        });
    }
    if steps.is_empty() {
        for (uri, list) in edit["changes"].as_object().into_iter().flatten() {
            steps.push(Step::Edit(path(&Value::from(uri.as_str()))?, edits(list)?));
        }
    }
    Ok(steps)
}

fn apply(document: &Document, mut edits: Vec<TextEdit>) -> Result<Document> {
    // The sort is stable, so insertions at one place keep their order.
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    edits.dedup_by(|a, b| a == b && a.range.start != a.range.end);
    let (lines, mut splices, mut done) = (Lines::new(&document.text), Vec::new(), 0);
    for TextEdit { range, new_text } in edits {
        let span = lines.offset(range.start)..lines.offset(range.end);
        ensure!(done <= span.start && span.start <= span.end, "the server's edits overlap");
        done = span.end;
        let ending = document.ending_at(document.line_at(span.start));
        splices.push(Splice { span, text: text::unix_newlines(&new_text).replace('\n', ending) });
    }
    document.splice(&splices)
}

/// What a move of `path` takes along: the files below it, or itself.
fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(path).standard_filters(false).build() {
        let entry = entry?;
        ensure!(!entry.path().is_symlink(), "{} is a link; move it with bash", entry.path().display());
        if !entry.path().is_dir() {
            files.push(entry.into_path());
        }
        ensure!(files.len() <= MAX_CHANGED_FILES, "{} holds more than {MAX_CHANGED_FILES} files", path.display());
    }
    Ok(files)
}

/// Removes `folder` if it holds nothing but folders.
fn remove_if_hollow(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_if_hollow(&entry.path());
        }
    }
    let _ = std::fs::remove_dir(folder);
}

/// `None` stands for no file.
struct Draft {
    before: Option<Arc<Document>>,
    after: Option<Arc<Document>>,
    moved_from: Option<PathBuf>,
}

fn bytes_of(document: &Option<Arc<Document>>) -> Option<&[u8]> {
    document.as_ref().map(|document| document.bytes.as_slice())
}

fn text_of(document: &Option<Arc<Document>>) -> Option<Arc<str>> {
    document.as_ref().map(|document| document.text.clone())
}

pub struct Plan<'a> {
    workspace: &'a Workspace,
    roots: Vec<PathBuf>,
    drafts: BTreeMap<PathBuf, Draft>,
    moved_folders: Vec<PathBuf>,
}

impl<'a> Plan<'a> {
    pub async fn new(workspace: &'a Workspace, steps: Vec<Step>, seen: &Seen) -> Result<Plan<'a>> {
        let mut plan = Plan { workspace, roots: workspace.roots(), drafts: BTreeMap::new(), moved_folders: Vec::new() };
        for step in steps {
            plan.take(step, seen).await.context("Nothing was changed")?;
        }
        plan.drafts.retain(|_, draft| bytes_of(&draft.before) != bytes_of(&draft.after));
        Ok(plan)
    }

    async fn draft(&mut self, path: &Path) -> Result<&mut Draft> {
        let path = fs::real_path(path);
        if !self.drafts.contains_key(&path) {
            // The gate could not judge these paths, as they were not known when the call passed it.
            let is_inside = self.roots.iter().any(|root| path.starts_with(root));
            ensure!(is_inside, "{} is outside the workspace", path.display());
            if let Some(why) = omp_agent::features::why_protected(self.workspace, &path) {
                bail!("{why} Change it with `edit`");
            }
            let before = self.workspace.files.read(&path).await?.map(|bytes| Arc::new(Document::new(bytes)));
            self.drafts.insert(path.clone(), Draft { after: before.clone(), before, moved_from: None });
        }
        self.drafts.get_mut(&path).context("The file has no draft")
    }

    async fn take(&mut self, step: Step, seen: &Seen) -> Result<()> {
        match step {
            Step::Edit(path, edits) => {
                let (shown, draft) = (path.display().to_string(), self.draft(&path).await?);
                let is_current = draft.before.as_ref().is_none_or(|before| seen.get(&path) == Some(&before.text));
                ensure!(is_current, "{shown} changed while the server worked; try again");
                let document = draft.after.clone().with_context(|| format!("There is no file {shown}"))?;
                draft.after = Some(Arc::new(apply(&document, edits).with_context(|| format!("Cannot edit {shown}"))?));
            }
            Step::Create(path) => {
                self.draft(&path).await?.after.get_or_insert_with(|| Arc::new(Document::new(Vec::new())));
            }
            Step::Delete(path) => self.draft(&path).await?.after = None,
            Step::Move(from, to) if from.is_dir() => {
                for file in files_at(&from)? {
                    let target = to.join(file.strip_prefix(&from)?);
                    self.move_file(&file, &target).await?;
                }
                self.moved_folders.push(from);
            }
            Step::Move(from, to) => self.move_file(&from, &to).await?,
        }
        Ok(())
    }

    async fn move_file(&mut self, from: &Path, to: &Path) -> Result<()> {
        ensure!(!from.is_symlink(), "{} is a link; move it with bash", from.display());
        let Some(document) = self.draft(from).await?.after.take() else { bail!("There is no file {}", from.display()) };
        let target = self.draft(to).await?;
        ensure!(target.after.is_none(), "{} exists already", to.display());
        target.after = Some(document);
        target.moved_from = Some(fs::real_path(from));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }

    /// A line for each file, and a unified diff of them all.
    fn describe(&self) -> (String, String) {
        let (mut rows, mut diff) = (Vec::new(), String::new());
        for (path, draft) in &self.drafts {
            if self.drafts.values().any(|other| other.moved_from.as_ref() == Some(path)) {
                continue;
            }
            let origin = draft.moved_from.as_ref().unwrap_or(path);
            let before = text_of(&self.drafts.get(origin).unwrap_or(draft).before);
            let (old, new) = (self.workspace.display(origin), self.workspace.display(path));
            let hunks = FileDiff { path: path.clone(), before, after: text_of(&draft.after) }.unified();
            diff.push_str(&format!("--- {old}\n+++ {new}\n{hunks}"));
            rows.push(match (&draft.before, &draft.after) {
                _ if origin != path => format!("{old} → {new}"),
                (None, _) => format!("{new} (created)"),
                (_, None) => format!("{new} (removed)"),
                _ => new,
            });
        }
        (crate::listing(rows, 100), text::elide(&diff, MAX_DIFF_BYTES).into_owned())
    }

    pub fn preview(&self) -> ToolOutput {
        ToolOutput::text(format!("Nothing is written yet. With apply=true:\n{}", self.describe().1))
    }

    pub async fn commit(self, heading: &str) -> Result<ToolOutput> {
        let (mut changes, mut diffs) = (Vec::new(), Vec::new());
        for (path, Draft { before, after, moved_from }) in &self.drafts {
            let (expected, content) = (bytes_of(before).map(<[u8]>::to_vec), bytes_of(after).map(<[u8]>::to_vec));
            changes.push(Change { path: path.clone(), expected, content, moved_from: moved_from.clone() });
            diffs.push(FileDiff { path: path.clone(), before: text_of(before), after: text_of(after) });
        }
        self.workspace.files.commit(&changes).await?;
        for folder in &self.moved_folders {
            remove_if_hollow(folder);
        }
        let (rows, diff) = self.describe();
        let said = ToolOutput::text(format!("{heading}, in these files, whose old tags no longer hold:\n{rows}"));
        Ok(ToolOutput { changes: diffs, details: json!({"diff": diff}), ..said })
    }
}
