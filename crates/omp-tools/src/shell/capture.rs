//! A command's output in bounded memory: its start and its end, with the whole in an artifact.

use super::plain_text;
use omp_core::{Workspace, secrets::Secrets};
use std::{fs::File, io::Write, sync::Arc};

const MAX_ARTIFACT_BYTES: u64 = 64 << 20;
/// Of output that is cut. The rest is one read away, and a verdict usually stands at the end.
const SHOWN_HEAD_BYTES: usize = 3 << 10;
const SHOWN_TAIL_BYTES: usize = 12 << 10;
const LIVE_TAIL_BYTES: usize = 4096;

pub struct Capture {
    workspace: Arc<Workspace>,
    limit: usize,
    /// The end of the output, not masked yet because a secret in it may be incomplete.
    unsettled: Vec<u8>,
    /// Empty until the output passes the limit.
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
    artifact: Option<String>,
    /// Closed once it is full or cannot be written.
    file: Option<File>,
    saved: u64,
}

impl Capture {
    pub fn new(workspace: Arc<Workspace>, limit: usize) -> Self {
        Self {
            workspace,
            limit,
            unsettled: Vec::new(),
            head: Vec::new(),
            tail: Vec::new(),
            total: 0,
            artifact: None,
            file: None,
            saved: 0,
        }
    }

    /// An empty capture with the same limit.
    pub fn fresh(&self) -> Self {
        Self::new(self.workspace.clone(), self.limit)
    }

    pub fn is_cut(&self) -> bool {
        self.total > self.limit as u64
    }

    /// Masks before cutting, since neither half of a secret that is cut in two would be recognised.
    pub fn push(&mut self, bytes: &[u8]) {
        self.unsettled.extend_from_slice(bytes);
        self.settle(Secrets::settled_length(&self.unsettled));
    }

    fn settle(&mut self, length: usize) {
        let bytes = &self.workspace.config.secrets.mask_bytes(&self.unsettled[..length]);
        self.unsettled.drain(..length);
        let was_cut = self.is_cut();
        self.total += bytes.len() as u64;
        self.tail.extend_from_slice(bytes);
        if was_cut {
            self.save(bytes);
        } else if self.is_cut() {
            (self.artifact, self.file) = self.workspace.artifacts.create("bash").ok().unzip();
            let so_far = std::mem::take(&mut self.tail);
            self.save(&so_far);
            let start = &so_far[..(self.limit / 4).min(SHOWN_HEAD_BYTES)];
            self.head = start[..memchr::memrchr(b'\n', start).map_or(start.len(), |at| at + 1)].to_vec();
            self.tail = so_far;
        }
        if self.tail.len() / 2 > self.limit {
            self.tail.drain(..self.tail.len() - self.limit);
        }
    }

    fn save(&mut self, bytes: &[u8]) {
        let Some(file) = &mut self.file else { return };
        if self.saved < MAX_ARTIFACT_BYTES && file.write_all(bytes).is_ok() {
            self.saved += bytes.len() as u64;
        } else {
            self.file = None;
        }
    }

    /// At most the last `bytes` bytes, from the start of a line if one is near.
    fn last(&self, bytes: usize) -> &[u8] {
        if self.tail.len() <= bytes {
            return &self.tail;
        }
        let end = &self.tail[self.tail.len() - bytes..];
        &end[memchr::memchr(b'\n', &end[..bytes / 2]).map_or(0, |at| at + 1)..]
    }

    pub fn live_tail(&self) -> String {
        plain_text(
            &[self.last(LIVE_TAIL_BYTES), &self.unsettled[self.unsettled.len().saturating_sub(LIVE_TAIL_BYTES)..]]
                .concat(),
        )
    }

    pub fn text(&mut self) -> String {
        self.settle(self.unsettled.len());
        if !self.is_cut() {
            return plain_text(&self.tail).trim_end().to_owned();
        }
        let end = self.last((self.limit / 2).min(SHOWN_TAIL_BYTES));
        let missing = self.total - (self.head.len() + end.len()) as u64;
        let whole = match &self.artifact {
            Some(url) if self.saved == self.total => format!("read or grep {url} for all of it"),
            Some(url) => format!("read or grep {url} for the first {} bytes", self.saved),
            None => "they could not be saved".to_owned(),
        };
        let (start, end) = (plain_text(&self.head), plain_text(end));
        format!("{}\n[… {missing} bytes left out; {whole}]\n{}", start.trim_end(), end.trim_end())
    }
}
