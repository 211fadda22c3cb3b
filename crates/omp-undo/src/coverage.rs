//! Which files a scan covers, and for which of them git's blob is not the file's bytes.

use crate::git::Repository;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use omp_core::fs::read_text;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// Larger files are not kept.
pub const MAX_FILE_BYTES: u64 = 16 << 20;
/// Larger files that git ignores are not kept by a scan.
pub const MAX_IGNORED_FILE_BYTES: u64 = 1 << 20;
/// Up to this many tracked files, those whose line ends git converts are copied too. Above, copying would take too
/// long, and only a file with mixed line ends cannot be rebuilt from its blob.
const SMALL_REPOSITORY: usize = 2_000;

/// What is copied of an ignored folder that a command deletes by name.
const MAX_DELETED_FILES: usize = 5_000;
const MAX_DELETED_BYTES: u64 = 256 << 20;

const ALWAYS_BUILT: &str = "node_modules target __pycache__ .venv venv .tox .mypy_cache .pytest_cache .ruff_cache \
    .gradle .next .nuxt .turbo .parcel-cache .zig-cache";
/// Names that source folders have too. In a repository, its ignore rules say which they are.
const OFTEN_BUILT: &str = "build dist coverage .cache";

/// Whether a folder of this name holds nothing but what a build or an install makes again.
pub fn is_always_built(name: &str) -> bool {
    ALWAYS_BUILT.split(' ').any(|built| built == name)
}

/// Whether a folder of this name usually holds what a build or an install makes again.
fn is_build_folder(name: &str) -> bool {
    is_always_built(name) || OFTEN_BUILT.split(' ').any(|built| built == name)
}

/// Whether any part of a relative path is a folder that a build or an install usually makes again.
pub fn lies_in_build_folder(path: impl AsRef<Path>) -> bool {
    path.as_ref().iter().any(|name| name.to_str().is_some_and(is_build_folder))
}

/// The ignore rules and attributes that hold in one folder, outermost first.
#[derive(Clone, Default)]
pub struct Rules {
    ignored: Vec<Arc<Gitignore>>,
    converted: Vec<Arc<Gitignore>>,
    in_repository: bool,
    copies_line_ends: bool,
}

impl Rules {
    /// The rules that `root` inherits.
    pub fn above(root: &Path, repository: Option<&Repository>) -> Self {
        let Some(repository) = repository else { return Self::default() };
        let copies_line_ends = repository.index.entries.len() <= SMALL_REPOSITORY;
        let mut rules = Self { in_repository: true, copies_line_ends, ..Self::default() };
        let top = &repository.top;
        repository.ignore_files.iter().for_each(|file| rules.add_ignores(top, file));
        repository.attribute_files.iter().for_each(|file| rules.add_attributes(top, file));
        if repository.autocrlf && copies_line_ends {
            rules.converted.extend(matcher(top, ["*"]));
        }
        let between: Vec<_> = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
        for folder in between.into_iter().rev() {
            rules.enter(folder, |_| true);
        }
        rules
    }

    /// Adds the rules of `folder`. `holds` says whether it has a file of that name.
    pub fn enter(&mut self, folder: &Path, holds: impl Fn(&str) -> bool) {
        if holds(".gitignore") {
            self.add_ignores(folder, &folder.join(".gitignore"));
        }
        if self.in_repository && holds(".gitattributes") {
            self.add_attributes(folder, &folder.join(".gitattributes"));
        }
    }

    fn add_ignores(&mut self, folder: &Path, file: &Path) {
        self.ignored.extend(matcher(folder, read_text(file).ok().flatten().unwrap_or_default().lines()));
    }

    fn add_attributes(&mut self, folder: &Path, file: &Path) {
        let line_ends = self.copies_line_ends;
        let converts = |attribute: &str| match attribute.split_once('=').map_or(attribute, |(name, _)| name) {
            "filter" | "ident" | "working-tree-encoding" => true,
            "text" | "eol" | "crlf" => line_ends,
            _ => false,
        };
        let text = read_text(file).ok().flatten().unwrap_or_default();
        let patterns = text.lines().filter_map(|line| {
            let mut words = line.split_whitespace();
            let pattern = words.next()?;
            // A macro or a quoted pattern could apply to any file.
            let pattern = if pattern.starts_with("[attr]") || pattern.starts_with('"') { "*" } else { pattern };
            words.any(converts).then_some(pattern)
        });
        self.converted.extend(matcher(folder, patterns));
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.ignored.iter().rev().map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    pub fn skips_folder(&self, path: &Path) -> bool {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let built = if self.in_repository { is_always_built(name) } else { is_build_folder(name) };
        built || self.ignores(path, true)
    }

    /// Whether the file `name` in `folder` may differ from its blob in a way that cannot be reversed.
    pub fn converts(&self, folder: &Path, name: &std::ffi::OsStr) -> bool {
        self.converted.iter().any(|rules| rules.matched(folder.join(name), false).is_ignore())
    }
}

fn matcher<'a>(folder: &Path, patterns: impl IntoIterator<Item = &'a str>) -> Option<Arc<Gitignore>> {
    let mut builder = GitignoreBuilder::new(folder);
    for pattern in patterns {
        // Git passes over a pattern that is not valid, too.
        let _ = builder.add_line(None, pattern);
    }
    builder.build().ok().filter(|built| !built.is_empty()).map(Arc::new)
}

/// Why undo cannot keep all that lies at a path.
pub enum Excess {
    File(PathBuf),
    Total,
}

/// `path` and all below it but build folders, folders before what is in them.
pub fn contents(path: &Path) -> Result<Vec<PathBuf>, Excess> {
    let is_built = |name: &std::ffi::OsStr| name == ".git" || lies_in_build_folder(name);
    let mut walk = ignore::WalkBuilder::new(path);
    walk.standard_filters(false).filter_entry(move |entry| !is_built(entry.file_name()));
    let (mut paths, mut bytes) = (Vec::new(), 0);
    if path.is_symlink() {
        return Ok(vec![path.to_owned()]);
    }
    for entry in walk.build().flatten() {
        let size = entry.metadata().map_or(0, |metadata| metadata.len());
        bytes += size;
        if size > MAX_FILE_BYTES {
            return Err(Excess::File(entry.into_path()));
        } else if paths.len() == MAX_DELETED_FILES || bytes > MAX_DELETED_BYTES {
            return Err(Excess::Total);
        }
        paths.push(entry.into_path());
    }
    Ok(paths)
}
