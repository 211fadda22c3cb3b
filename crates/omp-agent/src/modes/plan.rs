//! `/plan`: the model investigates and proposes; nothing changes until the user approves.

use super::mode;
use crate::{Call, Delivery, Hook, Outcome, Prompt, Session, SlashCommand};
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_ai::Selected;
use omp_core::{
    Level, Message,
    settings::PLAN_AT_START,
    tool::Access,
    ui::{Choice, Input, Select},
};
use omp_session::Body;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

const INSTRUCTIONS: &str = include_str!("../../prompts/plan.md");
const REMINDER: &str = "plan-mode";
/// Custom entry: the `Planning` in effect, or null.
const STATE: &str = "omp.plan";

#[derive(Clone, Serialize, Deserialize)]
struct Planning {
    /// The model and level to go back to, if the plan model took over.
    return_to: Option<String>,
}

#[derive(Default)]
pub(super) struct Plan(Mutex<Option<Planning>>);

/// Holds a subagent to its parent's plan mode.
struct Inherited(Arc<Plan>);

pub(super) fn command() -> SlashCommand {
    SlashCommand::new("plan", "[task|approve|off]", "Plan before anything is changed", |session, args| async move {
        let plan = mode::<Plan>(&session);
        match (args.as_str(), plan.is_on()) {
            ("" | "off", true) => set_planning(&session, false).await.and(Outcome::output("Plan mode is off.")),
            ("off" | "approve", false) => bail!("Plan mode is not on."),
            ("approve", true) => plan
                .leave(&session, "Plan mode is off.")
                .await
                .map(|()| Outcome::Send("The plan is approved. Carry it out.".into())),
            ("", false) => plan
                .enter(&session)
                .await
                .and(Outcome::output("Plan mode is on: nothing is changed until you approve a plan.")),
            (task, true) => Ok(Outcome::Send(task.into())),
            (task, false) => plan.enter(&session).await.map(|()| Outcome::Send(task.into())),
        }
    })
}

pub fn is_planning(session: &Session) -> bool {
    mode::<Plan>(session).is_on()
}

/// Switches plan mode on in a session that has just begun, if the settings ask for that. One that has a parent carries
/// on other work, such as an approved plan.
pub async fn plan_if_usual(session: &Session) -> Result<()> {
    let is_fresh = |log: &omp_session::Log| {
        log.branch().items.is_empty()
            && !log.branch().custom.contains_key(STATE)
            && log.header().parent_session.is_none()
    };
    let is_usual = session.config().settings.get(&PLAN_AT_START) && session.ui().is_interactive();
    if is_usual && session.model().is_some() && session.with_log(is_fresh) {
        set_planning(session, true).await
    } else {
        Ok(())
    }
}

/// Switches plan mode on, or off with no plan approved.
pub async fn set_planning(session: &Session, is_wanted: bool) -> Result<()> {
    let plan = mode::<Plan>(session);
    match (plan.is_on(), is_wanted) {
        (false, true) => plan.enter(session).await,
        (true, false) => plan.leave(session, "Plan mode is off; the user has not approved a plan.").await,
        _ => Ok(()),
    }
}

impl Plan {
    pub fn restored(session: &Session) -> Arc<Self> {
        let plan = Arc::new(Self::default());
        plan.restore(session);
        plan
    }

    fn restore(&self, session: &Session) {
        self.set(session, session.with_log(|log| Planning::deserialize(log.branch().custom.get(STATE)?).ok()));
    }

    fn set(&self, session: &Session, planning: Option<Planning>) -> Option<Planning> {
        session.set_badge("plan", planning.as_ref().map(|_| "plan".to_owned()));
        std::mem::replace(&mut self.0.lock(), planning)
    }

    fn is_on(&self) -> bool {
        self.0.lock().is_some()
    }

    async fn enter(&self, session: &Session) -> Result<()> {
        let (planner, current) =
            (session.models().role("plan").await.context("The plan model cannot be used")?, session.require_model()?);
        let planning =
            Planning { return_to: planner.is_some().then(|| format!("{}:{}", current.selector(), session.thinking())) };
        session.record(Body::custom(STATE, json!(planning)));
        self.set(session, Some(planning));
        planner.into_iter().for_each(|planner| session.set_model(planner));
        Ok(())
    }

