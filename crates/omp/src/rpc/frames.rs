//! Writes frames to standard output, in pieces if they are too large for one line.

use base64::prelude::{BASE64_STANDARD, Engine};
use omp_core::{id, text};
use serde::Serialize;
use serde_json::{Value, json};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};
use tokio::{
    io::AsyncWriteExt,
    sync::{mpsc, oneshot},
};

pub const MAX_FRAME_BYTES: usize = 1 << 20;
pub const MAX_REASSEMBLED_BYTES: usize = 64 << 20;
const CHUNK_BYTES: usize = 256 << 10;
/// Batches of frames that may wait for a slow reader before their senders wait too.
const BACKLOG: usize = 4;

pub fn ready() -> Value {
    json!({
        "type": "ready",
        "protocolVersion": 1,
        "supportedProtocolVersions": [1, 2],
        "maxFrameBytes": MAX_FRAME_BYTES,
        "maxReassembledFrameBytes": MAX_REASSEMBLED_BYTES,
    })
}

enum Item {
    Lines(Vec<u8>),
    /// Dropped once everything before it is written.
    Mark(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Output {
    queue: mpsc::Sender<Item>,
    chunked: Arc<AtomicBool>,
}

impl Output {
    /// The future does the writing, and ends when standard output is closed.
    pub fn to_stdout() -> (Self, impl Future<Output = std::io::Result<()>>) {
        let (queue, mut items) = mpsc::channel(BACKLOG);
        let writer = async move {
            let mut stdout = tokio::io::stdout();
            while let Some(item) = items.recv().await {
                match item {
                    Item::Lines(lines) => stdout.write_all(&lines).await.and(stdout.flush().await)?,
                    Item::Mark(mark) => drop(mark),
                }
            }
            Ok(())
        };
        (Self { queue, chunked: Arc::default() }, writer)
    }

    /// From now on, large frames go out whole, in chunks.
    pub fn use_chunks(&self) {
        self.chunked.store(true, Relaxed);
    }

    pub async fn send(&self, frame: &impl Serialize) {
        let mut lines = Vec::new();
        self.encode(frame, &mut lines);
        self.send_lines(lines).await;
    }

    /// With the reader gone there is nobody to tell of a failure.
    pub async fn send_lines(&self, lines: Vec<u8>) {
        drop(self.queue.send(Item::Lines(lines)).await);
    }

    pub async fn finish(&self) {
        let (mark, reached) = oneshot::channel();
        drop(self.queue.send(Item::Mark(mark)).await);
        drop(reached.await);
    }

    /// Appends the line or lines of one frame.
    pub fn encode(&self, frame: &impl Serialize, lines: &mut Vec<u8>) {
        let start = lines.len();
        serde_json::to_writer(&mut *lines, frame).expect("frames are plain data");
        let size = lines.len() - start;
        if size < MAX_FRAME_BYTES {
            return lines.push(b'\n');
        }
        let whole = lines.split_off(start);
        if !self.chunked.load(Relaxed) || size > MAX_REASSEMBLED_BYTES {
            return self.encode(&shrunk(json!(frame), size), lines);
        }
        let (chunk_id, count) = (id::random_hex(6), size.div_ceil(CHUNK_BYTES));
        for (index, piece) in whole.chunks(CHUNK_BYTES).enumerate() {
            let data = BASE64_STANDARD.encode(piece);
            self.encode(&json!({ "type": "rpc_chunk", "chunkId": chunk_id, "index": index, "count": count, "byteLength": size, "data": data }), lines);
        }
    }
}

/// What stands in for a frame that cannot be carried. A response fails; an event keeps its shape, with its cuts marked.
fn shrunk(mut frame: Value, size: usize) -> Value {
    fn cut(value: &mut Value, bytes: usize, items: usize) {
        match value {
            Value::String(string) => *string = text::elide(string, bytes).into_owned(),
            Value::Array(list) => {
                list.drain(..list.len().saturating_sub(items));
                list.iter_mut().for_each(|item| cut(item, bytes, items));
            }
            Value::Object(fields) => fields.values_mut().for_each(|field| cut(field, bytes, items)),
            _ => {}
        }
    }
    let error = format!(
        "The frame has {size} bytes, which is over the limit. Negotiate protocol 2, or ask for less at a time."
    );
    if frame["type"] == "response" {
        cut(&mut frame, 1000, 0);
        return json!({ "id": frame["id"], "type": "response", "command": frame["command"], "success": false, "error": error });
    }
    frame["truncated"] = true.into();
    for (bytes, items) in [(200_000, 4096), (16_000, 256), (1000, 16)] {
        cut(&mut frame, bytes, items);
        if frame.to_string().len() < MAX_FRAME_BYTES {
            return frame;
        }
    }
    json!({ "type": "rpc_frame_error", "originalType": frame["type"], "error": error })
}
