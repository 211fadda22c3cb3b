//! The agents of one session, and the hook by which each of them takes part.

use crate::{
    child, definitions,
    hub::Hub,
    member::{Assignment, Member, Stage},
    overview, results, review,
    task::Task,
};
use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use omp_agent::{Hook, Session};
use omp_core::{
    Event, Tool,
    settings::{TASK_MAX_CONCURRENCY, TASK_MAX_DEPTH},
    text,
};
use omp_discovery::AgentDefinition;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

pub(crate) const MAIN: &str = "Main";
const MAX_ACTIVE: usize = 1000;

/// How much of the subagents' doings the main session's events carry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reporting {
    #[default]
    Off,
    Progress,
    Events,
}

pub struct Team {
    pub(crate) root: Weak<Session>,
    pub(crate) main: Arc<Member>,
    state: Mutex<State>,
    /// Marked whenever a letter arrives or an agent's stage changes.
    pub(crate) changed: watch::Sender<()>,
    /// Isolated agents' patches are applied one at a time.
    pub(crate) merging: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    own_agents: Vec<AgentDefinition>,
    members: Vec<Arc<Member>>,
    /// Keys are in lower case.
    by_id: HashMap<String, Arc<Member>>,
    active: usize,
    /// One for each depth, since a parent keeps its place while it waits for its children.
    places: HashMap<usize, Arc<Semaphore>>,
    reporting: Reporting,
}

/// One agent's place in its team.
pub(crate) struct Seat {
    pub team: Arc<Team>,
    pub member: Arc<Member>,
}

impl Team {
    /// Gives a main session the `task` and `hub` tools, `agent://`, `/agents` and `/review`.
    pub fn attach(session: &Session) -> Arc<Self> {
        let main = Member {
            id: MAIN.to_owned(),
            index: 0,
            assignment: Assignment::default(),
            source: definitions::BUNDLED_SOURCE,
            parent: None,
            call_id: String::new(),
            state: Mutex::default(),
        };
        let (root, main) = (Arc::downgrade(&session.shared()), Arc::new(main));
        main.state.lock().session = root.clone();
        let team = Arc::new(Self {
            root,
            main: main.clone(),
            state: Mutex::default(),
            changed: watch::Sender::new(()),
            merging: Default::default(),
        });
        team.seat(session, main, &["*".to_owned()]);
        session.workspace().add_scheme("agent", Arc::new(results::Results(team.root.clone())));
        session.workspace().add_scheme("history", Arc::new(overview::Histories(Arc::downgrade(&team))));
        session.set_commands("team", vec![overview::command(), review::command()]);
        team
    }

    pub fn of(session: &Session) -> Option<Arc<Self>> {
        Some(session.feature::<Seat>()?.team.clone())
    }

    /// `spawns` are the agents that this one may start.
    pub(crate) fn seat(self: &Arc<Self>, session: &Session, member: Arc<Member>, spawns: &[String]) {
        let limit = session.config().settings.get(&TASK_MAX_DEPTH);
        let may_spawn = !spawns.is_empty() && (limit < 0 || (member.depth() as i64) < limit);
        let seat = Arc::new(Seat { team: self.clone(), member });
        let task = may_spawn.then(|| Arc::new(Task { seat: seat.clone(), spawns: spawns.to_vec() }) as Arc<dyn Tool>);
        session
            .set_tools("subagents", task.into_iter().chain([Arc::new(Hub(seat.clone())) as Arc<dyn Tool>]).collect());
        session.add_hook(seat);
    }

    /// Sets the user's own definitions.
    pub fn set_agents(&self, agents: Vec<AgentDefinition>) {
        self.state.lock().own_agents = agents;
    }

    pub(crate) fn agents(&self) -> Vec<AgentDefinition> {
        let own = self.state.lock().own_agents.clone();
        self.root.upgrade().map(|root| definitions::available(&own, &root)).unwrap_or_default()
    }

    pub fn set_reporting(&self, reporting: Reporting) {
        self.state.lock().reporting = reporting;
    }

    /// Sends an event of the main session, if its front end wants that much.
    pub(crate) fn report(&self, level: Reporting, event: impl FnOnce() -> Event) {
        if self.state.lock().reporting >= level
            && let Some(root) = self.root.upgrade()
        {
            root.emit(event());
        }
    }

    /// The subagents, in the order in which they were started.
    pub fn members(&self) -> Vec<Arc<Member>> {
        self.state.lock().members.clone()
    }

    pub(crate) fn root(&self) -> Result<Arc<Session>> {
        self.root.upgrade().context("The session has ended.")
    }

    /// The agent with this id, also one that an earlier run of this session left.
    pub fn find(&self, id: &str) -> Result<Arc<Member>> {
        if id.eq_ignore_ascii_case(MAIN) {
            return Ok(self.main.clone());
        }
        if let Some(member) = self.state.lock().by_id.get(&id.to_lowercase()) {
            return Ok(member.clone());
        }
        let stored = child::stored_assignment(&*self.root()?, id);
        let (assignment, file) =
            stored.with_context(|| format!("There is no agent `{id}`. `hub` with op \"list\" names them."))?;
        let member = self.add(id.to_owned(), assignment, self.main.clone(), "");
        let mut state = member.state.lock();
        (state.progress.stage, state.progress.file) = (Stage::Completed, Some(file));
        drop(state);
        Ok(member)
    }

