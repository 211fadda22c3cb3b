//! `--mode rpc`: a host drives the session with JSON lines, in the protocol of Oh My Pi 18.

mod commands;
mod events;
mod frames;
mod host;
mod state;

use crate::{cli::Mode, exit, launch::Launch};
use anyhow::{Result, ensure};
use commands::{Refusal, Server};
use frames::Output;
use host::Host;
use omp_core::lines::{Line, Lines};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use tokio::{sync::mpsc, task::JoinSet};

/// Commands that may wait for their turn, and slow ones that may run at once.
const BACKLOG: usize = 256;
const LAST_WORDS: Duration = Duration::from_secs(2);

pub async fn run(launch: Launch) -> Result<()> {
    ensure!(launch.args.messages.is_empty(), "In RPC mode, prompts and files are sent as commands, not as arguments.");
    let stopped = exit::stopped(launch.args.max_time)?;
    let (output, writer) = Output::to_stdout();
    let mut writer = tokio::spawn(writer);
    let (agent, host) = (launch.agent.clone(), Host::new(output.clone()));
    match launch.args.mode {
        Some(Mode::RpcUi) => agent.attach_ui(host.clone()),
        _ => agent.session().set_ui(host.clone()),
    }
    agent.extensions().set_surface(host.clone());
    // A host can still log in or pick a model when none was asked for.
    match launch.choose_model().await {
        Err(error) if launch.options.model.is_none() => {
            agent.session().notify(omp_core::Level::Warning, format!("{error:#}"))
        }
        chosen => chosen?,
    }
    output.send(&frames::ready()).await;
    let forwarder = tokio::spawn(events::forward(agent.subscribe(), agent.session().clone(), output.clone()));

    let server = Arc::new(Server::new(agent.clone(), host.clone(), output.clone()));
    let (accepted, waiting) = mpsc::channel(BACKLOG);
    let serve = async {
        tokio::try_join!(read_input(&host, accepted), execute(server, waiting))?;
        agent.session().settled().await;
        Ok(())
    };
    let ended = tokio::select! {
        ended = serve => ended,
        stopped = stopped => Err(stopped.into()),
        // The host has stopped reading, which is its way of leaving.
        _ = &mut writer => Ok(()),
    };
    host.hang_up();
    let closed = agent.close().await;
    let drained = async {
        drop(forwarder.await);
        output.finish().await;
    };
    if ended.is_ok() {
        drained.await
    } else {
        drop(tokio::time::timeout(LAST_WORDS, drained).await)
    }
    ended.and(closed)
}

/// Answers to our questions take effect at once; commands wait in line.
async fn read_input(host: &Host, accepted: mpsc::Sender<Result<Value, String>>) -> Result<()> {
    let mut lines = Lines::new(tokio::io::stdin(), frames::MAX_REASSEMBLED_BYTES);
    while let Some(line) = host.leave.run_until_cancelled(lines.next()).await.transpose()?.flatten() {
        let frame = match line {
            Line::TooLong => Err(format!("The frame is larger than {} bytes", frames::MAX_REASSEMBLED_BYTES)),
            Line::Whole(bytes) => match serde_json::from_slice::<Value>(&bytes) {
                Ok(frame) if host.takes(&frame) => continue,
                Ok(frame) if frame.is_object() => Ok(frame),
                Ok(_) => Err("A command is a JSON object with a `type`".to_owned()),
                Err(error) => Err(format!("The line is not JSON: {error}")),
            },
        };
        accepted.send(frame).await?;
    }
    host.hang_up();
    Ok(())
}

/// Runs commands in the order of their arrival. One that takes long goes on beside the next.
async fn execute(server: Arc<Server>, mut waiting: mpsc::Receiver<Result<Value, String>>) -> Result<()> {
    let mut slow = JoinSet::new();
    let starting = server.clone();
    slow.spawn(async move { starting.announce_commands().await });
    while let Some(frame) = waiting.recv().await {
        while slow.try_join_next().is_some() {}
        match frame {
            Err(error) => server.respond(&json!({ "type": "parse" }), Err(Refusal::from(anyhow::anyhow!(error)))).await,
            Ok(_) if slow.len() >= BACKLOG => {
                server
                    .respond(&frame.unwrap_or_default(), Err(anyhow::anyhow!("Too many commands are running").into()))
                    .await
            }
            Ok(frame) => {
                let (server, (yielded, wait)) = (server.clone(), tokio::sync::oneshot::channel::<()>());
                slow.spawn(async move { server.handle(frame, yielded).await });
                // The sender is dropped when the next command may start.
                drop(wait.await);
            }
        }
    }
    slow.join_all().await;
    Ok(())
}
