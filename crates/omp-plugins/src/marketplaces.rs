//! The marketplaces that the user has added, and the copy that is kept of each.

use crate::{
    Installer, Listing, cache,
    catalog::Catalog,
    source::{Repository, check_name, is_owner_and_repository, is_path},
    transaction::Transaction,
};
use anyhow::{Context, Result, bail, ensure};
use omp_ai::http;
use omp_core::{Config, fs, id, text::count};
use omp_discovery::plugins::registry::{self, Registry};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
#[serde(default)]
struct Marketplaces {
    version: u32,
    marketplaces: Vec<Marketplace>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Default for Marketplaces {
    fn default() -> Self {
        Self { version: 1, marketplaces: Vec::new(), other: Map::new() }
    }
}

impl Registry for Marketplaces {
    const FILE: &'static str = "marketplaces.json";
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Marketplace {
    pub name: String,
    /// `local`, `github`, `git` or `url`.
    pub source_type: String,
    pub source_uri: String,
    pub catalog_path: PathBuf,
    pub added_at: String,
    pub updated_at: String,
    #[serde(flatten)]
    other: Map<String, Value>,
}

pub fn marketplaces(config: &Config) -> Result<Vec<Marketplace>> {
    Ok(Marketplaces::read(registry::data_root(&config.paths))?.marketplaces)
}

pub(crate) fn marketplace(config: &Config, name: &str) -> Result<Marketplace> {
    let found = marketplaces(config)?.into_iter().find(|known| known.name.eq_ignore_ascii_case(name));
    found.with_context(|| {
        format!("There is no marketplace `{name}`. `omp marketplace list` shows those you have added.")
    })
}

/// What one marketplace offers, or all of them.
pub fn listings(config: &Config, name: Option<&str>) -> Result<Vec<Listing>> {
    let chosen = match name {
        Some(name) => vec![marketplace(config, name)?],
        None => marketplaces(config)?,
    };
    let mut listings = Vec::new();
    for Marketplace { name, .. } in chosen {
        let catalog = Catalog::read(&copy_dir(config, &name)?)?;
        ensure!(catalog.name == name, "The catalog of {name} is missing. `omp marketplace update {name}` fetches it.");
        listings.extend(catalog.listings());
    }
    Ok(listings)
}

fn copy_dir(config: &Config, name: &str) -> Result<PathBuf> {
    check_name(name)?;
    Ok(cache(config, "marketplaces").join(name))
}

impl Marketplace {
    /// Its source, without a token that the URL may hold.
    pub fn shown_source(&self) -> String {
        if self.source_uri.contains("://") { http::display(&self.source_uri) } else { self.source_uri.clone() }
    }

    /// The folder that its relative sources start in.
    pub(crate) fn root(&self, config: &Config) -> Result<PathBuf> {
        match self.source_type.as_str() {
            "local" => Ok(config.paths.resolve(&config.cwd, &self.source_uri)),
            "url" => bail!("{} is a catalog alone, so it has no folders. Add its repository instead.", self.name),
            _ => copy_dir(config, &self.name),
        }
    }
}

impl Installer {
    pub async fn add_marketplace(&self, source: &str) -> Result<String> {
        let place = source.split(['?', '#']).next().unwrap_or_default();
        let mut source_uri = source.to_owned();
        let source_type = if is_path(source) {
            source_uri = self.config.paths.resolve(&self.config.cwd, source).to_string_lossy().into_owned();
            "local"
        } else if place.starts_with("http") && place.contains("://") && place.ends_with(".json") {
            "url"
        } else if is_owner_and_repository(place) {
            "github"
        } else {
            "git"
        };
        let source_type = source_type.to_owned();
        let new = Marketplace { source_type, source_uri, added_at: id::now_iso(), ..Marketplace::default() };
        let shown = new.shown_source();
        let summary = self.refresh(new).await.with_context(|| format!("Cannot add {shown}"))?;
        Ok(format!("Added {summary}"))
    }

    /// Fetches the catalog again. Installed plugins stay as they are.
    pub async fn update_marketplace(&self, name: &str) -> Result<String> {
        let known = marketplace(&self.config, name)?;
        let summary = self.refresh(known).await.with_context(|| format!("Cannot update {name}"))?;
        Ok(format!("Updated {summary}"))
    }

    pub async fn remove_marketplace(&self, name: &str) -> Result<String> {
        let (name, dir) = (marketplace(&self.config, name)?.name, registry::data_root(&self.config.paths));
        let mut all = Marketplaces::read(dir)?;
        all.marketplaces.retain(|known| known.name != name);
        let mut transaction = Transaction::default();
        transaction.remove(&copy_dir(&self.config, &name)?)?;
        transaction.write(dir, &all)?;
        transaction.commit().await;
        Ok(format!("Removed the marketplace {name}. Plugins installed from it stay."))
    }

    async fn fetch_catalog(&self, marketplace: &Marketplace, into: &Path) -> Result<Catalog> {
        match marketplace.source_type.as_str() {
            "local" => {
                let root = marketplace.root(&self.config)?;
                ensure!(root.is_dir(), "There is no such folder");
                Catalog::published_in(&root)
            }
            "url" => {
                let body = self.download(&marketplace.source_uri).await?;
                fs::write_private(&into.join(Catalog::FILE), &body)?;
                Catalog::read(into)
            }
            _ => {
                let repository = Repository::parse(&marketplace.source_uri)
                    .context("Name a folder as ./path, a GitHub repository as owner/repo, or give a URL")?;
                self.clone_into_dir(&repository, into).await?;
                Catalog::published_in(into)
            }
        }
    }

    /// Fetches and records a marketplace, which has no name yet if it is new.
    async fn refresh(&self, mut marketplace: Marketplace) -> Result<String> {
        let scratch = self.scratch()?;
        let fetched = scratch.path().join("marketplace");
        let catalog = self.fetch_catalog(&marketplace, &fetched).await?;
        let (name, dir) = (catalog.name.clone(), registry::data_root(&self.config.paths));
        let copy = copy_dir(&self.config, &name)?;
        ensure!(
            marketplace.name.is_empty() || marketplace.name == name,
            "Its catalog is now called {name}. Remove it and add it again."
        );
        marketplace.name.clone_from(&name);
        marketplace.catalog_path = copy.join(Catalog::FILE);
        marketplace.updated_at = id::now_iso();
        let mut all = Marketplaces::read(dir)?;
        match all.marketplaces.iter().position(|known| known.name == name) {
            Some(index) => {
                let known = &mut all.marketplaces[index];
                ensure!(
                    known.source_uri == marketplace.source_uri,
                    "A marketplace called {name} was added from {}. Remove that one first.",
                    known.shown_source()
                );
                known.catalog_path = marketplace.catalog_path;
                known.updated_at = marketplace.updated_at;
            }
            None => all.marketplaces.push(marketplace),
        }

        // The repository may have a link of that name, and a write would follow it.
        let _ = std::fs::remove_file(fetched.join(Catalog::FILE));
        catalog.write(&fetched)?;
        let mut transaction = Transaction::default();
        transaction.rename(&fetched, &copy)?;
        transaction.write(dir, &all)?;
        transaction.commit().await;
        let skipped = match catalog.unusable() {
            0 => String::new(),
            unusable => format!(", and {unusable} left out for an invalid name"),
        };
        Ok(format!("the marketplace {name}: {}{skipped}.", count(catalog.listings().len(), "plugin")))
    }
}
