//! Keeps a server's view of the files equal to what they hold now, whoever changed them.

use super::{catalog::Server, client::Client, position::uri_of};
use crate::definitions::has_type;
use anyhow::{Context, Result, ensure};
use omp_core::{files::Files, text};
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};
use tokio::time::Instant;

const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_OPEN_FILES: usize = 64;
const MAX_SCANNED_ENTRIES: usize = 200_000;

/// The protocol's kinds of file change.
const CREATED: u8 = 1;
const CHANGED: u8 = 2;
const DELETED: u8 = 3;

pub struct Open {
    pub version: u64,
    pub text: Arc<str>,
    used: Instant,
}

/// When each of a server's files was last written, and its size.
pub type Stamps = HashMap<PathBuf, (Option<SystemTime>, u64)>;

pub async fn read_source(path: &Path, files: &Files) -> Result<Arc<str>> {
    let size = path.metadata().map_or(0, |metadata| metadata.len());
    ensure!(size <= MAX_FILE_BYTES, "{} is past the limit of {} MiB", path.display(), MAX_FILE_BYTES >> 20);
    let bytes = files.read(path).await?.with_context(|| format!("There is no file {}", path.display()))?;
    ensure!(!text::is_binary(&bytes), "{} is not text", path.display());
    Ok(Arc::from(text::decode(&bytes)))
}

pub fn identify(path: &Path) -> Value {
    json!({"textDocument": {"uri": uri_of(path)}})
}

fn scan(root: &Path, server: &Server) -> Stamps {
    let mut walker = ignore::WalkBuilder::new(root);
    walker.require_git(false).filter_entry(|entry| entry.file_name() != "node_modules");
    let stamp = |entry: ignore::DirEntry| {
        let is_marker = server.root_markers.iter().any(|marker| entry.file_name() == marker.as_str());
        if !is_marker && !has_type(entry.path(), &server.file_types) {
            return None;
        }
        let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some((entry.into_path(), (metadata.modified().ok(), metadata.len())))
    };
    walker.build().take(MAX_SCANNED_ENTRIES).flatten().filter_map(stamp).collect()
}

fn differences(before: &Stamps, now: &Stamps) -> Vec<(PathBuf, u8)> {
    let written = now.iter().filter(|(path, stamp)| before.get(*path) != Some(*stamp));
    let written = written.map(|(path, _)| (path.clone(), if before.contains_key(path) { CHANGED } else { CREATED }));
    let deleted = before.keys().filter(|path| !now.contains_key(*path)).map(|path| (path.clone(), DELETED));
    written.chain(deleted).collect()
}

impl Client {
    /// Tells the server of every change since the last time. No watcher runs, so an idle omp does not wake.
    pub async fn catch_up(&self, files: &Files) -> Result<()> {
        let mut stamps = self.stamps.lock().await;
        let (root, server) = (self.root.clone(), self.server.clone());
        let now = tokio::task::spawn_blocking(move || scan(&root, &server)).await?;
        self.capabilities().await?;
        let changes = stamps.as_ref().map(|before| differences(before, &now)).unwrap_or_default();
        let mut paths = self.open_paths();
        for path in paths.split_off(paths.len().min(MAX_OPEN_FILES)) {
            self.close(&path);
        }
        // A server takes its time over news from the disk, but knows at once what is opened.
        let sources = changes.iter().filter(|(path, kind)| *kind != DELETED && has_type(path, &self.server.file_types));
        paths.extend(sources.take(MAX_OPEN_FILES / 2).map(|(path, _)| path.clone()));
        if !changes.is_empty() {
            let events: Vec<_> =
                changes.iter().map(|(path, kind)| json!({"uri": uri_of(path), "type": kind})).collect();
            self.notify("workspace/didChangeWatchedFiles", json!({"changes": events}));
            let mut state = self.state.lock();
            state.clock += 1;
            state.changed_at = state.clock;
        }
        for path in paths {
            match read_source(&path, files).await {
                Ok(text) => self.show(&path, &text, false),
                Err(_) => self.close(&path),
            }
        }
        *stamps = Some(now);
        Ok(())
    }

    /// Gives the server the file as it is now, and returns that text.
    pub async fn open(&self, path: &Path, files: &Files) -> Result<Arc<str>> {
        let text = read_source(path, files).await?;
        self.capabilities().await?;
        self.show(path, &text, false);
        if let Some(open) = self.state.lock().documents.get_mut(path) {
            open.used = Instant::now();
        }
        Ok(text)
    }

    /// The files that the server has been given, the last used first.
    pub fn open_paths(&self) -> Vec<PathBuf> {
        let state = self.state.lock();
        let mut open: Vec<_> = state.documents.iter().collect();
        open.sort_by_key(|(_, open)| std::cmp::Reverse(open.used));
        open.into_iter().map(|(path, _)| path.clone()).collect()
    }

    /// Sends `text` if it is news. With `recheck`, also if other files have changed since it was last sent.
    pub fn show(&self, path: &Path, text: &Arc<str>, recheck: bool) {
        let mut state = self.state.lock();
        let (uri, version) = (uri_of(path), state.clock + 1);
        let known = state.documents.get(path).map(|open| (open.text == *text, open.version, open.used));
        let reopens = state.is_clangd && known.is_some_and(|(is_same, ..)| is_same);
        match known {
            Some((true, sent, _)) if !recheck || sent >= state.changed_at => return,
            Some((is_same, ..)) if !reopens => {
                let document = json!({"uri": uri, "version": version});
                let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
                if !is_same {
                    state.changed_at = version;
                }
                self.notify("textDocument/didChange", params);
            }
            _ => {
                if reopens {
                    self.notify("textDocument/didClose", identify(path));
                }
                let language = self.server.language_of(path);
                let document = json!({"uri": uri, "languageId": language, "version": version, "text": text});
                self.notify("textDocument/didOpen", json!({"textDocument": document}));
            }
        }
        let save = state.capabilities.as_ref().map_or(Value::Null, |can| can["textDocumentSync"]["save"].clone());
        if save.is_object() || save == true {
            let mut params = identify(path);
            if save["includeText"] == true {
                params["text"] = json!(text);
            }
            self.notify("textDocument/didSave", params);
        }
        let used = known.map_or_else(Instant::now, |(_, _, used)| used);
        state.documents.insert(path.to_owned(), Open { version, text: text.clone(), used });
        state.clock = version;
        state.last_activity = Some(Instant::now());
    }

    fn close(&self, path: &Path) {
        if self.state.lock().documents.remove(path).is_some() {
            self.notify("textDocument/didClose", identify(path));
        }
    }
}
