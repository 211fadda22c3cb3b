//! TypeScript extensions. They run in one child process, the host, which starts only when there is a module.
//!
//! The host's code is under `host/`; `host/channel.js` is the other end of the protocol.

mod front_end;
mod hook;
mod host;
mod lifecycle;
mod manifest;
mod news;
mod runtime;
mod serve;
mod setup;

pub use front_end::{Shortcut, ToolRows};

pub use setup::setup_js;

use anyhow::{Context, Result};
use host::Host;
use manifest::{Manifest, RunningCall};
use omp_agent::{Hold, Session};
use omp_core::{
    Level, Tool,
    surface::{Place, Surface},
};
use omp_discovery::Module;
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, OnceLock, Weak},
};
use tokio::sync::{mpsc, oneshot};

/// A session's extensions, as one of its hooks.
pub struct Extensions {
    me: Weak<Self>,
    session: Weak<Session>,
    /// The words of the command line that omp does not know.
    flags: Vec<String>,
    /// The session's tools from before extensions could replace any.
    native_tools: OnceLock<Vec<Arc<dyn Tool>>>,
    /// Held while the host starts and `session_start` runs.
    starting: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    modules: Vec<Module>,
    /// The last host that finished loading.
    host: Option<Arc<Host>>,
    /// That host has been sent `session_start`.
    greeted: bool,
    restarts: usize,
    /// Why no host is started any more.
    given_up: Option<String>,
    unclaimed_words: Vec<String>,
    /// It outlasts a host that dies, so that calls are not let past a guard that is gone.
    manifest: Arc<Manifest>,
    calls: HashMap<String, RunningCall>,
    /// Reaches the task that relays the session's events, which answers once it has caught up.
    relay: Option<mpsc::Sender<oneshot::Sender<()>>>,
    /// The id and file of the conversation that extensions last heard of.
    conversation: (String, Option<String>),
    switches: u64,
    run: Run,
    /// Keeps the session from settling until `agent_end` has been handled.
    hold: Option<Hold>,
    surface: Option<Arc<dyn Surface>>,
    rows: BTreeMap<(Place, String), Vec<String>>,
    badges: BTreeSet<String>,
    warned: BTreeSet<String>,
}

/// What extensions have been told of the current run, and what they made of it.
#[derive(Default)]
struct Run {
    announced: bool,
    turn_announced: bool,
    turn: u32,
    continuations: u32,
    system_prompt: Option<Arc<str>>,
}

impl Drop for Extensions {
    fn drop(&mut self) {
        if let Some(host) = &self.state.get_mut().host {
            host.kill();
        }
    }
}

impl Extensions {
    /// Adds the hook to `session`. Nothing starts before [`Extensions::load`], [`Extensions::ready`] or input.
    pub fn attach(session: &Session, modules: &[Module], flags: Vec<String>) -> Arc<Self> {
        let state = State { modules: modules.to_vec(), unclaimed_words: flags.clone(), ..State::default() };
        let this = Arc::new_cyclic(|me| Self {
            me: me.clone(),
            session: Arc::downgrade(&session.shared()),
            flags,
            native_tools: OnceLock::new(),
            starting: tokio::sync::Mutex::new(()),
            state: Mutex::new(state),
        });
        session.add_hook(this.clone());
        this
    }

    fn shared(&self) -> Arc<Self> {
        self.me.upgrade().expect("borrowed extensions are alive")
    }

    fn session(&self) -> Result<Arc<Session>> {
        self.session.upgrade().context("The session has ended.")
    }

    fn notify(&self, level: Level, message: &str) {
        if let Some(session) = self.session.upgrade() {
            session.notify(level, message);
        }
    }

    fn manifest(&self) -> Arc<Manifest> {
        self.state.lock().manifest.clone()
    }

    fn listens(&self, event: &str) -> bool {
        self.state.lock().manifest.events.contains(event)
    }
}
