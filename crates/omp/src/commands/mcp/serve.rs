//! `omp mcp serve`: the agent, and on request its tools, for any MCP client.

use super::peer::{self, Peer};
use crate::exit;
use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use omp_core::{
    Content, Event, Level, ToolOutput,
    lines::{Line, Lines},
    tool::ToolHost,
};
use omp_mcp::MAX_FRAME_BYTES;
use omp_sdk::{Agent, History, Options, Trust};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering},
};
use tokio::{
    sync::{OnceCell, mpsc},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

/// The newest first.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const MAX_REQUESTS: usize = 32;
/// Past this many, the idle session that was used longest ago is closed; `continue` opens it again from disk.
const MAX_IDLE_SESSIONS: usize = 8;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const INTERNAL_ERROR: i32 = -32603;

struct Server {
    options: Options,
    expose_tools: bool,
    peer: Arc<Peer>,
    /// The requests under way, by id.
    requests: Mutex<HashMap<String, CancellationToken>>,
    /// Sessions by id, the latest last. One that a request is using stands here as `None`.
    sessions: Mutex<Vec<(String, Option<Agent>)>>,
    /// Runs the individual tools.
    workbench: OnceCell<Agent>,
}

pub async fn run(mut options: Options, expose_tools: bool) -> Result<()> {
    // Standard input carries the protocol, so nobody can be asked there.
    if matches!(options.trust, Trust::Ask(_)) {
        options.trust = Trust::Remembered;
    }
    let stopped = exit::stopped(None)?;
    let (frames, outbox) = mpsc::channel(64);
    let mut writer = tokio::spawn(peer::write_frames(outbox));
    let server = Arc::new(Server {
        options,
        expose_tools,
        peer: Arc::new(Peer::new(frames)),
        requests: Mutex::default(),
        sessions: Mutex::default(),
        workbench: OnceCell::new(),
    });
    let mut tasks = JoinSet::new();
    let ended: Result<()> = tokio::select! {
        ended = server.listen(&mut tasks) => ended,
        stopped = stopped => Err(stopped.into()),
        Ok(Err(unwritable)) = &mut writer => Err(unwritable),
    };
    if ended.is_err() {
        writer.abort();
        server.requests.lock().values().for_each(CancellationToken::cancel);
    }
    tasks.join_all().await;
    let sessions = std::mem::take(&mut *server.sessions.lock());
    let agents = sessions.iter().filter_map(|(_, agent)| agent.as_ref()).chain(server.workbench.get());
    let closed = join_all(agents.map(Agent::close)).await;
    ended?;
    server.peer.send(Value::Null).await;
    writer.await??;
    closed.into_iter().collect()
}

fn agent_tools() -> Vec<Value> {
    let prompt = json!({ "type": "string", "description": "The task, with all that is needed to do it" });
    let session = json!({ "type": "string", "description": "As `start` returned it" });
    vec![
        json!({
            "name": "start",
            "description": "Give a task to omp, a coding agent that reads, edits and runs code in its folder. Returns its answer and a sessionId.",
            "inputSchema": { "type": "object", "properties": { "prompt": prompt }, "required": ["prompt"] },
        }),
        json!({
            "name": "continue",
            "description": "Send another prompt to an omp session, which remembers its earlier work.",
            "inputSchema": { "type": "object", "properties": { "sessionId": session, "prompt": prompt }, "required": ["sessionId", "prompt"] },
        }),
    ]
}

fn as_result(output: ToolOutput) -> Value {
    let block = |block: &Content| match block {
        Content::Image { data, mime_type } => json!({ "type": "image", "data": data, "mimeType": mime_type }),
        block => json!({ "type": "text", "text": block.as_text().unwrap_or_default() }),
    };
    json!({ "content": output.content.iter().map(block).collect::<Vec<_>>(), "isError": output.is_error })
}

impl Server {
    /// Serves until the input ends and the requests that were accepted are answered.
    async fn listen(self: &Arc<Self>, tasks: &mut JoinSet<()>) -> Result<()> {
        let mut input = Lines::new(tokio::io::stdin(), MAX_FRAME_BYTES);
        while let Some(line) = input.next().await? {
            while tasks.try_join_next().is_some() {}
            match line {
                Line::TooLong => {
                    self.peer.refuse(&Value::Null, INVALID_REQUEST, "The message is larger than 32 MB").await
                }
                Line::Whole(line) => match serde_json::from_slice(&line) {
                    Ok(frame) => self.receive(frame, tasks).await,
                    Err(error) => self.peer.refuse(&Value::Null, PARSE_ERROR, &format!("Not JSON: {error}")).await,
                },
            }
        }
        self.peer.hang_up();
        while tasks.join_next().await.is_some() {}
        Ok(())
    }

    async fn receive(self: &Arc<Self>, frame: Value, tasks: &mut JoinSet<()>) {
        let (id, params) = (&frame["id"], &frame["params"]);
        match frame["method"].as_str() {
            None if frame.get("result").or(frame.get("error")).is_some() => self.peer.take_answer(&frame),
            None => self.peer.refuse(id, INVALID_REQUEST, "A message is an object with a `method`").await,
            Some("notifications/cancelled") => {
                if let Some(cancel) = self.requests.lock().get(&params["requestId"].to_string()) {
                    cancel.cancel();
                }
            }
            Some(_) if id.is_null() => {}
            Some("initialize") => self.peer.send(json!({ "id": id, "result": self.initialize(params) })).await,
            Some("ping") => self.peer.send(json!({ "id": id, "result": {} })).await,
            Some("tools/list" | "tools/call") => match self.admit(id) {
                Some(cancel) => drop(tasks.spawn(self.clone().answer(frame.clone(), cancel))),
                None => self.peer.refuse(id, INVALID_REQUEST, "This id is in use, or 32 requests are under way").await,
            },
            Some(method) => self.peer.refuse(id, NO_SUCH_METHOD, &format!("There is no method {method}")).await,
        }
    }

    fn initialize(&self, params: &Value) -> Value {
        let forms = params["capabilities"]["elicitation"].as_object();
        self.peer
            .can_ask
            .store(forms.is_some_and(|modes| modes.is_empty() || modes.contains_key("form")), Ordering::Relaxed);
        let version = VERSIONS.into_iter().find(|version| params["protocolVersion"].as_str() == Some(*version));
        json!({
            "protocolVersion": version.unwrap_or(VERSIONS[0]),
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "omp", "version": env!("CARGO_PKG_VERSION") },
        })
    }

    fn admit(&self, id: &Value) -> Option<CancellationToken> {
        let (mut requests, id) = (self.requests.lock(), id.to_string());
        let has_room = requests.len() < MAX_REQUESTS && !requests.contains_key(&id);
        has_room.then(|| requests.entry(id).or_default().clone())
    }

    async fn answer(self: Arc<Self>, request: Value, cancel: CancellationToken) {
        let result = if request["method"] == "tools/list" {
            self.list().await
        } else {
            let called = self.call(&request["params"], &cancel).await;
            Ok(called.unwrap_or_else(|error| as_result(ToolOutput::error(format!("{error:#}")))))
        };
        let id = &request["id"];
        self.requests.lock().remove(&id.to_string());
        match result {
            // The protocol wants no answer to a request that was cancelled.
            _ if cancel.is_cancelled() => {}
            Ok(result) => self.peer.send(json!({ "id": id, "result": result })).await,
            Err(error) => self.peer.refuse(id, INTERNAL_ERROR, &format!("{error:#}")).await,
        }
    }

    /// It has no model, so the tools work without a provider's key.
    async fn workbench(&self) -> Result<&Agent> {
        let open = || async {
            let agent = Agent::assemble(&Options { ephemeral: true, history: History::New, ..self.options.clone() })?;
            agent.session().set_ui(self.peer.clone());
            agent.ready().await?;
            anyhow::Ok(agent)
        };
        self.workbench.get_or_try_init(open).await
    }

    async fn list(&self) -> Result<Value> {
        let mut tools = agent_tools();
        if self.expose_tools {
            let session = self.workbench().await?.session();
            let model = ToolHost::model(&**session);
            for spec in session.tools().iter().map(|tool| tool.spec(&model)) {
                tools.push(
                    json!({ "name": spec.name, "description": spec.description, "inputSchema": spec.parameters }),
                );
            }
        }
        Ok(json!({ "tools": tools }))
    }

    async fn call(&self, params: &Value, cancel: &CancellationToken) -> Result<Value> {
        let (name, args) = (params["name"].as_str().unwrap_or_default(), &params["arguments"]);
        if name != "start" && name != "continue" {
            ensure!(self.expose_tools, "There is no tool `{name}`; the tools are `start` and `continue`");
            let session = self.workbench().await?.session();
            let args = if args.is_null() { json!({}) } else { args.clone() };
            return Ok(as_result(session.call_masked(name, args, cancel.clone()).await));
        }
        let prompt = args["prompt"].as_str().filter(|prompt| !prompt.trim().is_empty()).context("Give a `prompt`")?;
        let wanted = (name == "continue").then(|| args["sessionId"].as_str().unwrap_or_default());
        let (id, agent) = self.borrow_session(wanted).await?;
        let answer = self.converse(&agent, prompt, &params["_meta"]["progressToken"], cancel).await;
        let current_id = agent.session().session_id();
        self.return_session(&id, &current_id, agent).await;
        let mut output = answer.map_or_else(|error| ToolOutput::error(format!("{error:#}")), ToolOutput::text);
        let structured = json!({ "sessionId": current_id, "answer": omp_core::message::text_of(&output.content) });
        output.content.push(Content::text(format!("sessionId: {current_id}")));
        let mut result = as_result(output);
        result["structuredContent"] = structured;
        Ok(result)
    }

    /// A new session, or the one with the id `wanted`, which no other request can use until it is returned.
    async fn borrow_session(&self, wanted: Option<&str>) -> Result<(String, Agent)> {
        if let Some(id) = wanted {
            ensure!(
                !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'),
                "Give the `sessionId` that `start` returned"
            );
            if let Some((_, agent)) = self.sessions.lock().iter_mut().find(|(known, _)| known == id) {
                return Ok((id.to_owned(), agent.take().context("This session is still working on another prompt")?));
            }
        }
        let history = wanted.map_or(History::New, |id| History::Resume(id.to_owned()));
        let agent = Agent::open(Options { history, ..self.options.clone() }).await?;
        agent.session().set_ui(self.peer.clone());
        let id = agent.session().session_id();
        self.sessions.lock().push((id.clone(), None));
        Ok((id, agent))
    }

    /// A command such as `/new` gives a session another id.
    async fn return_session(&self, borrowed_as: &str, id: &str, agent: Agent) {
        let oldest = {
            let mut sessions = self.sessions.lock();
            sessions.retain(|(known, _)| known != borrowed_as);
            sessions.push((id.to_owned(), Some(agent)));
            let idle: Vec<_> = (0..sessions.len()).filter(|at| sessions[*at].1.is_some()).collect();
            if idle.len() > MAX_IDLE_SESSIONS { sessions.remove(idle[0]).1 } else { None }
        };
        if let Some(oldest) = oldest
            && let Err(error) = oldest.close().await
        {
            exit::complain(&format!("{error:#}"));
        }
    }

    async fn converse(&self, agent: &Agent, prompt: &str, token: &Value, cancel: &CancellationToken) -> Result<String> {
        let (mut events, mut steps) = (agent.subscribe(), 0_u64);
        let mut answer = Box::pin(agent.prompt(prompt.to_owned()));
        loop {
            let event = tokio::select! {
                biased;
                () = cancel.cancelled() => break,
                Some(event) = events.next() => event,
                answer = &mut answer => return answer,
            };
            let message = match event {
                Event::TurnStart => "Thinking".to_owned(),
                Event::ToolExecutionStart { tool_name, .. } => format!("Running {tool_name}"),
                Event::Notice { level: Level::Warning | Level::Error, message } => {
                    exit::complain(&message);
                    message
                }
                _ => continue,
            };
            steps += 1;
            if !token.is_null() {
                let params = json!({ "progressToken": token, "progress": steps, "message": message });
                self.peer.send(json!({ "method": "notifications/progress", "params": params })).await;
            }
        }
        // The session waits for subscribers that do not read.
        drop((events, answer));
        agent.session().abort();
        agent.session().idle().await;
        Ok(String::new())
    }
}
