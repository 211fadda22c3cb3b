//! Builds omp again from the source that cargo installed it from.

use super::{ADVICE, Args, VERSION, hand_over};
use crate::exit::say;
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::{os::unix::fs::MetadataExt, path::Path, process::Command};
use url::Url;

pub struct Install<'a> {
    root: &'a Path,
    /// As cargo notes it: `git+https://host/omp?branch=main#1a2b`.
    source: String,
}

impl<'a> Install<'a> {
    pub fn of(binary: &'a Path) -> Option<Self> {
        let root = binary.ancestors().nth(2).filter(|root| binary == root.join("bin/omp"))?;
        let record: Value = serde_json::from_slice(&std::fs::read(root.join(".crates2.json")).ok()?).ok()?;
        // A record of another version is of some program that this one was copied over.
        let this = format!("omp {VERSION} (");
        let source = record["installs"].as_object()?.keys().find_map(|package| package.strip_prefix(&this))?;
        Some(Self { root, source: source.strip_suffix(')')?.to_owned() })
    }

    pub fn update(&self, args: Args) -> Result<()> {
        let source = &self.source;
        let (kind, address) =
            source.split_once('+').with_context(|| format!("{source} is no known source. {ADVICE}"))?;
        let url = Url::parse(address)?;
        let flags = match kind {
            "git" if args.check => return say(Repository::at(url).news(self.root)?),
            "git" => Repository::at(url).flags(),
            "path" if args.check => return say(format!("`omp update` builds whatever is in {url} by then.")),
            "path" => vec![folder_flag(&url)?],
            // Whoever holds the name in a registry could be anyone.
            _ => bail!("omp updates only from a git repository or a folder, and this one came from {source}. {ADVICE}"),
        };
        say(format!("Updating from {source}"))?;
        let mut cargo = Command::new("cargo");
        // Away from the current folder, whose `.cargo/config.toml` could change what is built.
        cargo.current_dir(self.root).args(["install", "--locked", "--root"]).arg(self.root);
        // The new build would take these for the source of its own updates.
        cargo.env_remove("OMP_RELEASE_URL").env_remove("OMP_RELEASE_KEY");
        hand_over(cargo.args(flags).args(args.force.then_some("--force")).arg("omp"))
    }
}

fn folder_flag(url: &Url) -> Result<String> {
    let folder = url.to_file_path().ok().with_context(|| format!("{url} is no folder. {ADVICE}"))?;
    let owner = folder.metadata().with_context(|| format!("Cannot read omp's source, {}", folder.display()))?.uid();
    // Once a checkout in /tmp is gone, anyone can put another in its place.
    let is_trusted = [0, rustix::process::geteuid().as_raw()].contains(&owner);
    ensure!(is_trusted, "omp's source, {}, belongs to another user. {ADVICE}", folder.display());
    Ok(format!("--path={}", folder.display()))
}

struct Repository {
    url: Url,
    /// `branch`, `tag` or `rev`, and its value.
    revision: Option<(String, String)>,
    installed_commit: String,
}

impl Repository {
    fn at(mut url: Url) -> Self {
        let revision = url.query_pairs().into_owned().find(|(key, _)| ["branch", "tag", "rev"].contains(&&**key));
        let installed_commit = url.fragment().unwrap_or_default().to_owned();
        url.set_query(None);
        url.set_fragment(None);
        Self { url, revision, installed_commit }
    }

    fn flags(&self) -> Vec<String> {
        let revision = self.revision.iter().map(|(key, value)| format!("--{key}={value}"));
        revision.chain([format!("--git={}", self.url)]).collect()
    }

    fn news(&self, folder: &Path) -> Result<String> {
        let head = match &self.revision {
            None => "HEAD".to_owned(),
            Some((key, branch)) if key == "branch" => format!("refs/heads/{branch}"),
            Some((key, value)) => return Ok(format!("omp was installed with --{key} {value}, and stays with that.")),
        };
        let mut git = omp_core::process::git(folder);
        let listed = git.args(["ls-remote", "--", self.url.as_str(), &head]).output().context("Cannot run git")?;
        let latest = String::from_utf8_lossy(&listed.stdout);
        let latest = latest.split_whitespace().next().with_context(|| {
            format!("Cannot find {head} of {}. {}", self.url, String::from_utf8_lossy(&listed.stderr).trim())
        })?;
        Ok(match latest == self.installed_commit {
            true => format!("omp {VERSION} is up to date."),
            false => format!("Commit {latest:.12} is available; this is {:.12}.", self.installed_commit),
        })
    }
}
