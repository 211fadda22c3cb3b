//! One host process, and the lines of JSON that pass to and from it.
//!
//! We write to the socket `down`. The host writes to `up`, where it also waits for the answers to its getters.

use crate::Extensions;
use anyhow::{Context, Result, anyhow, bail};
use futures_util::FutureExt;
use omp_core::{
    Level,
    lines::{Line, Lines},
    process::Group,
};
use parking_lot::Mutex;
use rustix::io::{FdFlags, fcntl_setfd};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    os::{
        fd::{AsRawFd, BorrowedFd},
        unix::{net::UnixStream as StdStream, process::CommandExt},
    },
    process::Command,
    sync::{Arc, Weak},
    time::Duration,
};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::UnixStream,
    process::Child,
    sync::{mpsc, oneshot},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

/// The id of a request that the host blocks on.
const BLOCKING: u64 = 0;
const MAX_LINE_BYTES: usize = 256 << 20;
/// Lines that may wait for the host, and requests of its own that may be open.
const BACKLOG: usize = 4096;
/// How long a request waits before the host is asked for a sign of life.
const QUIET: Duration = Duration::from_secs(2);
/// How long the host has to give one after the user has interrupted it.
pub(crate) const AFTER_INTERRUPT: Duration = Duration::from_secs(1);
const EXIT_GRACE: Duration = Duration::from_millis(300);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Frame {
    id: Option<u64>,
    method: String,
    params: Value,
    reply: Option<u64>,
    result: Value,
    error: Option<String>,
}

pub(crate) struct Host {
    owner: Weak<Extensions>,
    down: mpsc::Sender<String>,
    up: mpsc::Sender<String>,
    stop: CancellationToken,
    gone: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_id: u64,
    asked: HashMap<u64, oneshot::Sender<Result<Value>>>,
    serving: HashMap<u64, CancellationToken>,
    /// The extension whose code ran last.
    suspect: Option<String>,
    /// A request was given up before its answer.
    abandoned: bool,
    /// It was ended on purpose.
    retired: bool,
    /// Why it takes no more requests.
    ending: Option<String>,
}

/// A request that has been sent. Dropping it aborts the signal that its handler was given.
pub(crate) struct Pending {
    host: Arc<Host>,
    id: u64,
    answer: oneshot::Receiver<Result<Value>>,
}

impl Pending {
    pub fn withdraw(&self) {
        self.host.tell("withdraw", json!({ "id": self.id }));
    }

    pub async fn answer(&mut self) -> Result<Value> {
        (&mut self.answer).await.unwrap_or_else(|_| Err(anyhow!(self.host.ending())))
    }

    /// The answer, however long it takes; but a host that gives no sign of life for `limit` is ended.
    pub async fn watched(mut self, limit: Duration) -> Result<Value> {
        let host = self.host.clone();
        loop {
            if let Ok(answer) = timeout(QUIET, self.answer()).await {
                return answer;
            }
            // A tool may block for as long as the user lets it.
            if host.owner.upgrade().is_none_or(|owner| owner.state.lock().calls.is_empty()) {
                host.probe(limit).await;
            }
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let unanswered = self.host.state.lock().asked.remove(&self.id).is_some();
        if unanswered {
            self.host.state.lock().abandoned = true;
            self.withdraw();
        }
    }
}

fn asynchronous(socket: StdStream) -> std::io::Result<UnixStream> {
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}

async fn write_lines(mut socket: impl AsyncWrite + Unpin, mut lines: mpsc::Receiver<String>) {
    while let Some(line) = lines.recv().await {
        // A host that has gone is noticed by the reader.
        if socket.write_all(line.as_bytes()).await.is_err() {
            return;
        }
    }
}

impl Host {
    pub fn start(mut command: Command, owner: Weak<Extensions>) -> Result<Arc<Self>> {
        let ((down, their_down), (up, their_up)) = (StdStream::pair()?, StdStream::pair()?);
        let inherited = [their_down.as_raw_fd(), their_up.as_raw_fd()];
        command.args(inherited.map(|fd| fd.to_string()));
        // SAFETY: fcntl is async-signal-safe, and both sockets stay open until the child has been spawned.
        unsafe {
            command.pre_exec(move || {
                for fd in inherited {
                    fcntl_setfd(BorrowedFd::borrow_raw(fd), FdFlags::empty())?;
                }
                Ok(())
            });
        }
        let program = command.get_program().to_string_lossy().into_owned();
        let (child, group) = Group::spawn(command).with_context(|| format!("cannot run {program}"))?;
        drop((their_down, their_up));

        let (down, (from_host, up)) = (asynchronous(down)?, asynchronous(up)?.into_split());
        let ((down_sender, down_lines), (up_sender, up_lines)) = (mpsc::channel(BACKLOG), mpsc::channel(1));
        let host = Arc::new(Self {
            owner,
            down: down_sender,
            up: up_sender,
            stop: CancellationToken::new(),
            gone: CancellationToken::new(),
            state: Mutex::default(),
        });
        tokio::spawn(write_lines(down, down_lines));
        tokio::spawn(write_lines(up, up_lines));
        tokio::spawn(host.clone().supervise(from_host, child, group));
        Ok(host)
    }

