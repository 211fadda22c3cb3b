//! `omp auth-broker`.

use super::login;
use crate::exit::{self, complain, say};
use anyhow::{Context, Result};
use omp_ai::{Models, http};
use omp_core::text;
use serde_json::json;
use std::sync::Arc;
use tokio::net::TcpListener;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve this machine's credentials
    Serve {
        /// The address to listen on, or only a port
        #[arg(long, short, value_name = "HOST:PORT", default_value = "127.0.0.1:8765")]
        bind: String,
    },
    /// Print the token that clients need
    Token {
        /// Make a new one; the old one stops working at once
        #[arg(long)]
        regenerate: bool,
        #[arg(long)]
        json: bool,
    },
    /// Check the broker that this machine is set to use
    Status {
        #[arg(long)]
        json: bool,
    },
    /// Upload this machine's stored keys to the broker
    Migrate {
        #[arg(long, required = true)]
        from_local: bool,
        /// Logins too; from then on only the broker may use them
        #[arg(long)]
        include_oauth: bool,
        /// Keys in the environment too
        #[arg(long)]
        include_env: bool,
        /// Only say what would be uploaded
        #[arg(long)]
        dry_run: bool,
    },
    /// List the providers that can be logged in to
    List {
        #[arg(long)]
        json: bool,
    },
    /// The same as `omp login`
    Login(login::LoginArgs),
    /// The same as `omp logout`
    Logout { provider: Option<String> },
}

pub async fn run(command: Command, models: Arc<Models>) -> Result<()> {
    let broker_url =
        async || models.broker_url().await?.context("No broker is set. Set OMP_AUTH_BROKER_URL or `auth.broker.url`.");
    match command {
        Command::Serve { bind } => serve(&bind, models.clone()).await,
        Command::Token { regenerate, json } => {
            let token = models.broker_token(regenerate)?;
            say(if json { json!({"token": token, "path": models.broker_token_file()}).to_string() } else { token })
        }
        Command::Status { json } => {
            let (url, count) = (http::display(&broker_url().await?), models.stored().await?.len());
            let line = format!("{url} answers, and holds {}.", text::count(count, "credential"));
            say(if json { json!({"ok": true, "url": url, "credentials": count}).to_string() } else { line })
        }
        Command::Migrate { include_oauth, include_env, dry_run, .. } => {
            broker_url().await?;
            migrate(&models, include_oauth, include_env, dry_run).await
        }
        Command::List { json } => {
            let choices = models.login_choices().await?;
            match json {
                true => say(json!(
                    choices.iter().map(|choice| json!({"id": choice.id, "name": choice.name})).collect::<Vec<_>>()
                )
                .to_string()),
                false => choices.iter().try_for_each(|choice| say(format!("{:<24}{}", choice.id, choice.name))),
            }
        }
        Command::Login(args) => login::log_in(args, &models).await,
        Command::Logout { provider } => login::log_out(provider, &models).await,
    }
}

async fn serve(bind: &str, models: Arc<Models>) -> Result<()> {
    let bind =
        bind.trim().trim_start_matches(':').parse::<u16>().map_or(bind.to_owned(), |port| format!("127.0.0.1:{port}"));
    let (stopped, token_file) = (exit::stopped(None)?, models.broker_token_file());
    // A client that sees the port open may read the token at once.
    models.broker_token(false)?;
    let listener = TcpListener::bind(&bind).await.with_context(|| format!("cannot listen on {bind}"))?;
    let address = listener.local_addr()?;
    say(format!("The auth broker listens on http://{address}. Its token is in {}.", token_file.display()))?;
    if !address.ip().is_loopback() {
        complain("Keys cross the network unencrypted. Keep the broker behind a VPN or a TLS proxy.");
    }
    tokio::select! {
        _ = stopped => Ok(()),
        ended = models.serve_broker(listener, |problem| complain(&problem)) => match ended? {},
    }
}

async fn migrate(models: &Models, include_oauth: bool, include_env: bool, dry_run: bool) -> Result<()> {
    let (remote, local) = (models.stored().await?, models.stored_locally().await?.into_iter());
    let local = local
        .filter(|row| include_oauth || row.credential.tokens().is_none())
        .map(|row| (row.provider, row.credential));
    let mut uploads: Vec<_> = local.chain(models.keys_in_environment().into_iter().filter(|_| include_env)).collect();
    // The broker's copy of a login may have been renewed, which has used up the one here.
    uploads.retain(|(provider, credential)| {
        !remote.iter().any(|row| row.provider == *provider && row.credential.is_same_as(credential))
    });
    for (provider, credential) in &uploads {
        if !dry_run {
            models.store(provider, credential.clone()).await?;
        }
        say(format!("{provider}  {}", credential.kind()))?;
    }
    say(format!("{} {}.", if dry_run { "Would upload" } else { "Uploaded" }, text::count(uploads.len(), "credential")))
}
