//! Takes a snapshot: one `lstat` a file, in parallel, and a copy only of what neither git nor the store has.

use crate::{
    coverage::{MAX_FILE_BYTES, MAX_IGNORED_FILE_BYTES, Rules},
    git::Repository,
    index::Index,
    snapshot::{Entry, Snapshot, find},
    state::{State, mode},
    store::Store,
};
use anyhow::{Result, ensure};
use std::{
    ffi::OsString,
    fs::Metadata,
    hash::{DefaultHasher, Hash, Hasher},
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

const MAX_ENTRIES: usize = 1_000_000;
/// Of files that one scan has to copy.
const MAX_COPIES: usize = 50_000;
const MAX_COPIED_BYTES: u64 = 512 << 20;
const MAX_THREADS: usize = 8;
/// How far a file's times can lag behind the clock.
pub const CLOCK_SLACK_MS: i64 = 50;

/// The snapshot before a prompt's commands. It fails if the workspace is past the limits.
pub fn first(store: &Store) -> Result<Snapshot> {
    scan(store, &store.cache(), true)
}

/// The snapshot after them, of the same folders as `before`. New files past the limits are not kept.
pub fn again(store: &Store, before: &Snapshot) -> Result<Snapshot> {
    scan(store, before, false)
}

struct Scanner<'a> {
    store: &'a Store,
    known: &'a Snapshot,
    is_first: bool,
    top: &'a Path,
    index: &'a Index,
    started_ms: i64,
    entries: AtomicUsize,
    /// Files that must be copied for the scan to succeed.
    needed: AtomicUsize,
}

struct Folder {
    path: PathBuf,
    rules: Rules,
    /// It would be skipped if git tracked nothing in it.
    ignored: bool,
}

#[derive(Default)]
struct Listing {
    entries: Vec<Entry>,
    folders: Vec<Folder>,
    copies: Vec<Wanted>,
}

/// A file to copy. In the order of its fields, the ones that matter least come last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Wanted {
    optional: bool,
    size: u64,
    path: PathBuf,
    position: usize,
}

