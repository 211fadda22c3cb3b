//! The built-in tools: files, search, edit and shell.

pub mod args;
mod ask;
mod display;
pub mod document;
mod edit;
mod formats;
pub mod image;
mod missing;
mod read;
mod schemes;
mod search;
mod shell;
mod snapshots;
pub mod todo;
mod write;

pub use ask::ask_tool;
pub use formats::{Grammars, Reader, TextView};
pub use search::{project_files, project_walker};
pub use shell::{Capture, Shell, plain_text, timeout};

/// What the built-in tools are made of, for file tools in other crates.
pub mod kit {
    pub use crate::{
        args::{Args, PATH},
        document::{Document, LineEdit, Splice},
        edit::plan::{Draft, Plan, numbered},
        schemes::scheme_of,
        search::walk::{Filters, Found, Root, Scope},
        snapshots::{Snapshots, header, tag_of},
    };
}

use omp_core::{Tool, ToolContext, Workspace, settings};
use snapshots::Snapshots;
use std::{path::Path, process::Command, sync::Arc};

/// Puts a command into a sandbox.
pub type Confine = Arc<dyn Fn(&mut Command) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Options {
    /// Applied to the model's commands, not to the user's.
    pub confine: Option<Confine>,
    pub readers: Vec<Arc<dyn Reader>>,
    pub grammars: Option<Arc<dyn Grammars>>,
}

impl Options {
    fn view(&self, path: &Path) -> Option<TextView> {
        self.readers.iter().find_map(|reader| reader.view(path))
    }
}

/// The tools of one session, and the state that they share.
pub struct Toolbox {
    workspace: Arc<Workspace>,
    shell: Arc<Shell>,
    snapshots: Arc<Snapshots>,
    options: Arc<Options>,
    write: Arc<write::Write>,
    edit: Arc<edit::Edit>,
}

impl Toolbox {
    pub fn new(workspace: &Arc<Workspace>, options: Options) -> Self {
        schemes::register(workspace);
        let (snapshots, options) = (Arc::new(Snapshots::default()), Arc::new(options));
        Self {
            workspace: workspace.clone(),
            shell: Arc::new(Shell::new(workspace.clone(), options.confine.clone())),
            write: Arc::new(write::Write {
                snapshots: snapshots.clone(),
                options: options.clone(),
                told_of_form: Default::default(),
            }),
            edit: Arc::new(edit::Edit::new(workspace.config.clone(), snapshots.clone(), options.clone())),
            options,
            snapshots,
        }
    }

    /// The tools that the settings enable, in the order in which they are offered.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let settings = &self.workspace.config.settings;
        let has_shell = settings.get(&settings::BASH_ENABLED);
        let tools: [(bool, Arc<dyn Tool>); 8] = [
            (true, Arc::new(read::Read { snapshots: self.snapshots.clone(), options: self.options.clone() })),
            (true, self.write.clone()),
            (true, self.edit.clone()),
            (has_shell, Arc::new(shell::Bash(self.shell()))),
            (
                settings.get(&settings::GREP_ENABLED),
                Arc::new(search::Grep { snapshots: self.snapshots.clone(), options: self.options.clone() }),
            ),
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
pub fn result_budget(context: &ToolContext) -> usize {
    let limit = spill_limit(&context.workspace);
    match context.host.model().context_window as usize {
        0 => limit,
        tokens => limit.min((tokens / 3 * 2).max(1024)),
    }
}
