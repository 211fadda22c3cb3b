//! Commands that need a terminal. Each gets an emulated one inside the live region, so the user can type into it while
//! its escape sequences never reach the real terminal.

use super::dialog::Dialog;
use super::remote::Remote;
use anyhow::{Context, Result};
use omp_core::process::Group;
use omp_core::ui::{TerminalCommand, TerminalRun};
use omp_tui::widgets::hints;
use omp_tui::{Frame, Layout, Line, Style, Token};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use std::num::NonZeroU16;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use tokio::io::{Interest, unix::AsyncFd};
use tokio::sync::{mpsc, oneshot};

/// Ctrl+], as in telnet. Every other key belongs to the program.
const STOP: u8 = 0x1d;
/// The end of the output is kept, up to twice this.
const KEPT_OUTPUT: usize = 1 << 20;

/// The dialog's side of a running program.
pub struct View {
    master: Arc<AsyncFd<OwnedFd>>,
    emulator: Arc<Mutex<vt100::Parser>>,
    typed: mpsc::Sender<Vec<u8>>,
    /// The program starts once it is on the screen, and so knows its size.
    shown: Option<oneshot::Sender<()>>,
}

impl View {
    pub fn has_ended(&self) -> bool {
        self.typed.is_closed()
    }

    pub fn send(&self, bytes: &[u8]) {
        let bytes = match bytes {
            [0x1b, b'[', arrow @ b'A'..=b'D'] if self.emulator.lock().screen().application_cursor() => {
                &[0x1b, b'O', *arrow]
            }
            bytes => bytes,
        };
        // A program that reads nothing loses what is typed, as it would on a real terminal.
        _ = self.typed.try_send(bytes.to_vec());
    }

    pub fn render(&mut self, layout: Layout, height: usize) -> Frame {
        let mut emulator = self.emulator.lock();
        let size = [height.saturating_sub(2), layout.width].map(|cells| cells.clamp(2, 1000) as u16);
        let [rows, columns] = size.map(|cells| NonZeroU16::new(cells).unwrap_or(NonZeroU16::MIN));
        if emulator.screen().size() != (rows, columns) || self.shown.is_some() {
            emulator.screen_mut().set_size(rows, columns);
            let window = rustix::termios::Winsize { ws_row: size[0], ws_col: size[1], ws_xpixel: 0, ws_ypixel: 0 };
            _ = rustix::termios::tcsetwinsize(&self.master, window);
            _ = self.shown.take().map(|shown| shown.send(()));
        }
        let screen = emulator.screen();
        let (cursor_row, cursor_column) = screen.cursor_position();
        let mut lines: Vec<_> = (0..size[0]).map(|row| line(screen, row, size[1])).collect();
        let used = lines.iter().rposition(|line| !line.is_empty()).unwrap_or(0).max(cursor_row.into());
        lines.truncate(used + 1);
        let mut frame =
            Frame { rows: vec![Line::new(layout.symbols.rule(layout.width), Token::BashMode)], cursor: None };
        let cursor = (!screen.hide_cursor()).then_some((cursor_row.into(), cursor_column.into()));
        frame.append(Frame { rows: lines, cursor });
        frame.rows.push(hints(["Keys go to the command", "Ctrl+] to stop it"].map(|it| Some(it.to_owned())), layout));
        frame
    }
}

fn line(screen: &vt100::Screen, row: u16, columns: u16) -> Line {
    const COLOURS: [Token; 6] =
        [Token::Error, Token::Success, Token::Warning, Token::Accent, Token::SyntaxKeyword, Token::MdCode];
    let mut cells: Vec<_> = (0..columns).filter_map(|column| screen.cell(row, column)).collect();
    cells.truncate(cells.iter().rposition(|cell| cell.has_contents()).map_or(0, |last| last + 1));
    cells.into_iter().filter(|cell| !cell.is_wide_continuation()).fold(Line::default(), |line, cell| {
        let mut style = match cell.fgcolor() {
            vt100::Color::Idx(index @ (1..=6 | 9..=14)) => COLOURS[usize::from(index % 8 - 1)].into(),
            _ => Style::PLAIN,
        };
        style = if cell.bold() { style.bold() } else { style };
        style = if cell.inverse() { style.reverse() } else { style };
        style = if cell.bgcolor() == vt100::Color::Default { style } else { style.on(Token::SelectedBg) };
        line.with(if cell.has_contents() { cell.contents() } else { " " }, style)
    })
}

pub async fn run(command: TerminalCommand, remote: &Remote) -> Result<TerminalRun> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
    rustix::fs::fcntl_setfl(&master, OFlags::NONBLOCK)?;
    pty::grantpt(&master).and_then(|()| pty::unlockpt(&master))?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let slave = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
    // SAFETY: an `OwnedFd` stays open, and the same, for as long as it is registered.
    let master = Arc::new(unsafe { AsyncFd::register(master) }.map_err(std::io::Error::from)?);
    let emulator = Arc::new(Mutex::new(vt100::Parser::default()));
    let ((typed, mut keys), (shown, on_screen)) = (mpsc::channel::<Vec<u8>>(64), oneshot::channel());
    let view = View { master: master.clone(), emulator: emulator.clone(), typed, shown: Some(shown) };

    let session = async move {
        on_screen.await?;
        let (mut child, group) = spawn(&command, &slave)?;
        let (mut output, mut chunk) = (Vec::new(), [0; 8192]);
        let status = loop {
            let read = master.async_io(Interest::READABLE, |master| Ok(rustix::io::read(master, &mut chunk)?));
            tokio::select! {
                Ok(count @ 1..) = read => {
                    emulator.lock().process(&chunk[..count]);
                    output.extend(&chunk[..count]);
                    if output.len() > 2 * KEPT_OUTPUT {
                        output.drain(..KEPT_OUTPUT);
                    }
                    remote.redraw();
                }
                Some(bytes) = keys.recv() => match bytes[..] {
                    [STOP] => group.iter().for_each(|group| group.signal(rustix::process::Signal::KILL)),
                    _ => _ = rustix::io::write(&master, &bytes),
                },
                status = child.wait() => break status?,
            }
        };
        drop((group, slave));
        while let Ok(count @ 1..) = rustix::io::read(&master, &mut chunk)
            && output.len() < 3 * KEPT_OUTPUT
        {
            output.extend(&chunk[..count]);
        }
        Ok(TerminalRun { output, exit_code: status.code() })
    };
    remote.present(Dialog::Program(view), session).await
}

fn spawn(command: &TerminalCommand, terminal: &OwnedFd) -> Result<(tokio::process::Child, Option<Group>)> {
    let mut child = tokio::process::Command::from(command.to_command());
    child.env("TERM", "xterm-256color");
    child.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal.try_clone()?);
    let take_terminal = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: both calls are async-signal-safe and touch no memory.
    unsafe { child.pre_exec(take_terminal) };
    let child = child.spawn().with_context(|| format!("Cannot run {}", command.program.display()))?;
    let group = child.id().and_then(Group::adopt);
    Ok((child, group))
}
