//! One program under one debug adapter.

use super::breakpoints::Breakpoints;
use crate::connection::{Connection, Peer, Process};
use anyhow::{Context, Result, bail, ensure};
use omp_core::{
    json::{items, string},
    process::Group,
    text,
};
use parking_lot::Mutex;
use rustix::process::{Pid, getsid};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

const KEPT_OUTPUT_BYTES: usize = 128 << 10;
const DISCONNECT_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub enum Phase {
    #[default]
    Running,
    /// With the body of the `stopped` event.
    Stopped(Value),
    Ended,
}

#[derive(Default)]
struct State {
    is_initialized: bool,
    phase: Phase,
    has_stopped: bool,
    exit_code: Option<i64>,
    output: String,
    /// How many bytes at the end of the output the model has not seen, those that were dropped too.
    unread: usize,
    /// Adapters give the program a process group of its own, which must end with them.
    debuggee: Option<Group>,
}

pub struct Session {
    pub adapter: String,
    is_attached: bool,
    connection: Arc<Connection>,
    state: Arc<Mutex<State>>,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.connection.close("was stopped");
        self.state.lock().debuggee = None;
    }
}

/// The group of the process `id`, if that descends from the adapter. A remote program's id means nothing here.
fn group_of(id: &Value, adapter: Option<i32>) -> Option<Group> {
    let id = i32::try_from(id.as_i64()?).ok().filter(|id| *id > 0)?;
    let session = getsid(Some(Pid::from_raw(id)?)).ok()?;
    if Some(session.as_raw_nonzero().get()) == adapter { Group::adopt(id.unsigned_abs()) } else { None }
}

impl State {
    fn note(&mut self, event: &str, body: &Value, adapter: Option<i32>) {
        match event {
            "initialized" => self.is_initialized = true,
            "stopped" => {
                // lldb-dap calls the signal with which it takes hold of a program an exception.
                let is_entry =
                    !std::mem::replace(&mut self.has_stopped, true) && body["description"] == "signal SIGSTOP";
                let entry = || json!({"reason": "entry", "threadId": body["threadId"]});
                self.phase = Phase::Stopped(if is_entry { entry() } else { body.clone() });
            }
            "process" => self.debuggee = group_of(&body["systemProcessId"], adapter),
            "exited" => self.exit_code = body["exitCode"].as_i64(),
            "terminated" => (self.phase, self.debuggee) = (Phase::Ended, None),
            "output" if body["category"] != "telemetry" => {
                self.output.push_str(string(&body["output"]));
                self.unread += string(&body["output"]).len();
                if self.output.len() > KEPT_OUTPUT_BYTES * 2 {
                    self.output = text::tail(&self.output, KEPT_OUTPUT_BYTES).to_owned();
                }
            }
            _ => {}
        }
    }
}

impl Session {
    pub fn new(peer: Peer, is_attached: bool) -> Self {
        let (adapter, adapter_id) = (peer.name.clone(), peer.process.as_ref().map(Process::id));
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let connection = Connection::open(peer, move |connection, message| match message["type"].as_str() {
            Some("event") => shared.lock().note(string(&message["event"]), &message["body"], adapter_id),
            Some("request") => connection.send(&json!({
                "seq": 0, "type": "response", "request_seq": message["seq"], "command": message["command"],
                "success": false, "message": "not supported",
            })),
            _ => {
                let id = message["request_seq"].as_u64();
                connection.deliver(id, message);
            }
        });
        Self { adapter, is_attached, connection, state }
    }

    pub async fn request(&self, command: &str, arguments: Value) -> Result<Value> {
        let request = json!({"type": "request", "command": command, "arguments": arguments});
        let mut answer = self.connection.ask("seq", request).await?;
        if answer["success"] != true {
            let reason = answer["body"]["error"]["format"].as_str().unwrap_or(string(&answer["message"]));
            bail!("{} refused {command}: {}", self.adapter, reason.trim_end());
        }
        Ok(answer["body"].take())
    }

