//! The flags of a run, and the options that they stand for.

use anyhow::{Context, Result};
use clap::{Args, ValueEnum, ValueHint, builder::PossibleValuesParser};
use omp_core::{
    ThinkingLevel,
    env::Env,
    fs,
    settings::{self, ApprovalMode},
    text::parse_duration,
};
use omp_sdk::{History, Options, ToolChoice, Trust};
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Mode {
    Text,
    Json,
    Rpc,
    RpcUi,
    Acp,
}

#[derive(Args, Clone, Default)]
#[command(about = None, long_about = None)]
pub struct RunArgs {
    /// Prompts, sent one after another; @file attaches a file or image
    #[arg(value_hint = ValueHint::AnyPath)]
    pub messages: Vec<String>,
    /// Answer and exit, without the terminal interface
    #[arg(short, long)]
    pub print: bool,
    /// The front end: the final answer, a stream of JSON events, or a protocol
    #[arg(long)]
    pub mode: Option<Mode>,
    /// Print the model's thinking before the answer
    #[arg(long)]
    pub print_thoughts: bool,
    /// Stop after this long: 600, 10m, 1h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub max_time: Option<Duration>,
    /// Stop once this many US dollars are spent, subagents included
    #[arg(long, value_name = "USD", value_parser = parse_dollars)]
    max_cost: Option<f64>,

    /// The model: a part of its name, provider/id[:thinking], or a role
    #[arg(long, help_heading = "Model")]
    model: Option<String>,
    /// Look for the model at this provider
    #[arg(long, help_heading = "Model")]
    provider: Option<String>,
    /// The provider's key, for this run
    #[arg(long, value_name = "KEY", help_heading = "Model")]
    api_key: Option<String>,
    /// off, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", help_heading = "Model")]
    thinking: Option<ThinkingLevel>,
    /// The model for small side jobs
    #[arg(long, value_name = "MODEL", help_heading = "Model")]
    smol: Option<String>,
    /// The model for hard problems
    #[arg(long, value_name = "MODEL", help_heading = "Model")]
    slow: Option<String>,
    /// The model for plan mode
    #[arg(long, value_name = "MODEL", help_heading = "Model")]
    plan: Option<String>,
    /// The models that Ctrl+P cycles through
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', help_heading = "Model")]
    models: Vec<String>,
    /// The provider's service tier
    #[arg(long, value_name = "TIER", help_heading = "Model", value_parser = ["none", "auto", "default", "flex", "scale", "priority"])]
    pub service_tier: Option<String>,

    /// Go on with this project's latest session
    #[arg(short = 'c', long = "continue", help_heading = "Session")]
    continue_latest: bool,
    /// Go on with a session, by path or the start of its id; alone, pick one
    #[arg(short, long, alias = "session", value_name = "SESSION", num_args = 0..=1, default_missing_value = "", help_heading = "Session")]
    pub resume: Option<String>,
    /// Go on in a copy of a session; with -r, in a copy from this entry on
    #[arg(long, value_name = "SESSION|ENTRY", help_heading = "Session")]
    fork: Option<String>,
    /// Import a Claude Code session
    #[arg(long, conflicts_with = "from_codex", help_heading = "Session")]
    pub from_claude: bool,
    /// Import a Codex session
    #[arg(long, help_heading = "Session")]
    pub from_codex: bool,
    /// Keep nothing on disk
    #[arg(long, help_heading = "Session")]
    no_session: bool,
    /// Keep sessions in this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Session")]
    session_dir: Option<PathBuf>,
    /// Do not name the session by itself
    #[arg(long, help_heading = "Session")]
    pub no_title: bool,
    /// Write a session as a web page, to the path that follows, and exit
    #[arg(long, value_name = "SESSION", help_heading = "Session")]
    pub export: Option<String>,

