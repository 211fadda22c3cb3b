//! Going back to an earlier place in the session.

use crate::{Move, Outcome, Session, SlashCommand, compaction, features::undo::offer_to_follow};
use anyhow::{Context, Result, bail};
use omp_core::{
    Message,
    message::text_of,
    settings::BRANCH_SUMMARY,
    text,
    ui::{Choice, Input, Select},
};
use omp_session::{
    Body, Entry,
    tree::{self, Kind, Row},
};
use std::sync::Arc;

const VIEWS: [&str; 4] = ["conversation", "with tools", "prompts", "labelled"];

pub(super) fn commands() -> Vec<SlashCommand> {
    vec![
        SlashCommand::new("tree", "", "Move to any point of any branch of this session", browse),
        SlashCommand::new("branch", "", "Go back to an earlier prompt and try it another way", branch),
    ]
}

fn choice(row: &Row) -> Choice {
    let speaker = match row.kind {
        Kind::User => "you",
        Kind::Assistant => "agent",
        Kind::Tool => "tool",
        Kind::Summary => "summary",
    };
    let label = row.label.as_ref().map_or(String::new(), |label| format!("[{label}] "));
    let hidden = [row.kind == Kind::Tool && row.label.is_none(), false, row.kind != Kind::User, row.label.is_none()];
    Choice {
        prefix: format!("{}{} ", row.prefix, if row.active { '●' } else { '○' }),
        preview: row.text.clone(),
        hidden_in: hidden.iter().enumerate().map(|(view, hidden)| u32::from(*hidden) << view).sum(),
        ..Choice::new(format!("{label}{speaker}: {}", text::one_line(&row.text, 100)))
    }
}

async fn browse(session: Arc<Session>, _: String) -> Result<Outcome> {
    let ui = super::dialogs(&session, "Use `omp -r SESSION --fork ENTRY`.")?;
    let mut initial = None;
    loop {
        let rows = session.with_log(tree::rows)?;
        if rows.is_empty() {
            bail!("The session is empty.");
        }
        let select = Select {
            initial: initial.or(rows.iter().rposition(|row| row.active && row.kind != Kind::Tool)).unwrap_or(0),
            views: VIEWS.map(str::to_owned).to_vec(),
            actions: vec![('l', "label".to_owned())],
            ..Select::new("Session tree", rows.iter().map(choice))
        };
        let Some(selection) = ui.select(select).await else { return Ok(Outcome::Done) };
        initial = selection.picked.first().copied();
        let Some(row) = initial.map(|index| &rows[index]) else { return Ok(Outcome::Done) };
        if selection.action.is_none() {
            return go_to(&session, row).await;
        }
        if let Some(label) =
            ui.input(Input { initial: row.label.clone().unwrap_or_default(), ..Input::new("Label") }).await
        {
            let label = Some(text::one_line(&label, 60)).filter(|label| !label.is_empty());
            session.record(Body::Label { target_id: row.id.clone(), label });
        }
    }
}

async fn branch(session: Arc<Session>, _: String) -> Result<Outcome> {
    let ui = super::dialogs(&session, "Use `omp -r SESSION --fork ENTRY`.")?;
    let mut prompts = session.with_log(tree::rows)?;
    prompts.retain(|row| row.active && row.kind == Kind::User);
    let last = prompts.len().checked_sub(1).context("There is no prompt to go back to.")?;
    let choices =
        prompts.iter().map(|row| Choice { preview: row.text.clone(), ..Choice::new(text::one_line(&row.text, 100)) });
    match ui.pick(Select { initial: last, ..Select::new("Go back to before", choices) }).await {
        Some(index) => go_to(&session, &prompts[index]).await,
        None => Ok(Outcome::Done),
    }
}

fn prompt_at(session: &Session, entry_id: &str) -> Result<(Option<String>, String)> {
    let mut found = None;
    session.with_log(|log| {
        log.each_entry(|entry| match entry.body {
            Body::Message { message } if entry.id == entry_id && matches!(*message, Message::User(_)) => {
                found = Some((entry.parent_id, text_of(message.content())));
            }
            _ => {}
        })
    })?;
    found.with_context(|| format!("The session has no prompt with the id `{entry_id}`"))
}

/// Moves to just before the prompt `entry_id`, and returns its text.
pub async fn rewind_to_prompt(session: &Session, entry_id: &str) -> Result<String> {
    let (parent, prompt) = prompt_at(session, entry_id)?;
    session.announce_move(Move::Branch(entry_id)).await?;
    session.rewind(parent.as_deref()).await?;
    Ok(prompt)
}

/// Picking a prompt goes to just before it and puts it into the composer; picking anything else goes to just after it.
async fn go_to(session: &Session, row: &Row) -> Result<Outcome> {
    let before = session.with_log(|log| log.lineage())?;
    match row.kind {
        Kind::User => session.ui().set_draft(&rewind_to_prompt(session, &row.id).await?),
        _ => session.move_to(&row.id).await?,
    }
    let after = session.with_log(|log| log.lineage())?;
    let shared = before.iter().zip(&after).take_while(|(old, new)| old.id == new.id).count();
    let report = offer_to_follow(session, &before[shared..], &after[shared..]).await?;
    offer_summary(session, &before[shared..]).await?;
    Ok(report.map_or(Outcome::Done, Outcome::Output))
}

async fn offer_summary(session: &Session, left: &[Entry]) -> Result<()> {
    let messages: Vec<_> = left.iter().filter_map(|entry| entry.body.message()).collect();
    if let Some(last) = left.last().filter(|_| !messages.is_empty())
        && session.config().settings.get(&BRANCH_SUMMARY)
        && session.ui().confirm("Tell the model what was tried on the branch that you left?", "").await
    {
        let focus = "what was tried and why it was given up";
        let summary = session
            .exclusively(|cancel| async move { compaction::summarize(session, &messages, focus, &cancel).await })
            .await?;
        session.record(Body::BranchSummary { from_id: last.id.clone(), summary });
    }
    Ok(())
}
