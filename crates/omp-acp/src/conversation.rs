//! One session of the protocol: an agent, and what the editor has been told of it.

use crate::{
    acp,
    editor::{Editor, Link},
    feed::Feed,
    prompt, refusal,
    selectors::{self, Selectors},
};
use agent_client_protocol::ErrorCode;
use anyhow::Result;
use omp_core::{Message, StopReason};
use omp_sdk::{Agent, Options, Session};
use omp_tools::todo::{self, Status};
use parking_lot::Mutex;
use std::{mem::discriminant, sync::Arc};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub const LOG_IN: &str = "Run `omp login` in a terminal, or set a key such as ANTHROPIC_API_KEY, and try again.";

pub struct Conversation {
    pub agent: Agent,
    pub editor: Arc<Editor>,
    pub selectors: Selectors,
    /// Waits here until the editor knows of the session.
    feed: Mutex<Option<Feed>>,
    /// The last update of each kind that describes the session's state.
    shown: Mutex<Vec<acp::SessionUpdate>>,
    /// Prompts take turns, so that each gets its own outcome.
    turn: tokio::sync::Mutex<()>,
    /// Ends the prompts that have arrived so far.
    interrupt: Mutex<CancellationToken>,
    hung_up: CancellationToken,
}

impl Conversation {
    pub async fn open(
        options: &Options,
        link: Link,
        hung_up: CancellationToken,
        prepare: impl FnOnce(&Agent),
    ) -> Result<Self> {
        let agent = Agent::assemble(options)?;
        let session = agent.session().clone();
        let (waiters, waiting) = mpsc::unbounded_channel();
        let feed = Feed::new(agent.subscribe(), waiting);
        let id = acp::SessionId::new(session.with_log(|log| log.id().to_owned()));
        let editor = Arc::new(Editor::new(id, link, waiters));
        selectors::let_editor_gate(session.config(), options);
        session.workspace().files.use_buffers(editor.clone());
        prepare(&agent);
        if let Err(error) = get_ready(&agent, options).await {
            agent.close().await?;
            return Err(error);
        }
        // Not before: the editor cannot answer a question about a session that it has not been told of.
        agent.attach_ui(editor.clone());
        Ok(Self {
            agent,
            editor,
            selectors: Selectors::new(session).await,
            feed: Mutex::new(Some(feed)),
            shown: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            interrupt: Mutex::new(hung_up.child_token()),
            hung_up,
        })
    }

    /// Starts the updates, once the reply that opens the session has been sent.
    pub fn announce(self: Arc<Self>) {
        // The reply has stated the selectors, and an editor starts with no plan.
        let [mode, options] = self.selectors.updates();
        *self.shown.lock() = vec![mode, options, acp::SessionUpdate::Plan(acp::Plan::new(Vec::new()))];
        self.show_state();
        let feed = self.feed.lock().take();
        if let Some(feed) = feed {
            tokio::spawn(feed.run(self));
        }
    }

    /// Sends whatever has changed of the selectors, commands, plan, title and usage.
    pub fn show_state(&self) {
        let session = self.agent.session();
        let title = session.with_log(|log| log.title().map(|(title, _)| acp::SessionInfoUpdate::new().title(title)));
        let mut updates = Vec::from(self.selectors.updates());
        updates.extend([commands(session), plan(session)]);
        updates.extend(usage(session));
        updates.extend(title.map(acp::SessionUpdate::SessionInfoUpdate));

        let mut shown = self.shown.lock();
        for update in updates {
            if !shown.contains(&update) {
                shown.retain(|old| discriminant(old) != discriminant(&update));
                shown.push(update.clone());
                self.editor.update(update);
            }
        }
    }

