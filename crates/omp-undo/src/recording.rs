//! Notes what is needed to take back one prompt, while it runs.

use crate::{
    coverage::{contents, lies_in_build_folder},
    garbage,
    history::{Origin, Step},
    journal::{self, Journal, Record, location, state_at},
    scan,
    state::State,
    store::{Held, JOURNALS, Store},
};
use anyhow::{Context, Result, bail};
use omp_core::{fs, id};
use std::{
    io::Write,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

/// A step in the making. If it is dropped, or the process dies, the next use of the history completes it.
pub struct Recording {
    id: String,
    store: Store,
    file: Held,
    journal: Journal,
    /// Why the workspace cannot be scanned, so that later commands do not try again.
    refusal: Option<String>,
    /// Calls that have not been seen to end, with all that they started.
    running: usize,
}

impl Recording {
    pub(crate) fn begin(store: Store, origin: Origin) -> Result<Self> {
        let _lock = store.lock()?;
        // Later on, this prompt's changes could not be told from those of an interrupted one.
        journal::recover(&store)?;
        let id = format!("{:017}-{}", SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros(), id::random_hex(2));
        let file = Held(fs::lock(&store.dir.join(JOURNALS).join(&id))?);
        let mut recording = Self { id, store, file, journal: Journal::default(), refusal: None, running: 0 };
        recording.note(Record::Begin(origin, id::now_ms()))?;
        Ok(recording)
    }

    /// Keeps the files that a tool is about to write or delete, wherever they are.
    pub fn before_write(&mut self, paths: &[PathBuf]) -> Result<()> {
        self.begin_work();
        for path in self.touched_by(paths) {
            let missing = path.ancestors().skip(1).take_while(|folder| folder.symlink_metadata().is_err());
            for folder in missing {
                self.note(Record::Before(folder.as_os_str().to_owned(), State::Absent))?;
            }
            self.keep(path)?;
        }
        Ok(())
    }

    fn keep(&mut self, path: PathBuf) -> Result<()> {
        // Only the first state counts, so a file is not copied again for each edit.
        let state = if self.journal.named.contains_key(&path) { State::Unkept } else { state_at(&path, &self.store)? };
        self.note(Record::Before(path.into_os_string(), state))
    }

    /// Notes what the tool left, so that undo can tell it from the user's later edits.
    pub fn after_write(&mut self, paths: &[PathBuf]) -> Result<()> {
        self.end_work();
        for path in self.touched_by(paths) {
            for place in path.ancestors() {
                if self.journal.named.get(place).is_some_and(|named| named.after.is_none()) {
                    let state = state_at(place, &self.store)?;
                    self.note(Record::After(place.as_os_str().to_owned(), state))?;
                }
            }
        }
        Ok(())
    }

    /// Call before every command that may change files, with what it is known to delete. The first call scans the
    /// workspace.
    pub fn before_command(&mut self, deleted: &[PathBuf]) -> Result<()> {
        self.begin_work();
        if self.journal.named.values().any(|named| named.after.is_some()) {
            self.note(Record::Command)?;
        }
        if let Some(reason) = &self.refusal {
            bail!("{reason}");
        }
        if self.journal.scan.is_none() {
            let snapshot = scan::first(&self.store).inspect_err(|error| self.refusal = Some(format!("{error:#}")))?;
            self.note(Record::Scan(snapshot))?;
        }
        let is_built = |inside: &Path| lies_in_build_folder(inside) || inside.iter().any(|name| name == ".git");
        let ours =
            deleted.iter().filter(|path| path.strip_prefix(&self.store.root).is_ok_and(|inside| !is_built(inside)));
        let mut uncovered: Vec<_> = ours.flat_map(|path| contents(path).unwrap_or_default()).collect();
        uncovered.retain(|path| self.journal.scan.as_ref().is_some_and(|scan| scan.state(path).is_none()));
        uncovered.into_iter().try_for_each(|path| self.keep(path))
    }

    fn begin_work(&mut self) {
        self.running += 1;
        if let Some(pause) = self.journal.pauses.last_mut() {
            pause.end = pause.end.min(id::now_ms());
        }
    }

    /// Call when a command has ended and left nothing running: what changes from then on is somebody else's work.
    pub fn end_work(&mut self) {
        self.running = self.running.saturating_sub(1);
        if self.running == 0 && self.journal.scan.is_some() {
            self.journal.pauses.push(id::now_ms()..i64::MAX);
        }
    }

    /// Ends the step; `None` if nothing changed.
    pub fn finish(self) -> Result<Option<Step>> {
        let _lock = self.store.lock()?;
        let step = self.journal.close(&self.id, &self.store, false)?;
        // The step is saved. What cannot be collected now is collected next time.
        let _ = garbage::collect_if_due(&self.store);
        Ok(step)
    }

    /// A write goes through a link, while a delete or a move takes the link itself.
    fn touched_by(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let absolute = paths.iter().map(|path| self.store.root.join(path));
        let mut touched: Vec<_> = absolute.flat_map(|path| [location(&path), fs::real_path(&path)]).collect();
        touched.dedup();
        touched
    }

    fn note(&mut self, record: Record) -> Result<()> {
        let bytes = postcard::to_stdvec(&record)?;
        self.journal.apply(record);
        self.file.0.write_all(&bytes).context("Cannot write the undo journal")
    }
}
