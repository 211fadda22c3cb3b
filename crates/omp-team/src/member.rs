//! One agent of a team: what it was asked, how far it is, and the messages that wait for it.

use omp_agent::Session;
use omp_core::{Message, Usage, text};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{
    path::PathBuf,
    sync::{Arc, Weak},
};
use tokio_util::sync::CancellationToken;

const MAX_INBOX: usize = 1000;

/// What a subagent is to do. It is logged, so that a later run can revive the agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Assignment {
    pub name: String,
    pub agent: String,
    #[serde(alias = "assignment", alias = "prompt")]
    pub task: String,
    pub context: String,
    pub model: String,
    pub output_schema: Value,
    pub isolated: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Pending,
    Running,
    Completed,
    Failed,
    Aborted,
}

impl Stage {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }

    pub fn name(self) -> &'static str {
        ["pending", "running", "completed", "failed", "aborted"][self as usize]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub stage: Stage,
    pub usage: Usage,
    pub requests: u64,
    pub tool_calls: u64,
    /// The call that it is making, or made last.
    pub activity: String,
    pub file: Option<PathBuf>,
    pub updated_ms: i64,
}

pub struct Member {
    pub id: String,
    pub index: usize,
    pub(crate) assignment: Assignment,
    /// Where its definition comes from: `bundled`, `user` or `project`.
    pub(crate) source: &'static str,
    /// Who started it; nobody for the main agent.
    pub(crate) parent: Option<Arc<Member>>,
    pub(crate) call_id: String,
    pub(crate) state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub progress: Progress,
    pub session: Weak<Session>,
    /// The log of a finished agent whose session has no file.
    pub parked: Option<omp_session::Log>,
    pub cancel: CancellationToken,
    /// Messages from peers, and the results of finished subagents.
    pub inbox: Vec<String>,
}

impl Member {
    pub fn progress(&self) -> Progress {
        self.state.lock().progress.clone()
    }

    pub(crate) fn stage(&self) -> Stage {
        self.state.lock().progress.stage
    }

    pub(crate) fn depth(&self) -> usize {
        self.parent.as_ref().map_or(0, |parent| parent.depth() + 1)
    }

    pub(crate) fn is_child_of(&self, other: &Member) -> bool {
        self.parent.as_ref().is_some_and(|parent| parent.id == other.id)
    }

    pub(crate) fn session(&self) -> Option<Arc<Session>> {
        self.state.lock().session.upgrade()
    }

    pub(crate) fn stop(&self) {
        self.state.lock().cancel.cancel();
    }

    pub(crate) fn receive(&self, letter: String) -> anyhow::Result<()> {
        let inbox = &mut self.state.lock().inbox;
        anyhow::ensure!(inbox.len() < MAX_INBOX, "{} has {MAX_INBOX} unread messages", self.id);
        inbox.push(letter);
        Ok(())
    }

    /// Takes the waiting letters, as one text.
    pub(crate) fn take_letters(&self) -> Option<String> {
        Some(std::mem::take(&mut self.state.lock().inbox).join("\n\n")).filter(|text| !text.is_empty())
    }

    pub(crate) fn take_mail(&self) -> Option<Message> {
        self.take_letters().map(|text| Message::reminder("hub", text))
    }

    /// The agent's messages, from its session or else its log.
    pub(crate) fn messages(&self, blobs: &std::path::Path) -> anyhow::Result<Vec<Arc<Message>>> {
        if let Some(session) = self.session() {
            return Ok(session.messages());
        }
        let state = self.state.lock();
        Ok(match (&state.parked, &state.progress.file) {
            (Some(log), _) => log.branch().messages(),
            (None, Some(file)) => omp_session::Log::read(file, blobs)?.branch().messages(),
            (None, None) => Vec::new(),
        })
    }

    /// `running · 12 calls · $0.03 · read src/a.rs`
    pub(crate) fn summary(&self) -> String {
        let progress = self.progress();
        let doing = if progress.stage == Stage::Running && !progress.activity.is_empty() {
            &progress.activity
        } else {
            &self.assignment.task
        };
        let calls = text::count(progress.tool_calls as usize, "call");
        format!(
            "{} · {calls} · ${:.2} · {}",
            progress.stage.name(),
            progress.usage.cost.total,
            text::one_line(doing, 60)
        )
    }

    /// The agent as the RPC protocol describes it.
    pub fn snapshot(&self) -> Value {
        let (progress, task) = (self.progress(), &self.assignment.task);
        let mut snapshot = json!({
            "id": self.id, "index": self.index, "agent": self.assignment.agent, "agentSource": self.source,
            "status": progress.stage, "task": task, "assignment": task, "description": text::one_line(task, 60),
            "parentToolCallId": self.call_id, "lastUpdate": progress.updated_ms,
        });
        progress.file.iter().for_each(|file| snapshot["sessionFile"] = json!(file));
        let mut detail = snapshot.clone();
        let figures = json!({
            "currentTool": progress.activity.split(' ').next(), "recentTools": [], "recentOutput": [], "toolCount": progress.tool_calls,
            "requests": progress.requests, "tokens": progress.usage.total_tokens, "cost": progress.usage.cost.total,
        });
        figures.as_object().into_iter().flatten().for_each(|(key, value)| detail[key] = value.clone());
        snapshot["progress"] = detail;
        snapshot
    }
}
