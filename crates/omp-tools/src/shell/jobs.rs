//! Background jobs, and the `jobs` tool that looks after them.

use super::{
    Shell,
    capture::Capture,
    process::{Ending, Process, Survivors},
};
use crate::args::Args;
use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use omp_core::{
    Message, Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    text,
    tool::{Access, Exposure, Tier, ToolHost},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};
use tokio_util::sync::CancellationToken;

const MAX_RUNNING: usize = 32;
/// What a job that went well says unasked.
const SUCCESS_BYTES: usize = 4 << 10;
const MAX_KEPT: usize = 64;
const DEFAULT_WAIT_SECONDS: usize = 60;
const MAX_WAIT_SECONDS: usize = 3600;

struct Job {
    id: usize,
    command: String,
    output: Mutex<Capture>,
    reported: Mutex<String>,
    /// Whether it was started in the background, and so reports when its shell exits.
    reports: bool,
    ending: OnceLock<Ending>,
    stop: CancellationToken,
    /// Fires when there is no more to wait for.
    finished: CancellationToken,
    /// Fires when none of its processes is left.
    gone: CancellationToken,
    /// Has a further owner for each `wait` under way, which delivers the result itself.
    waiters: Arc<()>,
}

impl Job {
    fn is_pending(&self) -> bool {
        self.reports && !self.finished.is_cancelled()
    }

    fn summary(&self) -> String {
        let state = match (self.ending.get(), self.gone.is_cancelled()) {
            (Some(ending), true) => ending.describe(),
            (Some(ending), false) => format!("{}, leaving processes running", ending.describe()),
            (None, true) => "has ended".to_owned(),
            (None, false) => "is running".to_owned(),
        };
        format!("Job {} ({}) {state}", self.id, self.command)
    }

    fn report(&self) -> String {
        let output = self.output.lock().text();
        self.reported.lock().clone_from(&output);
        format!("{}\n{output}", self.summary()).trim_end().to_owned()
    }

    /// The report without the output that the model has had.
    fn news(&self) -> String {
        let (output, mut reported) = (self.output.lock().text(), self.reported.lock());
        let fresh = output.strip_prefix(&*reported).unwrap_or(&output).trim_start_matches('\n');
        let news = format!("{}\n{}", self.summary(), if fresh.is_empty() { "(no new output)" } else { fresh });
        *reported = output;
        news
    }
}

#[derive(Default)]
pub struct Jobs(Mutex<Vec<Arc<Job>>>);

impl Drop for Jobs {
    fn drop(&mut self) {
        for job in self.0.get_mut().iter() {
            job.stop.cancel();
        }
    }
}

impl Jobs {
    fn add(&self, command: &str, output: Capture, reports: bool) -> Arc<Job> {
        let mut jobs = self.0.lock();
        let job = Arc::new(Job {
            id: jobs.last().map_or(1, |last| last.id + 1),
            command: text::one_line(command, 80),
            output: Mutex::new(output),
            reported: Mutex::default(),
            reports,
            ending: OnceLock::new(),
            stop: CancellationToken::new(),
            finished: CancellationToken::new(),
            gone: CancellationToken::new(),
            waiters: Arc::new(()),
        });
        if jobs.len() >= MAX_KEPT
            && let Some(oldest) = jobs.iter().position(|job| job.gone.is_cancelled())
        {
            jobs.remove(oldest);
        }
        jobs.push(job.clone());
        job
    }

    pub fn ensure_room(&self) -> Result<()> {
        if self.0.lock().iter().filter(|job| job.is_pending()).count() >= MAX_RUNNING {
            bail!("{MAX_RUNNING} jobs are running already. Wait for one, or kill one, with the jobs tool.");
        }
        Ok(())
    }

