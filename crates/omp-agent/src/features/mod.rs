//! Features that attach to a session as hooks. Each owns its state.

mod approvals;
mod cache_watch;
mod command_hooks;
mod empty_replies;
mod long_prompts;
mod loop_guard;
mod protected;
mod stream_rules;
mod titles;
pub(crate) mod undo;

use omp_core::tool::{Access, Tier};
use omp_guard::Script;

pub use approvals::Approvals;
pub use cache_watch::CacheWatch;
pub use command_hooks::CommandHooks;
pub use empty_replies::EmptyReplies;
pub use long_prompts::LongPrompts;
pub use loop_guard::LoopGuard;
pub use stream_rules::StreamRules;
pub use titles::{AutoTitle, suggest_title};
pub use undo::Undo;

/// Why writing `path` needs the user's word, if it does. For tools that learn their paths only after the gate.
pub fn why_protected(workspace: &omp_core::Workspace, path: &std::path::Path) -> Option<String> {
    protected::reason(workspace, path)
}

/// Whether a call is sure to change nothing.
pub(crate) fn only_reads(access: &Access) -> bool {
    let is_read_only = |(command, _): &(String, _)| Script::parse(command).is_ok_and(|script| script.is_read_only());
    access.tier == Tier::Read || access.shell.as_ref().is_some_and(is_read_only)
}
