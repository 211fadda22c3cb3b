//! `task`: starts subagents.

use crate::{
    Stage, child,
    definitions::{self, DEFAULT_AGENT},
    member::{Assignment, Member},
    team::Seat,
};
use anyhow::{Result, ensure};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    settings::{TASK_IN_BACKGROUND, TASK_ISOLATION},
    text,
    tool::{Access, Exposure, Tier, parse_args},
};
use omp_discovery::AgentDefinition;
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use tokio_util::sync::CancellationToken;

const UPDATE_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Task {
    pub seat: Arc<Seat>,
    pub spawns: Vec<String>,
}

impl Task {
    fn agents(&self) -> Vec<AgentDefinition> {
        let mut agents = self.seat.team.agents();
        agents.retain(|agent| self.spawns.iter().any(|name| name == "*" || *name == agent.name));
        agents
    }
}

/// Runs the agents together and returns their reports. They go on to a clean end even if this future is dropped.
pub(crate) async fn run_inline(
    seat: &Seat,
    members: &[Arc<Member>],
    cancel: &CancellationToken,
    show: &(dyn Fn(String) + Send + Sync),
) -> Result<Vec<child::Report>> {
    let spawn = |member: &Arc<Member>| {
        member.state.lock().cancel = cancel.child_token();
        let (team, member) = (seat.team.clone(), member.clone());
        tokio::spawn(async move { child::work(&team, &member, false).await })
    };
    let mut all = std::pin::pin!(futures_util::future::try_join_all(members.iter().map(spawn)));
    loop {
        match tokio::time::timeout(UPDATE_INTERVAL, &mut all).await {
            Ok(reports) => return Ok(reports?),
            Err(_) => show(members.iter().map(|member| format!("{}: {}\n", member.id, member.summary())).collect()),
        }
    }
}

#[async_trait]
impl Tool for Task {
    fn name(&self) -> &str {
        "task"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let agents: String = self
            .agents()
            .iter()
            .map(|agent| format!("\n{}: {}", agent.name, text::one_line(&agent.description, 300)))
            .collect();
        let description = format!(
            "Hand big, independent pieces of work to subagents, in parallel. Each sees only `context` and its `task`, so give it all it needs. Agents:{agents}"
        );
        let (string, flag) =
            (json!({ "type": "string" }), |meaning| json!({ "type": "boolean", "description": meaning }));
        let item = json!({ "name": string, "agent": string, "task": string, "model": string, "isolated": flag("Work in a copy, merged at the end") });
        let tasks = json!({ "type": "array", "items": { "type": "object", "properties": item, "required": ["task"] } });
        let properties = json!({ "context": string, "tasks": tasks, "wait": flag("Block until they finish") });
        ToolSpec::new(
            "task",
            &description,
            json!({ "type": "object", "properties": properties, "required": ["tasks"] }),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    /// Each call that a subagent makes is judged by itself.
    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, mut args: Value, context: &ToolContext) -> Result<ToolOutput> {
        context.workspace.config.secrets.mask_json(&mut args);
        let (team, me, agents) = (&self.seat.team, &self.seat.member, self.agents());
        let items = args["tasks"].as_array().cloned().unwrap_or_else(|| vec![args.clone()]);
        ensure!(!items.is_empty(), "`tasks` is empty.");
        team.ensure_room(items.len())?;
        // Only the main agent is there to be woken later.
        let waits = args["wait"].as_bool().unwrap_or(!context.workspace.config.settings.get(&TASK_IN_BACKGROUND))
            || me.parent.is_some();
        let mut planned = Vec::new();
        for item in items {
            let mut assignment: Assignment = parse_args(item)?;
            ensure!(!assignment.task.trim().is_empty(), "Each entry of `tasks` needs a `task`.");
            ensure!(
                !assignment.isolated || context.workspace.config.settings.get(&TASK_ISOLATION),
                "The user has turned isolation off."
            );
            let fallback = agents
                .iter()
                .find(|agent| agent.name == DEFAULT_AGENT)
                .or(agents.first())
                .map_or(DEFAULT_AGENT, |agent| &agent.name);
            let definition =
                definitions::find(&agents, if assignment.agent.is_empty() { fallback } else { &assignment.agent })?;
            (assignment.agent, assignment.context) =
                (definition.name, args["context"].as_str().unwrap_or_default().to_owned());
            planned.push((assignment, waits || definition.blocking));
        }

        let (mut inline, mut background) = (Vec::new(), Vec::new());
        for (assignment, waits) in planned {
            let member = team.enlist(assignment, me, &context.call_id)?;
            if !waits {
                child::work_in_background(team, &member)?;
            }
            if waits { inline.push(member) } else { background.push(member.id.clone()) }
        }
        let reports =
            run_inline(&self.seat, &inline, &context.cancel, &|progress| (context.update)(ToolOutput::text(progress)))
                .await?;
        let started = (!background.is_empty()).then(|| {
            format!("Started {} in the background. Each result arrives as a message: do other work, or end your turn to wait. `hub` talks to or stops them.", background.join(", "))
        });
        let is_error = started.is_none() && reports.iter().all(|report| report.stage != Stage::Completed);
        let text = reports.into_iter().map(|report| report.text).chain(started).collect::<Vec<_>>().join("\n");
        Ok(ToolOutput { is_error, ..ToolOutput::text(text) })
    }
}
