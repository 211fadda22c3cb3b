//! Servers and adapters as `lsp.json` and `dap.json` define them, and where their programs are.

use anyhow::{Context, Result, anyhow};
use omp_core::{Config, fs, process, yaml};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::{
    path::{Path, PathBuf},
    process::Command,
};

const OTHER_AGENTS: [&str; 3] = [".gemini", ".codex", ".claude"];
const PROJECT_PROGRAM_FOLDERS: [&str; 3] = ["node_modules/.bin", ".venv/bin", "venv/bin"];

pub struct Definitions<T> {
    /// The user's own come before the built-in ones.
    pub entries: Vec<T>,
    pub problems: Vec<String>,
}

/// The files called `stem`, from the weakest to the strongest.
fn files(config: &Config, stem: &str) -> Vec<PathBuf> {
    let home = &config.paths.home;
    let mut folders = vec![home.clone()];
    folders.extend(OTHER_AGENTS.map(|name| home.join(name)));
    folders.push(config.paths.agent.clone());
    if config.trusted && config.cwd != *home {
        folders.extend(OTHER_AGENTS.map(|name| config.cwd.join(name)));
        folders.extend([config.cwd.join(".omp"), config.cwd.clone()]);
    }
    let names =
        ["yml", "yaml", "json"].map(|ending| [format!(".{stem}.{ending}"), format!("{stem}.{ending}")]).concat();
    let folders = folders.iter().filter(|folder| folder.is_dir());
    folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect()
}

fn read(path: &Path) -> Result<Map<String, Value>> {
    if path.extension().is_none_or(|ending| ending != "json") {
        return Ok(yaml::read_mapping(path)?.unwrap_or_default());
    }
    let Some(text) = fs::read_text(path)?.filter(|text| !text.trim().is_empty()) else { return Ok(Map::new()) };
    jsonc_parser::parse_to_serde_value::<Map<String, Value>>(&text, &Default::default())
        .map_err(|error| anyhow!("{} is not valid: {error}", path.display()))
}

/// Lays the files called `stem` over `built_in`, field by field. A file may keep its entries under the key `wrapper`.
pub fn load<T: DeserializeOwned>(config: &Config, stem: &str, wrapper: &str, built_in: Vec<Value>) -> Definitions<T> {
    let (mut merged, mut problems) = (built_in, Vec::new());
    for path in files(config, stem) {
        let mut listed = read(&path).unwrap_or_else(|error| {
            problems.push(format!("{error:#}"));
            Map::new()
        });
        if let Some(Value::Object(wrapped)) = listed.remove(wrapper) {
            listed.extend(wrapped);
        }
        for (name, fields) in listed {
            let Value::Object(mut fields) = fields else {
                problems.push(format!("{}: `{name}` is not supported", path.display()));
                continue;
            };
            fields.insert("name".to_owned(), name.as_str().into());
            match merged.iter_mut().find(|entry| entry["name"] == name.as_str()).and_then(Value::as_object_mut) {
                Some(entry) => entry.extend(fields),
                None => merged.insert(0, fields.into()),
            }
        }
    }
    let mut entries = Vec::new();
    for entry in merged.into_iter().filter(|entry| entry["disabled"] != true) {
        match T::deserialize(&entry) {
            Ok(entry) => entries.push(entry),
            Err(error) => problems.push(format!("{} in {stem}.json is skipped: {error}", entry["name"])),
        }
    }
    Definitions { entries, problems }
}

/// Whether `path` has one of `types`, which are endings with or without their dot, or whole names.
pub fn has_type(path: &Path, types: &[String]) -> bool {
    let ending = path.extension().unwrap_or_default();
    let name = path.file_name().unwrap_or_default();
    types
        .iter()
        .any(|kind| ending.eq_ignore_ascii_case(kind.trim_start_matches('.')) || name.eq_ignore_ascii_case(kind))
}

/// Finds programs for work in one folder: on PATH, and before that in the project if it is trusted.
pub struct Programs<'a> {
    config: &'a Config,
    folder: &'a Path,
    search_path: String,
}

impl<'a> Programs<'a> {
    pub fn new(config: &'a Config, folder: &'a Path) -> Self {
        let bases = [folder, config.cwd.as_path()].into_iter().filter(|_| config.trusted);
        let own = bases.flat_map(|base| PROJECT_PROGRAM_FOLDERS.map(|name| base.join(name))).filter(|bin| bin.is_dir());
        let mut folders: Vec<String> = own.map(|bin| bin.to_string_lossy().into_owned()).collect();
        folders.extend(config.env.get("PATH").map(str::to_owned));
        Self { config, folder, search_path: folders.join(":") }
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        if !program.contains('/') {
            return process::which(program, Some(&self.search_path));
        }
        let is_in_project = !program.starts_with(['/', '~']);
        let path = self.config.paths.resolve(self.folder, program);
        (path.is_file() && (self.config.trusted || !is_in_project)).then_some(path)
    }

    /// The command gets the same search path, so that a server sees the project's own interpreter.
    pub fn command(&self, program: &str, args: &[String]) -> Result<Command> {
        let mut command = Command::new(self.find(program).with_context(|| format!("`{program}` is not on PATH"))?);
        command.args(args).current_dir(self.folder).env("PATH", &self.search_path);
        Ok(command)
    }
}
