//! The session as its tools see it.

use super::Session;
use crate::gate;
use async_trait::async_trait;
use omp_core::{Message, Tool, ToolOutput, Ui, id, model::ModelFacts, tool::ToolHost};
use serde_json::Value;
use std::{path::PathBuf, sync::Arc};
use tokio_util::sync::CancellationToken;

fn call_id() -> String {
    format!("call_{}", id::random_hex(8))
}

impl Session {
    /// Runs a tool that the model is not offered, through the gate.
    pub async fn run_tool(&self, tool: Arc<dyn Tool>, args: Value, cancel: &CancellationToken) -> ToolOutput {
        gate::pass(self, &call_id(), Ok(tool), args, cancel).await
    }

    /// [`ToolHost::call_tool`], for a result that is shown or sent on.
    pub async fn call_masked(&self, name: &str, args: Value, cancel: CancellationToken) -> ToolOutput {
        let mut output = self.call_tool(name, args, cancel).await;
        gate::mask(self, &mut output);
        output
    }
}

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

    fn task_list(&self) -> Option<Value> {
        self.todo()
    }

    fn last_result_line(&self, prefix: &str) -> Option<String> {
        let messages = self.messages();
        let results = messages.iter().filter(|message| matches!(***message, Message::ToolResult(_)));
        let texts = results.flat_map(|result| result.content()).filter_map(omp_core::Content::as_text);
        texts
            .filter(|text| text.contains(prefix))
            .flat_map(str::lines)
            .rfind(|line| line.starts_with(prefix))
            .map(str::to_owned)
    }

    fn count_spending(&self, reply: &omp_core::AssistantMessage) {
        self.budget.add(reply.usage);
        self.record_spending(reply);
    }

    fn tell(&self, message: Message) {
        self.wake(message);
    }

    async fn call_tool(&self, name: &str, args: Value, cancel: CancellationToken) -> ToolOutput {
        gate::pass(self, &call_id(), gate::find(self, name), args, &cancel).await
    }
}