    fn add(&self, id: String, assignment: Assignment, parent: Arc<Member>, call_id: &str) -> Arc<Member> {
        let source = definitions::source(&self.agents(), &assignment.agent);
        let mut state = self.state.lock();
        let (index, call_id) = (state.members.len(), call_id.to_owned());
        let member =
            Arc::new(Member { id, index, assignment, source, parent: Some(parent), call_id, state: Mutex::default() });
        state.members.push(member.clone());
        state.by_id.insert(member.id.to_lowercase(), member.clone());
        member
    }

    pub(crate) fn ensure_room(&self, more: usize) -> Result<()> {
        ensure!(
            self.state.lock().active + more <= MAX_ACTIVE,
            "At most {MAX_ACTIVE} subagents can be at work or waiting."
        );
        Ok(())
    }

    /// Adds a subagent under a name that no other has had in this session.
    pub(crate) fn enlist(&self, assignment: Assignment, parent: &Arc<Member>, call_id: &str) -> Result<Arc<Member>> {
        let dir = self.root()?.workspace().artifacts.dir()?;
        let wanted = if assignment.name.is_empty() { &assignment.agent } else { &assignment.name };
        let base: String = wanted.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(40).collect();
        // Numbers name the artifacts in the same folder.
        let base = if base.starts_with(char::is_alphabetic) { base } else { format!("Agent{base}") };
        let is_free = |id: &String| {
            !id.eq_ignore_ascii_case(MAIN)
                && !self.state.lock().by_id.contains_key(&id.to_lowercase())
                && !dir.join(format!("{id}.jsonl")).exists()
        };
        let id = std::iter::once(base.clone())
            .chain((2..).map(|n| format!("{base}-{n}")))
            .find(is_free)
            .expect("the numbers do not run out");
        let member = self.add(id, assignment, parent.clone(), call_id);
        self.count_active(1);
        Ok(member)
    }

    pub(crate) fn places(&self, depth: usize, session: &Session) -> Arc<Semaphore> {
        let limit =
            Some(session.config().settings.get(&TASK_MAX_CONCURRENCY)).filter(|limit| *limit > 0).unwrap_or(MAX_ACTIVE);
        self.state.lock().places.entry(depth).or_insert_with(|| Arc::new(Semaphore::new(limit.min(MAX_ACTIVE)))).clone()
    }

    fn count_active(&self, change: isize) {
        let active = {
            let mut state = self.state.lock();
            state.active = state.active.saturating_add_signed(change);
            state.active
        };
        self.root
            .upgrade()
            .inspect(|root| root.set_badge("agents", (active > 0).then(|| text::count(active, "agent"))));
    }

    pub(crate) fn set_stage(&self, member: &Member, stage: Stage) {
        let before = std::mem::replace(&mut member.state.lock().progress.stage, stage);
        if before.is_active() != stage.is_active() {
            self.count_active(if stage.is_active() { 1 } else { -1 });
        }
        if stage != Stage::Pending {
            self.report(Reporting::Progress, || {
                let mut payload = member.snapshot();
                payload["status"] = if stage == Stage::Running { "started" } else { stage.name() }.into();
                Event::SubagentLifecycle { payload }
            });
        }
        self.changed.send_replace(());
    }

    /// Delivers a letter. An idle main agent wakes for it, and a finished subagent is revived in the background.
    pub(crate) fn post(self: &Arc<Self>, to: &Arc<Member>, letter: String) -> Result<()> {
        ensure!(
            to.parent.is_none() || to.stage().is_active() || !to.assignment.isolated,
            "{} worked in a copy that is gone; start a new agent.",
            to.id
        );
        to.receive(letter)?;
        self.changed.send_replace(());
        if to.parent.is_some() && !to.stage().is_active() {
            to.state.lock().cancel = CancellationToken::new();
            self.set_stage(to, Stage::Pending);
            child::work_in_background(self, to)?;
        } else if let Some(session) = to.session().filter(|session| to.parent.is_none() && !session.is_running()) {
            to.take_mail().into_iter().for_each(|mail| session.wake(mail));
        }
        Ok(())
    }

    async fn stop_all(&self) {
        let (members, mut changed) = (self.members(), self.changed.subscribe());
        members.iter().for_each(|member| member.stop());
        drop(changed.wait_for(|()| self.state.lock().active == 0).await);
        self.main.take_mail();
    }
}

#[async_trait]
impl Hook for Seat {
    async fn before_request(&self, session: &Session, _: &CancellationToken) -> Result<()> {
        self.member.take_mail().into_iter().for_each(|mail| session.tell(mail));
        Ok(())
    }

    async fn on_idle(&self, session: &Session, _: &CancellationToken) {
        self.member.take_mail().into_iter().for_each(|mail| session.wake(mail));
    }

    async fn after_run(&self, session: &Session, _: bool) {
        if self.member.parent.is_none() {
            self.on_idle(session, &CancellationToken::new()).await;
        }
    }

    async fn before_switch(&self, session: &Session) {
        self.on_close(session).await;
        let mut state = self.team.state.lock();
        (state.members, state.by_id) = Default::default();
    }

    async fn on_close(&self, _: &Session) {
        if self.member.parent.is_none() {
            self.team.stop_all().await;
        }
    }
}
