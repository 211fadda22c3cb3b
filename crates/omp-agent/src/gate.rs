//! The one way to a tool: secrets are put back, hooks judge the call, it runs, and its result is masked and bounded.
//!
//! Code that calls a tool, such as a kernel, gets the result whole and unmasked; what that code returns is masked.

use crate::{Call, Delivery, Session, registry::DISPATCHER};
use anyhow::{Context, Result, anyhow, bail};
use futures_util::{FutureExt, StreamExt, stream::FuturesOrdered};
use omp_core::{
    Content, Event, Message, Tool, ToolCall, ToolContext, ToolOutput, ToolResult,
    id::now_ms,
    settings::{INTERRUPT_MODE, SPILL_THRESHOLD},
    text,
    tool::ToolHost,
};
use serde_json::Value;
use std::{io::Write, panic::AssertUnwindSafe, sync::Arc, time::Duration};
use tokio_util::sync::CancellationToken;

/// How long a cancelled tool has to return what it has.
const GRACE: Duration = Duration::from_secs(1);
const MAX_PARALLEL_CALLS: usize = 32;
/// Room for the notes that tools add to a result which they have already cut to size.
const NOTE_BYTES: usize = 2048;
const MIN_RESULT_BYTES: usize = 600;

/// Runs a reply's calls and logs their results in order. Calls run together, but one that changes files runs alone.
pub(crate) async fn run_calls(session: &Session, calls: &[&ToolCall], cancel: &CancellationToken) -> Vec<Arc<Message>> {
    let limit = result_limit(session, calls.len());
    let runs_alone = |call: &ToolCall| {
        let (name, args) = unwrap_dispatch(call);
        session
            .find_tool(&name)
            .is_some_and(|tool| tool.runs_alone() || !tool.access(&args, session.workspace()).writes.is_empty())
    };
    let mut results = Vec::with_capacity(calls.len());
    for together in
        calls.chunk_by(|a, b| !runs_alone(a) && !runs_alone(b)).flat_map(|group| group.chunks(MAX_PARALLEL_CALLS))
    {
        let overtaken = !results.is_empty() && is_steered(session);
        let mut running: FuturesOrdered<_> =
            together.iter().map(|call| run_call(session, call, limit, overtaken, cancel)).collect();
        while let Some(result) = running.next().await {
            results.push(session.add_message(Message::ToolResult(result)).1);
        }
    }
    results
}

fn is_steered(session: &Session) -> bool {
    session.queued().iter().any(|(delivery, _)| *delivery == Delivery::Steer)
        && session.config().settings.get(&INTERRUPT_MODE) == "immediate"
}

/// The bytes that one result may have, so that a turn's results together fill well under half of the window.
fn result_limit(session: &Session, calls: usize) -> usize {
    let single = session.config().settings.get(&SPILL_THRESHOLD).max(1) * 1024;
    let turn = (session.model_facts().context_window as usize * 3 / 2).min(single * 6);
    (single + NOTE_BYTES).min(turn / calls.max(1)).max(MIN_RESULT_BYTES)
}

pub(crate) fn unwrap_dispatch(call: &ToolCall) -> (String, Value) {
    dispatched(&call.name, &call.arguments)
}

/// The tool and arguments that a call means, whether it names them itself or through the dispatcher.
pub fn dispatched(tool: &str, arguments: &Value) -> (String, Value) {
    let (Some(name), DISPATCHER) = (arguments["name"].as_str(), tool) else {
        return (tool.to_owned(), arguments.clone());
    };
    let args = match &arguments["args"] {
        Value::String(json) => serde_json::from_str(json).unwrap_or_else(|_| json.as_str().into()),
        // Some models put the arguments beside the name.
        Value::Null => {
            let mut fields = arguments.as_object().cloned().unwrap_or_default();
            fields.retain(|key, _| key != "name" && key != "args");
            if fields.is_empty() {
                return (DISPATCHER.to_owned(), arguments.clone());
            }
            fields.into()
        }
        args => args.clone(),
    };
    (name.to_owned(), args)
}

async fn run_call(
    session: &Session,
    call: &ToolCall,
    limit: usize,
    overtaken: bool,
    cancel: &CancellationToken,
) -> ToolResult {
    let (name, args) = unwrap_dispatch(call);
    let tool_name = session.find_tool(&name).map_or(name, |tool| tool.name().to_owned());
    let tool_call_id = call.id.clone();
    session.emit(Event::ToolExecutionStart {
        tool_call_id: tool_call_id.clone(),
        tool_name: tool_name.clone(),
        args: args.clone(),
    });
    let mut output = match &call.fault {
        Some(fault) => ToolOutput::error(format!("The call did not run: {fault}")),
        None if overtaken => ToolOutput::error(
            "The call did not run, because the user has sent a message. Repeat it if it still applies.",
        ),
        None if tool_name == DISPATCHER => {
            ToolOutput::text(session.look_up_tool(args["name"].as_str().unwrap_or_default()))
        }
        None => pass(session, &call.id, find(session, &tool_name), args, cancel).await,
    };
    mask(session, &mut output);
    bound(session, &tool_name, &mut output, limit);
    let ToolOutput { content, details, is_error, .. } = output.clone();
    session.emit(Event::ToolExecutionEnd { tool_call_id: tool_call_id.clone(), tool_name, result: output, is_error });
    ToolResult { tool_call_id, tool_name: call.name.clone(), content, details, is_error, timestamp: now_ms() }
}

