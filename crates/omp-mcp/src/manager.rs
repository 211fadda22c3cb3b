//! Keeps a session's servers running in the background, and what they offer in the session.

use crate::{Host, Server, ServerStatus, State, manage, prompts, resources::Resources, tool};
use async_trait::async_trait;
use omp_agent::{Hook, Session};
use omp_core::{Level, Message, text};
use omp_discovery::McpServer;
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

/// The source of the servers that discovery finds. Any other source's server wins over one of these.
pub const FILES: &str = "files";

/// How long after its start a server may hold up a request, so that a prompt sent at once still gets its tools.
const HEAD_START: Duration = Duration::from_millis(1500);
const READY_WITHIN: Duration = Duration::from_secs(30);
const SILENT_WAIT: Duration = Duration::from_secs(3);
const MAX_INSTRUCTION_BYTES: usize = 4000;
const RETRY_AFTER_SECONDS: [u64; 3] = [2, 10, 60];
/// A server that keeps announcing changes is read no more often than this.
const RELIST_PAUSE: Duration = Duration::from_millis(200);

pub struct Mcp {
    pub(crate) host: Arc<Host>,
    wanted: Mutex<BTreeMap<String, Vec<McpServer>>>,
    running: Mutex<BTreeMap<String, Arc<Server>>>,
}

impl Mcp {
    /// Adds `/mcp` and starts nothing.
    pub fn attach(session: &Session, options: &omp_discovery::Options) -> Arc<Self> {
        let this = Self::new(Host::of(session));
        session.set_commands("mcp", vec![manage::slash_command(this.clone(), options.clone())]);
        session.add_hook(this.clone());
        this
    }

    /// Outside a session, for [`Mcp::manage`].
    pub fn new(host: Arc<Host>) -> Arc<Self> {
        Arc::new(Self { host, wanted: Mutex::default(), running: Mutex::default() })
    }

    /// Replaces the servers of one source. Those whose entry is unchanged keep running.
    pub fn configure(self: &Arc<Self>, source: &str, servers: &[McpServer]) {
        let mut sources = self.wanted.lock();
        sources.insert(source.to_owned(), servers.to_vec());
        let others = sources.iter().filter(|(source, _)| *source != FILES).map(|(_, servers)| servers);
        let all = sources.get(FILES).into_iter().chain(others).flatten();
        let wanted: BTreeMap<_, _> = all.map(|server| (server.name.as_str(), server)).collect();
        let mut running = self.running.lock();
        running.retain(|name, server| {
            let old = &server.definition;
            let keep =
                wanted.get(name.as_str()).is_some_and(|new| new.transport == old.transport && new.entry == old.entry);
            if !keep {
                stop(server.clone());
            }
            keep
        });
        for (name, definition) in wanted {
            running.entry(name.to_owned()).or_insert_with(|| self.start(definition.clone()));
        }
    }

    /// Starts one server of the files afresh, or with `None` stops it.
    pub(crate) fn replace(self: &Arc<Self>, name: &str, definition: Option<McpServer>) {
        let mut servers = self.wanted.lock().get(FILES).cloned().unwrap_or_default();
        servers.retain(|server| server.name != name);
        servers.extend(definition);
        let old = self.running.lock().remove(name);
        if let Some(old) = old {
            stop(old);
        }
        self.configure(FILES, &servers);
    }

    fn start(self: &Arc<Self>, definition: McpServer) -> Arc<Server> {
        let server = Server::new(self.host.clone(), definition);
        // Takes its place among the tools now, so that their order does not depend on who answers first.
        withdraw(&server);
        let (stopped, work) = (server.stopped.clone(), supervise(Arc::downgrade(self), server.clone()));
        tokio::spawn(async move { stopped.run_until_cancelled(work).await });
        server
    }

    /// Waits, for 30 seconds at most, until every server has connected or failed once.
    pub async fn ready(&self) {
        let deadline = Instant::now() + READY_WITHIN;
        for server in self.servers() {
            if timeout_at(server.created + SILENT_WAIT, started(&server)).await.is_err() && Instant::now() < deadline {
                warn(&server, &format!("is slow to start; waiting for up to {} seconds", READY_WITHIN.as_secs()));
            }
            if timeout_at(deadline, started(&server)).await.is_err() {
                warn(&server, "is still starting; its tools follow when it answers");
            }
        }
    }

