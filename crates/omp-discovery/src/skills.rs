//! Skills: folders with a `SKILL.md`, of which only the head is read until one is used.

use crate::{
    Discovered, Globs, Item, Kind, Options, Origin, Problem, Scope, Status,
    files::{self, file_name},
    frontmatter::Document,
    loader::Loader,
    sources::{CUSTOM, NATIVE, Place},
};
use anyhow::{Context, Result, anyhow};
use omp_core::{Config, fs, settings, text};
use std::{
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

const HEAD_BYTES: u64 = 2048;
const MAX_DESCRIPTION_CHARS: usize = 1024;

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Its `SKILL.md`.
    pub path: PathBuf,
    /// Not advertised to the model, but there for whoever names it.
    pub hidden: bool,
    pub origin: Origin,
}

impl Skill {
    pub fn dir(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Reads the playbook, and wraps it with what the model needs to follow it.
    pub fn invocation(&self) -> Result<String> {
        let text = fs::read_text(&self.path)?.with_context(|| format!("{} is gone", self.path.display()))?;
        let (name, dir, body) = (&self.name, self.dir().display(), Document::parse(&text).body);
        Ok(format!("<skill name=\"{name}\">\nFollow this skill. Its relative paths start at {dir}\n\n{body}\n</skill>"))
    }

    pub(crate) fn index_line(&self) -> String {
        format!("- {}: {}\n", self.name, self.description)
    }
}

impl Discovered {
    /// The skill of that name, or an error that names some that there are.
    pub fn skill(&self, name: &str) -> Result<&Skill> {
        self.skills.iter().find(|skill| skill.name == name).ok_or_else(|| {
            unknown("skill", name, self.skills.iter().filter(|skill| !skill.hidden).map(|skill| skill.name.as_str()))
        })
    }
}

pub fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> anyhow::Error {
    match text::one_line(&known.collect::<Vec<_>>().join(", "), 500).as_str() {
        "" => anyhow!("There is no {kind} `{name}`"),
        names => anyhow!("There is no {kind} `{name}`; there are: {names}"),
    }
}

pub struct SkillFilter {
    included: Globs,
    included_by: &'static str,
    ignored: Globs,
}

impl SkillFilter {
    pub fn new(config: &Config, options: &Options) -> Self {
        let values = &config.settings;
        let (included, included_by) = if options.skills.is_empty() {
            ([values.get(&settings::SKILLS_INCLUDED), values.get(&settings::INCLUDE_SKILLS)].concat(), "includeSkills")
        } else {
            (options.skills.clone(), "--skills")
        };
        let ignored = [values.get(&settings::SKILLS_IGNORED), values.get(&settings::IGNORED_SKILLS)].concat();
        Self { included: Globs::new(included), included_by, ignored: Globs::new(ignored) }
    }

