//! The editor as one session sees it: what it is shown, and the files that it holds.

use crate::{acp, calls, stdio::Backlog};
use agent_client_protocol::{Client, Error, ErrorCode, JsonRpcRequest, v1::ConnectionTo};
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_core::{ToolOutput, files::Buffers};
use parking_lot::Mutex;
use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};
use tokio::sync::{mpsc, oneshot};

/// What the sessions of a connection share.
pub struct Link {
    pub connection: ConnectionTo<Client>,
    pub capabilities: acp::ClientCapabilities,
    pub backlog: Backlog,
}

pub struct Editor {
    pub session_id: acp::SessionId,
    pub link: Link,
    waiters: mpsc::UnboundedSender<oneshot::Sender<()>>,
    /// The tool calls that the editor shows as unfinished, each with its terminal if it has one.
    running: Mutex<HashMap<String, Option<acp::TerminalId>>>,
    /// Files given to the editor, which need not have saved them.
    written: Mutex<HashSet<PathBuf>>,
}

impl Editor {
    pub fn new(session_id: acp::SessionId, link: Link, waiters: mpsc::UnboundedSender<oneshot::Sender<()>>) -> Self {
        Self { session_id, link, waiters, running: Mutex::default(), written: Mutex::default() }
    }

    pub fn update(&self, update: acp::SessionUpdate) {
        let notification = acp::SessionNotification::new(self.session_id.clone(), update);
        if self.link.connection.send_notification(notification).is_ok() {
            self.link.backlog.add();
        }
    }

    /// Dropping the future withdraws the request.
    pub async fn request<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response, Error> {
        self.link.connection.send_request(request).block_task().await
    }

    /// Waits until the session's events so far are sent, so that what is sent next does not overtake them.
    pub async fn caught_up(&self) {
        let (waiter, sent) = oneshot::channel();
        // Both fail only when the session is closed and has nothing more to send.
        let _ = self.waiters.send(waiter);
        let _ = sent.await;
    }

    pub fn is_running(&self, call_id: &str) -> bool {
        self.running.lock().contains_key(call_id)
    }

    pub fn start_call(&self, call: acp::ToolCall) {
        self.running.lock().insert(call.tool_call_id.to_string(), None);
        self.update(acp::SessionUpdate::ToolCall(call));
    }

    pub fn update_call(&self, call_id: &str, fields: acp::ToolCallUpdateFields) {
        self.update(acp::SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(call_id.to_owned(), fields)));
    }

    /// Lets a terminal stand for the call's output.
    pub fn show_terminal(&self, call_id: &str, terminal: &acp::TerminalId) {
        self.running.lock().insert(call_id.to_owned(), Some(terminal.clone()));
        let content = vec![acp::ToolCallContent::Terminal(acp::Terminal::new(terminal.clone()))];
        self.update_call(call_id, acp::ToolCallUpdateFields::new().content(content));
    }

    pub fn show_output(&self, call_id: &str, so_far: &ToolOutput) {
        if matches!(self.running.lock().get(call_id), Some(None)) {
            self.update_call(call_id, acp::ToolCallUpdateFields::new().content(calls::content(so_far)));
        }
    }

    pub fn end_call(&self, call_id: &str, output: &ToolOutput) {
        let Some(terminal) = self.running.lock().remove(call_id) else { return };
        let status = if output.is_error { acp::ToolCallStatus::Failed } else { acp::ToolCallStatus::Completed };
        let mut fields = acp::ToolCallUpdateFields::new().status(status);
        match terminal {
            Some(_) => fields.raw_output = serde_json::to_value(output).ok(),
            None => fields.content = Some(calls::content(output)),
        }
        if !output.changes.is_empty() {
            fields.locations = Some(output.changes.iter().map(calls::first_change).collect());
        }
        self.update_call(call_id, fields);
    }
}

#[async_trait]
impl Buffers for Editor {
    async fn read(&self, path: &Path) -> Option<String> {
        // Editors disagree on how to say that a file does not exist, so they are not asked.
        let exists = path.exists() || self.written.lock().contains(path);
        if !self.link.capabilities.fs.read_text_file || !exists {
            return None;
        }
        let read = self.request(acp::ReadTextFileRequest::new(self.session_id.clone(), path)).await;
        read.ok().map(|file| file.content)
    }

    async fn write(&self, path: &Path, text: &str) -> Result<bool> {
        if !self.link.capabilities.fs.write_text_file {
            return Ok(false);
        }
        match self.request(acp::WriteTextFileRequest::new(self.session_id.clone(), path, text)).await {
            Ok(_) => {
                self.written.lock().insert(path.to_owned());
                Ok(true)
            }
            // The file is outside what the editor has open.
            Err(error) if error.code == ErrorCode::RESOURCE_NOT_FOUND => Ok(false),
            Err(error) => bail!("The editor did not write {}: {error}", path.display()),
        }
    }
}
