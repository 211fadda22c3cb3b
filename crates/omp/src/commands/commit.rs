//! `omp commit`: commits what is staged, with a message that a model writes.

use crate::exit;
use anyhow::{Context, Result, ensure};
use omp_core::{process, program, text};
use omp_sdk::{Agent, Options};
use std::{path::Path, process::Command, time::Duration};

const INSTRUCTIONS: &str = "Write the git commit message for the staged changes, and nothing else. Follow the style of \
the recent subjects. The subject is at most 72 characters, in the imperative. Add a body, wrapped at 72, only to say what \
the subject cannot, above all why. Claim nothing that the changes do not show.";
const MAX_DIFF_BYTES: usize = 100_000;
const MAX_MESSAGE_TOKENS: u64 = 2048;

#[derive(clap::Args)]
pub struct Args {
    /// Print the message, and commit nothing
    #[arg(long)]
    dry_run: bool,
    /// Push after committing
    #[arg(long, conflicts_with = "dry_run")]
    push: bool,
    /// What the model should know, such as the reason for the change
    #[arg(long, short)]
    context: Option<String>,
    /// The model to ask; by default that of the role `commit`, then `smol`, then the default one
    #[arg(long, short)]
    model: Option<String>,
}

pub async fn run(args: Args, options: Options) -> Result<()> {
    let options = Options { ephemeral: true, model: args.model.or(options.model), ..options };
    let agent = Agent::assemble(&options)?;
    let dir = agent.session().workspace().cwd.clone();
    read_git(&dir, &["rev-parse", "--git-dir"]).await?;
    let staged = staged_diff(&dir, "--raw").await?;
    ensure!(!staged.is_empty(), "Nothing is staged. Choose what to commit with `git add`.");
    let message = write_message(&agent, &options, args.context.as_deref()).await;
    agent.close().await?;
    let message = message?;
    exit::say(&message)?;
    if args.dry_run {
        return Ok(());
    }
    ensure!(
        staged_diff(&dir, "--raw").await? == staged,
        "What is staged has changed meanwhile, so nothing was committed."
    );
    run_git(&dir, &["commit", "--quiet", "--message", &message])?;
    if args.push {
        run_git(&dir, &["push"])?;
    }
    Ok(())
}

async fn write_message(agent: &Agent, options: &Options, context: Option<&str>) -> Result<String> {
    let session = agent.session();
    let model = match session.models().role("commit").await?.filter(|_| options.model.is_none()) {
        Some(selected) => selected.model,
        None => {
            agent.choose_model(options).await?;
            if options.model.is_some() { session.require_model()? } else { session.small_model().await? }
        }
    };
    let dir = &session.workspace().cwd;
    // There is no log before the first commit.
    let subjects = read_git(dir, &["log", "-10", "--no-merges", "--format=%s"]).await.unwrap_or_default();
    let (summary, diff) = (staged_diff(dir, "--stat=200").await?, staged_diff(dir, "--patch").await?);
    // Masked before it is cut, since half a secret is not recognised.
    let diff = session.config().secrets.mask(&diff);
    let budget = MAX_DIFF_BYTES.min(model.context_window as usize);
    let note = context.map(|context| format!("The author says: {context}\n\n")).unwrap_or_default();
    let (summary, diff) = (text::elide(&summary, budget / 4), shorten(&diff, budget));
    let question = format!("{note}Recent subjects:\n{subjects}\nStaged changes:\n{summary}\n{diff}");
    let answer = session.ask_aside(model, INSTRUCTIONS, question, MAX_MESSAGE_TOKENS, &Default::default()).await?;
    let unfenced = answer.strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    Ok(exit::inert(unfenced.unwrap_or(&answer).trim()))
}

/// The diff in about `limit` bytes. Small files stay whole, so that a lockfile does not crowd them out.
fn shorten(diff: &str, limit: usize) -> String {
    const FILE_START: &str = "\ndiff --git ";
    let mut budget = limit;
    let mut files: Vec<String> = diff.split(FILE_START).map(str::to_owned).collect();
    let mut by_size: Vec<&mut String> = files.iter_mut().collect();
    by_size.sort_by_key(|file| file.len());
    let count = by_size.len();
    for (done, file) in by_size.into_iter().enumerate() {
        *file = text::elide(file, budget / (count - done)).into_owned();
        budget = budget.saturating_sub(file.len());
    }
    // With thousands of files, their headings alone are too much.
    text::head(&files.join(FILE_START), limit * 2).to_owned()
}

async fn staged_diff(dir: &Path, format: &str) -> Result<String> {
    read_git(dir, &["diff", "--cached", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", format]).await
}

async fn read_git(dir: &Path, args: &[&str]) -> Result<String> {
    let mut git = process::git(dir);
    git.args(args);
    Ok(text::decode(&program::stdout(git, &[], Duration::from_secs(60)).await?).into_owned())
}

/// Runs git as the user would: with the hooks, and with the terminal for a passphrase.
fn run_git(dir: &Path, args: &[&str]) -> Result<()> {
    let status = Command::new("git").current_dir(dir).args(args).status().context("Cannot run git")?;
    ensure!(status.success(), "`git {}` failed.", args[0]);
    Ok(())
}
