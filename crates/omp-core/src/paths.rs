//! Where omp keeps its files.

use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Paths {
    pub home: PathBuf,
    /// `~/.omp`, or the profile's folder below it.
    pub root: PathBuf,
    /// `~/.omp/agent`: what the user writes, such as `config.yml`, skills and themes.
    pub agent: PathBuf,
    /// The default profile's agent folder, whose key bindings every profile inherits.
    pub default_agent: PathBuf,
    /// What omp stores for good: sessions, blobs, `agent.db`. The agent folder, unless XDG is in use.
    pub data: PathBuf,
    /// What can be deleted at any time.
    pub cache: PathBuf,
}

/// The XDG variables that omp follows, with the default of each below the home folder.
pub const XDG_HOMES: [(&str, &str); 3] =
    [("XDG_DATA_HOME", ".local/share"), ("XDG_STATE_HOME", ".local/state"), ("XDG_CACHE_HOME", ".cache")];

impl Paths {
    /// `var` reads the real environment; `profile` is the `--profile` flag.
    pub fn locate(var: impl Fn(&str) -> Option<String>, profile: Option<&str>) -> Result<Self> {
        let set = |name| var(name).filter(|value| !value.is_empty());
        let home = set("HOME").map(PathBuf::from).or_else(std::env::home_dir).context("HOME is not set")?;
        let base = home.join(set("PI_CONFIG_DIR").as_deref().unwrap_or(".omp"));
        let profile = profile.map(str::to_owned).or_else(|| var("OMP_PROFILE")).or_else(|| var("PI_PROFILE"));
        let profile = profile.as_deref().map(str::trim).filter(|name| !["", "default"].contains(name));
        if let Some(name) = profile
            && (name.starts_with('.') || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)))
        {
            bail!("`{name}` is not a profile name; use letters, digits, `-`, `_` and `.`");
        }
        let in_profile = |dir: PathBuf| profile.map_or(dir.clone(), |name| dir.join("profiles").join(name));
        let root = in_profile(base.clone());
        let moved = set("PI_CODING_AGENT_DIR").filter(|_| profile.is_none());
        let moved = moved.map(|dir| std::path::absolute(expand_home(&home, &dir))).transpose()?;
        let xdg = |name| {
            let dir = set(name).filter(|_| moved.is_none())?;
            Some(in_profile(Path::new(&dir).join("omp"))).filter(|dir| dir.is_dir())
        };
        let agent = moved.clone().unwrap_or_else(|| root.join("agent"));
        Ok(Self {
            data: xdg("XDG_DATA_HOME").unwrap_or_else(|| agent.clone()),
            cache: xdg("XDG_CACHE_HOME").unwrap_or_else(|| root.clone()).join("cache"),
            default_agent: base.join("agent"),
            home,
            root,
            agent,
        })
    }

    pub fn sessions(&self) -> PathBuf {
        self.data.join("sessions")
    }

    pub fn blobs(&self) -> PathBuf {
        self.data.join("blobs")
    }

    /// `path` made absolute: `~` is the home folder, and anything relative starts at `base`.
    pub fn resolve(&self, base: &Path, path: &str) -> PathBuf {
        let joined = base.join(expand_home(&self.home, path));
        // Behind a link, `..` leads elsewhere than the text suggests.
        if joined.components().any(|part| part == std::path::Component::ParentDir) {
            return crate::fs::real_path(&joined);
        }
        crate::fs::normalize(&joined)
    }

    /// `path` with `~` for the home folder.
    pub fn shorten(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }
}

fn expand_home(home: &Path, path: &str) -> PathBuf {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => home.join(rest.trim_start_matches('/')),
        _ => path.into(),
    }
}
