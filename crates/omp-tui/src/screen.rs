//! The inline renderer.
//!
//! Finished rows are committed: written once, and left to the terminal's own scrollback. Below them lies a small live
//! region, which is diffed and redrawn. All movement is relative, so the renderer needs no reply from the terminal,
//! keeps no history, and costs the same after any number of rows.

use std::collections::VecDeque;
use std::fmt::Write;

use crate::terminal::{Capabilities, Picture, Size};
use crate::theme::ColorDepth;
use crate::{Line, Style, Theme};

/// How many committed rows wait for a terminal that has stopped reading, before the oldest are dropped.
const MAX_WAITING: usize = 50_000;
/// Erases from the cursor's row down. It steps out of the first column for that, because tmux takes an erase from the
/// top left corner for a cleared screen and copies the screen to its history.
const ERASE_DOWN: &str = "\r\x1b[2K\x1b[C\x1b[J\r";

/// The live region.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub rows: Vec<Line>,
    /// Row and column of the terminal's cursor. Without one, the cursor waits hidden at the top of the region, where
    /// not even a resize that has not been reported yet can move it away.
    pub cursor: Option<(usize, usize)>,
}

impl Frame {
    /// Adds `other` below, and takes over its cursor.
    pub fn append(&mut self, other: Self) {
        self.cursor = other.cursor.map(|(row, column)| (self.rows.len() + row, column)).or(self.cursor);
        self.rows.extend(other.rows);
    }

    /// Drops what does not fit: rows from the top first, but never the cursor's.
    fn fit(mut self, size: Size) -> Self {
        let excess = self.rows.len().saturating_sub(size.rows);
        let above = self.cursor.map_or(excess, |(row, _)| excess.min(row));
        self.cursor = self.cursor.map(|(row, column)| (row - above, column.min(size.columns - 1)));
        self.rows = self.rows.into_iter().skip(above).take(size.rows).map(|row| row.clip(size.columns, "")).collect();
        self
    }
}

/// Turns lines into escape sequences.
pub struct Painter {
    pub theme: Theme,
    pub depth: ColorDepth,
    pub hyperlinks: bool,
}

impl Painter {
    /// The name of each token that has a colour, with the SGR parameters that give it to text.
    pub fn foregrounds(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.theme.named_colors().filter_map(|(name, color)| {
            let mut parameters = String::new();
            color.write_sgr(38, self.depth, &mut parameters);
            Some((name, parameters.strip_prefix(';')?.to_owned()))
        })
    }

    fn paint(&self, line: &Line, columns: usize, out: &mut String) {
        for span in line.spans() {
            self.set_style(span.style, out);
            match span.link.as_ref().filter(|_| self.hyperlinks) {
                Some(url) => _ = write!(out, "\x1b]8;;{url}\x1b\\{}\x1b]8;;\x1b\\", span.text),
                None => out.push_str(&span.text),
            }
        }
        // On a full row the cursor still stands on the last character, which the erase would take.
        if let Some(background) = line.fill.filter(|_| line.width() < columns) {
            self.set_style(Style::PLAIN.on(background), out);
            out.push_str("\x1b[K");
        }
        if !line.is_empty() {
            out.push_str("\x1b[m");
        }
    }

    fn set_style(&self, style: Style, out: &mut String) {
        out.push_str("\x1b[0");
        style.attribute_codes().for_each(|code| _ = write!(out, ";{code}"));
        for (layer, exact, token) in [(48, style.exact_bg, style.bg), (38, style.exact_fg, style.fg)] {
            if let Some(color) = exact.or(token.map(|token| self.theme.color(token))) {
                color.write_sgr(layer, self.depth, out);
            }
        }
        out.push('m');
    }
}

enum Committed {
    Row(Line),
    Picture(Picture),
}

pub struct Screen {
    painter: Painter,
    size: Size,
    reflows: bool,
    waiting: VecDeque<Committed>,
    dropped: usize,
    held: bool,
    /// The live region as the terminal shows it.
    shown: Frame,
    /// How far the cursor is below the top of the live region.
    cursor_row: usize,
    /// Whether `shown` can no longer be trusted.
    stale: bool,
}

