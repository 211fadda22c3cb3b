//! The local repository.

use crate::gh::{Gh, finish};
use anyhow::{Context, Result};
use omp_core::{process, settings};
use std::{path::Path, process::Command};

/// Runs git with none of the repository's hooks, which a pull request may have rewritten.
pub async fn git(dir: &Path, args: &[&str]) -> Result<String> {
    let mut command = process::git(dir);
    command.args(args).env_remove("GIT_NO_LAZY_FETCH");
    Ok(finish(command, "").await?.trim().to_owned())
}

/// `git push` with the user's hooks, unless commands are kept in a sandbox, which a hook would run outside of.
pub async fn push(gh: &Gh, args: &[&str]) -> Result<()> {
    let is_confined = gh.config.settings.get(&settings::SANDBOX_ENABLED);
    let mut command = if is_confined { process::git(&gh.cwd) } else { Command::new("git") };
    command.current_dir(&gh.cwd).env("GIT_TERMINAL_PROMPT", "0").arg("push").args(args);
    finish(command, "").await.map(drop).context("The push failed")
}

pub async fn current_branch(dir: &Path) -> Result<String> {
    git(dir, &["symbolic-ref", "--short", "HEAD"]).await.context("No branch is checked out here")
}

pub async fn setting(dir: &Path, key: &str) -> Option<String> {
    git(dir, &["config", "--get", key]).await.ok()
}
