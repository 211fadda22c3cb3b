//! What survives a compaction word for word, whatever the model puts into its summary.

use crate::{Session, gate};
use omp_core::{Message, StopReason, message::text_of, text};
use omp_session::Item;
use serde::{Deserialize, Serialize};
use std::fmt;

const MAX_FILES: usize = 50;

/// Stored as the compaction's details, so that the next one can carry it further.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Carried {
    read_files: Vec<String>,
    modified_files: Vec<String>,
    /// What the user has said since the last final answer, as far as the summary replaces it.
    #[serde(skip_serializing_if = "Option::is_none")]
    latest_request: Option<String>,
    #[serde(skip)]
    open_todos: Vec<String>,
}

fn note(files: &mut Vec<String>, file: String) {
    files.retain(|known| *known != file);
    files.push(file);
    files.drain(..files.len().saturating_sub(MAX_FILES));
}

impl Carried {
    pub fn gather(session: &Session, old: &[Item], kept: &[Item]) -> Self {
        let mut carried =
            session.with_log(|log| Self::deserialize(&log.branch().compaction_details)).unwrap_or_default();
        let (workspace, request_bytes) =
            (session.workspace(), (session.model_facts().context_window as usize * 2 / 3).min(16_000));
        let mut is_answered = false;
        for (index, item) in old.iter().chain(kept).enumerate() {
            match &*item.message {
                Message::Assistant(reply) => is_answered = reply.stop_reason == StopReason::Stop,
                Message::User(prompt) => {
                    // A message in the middle of a task steers it, and does not replace it.
                    let task = carried.latest_request.take().filter(|_| !is_answered);
                    let said: Vec<_> =
                        task.into_iter().chain((index < old.len()).then(|| text_of(&prompt.content))).collect();
                    carried.latest_request =
                        (!said.is_empty()).then(|| text::elide(&said.join("\n\n"), request_bytes).into_owned());
                    is_answered = false;
                }
                _ => {}
            }
        }
        for item in old {
            for (name, args) in
                item.message.as_assistant().into_iter().flat_map(|reply| reply.tool_calls()).map(gate::unwrap_dispatch)
            {
                if let ("read", Some(path)) = (name.as_str(), args["path"].as_str()) {
                    note(&mut carried.read_files, path.to_owned());
                }
                for path in
                    session.find_tool(&name).map(|tool| tool.access(&args, workspace).writes).unwrap_or_default()
                {
                    note(&mut carried.modified_files, workspace.display(&path));
                }
            }
        }
        let todo = session.todo().unwrap_or_default();
        let tasks =
            todo["phases"].as_array().into_iter().flatten().flat_map(|phase| phase["tasks"].as_array()).flatten();
        let tasks = tasks.filter_map(|task| task["content"].as_str().zip(task["status"].as_str()));
        let open = tasks.filter(|(_, status)| !["completed", "abandoned"].contains(status));
        carried.open_todos = open.map(|(content, status)| format!("- {content} ({status})")).collect();
        carried
    }
}

impl fmt::Display for Carried {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sections = [
            ("Files changed", self.modified_files.join(", ")),
            ("Files read", self.read_files.join(", ")),
            ("Open todos", self.open_todos.join("\n")),
            ("The user's latest request", self.latest_request.clone().unwrap_or_default()),
        ];
        sections
            .iter()
            .filter(|(_, body)| !body.is_empty())
            .try_for_each(|(title, body)| write!(f, "\n\n## {title}\n{body}"))
    }
}
