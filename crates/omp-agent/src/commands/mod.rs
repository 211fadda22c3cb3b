//! The slash commands that every session has.

mod context;
mod models;
mod sessions;
mod tree;

pub use sessions::{pick_foreign_session, pick_session};
pub use tree::rewind_to_prompt;

use crate::{Outcome, Session, SlashCommand};
use anyhow::{Result, bail};
use omp_core::Ui;
use std::sync::Arc;

pub fn builtin() -> Vec<SlashCommand> {
    let help =
        SlashCommand::new("help", "", "List the commands", |session, _| async move { Outcome::output(help(&session)) });
    [vec![help], models::commands(), sessions::commands(), tree::commands(), context::commands()].concat()
}

fn help(session: &Session) -> String {
    let commands = session.commands().into_iter().filter(|command| command.source != "skill");
    let line = |command: SlashCommand| {
        format!("- `{}` {}\n", format!("/{} {}", command.name, command.hint).trim_end(), command.description)
    };
    commands.map(line).collect()
}

/// The session's front end, or an error that tells what to type where no dialog can be shown.
pub fn dialogs(session: &Session, instead: &str) -> Result<Arc<dyn Ui>> {
    let ui = session.ui();
    if !ui.is_interactive() {
        bail!("No dialog can be shown here. {instead}");
    }
    Ok(ui)
}
