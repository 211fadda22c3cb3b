//! One cell from its start to its end: its output, its images, its calls of tools, and its interruption.

use crate::kernel::Kernel;
use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use futures_util::{StreamExt, future::BoxFuture, stream::FuturesUnordered};
use omp_core::{Content, ToolContext, ToolOutput, lines::Line, message::text_of, text};
use omp_tools::Capture;
use rustix::process::Signal;
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::{
    io::AsyncReadExt,
    time::{Instant, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

const MAX_IMAGES: usize = 10;
const MAX_PARALLEL_CALLS: usize = 32;
const MAX_TRACEBACK_BYTES: usize = 8 << 10;
const CHUNK_BYTES: usize = 64 << 10;
/// More than a pipe holds, so that a thread that keeps printing cannot hold up the result.
const MAX_DRAINED_CHUNKS: usize = 32;
const UPDATE_INTERVAL: Duration = Duration::from_millis(100);
/// How long an interrupted cell has to stop. The gate gives a cancelled tool one second.
const GRACE_AFTER_CANCEL: Duration = Duration::from_millis(700);
const GRACE_AFTER_TIMEOUT: Duration = Duration::from_secs(3);
const EXIT_WAIT: Duration = Duration::from_millis(200);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Message {
    Call { id: u64, name: String, args: Value },
    Image { data: String },
    Done { error: Option<String> },
}

enum Ending {
    /// With the traceback, if it failed.
    Done(Option<String>),
    /// The interpreter is of no more use, for this reason.
    Lost(String),
    /// The interpreter has exited, or closed the channel.
    Gone,
}

pub struct Outcome {
    pub text: String,
    pub images: Vec<Content>,
    pub has_failed: bool,
    pub is_cut: bool,
    pub kernel_lives: bool,
}

async fn call_tool(id: u64, name: String, args: Value, context: &ToolContext, cancel: CancellationToken) -> Value {
    let output = context.host.call_tool(&name, args, cancel).await;
    json!({"id": id, "text": text_of(&output.content), "isError": output.is_error})
}

async fn to_image(data: String) -> Result<Content> {
    tokio::task::spawn_blocking(move || omp_tools::image::to_content(STANDARD.decode(data)?)).await?
}

struct Cell<'a> {
    context: &'a ToolContext,
    printed: Capture,
    buffer: Vec<u8>,
    images: Vec<Content>,
    notes: Vec<String>,
    is_interrupted: bool,
}

pub async fn run(kernel: &mut Kernel, code: &str, limit: Option<Duration>, context: &ToolContext) -> Outcome {
    let printed = Capture::new(context.workspace.clone(), omp_tools::result_budget(context));
    let buffer = vec![0; CHUNK_BYTES];
    let mut cell = Cell { context, printed, buffer, images: Vec::new(), notes: Vec::new(), is_interrupted: false };
    kernel.send(&json!({"code": code}));
    let ending = cell.follow(kernel, limit).await;
    let kernel_lives = matches!(ending, Ending::Done(_));
    let lost = |reason: String| Some(format!("The interpreter {reason}. Its variables are lost."));
    let failure = match ending {
        Ending::Done(error) => error.map(|error| text::elide(error.trim_end(), MAX_TRACEBACK_BYTES).into_owned()),
        Ending::Lost(reason) => lost(reason),
        Ending::Gone => match timeout(EXIT_WAIT, kernel.child.wait()).await {
            Ok(Ok(status)) => lost(format!("ended ({status})")),
            _ => lost("stopped answering".to_owned()),
        },
    };
    // The pipe is read directly, since the runtime may not have heard of the last bytes yet.
    for _ in 0..MAX_DRAINED_CHUNKS {
        let Ok(length @ 1..) = rustix::io::read(&kernel.printed, &mut cell.buffer[..]) else { break };
        cell.printed.push(&cell.buffer[..length]);
    }
    let has_failed = failure.is_some() || cell.is_interrupted;
    let parts = [cell.printed.text(), failure.unwrap_or_default()].into_iter().chain(cell.notes);
    let text = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    Outcome { text, images: cell.images, has_failed, is_cut: cell.printed.is_cut(), kernel_lives }
}

impl Cell<'_> {
    async fn follow(&mut self, kernel: &mut Kernel, limit: Option<Duration>) -> Ending {
        let context = self.context;
        let stop_calls = context.cancel.child_token();
        let mut calls = FuturesUnordered::<BoxFuture<'_, Value>>::new();
        let mut deadline = limit.map(|limit| Instant::now() + limit);
        let (mut update_due, mut is_pipe_open) = (None::<Instant>, true);
        let ending = loop {
            // The time that tools take, or a person takes to approve them, is not the cell's.
            let (now, is_paused) = (Instant::now(), !calls.is_empty() && !self.is_interrupted);
            tokio::select! {
                line = kernel.messages.next(), if calls.len() < MAX_PARALLEL_CALLS => {
                    let message = match line {
                        Ok(Some(Line::Whole(line))) => serde_json::from_slice::<Message>(&line),
                        Ok(Some(Line::TooLong)) => {
                            break Ending::Lost("sent an image or a call that is too big".to_owned());
                        }
                        _ => break Ending::Gone,
                    };
                    match message {
                        Ok(Message::Call { id, name, args }) => {
                            calls.push(Box::pin(call_tool(id, name, args, context, stop_calls.clone())));
                        }
                        Ok(Message::Image { data }) => self.add_image(data).await,
                        Ok(Message::Done { error }) => break Ending::Done(error),
                        Err(error) => break Ending::Lost(format!("sent what cannot be read ({error})")),
                    }
                }
                Some(answer) = calls.next(), if !calls.is_empty() => kernel.send(&answer),
                read = kernel.printed.read(&mut self.buffer), if is_pipe_open => match read {
                    Ok(length @ 1..) => {
                        self.printed.push(&self.buffer[..length]);
                        update_due = update_due.or(Some(Instant::now() + UPDATE_INTERVAL));
                    }
                    _ => is_pipe_open = false,
                },
                () = sleep_until(update_due.unwrap_or(now)), if update_due.is_some() => {
                    update_due = None;
                    (context.update)(ToolOutput::text(self.printed.live_tail()));
                }
                () = sleep_until(deadline.unwrap_or(now)), if deadline.is_some() && !is_paused => {
                    if self.is_interrupted {
                        break Ending::Lost("did not stop and was ended".to_owned());
                    }
                    self.interrupt(kernel, format!("Interrupted after {} s.", limit.unwrap_or_default().as_secs()));
                    stop_calls.cancel();
                    deadline = Some(Instant::now() + GRACE_AFTER_TIMEOUT);
                    continue;
                }
                () = context.cancel.cancelled(), if !self.is_interrupted => {
                    self.interrupt(kernel, "The user interrupted the cell.".to_owned());
                    deadline = Some(Instant::now() + GRACE_AFTER_CANCEL);
                    continue;
                }
                _ = kernel.child.wait() => break Ending::Gone,
            }
            if is_paused {
                deadline = deadline.map(|deadline| deadline + now.elapsed());
            }
        };
        // A call that the cell left behind is stopped, not dropped, so that the gate sees its end.
        stop_calls.cancel();
        while let Some(answer) = calls.next().await {
            kernel.send(&answer);
        }
        ending
    }

    fn interrupt(&mut self, kernel: &Kernel, note: String) {
        kernel.group.signal(Signal::INT);
        self.notes.push(note);
        self.is_interrupted = true;
    }

    async fn add_image(&mut self, data: String) {
        let note = if self.images.len() < MAX_IMAGES {
            match to_image(data).await {
                Ok(image) => {
                    self.images.push(image);
                    return;
                }
                Err(error) => format!("An image is not shown: {error:#}"),
            }
        } else {
            format!("Only the first {MAX_IMAGES} images are shown.")
        };
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
