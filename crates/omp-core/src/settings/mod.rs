//! Settings: one typed schema, read from layers of YAML.
//!
//! Later layers win: defaults, the user's `config.yml`, the project's `.omp/config.yml`, overlay files, flags.

mod definition;
mod schema;

pub use definition::{Definition, Kind, Scope, Setting};
pub use schema::*;

use crate::{fs, json::merge, paths::Paths, yaml};
use anyhow::{Context, Result, bail};
use parking_lot::RwLock;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

type Tree = Map<String, Value>;

pub struct Settings {
    user_file: PathBuf,
    overlays: Vec<PathBuf>,
    layers: RwLock<Layers>,
}

#[derive(Default)]
struct Layers {
    user: Tree,
    /// The project, overlays and flags: what lies over the user's file.
    upper: Tree,
    merged: Tree,
}

impl Layers {
    fn merge(&mut self) {
        self.merged = self.user.clone();
        merge(&mut self.merged, &self.upper);
    }
}

fn lookup<'a>(tree: &'a Tree, key: &str) -> Option<&'a Value> {
    let mut parts = key.split('.');
    let first = tree.get(parts.next()?)?;
    parts.try_fold(first, |value, part| value.get(part)).filter(|value| !value.is_null())
}

fn parts(key: &str) -> Vec<&str> {
    key.split('.').collect()
}

/// The files in which a project can put settings, lowest first.
pub fn project_files(paths: &Paths, cwd: &Path) -> Vec<PathBuf> {
    let dirs = crate::config::project_dirs(paths, cwd).into_iter().rev();
    dirs.flat_map(|dir| ["settings.json", "config.yml"].map(|name| dir.join(".omp").join(name))).collect()
}

/// The keys of a project's settings file that take effect only in a trusted project, with their values.
pub fn needing_trust(file: &Path) -> Result<Vec<(&'static str, Value)>> {
    let tree = read_layer(file, &mut Vec::new())?.unwrap_or_default();
    let guarded = definitions().filter(|definition| !matches!(definition.scope, Scope::Anywhere));
    Ok(guarded.filter_map(|definition| Some((definition.key, lookup(&tree, definition.key)?.clone()))).collect())
}

/// Reads one file and checks what the schema knows of it.
fn read_layer(file: &Path, warnings: &mut Vec<String>) -> Result<Option<Tree>> {
    let Some(mut tree) = yaml::read_mapping(file)? else { return Ok(None) };
    for definition in definitions() {
        let dotted = if definition.key.contains('.') { tree.shift_remove(definition.key) } else { None };
        let Some(value) = dotted.or_else(|| lookup(&tree, definition.key).cloned()) else { continue };
        let checked = match definition.check(value) {
            Ok(value) => Some(value),
            // Falling back to the default would loosen what the user meant to restrict.
            Err(error) if matches!(definition.scope, Scope::Tightening(_)) => bail!("{}: {error}", file.display()),
            Err(error) => {
                warnings.push(format!("{}: {error}; using the default", file.display()));
                None
            }
        };
        yaml::put(&mut tree, &parts(definition.key), checked);
    }
    Ok(Some(tree))
}

/// What is left of an untrusted project's settings: the harmless ones, and those that restrict more than `current`.
fn without_trust(project: &Tree, current: &Tree) -> Tree {
    let mut kept = Tree::new();
    for definition in definitions() {
        let Some(value) = lookup(project, definition.key) else { continue };
        let allowed = match definition.scope {
            Scope::Anywhere => Some(value.clone()),
            Scope::Trusted => None,
            Scope::Tightening(tighten) => {
                tighten(&lookup(current, definition.key).cloned().unwrap_or_else(|| definition.default()), value)
            }
        };
        yaml::put(&mut kept, &parts(definition.key), allowed);
    }
    kept
}

