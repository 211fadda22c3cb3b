//! Context files such as AGENTS.md, their `@path` imports, and the files that replace or extend the system prompt.

use crate::{
    Discovered, Item, Kind, Problem, Status,
    files::file_name,
    loader::Loader,
    sources::{Layout, Place, SOURCES},
};
use omp_core::{fs, paths::Paths, text::estimate_tokens};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

const MAX_IMPORT_DEPTH: usize = 5;
const MAX_IMPORT_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub path: PathBuf,
    pub text: String,
}

/// Expands imports, each file once.
#[derive(Clone)]
struct Importer {
    paths: Paths,
    /// Real paths of the files whose text the model has.
    seen: HashSet<PathBuf>,
    /// The folder that files must lie in.
    fence: Option<PathBuf>,
    problems: Vec<Problem>,
}

impl Importer {
    fn allows(&self, real: &Path) -> bool {
        self.fence.as_ref().is_none_or(|fence| real.starts_with(fence))
    }

    fn expand(&mut self, file: &Path, text: &str, depth: usize) -> String {
        let mut expanded = String::with_capacity(text.len());
        let mut open_block: Option<&str> = None;
        for line in text.trim().split_inclusive('\n') {
            let start = line.trim_start();
            let marks = &start[..start.len() - start.trim_start_matches(['`', '~']).len()];
            match open_block {
                Some(opening) if marks.starts_with(opening) => open_block = None,
                None if marks.len() >= 3 && !start[marks.len()..].contains('`') => open_block = Some(marks),
                None if line.contains('@') => {
                    self.expand_line(file, line, depth, &mut expanded);
                    continue;
                }
                _ => {}
            }
            expanded.push_str(line);
        }
        expanded
    }

    fn expand_line(&mut self, file: &Path, line: &str, depth: usize, expanded: &mut String) {
        // The number of backticks that opened the code span that we are in.
        let mut span = None;
        for word in line.split_inclusive(char::is_whitespace) {
            let token = word.trim_end().trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '}', '"', '\'']);
            let target = token.strip_prefix('@').filter(|_| span.is_none());
            match target.and_then(|target| self.import(file, target, depth)) {
                Some(text) => expanded.extend([text.as_str(), &word[token.len()..]]),
                None => expanded.push_str(word),
            }
            for run in word.split(|c: char| c != '`').map(str::len).filter(|run| *run > 0) {
                span = if span == Some(run) { None } else { span.or(Some(run)) };
            }
        }
    }

    fn import(&mut self, file: &Path, target: &str, depth: usize) -> Option<String> {
        let path = self.paths.resolve(file.parent()?, target);
        let real = path.is_file().then(|| fs::real_path(&path)).filter(|real| !self.seen.contains(real))?;
        let (what, fix) = if !self.allows(&real) {
            ("is outside an untrusted project", "Run omp with --trust")
        } else if depth == MAX_IMPORT_DEPTH {
            ("is more than five imports deep", "Import it from further up")
        } else if let Ok(Some(text)) = fs::read_text(&real)
            && text.len() <= MAX_IMPORT_BYTES
            && !text.contains('\0')
        {
            self.seen.insert(real);
            return Some(self.expand(&path, &text, depth + 1));
        } else {
            ("is not readable text of at most 1 MiB", "Put the name in backticks to only mention it")
        };
        self.problems.push(Problem::new(file, format!("@{target} was not imported: it {what}"), fix));
        None
    }
}

/// What it takes to read the notes of other folders later.
pub struct Deeper {
    importer: Importer,
    disabled_sources: Vec<String>,
    disabled_ids: Vec<String>,
}

impl Deeper {
    fn note_in(&self, dir: &Path, importer: &mut Importer) -> Option<Note> {
        let sources = SOURCES.iter().filter(|source| !self.disabled_sources.iter().any(|id| id == source.id));
        let (path, text) = sources.flat_map(|source| source.loose_notes(dir)).find_map(|place| {
            let id = Item::new(Kind::ContextFile, file_name(&place.path), &place.path, &place.origin).id;
            let text = fs::read_text(&place.path).ok()??;
            (!self.disabled_ids.contains(&id) && !text.trim().is_empty()).then_some((place.path, text))
        })?;
        let real = fs::real_path(&path);
        if !importer.allows(&real) || !importer.seen.insert(real) {
            return None;
        }
        Some(Note { text: importer.expand(&path, &text, 0), path })
    }
}

