//! What keys do.

use super::completion::{self, Kind};
use super::{App, desktop};
use anyhow::Result;
use omp_agent::Delivery;
use omp_core::ui::{Choice, Select};
use omp_core::{Message, Ui, settings, text};
use omp_tui::keys::{Action, Key, Scope};
use omp_tui::terminal::sequences;
use std::time::{Duration, Instant};

const DOUBLE_PRESS: Duration = Duration::from_millis(600);
const FLASH: Duration = Duration::from_secs(2);
/// An older list of the project's files is made anew when the next `@` is typed.
const INDEX_LIFE: Duration = Duration::from_secs(5);

impl App {
    pub async fn key(&mut self, key: Key) -> Result<()> {
        self.activity.last_key = Some(Instant::now());
        let previous = self.last_action.take();
        if let Some(link) = self.dialog_link(key) {
            self.copy(link);
            return Ok(());
        }
        if self.shown_dialog().is_some() {
            let still_open = self.dialogs.remove(0).key(key, &self.keymap);
            self.dialogs.splice(..0, still_open);
            return Ok(());
        }
        if self.modal_has_keys() {
            self.agent.extensions().press(&key.sequence());
            return Ok(());
        }
        if self.composer.completion_key(key, &self.keymap) {
            self.complete_arguments();
            return Ok(());
        }
        let shortcut = self.shortcuts().find(|(bound, ..)| *bound == key);
        if let Some((_, name, _)) = shortcut {
            self.typed_at = None;
            self.agent.extensions().run_shortcut(&name);
            return Ok(());
        }
        // Ctrl+D deletes in a draft, and exits only without one.
        let edits = !self.composer.is_empty() && self.keymap.action(key, Scope::Editor).is_some();
        match self.keymap.action(key, Scope::App).filter(|&action| !(action == Action::Exit && edits)) {
            Some(action) => {
                let patience = if action == Action::Clear { FLASH } else { DOUBLE_PRESS };
                let twice = previous.is_some_and(|(last, at)| last == action && at.elapsed() < patience);
                self.last_action = (!twice).then(|| (action, Instant::now()));
                self.act(action, twice).await
            }
            None => {
                self.composer.key(key, &self.keymap);
                self.typed_at = Some(Instant::now());
                self.feed_completion();
                Ok(())
            }
        }
    }

    fn dialog_link(&mut self, key: Key) -> Option<String> {
        self.keymap.action(key, Scope::List).filter(|action| *action == Action::CopyLink)?;
        self.shown_dialog()?.link_to_copy()
    }

    pub fn paste(&mut self, text: &str) {
        if let Some(dialog) = self.shown_dialog() {
            dialog.paste(text);
        } else if self.modal_has_keys() {
            self.agent.extensions().press(&format!("\x1b[200~{text}\x1b[201~"));
        } else {
            self.composer.paste(text);
        }
    }

