//! The plugins of one scope: its registries, and the links in its `node_modules`.

use crate::{source::check_package_name, store, transaction::Transaction};
use anyhow::{Context, Result, bail};
use omp_core::{Config, fs, id, resource};
use omp_discovery::{
    Scope,
    plugins::{
        self, Plugin,
        registry::{self, InstalledPlugins, Lock, PROJECT_DIR, Packages, Registry},
    },
};
use std::path::{Path, PathBuf};

pub struct Shelf {
    pub scope: Scope,
    pub dir: PathBuf,
    /// What it held when it was opened.
    pub plugins: Vec<Plugin>,
    pub installations: InstalledPlugins,
    pub lock: Lock,
    pub packages: Packages,
    /// The folder that no write may leave. A project's files, and so its links, can come from anyone.
    project: Option<PathBuf>,
}

/// Every installed plugin, the project's first.
pub fn installed(config: &Config) -> Result<Vec<Plugin>> {
    Ok(Shelf::all(config)?.into_iter().flat_map(|shelf| shelf.plugins).collect())
}

/// The one installed plugin that `name` means.
pub fn find(config: &Config, name: &str, scope: Option<Scope>) -> Result<Plugin> {
    Ok(Shelf::holding(config, name, scope)?.1)
}

impl Shelf {
    pub fn open(config: &Config, project: Option<&Path>) -> Result<Self> {
        let (scope, dir) = match project {
            Some(project) => (Scope::Project, project.join(PROJECT_DIR)),
            None => (Scope::User, registry::user_dir(&config.paths)),
        };
        Ok(Self {
            installations: InstalledPlugins::read(&dir)?,
            lock: Lock::read(&dir)?,
            packages: Packages::read(&dir)?,
            plugins: plugins::installed(&dir, scope, &config.cwd, &mut Vec::new()),
            project: project.map(Path::to_owned),
            scope,
            dir,
        })
    }

    /// The shelf that a new plugin of that scope goes on.
    pub fn of(config: &Config, scope: Scope) -> Result<Self> {
        if scope != Scope::Project {
            return Self::open(config, None);
        }
        let dirs = config.project_dirs();
        let anchor = dirs.iter().find(|dir| dir.join(".omp").is_dir() || dir.join(".git").exists());
        let project = *anchor.or(dirs.first()).context("The home folder is not a project. Use --scope user.")?;
        Self::open(config, Some(project))
    }

    pub fn all(config: &Config) -> Result<Vec<Self>> {
        let projects = config.project_dirs().into_iter().filter(|dir| dir.join(PROJECT_DIR).is_dir());
        projects.map(Some).chain([None]).map(|project| Self::open(config, project)).collect()
    }

    /// The same shelf as it is on disk now.
    pub fn reopen(&self, config: &Config) -> Result<Self> {
        Self::open(config, self.project.as_deref())
    }

    /// The plugins that `name` can mean: by their whole name, or else by the part before `@marketplace`.
    pub fn matching(config: &Config, name: &str, scope: Option<Scope>) -> Result<Vec<(Self, Plugin)>> {
        let (name, mut found) = (name.strip_prefix("npm:").unwrap_or(name), Vec::new());
        for shelf in Self::all(config)?.iter().filter(|shelf| scope.is_none_or(|scope| scope == shelf.scope)) {
            for plugin in &shelf.plugins {
                let short = plugin.name.rsplit_once('@').map(|(short, _)| short);
                let names = [Some(plugin.name.as_str()), plugin.package.as_deref(), short];
                if !name.is_empty() && names.into_iter().flatten().any(|known| known.eq_ignore_ascii_case(name)) {
                    found.push((shelf.reopen(config)?, plugin.clone()));
                }
            }
        }
        if found.iter().any(|(_, plugin)| plugin.name == name) {
            found.retain(|(_, plugin)| plugin.name == name);
        }
        if found.is_empty() {
            let place = scope.map(|scope| format!(" in {} scope", scope.name())).unwrap_or_default();
            bail!("`{name}` is not installed{place}. `omp list` shows what is.");
        }
        Ok(found)
    }

    pub fn holding(config: &Config, name: &str, scope: Option<Scope>) -> Result<(Self, Plugin)> {
        let mut found = Self::matching(config, name, scope)?;
        // Of the copies in nested projects, the nearest is the one that counts.
        found.dedup_by_key(|(_, plugin)| (plugin.name.clone(), plugin.scope));
        if found.len() > 1 {
            let all: Vec<_> = found.iter().map(|(_, it)| format!("{} --scope {}", it.name, it.scope.name())).collect();
            bail!("`{name}` is installed more than once. Write one of: {}", all.join("; "));
        }
        Ok(found.remove(0))
    }

    fn writable(&self, relative: &str) -> Result<PathBuf> {
        match &self.project {
            Some(project) => resource::inside(project, &format!("{PROJECT_DIR}/{relative}")),
            None => Ok(self.dir.join(relative)),
        }
    }

    /// Where a package's link lies.
    pub fn link_path(&self, package: &str) -> Result<PathBuf> {
        check_package_name(package)?;
        let (scope, name) = package.split_once('/').unwrap_or((".", package));
        Ok(fs::normalize(&self.writable(&format!("node_modules/{scope}"))?.join(name)))
    }

    /// The mark in the names of the store's folders that are this shelf's alone.
    fn mark(&self) -> String {
        format!("___{}-", &id::sha256_hex(fs::real_path(&self.dir).as_os_str().as_encoded_bytes())[..8])
    }

    /// A name in the store that is not taken, so that the version before stays whole until the registries are written.
    pub fn new_folder(&self, config: &Config, plugin: &str) -> PathBuf {
        let label = plugin.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        store(config).join(format!("{}{}{}", omp_core::text::head(&label, 130), self.mark(), id::random_hex(4)))
    }

    /// The folder in the store that holds `plugin`, unless Oh My Pi made it: that shares one among projects.
    pub fn own_folder(&self, config: &Config, plugin: &Plugin) -> Option<PathBuf> {
        let (store, root) = (fs::real_path(&store(config)), fs::real_path(&plugin.root));
        let name = root.strip_prefix(&store).ok()?.iter().next()?;
        name.to_string_lossy().contains(&self.mark()).then(|| store.join(name))
    }

    /// Takes a plugin off the shelf. The folder of a linked one is left alone.
    pub fn remove(&mut self, config: &Config, plugin: &Plugin, transaction: &mut Transaction) -> Result<()> {
        let folder = self.own_folder(config, plugin);
        self.installations.plugins.remove(&plugin.name);
        if let Some(package) = &plugin.package {
            // A registry can name anything, and such an entry must still be removable.
            if check_package_name(package).is_ok() {
                transaction.remove(&self.link_path(package)?)?;
            }
            self.lock.plugins.remove(package);
            self.packages.dependencies.remove(package);
        }
        folder.map_or(Ok(()), |folder| transaction.remove(&folder))
    }

    pub async fn save(&self, mut transaction: Transaction) -> Result<()> {
        for file in [InstalledPlugins::FILE, Lock::FILE, Packages::FILE] {
            self.writable(file)?;
        }
        transaction.write(&self.dir, &self.installations)?;
        transaction.write(&self.dir, &self.lock)?;
        transaction.write(&self.dir, &self.packages)?;
        transaction.commit().await;
        Ok(())
    }
}
