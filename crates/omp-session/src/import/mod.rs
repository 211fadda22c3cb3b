//! Conversations that other agents stored, turned into new sessions. The originals are only read.

pub(crate) mod blocks;
mod claude;
mod codex;

use crate::{Body, Location, Log, listing, store::each_line_of};
use anyhow::{Result, bail};
use omp_core::{Config, Message, message::text_of};
use serde_json::Value;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Claude,
    Codex,
}

pub struct Foreign {
    pub path: PathBuf,
    pub modified: SystemTime,
    pub cwd: PathBuf,
    pub first_prompt: String,
}

/// The first prompt is looked for in this many records.
const HEAD_RECORDS: usize = 40;

fn records(path: &Path, limit: usize) -> Result<Vec<Value>> {
    let mut records = Vec::new();
    each_line_of(path, |line| {
        records.extend(serde_json::from_slice::<Value>(line).ok());
        records.len() < limit
    })?;
    Ok(records)
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    fn messages(self, records: &[Value]) -> Vec<Message> {
        match self {
            Self::Claude => claude::messages(records),
            Self::Codex => codex::messages(records),
        }
    }

    /// The agent's stored conversations, those of the current project first, then newest first.
    pub fn list(self, config: &Config) -> Vec<Foreign> {
        let (variable, home, folder, depth) = match self {
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude", "projects", 1),
            Self::Codex => ("CODEX_HOME", ".codex", "sessions", 3),
        };
        let root = config.paths.resolve(&config.paths.home, config.env.get(variable).unwrap_or(home)).join(folder);
        let describe = |(path, modified, _): (PathBuf, _, _)| {
            let records = records(&path, HEAD_RECORDS).ok()?;
            let cwd = records.iter().find_map(|record| record["cwd"].as_str().or(record["payload"]["cwd"].as_str()));
            let prompt = self.messages(&records).into_iter().find(|message| matches!(message, Message::User(_)))?;
            Some(Foreign {
                path,
                modified,
                cwd: cwd.unwrap_or_default().into(),
                first_prompt: text_of(prompt.content()),
            })
        };
        let mut found: Vec<_> = listing::files(&root, depth).into_iter().filter_map(describe).collect();
        found.sort_by_key(|foreign| foreign.cwd != config.cwd);
        found
    }

    pub fn import(self, path: &Path, location: &Location, secrets: &omp_core::secrets::Secrets) -> Result<Log> {
        let messages = self.messages(&records(path, usize::MAX)?);
        if messages.is_empty() {
            bail!("{} holds no {} conversation", path.display(), self.name());
        }
        let (mut log, mut tool_names) = (Log::new(location, Some(path.display().to_string())), HashMap::new());
        for mut message in messages {
            match &mut message {
                Message::Assistant(reply) => {
                    tool_names.extend(reply.tool_calls().map(|call| (call.id.clone(), call.name.clone())))
                }
                Message::ToolResult(result) => {
                    result.tool_name = tool_names.remove(&result.tool_call_id).unwrap_or_default()
                }
                _ => {}
            }
            secrets.mask_message(&mut message);
            log.append(Body::of(Arc::new(message)));
        }
        log.save()?;
        Ok(log)
    }
}

/// Adds `message`, joining it to the reply before it if both are the model's: other agents store one reply in pieces.
fn push_joined(messages: &mut Vec<Message>, message: Message) {
    match (messages.last_mut(), message) {
        (Some(Message::Assistant(reply)), Message::Assistant(more)) => {
            reply.content.extend(more.content);
            reply.stop_reason = more.stop_reason;
        }
        (_, message) => messages.push(message),
    }
}

/// Version 1 has no ids, so nothing can be appended to it: its entries go on in a new session.
pub(crate) fn from_version_one(path: &Path, location: &Location) -> Result<Log> {
    let mut log = Log::new(location, Some(listing::read_head(path)?.header.id));
    let mut ids = Vec::<String>::new();
    for mut record in records(path, usize::MAX)?.into_iter().filter(Value::is_object) {
        if let Some(id) = record["firstKeptEntryIndex"].as_u64().and_then(|index| ids.get(index as usize)) {
            record["firstKeptEntryId"] = id.as_str().into();
        }
        ids.push(match serde_json::from_value(record) {
            Ok(Body::Unknown) | Err(_) => String::new(),
            Ok(body) => log.append(body),
        });
    }
    log.save()?;
    log.replayed()
}
