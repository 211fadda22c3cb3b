//! `omp undo`.

use crate::exit::say;
use anyhow::{Context, Result, ensure};
use omp_agent::features::Undo;
use omp_core::Workspace;
use omp_sdk::Options;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    /// Make the changes that were last taken back again
    #[arg(long, conflicts_with = "list")]
    redo: bool,
    /// Show the prompts whose changes are kept, newest last
    #[arg(long)]
    list: bool,
}

pub async fn run(args: Args, options: &Options) -> Result<()> {
    let config = Arc::new(options.load_config()?);
    let undo = Undo::new(Arc::new(Workspace::new(config.clone(), config.cwd.clone(), Arc::default())));
    let all = undo.changes().await?;
    if args.list {
        return all.iter().try_for_each(|changes| {
            say(format!("{} {}", if changes.is_undone() { "undone" } else { "      " }, changes.prompt()))
        });
    }
    let last_standing = all.iter().rposition(|changes| !changes.is_undone());
    let changes = match args.redo {
        true => all
            .get(last_standing.map_or(0, |index| index + 1))
            .context("There is nothing to bring back in this project.")?,
        false => &all[last_standing.context("There is nothing to take back in this project.")?],
    };
    let (report, complete) = undo.apply(changes, args.redo).await?;
    say(format!("{} \"{}\"\n{report}", if args.redo { "Brought back" } else { "Took back" }, changes.prompt()))?;
    ensure!(complete, "Some files were left as they are.");
    Ok(())
}
