//! Commands that run in the editor's terminals.

use crate::{acp, editor::Editor};
use anyhow::{Context, Result};
use omp_core::ui::{TerminalCommand, TerminalRun};
use std::{collections::BTreeMap, time::Duration};
use tokio_util::sync::CancellationToken;

/// The editor keeps the end of a command's output, up to this size.
const MAX_OUTPUT_BYTES: u64 = 4 << 20;

/// Dropping it releases the terminal, which also ends its command.
struct Lease<'a> {
    editor: &'a Editor,
    id: acp::TerminalId,
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let release = acp::ReleaseTerminalRequest::new(self.editor.session_id.clone(), self.id.clone());
        self.editor.link.connection.send_request(release).detach();
    }
}

fn creation(session_id: acp::SessionId, command: TerminalCommand) -> acp::CreateTerminalRequest {
    let (mut variables, mut args) = (Vec::new(), Vec::<String>::new());
    // The last entry for a name counts.
    for (name, value) in command.env.into_iter().collect::<BTreeMap<_, _>>() {
        match value {
            Some(value) => variables.push(acp::EnvVariable::new(name, value)),
            None => args.extend(["-u".to_owned(), name]),
        }
    }
    let mut program = command.program.to_string_lossy().into_owned();
    // The protocol can set a variable but not remove one.
    if !args.is_empty() {
        args.push(std::mem::replace(&mut program, "env".to_owned()));
    }
    args.extend(command.args);
    acp::CreateTerminalRequest::new(session_id, program)
        .args(args)
        .env(variables)
        .cwd(command.cwd)
        .output_byte_limit(MAX_OUTPUT_BYTES)
}

/// A command that is cancelled or outlasts `timeout` is killed, and has no exit code.
pub async fn run(
    editor: &Editor,
    call_id: &str,
    command: TerminalCommand,
    timeout: Duration,
    cancel: &CancellationToken,
) -> Result<TerminalRun> {
    let session = &editor.session_id;
    let created = editor.request(creation(session.clone(), command)).await;
    let lease = Lease { editor, id: created.context("The editor did not start the command")?.terminal_id };
    editor.show_terminal(call_id, &lease.id);

    let exit = editor.request(acp::WaitForTerminalExitRequest::new(session.clone(), lease.id.clone()));
    let exited = tokio::select! {
        biased;
        exited = exit => Some(exited.context("The editor lost track of the command")?.exit_status),
        () = cancel.cancelled() => None,
        () = tokio::time::sleep(timeout) => None,
    };
    if exited.is_none() {
        let killed = editor.request(acp::KillTerminalRequest::new(session.clone(), lease.id.clone())).await;
        killed.context("The editor did not stop the command")?;
    }

    let printed = editor.request(acp::TerminalOutputRequest::new(session.clone(), lease.id.clone())).await;
    let printed = printed.context("The editor did not return the command's output")?;
    let note = if printed.truncated { "[The editor dropped the start of the output.]\n" } else { "" };
    Ok(TerminalRun {
        output: format!("{note}{}", printed.output).into_bytes(),
        exit_code: exited.and_then(|status| status.exit_code).and_then(|code| i32::try_from(code).ok()),
    })
}
