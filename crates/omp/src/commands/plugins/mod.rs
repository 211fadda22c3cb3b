//! `omp plugin` and its short forms. The slash commands take the same arguments and do the same.

mod actions;
mod args;
mod report;
mod slash;
mod views;

pub use slash::slash_commands;

use crate::exit::{complain, say};
use anyhow::Result;
use args::{Action, Flags, Install, MarketplaceAction, Names};
use clap::Subcommand;
use omp_core::Config;
use std::sync::Arc;

#[derive(Subcommand)]
pub enum Command {
    /// Install, switch and upgrade plugins
    Plugin {
        #[command(flatten)]
        flags: Flags,
        #[command(subcommand)]
        action: Option<Action>,
    },
    /// Install plugins from a marketplace, npm, git or a folder
    Install {
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        install: Install,
    },
    /// Remove plugins
    Uninstall {
        #[command(flatten)]
        flags: Flags,
        #[command(flatten)]
        names: Names,
    },
    /// List the installed plugins
    List {
        #[command(flatten)]
        flags: Flags,
    },
    /// Add and browse catalogs of plugins
    Marketplace {
        #[command(flatten)]
        flags: Flags,
        #[command(subcommand)]
        action: Option<MarketplaceAction>,
    },
}

pub async fn run(command: Command, config: Arc<Config>) -> Result<()> {
    let (flags, action) = match command {
        Command::Plugin { flags, action } => (flags, action.unwrap_or(Action::List)),
        Command::Install { flags, install } => (flags, Action::Install(install)),
        Command::Uninstall { flags, names } => (flags, Action::Uninstall(names)),
        Command::List { flags } => (flags, Action::List),
        Command::Marketplace { flags, action } => (flags, Action::Marketplace { action }),
    };
    let progress = Arc::new(|step: &str| complain(&format!("{step}…")));
    let runner = actions::Runner { config, scope: flags.scope(), progress };
    let report = Box::pin(runner.run(action)).await?;
    if let Some(text) = report.render(flags.json) {
        say(text)?;
    }
    report.verdict()
}
