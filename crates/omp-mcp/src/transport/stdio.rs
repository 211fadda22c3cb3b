//! A server that is a child process.

use crate::{MAX_FRAME_BYTES, values::Values};
use anyhow::{Context, Result};
use omp_core::{
    lines::{Line, Lines},
    process::Group,
    text,
};
use rmcp::{RoleClient, transport::async_rw::AsyncRwTransport};
use std::{
    collections::BTreeMap,
    process::{Command, Stdio},
    time::Duration,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream},
    process::{Child, ChildStderr, ChildStdin, ChildStdout},
    task::JoinHandle,
    time::timeout,
};

const TAIL_BYTES: usize = 600;
/// How long a server has to end by itself once its input is closed.
const GRACE: Duration = Duration::from_millis(200);

pub type Pipes = AsyncRwTransport<RoleClient, DuplexStream, ChildStdin>;

/// Dropping it kills the server and everything that the server started.
pub struct Process {
    child: Child,
    group: Group,
    last_words: JoinHandle<Vec<u8>>,
}

fn is_provider_key(name: &str) -> bool {
    name.ends_with("_API_KEY")
        || name.ends_with("_OAUTH_TOKEN")
        || ["ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "COPILOT_GITHUB_TOKEN"].contains(&name)
}

async fn tail_of(mut stderr: ChildStderr) -> Vec<u8> {
    let (mut tail, mut buffer) = (Vec::new(), vec![0; 8192]);
    while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
        tail.extend_from_slice(&buffer[..read]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    }
    tail
}

/// The server's frames without broken characters, for one of which the library would drop a whole answer. A frame that
/// is too large ends the connection.
fn mended(stdout: ChildStdout) -> DuplexStream {
    let ((frames, mut sink), mut lines) = (tokio::io::duplex(64 << 10), Lines::new(stdout, MAX_FRAME_BYTES));
    tokio::spawn(async move {
        while let Ok(Some(Line::Whole(line))) = lines.next().await
            && sink.write_all((String::from_utf8_lossy(&line) + "\n").as_bytes()).await.is_ok()
        {}
    });
    frames
}

impl Process {
    pub async fn start(
        values: Values<'_>,
        program: &str,
        args: &[String],
        variables: &BTreeMap<String, String>,
        cwd: Option<&str>,
    ) -> Result<(Self, Pipes)> {
        let (config, env) = (values.config, &values.config.env);
        let cwd = config.paths.resolve(&config.cwd, &values.expand(cwd.unwrap_or(".")));
        let program = values.expand(program);
        let mut command = if program.contains('/') {
            Command::new(config.paths.resolve(&cwd, &program))
        } else {
            Command::new(&program)
        };
        command.args(args.iter().map(|arg| values.expand(arg))).current_dir(&cwd).env_clear();
        command.envs(env.all().filter(|(name, value)| env.real(name) == Some(*value) && !is_provider_key(name)));
        for (name, written) in variables {
            let value = values.resolve(written).await.with_context(|| format!("`{name}` has no value"))?;
            command.env(name, value);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) =
            Group::spawn(command).with_context(|| format!("cannot run `{program}` in {}", cwd.display()))?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let ((stdout, stdin), stderr) = pipes.expect("all three were piped");
        let pipes = AsyncRwTransport::new_client(mended(stdout), stdin);
        Ok((Self { child, group, last_words: tokio::spawn(tail_of(stderr)) }, pipes))
    }

    /// Ends the server, whose input is closed already, and says how it ended and what it last wrote to stderr.
    pub async fn end(self) -> String {
        let Self { mut child, group, last_words } = self;
        let status = timeout(GRACE, child.wait()).await.ok().and_then(Result::ok);
        group.terminate(&mut child).await;
        let said = timeout(GRACE, last_words).await.ok().and_then(Result::ok).unwrap_or_default();
        let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
        match text::one_line(&String::from_utf8_lossy(&said), TAIL_BYTES) {
            said if said.is_empty() => status,
            said => format!("{status}; it wrote: {said}"),
        }
    }
}