    async fn supervise(self: Arc<Self>, from_host: impl AsyncRead + Unpin, mut child: Child, group: Group) {
        let exited = async {
            drop(child.wait().await);
            // Its last lines are still to be read, unless a child of its own holds the socket open.
            sleep(EXIT_GRACE).await;
        };
        let read = tokio::select! {
            biased;
            () = self.stop.cancelled() => Err(anyhow!("stopped responding")),
            read = self.read(from_host) => read,
            () = exited => Ok(()),
        };
        let fault = match read {
            Err(error) => format!("{error:#}"),
            Ok(()) => match timeout(EXIT_GRACE, child.wait()).await {
                Ok(Ok(status)) => format!("ended its process ({status})"),
                _ => "closed its connection to omp".to_owned(),
            },
        };
        drop(group);
        self.finish(&fault);
    }

    fn finish(&self, fault: &str) {
        let (ending, retired) = {
            let mut state = self.state.lock();
            let ending = match &state.suspect {
                _ if state.retired => "The extensions were stopped.".to_owned(),
                Some(label) => format!("Extension {label} {fault}."),
                None => format!("The extension host {fault}."),
            };
            state.ending = Some(ending.clone());
            state.asked.clear();
            (ending, state.retired)
        };
        self.stop.cancel();
        if let Some(owner) = self.owner.upgrade() {
            owner.clear_screen();
            if !retired {
                owner.notify(Level::Error, &ending);
            }
        }
        self.gone.cancel();
    }

    async fn read(self: &Arc<Self>, from_host: impl AsyncRead + Unpin) -> Result<()> {
        let mut lines = Lines::new(from_host, MAX_LINE_BYTES);
        while let Ok(Some(line)) = lines.next().await {
            let Line::Whole(line) = line else { bail!("sent a message of more than {} MB", MAX_LINE_BYTES >> 20) };
            self.receive(serde_json::from_slice(&line).context("sent a message that cannot be read")?);
        }
        Ok(())
    }

    fn receive(self: &Arc<Self>, frame: Frame) {
        let Frame { id, method, params, reply, result, error } = frame;
        if let Some(reply) = reply {
            let asker = self.state.lock().asked.remove(&reply);
            if let Some(asker) = asker {
                drop(asker.send(error.map_or(Ok(result), |error| Err(anyhow!(error)))));
            }
        } else if method == "enter" {
            self.state.lock().suspect = params["label"].as_str().map(str::to_owned);
        } else if method == "withdraw" {
            let serving = params["id"].as_u64().and_then(|id| self.state.lock().serving.remove(&id));
            if let Some(cancel) = serving {
                cancel.cancel();
            }
        } else if let Some(owner) = self.owner.upgrade() {
            self.serve(owner, id, method, params);
        }
    }

