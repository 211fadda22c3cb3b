//! Targets that name a file of some kind, and perhaps a place within it.

use anyhow::{Context, Result};
use omp_core::{Workspace, resource::Resource};
use omp_tools::kit::scheme_of;
use std::path::{Path, PathBuf};

pub struct Target {
    pub path: PathBuf,
    /// The file as it was written.
    pub name: String,
    pub extension: &'static str,
    /// What follows the name, from its `:` or `?` on.
    pub rest: String,
}

impl Target {
    /// The disk is not touched unless a name has one of the extensions.
    pub fn find(target: &str, extensions: &[&'static str], workspace: &Workspace) -> Option<Self> {
        Self::split(target, extensions, workspace, Path::is_file)
    }

    /// A place within a file that need not exist yet, unless `target` is itself the name of a file.
    pub fn within(target: &str, extensions: &[&'static str], workspace: &Workspace) -> Option<Self> {
        let found = Self::split(target, extensions, workspace, |path| !path.is_dir());
        found.filter(|found| !found.rest.is_empty() && !workspace.resolve(target).exists())
    }

    fn split(
        target: &str,
        extensions: &[&'static str],
        workspace: &Workspace,
        fits: fn(&Path) -> bool,
    ) -> Option<Self> {
        if scheme_of(target).is_some() {
            return None;
        }
        let mut ends = target.match_indices([':', '?']).map(|(at, _)| at).chain([target.len()]);
        ends.find_map(|end| {
            let (name, rest) = target.split_at(end);
            let ends_with = |extension: &&str| {
                name.as_bytes()[end.saturating_sub(extension.len())..].eq_ignore_ascii_case(extension.as_bytes())
            };
            let extension = extensions.iter().copied().find(ends_with)?;
            let path = workspace.resolve(name);
            fits(&path).then(|| Self { path, name: name.to_owned(), extension, rest: rest.to_owned() })
        })
    }

    pub async fn read_with(self, read: impl FnOnce(&Self) -> Result<Resource> + Send + 'static) -> Result<Resource> {
        self.work_with("read", read).await
    }

    /// Runs `work`, which is to do what `verb` says, off the runtime's thread.
    pub async fn work_with<T: Send + 'static>(
        self,
        verb: &str,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let failure = format!("Cannot {verb} {}", self.name);
        let done = tokio::task::spawn_blocking(move || work(&self)).await;
        done.context("it is damaged").and_then(|result| result).context(failure)
    }
}
