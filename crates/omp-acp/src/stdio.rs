//! Frames on standard input and output, one to a line, with a limit on each way.

use agent_client_protocol::{Error, ErrorCode, RawJsonRpcMessage, TransportFrame};
use anyhow::Result;
use futures_util::{FutureExt, Stream, StreamExt};
use omp_core::lines::{Line, Lines};
use tokio::{io::AsyncWriteExt, sync::watch};
use tokio_util::sync::CancellationToken;

const MAX_FRAME_BYTES: usize = 64 << 20;
const BLOCK_BYTES: usize = 64 << 10;
/// Updates that may wait for the editor before the sessions slow down for it.
const MAX_UNWRITTEN: usize = 256;

/// Counts the updates that are not written yet, since the protocol library queues without limit.
#[derive(Clone, Default)]
pub struct Backlog(watch::Sender<usize>);

impl Backlog {
    pub fn add(&self) {
        self.0.send_modify(|unwritten| *unwritten += 1);
    }

    /// Waits until the editor has read enough for more to be sent.
    pub async fn room(&self) {
        drop(self.0.subscribe().wait_for(|unwritten| *unwritten < MAX_UNWRITTEN).await);
    }
}

fn refused(code: ErrorCode, message: String) -> TransportFrame {
    TransportFrame::Malformed { raw: String::new(), error: Error::new(code, message) }
}

fn parse(line: &[u8]) -> TransportFrame {
    let Ok(text) = str::from_utf8(line) else {
        return refused(ErrorCode::PARSE_ERROR, "The frame is not UTF-8.".to_owned());
    };
    let mut frame = TransportFrame::parse_json(text);
    // The library would echo the whole line.
    if let TransportFrame::Malformed { error, .. } = &mut frame
        && error.code == ErrorCode::PARSE_ERROR
    {
        error.data = None;
    }
    frame
}

/// Hands each frame to `deliver`, until the input ends or `deliver` returns false.
pub async fn read_frames(deliver: impl Fn(TransportFrame) -> bool) -> Result<()> {
    let mut input = Lines::new(tokio::io::stdin(), MAX_FRAME_BYTES);
    while let Some(line) = input.next().await? {
        let frame = match line {
            Line::Whole(line) => parse(&line),
            Line::TooLong => {
                refused(ErrorCode::INVALID_REQUEST, format!("A frame may have at most {} MiB.", MAX_FRAME_BYTES >> 20))
            }
        };
        if !deliver(frame) {
            break;
        }
    }
    Ok(())
}

/// Writes frames until they end, or until none waits and `finished` is cancelled.
pub async fn write_frames(
    mut frames: impl Stream<Item = TransportFrame> + Unpin,
    backlog: &Backlog,
    finished: &CancellationToken,
) -> Result<()> {
    let mut output = tokio::io::stdout();
    loop {
        let mut next = tokio::select! {
            biased;
            frame = frames.next() => frame,
            () = finished.cancelled() => None,
        };
        if next.is_none() {
            return Ok(());
        }
        let (mut lines, mut updates) = (String::new(), 0);
        while let Some(frame) = next {
            updates += usize::from(matches!(frame, TransportFrame::Single(RawJsonRpcMessage::Notification(_))));
            lines.push_str(&frame.to_json()?);
            lines.push('\n');
            next = if lines.len() < BLOCK_BYTES { frames.next().now_or_never().flatten() } else { None };
        }
        output.write_all(lines.as_bytes()).await?;
        output.flush().await?;
        backlog.0.send_modify(|unwritten| *unwritten = unwritten.saturating_sub(updates));
    }
}