    /// Work in this folder
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Workspace")]
    cwd: Option<PathBuf>,
    /// A further folder of the workspace
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Workspace")]
    add_dir: Vec<PathBuf>,
    /// Work in the home folder, instead of moving to a temporary one
    #[arg(long, help_heading = "Workspace")]
    pub allow_home: bool,
    /// Use separate settings, credentials and sessions
    #[arg(long, global = true, value_name = "NAME", help_heading = "Workspace")]
    profile: Option<String>,
    /// A settings file over the others
    #[arg(long, global = true, value_name = "FILE", help_heading = "Workspace")]
    config: Vec<PathBuf>,

    /// Replace the instructions, by text or a file
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true, help_heading = "Context")]
    system_prompt: Option<String>,
    /// Add to the instructions, by text or a file
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true, help_heading = "Context")]
    append_system_prompt: Option<String>,
    /// Leave out AGENTS.md and its kind
    #[arg(long, help_heading = "Context")]
    no_context_files: bool,
    /// Leave out rules
    #[arg(long, help_heading = "Context")]
    no_rules: bool,
    /// Leave out skills
    #[arg(long, help_heading = "Context")]
    no_skills: bool,
    /// Keep only the skills that match these globs
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', help_heading = "Context")]
    skills: Vec<String>,

    /// Load an extension: a file or a package
    #[arg(short, long, visible_alias = "hook", value_name = "PATH", help_heading = "Context")]
    extension: Vec<PathBuf>,
    /// Load no extensions or hooks but those of -e
    #[arg(long, help_heading = "Context")]
    no_extensions: bool,
    /// Load the plugin in this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Context")]
    plugin_dir: Vec<PathBuf>,
    #[arg(skip)]
    pub extension_args: Vec<String>,

    /// Offer these tools and no others
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Tools")]
    tools: Option<Vec<String>>,
    /// Offer no tools
    #[arg(long, help_heading = "Tools")]
    no_tools: bool,
    /// What runs without asking
    #[arg(long, value_name = "MODE", value_parser = PossibleValuesParser::new(ApprovalMode::NAMES), help_heading = "Tools")]
    approval_mode: Option<String>,
    /// Never ask, not even before what cannot be undone
    #[arg(long, visible_alias = "auto-approve", conflicts_with = "approval_mode", help_heading = "Tools")]
    yolo: bool,
    /// Let commands write only in the workspace and temporary folders
    #[arg(long, help_heading = "Tools")]
    sandbox: bool,
    /// Trust the project's own extensions, servers and settings, for this run
    #[arg(long, global = true, help_heading = "Tools")]
    trust: bool,
    /// Start no language servers
    #[arg(long, help_heading = "Tools")]
    no_lsp: bool,
    /// Give no command a terminal
    #[arg(long, help_heading = "Tools")]
    no_pty: bool,
    /// Do not show the model's thinking
    #[arg(long)]
    hide_thinking: bool,
}

fn parse_dollars(text: &str) -> Result<f64> {
    text.trim_start_matches('$')
        .parse()
        .ok()
        .filter(|amount: &f64| *amount > 0.0 && amount.is_finite())
        .context("write an amount above 0, such as 2.50")
}

/// `@file` and the path of an existing file stand for the file's text.
fn text_or_file(value: &str, base: &Path) -> Result<String> {
    match value.strip_prefix('@').filter(|path| !path.contains('\n')) {
        Some(path) => fs::read_text(&base.join(path))?.with_context(|| format!("There is no file {path}")),
        None if base.join(value).is_file() => Ok(fs::read_text(&base.join(value))?.unwrap_or_default()),
        None => Ok(value.to_owned()),
    }
}

impl RunArgs {
    /// Makes the paths that were typed in `base` hold in any folder.
    pub fn anchor(&mut self, base: &Path) {
        let lists = [&mut self.add_dir, &mut self.config, &mut self.extension, &mut self.plugin_dir];
        for path in lists.into_iter().flatten().chain(&mut self.session_dir).filter(|path| !path.starts_with("~")) {
            *path = base.join(&path);
        }
        let found =
            |name: &str| Some(base.join(name)).filter(|path| path.is_file()).map(|path| path.display().to_string());
        for session in self.resume.iter_mut().chain(&mut self.fork) {
            *session = found(session).unwrap_or(std::mem::take(session));
        }
        for word in &mut self.messages {
            if let Some(path) = word.strip_prefix('@').and_then(found) {
                *word = format!("@{path}");
            }
        }
    }

