//! The system's bash, for the model and for the user's own `!` commands.

mod bash;
mod capture;
mod jobs;
mod plain;
mod process;

pub use bash::{Bash, timeout};
pub use capture::Capture;
pub use jobs::JobsTool;
pub use plain::plain_text;

use crate::Confine;
use anyhow::{Result, bail};
use omp_core::{Workspace, fs, message::Execution, settings, ui::TerminalCommand};
use parking_lot::Mutex;
use process::{Ending, Process};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio_util::sync::CancellationToken;

/// The script travels in a variable that its commands do not inherit: arguments are public, and `pkill -f` sees them.
const SCRIPT_VARIABLE: &str = "__omp_script";
const LAUNCHER: &str = r#"export -n __omp_script; eval "$__omp_script""#;
/// Linux takes no variable of more than 128 KiB.
const MAX_INLINE_SCRIPT: usize = 100_000;

const SESSION_VARIABLES: [&str; 6] =
    ["OMP_CODING_AGENT", "OMP_SESSION_ID", "OMP_SESSION_FILE", "OMP_PROVIDER", "OMP_MODEL", "OMP_REASONING_LEVEL"];

/// Keeps programs from waiting for a person.
const UNATTENDED: [(&str, &str); 13] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GH_PROMPT_DISABLED", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PYTHONUNBUFFERED", "1"),
    ("NO_COLOR", "1"),
    ("TERM", "dumb"),
];

type Variables = Vec<(String, Option<String>)>;

pub struct Shell {
    workspace: Arc<Workspace>,
    confine: Option<Confine>,
    found_bash: std::sync::OnceLock<PathBuf>,
    jobs: jobs::Jobs,
}

/// A script that is ready to start.
struct Launch {
    command: TerminalCommand,
    /// Holds a script that is too long for a variable.
    folder: Option<tempfile::TempDir>,
}

impl Launch {
    /// The command for when nobody can type into it. The call's own variables win.
    fn unattended(&self) -> TerminalCommand {
        let mut command = self.command.clone();
        command.env.splice(..0, UNATTENDED.map(|(name, value)| (name.to_owned(), Some(value.to_owned()))));
        command
    }
}

impl Shell {
    pub(crate) fn new(workspace: Arc<Workspace>, confine: Option<Confine>) -> Self {
        Self { workspace, confine, found_bash: std::sync::OnceLock::new(), jobs: jobs::Jobs::default() }
    }

    /// Runs a `!` command: no sandbox, no timeout, no session variables. `on_output` gets the output's tail so far.
    pub async fn run_for_user(
        &self,
        command: &str,
        cancel: &CancellationToken,
        on_output: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<Execution> {
        let unset: Variables = SESSION_VARIABLES.iter().map(|name| ((*name).to_owned(), None)).collect();
        let process = Process::start(self.launch(command, &self.workspace.cwd, unset)?, None)?;
        let output = Mutex::new(Capture::new(self.workspace.clone(), crate::spill_limit(&self.workspace)));
        let (ending, survivors) = process.follow(&output, None, cancel, Some(on_output)).await;
        let mut output = output.into_inner();
        if let Some(survivors) = survivors {
            self.jobs.adopt(command, survivors, output.fresh());
        }
        Ok(Execution {
            command: command.to_owned(),
            output: output.text(),
            exit_code: ending.exit_code(),
            cancelled: ending == Ending::Cancelled,
            truncated: output.is_cut(),
            timestamp: omp_core::id::now_ms(),
            ..Execution::default()
        })
    }

    /// Ends every job and every process left behind, and waits until they have gone.
    pub async fn shutdown(&self) {
        self.jobs.stop_all().await;
    }

    fn program(&self) -> PathBuf {
        let config = &self.workspace.config;
        let find = |name: &str| omp_core::process::which(name, config.env.real("PATH"));
        match config.settings.get(&settings::SHELL_PATH).filter(|path| !path.is_empty()) {
            Some(path) if path.contains('/') => self.workspace.resolve(&path),
            Some(name) => find(&name).unwrap_or_else(|| PathBuf::from(&name)),
            None => self.found_bash.get_or_init(|| find("bash").unwrap_or_else(|| PathBuf::from("/bin/bash"))).clone(),
        }
    }

    fn launch(&self, script: &str, cwd: &Path, mut env: Variables) -> Result<Launch> {
        if !cwd.is_dir() {
            bail!("The folder {} does not exist, so the command did not run", cwd.display());
        }
        if script.contains('\0') {
            bail!("The command has a NUL character, which bash cannot take");
        }
        let folder = (script.len() > MAX_INLINE_SCRIPT).then(fs::private_temp_dir).transpose()?;
        let script = match &folder {
            Some(folder) => {
                let file = folder.path().join("script");
                fs::write_private(&file, script.as_bytes())?;
                format!(". '{}'", file.to_string_lossy().replace('\'', r"'\''"))
            }
            None => script.to_owned(),
        };
        // An isolated subagent works in a clone.
        if self.workspace.cwd != self.workspace.config.cwd {
            env.splice(..0, omp_core::program::REPOSITORY_VARIABLES.map(|name| (name.to_owned(), None)));
        }
        env.push((SCRIPT_VARIABLE.to_owned(), Some(script)));
        env.push(("PWD".to_owned(), Some(cwd.to_string_lossy().into_owned())));
        let args = ["-c", LAUNCHER, "bash"].map(str::to_owned).to_vec();
        Ok(Launch { command: TerminalCommand { program: self.program(), args, cwd: cwd.to_owned(), env }, folder })
    }
}
