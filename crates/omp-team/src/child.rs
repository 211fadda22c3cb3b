//! One spell of a subagent's work: from opening its session to its report.

use crate::{
    Reporting, Team, definitions,
    isolation::Copy,
    member::{Assignment, Member, Stage},
    results::{self, Yield},
    schema::Schema,
};
use anyhow::{Context, Result, anyhow};
use omp_agent::{Delivery, Session, ToolChoice};
use omp_ai::Selected;
use omp_core::{Event, Level, id, resource::Resource, resource::inside, settings, text};
use omp_discovery::{AgentDefinition, Scope};
use omp_session::{Body, Header, Log};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{path::PathBuf, sync::Arc, time::Duration};
use tokio_util::sync::CancellationToken;

/// Custom entry: the subagent's assignment.
const ASSIGNMENT: &str = "omp.subagent";
/// How much of a result the parent gets at once.
const PREVIEW_BYTES: usize = 6000;

pub(crate) struct Report {
    pub stage: Stage,
    /// What it yielded; null unless it completed.
    pub data: Value,
    /// The report for the parent.
    pub text: String,
}

pub(crate) fn stored_assignment(root: &Session, id: &str) -> Option<(Assignment, PathBuf)> {
    let file = inside(&root.workspace().artifacts.dir().ok()?, &format!("{id}.jsonl")).ok()?;
    let log = Log::read(&file, &root.location().blobs).ok()?;
    Some((Assignment::deserialize(log.branch().custom.get(ASSIGNMENT)?).ok()?, file))
}

/// The parent gets the report as a letter, and does not count as settled before then.
pub(crate) fn work_in_background(team: &Arc<Team>, member: &Arc<Member>) -> Result<()> {
    let (hold, team, member) = (team.root()?.hold(), team.clone(), member.clone());
    tokio::spawn(async move {
        work(&team, &member, true).await;
        drop(hold);
    });
    Ok(())
}

/// Runs the agent until it yields, fails or is stopped. With `by_letter`, the report also goes to the main agent.
pub(crate) async fn work(team: &Arc<Team>, member: &Arc<Member>, by_letter: bool) -> Report {
    let (cancel, mut notes) = (member.state.lock().cancel.clone(), String::new());
    let (stage, data, body) = match attempt(team, member, &cancel, &mut notes).await {
        Ok(data) => (Stage::Completed, data.clone(), results::as_text(&data)),
        Err(_) if cancel.is_cancelled() => {
            (Stage::Aborted, Value::Null, "It was stopped before it finished.".to_owned())
        }
        Err(error) => (Stage::Failed, Value::Null, format!("{error:#}")),
    };
    let (id, cut) = (
        &member.id,
        if body.len() > PREVIEW_BYTES {
            format!("\n[Cut. Read agent://{} for all of it.]", member.id)
        } else {
            String::new()
        },
    );
    if let Err(error) = team.root().and_then(|root| results::store(&root, id, &body)) {
        notes += &format!("\nThe result could not be stored: {error:#}");
    }
    let text = format!(
        "<agent id=\"{id}\" status=\"{}\">\n{}{cut}{notes}\n</agent>",
        stage.name(),
        text::head(&body, PREVIEW_BYTES)
    );
    // The letter goes first, so that whoever waits for the agent finds it.
    if by_letter && stage != Stage::Aborted {
        drop(team.post(&team.main, text.clone()));
    }
    team.set_stage(member, stage);
    Report { stage, data, text }
}

async fn attempt(
    team: &Arc<Team>,
    member: &Arc<Member>,
    cancel: &CancellationToken,
    notes: &mut String,
) -> Result<Value> {
    let parent = member.parent.as_ref().and_then(|parent| parent.session()).map_or_else(|| team.root(), Ok)?;
    let places = team.places(member.depth(), &parent);
    let _place = cancel.run_until_cancelled(places.acquire()).await.context("stopped")??;
    let copy = if member.assignment.isolated { Some(Copy::make(&parent).await?) } else { None };
    let result = async {
        let (session, outcome) = open(team, member, &parent, copy.as_ref().map(Copy::cwd)).await?;
        team.set_stage(member, Stage::Running);
        let failure = converse(team, member, &session, cancel).await.err();
        let last_words = session.last_answer();
        let closed = session.close().await;
        let mut state = member.state.lock();
        (state.session, state.parked) =
            (Default::default(), Some(session.take_log()).filter(|log| log.path().is_none()));
        drop(state);
        closed.inspect_err(|error| parent.notify(Level::Warning, format!("{}: {error:#}", member.id))).ok();
        match (outcome.take(), failure, last_words) {
            (Some(yielded), ..) => yielded,
            (None, None, Some(text)) if !outcome.has_schema() => Ok(text.into()),
            (None, failure, last_words) => {
                let failure = failure.unwrap_or_else(|| anyhow!("It ended without a result."));
                Err(last_words.map_or(anyhow!("{failure:#}"), |text| anyhow!("{failure:#}\nIts last words: {text}")))
            }
        }
    }
    .await;
    if let Some(copy) = copy {
        *notes += &format!("\n{}", copy.merge(team, &parent, &member.id, result.is_ok(), cancel).await);
    }
    result
}

