//! The agent. A [`Session`] takes commands as method calls and reports through [`Events`];
//! everything beyond the bare loop attaches to it as a [`Hook`].

mod budget;
mod bus;
mod command;
pub mod commands;
pub mod compaction;
pub mod features;
mod gate;
mod hook;
pub mod modes;
mod registry;
mod run;
mod session;
pub mod tokens;

pub use budget::Budget;
pub use bus::Events;
pub use command::{Outcome, SlashCommand};
pub use gate::dispatched;
pub use hook::{Call, Hook, Move, MoveCancelled, Verdict};
pub use registry::{DISPATCHER, ToolChoice};
pub use session::{Delivery, Hold, Parts, Prompt, Session, Status, Submitted};

/// The instructions that a `SYSTEM.md` replaces.
pub const SYSTEM_PROMPT: &str = include_str!("../prompts/system.md");
pub use session::CutOff;
