//! Copies a plugin's folder so that the copy stands alone.

use anyhow::{Context, Result, bail, ensure};
use omp_core::fs;
use std::path::{Path, PathBuf};

const MAX_ENTRIES: usize = 200_000;
const MAX_BYTES: u64 = 1 << 30;
const MAX_DEPTH: usize = 64;

struct Copier {
    plugin: PathBuf,
    boundary: PathBuf,
    entries: usize,
    bytes: u64,
}

/// A link within `plugin` stays a link, one to elsewhere in `boundary` becomes a copy, and any other is an error.
pub async fn copy_plugin(plugin: &Path, boundary: &Path, to: &Path) -> Result<()> {
    let (from, to) = (fs::real_path(plugin), to.to_owned());
    let mut copier = Copier { plugin: from.clone(), boundary: fs::real_path(boundary), entries: 0, bytes: 0 };
    tokio::task::spawn_blocking(move || copier.copy(&from, &to, 0)).await?
}

impl Copier {
    fn copy(&mut self, from: &Path, to: &Path, depth: usize) -> Result<()> {
        let shown = from.strip_prefix(&self.boundary).unwrap_or(from).display().to_string();
        let failed = || format!("Cannot copy {shown}");
        let metadata = from.symlink_metadata().with_context(failed)?;
        self.entries += 1;
        self.bytes += metadata.len();
        ensure!(
            self.entries <= MAX_ENTRIES && self.bytes <= MAX_BYTES && depth <= MAX_DEPTH,
            "The plugin has more than {MAX_ENTRIES} files, {} MiB or {MAX_DEPTH} levels of folders",
            MAX_BYTES >> 20
        );
        if metadata.is_symlink() {
            let target = fs::real_path(from);
            if let Ok(within) = target.strip_prefix(&self.plugin) {
                let top: PathBuf = std::iter::once(".").chain((1..depth).map(|_| "..")).collect();
                return std::os::unix::fs::symlink(top.join(within), to).with_context(failed);
            }
            if !target.starts_with(&self.boundary) || from.starts_with(&target) || target.is_symlink() {
                bail!("The link {shown} leads outside the plugin's source, or in a circle");
            }
            return self.copy(&target, to, depth);
        }
        if metadata.is_dir() {
            std::fs::create_dir_all(to).with_context(failed)?;
            for entry in from.read_dir().with_context(failed)? {
                let name = entry.with_context(failed)?.file_name();
                if name != ".git" {
                    self.copy(&from.join(&name), &to.join(&name), depth + 1)?;
                }
            }
        } else if metadata.is_file() {
            std::fs::copy(from, to).with_context(failed)?;
        }
        Ok(())
    }
}
