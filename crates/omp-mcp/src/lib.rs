//! The MCP client. [`Mcp`] keeps a session's servers running and offers their tools, resources and prompts.
//!
//! A [`Server`] outlives its connections: after a crash or an expired token it opens another.

mod config_file;
mod connection;
mod content;
mod elicitation;
mod handler;
mod host;
mod manage;
mod manager;
mod oauth;
mod prompts;
mod resources;
mod server;
mod tool;
mod transport;
mod values;

pub use connection::Challenge;
pub use host::Host;
pub use manage::Action;
pub use manager::{FILES, Mcp};
pub use server::{Server, ServerStatus, State};

/// The most bytes that one message may have, in either direction.
pub const MAX_FRAME_BYTES: usize = 32 << 20;