    /// Lets a command run on, and tells the session that started it when it ends. Returns the job's id.
    pub fn start(
        &self,
        command: &str,
        process: Process,
        output: Capture,
        timeout: Option<Duration>,
        host: Arc<dyn ToolHost>,
    ) -> usize {
        let job = self.add(command, output, true);
        let (id, session) = (job.id, host.session_id());
        tokio::spawn(async move {
            let (ending, survivors) = process.follow(&job.output, timeout, &job.stop, None).await;
            job.ending.get_or_init(|| ending);
            if survivors.is_none() {
                job.gone.cancel();
            }
            job.finished.cancel();
            if ending != Ending::Cancelled && Arc::strong_count(&job.waiters) == 1 && host.session_id() == session {
                let news = job.news();
                let shown = text::elide(&news, if ending == Ending::Exited(0) { SUCCESS_BYTES } else { usize::MAX });
                host.tell(Message::reminder("async-result", shown));
            }
            drop(host);
            if let Some(survivors) = survivors {
                survivors.watch(&job.output, &job.stop).await;
                job.gone.cancel();
            }
        });
        id
    }

    /// Keeps track of what a finished command left running. Returns the job's id.
    pub fn adopt(&self, command: &str, survivors: Survivors, output: Capture) -> usize {
        let job = self.add(command, output, false);
        let id = job.id;
        tokio::spawn(async move {
            survivors.watch(&job.output, &job.stop).await;
            job.gone.cancel();
            job.finished.cancel();
        });
        id
    }

    pub async fn stop_all(&self) {
        let jobs = self.0.lock().clone();
        for job in &jobs {
            job.stop.cancel();
        }
        for job in &jobs {
            job.gone.cancelled().await;
        }
    }

    fn find(&self, args: Args<'_>) -> Result<Arc<Job>> {
        let id =
            args.number(&["id", "job", "jobId", "job_id"])?.context("`id` is missing; op `list` shows the jobs")?;
        let found = self.0.lock().iter().find(|job| job.id == id).cloned();
        found.with_context(|| format!("There is no job {id}; op `list` shows the jobs"))
    }
}

pub struct JobsTool(pub Arc<Shell>);

#[async_trait]
impl Tool for JobsTool {
    fn name(&self) -> &str {
        "jobs"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let properties = json!({
            "op": {"type": "string", "enum": ["list", "output", "wait", "kill"]},
            "id": {"type": "integer"},
            "timeout": {"type": "integer", "description": "Seconds to wait; default 60"},
        });
        ToolSpec::new(
            "jobs",
            "List, read, wait for or kill background shell jobs. `output` gives what a job has printed so far; `kill` \
             ends all of its processes. Every op but `list` needs `id`.",
            json!({"type": "object", "properties": properties, "required": ["op"]}),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn access(&self, args: &Value, _: &Workspace) -> Access {
        let kills = Args(args).text(&["op", "action"]).is_ok_and(|op| op == Some("kill"));
        Access::tier(if kills { Tier::Exec } else { Tier::Read })
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let (args, jobs) = (Args(&args), &self.0.jobs);
        let text = match args.text(&["op", "action"])?.unwrap_or("list") {
            "list" => {
                let rows: Vec<String> = jobs.0.lock().iter().map(|job| job.summary()).collect();
                if rows.is_empty() { "No jobs".to_owned() } else { rows.join("\n") }
            }
            "output" => jobs.find(args)?.report(),
            "wait" => {
                let job = jobs.find(args)?;
                let _waiting = job.waiters.clone();
                let seconds = args.number(&["timeout"])?.unwrap_or(DEFAULT_WAIT_SECONDS).min(MAX_WAIT_SECONDS);
                tokio::select! {
                    () = job.finished.cancelled() => {}
                    () = context.cancel.cancelled() => {}
                    () = tokio::time::sleep(Duration::from_secs(seconds as u64)) => {}
                }
                return Ok(ToolOutput::text(job.news()).still_waiting(seconds > 0 && !job.finished.is_cancelled()));
            }
            "kill" => {
                let job = jobs.find(args)?;
                job.stop.cancel();
                job.gone.cancelled().await;
                job.news()
            }
            other => bail!("`{other}` is no op; use list, output, wait or kill"),
        };
        Ok(ToolOutput::text(text))
    }
}
