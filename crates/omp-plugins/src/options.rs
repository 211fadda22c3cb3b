//! What the user chooses for an installed plugin: on or off, its features, and its settings.

use crate::{Installer, Manifest, Plugin, shelf::Shelf, transaction::Transaction};
use anyhow::{Context, Result, bail, ensure};
use omp_core::Config;
use omp_discovery::Scope;
use serde_json::{Map, Value};

/// A setting that a plugin defines, or that has a value.
pub struct Setting {
    pub key: String,
    /// What the user has set, else the default, else null.
    pub value: Value,
    pub description: String,
    pub is_secret: bool,
    /// Why the value is not allowed.
    pub problem: Option<String>,
}

fn names(map: &Map<String, Value>) -> String {
    if map.is_empty() { "none".to_owned() } else { map.keys().cloned().collect::<Vec<_>>().join(", ") }
}

/// The features that `chosen` names, where `*` is all of them.
pub(crate) fn check_features(manifest: &Manifest, chosen: Vec<String>) -> Result<Vec<String>> {
    if let Some(unknown) = chosen.iter().find(|name| *name != "*" && !manifest.features.contains_key(*name)) {
        bail!("The plugin has no feature `{unknown}`. It has: {}", names(&manifest.features));
    }
    let all = chosen.iter().any(|name| name == "*");
    Ok(manifest.features.keys().filter(|name| all || chosen.contains(name)).cloned().collect())
}

pub fn enabled_features(plugin: &Plugin, manifest: &Manifest) -> Vec<String> {
    plugin.features.clone().unwrap_or_else(|| manifest.default_features())
}

fn check_value(definition: &Value, value: &Value) -> Result<()> {
    match definition["type"].as_str() {
        Some("string") => ensure!(value.is_string(), "it must be text"),
        Some("boolean") => ensure!(value.is_boolean(), "it must be true or false"),
        Some("number") => {
            let number = value.as_f64().context("it must be a number")?;
            let (min, max) = (&definition["min"], &definition["max"]);
            ensure!(min.as_f64().is_none_or(|min| number >= min), "it must be at least {min}");
            ensure!(max.as_f64().is_none_or(|max| number <= max), "it must be at most {max}");
        }
        Some("enum") => {
            let values = &definition["values"];
            ensure!(values.as_array().is_none_or(|values| values.contains(value)), "it must be one of {values}");
        }
        _ => {}
    }
    Ok(())
}

fn settings_key(plugin: &Plugin) -> &str {
    plugin.package.as_deref().unwrap_or(&plugin.name)
}

/// Settings are kept with the user for plugins of either scope, so that no token is committed with a project.
pub fn settings(config: &Config, plugin: &Plugin) -> Result<Vec<Setting>> {
    let mut definitions = Manifest::read(&plugin.root)?.settings;
    let values = Shelf::open(config, None)?.lock.settings.remove(settings_key(plugin)).unwrap_or_default();
    for key in values.keys() {
        definitions.entry(key.as_str()).or_insert(Value::Null);
    }
    let describe = |(key, definition): (String, Value)| {
        let set = values.get(&key);
        Setting {
            value: set.unwrap_or(&definition["default"]).clone(),
            description: definition["description"].as_str().unwrap_or_default().to_owned(),
            is_secret: definition["secret"].as_bool() == Some(true),
            problem: set.and_then(|value| check_value(&definition, value).err()).map(|error| error.to_string()),
            key,
        }
    };
    Ok(definitions.into_iter().map(describe).collect())
}

impl Installer {
    pub async fn switch(&self, name: &str, scope: Option<Scope>, enabled: bool) -> Result<String> {
        let (mut shelf, plugin) = Shelf::holding(&self.config, name, scope)?;
        for installation in shelf.installations.plugins.get_mut(&plugin.name).into_iter().flatten() {
            installation.enabled = Some(enabled);
        }
        if let Some(package) = plugin.package {
            shelf.lock.plugins.entry(package).or_default().enabled = enabled;
        }
        shelf.save(Transaction::default()).await?;
        Ok(format!("{} {}.", if enabled { "Enabled" } else { "Disabled" }, plugin.name))
    }

    /// Starts from `set`, or else from the features that are on, then adds `enable` and takes away `disable`.
    pub async fn choose_features(
        &self,
        plugin: &Plugin,
        set: Option<Vec<String>>,
        enable: Vec<String>,
        disable: Vec<String>,
    ) -> Result<()> {
        let (mut shelf, plugin) = Shelf::holding(&self.config, &plugin.name, Some(plugin.scope))?;
        let manifest = Manifest::read(&plugin.root)?;
        let mut chosen = set.unwrap_or_else(|| {
            enabled_features(&plugin, &manifest).into_iter().filter(|it| manifest.features.contains_key(it)).collect()
        });
        chosen.extend(enable);
        let (mut chosen, disable) = (check_features(&manifest, chosen)?, check_features(&manifest, disable)?);
        chosen.retain(|name| !disable.contains(name));
        let package =
            plugin.package.context("The plugin has no entry in the lock file. Install it again with --force.")?;
        shelf.lock.plugins.entry(package).or_default().enabled_features = Some(chosen);
        shelf.save(Transaction::default()).await
    }

    /// Sets a setting to what the user typed, or with `None` back to its default.
    pub async fn configure(&self, plugin: &Plugin, key: &str, typed: Option<&str>) -> Result<String> {
        let (mut shelf, definitions) = (Shelf::open(&self.config, None)?, Manifest::read(&plugin.root)?.settings);
        let values = shelf.lock.settings.entry(settings_key(plugin).to_owned()).or_default();
        ensure!(
            definitions.is_empty() || definitions.contains_key(key) || values.contains_key(key),
            "{} has no setting `{key}`. It has: {}",
            plugin.name,
            names(&definitions)
        );
        if let Some(typed) = typed {
            let definition = definitions.get(key).cloned().unwrap_or_default();
            let value: Value = match definition["type"].as_str() {
                Some("number" | "boolean") => serde_json::from_str(&typed.to_lowercase()).unwrap_or_default(),
                _ => typed.into(),
            };
            check_value(&definition, &value).with_context(|| format!("Cannot set {key}"))?;
            values.insert(key.to_owned(), value);
        } else {
            values.remove(key);
        }
        shelf.save(Transaction::default()).await?;
        Ok(format!("{} {key} of {}.", if typed.is_some() { "Set" } else { "Reset" }, plugin.name))
    }
}
