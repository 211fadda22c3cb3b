//! The terminal interface.
//!
//! One [`App`] owns all of its state and runs on one task. The terminal's input and the session's events come in
//! through its loop; everything else, from a tool's question to a finished `git status`, arrives as a job through a
//! [`remote::Remote`].

mod actions;
mod activity;
mod app;
mod card;
mod commands;
mod completion;
mod composer;
mod desktop;
mod dialog;
mod dictation;
mod events;
mod git;
mod history;
mod look;
mod preferences;
mod pty;
mod remote;
mod renderers;
mod status;
mod submit;
mod surface;
mod todos;
mod transcript;
mod view;
mod wording;

use crate::{exit::Stopped, launch::Launch};
use anyhow::Result;
use app::App;
use omp_core::{Level, settings::STARTUP_QUIET};
use omp_sdk::{Delivery, Events, Prompt};
use omp_tui::terminal::sequences;
use omp_tui::{Line, Style, Token};
use remote::Remote;
use std::sync::Arc;

/// `prompts` come from the command line.
pub async fn run(launch: Launch, prompts: Vec<Prompt>) -> Result<()> {
    let (sender, mut jobs) = tokio::sync::mpsc::unbounded_channel();
    let mut events = launch.agent.subscribe();
    let mut app = App::new(launch.agent.clone(), Remote::new(sender))?;
    launch.agent.attach_ui(Arc::new(app.remote.clone()));
    app.publish_look();
    launch.agent.extensions().set_surface(Arc::new(app.remote.clone()));
    app.session.set_commands("terminal", commands::all(&app.remote));
    app.greet();
    app.transcript.replay(&app.session.messages());
    if let Some(limit) = launch.args.max_time {
        app.spawn(tokio::time::sleep(limit), move |app, ()| app.ended = Some(Err(Stopped::OutOfTime(limit).into())));
    }
    app.spawn(get_ready(launch, app.remote.clone()), |app, ready| match ready {
        Ok(()) => app.start(prompts),
        Err(error) => app.ended = Some(Err(error)),
    });
    let ended = app.run(&mut events, &mut jobs).await;
    // Questions that were never shown are refused, so that nothing waits for them.
    drop(jobs);
    ended.and(app.leave(events).await)
}

/// The part of starting that may take a while or ask questions. The composer works meanwhile.
async fn get_ready(launch: Launch, remote: Remote) -> Result<()> {
    let session = launch.agent.session();
    let chosen = launch.choose_model().await;
    if let Err(error) = chosen {
        let is_first_run = launch.options.model.is_none() && session.models().usable().await.is_empty();
        if is_first_run && session.commands().iter().any(|command| command.name == "login") {
            session.notify(Level::Info, "Welcome. omp needs a model to work with, so first connect a provider.");
            let logged_in = session.submit("/login", Delivery::Steer).await;
            if logged_in.is_ok() && session.model().is_none() && launch.choose_model().await.is_err() {
                session.notify(Level::Info, "There is no model yet. /login asks again.");
            }
            remote.run(|app| app.report_failure(logged_in));
        } else {
            remote.run(move |app| app.report(&error));
        }
    }
    let picked = launch.pick_history().await;
    remote.run(|app| app.report_failure(picked));
    launch.agent.ready().await?;
    omp_agent::modes::plan_if_usual(session).await
}

impl App {
    fn greet(&mut self) {
        if !self.config.settings.get(&STARTUP_QUIET) {
            let layout = self.transcript.layout();
            let name = Line::blanks(2).with("omp", Style::from(Token::Accent).bold());
            let details =
                format!(" {}{}/hotkeys lists the keys", env!("CARGO_PKG_VERSION"), layout.symbols.separator());
            self.transcript.block(vec![layout.clip(name.with(details, Token::Dim))]);
        }
    }

    /// Stops the agent, shows what it still had to say, and gives the terminal back.
    async fn leave(mut self, mut events: Events) -> Result<()> {
        self.dialogs.clear();
        self.own_commands.cancel();
        self.discard_dictation().await;
        self.held.take().into_iter().for_each(|event| self.event(event));
        self.keep_in_history();
        let agent = self.agent.clone();
        let mut closing = std::pin::pin!(agent.close());
        let closed = loop {
            tokio::select! {
                biased;
                Some(event) = events.next() => self.event(event),
                closed = &mut closing => break closed,
            }
        };
        std::iter::from_fn(|| events.try_next()).for_each(|event| self.event(event));
        self.composer.history.flush().await;
        let status = self.session.status();
        if status.file.is_some_and(|file| file.exists()) {
            // Left for the terminal to wrap, so that it can be copied in one piece.
            let command = Line::new("  To continue: ", Token::Dim).with(format!("omp -r {}", status.id), Token::Muted);
            self.transcript.block(vec![command]);
        }
        self.clear_live_region();
        self.terminal.write(sequences::RESTORE_TITLE);
        closed
    }
}
