//! What rmcp does not bring: a child in a group of its own, and the older HTTP+SSE protocol.

pub mod sse;
pub mod stdio;
