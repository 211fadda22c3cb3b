//! Finds and parses what a user has set up, for omp and for other tools. Nothing here runs anything.
//!
//! `sources` is the table of where things lie and turns it into places, highest rank first. `loader` hands each place
//! to the module for its kind, and keeps the inventory of what loaded and why.

mod agents;
pub mod commands;
mod files;
pub mod frontmatter;
mod globs;
mod hooks;
mod inventory;
mod loader;
mod mcp;
mod modules;
mod notes;
pub mod plugins;
mod prompt;
mod rules;
mod schemes;
mod skills;
mod sources;
pub mod stream_rules;
pub mod trust;

pub use agents::AgentDefinition;
pub use commands::Template;
pub use globs::Globs;
pub use hooks::CommandHook;
pub use inventory::{Item, Kind, Origin, Problem, Scope, Status};
pub use mcp::{McpServer, Transport};
pub use modules::{Module, ModuleKind};
pub use notes::Note;
pub use rules::{MAIN_AGENT, Rule};
pub use skills::Skill;

use std::path::PathBuf;

/// What the command line says of discovery.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub no_context_files: bool,
    pub no_rules: bool,
    pub no_skills: bool,
    /// Globs of the skills to load, in place of `skills.includeSkills`.
    pub skills: Vec<String>,
    /// Of extensions and hooks, load only those named in `extensions` and `plugin_dirs`.
    pub no_extensions: bool,
    /// Extension files, or packages, whose skills and the like load too.
    pub extensions: Vec<PathBuf>,
    pub plugin_dirs: Vec<PathBuf>,
}

/// The set-up in effect. Only `inventory` holds what did not load.
#[derive(Default)]
pub struct Discovered {
    pub system_prompt: Option<String>,
    pub append_system_prompt: Option<String>,
    /// Context files and then RULES.md files, each outermost first, with imports expanded.
    pub notes: Vec<Note>,
    pub skills: Vec<Skill>,
    pub rules: Vec<Rule>,
    pub commands: Vec<Template>,
    pub agents: Vec<AgentDefinition>,
    pub mcp_servers: Vec<McpServer>,
    pub command_hooks: Vec<CommandHook>,
    pub modules: Vec<Module>,
    pub theme_dirs: Vec<PathBuf>,
    /// The folders of the plugins and packages that are active.
    pub plugin_roots: Vec<PathBuf>,
    pub inventory: Vec<Item>,
    pub problems: Vec<Problem>,
    /// Whether `/skill:name` is understood.
    pub skill_commands: bool,
    cwd: PathBuf,
    /// The outermost folder of the project.
    root: PathBuf,
    deeper_notes: Option<notes::Deeper>,
}
