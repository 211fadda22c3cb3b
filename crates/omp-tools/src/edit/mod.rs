//! `edit`: takes hashline, replace and apply_patch input, and advertises one of them.

mod anchors;
mod apply_patch;
mod block;
mod hashline;
mod hashline_syntax;
mod hunks;
mod loose;
pub mod plan;
pub mod replace;

use crate::{
    Options,
    args::{Args, PATH},
    schemes,
    snapshots::Snapshots,
};
use anyhow::{Result, anyhow};
use async_trait::async_trait;
use omp_core::{
    Config, EditFormat, Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    files::FileDiff,
    model::ModelFacts,
    settings,
    tool::{Access, Exposure},
};
use parking_lot::Mutex;
use plan::Plan;
use serde_json::{Value, json};
use std::sync::Arc;

const HASHLINE: &str = "Edit files by line number. Start each file with the [path#TAG] line from your latest read, \
grep or edit of it. Numbers refer to that version, unshifted by other operations.
PUT 4.=6: replaces lines 4-6 with the +rows below it
PUT <4: inserts before line 4, PUT >4: after it, PUT >$: at the end
CUT 4.=6 deletes; CUT 4.=6 @x then PUT >9 @x moves
4* is the whole block that opens on line 4
MV path renames the file, REM removes it
Rows are + and the new text, indented in full; no old or context lines. Example:
[a.py#1A2B]
PUT 2.=2:
+    return 1";

const REPLACE: &str = "Replace text in a file. Copy old_string exactly from the file, without line numbers, and with \
enough around it to match once. Use write for new files.";

const APPLY_PATCH: &str = "Edit files with a patch. Give about 3 unchanged lines around each change; @@ may name the \
enclosing definition.
*** Begin Patch
*** Update File: a.py
@@ def f():
 unchanged
-old
+new
*** Add File: b.py
+text
*** Delete File: c.py
*** End Patch
*** Move to: path after Update File renames.";

pub struct Edit {
    config: Arc<Config>,
    snapshots: Arc<Snapshots>,
    options: Arc<Options>,
    registers: Mutex<hashline::Registers>,
}

enum Request {
    Hashline(Vec<hashline_syntax::Section>),
    Replace(Vec<replace::Replacement>),
    Patch(Vec<apply_patch::FilePatch>),
}

impl Request {
    fn parse(args: &Value) -> Result<Self> {
        let args = Args(args);
        match args.text(&["input", "patch", "patchText", "diff"])? {
            Some(input) if apply_patch::recognizes(input) => apply_patch::parse(input).map(Self::Patch),
            Some(input) => hashline_syntax::parse(input).map(Self::Hashline),
            None if args.get(PATH).is_some() || args.get(&["edits"]).is_some() => {
                replace::parse(args).map(Self::Replace)
            }
            None => Err(anyhow!("Give `input`, or else `path`, `old_string` and `new_string`")),
        }
    }

    fn targets(&self) -> Vec<&str> {
        fn both<'a>(path: &'a str, destination: Option<&'a str>) -> impl Iterator<Item = &'a str> {
            std::iter::once(path).chain(destination)
        }
        match self {
            Self::Hashline(sections) => sections.iter().flat_map(|it| both(&it.path, it.move_to.as_deref())).collect(),
            Self::Replace(replacements) => replacements.iter().map(|it| it.path.as_str()).collect(),
            Self::Patch(files) => files.iter().flat_map(|it| both(&it.path, it.move_to.as_deref())).collect(),
        }
    }
}

impl Edit {
    pub fn new(config: Arc<Config>, snapshots: Arc<Snapshots>, options: Arc<Options>) -> Self {
        Self { config, snapshots, options, registers: Mutex::default() }
    }

    /// The changes that the call asks for, and the named registers as they are after it.
    async fn plan<'a>(&'a self, args: &Value, context: &'a ToolContext) -> Result<(Plan<'a>, hashline::Registers)> {
        let mut plan = Plan::new(context, &self.snapshots, &self.options);
        let mut registers = self.registers.lock().clone();
        let request = Request::parse(args)?;
        // Numbers, unlike text, can point at other lines than the model meant.
        plan.shows_removed = matches!(request, Request::Hashline(_));
        match request {
            Request::Hashline(sections) => {
                hashline::apply(&sections, &mut plan, &mut registers, self.options.grammars.as_deref()).await?
            }
            Request::Replace(replacements) => replace::apply(&replacements, &mut plan).await?,
            Request::Patch(files) => apply_patch::apply(&files, &mut plan).await?,
        }
        plan.ensure_no_display_text()?;
        plan.merge_views()?;
        Ok((plan, registers))
    }
}

#[async_trait]
impl Tool for Edit {
    fn name(&self) -> &str {
        "edit"
    }

    fn spec(&self, model: &ModelFacts) -> ToolSpec {
        let input = json!({"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]});
        match self.config.settings.explicit(&settings::EDIT_MODE).unwrap_or(model.edit_format) {
            EditFormat::Hashline => ToolSpec::new("edit", HASHLINE, input),
            EditFormat::ApplyPatch => ToolSpec::new("edit", APPLY_PATCH, input),
            EditFormat::Replace => {
                let properties = json!({
                    "path": {"type": "string"},
                    "old_string": {"type": "string"},
                    "new_string": {"type": "string"},
                    "replace_all": {"type": "boolean"},
                });
                let required = ["path", "old_string", "new_string"];
                ToolSpec::new(
                    "edit",
                    REPLACE,
                    json!({"type": "object", "properties": properties, "required": required}),
                )
            }
        }
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    fn access(&self, args: &Value, workspace: &Workspace) -> Access {
        match Request::parse(args) {
            Ok(request) => schemes::access_to(workspace, request.targets()),
            Err(_) => Access::writing(Vec::new()),
        }
    }

    async fn preview(&self, args: &Value, context: &ToolContext) -> Vec<FileDiff> {
        self.plan(args, context).await.map(|(plan, _)| plan.diffs()).unwrap_or_default()
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let planned = self.plan(&args, context).await;
        let (plan, registers) = planned.map_err(|error| anyhow!("No file was changed. {error:#}"))?;
        if plan.diffs().is_empty() {
            return Err(anyhow!("This edit changes nothing: the file already has that text. Read it to check."));
        }
        let output = plan.commit(true).await?;
        *self.registers.lock() = registers;
        Ok(output)
    }
}
