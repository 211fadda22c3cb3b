//! Starting the host, starting it again, and ending it.

use crate::{Extensions, hook::conversation, host::Host, runtime};
use anyhow::{Result, bail};
use omp_core::{Config, Level};
use omp_discovery::{Module, ModuleKind};
use serde_json::{Value, json};
use std::{path::Path, sync::Arc, time::Duration};

/// How long the host may be blocked while it loads or handles an event.
pub(crate) const STALL: Duration = Duration::from_secs(30);
/// The same for a command or `share.ts`, which may well wait for a program.
pub(crate) const LONG_STALL: Duration = Duration::from_secs(300);
const MAX_RESTARTS: usize = 5;
const SHUTDOWN_TIME: Duration = Duration::from_secs(5);

/// How an extension is named to the user.
fn label(config: &Config, module: &Module) -> String {
    match module.path.strip_prefix(&config.cwd) {
        Ok(relative) => relative.display().to_string(),
        Err(_) => config.paths.shorten(&module.path),
    }
}

impl Extensions {
    /// Has the extensions register their tools, commands and providers, without firing `session_start`.
    /// It is an error only if a flag is left that none of them claims.
    pub async fn load(&self) -> Result<()> {
        self.start(false).await;
        let state = self.state.lock();
        match state.unclaimed_words.iter().find(|word| word.starts_with('-')) {
            Some(flag) => {
                bail!("Neither omp nor an extension has the option `{flag}`. `omp --help` lists the options.")
            }
            None => Ok(()),
        }
    }

    /// [`Extensions::load`], then `session_start`. Later calls only wait for the first.
    pub async fn ready(&self) -> Result<()> {
        self.load().await?;
        self.start(true).await;
        Ok(())
    }

    /// The unknown words of the command line that turned out to be no flag's value, once loaded.
    pub fn spare_words(&self) -> Vec<String> {
        self.state.lock().unclaimed_words.clone()
    }

    /// Ends the extensions, and starts `modules` from what is on disk now.
    pub async fn reload(&self, modules: &[Module]) {
        let starting = self.starting.lock().await;
        self.shut_down().await;
        {
            let mut state = self.state.lock();
            (state.modules, state.given_up, state.restarts) = (modules.to_vec(), None, 0);
            state.host = None;
        }
        if !self.has_extensions() {
            self.publish(Arc::default());
        }
        drop(starting);
        self.start(true).await;
    }

    /// Hands an exported session to the user's `share.ts` and returns what to tell them; `None` if they have none.
    pub async fn share(&self, html: &Path) -> Option<Result<String>> {
        if !self.state.lock().modules.iter().any(|module| module.kind == ModuleKind::Share) {
            return None;
        }
        let shared = self.ask("share", json!({ "path": html.to_string_lossy() }), LONG_STALL).await;
        Some(shared.map(|text| text.as_str().unwrap_or_default().to_owned()))
    }

    pub fn has_extensions(&self) -> bool {
        self.state.lock().modules.iter().any(|module| module.kind != ModuleKind::Share)
    }

    pub(crate) async fn start(&self, greet: bool) {
        if self.has_extensions() {
            // The user has been told of a failure, and the session goes on without.
            drop(self.bring_up(greet).await);
        }
    }

    pub(crate) fn live_host(&self) -> Option<Arc<Host>> {
        self.state.lock().host.clone().filter(|host| host.is_alive())
    }

    /// The host, started again if it has died.
    pub(crate) async fn host(&self) -> Result<Arc<Host>> {
        match self.live_host() {
            Some(host) => Ok(host),
            None => self.bring_up(true).await,
        }
    }

    pub(crate) async fn ask(&self, method: &str, params: Value, stall: Duration) -> Result<Value> {
        let host = self.host().await?;
        host.request(method, params)?.watched(stall).await
    }

    /// In a task of its own, so that an interrupted caller leaves no host half started.
    async fn bring_up(&self, greet: bool) -> Result<Arc<Host>> {
        let this = self.shared();
        tokio::spawn(async move { this.launch_and_greet(greet).await }).await?
    }

