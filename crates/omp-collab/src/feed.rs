//! Follows the session's events on behalf of the guests. The output of slash commands is the host's alone.

use crate::room::Room;
use omp_agent::Events;
use omp_core::{Event, StreamEvent, secrets::Secrets, text};

/// The end of a streaming reply, held back because a secret may be only half there.
#[derive(Default)]
struct Held(String);

impl Held {
    /// Adds a delta, and returns the lines that are now whole enough to be masked.
    fn push(&mut self, delta: &str) -> String {
        let start = self.0.len();
        self.0.push_str(delta);
        let Some(newline) = delta.rfind('\n') else { return String::new() };
        let settled = Secrets::settled_length(&self.0.as_bytes()[..=start + newline]);
        let end = text::head(&self.0, settled).len();
        self.0.drain(..end).collect()
    }

    /// Whether it is thinking, and the text that guests may now be sent.
    fn release(&mut self, event: StreamEvent) -> Option<(bool, String)> {
        let (thinking, text) = match event {
            StreamEvent::TextDelta { delta, .. } => (false, self.push(&delta)),
            StreamEvent::ThinkingDelta { delta, .. } => (true, self.push(&delta)),
            StreamEvent::TextEnd { .. } => (false, std::mem::take(&mut self.0)),
            StreamEvent::ThinkingEnd { .. } => (true, std::mem::take(&mut self.0)),
            _ => return None,
        };
        (!text.is_empty()).then_some((thinking, text))
    }
}

pub async fn follow(room: &Room, mut events: Events) {
    // A reply whose start was missed is not streamed: its first delta could be the second half of a secret.
    let mut reply: Option<Held> = None;
    let mut failure: Option<String> = None;
    while let Some(event) = events.next().await {
        match event {
            Event::MessageUpdate { assistant_message_event } => {
                if let Some((thinking, text)) = reply.as_mut().and_then(|held| held.release(assistant_message_event)) {
                    room.extend_reply(thinking, text);
                }
                continue;
            }
            Event::ToolExecutionUpdate { .. } | Event::SubagentProgress { .. } | Event::SubagentEvent { .. } => {
                continue;
            }
            Event::MessageStart { message } if message.as_assistant().is_some() => reply = Some(Held::default()),
            Event::MessageEnd { message } if message.as_assistant().is_some() => {
                reply = None;
                room.settle_reply();
            }
            Event::AgentStart | Event::SessionSwitched => failure = None,
            Event::AgentEnd { error, .. } => failure = error,
            Event::AutoRetryStart { attempt, max_attempts, error_message, .. } => {
                room.notify(format!("Retrying ({attempt} of {max_attempts}): {error_message}"));
            }
            _ => {}
        }
        room.catch_up(failure.as_deref());
    }
}

#[cfg(test)]
mod tests {
    use super::Held;

    #[test]
    fn a_key_of_many_lines_is_released_in_one_piece() {
        let key = "-----BEGIN PRIVATE KEY-----\nAAAA\nBBBB\n-----END PRIVATE KEY-----\n";
        let mut held = Held::default();
        let pieces: Vec<String> = format!("né\n{key}rest").chars().map(|c| held.push(&c.to_string())).collect();
        assert_eq!(pieces.iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>(), ["né\n", key]);
        assert_eq!(held.0, "rest");
    }
}
