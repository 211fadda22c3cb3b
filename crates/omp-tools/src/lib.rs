//! The built-in tools: files, search, edit and shell.

mod args;
mod ask;
mod document;
mod edit;
pub mod image;
mod read;
mod schemes;
mod search;
mod shell;
mod snapshots;
pub mod todo;
mod write;

pub use ask::ask_tool;
pub use search::project_files;
pub use shell::{Shell, plain_text};

use anyhow::Result;
use async_trait::async_trait;
use omp_core::{Tool, ToolContext, Workspace, resource::Resource, settings};
use snapshots::Snapshots;
use std::{path::Path, process::Command, sync::Arc};

/// Puts a command into a sandbox.
pub type Confine = Arc<dyn Fn(&mut Command) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Options {
    /// Applied to the model's commands, not to the user's.
    pub confine: Option<Confine>,
    pub readers: Vec<Arc<dyn Reader>>,
    pub blocks: Option<Arc<dyn BlockFinder>>,
}

/// Serves a further kind of target to `read`.
#[async_trait]
pub trait Reader: Send + Sync {
    /// `target` comes without its line selector. `None` leaves it to the next reader.
    async fn read(&self, target: &str, workspace: &Workspace) -> Option<Result<Resource>>;
}

/// Resolves hashline's `N*`.
pub trait BlockFinder: Send + Sync {
    /// The last line of the block that starts on `first_line`. Both count from 1.
    fn block_end(&self, path: &Path, text: &str, first_line: usize) -> Option<usize>;
}

/// The tools of one session, and the state that they share.
pub struct Toolbox {
    workspace: Arc<Workspace>,
    shell: Arc<Shell>,
    snapshots: Arc<Snapshots>,
    readers: Vec<Arc<dyn Reader>>,
    edit: Arc<edit::Edit>,
}

impl Toolbox {
    pub fn new(workspace: &Arc<Workspace>, options: Options) -> Self {
        schemes::register(workspace);
        let snapshots = Arc::new(Snapshots::default());
        Self {
            workspace: workspace.clone(),
            shell: Arc::new(Shell::new(workspace.clone(), options.confine)),
            edit: Arc::new(edit::Edit::new(workspace.config.clone(), snapshots.clone(), options.blocks)),
            readers: options.readers,
            snapshots,
        }
    }

    /// The tools that the settings enable, in the order in which they are offered.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let settings = &self.workspace.config.settings;
        let has_shell = settings.get(&settings::BASH_ENABLED);
        let tools: [(bool, Arc<dyn Tool>); 8] = [
            (true, Arc::new(read::Read { snapshots: self.snapshots.clone(), readers: self.readers.clone() })),
            (true, Arc::new(write::Write { snapshots: self.snapshots.clone() })),
            (true, self.edit.clone()),
            (has_shell, Arc::new(shell::Bash(self.shell()))),
            (settings.get(&settings::GREP_ENABLED), Arc::new(search::Grep { snapshots: self.snapshots.clone() })),
            (settings.get(&settings::GLOB_ENABLED), Arc::new(search::Glob)),
            (settings.get(&settings::TODO_ENABLED), Arc::new(todo::Todo)),
            (has_shell, Arc::new(shell::JobsTool(self.shell()))),
        ];
        tools.into_iter().filter_map(|(enabled, tool)| enabled.then_some(tool)).collect()
    }

    pub fn shell(&self) -> Arc<Shell> {
        self.shell.clone()
    }
}

/// The bytes that the body of a result may take, with room left for its heading and notes.
fn spill_limit(workspace: &Workspace) -> usize {
    workspace.config.settings.get(&settings::SPILL_THRESHOLD).saturating_mul(1024).saturating_sub(1024).max(512)
}

/// [`spill_limit`], or about a sixth of the model's window where that is less.
fn result_budget(context: &ToolContext) -> usize {
    let limit = spill_limit(&context.workspace);
    match context.host.model().context_window as usize {
        0 => limit,
        tokens => limit.min((tokens / 3 * 2).max(1024)),
    }
}
