//! What becomes of a draft: a prompt, a slash command or a shell command.

use super::App;
use super::card::OWN_COMMAND;
use omp_core::{Message, ToolOutput};
use omp_sdk::{Delivery, Prompt};
use serde_json::json;
use std::sync::atomic::{AtomicUsize, Ordering};

impl App {
    pub fn submit_draft(&mut self, delivery: Delivery) {
        let before = self.composer.editor.before_cursor();
        if before.ends_with('\\') {
            return self.composer.editor.replace(before.len() - 1..before.len(), "\n");
        }
        if !self.composer.editor.text().trim().is_empty() {
            self.keep_in_history();
            let prompt = self.composer.take();
            self.submit(prompt, delivery);
        }
    }

    pub fn keep_in_history(&mut self) {
        let draft = self.composer.editor.text().trim();
        // A login can carry a key that is not known as a secret yet.
        if draft.is_empty() || draft.starts_with("/login ") {
            return;
        }
        self.composer.history.remember(draft);
        if self.session.location().dir.is_some() {
            let masked = self.config.secrets.mask(self.composer.expanded().trim()).into_owned();
            let id = self.session.with_log(|log| log.id().to_owned());
            let stored = self.composer.history.store(masked, &self.config.cwd, id);
            self.report_failure(stored.map_err(|error| error.context("A prompt could not be added to history.db")));
        }
    }

    /// Runs a slash command for a key, and leaves the draft alone.
    pub fn command(&mut self, name: &str) {
        self.typed_at = None;
        self.submit(format!("/{name}").into(), Delivery::Steer);
    }

    /// Sends the prompts of the command line, and then what was submitted while the session was getting ready.
    pub fn start(&mut self, prompts: Vec<Prompt>) {
        let early = self.early.take().unwrap_or_default();
        for (delivery, prompt) in prompts.into_iter().map(|prompt| (Delivery::FollowUp, prompt)).chain(early) {
            self.submit(prompt, delivery);
        }
        self.status_stale = true;
    }

    fn submit(&mut self, prompt: Prompt, delivery: Delivery) {
        if let Some(command) = prompt.text.strip_prefix('!') {
            return self.run_own_command(command.strip_prefix('!').unwrap_or(command).trim(), command.starts_with('!'));
        }
        if let Some(early) = &mut self.early {
            self.status_stale = true;
            return early.push((delivery, prompt));
        }
        let (session, unsent) = (self.session.clone(), prompt.clone());
        self.spawn(async move { session.submit(prompt, delivery).await }, |app, submitted| {
            if submitted.is_err() && !unsent.text.starts_with('/') {
                app.composer.restore(unsent);
            }
            app.report_failure(submitted);
        });
    }

    fn run_own_command(&mut self, command: &str, private: bool) {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        if command.is_empty() {
            return;
        }
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let id = move || format!("{OWN_COMMAND}{number}");
        self.transcript.tool_started(&id(), OWN_COMMAND, &json!({ "command": command }));
        let (agent, remote, cancel) = (self.agent.clone(), self.remote.clone(), self.own_commands.clone());
        let show = move |output: &str| {
            let output = ToolOutput::text(output);
            remote.run(move |app| app.transcript.tool_updated(&id(), output));
        };
        let command = command.to_owned();
        self.spawn(async move { agent.run_shell(&command, private, &cancel, &show).await }, move |app, run| {
            app.transcript.take_running(&id());
            match run {
                Ok(run) => app.transcript.message(&Message::BashExecution(run)),
                Err(error) => app.report(&error),
            }
            app.check_git();
        });
    }
}