    async fn launch_and_greet(&self, greet: bool) -> Result<Arc<Host>> {
        let _starting = self.starting.lock().await;
        let host = match self.live_host() {
            Some(host) => host,
            None => self.launch().await?,
        };
        let is_due = greet && !std::mem::replace(&mut self.state.lock().greeted, true);
        if is_due {
            let session = self.session()?;
            let current = conversation(&session);
            self.state.lock().conversation = current;
            if self.listens("session_start") {
                host.request("event", json!({ "type": "session_start" }))?.watched(STALL).await?;
            }
        }
        Ok(host)
    }

    async fn launch(&self) -> Result<Arc<Host>> {
        let config = self.session()?.config().clone();
        let (given_up, restarts) = {
            let mut state = self.state.lock();
            let had_host = state.host.take().is_some();
            state.restarts += usize::from(had_host);
            (state.given_up.clone(), state.restarts)
        };
        if let Some(reason) = given_up {
            bail!("{reason}");
        }
        if restarts > MAX_RESTARTS {
            return Err(self.give_up(&config, "their process keeps ending; /reload tries again"));
        }
        loop {
            let started = runtime::command(&config).and_then(|command| Host::start(command, self.me.clone()));
            let host = started.map_err(|error| self.give_up(&config, &format!("{error:#}")))?;
            match host.request("load", self.setup(&config))?.watched(STALL).await {
                Ok(words) => return self.adopt(host, words),
                Err(error) => {
                    host.retire().await;
                    if !self.leave_out(&config, host.suspect()) {
                        let log = config.paths.shorten(&runtime::log_file(&config));
                        return Err(self.give_up(&config, &format!("{error:#} (see {log})")));
                    }
                }
            }
        }
    }

    fn adopt(&self, host: Arc<Host>, unclaimed_words: Value) -> Result<Arc<Host>> {
        let mut state = self.state.lock();
        (state.host, state.greeted) = (Some(host.clone()), false);
        state.unclaimed_words = serde_json::from_value(unclaimed_words)?;
        Ok(host)
    }

    /// Drops the module that brought the host down while loading. False if no module is to blame.
    fn leave_out(&self, config: &Config, suspect: Option<String>) -> bool {
        let mut state = self.state.lock();
        let before = state.modules.len();
        state.modules.retain(|module| Some(label(config, module)) != suspect);
        state.modules.len() < before
    }

    fn give_up(&self, config: &Config, why: &str) -> anyhow::Error {
        let labels: Vec<_> = self.state.lock().modules.iter().map(|module| label(config, module)).collect();
        let message = format!("Extensions are skipped ({}): {why}.", labels.join(", "));
        self.state.lock().given_up = Some(message.clone());
        self.notify(Level::Error, &message);
        anyhow::Error::msg(message)
    }

    /// The `setup` of `host/registry.js`.
    fn setup(&self, config: &Config) -> Value {
        let describe = |module: &Module| {
            // Stack traces name the file behind a link.
            let path = omp_core::fs::real_path(&module.path);
            let kind = format!("{:?}", module.kind).to_lowercase();
            json!({ "kind": kind, "path": path.to_string_lossy(), "label": label(config, module) })
        };
        let modules: Vec<_> = self.state.lock().modules.iter().map(describe).collect();
        let program = std::env::current_exe().unwrap_or_default();
        json!({
            "cwd": config.cwd.to_string_lossy(),
            "agentDir": config.paths.agent.to_string_lossy(),
            "logFile": config.paths.shorten(&runtime::log_file(config)),
            "transpiler": runtime::transpiler(config).to_string_lossy(),
            "program": program.to_string_lossy(),
            "trusted": config.trusted,
            "modules": modules,
            "flags": self.flags,
        })
    }

    /// Fires `session_shutdown` and ends the host.
    pub(crate) async fn shut_down(&self) {
        let Some(host) = self.live_host() else { return };
        self.catch_up().await;
        if self.listens("session_shutdown")
            && let Ok(mut handled) = host.request("event", json!({ "type": "session_shutdown" }))
            && tokio::time::timeout(SHUTDOWN_TIME, handled.answer()).await.is_err()
        {
            let (label, seconds) = (host.suspect().unwrap_or_default(), SHUTDOWN_TIME.as_secs());
            self.notify(Level::Warning, &format!("Extension {label} did not shut down in {seconds} s."));
        }
        host.retire().await;
    }
}
