//! Relays the session's events to the handlers that only observe. The session does not wait for them.

use crate::{Extensions, Run, lifecycle::STALL};
use omp_agent::{Events, Session};
use omp_core::{AssistantMessage, Event, Message};
use serde_json::json;
use std::sync::Weak;
use tokio::sync::{mpsc, oneshot};

async fn relay(owner: Weak<Extensions>, mut events: Events, mut waiting: mpsc::Receiver<oneshot::Sender<()>>) {
    let mut reply = AssistantMessage::default();
    loop {
        tokio::select! {
            biased;
            event = events.next() => match (event, owner.upgrade()) {
                (Some(event), Some(owner)) => owner.pass_on(&event, &mut reply),
                _ => return,
            },
            Some(caught_up) = waiting.recv() => {
                let _ = caught_up.send(());
            }
        }
    }
}

/// The name of an event that is relayed.
fn name_of(event: &Event) -> Option<&'static str> {
    Some(match event {
        Event::AgentEnd { .. } => "agent_end",
        Event::TurnEnd { .. } => "turn_end",
        Event::MessageStart { .. } => "message_start",
        Event::MessageUpdate { .. } => "message_update",
        Event::MessageEnd { .. } => "message_end",
        Event::ToolExecutionStart { .. } => "tool_execution_start",
        Event::ToolExecutionUpdate { .. } => "tool_execution_update",
        Event::ToolExecutionEnd { .. } => "tool_execution_end",
        Event::AutoRetryStart { .. } => "auto_retry_start",
        Event::AutoRetryEnd { .. } => "auto_retry_end",
        Event::AutoCompactionStart { .. } => "auto_compaction_start",
        Event::AutoCompactionEnd { .. } => "auto_compaction_end",
        Event::ModelChanged => "model_changed",
        _ => return None,
    })
}

impl Extensions {
    /// Starts relaying. Not at start-up: the first subscriber gets the early notices, and that must be the front end.
    pub(crate) fn follow(&self, session: &Session) {
        let mut state = self.state.lock();
        if state.relay.is_none() && state.host.is_some() {
            let (sender, waiting) = mpsc::channel(1);
            state.relay = Some(sender);
            tokio::spawn(relay(self.me.clone(), session.subscribe(), waiting));
        }
    }

    /// Waits until the events so far have been passed on, so that what is sent next arrives after them.
    pub(crate) async fn catch_up(&self) {
        let relay = self.state.lock().relay.clone();
        let Some(relay) = relay else { return };
        let (sender, caught_up) = oneshot::channel();
        if relay.send(sender).await.is_ok() {
            let _ = caught_up.await;
        }
    }

    /// `reply` is the reply that is streaming, so far.
    fn pass_on(&self, event: &Event, reply: &mut AssistantMessage) {
        let (turn, hold) = {
            let mut state = self.state.lock();
            let turn = state.run.turn;
            match event {
                Event::TurnEnd { .. } => (state.run.turn, state.run.turn_announced) = (turn + 1, false),
                // The next run may have been given its system prompt already.
                Event::AgentEnd { .. } => {
                    let system_prompt = state.run.system_prompt.take();
                    state.run = Run { system_prompt, ..Run::default() };
                }
                Event::MessageStart { message } => *reply = message.as_assistant().cloned().unwrap_or_default(),
                _ => {}
            }
            (turn, state.hold.take_if(|_| matches!(event, Event::AgentEnd { .. })))
        };
        let Some(host) = self.live_host().filter(|_| name_of(event).is_some_and(|name| self.listens(name))) else {
            return;
        };
        let mut params = json!(event);
        match event {
            Event::TurnEnd { .. } => params["turnIndex"] = turn.into(),
            Event::MessageUpdate { assistant_message_event } => {
                assistant_message_event.apply(reply);
                params["message"] = json!(Message::Assistant(reply.clone()));
            }
            _ => {}
        }
        if hold.is_none() {
            host.tell("event", params);
        } else if let Ok(handled) = host.request("event", params) {
            tokio::spawn(async move {
                drop(handled.watched(STALL).await);
                drop(hold);
            });
        }
    }
}
