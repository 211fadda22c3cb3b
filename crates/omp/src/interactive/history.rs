//! Earlier prompts, in the `history.db` that omp has always used.

use anyhow::Result;
use rusqlite::Connection;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::task::JoinSet;

const LOADED_PROMPTS: u32 = 5000;
/// A longer prompt can be recalled in this run but is not stored.
const MAX_STORED_BYTES: usize = 100_000;

const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    prompt TEXT NOT NULL UNIQUE,
    created_at INTEGER NOT NULL DEFAULT (CAST(strftime('%s','now') AS INTEGER)),
    cwd TEXT,
    session_id TEXT
)";

pub struct History {
    file: PathBuf,
    /// The oldest first.
    prompts: Vec<String>,
    loaded: bool,
    writes: JoinSet<Result<()>>,
}

impl History {
    pub fn new(file: PathBuf) -> Self {
        Self { file, prompts: Vec::new(), loaded: false, writes: JoinSet::new() }
    }

    /// The oldest first. The database is read when this is first asked for.
    pub fn prompts(&mut self) -> &[String] {
        if !std::mem::replace(&mut self.loaded, true) && self.file.exists() {
            let of_this_run = std::mem::replace(&mut self.prompts, read(&self.file).unwrap_or_default());
            of_this_run.iter().for_each(|prompt| self.remember(prompt));
        }
        &self.prompts
    }

    /// Keeps a prompt for this run.
    pub fn remember(&mut self, prompt: &str) {
        self.prompts.retain(|earlier| earlier != prompt);
        self.prompts.push(prompt.to_owned());
    }

    /// Keeps a prompt for later runs, in the background. Returns the failure of an earlier write, if any.
    pub fn store(&mut self, prompt: String, cwd: &Path, session_id: String) -> Result<()> {
        let (file, cwd) = (self.file.clone(), cwd.to_string_lossy().into_owned());
        let earlier = self.writes.try_join_next();
        if prompt.len() <= MAX_STORED_BYTES {
            self.writes.spawn_blocking(move || {
                let insert = "INSERT OR REPLACE INTO history (prompt, cwd, session_id) VALUES (?, ?, ?)";
                Ok(open(&file)?.execute(insert, [prompt, cwd, session_id]).map(drop)?)
            });
        }
        earlier.map_or(Ok(()), |outcome| outcome?)
    }

    pub async fn flush(&mut self) {
        while self.writes.join_next().await.is_some() {}
    }
}

fn open(file: &Path) -> Result<Connection> {
    let database = omp_ai::sqlite::open_private(file, Duration::from_secs(5))?;
    database.execute_batch(SCHEMA)?;
    Ok(database)
}

fn read(file: &Path) -> Result<Vec<String>> {
    let database = open(file)?;
    let mut newest = database.prepare("SELECT prompt FROM history ORDER BY created_at DESC, id DESC LIMIT ?")?;
    let mut prompts = newest.query_map([LOADED_PROMPTS], |row| row.get(0))?.collect::<Result<Vec<_>, _>>()?;
    prompts.reverse();
    Ok(prompts)
}
