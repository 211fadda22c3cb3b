//! Subagents. Each is a session of its own that runs as a task in this process, under its parent's hooks and budget.

mod child;
mod definitions;
mod hub;
mod isolation;
mod member;
mod overview;
mod results;
mod review;
mod schema;
mod task;
mod team;

pub use definitions::BUNDLED;
pub use member::{Member, Progress, Stage};
pub use team::{Reporting, Team};
