//! Command hooks in Claude Code's format.

use crate::{Item, Kind, Origin, Problem, Scope, Status, files, loader::Loader, sources::Place};
use serde_json::Value;
use std::{path::PathBuf, time::Duration};

#[derive(Clone, Debug)]
pub struct CommandHook {
    /// Claude Code's name for it, such as `PreToolUse`.
    pub event: String,
    /// A regular expression for Claude Code's tool names; empty or `*` is every tool.
    pub matcher: String,
    /// A shell command. It may use `$CLAUDE_PROJECT_DIR` and `$CLAUDE_PLUGIN_ROOT`.
    pub command: String,
    pub timeout: Option<Duration>,
    /// The file that names it.
    pub path: PathBuf,
    /// The folder that holds `.claude`, for a project's hook.
    pub project_dir: Option<PathBuf>,
    pub origin: Origin,
}

/// The hooks in a file, and what is wrong with it.
pub fn read(place: &Place) -> (Vec<CommandHook>, Vec<Problem>) {
    let (mut hooks, mut problems) = (Vec::new(), Vec::new());
    let data = files::read_data(&place.path).unwrap_or_else(|error| {
        problems.push(Problem::unreadable(&place.path, &error));
        Value::Null
    });
    let events = data["hooks"].as_object().filter(|_| data["disableAllHooks"].as_bool() != Some(true));
    for (event, groups) in events.into_iter().flatten() {
        for group in groups.as_array().into_iter().flatten() {
            // A group without a list of hooks is read as one.
            for hook in group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice) {
                let Some(command) = hook["command"].as_str() else {
                    let what = format!("a {event} hook has no `command`, and omp runs no other kind");
                    problems.push(Problem::new(&place.path, what, "Write it as a command"));
                    continue;
                };
                hooks.push(CommandHook {
                    event: event.clone(),
                    matcher: group["matcher"].as_str().unwrap_or_default().to_owned(),
                    command: command.to_owned(),
                    timeout: hook["timeout"].as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
                    path: place.path.clone(),
                    project_dir: place.project_dir.clone(),
                    origin: place.origin.clone(),
                });
            }
        }
    }
    (hooks, problems)
}

impl Loader<'_> {
    /// The status that an extension or hook from `place` starts with.
    pub fn extension_status(&self, place: &Place) -> Status {
        if self.options.no_extensions && place.origin.scope != Scope::Flag {
            return Status::filtered("--no-extensions");
        }
        Status::Active
    }

    pub fn load_hooks(&mut self, place: &Place) {
        let (hooks, problems) = read(place);
        for problem in problems {
            self.reject(place, problem);
        }
        for hook in hooks {
            // The digest tells apart the hooks of one event, and stays the same when others come and go.
            let digest = crate::trust::digest(format!("{} {}", hook.matcher, hook.command).as_bytes());
            let name = format!("{}{}:{}", place.prefix, hook.event, &digest[..8]);
            let item = Item {
                description: crate::trust::shown(&hook.command),
                status: self.extension_status(place),
                ..Item::new(Kind::Hook, &name, &place.path, &place.origin)
            };
            if self.admit_by_name(place, item) {
                self.found.command_hooks.push(hook);
            }
        }
    }
}