    pub fn options(&self) -> Result<Options> {
        let base = self.cwd.clone().unwrap_or_default();
        let prompt = |value: &Option<String>| value.as_deref().map(|value| text_or_file(value, &base)).transpose();
        let names = |names: &[String]| {
            names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
        };
        Ok(Options {
            cwd: self.cwd.clone(),
            environment: self.environment(),
            profile: self.profile.clone(),
            config_files: self.config.clone(),
            settings: self.settings(),
            extra_dirs: self.add_dir.clone(),
            trust: if self.trust { Trust::Granted } else { Trust::Remembered },
            model: self.model.clone(),
            provider: self.provider.clone(),
            api_key: self.api_key.clone(),
            thinking: self.thinking,
            tools: match &self.tools {
                Some(tools) => ToolChoice::Only(names(tools)),
                None if self.no_tools => ToolChoice::Only(Vec::new()),
                None => ToolChoice::default(),
            },
            system_prompt: prompt(&self.system_prompt)?,
            append_system_prompt: prompt(&self.append_system_prompt)?,
            discovery: omp_discovery::Options {
                no_context_files: self.no_context_files,
                no_rules: self.no_rules,
                no_skills: self.no_skills,
                skills: names(&self.skills),
                no_extensions: self.no_extensions,
                extensions: self.extension.clone(),
                plugin_dirs: self.plugin_dir.clone(),
            },
            extension_args: self.extension_args.clone(),
            history: match (self.resume.clone().filter(|session| !session.is_empty()), self.fork.clone()) {
                (Some(session), Some(entry)) => History::Fork { session, at: Some(entry) },
                (None, Some(session)) => History::Fork { session, at: None },
                (Some(session), None) => History::Resume(session),
                (None, None) if self.continue_latest => History::Continue,
                (None, None) => History::New,
            },
            session_dir: self.session_dir.clone(),
            ephemeral: self.no_session,
        })
    }

    /// A role's variable wins over the settings, so its flag has to replace the variable too.
    fn environment(&self) -> Option<Vec<(String, String)>> {
        let roles = [("PI_SMOL_MODEL", &self.smol), ("PI_SLOW_MODEL", &self.slow), ("PI_PLAN_MODEL", &self.plan)];
        let given: Vec<_> =
            roles.into_iter().filter_map(|(name, model)| Some((name.to_owned(), model.clone()?))).collect();
        (!given.is_empty()).then(|| {
            Env::of_process().all().map(|(name, value)| (name.to_owned(), value.to_owned())).chain(given).collect()
        })
    }

    /// The flags that are settings for one run.
    fn settings(&self) -> Vec<(String, Value)> {
        let when = |flag: bool, value: Value| flag.then_some(value);
        let mode = self.yolo.then(|| ApprovalMode::Yolo.name()).or(self.approval_mode.as_deref());
        let given = [
            ("modelRoles.smol", self.smol.clone().map(Value::from)),
            ("modelRoles.slow", self.slow.clone().map(Value::from)),
            ("modelRoles.plan", self.plan.clone().map(Value::from)),
            (settings::ENABLED_MODELS.key(), when(!self.models.is_empty(), self.models.clone().into())),
            (settings::HIDE_THINKING_BLOCK.key(), when(self.hide_thinking, true.into())),
            (settings::MAX_COST.key(), self.max_cost.map(Value::from)),
            (settings::APPROVAL_MODE.key(), mode.map(Value::from)),
            (settings::SANDBOX_ENABLED.key(), when(self.sandbox, true.into())),
            (settings::LSP_ENABLED.key(), when(self.no_lsp, false.into())),
            (settings::BASH_PTY.key(), when(self.no_pty, false.into())),
        ];
        given.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
    }
}
