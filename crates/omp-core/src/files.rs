//! The one writer through which tools change the user's files.

use crate::fs;
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use parking_lot::Mutex;
use std::{
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

/// Files past this size are not loaded whole, and so cannot be edited.
pub const MAX_LOADED_BYTES: u64 = 256 << 20;

/// A file's text before and after a change; `None` where it does not exist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileDiff {
    pub path: PathBuf,
    pub before: Option<Arc<str>>,
    pub after: Option<Arc<str>>,
}

impl FileDiff {
    /// The hunks of a unified diff, without file headers.
    pub fn unified(&self) -> String {
        let (before, after) = (self.before.as_deref().unwrap_or(""), self.after.as_deref().unwrap_or(""));
        crate::text::unified_diff(before, after)
    }
}

/// One file of a change. `expected` is what was read; `None` on either side means no file.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    pub expected: Option<Vec<u8>>,
    pub content: Option<Vec<u8>>,
    /// For a moved file, where its permissions come from.
    pub moved_from: Option<PathBuf>,
}

/// An editor that holds the current text of files, saved or not.
#[async_trait]
pub trait Buffers: Send + Sync {
    /// `None` leaves the file to the disk.
    async fn read(&self, path: &Path) -> Option<String>;

    /// `Ok(false)` leaves the write to the disk.
    async fn write(&self, path: &Path, text: &str) -> Result<bool>;
}

#[derive(Default)]
pub struct Files {
    turn: tokio::sync::Mutex<()>,
    buffers: Mutex<Option<Arc<dyn Buffers>>>,
}

impl Files {
    pub fn use_buffers(&self, buffers: Arc<dyn Buffers>) {
        *self.buffers.lock() = Some(buffers);
    }

    fn buffers(&self) -> Option<Arc<dyn Buffers>> {
        self.buffers.lock().clone()
    }

    /// The whole of a regular file, or `None` if there is none.
    pub async fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let on_disk = read_disk(path)?;
        // An editor would hand back a lossy decoding of anything but UTF-8.
        if let Some(buffers) = self.buffers()
            && on_disk.as_deref().is_none_or(|bytes| str::from_utf8(bytes).is_ok())
            && let Some(text) = buffers.read(path).await
        {
            return Ok(Some(text.into_bytes()));
        }
        Ok(on_disk)
    }

    /// Makes all of the changes or none, and none if a file is no longer what was read.
    pub async fn commit(&self, changes: &[Change]) -> Result<()> {
        let _turn = self.turn.lock().await;
        for change in changes {
            if self.read(&change.path).await? != change.expected {
                bail!(
                    "{} changed while the edit was prepared; nothing was written. Read it again.",
                    change.path.display()
                );
            }
            if self.has_unseen_typing(change).await {
                bail!(
                    "{} is not UTF-8 and differs in the user's editor; nothing was written. Ask them to save it.",
                    change.path.display()
                );
            }
        }
        // Removals go last, so that a move interrupted by a crash leaves two copies and not none.
        let mut ordered: Vec<_> = changes.iter().collect();
        ordered.sort_by_key(|change| change.content.is_none());
        for (done, change) in ordered.iter().enumerate() {
            let Err(error) = self.put(&change.path, change.content.as_deref(), change.moved_from.as_deref()).await
            else {
                continue;
            };
            for made in ordered[..done].iter().rev() {
                let restored = self.put(&made.path, made.expected.as_deref(), None).await;
                restored.with_context(|| format!("{error:#}; and {} keeps its new text", made.path.display()))?;
            }
            bail!("{error:#}. No file was changed.");
        }
        Ok(())
    }

    /// Whether the editor holds other text than the disk, for a file that is changed on the disk alone. The two may
    /// decode it differently, so only ASCII is compared.
    async fn has_unseen_typing(&self, change: &Change) -> bool {
        let (Some(buffers), Some(on_disk)) = (self.buffers(), &change.expected) else { return false };
        if str::from_utf8(on_disk).is_ok() {
            return false;
        }
        let ascii = |text: &str| text.replace(|c: char| !c.is_ascii() || c == '\r', "");
        let buffer = buffers.read(&change.path).await.filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
        buffer.is_some_and(|buffer| ascii(&buffer) != ascii(&crate::text::decode(on_disk)))
    }

    async fn put(&self, path: &Path, content: Option<&[u8]>, moved_from: Option<&Path>) -> Result<()> {
        let Some(content) = content else {
            return std::fs::remove_file(path).with_context(|| format!("Cannot remove {}", path.display()));
        };
        if let (Some(buffers), Ok(text)) = (self.buffers(), str::from_utf8(content))
            && buffers.write(path, text).await?
        {
            return Ok(());
        }
        fs::write_atomic(path, content)?;
        if let Some(source) = moved_from.and_then(|source| source.metadata().ok()) {
            std::fs::set_permissions(path, source.permissions())?;
        }
        Ok(())
    }
}

fn read_disk(path: &Path) -> Result<Option<Vec<u8>>> {
    let (mut file, size) = match fs::open_regular(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.with_context(|| format!("Cannot read {}", path.display()))?,
    };
    if size > MAX_LOADED_BYTES {
        bail!("{} has {size} bytes; the limit for changing a file is {MAX_LOADED_BYTES}", path.display());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.read_to_end(&mut bytes).with_context(|| format!("Cannot read {}", path.display()))?;
    Ok(Some(bytes))
}
