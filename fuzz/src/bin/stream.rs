//! The assembly of a reply from a provider's stream.
//!
//! An input is a byte that picks the wire, and the body. For Bedrock, whose checksums no mutation would get past, a
//! line `name payload` is made into a frame. With the byte `t`, the rest is the text of a Chat Completions reply.

#![no_main]

use omp_ai::{Assembler, Decoder, Model};
use omp_core::{AssistantMessage, Content, StreamEvent, ToolSpec};
use serde_json::json;
use std::collections::{BTreeSet, HashSet};

const WIRES: [&str; 5] =
    ["anthropic-messages", "openai-completions", "openai-responses", "google-generative-ai", "bedrock-converse-stream"];

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let Some((&choice, body)) = data.split_first() else { return };
    let size = 1 + body.len() % 7;
    if choice == b't' {
        let text: Vec<char> = String::from_utf8_lossy(body).chars().collect();
        let read = |size| assemble(WIRES[1], chat_deltas(&text, size).iter().map(String::as_bytes));
        return assert_eq!(read(usize::MAX), read(size), "in deltas of {size}");
    }
    let wire = WIRES[usize::from(choice.wrapping_sub(b'0')) % WIRES.len()];
    let framed: Vec<u8> = body.split(|byte| *byte == b'\n').flat_map(aws_frame).collect();
    let body = if wire == WIRES[4] { &framed } else { body };
    assert_eq!(assemble(wire, [body]), assemble(wire, body.chunks(size)), "in chunks of {size}");
}

fn chat_deltas(text: &[char], size: usize) -> Vec<String> {
    let delta = |piece| format!("data: {}\n\n", json!({"choices": [{"delta": {"content": String::from_iter(piece)}}]}));
    text.chunks(size).map(delta).chain(["data: [DONE]\n\n".to_owned()]).collect()
}

fn aws_frame(line: &[u8]) -> Vec<u8> {
    let Some(blank) = line.iter().position(|byte| *byte == b' ') else { return line.to_vec() };
    let (name, payload) = line.split_at(blank);
    let headers = [b"\x0b:event-type\x07", &(name.len() as u16).to_be_bytes()[..], name].concat();
    let lengths = [headers.len() + payload.len() + 16, headers.len()].map(|length| (length as u32).to_be_bytes());
    let sealed = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    sealed([&sealed(lengths.concat()), &headers, payload].concat())
}

/// The reply, without what differs from run to run, and the fault that ended it.
fn assemble<'a>(wire: &str, chunks: impl IntoIterator<Item = &'a [u8]>) -> (AssistantMessage, Option<String>) {
    let model = json!({
        "id": "m", "name": "m", "api": wire, "provider": "p", "baseUrl": "", "reasoning": true, "input": [],
        "contextWindow": 1000, "maxTokens": 100,
    });
    let model: Model = serde_json::from_value(model).unwrap();
    let read = ToolSpec::new("read", "", json!({"properties": {"path": {"type": "string"}}}));
    let (mut decoder, mut reply) = (Decoder::new(&model), Assembler::new(&model, [read].into()));
    let fed = chunks.into_iter().try_for_each(|chunk| decoder.feed(chunk, &mut reply));
    let fault = fed.and_then(|()| decoder.end(&mut reply)).err();
    if let Some(stop) = reply.stop.filter(|_| fault.is_none()) {
        reply.finish(stop);
        check_events(&reply.events, &reply.message);
    }
    let mut message = reply.into_message(&model);
    let mut ids = HashSet::new();
    for block in &mut message.content {
        if let Content::ToolCall(call) = block {
            assert!(call.arguments.is_object() && !call.id.is_empty(), "{call:?}");
            assert!(ids.insert(std::mem::take(&mut call.id)), "two calls share an id");
        }
    }
    (AssistantMessage { timestamp: 0, ..message }, fault.map(|fault| fault.message))
}

/// Every block starts, grows and ends, in that order, and a front end that follows the events sees the reply.
fn check_events(events: &[StreamEvent], message: &AssistantMessage) {
    use StreamEvent::*;
    let (mut shown, mut open) = (AssistantMessage::default(), BTreeSet::new());
    for event in events {
        let is_in_order = match *event {
            TextStart { content_index } | ThinkingStart { content_index } | ToolcallStart { content_index, .. } => {
                content_index == shown.content.len() && open.insert(content_index)
            }
            TextDelta { content_index, .. }
            | ThinkingDelta { content_index, .. }
            | ToolcallDelta { content_index, .. } => open.contains(&content_index),
            TextEnd { content_index, .. } | ThinkingEnd { content_index, .. } | ToolcallEnd { content_index, .. } => {
                open.remove(&content_index)
            }
        };
        assert!(is_in_order, "{event:?} in {events:?}");
        event.apply(&mut shown);
    }
    assert!(open.is_empty() && shown.content.len() == message.content.len(), "{events:?}");
    for pair in shown.content.iter().zip(&message.content) {
        let agree = match pair {
            // Calls that were written as text are cut off its end.
            (Content::Text { text: shown, .. }, Content::Text { text, .. }) => shown.starts_with(text),
            (Content::Thinking { thinking: shown, .. }, Content::Thinking { thinking, .. }) => shown == thinking,
            (Content::Thinking { thinking, .. }, Content::RedactedThinking { .. }) => thinking.is_empty(),
            (Content::ToolCall(a), Content::ToolCall(b)) => (&a.name, &a.arguments) == (&b.name, &b.arguments),
            _ => false,
        };
        assert!(agree, "{pair:?}");
    }
}
