//! `retain`, `recall` and `reflect`.

use crate::{backend::Note, memory::Memory};
use anyhow::Result;
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    tool::{Access, Exposure, Tier, parse_args},
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;

#[derive(Clone, Copy)]
enum Verb {
    Retain,
    Recall,
    Reflect,
}

struct MemoryTool {
    verb: Verb,
    memory: Arc<Memory>,
}

#[derive(Deserialize)]
struct Question {
    query: String,
    context: Option<String>,
}

pub fn all(memory: &Arc<Memory>) -> Vec<Arc<dyn Tool>> {
    let tool = |verb| Arc::new(MemoryTool { verb, memory: memory.clone() }) as Arc<dyn Tool>;
    [Verb::Retain, Verb::Recall, Verb::Reflect].into_iter().map(tool).collect()
}

/// Also takes one item without the list around it, and plain strings as items.
fn notes_in(args: Value) -> Result<Vec<Note>> {
    let items = match args.get("items").cloned().unwrap_or(args) {
        Value::Array(items) => items,
        item => vec![item],
    };
    items.into_iter().map(|item| parse_args(if item.is_string() { json!({ "content": item }) } else { item })).collect()
}

#[async_trait]
impl Tool for MemoryTool {
    fn name(&self) -> &str {
        match self.verb {
            Verb::Retain => "retain",
            Verb::Recall => "recall",
            Verb::Reflect => "reflect",
        }
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let object = |required: &str, properties: Value| json!({ "type": "object", "properties": properties, "required": [required] });
        let string = json!({ "type": "string" });
        let (description, parameters) = match self.verb {
            Verb::Retain => {
                let item = object("content", json!({ "content": string, "context": string }));
                (
                    "Store lasting facts for later sessions. Use it for preferences, decisions and hard-won lessons, \
                     not for passing state. Each `content` must be clear on its own; `context` says where it is from.",
                    object("items", json!({ "items": { "type": "array", "items": item } })),
                )
            }
            Verb::Recall => (
                "Search memories of earlier sessions. They may be out of date. Read a result's `memory://` URL for \
                 all of it.",
                object("query", json!({ "query": string })),
            ),
            Verb::Reflect => (
                "Ask a question across all memories. Returns an answer, or the memories to draw it from. `context` \
                 says why you ask.",
                object("query", json!({ "query": string, "context": string })),
            ),
        };
        ToolSpec::new(self.name(), description, parameters)
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, args: Value, _: &ToolContext) -> Result<ToolOutput> {
        let answer = match self.verb {
            Verb::Retain => {
                let notes = notes_in(args)?;
                self.memory.retain(notes).await?
            }
            Verb::Recall => {
                let question: Question = parse_args(args)?;
                self.memory.recall(&question.query).await?
            }
            Verb::Reflect => {
                let Question { query, context } = parse_args(args)?;
                let question = format!("{query}\n\n{}", context.unwrap_or_default());
                self.memory.reflect(&question).await?
            }
        };
        Ok(ToolOutput::text(answer))
    }
}
