//! What the entries from the root to the leaf add up to.

use crate::{Body, Entry, PRUNED, SIDE_USAGE, TODO_EDIT};
use omp_core::{Content, Message, ThinkingLevel, Usage};
use serde::Deserialize;
use serde_json::Value;
use std::{collections::HashMap, sync::Arc};

/// The tool whose state is the `details` of its last result.
pub(crate) const TODO_TOOL: &str = "todo";
const DROPPED_OUTPUT: &str = "[Old output was dropped to save room. Run the call again if you need it.]";

#[derive(Clone, Debug)]
pub struct Item {
    pub entry_id: String,
    pub message: Arc<Message>,
}

#[derive(Debug, Default)]
pub struct Branch {
    /// The live context: the last summary, if there is one, and what follows it.
    pub items: Vec<Item>,
    /// The selector of the model last chosen.
    pub model: Option<String>,
    pub thinking: Option<ThinkingLevel>,
    /// What the branch has spent, compacted parts too.
    pub usage: Usage,
    /// Replies from this index on saw the context as it is now, so their token counts hold for it.
    pub measured_from: usize,
    /// The `details` of the last compaction.
    pub compaction_details: Value,
    pub todo: Option<Value>,
    /// The data of the last custom entry of each type.
    pub custom: HashMap<String, Value>,
    pub fired_rules: Vec<String>,
    /// Entries without a message, each with the number of items before it: a compaction may name one as its first.
    silent: Vec<(String, usize)>,
}

impl Item {
    /// Whether pruning would replace this message. Short results cost less than the note that would stand for them.
    pub fn is_prunable(&self) -> bool {
        let is_bulky = |block: &Content| block.as_text().is_none_or(|text| text.len() > 600);
        matches!(&*self.message, Message::ToolResult(result) if result.tool_name != TODO_TOOL && result.content.iter().any(is_bulky))
    }
}

impl Branch {
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.items.iter().map(|item| item.message.clone()).collect()
    }

    /// The selector of the model to go on with: the one last chosen, else the one that last answered.
    pub fn last_model(&self) -> Option<String> {
        self.model.clone().or_else(|| {
            let reply = self.items.iter().rev().find_map(|item| item.message.as_assistant())?;
            (!reply.model.is_empty()).then(|| format!("{}/{}", reply.provider, reply.model))
        })
    }

    pub(crate) fn apply(&mut self, entry: &Entry) {
        let item = entry.body.message().map(|message| Item { entry_id: entry.id.clone(), message });
        match &entry.body {
            Body::Compaction { first_kept_entry_id, details, .. } => {
                let kept_from = self.position(first_kept_entry_id).unwrap_or(self.items.len());
                // A result that is kept brings its call along, or no provider would take it.
                let is_result = |index: usize| {
                    self.items.get(index).is_some_and(|item| matches!(*item.message, Message::ToolResult(_)))
                };
                let kept_from = (0..=kept_from).rfind(|index| !is_result(*index)).unwrap_or(kept_from);
                self.items.drain(..kept_from);
                self.items.retain(|item| !matches!(*item.message, Message::CompactionSummary(_)));
                self.items.splice(..0, item);
                self.compaction_details = details.clone();
                self.silent
                    .retain_mut(|(_, index)| index.checked_sub(kept_from).map(|kept| *index = kept + 1).is_some());
                self.measured_from = self.items.len();
                return;
            }
            Body::ResetBoundary => (self.items, self.silent, self.measured_from) = (Vec::new(), Vec::new(), 0),
            Body::Message { message } => match &**message {
                Message::Assistant(reply) => self.usage += reply.usage,
                Message::ToolResult(result) if result.tool_name == TODO_TOOL && !result.is_error => {
                    self.todo = Some(result.details.clone());
                }
                _ => {}
            },
            Body::ModelChange { model, role } if role.as_deref() != Some("fallback") => {
                self.model = Some(model.clone())
            }
            Body::ThinkingLevelChange { thinking_level } => {
                self.thinking = thinking_level.as_deref().and_then(|level| level.parse().ok());
            }
            Body::TtsrInjection { injected_rules } => self.fired_rules.extend_from_slice(injected_rules),
            Body::Custom { custom_type, data } => match custom_type.as_str() {
                PRUNED => self.prune(data["through"].as_str().unwrap_or_default()),
                SIDE_USAGE => self.usage += Usage::deserialize(&data["usage"]).unwrap_or_default(),
                TODO_EDIT => self.todo = Some(data.clone()),
                _ => drop(self.custom.insert(custom_type.clone(), data.clone())),
            },
            _ => {}
        }
        match item {
            Some(item) => self.items.push(item),
            None => self.silent.push((entry.id.clone(), self.items.len())),
        }
    }

    fn position(&self, entry_id: &str) -> Option<usize> {
        let silent =
            || self.silent.iter().find(|(id, _)| id == entry_id).map(|(_, index)| (*index).min(self.items.len()));
        self.items.iter().position(|item| item.entry_id == entry_id).or_else(silent)
    }

    fn prune(&mut self, through: &str) {
        let Some(last) = self.items.iter().rposition(|item| item.entry_id == through) else { return };
        for item in self.items[..=last].iter_mut().filter(|item| item.is_prunable()) {
            if let Message::ToolResult(result) = Arc::make_mut(&mut item.message) {
                (result.content, result.details) = (vec![Content::text(DROPPED_OUTPUT)], Value::Null);
            }
        }
        self.measured_from = self.items.len();
    }
}
