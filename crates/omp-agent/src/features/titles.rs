//! Names a session after its first request.

use crate::{Hook, Session};
use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_core::{Message, fs, message::text_of, text};
use omp_session::TitleSource;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

const INSTRUCTIONS: &str = include_str!("../../prompts/title.md");
/// A first prompt this short is its own title.
const SHORT_PROMPT: usize = 40;

/// Holds the id of the session that was last tried, so that a failure is not paid for again.
#[derive(Default)]
pub struct AutoTitle(Mutex<String>);

fn first_prompt(session: &Session) -> Option<String> {
    let first = session.messages().into_iter().find(|message| matches!(**message, Message::User(_)))?;
    Some(text_of(first.content()))
}

pub async fn suggest_title(session: &Session) -> Result<String> {
    let prompt = first_prompt(session).context("There is nothing to name yet.")?;
    let config = session.config();
    let own = [config.cwd.join(".omp"), config.paths.agent.clone()]
        .into_iter()
        .find_map(|dir| fs::read_text(&dir.join("TITLE_SYSTEM.md")).ok()?);
    let (model, question) = (session.small_model().await?, text::elide(&prompt, 2000).into_owned());
    let answer = session
        .ask_aside(model, own.as_deref().unwrap_or(INSTRUCTIONS), question, 256, &CancellationToken::new())
        .await
        .or_else(crate::CutOff::accept)?;
    Ok(text::one_line(answer.lines().next().unwrap_or_default().trim_matches(|c| " \"'`*#.".contains(c)), 60))
}

#[async_trait]
impl Hook for AutoTitle {
    async fn after_run(&self, session: &Session, completed: bool) {
        let untitled = |session: &Session| {
            session.with_log(|log| (log.title().is_none() && log.path().is_some()).then(|| log.id().to_owned()))
        };
        let Some((id, prompt)) = untitled(session).filter(|_| completed).zip(first_prompt(session)) else { return };
        if std::mem::replace(&mut *self.0.lock(), id.clone()) == id {
            return;
        }
        let session = session.shared();
        tokio::spawn(async move {
            let title = if prompt.chars().count() <= SHORT_PROMPT { prompt } else { suggest_title(&session).await? };
            // Meanwhile the user may have named it, or gone to another session.
            if untitled(&session) == Some(id) { session.rename(&title, TitleSource::Auto) } else { Ok(()) }
        });
    }
}
