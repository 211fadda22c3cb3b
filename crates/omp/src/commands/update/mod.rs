//! `omp update`: gets a newer omp by the way that this one came.

mod cargo;
mod homebrew;
mod release;
#[cfg(test)]
mod tests;

use super::plugins;
use crate::exit::say;
use anyhow::{Context, Result, bail, ensure};
use clap::{FromArgMatches, Subcommand};
use omp_sdk::Options;
use release::Releases;
use std::process::Command;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const ADVICE: &str = "Update it the way that you got it.";

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Args {
    /// Only say whether there is an update
    #[arg(short, long)]
    check: bool,
    /// Install the latest version even if it is this one
    #[arg(short, long)]
    force: bool,
    /// Upgrade the installed plugins instead
    #[arg(short = 'l', long, conflicts_with = "check")]
    plugins: bool,
    /// Use the stable channel, which is the only one
    #[arg(long)]
    stable: bool,
    #[arg(long, hide = true)]
    canary: bool,
}

pub async fn run(args: Args, options: &Options) -> Result<()> {
    ensure!(!args.canary, "--canary is not supported: there is only the stable channel.");
    if args.plugins {
        let parser = plugins::Command::augment_subcommands(clap::Command::new("omp"));
        let upgrade = plugins::Command::from_arg_matches(&parser.get_matches_from(["omp", "plugin", "upgrade"]))?;
        return plugins::run(upgrade, super::load_config(options)?).await;
    }
    let binary = std::env::current_exe()?.canonicalize().context("Cannot find omp's own file")?;
    if let Some(keg) = homebrew::Keg::holding(&binary)? {
        return keg.update(args);
    }
    if let Some(releases) = Releases::of_this_build() {
        return say(releases.update(&binary, VERSION, args).await?);
    }
    match cargo::Install::of(&binary) {
        Some(install) => install.update(args),
        None => bail!("{} is no release, and was not installed by `cargo install`. {ADVICE}", binary.display()),
    }
}

/// Runs the program that installed omp, in the user's sight.
fn hand_over(installer: &mut Command) -> Result<()> {
    let program = installer.get_program().display().to_string();
    let status = installer.status().with_context(|| format!("Cannot run {program}"))?;
    ensure!(status.success(), "The update failed: {program} ended with {status}.");
    Ok(())
}
