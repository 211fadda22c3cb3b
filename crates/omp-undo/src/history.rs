//! The steps of one workspace.

use crate::{
    journal,
    recording::Recording,
    restore::{Outcome, restore},
    state::State,
    store::{STEPS, Store, StoredStep},
};
use anyhow::{Context, Result, ensure};
use omp_core::{files::FileDiff, text};
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The prompt that a step belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub session_id: String,
    pub entry_id: String,
    pub prompt: String,
}

/// What one prompt changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub id: String,
    pub origin: Origin,
    /// Absolute; folders too.
    pub paths: Vec<PathBuf>,
    pub undone: bool,
}

/// The steps of one workspace, shared by every process that works in it.
#[derive(Clone, Debug)]
pub struct History {
    store: PathBuf,
    root: PathBuf,
}

impl History {
    /// The history of the workspace `root`, kept under `store`. Touches no file.
    pub fn open(store: &Path, root: &Path) -> Self {
        Self { store: store.to_owned(), root: root.to_owned() }
    }

    /// Call before a prompt's first change.
    pub fn begin(&self, origin: Origin) -> Result<Recording> {
        Recording::begin(Store::open(&self.store, &self.root)?, origin)
    }

    /// Oldest first.
    pub fn steps(&self) -> Result<Vec<Step>> {
        if !Store::dir_for(&self.store, &self.root).exists() {
            return Ok(Vec::new());
        }
        self.locked(|store| {
            Ok(store.list(STEPS)?.into_iter().filter_map(|id| store.step(&id).map(|step| step.summary(id))).collect())
        })
    }

    /// Takes back the step's changes, and only those.
    pub fn undo(&self, step: &str) -> Result<Outcome> {
        self.set_undone(step, true)
    }

    /// Makes the changes of an undone step again.
    pub fn redo(&self, step: &str) -> Result<Outcome> {
        self.set_undone(step, false)
    }

    /// The step's files before and after. A line stands in for a link, a binary file or one that was not kept.
    pub fn diff(&self, step: &str) -> Result<Vec<FileDiff>> {
        self.locked(|store| {
            let mut diffs = Vec::new();
            for change in
                load(store, step)?.changes.into_iter().filter(|change| change.author != crate::state::Author::Other)
            {
                let (before, after) = (shown(&change.before, store), shown(&change.after, store));
                if before != after {
                    diffs.push(FileDiff { path: change.path.into(), before, after });
                }
            }
            Ok(diffs)
        })
    }

    fn set_undone(&self, id: &str, undone: bool) -> Result<Outcome> {
        self.locked(|store| {
            let mut step = load(store, id)?;
            ensure!(step.undone != undone, "That step is {}", if undone { "undone already" } else { "not undone" });
            let outcome = restore(&step.changes, undone, store);
            step.undone = undone;
            store.save_step(id, &step)?;
            Ok(outcome)
        })
    }

    fn locked<T>(&self, work: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let store = Store::open(&self.store, &self.root)?;
        let _lock = store.lock()?;
        journal::recover(&store)?;
        work(&store)
    }
}

fn load(store: &Store, id: &str) -> Result<StoredStep> {
    store.step(id).with_context(|| format!("There is no step {id} in this workspace's undo history"))
}

fn shown(state: &State, store: &Store) -> Option<Arc<str>> {
    let shown = match state {
        State::Absent | State::Folder { .. } => return None,
        State::Link(target) => format!("[link to {}]\n", target.to_string_lossy()),
        State::File { content, .. } => match store.get(content) {
            Ok(bytes) if text::is_binary(&bytes) => {
                format!("[binary file {}, {}]\n", omp_core::id::hex(&content[..4]), text::count(bytes.len(), "byte"))
            }
            Ok(bytes) => text::decode(&bytes).into_owned(),
            Err(reason) => format!("[{reason}]\n"),
        },
        State::Tracked { .. } | State::Unkept => "[not kept]\n".to_owned(),
    };
    Some(shown.into())
}
