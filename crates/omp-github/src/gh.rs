//! Runs `gh`, and reads GitHub's REST API through it.

use anyhow::{Context, Result, bail, ensure};
use omp_core::{
    Config, Workspace,
    json::{items, plain},
    process, text,
};
use serde_json::Value;
use std::{path::PathBuf, process::Command, sync::Arc, time::Duration};

const TIMEOUT: Duration = Duration::from_secs(300);
const PAGE_SIZE: usize = 100;
/// GitHub lists no more than 3000 files of a pull request.
const MAX_PAGES: usize = 30;
/// They may stand in a `.env` file, which a child does not inherit.
const VARIABLES: [&str; 4] = ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GH_HOST"];

/// `gh`, aimed at one repository.
#[derive(Clone)]
pub struct Gh {
    pub config: Arc<Config>,
    pub cwd: PathBuf,
    host: Option<String>,
    /// `owner/name`. Without it, `gh` goes by the remotes of the working folder.
    pub repo: Option<String>,
}

/// The text at a JSON pointer: a string as it is, nothing for null.
pub fn field(value: &Value, pointer: &str) -> String {
    value.pointer(pointer).map(plain).unwrap_or_default()
}

/// A `label: value` line for each value that is not empty.
pub fn facts(pairs: &[(&str, String)]) -> String {
    let known = pairs.iter().filter(|(_, value)| !value.is_empty());
    known.map(|(label, value)| format!("{label}: {value}")).collect::<Vec<_>>().join("\n")
}

/// Runs a program to its end, and returns what it printed. A failure says what the program said.
pub async fn finish(command: Command, input: &str) -> Result<String> {
    let output = process::output(command, input.as_bytes(), TIMEOUT).await?;
    let printed = text::decode(&output.stdout).into_owned();
    let said = || format!("{}\n{}", text::decode(&output.stderr).trim(), text::head(&printed, 1000));
    ensure!(output.status.success(), "{}", text::elide(said().trim(), 4000));
    Ok(printed)
}

impl Gh {
    pub fn new(workspace: &Workspace) -> Self {
        Self { config: workspace.config.clone(), cwd: workspace.cwd.clone(), host: None, repo: None }
    }

    /// Aims at `[host/]owner/name`, which may be written as a URL.
    pub fn at(&self, name: &str) -> Result<Self> {
        let bare = name.split_once("://").map_or(name, |(_, rest)| rest).trim().trim_end_matches('/');
        let parts: Vec<_> = bare.trim_end_matches(".git").split('/').collect();
        let is_name = |part: &&str| {
            !part.trim_matches('.').is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        ensure!(
            (2..=3).contains(&parts.len()) && parts.iter().all(is_name),
            "`{name}` is not a repository; write owner/name or host/owner/name."
        );
        let (host, repo) = parts.split_at(parts.len() - 2);
        Ok(Self { host: host.first().map(|host| host.to_lowercase()), repo: Some(repo.join("/")), ..self.clone() })
    }

    /// Reads `12`, `#12` or a URL in which the number follows `marker`, with the repository that it belongs to.
    pub fn numbered(&self, text: &str, marker: &str) -> Result<Option<(Self, u64)>> {
        let (gh, rest) = match text.split_once(marker).filter(|_| text.contains("://")) {
            Some((repo, rest)) => (self.at(repo)?, rest.split(['/', '#', '?']).next().unwrap_or_default()),
            None => (self.clone(), text.trim().trim_start_matches('#')),
        };
        Ok(rest.parse().ok().map(|number| (gh, number)))
    }

    /// The repository as `--repo` takes it, if one was named.
    pub fn repo_flag(&self) -> Option<String> {
        let host = self.host.as_ref().map(|host| format!("{host}/")).unwrap_or_default();
        self.repo.as_ref().map(|repo| format!("--repo={host}{repo}"))
    }

    pub async fn run(&self, args: &[String], input: &str) -> Result<String> {
        let env = &self.config.env;
        let program = process::which("gh", env.real("PATH")).context(
            "GitHub needs the `gh` program. Install it from https://cli.github.com, then run `gh auth login`.",
        )?;
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.cwd).env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        command.envs(["GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER", "NO_COLOR"].map(|name| (name, "1")));
        command.envs(VARIABLES.into_iter().filter_map(|name| Some((name, env.get(name)?))));
        finish(command, input).await
    }

    /// `gh` sends its enterprise token to whichever host it is given, so a host must be one that the user chose.
    pub async fn check_host(&self) -> Result<()> {
        let Some(host) = self.host.as_deref() else { return Ok(()) };
        if host == "github.com" || self.config.env.get("GH_HOST") == Some(host) {
            return Ok(());
        }
        let login = ["config", "get", "--host", host, "user"].map(str::to_owned);
        if self.run(&login, "").await.unwrap_or_default().trim().is_empty() {
            bail!("`gh` has no login at {host}. The user can run `gh auth login --hostname {host}`, or set GH_HOST.");
        }
        Ok(())
    }

    /// A GET of `path`. One that is empty or starts with `/` lies below the repository.
    pub async fn get_text(&self, path: &str, query: &[(&str, &str)], accept: &str) -> Result<String> {
        self.check_host().await?;
        let repo = self.repo.as_deref().unwrap_or("{owner}/{repo}");
        let path =
            if path.is_empty() || path.starts_with('/') { format!("repos/{repo}{path}") } else { path.to_owned() };
        let mut args = vec!["api".to_owned(), path, "--method=GET".to_owned(), format!("--header=Accept: {accept}")];
        args.extend(self.host.iter().map(|host| format!("--hostname={host}")));
        args.extend(query.iter().map(|(name, value)| format!("--raw-field={name}={value}")));
        self.run(&args, "").await
    }

    pub async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value> {
        let answer = self.get_text(path, query, "application/vnd.github.text-match+json").await?;
        serde_json::from_str(&answer).context("GitHub's answer is not JSON")
    }

    /// Every page of a list, which stands at `pointer` in each answer.
    pub async fn list(&self, path: &str, pointer: &str) -> Result<Vec<Value>> {
        let (mut all, size) = (Vec::new(), PAGE_SIZE.to_string());
        for page in 1..=MAX_PAGES {
            let page = page.to_string();
            let answer = self.get(path, &[("per_page", size.as_str()), ("page", page.as_str())]).await?;
            let found = answer.pointer(pointer).map(items).unwrap_or_default();
            all.extend_from_slice(found);
            if found.len() < PAGE_SIZE {
                break;
            }
        }
        Ok(all)
    }
}
