//! The table of where omp and other tools keep things.

use crate::{Kind, ModuleKind, Origin, Scope, files::Folders};
use Layout::*;
use omp_core::paths::Paths;
use std::path::{Path, PathBuf};

/// What a file or folder holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    SystemPrompt,
    Notes,
    /// `RULES.md`.
    StickyNotes,
    Skills,
    Rules,
    /// Rules that always apply unless they say otherwise.
    PlainRules,
    Commands,
    Agents,
    Mcp,
    CommandHooks,
    /// Hooks in a format that omp does not run.
    ForeignHooks,
    Modules(ModuleKind),
    Themes,
}

impl Layout {
    pub fn kind(self) -> Kind {
        match self {
            SystemPrompt => Kind::SystemPrompt,
            Notes | StickyNotes => Kind::ContextFile,
            Skills => Kind::Skill,
            Rules | PlainRules => Kind::Rule,
            Commands => Kind::SlashCommand,
            Agents => Kind::Agent,
            Mcp => Kind::Mcp,
            CommandHooks | ForeignHooks => Kind::Hook,
            Modules(kind) => kind.listed_as(),
            Themes => Kind::Theme,
        }
    }

    pub fn runs_code(self) -> bool {
        matches!(self, Mcp | CommandHooks | Modules(_))
    }
}

/// A file or folder that exists.
#[derive(Clone)]
pub struct Place {
    pub layout: Layout,
    pub path: PathBuf,
    pub origin: Origin,
    /// The folder of the project that it speaks for.
    pub project_dir: Option<PathBuf>,
    /// What goes before the names of its commands and servers: `plugin:`, or nothing.
    pub prefix: String,
}

impl Place {
    pub fn new(layout: Layout, path: PathBuf, source: &'static str, scope: Scope) -> Self {
        let origin = Origin { source, scope, plugin_root: None };
        Self { layout, path, origin, project_dir: None, prefix: String::new() }
    }
}

type Contents = &'static [(Layout, &'static str)];