impl Screen {
    pub fn new(size: Size, theme: Theme, capabilities: &Capabilities) -> Self {
        Self {
            painter: Painter { theme, depth: capabilities.colors, hyperlinks: capabilities.hyperlinks },
            size,
            reflows: capabilities.reflows,
            waiting: VecDeque::new(),
            dropped: 0,
            held: false,
            shown: Frame::default(),
            cursor_row: 0,
            stale: true,
        }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn painter(&self) -> &Painter {
        &self.painter
    }

    /// Gives access to the colours, and has the next frame drawn in full.
    pub fn restyle(&mut self) -> &mut Painter {
        self.stale = true;
        &mut self.painter
    }

    /// Queues finished rows for the next frame.
    pub fn commit(&mut self, rows: impl IntoIterator<Item = Line>) {
        self.waiting.extend(rows.into_iter().map(Committed::Row));
        let excess = self.waiting.len().saturating_sub(MAX_WAITING);
        self.waiting.drain(..excess);
        self.dropped += excess;
    }

    pub fn commit_picture(&mut self, picture: Picture) {
        self.waiting.push_back(Committed::Picture(picture));
    }

    /// While held, committed rows show as part of the live region, so they can still change colour.
    pub fn hold(&mut self, held: bool) {
        self.held = held;
    }

    pub fn resize(&mut self, size: Size) {
        if let Some((row, column)) = self.shown.cursor.filter(|_| self.reflows) {
            // The terminal has wrapped the rows above the cursor anew, and has kept the cursor on its character.
            let rows = &self.shown.rows;
            let above: usize = rows[..row].iter().map(|line| line.width().div_ceil(size.columns).max(1)).sum();
            self.cursor_row = above + column.min(rows[row].width().saturating_sub(1)) / size.columns;
        }
        self.size = size;
        self.stale = true;
    }

    /// The bytes that write the waiting rows and bring the live region up to date. Empty if nothing has changed.
    pub fn draw(&mut self, live: Frame) -> String {
        let frame = if self.held { self.under_waiting_rows(live) } else { live }.fit(self.size);
        let commits = !self.held && !self.waiting.is_empty();
        if !commits && !self.stale && frame == self.shown {
            return String::new();
        }
        let mut out = String::from("\x1b[?2026h\x1b[?25l");
        if commits || self.stale {
            self.move_to(0, &mut out);
            out.push_str(ERASE_DOWN);
            self.shown.rows.clear();
            self.stale = false;
        }
        if commits {
            self.write_waiting(&mut out);
        }
        self.write_changes(&frame.rows, &mut out);
        self.move_to(frame.cursor.map_or(0, |(row, _)| row), &mut out);
        if let Some((_, column)) = frame.cursor {
            _ = write!(out, "\x1b[{}G\x1b[?25h", column + 1);
        }
        self.shown = frame;
        out + "\x1b[?2026l"
    }

    /// The bytes that write the waiting rows and remove the live region, before another program takes the terminal.
    pub fn clear(&mut self) -> String {
        (self.held, self.stale) = (false, true);
        let out = self.draw(Frame::default());
        self.stale = true;
        out
    }

    fn under_waiting_rows(&self, live: Frame) -> Frame {
        let recent = self.waiting.iter().skip(self.waiting.len().saturating_sub(self.size.rows));
        let rows = recent.filter_map(|item| if let Committed::Row(row) = item { Some(row.clone()) } else { None });
        let mut frame = Frame { rows: rows.collect(), cursor: None };
        frame.append(live);
        frame
    }

    fn write_waiting(&mut self, out: &mut String) {
        if self.dropped > 0 {
            _ = write!(out, "[{} earlier rows are not shown]\r\n", std::mem::take(&mut self.dropped));
        }
        for item in std::mem::take(&mut self.waiting) {
            match item {
                Committed::Row(row) => self.painter.paint(&row, self.size.columns, out),
                Committed::Picture(picture) => out.push_str(&picture.sequence),
            }
            out.push_str("\r\n");
        }
    }

    fn write_changes(&mut self, rows: &[Line], out: &mut String) {
        // A live row that the terminal measures wider than we do must not spill into the next.
        out.push_str("\x1b[?7l");
        for (index, row) in rows.iter().enumerate() {
            if self.shown.rows.get(index) != Some(row) {
                self.move_to(index, out);
                out.push_str("\x1b[2K");
                self.painter.paint(row, self.size.columns, out);
            }
        }
        out.push_str("\x1b[?7h");
        if rows.len() < self.shown.rows.len() {
            self.move_to(rows.len(), out);
            out.push_str(ERASE_DOWN);
        }
    }

    /// Goes to the start of a live row. Line feeds lead down, since only they scroll at the bottom of the screen.
    fn move_to(&mut self, row: usize, out: &mut String) {
        out.push('\r');
        if row < self.cursor_row {
            _ = write!(out, "\x1b[{}A", self.cursor_row - row);
        }
        out.extend(std::iter::repeat_n('\n', row.saturating_sub(self.cursor_row)));
        self.cursor_row = row;
    }
}