    pub fn status(&self) -> Vec<ServerStatus> {
        self.servers().iter().map(|server| server.status()).collect()
    }

    pub(crate) fn servers(&self) -> Vec<Arc<Server>> {
        self.running.lock().values().cloned().collect()
    }

    pub(crate) fn server(&self, name: &str) -> Option<Arc<Server>> {
        self.running.lock().get(name).cloned()
    }
}

#[async_trait]
impl Hook for Mcp {
    async fn before_request(&self, session: &Session, cancel: &CancellationToken) -> anyhow::Result<()> {
        for server in self.servers() {
            cancel.run_until_cancelled(timeout_at(server.created + HEAD_START, started(&server))).await;
            pass_on_instructions(session, &server);
        }
        Ok(())
    }

    async fn on_close(&self, _: &Session) {
        let servers = std::mem::take(&mut *self.running.lock());
        let stopping: Vec<_> = servers.into_values().map(stop).collect();
        futures_util::future::join_all(stopping).await;
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.running.get_mut().values().for_each(|server| server.stopped.cancel());
    }
}

pub(crate) async fn started(server: &Server) {
    let mut state = server.state.subscribe();
    while *state.borrow_and_update() == State::Starting {
        if server.stopped.run_until_cancelled(state.changed()).await.is_none() {
            return;
        }
    }
}

/// As a message, so that a server which joins late leaves the start of the request as it was.
fn pass_on_instructions(session: &Session, server: &Arc<Server>) {
    let catalog = server.catalog();
    let Some(instructions) = &catalog.instructions else { return };
    let kind = format!("mcp-instructions:{}", server.name());
    let is_told = |item: &Message| matches!(item, Message::Custom(told) if told.custom_type == kind);
    let is_offered = || tool::tools(server).iter().any(|tool| session.find_tool(tool.name()).is_some());
    if !session.with_log(|log| log.branch().items.iter().any(|item| is_told(&item.message))) && is_offered() {
        let instructions = text::elide(instructions.trim(), MAX_INSTRUCTION_BYTES);
        session.tell(Message::reminder(&kind, format!("The {} says of its tools:\n{instructions}", group(server))));
    }
}

fn group(server: &Server) -> String {
    format!("MCP server {}", server.name())
}

fn warn(server: &Server, what: &str) {
    if let Some(session) = server.host.session.upgrade() {
        session.notify(Level::Warning, format!("The {} {what}", group(server)));
    }
}

fn withdraw(server: &Server) {
    if let Some(session) = server.host.session.upgrade() {
        session.set_tools(&group(server), Vec::new());
        session.set_commands(&group(server), Vec::new());
    }
}

fn stop(server: Arc<Server>) -> tokio::task::JoinHandle<()> {
    server.stopped.cancel();
    withdraw(&server);
    tokio::spawn(async move { server.disconnect().await })
}

fn publish(mcp: &Weak<Mcp>, server: &Arc<Server>) {
    let Some(session) = server.host.session.upgrade() else { return };
    session.set_tools(&group(server), tool::tools(server));
    session.set_commands(&group(server), prompts::commands(server));
    if server.catalog().resources.is_some() {
        for scheme in ["mcp", "*"] {
            session.workspace().add_scheme(scheme, Arc::new(Resources(mcp.clone())));
        }
    }
    session.emit(omp_core::Event::StateChanged);
}

async fn supervise(mcp: Weak<Mcp>, server: Arc<Server>) {
    let mut failures = 0;
    loop {
        let state = server.load().await;
        if server.stopped.is_cancelled() {
            return;
        }
        let retry_after = RETRY_AFTER_SECONDS.get(failures).copied().filter(|_| matches!(state, State::Failed(_)));
        failures = if state == State::Connected { 0 } else { failures + 1 };
        if failures == 0 {
            publish(&mcp, &server);
        }
        server.state.send_replace(state);
        if failures == 1 {
            warn(&server, &server.status().to_string());
        }
        sleep(RELIST_PAUSE).await;
        match retry_after {
            Some(seconds) => {
                let _ = timeout(Duration::from_secs(seconds), server.changed.notified()).await;
            }
            None => server.changed.notified().await,
        }
    }
}
