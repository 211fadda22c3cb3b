//! Moves files from one side of a step to the other, sparing whatever changed since.

use crate::{
    journal::is_behind_link,
    state::{Author, Change, Digest, State},
    store::Store,
};
use anyhow::{Result, anyhow, bail, ensure};
use omp_core::text::{count, is_binary};
use std::{
    fmt,
    fs::{self, Permissions},
    io::{ErrorKind, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

const CHANGED_SINCE: &str = "it was changed again later";
/// How many paths of each kind an outcome shows.
const SHOWN: usize = 20;
const OWNER_ALL: u32 = 0o700;

/// What an undo or a redo did. Paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub restored: Vec<PathBuf>,
    /// What was left as it is, and why.
    pub conflicts: Vec<(PathBuf, String)>,
    /// What somebody else saved during the prompt.
    spared: Vec<PathBuf>,
    root: PathBuf,
    guessed: bool,
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A file's name could hold terminal escapes.
        let name = |path: &Path| {
            path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().replace(char::is_control, "\u{fffd}")
        };
        let list = |lines: Vec<String>| {
            let more = lines.len().checked_sub(SHOWN).filter(|more| *more > 0).map(|more| format!("and {more} more"));
            lines.into_iter().take(SHOWN).chain(more).collect::<Vec<_>>().join("\n  ")
        };
        if self.restored.is_empty() {
            write!(out, "Nothing was restored.")?;
        } else {
            let paths = list(self.restored.iter().map(|path| name(path)).collect());
            write!(out, "Restored {}:\n  {paths}", count(self.restored.len(), "path"))?;
        }
        if !self.conflicts.is_empty() {
            let paths = list(self.conflicts.iter().map(|(path, reason)| format!("{}: {reason}", name(path))).collect());
            write!(out, "\nLeft {} alone:\n  {paths}", count(self.conflicts.len(), "conflict"))?;
        }
        if !self.spared.is_empty() {
            let paths = list(self.spared.iter().map(|path| name(path)).collect());
            write!(out, "\nKept, since no command ran when they were last saved:\n  {paths}")?;
        }
        if self.guessed {
            write!(
                out,
                "\nThat prompt was cut off, so edits made after it may be among these. Redo brings them back."
            )?;
        }
        Ok(())
    }
}

/// One path's way from one side of a step to the other.
struct Move<'a> {
    path: &'a Path,
    from: &'a State,
    to: &'a State,
    may_delete: bool,
    /// Whether anything was changed, or why the path is left.
    progress: Result<bool>,
}

pub fn restore(changes: &[Change], undo: bool, store: &Store) -> Outcome {
    let mut moves = Vec::new();
    let (others, changes): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.author == Author::Other);
    for change in changes {
        let (from, to) = if undo { (&change.after, &change.before) } else { (&change.before, &change.after) };
        let progress = match change.before == State::Unkept || change.after == State::Unkept {
            true => Err(anyhow!("undo has no copy of it: it is too large, or came from a place that is not covered")),
            false => Ok(false),
        };
        moves.push(Move {
            path: Path::new(&change.path),
            from,
            to,
            may_delete: !(undo && change.author == Author::Unknown),
            progress,
        });
    }
    // Folders are opened up from the outside in and emptied from the inside out, then filled and closed likewise.
    moves.iter_mut().for_each(|next| next.attempt(Move::open_folder));
    moves.iter_mut().rev().for_each(|next| next.attempt(|next| next.clear(store)));
    moves.iter_mut().for_each(|next| next.attempt(|next| next.place(store)));
    moves.iter_mut().rev().for_each(|next| next.attempt(Move::close_folder));
    let mut outcome = Outcome {
        root: store.root.clone(),
        spared: others.iter().map(|change| change.path.clone().into()).collect(),
        ..Outcome::default()
    };
    for Move { path, may_delete, progress, .. } in moves {
        match progress {
            Ok(false) => {}
            Ok(true) => {
                outcome.restored.push(path.to_owned());
                outcome.guessed |= !may_delete;
            }
            Err(reason) => outcome.conflicts.push((path.to_owned(), format!("{reason:#}"))),
        }
    }
    outcome
}

