//! Goes through the sources in order of rank, and decides the status of each thing in them.

use crate::{
    Discovered, Item, Note, Options, Problem, Scope, Status,
    files::{self, Folders, file_name, strings},
    skills::SkillFilter,
    sources::{CUSTOM, Layout, MARKETPLACES, PACKAGES, Place, SOURCES},
};
use omp_core::{Config, fs, settings};
use serde_json::Value;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

/// How many folders deep rules, commands and agents may lie.
const MAX_DEPTH: usize = 5;

pub struct Loader<'a> {
    pub config: &'a Config,
    pub options: &'a Options,
    pub found: Discovered,
    pub folders: Folders,
    pub project_dirs: Vec<&'a Path>,
    pub disabled_sources: Vec<String>,
    pub disabled_ids: Vec<String>,
    pub skill_filter: SkillFilter,
    /// Notes whose imports are not expanded yet, each with its place and its index in the inventory.
    pub raw_notes: Vec<(Place, Note, usize)>,
    /// The user's own `mcp.json`, which can switch any server on or off.
    pub server_switches: Option<Value>,
    enabled_sources: Vec<String>,
    /// Which file holds each name.
    claims: HashMap<String, PathBuf>,
}

/// A Markdown file of a rule, command or agent.
pub struct Page {
    /// The path below its place, with `:` between folders and without the ending.
    pub name: String,
    pub path: PathBuf,
    pub text: String,
}

impl Discovered {
    /// Reads the set-up. What is broken in it becomes a [`Problem`].
    pub fn load(config: &Config, options: &Options) -> Self {
        let project_dirs = config.project_dirs();
        let found = Self {
            skill_commands: config.settings.get(&settings::SKILL_COMMANDS),
            cwd: config.cwd.clone(),
            root: project_dirs.last().map_or_else(|| config.cwd.clone(), |dir| dir.to_path_buf()),
            ..Self::default()
        };
        let mut loader = Loader {
            config,
            options,
            found,
            folders: Folders::default(),
            project_dirs,
            disabled_sources: sources_named(config, "disabledProviders"),
            disabled_ids: config.settings.get(&settings::DISABLED_EXTENSIONS),
            skill_filter: SkillFilter::new(config, options),
            raw_notes: Vec::new(),
            server_switches: None,
            enabled_sources: sources_named(config, settings::ENABLED_PROVIDERS.key()),
            claims: HashMap::new(),
        };
        for place in loader.places() {
            loader.load_place(&place);
        }
        loader.finish_notes();
        loader.found
    }
}

/// The ids in a list whose entries are ids, or mappings that give ids for certain folders.
fn sources_named(config: &Config, key: &str) -> Vec<String> {
    let Some(Value::Array(entries)) = config.settings.value(key) else { return Vec::new() };
    let ids = |entry: &Value| -> Vec<String> {
        let any_of = |keys: &[&str]| -> Vec<String> { keys.iter().flat_map(|key| strings(&entry[*key])).collect() };
        let dirs = any_of(&["path", "paths", "pathPrefix", "pathPrefixes"]);
        if dirs.iter().any(|dir| config.cwd.starts_with(config.paths.resolve(&config.cwd, dir))) {
            return any_of(&["providers", "values", "items"]);
        }
        strings(entry)
    };
    entries.iter().flat_map(ids).map(|id| id.trim().to_lowercase()).collect()
}

