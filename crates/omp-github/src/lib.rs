//! GitHub through the `gh` program, which holds the user's login: the `github` tool, `pr://` and `issue://`.

mod checkout;
mod create;
mod gh;
mod git;
mod repository;
mod runs;
mod search;
mod threads;
mod tool;

use omp_agent::Session;
use std::sync::Arc;

/// Offers `github` and serves `pr://` and `issue://`, unless the settings turn them off.
pub fn attach(session: &Session) {
    if !session.config().settings.get(&omp_core::settings::GITHUB_ENABLED) {
        return;
    }
    let workspace = session.workspace();
    let threads = Arc::new(threads::Threads(gh::Gh::new(workspace)));
    workspace.add_scheme("pr", threads.clone());
    workspace.add_scheme("issue", threads);
    session.set_tools("github", vec![Arc::new(tool::GitHub::default())]);
}
