//! `/goal`: the model is sent back to work until it declares the objective met, or the budget is spent.

use super::{first_word, mode};
use crate::{Hook, Outcome, Session, SlashCommand, tokens};
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_core::{
    AssistantMessage, Level, Message, Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    settings::GOAL_ENABLED,
    tool::{Access, Exposure, Tier},
};
use omp_session::Body;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Custom entry: the `Pursuit`, or null.
const STATE: &str = "omp.goal";
/// Answers in a row without a call, after which the model is taken to be stuck.
const MAX_IDLE_ANSWERS: u32 = 3;
/// Turns that the model has to wrap up once the budget is spent.
const WRAP_UP_TURNS: u32 = 3;
const HOW_TO_END: &str = "When all of it is done and verified, call the `goal` tool with op \"complete\" (through use_tool if it is not listed). If only the user can unblock it, use op \"pause\" and say why.";

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    #[default]
    Active,
    Paused,
    BudgetLimited,
    Complete,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pursuit {
    objective: String,
    status: Status,
    token_budget: Option<u64>,
    /// New tokens, subagents' too. What is read from the cache does not count.
    tokens_used: u64,
}

#[derive(Default)]
pub(super) struct Goal(Mutex<State>);

#[derive(Default)]
struct State {
    pursuit: Option<Pursuit>,
    /// A budget that was set before the goal.
    next_budget: Option<u64>,
    /// The run's spending when it was last counted.
    counted: u64,
    idle_answers: u32,
    wrap_up_turns: Option<u32>,
}

fn spent(session: &Session) -> u64 {
    let usage = session.budget().spent();
    usage.input + usage.cache_write + usage.output
}

impl Pursuit {
    fn describe(&self) -> String {
        let budget = self.token_budget.map_or("no budget".to_owned(), |budget| format!("a budget of {budget}"));
        format!(
            "Goal ({}): {}\n\n{} tokens used, {budget}.",
            json!(self.status).as_str().unwrap_or_default(),
            self.objective,
            self.tokens_used
        )
    }

    fn is_over_budget(&self) -> bool {
        self.token_budget.is_some_and(|budget| self.tokens_used >= budget)
    }
}

pub(super) fn command() -> SlashCommand {
    SlashCommand::new(
        "goal",
        "[objective|budget N|pause|resume|drop]",
        "Keep working until an objective is met",
        |session, args| async move {
            let goal = mode::<Goal>(&session);
            let outcome = goal.command(&session, &args);
            goal.save(&session);
            outcome
        },
    )
}

impl Goal {
    pub fn restored(session: &Session) -> Arc<Self> {
        let goal = Arc::new(Self::default());
        goal.restore(session);
        goal
    }

    /// A goal comes back paused: opening a session must not start spending.
    fn restore(self: &Arc<Self>, session: &Session) {
        let mut pursuit = session.with_log(|log| Pursuit::deserialize(log.branch().custom.get(STATE)?).ok());
        pursuit
            .iter_mut()
            .filter(|pursuit| pursuit.status == Status::Active)
            .for_each(|pursuit| pursuit.status = Status::Paused);
        if pursuit.is_some() {
            session.set_tools("goal", vec![self.clone()]);
        }
        *self.0.lock() = State { pursuit, ..State::default() };
        self.show(session);
    }

    fn show(&self, session: &Session) {
        let badge = self.0.lock().pursuit.as_ref().and_then(|pursuit| match (pursuit.status, pursuit.token_budget) {
            (Status::Active, Some(budget)) => {
                Some(format!("goal {}/{}", tokens::short(pursuit.tokens_used), tokens::short(budget)))
            }
            (Status::Active, None) => Some("goal".to_owned()),
            (Status::Paused | Status::BudgetLimited, _) => Some("goal paused".to_owned()),
            (Status::Complete, _) => None,
        });
        session.set_badge("goal", badge);
    }

    fn save(&self, session: &Session) {
        let state = json!(self.0.lock().pursuit);
        if session.with_log(|log| *log.branch().custom.get(STATE).unwrap_or(&Value::Null) != state) {
            session.record(Body::custom(STATE, state));
            self.show(session);
        }
    }

