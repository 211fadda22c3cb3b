//! The subcommands.

mod agents;
mod commit;
mod config;
mod doctor;
mod join;
mod mcp;
pub mod plugins;
pub mod providers;
mod search;
mod sessions;
mod setup;
pub mod speech;
mod stats;
mod trust;
mod undo;
mod update;

pub use sessions::export;
pub use trust::ask_for_trust;

use crate::{
    cli::{Cli, RunArgs},
    exit,
};
use anyhow::{Result, bail};
use clap::{CommandFactory, Subcommand};
use omp_core::{Config, Content};
use omp_sdk::{Agent, Options};
use std::{path::PathBuf, sync::Arc};

#[derive(Subcommand)]
pub enum Command {
    /// Serve an editor over the Agent Client Protocol; takes the flags of a run
    Acp,
    /// Manage MCP servers, or be one
    Mcp(mcp::Args),
    /// Manage the definitions of subagents
    #[command(subcommand)]
    Agents(agents::Action),
    /// Read and change settings
    Config(config::Args),
    #[command(flatten)]
    Providers(providers::Command),
    #[command(flatten)]
    Plugins(plugins::Command),
    /// Join a session that is shared with /collab
    Join(join::Args),
    /// Show what the read tool returns for a path or URL
    Read { path: String },
    /// Allow this project's own extensions, servers and settings
    Trust(trust::Args),
    /// Take back the file changes of the last prompt in this project
    Undo(undo::Args),
    /// Name each problem in the set-up, with its fix
    Doctor,
    /// Write the message for what is staged, and commit it
    Commit(commit::Args),
    /// Search the web
    Search(search::Args),
    /// Install an optional component
    Setup(setup::Args),
    /// Print what is said in an audio file
    Transcribe { file: PathBuf },
    /// Show tokens, cost and cache rate by day, model and project
    Stats(stats::Args),
    /// Find stored images that no session refers to
    Gc {
        /// Remove them
        #[arg(long)]
        apply: bool,
    },
    /// Update omp from where it came: its releases, Homebrew or `cargo install`'s source
    Update(update::Args),
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
}

/// The configuration, with what is wrong in it said on standard error.
pub fn load_config(options: &Options) -> Result<Arc<Config>> {
    let config = options.load_config()?;
    config.take_warnings().iter().for_each(|warning| exit::complain(warning));
    Ok(Arc::new(config))
}

pub async fn run(command: Command, args: &RunArgs) -> Result<()> {
    let options = args.options()?;
    match command {
        Command::Acp => crate::launch::serve_editor(args, options).await,
        Command::Mcp(args) => mcp::run(args, options).await,
        Command::Agents(action) => agents::run(action, &options),
        Command::Config(args) => config::run(args, &options),
        Command::Providers(command) => providers::run(command, load_config(&options)?).await,
        Command::Plugins(command) => plugins::run(command, load_config(&options)?).await,
        Command::Join(args) => join::run(args, options).await,
        Command::Read { path } => read(options, &path).await,
        Command::Trust(args) => trust::run(args, &options),
        Command::Undo(args) => undo::run(args, &options).await,
        Command::Update(args) => update::run(args, &options).await,
        Command::Doctor => doctor::run(options).await,
        Command::Commit(args) => commit::run(args, options).await,
        Command::Search(args) => search::run(args, options).await,
        Command::Setup(args) => setup::run(args, &options).await,
        Command::Transcribe { file } => {
            let config = load_config(&options)?;
            exit::say(speech::Transcriber::find(&config)?.transcribe(&config.cwd.join(file)).await?)
        }
        Command::Stats(args) => stats::run(args, &options),
        Command::Gc { apply } => sessions::collect_garbage(&options, apply),
        Command::Man => exit::say(crate::cli::man::page()?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "omp", &mut script);
            exit::say(String::from_utf8(script)?)
        }
    }
}

async fn read(options: Options, path: &str) -> Result<()> {
    let agent = Agent::assemble(&Options { ephemeral: true, ..options })?;
    let output = agent.session().call_masked("read", serde_json::json!({ "path": path }), Default::default()).await;
    agent.close().await?;
    let shown = output.content.iter().map(|block| match block {
        Content::Image { mime_type, .. } => format!("[{mime_type}]"),
        block => block.as_text().unwrap_or_default().to_owned(),
    });
    let text = shown.collect::<Vec<_>>().join("\n");
    if output.is_error {
        bail!("{text}");
    }
    exit::say(text)
}
