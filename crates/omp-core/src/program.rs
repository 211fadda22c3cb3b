//! Ways of running other programs that several crates need.

use crate::{env::Env, process, text};
use anyhow::{Result, ensure};
use std::{path::Path, process::Command, time::Duration};

const MAX_COMPLAINT_BYTES: usize = 1500;

/// What a command prints. If it fails, the error has its name and what it said.
pub async fn stdout(command: Command, input: &[u8], timeout: Duration) -> Result<Vec<u8>> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let output = process::output(command, input, timeout).await?;
    let said = text::decode(&output.stderr);
    ensure!(
        output.status.success(),
        "{name} failed ({}): {}",
        output.status,
        text::elide(said.trim(), MAX_COMPLAINT_BYTES)
    );
    Ok(output.stdout)
}

/// [`stdout`] as text without blanks around it, of a command that reads nothing.
pub async fn answer(command: Command, timeout: Duration) -> Result<String> {
    Ok(text::decode(&stdout(command, &[], timeout).await?).trim().to_owned())
}

/// Inside a git hook, these name the user's repository, whatever folder git runs in.
pub const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"];

/// Makes `git` act on the repository of its own folder.
pub fn in_own_repository(mut git: Command) -> Command {
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    git
}

/// The user's editor, and the arguments with which `/bin/sh` opens `file` in it.
pub fn editor<'a>(env: &'a Env, file: &Path) -> (&'a str, Vec<String>) {
    let named = ["VISUAL", "EDITOR"].into_iter().find_map(|name| env.real(name).filter(|it| !it.is_empty()));
    let editor = named.unwrap_or("vi");
    (editor, vec!["-c".to_owned(), format!("{editor} \"$1\""), "sh".to_owned(), file.to_string_lossy().into_owned()])
}
