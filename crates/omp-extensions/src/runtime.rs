//! Finds Bun or Node, and puts the host's code where they can read it.

use anyhow::{Context, Result, bail};
use omp_core::{Config, fs, id::sha256_hex, process::which};
use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// A log past this size is emptied when the host starts.
const MAX_LOG_BYTES: u64 = 4 << 20;

macro_rules! embed {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../host/", $path)))),*] };
}

const HOST: &[(&str, &str)] = embed![
    "api.js",
    "channel.js",
    "context.js",
    "events.js",
    "exec.js",
    "fallback/@sinclair/typebox/index.js",
    "fallback/@sinclair/typebox/value.js",
    "fallback/typebox/index.js",
    "fallback/typebox/value.js",
    "fallback/zod/index.js",
    "isolation.js",
    "loader.js",
    "main.js",
    "node-hooks.js",
    "package.json",
    "pi/ai.js",
    "pi/chalk.js",
    "pi/coding-agent.js",
    "pi/index.js",
    "pi/subagent.js",
    "pi/tui.js",
    "pi/utils.js",
    "registry.js",
    "schema/arktype.js",
    "schema/typebox.js",
    "schema/validate.js",
    "schema/zod.js",
    "screen.js",
    "session.js",
    "tools.js",
    "tui/controls.js",
    "tui/keys.js",
    "tui/layout.js",
    "tui/text.js",
    "tui/theme.js",
    "ui.js",
];

pub(crate) enum Runtime {
    Bun(PathBuf),
    Node(PathBuf),
}

/// Where `omp setup js` puts the package `name`.
pub(crate) fn installed(config: &Config, name: &str) -> PathBuf {
    config.paths.root.join("js").join(name)
}

pub(crate) fn transpiler(config: &Config) -> PathBuf {
    installed(config, "amaro")
}

pub(crate) fn log_file(config: &Config) -> PathBuf {
    config.paths.root.join("logs/extensions.log")
}

/// Bun, else Node. `OMP_JS_RUNTIME` allows only one of them.
pub(crate) fn find(config: &Config) -> Result<Option<Runtime>> {
    let path = config.env.real("PATH");
    let own_bun = || Some(installed(config, "bun").join("bin/bun")).filter(|bun| bun.is_file());
    let bun = || which("bun", path).or_else(own_bun).map(Runtime::Bun);
    let node = || which("node", path).map(Runtime::Node);
    match config.env.get("OMP_JS_RUNTIME").map(|name| name.trim().to_lowercase()).as_deref() {
        None => Ok(bun().or_else(node)),
        Some("bun") => Ok(bun()),
        Some("node") => node().map(Some).context("OMP_JS_RUNTIME asks for Node, which is not on the PATH"),
        Some(other) => bail!("OMP_JS_RUNTIME is `{other}`; use `bun` or `node`"),
    }
}

/// Fills `target` whole or not at all. If another omp has been faster, its copy stays.
pub(crate) fn move_into_place(staged: tempfile::TempDir, target: &Path) -> Result<()> {
    match std::fs::rename(staged.path(), target) {
        Err(error) if !target.is_dir() => Err(error).with_context(|| format!("cannot create {}", target.display())),
        _ => Ok(()),
    }
}

/// An empty folder beside `target`.
pub(crate) fn stage(target: &Path) -> Result<tempfile::TempDir> {
    let parent = target.parent().unwrap_or(target);
    fs::create_private_dir(parent)?;
    tempfile::tempdir_in(parent).with_context(|| format!("cannot write in {}", parent.display()))
}

/// The folder with the host's code, named after that code so that each version of omp has its own.
fn unpack(config: &Config) -> Result<PathBuf> {
    let code: String = HOST.iter().flat_map(|(path, text)| [*path, *text]).collect();
    let dir = config.paths.cache.join("extension-host").join(&sha256_hex(code.as_bytes())[..16]);
    let is_whole = || HOST.iter().all(|(path, _)| dir.join(path).is_file());
    if is_whole() {
        return Ok(dir);
    }
    let staged = stage(&dir)?;
    for (path, text) in HOST {
        let file = staged.path().join(path);
        fs::create_private_dir(file.parent().unwrap_or(staged.path()))?;
        std::fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))?;
    }
    if dir.is_dir() && !is_whole() {
        // What a cache cleaner has left of it.
        drop(std::fs::remove_dir_all(&dir));
    }
    move_into_place(staged, &dir)?;
    Ok(dir)
}

/// The command that starts the host.
pub(crate) fn command(config: &Config) -> Result<Command> {
    let runtime = find(config)?.context("they need Bun or Node 20, and neither was found. Run `omp setup js`")?;
    let dir = unpack(config)?;
    let (program, option) = match runtime {
        Runtime::Bun(bun) => (bun, "--no-install"),
        Runtime::Node(node) => (node, "--no-warnings"),
    };
    let log = fs::create_private(&log_file(config))?;
    if log.metadata()?.len() > MAX_LOG_BYTES {
        log.set_len(0)?;
    }
    let fallback = format!("{}:{}", config.env.get("NODE_PATH").unwrap_or_default(), dir.join("fallback").display());
    let mut command = Command::new(program);
    // Not in the project: Bun would act on its bunfig.toml and .env, whether or not it is trusted.
    command.arg(option).arg(dir.join("main.js")).current_dir(&dir);
    command.envs(config.env.all().map(|(name, value)| (name, config.env.get(name).unwrap_or(value))));
    let from_files =
        config.env.all().map(|(name, _)| name).filter(|name| config.env.real(name) != config.env.get(name));
    command.env(
        "OMP_DOTENV_NAMES",
        from_files.filter(|name| config.env.get(name).is_some()).collect::<Vec<_>>().join("="),
    );
    command.env("NODE_PATH", fallback.trim_start_matches(':'));
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scripts(dir: &Path) -> Vec<PathBuf> {
        let paths = std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
        let paths = paths.flat_map(|path| if path.is_dir() { scripts(&path) } else { vec![path] });
        paths.filter(|path| path.extension().is_some_and(|ending| ending == "js")).collect()
    }

    #[test]
    fn every_script_of_the_host_is_embedded() {
        let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("host");
        let mut missing = scripts(&dir);
        missing.retain(|script| HOST.iter().all(|(path, _)| dir.join(path) != *script));
        assert_eq!(missing, Vec::<PathBuf>::new());
    }
}
