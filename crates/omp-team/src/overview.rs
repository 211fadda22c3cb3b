//! The Agent Hub, `/agents`: every subagent at a glance, to read, steer, revive or stop.

use crate::{Member, Team};
use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_agent::{Outcome, Session, SlashCommand, compaction::transcript};
use omp_core::{
    resource::{Resource, Scheme, split_url},
    text,
    ui::{Choice, Input, Live, Select},
};
use std::sync::{Arc, Weak};

const PREVIEW_MESSAGES: usize = 4;
const PREVIEW_BYTES: usize = 600;

pub(crate) fn command() -> SlashCommand {
    SlashCommand::new("agents", "", "Watch, steer, revive or stop subagents", browse)
}

fn choice(member: &Member) -> Choice {
    let recent = member.session().map(|session| session.messages()).unwrap_or_default();
    let recent = transcript(&recent[recent.len().saturating_sub(PREVIEW_MESSAGES)..]);
    Choice {
        prefix: "  ".repeat(member.depth().saturating_sub(1)),
        preview: if recent.is_empty() {
            text::head(&member.assignment.task, PREVIEW_BYTES)
        } else {
            text::tail(&recent, PREVIEW_BYTES)
        }
        .to_owned(),
        ..Choice::described(&member.id, member.summary())
    }
}

fn history(team: &Team, id: &str) -> Result<String> {
    Ok(transcript(&team.find(id)?.messages(&team.root()?.location().blobs)?))
}

async fn browse(session: Arc<Session>, _: String) -> Result<Outcome> {
    let (team, ui, mut initial) = (Team::of(&session).context("This session has no subagents.")?, session.ui(), 0);
    if team.members().is_empty() {
        return Outcome::output("No subagent has been started.");
    }
    if !ui.is_interactive() {
        return Outcome::output(
            team.members().iter().map(|member| format!("- {}: {}\n", member.id, member.summary())).collect::<String>(),
        );
    }
    loop {
        let watched = team.clone();
        let choices = Live(Arc::new(move || watched.members().iter().map(|member| choice(member)).collect()));
        let actions = vec![('m', "message or revive".to_owned()), ('k', "stop".to_owned())];
        let select = Select {
            initial,
            actions,
            live: Some(choices.clone()),
            ..Select::new("Agents: Enter shows a transcript", choices.0())
        };
        let Some(selection) = ui.select(select).await else { return Ok(Outcome::Done) };
        initial = selection.picked.first().copied().unwrap_or(0);
        let Some(member) = team.members().get(initial).cloned() else { return Ok(Outcome::Done) };
        match selection.action {
            Some('k') => member.stop(),
            Some(_) => {
                if let Some(message) = ui
                    .input(Input::new(format!("Message to {}", member.id)))
                    .await
                    .filter(|text| !text.trim().is_empty())
                {
                    team.post(&member, format!("Message from the user:\n{message}"))?;
                }
            }
            None => {
                return Outcome::output(format!(
                    "**{}**: {}\n\n{}",
                    member.id,
                    member.summary(),
                    text::fenced("", &history(&team, &member.id)?)
                ));
            }
        }
    }
}

/// `history://<id>`
pub(crate) struct Histories(pub Weak<Team>);

#[async_trait]
impl Scheme for Histories {
    async fn read(&self, url: &str) -> Result<Resource> {
        let team = self.0.upgrade().context("The session has ended.")?;
        history(&team, split_url(url).map_or("", |(_, id)| id)).map(Resource::Text)
    }
}
