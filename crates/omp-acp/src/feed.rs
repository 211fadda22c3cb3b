//! Turns a session's events into updates, no faster than the editor reads them.

use crate::{acp, calls, conversation::Conversation, editor::Editor};
use omp_core::{Event, Level, Message, StreamEvent, id, text};
use omp_sdk::Events;
use std::{io::Write, sync::Arc};
use tokio::sync::{mpsc, oneshot};

const MAX_NOTICE_CHARS: usize = 2000;

pub struct Feed {
    events: Events,
    /// Those who wait for the events so far to be sent.
    waiting: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
    /// Tells the reply that is streaming from the one before it, which may be a failed attempt at the same.
    message_id: acp::MessageId,
}

pub fn new_message_id() -> acp::MessageId {
    acp::MessageId::new(id::random_hex(8))
}

pub fn chunk(content: impl Into<acp::ContentBlock>, message_id: &acp::MessageId) -> acp::ContentChunk {
    acp::ContentChunk::new(content.into()).message_id(message_id.clone())
}

impl Feed {
    pub fn new(events: Events, waiting: mpsc::UnboundedReceiver<oneshot::Sender<()>>) -> Self {
        Self { events, waiting, message_id: new_message_id() }
    }

    /// Ends when the session closes.
    pub async fn run(mut self, conversation: Arc<Conversation>) {
        loop {
            conversation.editor.link.backlog.room().await;
            tokio::select! {
                biased;
                event = self.events.next() => match event {
                    Some(event) => self.show(event, &conversation),
                    None => return,
                },
                Some(waiter) = self.waiting.recv() => {
                    conversation.show_state();
                    let _ = waiter.send(());
                }
            }
        }
    }

    fn show(&mut self, event: Event, conversation: &Conversation) {
        let editor = &*conversation.editor;
        match event {
            Event::MessageStart { .. } => self.message_id = new_message_id(),
            Event::MessageUpdate { assistant_message_event: StreamEvent::TextDelta { delta, .. } } => {
                editor.update(acp::SessionUpdate::AgentMessageChunk(chunk(delta, &self.message_id)));
            }
            Event::MessageUpdate { assistant_message_event: StreamEvent::ThinkingDelta { delta, .. } } => {
                editor.update(acp::SessionUpdate::AgentThoughtChunk(chunk(delta, &self.message_id)));
            }
            Event::MessageEnd { message } => show_aside(editor, &message),
            Event::CommandOutput { text } => say(editor, text),
            Event::ToolExecutionStart { tool_call_id, tool_name, args } => {
                editor.start_call(calls::describe(conversation.agent.session(), tool_call_id, &tool_name, args));
            }
            Event::ToolExecutionUpdate { tool_call_id, partial_result, .. } => {
                editor.show_output(&tool_call_id, &partial_result);
            }
            Event::ToolExecutionEnd { tool_call_id, result, .. } => editor.end_call(&tool_call_id, &result),
            Event::Notice { level, message } => notify(editor, level, &message),
            Event::AutoRetryStart { attempt, max_attempts, error_message, .. } => {
                notify(editor, Level::Warning, &format!("{error_message} Retry {attempt} of {max_attempts}."));
            }
            Event::AutoCompactionStart { .. } => notify(editor, Level::Info, "Summarising the conversation."),
            Event::TurnEnd { .. }
            | Event::AgentEnd { .. }
            | Event::ModelChanged
            | Event::ThinkingLevelChanged { .. }
            | Event::SessionSwitched
            | Event::StateChanged => conversation.show_state(),
            _ => {}
        }
    }
}

/// Shows Markdown as a message of its own.
pub fn say(editor: &Editor, text: String) {
    editor.update(acp::SessionUpdate::AgentMessageChunk(chunk(text, &new_message_id())));
}

/// Shows a message that omp or an extension added, if it is meant to be seen.
pub fn show_aside(editor: &Editor, message: &Message) {
    if let Message::Custom(aside) = message
        && aside.display
    {
        say(editor, format!("\n\n{}\n\n", omp_core::message::text_of(&aside.content)));
    }
}

/// A notice is no part of the answer, so it goes to the log of an editor that has no place for notices.
fn notify(editor: &Editor, level: Level, message: &str) {
    if editor.link.capabilities.session.as_ref().is_some_and(|session| session.notices.is_some()) {
        let severity = match level {
            Level::Info => acp::NoticeSeverity::Info,
            Level::Warning => acp::NoticeSeverity::Warning,
            Level::Error => acp::NoticeSeverity::Error,
        };
        editor.update(acp::SessionUpdate::Notice(acp::Notice::new(severity, message)));
    } else if level != Level::Info {
        let _ = writeln!(std::io::stderr(), "omp: {}", text::one_line(message, MAX_NOTICE_CHARS));
    }
}
