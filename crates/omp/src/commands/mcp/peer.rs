//! The client at the other end of `omp mcp serve`: frames to it, and questions for its user.

use anyhow::Result;
use async_trait::async_trait;
use omp_core::{
    Ui, id,
    ui::{Input, Select, Selection},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    sync::atomic::{AtomicBool, Ordering},
};
use tokio::{
    io::AsyncWriteExt,
    sync::{mpsc, oneshot},
};

/// Writes frames until `Null` or until the reader has gone.
pub async fn write_frames(mut frames: mpsc::Receiver<Value>) -> Result<()> {
    let mut stdout = tokio::io::stdout();
    while let Some(mut frame) = frames.recv().await.filter(Value::is_object) {
        frame["jsonrpc"] = json!("2.0");
        stdout.write_all(format!("{frame}\n").as_bytes()).await?;
        stdout.flush().await?;
    }
    Ok(())
}

pub struct Peer {
    pub frames: mpsc::Sender<Value>,
    /// Whether the client has said that it can put a form to its user.
    pub can_ask: AtomicBool,
    questions: Mutex<HashMap<String, oneshot::Sender<Value>>>,
}

/// Takes back a question whose call was cancelled.
struct Question<'a>(&'a Peer, String);

impl Drop for Question<'_> {
    fn drop(&mut self) {
        if self.0.questions.lock().remove(&self.1).is_some() {
            let _ = self
                .0
                .frames
                .try_send(json!({ "method": "notifications/cancelled", "params": { "requestId": self.1 } }));
        }
    }
}

impl Peer {
    pub fn new(frames: mpsc::Sender<Value>) -> Self {
        Self { frames, can_ask: AtomicBool::new(false), questions: Mutex::default() }
    }

    pub async fn send(&self, frame: Value) {
        // When the writer has ended, so does the server.
        let _ = self.frames.send(frame).await;
    }

    pub async fn refuse(&self, id: &Value, code: i32, message: &str) {
        self.send(json!({ "id": id, "error": { "code": code, "message": message } })).await;
    }

    pub fn take_answer(&self, frame: &Value) {
        let asker = self.questions.lock().remove(frame["id"].as_str().unwrap_or_default());
        if let Some(asker) = asker {
            let _ = asker.send(frame["result"].clone());
        }
    }

    /// Nobody is left to answer.
    pub fn hang_up(&self) {
        self.can_ask.store(false, Ordering::Relaxed);
        self.questions.lock().clear();
    }

    async fn ask(&self, message: &str, field: Value) -> Option<Value> {
        if !self.is_interactive() {
            return None;
        }
        let (question, (asker, answer)) = (Question(self, id::random_hex(8)), oneshot::channel());
        self.questions.lock().insert(question.1.clone(), asker);
        let schema = json!({ "type": "object", "properties": { "answer": field }, "required": ["answer"] });
        let params = json!({ "message": message.trim(), "requestedSchema": schema });
        self.send(json!({ "id": question.1, "method": "elicitation/create", "params": params })).await;
        let result: Value = answer.await.ok()?;
        (result["action"] == "accept").then(|| result["content"]["answer"].clone())
    }
}

#[async_trait]
impl Ui for Peer {
    fn is_interactive(&self) -> bool {
        self.can_ask.load(Ordering::Relaxed)
    }

    async fn select(&self, select: Select) -> Option<Selection> {
        let labels: Vec<_> = select.choices.iter().map(|choice| choice.label.as_str()).collect();
        let one = json!({ "type": "string", "enum": labels });
        let field = if select.multiple { json!({ "type": "array", "items": one }) } else { one };
        let answers = match self.ask(&format!("{}\n{}", select.title, select.body), field).await? {
            Value::Array(answers) => answers,
            answer => vec![answer],
        };
        let picked = answers.iter().map(|answer| labels.iter().position(|label| answer.as_str() == Some(*label)));
        Some(Selection { picked: picked.collect::<Option<Vec<_>>>()?, action: None })
    }

    async fn input(&self, input: Input) -> Option<String> {
        // The protocol forbids asking for secrets in a form.
        if input.secret {
            return None;
        }
        let answer = self.ask(&input.title, json!({ "type": "string", "default": input.initial })).await?;
        answer.as_str().map(str::to_owned)
    }
}
