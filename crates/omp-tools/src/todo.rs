//! `todo`: the model's task list. Its state is the `details` of the last result, so it follows the session's branch.

use crate::args::Args;
use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    tool::{Access, Exposure, Tier},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const DEFAULT_PHASE: &str = "Tasks";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Phase {
    pub name: String,
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub content: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Pending,
    InProgress,
    Completed,
    Abandoned,
    Blocked,
}

impl Status {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Completed | Self::Abandoned)
    }
}

/// The list in the `details` of a `todo` result.
pub fn phases(details: &Value) -> Vec<Phase> {
    Vec::<Phase>::deserialize(&details["phases"]).unwrap_or_default()
}

/// The list as a Markdown checklist: `/` is in progress, `-` dropped and `!` blocked.
pub fn render(phases: &[Phase]) -> String {
    let mut rows = Vec::new();
    for phase in phases.iter().filter(|phase| !phase.tasks.is_empty()) {
        rows.push(format!("# {}", phase.name));
        for task in &phase.tasks {
            let mark = match task.status {
                Status::Pending => ' ',
                Status::InProgress => '/',
                Status::Completed => 'x',
                Status::Abandoned => '-',
                Status::Blocked => '!',
            };
            let blocker = task.blocker.as_ref().map(|reason| format!(" (blocked: {reason})")).unwrap_or_default();
            rows.push(format!("- [{mark}] {}{blocker}", task.content));
        }
    }
    rows.join("\n")
}

fn same(a: &str, b: &str) -> bool {
    a.trim().eq_ignore_ascii_case(b.trim())
}

fn tasks(phases: &mut [Phase]) -> impl Iterator<Item = &mut Task> {
    phases.iter_mut().flat_map(|phase| phase.tasks.iter_mut())
}

/// Adds the `items` of `args` to the phase that it names, or else to the last.
fn append(phases: &mut Vec<Phase>, args: Args<'_>) -> Result<()> {
    let last = phases.last().map_or(DEFAULT_PHASE, |phase| phase.name.as_str());
    let name = args.text(&["phase", "name"])?.unwrap_or(last).to_owned();
    let index = phases.iter().position(|phase| same(&phase.name, &name)).unwrap_or(phases.len());
    if index == phases.len() {
        phases.push(Phase { name, tasks: Vec::new() });
    }
    let items = args.list(&["items", "tasks", "task"]);
    if items.is_empty() {
        bail!("Give `items`, a list of tasks");
    }
    for item in &items {
        let content = item.as_str().or(item["content"].as_str()).context("Each item must be a string")?.trim();
        if tasks(phases).any(|task| same(&task.content, content)) {
            bail!("`{content}` is on the list already; each task needs its own text");
        }
        phases[index].tasks.push(Task { content: content.to_owned(), ..Task::default() });
    }
    Ok(())
}

/// The task that has this text, or the only one that starts with it.
fn named_task(phases: &mut [Phase], name: &str) -> Result<String> {
    ensure!(!phases.is_empty(), "There is no list yet. Start one with `init`.");
    let all: Vec<_> = tasks(phases).map(|task| task.content.clone()).collect();
    let mut begun = all.iter().filter(|content| same(omp_core::text::head(content, name.trim().len()), name));
    let found = all.iter().find(|content| same(content, name)).or(begun.next().filter(|_| begun.next().is_none()));
    found.cloned().with_context(|| not_listed(phases, name))
}

fn not_listed(phases: &[Phase], name: &str) -> String {
    format!("`{name}` is not on the list. Copy the text from it:\n{}", render(phases))
}

/// Applies an op to some tasks, to one phase, or to all.
fn change(phases: &mut [Phase], op: &str, args: Args<'_>) -> Result<()> {
    let (phase, reason) = (args.text(&["phase"])?, args.text(&["reason"])?);
    let given = args.text(&["task"])?.map_or_else(|| args.list(&["items", "tasks"]), |task| vec![task.into()]);
    let named = given.iter().map(|name| named_task(phases, name.as_str().context("Each item must be a string")?));
    let named = named.collect::<Result<Vec<_>>>()?;
    if named.is_empty() && (op == "start" || (phase.is_none() && op.ends_with("block"))) {
        bail!("`{op}` needs `task`");
    }
    if let Some(name) = phase.filter(|_| named.is_empty()) {
        ensure!(phases.iter().any(|phase| same(&phase.name, name)), not_listed(phases, name));
    }
    let is_target = |phase_name: &str, content: &str| match named.is_empty() {
        true => phase.is_none_or(|phase| same(phase, phase_name)),
        false => named.iter().any(|task| task == content),
    };
    for Phase { name, tasks } in phases {
        if op == "rm" {
            tasks.retain(|task| !is_target(name, &task.content));
        }
        for task in tasks {
            let status = match (op, is_target(name, &task.content), task.status) {
                ("start", true, _) => Status::InProgress,
                ("start", false, Status::InProgress) | ("unblock", true, Status::Blocked) => Status::Pending,
                ("done", true, _) => Status::Completed,
                ("drop", true, _) => Status::Abandoned,
                ("block", true, status) if !status.is_closed() => Status::Blocked,
                _ => continue,
            };
            task.status = status;
            task.blocker =
                reason.filter(|_| status == Status::Blocked).map(|reason| omp_core::text::one_line(reason, 200));
        }
    }
    Ok(())
}

fn apply(phases: &mut Vec<Phase>, op: &str, args: Args<'_>) -> Result<()> {
    match op {
        "view" => return Ok(()),
        "init" => {
            phases.clear();
            let list = args.list(&["list", "phases"]);
            if list.is_empty() {
                append(phases, args)?;
            }
            for phase in &list {
                append(phases, Args(phase))?;
            }
        }
        "append" => append(phases, args)?,
        "start" | "done" | "drop" | "block" | "unblock" | "rm" => change(phases, op, args)?,
        _ => bail!("`op` must be init, start, done, drop, block, unblock, append, rm or view"),
    }
    let is_active = tasks(phases).any(|task| task.status == Status::InProgress);
    if !is_active && let Some(next) = tasks(phases).find(|task| task.status == Status::Pending) {
        next.status = Status::InProgress;
    }
    Ok(())
}

pub(crate) struct Todo;

#[async_trait]
impl Tool for Todo {
    fn name(&self) -> &str {
        "todo"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let properties = json!({
            "op": {"type": "string", "enum": ["init", "start", "done", "drop", "block", "unblock", "append", "view"]},
            "items": {"type": "array", "items": {"type": "string"}},
            "task": {"type": "string"},
            "phase": {"type": "string"},
        });
        ToolSpec::new(
            "todo",
            "Track work of 3 or more steps. init and append take items; the others take a task's exact text. done \
             starts the next task.",
            json!({"type": "object", "properties": properties, "required": ["op"]}),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    fn runs_alone(&self) -> bool {
        true
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let args = Args(&args);
        let mut list = context.host.task_list().as_ref().map(phases).unwrap_or_default();
        let implied = if args.get(&["list"]).is_some() || list.is_empty() { "init" } else { "append" };
        let op = args.text(&["op"])?.or(args.get(&["list", "items"]).map(|_| implied)).unwrap_or("");
        apply(&mut list, op, args)?;
        let text =
            Some(render(&list)).filter(|text| !text.is_empty()).unwrap_or_else(|| "The list is empty.".to_owned());
        let details = json!({"op": op, "phases": list});
        Ok(ToolOutput::text(text).with_details(details))
    }
}
