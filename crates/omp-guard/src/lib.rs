//! Judges shell commands before they run, and confines them while they do.

mod arguments;
mod danger;
mod git;
mod parse;
mod patterns;
mod place;
mod read_only;
mod sandbox;
mod script;
mod shell;
mod words;
mod wrappers;
mod writes;

pub use place::Place;
pub use sandbox::Sandbox;
pub use script::Script;
pub use writes::Target;
