//! `/collab`: the running session in a browser or another terminal, served by omp itself.

mod client;
mod command;
mod dialogs;
mod feed;
pub mod protocol;
mod room;
mod server;

pub use client::{Client, Refused};
pub use command::attach;