    /// Runs a prompt or a slash command. All of its updates are sent before this returns.
    pub async fn prompt(&self, blocks: Vec<acp::ContentBlock>) -> Result<acp::StopReason> {
        let interrupt = self.interrupt.lock().clone();
        let _turn = self.turn.lock().await;
        let session = self.agent.session();
        let before = last_message(session);
        let work = async {
            let prompt = tokio::task::spawn_blocking(move || prompt::from_blocks(blocks)).await??;
            self.agent.prompt(prompt).await
        };
        let answer = interrupt.run_until_cancelled(work).await.filter(|_| !interrupt.is_cancelled());
        if answer.is_none() {
            session.take_queued();
            session.abort();
            session.idle().await;
        }
        self.editor.caught_up().await;
        if answer.transpose()?.is_none() {
            return Ok(acp::StopReason::Cancelled);
        }
        let added = last_message(session).filter(|last| before.as_ref().is_none_or(|old| !Arc::ptr_eq(old, last)));
        Ok(match added.as_deref().and_then(Message::as_assistant).map(|reply| reply.stop_reason) {
            Some(StopReason::Length) => acp::StopReason::MaxTokens,
            _ => acp::StopReason::EndTurn,
        })
    }

    pub fn cancel(&self) {
        let interrupt = std::mem::replace(&mut *self.interrupt.lock(), self.hung_up.child_token());
        interrupt.cancel();
        // Background work may have started a run that no prompt waits for.
        self.agent.session().abort();
    }

    pub async fn close(&self) -> Result<()> {
        self.cancel();
        self.agent.close().await
    }
}

async fn get_ready(agent: &Agent, options: &Options) -> Result<()> {
    agent.ready().await?;
    let (chosen, session) = (agent.choose_model(options).await, agent.session());
    let lack = match chosen {
        Ok(()) => {
            let model = session.require_model()?;
            if session.models().is_usable(&model).await {
                return Ok(());
            }
            format!("There are no credentials for {}. {LOG_IN}", model.provider)
        }
        Err(error) if !session.models().usable().await.is_empty() => return Err(error),
        Err(_) => format!("No provider has credentials. {LOG_IN}"),
    };
    Err(refusal(ErrorCode::AUTH_REQUIRED, lack))
}

fn last_message(session: &Session) -> Option<Arc<Message>> {
    session.with_log(|log| log.branch().items.last().map(|item| item.message.clone()))
}

/// Nothing for an empty conversation, since measuring it would build the first request ahead of its time.
fn usage(session: &Session) -> Option<acp::SessionUpdate> {
    let status = last_message(session).map(|_| session.status())?;
    let usage = acp::UsageUpdate::new(status.context_tokens, status.model?.context_window);
    Some(acp::SessionUpdate::UsageUpdate(usage.cost(acp::Cost::new(status.usage.cost.total, "USD"))))
}

fn commands(session: &Session) -> acp::SessionUpdate {
    let commands = session.commands().into_iter().map(|command| {
        let hint = Some(command.hint).filter(|hint| !hint.is_empty()).map(acp::UnstructuredCommandInput::new);
        acp::AvailableCommand::new(command.name, command.description)
            .input(hint.map(acp::AvailableCommandInput::Unstructured))
    });
    acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(commands.collect()))
}

fn plan(session: &Session) -> acp::SessionUpdate {
    let phases = todo::phases(&session.todo().unwrap_or_default());
    let entries = phases.into_iter().flat_map(|phase| phase.tasks).map(|task| {
        let (status, note) = match task.status {
            Status::Pending => (acp::PlanEntryStatus::Pending, ""),
            Status::Blocked => (acp::PlanEntryStatus::Pending, " (blocked)"),
            Status::InProgress => (acp::PlanEntryStatus::InProgress, ""),
            Status::Completed => (acp::PlanEntryStatus::Completed, ""),
            Status::Abandoned => (acp::PlanEntryStatus::Completed, " (dropped)"),
        };
        acp::PlanEntry::new(task.content + note, acp::PlanEntryPriority::Medium, status)
    });
    acp::SessionUpdate::Plan(acp::Plan::new(entries.collect()))
}
