//! `-p` and `--mode json`: send the prompts, print the answer or the events, and exit.

use crate::{attachments, cli::Mode, exit, launch::Launch};
use anyhow::{Result, ensure};
use omp_core::{Content, Event, Level};
use omp_sdk::Events;
use std::time::Duration;
use tokio::io::AsyncWriteExt;

/// How long the last events may wait for a reader once the run has been stopped.
const LAST_WORDS: Duration = Duration::from_secs(2);

struct JsonSurface;

impl omp_core::surface::Surface for JsonSurface {
    fn mode(&self) -> &'static str {
        "json"
    }
}

pub async fn run(launch: Launch) -> Result<()> {
    let stopped = exit::stopped(launch.args.max_time)?;
    let (agent, json) = (&launch.agent, launch.args.mode == Some(Mode::Json));
    if json {
        agent.extensions().set_surface(std::sync::Arc::new(JsonSurface));
    }
    let (started, wait_for_start) = tokio::sync::oneshot::channel();
    let mut reporter = tokio::spawn(report(agent.subscribe(), json.then_some(wait_for_start)));
    let ended = tokio::select! {
        answer = converse(&launch, started) => answer,
        stopped = stopped => Err(stopped.into()),
        Ok(Err(unwritable)) = &mut reporter => Err(unwritable),
    };
    let closed = agent.close().await;
    match &ended {
        _ if reporter.is_finished() && ended.is_err() => {}
        Err(error) if error.is::<exit::Stopped>() => drop(tokio::time::timeout(LAST_WORDS, reporter).await),
        _ => reporter.await??,
    }
    match ended? {
        answer if json || answer.is_empty() => {}
        answer => exit::say(answer)?,
    }
    closed
}

/// Returns what to print in text mode.
async fn converse(launch: &Launch, started: tokio::sync::oneshot::Sender<String>) -> Result<String> {
    let (agent, session) = (&launch.agent, launch.agent.session());
    launch.choose_model().await?;
    let prompts = attachments::prompts(session.config(), &launch.args.messages, attachments::piped_input().await?)?;
    ensure!(
        !prompts.is_empty(),
        "There is no prompt. Give one as an argument or pipe it in: omp -p \"fix the failing test\""
    );
    launch.pick_history().await?;
    agent.ready().await?;
    // Nobody listens in text mode.
    let _ = started.send(session.with_log(|log| serde_json::to_string(log.header()))?);
    let mut answer = String::new();
    for prompt in prompts {
        answer = agent.prompt(prompt).await?;
    }
    if launch.args.print_thoughts
        && let Some(last) = session.messages().last()
    {
        let thoughts = last.content().iter().filter_map(|block| {
            if let Content::Thinking { thinking, .. } = block { Some(thinking.as_str()) } else { None }
        });
        answer = thoughts.chain([answer.as_str()]).collect::<Vec<_>>().join("\n");
    }
    Ok(answer)
}

/// Shows notices on standard error and, given the session's header, every event on standard output.
async fn report(mut events: Events, header: Option<tokio::sync::oneshot::Receiver<String>>) -> Result<()> {
    let header = if let Some(header) = header { header.await.ok() } else { None };
    let mut stdout = header.as_ref().map(|_| tokio::io::stdout());
    let mut lines = header.map(|header| (header + "\n").into_bytes()).unwrap_or_default();
    while let Some(first) = events.next().await {
        for event in std::iter::once(first).chain(std::iter::from_fn(|| events.try_next())) {
            match &event {
                Event::Notice { level: Level::Warning | Level::Error, message } => exit::complain(message),
                Event::AutoRetryStart { attempt, max_attempts, delay_ms, error_message } => {
                    exit::complain(&format!(
                        "{error_message} Retry {attempt} of {max_attempts} in {:.1} s.",
                        *delay_ms as f64 / 1e3
                    ));
                }
                _ => {}
            }
            if stdout.is_some() && !matches!(event, Event::StateChanged | Event::ModelChanged | Event::CommandsChanged)
            {
                serde_json::to_writer(&mut lines, &event)?;
                lines.push(b'\n');
            }
        }
        if let Some(stdout) = &mut stdout {
            stdout.write_all(&std::mem::take(&mut lines)).await?;
            stdout.flush().await?;
        }
    }
    Ok(())
}
