//! The record of everything that was found, and of what is wrong with it.

use serde::Serialize;
use std::{
    fmt,
    path::{Path, PathBuf},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    SystemPrompt,
    ContextFile,
    Rule,
    Skill,
    SlashCommand,
    Agent,
    Mcp,
    Hook,
    Tool,
    ExtensionModule,
    Theme,
    Plugin,
}

impl Kind {
    /// What ids of this kind start with.
    pub fn name(self) -> &'static str {
        match self {
            Self::SystemPrompt => "system-prompt",
            Self::ContextFile => "context-file",
            Self::Rule => "rule",
            Self::Skill => "skill",
            Self::SlashCommand => "slash-command",
            Self::Agent => "agent",
            Self::Mcp => "mcp",
            Self::Hook => "hook",
            Self::Tool => "tool",
            Self::ExtensionModule => "extension-module",
            Self::Theme => "theme",
            Self::Plugin => "plugin",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    User,
    Project,
    /// Named on the command line.
    Flag,
}

impl Scope {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
            Self::Flag => "flag",
        }
    }
}

/// Where something comes from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The id that `disabledProviders` takes: `native`, `claude`, `omp-plugins` and so on.
    pub source: &'static str,
    pub scope: Scope,
    /// The folder of the plugin that holds it.
    pub plugin_root: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Active,
    Disabled,
    ShadowedBy(PathBuf),
    Untrusted,
    /// Left out by the flag or setting that is named.
    Filtered(String),
    /// In the home folder of another tool, whose source id is given, and which `enabledProviders` does not name.
    NotImported(&'static str),
    Invalid(String),
}

impl Status {
    pub(crate) fn filtered(by: &str) -> Self {
        Self::Filtered(by.to_owned())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Active => f.write_str("active"),
            Self::Disabled => f.write_str("disabled"),
            Self::ShadowedBy(path) => write!(f, "shadowed by {}", path.display()),
            Self::Untrusted => f.write_str("untrusted"),
            Self::Filtered(by) => write!(f, "filtered by {by}"),
            Self::NotImported(source) => write!(f, "off until you add {source} to enabledProviders in config.yml"),
            Self::Invalid(reason) => write!(f, "invalid: {reason}"),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    /// What `disabledExtensions` takes, such as `skill:postgres`.
    pub id: String,
    pub kind: Kind,
    pub name: String,
    pub description: String,
    pub source: &'static str,
    pub scope: Scope,
    pub path: PathBuf,
    pub status: Status,
    /// About how many tokens it adds to every request while it is active.
    pub tokens: u64,
}

impl Item {
    pub(crate) fn new(kind: Kind, name: &str, path: &Path, origin: &Origin) -> Self {
        let id = match kind {
            Kind::ContextFile | Kind::SystemPrompt => format!("{}:{}:{name}", kind.name(), origin.scope.name()),
            _ => format!("{}:{name}", kind.name()),
        };
        Self {
            id,
            kind,
            name: name.to_owned(),
            description: String::new(),
            source: origin.source,
            scope: origin.scope,
            path: path.to_owned(),
            status: Status::Active,
            tokens: 0,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub path: PathBuf,
    pub what: String,
    pub fix: String,
}

impl Problem {
    pub(crate) fn new(path: &Path, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { path: path.to_owned(), what: what.into(), fix: fix.into() }
    }

    pub(crate) fn unreadable(path: &Path, error: &anyhow::Error) -> Self {
        Self::new(path, error.root_cause().to_string(), "Correct the file or remove it")
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}.", self.path.display(), self.what, self.fix)
    }
}
