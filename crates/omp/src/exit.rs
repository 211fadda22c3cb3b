//! How a run ends, and the exit code for each way.

use anyhow::Result;
use std::{fmt, io::Write, time::Duration};
use tokio::signal::unix::{SignalKind, signal};

pub const FAILURE: i32 = 1;
pub const USAGE: i32 = 2;
/// As `timeout` has it.
const TIMED_OUT: i32 = 124;
const SIGNAL_BASE: i32 = 128;

/// An end that was forced from outside.
#[derive(Clone, Copy, Debug)]
pub enum Stopped {
    Signal(i32),
    OutOfTime(Duration),
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signal(number) => write!(f, "Stopped by signal {number}."),
            Self::OutOfTime(limit) => write!(f, "Stopped after {limit:?}, the limit of --max-time."),
        }
    }
}

impl std::error::Error for Stopped {}

/// Starts listening for SIGINT, SIGTERM and SIGHUP. The future ends with the first of them, or when `limit` has passed.
pub fn stopped(limit: Option<Duration>) -> Result<impl Future<Output = Stopped>> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let mut signals = kinds.into_iter().map(|kind| Ok((kind, signal(kind)?))).collect::<Result<Vec<_>>>()?;
    let mut deadline = limit.map(|limit| (limit, Box::pin(tokio::time::sleep(limit))));
    Ok(std::future::poll_fn(move |context| {
        let signalled =
            signals.iter_mut().find_map(|(kind, signal)| signal.poll_recv(context).is_ready().then_some(*kind));
        let expired =
            deadline.as_mut().and_then(|(limit, sleep)| sleep.as_mut().poll(context).is_ready().then_some(*limit));
        let stopped = signalled.map(|kind| Stopped::Signal(kind.as_raw_value())).or(expired.map(Stopped::OutOfTime));
        stopped.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
    }))
}

/// Text from a model, a file or a server, made unable to drive the terminal.
pub fn inert(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "")
}

/// Writes a line to standard error, which may be closed.
pub fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "omp: {}", inert(message));
}

/// Writes a line to standard output. Unlike `println!`, it fails quietly when the reader has gone.
pub fn say(text: impl AsRef<str>) -> Result<()> {
    use std::io::IsTerminal;
    let (mut stdout, text) = (std::io::stdout().lock(), text.as_ref());
    let text = text.strip_suffix('\n').unwrap_or(text);
    if stdout.is_terminal() {
        writeln!(stdout, "{}", inert(text))?
    } else {
        writeln!(stdout, "{text}")?
    }
    Ok(stdout.flush()?)
}

/// Says what went wrong, if anything did, and returns the exit code.
pub fn report(ended: Result<()>) -> i32 {
    let Err(error) = ended else { return 0 };
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return SIGNAL_BASE + SignalKind::pipe().as_raw_value();
    }
    if let Some(Stopped::Signal(number)) = error.downcast_ref() {
        return SIGNAL_BASE + number;
    }
    complain(&format!("{error:#}"));
    if error.is::<Stopped>() { TIMED_OUT } else { FAILURE }
}
