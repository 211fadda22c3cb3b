//! A question that has the keyboard until it is answered.

use super::{pty, transcript};
use omp_core::ui::{Choice, Input, Live, Select, Selection};
use omp_tui::keys::{Action, Code, Key, Keymap, Scope};
use omp_tui::widgets::{Item, Outcome, Picker, Prompt};
use omp_tui::{Break, Frame, Layout, Line, Token};
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

/// Keys that come this soon after an approval appears were meant for something else.
const APPROVAL_GUARD: Duration = Duration::from_millis(250);
const LIVE_INTERVAL: Duration = Duration::from_millis(250);

/// What stands between a picker's title and its choices, for a given width.
pub type Body = Box<dyn Fn(Layout) -> Vec<Line> + Send>;

pub struct Choose {
    picker: Picker,
    body: Body,
    /// The body's rows, and the width that they are for.
    laid_out: Option<(usize, Vec<Line>)>,
    actions: Vec<char>,
    shown_at: Option<Instant>,
    /// Where newer choices come from, and when they are next fetched.
    live: Option<(Live, Instant)>,
    /// Whether a key that was already on its way must not answer.
    pub guarded: bool,
    /// Told the index of the selected choice whenever it changes.
    pub on_move: Option<Box<dyn Fn(usize) + Send>>,
}

fn items(choices: Vec<Choice>) -> Vec<Item> {
    let item = |Choice { label, description, prefix, preview, hidden_in }| Item {
        label,
        description,
        prefix,
        preview,
        hidden_in,
    };
    choices.into_iter().map(item).collect()
}

impl Choose {
    pub fn new(select: Select, body: Body) -> Self {
        let mut picker =
            Picker::new(select.title, items(select.choices)).with_views(select.views).starting_at(select.initial);
        if select.multiple {
            picker = picker.multiple([]);
        }
        picker.accepts_toggle = select.switches;
        picker.extra_hints = select.actions.iter().map(|(letter, name)| format!("{} {name}", alt(*letter))).collect();
        let actions = select.actions.iter().map(|(letter, _)| *letter).collect();
        let live = select.live.map(|live| (live, Instant::now() + LIVE_INTERVAL));
        Self { picker, body, laid_out: None, actions, live, shown_at: None, guarded: false, on_move: None }
    }

    fn key(&mut self, key: Key, keymap: &Keymap) -> Option<Outcome<Selection>> {
        if self.guarded && self.shown_at.is_none_or(|shown| shown.elapsed() < APPROVAL_GUARD) {
            return None;
        }
        let before = self.picker.selected();
        if let Some(&letter) = self.actions.iter().find(|&&letter| alt(letter) == key) {
            return Some(Outcome::Accepted(Selection { picked: vec![before?], action: Some(letter) }));
        }
        let outcome = self.picker.key(key, keymap);
        if let (Some(tell), Some(now)) = (&self.on_move, self.picker.selected().filter(|&now| Some(now) != before)) {
            tell(now);
        }
        Some(match outcome? {
            Outcome::Accepted(picked) => Outcome::Accepted(Selection { picked, action: None }),
            Outcome::Cancelled => Outcome::Cancelled,
        })
    }

    fn render(&mut self, layout: Layout, height: usize, keymap: &Keymap, overflow: &mut Vec<Line>) -> Frame {
        self.shown_at.get_or_insert_with(Instant::now);
        if let Some((live, due)) = self.live.as_mut().filter(|(_, due)| *due <= Instant::now()) {
            self.picker.set_items(items(live.0()));
            *due = Instant::now() + LIVE_INTERVAL;
        }
        self.laid_out.take_if(|(width, _)| *width != layout.width);
        let (_, body) = self.laid_out.get_or_insert_with(|| (layout.width, (self.body)(layout)));
        // What is being decided must be readable in full, so a long body goes to the scrollback.
        if body.len() > height.saturating_sub(10).max(2) {
            overflow.append(body);
            self.body = Box::new(|_| Vec::new());
        }
        self.picker.render(body, layout, height, keymap)
    }
}

fn alt(letter: char) -> Key {
    Key::new(Code::Char(letter), Key::ALT)
}

pub struct Typing {
    prompt: Prompt,
    multiline: bool,
    /// The address that the title holds on a line of its own.
    link: Option<String>,
    copied: bool,
}

impl Typing {
    fn new(input: Input) -> Self {
        let link = input.title.lines().find(|line| transcript::is_address(line)).map(str::to_owned);
        let mut prompt = Prompt::new(input.title, input.placeholder, input.secret);
        prompt.editor.insert(&input.initial);
        Self { prompt, multiline: false, link, copied: false }
    }

