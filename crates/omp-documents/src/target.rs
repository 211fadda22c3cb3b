//! Targets that name a file of some kind, and perhaps a place within it.

use anyhow::{Context, Result};
use omp_core::{Workspace, resource::Resource};
use omp_tools::kit::scheme_of;
use std::path::PathBuf;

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
            path.is_file().then(|| Self { path, name: name.to_owned(), extension, rest: rest.to_owned() })
        })
    }

    /// Runs `read` off the runtime's thread.
    pub async fn read_with(self, read: impl FnOnce(&Self) -> Result<Resource> + Send + 'static) -> Result<Resource> {
        let failure = format!("Cannot read {}", self.name);
        let done = tokio::task::spawn_blocking(move || read(&self)).await;
        done.context("it is damaged").and_then(|result| result).context(failure)
    }
}
