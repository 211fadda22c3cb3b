//! Keeps the store within its bounds.

use crate::{
    state::Digest,
    store::{Held, JOURNALS, OBJECTS, STEPS, Store, USE_LOCK},
};
use anyhow::Result;
use omp_core::id::hex;
use std::{
    collections::HashSet,
    fs::{self, File},
    sync::atomic::Ordering,
    time::Duration,
};

const MAX_STEPS: usize = 100;
const MAX_BYTES: u64 = 1 << 30;
/// How far past the bounds a store may grow before it is collected, so that few prompts pay for it.
const SPARE_STEPS: usize = 20;
const SPARE_BYTES: u64 = 128 << 20;
/// The history of a workspace that was not used for this long is removed.
const MAX_IDLE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The file that counts the bytes added since the last collection.
const TALLY: &str = "added";

/// The last use of `store`, whose lock the caller holds: it gives up its claim on the copies.
pub fn collect_if_due(store: &Store) -> Result<()> {
    let tally = store.load::<u64>(TALLY);
    let added = tally.unwrap_or(0) + store.added.load(Ordering::Relaxed);
    store.save(TALLY, &added)?;
    if tally.is_none() {
        remove_idle_workspaces(store)?;
    }
    let steps = store.list(STEPS)?;
    if added < SPARE_BYTES && steps.len() < MAX_STEPS + SPARE_STEPS {
        return Ok(());
    }
    store.usage.0.unlock()?;
    // A prompt that is running, or was cut off, has copies that no step refers to yet.
    if store.usage.0.try_lock().is_ok() && store.list(JOURNALS)?.is_empty() {
        collect(store, &steps)?;
        store.save(TALLY, &0u64)?;
    }
    Ok(())
}

fn collect(store: &Store, steps: &[String]) -> Result<()> {
    let cache = store.cache();
    let mut kept: HashSet<Digest> = cache.0.values().flatten().filter_map(|entry| entry.state.content()).collect();
    let mut bytes = 0u64;
    for (age, id) in steps.iter().rev().enumerate() {
        let Some(step) = store.step(id).filter(|_| age < MAX_STEPS && bytes < MAX_BYTES) else {
            fs::remove_file(store.dir.join(STEPS).join(id))?;
            continue;
        };
        for content in
            step.changes.iter().flat_map(|change| [change.before.content(), change.after.content()]).flatten()
        {
            if kept.insert(content) {
                bytes += store.object(&content).metadata().map_or(0, |copy| copy.len());
            }
        }
    }
    let kept: HashSet<String> = kept.iter().map(|content| hex(content)).collect();
    for name in store.list(OBJECTS)?.iter().filter(|name| !kept.contains(*name)) {
        fs::remove_file(store.dir.join(OBJECTS).join(name))?;
    }
    Ok(())
}

/// Runs when a workspace is first used, which is the only time that their number grows.
fn remove_idle_workspaces(store: &Store) -> Result<()> {
    for other in store.dir.parent().unwrap_or(&store.dir).read_dir()?.flatten() {
        let dir = other.path();
        let last_used = dir.join(JOURNALS).metadata().and_then(|journals| journals.modified());
        if last_used.is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle > MAX_IDLE))
            && let Some(_held) = File::open(dir.join(USE_LOCK)).ok().filter(|file| file.try_lock().is_ok()).map(Held)
        {
            fs::remove_dir_all(&dir)?;
        }
    }
    Ok(())
}
