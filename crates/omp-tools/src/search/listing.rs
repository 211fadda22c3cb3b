//! The last large walk, kept for as long as no folder in it and no ignore file has changed.

use super::{
    sketch::{Stamp, identify, is_settled},
    walk::Filters,
};
use omp_core::fs;
use parking_lot::Mutex;
use std::{
    fs::FileType,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

/// Fewer are listed anew in no time, and must not push a large listing out.
const MIN_ENTRIES: usize = 1000;
const MAX_ENTRIES: usize = 300_000;

static LAST: Mutex<Option<Arc<Listing>>> = Mutex::new(None);

/// What lay at a path: its device and inode, and its stamp.
type Sighting = (PathBuf, Option<((u64, u64), Stamp)>);

fn sight(path: PathBuf) -> Sighting {
    let found = rustix::fs::stat(&path).ok().map(|stat| identify(&stat));
    (path, found)
}

/// Whether a folder's change time follows its entries, which a network or FUSE mount does not promise.
fn is_on_local_disk(folder: &Path) -> bool {
    const EXT_XFS_BTRFS_TMPFS_OVERLAY_ZFS: [u32; 6] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x794C_7630, 0x2FC1_2FC1];
    cfg!(target_os = "linux")
        && rustix::fs::statfs(folder).is_ok_and(|disk| EXT_XFS_BTRFS_TMPFS_OVERLAY_ZFS.contains(&(disk.f_type as u32)))
}

/// The files in `folder` that say what is ignored.
fn ignore_files(folder: &Path) -> Vec<Sighting> {
    let mut files = vec![sight(folder.join(".gitignore")), sight(folder.join(".ignore"))];
    if folder.join(".git").exists() {
        let git = fs::shared_git_folder(folder).unwrap_or_else(|| fs::git_folder(folder));
        files.push(sight(git.join("info/exclude")));
    }
    files
}

/// What decides the ignored files of `root` from outside it.
fn surroundings(root: &Path) -> Vec<Sighting> {
    let global = ignore::gitignore::gitconfig_excludes_path().map(sight);
    fs::real_path(root).ancestors().flat_map(ignore_files).chain(global).collect()
}

pub struct Listing {
    root: PathBuf,
    filters: Filters,
    started: SystemTime,
    surroundings: Vec<Sighting>,
    /// The folders, and the ignore files in them.
    sightings: Vec<Sighting>,
    pub entries: Vec<(PathBuf, FileType)>,
}

impl Listing {
    /// The kept listing, if a walk would find just the same.
    pub fn current(root: &Path, filters: Filters) -> Option<Arc<Self>> {
        let kept = LAST.lock().clone().filter(|kept| kept.root == root && kept.filters == filters)?;
        let is_same = |(path, found): &Sighting| sight(path.clone()).1 == *found;
        (kept.surroundings == surroundings(root) && kept.sightings.iter().all(is_same)).then_some(kept)
    }

    /// Call before the walk.
    pub fn begin(root: &Path, filters: Filters) -> Option<Mutex<Self>> {
        let (started, sightings) = (SystemTime::now(), vec![sight(root.to_owned())]);
        let begun = || Self {
            root: root.to_owned(),
            filters,
            started,
            surroundings: surroundings(root),
            sightings,
            entries: Vec::new(),
        };
        is_on_local_disk(root).then(begun).map(Mutex::new)
    }

    pub fn add(listing: &Mutex<Self>, path: PathBuf, kind: FileType) {
        let mut sightings = Vec::new();
        if kind.is_dir() {
            sightings = ignore_files(&path);
            // The folder's own stamp tells when one of these appears in it; a link's target can appear unseen.
            sightings.retain(|(file, found)| found.is_some() || file.ends_with("exclude") || file.is_symlink());
            sightings.push(sight(path.clone()));
        }
        let mut listing = listing.lock();
        if listing.entries.len() <= MAX_ENTRIES {
            listing.sightings.extend(sightings);
            listing.entries.push((path, kind));
        }
    }

    /// Call after a walk that met no error.
    pub fn keep(self) {
        let device = |(_, found): &Sighting| found.map(|((device, _), _)| device);
        let is_elsewhere = |it: &Sighting| {
            device(it).is_some() && device(it) != device(&self.sightings[0]) && !is_on_local_disk(&it.0)
        };
        let mut found = self.sightings.iter().chain(&self.surroundings).filter_map(|(_, found)| *found);
        if (MIN_ENTRIES..=MAX_ENTRIES).contains(&self.entries.len())
            && found.all(|(_, stamp)| is_settled(stamp, self.started))
            && !self.sightings.iter().any(is_elsewhere)
        {
            *LAST.lock() = Some(Arc::new(self));
        }
    }
}
