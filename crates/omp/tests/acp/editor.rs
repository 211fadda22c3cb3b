//! A stand-in for an editor.

use omp_testkit::{Pipe, Project};
use serde_json::{Value, json};
use std::{collections::HashMap, path::PathBuf};

pub struct Editor {
    pub pipe: Pipe,
    pub session: Value,
    /// The kind of option that it picks when asked. With `None` it never answers.
    pub choice: Option<&'static str>,
    /// Unsaved files.
    pub buffers: HashMap<PathBuf, String>,
    /// Whether the command in its terminal goes on until it is killed.
    pub terminal_hangs: bool,
    dir: PathBuf,
    last_id: u64,
}

impl Editor {
    pub fn connect(project: &Project, flags: &[&str], capabilities: Value) -> Self {
        let mut editor = Self {
            pipe: project.spawn(&[&["acp"][..], flags].concat()),
            session: Value::Null,
            choice: Some("allow_once"),
            buffers: HashMap::new(),
            terminal_hangs: false,
            dir: project.dir.clone(),
            last_id: 0,
        };
        let hello = editor.request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": capabilities }));
        assert_eq!(hello["protocolVersion"], 1);
        editor
    }

    /// An editor with a new session.
    pub fn with(project: &Project, capabilities: Value) -> Self {
        let mut editor = Self::connect(project, &[], capabilities);
        editor.open();
        editor
    }

    pub fn plain(project: &Project) -> Self {
        Self::with(project, json!({}))
    }

    pub fn open(&mut self) -> Value {
        let opened = self.request("session/new", json!({ "cwd": self.dir, "mcpServers": [] }));
        self.session = opened["sessionId"].clone();
        opened
    }

    /// Sends a request, about the open session if there is one, and returns its id.
    pub fn post(&mut self, method: &str, mut params: Value) -> u64 {
        if !self.session.is_null() && params["sessionId"].is_null() {
            params["sessionId"] = self.session.clone();
        }
        self.last_id += 1;
        self.pipe.send(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// Serves omp's requests up to the frame that passes `check`.
    pub fn until(&mut self, check: impl Fn(&Value) -> bool) -> Value {
        loop {
            let frame = self.pipe.expect(|frame| frame["jsonrpc"] == "2.0");
            if let (Some(method), Some(id)) = (frame["method"].as_str(), frame.get("id"))
                && let Some(result) = self.serve(method, &frame["params"])
            {
                self.pipe.send(json!({ "jsonrpc": "2.0", "id": id, "result": result }));
            }
            if check(&frame) {
                return frame;
            }
        }
    }

    fn serve(&mut self, method: &str, params: &Value) -> Option<Value> {
        let path = PathBuf::from(params["path"].as_str().unwrap_or_default());
        Some(match method {
            "session/request_permission" => {
                let kind = self.choice?;
                let option = params["options"].as_array().unwrap().iter().find(|option| option["kind"] == kind);
                json!({ "outcome": { "outcome": "selected", "optionId": option.unwrap()["optionId"] } })
            }
            "fs/read_text_file" => {
                let text = self.buffers.get(&path).cloned().unwrap_or_else(|| std::fs::read_to_string(&path).unwrap());
                json!({ "content": text })
            }
            "fs/write_text_file" => {
                self.buffers.insert(path, params["content"].as_str().unwrap().to_owned());
                json!({})
            }
            "terminal/create" => json!({ "terminalId": "term-1" }),
            "terminal/wait_for_exit" if self.terminal_hangs => return None,
            "terminal/wait_for_exit" => json!({ "exitCode": 3 }),
            "terminal/output" => json!({ "output": "FROM-THE-TERMINAL\n", "truncated": false }),
            "terminal/kill" | "terminal/release" => json!({}),
            _ => panic!("omp asked for {method}"),
        })
    }

    pub fn reply(&mut self, id: u64) -> Value {
        self.until(|frame| frame["method"].is_null() && frame["id"] == id)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.post(method, params);
        let reply = self.reply(id);
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].clone()
    }

    /// The error that a request gets.
    pub fn refusal(&mut self, method: &str, params: Value) -> Value {
        let id = self.post(method, params);
        let reply = self.reply(id);
        assert!(reply["error"].is_object(), "{reply}");
        reply["error"].clone()
    }

    pub fn start(&mut self, text: &str) -> u64 {
        self.post("session/prompt", typed(text))
    }

    /// Returns the stop reason.
    pub fn prompt(&mut self, text: &str) -> Value {
        self.request("session/prompt", typed(text))["stopReason"].clone()
    }

    pub fn cancel(&mut self) {
        let params = json!({ "sessionId": self.session });
        self.pipe.send(json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": params }));
    }

    /// The params of each request or notification of a method so far.
    pub fn received(&self, method: &str) -> Vec<Value> {
        self.pipe.seen.iter().filter(|frame| frame["method"] == method).map(|frame| frame["params"].clone()).collect()
    }

    pub fn updates(&self, kind: &str) -> Vec<Value> {
        let all = self.received("session/update").into_iter().map(|params| params["update"].clone());
        all.filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn text(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    pub fn answer(&self) -> String {
        self.text("agent_message_chunk")
    }

    /// Each tool call as it stands after all of its updates.
    pub fn calls(&self) -> Vec<Value> {
        let mut calls = self.updates("tool_call");
        for update in self.updates("tool_call_update") {
            let call = calls.iter_mut().find(|call| call["toolCallId"] == update["toolCallId"]).unwrap();
            call.as_object_mut().unwrap().extend(update.as_object().unwrap().clone());
        }
        calls
    }
}

pub fn typed(text: &str) -> Value {
    json!({ "prompt": [{ "type": "text", "text": text }] })
}