    async fn act(&mut self, action: Action, twice: bool) -> Result<()> {
        if action == Action::Interrupt && self.dictation.is_some() {
            self.last_action = None;
            self.discard_dictation().await;
            return Ok(());
        }
        if action == Action::Interrupt || action == Action::Clear && self.may_interrupt(action) {
            self.agent.extensions().interrupt();
        }
        match action {
            Action::Submit => self.submit_draft(Delivery::Steer),
            Action::FollowUp => self.submit_draft(Delivery::FollowUp),
            Action::Dequeue => self.take_back_queued(),
            Action::Interrupt | Action::Clear if self.may_interrupt(action) => self.interrupt(),
            Action::Interrupt if twice && self.composer.is_empty() => {
                match self.config.settings.get(&settings::DOUBLE_ESCAPE_ACTION).as_str() {
                    "none" => {}
                    "tree" => self.command("tree"),
                    _ => self.command("branch"),
                }
            }
            Action::Clear if !(twice && self.composer.is_empty()) => self.clear_draft(),
            Action::Clear | Action::Exit => self.ended = Some(Ok(())),
            Action::Suspend => self.suspend()?,
            Action::ExternalEditor => {
                self.clear_live_region();
                match self.terminal.lend(desktop::edit(&self.config, &self.composer.expanded())).await? {
                    Ok(text) => self.composer.set_text(&text),
                    Err(error) => self.report(&error),
                }
                self.read_size();
            }
            Action::SearchHistory => self.search_history(),
            Action::ExpandTools => {
                self.transcript.toggle_expanded();
                self.flash(if self.transcript.expanded {
                    "Tool output is shown in full"
                } else {
                    "Tool output is compact"
                });
            }
            Action::ToggleTools => {
                self.transcript.look.hide_tools ^= true;
                let hidden = self.transcript.look.hide_tools;
                self.keep_hidden(&settings::HIDE_TOOL_ACTIVITY, hidden, "Tool calls are");
            }
            Action::ToggleThinking => {
                self.transcript.look.hide_thinking ^= true;
                let hidden = self.transcript.look.hide_thinking;
                self.keep_hidden(&settings::HIDE_THINKING_BLOCK, hidden, "Thinking is");
            }
            Action::CycleThinking => {
                if let Err(error) = self.session.cycle_thinking() {
                    self.report(&error);
                }
            }
            Action::NextModel | Action::PreviousModel => {
                let session = self.session.clone();
                self.spawn(async move { session.cycle_model(action == Action::NextModel).await }, |app, next| {
                    if next.is_none() {
                        app.flash("There is no other model to switch to");
                    }
                });
            }
            Action::SelectModel | Action::SwitchModel => self.command("model"),
            Action::TogglePlan => self.command("plan"),
            Action::Retry if self.activity.failed && !self.session.is_busy() => {
                self.session.wake(Message::reminder("retry", "The last request failed. Go on where you were."));
            }
            Action::Agents => self.command("agents"),
            Action::NewSession => self.command("new"),
            Action::ResumeSession => self.command("resume"),
            Action::SessionTree => self.command("tree"),
            Action::ForkSession => self.command("fork"),
            Action::PasteImage | Action::PasteRaw => self.paste_from_clipboard(action == Action::PasteRaw).await,
            Action::CopyLine => self.copy(self.composer.editor.current_line().to_owned()),
            Action::CopyDraft => self.copy(self.composer.expanded()),
            Action::Dictate => {
                let toggled = self.toggle_dictation();
                self.report_failure(toggled);
            }
            Action::Redraw => self.restyle(None),
            _ => {}
        }
        Ok(())
    }

    pub fn flash(&mut self, message: impl Into<String>) {
        self.flash = Some((message.into(), Instant::now() + FLASH));
    }

    fn keep_hidden(&mut self, setting: &settings::Setting<bool>, hidden: bool, subject: &str) {
        self.config.settings.set_for_run(setting.key(), hidden.into());
        self.flash(format!("{subject} {} from now on", if hidden { "hidden" } else { "shown" }));
    }

    /// Ctrl+C interrupts only when it has no draft to clear, and only once, so that it can always get out.
    fn may_interrupt(&self, action: Action) -> bool {
        let busy = self.session.is_busy() || self.transcript.has_running_calls();
        busy && (action == Action::Interrupt || self.composer.is_empty() && !self.activity.interrupted)
    }

    fn interrupt(&mut self) {
        (self.activity.interrupted, self.last_action) = (true, None);
        self.take_back_queued();
        self.session.abort();
        std::mem::take(&mut self.own_commands).cancel();
    }

    fn take_back_queued(&mut self) {
        let early = self.early.iter_mut().flat_map(std::mem::take).map(|(_, prompt)| prompt).collect();
        [early, self.session.take_queued()].concat().into_iter().rev().for_each(|prompt| self.composer.restore(prompt));
    }

