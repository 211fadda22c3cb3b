//! `omp agents`.

use crate::exit::say;
use anyhow::Result;
use clap::Subcommand;
use omp_core::fs;
use omp_sdk::Options;
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum Action {
    /// Write the bundled definitions to ~/.omp/agent/agents, to change them
    Unpack {
        /// Write to the project's .omp/agents
        #[arg(long, conflicts_with = "dir")]
        project: bool,
        /// Write to this folder
        #[arg(long)]
        dir: Option<PathBuf>,
        /// Replace files that are there
        #[arg(short, long)]
        force: bool,
    },
}

pub fn run(Action::Unpack { project, dir, force }: Action, options: &Options) -> Result<()> {
    let (paths, _, cwd) = options.locate()?;
    let dir = dir.map_or_else(
        || if project { cwd.join(".omp") } else { paths.agent.clone() }.join("agents"),
        |dir| cwd.join(dir),
    );
    for (name, text) in omp_team::BUNDLED {
        let path = dir.join(format!("{name}.md"));
        if path.exists() && !force {
            say(format!("Kept {} (--force replaces it)", paths.shorten(&path)))?;
        } else {
            // Oh My Pi needs the name in the file.
            fs::write_atomic(&path, text.replacen("---\n", &format!("---\nname: {name}\n"), 1).as_bytes())?;
            say(format!("Wrote {}", paths.shorten(&path)))?;
        }
    }
    Ok(())
}
