//! The interface as extensions see it.

use super::dialog::Dialog;
use super::remote::Remote;
use super::{App, look};
use anyhow::{Result, ensure};
use async_trait::async_trait;
use omp_core::surface::{Look, Place, Surface};
use omp_core::ui::Input;
use omp_tui::keys::{Action, Key, Scope};
use omp_tui::{Frame, Layout, Line, Token};
use std::collections::BTreeMap;
use std::path::PathBuf;
use tokio::sync::oneshot;

/// No extension can take the keys that send, stop and leave.
const RESERVED: [Action; 4] = [Action::Submit, Action::Interrupt, Action::Clear, Action::Exit];

/// What extensions can read without waiting for the interface's task.
#[derive(Default)]
pub struct Mirror {
    pub draft: String,
    /// The draft as the composer shows it, with labels for its pastes.
    typed: String,
    look: Look,
    theme_folders: Vec<PathBuf>,
}

/// The rows that extensions have put up, by place and key.
#[derive(Default)]
pub struct Panels(BTreeMap<(Place, String), Vec<Line>>);

impl Panels {
    fn at(&self, place: Place) -> impl Iterator<Item = &Vec<Line>> {
        self.0.iter().filter(move |((at, _), _)| *at == place).map(|(_, rows)| rows)
    }

    /// The rows at `place`, cut to `height`. The last few stay, since they tend to name the keys.
    pub fn rows(&self, place: Place, height: usize, layout: Layout) -> Vec<Line> {
        let mut rows: Vec<_> = self.at(place).flatten().collect();
        let gap = Line::blanks(2).with(&layout.symbols.ellipsis, Token::Dim);
        if rows.len() > height {
            let tail = (height / 4).min(3);
            rows.splice((height - tail).saturating_sub(1)..rows.len() - tail, [&gap]);
        }
        rows.into_iter().cloned().collect()
    }

    pub fn has_modal(&self) -> bool {
        self.at(Place::Modal).next().is_some()
    }

    pub fn modal(&self, height: usize, layout: Layout) -> Option<Frame> {
        self.has_modal().then(|| Frame { rows: self.rows(Place::Modal, height, layout), cursor: None })
    }
}

pub fn lines(rows: &[String]) -> Vec<Line> {
    rows.iter().map(|row| Line::from_ansi(row)).collect()
}

impl App {
    /// Has extensions draw for the current size and theme.
    pub fn publish_look(&mut self) {
        let screen = &self.transcript.screen;
        let cells = |count: usize| u16::try_from(count).unwrap_or(u16::MAX);
        let look = Look {
            size: Some((cells(screen.size().columns), cells(screen.size().rows))),
            theme: self.transcript.look.theme.clone(),
            colors: screen.painter().foregrounds().map(|(name, sgr)| (name.to_owned(), sgr)).collect(),
        };
        let mut mirror = self.remote.mirror.lock();
        (mirror.look, mirror.theme_folders) = (look, look::theme_folders(&self.agent));
        drop(mirror);
        self.agent.extensions().look_changed();
    }

    pub fn publish_draft(&self) {
        let (mut mirror, typed) = (self.remote.mirror.lock(), self.composer.editor.text());
        // Spelling out large pastes is too slow for every frame.
        if mirror.typed != typed {
            (mirror.typed, mirror.draft) = (typed.to_owned(), self.composer.expanded());
        }
    }

    /// The extensions' shortcuts that are in effect, each with its name there and its description.
    pub fn shortcuts(&self) -> impl Iterator<Item = (Key, String, String)> {
        self.agent.extensions().shortcuts().into_iter().filter_map(|shortcut| {
            let key: Key = shortcut.key.parse().ok()?;
            let reserved = self.keymap.action(key, Scope::App).is_some_and(|action| RESERVED.contains(&action));
            (!reserved && key.text().is_none()).then_some((key, shortcut.key, shortcut.description))
        })
    }
}

#[async_trait]
impl Surface for Remote {
    fn mode(&self) -> &'static str {
        "tui"
    }

    fn look(&self) -> Look {
        self.mirror.lock().look.clone()
    }

    fn show(&self, place: Place, key: &str, rows: Option<&[String]>) -> Result<()> {
        let (slot, rows) = ((place, key.to_owned()), rows.map(lines));
        self.run(|app| {
            match rows {
                Some(rows) => app.panels.0.insert(slot, rows),
                None => app.panels.0.remove(&slot),
            };
        });
        Ok(())
    }

    fn set_title(&self, title: &str) -> Result<()> {
        let title = title.to_owned();
        self.run(|app| app.retitle(|status| status.given_title = Some(title)));
        Ok(())
    }

    fn set_working_message(&self, message: Option<&str>) -> Result<()> {
        let message = message.map(str::to_owned);
        self.run(|app| app.activity.message = message);
        Ok(())
    }

    fn draft(&self) -> Result<String> {
        Ok(self.mirror.lock().draft.clone())
    }

    async fn edit(&self, title: &str, text: &str) -> Result<Option<String>> {
        let (answer, answered) = oneshot::channel();
        let dialog = Dialog::editing(Input { initial: text.to_owned(), ..Input::new(title) }, answer);
        Ok(self.present(dialog, answered).await.ok())
    }

    fn themes(&self) -> Vec<String> {
        look::theme_names(&self.mirror.lock().theme_folders)
    }

    fn set_theme(&self, name: &str) -> Result<()> {
        ensure!(self.themes().iter().any(|known| known == name), "There is no theme {name}.");
        let name = name.to_owned();
        self.mirror.lock().look.theme.clone_from(&name);
        self.run(|app| {
            app.given_theme = Some(name);
            app.restyle(None);
        });
        Ok(())
    }

    fn shut_down(&self) -> Result<()> {
        self.run(|app| {
            let session = app.session.clone();
            app.spawn(async move { session.settled().await }, |app, ()| app.ended = Some(Ok(())));
        });
        Ok(())
    }
}
