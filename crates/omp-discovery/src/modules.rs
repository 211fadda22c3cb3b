//! TypeScript and JavaScript files for the extension host.

use crate::{
    Item, Kind, Origin, Problem,
    files::{self, file_name, strings},
    loader::Loader,
    plugins,
    sources::{NATIVE, Place},
};
use omp_core::fs;
use std::path::{Path, PathBuf};

const ENDINGS: [&str; 5] = [".ts", ".js", ".mjs", ".cjs", ".mts"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleKind {
    Extension,
    Hook,
    Tool,
    Command,
    Share,
}

impl ModuleKind {
    pub(crate) fn listed_as(self) -> Kind {
        match self {
            Self::Extension | Self::Share => Kind::ExtensionModule,
            Self::Hook => Kind::Hook,
            Self::Tool => Kind::Tool,
            Self::Command => Kind::SlashCommand,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Module {
    pub kind: ModuleKind,
    /// The file's name without its ending, or the folder's for an `index` file.
    pub name: String,
    pub path: PathBuf,
    pub origin: Origin,
}

pub fn is_module(path: &Path) -> bool {
    let stem = files::strip_ending(file_name(path), &ENDINGS);
    stem.is_some_and(|stem| files::strip_ending(stem, &[".d", ".test", ".spec"]).is_none())
}

pub fn index_of(dir: &Path) -> Option<PathBuf> {
    ENDINGS.iter().map(|ending| dir.join(format!("index{ending}"))).find(|path| path.is_file())
}

/// The modules that a place is or holds.
pub fn find(place: &Place, kind: ModuleKind) -> Vec<PathBuf> {
    if !place.path.is_dir() {
        return is_module(&place.path).then(|| place.path.clone()).into_iter().collect();
    }
    if let Some(index) = index_of(&place.path).filter(|_| place.origin.source != NATIVE) {
        return vec![index];
    }
    let mut found = Vec::new();
    for entry in files::entries(&place.path) {
        if !entry.is_dir {
            found.extend(is_module(&entry.path).then_some(entry.path));
            continue;
        }
        let package = files::read_data(&entry.path.join("package.json")).unwrap_or_default();
        let declared = strings(&plugins::section(&package)["extensions"]);
        if kind == ModuleKind::Extension && !declared.is_empty() {
            let paths = declared.iter().map(|relative| fs::normalize(&entry.path.join(relative)));
            found.extend(paths.map(|path| index_of(&path).unwrap_or(path)));
        } else {
            found.extend(index_of(&entry.path));
        }
    }
    found
}

fn name_of(path: &Path) -> &str {
    match files::strip_ending(file_name(path), &ENDINGS).unwrap_or_default() {
        "index" => file_name(path.parent().unwrap_or(path)),
        stem => stem,
    }
}

impl Loader<'_> {
    pub fn load_modules(&mut self, place: &Place, kind: ModuleKind) {
        for path in find(place, kind) {
            if !path.is_file() {
                self.reject(place, Problem::new(&path, "a manifest names this missing file", "Correct package.json"));
                continue;
            }
            if self.found.modules.iter().any(|module| module.path == path) {
                continue;
            }
            let name = name_of(&path).to_owned();
            let mut item = Item::new(kind.listed_as(), &name, &path, &place.origin);
            if matches!(kind, ModuleKind::Extension | ModuleKind::Hook) {
                item.status = self.extension_status(place);
            }
            // A project's module replaces the user's at the same path below omp's folder. Others only share a name.
            let below = place.path.parent().and_then(|parent| path.strip_prefix(parent).ok());
            let claim = match below.filter(|_| place.origin.source == NATIVE) {
                _ if kind == ModuleKind::Share => "share".to_owned(),
                Some(below) => format!("module {}", below.display()),
                None => path.display().to_string(),
            };
            if self.admit(place, item, claim) {
                self.found.modules.push(Module { kind, name, path, origin: place.origin.clone() });
            }
        }
        if kind == ModuleKind::Hook {
            let scripts = files::entries(&place.path).into_iter();
            for script in scripts.filter(|entry| files::strip_ending(&entry.name, &[".sh", ".bash", ".py"]).is_some()) {
                let fix = "Name it as a command hook in hooks/hooks.json";
                self.reject(place, Problem::new(&script.path, "only TypeScript and JavaScript load from here", fix));
            }
        }
    }
}
