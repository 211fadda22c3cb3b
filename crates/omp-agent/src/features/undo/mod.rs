//! Records what each prompt changes on disk, so that it can be taken back.

mod commands;

pub(crate) use commands::offer_to_follow;

use super::{approvals::at_place, only_reads};
use crate::{Call, Hook, Prompt, Session};
use anyhow::Result;
use async_trait::async_trait;
use omp_core::{Level, ToolOutput, Workspace, id, text, tool::Access};
use omp_guard::Script;
use omp_undo::{History, Origin, Recording, Step};
use parking_lot::Mutex;
use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};
use tokio_util::sync::CancellationToken;

/// A subagent that works in its parent's folder shares the parent's instance, and records into the parent's prompt.
pub struct Undo {
    workspace: Arc<Workspace>,
    /// One for each folder of the workspace.
    histories: OnceLock<Arc<[History]>>,
    recorder: Arc<Mutex<Recorder>>,
    /// Where `/redo` leads: for each `/undo`, the leaf that it left and the prompt whose files it took back.
    undone: Mutex<Vec<(Option<String>, String)>>,
}

#[derive(Default)]
struct Recorder {
    origin: Option<Origin>,
    /// Empty until the prompt first changes something.
    recordings: Vec<Recording>,
    has_warned: bool,
}

#[derive(PartialEq)]
enum Cost {
    /// No more than the tool's own reading and writing, and less than handing it to another thread and back.
    NamedFiles,
    Scan,
}

/// The steps of one prompt, each with the index of its history.
pub struct Changes(Vec<(usize, Step)>);

impl Changes {
    pub fn prompt(&self) -> &str {
        self.0.first().map_or("", |(_, step)| &step.origin.prompt)
    }

    fn entry_id(&self) -> &str {
        self.0.first().map_or("", |(_, step)| &step.origin.entry_id)
    }

    pub fn is_undone(&self) -> bool {
        self.0.iter().all(|(_, step)| step.undone)
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().flat_map(|(_, step)| &step.paths)
    }
}

/// Only of a shell can that be known, and not where it may have handed work to another session or a daemon.
fn left_nothing_running(access: &Access, output: &ToolOutput) -> bool {
    const DETACHING: [&str; 6] = ["setsid", "tmux", "screen", "docker", "podman", "systemd-run"];
    let is_attached = |(command, _): &(String, _)| !DETACHING.iter().any(|program| command.contains(program));
    let has_ended = output.details["exitCode"].is_number() && output.details["jobId"].is_null();
    has_ended && access.shell.as_ref().is_some_and(is_attached) && !only_reads(access)
}

impl Undo {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self { workspace, histories: OnceLock::new(), recorder: Arc::default(), undone: Mutex::default() }
    }

    fn histories(&self) -> Arc<[History]> {
        let open = |root: &PathBuf| History::open(&self.workspace.config.paths.data.join("undo"), root);
        self.histories.get_or_init(|| self.workspace.roots().iter().map(open).collect()).clone()
    }

    /// What each prompt in this workspace changed, oldest first.
    pub async fn changes(&self) -> Result<Vec<Changes>> {
        let histories = self.histories();
        tokio::task::spawn_blocking(move || {
            let mut steps = Vec::new();
            for (index, history) in histories.iter().enumerate() {
                steps.extend(history.steps()?.into_iter().map(|step| (index, step)));
            }
            steps.sort_by(|a, b| a.1.id.cmp(&b.1.id));
            let same_prompt = |a: &(usize, Step), b: &(usize, Step)| a.1.origin.entry_id == b.1.origin.entry_id;
            Ok(steps.chunk_by(same_prompt).map(|steps| Changes(steps.to_vec())).collect())
        })
        .await?
    }

    /// Takes a prompt's changes back, or with `redo` makes them again. Returns a report and whether it was complete.
    pub async fn apply(&self, changes: &Changes, redo: bool) -> Result<(String, bool)> {
        let (histories, mut steps) = (self.histories(), changes.0.clone());
        steps.retain(|(_, step)| step.undone == redo);
        if !redo {
            steps.reverse();
        }
        tokio::task::spawn_blocking(move || {
            let apply = |(index, step): &(usize, Step)| {
                if redo { histories[*index].redo(&step.id) } else { histories[*index].undo(&step.id) }
            };
            let outcomes = steps.iter().map(apply).collect::<Result<Vec<_>>>()?;
            let report = outcomes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
            Ok((report, outcomes.iter().all(|outcome| outcome.conflicts.is_empty())))
        })
        .await?
    }

    /// A failure to record must not stop the work, but the user has to know that undo will fall short.
    async fn record(
        &self,
        session: &Session,
        cost: Cost,
        work: impl FnOnce(&mut Recorder) -> Result<()> + Send + 'static,
    ) {
        let attempt = |recorder: &mut Recorder| {
            work(recorder).err().filter(|_| !std::mem::replace(&mut recorder.has_warned, true))
        };
        let at_once = match self.recorder.try_lock() {
            Some(mut recorder) if cost == Cost::NamedFiles && !recorder.recordings.is_empty() => {
                Ok(attempt(&mut recorder))
            }
            _ => Err(attempt),
        };
        let first_failure = match at_once {
            Ok(failure) => failure,
            Err(attempt) => {
                let recorder = self.recorder.clone();
                tokio::task::spawn_blocking(move || attempt(&mut recorder.lock())).await.ok().flatten()
            }
        };
        if let Some(error) = first_failure {
            session.notify(Level::Warning, format!("Undo will not cover everything here: {error:#}"));
        }
    }

    async fn finish(&self, session: &Session) {
        if self.recorder.try_lock().is_none_or(|recorder| !recorder.recordings.is_empty()) {
            let finish = |recorder: &mut Recorder| {
                recorder.recordings.drain(..).try_for_each(|recording| recording.finish().map(drop))
            };
            self.record(session, Cost::Scan, finish).await;
        }
    }

    /// What a shell command is known to delete.
    fn deleted_by(&self, access: &Access) -> Vec<PathBuf> {
        let Some((Ok(script), cwd)) = access.shell.as_ref().map(|(command, cwd)| (Script::parse(command), cwd)) else {
            return Vec::new();
        };
        let targets = at_place(&self.workspace, &self.workspace.roots(), cwd, |place| script.targets(place));
        targets.into_iter().filter(|target| target.is_deleted).map(|target| target.real).collect()
    }

    fn is_owner(&self, session: &Session) -> bool {
        Arc::ptr_eq(session.workspace(), &self.workspace)
    }
}

