//! Models, logins and the credential broker.

mod broker;
mod console;
mod login;
mod models;

use anyhow::{Result, bail};
use clap::Subcommand;
use omp_agent::{Outcome, Session, SlashCommand};
use omp_ai::Models;
use omp_core::Config;
use std::sync::Arc;

#[derive(Subcommand)]
pub enum Command {
    /// List, search and refresh the models
    Models(models::Args),
    /// Sign in to a provider, or store its key
    Login(login::LoginArgs),
    /// Remove what is stored for a provider
    Logout { provider: Option<String> },
    /// Print a provider's key or access token
    Token(login::TokenArgs),
    /// Share this machine's credentials with others
    #[command(subcommand)]
    AuthBroker(broker::Command),
}

pub async fn run(command: Command, config: Arc<Config>) -> Result<()> {
    let models = Arc::new(Models::new(config.clone())?);
    let ended = match command {
        Command::Models(args) => models::run(args, &models).await,
        Command::Login(args) => login::log_in(args, &models).await,
        Command::Logout { provider } => login::log_out(provider, &models).await,
        Command::Token(args) => login::token(args, &models).await,
        Command::AuthBroker(command) => broker::run(command, models).await,
    };
    config.take_warnings().iter().for_each(|warning| crate::exit::complain(warning));
    ended
}

pub fn slash_commands() -> Vec<SlashCommand> {
    vec![
        SlashCommand::new("login", "[provider]", "Sign in to a provider, or store its key", login::in_session),
        SlashCommand::new("logout", "[provider]", "Remove what is stored for a provider", login::out_of_session),
        SlashCommand::new("fast", "[on|off|status]", "Use the provider's priority tier, which costs more", fast),
    ]
}

const PRIORITY: &str = "priority";

/// The tier that the settings give the session's model; `None` if it has no tiers.
fn usual_tier(session: &Session) -> Option<String> {
    Some(session.config().settings.get(session.model()?.tier_setting()?))
}

pub fn is_fast(session: &Session) -> bool {
    usual_tier(session).is_some_and(|usual| session.service_tier().unwrap_or(usual) == PRIORITY)
}

pub fn set_fast(session: &Session, wanted: bool) -> Result<()> {
    let usual = usual_tier(session);
    if wanted && usual.is_none() {
        bail!("Fast mode is unavailable for the current model.");
    }
    let off = usual.is_some_and(|usual| usual == PRIORITY).then_some("none");
    session.set_service_tier(if wanted { Some(PRIORITY) } else { off }.map(str::to_owned));
    session.set_badge("fast", wanted.then(|| "fast".to_owned()));
    Ok(())
}

async fn fast(session: Arc<Session>, wish: String) -> Result<Outcome> {
    match wish.to_lowercase().as_str() {
        "" | "toggle" => set_fast(&session, !is_fast(&session))?,
        "on" => set_fast(&session, true)?,
        "off" => set_fast(&session, false)?,
        "status" => {}
        _ => bail!("Use /fast on, /fast off or /fast status."),
    }
    Outcome::output(if is_fast(&session) {
        "Fast mode is on: replies come sooner and cost more."
    } else {
        "Fast mode is off."
    })
}
