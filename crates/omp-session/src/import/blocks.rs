//! Messages whose content has the blocks of Anthropic's API: `tool_use`, `tool_result`, and images with a `source`.

use omp_core::{AssistantMessage, Content, Message, StopReason, ToolCall, ToolResult, UserMessage};
use serde::Deserialize;
use serde_json::Value;

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn content(value: &Value) -> Vec<Content> {
    let block = |block: &Value| match block["type"].as_str()? {
        "tool_use" => Some(Content::ToolCall(ToolCall {
            id: text(&block["id"]),
            name: text(&block["name"]),
            arguments: block["input"].as_object().cloned().unwrap_or_default().into(),
            ..ToolCall::default()
        })),
        "image" if block["source"]["data"].is_string() => Some(Content::Image {
            data: text(&block["source"]["data"]),
            mime_type: text(&block["source"]["media_type"]),
        }),
        _ => Content::deserialize(block).ok(),
    };
    match value {
        Value::String(text) => vec![Content::text(text)],
        _ => value.as_array().into_iter().flatten().filter_map(block).collect(),
    }
}

/// The same as messages of ours, if it has tool blocks in that shape.
pub(crate) fn convert(message: &Value) -> Option<Vec<Message>> {
    let is_tool_block = |block: &Value| block["type"] == "tool_use" || block["type"] == "tool_result";
    message["content"].as_array()?.iter().any(is_tool_block).then(|| messages(message))
}

pub(super) fn messages(message: &Value) -> Vec<Message> {
    let own = content(&message["content"]);
    if message["role"] == "assistant" {
        let mut reply = AssistantMessage { content: own, ..AssistantMessage::default() };
        if reply.tool_calls().next().is_some() {
            reply.stop_reason = StopReason::ToolUse;
        }
        return vec![Message::Assistant(reply)];
    }
    let blocks = message["content"].as_array().into_iter().flatten();
    let results = blocks.filter(|block| block["type"] == "tool_result").map(|block| {
        Message::ToolResult(ToolResult {
            tool_call_id: text(&block["tool_use_id"]),
            content: content(&block["content"]),
            is_error: block["is_error"] == true,
            ..ToolResult::default()
        })
    });
    results.chain((!own.is_empty()).then_some(Message::User(UserMessage { content: own, timestamp: 0 }))).collect()
}