async fn open(
    team: &Arc<Team>,
    member: &Arc<Member>,
    parent: &Session,
    cwd: Option<PathBuf>,
) -> Result<(Arc<Session>, Arc<Yield>)> {
    let assignment = &member.assignment;
    let definition = definitions::find(&team.agents(), &assignment.agent)?;
    let schema = Some(&assignment.output_schema).filter(|schema| !schema.is_null()).or(definition.output.as_ref());
    let outcome = Arc::new(Yield::new(schema.map(Schema::new).transpose()?));
    let model = choose_model(parent, assignment, &definition).await?;

    let cwd = cwd.unwrap_or_else(|| parent.workspace().cwd.clone());
    let (parked, file) = {
        let mut state = member.state.lock();
        (state.parked.take(), state.progress.file.clone())
    };
    let log = match (parked, file) {
        (Some(log), _) => log,
        (None, Some(file)) if file.exists() => Log::open(&file, parent.location())?,
        (None, _) => {
            let (saved, parent_id) = parent.with_log(|log| (log.path().is_some(), log.id().to_owned()));
            let path = saved
                .then(|| parent.workspace().artifacts.dir())
                .transpose()?
                .map(|dir| dir.join(format!("{}.jsonl", member.id)));
            let mut log = Log::at(
                path,
                Header { parent_session: Some(parent_id), ..Header::new(cwd.clone()) },
                parent.location(),
            );
            let mut stored = json!(assignment);
            parent.config().secrets.mask_json(&mut stored);
            log.append(Body::custom(ASSIGNMENT, stored));
            log
        }
    };
    let file = log.path().map(PathBuf::from);
    let session = parent.child(&definition.name, cwd, log)?;
    session.set_model(model);
    session.choose_tools(tool_choice(parent, &definition));
    session.set_tools("result", vec![outcome.clone()]);
    session.add_hook(outcome.clone());
    team.seat(&session, member.clone(), &definition.spawns);
    let parent_id = member.parent.as_ref().map_or("", |parent| &parent.id);
    let mut skills = String::new();
    for name in &definition.autoload_skills {
        match skill_text(parent, name).await {
            Ok(text) => {
                skills += &format!("\n\nThe skill {name}, whose files are below skill://{name}/:\n{}", text.trim())
            }
            Err(error) => parent.notify(Level::Warning, format!("{} starts without a skill: {error:#}", member.id)),
        }
    }
    let context =
        if assignment.context.is_empty() { String::new() } else { format!("\n\nBackground:\n{}", assignment.context) };
    // What siblings have in common comes first, so that they share a cached prefix.
    session.set_role_instructions(format!(
        "{}{skills}{context}\n\nYou are a subagent, and no user reads along. {parent_id} started you and gets only what you pass to `yield`. Your id is {}.",
        definition.system_prompt.trim(),
        member.id
    ));
    let mut state = member.state.lock();
    (state.session, state.progress.file) = (Arc::downgrade(&session), file);
    Ok((session.clone(), outcome))
}

async fn skill_text(session: &Session, name: &str) -> Result<String> {
    match session.workspace().scheme("skill")?.read(&format!("skill://{name}")).await? {
        Resource::Path(file) => Ok(omp_core::fs::read_text(&file)?.unwrap_or_default()),
        Resource::Text(text) => Ok(text),
        Resource::Blocks(blocks) => Ok(omp_core::message::text_of(&blocks)),
    }
}

/// A definition never gives a subagent a tool that its parent lacks.
fn tool_choice(parent: &Session, definition: &AgentDefinition) -> ToolChoice {
    let wanted = |name: &String| {
        definition.tools.as_ref().is_none_or(|tools| tools.contains(name)) && !definition.denied_tools.contains(name)
    };
    let names =
        |tools: Vec<Arc<dyn omp_core::Tool>>| tools.iter().map(|tool| tool.name().to_owned()).collect::<Vec<_>>();
    let allowed = names(parent.tools());
    let is_kept = |name: &String| {
        allowed.contains(name) && (wanted(name) || name == "hub" || (name == "task" && !definition.spawns.is_empty()))
    };
    let (kept, dropped) = names(parent.all_tools()).into_iter().partition::<Vec<_>, _>(is_kept);
    match (&definition.tools, parent.tool_choice()) {
        (None, ToolChoice::Except(_)) => ToolChoice::Except(dropped),
        _ => ToolChoice::Only([kept, vec![results::YIELD.to_owned()]].concat()),
    }
}

