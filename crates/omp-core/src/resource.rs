//! Internal URLs such as `artifact://3` and `skill://postgres`, which `read` and `write` take like paths.

use crate::Content;
use anyhow::{Result, bail};
use async_trait::async_trait;
use std::path::{Component, Path, PathBuf};

pub enum Resource {
    /// A file or folder on disk.
    Path(PathBuf),
    Text(String),
    Blocks(Vec<Content>),
}

#[async_trait]
pub trait Scheme: Send + Sync {
    async fn read(&self, url: &str) -> Result<Resource>;

    /// For `:raw`: the resource as it is, where `read` converts it.
    async fn read_raw(&self, url: &str) -> Result<Resource> {
        self.read(url).await
    }

    /// Returns what to tell the model.
    async fn write(&self, url: &str, _content: &str) -> Result<String> {
        bail!("{url} is read-only")
    }
}

/// Splits `scheme://rest`.
pub fn split_url(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_once("://")?;
    let is_name = !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    is_name.then_some((scheme, rest))
}

/// `relative` below `root`; an error if it would lead outside, by `..` or by a link.
pub fn inside(root: &Path, relative: &str) -> Result<PathBuf> {
    let path = root.join(relative);
    let plain = Path::new(relative).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if !plain || !crate::fs::real_path(&path).starts_with(crate::fs::real_path(root)) {
        bail!("`{relative}` leads outside its folder");
    }
    Ok(path)
}
