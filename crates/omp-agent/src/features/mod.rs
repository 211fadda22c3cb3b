//! Features that attach to a session as hooks. Each owns its state.

mod cache_watch;
mod loop_guard;
mod titles;

pub use cache_watch::CacheWatch;
pub use loop_guard::LoopGuard;
pub use titles::{AutoTitle, suggest_title};
