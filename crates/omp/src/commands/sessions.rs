//! `omp --export` and `omp gc`.

use crate::exit::say;
use anyhow::Result;
use omp_core::text::count;
use omp_sdk::Options;
use omp_session::{Log, export, gc, listing};

pub fn export(options: &Options, session: &str, target: Option<&String>) -> Result<()> {
    let config = super::load_config(options)?;
    let dir = options.named_session_dir(&config.paths, &config.env, &config.cwd);
    let log = Log::read(&listing::find(&config.paths, dir.as_deref(), &config.cwd, session)?, &config.paths.blobs())?;
    say(format!("Exported to {}", export::write(&log, &config, target.map(String::as_str))?.display()))
}

pub fn collect_garbage(options: &Options, apply: bool) -> Result<()> {
    let blobs = gc::unreferenced_blobs(&options.locate()?.0)?;
    let amount = format!(
        "{} ({:.1} MB)",
        count(blobs.len(), "blob"),
        blobs.iter().map(|(_, bytes)| *bytes).sum::<u64>() as f64 / 1e6
    );
    if !apply && !blobs.is_empty() {
        return say(format!("No session refers to {amount}. `omp gc --apply` removes them."));
    }
    blobs.iter().try_for_each(|(path, _)| std::fs::remove_file(path))?;
    say(format!("Removed {amount}."))
}
