//! Whether a project's own code and configuration may take effect.

mod display;
mod survey;

pub(crate) use display::shown;

use anyhow::{Context, Result};
use omp_core::{Config, config::project_dirs, fs, paths::Paths};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// What a project asks to be trusted with.
#[derive(Clone, Debug)]
pub struct Demand {
    pub root: PathBuf,
    /// One line for each thing that would run or change.
    pub items: Vec<String>,
    /// The state of each of those things. Kept apart, so that an answer holds in a subfolder that has fewer.
    digests: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Answer {
    trusted: bool,
    digests: BTreeMap<String, String>,
}

/// `None` where the project has nothing that needs trust.
pub fn demand(paths: &Paths, cwd: &Path) -> Option<Demand> {
    let dirs = project_dirs(paths, cwd);
    let mut demand = Demand { root: dirs.last()?.to_path_buf(), items: Vec::new(), digests: BTreeMap::new() };
    demand.survey(paths, cwd, &dirs);
    (!demand.items.is_empty()).then_some(demand)
}

/// What the project asks now, if that has changed since the user trusted it.
pub fn renewed_demand(config: &Config) -> Option<Demand> {
    if !config.trusted || config.trusted_outright {
        return None;
    }
    demand(&config.paths, &config.cwd).filter(|demand| demand.decision(&config.paths) != Some(true))
}

/// Drops the answer for the project that `cwd` is in, and says whether there was one.
pub fn forget(paths: &Paths, cwd: &Path) -> Result<bool> {
    let file = answer_file(paths, project_dirs(paths, cwd).last().copied().unwrap_or(cwd));
    match std::fs::remove_file(&file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).with_context(|| format!("Cannot remove {}", file.display())),
    }
}

impl Demand {
    /// The user's answer; `None` if they were never asked, or something has changed since.
    pub fn decision(&self, paths: &Paths) -> Option<bool> {
        let answer = self.answer(paths)?;
        self.digests.iter().all(|(thing, digest)| answer.digests.get(thing) == Some(digest)).then_some(answer.trusted)
    }

    pub fn remember(&self, paths: &Paths, trusted: bool) -> Result<()> {
        let mut answer = self.answer(paths).filter(|earlier| earlier.trusted == trusted).unwrap_or_default();
        answer.trusted = trusted;
        answer.digests.extend(self.digests.clone());
        fs::write_private(&answer_file(paths, &self.root), &serde_json::to_vec_pretty(&answer)?)
    }

    /// A damaged file is no answer, so the user is asked again.
    fn answer(&self, paths: &Paths) -> Option<Answer> {
        serde_json::from_str(&fs::read_text(&answer_file(paths, &self.root)).ok()??).ok()
    }
}

fn answer_file(paths: &Paths, root: &Path) -> PathBuf {
    let name = digest(fs::real_path(root).as_os_str().as_encoded_bytes());
    paths.data.join("trust").join(name + ".json")
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    let nibbles = digest.as_ref().iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.filter_map(|nibble| char::from_digit(u32::from(nibble), 16)).collect()
}
