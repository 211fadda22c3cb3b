//! `hub`: messages between agents, and control of those in the background.

use crate::{member::Member, team::Seat};
use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    message::text_of,
    model::ModelFacts,
    tool::{Access, Exposure, Tier, parse_args},
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

const DEFAULT_WAIT: Duration = Duration::from_secs(300);
const MAX_MESSAGE_BYTES: usize = 50_000;
const MANUAL: &str = "Message, await, list or cancel subagents and jobs. Messages and results also reach you unasked, between turns.
- send: `message` to the agent `to` (\"all\", or \"Main\" for the main agent). A finished agent is revived by it. With `await`, waits for the answer.
- wait: until a message or result comes, from anyone, or from `from` or one of `ids`; at most `timeout` seconds.
- list: the agents and the shell's background jobs.
- cancel: stops `ids`. Numbers name shell jobs, for wait too.
A result is at agent://<id>, a transcript at history://<id>.";

pub(crate) struct Hub(pub Arc<Seat>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    op: String,
    to: String,
    message: String,
    from: Option<String>,
    ids: Vec<Value>,
    #[serde(rename = "await")]
    awaits: bool,
    timeout: Option<f64>,
}

impl Hub {
    fn others(&self) -> Vec<Arc<Member>> {
        let (team, me) = (&self.0.team, &self.0.member);
        std::iter::once(team.main.clone()).chain(team.members()).filter(|member| member.id != me.id).collect()
    }

    fn send(&self, to: &str, message: &str) -> Result<String> {
        let (team, me) = (&self.0.team, &self.0.member);
        ensure!(
            !message.trim().is_empty() && message.len() <= MAX_MESSAGE_BYTES,
            "`message` must have 1 to {MAX_MESSAGE_BYTES} bytes."
        );
        let recipients = match to {
            "all" => self.others().into_iter().filter(|member| member.stage().is_active()).collect(),
            _ => vec![team.find(to)?],
        };
        for recipient in &recipients {
            ensure!(recipient.id != me.id, "That is you.");
            team.post(recipient, format!("Message from {}:\n{message}", me.id))?;
        }
        Ok(format!("Sent to {}.", omp_core::text::count(recipients.len(), "agent")))
    }

    async fn wait(&self, senders: &[Arc<Member>], limit: Duration, context: &ToolContext) -> Result<ToolOutput> {
        let (me, mut changed) = (&self.0.member, self.0.team.changed.subscribe());
        let candidates = if senders.is_empty() { self.others() } else { senders.to_vec() };
        let waiting = async {
            loop {
                // Any letter ends the wait: its sender may be the one who waits for an answer.
                if let Some(letters) = me.take_letters() {
                    return letters;
                }
                if !candidates.iter().any(|member| member.stage().is_active()) || changed.changed().await.is_err() {
                    return "Nobody is left to wait for: they have finished.".to_owned();
                }
            }
        };
        let waited = context
            .cancel
            .run_until_cancelled(tokio::time::timeout(limit, waiting))
            .await
            .context("The wait was interrupted.")?;
        let nothing = || ToolOutput::text(format!("Nothing came in {} s.", limit.as_secs()));
        Ok(waited.map_or_else(|_| nothing().still_waiting(limit.as_secs() > 0), ToolOutput::text))
    }

    fn cancel(&self, member: &Member) -> Result<String> {
        let me = &self.0.member;
        ensure!(
            member.parent.is_some() && (me.parent.is_none() || member.is_child_of(me)),
            "{} is not yours to stop.",
            member.id
        );
        member.stop();
        Ok(format!("{} {}.", member.id, if member.stage().is_active() { "is being stopped" } else { "had finished" }))
    }
}

async fn jobs(context: &ToolContext, args: Value) -> String {
    text_of(&context.host.call_tool("jobs", args, context.cancel.clone()).await.content)
}

#[async_trait]
impl Tool for Hub {
    fn name(&self) -> &str {
        "hub"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let string = json!({ "type": "string" });
        let properties = json!({
            "op": { "type": "string", "enum": ["send", "wait", "list", "cancel"] }, "to": string, "message": string, "await": { "type": "boolean" },
            "from": string, "ids": { "type": "array", "items": string }, "timeout": { "type": "number" },
        });
        ToolSpec::new("hub", MANUAL, json!({ "type": "object", "properties": properties, "required": ["op"] }))
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, mut args: Value, context: &ToolContext) -> Result<ToolOutput> {
        context.workspace.config.secrets.mask_json(&mut args);
        let (args, team): (Args, _) = (parse_args(args)?, &self.0.team);
        let ids = args.ids.iter().map(crate::results::as_text).chain(args.from);
        let (job_ids, agent_ids): (Vec<_>, Vec<_>) = ids.partition(|id| id.parse::<u64>().is_ok());
        let agents = agent_ids.iter().map(|id| team.find(id)).collect::<Result<Vec<_>>>()?;
        let limit = args
            .timeout
            .and_then(|seconds| Duration::try_from_secs_f64(seconds.min(3600.0)).ok())
            .unwrap_or(DEFAULT_WAIT);
        let mut lines = Vec::new();
        match args.op.as_str() {
            "send" => {
                lines.push(self.send(&args.to, &args.message)?);
                if args.awaits {
                    lines.push(text_of(&self.wait(&[team.find(&args.to)?], limit, context).await?.content));
                }
            }
            "wait" if agents.is_empty() && !job_ids.is_empty() => {
                let wait = json!({ "op": "wait", "id": job_ids[0], "timeout": limit.as_secs() });
                return Ok(context.host.call_tool("jobs", wait, context.cancel.clone()).await);
            }
            "wait" => return self.wait(&agents, limit, context).await,
            "inbox" => lines.push(self.0.member.take_letters().unwrap_or_else(|| "No messages.".to_owned())),
            "list" | "jobs" => {
                lines.extend(
                    team.members()
                        .iter()
                        .map(|member| format!("{} ({}): {}", member.id, member.assignment.agent, member.summary())),
                );
                lines.extend(lines.is_empty().then(|| "No subagents.".to_owned()));
                lines.push(jobs(context, json!({ "op": "list" })).await);
            }
            "cancel" => {
                ensure!(!agents.is_empty() || !job_ids.is_empty(), "`ids` names what to stop.");
                lines = agents.iter().map(|member| self.cancel(member)).collect::<Result<_>>()?;
                for id in job_ids {
                    lines.push(jobs(context, json!({ "op": "kill", "id": id })).await);
                }
            }
            op => bail!("`{op}` is not an op. Use send, wait, list or cancel; start a process with bash and `async`."),
        }
        Ok(ToolOutput::text(lines.join("\n")))
    }
}
