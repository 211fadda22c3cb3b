//! Asks git where a repository's files are, and for the bytes of blobs.

use crate::{
    index::Index,
    state::{BlobId, State},
    store::Store,
};
use anyhow::Result;
use omp_core::{fs::repository_root, id::hex, process::git};
use std::{
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::Stdio,
};

pub struct Repository {
    pub top: PathBuf,
    pub index: Index,
    /// Ignore rules and attributes that lie outside the work tree.
    pub ignore_files: Vec<PathBuf>,
    pub attribute_files: Vec<PathBuf>,
    pub autocrlf: bool,
}

impl Repository {
    /// `None` outside a repository, and where git will not work with it.
    pub fn around(root: &Path) -> Option<Self> {
        repository_root(root)?;
        let ask = |question: &str| {
            let mut command = git(root);
            command.args(question.split(' ')).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
            command.spawn().ok()
        };
        // Both run at once, and the second while the index is read.
        let places = ask("rev-parse --show-toplevel --git-path index --git-path info --show-object-format");
        let settings = ask(r"config --path --get-regexp ^core\.(autocrlf|excludesfile|attributesfile)$");
        let answer =
            |child: Option<std::process::Child>| String::from_utf8(child?.wait_with_output().ok()?.stdout).ok();
        let places = answer(places).unwrap_or_default();
        let places: Vec<_> = places.lines().collect();
        let index = if let [_, index, _, "sha1"] = places[..] { Index::read(&root.join(index)) } else { None };
        let settings = answer(settings)?;
        let [top, _, info, _] = places[..] else { return None };
        let setting = |key: &str| settings.lines().rev().find_map(|line| line.strip_prefix(key)).map(str::trim);
        let files = |key: &str, users: &str, own: &str| -> Vec<PathBuf> {
            let users = setting(key).map(|path| root.join(path)).or_else(|| Some(user_folder()?.join(users)));
            users.into_iter().chain([root.join(info).join(own)]).collect()
        };
        root.starts_with(top).then(|| Self {
            top: PathBuf::from(top),
            index: index.unwrap_or_default(),
            ignore_files: files("core.excludesfile", "ignore", "exclude"),
            attribute_files: files("core.attributesfile", "attributes", "attributes"),
            autocrlf: setting("core.autocrlf").is_some_and(|value| value != "false"),
        })
    }
}

fn user_folder() -> Option<PathBuf> {
    let configured = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(configured.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git"))
}

/// Turns each tracked file among `states` into a copy of our own, or marks it as not kept if git cannot give it.
pub fn fetch<'a>(states: impl Iterator<Item = &'a mut State>, store: &Store) -> Result<()> {
    let mut wanted = states.filter(|state| matches!(**state, State::Tracked { .. })).peekable();
    if wanted.peek().is_none() {
        return Ok(());
    }
    let mut command = git(&store.root);
    command.args(["--no-replace-objects", "cat-file", "--batch"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok();
    let mut pipes = child.as_mut().and_then(|child| Some((child.stdin.take()?, BufReader::new(child.stdout.take()?))));
    let fetched = wanted.try_for_each(|state| -> Result<()> {
        if let State::Tracked { mode, blob, size } = *state {
            let bytes = pipes.as_mut().and_then(|(input, output)| read_blob(&blob, input, output));
            *state = match bytes.and_then(|bytes| as_checked_out(bytes, size)) {
                Some(bytes) => State::File { mode, content: store.put(&bytes)? },
                None => State::Unkept,
            };
        }
        Ok(())
    });
    drop(pipes);
    if let Some(mut child) = child {
        child.wait()?;
    }
    fetched
}

fn read_blob(blob: &BlobId, input: &mut impl Write, output: &mut impl BufRead) -> Option<Vec<u8>> {
    input.write_all(format!("{}\n", hex(blob)).as_bytes()).ok()?;
    let mut header = String::new();
    output.read_line(&mut header).ok()?;
    let size: u64 = header.split_whitespace().nth(2)?.parse().ok()?;
    let mut bytes = Vec::new();
    output.by_ref().take(size + 1).read_to_end(&mut bytes).ok()?;
    (bytes.pop() == Some(b'\n') && bytes.len() as u64 == size).then_some(bytes)
}

/// Converting line ends only ever drops a CR before an LF, so the file's size tells whether none or all had one.
fn as_checked_out(blob: Vec<u8>, size: u64) -> Option<Vec<u8>> {
    if blob.len() as u64 == size {
        return Some(blob);
    }
    let with_crlf = blob.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(b"\r\n".as_slice());
    (with_crlf.len() as u64 == size).then_some(with_crlf)
}
