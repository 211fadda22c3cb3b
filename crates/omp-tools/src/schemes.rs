//! `artifact://` and `local://`, and the files that paths and URLs stand for.

use crate::snapshots::parse_header;
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_core::{
    Workspace, fs,
    resource::{Resource, Scheme, inside, split_url},
    tool::{Access, Tier},
};
use std::{
    path::PathBuf,
    sync::{Arc, Weak},
};

pub fn register(workspace: &Arc<Workspace>) {
    workspace.add_scheme("artifact", Arc::new(Artifact(Arc::downgrade(workspace))));
    workspace.add_scheme("local", Arc::new(Local(Arc::downgrade(workspace))));
}

/// The scheme of `target`, unless it is a plain path.
pub fn scheme_of(target: &str) -> Option<&str> {
    split_url(target).map(|(scheme, _)| scheme).filter(|scheme| *scheme != "file")
}

pub fn is_local(target: &str) -> bool {
    scheme_of(target).is_some_and(|scheme| scheme.eq_ignore_ascii_case("local"))
}

/// `target` without a `[path#TAG]` wrapper that was copied along.
pub fn unwrapped(target: &str) -> &str {
    parse_header(target).map_or(target, |(path, _)| path)
}

/// The file that a change to `target` goes to.
pub fn changeable_path(workspace: &Workspace, target: &str) -> Result<PathBuf> {
    match split_url(target) {
        Some((_, name)) if is_local(target) => inside(&workspace.artifacts.dir()?.join("local"), name),
        Some((scheme, _)) if scheme != "file" => bail!("{target} is not a file, so it cannot be edited"),
        _ => Ok(workspace.resolve(target)),
    }
}

/// What changing `targets` amounts to. The scratch folder is none of the user's work, so it needs no leave.
pub fn access_to<'a>(workspace: &Workspace, targets: impl IntoIterator<Item = &'a str>) -> Access {
    let (scratch, others): (Vec<&str>, Vec<&str>) = targets.into_iter().partition(|target| is_local(target));
    if others.is_empty() && !scratch.is_empty() {
        return Access::tier(Tier::Read);
    }
    Access::writing(others.into_iter().filter_map(|target| changeable_path(workspace, target).ok()).collect())
}

/// The workspace owns its schemes, so they must not own it.
fn upgrade(workspace: &Weak<Workspace>) -> Result<Arc<Workspace>> {
    workspace.upgrade().context("The session has ended")
}

struct Artifact(Weak<Workspace>);

#[async_trait]
impl Scheme for Artifact {
    async fn read(&self, url: &str) -> Result<Resource> {
        let id = split_url(url).map_or(url, |(_, id)| id);
        Ok(Resource::Path(upgrade(&self.0)?.artifacts.find(id)?))
    }
}

struct Local(Weak<Workspace>);

#[async_trait]
impl Scheme for Local {
    async fn read(&self, url: &str) -> Result<Resource> {
        let workspace = upgrade(&self.0)?;
        let path = changeable_path(&workspace, url)?;
        if url.ends_with("://") {
            fs::create_private_dir(&path)?;
        }
        Ok(Resource::Path(path))
    }

    async fn write(&self, url: &str, content: &str) -> Result<String> {
        let workspace = upgrade(&self.0)?;
        fs::write_private(&changeable_path(&workspace, url)?, content.as_bytes())?;
        Ok(format!("Wrote {} bytes to {url}", content.len()))
    }
}
