//! JSON messages behind `Content-Length` headers, as LSP and DAP both send them, and the process at the other end.

use anyhow::{Context, Result, anyhow, bail, ensure};
use omp_core::{process::Group, text};
use parking_lot::Mutex;
use serde_json::Value;
use std::{
    collections::HashMap,
    future::pending,
    process::{Command, Stdio},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    process::Child,
    sync::{Notify, mpsc, oneshot},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_HEADER_BYTES: u64 = 8 << 10;
const MAX_QUEUED_MESSAGES: usize = 8192;
const KEPT_PRINTED_BYTES: usize = 1500;
/// How long the last words of a process get to arrive.
const LAST_WORDS: Duration = Duration::from_millis(100);

pub type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Send + Unpin>;

pub struct Process {
    child: Child,
    group: Group,
    printed: Arc<Mutex<Vec<u8>>>,
}

impl Process {
    /// Returns it with its standard output and input.
    pub fn start(mut command: Command) -> Result<(Self, Reader, Writer)> {
        let program = command.get_program().to_string_lossy().into_owned();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) = Group::spawn(command).with_context(|| format!("Cannot run {program}"))?;
        let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            bail!("{program} has no pipes");
        };
        let process = Self { child, group, printed: Arc::default() };
        process.keep_end_of(Box::new(errors));
        Ok((process, Box::new(output), Box::new(input)))
    }

    pub fn id(&self) -> i32 {
        self.group.id()
    }

    /// Drains `stream`, and keeps its end to explain a failure.
    pub fn keep_end_of(&self, mut stream: Reader) {
        let printed = self.printed.clone();
        tokio::spawn(async move {
            let mut chunk = vec![0; 8192];
            while let Ok(length @ 1..) = stream.read(&mut chunk).await {
                let mut printed = printed.lock();
                printed.extend_from_slice(&chunk[..length]);
                let excess = printed.len().saturating_sub(KEPT_PRINTED_BYTES);
                printed.drain(..excess);
            }
        });
    }

    /// Waits for it to exit, and says how it did.
    pub async fn ending(&mut self) -> String {
        let status = self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        sleep(LAST_WORDS).await;
        let printed = omp_tools::plain_text(&self.printed.lock());
        format!("ended ({status})\n{printed}").trim_end().to_owned()
    }
}

/// `None` at the end of the stream.
async fn read_message(reader: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<Value>> {
    let (mut length, mut line) = (None::<usize>, Vec::new());
    let length = loop {
        line.clear();
        if (&mut *reader).take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).await? == 0 {
            return Ok(None);
        }
        // Lines that are no headers are passed over: wrapper scripts print banners.
        let header = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        if let Some(number) = header.strip_prefix("content-length:") {
            length = Some(number.trim().parse().context("a length that is no number")?);
        } else if let Some(length) = length.filter(|_| header.is_empty()) {
            break length;
        }
    };
    ensure!(length <= MAX_MESSAGE_BYTES, "a message of {length} bytes, where the limit is {MAX_MESSAGE_BYTES}");
    let mut body = vec![0; length];
    reader.read_exact(&mut body).await?;
    Ok(Some(omp_core::json::parse_mended(&body)?))
}

/// The far end of a connection.
pub struct Peer {
    pub name: String,
    /// How to install it, for when it fails.
    pub install: String,
    pub process: Option<Process>,
    pub reader: Reader,
    pub writer: Writer,
}

pub struct Connection {
    name: String,
    outbox: mpsc::Sender<String>,
    next_id: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
    news: Notify,
    why_ended: OnceLock<String>,
    closing: CancellationToken,
    gone: CancellationToken,
}

impl Connection {
    /// Hands each message to `on_message`, until the peer goes or [`Connection::close`] is called.
    pub fn open(peer: Peer, on_message: impl Fn(&Connection, Value) + Send + Sync + 'static) -> Arc<Self> {
        let (outbox, queued) = mpsc::channel(MAX_QUEUED_MESSAGES);
        let connection = Arc::new(Self {
            name: peer.name.clone(),
            outbox,
            next_id: AtomicU64::new(1),
            waiting: Mutex::default(),
            news: Notify::new(),
            why_ended: OnceLock::new(),
            closing: CancellationToken::new(),
            gone: CancellationToken::new(),
        });
        tokio::spawn(connection.clone().serve(peer, queued, Box::new(on_message)));
        connection
    }

