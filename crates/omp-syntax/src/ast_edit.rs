//! `ast_edit`: rewrite by the shape of code, in all of the files or none.

use crate::{
    Syntax,
    query::Query,
    rewrite::{Template, rewrite},
    search::Search,
};
use anyhow::{Context, Result, anyhow, bail};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    files::FileDiff,
    fs::real_path,
    model::ModelFacts,
    text::count,
    tool::{Access, Exposure},
};
use omp_tools::{
    Grammars, Options,
    kit::{Args, Document, Found, Plan, Snapshots},
};
use serde_json::{Value, json};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

const MAX_FILES: usize = 1000;

const DESCRIPTION: &str = "Rewrite code by syntax, across files. Each op replaces every match of `pat` with `out`. `pat` \
is one whole piece of code, in which $NAME stands for any one node and $$$NAME for any number of them (names are upper \
case); `out` may use those names. An empty `out` deletes. Text in comments and strings does not match. The change is \
made at once, to all files or none; try a doubtful pattern with ast_grep first. Example: \
{\"ops\": [{\"pat\": \"assertEqual($A, $B)\", \"out\": \"expect($A).toBe($B)\"}], \"paths\": [\"src\"]}";

pub struct AstEdit;

fn paths(args: Args<'_>) -> Vec<String> {
    let listed = args.list(&["paths", "path"]);
    listed.iter().filter_map(Value::as_str).filter(|path| !path.trim().is_empty()).map(str::to_owned).collect()
}

/// Empty unless every path is a file: which files of a folder or glob change is known only after the search.
fn named_files(args: Args<'_>, workspace: &Workspace) -> Vec<PathBuf> {
    let named: Vec<PathBuf> = paths(args).iter().map(|path| workspace.resolve(path)).collect();
    if named.iter().all(|path| path.is_file()) { named } else { Vec::new() }
}

/// The gate judges only the files that a call names, so those that it might object to are left out of any other call.
fn spare_sensitive(search: &mut Search, workspace: &Workspace) {
    let (roots, scope) = (workspace.roots(), &search.scope);
    let is_visible = |below: &Path| below.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
    let spared = search.files.extract_if(.., |file| {
        let real = real_path(&file.path);
        scope.roots[file.root].url.is_none() && !roots.iter().any(|root| real.strip_prefix(root).is_ok_and(is_visible))
    });
    let names: Vec<String> = spared.map(|file| workspace.display(&file.path)).collect();
    if !names.is_empty() {
        let names = names.join(", ");
        search
            .notes
            .push(format!("Hidden or outside the workspace, so changed only if `paths` lists just files: {names}."));
    }
}

fn operations(args: Args<'_>) -> Result<(Vec<Query>, Vec<Template>)> {
    let operation = |op: &Value| -> Result<(Query, Template)> {
        let pattern = Args(op).required(&["pat", "pattern"])?;
        let template = Template::parse(Args(op).string(&["out", "rewrite", "replacement"])?)?;
        Ok((Query::new(pattern, template.names()), template))
    };
    let mut listed = args.list(&["ops"]);
    if listed.is_empty() {
        listed.push(args.0.clone());
    }
    listed.iter().map(operation).collect::<Result<_>>().context("Give `ops`, each with `pat` and `out`")
}

