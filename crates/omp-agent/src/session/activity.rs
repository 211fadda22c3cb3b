//! One thing at a time changes the conversation: a run, a compaction, or a move to another place.

use super::{Prompt, Session};
use crate::run;
use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use omp_core::Event;
use std::{panic::AssertUnwindSafe, sync::Arc};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(super) struct Activity {
    /// Interrupts what is going on, if anything is.
    current: Option<CancellationToken>,
    /// It is a run of the loop.
    running: bool,
    /// The run waits to try a request again.
    retrying: bool,
    holds: usize,
    closed: bool,
}

/// Keeps a session from counting as settled, for background work whose result it will get.
pub struct Hold(Arc<Session>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.activity.send_modify(|activity| activity.holds -= 1);
    }
}

/// The right to change the conversation. Prompts that arrive meanwhile wait, and start a run when it is dropped.
pub(crate) struct Turn {
    session: Arc<Session>,
    pub cancel: CancellationToken,
    /// Sent once the session is free, so that whoever hears of the end can start the next thing.
    farewell: Option<Event>,
}

impl Turn {
    fn end_with(mut self, farewell: Event) {
        self.farewell = Some(farewell);
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let failed = matches!(self.farewell, Some(Event::AgentEnd { error: Some(_), .. }));
        // Bridges the moment between this turn and the next, in which the session would look settled.
        let _hold = self.session.hold();
        self.session
            .activity
            .send_modify(|activity| (activity.current, activity.running, activity.retrying) = (None, false, false));
        self.session.emit(self.farewell.take().unwrap_or(Event::StateChanged));
        if !failed && !self.cancel.is_cancelled() {
            self.session.run_if_due();
        }
    }
}

impl Session {
    pub fn is_busy(&self) -> bool {
        self.activity.borrow().current.is_some()
    }

    /// Whether the loop is at work, which a session that only compacts or switches is not.
    pub fn is_running(&self) -> bool {
        self.activity.borrow().running
    }

    pub fn is_retrying(&self) -> bool {
        self.activity.borrow().retrying
    }

    pub(crate) fn set_retrying(&self, retrying: bool) {
        self.activity.send_if_modified(|activity| std::mem::replace(&mut activity.retrying, retrying) != retrying);
    }

    /// Waits until something is going on.
    pub async fn busy(&self) {
        drop(self.activity.subscribe().wait_for(|activity| activity.current.is_some()).await);
    }

    pub(crate) fn take_turn(&self) -> Result<Turn> {
        let cancel = CancellationToken::new();
        let taken = self.activity.send_if_modified(|activity| {
            let free = activity.current.is_none() && !activity.closed;
            if free {
                activity.current = Some(cancel.clone());
            }
            free
        });
        let turn = taken.then(|| Turn { session: self.shared(), cancel, farewell: None });
        turn.context("The agent is working. Wait for it, or interrupt it first.")
    }

    /// Interrupts what is going on, and takes the turn after it for a move to another place. Prompts that wait were
    /// meant for this one.
    pub(crate) async fn seize_turn(&self) -> Result<Turn> {
        if !self.queued().is_empty() {
            self.emit(Event::PromptsWithdrawn { prompts: self.take_queued() });
        }
        self.abort();
        self.idle().await;
        self.take_turn()
    }

    /// Runs `work` while nothing else can change the conversation. It is refused while the agent works.
    pub async fn exclusively<T, F: Future<Output = Result<T>>>(
        &self,
        work: impl FnOnce(CancellationToken) -> F,
    ) -> Result<T> {
        let turn = self.take_turn()?;
        self.emit(Event::StateChanged);
        work(turn.cancel.clone()).await
    }

    pub(super) fn run_if_due(&self) {
        if self.has_work()
            && let Ok(turn) = self.take_turn()
        {
            self.start_run(turn, self.take_due_prompts(true));
        }
    }

    pub(super) fn start_run(&self, turn: Turn, prompts: Vec<Prompt>) {
        let logged_before = self.state.lock().logged;
        self.activity.send_modify(|activity| activity.running = true);
        self.emit(Event::AgentStart);
        tokio::spawn(async move {
            let session = turn.session.clone();
            let ended = AssertUnwindSafe(run::drive(&session, prompts, &turn.cancel)).catch_unwind().await;
            let ended = ended
                .unwrap_or_else(|_| Err(anyhow!("The run crashed. This is a fault in omp; the session is saved.")));
            for hook in session.hooks().iter() {
                hook.after_run(&session, ended.is_ok() && !turn.cancel.is_cancelled()).await;
            }
            session.deliver_quiet_asides();
            let error = ended.err().filter(|_| !turn.cancel.is_cancelled());
            let error = error.map(|error| session.config().secrets.mask(&format!("{error:#}")).into_owned());
            let mut messages = session.messages();
            messages.drain(..messages.len().saturating_sub(session.state.lock().logged - logged_before));
            turn.end_with(Event::AgentEnd { messages, error });
        });
    }

    /// Interrupts the run or compaction. Waiting prompts stay queued; [`Session::take_queued`] takes them back.
    pub fn abort(&self) {
        self.activity.borrow().current.iter().for_each(CancellationToken::cancel);
    }

    pub fn hold(&self) -> Hold {
        self.activity.send_modify(|activity| activity.holds += 1);
        Hold(self.shared())
    }

    /// Whether background work will wake the session.
    pub fn is_held(&self) -> bool {
        self.activity.borrow().holds > 0
    }

    /// Waits until nothing is going on.
    pub async fn idle(&self) {
        drop(self.activity.subscribe().wait_for(|activity| activity.current.is_none()).await);
    }

    /// Waits until nothing is going on and no background work will wake the session.
    pub async fn settled(&self) {
        drop(self.activity.subscribe().wait_for(|activity| activity.current.is_none() && activity.holds == 0).await);
    }

    /// Stops everything and ends the event streams. An error means that part of the session is not on disk.
    pub async fn close(&self) -> Result<()> {
        if !self.activity.send_if_modified(|activity| !std::mem::replace(&mut activity.closed, true)) {
            return Ok(());
        }
        self.abort();
        self.idle().await;
        for hook in self.hooks().iter() {
            hook.on_close(self).await;
        }
        self.bus.close();
        // Hooks, commands and tools may hold the session; letting go of them lets it be freed.
        let attached = {
            let mut state = self.state.lock();
            (
                std::mem::take(&mut state.hooks),
                std::mem::take(&mut state.commands),
                std::mem::take(&mut *self.tools.lock()),
            )
        };
        drop(attached);
        self.state.lock().log.save().context("The end of the session could not be saved")?;
        // A sync can take longer than all the rest of a one-shot run.
        if self.ui().is_interactive() {
            self.sync_now().await;
        }
        Ok(())
    }
}
