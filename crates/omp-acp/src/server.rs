//! Answers the editor's requests.

use crate::{
    acp,
    conversation::{Conversation, LOG_IN},
    editor::Link,
    history, invalid, mcp, refusal, selectors,
    stdio::Backlog,
};
use agent_client_protocol::{
    Channel, Client, Error, ErrorCode, UntypedMessage,
    schema::ProtocolVersion,
    v1::{ConnectionTo, Responder},
};
use anyhow::Result;
use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};
use omp_ai::Models;
use omp_sdk::{Agent, History, Options};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, to_value};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

const AUTH_METHOD: &str = "agent";

pub type Prepare = dyn Fn(&Agent) + Send + Sync;

pub struct Server {
    options: Options,
    prepare: Box<Prepare>,
    backlog: Backlog,
    capabilities: Mutex<acp::ClientCapabilities>,
    open: Mutex<HashMap<acp::SessionId, Arc<Conversation>>>,
    /// Cancelled once the editor has closed its end.
    hung_up: CancellationToken,
}

enum Incoming {
    Request(UntypedMessage, Box<Responder>),
    Cancel(acp::SessionId),
}

/// The way to choose a model that editors had before config options.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SetModelRequest {
    session_id: acp::SessionId,
    model_id: String,
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    let params = if params.is_null() { json!({}) } else { params };
    serde_json::from_value(params).map_err(|error| invalid(format!("Invalid params: {error}")))
}

fn check_folder(path: &Path) -> Result<()> {
    if path.is_absolute() && path.is_dir() {
        Ok(())
    } else {
        Err(invalid(format!("{} is not the absolute path of a folder.", path.display())))
    }
}

/// The reply that tells the editor of a session that it does not know yet.
fn introduce(conversation: &Conversation) -> Result<Value> {
    let mut reply = conversation.selectors.describe();
    reply["sessionId"] = to_value(&conversation.editor.session_id)?;
    Ok(reply)
}

fn as_protocol_error(error: anyhow::Error) -> Error {
    error.downcast::<Error>().unwrap_or_else(|error| Error::new(ErrorCode::INTERNAL_ERROR, format!("{error:#}")))
}

impl Server {
    pub fn new(options: Options, prepare: Box<Prepare>, backlog: Backlog) -> Self {
        let hung_up = CancellationToken::new();
        Self { options, prepare, backlog, capabilities: Mutex::default(), open: Mutex::default(), hung_up }
    }

    /// Ends when the editor has hung up and every request has its reply.
    pub async fn run(&self, transport: Channel) -> Result<()> {
        // A handler holds up every later frame, the editor's answers among them, so these only pass things on.
        let (requests, inbox) = mpsc::unbounded_channel::<Incoming>();
        let cancels = requests.clone();
        agent_client_protocol::Agent
            .v1()
            .on_receive_request(
                async move |request: UntypedMessage, responder: Responder, _connection| {
                    let incoming = Incoming::Request(request, Box::new(responder));
                    requests.send(incoming).map_err(|_| Error::internal_error())
                },
                agent_client_protocol::on_receive_request!(),
            )
            .on_receive_notification(
                async move |cancel: acp::CancelNotification, _connection| {
                    cancels.send(Incoming::Cancel(cancel.session_id)).map_err(|_| Error::internal_error())
                },
                agent_client_protocol::on_receive_notification!(),
            )
            .connect_with(transport, async move |connection: ConnectionTo<Client>| {
                self.work_through(inbox, connection).await;
                Ok(())
            })
            .await?;
        Ok(())
    }

