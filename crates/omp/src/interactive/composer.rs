//! The draft: its editor, what its chips stand for, completion, and the walk through history.

use super::completion::{self, Completion, Kind, Sources};
use super::history::History;
use super::look::Look;
use super::submit::OwnCommand;
use omp_agent::Prompt;
use omp_core::{Config, Content, text};
use omp_tools::image;
use omp_tui::keys::{Action, Key, Keymap, Scope};
use omp_tui::widgets::Editor;
use omp_tui::{Frame, Layout, Line, Token};
use std::sync::Arc;

/// A paste with more lines or bytes than this becomes a chip.
const INLINE_PASTE: (usize, usize) = (10, 1000);
const MAX_IMAGE_BYTES: u64 = 32 << 20;

pub struct Composer {
    pub editor: Editor,
    pub history: History,
    pub sources: Sources,
    config: Arc<Config>,
    /// Labels and what they stand for. They outlive their draft, since history and undo can bring a label back.
    pastes: Vec<(String, String)>,
    images: Vec<(String, Content)>,
    completion: Option<Completion>,
    /// Whether `completion` is behind the draft. It catches up when needed, not on every key of a burst.
    stale: bool,
    /// While walking through history: how many prompts back, and the draft to return to.
    recalled: Option<(usize, String)>,
}

impl Composer {
    pub fn new(config: Arc<Config>) -> Self {
        let history = History::new(config.paths.data.join("history.db"));
        let (editor, sources, pastes, images) = Default::default();
        Self { editor, history, sources, config, pastes, images, completion: None, stale: false, recalled: None }
    }

    pub fn is_empty(&self) -> bool {
        self.editor.text().is_empty()
    }

    /// What kind of word is being typed.
    pub fn word_kind(&self) -> Kind {
        completion::word(self.editor.before_cursor()).0
    }

    /// The draft with its pastes spelled out.
    pub fn expanded(&self) -> String {
        let (mut rest, mut text) = (self.editor.text(), String::new());
        let first_chip = |rest: &str| self.pastes.iter().filter_map(|paste| Some((rest.find(&paste.0)?, paste))).min();
        while let Some((at, (label, pasted))) = first_chip(rest) {
            text.extend([&rest[..at], pasted]);
            rest = &rest[at + label.len()..];
        }
        text + rest
    }

    /// Empties the composer, and returns the draft.
    pub fn take(&mut self) -> Prompt {
        let text = self.expanded();
        let images = self.images.iter().filter(|(label, _)| text.contains(label)).map(|(_, it)| it.clone()).collect();
        self.set_text("");
        Prompt { text, attachments: images }
    }

    pub fn set_text(&mut self, text: &str) {
        self.editor.set_text(text);
        (self.completion, self.stale, self.recalled) = (None, false, None);
    }

    /// Puts a prompt back, before what is being typed. Its images come back with their labels.
    pub fn restore(&mut self, prompt: Prompt) {
        let draft = self.editor.text();
        self.set_text(&if draft.is_empty() { prompt.text } else { format!("{}\n\n{draft}", prompt.text) });
    }

    pub fn paste(&mut self, pasted: &str) {
        let lines = pasted.lines().count();
        if let Some(image) = self.dropped_image(pasted) {
            self.attach_image(image);
        } else if lines > INLINE_PASTE.0 || pasted.len() > INLINE_PASTE.1 {
            let size = if lines > 1 { text::count(lines, "line") } else { text::count(pasted.len(), "byte") };
            let label = format!("[Paste #{}, {size}]", self.pastes.len() + 1);
            self.editor.insert_chip(&label);
            self.pastes.push((label, pasted.to_owned()));
        } else {
            self.editor.insert(pasted);
        }
        self.stale = true;
    }

    /// Dropping a file on a terminal pastes its absolute path, quoted or escaped.
    fn dropped_image(&self, pasted: &str) -> Option<Content> {
        let path = pasted.trim().trim_matches(['\'', '"']).replace("\\ ", " ");
        if !path.starts_with('/') || self.editor.text().starts_with(['!', '/']) {
            return None;
        }
        omp_core::fs::open_regular(path.as_ref()).ok().filter(|(_, size)| *size <= MAX_IMAGE_BYTES)?;
        image::to_content(std::fs::read(&path).ok().filter(|bytes| image::is_image(bytes))?).ok()
    }

    pub fn attach_image(&mut self, image: Content) {
        let label = format!("[Image #{}]", self.images.len() + 1);
        self.editor.insert_chip(&label);
        self.images.push((label, image));
    }

    /// Has completion look again, after its sources changed.
    pub fn refresh(&mut self) {
        self.stale |= self.completion.is_some() || self.word_kind() != Kind::Path;
    }

    pub fn offer_arguments(&mut self, after: String, arguments: Vec<(String, String)>) {
        (self.sources.arguments, self.stale) = ((after, arguments), true);
    }

