//! Plugins and packages as sources: those that are installed, and those named by a flag or setting.

mod contents;
mod manifest;
pub mod registry;

pub use manifest::Manifest;

use crate::{
    Item, Kind, ModuleKind, Origin, Problem, Scope, Status,
    files::{self, file_name},
    loader::Loader,
    modules,
    sources::{Layout, MARKETPLACES, PACKAGES, Place},
};
use contents::Contents;
use omp_core::{fs, settings};
use registry::{InstalledPlugins, Lock, Overrides, Packages, Registry};
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Plugin {
    /// `name@marketplace`, or a package's name.
    pub name: String,
    /// Its name in `node_modules` and in the lock file.
    pub package: Option<String>,
    /// As it was recorded at the install.
    pub version: String,
    pub root: PathBuf,
    pub scope: Scope,
    /// `claude-plugins` for one from a marketplace, else `omp-plugins`.
    pub source: &'static str,
    pub enabled: bool,
    /// `None` is the features that are on by default.
    pub features: Option<Vec<String>>,
}

impl Plugin {
    fn at(root: PathBuf, source: &'static str, scope: Scope) -> Self {
        let name = file_name(&root).to_owned();
        Self { name, package: None, version: String::new(), root, scope, source, enabled: true, features: None }
    }

    pub fn is_from_marketplace(&self) -> bool {
        self.source == MARKETPLACES
    }

    /// What is wrong in its manifests.
    pub fn problems(&self) -> Vec<Problem> {
        Contents::of(self, &mut files::Folders::default()).problems
    }

    fn origin(&self) -> Origin {
        Origin { source: self.source, scope: self.scope, plugin_root: None }
    }
}

/// The part of a `package.json` that is for omp.
pub(crate) fn section(package: &Value) -> &Value {
    package.get("omp").unwrap_or(&package["pi"])
}

fn read_or_report<T: Registry>(dir: &Path, problems: &mut Vec<Problem>) -> T {
    T::read(dir).unwrap_or_else(|error| {
        problems.push(Problem::unreadable(&dir.join(T::FILE), &error));
        T::default()
    })
}

/// The plugins that the registries in `dir` hold for work in `cwd`, disabled ones too.
pub fn installed(dir: &Path, scope: Scope, cwd: &Path, problems: &mut Vec<Problem>) -> Vec<Plugin> {
    let mut plugins = Vec::new();
    for (name, installations) in read_or_report::<InstalledPlugins>(dir, problems).plugins {
        let mut installations = installations.into_iter();
        let here =
            installations.find(|entry| entry.project_path.as_ref().is_none_or(|project| cwd.starts_with(project)));
        if let Some(entry) = here {
            let plugin = Plugin::at(dir.join(&entry.install_path), MARKETPLACES, scope);
            plugins.push(Plugin { name, version: entry.version, enabled: entry.enabled != Some(false), ..plugin });
        }
    }
    let mut packages = read_or_report::<Lock>(dir, problems).plugins;
    for name in read_or_report::<Packages>(dir, problems).dependencies.into_keys() {
        packages.entry(name).or_default();
    }
    for (name, state) in packages {
        let root = fs::real_path(&dir.join("node_modules").join(&name));
        // A marketplace's plugin is linked into `node_modules` as well.
        if let Some(twin) =
            plugins.iter_mut().find(|plugin| plugin.package.is_none() && fs::real_path(&plugin.root) == root)
        {
            twin.enabled &= state.enabled;
            twin.features = state.enabled_features;
            twin.package = Some(name);
        } else {
            plugins.push(Plugin {
                package: Some(name.clone()),
                name,
                version: state.version,
                enabled: state.enabled,
                features: state.enabled_features,
                ..Plugin::at(root, PACKAGES, scope)
            });
        }
    }
    plugins
}

