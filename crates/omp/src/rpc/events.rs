//! Turns the session's events into frames.

use super::{frames::Output, state};
use omp_core::{AssistantMessage, Event, Message, StreamEvent};
use omp_sdk::{Events, Session};
use serde::Serialize;
use serde_json::{json, value::RawValue};
use std::sync::Arc;

/// A batch is sent once it has this size, even if more events wait.
const BATCH_BYTES: usize = 256 << 10;

/// The protocol repeats the reply so far in each update, twice.
#[derive(Serialize)]
#[serde(tag = "type", rename = "message_update", rename_all = "camelCase")]
struct Update<'a> {
    assistant_message_event: Step<'a>,
    message: &'a RawValue,
}

#[derive(Serialize)]
struct Step<'a> {
    #[serde(flatten)]
    event: &'a StreamEvent,
    partial: &'a RawValue,
}

/// Adds `next` to `delta` if it continues the same block. Repeating the reply makes a frame dear, so deltas that
/// are waiting anyway share one.
fn join(delta: &mut Event, next: &Event) -> bool {
    use StreamEvent::{TextDelta, ThinkingDelta, ToolcallDelta};
    let (
        Event::MessageUpdate { assistant_message_event: first },
        Event::MessageUpdate { assistant_message_event: second },
    ) = (delta, next)
    else {
        return false;
    };
    match (first, second) {
        (TextDelta { content_index: a, delta }, TextDelta { content_index: b, delta: more })
        | (ThinkingDelta { content_index: a, delta }, ThinkingDelta { content_index: b, delta: more })
        | (ToolcallDelta { content_index: a, delta }, ToolcallDelta { content_index: b, delta: more })
            if a == b =>
        {
            delta.push_str(more);
            true
        }
        _ => false,
    }
}

pub async fn forward(mut events: Events, session: Arc<Session>, output: Output) {
    let mut encoder = Encoder {
        output: output.clone(),
        partial: Message::Assistant(AssistantMessage::default()),
        title: session.status().title,
        session,
    };
    while let Some(mut event) = events.next().await {
        let mut lines = Vec::new();
        while let Some(next) = (lines.len() < BATCH_BYTES).then(|| events.try_next()).flatten() {
            if !join(&mut event, &next) {
                encoder.encode(std::mem::replace(&mut event, next), &mut lines);
            }
        }
        encoder.encode(event, &mut lines);
        output.send_lines(lines).await;
    }
}

struct Encoder {
    output: Output,
    session: Arc<Session>,
    partial: Message,
    title: Option<String>,
}

impl Encoder {
    fn encode(&mut self, event: Event, lines: &mut Vec<u8>) {
        match &event {
            Event::MessageStart { message } if message.as_assistant().is_some() => self.partial = (**message).clone(),
            Event::MessageUpdate { assistant_message_event: event } => {
                if let Message::Assistant(partial) = &mut self.partial {
                    event.apply(partial);
                }
                let message = &serde_json::value::to_raw_value(&self.partial).expect("messages are plain data");
                return self
                    .output
                    .encode(&Update { assistant_message_event: Step { event, partial: message }, message }, lines);
            }
            Event::StateChanged | Event::SessionSwitched => {
                let (id, title) =
                    self.session.with_log(|log| (log.id().to_owned(), log.title().map(|(title, _)| title.to_owned())));
                if std::mem::replace(&mut self.title, title.clone()) != title {
                    self.output
                        .encode(&json!({ "type": "session_info_update", "title": title, "sessionId": id }), lines);
                }
                return;
            }
            Event::CommandsChanged => return self.output.encode(&state::commands_update(&self.session), lines),
            _ => {}
        }
        self.output.encode(&event, lines);
    }
}
