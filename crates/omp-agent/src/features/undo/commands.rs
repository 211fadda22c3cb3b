use super::{Changes, Undo};
use crate::{Outcome, Session, SlashCommand, commands::rewind_to_prompt};
use anyhow::{Context, Result, bail};
use omp_core::{Message, text};
use omp_session::{Body, Entry};
use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

const MAX_DIFF_BYTES: usize = 200_000;

impl Undo {
    pub fn commands() -> Vec<SlashCommand> {
        vec![
            SlashCommand::new(
                "undo",
                "[files]",
                "Take back the last prompt: its file changes and, unless `files`, its messages",
                undo,
            ),
            SlashCommand::new("redo", "", "Bring back what /undo took", redo),
            SlashCommand::new("diff", "[all]", "Show what the last prompt, or all of this session's, changed", diff),
        ]
    }
}

fn recorder(session: &Session) -> Result<Arc<Undo>> {
    session.feature().context("This session keeps no undo history: it is not saved, or `undo.enabled` is off.")
}

fn prompt_ids(entries: &[Entry]) -> impl DoubleEndedIterator<Item = &str> {
    let is_prompt =
        |entry: &&Entry| matches!(&entry.body, Body::Message { message } if matches!(**message, Message::User(_)));
    entries.iter().filter(is_prompt).map(|entry| entry.id.as_str())
}

/// The changes made by the prompts among `entries`, oldest first, that are `undone` or are not.
async fn changes_of(undo: &Undo, entries: &[Entry], undone: bool) -> Result<Vec<Changes>> {
    let ids: HashSet<_> = prompt_ids(entries).collect();
    let mut all = undo.changes().await?;
    all.retain(|changes| ids.contains(changes.entry_id()) && changes.is_undone() == undone);
    Ok(all)
}

async fn undo(session: Arc<Session>, scope: String) -> Result<Outcome> {
    if !["", "files"].contains(&scope.as_str()) {
        bail!("Write /undo, or /undo files to keep the conversation.");
    }
    let undo = recorder(&session)?;
    session.abort();
    session.idle().await;
    let (lineage, leaf) = session.with_log(|log| anyhow::Ok((log.lineage()?, log.leaf().map(str::to_owned))))?;
    let last_changes = changes_of(&undo, &lineage, false).await?.pop();
    if scope == "files" {
        let changes = last_changes.context("No prompt of this session has changes to take back.")?;
        let (report, _) = undo.apply(&changes, false).await?;
        undo.undone.lock().push((None, changes.entry_id().to_owned()));
        session.tell(Message::reminder(
            "undo",
            format_args!("The user took back the file changes made for \"{}\":\n{report}", changes.prompt()),
        ));
        return Outcome::output(report);
    }
    let prompt_id = prompt_ids(&lineage).next_back().context("There is nothing to take back.")?;
    // First, since an extension may refuse the move.
    session.ui().set_draft(&rewind_to_prompt(&session, prompt_id).await?);
    let report = match last_changes.filter(|changes| changes.entry_id() == prompt_id) {
        Some(changes) => undo.apply(&changes, false).await?.0,
        None => "It had changed no files.".to_owned(),
    };
    undo.undone.lock().push((leaf, prompt_id.to_owned()));
    Outcome::output(format!("Took back the last prompt; /redo brings it back.\n\n{report}"))
}

async fn redo(session: Arc<Session>, _: String) -> Result<Outcome> {
    let undo = recorder(&session)?;
    let (leaf, prompt_id) = undo.undone.lock().pop().context("There is nothing to bring back.")?;
    match &leaf {
        Some(leaf) => session.rewind(Some(leaf)).await?,
        None => {
            session.tell(Message::reminder("undo", "The user brought back the file changes that they had taken back."))
        }
    }
    match undo.changes().await?.iter().rfind(|changes| changes.entry_id() == prompt_id) {
        Some(changes) => Outcome::output(undo.apply(changes, true).await?.0),
        None => Outcome::output("Brought back the prompt. It had changed no files."),
    }
}

async fn diff(session: Arc<Session>, scope: String) -> Result<Outcome> {
    let undo = recorder(&session)?;
    let mut prompts = changes_of(&undo, &session.with_log(|log| log.lineage())?, false).await?;
    match scope.as_str() {
        "all" => {}
        "" => drop(prompts.drain(..prompts.len().saturating_sub(1))),
        _ => bail!("Write /diff, or /diff all."),
    }
    let histories = undo.histories();
    let read = move || {
        prompts
            .iter()
            .flat_map(|changes| &changes.0)
            .map(|(index, step)| histories[*index].diff(&step.id))
            .collect::<Result<Vec<_>>>()
    };
    let mut files = BTreeMap::new();
    for diff in tokio::task::spawn_blocking(read).await??.into_iter().flatten() {
        let after = diff.after.clone();
        files.entry(diff.path.clone()).or_insert(diff).after = after;
    }
    let side = |file: &omp_core::files::FileDiff, text: &Option<Arc<str>>| {
        if text.is_some() { session.workspace().display(&file.path) } else { "/dev/null".to_owned() }
    };
    let patch: String = files
        .values()
        .map(|file| format!("--- {}\n+++ {}\n{}", side(file, &file.before), side(file, &file.after), file.unified()))
        .collect();
    if patch.is_empty() {
        return Outcome::output("No files were changed.");
    }
    Outcome::output(text::fenced("diff", &text::elide(&session.config().secrets.mask(&patch), MAX_DIFF_BYTES)))
}

/// After a move in the tree, offers to take the files along: back over what was `left`, forward over what was `entered`.
pub(crate) async fn offer_to_follow(session: &Session, left: &[Entry], entered: &[Entry]) -> Result<Option<String>> {
    let Some(undo) = session.feature::<Undo>() else { return Ok(None) };
    let (back, forward) = (changes_of(&undo, left, false).await?, changes_of(&undo, entered, true).await?);
    let paths: std::collections::BTreeSet<_> = back.iter().chain(&forward).flat_map(Changes::paths).collect();
    let listed: String =
        paths.iter().take(12).map(|path| format!("- `{}`\n", session.workspace().display(path))).collect();
    let question = format!("Also put {} back as at that point?", text::count(paths.len(), "file"));
    if paths.is_empty() || !session.ui().confirm(&question, &listed).await {
        return Ok(None);
    }
    let mut reports = Vec::new();
    for (changes, redo) in back.iter().rev().map(|it| (it, false)).chain(forward.iter().map(|it| (it, true))) {
        reports.push(undo.apply(changes, redo).await?.0);
    }
    Ok(Some(reports.join("\n")))
}