    fn key(&mut self, key: Key, keymap: &Keymap) -> Option<Outcome<String>> {
        // Extensions tell users to finish their editor with Ctrl+Enter.
        if self.multiline && keymap.action(key, Scope::App) == Some(Action::FollowUp) {
            return Some(Outcome::Accepted(self.prompt.editor.text().to_owned()));
        }
        self.prompt.key(key, keymap)
    }

    fn render(&mut self, layout: Layout, height: usize, keymap: &Keymap, overflow: &mut Vec<Line>) -> Frame {
        // Only in the scrollback can an address be longer than a row and still be selected in one piece.
        if let Some(link) = &self.link
            && let Some((before, after)) = self.prompt.title.split_once(link.as_str())
        {
            let introduction = Line::paragraphs(before, Token::Text, layout.narrower(2).width, Break::Words);
            overflow.extend(introduction.into_iter().map(|row| Line::blanks(2).then(row)));
            overflow.push(transcript::address(link));
            self.prompt.title = after.trim_start().to_owned();
        }
        self.prompt.extra_hint = match self.link {
            Some(_) if self.copied => Some("Copied".to_owned()),
            Some(_) => keymap.hint(Action::CopyLink, "copies the address"),
            None => keymap.hint(Action::NewLine, "for a new line").filter(|_| self.multiline),
        };
        self.prompt.render(layout, height, keymap)
    }
}

/// Dropping a dialog answers it with `None`.
pub enum Dialog {
    Choose(Box<Choose>, oneshot::Sender<Selection>),
    Type(Box<Typing>, oneshot::Sender<String>),
    Program(pty::View),
}

impl Dialog {
    pub fn typing(input: Input, answer: oneshot::Sender<String>) -> Self {
        Self::Type(Box::new(Typing::new(input)), answer)
    }

    /// Like [`Dialog::typing`], for text of several lines.
    pub fn editing(input: Input, answer: oneshot::Sender<String>) -> Self {
        Self::Type(Box::new(Typing { multiline: true, ..Typing::new(input) }), answer)
    }

    /// The address that the dialog shows. From now on it says that it has been copied.
    pub fn link_to_copy(&mut self) -> Option<String> {
        let Self::Type(typing, _) = self else { return None };
        typing.copied = true;
        typing.link.clone()
    }

    /// When the dialog has something new to show.
    pub fn refresh_due(&self) -> Option<Instant> {
        let Self::Choose(choose, _) = self else { return None };
        choose.live.as_ref().map(|(_, due)| *due)
    }

    /// Whether whoever asked has stopped waiting.
    pub fn is_abandoned(&self) -> bool {
        match self {
            Self::Choose(_, answer) => answer.is_closed(),
            Self::Type(_, answer) => answer.is_closed(),
            Self::Program(view) => view.has_ended(),
        }
    }

    /// Returns the dialog unless the key has closed it.
    pub fn key(self, key: Key, keymap: &Keymap) -> Option<Self> {
        fn close<T>(outcome: Outcome<T>, answer: oneshot::Sender<T>) -> Option<Dialog> {
            if let Outcome::Accepted(value) = outcome {
                _ = answer.send(value);
            }
            None
        }
        match self {
            Self::Choose(mut choose, answer) => match choose.key(key, keymap) {
                Some(outcome) => close(outcome, answer),
                None => Some(Self::Choose(choose, answer)),
            },
            Self::Type(mut typing, answer) => match typing.key(key, keymap) {
                Some(outcome) => close(outcome, answer),
                None => Some(Self::Type(typing, answer)),
            },
            Self::Program(_) => Some(self),
        }
    }

    pub fn paste(&mut self, text: &str) {
        match self {
            Self::Choose(choose, _) => choose.picker.paste(text),
            Self::Type(typing, _) => typing.prompt.editor.insert(text.trim_end_matches('\n')),
            Self::Program(view) => view.send(text.as_bytes()),
        }
    }

    /// Rows that belong to the dialog but do not fit are added to `overflow`, once.
    pub fn render(&mut self, layout: Layout, height: usize, keymap: &Keymap, overflow: &mut Vec<Line>) -> Frame {
        match self {
            Self::Choose(choose, _) => choose.render(layout, height, keymap, overflow),
            Self::Type(typing, _) => typing.render(layout, height, keymap, overflow),
            Self::Program(view) => view.render(layout, height),
        }
    }
}
