//! The terminal itself: modes, input and output. All platform code of the interface is here.

mod capabilities;
mod decode;
mod modes;
mod picture;
pub mod sequences;

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use rustix::fs::OFlags;
use rustix::process::Signal;
use tokio::io::unix::AsyncFd;
use tokio::signal::unix::{self as signals, SignalKind};

pub use capabilities::{Capabilities, Graphics, Notifier};
pub use decode::Decoder;
pub use picture::Picture;

use crate::keys::Key;
use crate::theme::Appearance;

/// Output that may wait for a terminal that has stopped reading. Frames stop long before; see [`Terminal::is_behind`].
const MAX_BACKLOG: usize = 32 << 20;
const USUAL_BACKLOG: usize = 64 << 10;
/// How long giving the terminal back waits for it to take more output.
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);

/// A size in cells, at least one each way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub columns: usize,
    pub rows: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    /// Pasted text, with line feeds as line ends.
    Paste(String),
    /// Bytes as they came, while [`Terminal::pass_through`] is on.
    Raw(Vec<u8>),
    Focus(bool),
    Background(Appearance),
    /// The terminal has answered every query that it is going to answer.
    Answered,
    /// The user has switched between a dark and a light colour scheme.
    SchemeChanged,
    Resized,
    /// The output that was waiting has been written.
    CaughtUp,
    /// Another process has asked this one to stop as Ctrl+Z does. Answer with [`Terminal::suspend`].
    StopRequested,
    /// The terminal is gone, or the process was told to end. Holds the number of the signal.
    Ended(i32),
}

/// The controlling terminal in raw mode. Dropping it, or a panic on its thread, restores the terminal.
pub struct Terminal {
    device: AsyncFd<File>,
    decoder: Decoder,
    backlog: VecDeque<u8>,
    raw: bool,
    resized: signals::Signal,
    hung_up: signals::Signal,
    terminated: signals::Signal,
    interrupted: signals::Signal,
    quit: signals::Signal,
    continued: signals::Signal,
    stop_requested: signals::Signal,
    /// Set while another program has the terminal.
    stops_at_once: Option<modes::DefaultStop>,
}

impl Terminal {
    /// Takes over the terminal and asks for its background, without waiting for the answer.
    pub fn open() -> io::Result<Self> {
        // A file description of our own can be non-blocking without disturbing the shell or our children.
        let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits() as i32;
        let open = |path: &OsStr| File::options().read(true).write(true).custom_flags(flags).open(path);
        // By its real name first, because macOS cannot poll /dev/tty.
        let named = rustix::termios::ttyname(io::stdout(), Vec::new()).map_err(io::Error::from);
        let file =
            named.and_then(|name| open(OsStr::from_bytes(name.as_bytes()))).or_else(|_| open("/dev/tty".as_ref()));
        // SAFETY: a `File` owns its descriptor, and this one is never replaced or closed while it is registered.
        let device = unsafe { AsyncFd::register(file?) }?;
        let mut terminal = Self {
            device,
            decoder: Decoder::default(),
            backlog: VecDeque::new(),
            raw: false,
            resized: signals::signal(SignalKind::window_change())?,
            hung_up: signals::signal(SignalKind::hangup())?,
            terminated: signals::signal(SignalKind::terminate())?,
            interrupted: signals::signal(SignalKind::interrupt())?,
            quit: signals::signal(SignalKind::quit())?,
            continued: signals::signal(SignalKind::from_raw(Signal::CONT.as_raw()))?,
            stop_requested: signals::signal(SignalKind::from_raw(Signal::TSTP.as_raw()))?,
            stops_at_once: None,
        };
        modes::restore_on_panic();
        terminal.acquire()?;
        terminal.write(sequences::ASK_BACKGROUND);
        Ok(terminal)
    }

    pub fn size(&self) -> Size {
        let window = rustix::termios::tcgetwinsize(&self.device).ok().filter(|it| it.ws_col > 0 && it.ws_row > 0);
        window.map_or(Size { columns: 80, rows: 24 }, |it| Size { columns: it.ws_col.into(), rows: it.ws_row.into() })
    }

