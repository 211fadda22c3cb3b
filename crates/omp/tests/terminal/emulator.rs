//! omp on a pseudo-terminal whose other end is an emulator.

use omp_testkit::{PATIENCE, Project};
use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};
use rustix::process::{Pid, Signal};
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b[27u";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
const OMP: &str = env!("CARGO_BIN_EXE_omp");

pub fn project() -> Project {
    Project::new(OMP)
}

pub fn open(project: &Project, args: &[&str]) -> Terminal {
    Terminal::start(project, &[&[OMP, "--no-title"], args].concat())
}

/// `script` runs omp as `"$@"`.
pub fn open_in_shell(project: &Project, script: &str) -> Terminal {
    Terminal::start(project, &["bash", "-c", script, "bash", OMP, "--no-title"])
}

struct Display {
    emulator: vt100::Parser,
    written: Vec<u8>,
}

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    child: Mutex<Box<dyn Child + Send + Sync>>,
    display: Arc<Mutex<Display>>,
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

impl Terminal {
    /// Returns once the first frame is there.
    pub fn start(project: &Project, words: &[&str]) -> Self {
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        command.env_clear();
        project.env.iter().for_each(|(name, value)| command.env(name, value));
        command.cwd(&project.dir);
        let pair =
            portable_pty::native_pty_system().openpty(PtySize { rows: 24, cols: 80, ..PtySize::default() }).unwrap();
        let display = Display { emulator: vt100::Parser::new(cells(24), cells(80), 10_000), written: Vec::new() };
        let terminal = Self {
            child: Mutex::new(pair.slave.spawn_command(command).unwrap()),
            keyboard: Arc::new(Mutex::new(pair.master.take_writer().unwrap())),
            display: Arc::new(Mutex::new(display)),
            master: pair.master,
        };
        let (display, keyboard) = (terminal.display.clone(), terminal.keyboard.clone());
        let mut output = terminal.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut chunk) {
                if chunk[..count].windows(3).any(|bytes| bytes == b"\x1b[c") {
                    _ = keyboard.lock().write_all(b"\x1b[?62c");
                }
                let mut display = display.lock();
                display.emulator.process(&chunk[..count]);
                display.written.extend(&chunk[..count]);
            }
        });
        terminal.until(|_| terminal.written().contains("\x1b[?2026l"));
        terminal
    }

    pub fn press(&self, keys: &str) {
        self.keyboard.lock().write_all(keys.as_bytes()).unwrap();
    }

    /// Types a line, and once it shows, presses Enter.
    pub fn send(&self, line: &str) {
        self.press(line);
        self.wait(line);
        // In its unambiguous form, which no text that follows at once can turn into part of a paste.
        self.press("\x1b[13u");
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.display.lock().emulator.screen_mut().set_size(cells(rows), cells(cols));
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        let id = self.child.lock().process_id().unwrap();
        rustix::process::kill_process(Pid::from_raw(id as i32).unwrap(), signal).unwrap();
    }

    /// Signals the job that a shell in this terminal runs.
    pub fn signal_foreground(&self, signal: Signal) {
        let leader = self.master.process_group_leader().unwrap();
        rustix::process::kill_process(Pid::from_raw(leader).unwrap(), signal).unwrap();
    }

    pub fn exit_code(&self) -> u32 {
        self.until(|_| self.child.lock().try_wait().unwrap().is_some());
        self.child.lock().wait().unwrap().exit_code()
    }

    /// Every byte that the terminal has received.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.display.lock().written).into_owned()
    }

    pub fn has_modes_on(&self) -> bool {
        let display = self.display.lock();
        display.emulator.screen().bracketed_paste() || display.emulator.screen().hide_cursor()
    }

    /// The scrollback and the screen.
    pub fn everything(&self) -> String {
        let mut display = self.display.lock();
        let screen = display.emulator.screen_mut();
        screen.set_scrollback(usize::MAX);
        let mut rows = Vec::new();
        for offset in (0..=screen.scrollback()).rev() {
            screen.set_scrollback(offset);
            rows.extend(screen.rows(0, 80).take(if offset == 0 { usize::MAX } else { 1 }));
        }
        rows.iter().map(|row| row.trim_end()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn until(&self, check: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !check(&self.everything()) {
            assert!(Instant::now() < deadline, "still waiting; the terminal shows:\n{}", self.everything());
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub fn wait(&self, text: &str) {
        self.until(|shown| shown.contains(text));
    }

    /// Waits for `text`, and for the status line under a composer that nothing is working above.
    #[track_caller]
    pub fn wait_idle_with(&self, text: &str) {
        self.until(|shown| shown.contains(text) && shown.contains("% of 200") && !shown.contains("Esc to stop"));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.lock().kill();
    }
}
