//! Records what a prompt changed in the workspace, and takes it back.
//!
//! Every call blocks. Git is only read from, and none of a repository's programs run.

mod coverage;
mod garbage;
mod git;
mod history;
mod index;
mod journal;
mod recording;
mod restore;
mod scan;
mod snapshot;
mod state;
mod store;

pub use coverage::{Excess, MAX_FILE_BYTES, MAX_IGNORED_FILE_BYTES, contents, is_always_built, lies_in_build_folder};
pub use history::{History, Origin, Step};
pub use recording::Recording;
pub use restore::Outcome;
