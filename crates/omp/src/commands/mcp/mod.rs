//! `omp mcp`: manage the servers that omp uses, or be one.

mod peer;
mod serve;

use crate::exit::{complain, say};
use anyhow::Result;
use omp_core::ui::Headless;
use omp_mcp::{Action, Host, Mcp};
use omp_sdk::Options;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Manage(Action),
    /// Offer the agent to an MCP client, on standard input and output
    Serve {
        /// Offer its individual tools too
        #[arg(long)]
        expose_tools: bool,
    },
}

pub async fn run(args: Args, options: Options) -> Result<()> {
    match args.command.unwrap_or(Command::Manage(Action::List)) {
        Command::Serve { expose_tools } => serve::run(options, expose_tools).await,
        Command::Manage(action) => {
            let mcp = Mcp::new(Host::alone(super::load_config(&options)?, Arc::new(Headless))?);
            say(mcp.manage(action, &options.discovery, &complain).await?)
        }
    }
}
