//! What a running prompt has noted so far, and how that becomes a step, also after omp was killed.

use crate::{
    git,
    history::{Origin, Step},
    scan::{self, CLOCK_SLACK_MS},
    snapshot::{Differences, Snapshot},
    state::{Author, Change, State},
    store::{CACHE, Held, JOURNALS, Store, StoredStep},
};
use anyhow::Result;
use omp_core::fs::{is_known_free_of_links, real_path};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, HashSet},
    ffi::OsString,
    fs::File,
    ops::Range,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

/// A journal file is a run of these, each written before what it prepares for happens.
#[derive(Serialize, Deserialize)]
pub enum Record {
    Begin(Origin, i64),
    Before(OsString, State),
    After(OsString, State),
    Scan(Snapshot),
    /// A command is about to run, and may change files that were written.
    Command,
}

/// A path that a tool said it would write.
pub struct Named {
    before: State,
    /// `None` while a write or a command may have changed it since it was last read.
    pub after: Option<State>,
    /// What the tool last left there.
    written: Option<State>,
    precedes_scan: bool,
}

#[derive(Default)]
pub struct Journal {
    origin: Origin,
    started_ms: i64,
    pub named: BTreeMap<PathBuf, Named>,
    pub scan: Option<Snapshot>,
    /// The times, in milliseconds, during which no command ran.
    pub pauses: Vec<Range<i64>>,
}

impl Journal {
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Begin(origin, started_ms) => (self.origin, self.started_ms) = (origin, started_ms),
            Record::Before(path, before) => {
                let first = Named { before, after: None, written: None, precedes_scan: self.scan.is_none() };
                self.named.entry(path.into()).or_insert(first).after = None;
            }
            Record::After(path, after) => {
                if let Some(named) = self.named.get_mut(Path::new(&path)) {
                    (named.written, named.after) = (Some(after.clone()), Some(after));
                }
            }
            Record::Scan(snapshot) => self.scan = Some(snapshot),
            Record::Command => self.named.values_mut().for_each(|named| named.after = None),
        }
    }

    /// Saves the step, if anything changed, and removes the journal's file. The caller holds the store's lock.
    pub fn close(self, id: &str, store: &Store, interrupted: bool) -> Result<Option<Step>> {
        let mut differences = Differences::new();
        let mut failure = None;
        if let Some(before) = &self.scan {
            match scan::again(store, before) {
                Ok(after) => {
                    differences = before.differences(&after, &store.root);
                    self.spare_moved_in(&mut differences, before);
                    store.save(CACHE, &after.into_cache())?;
                }
                // What the file tools changed is still worth a step.
                Err(error) => failure = Some(error),
            }
        }
        let certain = self.add_named(&mut differences, store)?;
        git::fetch(differences.values_mut().map(|(before, _)| before), store)?;
        let changed = differences.into_iter().filter(|(_, (before, after))| before != after || *after == State::Unkept);
        let changes = changed.map(|(path, (before, after))| {
            let author = match () {
                () if certain.contains(path.as_path()) => Author::Agent,
                () if interrupted => Author::Unknown,
                () if !self.named.contains_key(&path) && self.changed_in_a_pause(&path) => Author::Other,
                () => Author::Agent,
            };
            Change { path: path.into_os_string(), before, after, author }
        });
        let step = StoredStep { origin: self.origin.clone(), changes: changes.collect(), undone: false };
        let changed = step.changes.iter().any(|change| change.author != Author::Other);
        if changed {
            store.save_step(id, &step)?;
        }
        std::fs::remove_file(store.dir.join(JOURNALS).join(id))?;
        match failure {
            Some(error) => Err(error.context("What commands changed cannot be undone")),
            None => Ok(changed.then(|| step.summary(id.to_owned()))),
        }
    }

    fn changed_in_a_pause(&self, path: &Path) -> bool {
        // A disk that keeps whole seconds cannot tell, and a folder changes with every file that is put into it.
        let Some(file) = path.symlink_metadata().ok().filter(|file| file.ctime_nsec() != 0) else { return false };
        let born =
            file.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map(|age| age.as_millis() as i64);
        let changed = if file.is_dir() { born } else { Some(file.ctime() * 1000 + file.ctime_nsec() / 1_000_000) };
        changed.is_some_and(|at| {
            self.pauses.iter().any(|pause| pause.start < at && at.saturating_add(CLOCK_SLACK_MS) < pause.end)
        })
    }

    /// A file that is older than the prompt, yet new to the scan, was moved in from where undo could not put it back.
    fn spare_moved_in(&self, differences: &mut Differences, scan: &Snapshot) {
        let mut inodes: Option<HashSet<u64>> = None;
        let created =
            differences.iter_mut().filter(|(_, (before, after))| *before == State::Absent && !after.is_folder());
        for (path, (before, _)) in created {
            let Ok(file) = path.symlink_metadata() else { continue };
            let born = file.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            if born.is_some_and(|born| (born.as_millis() as i64) < self.started_ms - CLOCK_SLACK_MS)
                && !inodes.get_or_insert_with(|| scan.inodes()).contains(&file.ino())
            {
                *before = State::Unkept;
            }
        }
    }

    /// Lays the named paths over what the scans found. Returns those that are as a tool left them.
    fn add_named(&self, differences: &mut Differences, store: &Store) -> Result<HashSet<&Path>> {
        let mut certain = HashSet::new();
        for (path, named) in &self.named {
            let moved_in = differences.get(path).is_some_and(|(before, _)| *before == State::Unkept);
            let scanned = self.scan.as_ref().filter(|_| !named.precedes_scan && !moved_in);
            let before = scanned.and_then(|scan| scan.state(path)).unwrap_or_else(|| named.before.clone());
            let after = match &named.after {
                Some(after) => after.clone(),
                None => state_at(path, store)?,
            };
            if named.written.as_ref() == Some(&after) {
                certain.insert(path.as_path());
            }
            differences.insert(path.clone(), (before, after));
        }
        Ok(certain)
    }
}

/// Whether a folder on the way to `path` has become a link.
pub fn is_behind_link(path: &Path) -> bool {
    !is_known_free_of_links(path) && path.ancestors().skip(1).any(Path::is_symlink)
}

/// As for a scan, nothing is at a path that leads through a link.
pub fn state_at(path: &Path, store: &Store) -> Result<State> {
    if is_behind_link(path) { Ok(State::Absent) } else { State::read(path, store) }
}

/// `path` with the links before its last part resolved.
pub fn location(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        _ => real_path(path),
    }
}

/// Turns the journals that no process holds any more into steps. The caller holds the store's lock.
pub fn recover(store: &Store) -> Result<()> {
    for id in store.list(JOURNALS)? {
        let path = store.dir.join(JOURNALS).join(&id);
        let Some(_held) = File::open(&path).ok().filter(|file| file.try_lock().is_ok()).map(Held) else { continue };
        if store.step(&id).is_some() {
            std::fs::remove_file(&path)?;
            continue;
        }
        let bytes = std::fs::read(&path)?;
        let (mut journal, mut rest) = (Journal::default(), bytes.as_slice());
        // A record that was cut off prepared for something that never happened.
        while let Ok((record, after)) = postcard::take_from_bytes::<Record>(rest) {
            journal.apply(record);
            rest = after;
        }
        journal.close(&id, store, true)?;
    }
    Ok(())
}
