//! Gets things from git, npm and the web.

use crate::{Installer, source::Repository};
use anyhow::{Context, Result, bail, ensure};
use omp_ai::http::{self, reqwest};
use omp_core::{fs, process, text};
use serde_json::{Map, Value, json};
use std::{path::Path, process::Command, time::Duration};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_DOWNLOAD_BYTES: usize = 16 << 20;
const MAX_REDIRECTS: usize = 5;

/// In the order of preference. Peer dependencies are left out: omp itself stands in for the packages of its host.
const PACKAGE_MANAGERS: [(&str, &[&str]); 2] = [
    ("bun", &["install", "--ignore-scripts", "--omit=peer", "--no-cache", "--no-progress"]),
    ("npm", &["install", "--ignore-scripts", "--legacy-peer-deps", "--prefer-online", "--no-audit", "--no-fund"]),
];

/// What the command printed; if it fails, the error is what it said.
async fn run(command: Command) -> Result<String> {
    let output = process::output(command, &[], COMMAND_TIMEOUT).await?;
    if !output.status.success() {
        bail!("{} ({})", text::elide(String::from_utf8_lossy(&output.stderr).trim(), 1500), output.status);
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn git(dir: &Path, args: &[&str]) -> Command {
    let mut git = process::git(dir);
    // Inside a git hook, these would point every command at the user's own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE").args(args);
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
        let (manager, program, args) = found.context("This plugin needs `bun` or `npm` on PATH to be installed")?;
        let names = text::one_line(&dependencies.keys().cloned().collect::<Vec<_>>().join(", "), 100);
        self.announce(&format!("Downloading {names} with {manager}"));
        let manifest = json!({ "private": true, "dependencies": dependencies });
        fs::write_atomic(&dir.join("package.json"), manifest.to_string().as_bytes())?;
        let mut command = Command::new(program);
        command.args(args).current_dir(dir).env("NO_COLOR", "1");
        run(command).await.with_context(|| format!("{manager} could not install {names}"))?;
        Ok(())
    }

    pub(crate) async fn download(&self, url: &str) -> Result<Vec<u8>> {
        let shown = http::display(url);
        self.announce(&format!("Downloading {shown}"));
        self.follow(url).await.with_context(|| format!("Cannot download {shown}"))
    }

    async fn follow(&self, url: &str) -> Result<Vec<u8>> {
        let (clients, mut url) = (http::Clients::default(), reqwest::Url::parse(url)?);
        for _ in 0..MAX_REDIRECTS {
            let request = clients.get(&self.config.env, "marketplace", url.as_str())?.get(url.clone());
            let mut response = request.timeout(DOWNLOAD_TIMEOUT).send().await.map_err(reqwest::Error::without_url)?;
            let status = response.status();
            if status.is_redirection() {
                let next = url.join(response.headers().get("location").context("it redirects nowhere")?.to_str()?)?;
                ensure!(url.scheme() == "http" || next.scheme() == "https", "it redirects from HTTPS to plain HTTP");
                url = next;
                continue;
            }
            ensure!(status.is_success(), "the server answered {status}");
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
                body.extend_from_slice(&chunk);
                ensure!(body.len() <= MAX_DOWNLOAD_BYTES, "it is larger than {} MiB", MAX_DOWNLOAD_BYTES >> 20);
            }
            return Ok(body);
        }
        bail!("it redirects too often")
    }
}