    fn command(self: &Arc<Self>, session: &Session, args: &str) -> Result<Outcome> {
        const NONE: &str = "There is no goal. Set one with /goal and the objective.";
        let (state, (word, rest)) = (&mut *self.0.lock(), first_word(args));
        match (word.as_str(), rest) {
            ("" | "status" | "show", "") => {}
            ("budget", amount) if !amount.contains(' ') => {
                let positive = amount.replace([',', '_'], "").parse().ok().filter(|tokens| *tokens > 0);
                let budget = (amount != "off")
                    .then(|| positive.context("Write /goal budget 200000, or /goal budget off."))
                    .transpose()?;
                let Some(pursuit) = &mut state.pursuit else {
                    state.next_budget = budget;
                    return Outcome::output("The budget applies to the next goal.");
                };
                pursuit.token_budget = budget;
            }
            ("pause", "") => state.pursuit.as_mut().context(NONE)?.status = Status::Paused,
            ("drop" | "off" | "clear", "") => {
                return state.pursuit.take().context(NONE).and(Outcome::output("The goal is dropped."));
            }
            ("resume", "") => {
                let pursuit = state.pursuit.as_mut().context(NONE)?;
                if pursuit.is_over_budget() {
                    bail!("The budget is spent. Raise it with /goal budget N, or lift it with /goal budget off.");
                }
                (pursuit.status, state.counted, state.idle_answers, state.wrap_up_turns) =
                    (Status::Active, spent(session), 0, None);
                return Ok(Outcome::Send(format!("Go on with the goal: {}", pursuit.objective).into()));
            }
            _ if !session.config().settings.get(&GOAL_ENABLED) => {
                bail!("Goals are off. Turn them on with: omp config set goal.enabled true")
            }
            _ => {
                let pursuit =
                    Pursuit { objective: args.to_owned(), token_budget: state.next_budget, ..Pursuit::default() };
                *state = State { pursuit: Some(pursuit), counted: spent(session), ..State::default() };
                session.set_tools("goal", vec![self.clone()]);
                session.allow_tool("goal");
                session.tell(Message::reminder(
                    "goal",
                    format_args!("The user's next message is a goal: keep working until it is met. {HOW_TO_END}"),
                ));
                return Ok(Outcome::Send(args.into()));
            }
        }
        Outcome::output(state.pursuit.as_ref().context(NONE)?.describe())
    }
}

#[async_trait]
impl Hook for Goal {
    async fn on_switch(&self, session: &Session) {
        mode::<Self>(session).restore(session);
    }

    async fn after_turn(&self, session: &Session, reply: &AssistantMessage, _: &[Arc<Message>]) -> Result<bool> {
        {
            let state = &mut *self.0.lock();
            let fresh = spent(session) - std::mem::replace(&mut state.counted, spent(session));
            let Some(pursuit) = &mut state.pursuit else { return Ok(true) };
            if let Some(left) = &mut state.wrap_up_turns {
                *left = left.saturating_sub(1);
                return Ok(*left > 0);
            }
            if pursuit.status == Status::Active {
                pursuit.tokens_used += fresh;
                state.idle_answers = if reply.tool_calls().next().is_some() { 0 } else { state.idle_answers + 1 };
                if pursuit.is_over_budget() {
                    (pursuit.status, state.wrap_up_turns) = (Status::BudgetLimited, Some(WRAP_UP_TURNS));
                    session
                        .notify(Level::Warning, "The goal's budget is spent. /goal budget N and /goal resume go on.");
                    session.tell(Message::reminder(
                        "goal",
                        "The goal's budget is spent. Start nothing new: say what is done and what remains.",
                    ));
                }
            }
        }
        self.show(session);
        Ok(true)
    }

    async fn on_idle(&self, session: &Session, _: &CancellationToken) {
        let state = &mut *self.0.lock();
        // A subagent's result will wake the model.
        let Some(pursuit) =
            state.pursuit.as_mut().filter(|pursuit| pursuit.status == Status::Active && !session.is_held())
        else {
            return;
        };
        if state.idle_answers >= MAX_IDLE_ANSWERS {
            pursuit.status = Status::Paused;
            return session.notify(
                Level::Warning,
                "The goal is paused: the model keeps answering without doing anything. /goal resume goes on.",
            );
        }
        session.wake(Message::reminder(
            "goal",
            format_args!("The goal still stands; go on with it. {HOW_TO_END}\n\n{}", pursuit.objective),
        ));
    }

    async fn after_run(&self, session: &Session, completed: bool) {
        {
            let state = &mut *self.0.lock();
            state.wrap_up_turns = None;
            state
                .pursuit
                .iter_mut()
                .filter(|pursuit| !completed && pursuit.status == Status::Active)
                .for_each(|pursuit| pursuit.status = Status::Paused);
        }
        self.save(session);
    }
}

#[async_trait]
impl Tool for Goal {
    fn name(&self) -> &str {
        "goal"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let parameters = json!({ "type": "object", "properties": { "op": { "type": "string", "enum": ["get", "complete", "pause"] } }, "required": ["op"] });
        ToolSpec::new(
            "goal",
            "The user's goal: op get, complete or pause. `get` shows it with its token budget.",
            parameters,
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn is_inherited(&self) -> bool {
        false
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, args: Value, _: &ToolContext) -> Result<ToolOutput> {
        let mut state = self.0.lock();
        let pursuit = state.pursuit.as_mut().context("There is no goal.")?;
        match args["op"].as_str() {
            Some("get") => {}
            Some("complete") => pursuit.status = Status::Complete,
            Some("pause") => pursuit.status = Status::Paused,
            _ => bail!("`op` is get, complete or pause."),
        }
        Ok(ToolOutput::text(pursuit.describe()))
    }
}