    async fn serve(self: Arc<Self>, peer: Peer, mut queued: mpsc::Receiver<String>, on_message: Handler) {
        let Peer { install, mut process, reader, mut writer, .. } = peer;
        let exit = async {
            match &mut process {
                Some(process) => process.ending().await,
                None => pending().await,
            }
        };
        let write = async {
            while let Some(frame) = queued.recv().await {
                if writer.write_all(frame.as_bytes()).await.is_err() {
                    break;
                }
            }
            // The reading side learns why.
            pending::<String>().await
        };
        let reason = tokio::select! {
            reason = exit => reason,
            reason = write => reason,
            reason = self.read_all(reader, &on_message) => reason,
            () = self.closing.cancelled() => String::new(),
        };
        let advice = if install.is_empty() { install } else { format!("\nIf it is not installed: {install}") };
        self.close(&format!("{reason}{advice}"));
        if let Some(Process { mut child, group, .. }) = process {
            group.terminate(&mut child).await;
        }
        self.gone.cancel();
    }

    async fn read_all(&self, reader: Reader, on_message: &Handler) -> String {
        let mut reader = BufReader::new(reader);
        let reason = loop {
            match read_message(&mut reader).await {
                Ok(Some(message)) => on_message(self, message),
                Ok(None) => break "closed the connection".to_owned(),
                Err(error) => break format!("broke the protocol: {}", text::one_line(&format!("{error:#}"), 200)),
            }
            self.news.notify_waiters();
        };
        // If the process is exiting, its status and last words say more.
        sleep(LAST_WORDS * 4).await;
        reason
    }

    pub fn send(&self, message: &Value) {
        let body = message.to_string();
        if self.outbox.try_send(format!("Content-Length: {}\r\n\r\n{body}", body.len())).is_err() {
            self.close("has stopped reading its input");
        }
    }

    /// Sends `message` with a new number under `id_key`, and waits for what [`Connection::deliver`] gets for it.
    pub async fn ask(&self, id_key: &str, mut message: Value) -> Result<Value> {
        let (id, (sender, answer)) = (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        {
            let mut waiting = self.waiting.lock();
            self.check()?;
            waiting.retain(|_, sender| !sender.is_closed());
            waiting.insert(id, sender);
        }
        message[id_key] = id.into();
        self.send(&message);
        answer.await.map_err(|_| anyhow!("{}", self.why_ended.get().unwrap_or(&self.name)))
    }

    pub fn deliver(&self, id: Option<u64>, answer: Value) {
        if let Some(sender) = id.and_then(|id| self.waiting.lock().remove(&id)) {
            // The asker may have given up.
            let _ = sender.send(answer);
        }
    }

    /// Tries `found` after each message until it gives something.
    pub async fn until<T: Send>(&self, mut found: impl FnMut() -> Option<T> + Send) -> Result<T> {
        loop {
            let news = self.news.notified();
            if let Some(found) = found() {
                return Ok(found);
            }
            self.check()?;
            news.await;
        }
    }

    /// An error that says why, once the connection has ended.
    pub fn check(&self) -> Result<()> {
        self.why_ended.get().map_or(Ok(()), |why| Err(anyhow!("{why}")))
    }

    /// Ends the connection and its process. `reason` continues a sentence that starts with the peer's name.
    pub fn close(&self, reason: &str) {
        self.why_ended.get_or_init(|| format!("{} {reason}", self.name));
        self.waiting.lock().clear();
        self.news.notify_waiters();
        self.closing.cancel();
    }

    /// Closes it, and waits until the process has gone.
    pub async fn stop(&self) {
        self.close("was stopped");
        self.gone.cancelled().await;
    }
}

type Handler = Box<dyn Fn(&Connection, Value) + Send + Sync>;

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn frames_are_found_behind_banners_and_refused_past_the_limit() {
        let stream = "hello\n\ncontent-length: 4\r\nContent-Type: x\r\n\r\n\"é\"Content-Length: 99999999999\r\n\r\n";
        let mut reader = stream.as_bytes();
        assert_eq!(read_message(&mut reader).await.unwrap(), Some(Value::from("é")));
        assert!(read_message(&mut reader).await.unwrap_err().to_string().contains("limit"));
        assert_eq!(read_message(&mut reader).await.unwrap(), None);
    }
}
