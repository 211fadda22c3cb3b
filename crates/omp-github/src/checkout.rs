//! `pr_checkout` and `pr_push`. A pull request gets the branch `pr-N` in a worktree of its own, and the branch's git
//! configuration remembers where it came from.

use crate::{
    gh::{Gh, field},
    git::{self, git},
};
use anyhow::{Context, Result, bail, ensure};
use omp_core::{fs, id};
use serde_json::Value;
use std::path::PathBuf;

const HEAD_REF: &str = "ompPrHeadRef";
/// The commit that the pull request was last known to be at, which is the lease of a forced push.
const HEAD_COMMIT: &str = "ompPrHeadCommit";
const PUSH_REMOTE: &str = "pushRemote";
const URL: &str = "ompPrUrl";

/// The pull request that a number, URL or branch names; with none, that of the current branch.
async fn find(gh: &Gh, name: &str) -> Result<Value> {
    let (gh, number) = match gh.numbered(name, "/pull/")? {
        Some(found) => found,
        None => {
            gh.check_host().await?;
            ensure!(!name.contains("://"), "`{name}` is not the URL of a pull request.");
            let mut line = Vec::from(["pr", "view", "--json=url", "--jq=.url"].map(str::to_owned));
            line.extend(gh.repo_flag());
            if !name.is_empty() {
                line.extend(["--".to_owned(), name.to_owned()]);
            }
            let url = gh.run(&line, "").await?;
            gh.numbered(url.trim(), "/pull/")?.context("`gh` named no pull request")?
        }
    };
    gh.get(&format!("/pulls/{number}"), &[]).await
}

/// The name of the remote for a repository of the API, or else its URL in the protocol that the user's remotes use.
async fn remote_for(gh: &Gh, repository: &Value) -> Result<String> {
    let name = field(repository, "/full_name").to_lowercase();
    let listed = git(&gh.cwd, &["remote", "--verbose"]).await?;
    let mut uses_ssh = false;
    for line in listed.lines() {
        let mut words = line.split_whitespace();
        let (Some(remote), Some(url)) = (words.next(), words.next()) else { continue };
        let url = url.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
        if url.strip_suffix(&name).is_some_and(|start| start.ends_with(['/', ':'])) {
            return Ok(remote.to_owned());
        }
        uses_ssh |= url.starts_with("git@") || url.starts_with("ssh://");
    }
    Ok(field(repository, if uses_ssh { "/ssh_url" } else { "/clone_url" }))
}

async fn worktree_of(gh: &Gh, branch: &str) -> Result<Option<PathBuf>> {
    let path = git(&gh.cwd, &["for-each-ref", "--format=%(worktreepath)", &format!("refs/heads/{branch}")]).await?;
    Ok((!path.is_empty()).then(|| PathBuf::from(path)))
}