    /// The old draft can be recalled.
    pub fn replace_draft(&mut self, text: &str) {
        if !self.composer.is_empty() && self.config.settings.get(&settings::RECALL_CLEARED_DRAFTS) {
            self.composer.history.remember(self.composer.editor.text());
        }
        self.composer.set_text(text);
    }

    fn clear_draft(&mut self) {
        self.replace_draft("");
        self.flash(self.keymap.hint(Action::Clear, "again to exit").unwrap_or_default());
    }

    fn search_history(&mut self) {
        let prompts: Vec<_> = self.composer.history.prompts().iter().rev().cloned().collect();
        let choices = prompts.iter().map(|prompt| Choice {
            preview: if prompt.contains('\n') || prompt.len() > 70 { text::head(prompt, 2000) } else { "" }.to_owned(),
            ..Choice::new(text::one_line(text::head(prompt, 2000), 500))
        });
        let (select, remote) = (Select::new("Earlier prompts", choices), self.remote.clone());
        self.typed_at = None;
        self.spawn(async move { remote.pick(select).await }, move |app, picked| {
            picked.into_iter().for_each(|index| app.composer.set_text(&prompts[index]));
        });
    }

    async fn paste_from_clipboard(&mut self, raw: bool) {
        if !raw && let Some(png) = desktop::clipboard_png(&self.config).await {
            let attached = omp_tools::image::to_content(png).map(|image| self.composer.attach_image(image));
            return self.report_failure(attached);
        }
        match desktop::clipboard_text(&self.config).await {
            Some(text) if raw => self.composer.editor.insert(&text),
            Some(text) => self.composer.paste(&text),
            None => self.flash("Cannot read the clipboard: it is empty, or wl-paste or xclip is missing"),
        }
    }

    pub fn copy(&mut self, text: String) {
        self.terminal.write(sequences::copy(&text));
        self.flash(format!("Copied {}", text::count(text.lines().count(), "line")));
        let config = self.config.clone();
        self.spawn(async move { desktop::copy(&config, &text).await }, Self::report_failure);
    }

    pub fn report_failure<T>(&mut self, outcome: Result<T>) {
        if let Err(error) = outcome {
            self.report(&error);
        }
    }

    /// Fetches what the word that is being typed can be completed from.
    pub fn feed_completion(&mut self) {
        self.complete_arguments();
        let just_begun = self.composer.editor.before_cursor().ends_with('@');
        match self.composer.word_kind() {
            // Until extensions have loaded, Enter could turn the name of their command into that of another.
            Kind::Command if self.early.is_none() || !self.agent.extensions().has_extensions() => {
                let commands = self.session.commands().into_iter();
                self.composer.sources.commands = commands.map(|it| (format!("/{}", it.name), it.description)).collect();
            }
            Kind::Mention if self.indexed_at.is_none_or(|at| just_begun && at.elapsed() > INDEX_LIFE) => {
                self.indexed_at = Some(Instant::now());
                let root = self.config.cwd.clone();
                self.spawn(tokio::task::spawn_blocking(move || completion::index_files(&root)), |app, files| {
                    app.composer.sources.files = files.unwrap_or_default();
                    app.composer.refresh();
                });
            }
            _ => {}
        }
    }

    /// Asks the extension whose command is being typed what may follow.
    fn complete_arguments(&mut self) {
        let (before, extensions) = (self.composer.editor.before_cursor(), self.agent.extensions().clone());
        let Some((name, prefix)) = before.strip_prefix('/').and_then(|line| line.split_once(' ')) else { return };
        if !extensions.completes(name) || self.composer.sources.arguments.0 == before {
            return;
        }
        let (name, prefix, asked) = (name.to_owned(), prefix.to_owned(), before.to_owned());
        self.spawn(async move { extensions.complete_arguments(&name, &prefix).await }, move |app, found| {
            if app.composer.editor.before_cursor() == asked {
                app.composer.offer_arguments(asked, found);
            }
        });
    }
}
