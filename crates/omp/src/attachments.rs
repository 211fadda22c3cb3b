//! Turns the command line's messages, `@files` and piped input into prompts.

use crate::exit;
use anyhow::{Context, Result, bail, ensure};
use omp_core::{Config, Content, fs, text};
use omp_sdk::Prompt;
use rustix::fs::FileType;
use std::{io::Read, time::Duration};
use tokio::io::AsyncReadExt;

const MAX_BYTES: u64 = 64 << 20;

fn content(name: &str, bytes: Vec<u8>, wrap: impl FnOnce(&str) -> String) -> Result<Content> {
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{name} is larger than {} MiB", MAX_BYTES >> 20);
    if omp_tools::image::is_image(&bytes) {
        return omp_tools::image::to_content(bytes).with_context(|| format!("Cannot read the image {name}"));
    }
    if text::is_binary(&bytes) {
        bail!("{name} is neither text nor an image");
    }
    Ok(Content::text(wrap(text::decode_lines(&bytes).trim_end())))
}

fn attach(config: &Config, path: &str) -> Result<Content> {
    let mut bytes = Vec::new();
    let read = fs::open_regular(&config.paths.resolve(&config.cwd, path))
        .and_then(|(file, _)| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("Cannot attach {path}"))?;
    content(path, bytes, |text| format!("<file path=\"{path}\">\n{text}\n</file>"))
}

/// All that is piped in, however slowly it comes. `None` for a terminal or no input.
pub async fn piped_input() -> Result<Option<Content>> {
    let kind = rustix::fs::fstat(std::io::stdin()).map(|stat| FileType::from_raw_mode(stat.st_mode));
    if matches!(kind, Err(_) | Ok(FileType::CharacterDevice)) {
        return Ok(None);
    }
    let (mut stdin, mut bytes) = (tokio::io::stdin().take(MAX_BYTES + 1), Vec::new());
    loop {
        bytes.reserve(64 << 10);
        match tokio::time::timeout(Duration::from_secs(1), stdin.read_buf(&mut bytes)).await {
            Ok(Ok(1..)) => {}
            Ok(_) => break,
            Err(_) => {
                break exit::complain(
                    "Waiting for piped input to end. If there is none, add </dev/null to the command.",
                );
            }
        }
    }
    stdin.read_to_end(&mut bytes).await.context("Cannot read the piped input")?;
    (!bytes.trim_ascii().is_empty()).then(|| content("The piped input", bytes, str::to_owned)).transpose()
}

/// One prompt for each message. What is piped in or attached goes with the first, or is the prompt if there is none.
pub fn prompts(config: &Config, words: &[String], piped: Option<Content>) -> Result<Vec<Prompt>> {
    // `@notes.md, what is this?` in one argument is a message that mentions a file.
    let is_file = |path: &&str| !path.contains(char::is_whitespace) || config.paths.resolve(&config.cwd, path).exists();
    let (mut attachments, mut prompts) = (Vec::new(), Vec::<Prompt>::new());
    for word in words.iter().filter(|word| !word.trim().is_empty()) {
        match word.strip_prefix('@').filter(is_file) {
            Some(path) => attachments.push(attach(config, path)?),
            None => prompts.push(word.into()),
        }
    }
    match piped {
        Some(Content::Text { text, .. }) if prompts.is_empty() => prompts.push(text.into()),
        piped => drop(attachments.splice(..0, piped)),
    }
    if prompts.is_empty() && !attachments.is_empty() {
        prompts.push(Prompt::default());
    }
    if let Some(first) = prompts.first_mut() {
        first.attachments = attachments;
    }
    Ok(prompts)
}
