//! One shell from its start to its exit, and the processes that outlive it.

use super::{Launch, capture::Capture};
use crate::Confine;
use anyhow::{Context, Result};
use omp_core::process::Group;
use parking_lot::Mutex;
use rustix::{io::Errno, process::Signal};
use std::{os::unix::process::ExitStatusExt, process::Stdio, time::Duration};
use tokio::{
    io::AsyncReadExt,
    net::unix::pipe::Receiver,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;

const UPDATE_INTERVAL: Duration = Duration::from_millis(100);
const CHUNK_BYTES: usize = 64 << 10;
/// More than a pipe holds, so that a survivor that keeps printing cannot hold up the result.
const MAX_DRAINED_CHUNKS: usize = 32;
const SURVIVOR_GRACE: Duration = Duration::from_millis(300);
const LONGEST_PROBE_INTERVAL: Duration = Duration::from_secs(30);

pub type OnOutput<'a> = &'a (dyn Fn(&str) + Send + Sync);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(Option<i32>),
    TimedOut(Duration),
    Cancelled,
}

impl Ending {
    pub fn with_code(code: Option<i32>) -> Self {
        code.map_or(Self::Signalled(None), Self::Exited)
    }

    pub fn exit_code(self) -> Option<i32> {
        match self {
            Self::Exited(code) => Some(code),
            Self::Signalled(signal) => signal.map(|signal| 128 + signal),
            Self::TimedOut(_) | Self::Cancelled => None,
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Exited(code) => format!("exited with code {code}"),
            Self::Signalled(Some(signal)) => format!("was ended by signal {signal}"),
            Self::Signalled(None) => "was ended by a signal".to_owned(),
            Self::TimedOut(after) => format!("timed out after {} s and was stopped", after.as_secs()),
            Self::Cancelled => "was cancelled".to_owned(),
        }
    }
}

/// Both output streams of a command, in the order in which it wrote them.
struct Pipe {
    receiver: Receiver,
    buffer: Vec<u8>,
    is_open: bool,
}

impl Pipe {
    /// Moves the next output into `output`. Once the pipe has closed, it never returns.
    async fn pump(&mut self, output: &Mutex<Capture>) {
        if !self.is_open {
            std::future::pending::<()>().await;
        }
        match self.receiver.read(&mut self.buffer).await {
            Ok(0) | Err(_) => self.is_open = false,
            Ok(length) => output.lock().push(&self.buffer[..length]),
        }
    }

    /// Takes what is there now. It asks the kernel, since the runtime may not have heard of the last bytes yet.
    fn drain(&mut self, output: &Mutex<Capture>) {
        for _ in 0..MAX_DRAINED_CHUNKS {
            match rustix::io::read(&self.receiver, &mut self.buffer[..]) {
                Err(error) if error == Errno::AGAIN => return,
                Ok(0) | Err(_) => {
                    self.is_open = false;
                    return;
                }
                Ok(length) => output.lock().push(&self.buffer[..length]),
            }
        }
    }
}

pub struct Process {
    child: tokio::process::Child,
    group: Group,
    pipe: Pipe,
    _script_folder: Option<tempfile::TempDir>,
}

impl Process {
    pub(super) fn start(launch: Launch, confine: Option<&Confine>) -> Result<Self> {
        let mut command = launch.unattended().to_command();
        let (reader, writer) = std::io::pipe().context("Cannot open a pipe")?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        if let Some(confine) = confine {
            confine(&mut command);
        }
        let receiver = Receiver::from_owned_fd(reader.into())?;
        let failure = || format!("Cannot run {}", launch.command.program.display());
        let (child, group) = Group::spawn(command).with_context(failure)?;
        let pipe = Pipe { receiver, buffer: vec![0; CHUNK_BYTES], is_open: true };
        Ok(Self { child, group, pipe, _script_folder: launch.folder })
    }

    /// Collects output until the shell exits, or ends its whole group at the timeout or on cancellation.
    pub async fn follow(
        mut self,
        output: &Mutex<Capture>,
        timeout: Option<Duration>,
        cancel: &CancellationToken,
        on_output: Option<OnOutput<'_>>,
    ) -> (Ending, Option<Survivors>) {
        let (started, limit) = (Instant::now(), timeout.unwrap_or_default());
        let mut update_due: Option<Instant> = None;
        let ending = loop {
            tokio::select! {
                status = self.child.wait() => {
                    let status = status.ok();
                    let signal = status.and_then(|status| status.signal());
                    break status.and_then(|status| status.code()).map_or(Ending::Signalled(signal), Ending::Exited);
                }
                () = self.pipe.pump(output) => {
                    if on_output.is_some() && update_due.is_none() {
                        update_due = Some(Instant::now() + UPDATE_INTERVAL);
                    }
                }
                () = sleep_until(update_due.unwrap_or(started)), if update_due.is_some() => {
                    update_due = None;
                    let tail = output.lock().live_tail();
                    if let Some(on_output) = on_output {
                        on_output(&tail);
                    }
                }
                () = sleep_until(started + limit), if timeout.is_some() => break Ending::TimedOut(limit),
                () = cancel.cancelled() => break Ending::Cancelled,
            }
        };
        if matches!(ending, Ending::TimedOut(_) | Ending::Cancelled) {
            self.group.terminate(&mut self.child).await;
            self.pipe.drain(output);
            return (ending, None);
        }
        self.pipe.drain(output);
        (ending, self.group.if_alive().map(|group| Survivors { group, pipe: self.pipe }))
    }
}

/// What is left of a group once its shell has exited.
pub struct Survivors {
    group: Group,
    pipe: Pipe,
}

impl Survivors {
    pub fn hold_the_pipe(&self) -> bool {
        self.pipe.is_open
    }

    /// Collects their output until they have gone, or ends them when told to stop.
    pub async fn watch(mut self, output: &Mutex<Capture>, stop: &CancellationToken) {
        // They are not our children, so once the pipe has closed only asking tells whether they live.
        let mut interval = Duration::from_millis(20);
        while self.pipe.is_open || self.group.is_alive() {
            let is_quiet = !self.pipe.is_open;
            tokio::select! {
                () = self.pipe.pump(output) => {}
                () = sleep(interval), if is_quiet => interval = (interval * 2).min(LONGEST_PROBE_INTERVAL),
                () = stop.cancelled() => break,
            }
        }
        self.group.signal(Signal::TERM);
        let asked = Instant::now();
        while self.group.is_alive() && asked.elapsed() < SURVIVOR_GRACE {
            sleep(SURVIVOR_GRACE / 30).await;
        }
    }
}