    /// Writes without ever blocking. What the terminal does not take now follows during [`Terminal::next`].
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        if self.backlog.len() < MAX_BACKLOG {
            self.backlog.extend(bytes.as_ref());
        }
        _ = drain(self.device.get_ref(), &mut self.backlog);
    }

    /// Whether output is waiting. Callers skip frames until [`Input::CaughtUp`].
    pub fn is_behind(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Waits for the next input. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Input {
        loop {
            if let Some(input) = self.decoder.pop() {
                if input == Input::SchemeChanged {
                    self.write(sequences::ASK_BACKGROUND);
                }
                return input;
            }
            let deadline = self.decoder.deadline();
            tokio::select! {
                biased;
                _ = self.resized.recv() => return Input::Resized,
                _ = self.hung_up.recv() => return Input::Ended(Signal::HUP.as_raw()),
                _ = self.terminated.recv() => return Input::Ended(Signal::TERM.as_raw()),
                _ = self.interrupted.recv() => return Input::Ended(Signal::INT.as_raw()),
                _ = self.quit.recv() => return Input::Ended(Signal::QUIT.as_raw()),
                _ = self.stop_requested.recv() => return Input::StopRequested,
                // A shell resets the terminal while a job is stopped.
                _ = self.continued.recv() => drop(modes::restore_raw()),
                Ok(mut ready) = self.device.readable() => {
                    let mut bytes = [0; 4096];
                    match ready.try_io(|device| device.get_ref().read(&mut bytes)) {
                        Ok(Ok(0) | Err(_)) => return Input::Ended(Signal::HUP.as_raw()),
                        Ok(Ok(count)) if self.raw => return Input::Raw(bytes[..count].to_vec()),
                        Ok(Ok(count)) => self.decoder.feed(&bytes[..count], Instant::now()),
                        Err(_would_block) => {}
                    }
                }
                Ok(mut ready) = self.device.writable(), if !self.backlog.is_empty() => {
                    if ready.try_io(|device| drain(device.get_ref(), &mut self.backlog)).is_ok() {
                        return Input::CaughtUp;
                    }
                }
                () = async { tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now).into()).await },
                    if deadline.is_some() => self.decoder.expire(),
            }
        }
    }

    /// Hands on input undecoded and in the plain encoding, for a program that runs in a pseudo-terminal.
    pub fn pass_through(&mut self, on: bool) {
        if std::mem::replace(&mut self.raw, on) != on {
            self.write(if on { modes::LEAVE } else { modes::ENTER });
        }
    }

    /// Restores the terminal for another program, until [`Terminal::acquire`].
    pub fn release(&mut self) {
        self.write(modes::LEAVE);
        while drain(self.device.get_ref(), &mut self.backlog).is_err() && self.takes_output() {}
        modes::leave_raw();
        self.stops_at_once.get_or_insert_with(modes::DefaultStop::new);
    }

    pub fn acquire(&mut self) -> io::Result<()> {
        self.stops_at_once = None;
        modes::enter_raw(self.device.get_ref())?;
        self.write(modes::ENTER);
        Ok(())
    }

    /// Lends the terminal to `program`, such as an editor. Ctrl+C in that time is meant for it, not for us.
    pub async fn lend<T>(&mut self, program: impl Future<Output = T>) -> io::Result<T> {
        self.release();
        let outcome = program.await;
        self.interrupted = signals::signal(SignalKind::interrupt())?;
        self.quit = signals::signal(SignalKind::quit())?;
        self.acquire().map(|()| outcome)
    }

    /// Stops the job as Ctrl+Z does in a shell, and returns when it is continued.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.release();
        rustix::process::kill_current_process_group(Signal::TSTP)?;
        self.acquire()
    }

    fn takes_output(&self) -> bool {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let patience = Timespec::try_from(FLUSH_PATIENCE).ok();
        poll(&mut [PollFd::new(&self.device, PollFlags::OUT)], patience.as_ref()).is_ok_and(|ready| ready > 0)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if modes::is_raw() {
            self.release();
        }
        // Nobody listens for the signal any more.
        std::mem::forget(self.stops_at_once.take());
    }
}

/// Writes as much of `backlog` as the terminal takes. The only error is that it would block.
fn drain(mut device: &File, backlog: &mut VecDeque<u8>) -> io::Result<()> {
    while !backlog.is_empty() {
        match device.write(backlog.as_slices().0) {
            Ok(count) => drop(backlog.drain(..count)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Err(error),
            // The terminal is gone, which the next read reports.
            Err(_) => backlog.clear(),
        }
    }
    // One burst of output would otherwise keep its megabytes for as long as omp runs.
    backlog.shrink_to(USUAL_BACKLOG);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_of_output_leaves_no_large_buffer_behind() {
        let mut backlog = VecDeque::from(vec![b'x'; 4 << 20]);
        drain(&File::options().write(true).open("/dev/null").unwrap(), &mut backlog).unwrap();
        assert!(backlog.is_empty() && backlog.capacity() < 1 << 20);
    }
}
