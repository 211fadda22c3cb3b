//! Which Python runs the cells, and `omp setup python`.

use anyhow::{Context, Result};
use omp_core::{Config, process, program, settings};
use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

const PACKAGES: [&str; 3] = ["matplotlib", "numpy", "pandas"];
const STEP_TIMEOUT: Duration = Duration::from_secs(900);
const NOT_FOUND: &str = "There is no python3 on PATH. Install Python 3.9 or later, or set python.interpreter.";
/// Prints the version, then those of its arguments that cannot be imported.
const PROBE: &str = "import importlib.util, platform, sys
if sys.version_info < (3, 9): sys.exit('Python 3.9 or later is needed')
print(platform.python_version(), *(name for name in sys.argv[1:] if not importlib.util.find_spec(name)))";

fn managed_environment(config: &Config) -> PathBuf {
    config.paths.root.join("python-env")
}

fn on_path(config: &Config) -> Option<PathBuf> {
    ["python3", "python"].into_iter().find_map(|name| process::which(name, config.env.get("PATH")))
}

/// The configured one, the active environment's, a trusted project's, omp's own, or the one on PATH.
pub fn interpreter(config: &Config, cwd: &Path) -> Result<PathBuf> {
    if let Some(chosen) = config.settings.get(&settings::PYTHON_INTERPRETER).filter(|chosen| !chosen.trim().is_empty())
    {
        let found = match chosen.contains('/') {
            true => Some(config.paths.resolve(cwd, &chosen)).filter(|path| path.is_file()),
            false => process::which(&chosen, config.env.get("PATH")),
        };
        return found.with_context(|| format!("python.interpreter is `{chosen}`, which does not exist"));
    }
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| config.env.get(name)).map(PathBuf::from);
    let own = [".venv", "venv"].into_iter().filter(|_| config.trusted).map(|name| cwd.join(name));
    let mut pythons = active.chain(own).chain([managed_environment(config)]).map(|folder| folder.join("bin/python"));
    pythons.find(|python| python.is_file()).or_else(|| on_path(config)).context(NOT_FOUND)
}

/// Runs Python isolated, so that no module in the current folder stands in for `pip` or `venv`.
async fn run(python: &Path, args: &[&str]) -> Result<String> {
    let mut command = Command::new(python);
    command.arg("-I").args(args);
    program::answer(command, STEP_TIMEOUT).await
}

/// Makes omp's own environment with the usual data packages, unless `check_only`, and says what `eval` will run.
pub async fn setup_python(config: &Config, check_only: bool) -> Result<String> {
    let mut lines = Vec::new();
    if !check_only {
        let folder = managed_environment(config);
        let python = folder.join("bin/python");
        if !python.is_file() || !folder.join("bin/pip").is_file() {
            let (system, target) = (on_path(config).context(NOT_FOUND)?, folder.to_string_lossy());
            run(&system, &["-m", "venv", &target]).await?;
        }
        let mut install = vec!["-m", "pip", "install", "--quiet"];
        install.extend(PACKAGES);
        run(&python, &install).await?;
        lines.push(format!("{} has {}.", config.paths.shorten(&folder), PACKAGES.join(", ")));
    }
    let python = interpreter(config, &config.cwd)?;
    let mut probe = vec!["-c", PROBE];
    probe.extend(PACKAGES);
    let said = run(&python, &probe).await?;
    let (version, missing) = said.split_once(' ').unwrap_or((said.as_str(), ""));
    lines.push(format!("eval runs Python {version} at {}.", config.paths.shorten(&python)));
    if !missing.is_empty() {
        lines.push(format!("Optional packages that it lacks: {}.", missing.replace(' ', ", ")));
    }
    Ok(lines.join("\n"))
}
