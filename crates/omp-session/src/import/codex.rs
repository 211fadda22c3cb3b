//! Codex's rollouts: a list of records, of which those of type `response_item` are the conversation.

use super::push_joined;
use omp_core::{AssistantMessage, Content, Message, StopReason, ToolCall, ToolResult, UserMessage};
use serde_json::{Value, json};

/// Codex sends its own context as user messages that begin like this.
const INJECTED: [&str; 4] =
    ["<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>"];

fn content(value: &Value) -> Vec<Content> {
    let part = |part: &Value| {
        if let Some(text) = part["text"].as_str() {
            return (!INJECTED.iter().any(|start| text.trim_start().starts_with(start))).then(|| Content::text(text));
        }
        let (mime_type, data) = part["image_url"].as_str()?.strip_prefix("data:")?.split_once(";base64,")?;
        Some(Content::Image { data: data.to_owned(), mime_type: mime_type.to_owned() })
    };
    match value {
        Value::String(text) => vec![Content::text(text)],
        _ => value.as_array().into_iter().flatten().filter_map(part).collect(),
    }
}

fn message(item: &Value) -> Option<Message> {
    let reply = |content, stop_reason| {
        Message::Assistant(AssistantMessage { content, stop_reason, ..AssistantMessage::default() })
    };
    let call_id = || item["call_id"].as_str().map(str::to_owned);
    Some(match (item["type"].as_str()?, item["role"].as_str()) {
        ("message", Some("assistant")) => reply(content(&item["content"]), StopReason::Stop),
        ("message", Some("user")) => {
            let content = Some(content(&item["content"])).filter(|content| !content.is_empty())?;
            Message::User(UserMessage { content, timestamp: 0 })
        }
        ("function_call" | "custom_tool_call", _) => {
            let parsed =
                item["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object);
            let arguments = parsed.unwrap_or_else(|| json!({ "input": item["input"] }));
            let call =
                ToolCall { id: call_id()?, name: item["name"].as_str()?.to_owned(), arguments, ..ToolCall::default() };
            reply(vec![Content::ToolCall(call)], StopReason::ToolUse)
        }
        ("function_call_output" | "custom_tool_call_output", _) => Message::ToolResult(ToolResult {
            tool_call_id: call_id()?,
            content: content(&item["output"]),
            ..ToolResult::default()
        }),
        _ => return None,
    })
}

pub(super) fn messages(records: &[Value]) -> Vec<Message> {
    let mut messages = Vec::new();
    for record in records {
        // Early rollouts store the items bare.
        let item = if record["type"] == "response_item" { &record["payload"] } else { record };
        message(item).into_iter().for_each(|message| push_joined(&mut messages, message));
    }
    messages
}
