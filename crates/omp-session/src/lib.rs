//! The session log: an append-only tree of entries in a JSONL file, in the format of Oh My Pi 18.

mod blobs;
mod branch;
mod entry;
pub mod export;
pub mod gc;
pub mod import;
pub mod listing;
mod log;
mod replay;
pub mod stats;
mod store;
mod title;
pub mod tree;

pub use branch::{Branch, Item};
pub use entry::{Body, Entry, Header, PRUNED, SIDE_USAGE, TODO_EDIT, TitleSource};
pub use log::{Location, Log};