#[async_trait]
impl Hook for Undo {
    fn for_child(self: Arc<Self>, child: &Session) -> Result<Option<Arc<dyn Hook>>> {
        Ok((child.workspace().cwd == self.workspace.cwd).then_some(self))
    }

    async fn on_prompt(&self, session: &Session, prompt: &Prompt, entry_id: &str, _: &CancellationToken) {
        if self.is_owner(session) {
            self.finish(session).await;
            self.undone.lock().clear();
            let (session_id, entry_id) = (session.with_log(|log| log.id().to_owned()), entry_id.to_owned());
            let prompt = text::one_line(&session.config().secrets.mask(&prompt.text), 80);
            self.recorder.lock().origin = Some(Origin { session_id, entry_id, prompt });
        }
    }

    async fn admit_tool(&self, session: &Session, _: &Call, access: &Access) -> Result<()> {
        if only_reads(access) {
            return Ok(());
        }
        let deleted = self.deleted_by(access);
        let (histories, writes) = (self.histories(), access.writes.clone());
        let session_id = session.with_log(|log| log.id().to_owned());
        let prepare = move |recorder: &mut Recorder| {
            if recorder.recordings.is_empty() {
                // A host may call tools with no prompt at all.
                let unprompted =
                    || Origin { session_id, entry_id: id::random_hex(6), prompt: "a tool call".to_owned() };
                let origin = recorder.origin.clone().unwrap_or_else(unprompted);
                recorder.recordings =
                    histories.iter().map(|history| history.begin(origin.clone())).collect::<Result<_>>()?;
            }
            match writes.is_empty() {
                true => recorder.recordings.iter_mut().try_for_each(|recording| recording.before_command(&deleted)),
                false => recorder.recordings[0].before_write(&writes),
            }
        };
        self.record(session, if access.writes.is_empty() { Cost::Scan } else { Cost::NamedFiles }, prepare).await;
        Ok(())
    }

    async fn after_tool(&self, session: &Session, _: &Call, access: &Access, output: &mut ToolOutput) {
        if !access.writes.is_empty() {
            let writes = access.writes.clone();
            self.record(session, Cost::NamedFiles, move |recorder| {
                recorder.recordings.first_mut().map_or(Ok(()), |it| it.after_write(&writes))
            })
            .await;
        } else if left_nothing_running(access, output) {
            let ended = |recorder: &mut Recorder| {
                recorder.recordings.iter_mut().for_each(Recording::end_work);
                Ok(())
            };
            self.record(session, Cost::NamedFiles, ended).await;
        }
        if !session.is_busy() {
            self.finish(session).await;
        }
    }

    async fn after_run(&self, session: &Session, _: bool) {
        if self.is_owner(session) {
            self.finish(session).await;
        }
    }

    async fn on_close(&self, session: &Session) {
        self.after_run(session, false).await;
    }
}