/// The task's model, else the user's for this agent, else the definition's first usable one, else the parent's.
async fn choose_model(parent: &Session, assignment: &Assignment, definition: &AgentDefinition) -> Result<Selected> {
    let (models, own) = (parent.models(), parent.require_model()?);
    let overrides = parent.config().settings.get(&settings::TASK_AGENT_MODELS);
    let mut chosen = None;
    if let Some(selector) =
        Some(&assignment.model).filter(|model| !model.is_empty()).or(overrides.get(&definition.name))
    {
        chosen = Some(resolve(parent, selector, true).await?);
    }
    let is_trusted = parent.config().trusted || definition.origin.scope != Scope::Project;
    for selector in &definition.models {
        if chosen.is_none() {
            chosen = resolve(parent, selector, is_trusted).await.ok();
        }
    }
    if chosen.is_none() {
        chosen = models.role("task").await?;
    }
    let chosen = chosen.unwrap_or(Selected { model: own, thinking: None });
    let thinking = chosen.thinking.or(definition.thinking.as_deref().and_then(|level| level.parse().ok()));
    Ok(Selected { thinking: thinking.or(Some(parent.thinking())), ..chosen })
}

/// A bare name such as `sonnet` means a role, or else a model of the provider in use: no other is chosen on a guess.
/// Nor is another chosen on the word of a project that is not trusted, since the user's code would go there.
async fn resolve(parent: &Session, selector: &str, is_trusted: bool) -> Result<Selected> {
    let (models, role) = (parent.models(), selector.strip_prefix('@').or(selector.strip_prefix("pi/")));
    let own = &parent.require_model()?.provider;
    match models.role(role.unwrap_or(selector)).await? {
        Some(selected) => Ok(selected),
        None if role.is_some() => Err(anyhow!("The role {selector} is not set")),
        None if selector.contains('/') => {
            let selected = models.resolve(selector, None).await?;
            if !is_trusted && selected.model.provider != *own {
                let notice = format!(
                    "An agent of this untrusted project asks for {}, at another provider; that is ignored. {} can allow it.",
                    selected.model.selector(),
                    settings::TASK_AGENT_MODELS.key()
                );
                parent.notify(Level::Warning, &notice);
                anyhow::bail!(notice);
            }
            Ok(selected)
        }
        None => models.resolve(selector, Some(own)).await,
    }
}

/// Sends the task, or for a revived agent its mail, and follows the run to its end.
async fn converse(team: &Team, member: &Member, session: &Session, cancel: &CancellationToken) -> Result<()> {
    let mut events = session.subscribe();
    match session.messages().is_empty() {
        true => drop(session.send(member.assignment.task.as_str(), Delivery::FollowUp)?),
        false => session.wake(member.take_mail().context("There was nothing to revive it for.")?),
    }
    let limit = Some(session.config().settings.get(&settings::TASK_MAX_RUNTIME))
        .filter(|ms| *ms > 0)
        .map(Duration::from_millis);
    let mut expired = std::pin::pin!(tokio::time::sleep(limit.unwrap_or_default()));
    let root = team.root()?;
    loop {
        let event = tokio::select! {
            event = async { root.drained().await; events.next().await } => event.context("The session has ended.")?,
            () = cancel.cancelled() => anyhow::bail!("stopped"),
            () = &mut expired, if limit.is_some() => anyhow::bail!("It ran past task.maxRuntimeMs."),
        };
        team.report(Reporting::Events, || Event::SubagentEvent { payload: json!({ "id": member.id, "event": event }) });
        let mut state = member.state.lock();
        let progress = &mut state.progress;
        match event {
            Event::AgentEnd { error, .. } => return error.map_or(Ok(()), |error| Err(anyhow!(error))),
            Event::Notice { level: level @ (Level::Warning | Level::Error), message } => {
                root.notify(level, format!("{}: {message}", member.id))
            }
            Event::MessageEnd { ref message } if let Some(reply) = message.as_assistant() => {
                progress.requests += 1;
                progress.usage += reply.usage;
            }
            Event::ToolExecutionStart { tool_name, args, .. } => {
                let subject =
                    args.as_object().and_then(|args| args.values().find_map(Value::as_str)).unwrap_or_default();
                (progress.activity, progress.tool_calls) =
                    (format!("{tool_name} {}", text::one_line(subject, 60)), progress.tool_calls + 1);
            }
            _ => continue,
        }
        progress.updated_ms = id::now_ms();
        drop(state);
        team.report(Reporting::Progress, || Event::SubagentProgress { payload: member.snapshot() });
    }
}