    async fn leave(&self, session: &Session, note: &str) -> Result<()> {
        let back_to = self.0.lock().as_ref().and_then(|planning| planning.return_to.clone());
        let model: Option<Selected> =
            if let Some(selector) = back_to { Some(session.models().resolve(&selector, None).await?) } else { None };
        model.into_iter().for_each(|model| session.set_model(model));
        self.set(session, None);
        session.record(Body::custom(STATE, json!(null)));
        if is_told(session) {
            session.tell(Message::reminder("plan-mode-off", note));
        }
        Ok(())
    }

    fn judge(&self, access: &Access) -> Result<()> {
        if self.is_on() && !crate::features::only_reads(access) {
            bail!(
                "Plan mode is on, and this call could change the project. Use calls that only read, then answer with your plan."
            );
        }
        Ok(())
    }

    async fn review(&self, session: &Session, plan: String) -> Result<()> {
        let (ui, choices) = (session.ui(), ["Execute", "Execute in a fresh context", "Refine"]);
        match ui.pick(Select::new("Go ahead with this plan? Esc keeps planning", choices.map(Choice::new))).await {
            Some(0) => {
                self.leave(session, "Plan mode is off.").await?;
                session.wake(Message::reminder("plan-approved", "The user approved the plan. Carry it out."));
            }
            Some(1) => {
                self.leave(session, "Plan mode is off.").await?;
                let (session, hold) = (session.shared(), session.hold());
                // A session cannot be switched from inside its own run.
                tokio::spawn(async move {
                    session.idle().await;
                    let fresh = session.new_conversation(Some(session.status().id)).await;
                    let started = fresh.and_then(|()| {
                        session.send(format!("Carry out this approved plan.\n\n{plan}"), Delivery::FollowUp)
                    });
                    started.inspect_err(|error| session.notify(Level::Error, format!("{error:#}"))).ok();
                    drop(hold);
                });
            }
            Some(_) => {
                if let Some(wish) =
                    ui.input(Input::new("What should change in the plan?")).await.filter(|wish| !wish.trim().is_empty())
                {
                    session.send(wish, Delivery::FollowUp)?;
                }
            }
            None if ui.is_interactive() => {}
            None => session.notify(
                Level::Warning,
                "Plan mode: nothing was changed. To carry the plan out: omp -p -c \"/plan approve\"",
            ),
        }
        Ok(())
    }
}

/// Whether the last word on plan mode that the model can still see is that it is on.
fn is_told(session: &Session) -> bool {
    let kind =
        |message: &Message| if let Message::Custom(custom) = message { Some(custom.custom_type.clone()) } else { None };
    session
        .messages()
        .iter()
        .rev()
        .filter_map(|message| kind(message))
        .find(|kind| kind.starts_with(REMINDER))
        .is_some_and(|kind| kind == REMINDER)
}

#[async_trait]
impl Hook for Plan {
    fn for_child(self: Arc<Self>, _: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(Arc::new(Inherited(self))))
    }

    async fn on_input(&self, session: &Session, _: &mut Prompt) -> Result<bool> {
        // Not every front end has its dialogs or its model when the session starts.
        plan_if_usual(session).await.map(|()| true)
    }

    async fn on_switch(&self, session: &Session) {
        self.restore(session);
        if let Err(error) = plan_if_usual(session).await {
            session.notify(Level::Warning, format!("{error:#}"));
        }
    }

    async fn before_request(&self, session: &Session, _: &CancellationToken) -> Result<()> {
        if self.is_on() && !is_told(session) {
            session.tell(Message::reminder(REMINDER, INSTRUCTIONS.trim()));
        }
        Ok(())
    }

    async fn admit_tool(&self, _: &Session, _: &Call, access: &Access) -> Result<()> {
        self.judge(access)
    }

    async fn on_idle(&self, session: &Session, cancel: &CancellationToken) {
        // While subagents work, an answer is only a pause.
        if let Some(plan) = session.last_answer().filter(|_| self.is_on() && !session.is_held())
            && let Some(Err(error)) = cancel.run_until_cancelled(self.review(session, plan)).await
        {
            session.notify(Level::Error, format!("{error:#}"));
        }
    }
}

#[async_trait]
impl Hook for Inherited {
    fn for_child(self: Arc<Self>, _: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok(Some(self))
    }

    async fn admit_tool(&self, _: &Session, _: &Call, access: &Access) -> Result<()> {
        self.0.judge(access)
    }
}
