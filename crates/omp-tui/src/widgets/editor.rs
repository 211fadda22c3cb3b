//! A text buffer with readline's editing keys.

use std::collections::VecDeque;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::keys::{Action, Key, Keymap, Scope};

const MAX_UNDO: usize = 100;
const MAX_CUTS: usize = 20;
const PAGE_ROWS: isize = 10;

/// What the last key did, where that changes what the next one does.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Streak {
    #[default]
    None,
    Typing,
    Cutting,
    /// Inserted so many bytes.
    Yanked(usize),
    /// Moving up or down, aiming for this column.
    Vertical(usize),
}

#[derive(Default)]
pub struct Editor {
    pub(super) text: String,
    pub(super) cursor: usize,
    pub(super) streak: Streak,
    /// Whether the text is shown as asterisks.
    pub(super) masked: bool,
    /// The width that it was last shown in, which decides what the row above is.
    pub(super) width: Option<usize>,
    /// Labels that are stepped over and deleted as one.
    chips: Vec<String>,
    undo: VecDeque<(String, usize)>,
    /// The newest first.
    cuts: VecDeque<String>,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text before the cursor.
    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    pub fn current_line(&self) -> &str {
        &self.text[self.line_start()..self.line_end()]
    }

    /// Replaces everything, as one step of undo.
    pub fn set_text(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// Inserts a label that stands for something larger, and is edited like a single character.
    pub fn insert_chip(&mut self, label: &str) {
        self.chips.push(label.to_owned());
        self.insert(label);
    }

    /// Replaces a range of bytes, and puts the cursor after the new text.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        if !range.is_empty() || !text.is_empty() {
            self.undo.truncate(MAX_UNDO - 1);
            self.undo.push_front((self.text.clone(), self.cursor));
        }
        self.splice(range, text);
        self.streak = Streak::None;
    }

    fn splice(&mut self, range: Range<usize>, text: &str) {
        self.cursor = range.start + text.len();
        self.text.replace_range(range, text);
    }

    /// Returns false if the key means nothing here, which includes Up in the first row and Down in the last.
    pub fn key(&mut self, key: Key, keymap: &Keymap) -> bool {
        match (keymap.action(key, Scope::Editor), key.text()) {
            (Some(action), _) => return self.act(action),
            (None, Some(c)) => self.type_character(c),
            (None, None) => return false,
        }
        true
    }

    fn type_character(&mut self, c: char) {
        // A word is one step of undo.
        if self.streak == Streak::Typing && c != ' ' {
            self.splice(self.cursor..self.cursor, &c.to_string());
        } else {
            self.insert(&c.to_string());
        }
        self.streak = Streak::Typing;
    }

    fn act(&mut self, action: Action) -> bool {
        let streak = std::mem::take(&mut self.streak);
        match action {
            Action::Up => return self.move_rows(-1, streak),
            Action::Down => return self.move_rows(1, streak),
            Action::PageUp => _ = self.move_rows(-PAGE_ROWS, streak),
            Action::PageDown => _ = self.move_rows(PAGE_ROWS, streak),
            Action::Left => self.cursor = self.left(),
            Action::Right => self.cursor = self.right(),
            Action::WordLeft => self.cursor = self.word_left(),
            Action::WordRight => self.cursor = self.word_right(),
            Action::LineStart => self.cursor = self.line_start(),
            Action::LineEnd => self.cursor = self.line_end(),
            Action::NewLine => self.insert("\n"),
            Action::DeleteLeft => self.replace(self.left()..self.cursor, ""),
            Action::DeleteRight => self.replace(self.cursor..self.right(), ""),
            Action::CutWordLeft => self.cut_to(self.word_left(), streak),
            Action::CutWordRight => self.cut_to(self.word_right(), streak),
            // At the edge of a line these take the line feed, so that repeating them goes on cutting.
            Action::CutToLineStart => self.cut_to(self.line_start().min(self.left()), streak),
            Action::CutToLineEnd => self.cut_to(self.line_end().max(self.right()), streak),
            Action::Yank => self.yank(0),
            Action::YankOlder => {
                if let Streak::Yanked(length) = streak {
                    self.cuts.rotate_left(1);
                    self.yank(length);
                }
            }
            Action::Undo => {
                if let Some(earlier) = self.undo.pop_front() {
                    (self.text, self.cursor) = earlier;
                }
            }
            _ => return false,
        }
        true
    }

    fn cut_to(&mut self, end: usize, streak: Streak) {
        let range = end.min(self.cursor)..end.max(self.cursor);
        let earlier = self.cuts.pop_front_if(|_| streak == Streak::Cutting).unwrap_or_default();
        let cut = &self.text[range.clone()];
        let joined = if end < self.cursor { format!("{cut}{earlier}") } else { earlier + cut };
        if !joined.is_empty() {
            self.cuts.truncate(MAX_CUTS - 1);
            self.cuts.push_front(joined);
            self.replace(range, "");
            self.streak = Streak::Cutting;
        }
    }

    /// Puts the newest cut in the place of the `replaced` bytes before the cursor.
    fn yank(&mut self, replaced: usize) {
        if let Some(cut) = self.cuts.front().cloned() {
            self.replace(self.cursor - replaced..self.cursor, &cut);
            self.streak = Streak::Yanked(cut.len());
        }
    }

    pub(super) fn chip_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.chips.iter().flat_map(|label| self.text.match_indices(label).map(|(at, label)| at..at + label.len()))
    }

    /// `at`, or if that is inside a chip, the chip's edge in the direction of travel.
    pub(super) fn outside_chips(&self, at: usize) -> usize {
        let around = self.chip_ranges().find(|chip| chip.start < at && at < chip.end);
        around.map_or(at, |chip| if at < self.cursor { chip.start } else { chip.end })
    }

    fn left(&self) -> usize {
        self.outside_chips(self.cursor - self.before_cursor().graphemes(true).next_back().map_or(0, str::len))
    }

    fn right(&self) -> usize {
        self.outside_chips(self.cursor + self.text[self.cursor..].graphemes(true).next().map_or(0, str::len))
    }

    fn word_left(&self) -> usize {
        self.outside_chips(self.cursor - word_length(self.before_cursor().graphemes(true).rev()))
    }

    fn word_right(&self) -> usize {
        self.outside_chips(self.cursor + word_length(self.text[self.cursor..].graphemes(true)))
    }

    fn line_start(&self) -> usize {
        self.before_cursor().rfind('\n').map_or(0, |at| at + 1)
    }

    fn line_end(&self) -> usize {
        self.text[self.cursor..].find('\n').map_or(self.text.len(), |at| self.cursor + at)
    }
}

/// The bytes of any blanks, and of the run of letters or of punctuation after them.
fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>) -> usize {
    let class = |it: &str| (!it.trim().is_empty()).then(|| it.starts_with(|c: char| c.is_alphanumeric() || c == '_'));
    let mut run = None;
    let in_word = |grapheme: &&str| {
        run = run.or(class(grapheme));
        run == class(grapheme)
    };
    graphemes.take_while(in_word).map(str::len).sum()
}
