//! A marketplace's `marketplace.json`, in Claude Code's format.

use crate::source::{Package, Repository, check_name};
use anyhow::{Context, Result, bail};
use omp_core::resource;
use omp_discovery::plugins::registry::Registry;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::path::Path;

const CATALOG_DIRS: [&str; 2] = [".omp-plugin", ".claude-plugin"];

#[derive(Default, Serialize, Deserialize)]
pub struct Catalog {
    pub name: String,
    /// Read one by one, so that a broken entry does not hide the others.
    plugins: Vec<Value>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Registry for Catalog {
    const FILE: &'static str = "marketplace.json";
}

/// A plugin that a marketplace offers.
#[derive(Clone, Debug)]
pub struct Listing {
    pub name: String,
    pub marketplace: String,
    pub description: String,
    pub version: Option<String>,
    /// The whole entry of the catalog.
    pub entry: Value,
    /// The folder that relative sources start in.
    base: String,
}

/// Where a listed plugin is.
pub enum Location {
    /// A folder in the marketplace.
    Relative(String),
    /// A repository, and the folder in it.
    Git(Repository, String),
    Npm(Package),
}

impl Catalog {
    /// The catalog that the marketplace in `root` publishes.
    pub fn published_in(root: &Path) -> Result<Self> {
        let dir = CATALOG_DIRS.into_iter().find(|dir| root.join(dir).join(Self::FILE).exists());
        let dir = dir.context("It has no .omp-plugin/marketplace.json or .claude-plugin/marketplace.json")?;
        resource::inside(root, &format!("{dir}/{}", Self::FILE))?;
        Self::read(&root.join(dir))
    }

    pub fn listings(&self) -> Vec<Listing> {
        let base = self.other.get("metadata").and_then(|metadata| metadata["pluginRoot"].as_str()).unwrap_or(".");
        let listing = |entry: &Value| {
            Some(Listing {
                name: entry["name"].as_str().filter(|name| check_name(name).is_ok())?.to_owned(),
                marketplace: self.name.clone(),
                description: entry["description"].as_str().unwrap_or_default().to_owned(),
                version: entry["version"].as_str().map(str::to_owned),
                entry: entry.clone(),
                base: base.to_owned(),
            })
        };
        self.plugins.iter().filter_map(listing).collect()
    }

    /// How many entries have no usable name.
    pub fn unusable(&self) -> usize {
        self.plugins.len() - self.listings().len()
    }
}

impl Listing {
    pub fn id(&self) -> String {
        format!("{}@{}", self.name, self.marketplace)
    }

    pub(crate) fn location(&self) -> Result<Location> {
        let source = &self.entry["source"];
        if let Some(path) = source.as_str() {
            return Ok(Location::Relative(format!("./{}/{path}", self.base)));
        }
        let field = |name: &str| {
            source[name]
                .as_str()
                .map(str::to_owned)
                .with_context(|| format!("Its source in the catalog has no `{name}`"))
        };
        let kind = field("source")?;
        let place = match kind.as_str() {
            "npm" => return Ok(Location::Npm(Package::new(&field("package")?, source["version"].as_str())?)),
            "github" => field("repo")?,
            "url" | "git" | "git-subdir" => field("url")?,
            other => bail!("The catalog gives it a source of the kind `{other}`, which omp does not support"),
        };
        let repository = Repository::parse(&place).with_context(|| format!("`{place}` is not a git repository"))?;
        let revision = field("sha").or_else(|_| field("ref")).ok().or(repository.revision);
        Ok(Location::Git(Repository { url: repository.url, revision }, field("path").unwrap_or_default()))
    }
}
