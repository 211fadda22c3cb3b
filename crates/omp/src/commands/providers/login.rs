//! `login`, `logout` and `token`, on the command line and in a session.

use super::console::Console;
use crate::exit::{self, say};
use anyhow::{Context, Result, bail};
use omp_agent::{Outcome, Session};
use omp_ai::Models;
use omp_core::{
    Ui,
    settings::MODEL_ROLES,
    text,
    ui::{Choice, Select},
};
use std::{collections::BTreeSet, num::NonZeroUsize, sync::Arc};

#[derive(clap::Args)]
pub struct LoginArgs {
    /// Without one, a list is shown
    provider: Option<String>,
    /// Store a key, typed or piped in, even where the provider offers a browser login
    #[arg(long)]
    key: bool,
}

#[derive(clap::Args)]
pub struct TokenArgs {
    provider: String,
    /// Renew a login's token even if it has not expired
    #[arg(long)]
    force_refresh: bool,
    /// The stored credential to use, by its number in --list
    #[arg(long, short)]
    account: Option<NonZeroUsize>,
    /// List the stored credentials, without their secrets
    #[arg(long, short)]
    list: bool,
    /// What is printed is always the bare value
    #[arg(long, hide = true)]
    raw: bool,
}

async fn pick(ui: &dyn Ui, title: &str, choices: Vec<Choice>) -> Option<String> {
    let index = ui.pick(Select::new(title, choices.clone())).await?;
    Some(choices[index].label.clone())
}

/// The provider and what to tell the user; `None` if they backed out.
async fn sign_in(
    models: &Models,
    ui: &dyn Ui,
    provider: Option<String>,
    key_only: bool,
) -> Result<Option<(String, String)>> {
    let provider = match provider {
        Some(provider) => provider,
        None => {
            let choices = models.login_choices().await?.into_iter().map(|choice| {
                let how = if choice.uses_oauth { "sign in" } else { "API key" };
                let source = choice.source.map(|source| format!(" · has {source}")).unwrap_or_default();
                Choice::described(choice.id, format!("{} · {how}{source}", choice.name))
            });
            let Some(provider) = pick(ui, "Log in to", choices.collect()).await else { return Ok(None) };
            provider
        }
    };
    Ok(models.log_in(&provider, ui, key_only).await?.map(|report| (provider, report)))
}

async fn sign_out(models: &Models, ui: &dyn Ui, provider: Option<String>) -> Result<String> {
    let stored: BTreeSet<_> = models.stored().await?.iter().map(|row| row.provider.clone()).collect();
    let provider = match provider {
        Some(named) => stored.iter().find(|name| name.eq_ignore_ascii_case(&named)).cloned().unwrap_or(named),
        None if stored.is_empty() => return Ok("No credentials are stored.".to_owned()),
        None if !ui.is_interactive() => bail!("Name the provider: {}", Vec::from_iter(stored).join(", ")),
        None => match pick(ui, "Log out of", stored.into_iter().map(Choice::new).collect()).await {
            Some(provider) => provider,
            None => return Ok("Nothing was removed.".to_owned()),
        },
    };
    let removed = models.log_out(&provider).await?;
    let choice = models.login_choices().await?.into_iter().find(|choice| choice.id == provider);
    let left = choice
        .and_then(|choice| choice.source)
        .map(|source| format!(" It still has a key from {source}."))
        .unwrap_or_default();
    Ok(match removed {
        0 => format!("Nothing is stored for {provider}.{left}"),
        _ => format!("Logged out of {provider}: {} removed.{left}", text::count(removed, "credential")),
    })
}

pub async fn log_in(args: LoginArgs, models: &Models) -> Result<()> {
    if args.provider.is_none() && !Console.is_interactive() {
        bail!("Name the provider: omp login anthropic");
    }
    // Ctrl+C must end the question in order, so that the terminal shows typing again.
    tokio::select! {
        stopped = exit::stopped(None)? => Err(stopped.into()),
        done = sign_in(models, &Console, args.provider, args.key) => say(done?.context("Nothing was stored.")?.1),
    }
}

pub async fn log_out(provider: Option<String>, models: &Models) -> Result<()> {
    say(sign_out(models, &Console, provider).await?)
}

pub async fn token(args: TokenArgs, models: &Models) -> Result<()> {
    if !args.list {
        return say(models
            .token_of(&args.provider, args.account.map(|number| number.get() - 1), args.force_refresh)
            .await?);
    }
    let stored = models.stored().await?;
    let rows = stored.iter().filter(|row| row.provider.eq_ignore_ascii_case(&args.provider));
    rows.zip(1..).try_for_each(|(row, number)| {
        say(format!("{number}  {}", row.identity_key.as_deref().unwrap_or(row.credential.kind())))
    })
}

fn named(provider: String) -> Option<String> {
    Some(provider).filter(|name| !name.is_empty())
}

pub async fn in_session(session: Arc<Session>, provider: String) -> Result<Outcome> {
    let (ui, models) = (session.ui(), session.models());
    if !ui.is_interactive() {
        bail!("There is nobody to ask here. Run `omp login {provider}` in a terminal.");
    }
    let (provider, key_only) =
        provider.strip_suffix("--key").map_or((&provider[..], false), |rest| (rest.trim(), true));
    let Some((provider, report)) = sign_in(models, &*ui, named(provider.to_owned()), key_only).await? else {
        return Ok(Outcome::Done);
    };
    let has_model = match session.model() {
        Some(model) => models.is_usable(&model).await,
        None => false,
    };
    if has_model {
        return Outcome::output(format!("{report} /model switches to its models."));
    }
    let model = models.default_of(&provider).await.with_context(|| format!("{report} But no model could be chosen"))?;
    let (selector, settings) = (model.selector(), &session.config().settings);
    session.set_model(model.into());
    if !settings.get(&MODEL_ROLES).contains_key("default") {
        settings.save(&format!("{}.default", MODEL_ROLES.key()), Some(selector.clone().into()))?;
    }
    Outcome::output(format!("{report} Model: `{selector}`"))
}

pub async fn out_of_session(session: Arc<Session>, provider: String) -> Result<Outcome> {
    Outcome::output(sign_out(session.models(), &*session.ui(), named(provider)).await?)
}
