//! The plugin commands that only look.

use super::report::Report;
use anyhow::{Context, Result};
use omp_core::{Config, text::one_line};
use omp_discovery::Scope;
use omp_plugins::{Listing, Manifest, Plugin, Setting};
use serde_json::{Map, Value, json};

const DESCRIPTION_CHARS: usize = 200;

/// Its version, its scope, and why it does not load if it does not.
pub fn facts(config: &Config, plugin: &Plugin) -> String {
    let state = if !plugin.enabled {
        ", disabled"
    } else if !plugin.root.is_dir() {
        ", its folder is gone"
    } else if plugin.scope == Scope::Project && !config.trusted {
        ", waits for `omp trust`"
    } else {
        ""
    };
    format!("{} ({}{state})", one_line(&plugin.version, 40), plugin.scope.name())
}

pub fn installed(config: &Config, scope: Option<Scope>) -> Result<Report> {
    let mut plugins = omp_plugins::installed(config)?;
    plugins.retain(|plugin| scope.is_none_or(|scope| scope == plugin.scope));
    let (mut packages, mut listed) = (Vec::new(), Vec::new());
    for plugin in &plugins {
        let Plugin { name, version, root, scope, enabled, features, .. } = plugin;
        let path = root.to_string_lossy();
        if plugin.is_from_marketplace() {
            let entry = json!({ "scope": scope, "installPath": path, "version": version, "enabled": enabled });
            listed.push(json!({ "id": name, "scope": scope, "entries": [entry] }));
        } else {
            packages.push(json!({
                "name": name, "version": version, "scope": scope, "path": path,
                "enabledFeatures": features, "enabled": enabled,
            }));
        }
    }
    let lines = plugins.iter().map(|plugin| format!("{} {}", plugin.name, facts(config, plugin))).collect();
    Ok(Report::view(lines, "No plugins are installed.", json!({ "npm": packages, "marketplace": listed })))
}

pub fn marketplaces(config: &Config) -> Result<Report> {
    let all = omp_plugins::marketplaces(config)?;
    let lines = all.iter().map(|marketplace| format!("{}  {}", marketplace.name, marketplace.shown_source())).collect();
    Ok(Report::view(lines, "There are no marketplaces. `omp marketplace add` adds one.", serde_json::to_value(&all)?))
}

pub fn summary(listing: &Listing) -> String {
    one_line(&format!("{} {}", listing.version.as_deref().unwrap_or_default(), listing.description), DESCRIPTION_CHARS)
}

pub fn offered(config: &Config, marketplace: Option<&str>) -> Result<Report> {
    let listings = omp_plugins::listings(config, marketplace)?;
    let lines = listings.iter().map(|listing| format!("{}  {}", listing.id(), summary(listing))).collect();
    let describe = |listing: &Listing| {
        let mut entry = listing.entry.clone();
        entry["id"] = listing.id().into();
        entry
    };
    let if_empty = "No plugins are on offer. `omp marketplace add` adds a marketplace.";
    Ok(Report::view(lines, if_empty, listings.iter().map(describe).collect()))
}

pub fn features(plugin: &Plugin) -> Result<Report> {
    let manifest = Manifest::read(&plugin.root)?;
    let enabled = omp_plugins::enabled_features(plugin, &manifest);
    let line = |(name, feature): (&String, &Value)| {
        let description = one_line(feature["description"].as_str().unwrap_or_default(), DESCRIPTION_CHARS);
        format!("{} {name}  {description}", if enabled.contains(name) { "on " } else { "off" })
    };
    let available: Vec<_> = manifest.features.keys().collect();
    let data = json!({ "plugin": plugin.name, "enabledFeatures": plugin.features, "availableFeatures": available });
    Ok(Report::view(manifest.features.iter().map(line).collect(), "The plugin has no optional features.", data))
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => "(not set)".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn settings(config: &Config, plugin: &Plugin) -> Result<Report> {
    let (mut lines, mut data) = (Vec::new(), Map::new());
    for Setting { key, value, description, is_secret, .. } in omp_plugins::settings(config, plugin)? {
        let value = if is_secret && !value.is_null() { Value::from("(hidden)") } else { value };
        lines.push(format!("{key} = {}  {}", as_text(&value), one_line(&description, DESCRIPTION_CHARS)));
        data.insert(key, value);
    }
    Ok(Report::view(lines, "The plugin has no settings.", json!({ "settings": data })))
}

pub fn setting(config: &Config, plugin: &Plugin, key: &str) -> Result<Report> {
    let found = omp_plugins::settings(config, plugin)?.into_iter().find(|setting| setting.key == key);
    let value = found.with_context(|| format!("{} has no setting `{key}`", plugin.name))?.value;
    Ok(Report { lines: vec![as_text(&value)], data: Some(json!({ key: value })), ..Report::default() })
}

pub fn validation(config: &Config, plugins: &[Plugin]) -> Result<Report> {
    let mut report = Report::default();
    for plugin in plugins {
        for Setting { key, problem, .. } in omp_plugins::settings(config, plugin)? {
            report.errors.extend(problem.map(|problem| format!("{}: {key} is wrong: {problem}", plugin.name)));
        }
    }
    report.lines.extend(report.errors.is_empty().then(|| "The settings are valid.".to_owned()));
    Ok(report)
}