pub(crate) fn mask(session: &Session, output: &mut ToolOutput) {
    let secrets = &session.config().secrets;
    secrets.mask_content(&mut output.content);
    secrets.mask_json(&mut output.details);
}

pub(crate) fn find(session: &Session, name: &str) -> Result<Arc<dyn Tool>> {
    session.find_tool(name).with_context(|| {
        let offered: Vec<_> = session.tool_specs().iter().map(|spec| spec.name.clone()).collect();
        format!("There is no tool `{name}` here. The tools are: {}.", offered.join(", "))
    })
}

/// Takes one call through the hooks and runs it. Whatever goes wrong becomes an error result.
pub(crate) async fn pass(
    session: &Session,
    id: &str,
    tool: Result<Arc<dyn Tool>>,
    args: Value,
    cancel: &CancellationToken,
) -> ToolOutput {
    let passed = AssertUnwindSafe(async { try_pass(session, id, tool?, args, cancel).await }).catch_unwind().await;
    let passed = passed.unwrap_or_else(|_| Err(anyhow!("The tool crashed. This is a fault in omp; try another way.")));
    passed.unwrap_or_else(|error| ToolOutput::error(format!("{error:#}")))
}

async fn try_pass(
    session: &Session,
    id: &str,
    tool: Arc<dyn Tool>,
    mut args: Value,
    cancel: &CancellationToken,
) -> Result<ToolOutput> {
    if !args.is_object() {
        bail!("The arguments of `{}` must be a JSON object.", tool.name());
    }
    session.config().secrets.restore(&mut args)?;
    let mut call = Call { context: context(session, id, tool.name(), cancel), tool, args };
    let hooks = session.hooks();
    let admission = async {
        for hook in hooks.iter() {
            hook.before_tool(session, &mut call).await?;
        }
        let access = call.tool.access(&call.args, session.workspace());
        for hook in hooks.iter() {
            hook.admit_tool(session, &call, &access).await?;
        }
        anyhow::Ok(access)
    };
    let access =
        cancel.run_until_cancelled(admission).await.context("The user interrupted; the call did not run.")??;
    let abandoned = async {
        cancel.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    let mut output = tokio::select! {
        biased;
        ran = call.tool.run(call.args.clone(), &call.context) => ran.unwrap_or_else(|error| ToolOutput::error(format!("{error:#}"))),
        () = abandoned => ToolOutput::error("The user interrupted the call; it may have done part of its work."),
    };
    for hook in hooks.iter() {
        hook.after_tool(session, &call, &access, &mut output).await;
    }
    Ok(output)
}

fn context(session: &Session, id: &str, name: &str, cancel: &CancellationToken) -> ToolContext {
    let (shared, tool_call_id, tool_name) = (session.shared(), id.to_owned(), name.to_owned());
    let update = move |mut partial_result: ToolOutput| {
        // Each update replaces the last, so a reader that lags loses nothing by missing one.
        if !shared.is_congested() {
            mask(&shared, &mut partial_result);
            let (tool_call_id, tool_name) = (tool_call_id.clone(), tool_name.clone());
            shared.emit(Event::ToolExecutionUpdate { tool_call_id, tool_name, partial_result });
        }
    };
    ToolContext {
        call_id: id.to_owned(),
        workspace: session.workspace().clone(),
        host: session.shared() as Arc<dyn ToolHost>,
        cancel: cancel.clone(),
        update: Arc::new(update),
    }
}

/// Cuts the middle out of a result past `limit`, and keeps the whole as an artifact.
fn bound(session: &Session, tool: &str, output: &mut ToolOutput, limit: usize) {
    if output.content.iter().filter_map(Content::as_text).map(str::len).sum::<usize>() <= limit {
        return;
    }
    let whole = omp_core::message::text_of(&output.content);
    output.content.retain(|block| block.as_text().is_none());
    output.content.insert(0, Content::text(spill(session, tool, &whole, limit)));
}

/// The two ends of `whole` in about `limit` bytes, and where to find the rest.
pub(crate) fn spill(session: &Session, kind: &str, whole: &str, limit: usize) -> String {
    let kept = session.workspace().artifacts.create(kind).and_then(|(url, mut file)| {
        file.write_all(whole.as_bytes())?;
        Ok(url)
    });
    let note = match kept {
        Ok(url) => format!("[Cut to fit. Read {url} with a line range for the rest.]"),
        Err(error) => format!("[Cut to fit. The rest could not be kept: {error:#}]"),
    };
    format!("{}\n{note}", text::elide(whole, limit.saturating_sub(MIN_RESULT_BYTES / 4)))
}
