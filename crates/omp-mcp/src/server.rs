//! One configured server, across its connections.

use crate::{
    Challenge, Host,
    connection::{Connection, OnProgress},
    handler::Handler,
    oauth::Account,
};
use anyhow::{Context, Result};
use omp_discovery::McpServer;
use parking_lot::Mutex;
use serde_json::Value;
use std::{fmt, sync::Arc};
use tokio::sync::{Notify, broadcast, watch};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Starting,
    Connected,
    NeedsLogin,
    Failed(String),
}

#[derive(Clone, Debug)]
pub struct ServerStatus {
    pub name: String,
    pub state: State,
    pub tools: usize,
    pub prompts: usize,
    pub resources: usize,
}

impl fmt::Display for ServerStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.state {
            State::Starting => f.write_str("starting"),
            State::NeedsLogin => write!(f, "needs a login: `omp mcp login {0}`, or `/mcp login {0}`", self.name),
            State::Failed(why) => write!(f, "failed: {why}"),
            State::Connected => {
                let counts = [(self.tools, "tool"), (self.prompts, "prompt"), (self.resources, "resource")];
                write!(f, "connected, {}", counts.map(|(number, noun)| omp_core::text::count(number, noun)).join(", "))
            }
        }
    }
}

/// What a server offers, in the protocol's own shapes.
#[derive(Default)]
pub(crate) struct Catalog {
    pub instructions: Option<String>,
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    /// Templates too. `None` if the server has no resources at all.
    pub resources: Option<Vec<Value>>,
}

pub struct Server {
    pub(crate) definition: McpServer,
    pub(crate) host: Arc<Host>,
    pub(crate) state: watch::Sender<State>,
    pub(crate) changed: Arc<Notify>,
    pub(crate) stopped: CancellationToken,
    pub(crate) created: tokio::time::Instant,
    catalog: Mutex<Arc<Catalog>>,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    last_challenge: Mutex<Option<String>>,
}