    /// Launches or attaches, with the breakpoints in place before the program runs.
    pub async fn begin(&self, arguments: Value, breakpoints: &Breakpoints) -> Result<()> {
        let hello = json!({
            "clientID": "omp", "adapterID": self.adapter, "pathFormat": "path",
            "linesStartAt1": true, "columnsStartAt1": true, "supportsVariableType": true,
        });
        let capabilities = self.request("initialize", hello).await?;
        let configure = async {
            self.connection.until(|| self.state.lock().is_initialized.then_some(())).await?;
            breakpoints.send_all(self).await?;
            let usual =
                items(&capabilities["exceptionBreakpointFilters"]).iter().filter(|kind| kind["default"] == true);
            let filters: Vec<Value> = usual.map(|kind| kind["filter"].clone()).collect();
            if !filters.is_empty() {
                self.request("setExceptionBreakpoints", json!({"filters": filters})).await?;
            }
            if capabilities["supportsConfigurationDoneRequest"] == true {
                self.request("configurationDone", json!({})).await?;
            }
            anyhow::Ok(())
        };
        // Some adapters answer this before they can be configured, others only afterwards.
        let start = self.request(if self.is_attached { "attach" } else { "launch" }, arguments);
        futures_util::future::try_join(start, configure).await.map(drop)
    }

    pub fn phase(&self) -> Phase {
        self.state.lock().phase.clone()
    }

    /// Whether the program or its adapter has gone.
    pub fn is_over(&self) -> bool {
        matches!(self.phase(), Phase::Ended) || self.connection.check().is_err()
    }

    pub fn exit_code(&self) -> Option<i64> {
        self.state.lock().exit_code
    }

    /// Waits at most `limit` for the program to stop or end.
    pub async fn settle(&self, limit: Duration) -> Result<()> {
        let settled = self.connection.until(|| (!matches!(self.phase(), Phase::Running)).then_some(()));
        tokio::time::timeout(limit, settled).await.unwrap_or(Ok(()))
    }

    /// Sends a command that lets a stopped program run.
    pub async fn resume(&self, command: &str, thread: i64) -> Result<()> {
        // The next stop can be heard of before the answer.
        let before = std::mem::take(&mut self.state.lock().phase);
        let resumed = self.request(command, json!({"threadId": thread})).await;
        let mut state = self.state.lock();
        if resumed.is_err() && matches!(state.phase, Phase::Running) {
            state.phase = before;
        }
        resumed.map(drop)
    }

    /// The thread that stopped, or else the first.
    pub async fn current_thread(&self) -> Result<i64> {
        if let Phase::Stopped(stop) = self.phase()
            && let Some(thread) = stop["threadId"].as_i64()
        {
            return Ok(thread);
        }
        self.request("threads", json!({})).await?["threads"][0]["id"].as_i64().context("The program has no thread")
    }

    pub fn ensure_stopped(&self) -> Result<()> {
        let phase = self.phase();
        ensure!(!matches!(phase, Phase::Ended), "The program has ended. Launch it again.");
        ensure!(!matches!(phase, Phase::Running), "The program is running. Use pause, or continue to wait for it.");
        Ok(())
    }

    pub async fn frames(&self, thread: i64, levels: usize) -> Result<Vec<Value>> {
        self.ensure_stopped()?;
        let trace = self.request("stackTrace", json!({"threadId": thread, "levels": levels})).await?;
        Ok(items(&trace["stackFrames"]).iter().take(levels).cloned().collect())
    }

    /// The end of the output in at most `bytes` bytes: of all of it, or of what is new.
    pub fn take_output(&self, only_new: bool, bytes: usize) -> String {
        let mut state = self.state.lock();
        let unread = std::mem::take(&mut state.unread);
        let wanted = if only_new { unread } else { state.output.len() };
        let shown = omp_tools::plain_text(text::tail(&state.output, wanted.min(bytes)).as_bytes());
        format!("{}{}", if wanted > bytes { "[… earlier output left out]\n" } else { "" }, shown.trim_end())
    }

    /// Ends a program that was launched, and leaves one that was attached to.
    pub async fn end(self) -> &'static str {
        let goodbye = self.request("disconnect", json!({"terminateDebuggee": !self.is_attached}));
        // An adapter that does not answer is ended all the same.
        let _ = tokio::time::timeout(DISCONNECT_WAIT, goodbye).await;
        self.connection.stop().await;
        if self.is_attached { "Detached from the program." } else { "The program and its debugger have ended." }
    }
}
