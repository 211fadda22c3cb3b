//! The DevTools protocol: numbered calls out, answers and events in.

use crate::journal::Journal;
use anyhow::{Context, Result, bail};
use futures_util::{Sink, SinkExt, Stream, StreamExt, future, sink, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{collections::HashMap, io, pin::pin, sync::Arc};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::{mpsc, oneshot},
    task::JoinHandle,
};
use tokio_tungstenite::tungstenite::{self, Message, protocol::WebSocketConfig};

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const GONE: &str = "The browser has gone. Use action=open to start again.";

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
    /// By the id of the tab's protocol session.
    journals: HashMap<String, Arc<Mutex<Journal>>>,
    ended: bool,
}

impl State {
    /// The text of a call, whose id is `last_id` afterwards.
    fn frame(&mut self, session: Option<&str>, method: &str, params: Value) -> String {
        self.last_id += 1;
        let mut frame = json!({ "id": self.last_id, "method": method });
        frame["params"] = params;
        if let Some(session) = session {
            frame["sessionId"] = session.into();
        }
        frame.to_string()
    }

    /// Takes in a message, and returns the call that it needs in reply.
    fn receive(&mut self, message: Value) -> Option<String> {
        if let Some(id) = message["id"].as_u64() {
            // The caller may have stopped waiting.
            let _ = self.waiting.remove(&id)?.send(message);
            return None;
        }
        let (method, params) = (message["method"].as_str()?, &message["params"]);
        if method == "Target.detachedFromTarget" {
            self.journals.remove(params["sessionId"].as_str()?);
            return None;
        }
        let session = message["sessionId"].as_str()?;
        let accept = self.journals.get(session)?.lock().note(method, params)?;
        // A page stands still until its dialog is answered.
        let answer = json!({ "accept": accept, "promptText": params["defaultPrompt"].as_str().unwrap_or_default() });
        Some(self.frame(Some(session), "Page.handleJavaScriptDialog", answer))
    }
}

/// Dropping it hangs up.
pub struct Connection {
    state: Arc<Mutex<State>>,
    outgoing: mpsc::Sender<String>,
    task: JoinHandle<()>,
}

impl Connection {
    /// To a browser that was started with `--remote-debugging-pipe`, where a NUL ends each message.
    pub fn over_pipes(input: ChildStdin, output: ChildStdout) -> Self {
        let incoming = stream::unfold(BufReader::new(output), |mut output: BufReader<ChildStdout>| async move {
            let mut message = Vec::new();
            (&mut output).take(MAX_MESSAGE_BYTES as u64).read_until(0, &mut message).await.ok()?;
            (message.pop() == Some(0)).then_some((message, output))
        });
        let outgoing = sink::unfold(input, |mut input: ChildStdin, mut frame: String| async move {
            frame.push('\0');
            input.write_all(frame.as_bytes()).await?;
            Ok::<_, io::Error>(input)
        });
        Self::start(incoming, outgoing)
    }

    pub async fn over_websocket(url: &str) -> Result<Self> {
        let limits = WebSocketConfig::default().max_frame_size(Some(MAX_MESSAGE_BYTES));
        let (socket, _) = tokio_tungstenite::connect_async_with_config(url, Some(limits), true).await?;
        let (outgoing, incoming) = socket.split();
        let incoming = stream::unfold(incoming, |mut incoming| async move {
            let message = incoming.next().await?.ok()?;
            Some((message.into_data().to_vec(), incoming))
        });
        let outgoing = outgoing.with(|frame: String| future::ok::<_, tungstenite::Error>(Message::text(frame)));
        Ok(Self::start(incoming, outgoing))
    }

    fn start(incoming: impl Stream<Item = Vec<u8>> + Send + 'static, sink: impl Sink<String> + Send + 'static) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let (outgoing, queue) = mpsc::channel(64);
        let (shared, replies) = (state.clone(), outgoing.clone());
        let task = tokio::spawn(async move {
            tokio::select! {
                () = read(incoming, &shared, replies) => {}
                () = write(queue, sink) => {}
            }
            *shared.lock() = State { ended: true, ..State::default() };
        });
        Self { state, outgoing, task }
    }

    pub fn is_open(&self) -> bool {
        !self.state.lock().ended
    }

    /// Sends the events of a protocol session to `journal`, for as long as that session lasts.
    pub fn listen(&self, session: &str, journal: Arc<Mutex<Journal>>) {
        self.state.lock().journals.insert(session.to_owned(), journal);
    }

    pub fn has_session(&self, session: &str) -> bool {
        self.state.lock().journals.contains_key(session)
    }

    /// Calls a method of a tab, or with no `session` of the browser.
    pub async fn call(&self, session: Option<&str>, method: &str, params: Value) -> Result<Value> {
        let (sender, answer) = oneshot::channel();
        let frame = {
            let mut state = self.state.lock();
            if state.ended {
                bail!(GONE);
            }
            let frame = state.frame(session, method, params);
            let id = state.last_id;
            state.waiting.retain(|_, caller| !caller.is_closed());
            state.waiting.insert(id, sender);
            frame
        };
        self.outgoing.send(frame).await.ok().context(GONE)?;
        let mut answer: Value = answer.await.ok().context(GONE)?;
        match answer["error"]["message"].as_str() {
            Some(error) => bail!("The browser refused {method}: {error}"),
            None => Ok(answer["result"].take()),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn read(incoming: impl Stream<Item = Vec<u8>>, state: &Mutex<State>, replies: mpsc::Sender<String>) {
    let mut incoming = pin!(incoming);
    while let Some(bytes) = incoming.next().await {
        // The call that an unreadable message answers runs out of time.
        let reply = omp_core::json::parse_mended(&bytes).ok().and_then(|message| state.lock().receive(message));
        if let Some(reply) = reply
            && replies.send(reply).await.is_err()
        {
            return;
        }
    }
}

async fn write(mut queue: mpsc::Receiver<String>, sink: impl Sink<String>) {
    let mut sink = pin!(sink);
    while let Some(frame) = queue.recv().await {
        if sink.send(frame).await.is_err() {
            return;
        }
    }
}
