//! The versions of files that the model has been shown, and the tags that name them.

use omp_core::fs::real_path;
use parking_lot::Mutex;
use std::{
    collections::{HashMap, VecDeque},
    path::{Path, PathBuf},
    sync::Arc,
};
use xxhash_rust::xxh3::xxh3_64;

/// Larger files are streamed, and get no tag.
pub const MAX_TAGGED_BYTES: u64 = 4 << 20;
/// Old text serves only to follow lines that have moved, so little of it is kept.
const MAX_KEPT_BYTES: usize = 8 << 20;
const MAX_KEPT_VERSIONS: usize = 256;

/// A tag depends on the text alone, so it still holds after a session is resumed.
pub fn tag_of(text: &str) -> u16 {
    xxh3_64(text.as_bytes()) as u16
}

pub fn header(shown_path: &str, tag: u16) -> String {
    format!("[{shown_path}#{tag:04X}]")
}

/// Reads `[path#TAG]`.
pub fn parse_header(line: &str) -> Option<(&str, u16)> {
    let (path, tag) = line.trim().strip_prefix('[')?.strip_suffix(']')?.rsplit_once('#')?;
    let tag = u16::from_str_radix(tag, 16).ok().filter(|_| tag.len() == 4)?;
    Some((path, tag))
}

#[derive(Default)]
pub struct Snapshots(Mutex<State>);

#[derive(Default)]
struct State {
    /// The digest of each file as the model last knew it; `None` for one that is too large or not text.
    known: HashMap<PathBuf, Option<u64>>,
    /// Oldest first.
    versions: VecDeque<Version>,
}

struct Version {
    path: PathBuf,
    tag: u16,
    text: Arc<str>,
}

impl Snapshots {
    /// The tag of a version that the model has read or made.
    pub fn record(&self, path: &Path, text: &Arc<str>) -> u16 {
        self.store(path, text, true)
    }

    /// The tag of a version that the model only glimpses, which gives it no right to overwrite the file.
    pub fn glimpse(&self, path: &Path, text: &Arc<str>) -> u16 {
        self.store(path, text, false)
    }

    fn store(&self, path: &Path, text: &Arc<str>, is_known: bool) -> u16 {
        let (path, digest) = (real_path(path), xxh3_64(text.as_bytes()));
        let tag = digest as u16;
        let mut state = self.0.lock();
        if is_known {
            state.known.insert(path.clone(), Some(digest));
        }
        state.versions.retain(|version| version.tag != tag || version.path != path);
        state.versions.push_back(Version { path, tag, text: text.clone() });
        let mut bytes: usize = state.versions.iter().map(|version| version.text.len()).sum();
        while bytes > MAX_KEPT_BYTES || state.versions.len() > MAX_KEPT_VERSIONS {
            let Some(oldest) = state.versions.pop_front() else { break };
            bytes -= oldest.text.len();
        }
        tag
    }

    pub fn find(&self, path: &Path, tag: u16) -> Option<Arc<str>> {
        let path = real_path(path);
        let state = self.0.lock();
        state.versions.iter().find(|version| version.tag == tag && version.path == path).map(|found| found.text.clone())
    }

    pub fn any_version(&self, test: impl Fn(&str) -> bool) -> bool {
        self.0.lock().versions.iter().any(|version| test(&version.text))
    }

    /// Whether the model knows the file with another text than this; `None` if it has not read it in this run.
    pub fn is_stale(&self, path: &Path, text: &str) -> Option<bool> {
        let path = real_path(path);
        self.0.lock().known.get(&path).map(|digest| digest.is_some_and(|digest| digest != xxh3_64(text.as_bytes())))
    }

    /// The model has read a file that gets no tag, so what it knew before no longer counts against it.
    pub fn record_untagged(&self, path: &Path) {
        self.0.lock().known.insert(real_path(path), None);
    }

    pub fn forget(&self, path: &Path) {
        let path = real_path(path);
        self.0.lock().known.remove(&path);
    }
}
