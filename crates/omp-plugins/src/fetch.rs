//! Gets things from git, npm and the web.

use crate::{Installer, source::Repository};
use anyhow::{Context, Result, ensure};
use omp_ai::http::{self, reqwest};
use omp_core::{fs, process, program, text};
use serde_json::{Map, Value, json};
use std::{path::Path, process::Command, time::Duration};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_DOWNLOAD_BYTES: usize = 16 << 20;

/// In the order of preference. Peer dependencies are left out: omp itself stands in for the packages of its host.
const PACKAGE_MANAGERS: [(&str, &[&str]); 2] = [
    ("bun", &["install", "--ignore-scripts", "--omit=peer", "--no-cache", "--no-progress"]),
    ("npm", &["install", "--ignore-scripts", "--legacy-peer-deps", "--prefer-online", "--no-audit", "--no-fund"]),
];

async fn run(command: Command) -> Result<String> {
    program::answer(command, COMMAND_TIMEOUT).await
}

fn git(dir: &Path, args: &[&str]) -> Command {
    let mut git = program::in_own_repository(process::git(dir));
    git.args(args);
    git
}

/// The commit that a clone is at; `None` for any other folder.
pub async fn commit_of(dir: &Path) -> Option<String> {
    if !dir.join(".git").exists() {
        return None;
    }
    run(git(dir, &["rev-parse", "HEAD"])).await.ok()
}

fn is_commit(revision: &str) -> bool {
    revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Installer {
    /// Clones into `dir`, which must be empty or absent.
    pub(crate) async fn clone_into_dir(&self, repository: &Repository, dir: &Path) -> Result<()> {
        let url = http::display(&repository.url);
        self.announce(&format!("Cloning {url}"));
        fs::create_private_dir(dir)?;
        let revision = repository.revision.as_deref();
        let mut clone = git(dir, &["clone", "--quiet"]);
        match revision {
            // A shallow clone holds only the tip of a branch or tag.
            Some(commit) if is_commit(commit) => clone.arg("--no-checkout"),
            Some(name) => clone.arg("--depth=1").arg(format!("--branch={name}")),
            None => clone.arg("--depth=1"),
        };
        clone.args(["--", repository.url.as_str(), "."]);
        run(clone).await.with_context(|| format!("Cannot clone {url}"))?;
        if let Some(commit) = revision.filter(|revision| is_commit(revision)) {
            let checkout = git(dir, &["checkout", "--quiet", "--detach", commit]);
            run(checkout).await.with_context(|| format!("{url} has no commit {commit}"))?;
        }
        Ok(())
    }

    /// Fills `dir/node_modules`. `dir` holds no file of a plugin, so no plugin can configure the package manager.
    pub(crate) async fn install_packages(&self, dependencies: Map<String, Value>, dir: &Path) -> Result<()> {
        let path = self.config.env.real("PATH");
        let found = PACKAGE_MANAGERS.iter().find_map(|(name, args)| Some((*name, process::which(name, path)?, *args)));
        let (manager, file, args) = found.context("This plugin needs `bun` or `npm` on PATH to be installed")?;
        let names = text::one_line(&dependencies.keys().cloned().collect::<Vec<_>>().join(", "), 100);
        self.announce(&format!("Downloading {names} with {manager}"));
        let manifest = json!({ "private": true, "dependencies": dependencies });
        fs::write_atomic(&dir.join("package.json"), manifest.to_string().as_bytes())?;
        let mut command = Command::new(file);
        command.args(args).current_dir(dir).env("NO_COLOR", "1");
        run(command).await.with_context(|| format!("{manager} could not install {names}"))?;
        Ok(())
    }

    pub(crate) async fn download(&self, url: &str) -> Result<Vec<u8>> {
        let shown = http::display(url);
        self.announce(&format!("Downloading {shown}"));
        let whole = async {
            let mut response = http::download(&self.config.env, "marketplace", url).await?;
            let body = http::read_body(&mut response, MAX_DOWNLOAD_BYTES).await.map_err(reqwest::Error::without_url)?;
            ensure!(body.len() <= MAX_DOWNLOAD_BYTES, "it is larger than {} MiB", MAX_DOWNLOAD_BYTES >> 20);
            Ok(body)
        };
        let ended = tokio::time::timeout(DOWNLOAD_TIMEOUT, whole).await.context("it takes too long");
        ended.flatten().with_context(|| format!("Cannot download {shown}"))
    }
}
