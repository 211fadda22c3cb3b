//! Installs, switches and removes plugins, in the files that Oh My Pi 18 keeps. It runs none of a plugin's code.
//!
//! A plugin is fetched into a staging folder, checked there, and renamed to a folder of its own in the store. A
//! `Shelf`, the user's or a project's, then names it. Every change of these goes through one `Transaction`.

mod catalog;
mod copy;
mod doctor;
mod fetch;
mod install;
mod marketplaces;
mod options;
mod shelf;
mod source;
mod staging;
mod transaction;

pub use catalog::Listing;
pub use doctor::diagnose;
pub use install::InstallOptions;
pub use marketplaces::{Marketplace, listings, marketplaces};
pub use omp_discovery::plugins::{Manifest, Plugin};
pub use options::{Setting, enabled_features, settings};
pub use shelf::{find, installed};

use anyhow::{Context, Result};
use omp_core::{Config, fs};
use omp_discovery::plugins::registry;
use std::{fs::File, path::PathBuf, sync::Arc};
use tempfile::TempDir;

/// Is told each slow step as it starts.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// The right to change plugins, which one process has at a time.
pub struct Installer {
    config: Arc<Config>,
    progress: Progress,
    _lock: File,
}

fn cache(config: &Config, part: &str) -> PathBuf {
    registry::user_dir(&config.paths).join("cache").join(part)
}

/// The folder that holds the installed plugins of every scope.
fn store(config: &Config) -> PathBuf {
    cache(config, "plugins")
}

impl Installer {
    /// Waits until no other process is changing plugins.
    pub async fn open(config: Arc<Config>, progress: Progress) -> Result<Self> {
        let (lock, staging) = (cache(&config, "installer.lock"), cache(&config, "staging"));
        let take = move || -> Result<File> {
            let lock = fs::lock(&lock)?;
            // What an interrupted install has left, if anything.
            let _ = std::fs::remove_dir_all(&staging);
            fs::create_private_dir(&staging)?;
            Ok(lock)
        };
        Ok(Self { config, progress, _lock: tokio::task::spawn_blocking(take).await?? })
    }

    fn announce(&self, step: &str) {
        (self.progress)(step);
    }

    /// A folder on the store's file system, so that what is made in it can be renamed into place.
    fn scratch(&self) -> Result<TempDir> {
        tempfile::tempdir_in(cache(&self.config, "staging")).context("Cannot create a staging folder")
    }
}