/// Makes sure that the branch has a worktree. A new branch starts at `commit`.
async fn provide_worktree(gh: &Gh, branch: &str, commit: &str) -> Result<PathBuf> {
    match worktree_of(gh, branch).await? {
        Some(path) if path.is_dir() => return Ok(path),
        Some(deleted) => drop(git(&gh.cwd, &["worktree", "remove", "--", &deleted.to_string_lossy()]).await?),
        None => {}
    }
    let repository = git(&gh.cwd, &["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?;
    let folder = gh.config.paths.root.join("wt");
    fs::create_private_dir(&folder)?;
    let path = folder.join(format!("{branch}-{}", &id::sha256_hex(repository.as_bytes())[..8]));
    if git(&gh.cwd, &["rev-parse", "--verify", &format!("refs/heads/{branch}")]).await.is_err() {
        git(&gh.cwd, &["branch", "--no-track", branch, commit]).await?;
    }
    git(&gh.cwd, &["worktree", "add", "--", &path.to_string_lossy(), branch]).await?;
    Ok(path)
}

async fn remember(gh: &Gh, branch: &str, key: &str, value: &str) -> Result<()> {
    git(&gh.cwd, &["config", "--", &format!("branch.{branch}.{key}"), value]).await.map(drop)
}

async fn recall(gh: &Gh, branch: &str, key: &str) -> Option<String> {
    git::setting(&gh.cwd, &format!("branch.{branch}.{key}")).await
}

/// Returns the branch, and what to tell the model.
pub async fn check_out(gh: &Gh, name: &str, force: bool) -> Result<(String, String)> {
    let pull = find(gh, name).await?;
    let [number, title, url, head, commit] =
        ["/number", "/title", "/html_url", "/head/ref", "/head/sha"].map(|pointer| field(&pull, pointer));
    let branch = format!("pr-{number}");
    if let Some(other) = recall(gh, &branch, URL).await.filter(|known| *known != url) {
        bail!("The branch {branch} belongs to {other}. Rename it first.");
    }
    let base = remote_for(gh, &pull["base"]["repo"]).await?;
    git(&gh.cwd, &["fetch", "--no-tags", "--", &base, &format!("refs/pull/{number}/head")]).await?;
    let path = provide_worktree(gh, &branch, &commit).await?;
    let before = git(&path, &["rev-parse", "HEAD"]).await?;
    if force {
        git(&path, &["reset", "--keep", &commit]).await?;
    } else {
        git(&path, &["merge", "--ff-only", &commit]).await.with_context(|| {
            format!(
                "{branch} in {} has work of its own. Rebase it onto {commit}, or reset it with force=true",
                path.display()
            )
        })?;
    }
    for (key, value) in [(URL, &url), (HEAD_REF, &head), (HEAD_COMMIT, &commit)] {
        remember(gh, &branch, key, value).await?;
    }
    // A fork may have been deleted.
    if pull["head"]["repo"].is_object() {
        let remote = remote_for(gh, &pull["head"]["repo"]).await?;
        remember(gh, &branch, PUSH_REMOTE, &remote).await?;
    }
    let reset = if force && before != commit { format!("\nThe branch was at {before}.") } else { String::new() };
    let report = format!(
        "#{number} {title}\nWorktree: {}\nBranch: {branch}{reset}\nCommit there; op=pr_push then pushes to {head}.",
        path.display()
    );
    Ok((branch, report))
}

/// The branch to push when none is named: the current one, else the one just checked out, else the only one.
pub async fn branch_to_push(gh: &Gh, mut recent: Vec<String>) -> Result<String> {
    if let Ok(current) = git::current_branch(&gh.cwd).await
        && recall(gh, &current, HEAD_REF).await.is_some()
    {
        return Ok(current);
    }
    if recent.is_empty() {
        let suffix = format!(".{}", HEAD_REF.to_lowercase());
        let keys = git(&gh.cwd, &["config", "--name-only", "--list"]).await?;
        recent.extend(
            keys.lines().filter_map(|key| Some(key.strip_prefix("branch.")?.strip_suffix(&suffix)?.to_owned())),
        );
    }
    match recent.as_slice() {
        [] => {
            bail!("No pull request is checked out. Use op=pr_checkout first, or `git push` for a branch of your own.")
        }
        [only] => Ok(only.clone()),
        several => bail!("Name one of these as `branch`: {}.", several.join(", ")),
    }
}

pub async fn push(gh: &Gh, branch: &str, with_lease: bool) -> Result<String> {
    let head =
        recall(gh, branch, HEAD_REF).await.with_context(|| format!("{branch} was not made by op=pr_checkout."))?;
    let remote = recall(gh, branch, PUSH_REMOTE).await.context("The pull request's repository no longer exists.")?;
    let known = recall(gh, branch, HEAD_COMMIT).await.unwrap_or_default();
    let commit = git(&gh.cwd, &["rev-parse", "--verify", &format!("refs/heads/{branch}")]).await?;
    let (lease, update) =
        (format!("--force-with-lease=refs/heads/{head}:{known}"), format!("{commit}:refs/heads/{head}"));
    let line = [lease.as_str(), "--", remote.as_str(), update.as_str()];
    git::push(gh, &line[usize::from(!with_lease)..]).await?;
    remember(gh, branch, HEAD_COMMIT, &commit).await?;
    let url = recall(gh, branch, URL).await.unwrap_or_default();
    if commit == known {
        return Ok(format!("{url} is at {commit} already. Changes must be committed in the worktree first."));
    }
    Ok(format!("Pushed {branch} to {head}. {url} is at {commit}."))
}
