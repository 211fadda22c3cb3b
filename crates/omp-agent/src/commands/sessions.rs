use crate::{Outcome, Session, SlashCommand, compaction, features::suggest_title, tokens};
use anyhow::{Result, bail};
use omp_core::{
    text,
    ui::{Choice, Select},
};
use omp_session::{TitleSource, import::Source, listing};
use std::{sync::Arc, time::SystemTime};

pub(super) fn commands() -> Vec<SlashCommand> {
    let new = |session: Arc<Session>, _| async move { session.new_conversation(None).await.map(|()| Outcome::Done) };
    vec![
        SlashCommand::new("new", "", "Start a new session", new),
        SlashCommand::new("clear", "", "The same as /new", new),
        SlashCommand::new("resume", "[id|path]", "Go back to an earlier session", resume),
        SlashCommand::new("fork", "", "Go on in a copy of this session", |session, _| async move {
            session.fork().await?;
            Outcome::output(format!("Forked into session `{}`.", session.status().id))
        }),
        SlashCommand::new("rename", "[title]", "Name this session", |session, title| async move {
            let title = if title.is_empty() { suggest_title(&session).await? } else { title };
            session.rename(&title, TitleSource::User)?;
            Outcome::output(format!("Session named: {title}"))
        }),
        SlashCommand::new(
            "compact",
            "[focus]",
            "Replace the earlier conversation by a summary",
            |session, focus| async move {
                let before = tokens::short(session.context_tokens());
                compaction::compact(&session, &focus).await?;
                Outcome::output(format!(
                    "Compacted from {before} to about {} tokens.",
                    tokens::short(session.context_tokens())
                ))
            },
        ),
        SlashCommand::new(
            "handoff",
            "[focus]",
            "Start a new session from a wrap-up of this one",
            |session, focus| async move {
                compaction::hand_off(&session, &focus).await?;
                Outcome::output("New session started with handoff context")
            },
        ),
    ]
}

async fn resume(session: Arc<Session>, wanted: String) -> Result<Outcome> {
    if wanted.is_empty() {
        pick_session(&session).await?;
    } else {
        let (config, location) = (session.config(), session.location());
        session.resume(&listing::find(&config.paths, location.dir.as_deref(), &location.cwd, &wanted)?).await?;
    }
    Ok(Outcome::Done)
}

fn age(time: SystemTime) -> String {
    match time.elapsed().unwrap_or_default().as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

/// Lets the user pick a stored session, and resumes it. False if they picked none.
pub async fn pick_session(session: &Session) -> Result<bool> {
    let ui = super::dialogs(session, "Name the session by the start of its id, or by its path.")?;
    let (config, location) = (session.config().clone(), session.location().clone());
    let current = session.with_log(|log| log.path().map(std::path::PathBuf::from));
    let mut everywhere = false;
    loop {
        let (paths, location) = (config.paths.clone(), location.clone());
        let list = move || match everywhere {
            true => listing::everywhere(&paths).collect::<Vec<_>>(),
            false => listing::in_project(
                &paths,
                &location.dir.unwrap_or_else(|| listing::project_dir(&paths, &location.cwd)),
                &location.cwd,
            )
            .collect(),
        };
        let mut sessions = tokio::task::spawn_blocking(list).await?;
        sessions.retain(|listed| Some(&listed.path) != current.as_ref());
        match (sessions.is_empty(), everywhere) {
            (true, true) => bail!("There are no earlier sessions."),
            (true, false) => {
                everywhere = true;
                continue;
            }
            _ => {}
        }
        let choices = sessions.iter().map(|listed| {
            let (header, prompt) = (&listed.head.header, &listed.head.first_prompt);
            let mut facts = vec![age(listed.modified), text::head(&header.id, 8).to_owned()];
            facts.extend(everywhere.then(|| config.paths.shorten(&header.cwd)));
            facts.extend(Some(text::one_line(prompt, 80)).filter(|start| *start != listed.name()));
            let preview =
                format!("{prompt}\n\n{} KB, begun {}", listed.bytes.div_ceil(1000), text::head(&header.timestamp, 10));
            Choice { preview, ..Choice::described(listed.name(), facts.join(" · ")) }
        });
        let (title, other) =
            if everywhere { ("Resume from any project", "this project") } else { ("Resume", "all projects") };
        match ui.select(Select { actions: vec![('a', other.to_owned())], ..Select::new(title, choices) }).await {
            Some(selection) if selection.action.is_some() => everywhere = !everywhere,
            selection => {
                let Some(index) = selection.and_then(|selection| selection.picked.first().copied()) else {
                    return Ok(false);
                };
                let theirs = &sessions[index].head.header.cwd;
                session.resume(&sessions[index].path).await?;
                if everywhere && *theirs != config.cwd {
                    let note = format!(
                        "That session began in {}; it goes on here, in {}.",
                        theirs.display(),
                        config.cwd.display()
                    );
                    session.notify(omp_core::Level::Warning, note);
                }
                return Ok(true);
            }
        }
    }
}

/// Lets the user pick one of another agent's conversations, and goes on with a copy. False if they picked none.
pub async fn pick_foreign_session(session: &Session, source: Source) -> Result<bool> {
    let config = session.config();
    let found = source.list(config);
    let ui = session.ui();
    let index = match found.first() {
        None => bail!("No {} sessions were found.", source.name()),
        Some(newest) if !ui.is_interactive() && newest.cwd == config.cwd => Some(0),
        Some(_) if !ui.is_interactive() => bail!("{} has no session for this folder.", source.name()),
        Some(_) => {
            let choices = found.iter().map(|foreign| Choice {
                preview: text::head(&foreign.first_prompt, 600).to_owned(),
                ..Choice::described(
                    text::one_line(&foreign.first_prompt, 80),
                    format!("{} · {}", age(foreign.modified), config.paths.shorten(&foreign.cwd)),
                )
            });
            ui.pick(Select::new(format!("Import from {}", source.name()), choices)).await
        }
    };
    let Some(index) = index else { return Ok(false) };
    session.switch_to(source.import(&found[index].path, session.location(), &config.secrets)?).await?;
    Ok(true)
}
