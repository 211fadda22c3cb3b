//! One protocol session with a server, from the handshake to its end.

use crate::{
    MAX_FRAME_BYTES,
    handler::Handler,
    oauth,
    transport::{sse::Legacy, stdio::Process},
    values::Values,
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use omp_ai::http::{self, reqwest::header::HeaderValue};
use omp_core::{json::items, text::one_line};
use omp_discovery::{McpServer, Transport as Address};
use parking_lot::Mutex;
use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{ClientRequest, CustomRequest},
    service::{ClientInitializeError, PeerRequestOptions, RequestHandle, RunningService},
    transport::{
        StreamableHttpClientTransport, Transport, TransportAdapterIdentity,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::{Value, json};
use std::{fmt, time::Duration};

const DEFAULT_TIMEOUT_MS: u64 = 30_000;
const MAX_PAGES: usize = 500;
const MAX_LISTED: usize = 10_000;
const GOODBYE: Duration = Duration::from_millis(500);

/// The server wants a login, or one with more rights. Holds its `WWW-Authenticate` header.
#[derive(Debug)]
pub struct Challenge(pub String);

impl fmt::Display for Challenge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it needs a login, or its credentials were refused")
    }
}

impl std::error::Error for Challenge {}

pub type OnProgress<'a> = &'a (dyn Fn(&Value) + Send + Sync);
type Running = RunningService<RoleClient, Handler>;

pub struct Connection {
    peer: Peer<RoleClient>,
    handler: Handler,
    timeout: Duration,
    /// The stored token that it was opened with.
    pub token: Option<String>,
    owned: Mutex<Option<(Running, Option<Process>)>>,
}

/// Tells the server when nobody waits for an answer any more.
struct Awaited(Option<RequestHandle<RoleClient>>);

impl Drop for Awaited {
    fn drop(&mut self) {
        if let (Some(handle), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(handle.cancel(None));
        }
    }
}

fn too_slow(timeout: Duration) -> anyhow::Error {
    anyhow!("it did not answer in {timeout:?}; `timeout` in its entry sets the limit")
}

fn transport_failure(challenge: Option<&str>, error: &(dyn std::error::Error + Send + Sync)) -> anyhow::Error {
    let said = error.to_string();
    if challenge.is_some() || said.contains("HTTP 401") {
        return Challenge(challenge.unwrap_or_default().to_owned()).into();
    }
    // The URL may hold a key.
    anyhow!("{}", one_line(said.split(" for url (").next().unwrap_or_default(), 400))
}

async fn handshake<T: Transport<RoleClient> + 'static>(handler: Handler, transport: T) -> Result<Running> {
    let served = rmcp::serve_client::<Handler, T, T::Error, TransportAdapterIdentity>(handler, transport).await;
    served.map_err(|failure| match &failure {
        ClientInitializeError::TransportError { error, .. } => {
            transport_failure(failure.auth_challenge(), &*error.error)
        }
        ClientInitializeError::ConnectionClosed(_) => anyhow!("it ended before it answered"),
        _ => anyhow!("{}", one_line(&failure.to_string(), 400)),
    })
}

async fn within<T>(timeout: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(timeout, work).await.map_err(|_| too_slow(timeout))?
}

impl Connection {
    pub async fn open(server: &McpServer, handler: Handler) -> Result<Self> {
        let host = handler.host.clone();
        let (config, values) = (&*host.config, Values::of(&host.config, server));
        let for_all = config.env.get("OMP_MCP_TIMEOUT_MS").and_then(|ms| ms.trim().parse::<u64>().ok());
        let timeout = match for_all.or(server.timeout_ms).unwrap_or(DEFAULT_TIMEOUT_MS) {
            0 => Duration::MAX,
            ms => Duration::from_millis(ms),
        };
        let (running, process, token) = match &server.transport {
            Address::Stdio { command, args, env, cwd } => {
                let (process, pipes) = Process::start(values, command, args, env, cwd.as_deref()).await?;
                match within(timeout, handshake(handler.clone(), pipes)).await {
                    Ok(running) => (running, Some(process), None),
                    Err(error) => {
                        let ending = process.end().await;
                        bail!("{error}{ending}");
                    }
                }
            }
            Address::Http { url, headers } | Address::Sse { url, headers } => {
                let url = values.expand(url);
                let (client, mut headers) = (host.http(&url)?, values.headers(headers).await?);
                let token = match oauth::Account::of(&host, server) {
                    Some(account) => account.token().await?,
                    None => None,
                };
                if let Some(token) = &token {
                    headers.insert("authorization", HeaderValue::try_from(format!("Bearer {token}"))?);
                }
                let opened = if matches!(server.transport, Address::Sse { .. }) {
                    match within(timeout, Legacy::open(client, &url, headers)).await {
                        Ok(transport) => within(timeout, handshake(handler.clone(), transport)).await,
                        Err(error) => Err(error),
                    }
                } else {
                    let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                        .custom_headers(headers.into_iter().filter_map(|(name, value)| Some((name?, value))).collect())
                        .max_sse_event_size(MAX_FRAME_BYTES)
                        .max_json_response_size(MAX_FRAME_BYTES);
                    let transport = StreamableHttpClientTransport::with_client(client, settings);
                    within(timeout, handshake(handler.clone(), transport)).await
                };
                (opened.with_context(|| http::display(&url))?, None, token)
            }
        };
        Ok(Self { peer: running.peer().clone(), handler, timeout, token, owned: Mutex::new(Some((running, process))) })
    }