impl Move<'_> {
    fn attempt(&mut self, action: impl FnOnce(&Self) -> Result<bool>) {
        if let Ok(&changed) = self.progress.as_ref() {
            self.progress = action(self).map(|now| changed || now);
        }
    }

    fn current(&self, store: &Store) -> Result<State> {
        ensure!(!is_behind_link(self.path), "a folder above it has become a link");
        State::read(self.path, store)
    }

    /// Starts a change of a folder's mode, unless that was changed again.
    fn open_folder(&self) -> Result<bool> {
        let (State::Folder { mode: from }, State::Folder { mode: to }) = (self.from, self.to) else { return Ok(false) };
        let folder = self.path.symlink_metadata().ok().filter(|folder| folder.is_dir() && !is_behind_link(self.path));
        match folder.map(|folder| crate::state::mode(&folder)) {
            Some(mode) if mode == *to => Ok(false),
            Some(mode) if mode == *from => set_mode(self.path, to | OWNER_ALL),
            _ => bail!(CHANGED_SINCE),
        }
    }

    fn close_folder(&self) -> Result<bool> {
        match (self.to, &self.progress) {
            (State::Folder { mode }, Ok(true)) => set_mode(self.path, *mode),
            _ => Ok(false),
        }
    }

    /// Whether what is there must go first; a file simply replaces a file.
    fn must_clear(&self) -> bool {
        !matches!(
            (self.from, self.to),
            (State::Absent, _)
                | (State::File { .. }, State::File { .. })
                | (State::Folder { .. }, State::Folder { .. })
        )
    }

    fn clear(&self, store: &Store) -> Result<bool> {
        if !self.must_clear() {
            return Ok(false);
        }
        let current = self.current(store)?;
        if current == State::Absent || current == *self.to {
            return Ok(false);
        }
        ensure!(current == *self.from || (current.is_folder() && self.from.is_folder()), CHANGED_SINCE);
        ensure!(self.may_delete, "the prompt was cut off, so it is not certain that the prompt made it");
        if let Some(content) = self.to.content() {
            // Nothing goes unless what replaces it is at hand.
            store.get(&content)?;
        }
        match if current.is_folder() { fs::remove_dir(self.path) } else { fs::remove_file(self.path) } {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => bail!("it holds other files"),
            removed => Ok(removed.map(|()| true)?),
        }
    }

    fn place(&self, store: &Store) -> Result<bool> {
        if *self.to == State::Absent || (self.from.is_folder() && self.to.is_folder()) {
            return Ok(false);
        }
        let current = self.current(store)?;
        if current == *self.to || (current.is_folder() && self.to.is_folder()) {
            return Ok(false);
        }
        if let (
            State::File { mode: from_mode, content: from },
            State::File { mode: current_mode, content: now },
            State::File { mode: to_mode, content: to },
        ) = (self.from, &current, self.to)
        {
            let mode = if current_mode == from_mode { *to_mode } else { *current_mode };
            return write(self.path, &merge(from, now, to, store)?, mode);
        }
        ensure!(current == State::Absent, CHANGED_SINCE);
        ensure!(*self.from == State::Absent || self.must_clear(), "it was deleted later");
        fs::create_dir_all(self.path.parent().unwrap_or(self.path))?;
        match self.to {
            State::File { mode, content } => write(self.path, &store.get(content)?, *mode),
            State::Link(target) => Ok(std::os::unix::fs::symlink(target, self.path).map(|()| true)?),
            State::Folder { .. } => Ok(fs::create_dir(self.path).map(|()| true)?),
            State::Absent | State::Tracked { .. } | State::Unkept => bail!("undo has no copy of it"),
        }
    }
}

/// The bytes of `now` with the change between `from` and `to` made in them.
fn merge(from: &Digest, now: &Digest, to: &Digest, store: &Store) -> Result<Vec<u8>> {
    if now == from || now == to {
        return store.get(to);
    }
    if from == to {
        return store.get(now);
    }
    let (from, now, to) = (store.get(from)?, store.get(now)?, store.get(to)?);
    ensure!(![&from, &now, &to].iter().any(|bytes| is_binary(bytes)), CHANGED_SINCE);
    diffy::merge_bytes(&from, &now, &to).map_err(|_| anyhow!("the same lines were changed again later"))
}

/// Replaces by renaming, which unlike a tool's write goes through no link, hard or symbolic, and past a read-only mode.
fn write(path: &Path, bytes: &[u8], mode: u32) -> Result<bool> {
    let mut staged = tempfile::Builder::new().prefix(".omp-").tempfile_in(path.parent().unwrap_or(path))?;
    staged.write_all(bytes)?;
    if let Ok(old) = path.symlink_metadata() {
        // Only root can give a file away.
        let _ = std::os::unix::fs::fchown(staged.as_file(), Some(old.uid()), Some(old.gid()));
    }
    staged.as_file().set_permissions(Permissions::from_mode(mode))?;
    staged.persist(path)?;
    Ok(true)
}

fn set_mode(path: &Path, mode: u32) -> Result<bool> {
    fs::set_permissions(path, Permissions::from_mode(mode))?;
    Ok(true)
}
