//! The user's own programs: the clipboard tools and the editor.

use anyhow::{Context, Result, ensure};
use omp_core::{Config, fs, process, program};
use std::process::{Command, Stdio};
use std::time::Duration;
use tokio::io::AsyncWriteExt;

const CLIPBOARD_PATIENCE: Duration = Duration::from_secs(5);

/// Command lines to try in turn, each with the variable that says that its display is there.
type Tools = &'static [(Option<&'static str>, &'static str)];
const WAYLAND: Option<&str> = Some("WAYLAND_DISPLAY");
const X11: Option<&str> = Some("DISPLAY");
const COPY: Tools = &[(None, "pbcopy"), (WAYLAND, "wl-copy"), (X11, "xclip -selection clipboard"), (X11, "xsel -bi")];
const PASTE_TEXT: Tools =
    &[(None, "pbpaste"), (WAYLAND, "wl-paste -n"), (X11, "xclip -selection clipboard -o"), (X11, "xsel -bo")];
const PASTE_PNG: Tools =
    &[(None, "pngpaste -"), (WAYLAND, "wl-paste -t image/png"), (X11, "xclip -selection clipboard -t image/png -o")];

fn installed(config: &Config, tools: Tools) -> Option<Command> {
    let mut usable = tools.iter().filter(|(display, _)| display.is_none_or(|name| config.env.real(name).is_some()));
    usable.find_map(|(_, line)| {
        let mut words = line.split(' ');
        let mut command = Command::new(process::which(words.next()?, config.env.real("PATH"))?);
        command.args(words);
        Some(command)
    })
}

async fn read(config: &Config, tools: Tools) -> Option<Vec<u8>> {
    program::stdout(installed(config, tools)?, &[], CLIPBOARD_PATIENCE).await.ok()
}

pub async fn clipboard_png(config: &Config) -> Option<Vec<u8>> {
    read(config, PASTE_PNG).await.filter(|bytes| bytes.starts_with(b"\x89PNG"))
}

pub async fn clipboard_text(config: &Config) -> Option<String> {
    Some(omp_core::text::decode_lines(&read(config, PASTE_TEXT).await?))
}

/// Copies with the desktop's tool, if there is one, for terminals that ignore the request to copy.
pub async fn copy(config: &Config, text: &str) -> Result<()> {
    let Some(command) = installed(config, COPY) else { return Ok(()) };
    // Not in a group of ours: these tools stay behind to serve the clipboard after omp has gone.
    let mut command = tokio::process::Command::from(command);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(child.stdin.take().context("no pipe to the clipboard tool")?.write_all(text.as_bytes()).await?)
}

/// Lets the user change `text` in their editor, which needs the terminal.
pub async fn edit(config: &Config, text: &str) -> Result<String> {
    let folder = fs::private_temp_dir()?;
    let file = folder.path().join("prompt.md");
    std::fs::write(&file, text)?;
    let (editor, args) = program::editor(&config.env, &file);
    let status = tokio::process::Command::new("/bin/sh").args(args).status().await?;
    ensure!(status.success(), "`{editor}` failed ({status}); the draft is unchanged");
    Ok(fs::read_text(&file)?.unwrap_or_default().trim_end_matches('\n').to_owned())
}