impl Loader<'_> {
    fn places(&mut self) -> Vec<Place> {
        let config = self.config;
        let mut places = Vec::new();
        for dir in config.settings.get(&settings::SKILL_DIRECTORIES) {
            let path = config.paths.resolve(&config.cwd, &dir);
            if !path.is_dir() {
                self.found.problems.push(Problem::new(&path, "no such folder", "Correct skills.customDirectories"));
            }
            places.push(Place::new(Layout::Skills, path, CUSTOM, Scope::User));
        }
        let mut from_plugins = self.plugin_places();
        let above_project = config.cwd.ancestors().skip(self.project_dirs.len());
        let home = &config.paths.home;
        let above_project: Vec<_> =
            above_project.take_while(|dir| dir.starts_with(home) && *dir != home.as_path()).collect();
        for source in SOURCES {
            if [PACKAGES, MARKETPLACES].contains(&source.id) {
                places.extend(from_plugins.extract_if(.., |place| place.origin.source == source.id));
            }
            places.extend(source.in_project(&mut self.folders, &self.project_dirs));
            places.extend(above_project.iter().flat_map(|dir| source.loose_notes(dir)));
            for place in source.of_user(&mut self.folders, &config.paths) {
                if source.is_foreign() && place.layout != Layout::Skills && !self.is_opted_in(source.id) {
                    self.skip(&place, &place.path, Status::NotImported(source.id));
                } else {
                    places.push(place);
                }
            }
        }
        // Any system prompt of the project's wins over the user's.
        places.sort_by_key(|place| place.layout == Layout::SystemPrompt && place.origin.scope == Scope::User);
        places
    }

    pub fn is_opted_in(&self, source: &str) -> bool {
        self.enabled_sources.iter().any(|id| [source, "*", "all"].contains(&id.as_str()))
    }

    fn load_place(&mut self, place: &Place) {
        if self.disabled_sources.iter().any(|id| id == place.origin.source) {
            return self.skip(place, &place.path, Status::filtered("disabledProviders"));
        }
        match place.layout {
            Layout::SystemPrompt => self.load_system_prompt(place),
            Layout::Notes if self.options.no_context_files => {
                self.skip(place, &place.path, Status::filtered("--no-context-files"));
            }
            Layout::StickyNotes | Layout::Rules | Layout::PlainRules if self.options.no_rules => {
                self.skip(place, &place.path, Status::filtered("--no-rules"));
            }
            Layout::Notes | Layout::StickyNotes => self.load_note(place),
            Layout::Rules | Layout::PlainRules => self.load_rules(place),
            Layout::Skills => self.load_skills(place),
            Layout::Commands => self.load_commands(place),
            Layout::Agents => self.load_agents(place),
            Layout::Mcp => self.load_servers(place),
            Layout::CommandHooks => self.load_hooks(place),
            Layout::ForeignHooks => {
                let fix = "Put the hooks that you rely on in .claude/settings.json or .omp/hooks";
                self.reject(place, Problem::new(&place.path, "omp does not run hooks of this format", fix));
            }
            Layout::Modules(kind) => self.load_modules(place, kind),
            Layout::Themes => {
                let item =
                    Item::new(place.layout.kind(), &self.config.paths.shorten(&place.path), &place.path, &place.origin);
                if self.admit_by_name(place, item) {
                    self.found.theme_dirs.push(place.path.clone());
                }
            }
        }
    }

    /// Lists `item` with its status, and says whether it is active. Of items with one `claim`, only the first is.
    pub fn admit(&mut self, place: &Place, mut item: Item, claim: String) -> bool {
        if self.disabled_ids.contains(&item.id) {
            item.status = Status::Disabled;
        } else if place.layout.runs_code() && self.distrusts(place) {
            item.status = Status::Untrusted;
        } else if let Some(holder) = self.claims.get(&claim) {
            item.status = Status::ShadowedBy(holder.clone());
        } else if matches!(item.status, Status::Active | Status::Disabled) {
            // An entry that its file switches off also keeps out those of lower rank.
            self.claims.insert(claim, item.path.clone());
        }
        let active = item.status == Status::Active;
        self.found.inventory.push(item);
        active
    }

    /// [`Self::admit`] for things of which each name loads once.
    pub fn admit_by_name(&mut self, place: &Place, item: Item) -> bool {
        let claim = item.id.clone();
        self.admit(place, item, claim)
    }

    pub fn distrusts(&self, place: &Place) -> bool {
        place.origin.scope == Scope::Project && !self.config.trusted
    }

    /// Lists a file or folder that is not read.
    pub fn skip(&mut self, place: &Place, path: &Path, status: Status) {
        let named = if file_name(path) == "SKILL.md" { path.parent().unwrap_or(path) } else { path };
        let item = Item::new(place.layout.kind(), file_name(named), path, &place.origin);
        self.found.inventory.push(Item { status, ..item });
    }

    pub fn reject(&mut self, place: &Place, problem: Problem) {
        self.skip(place, &problem.path, Status::Invalid(problem.what.clone()));
        self.found.problems.push(problem);
    }

    /// The folder that text from `place` must come from, if it is an untrusted project's.
    pub fn fence(&self, place: &Place) -> Option<PathBuf> {
        let dir = place.project_dir.as_deref().filter(|_| self.distrusts(place))?;
        Some(fs::real_path(if dir.starts_with(&self.found.root) { self.found.root.as_path() } else { dir }))
    }

    /// Whether `path` is an untrusted project's link to something outside it, which is then reported.
    pub fn escapes(&mut self, place: &Place, path: &Path) -> bool {
        let escapes = self.fence(place).is_some_and(|fence| !fs::real_path(path).starts_with(fence));
        if escapes {
            self.skip(place, path, Status::Untrusted);
            self.found.problems.push(Problem::new(
                path,
                "it links outside an untrusted project",
                "Run omp with --trust",
            ));
        }
        escapes
    }

    /// The text of a file, unless it has none or is reported as unreadable.
    pub fn read(&mut self, place: &Place, path: &Path) -> Option<String> {
        let text = fs::read_text(path).unwrap_or_else(|error| {
            self.reject(place, Problem::unreadable(path, &error));
            None
        });
        text.filter(|text| !text.trim().is_empty())
    }

    /// The files with one of `endings` in and below a place, or the place itself if it is a file.
    pub fn pages(&mut self, place: &Place, endings: &[&str]) -> Vec<Page> {
        let mut pages = Vec::new();
        if self.escapes(place, &place.path) {
            return pages;
        }
        if !place.path.is_dir() {
            let name = file_name(&place.path).trim_start_matches('.');
            let name = files::strip_ending(name, endings).unwrap_or(name).to_owned();
            pages.extend(self.read(place, &place.path).map(|text| Page { name, path: place.path.clone(), text }));
            return pages;
        }
        let (mut pending, mut linked) = (vec![(place.path.clone(), String::new(), 1)], Vec::new());
        while let Some((dir, prefix, depth)) = pending.pop() {
            for entry in files::entries(&dir) {
                if entry.is_link && self.escapes(place, &entry.path) {
                    continue;
                }
                if !entry.is_dir {
                    let Some(stem) = files::strip_ending(&entry.name, endings) else { continue };
                    let Some(text) = self.read(place, &entry.path) else { continue };
                    pages.push(Page { name: format!("{prefix}{stem}"), path: entry.path, text });
                } else if depth == MAX_DEPTH {
                    self.reject(place, Problem::new(&entry.path, "it is nested too deep", "Move it further up"));
                } else if !entry.is_link || is_first_visit(&entry.path, &dir, &mut linked) {
                    pending.push((entry.path, format!("{prefix}{}:", entry.name), depth + 1));
                }
            }
        }
        pages
    }
}

/// Whether a link in `dir` leads neither back up nor to where another led.
fn is_first_visit(link: &Path, dir: &Path, visited: &mut Vec<PathBuf>) -> bool {
    let target = fs::real_path(link);
    let first = !fs::real_path(dir).starts_with(&target) && !visited.contains(&target);
    visited.push(target);
    first
}
