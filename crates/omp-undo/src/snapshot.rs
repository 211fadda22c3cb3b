//! The workspace at one moment, and the differences between two.

use crate::state::State;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub name: OsString,
    pub inode: u64,
    /// A hash of the file's metadata, which changes when the file does; `None` if it was too young to tell.
    pub stamp: Option<u64>,
    pub state: State,
}

/// The entries of each folder that was read, sorted by name, under the folder's absolute path.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot(pub HashMap<OsString, Vec<Entry>>);

/// The states before and after, by path.
pub type Differences = BTreeMap<PathBuf, (State, State)>;

pub fn find<'a>(entries: &'a [Entry], name: &OsStr) -> Option<&'a Entry> {
    entries.binary_search_by(|entry| entry.name.as_os_str().cmp(name)).ok().map(|found| &entries[found])
}

impl Snapshot {
    pub fn folder(&self, path: &Path) -> Option<&[Entry]> {
        self.0.get(path.as_os_str()).map(Vec::as_slice)
    }

    /// What was at `path`; `None` if the scan did not cover it.
    pub fn state(&self, path: &Path) -> Option<State> {
        let parent = path.parent()?;
        let state = match self.folder(parent) {
            Some(entries) => find(entries, path.file_name()?).map_or(State::Absent, |entry| entry.state.clone()),
            None => self.state(parent).filter(|state| !state.is_folder()).map(|_| State::Absent)?,
        };
        (state != State::Unkept).then_some(state)
    }

    pub fn inodes(&self) -> HashSet<u64> {
        self.0.values().flatten().filter(|entry| entry.state != State::Unkept).map(|entry| entry.inode).collect()
    }

    /// Only what spares the next scan a copy.
    pub fn into_cache(mut self) -> Self {
        self.0.retain(|_, entries| {
            entries.retain(|entry| entry.stamp.is_some() && entry.state.content().is_some());
            !entries.is_empty()
        });
        self
    }

    /// What differs in `later`, leaving out all that this snapshot did not cover or that appeared uncovered.
    pub fn differences(&self, later: &Self, root: &Path) -> Differences {
        let mut differences = Differences::new();
        let mut folders = vec![(root.to_owned(), self.folder(root), later.folder(root))];
        while let Some((folder, old, new)) = folders.pop() {
            // A folder that could not be read says nothing about its files.
            let (Some(old), Some(new)) = (old, new) else { continue };
            let kept = old.iter().map(|entry| {
                (&entry.name, &entry.state, find(new, &entry.name).map_or(&State::Absent, |entry| &entry.state))
            });
            let added = new.iter().filter(|entry| entry.state != State::Unkept && find(old, &entry.name).is_none());
            for (name, before, after) in kept.chain(added.map(|entry| (&entry.name, &State::Absent, &entry.state))) {
                if *before == State::Unkept {
                    continue;
                }
                if before != after {
                    differences.insert(folder.join(name), (before.clone(), after.clone()));
                }
                if before.is_folder() || after.is_folder() {
                    let path = folder.join(name);
                    let (old, new) = (self.inside(&path, before), later.inside(&path, after));
                    folders.push((path, old, new));
                }
            }
        }
        differences
    }

    fn inside(&self, path: &Path, state: &State) -> Option<&[Entry]> {
        match state {
            State::Folder { .. } => self.folder(path),
            State::Unkept => None,
            _ => Some(&[]),
        }
    }
}
