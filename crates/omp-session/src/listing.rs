//! Finding sessions on disk.

use crate::{Body, Entry, Header, TitleSource, entry::Skim, store::each_line_of, title::Slot};
use anyhow::{Context, Result, bail};
use omp_core::{Message, fs, message::text_of, paths::Paths, text};
use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

/// The first prompt is looked for in this many lines.
const HEAD_LINES: usize = 16;
const PREVIEW_BYTES: usize = 600;

/// The folder that holds the sessions of the project in `cwd`.
pub fn project_dir(paths: &Paths, cwd: &Path) -> PathBuf {
    let cwd = fs::real_path(cwd);
    let flat = |path: &Path| path.to_string_lossy().trim_start_matches('/').replace(['/', '\\', ':'], "-");
    let below = |root: &Path| cwd.strip_prefix(fs::real_path(root)).ok().map(flat);
    let name = match (below(&paths.home), below(&std::env::temp_dir())) {
        (Some(relative), _) => format!("-{relative}"),
        (_, Some(relative)) if relative.is_empty() => "-tmp".to_owned(),
        (_, Some(relative)) => format!("-tmp-{relative}"),
        _ => format!("--{}--", flat(&cwd)),
    };
    // A file name has at most 255 bytes. Each header names its project, so a shared folder does no harm.
    paths.sessions().join(text::head(&name, 255))
}

/// What the first lines of a session file say.
#[derive(Default)]
pub struct Head {
    pub header: Header,
    pub title: Option<(String, TitleSource)>,
    /// The start of the first prompt.
    pub first_prompt: String,
}

pub fn read_head(path: &Path) -> Result<Head> {
    let (mut head, mut lines) = (Head::default(), 0);
    each_line_of(path, |line| {
        lines += 1;
        // Another header or title further down, as when two files were joined, is not this session's.
        let is_before_header = head.header.id.is_empty();
        match Skim::of(line) {
            Some(skim) if skim.kind == "title" && is_before_header => {
                let slot: Slot = serde_json::from_slice(line).unwrap_or_default();
                head.title = (!slot.title.is_empty()).then(|| (slot.title, slot.source.unwrap_or_default()));
            }
            Some(skim) if skim.kind == "session" && is_before_header => {
                head.header = serde_json::from_slice(line).unwrap_or_default();
            }
            Some(skim) if skim.message.role == "user" => {
                if let Some(Entry { body: Body::Message { message }, .. }) = Entry::parse(line).pop()
                    && let Message::User(prompt) = &*message
                {
                    head.first_prompt = text::head(&text_of(&prompt.content), PREVIEW_BYTES).to_owned();
                }
                return false;
            }
            _ => {}
        }
        lines < HEAD_LINES
    })?;
    if head.header.id.is_empty() {
        bail!("{} is not a session: it does not begin with a session header", path.display());
    }
    head.title = head.title.or(head.header.title.clone().map(|title| (title, TitleSource::Auto)));
    Ok(head)
}

pub struct Listed {
    pub path: PathBuf,
    pub modified: SystemTime,
    pub bytes: u64,
    pub head: Head,
}

impl Listed {
    /// The title, else the first prompt.
    pub fn name(&self) -> String {
        text::one_line(self.head.title.as_ref().map_or(&self.head.first_prompt, |(title, _)| title), 80)
    }
}

/// The `.jsonl` files in `dir` and in folders down to `depth` below it, newest first.
pub(crate) fn files(dir: &Path, depth: usize) -> Vec<(PathBuf, SystemTime, u64)> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            let metadata = path.metadata().ok().filter(|metadata| metadata.is_file());
            found.extend(metadata.and_then(|metadata| Some((path, metadata.modified().ok()?, metadata.len()))));
        } else if depth > 0 {
            found.extend(files(&path, depth - 1));
        }
    }
    found.sort_by(|a, b| (b.1, &b.0).cmp(&(a.1, &a.0)));
    found
}

fn described(files: Vec<(PathBuf, SystemTime, u64)>) -> impl Iterator<Item = Listed> {
    files
        .into_iter()
        .filter_map(|(path, modified, bytes)| Some(Listed { head: read_head(&path).ok()?, path, modified, bytes }))
}

/// The sessions in `dir`, newest first, each read only when it is reached.
///
/// Folder names flatten `/` to `-`, so `a/b` and `a-b` share one; the other project's sessions are left out.
pub fn in_project(paths: &Paths, dir: &Path, cwd: &Path) -> impl Iterator<Item = Listed> + use<> {
    let own = dir.starts_with(paths.sessions()).then(|| (cwd.to_owned(), fs::real_path(cwd)));
    described(files(dir, 0)).filter(move |listed| {
        let theirs = &listed.head.header.cwd;
        own.as_ref().is_none_or(|(cwd, real)| theirs == cwd || !theirs.exists() || fs::real_path(theirs) == *real)
    })
}

/// The sessions of every project, newest first.
pub fn everywhere(paths: &Paths) -> impl Iterator<Item = Listed> + use<> {
    described(files(&paths.sessions(), 1))
}

/// The file of the session that `wanted` names: a path, or the start of an id or file name, in `dir` or else anywhere.
pub fn find(paths: &Paths, dir: Option<&Path>, cwd: &Path, wanted: &str) -> Result<PathBuf> {
    if wanted.contains('/') || wanted.ends_with(".jsonl") {
        let path = paths.resolve(cwd, wanted);
        return path.exists().then_some(path).with_context(|| format!("There is no session file {wanted}"));
    }
    let prefix = wanted.trim().to_lowercase();
    let by_name = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.starts_with(&prefix) || name.split_once('_').is_some_and(|(_, id)| id.starts_with(&prefix))
    };
    let by_header = |path: &Path| read_head(path).is_ok_and(|head| head.header.id.to_lowercase().starts_with(&prefix));
    let sessions = paths.sessions();
    for test in [&by_name as &dyn Fn(&Path) -> bool, &by_header] {
        for (dir, depth) in dir.map(|dir| (dir, 0)).into_iter().chain([(&*sessions, 1)]) {
            let mut matches: Vec<_> =
                files(dir, depth).into_iter().map(|(path, ..)| path).filter(|path| test(path)).collect();
            match matches.len() {
                0 => {}
                1 => return Ok(matches.remove(0)),
                many => {
                    let ids: Vec<_> =
                        matches.iter().take(5).filter_map(|path| Some(read_head(path).ok()?.header.id)).collect();
                    bail!(
                        "`{wanted}` starts the ids of {many} sessions, among them {}. Give more of it.",
                        ids.join(", ")
                    );
                }
            }
        }
    }
    bail!("No session's id starts with `{wanted}`. `omp -r` shows this project's sessions.")
}