    pub fn is_open(&self) -> bool {
        !self.peer.is_transport_closed() && self.owned.lock().is_some()
    }

    /// Whether the server has `tools`, `prompts` or `resources`.
    pub fn offers(&self, capability: &str) -> bool {
        self.peer.peer_info().is_some_and(|info| json!(info.capabilities)[capability].is_object())
    }

    /// What the server says about the use of its tools.
    pub fn instructions(&self) -> Option<String> {
        self.peer.peer_info()?.instructions.clone().filter(|text| !text.trim().is_empty())
    }

    /// Progress starts the time limit anew. Dropping the future cancels the request.
    pub async fn request(&self, method: &str, params: Value, on_progress: OnProgress<'_>) -> Result<Value> {
        let mut progress = self.handler.progress.subscribe();
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let sent = self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
        let mut awaited = Awaited(None);
        let handle = match sent {
            Ok(handle) => awaited.0.insert(handle),
            Err(failure) => return Err(self.explain(failure).await),
        };
        let token = json!(handle.progress_token);
        let mut limit = Box::pin(tokio::time::sleep(self.timeout));
        let answer = loop {
            tokio::select! {
                biased;
                answer = &mut handle.rx => break answer.unwrap_or(Err(ServiceError::TransportClosed)),
                () = &mut limit => {
                    if self.handler.asking.try_lock().is_ok() {
                        return Err(too_slow(self.timeout));
                    }
                    drop(self.handler.asking.lock().await);
                }
                report = progress.recv() => match report {
                    Ok(report) if report["progressToken"] == token => on_progress(&report),
                    _ => continue,
                },
            }
            limit.set(tokio::time::sleep(self.timeout));
        };
        drop(awaited.0.take());
        match answer {
            Ok(result) => Ok(json!(result)),
            Err(failure) => Err(self.explain(failure).await),
        }
    }

    async fn explain(&self, failure: ServiceError) -> anyhow::Error {
        match &failure {
            ServiceError::McpError(error) => anyhow!("{}", error.message),
            ServiceError::TransportSend(error) => transport_failure(failure.auth_challenge(), &*error.error),
            ServiceError::TransportClosed => {
                let ending = self.close().await;
                anyhow!("it ended before it answered{ending}")
            }
            _ => anyhow!("{failure}"),
        }
    }

    /// Every page of a list.
    pub async fn list(&self, method: &str, key: &str) -> Result<Vec<Value>> {
        let (mut listed, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let page = self.request(method, params, &|_| {}).await?;
            listed.extend_from_slice(items(&page[key]));
            ensure!(listed.len() <= MAX_LISTED, "it lists more than {MAX_LISTED} {key}");
            match page["nextCursor"].as_str() {
                None | Some("") => return Ok(listed),
                Some(cursor) => params = json!({ "cursor": cursor }),
            }
        }
        bail!("its list of {key} has more than {MAX_PAGES} pages")
    }

    /// Returns what is known of how a child process ended, to append to a sentence.
    pub async fn close(&self) -> String {
        let owned = self.owned.lock().take();
        let Some((mut running, process)) = owned else { return String::new() };
        drop(running.close_with_timeout(GOODBYE).await);
        match process {
            Some(process) => process.end().await,
            None => String::new(),
        }
    }
}
