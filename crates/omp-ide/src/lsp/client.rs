//! One running language server: the handshake, requests to it, and answers to its own.

use super::{
    catalog::{Choice, Server},
    diagnostics::Published,
    documents::{Open, Stamps},
    position::{path_of, uri_of},
};
use crate::{
    connection::{Connection, Peer, Process},
    definitions::Programs,
};
use anyhow::{Result, bail};
use omp_core::{
    Config,
    json::{items, string},
    text,
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use tokio::time::Instant;

/// Other requests are numbered from 1.
const HANDSHAKE_ID: u64 = 0;
const METHOD_NOT_FOUND: i64 = -32601;
/// The server dropped the request because its view of the files changed under it.
const ASK_AGAIN: [i64; 2] = [-32801, -32802];
const MAX_RETRIES: u32 = 5;
const RETRY_STEP: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct State {
    /// `None` until the handshake is done.
    pub capabilities: Option<Arc<Value>>,
    pub documents: HashMap<PathBuf, Open>,
    /// The last version given out. All documents count on this one clock.
    pub clock: u64,
    /// The clock at the last change of any file. What is known of an older version may be out of date.
    pub changed_at: u64,
    pub published: HashMap<PathBuf, Published>,
    pub names_versions: bool,
    /// It has let a whole wait pass without publishing anything.
    pub is_silent: bool,
    /// It says when it has loaded the project, and runs a compiler after each save.
    pub is_rust_analyzer: bool,
    /// It does not reliably look again at a text that has not changed.
    pub is_clangd: bool,
    pub is_loading: bool,
    pub load_failure: Option<String>,
    /// What it could not load of the project, such as the standard library. It answers all the same.
    pub load_warning: Option<String>,
    /// The tokens of the work that it has begun and not ended.
    pub tasks: HashSet<String>,
    pub last_activity: Option<Instant>,
    /// The errors that the model has been told of, by file.
    pub reported: HashMap<PathBuf, Vec<String>>,
    /// Collects the edits that the server asks for while it runs a command of ours.
    pub asked_edits: Option<Vec<Value>>,
}

pub struct Client {
    pub server: Arc<Server>,
    pub root: PathBuf,
    pub connection: Arc<Connection>,
    pub state: Arc<Mutex<State>>,
    /// Held while the server is brought up to date.
    pub stamps: tokio::sync::Mutex<Option<Stamps>>,
}

impl Drop for Client {
    fn drop(&mut self) {
        self.connection.close("was stopped");
    }
}

fn folders(root: &Path) -> Value {
    json!([{"uri": uri_of(root), "name": root.file_name().unwrap_or_default().to_string_lossy()}])
}

fn capabilities() -> Value {
    let kinds = ["", "quickfix", "refactor", "source"];
    json!({
        "general": {"positionEncodings": ["utf-16"]},
        "window": {"workDoneProgress": true},
        "experimental": {"serverStatusNotification": true},
        "workspace": {
            "applyEdit": true,
            "configuration": true,
            "workspaceFolders": true,
            "didChangeWatchedFiles": {"dynamicRegistration": true},
            "fileOperations": {"willRename": true},
            "workspaceEdit": {"documentChanges": true, "resourceOperations": ["create", "rename", "delete"]},
        },
        "textDocument": {
            "synchronization": {"didSave": true},
            "publishDiagnostics": {"versionSupport": true},
            "diagnostic": {},
            "hover": {"contentFormat": ["markdown", "plaintext"]},
            "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
            "rename": {},
            "formatting": {},
            "codeAction": {
                "codeActionLiteralSupport": {"codeActionKind": {"valueSet": kinds}},
                "dataSupport": true,
                "resolveSupport": {"properties": ["edit"]},
            },
        },
    })
}

fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

impl Client {
    /// Starts the process and the handshake, and waits for neither.
    pub fn start(choice: &Choice, config: &Config) -> Result<Arc<Self>> {
        let (server, root) = (choice.server.clone(), choice.root.clone());
        let command = Programs::new(config, &root).command(&server.command, &server.args)?;
        let (process, reader, writer) = Process::start(command)?;
        let (name, install) = (server.name.clone(), server.install.clone());
        let state = Arc::new(Mutex::new(State::default()));
        let listener = Listener { server: server.clone(), root: root.clone(), state: state.clone() };
        let peer = Peer { name, install, process: Some(process), reader, writer };
        let connection = Connection::open(peer, move |connection, message| listener.hear(connection, message));
        let options = if server.init_options.is_null() { json!({}) } else { server.init_options.clone() };
        let params = json!({
            "processId": std::process::id(),
            "clientInfo": {"name": "omp"},
            "rootUri": uri_of(&root),
            "workspaceFolders": folders(&root),
            "capabilities": capabilities(),
            "initializationOptions": options,
        });
        connection.send(&json!({"jsonrpc": "2.0", "id": HANDSHAKE_ID, "method": "initialize", "params": params}));
        Ok(Arc::new(Self { server, root, connection, state, stamps: tokio::sync::Mutex::default() }))
    }

    pub fn name(&self) -> &str {
        &self.server.name
    }

    /// Waits for the handshake.
    pub async fn capabilities(&self) -> Result<Arc<Value>> {
        self.connection.check()?;
        self.connection.until(|| self.state.lock().capabilities.clone()).await
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.connection.send(&notification(method, params));
    }

    pub async fn request(&self, method: &str, params: &Value) -> Result<Value> {
        self.capabilities().await?;
        let mut retries = 0;
        loop {
            let request = json!({"jsonrpc": "2.0", "method": method, "params": params});
            let mut answer = self.connection.ask("id", request).await?;
            if answer["error"].is_null() {
                return Ok(answer["result"].take());
            }
            match answer["error"]["code"].as_i64() {
                Some(code) if ASK_AGAIN.contains(&code) && retries < MAX_RETRIES => retries += 1,
                Some(METHOD_NOT_FOUND) => bail!("{} does not support {method}", self.name()),
                _ => bail!("{}: {}", self.name(), string(&answer["error"]["message"])),
            }
            tokio::time::sleep(RETRY_STEP * retries).await;
        }
    }

    /// What the model must know before it relies on an answer.
    pub fn caveat(&self) -> Option<String> {
        let warning = self.state.lock().load_warning.clone()?;
        Some(format!(
            "{} may miss places and errors, so check with grep or the compiler. It says: {warning}",
            self.name()
        ))
    }

    pub fn status(&self) -> String {
        if let Err(error) = self.connection.check() {
            return error.to_string();
        }
        let state = self.state.lock();
        let doing = match &state.load_failure {
            Some(failure) => format!("could not load the project: {failure}"),
            None if state.capabilities.is_none() => "is starting".to_owned(),
            None if state.is_loading || !state.tasks.is_empty() => "is busy".to_owned(),
            None => "is ready".to_owned(),
        };
        format!("{} {doing}", self.name())
    }
}

/// Takes what the server sends.
struct Listener {
    server: Arc<Server>,
    root: PathBuf,
    state: Arc<Mutex<State>>,
}

impl Listener {
    fn hear(&self, connection: &Connection, message: Value) {
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            Some(method) if id.is_null() => self.note(method, params),
            Some(method) => connection.send(&match self.answer(method, params) {
                Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": METHOD_NOT_FOUND, "message": method}}),
            }),
            None if id.as_u64() == Some(HANDSHAKE_ID) => self.finish_handshake(connection, &message),
            None => {
                let id = id.as_u64();
                connection.deliver(id, message);
            }
        }
    }

    fn finish_handshake(&self, connection: &Connection, answer: &Value) {
        if !answer["error"].is_null() {
            connection.close(&format!("refused to start: {}", string(&answer["error"]["message"])));
            return;
        }
        connection.send(&notification("initialized", json!({})));
        if !self.server.settings.is_null() {
            let params = json!({"settings": self.server.settings});
            connection.send(&notification("workspace/didChangeConfiguration", params));
        }
        let mut state = self.state.lock();
        state.is_rust_analyzer = answer["result"]["serverInfo"]["name"] == "rust-analyzer";
        state.is_clangd = answer["result"]["serverInfo"]["name"] == "clangd";
        state.is_loading = state.is_rust_analyzer;
        state.capabilities = Some(Arc::new(answer["result"]["capabilities"].clone()));
    }

    /// `None` for a request that omp does not know.
    fn answer(&self, method: &str, params: &Value) -> Option<Value> {
        Some(match method {
            "workspace/configuration" => {
                let settings = &self.server.settings;
                let section = |item: &Value| {
                    let name = string(&item["section"]);
                    let keys = name.split('.').filter(|key| !key.is_empty());
                    settings.get(name).unwrap_or(keys.fold(settings, |inner, key| &inner[key])).clone()
                };
                items(&params["items"]).iter().map(section).collect()
            }
            "workspace/workspaceFolders" => folders(&self.root),
            "workspace/applyEdit" => {
                // Outside a command of ours no call has passed the gate, so nothing may be written.
                let mut state = self.state.lock();
                let applied = state.asked_edits.is_some();
                if let Some(edits) = &mut state.asked_edits {
                    edits.push(params["edit"].clone());
                }
                json!({"applied": applied})
            }
            "window/showDocument" => json!({"success": false}),
            "window/workDoneProgress/create" if self.server.publishes_early => {
                self.state.lock().tasks.insert(params["token"].to_string());
                Value::Null
            }
            "window/workDoneProgress/create"
            | "window/showMessageRequest"
            | "client/registerCapability"
            | "client/unregisterCapability" => Value::Null,
            _ if method.ends_with("/refresh") => Value::Null,
            _ => return None,
        })
    }

    fn note(&self, method: &str, params: &Value) {
        let mut state = self.state.lock();
        match method {
            "textDocument/publishDiagnostics" => {
                let Some(path) = path_of(&params["uri"]) else { return };
                // What cannot be read stays unknown; it must not pass for an empty list.
                let Ok(found) = Vec::deserialize(&params["diagnostics"]) else { return };
                let named = params["version"].as_u64();
                state.names_versions |= named.is_some();
                let assumed = state.documents.get(&path).filter(|_| !state.names_versions).map(|open| open.version);
                state.published.insert(path, Published { version: named.or(assumed), found });
            }
            "$/progress" if params["value"]["kind"] == "begin" => {
                state.tasks.insert(params["token"].to_string());
            }
            "$/progress" if params["value"]["kind"] == "end" => {
                state.tasks.remove(&params["token"].to_string());
            }
            "experimental/serverStatus" => {
                state.is_loading = params["quiescent"] == false;
                let message = |health: &str| {
                    (params["health"] == health).then(|| text::one_line(string(&params["message"]), 400))
                };
                (state.load_failure, state.load_warning) = (message("error"), message("warning"));
            }
            _ => return,
        }
        state.last_activity = Some(Instant::now());
    }
}