impl Server {
    /// Connects on first use.
    pub fn new(host: Arc<Host>, definition: McpServer) -> Arc<Self> {
        Arc::new(Self {
            definition,
            host,
            state: watch::Sender::new(State::Starting),
            changed: Arc::default(),
            stopped: CancellationToken::new(),
            created: tokio::time::Instant::now(),
            catalog: Mutex::default(),
            connection: tokio::sync::Mutex::default(),
            last_challenge: Mutex::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub(crate) fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    pub fn status(&self) -> ServerStatus {
        let (catalog, state) = (self.catalog(), self.state.borrow().clone());
        let resources = catalog.resources.as_ref().map_or(0, Vec::len);
        ServerStatus {
            name: self.name().to_owned(),
            state,
            tools: catalog.tools.len(),
            prompts: catalog.prompts.len(),
            resources,
        }
    }

    async fn connect(&self) -> Result<Arc<Connection>> {
        let mut current = self.connection.lock().await;
        if let Some(connection) = current.clone().filter(|connection| connection.is_open()) {
            return Ok(connection);
        }
        let handler = Handler {
            name: self.name().to_owned(),
            host: self.host.clone(),
            changed: self.changed.clone(),
            progress: broadcast::Sender::new(16),
            asking: Arc::default(),
        };
        let is_restart = current.take().is_some();
        // Boxed, since the future holds every transport's state.
        let opened = self.stopped.run_until_cancelled(Box::pin(Connection::open(&self.definition, handler))).await;
        let connection = Arc::new(opened.context("it has been stopped")??);
        if is_restart {
            self.changed.notify_one();
        }
        *current = Some(connection.clone());
        Ok(connection)
    }

    /// Does `work`, and once more with fresh credentials if they were refused, in which case nothing ran.
    async fn authorized<T: Send, F: Future<Output = Result<T>> + Send>(
        &self,
        work: impl Fn(Arc<Connection>) -> F + Send + Sync,
    ) -> Result<T> {
        let mut may_renew = true;
        loop {
            let (error, used) = match self.connect().await {
                Ok(connection) => match work(connection.clone()).await {
                    Ok(done) => return Ok(done),
                    Err(error) => (error, Some(connection)),
                },
                Err(error) => (error, None),
            };
            let Some(challenge) = error.downcast_ref::<Challenge>().map(|challenge| challenge.0.clone()) else {
                return Err(error);
            };
            *self.last_challenge.lock() = Some(challenge.clone());
            if !std::mem::take(&mut may_renew) || challenge.contains("insufficient_scope") {
                return Err(error);
            }
            let refused = used.as_ref().and_then(|connection| connection.token.clone());
            if let Some(account) = Account::of(&self.host, &self.definition)
                && !account.renew(&challenge, refused.as_deref()).await?
            {
                return Err(error);
            }
            self.host.config.env.forget_commands();
            if let Some(connection) = used {
                connection.close().await;
            }
        }
    }

    /// Sends one request, connecting first if need be. A request that may have run is never sent again.
    pub async fn request(&self, method: &str, params: Value, on_progress: OnProgress<'_>) -> Result<Value> {
        let work = |connection: Arc<Connection>| {
            let params = params.clone();
            async move { connection.request(method, params, on_progress).await }
        };
        self.authorized(work).await.map_err(|error| {
            let name = self.name();
            let hint = if error.is::<Challenge>() {
                format!(" (the user can run `/mcp login {name}`)")
            } else {
                String::new()
            };
            error.context(format!("MCP server {name}{hint}"))
        })
    }

    /// Reads what the server offers, and returns the state that it is then in.
    pub(crate) async fn load(&self) -> State {
        match self.authorized(read_catalog).await {
            Ok(catalog) => {
                *self.catalog.lock() = Arc::new(catalog);
                State::Connected
            }
            Err(error) if error.is::<Challenge>() && Account::of(&self.host, &self.definition).is_some() => {
                State::NeedsLogin
            }
            Err(error) => State::Failed(self.host.config.secrets.mask(&format!("{error:#}")).into_owned()),
        }
    }

    pub(crate) fn account(&self) -> Result<Account<'_>> {
        Account::of(&self.host, &self.definition).with_context(|| {
            format!(
                "`{}` does not use a login: it is a program, or has an Authorization header of its own",
                self.name()
            )
        })
    }

    /// Logs in with OAuth. `browse` gets the address that the user must visit.
    pub async fn login(&self, browse: &(dyn Fn(&str) + Send + Sync)) -> Result<()> {
        let account = self.account()?;
        let is_challenged = self.last_challenge.lock().is_some();
        if !is_challenged {
            // The refusal says where to log in.
            self.load().await;
        }
        let challenge = self.last_challenge.lock().clone().unwrap_or_default();
        account.login(&challenge, browse).await?;
        self.disconnect().await;
        Ok(())
    }

    pub async fn disconnect(&self) {
        let connection = self.connection.lock().await.take();
        if let Some(connection) = connection {
            connection.close().await;
        }
    }
}

async fn read_catalog(connection: Arc<Connection>) -> Result<Catalog> {
    let mut catalog = Catalog { instructions: connection.instructions(), ..Catalog::default() };
    if connection.offers("tools") {
        catalog.tools = connection.list("tools/list", "tools").await?;
    }
    // Many servers claim these and then refuse to list them, which must not cost their tools.
    if connection.offers("prompts") {
        catalog.prompts = connection.list("prompts/list", "prompts").await.unwrap_or_default();
    }
    if connection.offers("resources") {
        let mut resources = connection.list("resources/list", "resources").await.unwrap_or_default();
        let templates = connection.list("resources/templates/list", "resourceTemplates").await;
        resources.extend(templates.unwrap_or_default());
        catalog.resources = Some(resources);
    }
    Ok(catalog)
}
