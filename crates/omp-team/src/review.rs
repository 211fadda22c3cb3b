//! `/review`: reviewers read a diff in parallel, and their findings are listed.

use crate::{Stage, member::Assignment, task::run_inline, team::Seat};
use anyhow::{Context, Result, ensure};
use omp_agent::{Outcome, Session, SlashCommand};
use omp_core::{Message, process, program, text};
use std::{path::Path, sync::Arc, time::Duration};

const BYTES_PER_REVIEWER: usize = 60_000;
const MAX_REVIEWERS: usize = 16;
const SEVERITIES: [&str; 3] = ["high", "medium", "low"];

pub(crate) fn command() -> SlashCommand {
    SlashCommand::new(
        "review",
        "[base] [focus]",
        "Have subagents review the uncommitted changes, or those since a branch or commit",
        review,
    )
}

async fn git(dir: &Path, args: &[&str]) -> Result<String> {
    let mut git = process::git_without_filters(dir).await?;
    git.args(args);
    Ok(text::decode(&program::stdout(git, &[], Duration::from_secs(60)).await?).into_owned())
}

/// The change in pieces for one reviewer each, and what the user wants looked at.
async fn pieces<'a>(dir: &Path, args: &'a str) -> Result<(Vec<String>, &'a str)> {
    let (first, rest) = args.split_once(' ').unwrap_or((args, ""));
    let base = if first.is_empty() || first.starts_with('-') {
        None
    } else {
        git(dir, &["merge-base", first, "HEAD"]).await.ok()
    };
    let (base, focus) = base.as_deref().map_or(("HEAD", args), |base| (base.trim(), rest));
    let diff =
        git(dir, &["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", base, "--"])
            .await?;
    let untracked = git(dir, &["ls-files", "--others", "--exclude-standard"]).await?;
    let files = diff
        .split("\ndiff --git ")
        .filter(|file| !file.is_empty())
        .map(|file| format!("diff --git {}\n", file.trim_start_matches("diff --git ")));
    let mut pieces = Vec::<String>::new();
    for file in files.chain(untracked.lines().map(|path| format!("New file, to be read: {path}\n"))) {
        let file = text::elide(&file, BYTES_PER_REVIEWER);
        match pieces.last_mut().filter(|piece| piece.len() + file.len() <= BYTES_PER_REVIEWER) {
            Some(piece) => *piece += &file,
            None => pieces.push(file.into_owned()),
        }
    }
    Ok((pieces, focus))
}

async fn review(session: Arc<Session>, args: String) -> Result<Outcome> {
    let seat = session.feature::<Seat>().context("This session has no subagents.")?;
    let (pieces, focus) = pieces(&session.workspace().cwd, &args).await?;
    ensure!(!pieces.is_empty(), "There are no changes to review. Name a base to review a branch: /review main");
    ensure!(
        pieces.len() <= MAX_REVIEWERS,
        "The change is too large to review at once (over {} KB). Name a nearer base.",
        MAX_REVIEWERS * BYTES_PER_REVIEWER / 1000
    );
    let assign = |piece: &String| {
        let task = format!("Review this change. {focus}\n\n{}", session.config().secrets.mask(piece));
        seat.team.enlist(
            Assignment { name: "Reviewer".to_owned(), agent: "reviewer".to_owned(), task, ..Assignment::default() },
            &seat.member,
            "",
        )
    };
    let run = async |cancel| {
        run_inline(&seat, &pieces.iter().map(assign).collect::<Result<Vec<_>>>()?, &cancel, &|_| {}).await
    };
    let reports = session.exclusively(run).await?;

    let (listed, others): (Vec<_>, Vec<_>) =
        reports.iter().partition(|report| report.stage == Stage::Completed && report.data["findings"].is_array());
    let mut findings: Vec<_> = listed.iter().flat_map(|report| report.data["findings"].as_array()).flatten().collect();
    findings.sort_by_key(|finding| SEVERITIES.iter().position(|severity| finding["severity"] == *severity));
    let describe = |(index, finding): (usize, &&serde_json::Value)| match ["severity", "file", "problem"]
        .map(|key| finding[key].as_str())
    {
        [Some(severity), Some(file), Some(problem)] => {
            format!(
                "{}. **{severity}** `{file}{}` {problem}\n",
                index + 1,
                finding["line"].as_u64().map_or(String::new(), |line| format!(":{line}"))
            )
        }
        // A user's own reviewer may report in another shape.
        _ => format!("{}. {finding}\n", index + 1),
    };
    let mut summary = format!(
        "Review: {}.\n\n{}",
        text::count(findings.len(), "finding"),
        findings.iter().enumerate().map(describe).collect::<String>()
    );
    summary.extend(others.iter().map(|report| format!("\nNot counted above:\n{}\n", text::fenced("", &report.text))));
    session.tell(Message::reminder("review", format_args!("The user had the changes reviewed.\n{summary}")));
    Outcome::output(summary)
}