    fn serve(self: &Arc<Self>, owner: Arc<Extensions>, id: Option<u64>, method: String, params: Value) {
        let (host, cancel) = (self.clone(), self.stop.child_token());
        let open = {
            let mut state = self.state.lock();
            state.serving.extend(id.map(|id| (id, cancel.clone())));
            state.serving.len()
        };
        let work = async move {
            let outcome = if open > BACKLOG {
                Err(anyhow!("{BACKLOG} requests are open already"))
            } else {
                cancel.run_until_cancelled(owner.serve(&method, params)).await.unwrap_or(Ok(Value::Null))
            };
            match (id, outcome) {
                (Some(id), outcome) => host.reply(id, outcome),
                (None, Err(error)) => {
                    owner.warn_once(format!("Extension {}: {error:#}", host.suspect().unwrap_or_default()))
                }
                (None, Ok(_)) => {}
            }
        };
        // What needs no waiting is done at once, so that it takes effect in the order in which it was asked for.
        let mut work = work.boxed();
        if (&mut work).now_or_never().is_none() {
            tokio::spawn(work);
        }
    }

    fn reply(&self, id: u64, outcome: Result<Value>) {
        self.state.lock().serving.remove(&id);
        let mut frame = json!({ "reply": id });
        match outcome {
            Ok(result) => frame["result"] = result,
            Err(error) => frame["error"] = format!("{error:#}").into(),
        }
        let socket = if id == BLOCKING { &self.up } else { &self.down };
        drop(socket.try_send(format!("{frame}\n")));
    }

    /// Sends what needs no answer. A host that has stopped reading misses it.
    pub fn tell(&self, method: &str, params: Value) {
        drop(self.down.try_send(format!("{{\"method\":\"{method}\",\"params\":{params}}}\n")));
    }

    pub fn request(self: &Arc<Self>, method: &str, params: Value) -> Result<Pending> {
        let (sender, answer) = oneshot::channel();
        let mut state = self.state.lock();
        if let Some(ending) = &state.ending {
            bail!("{ending}");
        }
        state.last_id += 1;
        let id = state.last_id;
        if self.down.try_send(format!("{{\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n")).is_err() {
            self.stop.cancel();
            bail!("The extension host has stopped reading.");
        }
        state.asked.insert(id, sender);
        Ok(Pending { host: self.clone(), id, answer })
    }

    /// Ends the host unless it gives a sign of life within `limit`.
    async fn probe(self: &Arc<Self>, limit: Duration) {
        if let Ok(mut ping) = self.request("ping", Value::Null)
            && timeout(limit, ping.answer()).await.is_err()
        {
            self.stop.cancel();
        }
    }

    /// After an interrupt: ends the host if it is still blocked.
    pub fn interrupt(self: &Arc<Self>) {
        let host = self.clone();
        tokio::spawn(async move { host.probe(AFTER_INTERRUPT).await });
    }

    /// Whether a request has been given up since this was last asked.
    pub fn take_abandoned(&self) -> bool {
        std::mem::take(&mut self.state.lock().abandoned)
    }

    pub fn kill(&self) {
        self.stop.cancel();
    }

    /// Ends the host, and whatever it has started.
    pub async fn retire(&self) {
        self.state.lock().retired = true;
        self.tell("quit", Value::Null);
        let _ = timeout(EXIT_GRACE, self.gone.cancelled()).await;
        self.stop.cancel();
        self.gone.cancelled().await;
    }

    pub fn is_alive(&self) -> bool {
        !self.stop.is_cancelled()
    }

    pub fn is_retired(&self) -> bool {
        self.state.lock().retired
    }

    pub fn suspect(&self) -> Option<String> {
        self.state.lock().suspect.clone()
    }

    fn ending(&self) -> String {
        self.state.lock().ending.clone().unwrap_or_default()
    }
}
