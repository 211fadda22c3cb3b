//! The state of the interface, and the loop that feeds it.

use super::activity::Activity;
use super::composer::Composer;
use super::dialog::Dialog;
use super::dictation::Dictation;
use super::look::{self, Look};
use super::remote::{Job, Remote};
use super::status::{self, Status};
use super::surface::Panels;
use super::transcript::Transcript;
use crate::exit::Stopped;
use anyhow::{Context, Result};
use omp_core::{Config, Event, Level};
use omp_sdk::{Agent, Delivery, Events, Prompt, Session};
use omp_tui::keys::{Action, Keymap};
use omp_tui::terminal::{Capabilities, Input, sequences};
use omp_tui::{Screen, Terminal, Theme};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// Frames for the session's events are at least this far apart. Keys are answered at once.
const FRAME_GAP: Duration = Duration::from_millis(33);
/// Between two returns of free memory to the system while the user types.
const RELEASE_GAP: Duration = Duration::from_millis(500);
/// How long rows stay out of the scrollback while the terminal's background, and so the theme, is unknown.
const BACKGROUND_PATIENCE: Duration = Duration::from_millis(300);

pub struct App {
    pub agent: Agent,
    pub session: Arc<Session>,
    pub config: Arc<Config>,
    pub remote: Remote,
    pub terminal: Terminal,
    pub capabilities: Capabilities,
    pub keymap: Keymap,
    pub transcript: Transcript,
    pub composer: Composer,
    /// Only the first is shown.
    pub dialogs: Vec<Dialog>,
    pub panels: Panels,
    pub dictation: Option<Dictation>,
    /// The theme that an extension has chosen for this run.
    pub given_theme: Option<String>,
    /// The event that an extension is drawing.
    pub held: Option<Event>,
    pub activity: Activity,
    pub status: Status,
    /// Whether the session has changed since `status` was read from it.
    pub status_stale: bool,
    /// A short-lived line in the place of the status, and when it goes.
    pub flash: Option<(String, Instant)>,
    /// The last key's action, for those that mean something else when pressed twice.
    pub last_action: Option<(Action, Instant)>,
    /// When the draft was last typed into.
    pub typed_at: Option<Instant>,
    /// Stops the commands that the user started with `!`.
    pub own_commands: CancellationToken,
    /// When the project's files were last listed for completion.
    pub indexed_at: Option<Instant>,
    /// What was submitted while the session is still getting ready; `None` once it is.
    pub early: Option<Vec<(Delivery, Prompt)>>,
    pub ended: Option<Result<()>>,
    frame_due: Option<Instant>,
    last_frame: Instant,
    last_release: Instant,
    /// After a resize nothing is drawn until this time, when the size is read.
    resize_settles: Option<Instant>,
    reported: Vec<String>,
}

impl App {
    pub fn new(agent: Agent, remote: Remote) -> Result<Self> {
        let session = agent.session().clone();
        let config = session.config().clone();
        let mut terminal = Terminal::open().context("Cannot use the terminal; `omp -p` works without one")?;
        terminal.write(sequences::SAVE_TITLE);
        let capabilities = Capabilities::detect(|name| config.env.real(name).map(str::to_owned));
        let mut screen = Screen::new(terminal.size(), Theme::default_for(capabilities.appearance), &capabilities);
        screen.hold(true);
        let (look, keymap) = (Look::apply(&agent, &capabilities, None, &mut screen), look::load_keymap(&config));
        let app = Self {
            transcript: Transcript::new(screen, look, keymap.hint(Action::ExpandTools, "to expand")),
            composer: Composer::new(config.clone()),
            status: Status::new(&config),
            dialogs: Vec::new(),
            panels: Panels::default(),
            dictation: None,
            given_theme: None,
            held: None,
            activity: Activity::default(),
            status_stale: true,
            flash: None,
            last_action: None,
            typed_at: None,
            own_commands: CancellationToken::new(),
            indexed_at: None,
            early: Some(Vec::new()),
            ended: None,
            frame_due: Some(Instant::now()),
            last_frame: Instant::now(),
            last_release: Instant::now(),
            resize_settles: None,
            reported: Vec::new(),
            agent,
            remote,
            session,
            config,
            terminal,
            capabilities,
            keymap,
        };
        app.spawn(tokio::time::sleep(BACKGROUND_PATIENCE), |app, ()| {
            app.transcript.screen.hold(false);
            app.check_git();
        });
        Ok(app)
    }

