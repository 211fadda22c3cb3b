//! Models, logins and the credential broker.

use anyhow::Result;
use clap::Subcommand;
use omp_agent::SlashCommand;
use omp_core::Config;
use std::sync::Arc;

#[derive(Subcommand)]
pub enum Command {
    /// List the models that can be used
    Models,
}

pub async fn run(command: Command, config: Arc<Config>) -> Result<()> {
    match command {
        Command::Models => {
            omp_ai::Models::new(config)?.usable().await.iter().try_for_each(|model| crate::exit::say(model.selector()))
        }
    }
}

pub fn slash_commands() -> Vec<SlashCommand> {
    Vec::new()
}