fn scan(store: &Store, known: &Snapshot, is_first: bool) -> Result<Snapshot> {
    let (root, started_ms) = (store.root.as_path(), omp_core::id::now_ms());
    let (repository, no_index) = (Repository::around(root), Index::default());
    let (top, index) = repository.as_ref().map_or((root, &no_index), |found| (found.top.as_path(), &found.index));
    let (entries, needed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let scanner = Scanner { store, known, is_first, top, index, started_ms, entries, needed };
    let (mut snapshot, mut copies) = (Snapshot::default(), Vec::new());
    let rules = Rules::above(root, repository.as_ref());
    let mut level = vec![Folder { path: root.to_owned(), rules, ignored: false }];
    while !level.is_empty() {
        let mut next = Vec::new();
        for (folder, listing) in in_parallel(&level, |folder| scanner.list(folder))? {
            let Some(listing) = listing else { continue };
            snapshot.0.insert(folder.path.clone().into_os_string(), listing.entries);
            next.extend(listing.folders);
            copies.extend(listing.copies);
        }
        level = next;
    }
    ensure!(snapshot.folder(root).is_some(), "Cannot read {}", root.display());
    copy(copies, &mut snapshot, &scanner)?;
    Ok(snapshot)
}

fn copy(mut copies: Vec<Wanted>, snapshot: &mut Snapshot, scanner: &Scanner<'_>) -> Result<()> {
    copies.sort_unstable();
    let totals = copies.iter().take(MAX_COPIES).scan(0u64, |total, wanted| {
        *total += wanted.size;
        Some(*total)
    });
    let fitting = totals.take_while(|total| *total <= MAX_COPIED_BYTES).count();
    ensure!(
        !scanner.is_first || copies.get(fitting).is_none_or(|wanted| wanted.optional),
        "{} holds more than {} MiB that git has no copy of, which is too much for undo",
        scanner.store.root.display(),
        MAX_COPIED_BYTES >> 20
    );
    for (wanted, state) in in_parallel(&copies[..fitting], |wanted| State::read(&wanted.path, scanner.store))? {
        if let Some(entries) = wanted.path.parent().and_then(|folder| snapshot.0.get_mut(folder.as_os_str())) {
            entries[wanted.position].state = state;
        }
    }
    Ok(())
}

impl Scanner<'_> {
    /// `None` if the folder cannot be read.
    fn list(&self, folder: &Folder) -> Result<Option<Listing>> {
        let Some(found) = read_folder(&folder.path) else { return Ok(None) };
        let mut rules = folder.rules.clone();
        rules.enter(&folder.path, |name| found.iter().any(|(candidate, _)| candidate == name));
        let known = self.known.folder(&folder.path).unwrap_or_default();
        let mut name_in_git = self.prefix_in_git(&folder.path);
        let (tracked, prefix_length) = (self.index.below(&name_in_git), name_in_git.len());
        let mut listing = Listing { entries: Vec::with_capacity(found.len()), ..Listing::default() };
        for (name, metadata) in found {
            let mut entry = Entry { name, inode: metadata.ino(), stamp: None, state: State::Unkept };
            let earlier = find(known, &entry.name);
            if metadata.is_file() {
                entry.stamp = self.stamp(&metadata);
                name_in_git.truncate(prefix_length);
                name_in_git.extend_from_slice(entry.name.as_encoded_bytes());
                let size = metadata.len();
                if let Some(same) = earlier.filter(|earlier| entry.stamp.is_some() && earlier.stamp == entry.stamp) {
                    entry.state = same.state.clone();
                } else if self.is_first
                    && size <= MAX_FILE_BYTES
                    && let Some(blob) = self.index.blob(tracked, &name_in_git, &metadata)
                    && !rules.converts(&folder.path, &entry.name)
                {
                    entry.state = State::Tracked { mode: mode(&metadata), blob, size };
                } else {
                    let path = folder.path.join(&entry.name);
                    let was_kept = !self.is_first && earlier.is_some_and(|earlier| earlier.state != State::Unkept);
                    let ignored = !was_kept && (folder.ignored || rules.ignores(&path, false));
                    if size <= if ignored { MAX_IGNORED_FILE_BYTES } else { MAX_FILE_BYTES } {
                        let optional = if self.is_first { ignored } else { !was_kept };
                        listing.copies.push(Wanted { optional, size, path, position: listing.entries.len() });
                    }
                }
            } else {
                let path = folder.path.join(&entry.name);
                entry.state = State::without_content(&path, &metadata);
                if metadata.is_dir() {
                    let ignored = folder.ignored || rules.skips_folder(&path);
                    if self.covers(&path, ignored, earlier) {
                        listing.folders.push(Folder { path, rules: rules.clone(), ignored });
                    } else {
                        entry.state = State::Unkept;
                    }
                }
            }
            listing.entries.push(entry);
        }
        self.count(&listing)?;
        Ok(Some(listing))
    }

    fn covers(&self, folder: &Path, ignored: bool, earlier: Option<&Entry>) -> bool {
        // The folder that holds the store holds omp's sessions too.
        if folder.ends_with(".git") || self.store.dir.starts_with(folder) {
            return false;
        }
        match earlier {
            // A command may have changed the ignore rules; both scans must look at the same folders.
            Some(earlier) if !self.is_first => earlier.state != State::Unkept,
            _ => !ignored || !self.index.below(&self.prefix_in_git(folder)).is_empty(),
        }
    }

    fn prefix_in_git(&self, folder: &Path) -> Vec<u8> {
        let mut prefix = folder.strip_prefix(self.top).unwrap_or(folder).as_os_str().as_encoded_bytes().to_vec();
        if !prefix.is_empty() {
            prefix.push(b'/');
        }
        prefix
    }

    fn stamp(&self, file: &Metadata) -> Option<u64> {
        // A second write within the same tick would leave the times as they are. Some disks tick every two seconds.
        let slack = if file.ctime_nsec() == 0 { 2_000 + CLOCK_SLACK_MS } else { CLOCK_SLACK_MS };
        let changed_ms = file.ctime().saturating_mul(1000).saturating_add(file.ctime_nsec() / 1_000_000);
        let mut hasher = DefaultHasher::new();
        [file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec()].hash(&mut hasher);
        (file.ino(), file.len(), file.mode()).hash(&mut hasher);
        (changed_ms < self.started_ms - slack).then(|| hasher.finish())
    }

    fn count(&self, listing: &Listing) -> Result<()> {
        let add = |total: &AtomicUsize, more: usize| total.fetch_add(more, Ordering::Relaxed) + more;
        let root = self.store.root.display();
        let entries = add(&self.entries, listing.entries.len());
        ensure!(entries <= MAX_ENTRIES, "{root} holds more than {MAX_ENTRIES} files, which is too many for undo");
        let needed = add(&self.needed, listing.copies.iter().filter(|wanted| !wanted.optional).count());
        ensure!(
            !self.is_first || needed <= MAX_COPIES,
            "{root} holds more than {MAX_COPIES} files that git has no current copy of, which is too many for undo"
        );
        Ok(())
    }
}

fn read_folder(path: &Path) -> Option<Vec<(OsString, Metadata)>> {
    let mut entries = Vec::new();
    for entry in path.read_dir().ok()? {
        let entry = entry.ok()?;
        entries.push((entry.file_name(), entry));
    }
    entries.sort_unstable_by(|left, right| left.0.cmp(&right.0));
    let mut found = Vec::with_capacity(entries.len());
    for (name, entry) in entries {
        match entry.metadata() {
            Ok(metadata) => found.push((name, metadata)),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(_) => return None,
        }
    }
    Some(found)
}

/// Each item with its result, in no particular order. The first error stops the work.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<(&T, R)>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claimed = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
        let done = claimed.map(|item| work(item).map(|result| (item, result))).collect::<Result<Vec<_>>>();
        done.inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let threads = match items.len() {
        0..4 => 1,
        count => std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(count),
    };
    std::thread::scope(|scope| -> Result<Vec<_>> {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(worker)).collect();
        let mut done = worker()?;
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(done)
    })
}
