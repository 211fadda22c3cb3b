use anyhow::{Context, Result, ensure};
use omp_agent::ToolChoice;
use omp_core::{
    Config, ThinkingLevel,
    env::{Env, is_truthy},
    paths::Paths,
};
use omp_discovery::trust::{self, Demand};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// How to open an [`Agent`](crate::Agent). The default is what `omp` does with no flags.
#[derive(Clone, Default)]
pub struct Options {
    /// The folder to work in; by default the current one.
    pub cwd: Option<PathBuf>,
    /// Variables to use in place of the process's own. `HOME` among them decides where omp's files are.
    pub environment: Option<Vec<(String, String)>>,
    pub profile: Option<String>,
    /// Settings files that lie over the user's and the project's.
    pub config_files: Vec<PathBuf>,
    /// Settings by dotted key that lie over every file.
    pub settings: Vec<(String, Value)>,
    /// Further folders of the workspace.
    pub extra_dirs: Vec<PathBuf>,
    pub trust: Trust,
    /// A selector such as `opus`, `openai/gpt-5:high` or the name of a role.
    pub model: Option<String>,
    pub provider: Option<String>,
    pub api_key: Option<String>,
    pub thinking: Option<ThinkingLevel>,
    pub tools: ToolChoice,
    /// Replaces the built-in instructions and any `SYSTEM.md`.
    pub system_prompt: Option<String>,
    pub append_system_prompt: Option<String>,
    pub discovery: omp_discovery::Options,
    /// Words of a command line that omp does not know, for the flags that extensions register.
    pub extension_args: Vec<String>,
    pub history: History,
    /// Where sessions are kept; by default in the user's sessions folder.
    pub session_dir: Option<PathBuf>,
    /// Keep nothing on disk, and so have no undo.
    pub ephemeral: bool,
}

/// Which conversation to open.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum History {
    #[default]
    New,
    /// The project's latest session, or a new one if it has none.
    Continue,
    /// A session's path, or the start of its id.
    Resume(String),
    /// A copy of that session, from its end or from one of its entries.
    Fork { session: String, at: Option<String> },
}

/// Whether the project's own extensions, servers and settings may take effect.
#[derive(Clone, Copy, Debug, Default)]
pub enum Trust {
    /// As the user has decided before, and else not.
    #[default]
    Remembered,
    /// As the user has decided before, and else as this function answers. `Some` is remembered.
    Ask(fn(&Demand) -> Option<bool>),
    Granted,
}

impl Options {
    /// Where omp's files are, the environment, and the folder to work in.
    pub fn locate(&self) -> Result<(Paths, Env, PathBuf)> {
        let env = self.environment.clone().map_or_else(Env::of_process, Env::new);
        let paths = Paths::locate(|name| env.real(name).map(str::to_owned), self.profile.as_deref())?;
        let cwd = match &self.cwd {
            Some(dir) if dir.is_absolute() => dir.clone(),
            dir => {
                let current = std::env::current_dir().context("The current folder cannot be read")?;
                dir.as_ref().map_or(current.clone(), |dir| paths.resolve(&current, &dir.to_string_lossy()))
            }
        };
        ensure!(cwd.is_dir(), "{} is not a folder", cwd.display());
        Ok((paths, env, cwd))
    }

    /// The folder that the user has named for sessions, if any.
    pub fn named_session_dir(&self, paths: &Paths, env: &Env, cwd: &Path) -> Option<PathBuf> {
        let given = self.session_dir.as_ref().map(|dir| dir.to_string_lossy());
        given.as_deref().or(env.get("PI_CODING_AGENT_SESSION_DIR")).map(|dir| paths.resolve(cwd, dir))
    }

    /// Reads the settings, as far as the project is trusted.
    pub fn load_config(&self) -> Result<Config> {
        let (paths, env, cwd) = self.locate()?;
        let outright = matches!(self.trust, Trust::Granted) || env.real("OMP_TRUST_PROJECT").is_some_and(is_truthy);
        let demand = if outright { None } else { trust::demand(&paths, &cwd) };
        let mut decision = demand.as_ref().and_then(|demand| demand.decision(&paths));
        if let (Some(demand), None, Trust::Ask(ask)) = (&demand, decision, self.trust) {
            decision = ask(demand);
            decision.map(|trusted| demand.remember(&paths, trusted)).transpose()?;
        }
        let mut config = Config::load(paths, env, cwd, &self.config_files, outright || decision == Some(true))?;
        config.trusted_outright = outright;
        if let Some(demand) = demand.filter(|_| !config.trusted) {
            let skipped = omp_core::text::one_line(&demand.items.join("; "), 300);
            config.warn(format!(
                "This project is not trusted, so omp skipped: {skipped}. `omp trust` reviews and allows it."
            ));
        }
        for (key, value) in &self.settings {
            config.settings.set_for_run(key, value.clone());
        }
        if !self.extra_dirs.is_empty() {
            let setting = &omp_core::settings::ADDITIONAL_DIRECTORIES;
            let mut dirs = config.settings.get(setting);
            for dir in self.extra_dirs.iter().map(|dir| config.paths.resolve(&config.cwd, &dir.to_string_lossy())) {
                ensure!(dir.is_dir(), "{} is not a folder", dir.display());
                dirs.push(dir.to_string_lossy().into_owned());
            }
            config.settings.set_for_run(setting.key(), dirs.into());
        }
        Ok(config)
    }
}
