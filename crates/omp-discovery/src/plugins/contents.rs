//! What a plugin's folder holds, by convention and by its manifests.

use super::{Plugin, manifest::MANIFESTS, section};
use crate::{
    ModuleKind, Origin, Problem, Scope,
    files::{self, Folders, strings},
    modules,
    sources::{Layout, MARKETPLACES, PACKAGE, Place},
};
use omp_core::{fs, resource};
use serde_json::Value;
use std::path::{Path, PathBuf};

const EXTENSIONS: Layout = Layout::Modules(ModuleKind::Extension);

/// The keys under which a manifest names paths.
const KEYS: [(&str, Layout); 11] = [
    ("extensions", EXTENSIONS),
    ("skills", Layout::Skills),
    ("rules", Layout::Rules),
    ("commands", Layout::Commands),
    ("slash-commands", Layout::Commands),
    ("prompts", Layout::Commands),
    ("agents", Layout::Agents),
    ("mcpServers", Layout::Mcp),
    ("hooks", Layout::Modules(ModuleKind::Hook)),
    ("tools", Layout::Modules(ModuleKind::Tool)),
    ("themes", Layout::Themes),
];

#[derive(Default)]
pub struct Contents {
    pub places: Vec<Place>,
    pub problems: Vec<Problem>,
    pub description: String,
    declares_extensions: bool,
}

impl Contents {
    pub fn of(plugin: &Plugin, folders: &mut Folders) -> Self {
        let (mut contents, mut name) = (Self::default(), None);
        for file in MANIFESTS.into_iter().filter_map(|manifest| folders.find(&plugin.root, manifest)) {
            let data = files::read_data(&file).unwrap_or_else(|error| {
                contents.problems.push(Problem::unreadable(&file, &error));
                Value::Null
            });
            name = name.or(files::scalar(&data["name"]));
            if contents.description.is_empty() {
                contents.description = files::scalar(&data["description"]).unwrap_or_default();
            }
            let manifest = if file.ends_with("package.json") { section(&data) } else { &data };
            contents.add_declared(plugin, &file, manifest);
            for (feature, part) in manifest["features"].as_object().into_iter().flatten() {
                let by_default = part["default"].as_bool() == Some(true);
                if plugin.features.as_ref().map_or(by_default, |chosen| chosen.contains(feature)) {
                    contents.add_declared(plugin, &file, part);
                }
            }
        }
        if !contents.declares_extensions {
            let index = modules::index_of(&plugin.root).filter(|_| plugin.source != MARKETPLACES);
            if let Some(path) = index.or_else(|| folders.find(&plugin.root, "extensions")) {
                contents.add(plugin, EXTENSIONS, path);
            }
        }
        for (layout, relative) in PACKAGE {
            if let Some(path) = folders.find(&plugin.root, relative) {
                contents.add(plugin, *layout, path);
            }
        }
        // A plain folder of extensions.
        if contents.places.is_empty()
            && (name.is_none() || plugin.scope == Scope::Flag)
            && plugin.source != MARKETPLACES
        {
            contents.add(plugin, EXTENSIONS, plugin.root.clone());
        }
        if plugin.source == MARKETPLACES {
            let installed_as = plugin.name.rsplit_once('@').map(|(name, _)| name.to_owned());
            let prefix = installed_as.or(name).unwrap_or_else(|| plugin.name.clone()) + ":";
            for place in &mut contents.places {
                place.prefix.clone_from(&prefix);
            }
        }
        contents
    }

    fn add_declared(&mut self, plugin: &Plugin, file: &Path, manifest: &Value) {
        for (key, layout) in [("mcpServers", Layout::Mcp), ("hooks", Layout::CommandHooks)] {
            if manifest[key].is_object() && !file.ends_with("package.json") {
                self.add(plugin, layout, file.to_owned());
            }
        }
        for (key, layout) in KEYS {
            for relative in strings(&manifest[key]) {
                self.declares_extensions |= layout == EXTENSIONS;
                let path = resource::inside(&plugin.root, &relative).ok().filter(|path| path.exists());
                let Some(path) = path.map(|path| fs::normalize(&path)) else {
                    let what = format!("`{key}` names {relative}, which is not in the plugin's folder");
                    self.problems.push(Problem::new(file, what, "Correct the manifest, or install the plugin again"));
                    continue;
                };
                let layout = match key {
                    "hooks" if relative.ends_with(".json") => Layout::CommandHooks,
                    "commands" if modules::is_module(&path) => Layout::Modules(ModuleKind::Command),
                    _ => layout,
                };
                self.add(plugin, layout, path);
            }
        }
    }

    fn add(&mut self, plugin: &Plugin, layout: Layout, path: PathBuf) {
        if self.places.iter().all(|place| place.layout != layout || place.path != path) {
            let origin = Origin { plugin_root: Some(plugin.root.clone()), ..plugin.origin() };
            self.places.push(Place { layout, path, origin, project_dir: None, prefix: String::new() });
        }
    }
}
