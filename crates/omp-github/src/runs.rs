//! `run_watch`: follows GitHub Actions to their end, and shows why jobs failed.

use crate::{
    gh::{Gh, field},
    git::git,
};
use anyhow::{Context, Result, ensure};
use omp_ai::http::escape;
use omp_core::{ToolContext, ToolOutput, json::items};
use omp_tools::args::Args;
use serde_json::Value;
use std::time::{Duration, Instant};

/// How long a push has to set a run off.
const TIME_TO_APPEAR: Duration = Duration::from_secs(60);
const LONGEST_WATCH: Duration = Duration::from_secs(3600);
const MAX_LOGS: usize = 5;

enum Subject {
    Run(u64),
    Commit(String),
}

async fn subject(gh: &Gh, args: Args<'_>) -> Result<(Gh, Subject)> {
    let run = field(args.0, "/run");
    if !run.trim().is_empty() {
        let (gh, id) = gh.numbered(&run, "/actions/runs/")?.context("`run` is the number or URL of a run.")?;
        return Ok((gh, Subject::Run(id)));
    }
    let commit = match args.text(&["branch"])? {
        None if gh.repo.is_none() => git(&gh.cwd, &["rev-parse", "HEAD"]).await?,
        branch => field(&gh.get(&format!("/commits/{}", escape(branch.unwrap_or("HEAD"))), &[]).await?, "/sha"),
    };
    Ok((gh.clone(), Subject::Commit(commit)))
}

async fn runs_of(gh: &Gh, subject: &Subject) -> Result<Vec<Value>> {
    Ok(match subject {
        Subject::Run(id) => vec![gh.get(&format!("/actions/runs/{id}"), &[]).await?],
        Subject::Commit(commit) => {
            let answer = gh.get("/actions/runs", &[("head_sha", commit.as_str()), ("per_page", "100")]).await?;
            items(&answer["workflow_runs"]).to_vec()
        }
    })
}

fn has_failed(work: &Value) -> bool {
    work["conclusion"] == "failure" || work["conclusion"] == "timed_out"
}

/// One line for a run or job.
fn status_line(work: &Value) -> String {
    let state = field(work, if work["status"] == "completed" { "/conclusion" } else { "/status" });
    format!("{}: {state} {}", field(work, "/name"), field(work, "/html_url"))
}

pub async fn watch(gh: &Gh, args: Args<'_>, context: &ToolContext) -> Result<String> {
    let tail = args.number(&["tail"])?.filter(|lines| *lines > 0).unwrap_or(15).min(200);
    let (gh, subject) = subject(gh, args).await?;
    let (start, mut pause) = (Instant::now(), Duration::from_secs(1));
    loop {
        let runs = runs_of(&gh, &subject).await?;
        ensure!(
            !runs.is_empty() || start.elapsed() < TIME_TO_APPEAR,
            "No run has started for this commit. Has it been pushed?"
        );
        let status = runs.iter().map(status_line).collect::<Vec<_>>().join("\n");
        // The first failure is news enough to act on.
        if runs.iter().any(has_failed) || (!runs.is_empty() && runs.iter().all(|run| run["status"] == "completed")) {
            return Ok(status + &failures(&gh, &runs, tail).await?);
        }
        if start.elapsed() > LONGEST_WATCH {
            return Ok(format!("{status}\nStill running after an hour."));
        }
        (context.update)(ToolOutput::text(status));
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_secs(15));
    }
}

async fn failures(gh: &Gh, runs: &[Value], tail: usize) -> Result<String> {
    let mut jobs = Vec::new();
    for run in runs {
        if has_failed(run) {
            jobs.extend(gh.list(&format!("/actions/runs/{}/jobs", field(run, "/id")), "/jobs").await?);
        }
    }
    jobs.retain(has_failed);
    let mut report = String::new();
    for (index, job) in jobs.iter().enumerate() {
        report += &format!("\n\n{}", status_line(job));
        if index < MAX_LOGS {
            let log = gh
                .get_text(&format!("/actions/jobs/{}/logs", field(job, "/id")), &[], "application/vnd.github+json")
                .await;
            report += &format!("\n{}", log.map_or_else(|error| format!("No log: {error}"), |log| excerpt(&log, tail)));
        }
    }
    Ok(report)
}

/// The lines up to the last error, without their times. After it comes only the runner's cleaning up.
fn excerpt(log: &str, tail: usize) -> String {
    let lines: Vec<&str> = log.lines().map(|line| line.split_once("Z ").map_or(line, |(_, rest)| rest)).collect();
    let end = lines.iter().rposition(|line| line.starts_with("##[error]")).map_or(lines.len(), |last| last + 1);
    lines[end.saturating_sub(tail)..end].join("\n")
}
