//! The slash commands that only make sense in a terminal.

use super::remote::Remote;
use super::{App, look, preferences};
use anyhow::{Context, bail};
use omp_agent::{Outcome, SlashCommand};
use omp_tui::Token;
use omp_tui::keys::{Action, Scope};

pub fn all(remote: &Remote) -> Vec<SlashCommand> {
    let simple = |name, description, act: fn(&mut App)| {
        let remote = remote.clone();
        SlashCommand::new(name, "", description, move |_, _| {
            remote.run(act);
            async { Ok(Outcome::Done) }
        })
    };
    vec![
        simple("exit", "Leave omp", |app| app.ended = Some(Ok(()))),
        simple("quit", "Leave omp", |app| app.ended = Some(Ok(()))),
        simple("hotkeys", "List the keys", |app| app.transcript.markdown(&hotkeys(app), Token::Text)),
        copy(remote.clone()),
        theme(remote.clone()),
        settings(remote.clone()),
    ]
}

fn copy(remote: Remote) -> SlashCommand {
    SlashCommand::new("copy", "[code]", "Copy the last answer, or its last code block", move |session, part| {
        let remote = remote.clone();
        async move {
            let answer = session.last_answer().context("There is no answer to copy yet.")?;
            let text = match part.as_str() {
                "" => answer,
                "code" => {
                    omp_tui::markdown::code_blocks(&answer).pop().context("The last answer has no code block.")?
                }
                _ => bail!("Use /copy or /copy code."),
            };
            remote.run(|app| app.copy(text));
            Ok(Outcome::Done)
        }
    })
}

fn theme(remote: Remote) -> SlashCommand {
    SlashCommand::new("theme", "[name]", "Choose the colours", move |session, name| {
        let remote = remote.clone();
        async move {
            let key = remote.read(|app| look::theme_setting(app.capabilities.appearance).key()).await?;
            preferences::theme(&remote, session.config(), key, &name).await.map(|()| Outcome::Done)
        }
    })
}

fn settings(remote: Remote) -> SlashCommand {
    SlashCommand::new("settings", "", "Change settings", move |session, _| {
        let remote = remote.clone();
        async move { preferences::settings(&remote, session.config()).await.map(|()| Outcome::Done) }
    })
}

fn hotkeys(app: &App) -> String {
    let keymap = &app.keymap;
    let section = |(scope, title): (Scope, &str)| {
        let rows = Action::all().filter(|action| action.scope() == scope).filter_map(|action| {
            let keys: Vec<_> = keymap.keys(action).map(|key| format!("`{key}`")).collect();
            (!keys.is_empty()).then(|| format!("| {} | {} |\n", keys.join(", "), action.description()))
        });
        format!("| {title} | |\n|-|-|\n{}", rows.collect::<String>())
    };
    let own = [(Scope::Editor, "Editing"), (Scope::List, "Lists"), (Scope::App, "General")].map(section).join("\n");
    let added: String = app.shortcuts().map(|(key, _, about)| format!("| `{key}` | {about} |\n")).collect();
    if added.is_empty() { own } else { format!("{own}\n| Extensions | |\n|-|-|\n{added}") }
}
