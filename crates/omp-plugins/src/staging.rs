//! Brings a plugin from its source into a folder where it can be checked.

use crate::{
    Installer, Listing, Manifest,
    catalog::Location,
    copy::copy_plugin,
    fetch::commit_of,
    marketplaces::{listings, marketplace},
    source::{Package, Repository, Source, check_package_name},
};
use anyhow::{Context, Result, ensure};
use omp_core::{fs, resource, text};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// For servers that a catalog defines: its key, the stem of the plugin's file for them, and the key in that file.
const SERVERS: [(&str, &str, &str); 2] = [("lspServers", ".lsp", "servers"), ("dapAdapters", ".dap", "adapters")];

/// A plugin that is ready to be put on a shelf.
pub struct Staged {
    /// `name@marketplace`, or the package's name.
    pub name: String,
    /// The name that it wants in `node_modules`.
    pub package: String,
    pub version: String,
    pub commit: Option<String>,
    pub manifest: Manifest,
    pub root: PathBuf,
    /// The folder that goes into the store: `root` or one above it. A linked plugin has none.
    pub folder: Option<PathBuf>,
    _scratch: TempDir,
}

/// What was fetched, before its manifests are read.
struct Fetched {
    root: PathBuf,
    /// Its name if it gives itself none.
    name: String,
    commit: Option<String>,
}

impl Installer {
    pub(crate) async fn stage(&self, source: &Source) -> Result<Staged> {
        let scratch = self.scratch()?;
        let folder = scratch.path().join("staged");
        let mut listing = None;
        let Fetched { root, name, commit } = match source {
            Source::Folder(path) => {
                let root = fs::real_path(&self.config.paths.resolve(&self.config.cwd, path));
                ensure!(root.is_dir(), "{} is not a folder", root.display());
                let name = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
                Fetched { root, name, commit: None }
            }
            Source::Npm(package) => self.fetch_package(package, &folder).await?,
            Source::Git(repository) => {
                let fetched = self.fetch_repository(repository, "", &folder.join("plugin")).await?;
                let dependencies = Manifest::read(&fetched.root)?.dependencies;
                if !dependencies.is_empty() {
                    self.install_packages(dependencies, &folder).await?;
                }
                fetched
            }
            Source::Marketplace { plugin, marketplace } => {
                let offered = self.listing(plugin, marketplace)?;
                let fetched = self.fetch_listed(&offered, &folder).await?;
                write_servers(&offered, &fetched.root)?;
                listing = Some(offered);
                fetched
            }
        };

        let manifest = Manifest::read(&root)?;
        let (in_plugin, in_package) = (manifest.plugin_version.clone(), manifest.package_version.clone());
        let (name, package, version) = match listing {
            Some(listing) => {
                let own = manifest.name.clone().filter(|own| check_package_name(own).is_ok());
                let package = own.filter(|_| root.join("package.json").exists()).unwrap_or(name);
                (listing.id(), package, listing.version.or(in_plugin).or(in_package))
            }
            None => {
                let package = manifest.name.clone().filter(|_| !matches!(source, Source::Npm(_))).unwrap_or(name);
                (package.clone(), package, in_package.or(in_plugin))
            }
        };
        check_package_name(&package)?;
        if matches!(source, Source::Npm(_) | Source::Git(_)) {
            for entry in manifest.extensions.iter().filter(|entry| !entry.contains(['*', '!'])) {
                let exists = resource::inside(&root, entry)?.exists();
                ensure!(exists, "Its manifest names the extension {entry}, which the package does not hold");
            }
        }
        let version = version.unwrap_or_else(|| text::head(commit.as_deref().unwrap_or("0.0.0"), 7).to_owned());
        let folder = (!matches!(source, Source::Folder(_))).then_some(folder);
        Ok(Staged { name, package, version, commit, manifest, root, folder, _scratch: scratch })
    }

    pub(crate) fn listing(&self, plugin: &str, marketplace: &str) -> Result<Listing> {
        let offered = listings(&self.config, Some(marketplace))?.into_iter().find(|listing| listing.name == plugin);
        offered.with_context(|| {
            format!("{marketplace} offers no `{plugin}`. `omp marketplace update` fetches its latest catalog.")
        })
    }

    async fn fetch_package(&self, package: &Package, folder: &Path) -> Result<Fetched> {
        let wanted = Map::from_iter([(package.name.clone(), Value::from(package.release.as_str()))]);
        self.install_packages(wanted, folder).await?;
        let root = resource::inside(folder, &format!("node_modules/{}", package.name))?;
        ensure!(root.is_dir(), "The package manager did not install {}", package.name);
        Ok(Fetched { root, name: package.name.clone(), commit: None })
    }

    async fn fetch_repository(&self, repository: &Repository, path: &str, to: &Path) -> Result<Fetched> {
        let clone = self.scratch()?;
        self.clone_into_dir(repository, clone.path()).await?;
        self.copy_from(clone.path(), path, repository.name(), to).await
    }

    async fn copy_from(&self, base: &Path, path: &str, name: &str, to: &Path) -> Result<Fetched> {
        let from = resource::inside(base, path).context("Its source is not allowed")?;
        ensure!(from.is_dir(), "Its source, {}, is not a folder", fs::normalize(&from).display());
        self.announce(&format!("Copying {name}"));
        copy_plugin(&from, base, to).await?;
        let commit = commit_of(base).await;
        Ok(Fetched { root: to.to_owned(), name: name.to_owned(), commit })
    }

    async fn fetch_listed(&self, listing: &Listing, folder: &Path) -> Result<Fetched> {
        let fetched = match listing.location()? {
            Location::Npm(package) => self.fetch_package(&package, folder).await?,
            Location::Git(repository, path) => self.fetch_repository(&repository, &path, folder).await?,
            Location::Relative(path) => {
                let base = marketplace(&self.config, &listing.marketplace)?.root(&self.config)?;
                self.copy_from(&base, &path, &listing.name, folder).await?
            }
        };
        Ok(Fetched { name: listing.name.clone(), ..fetched })
    }
}

/// Puts the language servers and debuggers that the catalog defines where a session looks for them.
fn write_servers(listing: &Listing, root: &Path) -> Result<()> {
    for (key, stem, wrapper) in SERVERS {
        let (ending, text) = match &listing.entry[key] {
            Value::Object(servers) => ("json", serde_json::to_string_pretty(&json!({ wrapper: servers }))?),
            Value::String(path) => {
                let text = fs::read_text(&resource::inside(root, path)?)?;
                let ending = ["yaml", "yml"].into_iter().find(|ending| path.ends_with(*ending)).unwrap_or("json");
                (ending, text.with_context(|| format!("`{key}` names {path}, which the plugin does not hold"))?)
            }
            _ => continue,
        };
        let file = root.join(format!("{stem}.{ending}"));
        // It may be a link, or a hard link into the package manager's cache.
        let _ = std::fs::remove_file(&file);
        fs::write_atomic(&file, text.as_bytes())?;
    }
    Ok(())
}