    /// Work starts in the order of arrival, so a cancel finds the prompt that was sent just before it.
    async fn work_through(&self, mut inbox: mpsc::UnboundedReceiver<Incoming>, connection: ConnectionTo<Client>) {
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                Some(()) = running.next() => {}
                Some(incoming) = inbox.recv() => running.push(self.handle(incoming, &connection)),
                () = connection.incoming_closed() => break,
            }
        }
        self.hung_up.cancel();
        while running.next().await.is_some() {}
    }

    async fn handle(&self, incoming: Incoming, connection: &ConnectionTo<Client>) {
        match incoming {
            Incoming::Cancel(id) => {
                if let Ok(conversation) = self.find(&id) {
                    conversation.cancel();
                }
            }
            Incoming::Request(request, responder) => {
                let ((method, params), mut opened) = (request.into_parts(), None);
                let answer = self.answer(&method, params, connection, &mut opened).await;
                // It fails only if the connection is gone.
                let _ = responder.respond_with_result(answer.map_err(as_protocol_error));
                // Editors drop the updates of a session that they have not been told of.
                if let Some(conversation) = opened {
                    conversation.announce();
                }
            }
        }
    }

    async fn answer(
        &self,
        method: &str,
        params: Value,
        connection: &ConnectionTo<Client>,
        opened: &mut Option<Arc<Conversation>>,
    ) -> Result<Value> {
        Ok(match method {
            "initialize" => {
                let mut reply = to_value(self.initialize(parse(params)?))?;
                // The library has this one only among its unstable parts.
                reply["agentCapabilities"]["sessionCapabilities"]["fork"] = json!({});
                reply
            }
            "authenticate" => {
                self.authenticate(parse(params)?).await?;
                json!({})
            }
            "session/new" => {
                let request: acp::NewSessionRequest = parse(params)?;
                let options = self.options_for(request.cwd, request.additional_directories)?;
                introduce(opened.insert(self.start(&options, request.mcp_servers, connection).await?))?
            }
            "session/fork" => {
                let request: acp::ResumeSessionRequest = parse(params)?;
                let mut options = self.options_for(request.cwd, request.additional_directories)?;
                options.history = History::Fork { session: history::file_of(&options, &request.session_id)?, at: None };
                introduce(opened.insert(self.start(&options, request.mcp_servers, connection).await?))?
            }
            "session/load" | "session/resume" => {
                let conversation = opened.insert(self.reopen(parse(params)?, connection).await?);
                if method == "session/load" {
                    history::replay(conversation.agent.session(), &conversation.editor).await;
                }
                conversation.selectors.describe()
            }
            "session/list" => {
                let request: acp::ListSessionsRequest = parse(params)?;
                let options = self.options.clone();
                to_value(tokio::task::spawn_blocking(move || history::list(&options, request)).await??)?
            }
            "session/close" => {
                let request: acp::CloseSessionRequest = parse(params)?;
                let conversation = self.find(&request.session_id)?;
                self.open.lock().remove(&request.session_id);
                conversation.close().await?;
                json!({})
            }
            "session/prompt" => {
                let request: acp::PromptRequest = parse(params)?;
                let conversation = self.find(&request.session_id)?;
                to_value(acp::PromptResponse::new(conversation.prompt(request.prompt).await?))?
            }
            "session/set_mode" => {
                let request: acp::SetSessionModeRequest = parse(params)?;
                self.choose(&request.session_id, selectors::MODE, &request.mode_id.0).await?;
                json!({})
            }
            "session/set_model" => {
                let request: SetModelRequest = parse(params)?;
                self.choose(&request.session_id, selectors::MODEL, &request.model_id).await?;
                json!({})
            }
            "session/set_config_option" => {
                let request: acp::SetSessionConfigOptionRequest = parse(params)?;
                let value = request.value.as_value_id().ok_or_else(|| invalid("The value must be a string."))?;
                let conversation = self.choose(&request.session_id, &request.config_id.0, &value.0).await?;
                to_value(acp::SetSessionConfigOptionResponse::new(conversation.selectors.config_options()))?
            }
            _ => return Err(refusal(ErrorCode::METHOD_NOT_FOUND, format!("Method not found: {method}"))),
        })
    }

    fn initialize(&self, request: acp::InitializeRequest) -> acp::InitializeResponse {
        *self.capabilities.lock() = request.client_capabilities;
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new())
            .additional_directories(acp::SessionAdditionalDirectoriesCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true).sse(true))
            .session_capabilities(sessions);
        let login = acp::AuthMethodAgent::new(AUTH_METHOD, "Use omp's logins and keys").description(LOG_IN);
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .auth_methods(vec![acp::AuthMethod::Agent(login)])
            .agent_info(acp::Implementation::new("omp", env!("CARGO_PKG_VERSION")))
    }

    async fn authenticate(&self, request: acp::AuthenticateRequest) -> Result<()> {
        if &*request.method_id.0 != AUTH_METHOD {
            return Err(invalid(format!("The only way to authenticate is `{AUTH_METHOD}`.")));
        }
        let models = Models::new(Arc::new(self.options.load_config()?))?;
        if self.options.api_key.is_none() && models.usable().await.is_empty() {
            return Err(refusal(ErrorCode::AUTH_REQUIRED, format!("No provider has credentials. {LOG_IN}")));
        }
        Ok(())
    }

    fn find(&self, id: &acp::SessionId) -> Result<Arc<Conversation>> {
        let found = self.open.lock().get(id).cloned();
        found.ok_or_else(|| refusal(ErrorCode::RESOURCE_NOT_FOUND, format!("No session `{id}` is open.")))
    }

    fn options_for(&self, cwd: PathBuf, further: Vec<PathBuf>) -> Result<Options> {
        further.iter().chain([&cwd]).try_for_each(|folder| check_folder(folder))?;
        let mut options = Options { cwd: Some(cwd), history: History::New, ..self.options.clone() };
        options.extra_dirs.extend(further);
        Ok(options)
    }

    async fn start(
        &self,
        options: &Options,
        servers: Vec<acp::McpServer>,
        connection: &ConnectionTo<Client>,
    ) -> Result<Arc<Conversation>> {
        let capabilities = self.capabilities.lock().clone();
        let link = Link { connection: connection.clone(), capabilities, backlog: self.backlog.clone() };
        let prepare = |agent: &Agent| {
            (self.prepare)(agent);
            mcp::attach(agent, servers);
        };
        let conversation = Arc::new(Conversation::open(options, link, self.hung_up.clone(), prepare).await?);
        self.open.lock().insert(conversation.editor.session_id.clone(), conversation.clone());
        Ok(conversation)
    }

    /// `session/load` has the fields of `session/resume`.
    async fn reopen(
        &self,
        request: acp::ResumeSessionRequest,
        connection: &ConnectionTo<Client>,
    ) -> Result<Arc<Conversation>> {
        let mut options = self.options_for(request.cwd, request.additional_directories)?;
        if let Ok(conversation) = self.find(&request.session_id) {
            mcp::attach(&conversation.agent, request.mcp_servers);
            return Ok(conversation);
        }
        options.history = History::Resume(history::file_of(&options, &request.session_id)?);
        self.start(&options, request.mcp_servers, connection).await
    }

    async fn choose(&self, id: &acp::SessionId, selector: &str, value: &str) -> Result<Arc<Conversation>> {
        let conversation = self.find(id)?;
        conversation.selectors.choose(selector, value).await?;
        conversation.show_state();
        Ok(conversation)
    }

    /// Stops every session. An error means that the end of one is not on disk.
    pub async fn close(&self) -> Result<()> {
        let open = std::mem::take(&mut *self.open.lock());
        join_all(open.values().map(|conversation| conversation.close())).await.into_iter().collect()
    }
}
