//! `omp trust`, and the question that a project's first start asks.

use crate::exit::{inert, say};
use anyhow::Result;
use omp_discovery::trust::{self, Demand};
use omp_sdk::Options;
use std::io::{IsTerminal, Write};

#[derive(clap::Args)]
pub struct Args {
    /// Only show what needs trust, and whether it has it
    #[arg(long, conflicts_with = "revoke")]
    show: bool,
    /// Take trust away again
    #[arg(long)]
    revoke: bool,
}

fn describe(demand: &Demand) -> String {
    let items: String = demand.items.iter().map(|item| format!("  {item}\n")).collect();
    inert(&format!("{} has code or settings of its own:\n\n{items}", demand.root.display()))
}

/// Asks on the terminal, before the interface starts. `None` if there is no answer.
pub fn ask_for_trust(demand: &Demand) -> Option<bool> {
    let question = "They run with your rights. Trust this project? You are asked again if they change. [y/N] ";
    write!(std::io::stderr(), "{}\n{question}", describe(demand)).ok()?;
    // What was typed ahead was not meant as the answer.
    let _ = rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush);
    let answer = std::io::stdin().lines().next()?.ok()?;
    Some(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let (paths, _, cwd) = options.locate()?;
    if args.revoke {
        trust::forget(&paths, &cwd)?;
        return say("This project is not trusted.");
    }
    let Some(demand) = trust::demand(&paths, &cwd) else { return say("Nothing in this project needs trust.") };
    let trusted = match (args.show, std::io::stdin().is_terminal()) {
        (false, true) => ask_for_trust(&demand) == Some(true),
        (show, _) => say(describe(&demand) + "\n").map(|()| !show || demand.decision(&paths) == Some(true))?,
    };
    if !args.show {
        demand.remember(&paths, trusted)?;
    }
    say(if trusted { "This project is trusted until these change." } else { "This project is not trusted." })
}
