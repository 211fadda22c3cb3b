//! `/memory`.

use crate::{backend::Note, hook::Remembering, memory::Memory};
use anyhow::{Context, Result, bail, ensure};
use omp_agent::{Outcome, Session, SlashCommand, commands::dialogs};
use omp_core::{fs, program, text, ui::TerminalCommand};
use std::sync::Arc;

const HINT: &str = "[view|search|add|edit|forget|sync|clear]";
const USAGE: &str = "Use /memory view [name], search <words>, add <text>, edit [name] [text], forget <name>, sync \
                     or clear.";
const OFF: &str = "Memory is off. Set `memory.backend` to `local`, `mnemopi` or `hindsight`, and start omp again.";

pub fn memory() -> SlashCommand {
    SlashCommand::new("memory", HINT, "Show, edit or clear what is remembered", run)
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}

async fn run(session: Arc<Session>, args: String) -> Result<Outcome> {
    let Some(remembering) = session.feature::<Remembering>() else { return Outcome::output(OFF) };
    let memory = &*remembering.memory;
    let (verb, rest) = first_word(&args);
    let verb = verb.to_lowercase();
    let output = match (verb.as_str(), rest) {
        ("" | "view" | "stats" | "diagnose", "") => memory.overview().await?,
        ("view", name) => memory.text(name).await?,
        ("search", query) => memory.recall(query).await?,
        ("add", content) if !content.is_empty() => {
            let notes = vec![Note { content: content.to_owned(), context: None }];
            memory.retain(notes).await?
        }
        ("edit", rest) => edit(&session, memory, rest).await?,
        ("forget", name) if !name.is_empty() => {
            memory.rewrite(name, "").await?;
            "Forgotten.".to_owned()
        }
        ("sync" | "enqueue" | "rebuild", "") => sync(&session, &remembering).await?,
        ("clear" | "reset", "" | "yes") => {
            if rest.is_empty() {
                let ui = dialogs(&session, "Use `/memory clear yes`.")?;
                if !ui.confirm("Delete the memories that this project writes to?", "This cannot be undone.").await {
                    return Ok(Outcome::Done);
                }
            }
            memory.clear().await?;
            remembering.take_unsaved();
            "Memory is cleared. What this conversation has recalled stays in it until /new.".to_owned()
        }
        _ => bail!("{USAGE}"),
    };
    Outcome::output(output)
}

async fn sync(session: &Session, remembering: &Remembering) -> Result<String> {
    ensure!(session.location().dir.is_some(), "Under --no-session nothing is learnt from sessions.");
    if let Some(note) = remembering.take_unsaved() {
        let notes = vec![note];
        return remembering.memory.retain(notes).await;
    }
    Ok(match remembering.memory.distil(session, true, &remembering.closing).await? {
        0 => "There is nothing new to learn from.".to_owned(),
        sessions => format!("Learnt from {}.", text::count(sessions, "session")),
    })
}

async fn edit(session: &Session, memory: &Memory, args: &str) -> Result<String> {
    let (name, given) = first_word(args);
    let name = if name.is_empty() { "root" } else { name };
    let before = memory.text(name).await?;
    let after = if given.is_empty() { in_editor(session, &before).await? } else { given.to_owned() };
    if after.trim() == before.trim() {
        return Ok("Nothing changed.".to_owned());
    }
    memory.rewrite(name, &after).await?;
    Ok("Saved.".to_owned())
}

/// Works on a copy, so that what the user types is masked before it is stored.
async fn in_editor(session: &Session, content: &str) -> Result<String> {
    let config = session.config();
    let folder = fs::private_temp_dir()?;
    let file = folder.path().join("memory.md");
    fs::write_private(&file, content.as_bytes())?;
    let (editor, args) = program::editor(&config.env, &file);
    let command = TerminalCommand { program: "/bin/sh".into(), args, cwd: config.cwd.clone(), env: Vec::new() };
    let ui = session.ui();
    let ran = ui.run_in_terminal(command).await;
    let ran = ran.context("No editor can be shown here. Use `/memory edit <name> <new text>`.")??;
    ensure!(ran.exit_code == Some(0), "`{editor}` failed; the memory is unchanged.");
    fs::read_text(&file)?.context("The editor's file is gone; the memory is unchanged.")
}
