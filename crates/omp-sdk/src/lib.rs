//! The omp coding agent as a library: the same agent that the `omp` command runs, with the user's settings,
//! credentials, skills and sessions.
//!
//! ```no_run
//! use omp_sdk::{Agent, Options};
//!
//! # async fn run() -> anyhow::Result<()> {
//! let agent = Agent::open(Options::default()).await?;
//! println!("{}", agent.prompt("Summarize this repository in three bullets.").await?);
//! agent.close().await
//! # }
//! ```
//!
//! [`Agent::subscribe`] streams [`Event`]s, [`Agent::add_tool`] adds a [`Tool`], and [`Agent::session`] reaches
//! everything else: models, queues, compaction and the session tree.

mod agent;
mod customization;
mod equipment;
mod function_tool;
mod images;
mod inventory;
mod manual;
mod mentions;
mod options;
mod sharing;
mod start;
mod stored_secrets;

pub use agent::Agent;
pub use customization::Customization;
pub use function_tool::FunctionTool;
pub use omp_agent::{Delivery, Events, Hook, Prompt, Session, ToolChoice};
pub use omp_core::{
    Content, Event, Message, StreamEvent, ThinkingLevel, Tool, ToolContext, ToolOutput, ToolSpec, Ui, tool::Tier,
};
pub use options::{History, Options, Trust};
