//! `glob`: files by name.

use super::walk::{Filters, Root, Scope};
use crate::args::Args;
use anyhow::Result;
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    tool::{Access, Exposure, Tier},
};
use serde_json::{Value, json};
use std::{fs::FileType, path::Path};

const DEFAULT_LIMIT: usize = 200;

pub struct Glob;

/// A folder is listed only where a pattern asks for it.
fn is_listed(root: &Root, _: &Path, kind: FileType) -> bool {
    !kind.is_dir() || root.has_glob()
}

#[async_trait]
impl Tool for Glob {
    fn name(&self) -> &str {
        "glob"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let properties =
            json!({"path": {"type": "string"}, "gitignore": {"type": "boolean"}, "limit": {"type": "integer"}});
        ToolSpec::new(
            "glob",
            "Find files by a glob such as src/**/*.{ts,tsx}; separate several with ;. gitignore:false includes ignored files.",
            json!({"type": "object", "properties": properties, "required": ["path"]}),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let args = Args(&args);
        let given = args.paths()?;
        let paths = match (given.as_deref().filter(|path| *path != "."), args.text(&["pattern", "glob"])?) {
            (Some(folder), Some(pattern)) if pattern.contains('/') => format!("{folder}/{pattern}"),
            (Some(folder), Some(pattern)) => format!("{folder}/**/{pattern}"),
            (path, pattern) => path.or(pattern).unwrap_or(".").to_owned(),
        };
        let filters = Filters {
            gitignore: args.flag(&["gitignore"])?.unwrap_or(true),
            hidden: args.flag(&["hidden"])?.unwrap_or(true),
        };
        let limit = args.number(&["limit"])?.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT);
        let (scope, cancel) = (Scope::parse(&paths, &context.workspace).await?, context.cancel.clone());
        let walk = move || scope.find(filters, &cancel, || is_listed).map(|found| (found, scope));
        let (found, scope) = tokio::task::spawn_blocking(walk).await??;

        let (mut files, mut room) = (Vec::new(), crate::result_budget(context));
        for entry in found.iter().take(limit) {
            let mut name = scope.roots[entry.root].display(&entry.path, &context.workspace);
            name.extend(entry.is_dir.then_some('/'));
            let Some(left) = room.checked_sub(name.len() + 1) else { break };
            room = left;
            files.push(name);
        }
        let mut output = ToolOutput::text(match (found.is_empty(), filters.gitignore) {
            (true, true) => "No files found. Ignored files were skipped; gitignore:false includes them.".to_owned(),
            (true, false) => "No files found".to_owned(),
            (false, _) => files.join("\n"),
        });
        let left_out = found.len() - files.len();
        if left_out > 0 {
            output.add_note(&format!("[… {left_out} more left out; narrow the glob or raise `limit`]"));
        }
        if let Some(note) = scope.note() {
            output.add_note(&note);
        }
        Ok(output.with_details(json!({"fileCount": files.len(), "truncated": left_out > 0})))
    }
}
