//! `write`: a whole file, or an internal URL.

use crate::{
    Options, Reader,
    args::{Args, PATH},
    display::{IS_LISTING, ensure_not_display, numbered_row, repeats_numbered},
    document::Document,
    edit::{plan::Plan, replace},
    schemes,
    snapshots::Snapshots,
};
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    files::FileDiff,
    model::ModelFacts,
    tool::{Access, Exposure},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{collections::HashSet, path::PathBuf, sync::Arc};

const CONTENT: &[&str] = &["content", "contents", "file_text", "text"];
const KEEPS_FORM: &str =
    "The file keeps its BOM, encoding and CRLF line ends. To shed them, write the same text again.";

pub struct Write {
    pub snapshots: Arc<Snapshots>,
    pub options: Arc<Options>,
    /// The files of which the model has been told [`KEEPS_FORM`].
    pub told_of_form: Mutex<HashSet<PathBuf>>,
}

/// The content for a target that is no plain file, where a JSON value stands for its text.
fn free_content(args: &Value) -> Result<String> {
    let content = match Args(args).get(CONTENT) {
        Some(structured @ (Value::Object(_) | Value::Array(_))) => structured.to_string(),
        _ => Args(args).string(CONTENT)?.to_owned(),
    };
    ensure_not_display(&content, "")?;
    Ok(content)
}

impl Write {
    /// The reader for which `target` stands for parts of files, and those files.
    fn reader_of(&self, target: &str, workspace: &Workspace) -> Option<(&Arc<dyn Reader>, Vec<PathBuf>)> {
        self.options.readers.iter().find_map(|reader| Some((reader, reader.files_behind(target, workspace)?)))
    }

    async fn plan<'a>(&'a self, args: &Value, context: &'a ToolContext) -> Result<Plan<'a>> {
        let (target, content) = (schemes::unwrapped(Args(args).required(PATH)?), Args(args).string(CONTENT)?);
        if target.ends_with('/') {
            bail!("{target} names a folder; give a file's path");
        }
        let mut plan = Plan::new(context, &self.snapshots, &self.options);
        if let Some((reader, _)) = self.reader_of(target, &context.workspace) {
            ensure_not_display(content, "")?;
            reader.plan_write(target, content, &mut plan).await?;
            plan.merge_views()?;
            return Ok(plan);
        }
        let index = plan.open(target).await?;
        // A copy of another file's listing.
        let is_numbered =
            content.lines().map(numbered_row).take(3).map(|row| row.map(|row| row.0)).eq([1, 2, 3].map(Some));
        if is_numbered && self.snapshots.any_version(|text| repeats_numbered(content, text)) {
            bail!(IS_LISTING);
        }
        plan.ensure_fresh(index)?;
        let fresh = || Document::new(content.as_bytes().to_vec());
        let may_shed = self.told_of_form.lock().contains(&plan.drafts[index].path)
            && !content.contains(char::REPLACEMENT_CHARACTER);
        let document = match plan.drafts[index].current.clone().filter(|old| old.has_hidden_form()) {
            None => fresh(),
            Some(old) => match replace::rewrite(&old, content.trim_start_matches('\u{FEFF}')) {
                Err(_) if !content.contains(char::REPLACEMENT_CHARACTER) => {
                    plan.notes.push("The file's old encoding cannot hold this text, so it is now in UTF-8.".to_owned());
                    fresh()
                }
                Ok(same) if same.bytes == old.bytes && may_shed => {
                    plan.notes.push("It is now in UTF-8, with the line ends that you gave.".to_owned());
                    fresh()
                }
                Ok(kept) if kept.bytes != content.as_bytes() => {
                    plan.notes.push(KEEPS_FORM.to_owned());
                    kept
                }
                rewritten => rewritten?,
            },
        };
        plan.set(index, document);
        plan.ensure_no_display_text()?;
        plan.merge_views()?;
        Ok(plan)
    }
}

#[async_trait]
impl Tool for Write {
    fn name(&self) -> &str {
        "write"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
        ToolSpec::new(
            "write",
            "Create a file, with its folders, or replace all of it. To change a part, use edit.",
            json!({"type": "object", "properties": properties, "required": ["path", "content"]}),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    fn access(&self, args: &Value, workspace: &Workspace) -> Access {
        let target = Args(args).required(PATH).ok().map(schemes::unwrapped);
        match target.and_then(|target| self.reader_of(target, workspace)) {
            Some((_, files)) => Access::writing(files),
            None => schemes::access_to(workspace, target),
        }
    }

    async fn preview(&self, args: &Value, context: &ToolContext) -> Vec<FileDiff> {
        let part = || {
            let target =
                Args(args).required(PATH).ok().filter(|it| self.reader_of(it, &context.workspace).is_some())?;
            Some(FileDiff {
                path: context.workspace.resolve(target),
                before: None,
                after: Some(free_content(args).ok()?.into()),
            })
        };
        self.plan(args, context).await.map_or_else(|_| part().into_iter().collect(), |plan| plan.diffs())
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let target = schemes::unwrapped(Args(&args).required(PATH)?);
        let reader = self.reader_of(target, &context.workspace).map(|(reader, _)| reader);
        if let Some(reader) = reader
            && let Some(done) = reader.write(target, &free_content(&args)?, &context.workspace).await
        {
            return done.map(ToolOutput::text);
        }
        let is_part = reader.is_some();
        let Some(name) = schemes::scheme_of(target).filter(|_| !is_part) else {
            let plan = self.plan(&args, context).await?;
            if plan.notes.iter().any(|note| note == KEEPS_FORM) {
                self.told_of_form.lock().insert(plan.drafts[0].path.clone());
            }
            return plan.commit(is_part).await;
        };
        let content = free_content(&args)?;
        let scheme = context.workspace.scheme(name)?;
        Ok(ToolOutput::text(scheme.write(target, &content).await?).with_details(json!({"path": target})))
    }
}