impl Loader<'_> {
    /// Lists every plugin, and returns the places of those that are active.
    pub(crate) fn plugin_places(&mut self) -> Vec<Place> {
        let (config, options) = (self.config, self.options);
        let resolve = |path: &Path| config.paths.resolve(&config.cwd, &path.to_string_lossy());
        let (mut places, mut plugins) = (Vec::new(), Vec::new());
        let flagged = options.extensions.iter().map(|path| (resolve(path), Scope::Flag));
        let configured = config.settings.get(&settings::EXTENSIONS);
        for (path, scope) in flagged.chain(configured.iter().map(|path| (resolve(Path::new(path)), Scope::User))) {
            if path.is_file() && modules::is_module(&path) {
                places.push(Place::new(Layout::Modules(ModuleKind::Extension), path, PACKAGES, scope));
            } else {
                plugins.push(Plugin::at(path, PACKAGES, scope));
            }
        }
        plugins.extend(options.plugin_dirs.iter().map(|dir| Plugin::at(resolve(dir), MARKETPLACES, Scope::Flag)));
        let named = plugins.len();
        plugins.extend(self.installed_plugins());
        // Where each active plugin lies, by name if it is installed and else by path.
        let mut active: Vec<(String, PathBuf)> = Vec::new();
        for (index, plugin) in plugins.into_iter().enumerate() {
            let key = if index < named { plugin.root.display().to_string() } else { plugin.name.clone() };
            let mut item = Item::new(Kind::Plugin, &plugin.name, &plugin.root, &plugin.origin());
            item.status = match active.iter().find(|(held, root)| *held == key || *root == plugin.root) {
                Some((_, root)) => Status::ShadowedBy(root.clone()),
                None => self.plugin_status(&plugin, &item.id),
            };
            if item.status == Status::Active {
                let mut contents = Contents::of(&plugin, &mut self.folders);
                places.append(&mut contents.places);
                self.found.problems.append(&mut contents.problems);
                item.description = contents.description;
                self.found.plugin_roots.push(plugin.root.clone());
                active.push((key, plugin.root));
            }
            self.found.inventory.push(item);
        }
        places
    }

    fn plugin_status(&mut self, plugin: &Plugin, id: &str) -> Status {
        if !plugin.enabled || self.disabled_ids.iter().any(|disabled| disabled == id) {
            Status::Disabled
        } else if plugin.scope == Scope::Project && !self.config.trusted {
            Status::Untrusted
        } else if self.disabled_sources.iter().any(|source| source == plugin.source) {
            Status::filtered("disabledProviders")
        } else if self.options.no_extensions && plugin.source == PACKAGES && plugin.scope != Scope::Flag {
            Status::filtered("--no-extensions")
        } else if plugin.root.is_dir() {
            Status::Active
        } else {
            let what = "there is no plugin folder, and no TypeScript or JavaScript file, here";
            self.found.problems.push(Problem::new(&plugin.root, what, "Correct the path, or install the plugin again"));
            Status::Invalid(what.to_owned())
        }
    }

    fn installed_plugins(&mut self) -> Vec<Plugin> {
        let config = self.config;
        let with_claude = self.is_opted_in("claude") || self.is_opted_in(MARKETPLACES);
        let (problems, mut plugins) = (&mut self.found.problems, Vec::new());
        for dir in self.project_dirs.iter().filter_map(|dir| self.folders.find(dir, registry::PROJECT_DIR)) {
            plugins.extend(installed(&dir, Scope::Project, &config.cwd, problems));
        }
        let user_dir = registry::user_dir(&config.paths);
        if user_dir.is_dir() {
            plugins.extend(installed(&user_dir, Scope::User, &config.cwd, problems));
        }
        if with_claude {
            let claude = config.paths.home.join(".claude");
            let switches = files::read_data(&claude.join("settings.json")).unwrap_or_default();
            for mut plugin in installed(&claude.join("plugins"), Scope::User, &config.cwd, problems) {
                plugin.enabled &= switches["enabledPlugins"][plugin.name.as_str()].as_bool() != Some(false);
                plugins.push(plugin);
            }
        }
        if config.trusted && !plugins.is_empty() {
            for dir in self.project_dirs.iter().rev() {
                let overrides: Overrides = read_or_report(&dir.join(".omp"), problems);
                for plugin in &mut plugins {
                    plugin.enabled &= !overrides.disabled.contains(&plugin.name);
                    plugin.features = overrides.features.get(&plugin.name).cloned().or(plugin.features.take());
                }
            }
        }
        plugins
    }
}
