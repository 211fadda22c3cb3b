//! File operations that never leave half a file and never block on one that is not regular.

use anyhow::{Context, Result};
use rustix::fs::{Access, OFlags};
use std::{
    fs::{DirBuilder, File, OpenOptions, Permissions},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::{Component, Path, PathBuf},
};

/// The largest file of settings or instructions that is read.
const MAX_TEXT_BYTES: u64 = 16 << 20;
const MAX_LINK_DEPTH: usize = 40;

/// Opens a file for reading, with its size. A folder, FIFO, socket or device is an error.
pub fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    let file = OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder"));
    }
    if !metadata.is_file() {
        return Err(io::Error::other("it is a FIFO, socket or device, not a regular file"));
    }
    Ok((file, metadata.len()))
}

/// The text of a file that people write, with `\n` line ends and no BOM; `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let read = || -> io::Result<Vec<u8>> {
        let (mut file, size) = open_regular(path)?;
        if size > MAX_TEXT_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MiB", MAX_TEXT_BYTES >> 20)));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    match read() {
        Ok(bytes) => Ok(Some(crate::text::decode_lines(&bytes))),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("Cannot read {}", path.display())),
    }
}

/// Removes `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    clean
}

/// Whether one look shows that no part of `path` is a link. Resolving a path costs a system call for each part.
pub fn is_known_free_of_links(path: &Path) -> bool {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, Mode, ResolveFlags, openat2};
        let opened = openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS);
        matches!(opened, Ok(_) | Err(rustix::io::Errno::NOENT))
    }
    #[cfg(not(target_os = "linux"))]
    {
        let _ = path;
        false
    }
}

/// The path with links resolved, also where its end does not exist yet or is a dangling link.
pub fn real_path(path: &Path) -> PathBuf {
    fn resolve(path: &Path, links_left: usize) -> PathBuf {
        if let Ok(real) = path.canonicalize() {
            return real;
        }
        let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else {
            return path.to_owned();
        };
        let parent = resolve(parent, links_left);
        match parent.join(last).read_link() {
            Ok(target) if links_left > 0 => resolve(&parent.join(target), links_left - 1),
            _ => normalize(&parent.join(last)),
        }
    }
    let is_direct = path.is_absolute() && path.components().all(|part| part != Component::ParentDir);
    if is_direct && is_known_free_of_links(path) { normalize(path) } else { resolve(path, MAX_LINK_DEPTH) }
}

/// The nearest folder at or above `dir` that holds `.git`.
pub fn repository_root(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| folder.join(".git").exists())
}

/// The folder with the `HEAD` of the checkout at `root`. In a linked worktree, `.git` is a file that names it.
pub fn git_folder(root: &Path) -> PathBuf {
    let link = read_text(&root.join(".git")).ok().flatten();
    root.join(link.as_deref().and_then(|link| link.strip_prefix("gitdir:")).map_or(".git", str::trim))
}

/// The git folder that the linked worktree at `root` shares with the others of its repository.
pub fn shared_git_folder(root: &Path) -> Option<PathBuf> {
    let own = git_folder(root);
    Some(own.join(read_text(&own.join("commondir")).ok()??.trim()))
}

pub fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
        .with_context(|| format!("Cannot create {}", dir.display()))
}

/// Opens an owner-only file for reading and appending, making it and its folders if need be.
pub fn create_private(path: &Path) -> Result<File> {
    create_private_dir(path.parent().unwrap_or(path))?;
    let opened = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path);
    opened.with_context(|| format!("Cannot write {}", path.display()))
}

pub fn private_temp_dir() -> Result<tempfile::TempDir> {
    let made = tempfile::Builder::new().prefix("omp-").permissions(Permissions::from_mode(0o700)).tempdir();
    made.context("Cannot create a temporary folder")
}

/// Holds an exclusive lock, across processes, until the returned file is dropped.
pub fn lock(path: &Path) -> Result<File> {
    let file = create_private(path)?;
    file.lock().with_context(|| format!("Cannot lock {}", path.display()))?;
    Ok(file)
}

/// Leaves the old content or the new, never a part. Links, mode and owner stay.
pub fn write_atomic(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, content, 0o666).with_context(|| format!("Cannot write {}", path.display()))
}

/// [`write_atomic`] for omp's own state: a new file and its folders are owner-only.
pub fn write_private(path: &Path, content: &[u8]) -> Result<()> {
    create_private_dir(path.parent().unwrap_or(path))?;
    replace(path, content, 0o600).with_context(|| format!("Cannot write {}", path.display()))
}

fn replace(path: &Path, content: &[u8], new_mode: u32) -> io::Result<()> {
    let target = real_path(path);
    let folder = target.parent().unwrap_or(&target);
    let old = target.metadata().ok();
    match &old {
        Some(old) if !old.is_file() => return Err(io::Error::other("it is not a regular file")),
        // A rename would get past the write protection of the file itself.
        Some(_) => rustix::fs::access(&target, Access::WRITE_OK)?,
        None => std::fs::create_dir_all(folder)?,
    }
    let mode = if old.is_some() { 0o600 } else { new_mode };
    let mut staged =
        tempfile::Builder::new().prefix(".omp-").permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    staged.as_file_mut().write_all(content)?;
    if let Some(old) = old {
        if old.nlink() > 1 {
            // A rename would part the hard links. Staging showed that the space is there; free it and write in place.
            drop(staged);
            let mut file = OpenOptions::new().write(true).open(&target)?;
            file.write_all(content)?;
            return file.set_len(content.len() as u64);
        }
        // Only root can give a file away; anyone else becomes its owner, as in any editor.
        let _ = std::os::unix::fs::fchown(staged.as_file(), Some(old.uid()), Some(old.gid()));
        staged.as_file().set_permissions(old.permissions())?;
    }
    staged.persist(&target)?;
    Ok(())
}