impl Settings {
    pub(crate) fn load(
        paths: &Paths,
        cwd: &Path,
        overlays: &[PathBuf],
        trusted: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let spellings = ["config.yml", "config.yaml"].map(|name| paths.agent.join(name));
        let user_file = spellings.iter().find(|file| file.exists()).unwrap_or(&spellings[0]).clone();
        let mut layers = Layers { user: read_layer(&user_file, warnings)?.unwrap_or_default(), ..Layers::default() };
        for file in project_files(paths, cwd) {
            let Some(project) = read_layer(&file, warnings)? else { continue };
            layers.merge();
            merge(&mut layers.upper, &if trusted { project } else { without_trust(&project, &layers.merged) });
        }
        for file in overlays {
            let overlay = read_layer(file, warnings)?.with_context(|| format!("{} does not exist", file.display()))?;
            merge(&mut layers.upper, &overlay);
        }
        layers.merge();
        Ok(Self { user_file, overlays: overlays.to_vec(), layers: RwLock::new(layers) })
    }

    pub fn user_file(&self) -> &Path {
        &self.user_file
    }

    /// The files of `--config` and `PI_CONFIG_FILES`.
    pub fn overlays(&self) -> &[PathBuf] {
        &self.overlays
    }

    pub fn get<T: DeserializeOwned>(&self, setting: &Setting<T>) -> T {
        self.explicit(setting).unwrap_or_else(|| {
            serde_json::from_value(setting.definition.default()).expect("a setting's default has its type")
        })
    }

    /// The value, if some layer sets it.
    pub fn explicit<T: DeserializeOwned>(&self, setting: &Setting<T>) -> Option<T> {
        T::deserialize(lookup(&self.layers.read().merged, setting.definition.key)?).ok()
    }

    /// The value in effect at a dotted key, which may reach into a setting (`modelRoles.default`) or outside the schema.
    pub fn value(&self, key: &str) -> Option<Value> {
        let set = lookup(&self.layers.read().merged, key).cloned();
        set.or_else(|| definitions().find(|definition| definition.key == key).map(Definition::default))
    }

    /// The value at a dotted key in the user's own file.
    pub fn user_value(&self, key: &str) -> Option<Value> {
        lookup(&self.layers.read().user, key).cloned()
    }

    /// Sets a value for this process alone, over every file.
    pub fn set_for_run(&self, key: &str, value: Value) {
        let mut layers = self.layers.write();
        yaml::put(&mut layers.upper, &parts(key), Some(value));
        layers.merge();
    }

    /// Sets a value in the user's file, or with `None` removes it, and makes that the value in effect.
    pub fn save(&self, key: &str, value: Option<Value>) -> Result<()> {
        let keys = Definition::path_of(key);
        let _lock = fs::lock(&self.user_file.with_file_name(".config.lock"))?;
        let old = std::fs::read(&self.user_file).unwrap_or_default();
        let text = fs::read_text(&self.user_file)?.unwrap_or_default();
        // The file may also have the setting under its dotted name.
        let cleared = if keys.len() > 1 { yaml::edit(&text, &[key], None) } else { Ok(text) };
        let edited = cleared.and_then(|text| yaml::edit(&text, &keys, value.clone()));
        let mut edited = edited.with_context(|| format!("{} was left as it is", self.user_file.display()))?;
        if old.ends_with(b"\r\n") {
            edited = edited.replace('\n', "\r\n");
        }
        fs::write_private(&self.user_file, edited.as_bytes())?;
        let mut layers = self.layers.write();
        yaml::put(&mut layers.user, &keys, value);
        yaml::put(&mut layers.upper, &keys, None);
        layers.merge();
        Ok(())
    }

    /// Dotted keys that the files set and omp does not act on.
    pub fn unknown_keys(&self) -> Vec<String> {
        fn walk(tree: &Tree, prefix: &str, unknown: &mut Vec<String>) {
            for (name, value) in tree {
                let key = format!("{prefix}{name}");
                match value {
                    _ if definitions().any(|definition| definition.key == key) => {}
                    Value::Object(inner) => walk(inner, &format!("{key}."), unknown),
                    _ => unknown.push(key),
                }
            }
        }
        let mut unknown = Vec::new();
        walk(&self.layers.read().merged, "", &mut unknown);
        unknown
    }
}
