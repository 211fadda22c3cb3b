//! The vocabulary that every omp crate shares: messages, events, tools, settings and paths.

pub mod config;
pub mod env;
pub mod event;
pub mod files;
pub mod fs;
pub mod id;
pub mod json;
pub mod lines;
pub mod message;
pub mod model;
pub mod paths;
pub mod process;
pub mod program;
pub mod resource;
pub mod secrets;
pub mod settings;
pub mod surface;
pub mod text;
pub mod tool;
pub mod ui;
pub mod workspace;
pub mod yaml;

pub use config::Config;
pub use event::{Event, Level, StreamEvent};
pub use message::{AssistantMessage, Content, Message, Prompt, StopReason, ToolCall, ToolResult, Usage, UserMessage};
pub use model::{EditFormat, ThinkingLevel};
pub use tool::{Tool, ToolContext, ToolOutput, ToolSpec};
pub use ui::Ui;
pub use workspace::Workspace;
