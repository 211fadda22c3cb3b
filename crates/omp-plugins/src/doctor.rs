//! Finds what is wrong with installed plugins, and repairs what can be repaired.

use crate::{Installer, Manifest, Plugin, installed, listings, marketplaces, settings, shelf::Shelf};
use anyhow::{Context, Result};
use omp_core::Config;

/// The features that were chosen and that the plugin no longer has.
fn lost_features(plugin: &Plugin) -> Vec<String> {
    let Ok(manifest) = Manifest::read(&plugin.root) else { return Vec::new() };
    plugin.features.iter().flatten().filter(|name| !manifest.features.contains_key(*name)).cloned().collect()
}

fn problems_of(config: &Config, plugin: &Plugin) -> Vec<String> {
    const FIX: &str = "`omp plugin doctor --fix`";
    if !plugin.root.is_dir() {
        return vec![format!("its folder {} is gone. {FIX} fetches it again, or drops a link.", plugin.root.display())];
    }
    let mut problems: Vec<_> = plugin.problems().iter().map(ToString::to_string).collect();
    problems.extend(lost_features(plugin).iter().map(|name| format!("it has no feature `{name}`. {FIX} drops that.")));
    // A manifest that cannot be read is among the problems already.
    for setting in settings(config, plugin).unwrap_or_default() {
        if let Some(problem) = setting.problem {
            problems.push(format!("its setting {} is wrong: {problem}. `omp plugin config` sets it.", setting.key));
        }
    }
    problems
}

/// One line for each problem, with its fix.
pub fn diagnose(config: &Config) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for marketplace in marketplaces(config)? {
        problems.extend(listings(config, Some(&marketplace.name)).err().map(|error| format!("{error:#}")));
    }
    for plugin in installed(config)? {
        problems.extend(problems_of(config, &plugin).iter().map(|problem| format!("{}: {problem}", plugin.name)));
    }
    Ok(problems)
}

impl Installer {
    pub async fn repair(&self) -> Result<Vec<Result<String>>> {
        let mut outcomes = Vec::new();
        for shelf in Shelf::all(&self.config)? {
            for plugin in &shelf.plugins {
                let repaired = self.repair_plugin(&shelf, plugin).await;
                outcomes.extend(repaired.with_context(|| format!("Cannot repair {}", plugin.name)).transpose());
            }
        }
        Ok(outcomes)
    }

    async fn repair_plugin(&self, shelf: &Shelf, plugin: &Plugin) -> Result<Option<String>> {
        if !plugin.root.is_dir() {
            let has_source = self.source_of(shelf, plugin)?.is_some();
            return Ok(Some(if has_source {
                self.renew(shelf, plugin, true).await?
            } else {
                self.uninstall(&plugin.name, Some(plugin.scope)).await?
            }));
        }
        let lost = lost_features(plugin);
        if lost.is_empty() {
            return Ok(None);
        }
        self.choose_features(plugin, None, Vec::new(), Vec::new()).await?;
        Ok(Some(format!("Dropped features that {} no longer has: {}.", plugin.name, lost.join(", "))))
    }
}
