//! What lies at a path, and how that changed.

use crate::{coverage::MAX_FILE_BYTES, store::Store};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::{
    ffi::OsString,
    fs::Metadata,
    io::{ErrorKind, Read},
    os::unix::fs::MetadataExt,
    path::Path,
};

/// The SHA-256 of a file's bytes.
pub type Digest = [u8; 32];
pub type BlobId = [u8; 20];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    Absent,
    File {
        mode: u32,
        content: Digest,
    },
    /// A file whose bytes git has. Only snapshots hold these: a step gets its own copy.
    Tracked {
        mode: u32,
        blob: BlobId,
        size: u64,
    },
    Link(OsString),
    Folder {
        mode: u32,
    },
    /// Something is there, and undo has no copy of it.
    Unkept,
}

impl State {
    /// What is at `path` now, without following a link there. A file is copied into `store`.
    pub fn read(path: &Path, store: &Store) -> Result<Self> {
        let metadata = match path.symlink_metadata() {
            Ok(metadata) => metadata,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Self::Absent);
            }
            Err(_) => return Ok(Self::Unkept),
        };
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Ok(Self::without_content(path, &metadata));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        let opened = omp_core::fs::open_regular(path);
        match opened.and_then(|(file, _)| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(size) if size as u64 <= MAX_FILE_BYTES => {
                let content = store.put(&bytes).with_context(|| format!("Cannot keep a copy of {}", path.display()))?;
                Ok(Self::File { mode: mode(&metadata), content })
            }
            _ => Ok(Self::Unkept),
        }
    }

    pub fn without_content(path: &Path, metadata: &Metadata) -> Self {
        if metadata.is_dir() {
            Self::Folder { mode: mode(metadata) }
        } else if metadata.is_symlink() {
            path.read_link().map_or(Self::Unkept, |target| Self::Link(target.into_os_string()))
        } else {
            Self::Unkept
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn content(&self) -> Option<Digest> {
        if let Self::File { content, .. } = self { Some(*content) } else { None }
    }
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// Absolute, with no link before its last part.
    pub path: OsString,
    pub before: State,
    pub after: State,
    pub author: Author,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Author {
    Agent,
    /// It was noticed only after omp had been killed, so it may be the user's own.
    Unknown,
    /// The file was last written while no command ran.
    Other,
}
