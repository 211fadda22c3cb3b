//! The terminal modes that we change. The saved state is global so that the panic hook can reach it.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

/// Bracketed paste, reports of focus and colour scheme, and distinct modified keys in kitty's and xterm's way.
pub(super) const ENTER: &str = "\x1b[?2004h\x1b[?1004h\x1b[?2031h\x1b[>1u\x1b[>4;1m";
/// Undoes [`ENTER`], and whatever a half-written frame may have left on.
pub(super) const LEAVE: &str = "\x1b[>4m\x1b[<u\x1b[?2031l\x1b[?1004l\x1b[?2004l\x1b[?2026l\x1b[m\x1b[?7h\x1b[?25h";

fn saved() -> MutexGuard<'static, Option<(File, Termios)>> {
    static SAVED: Mutex<Option<(File, Termios)>> = Mutex::new(None);
    SAVED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn is_raw() -> bool {
    saved().is_some()
}

pub(super) fn enter_raw(device: &File) -> io::Result<()> {
    *saved() = Some((device.try_clone()?, tcgetattr(device)?));
    restore_raw()
}

pub(super) fn restore_raw() -> io::Result<()> {
    let Some((device, original)) = &*saved() else { return Ok(()) };
    let mut raw = original.clone();
    raw.make_raw();
    // Without a flush, so that what was typed ahead is kept.
    Ok(tcsetattr(device, OptionalActions::Now, &raw)?)
}

pub(super) fn leave_raw() {
    if let Some((device, original)) = saved().take() {
        _ = tcsetattr(device, OptionalActions::Now, &original);
    }
}

/// Restores the terminal before the message of a panic on this thread is printed.
pub(super) fn restore_on_panic() {
    let (report, owner) = (std::panic::take_hook(), std::thread::current().id());
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().id() == owner {
            if let Some((device, _)) = saved().as_mut() {
                _ = write!(device, "{LEAVE}\r\n\x1b[J");
            }
            leave_raw();
        }
        report(panic);
    }));
}

/// While this lives, SIGTSTP stops the process, instead of reaching the handler that lets us restore the terminal first.
pub(super) struct DefaultStop(libc::sigaction);

impl DefaultStop {
    pub(super) fn new() -> Self {
        // SAFETY: all zeros is the default action with no flags, and both pointers are valid for the call.
        unsafe {
            let (default, mut handler) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigaction(libc::SIGTSTP, &default, &mut handler);
            Self(handler)
        }
    }
}

impl Drop for DefaultStop {
    fn drop(&mut self) {
        // SAFETY: this puts back the very action that `new` was given by the system.
        unsafe { libc::sigaction(libc::SIGTSTP, &self.0, std::ptr::null_mut()) };
    }
}
