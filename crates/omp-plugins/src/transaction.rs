//! Changes to folders, links and registries that take effect together or not at all.

use anyhow::{Context, Result};
use omp_core::{fs, id};
use omp_discovery::plugins::registry::Registry;
use std::path::{Path, PathBuf};

enum Step {
    Created(PathBuf),
    SetAside { path: PathBuf, aside: PathBuf },
    Rewritten { path: PathBuf, before: Vec<u8> },
}

/// Dropping it without [`commit`](Self::commit) takes every step back.
#[derive(Default)]
pub struct Transaction(Vec<Step>);

/// Removes a file, a folder with all in it, or a link but not what it leads to.
fn remove(path: &Path) -> std::io::Result<()> {
    if path.symlink_metadata()?.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) }
}

impl Transaction {
    /// Takes away what is at `path`, if anything is.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        if path.symlink_metadata().is_ok() {
            let aside = path.with_file_name(format!(".removed-{}", id::random_hex(4)));
            std::fs::rename(path, &aside).with_context(|| format!("Cannot remove {}", path.display()))?;
            self.0.push(Step::SetAside { path: path.to_owned(), aside });
        }
        Ok(())
    }

    pub fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.create(to, || std::fs::rename(from, to))
    }

    pub fn link(&mut self, target: &Path, link: &Path) -> Result<()> {
        self.create(link, || std::os::unix::fs::symlink(target, link))
    }

    fn create(&mut self, path: &Path, make: impl FnOnce() -> std::io::Result<()>) -> Result<()> {
        self.remove(path)?;
        let made = std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| make());
        made.with_context(|| format!("Cannot create {}", path.display()))?;
        self.0.push(Step::Created(path.to_owned()));
        Ok(())
    }

    /// Writes a registry, unless its file says the same already.
    pub fn write<T: Registry>(&mut self, dir: &Path, registry: &T) -> Result<()> {
        if serde_json::to_value(T::read(dir)?)? == serde_json::to_value(registry)? {
            return Ok(());
        }
        let path = dir.join(T::FILE);
        let before = std::fs::read(&path).ok();
        registry.write(dir)?;
        self.0.push(match before {
            Some(before) => Step::Rewritten { path, before },
            None => Step::Created(path),
        });
        Ok(())
    }

    pub async fn commit(mut self) {
        let steps = std::mem::take(&mut self.0);
        // The change stands even if what it replaced cannot be deleted.
        let clear = move || {
            for step in steps {
                if let Step::SetAside { aside, .. } = step {
                    let _ = remove(&aside);
                }
            }
        };
        let _ = tokio::task::spawn_blocking(clear).await;
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // An error is on its way to the user already, and each step that can be taken back should be.
        for step in self.0.drain(..).rev() {
            match step {
                Step::Created(path) => drop(remove(&path)),
                Step::SetAside { path, aside } => drop(std::fs::rename(aside, path)),
                Step::Rewritten { path, before } => drop(fs::write_private(&path, &before)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use omp_discovery::plugins::registry::Packages;

    #[test]
    fn a_dropped_transaction_leaves_what_was_there() {
        let dir = tempfile::tempdir().unwrap();
        let (old, registry) = (dir.path().join("plugin"), dir.path().join(Packages::FILE));
        fs::write_atomic(&old.join("file"), b"old").unwrap();
        fs::write_atomic(&registry, br#"{ "dependencies": { "a": "1" } }"#).unwrap();
        let before = std::fs::read(&registry).unwrap();

        let mut transaction = Transaction::default();
        transaction.link(Path::new("elsewhere"), &old).unwrap();
        transaction.write(dir.path(), &Packages::default()).unwrap();
        assert!(old.is_symlink() && std::fs::read(&registry).unwrap() != before);
        drop(transaction);

        assert_eq!(std::fs::read(old.join("file")).unwrap(), b"old");
        assert_eq!(std::fs::read(&registry).unwrap(), before);
        assert_eq!(dir.path().read_dir().unwrap().count(), 2);
    }
}
