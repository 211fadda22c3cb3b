//! The answers to the commands that only look.

use super::{commands::Refusal, frames::MAX_FRAME_BYTES};
use crate::commands::providers::is_fast;
use anyhow::{Result, anyhow};
use omp_core::{Message, message::text_of, settings};
use omp_sdk::Session;
use omp_session::Body;
use serde_json::{Value, json};
use std::io::{Read, Seek, SeekFrom};

const MAX_PAGE_MESSAGES: u64 = 256;

pub fn state(session: &Session) -> Value {
    let (status, settings) = (session.status(), &session.config().settings);
    let mut state = json!({
        "model": status.model,
        "thinkingLevel": status.thinking,
        "isStreaming": session.is_running(),
        "isCompacting": status.busy && !session.is_running(),
        "steeringMode": settings.get(&settings::STEERING_MODE),
        "followUpMode": settings.get(&settings::FOLLOW_UP_MODE),
        "interruptMode": settings.get(&settings::INTERRUPT_MODE),
        "sessionFile": status.file,
        "sessionId": status.id,
        "sessionName": status.title,
        "fastModeEnabled": is_fast(session),
        "fastModeActive": is_fast(session),
        "autoCompactionEnabled": settings.get(&settings::COMPACTION_ENABLED),
        "messageCount": session.with_log(|log| log.branch().items.len()),
        "queuedMessageCount": session.queued().len(),
        "todoPhases": omp_tools::todo::phases(&session.todo().unwrap_or_default()),
        "systemPrompt": [session.config().secrets.mask(&session.system_prompt())],
        "dumpTools": session.tool_specs(),
        "contextUsage": session.context_usage(),
    });
    // Clients tell an absent field from a null one.
    state.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    state["tokensPerSecond"] = Value::Null;
    state
}

pub fn stats(session: &Session) -> Value {
    let (status, messages) = (session.status(), session.messages());
    let (usage, replies) = (status.usage, || messages.iter().filter_map(|message| message.as_assistant()));
    json!({
        "sessionFile": status.file,
        "sessionId": status.id,
        "userMessages": messages.iter().filter(|message| matches!(***message, Message::User(_))).count(),
        "assistantMessages": replies().count(),
        "toolCalls": replies().flat_map(|reply| reply.tool_calls()).count(),
        "toolResults": messages.iter().filter(|message| matches!(***message, Message::ToolResult(_))).count(),
        "totalMessages": messages.len(),
        "tokens": {
            "input": usage.input, "output": usage.output, "reasoning": 0,
            "cacheRead": usage.cache_read, "cacheWrite": usage.cache_write, "total": usage.prompt() + usage.output,
        },
        "premiumRequests": 0,
        "cost": usage.cost.total,
        "contextUsage": session.context_usage(),
    })
}

pub fn commands(session: &Session) -> Value {
    let describe = |command: omp_agent::SlashCommand| {
        let mut described =
            json!({ "name": command.name, "description": command.description, "source": command.source });
        if !command.hint.is_empty() {
            described["input"] = json!({ "hint": command.hint });
        }
        described
    };
    session.commands().into_iter().map(describe).collect()
}

pub fn commands_update(session: &Session) -> Value {
    json!({ "type": "available_commands_update", "commands": commands(session) })
}

/// The prompts of the current branch.
pub fn prompts(session: &Session) -> Result<Value> {
    let prompt = |entry: omp_session::Entry| match entry.body {
        Body::Message { message } if matches!(*message, Message::User(_)) => {
            Some(json!({ "entryId": entry.id, "text": text_of(message.content()) }))
        }
        _ => None,
    };
    Ok(session.with_log(|log| log.lineage())?.into_iter().filter_map(prompt).collect())
}

/// A cursor names the leaf that it was made at, so that no walk mixes two states of the conversation.
pub fn page(session: &Session, cursor: Option<&str>, limit: Option<u64>) -> Result<Value, Refusal> {
    if session.is_busy() {
        return Err(Refusal {
            error: anyhow!("Messages cannot be paged while the agent works"),
            code: Some("session_busy"),
        });
    }
    let (place, messages) =
        (session.with_log(|log| format!("{}:{}:", log.id(), log.leaf().unwrap_or_default())), session.messages());
    let start = cursor.map_or(Some(0), |cursor| cursor.strip_prefix(&place)?.parse::<usize>().ok());
    let start = start.ok_or_else(|| Refusal {
        error: anyhow!("The session has changed since that cursor was made"),
        code: Some("stale_cursor"),
    })?;
    let (mut page, mut bytes) = (Vec::new(), 0);
    for message in messages.iter().skip(start).take(limit.unwrap_or(100).clamp(1, MAX_PAGE_MESSAGES) as usize) {
        bytes += json!(message).to_string().len();
        if bytes > MAX_FRAME_BYTES * 3 / 4 && !page.is_empty() {
            break;
        }
        page.push(message);
    }
    let (end, mut answer) = (start + page.len(), json!({ "messages": page, "totalMessages": messages.len() }));
    if end < messages.len() {
        answer["nextCursor"] = format!("{place}{end}").into();
    }
    Ok(answer)
}

/// The whole lines of a subagent's log from `fromByte` on. Only the logs of this session's subagents can be named.
pub fn subagent_messages(team: &omp_team::Team, command: &Value) -> Result<Value> {
    let named = |file: &std::path::PathBuf| command["sessionFile"] == json!(file);
    let file = match command["subagentId"].as_str() {
        Some(id) => team.find(id)?.progress().file,
        None => team.members().iter().filter_map(|member| member.progress().file).find(named),
    };
    let file = file.ok_or_else(|| anyhow!("No subagent of this session has that log"))?;
    let (mut log, asked) = (std::fs::File::open(&file)?, command["fromByte"].as_u64().unwrap_or(0));
    let from = log.seek(SeekFrom::Start(if asked > log.metadata()?.len() { 0 } else { asked }))?;
    let mut bytes = Vec::new();
    log.read_to_end(&mut bytes)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    let next = from + bytes.len() as u64;
    let entries: Vec<Value> =
        bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let messages: Vec<_> = entries.iter().filter_map(|entry| entry.get("message")).collect();
    Ok(
        json!({ "sessionFile": file, "fromByte": from, "nextByte": next, "reset": from != asked, "entries": entries, "messages": messages }),
    )
}