    fn status(&self, name: &str) -> Status {
        if self.ignored.matches(name) {
            Status::filtered("ignoredSkills")
        } else if self.included.is_empty() || self.included.matches(name) {
            Status::Active
        } else {
            Status::filtered(self.included_by)
        }
    }
}

/// The start of a file, with all of its frontmatter; `None` if there is no such file.
fn read_head(path: &Path) -> Result<Option<String>> {
    let (mut file, size) = match fs::open_regular(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        opened => opened?,
    };
    let mut bytes = vec![0; size.min(HEAD_BYTES) as usize];
    file.read_exact(&mut bytes)?;
    let partial = size > HEAD_BYTES;
    if partial {
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').unwrap_or(0));
    }
    let head = text::decode_lines(&bytes);
    if partial && (head.is_empty() || Document::parse(&head).unclosed) {
        return fs::read_text(path);
    }
    Ok(Some(head))
}

impl Loader<'_> {
    /// The flag or setting that keeps all skills of a place out.
    fn skills_switched_off(&self, place: &Place) -> Option<&'static str> {
        if self.options.no_skills {
            return Some("--no-skills");
        }
        let switch = match (place.origin.source, place.origin.scope) {
            (NATIVE, Scope::User) => &settings::SKILLS_OMP_USER,
            (NATIVE, _) => &settings::SKILLS_OMP_PROJECT,
            ("claude", Scope::User) => &settings::SKILLS_CLAUDE_USER,
            ("claude", _) => &settings::SKILLS_CLAUDE_PROJECT,
            ("agents", Scope::User) => &settings::SKILLS_AGENTS_USER,
            ("agents", _) => &settings::SKILLS_AGENTS_PROJECT,
            ("codex", Scope::User) => &settings::SKILLS_CODEX_USER,
            _ => &settings::SKILLS_ENABLED,
        };
        let switches = [&settings::SKILLS_ENABLED, switch];
        switches.into_iter().find(|switch| !self.config.settings.get::<bool>(switch)).map(|switch| switch.key())
    }

    pub fn load_skills(&mut self, place: &Place) {
        if let Some(switch) = self.skills_switched_off(place) {
            return self.skip(place, &place.path, Status::filtered(switch));
        }
        let entries = files::entries(&place.path);
        // A plugin's manifest may name a skill's own folder.
        if entries.iter().any(|entry| entry.name == "SKILL.md") && self.load_skill(place, &place.path.join("SKILL.md"))
        {
            return;
        }
        for entry in entries.iter().filter(|entry| entry.is_dir) {
            if !self.load_skill(place, &entry.path.join("SKILL.md")) {
                self.search_skill_folder(place, &entry.path);
            }
        }
    }

    /// Looks into a folder without a `SKILL.md` for one in other letters, or one level too deep.
    fn search_skill_folder(&mut self, place: &Place, dir: &Path) {
        let entries = files::entries(dir);
        if let Some(entry) = entries.iter().find(|entry| entry.name.eq_ignore_ascii_case("SKILL.md")) {
            self.load_skill(place, &entry.path);
            return;
        }
        for nested in entries.iter().map(|entry| entry.path.join("SKILL.md")).filter(|path| path.is_file()) {
            let fix = format!("Move its folder up, or add {} to skills.customDirectories", dir.display());
            self.reject(place, Problem::new(&nested, "the skill is nested too deep", fix));
        }
    }

    /// Returns whether there is such a file.
    fn load_skill(&mut self, place: &Place, path: &Path) -> bool {
        let skill = match read_head(path) {
            Ok(None) => return false,
            Ok(Some(head)) => parse(place, path, &Document::parse(&head)),
            Err(error) => Err(Problem::unreadable(path, &error)),
        };
        match skill {
            Ok((skill, is_enabled)) => {
                let item = Item {
                    description: skill.description.clone(),
                    status: if is_enabled { self.skill_filter.status(&skill.name) } else { Status::Disabled },
                    tokens: if skill.hidden { 0 } else { text::estimate_tokens(&skill.index_line()) },
                    ..Item::new(Kind::Skill, &skill.name, path, &place.origin)
                };
                if self.admit_by_name(place, item) {
                    self.found.skills.push(skill);
                }
            }
            Err(problem) => self.reject(place, problem),
        }
        true
    }
}

/// The skill, and whether its file leaves it switched on.
fn parse(place: &Place, path: &Path, document: &Document) -> Result<(Skill, bool), Problem> {
    if document.unclosed {
        return Err(Problem::new(path, "the frontmatter has no end", "Close it with a line of ---"));
    }
    // Other tools take a skill's first line for its description.
    let needs_description = [NATIVE, CUSTOM].contains(&place.origin.source);
    let description = if needs_description { document.text("description") } else { Some(document.summary()) };
    let Some(description) = description.filter(|description| !description.is_empty()) else {
        let fix = "Start the file with `description: when to use it` between two lines of ---";
        return Err(Problem::new(path, "the skill has no description", fix));
    };
    // The name must be one word of a prompt and one part of a URL.
    let name = document.text("name").filter(|name| !name.contains(|c: char| c.is_whitespace() || c == '/'));
    let skill = Skill {
        name: name.unwrap_or_else(|| file_name(path.parent().unwrap_or(path)).replace(' ', "-")),
        description: text::one_line(&description, MAX_DESCRIPTION_CHARS),
        path: path.to_owned(),
        hidden: document.flag("hide") || document.flag("disableModelInvocation"),
        origin: place.origin.clone(),
    };
    Ok((skill, document.text("enabled").is_none() || document.flag("enabled")))
}
