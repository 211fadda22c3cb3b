//! The session's log: writing to it, and moving to another place or another log.

use super::{Session, activity::Turn};
use crate::Move;
use anyhow::{Result, bail};
use omp_core::{AssistantMessage, Event, Level, Message, StopReason};
use omp_session::{Body, Log, SIDE_USAGE, TODO_EDIT, TitleSource};
use serde_json::{Value, json};
use std::{path::Path, sync::Arc, time::Duration};

/// Entries are written at once, which outlasts the process. The sync that outlasts a power cut follows after this.
const SYNC_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Saving {
    failing: bool,
    sync_scheduled: bool,
}

impl Session {
    /// Reads the log. `read` must not call the session.
    pub fn with_log<T>(&self, read: impl FnOnce(&Log) -> T) -> T {
        read(&self.state.lock().log)
    }

    /// Takes the log out of a session that has been closed.
    pub fn take_log(&self) -> Log {
        std::mem::replace(&mut self.state.lock().log, Log::new(&Default::default(), None))
    }

    /// The live context, oldest first.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.with_log(|log| log.branch().messages())
    }

    /// The text of the last reply that has any.
    pub fn last_answer(&self) -> Option<String> {
        let text = |item: &omp_session::Item| Some(item.message.as_assistant()?.text()).filter(|text| !text.is_empty());
        self.with_log(|log| log.branch().items.iter().rev().find_map(text))
    }

    /// The todo list, in the shape of the `todo` tool's details.
    pub fn todo(&self) -> Option<Value> {
        self.with_log(|log| log.branch().todo.clone())
    }

    pub fn set_todo(&self, details: Value) {
        self.record(Body::custom(TODO_EDIT, details));
        self.emit(Event::StateChanged);
    }

    /// Appends an entry and returns its id. If the disk refuses it, the user is told and it is kept for a retry.
    pub fn record(&self, mut body: Body) -> String {
        let secrets = &self.config().secrets;
        match &mut body {
            Body::Custom { data, .. } => secrets.mask_json(data),
            Body::Compaction { summary, .. } | Body::BranchSummary { summary, .. } => secrets.mask_in_place(summary),
            _ => {}
        }
        let id = self.state.lock().log.append(body);
        self.save();
        id
    }

    fn save(&self) {
        let mut state = self.state.lock();
        let saved = state.log.save();
        let was_failing = std::mem::replace(&mut state.saving.failing, saved.is_err());
        let needs_sync = state.log.path().is_some() && !std::mem::replace(&mut state.saving.sync_scheduled, true);
        drop(state);
        match saved {
            Err(error) if !was_failing => self.notify(
                Level::Error,
                format!("{error:#}. The session is kept in memory and saved when that works again."),
            ),
            Ok(()) if was_failing => self.notify(Level::Info, "The session is saved again."),
            _ => {}
        }
        if needs_sync {
            let session = self.me.clone();
            tokio::spawn(async move {
                tokio::time::sleep(SYNC_DELAY).await;
                session.upgrade().inspect(|session| session.sync());
            });
        }
    }

    fn sync(&self) {
        let mut state = self.state.lock();
        state.saving.sync_scheduled = false;
        if state.saving.failing {
            drop(state);
            self.save();
        } else if let Some(file) = state.log.file() {
            tokio::task::spawn_blocking(move || file.sync_data());
        }
    }

    /// Does the sync that is due, before the log is let go of.
    pub(super) async fn sync_now(&self) {
        let file = {
            let state = self.state.lock();
            state.log.file().filter(|_| state.saving.sync_scheduled)
        };
        if let Some(file) = file {
            // What is written stays written; only a power cut would show that this failed.
            drop(tokio::task::spawn_blocking(move || file.sync_data()).await);
        }
    }

    /// Logs a message that did not stream. Returns its entry's id and the message as logged.
    pub(crate) fn add_message(&self, message: Message) -> (String, Arc<Message>) {
        self.log_message(message, true)
    }

    /// Logs a reply whose start has been announced.
    pub(crate) fn finish_message(&self, message: Message) -> (String, Arc<Message>) {
        self.log_message(message, false)
    }

    fn log_message(&self, mut message: Message, announce: bool) -> (String, Arc<Message>) {
        self.config().secrets.mask_message(&mut message);
        let message = Arc::new(message);
        let id = self.record(Body::of(message.clone()));
        self.state.lock().logged += 1;
        if announce {
            self.emit(Event::MessageStart { message: message.clone() });
        }
        self.emit(Event::MessageEnd { message: message.clone() });
        (id, message)
    }

    /// Ends a reply that does not join the conversation. What it cost still counts.
    pub(crate) fn drop_reply(&self, mut reply: AssistantMessage) {
        self.record_spending(&reply);
        if reply.stop_reason != StopReason::Error {
            reply.stop_reason = StopReason::Aborted;
        }
        let mut message = Message::Assistant(reply);
        self.config().secrets.mask_message(&mut message);
        self.emit(Event::MessageEnd { message: Arc::new(message) });
    }

    pub(super) fn record_spending(&self, reply: &AssistantMessage) {
        if reply.usage != Default::default() {
            self.record(Body::custom(
                SIDE_USAGE,
                json!({ "provider": reply.provider, "model": reply.model, "usage": reply.usage }),
            ));
        }
    }

    pub fn rename(&self, title: &str, source: TitleSource) -> Result<()> {
        let title = omp_core::text::one_line(&self.config().secrets.mask(title), 200);
        if title.is_empty() {
            bail!("Session name cannot be empty");
        }
        self.state.lock().log.set_title(&title, source)?;
        self.emit(Event::StateChanged);
        Ok(())
    }

    /// An error if a hook cancels the move.
    pub(crate) async fn announce_move(&self, change: Move<'_>) -> Result<()> {
        for hook in self.hooks().iter() {
            if !hook.may_move(self, change).await {
                bail!(crate::MoveCancelled);
            }
        }
        Ok(())
    }

    /// Starts an empty conversation with the same model.
    pub async fn new_conversation(&self, parent_session: Option<String>) -> Result<()> {
        self.announce_move(Move::New).await?;
        self.switch_to(Log::new(&self.location, parent_session)).await
    }

    /// Goes on with the session in `path`, on its own model.
    pub async fn resume(&self, path: &Path) -> Result<()> {
        if self.with_log(|log| log.path() == Some(path)) {
            return Ok(());
        }
        self.announce_move(Move::Resume(path)).await?;
        let (path, location) = (path.to_owned(), self.location.clone());
        self.switch_to(tokio::task::spawn_blocking(move || Log::open(&path, &location)).await??).await
    }

    /// Goes on in a copy of this session, and leaves the original as it is.
    pub async fn fork(&self) -> Result<()> {
        self.announce_move(Move::Fork).await?;
        let turn = self.seize_turn().await?;
        let copy = self.with_log(|log| log.fork(&self.location, None))?;
        self.adopt(copy, &turn).await
    }

    pub async fn switch_to(&self, log: Log) -> Result<()> {
        let turn = self.seize_turn().await?;
        self.adopt(log, &turn).await
    }

    pub(crate) async fn adopt(&self, log: Log, _turn: &Turn) -> Result<()> {
        // Leaving would lose what the disk has not taken yet.
        self.state.lock().log.save()?;
        for hook in self.hooks().iter() {
            hook.before_switch(self).await;
        }
        self.sync_now().await;
        self.workspace.artifacts.reset(log.artifact_dir());
        {
            let mut state = self.state.lock();
            (state.log, state.system) = (log, None);
        }
        self.restate_tools();
        self.forget_asides();
        self.announce_switch().await;
        Ok(())
    }

    /// [`Session::rewind`] to just after an entry, unless a hook cancels that.
    pub async fn move_to(&self, entry_id: &str) -> Result<()> {
        self.announce_move(Move::Tree(entry_id)).await?;
        self.rewind(Some(entry_id)).await
    }

    /// Goes on from an earlier entry, or with `None` from the start. The branch that is left stays in the log.
    pub async fn rewind(&self, target: Option<&str>) -> Result<()> {
        let _turn = self.seize_turn().await?;
        self.state.lock().log.move_to(target)?;
        self.save();
        self.announce_switch().await;
        Ok(())
    }

    async fn announce_switch(&self) {
        self.emit(Event::SessionSwitched);
        if let Err(error) = self.restore_model().await {
            self.notify(Level::Warning, format!("{error:#}"));
        }
        self.record_model();
        self.show_warnings();
        for hook in self.hooks().iter() {
            hook.on_switch(self).await;
        }
    }
}
