//! Language servers: started on first use, and shared by a session and its subagents.

mod after_change;
mod catalog;
mod client;
mod diagnostics;
mod documents;
mod edits;
mod position;
mod refactor;
mod show;
mod tool;

use crate::definitions::Programs;
use anyhow::Result;
use catalog::{Catalog, Choice};
use client::Client;
use omp_core::{Config, Level, Tool, Workspace};
use parking_lot::Mutex;
use std::sync::Arc;

/// Past this, the server that was used longest ago is stopped. Subagents in work trees of their own each need one.
const MAX_SERVERS: usize = 12;

/// Add it to the owning session as a [`Hook`]: it reports the errors that a change brings, and stops the servers at
/// the end.
pub struct LanguageServers {
    config: Arc<Config>,
    catalog: Mutex<Option<Arc<Catalog>>>,
    /// The last used comes last. One that has died stays, so that edits do not start it over and over.
    clients: Mutex<Vec<Arc<Client>>>,
}

impl LanguageServers {
    pub fn new(config: Arc<Config>) -> Arc<Self> {
        Arc::new(Self { config, catalog: Mutex::default(), clients: Mutex::default() })
    }

    pub fn tool(self: &Arc<Self>) -> Arc<dyn Tool> {
        Arc::new(tool::Lsp(self.clone()))
    }

    fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().get_or_insert_with(|| Arc::new(Catalog::load(&self.config))).clone()
    }

    /// The catalog for a use that nobody asked for, where the user hears of its problems once.
    fn catalog_for(&self, session: &omp_agent::Session) -> Arc<Catalog> {
        let is_first_use = self.catalog.lock().is_none();
        let catalog = self.catalog();
        for problem in catalog.problems.iter().filter(|_| is_first_use) {
            session.notify(Level::Warning, problem);
        }
        catalog
    }

    fn clients(&self) -> Vec<Arc<Client>> {
        self.clients.lock().clone()
    }

    /// The client that was started for `choice`, alive or not.
    fn started(&self, choice: &Choice) -> Option<Arc<Client>> {
        let mut clients = self.clients.lock();
        let at = clients.iter().position(|client| client.name() == choice.server.name && client.root == choice.root)?;
        clients[at..].rotate_left(1);
        clients.last().cloned()
    }

    /// A live client for `choice`.
    fn start(&self, choice: &Choice) -> Result<Arc<Client>> {
        let old = self.started(choice);
        if let Some(client) = old.as_ref().filter(|client| client.connection.check().is_ok()) {
            return Ok(client.clone());
        }
        let client = Client::start(choice, &self.config)?;
        let mut clients = self.clients.lock();
        clients.retain(|other| old.as_ref().is_none_or(|old| !Arc::ptr_eq(old, other)));
        if clients.len() >= MAX_SERVERS {
            clients.remove(0);
        }
        clients.push(client.clone());
        Ok(client)
    }

    /// Whether starting it would run code of a project that the user has not trusted.
    fn needs_consent(&self, choice: &Choice) -> bool {
        !self.config.trusted && !choice.server.is_inert
    }

    /// Stops the servers that `wanted` picks, and returns them.
    async fn stop(&self, wanted: impl Fn(&Client) -> bool + Send) -> Vec<Arc<Client>> {
        let stopped: Vec<_> = self.clients.lock().extract_if(.., |client| wanted(client)).collect();
        let stops: Vec<_> = stopped.iter().map(|client| client.connection.stop()).collect();
        futures_util::future::join_all(stops).await;
        stopped
    }

    fn status(&self, workspace: &Workspace) -> String {
        let (catalog, clients, root) = (self.catalog(), self.clients(), workspace.roots().swap_remove(0));
        let mut rows: Vec<_> = clients
            .iter()
            .map(|client| format!("{} (in {})", client.status(), workspace.display(&client.root)))
            .collect();
        let programs = Programs::new(&self.config, &root);
        let fitting = catalog.servers.iter().filter(|server| server.is_root(&root) || server.is_root(&workspace.cwd));
        let idle = fitting.filter(|server| clients.iter().all(|client| client.name() != server.name));
        let (installed, missing): (Vec<_>, Vec<_>) = idle.partition(|server| programs.find(&server.command).is_some());
        rows.extend(installed.iter().map(|server| format!("{} is installed and not started", server.name)));
        // One server for a language is enough, and the model is not to install the others.
        let usable = installed.iter().copied().chain(clients.iter().map(|client| &client.server));
        let served: Vec<_> = usable.filter(|server| !server.is_linter).flat_map(|server| &server.file_types).collect();
        let needed = missing.iter().filter(|server| !server.file_types.iter().any(|kind| served.contains(&kind)));
        rows.extend(needed.map(|server| server.missing()));
        if rows.is_empty() {
            rows.push("No server runs, and this folder has no project file of a known language.".to_owned());
        }
        rows.extend(catalog.problems.iter().cloned());
        rows.join("\n")
    }
}