    /// Runs until the user leaves or the terminal goes.
    pub async fn run(&mut self, events: &mut Events, jobs: &mut mpsc::UnboundedReceiver<Job>) -> Result<()> {
        let mut timer = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
        loop {
            if let Some(ended) = self.ended.take() {
                return ended;
            }
            let due = self
                .resize_settles
                .or(self.frame_due)
                .filter(|_| !self.terminal.is_behind())
                .map(tokio::time::Instant::from);
            if let Some(due) = due.filter(|&due| due != timer.deadline()) {
                timer.as_mut().reset(due);
            }
            tokio::select! {
                biased;
                input = self.terminal.next() => {
                    self.input(input).await?;
                    self.draw_by(Instant::now());
                }
                () = &mut timer, if due.is_some() => self.frame(),
                // Events go before jobs, so that a call is on the screen before the question about it.
                event = events.next(), if self.held.is_none() => {
                    match event {
                        Some(event) => self.receive(event),
                        None => self.ended = Some(Ok(())),
                    }
                    self.draw_by(self.last_frame + if self.activity.is_streaming() { FRAME_GAP } else { FRAME_GAP / 8 });
                    tokio::task::consume_budget().await;
                }
                Some(job) = jobs.recv() => {
                    job(self);
                    self.draw_by(self.last_frame + FRAME_GAP / 2);
                }
            }
        }
    }

    /// Has a frame drawn no later than `time`.
    pub fn draw_by(&mut self, time: Instant) {
        self.frame_due = Some(self.frame_due.map_or(time, |due| due.min(time)));
    }

    fn frame(&mut self) {
        (self.frame_due, self.last_frame) = (None, Instant::now());
        self.apply_resize();
        // A change of theme reads the same files again, and would repeat what is wrong with them.
        for warning in self.config.take_warnings() {
            if !self.reported.contains(&warning) {
                self.transcript.notice(Level::Warning, &warning);
                self.reported.push(warning);
            }
        }
        let was_busy = self.activity.since.is_some();
        self.draw();
        if self.activity.since.is_none() && (was_busy || self.last_release.elapsed() > RELEASE_GAP) {
            crate::heap::release();
            self.last_release = Instant::now();
        }
    }

    fn apply_resize(&mut self) {
        if self.resize_settles.take().is_some() {
            self.read_size();
        }
    }

    pub fn read_size(&mut self) {
        self.transcript.screen.resize(self.terminal.size());
        self.publish_look();
    }

    pub fn suspend(&mut self) -> Result<()> {
        self.clear_live_region();
        self.terminal.suspend()?;
        self.read_size();
        Ok(())
    }

    async fn input(&mut self, input: Input) -> Result<()> {
        match input {
            Input::Key(key) => self.key(key).await?,
            Input::Paste(text) => self.paste(&text),
            Input::Raw(bytes) => {
                if let Some(Dialog::Program(view)) = self.dialogs.first() {
                    view.send(&bytes);
                }
            }
            Input::Focus(focused) => {
                self.activity.focused = Some(focused);
                if focused {
                    self.check_git();
                }
            }
            Input::Background(appearance) if appearance != self.capabilities.appearance => {
                self.capabilities.appearance = appearance;
                self.restyle(None);
            }
            Input::Answered => self.transcript.screen.hold(false),
            Input::Resized => self.resize_settles = Some(Instant::now() + self.capabilities.resize_lag),
            Input::StopRequested => self.suspend()?,
            Input::Ended(signal) => self.ended = Some(Err(Stopped::Signal(signal).into())),
            Input::Background(_) | Input::SchemeChanged | Input::CaughtUp => {}
        }
        self.publish_draft();
        Ok(())
    }

    /// Runs `work` in the background, and then `done` here.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
        done: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let remote = self.remote.clone();
        tokio::spawn(async move {
            let outcome = work.await;
            remote.run(|app| done(app, outcome));
        });
    }

    /// Applies the settings anew, with the theme `preview` in the place of theirs.
    pub fn restyle(&mut self, preview: Option<&str>) {
        let theme = preview.or(self.given_theme.as_deref());
        self.transcript.look = Look::apply(&self.agent, &self.capabilities, theme, &mut self.transcript.screen);
        self.status.segments = status::segments(&self.config.settings);
        self.publish_look();
    }

    pub fn report(&mut self, error: &anyhow::Error) {
        self.transcript.notice(Level::Error, &self.config.secrets.mask(&format!("{error:#}")));
    }

    /// Writes what is finished and removes the live region, before something else takes the terminal.
    pub fn clear_live_region(&mut self) {
        self.apply_resize();
        let bytes = self.transcript.screen.clear();
        self.terminal.write(bytes);
    }
}
