//! The files that record which plugins are installed. Fields that omp does not know survive a rewrite.

use crate::files;
use anyhow::{Context, Result};
use omp_core::{fs, paths::Paths};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// The folder that holds the list of marketplaces and the folder of the user's plugins.
pub fn data_root(paths: &Paths) -> &Path {
    if paths.data == paths.agent { &paths.root } else { &paths.data }
}

/// The folder of the user's plugins.
pub fn user_dir(paths: &Paths) -> PathBuf {
    data_root(paths).join("plugins")
}

/// The folder of a project's plugins, relative to the project.
pub const PROJECT_DIR: &str = ".omp/plugins";

/// A JSON file with a fixed name in a folder.
pub trait Registry: Default + Serialize + DeserializeOwned {
    const FILE: &'static str;

    /// The default, if there is no file.
    fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(Self::FILE);
        let parsed = files::read_data(&path).and_then(|data| Ok(serde_json::from_value::<Option<Self>>(data)?));
        Ok(parsed.with_context(|| format!("{} is not valid", path.display()))?.unwrap_or_default())
    }

    /// Owner-only, as settings and sources may hold tokens.
    fn write(&self, dir: &Path) -> Result<()> {
        fs::write_private(&dir.join(Self::FILE), (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }
}

/// Plugins from marketplaces, by `name@marketplace`. Claude Code keeps the same file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct InstalledPlugins {
    pub version: u32,
    pub plugins: BTreeMap<String, Vec<Installation>>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Default for InstalledPlugins {
    fn default() -> Self {
        Self { version: 2, plugins: BTreeMap::new(), other: Map::new() }
    }
}

impl Registry for InstalledPlugins {
    const FILE: &'static str = "installed_plugins.json";
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Installation {
    /// `user` or `project`.
    pub scope: String,
    pub install_path: PathBuf,
    pub version: String,
    pub installed_at: String,
    pub last_updated: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_commit_sha: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// The one project that Claude Code installed it for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_path: Option<PathBuf>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// The state of the packages in the `node_modules` beside it, by package name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lock {
    pub plugins: BTreeMap<String, Locked>,
    pub settings: BTreeMap<String, Map<String, Value>>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Registry for Lock {
    const FILE: &'static str = "omp-plugins.lock.json";
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Locked {
    pub version: String,
    /// `None` is the features that are on by default.
    pub enabled_features: Option<Vec<String>>,
    pub enabled: bool,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Default for Locked {
    fn default() -> Self {
        Self { version: String::new(), enabled_features: None, enabled: true, other: Map::new() }
    }
}

/// The packages that were installed from npm or git.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Packages {
    pub dependencies: BTreeMap<String, String>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Registry for Packages {
    const FILE: &'static str = "package.json";
}

/// What a project, in its `.omp`, changes about installed plugins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub disabled: Vec<String>,
    pub features: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Registry for Overrides {
    const FILE: &'static str = "plugin-overrides.json";
}
