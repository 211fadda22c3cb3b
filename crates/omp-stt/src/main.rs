//! `omp-stt MODEL_FOLDER LANGUAGE FILE` prints what is said in an audio file.
//!
//! It is a program of its own so that `omp` links no audio or tensor library.

mod audio;
mod mel;
mod vocabulary;
mod whisper;

use anyhow::{Context, Result, bail};
use std::{io::Write, path::Path, process::ExitCode};

fn run() -> Result<()> {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let [folder, language, file] = args.as_slice() else { bail!("Usage: omp-stt MODEL_FOLDER LANGUAGE FILE") };
    let (folder, file) = (Path::new(folder), Path::new(file));
    let samples = audio::read(file).with_context(|| format!("Cannot read {}", file.display()))?;
    let mut model = whisper::Model::load(folder).with_context(|| {
        format!("Cannot load the model in {}; remove that folder and run `omp setup stt`", folder.display())
    })?;
    let language = model.language(&language.to_string_lossy())?;
    let mut text = String::new();
    for window in audio::windows(&samples).filter(|window| !audio::is_silent(window)) {
        text += &model.transcribe(window, language)?;
    }
    Ok(writeln!(std::io::stdout(), "{}", text.trim())?)
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("{error:#}");
    ExitCode::FAILURE
}
