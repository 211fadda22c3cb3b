//! What becomes of a draft: a prompt, a slash command, a shell command or Python.

use super::App;
use super::card::{OWN_CODE, OWN_COMMAND};
use omp_core::{Message, ToolOutput};
use omp_sdk::{Delivery, Prompt};
use serde_json::json;
use std::sync::atomic::{AtomicUsize, Ordering};

/// What the user runs without the model: `!command` or `$ code`, with the sign doubled to keep it from the model.
pub struct OwnCommand<'a> {
    text: &'a str,
    python: bool,
    private: bool,
}

impl<'a> OwnCommand<'a> {
    pub fn parse(draft: &'a str) -> Option<Self> {
        let sign = draft.chars().next().filter(|sign| matches!(sign, '!' | '$'))?;
        let (python, private) = (sign == '$', draft[1..].starts_with(sign));
        let rest = &draft[1 + usize::from(private)..];
        // `$HOME is unset` is a prompt.
        (!python || rest.starts_with([' ', '\n'])).then(|| Self { text: rest.trim(), python, private })
    }
}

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
        // These can carry a key that is not known as a secret yet.
        let words: Vec<_> = draft.split_whitespace().take(3).collect();
        if matches!(words[..], [] | ["/login", _, ..] | ["/mcp", "add", _] | ["/plugins", "config", "set"]) {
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
        self.feed_completion();
        self.composer.refresh();
    }

    fn submit(&mut self, prompt: Prompt, delivery: Delivery) {
        if let Some(command) = OwnCommand::parse(&prompt.text) {
            return self.run_own_command(command);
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

    fn run_own_command(&mut self, OwnCommand { text: command, python, private }: OwnCommand) {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        if command.is_empty() {
            return;
        }
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let id = move || format!("{OWN_COMMAND}{number}");
        self.transcript.tool_started(
            &id(),
            if python { OWN_CODE } else { OWN_COMMAND },
            &json!({ "command": command }),
        );
        let (agent, remote, cancel) = (self.agent.clone(), self.remote.clone(), self.own_commands.clone());
        let show = move |output: &str| {
            let output = ToolOutput::text(output);
            remote.run(move |app| app.transcript.tool_updated(&id(), output));
        };
        let command = command.to_owned();
        let run = async move {
            if python {
                agent.run_python(&command, private, &cancel, show).await.map(Message::PythonExecution)
            } else {
                agent.run_shell(&command, private, &cancel, &show).await.map(Message::BashExecution)
            }
        };
        self.spawn(run, move |app, run| {
            app.transcript.take_running(&id());
            match run {
                Ok(run) => app.transcript.message(&run),
                Err(error) => app.report(&error),
            }
            app.check_git();
        });
    }
}