/// The new text of each file, and what to tell the model.
fn rewrite_all(search: Search, old: &[Arc<Document>], templates: &[Template]) -> Result<(Vec<Document>, Vec<String>)> {
    let rewrite_one = |(file, document): (&Found, &Arc<Document>)| -> Result<_> {
        let matches = search.matches(file, &document.text)?;
        let rewritten = rewrite(document, &matches, templates).with_context(|| file.path.display().to_string())?;
        let warning = Syntax.parse_warning(&file.path, &document.text, &rewritten.text);
        Ok((rewritten, warning, matches.hits.len()))
    };
    // Parsing is most of the work, so each core takes a share of the files.
    let share = old.len().div_ceil(thread::available_parallelism().map_or(1, usize::from)).max(1);
    let results: Vec<_> = thread::scope(|scope| {
        let shares = search.files.chunks(share).zip(old.chunks(share));
        let work =
            |(files, old): (&[Found], &[Arc<Document>])| files.iter().zip(old).map(rewrite_one).collect::<Vec<_>>();
        let workers: Vec<_> = shares.map(|share| scope.spawn(move || work(share))).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a rewrite does not panic")).collect()
    });
    let (mut new, mut warnings, mut places) = (Vec::new(), Vec::new(), 0);
    for result in results {
        let (rewritten, warning, hits) = result?;
        warnings.extend(warning);
        places += hits;
        new.push(rewritten);
    }
    warnings.extend(search.notes);
    warnings.push(format!("Matched {} in {}.", count(places, "place"), count(new.len(), "file")));
    Ok((new, warnings))
}

async fn fill(plan: &mut Plan<'_>, args: &Value, context: &ToolContext) -> Result<()> {
    let (queries, templates) = operations(Args(args))?;
    let paths = paths(Args(args)).join(";");
    if paths.is_empty() {
        bail!("`paths` is missing or empty. Name files, folders or globs; . is the whole project.");
    }
    let mut search = Search::run(queries, &paths, context).await?;
    if named_files(Args(args), &context.workspace).is_empty() {
        spare_sensitive(&mut search, &context.workspace);
    }
    if search.files.len() > MAX_FILES {
        bail!("{} files match, and the limit is {MAX_FILES}. Take a few folders at a time.", search.files.len());
    }
    let (mut indexes, mut old) = (Vec::new(), Vec::new());
    for file in &search.files {
        let root = &search.scope.roots[file.root];
        // A URL stays one, so that a read-only scheme is refused.
        let target = match root.url {
            Some(_) => root.display(&file.path, &context.workspace),
            None => file.path.to_string_lossy().into_owned(),
        };
        let index = plan.open(&target).await?;
        old.push(plan.drafts[index].document()?);
        indexes.push(index);
    }
    let (new, notes) = tokio::task::spawn_blocking(move || rewrite_all(search, &old, &templates)).await??;
    for (index, document) in indexes.into_iter().zip(new) {
        plan.set(index, document);
    }
    plan.notes = notes;
    Ok(())
}

#[async_trait]
impl Tool for AstEdit {
    fn name(&self) -> &str {
        "ast_edit"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let operation = json!({
            "type": "object",
            "properties": {"pat": {"type": "string"}, "out": {"type": "string"}},
            "required": ["pat", "out"],
        });
        let properties = json!({
            "ops": {"type": "array", "items": operation},
            "paths": {"type": "array", "items": {"type": "string"}, "description": "Files, folders or globs"},
        });
        let parameters = json!({"type": "object", "properties": properties, "required": ["ops", "paths"]});
        ToolSpec::new("ast_edit", DESCRIPTION, parameters)
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn runs_alone(&self) -> bool {
        true
    }

    fn access(&self, args: &Value, workspace: &Workspace) -> Access {
        Access::writing(named_files(Args(args), workspace))
    }

    async fn preview(&self, args: &Value, context: &ToolContext) -> Vec<FileDiff> {
        let (snapshots, options) = (Snapshots::default(), Options::default());
        let mut plan = Plan::new(context, &snapshots, &options);
        let filled = fill(&mut plan, args, context).await;
        filled.map(|()| plan.diffs()).unwrap_or_default()
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let (snapshots, options) = (Snapshots::default(), Options::default());
        let mut plan = Plan::new(context, &snapshots, &options);
        fill(&mut plan, &args, context).await.map_err(|error| anyhow!("No file was changed. {error:#}"))?;
        if plan.diffs().is_empty() {
            bail!("No file was changed. {} Check the pattern with ast_grep.", plan.notes.join(" "));
        }
        plan.commit(true).await
    }
}
