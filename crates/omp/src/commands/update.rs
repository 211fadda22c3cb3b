//! `omp update`: builds omp again from the source that cargo installed it from.

use crate::exit::say;
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::{path::Path, process::Command};
use url::Url;

const ADVICE: &str = "Update it the way that you got it.";

/// Cargo's note of where each of its programs came from, such as `git+https://host/omp?branch=main#1a2b`.
fn recorded_source(root: &Path) -> Option<String> {
    let record: Value = serde_json::from_slice(&std::fs::read(root.join(".crates2.json")).ok()?).ok()?;
    let package = record["installs"].as_object()?.keys().find(|package| package.starts_with("omp "))?;
    Some(package.split_once('(')?.1.strip_suffix(')')?.to_owned())
}

fn source_flags(source: &str) -> Result<Vec<String>> {
    let (kind, address) = source.split_once('+').with_context(|| format!("{source} is no known source. {ADVICE}"))?;
    let mut url = Url::parse(address)?;
    match kind {
        "path" => {
            let folder = url.to_file_path().ok().with_context(|| format!("{url} is no folder. {ADVICE}"))?;
            Ok(vec![format!("--path={}", folder.display())])
        }
        "git" => {
            let revision = url.query_pairs().filter(|(key, _)| ["branch", "tag", "rev"].contains(&&**key));
            let mut flags: Vec<_> = revision.map(|(key, value)| format!("--{key}={value}")).collect();
            url.set_query(None);
            url.set_fragment(None);
            flags.push(format!("--git={url}"));
            Ok(flags)
        }
        // Whoever holds the name in a registry could be anyone.
        _ => bail!("omp updates only from a git repository or a folder, and this one came from {source}. {ADVICE}"),
    }
}

pub fn run() -> Result<()> {
    let binary = std::env::current_exe()?;
    let (root, source) = (binary.ancestors().nth(2))
        .filter(|root| binary == root.join("bin/omp"))
        .and_then(|root| Some((root, recorded_source(root)?)))
        .with_context(|| format!("{} was not installed by `cargo install`. {ADVICE}", binary.display()))?;
    let flags = source_flags(&source)?;
    say(format!("Updating from {source}"))?;
    let mut cargo = Command::new("cargo");
    // Away from the current folder, whose `.cargo/config.toml` could change what is built.
    cargo.current_dir(root).args(["install", "--locked", "--root"]).arg(root).args(flags).arg("omp");
    let status = cargo.status().context("Cannot run cargo. Install Rust, or put cargo on PATH")?;
    ensure!(status.success(), "The update failed, and omp is as it was.");
    Ok(())
}