/// Where a source keeps what is for every project.
enum User {
    Nowhere,
    AgentFolder,
    Home(&'static str),
}

pub struct Source {
    pub id: &'static str,
    /// Its folder in a project; empty for the project's folder itself.
    project: Option<&'static str>,
    user: User,
    contents: Contents,
}

pub const NATIVE: &str = "native";
pub const PACKAGES: &str = "omp-plugins";
pub const MARKETPLACES: &str = "claude-plugins";
pub const CUSTOM: &str = "custom";

const EXTENSIONS: Layout = Modules(ModuleKind::Extension);
const HOOKS: Layout = Modules(ModuleKind::Hook);
const TOOLS: Layout = Modules(ModuleKind::Tool);

/// What omp's own folders and plugins have in common.
pub const PACKAGE: Contents = &[
    (Skills, "skills"),
    (Rules, "rules"),
    (Commands, "commands"),
    (Commands, "prompts"),
    (Agents, "agents"),
    (Mcp, "mcp.json"),
    (Mcp, ".mcp.json"),
    (HOOKS, "hooks/pre"),
    (HOOKS, "hooks/post"),
    (CommandHooks, "hooks/hooks.json"),
    (TOOLS, "tools"),
    (Modules(ModuleKind::Command), "commands"),
    (Themes, "themes"),
];

const PROMPTS: Contents = &[(SystemPrompt, "SYSTEM.md"), (SystemPrompt, "APPEND_SYSTEM.md")];
const AGENTS: Contents =
    &[(Notes, "AGENTS.md"), (Skills, "skills"), (Rules, "rules"), (Commands, "commands"), (Commands, "prompts")];
const OPENCODE_CONFIG: Contents = &[(Mcp, "opencode.json"), (Mcp, "opencode.jsonc")];

const fn source(id: &'static str, project: Option<&'static str>, user: User, contents: Contents) -> Source {
    Source { id, project, user, contents }
}

/// Highest rank first. The rows without contents mark the rank of plugins.
#[rustfmt::skip]
pub static SOURCES: &[Source] = &[
    source(NATIVE, Some(".omp"), User::AgentFolder, PROMPTS),
    source(NATIVE, Some(".omp"), User::AgentFolder, &[
        (Notes, "AGENTS.md"), (StickyNotes, "RULES.md"), (EXTENSIONS, "extensions"),
    ]),
    source(NATIVE, Some(".omp"), User::AgentFolder, PACKAGE),
    source(NATIVE, None, User::AgentFolder, &[
        (Modules(ModuleKind::Share), "share.ts"), (Modules(ModuleKind::Share), "share.js"),
        (Modules(ModuleKind::Share), "share.mjs"),
    ]),
    source(PACKAGES, None, User::Nowhere, &[]),
    source("claude", Some(".claude"), User::Home(".claude"), PROMPTS),
    source("claude", Some(".claude"), User::Home(".claude"), &[
        (Notes, "CLAUDE.md"), (Skills, "skills"), (PlainRules, "rules"), (Commands, "commands"), (Agents, "agents"),
        (Mcp, ".mcp.json"), (Mcp, "mcp.json"), (CommandHooks, "settings.local.json"), (CommandHooks, "settings.json"),
        (HOOKS, "hooks/pre"), (HOOKS, "hooks/post"), (TOOLS, "tools"),
    ]),
    source("claude", None, User::Home(""), &[(Mcp, ".claude.json")]),
    source(MARKETPLACES, None, User::Nowhere, &[]),
    source("agents", Some(".agent"), User::Home(".agent"), AGENTS),
    source("agents", Some(".agents"), User::Home(".agents"), AGENTS),
    source("codex", Some(".codex"), User::Home(".codex"), PROMPTS),
    source("codex", None, User::Home(".codex"), &[(Notes, "AGENTS.md")]),
    source("codex", Some(".codex"), User::Home(".codex"), &[
        (Skills, "skills"), (Commands, "commands"), (Commands, "prompts"), (Agents, "agents"), (Mcp, "config.toml"),
        (TOOLS, "tools"), (ForeignHooks, "hooks.json"),
    ]),
    source("gemini", Some(".gemini"), User::Home(".gemini"), PROMPTS),
    source("gemini", Some(".gemini"), User::Home(".gemini"), &[
        (Notes, "GEMINI.md"), (Skills, "skills"), (Commands, "commands"), (Agents, "agents"), (Mcp, "settings.json"),
    ]),
    source("opencode", Some(""), User::Nowhere, OPENCODE_CONFIG),
    source("opencode", Some(".opencode"), User::Home(".config/opencode"), OPENCODE_CONFIG),
    source("opencode", Some(".opencode"), User::Home(".config/opencode"), &[
        (Notes, "AGENTS.md"), (Skills, "skills"), (Skills, "skill"), (Commands, "commands"), (Commands, "command"),
        (Agents, "agents"), (Agents, "agent"),
    ]),
    source("cursor", Some(".cursor"), User::Home(".cursor"), &[
        (Skills, "skills"), (Rules, "rules"), (Commands, "commands"), (Agents, "agents"), (Mcp, "mcp.json"),
        (ForeignHooks, "hooks.json"),
    ]),
    source("cursor", Some(""), User::Nowhere, &[(PlainRules, ".cursorrules")]),
    source("windsurf", Some(".windsurf"), User::Home(".codeium/windsurf"), &[
        (Skills, "skills"), (Rules, "rules"), (PlainRules, "memories/global_rules.md"), (Commands, "workflows"),
        (Mcp, "mcp_config.json"), (ForeignHooks, "hooks.json"),
    ]),
    source("windsurf", Some(""), User::Nowhere, &[(PlainRules, ".windsurfrules")]),
    source("cline", Some(""), User::Nowhere, &[(PlainRules, ".clinerules")]),
    source("github", Some(".github"), User::Home(".copilot"), &[
        (Notes, "copilot-instructions.md"), (Skills, "skills"), (Rules, "instructions"), (Commands, "prompts"),
        (Agents, "agents"),
    ]),
    source("vscode", Some(".vscode"), User::Nowhere, &[(Mcp, "mcp.json")]),
    source("agents-md", Some(""), User::Nowhere, &[(Notes, "AGENTS.md")]),
    source("claude-md", Some(""), User::Nowhere, &[(Notes, "CLAUDE.md")]),
    source("gemini", Some(""), User::Nowhere, &[(Notes, "GEMINI.md")]),
    source("mcp-json", Some(""), User::Nowhere, &[(Mcp, "mcp.json"), (Mcp, ".mcp.json")]),
    source("omp-managed", None, User::AgentFolder, &[(Skills, "managed-skills")]),
];

impl Source {
    /// Whether its folder in the home folder is another tool's.
    pub fn is_foreign(&self) -> bool {
        matches!(self.user, User::Home(_)) && self.id != "agents"
    }

    /// What it has in the given folders of a project.
    pub fn in_project(&self, folders: &mut Folders, dirs: &[&Path]) -> Vec<Place> {
        let mut places = Vec::new();
        for dir in dirs {
            let Some(base) = self.project.and_then(|folder| folders.find(dir, folder)) else { continue };
            let found = self.within(folders, &base, Scope::Project).into_iter();
            places.extend(found.map(|place| Place { project_dir: Some(dir.to_path_buf()), ..place }));
        }
        places
    }

    /// Its notes that stand directly in `dir`, which is outside the folders where all else is looked for.
    pub fn loose_notes(&self, dir: &Path) -> Vec<Place> {
        let names = self.contents.iter().filter(|(layout, _)| *layout == Notes && self.project == Some(""));
        let files = names.map(|(_, name)| dir.join(name)).filter(|path| path.is_file());
        let places = files.map(|path| Place::new(Notes, path, self.id, Scope::Project));
        places.map(|place| Place { project_dir: Some(dir.to_owned()), ..place }).collect()
    }

    pub fn of_user(&self, folders: &mut Folders, paths: &Paths) -> Vec<Place> {
        let base = match self.user {
            User::Nowhere => None,
            User::AgentFolder => Some(paths.agent.clone()),
            User::Home(folder) => folders.find(&paths.home, folder),
        };
        base.map(|base| self.within(folders, &base, Scope::User)).unwrap_or_default()
    }

    fn within(&self, folders: &mut Folders, base: &Path, scope: Scope) -> Vec<Place> {
        let contents = self.contents.iter();
        contents
            .filter_map(|(layout, name)| Some(Place::new(*layout, folders.find(base, name)?, self.id, scope)))
            .collect()
    }
}
