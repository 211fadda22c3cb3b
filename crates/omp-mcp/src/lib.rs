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

/// The items of a JSON array; anything else has none.
fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The text of a JSON string; anything else has none.
fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
