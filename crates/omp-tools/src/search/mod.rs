//! `grep` and `glob`, in process, on one ignore-aware walk.

mod glob;
mod grep;
mod listing;
mod pattern;
mod sketch;
pub mod walk;

pub use glob::Glob;
pub use grep::Grep;
pub use walk::{project_files, project_walker};
