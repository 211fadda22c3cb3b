//! What the word before the cursor could become: a slash command, its arguments, an `@file`, or a path.

use omp_core::Config;
use omp_tui::widgets::{Item, List, fuzzy};
use std::path::Path;

/// A larger project is offered only in part.
const MAX_INDEXED: usize = 500_000;
const MAX_OFFERED: usize = 100;

/// What completion draws on.
#[derive(Default)]
pub struct Sources {
    /// Names with their slash, and descriptions.
    pub commands: Vec<(String, String)>,
    /// The project's files, and its folders with a trailing slash.
    pub files: Vec<String>,
    /// The start of a draft, and the arguments that its command offers there, with descriptions.
    pub arguments: (String, Vec<(String, String)>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Command,
    Argument,
    Mention,
    Path,
}

pub struct Completion {
    pub kind: Kind,
    /// Where the word starts in the draft.
    pub start: usize,
    pub list: List,
    labels: Vec<String>,
}

/// The kind and start of the word that `before` ends in. Any word counts as a path.
pub fn word(before: &str) -> (Kind, usize) {
    let start = before.trim_end_matches(|c: char| !c.is_whitespace()).len();
    match before[start..].chars().next() {
        Some('/') if start == 0 && !before[1..].contains('/') => (Kind::Command, start),
        Some('@') if !before.starts_with('!') => (Kind::Mention, start),
        _ => (Kind::Path, start),
    }
}

impl Sources {
    pub fn has_arguments_for(&self, before: &str) -> bool {
        self.arguments.0 == before && !self.arguments.1.is_empty()
    }
}

impl Completion {
    /// `None` if nothing matches.
    pub fn find(before: &str, sources: &Sources, config: &Config) -> Option<Self> {
        let (kind, start) = match before.find(' ') {
            Some(blank) if sources.has_arguments_for(before) => (Kind::Argument, blank + 1),
            _ => word(before),
        };
        let typed = &before[start + usize::from(kind == Kind::Mention)..];
        let outside_project = typed.starts_with(['/', '~']) || typed.starts_with("../") || typed.starts_with("./");
        let items: Vec<_> = match kind {
            Kind::Command => {
                let names: Vec<_> = sources.commands.iter().map(|(name, _)| name).collect();
                let mut found: Vec<_> =
                    fuzzy::rank(typed, &names).into_iter().map(|at| &sources.commands[at]).collect();
                found.sort_by_key(|(name, _)| (name != typed, !name.starts_with(typed)));
                found.into_iter().map(|(name, description)| Item::new(name, description)).collect()
            }
            Kind::Argument => sources.arguments.1.iter().map(|(value, about)| Item::new(value, about)).collect(),
            Kind::Mention if !outside_project => {
                let found = fuzzy::rank(typed, &sources.files).into_iter().take(MAX_OFFERED);
                found.map(|at| Item::new(&sources.files[at], "")).collect()
            }
            _ => folder_entries(typed, config).into_iter().map(|path| Item::new(path, "")).collect(),
        };
        let labels: Vec<_> = items.iter().map(|item| item.label.clone()).collect();
        (!items.is_empty()).then(|| Self { kind, start, list: List::new(items), labels })
    }

    pub fn is_unique(&self) -> bool {
        self.labels.len() == 1
    }

    /// What takes the place of the word. A folder gets no blank after it, so that completion goes on inside.
    pub fn replacement(&self) -> String {
        let label = &self.labels[self.list.selected().unwrap_or(0)];
        let sigil = if self.kind == Kind::Mention { "@" } else { "" };
        match label {
            _ if self.kind == Kind::Argument => label.clone(),
            _ if label.contains(' ') => format!("{sigil}\"{label}\" "),
            _ if label.ends_with('/') => format!("{sigil}{label}"),
            _ => format!("{sigil}{label} "),
        }
    }
}

/// The paths in `typed`'s folder that begin as it does.
fn folder_entries(typed: &str, config: &Config) -> Vec<String> {
    let (folder, stem) = typed.split_at(typed.rfind('/').map_or(0, |at| at + 1));
    let entries = std::fs::read_dir(config.paths.resolve(&config.cwd, folder)).into_iter().flatten().flatten();
    let matching = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let wanted = name.starts_with(stem) && (!stem.is_empty() || !name.starts_with('.'));
        wanted.then(|| format!("{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }))
    });
    let mut paths: Vec<_> = matching.take(MAX_OFFERED).collect();
    paths.sort();
    paths
}

/// Lists what git would not ignore, shallow paths first. It blocks.
pub fn index_files(root: &Path) -> Vec<String> {
    let paths = omp_tools::project_walker(root).build().flatten().skip(1).take(MAX_INDEXED).filter_map(|entry| {
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some((entry.depth(), format!("{}{slash}", entry.path().strip_prefix(root).ok()?.to_str()?)))
    });
    let mut paths: Vec<_> = paths.collect();
    paths.sort_unstable();
    paths.into_iter().map(|(_, path)| path).collect()
}
