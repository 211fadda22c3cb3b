//! Speech to text: `omp setup stt`, `omp transcribe`, and what the composer's key needs. The work is done by `omp-stt`.

mod model;
mod recorder;

pub use recorder::Recorder;

use crate::exit;
use anyhow::{Context, Result, ensure};
use model::Model;
use omp_core::{Config, process, program, settings};
use std::path::{Path, PathBuf};
use std::{process::Command, time::Duration};

const ENGINE: &str = "omp-stt";
const TIME_LIMIT: Duration = Duration::from_secs(6 * 60 * 60);

fn find_engine(config: &Config) -> Result<PathBuf> {
    let beside = || Some(std::env::current_exe().ok()?.with_file_name(ENGINE)).filter(|path| path.is_file());
    process::which(ENGINE, config.env.real("PATH")).or_else(beside).context(
        "The speech engine, omp-stt, is neither on PATH nor beside omp. \
         Install it from omp's source: `cargo install --locked --path crates/omp-stt`",
    )
}

/// The engine and a model, both known to be there.
pub struct Transcriber {
    engine: PathBuf,
    model: PathBuf,
    language: String,
}

impl Transcriber {
    pub fn find(config: &Config) -> Result<Self> {
        let model = Model::chosen(config)?;
        ensure!(model.is_installed(), "The speech model {} is not installed. Run `omp setup stt`.", model.name);
        let language = config.settings.get(&settings::STT_LANGUAGE).trim().to_lowercase();
        Ok(Self { engine: find_engine(config)?, model: model.folder, language })
    }

    pub async fn transcribe(&self, file: &Path) -> Result<String> {
        let mut command = Command::new(&self.engine);
        command.arg(&self.model).arg(&self.language).arg(file);
        Ok(exit::inert(&program::answer(command, TIME_LIMIT).await?))
    }
}

/// Fetches the model unless `only_check`, and says what is there.
pub async fn setup(config: &Config, only_check: bool) -> Result<String> {
    if !only_check {
        Model::chosen(config)?.download(config).await?;
    }
    let Transcriber { engine, model, .. } = Transcriber::find(config)?;
    // Files can be transcribed without one.
    let recorder = Recorder::find(config).map_or_else(|error| error.to_string(), |it| it.program.display().to_string());
    Ok(format!("Model: {}\nEngine: {}\nRecorder: {recorder}", model.display(), engine.display()))
}
