//! Styled text, measured in terminal cells.

mod ansi;
mod line;
mod sanitize;
mod style;
mod wrap;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub use line::{Line, Span};
pub(crate) use sanitize::is_active;
pub use sanitize::{reveal, sanitize};
pub use style::Style;
pub use wrap::{Break, row_ranges};

/// The cells that `text` takes. Every measurement goes through here.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(|grapheme| grapheme.width().min(2)).sum() }
}

/// The length in bytes of the longest run of whole graphemes at the start of `text` that fits in `cells`.
pub fn fitting(text: &str, cells: usize) -> usize {
    let mut used = 0;
    let overflow = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += width(grapheme);
        used > cells
    });
    overflow.map_or(text.len(), |(at, _)| at)
}

/// What laying out text depends on.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub width: usize,
    pub symbols: &'a crate::Symbols,
    /// Whether links can be clicked. If not, their targets are spelled out.
    pub hyperlinks: bool,
}

impl Layout<'_> {
    pub fn narrower(self, cells: usize) -> Self {
        Self { width: self.width.saturating_sub(cells).max(1), ..self }
    }

    /// Cuts `line` to the width, with an ellipsis.
    pub fn clip(self, line: Line) -> Line {
        line.clip(self.width, &self.symbols.ellipsis)
    }
}