    fn catch_up(&mut self) {
        if std::mem::take(&mut self.stale) {
            // Plain paths are offered only after Tab.
            let asked = self
                .completion
                .take()
                .is_some_and(|open| (open.kind, open.start) == completion::word(self.editor.before_cursor()));
            if asked || self.word_kind() != Kind::Path || self.sources.has_arguments_for(self.editor.before_cursor()) {
                self.completion = Completion::find(self.editor.before_cursor(), &self.sources, &self.config);
            }
        }
    }

    /// Gives a key to completion. Returns false if it is for someone else.
    pub fn completion_key(&mut self, key: Key, keymap: &Keymap) -> bool {
        if key.text().is_some() {
            return false;
        }
        self.catch_up();
        let tab = keymap.action(key, Scope::App) == Some(Action::Complete);
        let Some(completion) = &mut self.completion else {
            if tab && !self.is_empty() {
                self.completion = Completion::find(self.editor.before_cursor(), &self.sources, &self.config);
                if self.completion.as_ref().is_some_and(Completion::is_unique) {
                    self.accept();
                }
            }
            return tab;
        };
        match keymap.action(key, Scope::List) {
            _ if tab => self.accept(),
            Some(Action::Confirm) => {
                let (typed, chosen) = (&self.editor.before_cursor()[completion.start..], completion.replacement());
                // Enter goes on to send the draft if the choice holds no surprise.
                let sends = chosen.trim_end() == typed || completion.kind == Kind::Command && chosen.starts_with(typed);
                self.accept();
                return !sends;
            }
            Some(Action::Cancel) => self.completion = None,
            action => return action.is_some_and(|action| completion.list.navigate(action)),
        }
        true
    }

    fn accept(&mut self) {
        if let Some(completion) = self.completion.take() {
            self.editor.replace(completion.start..self.editor.before_cursor().len(), &completion.replacement());
            self.stale = true;
        }
    }

    pub fn key(&mut self, key: Key, keymap: &Keymap) {
        if self.editor.key(key, keymap) {
            self.stale = true;
            return;
        }
        let (back, draft) = self.recalled.take().unwrap_or_else(|| (0, self.editor.text().to_owned()));
        let wanted = match keymap.action(key, Scope::Editor) {
            Some(Action::Up) => (back + 1).min(self.history.prompts().len()),
            Some(Action::Down) => back.saturating_sub(1),
            _ => back,
        };
        if wanted != back {
            let prompts = self.history.prompts();
            let text = prompts.get(prompts.len() - wanted).unwrap_or(&draft).clone();
            self.set_text(&text);
        }
        self.recalled = (wanted > 0).then_some((wanted, draft));
    }

    /// The draft in its frame, and the completions under it if there are any.
    pub fn render(&mut self, look: &Look, placeholder: &str, layout: Layout, height: usize) -> (Frame, Vec<Line>) {
        self.catch_up();
        let accent = if OwnCommand::parse(self.editor.text()).is_some() { Token::BashMode } else { Token::Accent };
        let shape = if layout.width < 12 || height < 6 { "borderless" } else { look.composer_shape.as_str() };
        let inset = match shape {
            "box" => 4,
            "rail" => 2,
            _ => 0,
        };
        let lead = Line::new(&layout.symbols.cursor, accent).pad(2);
        let draft = self.editor.render(lead, placeholder, layout.width - inset, height / 2);
        let frame = framed(draft, shape, accent, layout);
        let room = height.saturating_sub(frame.rows.len() + 1).min(look.completion_rows);
        (frame, self.completion.as_mut().map(|open| open.list.render(room, layout).0).unwrap_or_default())
    }
}

fn framed(mut draft: Frame, shape: &str, accent: Token, layout: Layout) -> Frame {
    let symbols = layout.symbols;
    let rule = |left: &str, right: &str| {
        let length = layout.width.saturating_sub(omp_tui::text::width(left) + omp_tui::text::width(right));
        Some(Line::new(format!("{left}{}{right}", symbols.rule(length)), Token::Border))
    };
    let padding = Some(Line::default().on(Token::UserMessageBg));
    let (top, bottom) = match shape {
        "band" => (padding.clone(), padding),
        "box" => (rule(&symbols.top_left, &symbols.top_right), rule(&symbols.bottom_left, &symbols.bottom_right)),
        "claude" | "pi" => (rule("", ""), rule("", "")),
        "rule" => (rule("", ""), None),
        _ => (None, None),
    };
    let side = Line::new(&symbols.vertical, Token::Border);
    for row in &mut draft.rows {
        let text = std::mem::take(row);
        *row = match shape {
            "band" | "field" => text.on(Token::UserMessageBg),
            "box" => side.clone().pad(2).then(text).pad(layout.width - 1).then(side.clone()),
            "rail" => Line::new(&symbols.quote, accent).pad(2).then(text),
            _ => text,
        };
    }
    let shift = if matches!(shape, "box" | "rail") { 2 } else { 0 };
    draft.cursor = draft.cursor.map(|(row, column)| (row, column + shift));
    let mut frame = Frame { rows: top.into_iter().collect(), cursor: None };
    frame.append(draft);
    frame.rows.extend(bottom);
    frame
}
