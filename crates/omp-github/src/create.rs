//! `pr_create`.

use crate::{
    gh::{Gh, field},
    git::{self, git},
};
use anyhow::{Result, ensure};
use omp_tools::args::Args;

pub async fn pull_request(gh: &Gh, args: Args<'_>) -> Result<String> {
    let (title, body) = (args.text(&["title"])?, args.text(&["body"])?);
    let fill = args.flag(&["fill"])? == Some(true);
    ensure!(fill || title.is_some(), "Give a `title`, or `fill=true` to take it from the commits.");
    let mut line = vec!["pr".to_owned(), "create".to_owned()];
    line.extend(gh.repo_flag());
    // The title and the body are published, and the gate has put real secrets back into them.
    line.extend(title.map(|title| format!("--title={}", gh.config.secrets.mask(title))));
    line.extend((body.is_some() || !fill).then(|| "--body-file=-".to_owned()));
    line.extend(fill.then(|| "--fill".to_owned()));
    line.extend((args.flag(&["draft"])? == Some(true)).then(|| "--draft".to_owned()));
    for name in ["base", "head"] {
        line.extend(args.text(&[name])?.map(|branch| format!("--{name}={branch}")));
    }
    for names in [["reviewer", "reviewers"], ["label", "labels"], ["assignee", "assignees"]] {
        line.extend(args.list(&names).iter().map(|value| format!("--{}={}", names[0], field(value, ""))));
    }
    gh.check_host().await?;
    let pushed = if args.text(&["head"])?.is_none() { publish_branch(gh).await? } else { String::new() };
    let body = gh.config.secrets.mask(body.unwrap_or_default());
    let url = gh.run(&line, &body).await.map_err(|error| anyhow::anyhow!("{pushed}{error:#}"))?;
    Ok(format!("{pushed}Opened {}", url.trim()))
}

/// Pushes the current branch if no remote has it, and says so. One that is known is never moved: it may be `main`.
async fn publish_branch(gh: &Gh) -> Result<String> {
    let branch = git::current_branch(&gh.cwd).await?;
    if !git(&gh.cwd, &["for-each-ref", &format!("refs/remotes/*/{branch}")]).await?.is_empty() {
        return Ok(String::new());
    }
    let remote = git::setting(&gh.cwd, "remote.pushDefault").await.unwrap_or_else(|| "origin".to_owned());
    let reference = format!("refs/heads/{branch}");
    // A lease on nothing holds only while the branch does not exist there.
    let only_if_new = format!("--force-with-lease={reference}:");
    git::push(gh, &["--set-upstream", &only_if_new, "--", &remote, &format!("{reference}:{reference}")]).await?;
    Ok(format!("Pushed {branch} to {remote}.\n"))
}
