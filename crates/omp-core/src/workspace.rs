//! Where one agent works: its folder, its files, its artifacts and the URLs that it can read.

use crate::{Config, files::Files, fs, resource::Scheme};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

pub struct Workspace {
    pub config: Arc<Config>,
    pub cwd: PathBuf,
    /// Further folders that count as part of the workspace.
    pub extra_dirs: Vec<PathBuf>,
    pub files: Arc<Files>,
    pub artifacts: Arc<Artifacts>,
    schemes: Mutex<BTreeMap<String, Arc<dyn Scheme>>>,
}

impl Workspace {
    pub fn new(config: Arc<Config>, cwd: PathBuf, files: Arc<Files>) -> Self {
        let listed = config.settings.get(&crate::settings::ADDITIONAL_DIRECTORIES);
        let extra_dirs = listed.iter().map(|dir| config.paths.resolve(&cwd, dir)).collect();
        Self { config, cwd, extra_dirs, files, artifacts: Arc::default(), schemes: Mutex::default() }
    }

    /// A subagent's workspace, which shares this one's artifacts and URLs. One in another folder has only that folder.
    pub fn for_child(&self, cwd: PathBuf) -> Self {
        let (extra_dirs, files) =
            if cwd == self.cwd { (self.extra_dirs.clone(), self.files.clone()) } else { Default::default() };
        let (config, artifacts, schemes) =
            (self.config.clone(), self.artifacts.clone(), Mutex::new(self.schemes.lock().clone()));
        Self { config, cwd, extra_dirs, files, artifacts, schemes }
    }

    /// The absolute path that a user or model means by `path`.
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.config.paths.resolve(&self.cwd, path.strip_prefix("file://").unwrap_or(path))
    }

    /// `path` as short as it can be written from here.
    pub fn display(&self, path: &Path) -> String {
        match path.strip_prefix(&self.cwd) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            Ok(relative) => relative.to_string_lossy().into_owned(),
            Err(_) => path.to_string_lossy().into_owned(),
        }
    }

    /// The folders that make up the workspace, with links resolved.
    pub fn roots(&self) -> Vec<PathBuf> {
        let main = fs::repository_root(&self.cwd).filter(|root| !self.config.paths.home.starts_with(root));
        let main = main.unwrap_or(&self.cwd);
        std::iter::once(main).chain(self.extra_dirs.iter().map(PathBuf::as_path)).map(fs::real_path).collect()
    }

    /// Serves `name://`. The name `*` takes every scheme that has no handler of its own.
    pub fn add_scheme(&self, name: &str, scheme: Arc<dyn Scheme>) {
        self.schemes.lock().insert(name.to_ascii_lowercase(), scheme);
    }

    pub fn has_scheme(&self, name: &str) -> bool {
        self.schemes.lock().contains_key(name)
    }

    pub fn remove_scheme(&self, name: &str) {
        self.schemes.lock().remove(&name.to_ascii_lowercase());
    }

    pub fn scheme(&self, name: &str) -> Result<Arc<dyn Scheme>> {
        let schemes = self.schemes.lock();
        schemes.get(&name.to_ascii_lowercase()).or(schemes.get("*")).cloned().with_context(|| {
            let known: Vec<_> = schemes.keys().map(|name| format!("{name}://")).collect();
            format!("Nothing serves {name}:// here. Known: {}", known.join(" "))
        })
    }
}

/// Output too big for the conversation, kept in the session's folder and read at `artifact://N`.
#[derive(Default)]
pub struct Artifacts(Mutex<ArtifactDir>);

#[derive(Default)]
struct ArtifactDir {
    path: Option<PathBuf>,
    /// Stands in for the folder of a session that is not saved, and goes with it.
    scratch: Option<tempfile::TempDir>,
    next_id: Option<u64>,
}

impl ArtifactDir {
    fn path(&mut self) -> Result<PathBuf> {
        if let Some(path) = &self.path {
            return Ok(path.clone());
        }
        let scratch = fs::private_temp_dir()?;
        self.path = Some(scratch.path().to_owned());
        Ok(self.scratch.insert(scratch).path().to_owned())
    }
}

fn numbered_files(dir: &Path) -> impl Iterator<Item = (u64, PathBuf)> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.split('.').next()?.parse().ok()?, entry.path())))
}

impl Artifacts {
    /// Moves on to another session's folder, or with `None` to a temporary one.
    pub fn reset(&self, path: Option<PathBuf>) {
        *self.0.lock() = ArtifactDir { path, ..ArtifactDir::default() };
    }

    /// The folder, which may not exist yet.
    pub fn dir(&self) -> Result<PathBuf> {
        self.0.lock().path()
    }

    /// A new, empty artifact and its URL.
    pub fn create(&self, tool: &str) -> Result<(String, File)> {
        let mut state = self.0.lock();
        let dir = state.path()?;
        let id = state.next_id.unwrap_or_else(|| numbered_files(&dir).map(|(id, _)| id + 1).max().unwrap_or(0));
        state.next_id = Some(id + 1);
        let tool: String = tool.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
        Ok((format!("artifact://{id}"), fs::create_private(&dir.join(format!("{id}.{tool}.log")))?))
    }

    pub fn find(&self, id: &str) -> Result<PathBuf> {
        let found = numbered_files(&self.dir()?).find(|(number, _)| id.parse() == Ok(*number));
        found.map(|(_, path)| path).with_context(|| format!("This session has no artifact://{id}"))
    }
}
