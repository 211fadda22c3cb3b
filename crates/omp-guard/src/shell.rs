//! Follows a script's variables and working folder, to learn which paths its words can name.

use crate::{
    arguments::Arguments,
    place::{FRESH_TEMP_PATH, Place},
    script::{Command, Part, Scope, Script, Step, Word},
    words::combine,
};
use globset::Glob;
use omp_core::fs::{normalize, repository_root};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

const MAX_MATCHES: usize = 100_000;
const MAX_FOLDERS: usize = 256;
pub const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Every value that something may have; `None` if that is not known.
type Values = Option<Vec<String>>;

#[derive(Clone)]
pub struct Shell<'a> {
    pub place: Place<'a>,
    /// What the script has set. The working folder is `PWD`.
    variables: HashMap<String, Values>,
}

impl Script {
    /// Shows `visit` each command with the shell as it is by then, until it returns something.
    pub(crate) fn follow<T>(
        &self,
        place: &Place<'_>,
        mut visit: impl FnMut(&Command, &Shell<'_>) -> Option<T>,
    ) -> Option<T> {
        let mut shell = Shell { place: *place, variables: HashMap::new() };
        let mut outer = Vec::new();
        for step in &self.steps {
            match step {
                Step::Run(command) => {
                    if let Some(found) = visit(command, &shell) {
                        return Some(found);
                    }
                    shell.change_folder(command);
                }
                Step::Set(name, value) => {
                    let values = shell.expand(value);
                    shell.variables.insert(name.clone(), values);
                }
                Step::Enter => outer.push(shell.clone()),
                Step::Leave(Scope::Subshell) => shell = outer.pop()?,
                Step::Leave(Scope::Branch) => shell.merge(&outer.pop()?),
            }
        }
        None
    }
}

impl Shell<'_> {
    fn variable(&self, name: &str) -> Values {
        if let Some(values) = self.variables.get(name) {
            return values.clone();
        }
        let value = match name {
            "PWD" => self.place.cwd.to_str()?.to_owned(),
            "HOME" => self.place.home.to_str()?.to_owned(),
            _ => (self.place.env)(name)?,
        };
        Some(vec![value])
    }

    /// After a branch, a variable has its new value or the one from `before`.
    fn merge(&mut self, before: &Shell<'_>) {
        for (name, values) in &mut self.variables {
            *values = values.take().zip(before.variable(name)).map(|(new, old)| distinct([new, old].concat()));
        }
    }

    fn change_folder(&mut self, command: &Command) {
        let before = || self.variable("PWD");
        let target = match (command.name(), Arguments::new(command.arguments(), "").operands.first()) {
            ("cd", None) => Word::new("~", Part::variable("HOME")),
            ("cd", Some(word)) if word.text == "-" => Word::new("-", Part::variable("OLDPWD")),
            ("cd" | "pushd", Some(word)) => (*word).clone(),
            ("popd", _) => Word::new("", Part::variable("DIRSTACK")),
            _ => return,
        };
        let after = self.paths(&target).filter(|paths| paths.len() <= MAX_FOLDERS).and_then(|paths| {
            let exists = |path: &PathBuf| path.is_dir() || path == Path::new(FRESH_TEMP_PATH);
            let mut folders: Vec<_> = paths.iter().map(|path| normalize(path).display().to_string()).collect();
            // Where `cd` may fail and nothing checks, the rest runs in the old folder.
            if !command.checked && !paths.iter().any(exists) {
                folders.extend(before()?);
            }
            Some(distinct(folders))
        });
        let before = before();
        match command.name() {
            "pushd" => self.variables.insert("DIRSTACK".to_owned(), before.clone()),
            "popd" => self.variables.insert("DIRSTACK".to_owned(), None),
            _ => None,
        };
        self.variables.insert("OLDPWD".to_owned(), before);
        self.variables.insert("PWD".to_owned(), after);
    }

    /// The texts that `word` can become, with wildcards left in.
    pub fn expand(&self, word: &Word) -> Values {
        let mut texts = vec![String::new()];
        for part in &word.parts {
            texts = combine(&texts, &self.part(part)?)?;
        }
        Some(texts)
    }

    fn part(&self, part: &Part) -> Values {
        match part {
            Part::Text(text) => Some(vec![text.clone()]),
            Part::Variable { name, default, split } => {
                let values: Vec<String> = match (self.variable(name), default) {
                    (Some(values), Some(default)) if values.iter().any(String::is_empty) => {
                        values.into_iter().filter(|value| !value.is_empty()).chain(self.expand(default)?).collect()
                    }
                    (None, Some(default)) if !self.variables.contains_key(name) => self.expand(default)?,
                    (values, _) => values?,
                };
                // No argument can hold a NUL, so it marks where the shell splits the word.
                let mark = |value: String| if *split { value.replace([' ', '\t', '\n'], "\0") } else { value };
                Some(values.into_iter().map(mark).collect())
            }
            Part::RepositoryRoot => {
                let root = |folder: &String| Some(repository_root(Path::new(folder))?.to_str()?.to_owned());
                self.variable("PWD")?.iter().map(root).collect()
            }
            Part::OneOf(words) => {
                Some(words.iter().map(|word| self.expand(word)).collect::<Option<Vec<_>>>()?.concat())
            }
            Part::Unknown => None,
        }
    }

    /// The absolute paths that `word` can name: as it is written, and what its wildcards match now.
    pub fn paths(&self, word: &Word) -> Option<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for text in self.expand(word)?.iter().flat_map(|text| text.split('\0')).filter(|text| !text.is_empty()) {
            let folders = if text.starts_with('/') { vec!["/".to_owned()] } else { self.variable("PWD")? };
            for folder in folders.iter().map(Path::new) {
                paths.push(folder.join(text));
                if text.contains(WILDCARDS) {
                    paths.extend(glob(folder, text)?);
                }
            }
        }
        Some(paths)
    }
}

fn distinct(mut values: Vec<String>) -> Vec<String> {
    values.sort();
    values.dedup();
    values
}

fn glob(folder: &Path, pattern: &str) -> Option<Vec<PathBuf>> {
    let mut paths = vec![folder.to_owned()];
    // An empty piece is kept: a closing slash makes a delete follow a link.
    for piece in pattern.split('/') {
        let Some(glob) = piece.contains(WILDCARDS).then(|| Glob::new(piece).ok()).flatten() else {
            paths.iter_mut().for_each(|path| path.push(piece));
            continue;
        };
        let matcher = glob.compile_matcher();
        let entries = paths.iter().filter_map(|path| path.read_dir().ok()).flatten().flatten();
        let matched = entries.filter(|entry| {
            let name = entry.file_name();
            (piece.starts_with('.') || !name.as_encoded_bytes().starts_with(b".")) && matcher.is_match(&name)
        });
        let found: Vec<_> = matched.map(|entry| entry.path()).take(MAX_MATCHES + 1).collect();
        if found.len() > MAX_MATCHES {
            return None;
        }
        paths = found;
    }
    Some(paths)
}
