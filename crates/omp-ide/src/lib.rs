//! What an IDE gives a person, for the model: language servers (`lsp`) and debuggers (`debug`).
//!
//! Nothing is read or started until a tool is called or a file is changed.

mod connection;
mod debug;
mod definitions;
mod lsp;

pub use debug::debug_tool;
pub use lsp::LanguageServers;

use anyhow::{Context, Result};
use omp_core::Workspace;
use omp_tools::args::Args;
use std::time::Duration;

const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// How long a call may wait for its server.
fn patience(args: Args<'_>, workspace: &Workspace) -> Result<Duration> {
    Ok(omp_tools::timeout(args, DEFAULT_TIMEOUT_SECONDS, workspace)?.unwrap_or(LONGEST_WAIT))
}

/// Runs `work`, which waits for the server `name`, for at most `limit`.
async fn within<T>(limit: Duration, name: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let finished = tokio::time::timeout(limit, work).await.ok();
    finished.with_context(|| format!("{name} gave no answer within {} s", limit.as_secs_f32()))?
}

/// The first `limit` rows, and how many more there are.
fn listing(mut rows: Vec<String>, limit: usize) -> String {
    if rows.len() > limit {
        let more = rows.len() - limit;
        rows.truncate(limit);
        rows.push(format!("… and {more} more"));
    }
    rows.join("\n")
}
