//! What a plugin says about itself.

use super::section;
use crate::files;
use anyhow::{Context, Result};
use serde_json::{Map, Value};
use std::path::Path;

pub(super) const MANIFESTS: [&str; 4] =
    [".omp-plugin/plugin.json", ".claude-plugin/plugin.json", "plugin.json", "package.json"];

/// All of a plugin's manifests in one.
#[derive(Clone, Debug, Default)]
pub struct Manifest {
    /// The name in `package.json`, else in a `plugin.json`.
    pub name: Option<String>,
    /// The version in a `plugin.json`.
    pub plugin_version: Option<String>,
    /// The version in `package.json`.
    pub package_version: Option<String>,
    /// The paths of the extensions that always load.
    pub extensions: Vec<String>,
    pub features: Map<String, Value>,
    /// The definition of each setting.
    pub settings: Map<String, Value>,
    /// The packages that it needs, with their versions.
    pub dependencies: Map<String, Value>,
}

impl Manifest {
    pub fn read(root: &Path) -> Result<Self> {
        let entries = |value: &Value| value.as_object().cloned().unwrap_or_default();
        let mut manifest = Self::default();
        for file in MANIFESTS {
            let data =
                files::read_data(&root.join(file)).with_context(|| format!("The plugin's {file} is not valid"))?;
            let (name, version) = (files::scalar(&data["name"]), files::scalar(&data["version"]));
            let declared = if file == "package.json" {
                manifest.name = name.or(manifest.name);
                manifest.package_version = version;
                manifest.dependencies = entries(&data["dependencies"]);
                section(&data)
            } else {
                manifest.name = manifest.name.or(name);
                manifest.plugin_version = manifest.plugin_version.or(version);
                &data
            };
            manifest.extensions.extend(files::strings(&declared["extensions"]));
            manifest.features.extend(entries(&declared["features"]));
            manifest.settings.extend(entries(&declared["settings"]));
        }
        Ok(manifest)
    }

    /// The features that are on until the user chooses.
    pub fn default_features(&self) -> Vec<String> {
        let on = self.features.iter().filter(|(_, feature)| feature["default"].as_bool() == Some(true));
        on.map(|(name, _)| name.clone()).collect()
    }
}
