//! `write`: a whole file, or an internal URL.

use crate::{
    Options, Reader,
    args::{Args, PATH},
    document::Document,
    edit::plan::Plan,
    schemes,
    snapshots::{Snapshots, parse_header},
};
use anyhow::{Result, bail};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    files::FileDiff,
    model::ModelFacts,
    tool::{Access, Exposure},
};
use serde_json::{Value, json};
use std::{path::PathBuf, sync::Arc};

const CONTENT: &[&str] = &["content", "contents", "file_text", "text"];

pub struct Write {
    pub snapshots: Arc<Snapshots>,
    pub options: Arc<Options>,
}

/// Whether the line has the mark that a tool leaves where it cuts its output.
fn has_cut_mark(line: &str) -> bool {
    let Some((_, mark)) = line.rsplit_once("[… ") else { return false };
    let is_ours = mark.contains("; read ") || mark.contains(" left out") || mark == "line cut]";
    is_ours && mark.ends_with(']')
}

/// Refuses what is plainly a tool's display of a file, unless the file held such text already.
fn ensure_not_display(content: &str, old: &str) -> Result<()> {
    let number = |line: &str| line.split_once(':').and_then(|(number, _)| number.parse::<usize>().ok());
    let is_listing = |text: &str| {
        let mut lines = text.lines();
        lines.next().and_then(parse_header).is_some() && lines.next().and_then(number).is_some()
    };
    // Without its header, a listing is told from data by being the old file, numbered.
    let repeats_old = content.lines().zip(old.lines()).enumerate().filter(|(index, (line, was))| {
        line.split_once(':').is_some_and(|(number, rest)| rest == *was && number.parse::<usize>() == Ok(index + 1))
    });
    let is_numbered = content.lines().all(|line| number(line).is_some()) && repeats_old.count() > 0;
    if is_numbered || (is_listing(content) && !is_listing(old)) {
        bail!("The content is read's output. Send the text alone, without the [path#TAG] line and the line numbers.");
    }
    if let Some(line) = content.lines().find(|line| has_cut_mark(line) && !old.contains(line)) {
        let mark = omp_core::text::tail(line, 100);
        bail!("The content has a mark of cut output (`{mark}`), so the real text would be lost. Use edit instead.");
    }
    Ok(())
}

impl Write {
    /// The reader for which `target` stands for parts of files, and those files.
    fn reader_of(&self, target: &str) -> Option<(&Arc<dyn Reader>, Vec<PathBuf>)> {
        self.options.readers.iter().find_map(|reader| Some((reader, reader.files_behind(target)?)))
    }

    async fn plan<'a>(&'a self, args: &Value, context: &'a ToolContext) -> Result<Plan<'a>> {
        let (target, content) = (schemes::unwrapped(Args(args).required(PATH)?), Args(args).string(CONTENT)?);
        if target.ends_with('/') {
            bail!("{target} names a folder; give a file's path");
        }
        let mut plan = Plan::new(context, &self.snapshots, &self.options);
        if let Some((reader, _)) = self.reader_of(target) {
            ensure_not_display(content, "")?;
            reader.plan_write(target, content, &mut plan).await?;
            plan.merge_views()?;
            return Ok(plan);
        }
        let index = plan.open(target).await?;
        ensure_not_display(content, plan.drafts[index].current.as_ref().map_or("", |old| &*old.text))?;
        plan.ensure_fresh(index)?;
        plan.set(index, Document::new(content.as_bytes().to_vec()));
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
        match target.and_then(|target| self.reader_of(target)) {
            Some((_, files)) => Access::writing(files),
            None => schemes::access_to(workspace, target),
        }
    }

    async fn preview(&self, args: &Value, context: &ToolContext) -> Vec<FileDiff> {
        self.plan(args, context).await.map(|plan| plan.diffs()).unwrap_or_default()
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let target = schemes::unwrapped(Args(&args).required(PATH)?);
        let is_part = self.reader_of(target).is_some();
        let Some(name) = schemes::scheme_of(target).filter(|_| !is_part) else {
            return self.plan(&args, context).await?.commit(is_part).await;
        };
        let content = match Args(&args).get(CONTENT) {
            Some(structured @ (Value::Object(_) | Value::Array(_))) => structured.to_string(),
            _ => Args(&args).string(CONTENT)?.to_owned(),
        };
        ensure_not_display(&content, "")?;
        let scheme = context.workspace.scheme(name)?;
        Ok(ToolOutput::text(scheme.write(target, &content).await?).with_details(json!({"path": target})))
    }
}
