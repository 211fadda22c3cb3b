//! One workspace's folder of copies, steps and journals.

use crate::{
    history::{Origin, Step},
    snapshot::Snapshot,
    state::{Author, Change, Digest},
};
use anyhow::{Context, Result, ensure};
use omp_core::{fs, id};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

/// The folder for this layout and encoding. A change to any stored type needs a new one.
const FORMAT: &str = "v1";
pub const OBJECTS: &str = "objects";
pub const STEPS: &str = "steps";
pub const JOURNALS: &str = "journals";
/// The last scan's copied files, so that the next need not read them again.
pub const CACHE: &str = "cache";
/// Held shared by everyone who uses copies, and alone to delete some.
pub const USE_LOCK: &str = "use.lock";

#[derive(Serialize, Deserialize)]
pub struct StoredStep {
    pub origin: Origin,
    /// Folders come before what is in them.
    pub changes: Vec<Change>,
    pub undone: bool,
}

impl StoredStep {
    pub fn summary(self, id: String) -> Step {
        let paths = self
            .changes
            .into_iter()
            .filter(|change| change.author != Author::Other)
            .map(|change| change.path.into())
            .collect();
        Step { id, origin: self.origin, paths, undone: self.undone }
    }
}

/// A locked file. It unlocks by itself, as closing would not while a child that has just been forked shares it.
pub struct Held(pub File);

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub struct Store {
    pub dir: PathBuf,
    /// The workspace, with links resolved.
    pub root: PathBuf,
    /// The bytes of the copies made through this value.
    pub added: AtomicU64,
    pub usage: Held,
}

impl Store {
    pub fn dir_for(base: &Path, root: &Path) -> PathBuf {
        let key = id::sha256_hex(fs::real_path(root).as_os_str().as_encoded_bytes());
        fs::real_path(base).join(FORMAT).join(&key[..32])
    }

    pub fn open(base: &Path, root: &Path) -> Result<Self> {
        let dir = Self::dir_for(base, root);
        let usage = fs::create_private(&dir.join(USE_LOCK))?;
        usage.lock_shared().with_context(|| format!("Cannot lock {}", dir.display()))?;
        for folder in [OBJECTS, STEPS, JOURNALS] {
            fs::create_private_dir(&dir.join(folder))?;
        }
        Ok(Self { dir, root: fs::real_path(root), added: AtomicU64::new(0), usage: Held(usage) })
    }

    /// Held to make or change steps and journals.
    pub fn lock(&self) -> Result<Held> {
        fs::lock(&self.dir.join("steps.lock")).map(Held)
    }

    pub fn object(&self, content: &Digest) -> PathBuf {
        self.dir.join(OBJECTS).join(id::hex(content))
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Digest> {
        let content = digest(bytes);
        let path = self.object(&content);
        // A power cut can leave a copy short.
        if !path.metadata().is_ok_and(|kept| kept.len() == bytes.len() as u64) {
            let mut staged = tempfile::NamedTempFile::new_in(self.dir.join(OBJECTS))?;
            staged.write_all(bytes)?;
            staged.persist(path)?;
            self.added.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        }
        Ok(content)
    }

    pub fn get(&self, content: &Digest) -> Result<Vec<u8>> {
        let bytes = std::fs::read(self.object(content)).context("undo's copy of it is missing")?;
        ensure!(digest(&bytes) == *content, "undo's copy of it is damaged");
        Ok(bytes)
    }

    /// The names in one of the store's folders, sorted; for steps and journals that is oldest first.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let folder = self.dir.join(folder);
        let entries = folder.read_dir().with_context(|| format!("Cannot read {}", folder.display()))?;
        let mut names: Vec<_> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        Ok(names)
    }

    pub fn step(&self, id: &str) -> Option<StoredStep> {
        let is_id = id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        is_id.then(|| self.load(Path::new(STEPS).join(id))).flatten()
    }

    pub fn save_step(&self, id: &str, step: &StoredStep) -> Result<()> {
        self.save(Path::new(STEPS).join(id), step)
    }

    pub fn cache(&self) -> Snapshot {
        self.load(CACHE).unwrap_or_default()
    }

    /// `None` if the file is missing or damaged.
    pub fn load<T: DeserializeOwned>(&self, name: impl AsRef<Path>) -> Option<T> {
        postcard::from_bytes(&std::fs::read(self.dir.join(name)).ok()?).ok()
    }

    pub fn save(&self, name: impl AsRef<Path>, value: &impl Serialize) -> Result<()> {
        fs::write_private(&self.dir.join(name), &postcard::to_stdvec(value)?)
    }
}

fn digest(bytes: &[u8]) -> Digest {
    let mut content = [0; 32];
    content.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref());
    content
}