impl Discovered {
    /// What to tell the model when it touches `path`: the notes of the project's folders above it that did not load at
    /// start, outermost first, and the rules whose globs match. The caller keeps track of which it has sent.
    pub fn notes_for(&self, agent: &str, path: &Path) -> Vec<Note> {
        let path = fs::normalize(&self.cwd.join(path));
        let Ok(relative) = path.strip_prefix(&self.root) else { return Vec::new() };
        let mut notes = Vec::new();
        if let Some(deeper) = &self.deeper_notes {
            let mut importer = deeper.importer.clone();
            let dirs: Vec<_> = path.ancestors().take_while(|dir| !self.cwd.starts_with(dir)).collect();
            notes.extend(dirs.into_iter().rev().filter_map(|dir| deeper.note_in(dir, &mut importer)));
            notes.retain(|note: &Note| self.notes.iter().all(|known| known.text != note.text));
        }
        let relative = relative.to_string_lossy();
        let rules = self.rules.iter().filter(|rule| rule.is_on_demand() && rule.applies_to(agent));
        let rules = rules.filter(|rule| rule.globs.matches_path(&relative));
        notes.extend(rules.map(|rule| Note { path: rule.path.clone(), text: rule.body.clone() }));
        notes
    }
}

impl Loader<'_> {
    fn read_whole(&mut self, place: &Place) -> Option<(Item, String)> {
        if self.escapes(place, &place.path) {
            return None;
        }
        let text = self.read(place, &place.path)?;
        let item = Item::new(place.layout.kind(), file_name(&place.path), &place.path, &place.origin);
        Some((Item { tokens: estimate_tokens(&text), ..item }, text))
    }

    pub fn load_system_prompt(&mut self, place: &Place) {
        let Some((item, text)) = self.read_whole(place) else { return };
        let name = file_name(&place.path);
        if self.admit(place, item, name.to_owned()) {
            let found = &mut self.found;
            let slot = if name == "SYSTEM.md" { &mut found.system_prompt } else { &mut found.append_system_prompt };
            *slot = Some(text.trim().to_owned());
        }
    }

    /// Of the context files for one folder, or for the user, only the first loads: they mostly repeat each other.
    pub fn load_note(&mut self, place: &Place) {
        let Some((item, text)) = self.read_whole(place) else { return };
        let index = self.found.inventory.len();
        if self.admit(place, item, format!("{:?} {:?}", place.layout, place.project_dir)) {
            self.raw_notes.push((place.clone(), Note { path: place.path.clone(), text }, index));
        }
    }

    /// Puts the notes in order and expands them.
    pub fn finish_notes(&mut self) {
        let mut raw = std::mem::take(&mut self.raw_notes);
        raw.sort_by_key(|(place, ..)| (place.layout == Layout::StickyNotes, place.project_dir.clone()));
        let paths = self.config.paths.clone();
        let mut importer = Importer { paths, seen: HashSet::new(), fence: None, problems: Vec::new() };
        for (place, Note { path, text }, index) in raw {
            importer.fence = self.fence(&place);
            if !importer.seen.insert(fs::real_path(&path)) {
                self.found.inventory[index].status = Status::filtered("an earlier note that imports or links to it");
                continue;
            }
            let text = importer.expand(&path, &text, 0);
            let item = &mut self.found.inventory[index];
            item.tokens = estimate_tokens(&text);
            match self.found.notes.iter().position(|note| note.text == text) {
                Some(twin) => item.status = Status::ShadowedBy(self.found.notes[twin].path.clone()),
                None => self.found.notes.push(Note { path, text }),
            }
        }
        self.found.problems.append(&mut importer.problems);
        if !self.options.no_context_files {
            importer.fence = (!self.config.trusted).then(|| fs::real_path(&self.found.root));
            let (disabled_sources, disabled_ids) = (self.disabled_sources.clone(), self.disabled_ids.clone());
            self.found.deeper_notes = Some(Deeper { importer, disabled_sources, disabled_ids });
        }
    }
}
