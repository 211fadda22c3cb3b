//! The session as its tools see it.

use super::Session;
use async_trait::async_trait;
use omp_core::{Message, ToolOutput, Ui, id, model::ModelFacts, tool::ToolHost};
use serde_json::Value;
use std::{path::PathBuf, sync::Arc};
use tokio_util::sync::CancellationToken;

#[async_trait]
impl ToolHost for Session {
    fn session_id(&self) -> String {
        self.with_log(|log| log.id().to_owned())
    }

    fn session_file(&self) -> Option<PathBuf> {
        self.with_log(|log| log.path().map(PathBuf::from))
    }

    fn model(&self) -> ModelFacts {
        self.model_facts()
    }

    fn ui(&self) -> Arc<dyn Ui> {
        Session::ui(self)
    }

    fn last_details(&self, tool: &str) -> Option<Value> {
        if tool == "todo" {
            return self.todo();
        }
        self.messages().iter().rev().find_map(|message| match &**message {
            Message::ToolResult(result) if result.tool_name == tool && !result.is_error => Some(result.details.clone()),
            _ => None,
        })
    }

    fn tell(&self, message: Message) {
        self.wake(message);
    }

    async fn call_tool(&self, name: &str, args: Value, cancel: CancellationToken) -> ToolOutput {
        crate::gate::pass(self, &format!("call_{}", id::random_hex(8)), name, args, &cancel).await
    }
}
