//! The tool's arguments and operations.

use crate::{
    checkout, create,
    gh::{Gh, field},
    repository, runs, search,
};
use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    tool::{Access, Exposure, Tier},
};
use omp_tools::args::Args;
use parking_lot::Mutex;
use serde_json::{Value, json};

const OP: &[&str] = &["op", "action"];
/// Those that start with `pr_` change something; the others only look.
const OPERATIONS: [&str; 11] = [
    "pr_create",
    "pr_checkout",
    "pr_push",
    "repo_view",
    "file_read",
    "search_issues",
    "search_prs",
    "search_code",
    "search_commits",
    "search_repos",
    "run_watch",
];

#[derive(Default)]
pub struct GitHub {
    /// The branches of the last `pr_checkout`.
    checked_out: Mutex<Vec<String>>,
}

impl GitHub {
    async fn perform(&self, args: Args<'_>, context: &ToolContext) -> Result<String> {
        let op = args.required(OP)?.trim();
        ensure!(OPERATIONS.contains(&op), "There is no op `{op}`. The ops are: {}.", OPERATIONS.join(", "));
        let here = Gh::new(&context.workspace);
        let gh = args.text(&["repo"])?.map(|repo| here.at(repo)).transpose()?.unwrap_or(here);
        let branch = args.text(&["branch"])?;
        match op {
            "pr_create" => create::pull_request(&gh, args).await,
            "pr_checkout" => self.check_out(&gh, args).await,
            "pr_push" => {
                let recent = self.checked_out.lock().clone();
                let branch = match branch {
                    Some(branch) => branch.to_owned(),
                    None => checkout::branch_to_push(&gh, recent).await?,
                };
                checkout::push(&gh, &branch, args.flag(&["forceWithLease", "force_with_lease"])? == Some(true)).await
            }
            "repo_view" => repository::view(&gh, branch).await,
            "file_read" => repository::file(&gh, args.required(&["path"])?, branch).await,
            "run_watch" => runs::watch(&gh, args, context).await,
            _ => search::search(&gh, op.trim_start_matches("search_"), args).await,
        }
    }

    async fn check_out(&self, gh: &Gh, args: Args<'_>) -> Result<String> {
        let mut names: Vec<String> = args.list(&["pr"]).iter().map(|name| field(name, "")).collect();
        if names.is_empty() {
            names.push(String::new());
        }
        let (force, mut reports) = (args.flag(&["force"])? == Some(true), Vec::new());
        self.checked_out.lock().clear();
        for name in names {
            let (branch, report) = checkout::check_out(gh, &name, force).await?;
            self.checked_out.lock().push(branch);
            reports.push(report);
        }
        Ok(reports.join("\n\n"))
    }
}

#[async_trait]
impl Tool for GitHub {
    fn name(&self) -> &str {
        "github"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let [text, flag, number] = ["string", "boolean", "integer"].map(|kind| json!({ "type": kind }));
        let texts = json!({ "type": "array", "items": text });
        let properties = json!({
            "op": { "type": "string", "enum": OPERATIONS },
            "repo": text, "branch": text, "path": text, "pr": text, "title": text, "body": text, "base": text,
            "head": text, "query": text, "since": text, "until": text, "dateField": text, "run": text,
            "reviewer": texts, "label": texts, "assignee": texts,
            "fill": flag, "draft": flag, "force": flag, "forceWithLease": flag, "limit": number, "tail": number,
        });
        let parameters = json!({ "type": "object", "properties": properties, "required": ["op"] });
        ToolSpec::new("github", include_str!("manual.md"), parameters)
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn runs_alone(&self) -> bool {
        true
    }

    fn access(&self, args: &Value, _: &Workspace) -> Access {
        let only_looks = Args(args).required(OP).is_ok_and(|op| !op.trim().starts_with("pr_"));
        Access::tier(if only_looks { Tier::Read } else { Tier::Exec })
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let finished = context.cancel.run_until_cancelled(self.perform(Args(&args), context)).await;
        finished.context("Interrupted.")?.map(ToolOutput::text)
    }
}
