//! `/marketplace` and `/plugins`.

use super::{
    actions::Runner,
    args::{Action, Flags, Install, MarketplaceAction},
    views,
};
use anyhow::{Result, bail};
use clap::{Args, FromArgMatches, Subcommand};
use omp_agent::{Outcome, Session, SlashCommand};
use omp_core::{
    Event,
    text::fenced,
    ui::{Choice, Select},
};
use omp_discovery::{Scope, commands::Arguments};
use omp_sdk::Customization;
use std::sync::Arc;

const BADGE: &str = "plugins";

pub fn slash_commands() -> Vec<SlashCommand> {
    vec![
        SlashCommand::new(
            "marketplace",
            "[add|remove|update|list|discover|install|uninstall|installed|upgrade]",
            "Browse marketplaces, and install plugins from them",
            marketplace,
        ),
        SlashCommand::new(
            "plugins",
            "[list|enable|disable|install|uninstall|upgrade|link|features|config|doctor]",
            "List and manage the installed plugins",
            plugins,
        ),
    ]
}

/// Reads what follows a slash command as the command line would.
fn parse<A: Subcommand>(name: &'static str, typed: &str) -> Result<(Flags, A), clap::Error> {
    let command = A::augment_subcommands(Flags::augment_args(clap::Command::new(name))).subcommand_required(true);
    let words = std::iter::once(name.to_owned()).chain(Arguments::split(typed).words);
    let matches = command.try_get_matches_from(words)?;
    Ok((Flags::from_arg_matches(&matches)?, A::from_arg_matches(&matches)?))
}

/// Help, or a mistake with the usage.
fn usage(error: &clap::Error) -> Result<Outcome> {
    if error.use_stderr() {
        bail!("{}", error.to_string().trim_start_matches("error: ").trim_end());
    }
    Outcome::output(fenced("", &error.to_string()))
}

async fn plugins(session: Arc<Session>, typed: String) -> Result<Outcome> {
    if typed.is_empty() {
        return carry_out(session, Action::List, None, false).await;
    }
    let (flags, action) = match parse::<Action>("/plugins", &typed) {
        Ok(parsed) => parsed,
        Err(error) => return usage(&error),
    };
    carry_out(session, action, flags.scope(), flags.json).await
}

async fn marketplace(session: Arc<Session>, typed: String) -> Result<Outcome> {
    if typed.is_empty() {
        return browse(session).await;
    }
    let (flags, action) = match parse::<MarketplaceAction>("/marketplace", &typed) {
        Ok(parsed) => parsed,
        Err(error) => return usage(&error),
    };
    carry_out(session, Action::Marketplace { action: Some(action) }, flags.scope(), flags.json).await
}

async fn browse(session: Arc<Session>) -> Result<Outcome> {
    let (config, ui) = (session.config().clone(), session.ui());
    let (listings, installed) = (omp_plugins::listings(&config, None)?, omp_plugins::installed(&config)?);
    if listings.is_empty() || !ui.is_interactive() {
        return carry_out(session, Action::Marketplace { action: None }, None, false).await;
    }
    let mut choices = Vec::new();
    for listing in &listings {
        let present = installed.iter().find(|plugin| plugin.name == listing.id());
        choices.push(Choice {
            prefix: if present.is_some() { "● " } else { "○ " }.to_owned(),
            preview: present.map(|it| format!("Installed: {}", views::facts(&config, it))).unwrap_or_default(),
            ..Choice::described(listing.id(), views::summary(listing))
        });
    }
    let Some(index) = ui.pick(Select::new("Install a plugin", choices)).await else { return Ok(Outcome::Done) };
    let id = listings[index].id();
    let places = vec![Choice::new("In all my projects"), Choice::new("In this project only")];
    let body = "A plugin can run code with your rights.".to_owned();
    let question = Select { body, ..Select::new(format!("Install {id}?"), places) };
    let Some(place) = ui.pick(question).await else { return Ok(Outcome::Done) };
    let scope = if place == 0 { Scope::User } else { Scope::Project };
    let install = Install { targets: vec![id], force: true, dry_run: false };
    carry_out(session, Action::Install(install), Some(scope), false).await
}

async fn carry_out(session: Arc<Session>, action: Action, scope: Option<Scope>, as_json: bool) -> Result<Outcome> {
    let shown_in = session.clone();
    let progress = Arc::new(move |step: &str| shown_in.set_badge(BADGE, Some(format!("{step}…"))));
    let runner = Runner { config: session.config().clone(), scope, progress };
    let report = Box::pin(runner.run(action)).await;
    session.set_badge(BADGE, None);
    let report = report?;
    // Names and descriptions come from strangers, so they are not shown as Markdown.
    if let Some(text) = report.render(as_json) {
        session.emit(Event::CommandOutput { text: fenced("", &text) });
    }
    let customization = session.feature::<Customization>().filter(|_| report.changed);
    if let Some(customization) = customization {
        let text = customization.reload(&session).await?;
        session.emit(Event::CommandOutput { text });
    }
    report.verdict().map(|()| Outcome::Done)
}
