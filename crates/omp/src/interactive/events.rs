//! What the interface makes of the session's events.

use super::activity::Phase;
use super::dialog::Dialog;
use super::status::Status;
use super::{App, git, todos};
use omp_core::settings::{ASK_NOTIFY, COMPLETION_NOTIFY, Setting};
use omp_core::{Event, Level, Message, StreamEvent, ToolOutput, text};
use omp_tui::Token;
use omp_tui::keys::Action;
use omp_tui::terminal::sequences;
use std::time::{Duration, Instant};

impl App {
    pub fn event(&mut self, event: Event) {
        self.status_stale |= !matches!(event, Event::MessageUpdate { .. } | Event::ToolExecutionUpdate { .. });
        let phase = &mut self.activity.phase;
        match event {
            Event::MessageUpdate { assistant_message_event: step } => {
                match (&step, phase) {
                    (StreamEvent::ThinkingStart { .. }, phase) => *phase = Phase::Thinking,
                    (StreamEvent::TextStart { .. }, phase) => *phase = Phase::Writing,
                    (StreamEvent::ToolcallStart { name, .. }, phase) => *phase = Phase::Calling(name.clone(), 0),
                    (StreamEvent::ToolcallDelta { delta, .. }, Phase::Calling(_, bytes)) => *bytes += delta.len(),
                    _ => {}
                }
                self.transcript.stream(&step);
            }
            // A command of the user's is shown when it ends, which can be long before it joins the conversation.
            Event::MessageEnd { message }
                if matches!(*message, Message::BashExecution(_) | Message::PythonExecution(_)) => {}
            Event::MessageEnd { message } => {
                *phase = Phase::Working;
                self.transcript.message(&message);
            }
            Event::ToolExecutionStart { tool_call_id, tool_name, args } => {
                self.transcript.tool_started(&tool_call_id, &tool_name, &args);
            }
            Event::ToolExecutionUpdate { tool_call_id, partial_result, .. } => {
                self.transcript.tool_updated(&tool_call_id, partial_result);
            }
            Event::ToolExecutionEnd { tool_call_id, result, is_error, .. } => {
                self.transcript.tool_ended(&tool_call_id, ToolOutput { is_error, ..result });
            }
            Event::AutoRetryStart { attempt, max_attempts, delay_ms, error_message } => {
                *phase =
                    Phase::Retrying { attempt, of: max_attempts, at: Instant::now() + Duration::from_millis(delay_ms) };
                self.transcript.notice(Level::Warning, &error_message);
            }
            Event::AutoCompactionStart { .. } => *phase = Phase::Compacting,
            Event::AutoCompactionEnd { result, .. } => {
                *phase = Phase::Working;
                if !result.is_null() {
                    self.transcript.summarised();
                }
            }
            Event::AgentEnd { error, .. } => self.run_ended(error),
            Event::SessionSwitched => {
                self.status.cost_before = None;
                let messages = self.session.messages();
                self.transcript.divider(if messages.is_empty() { "New conversation" } else { "Continuing from here" });
                self.transcript.replay(&messages);
            }
            Event::PromptsWithdrawn { prompts } => {
                prompts.into_iter().rev().for_each(|prompt| self.composer.restore(prompt))
            }
            Event::CommandOutput { text } => self.transcript.markdown(&text, Token::Text),
            Event::Notice { level, message } => self.transcript.notice(level, &message),
            _ => {}
        }
    }

    fn run_ended(&mut self, error: Option<String>) {
        self.activity.failed = error.is_some();
        if let Some(error) = &error {
            let hint = self.keymap.hint(Action::Retry, "tries again.").unwrap_or_default();
            self.transcript.notice(Level::Error, &format!("{error}\n{hint}"));
        } else if self.activity.interrupted {
            self.transcript.notice(Level::Info, "Stopped.");
        }
        if !self.session.is_busy() {
            self.notify(&COMPLETION_NOTIFY, |app| error.or_else(|| app.session.last_answer()).unwrap_or_default());
        }
        (self.activity.phase, self.activity.interrupted) = (Phase::Working, false);
        self.check_git();
    }

    pub fn open(&mut self, dialog: Dialog) {
        self.notify(&ASK_NOTIFY, |_| "Waiting for your answer".to_owned());
        self.dialogs.push(dialog);
    }

    fn notify(&mut self, setting: &Setting<String>, message: impl FnOnce(&Self) -> String) {
        if self.activity.deserves_notification() && self.config.settings.get(setting) == "on" {
            let message = text::one_line(&message(self), 120);
            self.terminal.write(sequences::notify(self.capabilities.notifier, "omp", &message));
        }
    }

    /// Reads from the session what every frame shows.
    pub fn refresh_status(&mut self) {
        let (session, spent) = (self.session.status(), self.session.budget().spent().cost.total);
        self.status.cost_before.get_or_insert(session.usage.cost.total - spent);
        self.retitle(|status| status.session = Some(session));
        self.status.queued = [self.early.clone().unwrap_or_default(), self.session.queued()].concat();
        self.status.todos = self.session.todo().map(|details| todos::List::of(&details));
    }

    /// Makes a change that the window's title may show.
    pub fn retitle(&mut self, change: impl FnOnce(&mut Status)) {
        let title = self.status.window_title();
        change(&mut self.status);
        if self.status.window_title() != title {
            self.terminal.write(sequences::title(&self.status.window_title()));
        }
    }

    pub fn check_git(&mut self) {
        let cwd = self.config.cwd.clone();
        self.status.branch = git::branch(&cwd);
        if !std::mem::replace(&mut self.status.checking_git, true) {
            self.spawn(async move { git::changed_paths(&cwd).await }, |app, changed| {
                (app.status.changed_paths, app.status.checking_git) = (changed.unwrap_or(0), false);
            });
        }
    }
}
