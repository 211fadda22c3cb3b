//! Which Whisper model is used, where it is kept, and its download.

use anyhow::{Context, Result, ensure};
use omp_ai::http::{self, reqwest::Response};
use omp_core::{Config, fs};
use std::io::{IsTerminal, Write};
use std::{path::PathBuf, time::Duration};
use tokio::time::timeout;

const SIZES: [&str; 3] = ["tiny", "base", "small"];
const FILES: [&str; 4] = ["config.json", "generation_config.json", "vocab.json", "model.safetensors"];
const HUB: &str = "https://huggingface.co";
const MAX_BYTES: u64 = 2 << 30;
const PATIENCE: Duration = Duration::from_secs(120);
const BAR_CELLS: u64 = 25;

pub struct Model {
    pub name: String,
    pub folder: PathBuf,
}

impl Model {
    pub fn chosen(config: &Config) -> Result<Self> {
        let size = config.settings.get(&omp_core::settings::STT_MODEL_NAME).trim().to_lowercase();
        ensure!(SIZES.contains(&size.as_str()), "stt.modelName is `{size}`. Set it to one of: {}.", SIZES.join(", "));
        let name = format!("whisper-{size}");
        Ok(Self { folder: config.paths.root.join("stt").join(&name), name })
    }

    pub fn is_installed(&self) -> bool {
        FILES.iter().all(|file| self.folder.join(file).is_file())
    }

    /// Fetches the files that are missing. A file gets its name only when it is whole.
    pub async fn download(&self, config: &Config) -> Result<()> {
        fs::create_private_dir(&self.folder)?;
        let _alone = fs::lock(&self.folder.join(".lock"))?;
        let hub = config.env.real("HF_ENDPOINT").filter(|hub| !hub.is_empty()).unwrap_or(HUB).trim_end_matches('/');
        let part = self.folder.join(".part");
        for name in FILES.into_iter().filter(|name| !self.folder.join(name).is_file()) {
            let url = format!("{hub}/openai/{}/resolve/main/{name}", self.name);
            let fetched = async {
                let response = timeout(PATIENCE, http::download(&config.env, "huggingface", &url)).await;
                save(response.context("the hub does not answer")??, fs::create_private(&part)?, name).await
            };
            let placed = fetched.await.and_then(|()| Ok(std::fs::rename(&part, self.folder.join(name))?));
            let _ = std::fs::remove_file(&part);
            placed.with_context(|| format!("Cannot download {name} of {} (HF_ENDPOINT names a mirror)", self.name))?;
        }
        Ok(())
    }
}

async fn save(mut response: Response, mut file: std::fs::File, name: &str) -> Result<()> {
    file.set_len(0)?;
    let mut progress = Progress { name, total: response.content_length(), done: 0, shown: String::new() };
    while let Some(chunk) = timeout(PATIENCE, response.chunk()).await.context("the download has stalled")?? {
        progress.advance(chunk.len() as u64);
        ensure!(progress.done <= MAX_BYTES, "it is larger than 2 GiB");
        file.write_all(&chunk)?;
    }
    Ok(file.sync_all()?)
}

/// A bar on standard error. Where that is no terminal, only its last state is written.
struct Progress<'a> {
    name: &'a str,
    total: Option<u64>,
    done: u64,
    shown: String,
}

impl Progress<'_> {
    fn advance(&mut self, bytes: u64) {
        self.done += bytes;
        let bar = self.total.and_then(|total| (self.done * 100).checked_div(total)).map(|percent| {
            let filled = "#".repeat((percent * BAR_CELLS / 100) as usize);
            format!("[{filled:width$}] {percent:3}% ", width = BAR_CELLS as usize)
        });
        let line = format!("{:22} {}{} MB", self.name, bar.unwrap_or_default(), self.done.div_ceil(1_000_000));
        if line != self.shown && std::io::stderr().is_terminal() {
            let _ = write!(std::io::stderr(), "\r{line}");
        }
        self.shown = line;
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        let mut stderr = std::io::stderr();
        let _ = writeln!(stderr, "{}", if stderr.is_terminal() { "" } else { &self.shown });
    }
}
