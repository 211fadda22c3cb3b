use std::ops::Range;
use std::sync::Arc;

use unicode_segmentation::UnicodeSegmentation;

use super::{Break, Style, fitting, row_ranges, sanitize, width};
use crate::Token;

/// A run of one style. Only [`Line`] makes these, so the text holds no control character.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    pub text: String,
    pub style: Style,
    pub link: Option<Arc<str>>,
}

/// One line of styled text that is safe to write to a terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    spans: Vec<Span>,
    /// The background from the end of the text to the edge. It is painted without blanks, which a resize would wrap.
    pub(crate) fill: Option<Token>,
}

impl Line {
    pub fn new(text: impl AsRef<str>, style: impl Into<Style>) -> Self {
        Self::default().with(text, style)
    }

    pub fn blanks(count: usize) -> Self {
        Self::new(" ".repeat(count), Style::PLAIN)
    }

    /// Text of any number of lines, wrapped to `cells`.
    pub fn paragraphs(text: &str, style: impl Into<Style>, cells: usize, mode: Break) -> Vec<Self> {
        let style = style.into();
        sanitize(text).lines().flat_map(|line| Self::new(line, style).wrap(cells, mode)).collect()
    }

    pub fn with(mut self, text: impl AsRef<str>, style: impl Into<Style>) -> Self {
        self.push(text.as_ref(), style);
        self
    }

    /// Appends `text` without its escape sequences; line feeds become blanks.
    pub fn push(&mut self, text: &str, style: impl Into<Style>) {
        self.push_link(text, style, None);
    }

    /// Like [`Line::push`], as a hyperlink if there is a `target`.
    pub fn push_link(&mut self, text: &str, style: impl Into<Style>, target: Option<&str>) {
        let link = target.filter(|url| url.len() < 2000 && url.bytes().all(|byte| byte.is_ascii_graphic()));
        self.push_span(Span {
            text: sanitize(text).replace('\n', " "),
            style: style.into(),
            link: link.map(Arc::from),
        });
    }

    fn push_span(&mut self, span: Span) {
        match self.spans.last_mut() {
            _ if span.text.is_empty() => {}
            Some(last) if last.style == span.style && last.link == span.link => last.text += &span.text,
            _ => self.spans.push(span),
        }
    }

    /// This line followed by `other`.
    pub fn then(mut self, other: Self) -> Self {
        other.spans.into_iter().for_each(|span| self.push_span(span));
        self.fill = other.fill.or(self.fill);
        self
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty() && self.fill.is_none()
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|span| width(&span.text)).sum()
    }

    pub fn plain(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    /// Puts a background behind the line, up to the edge of the screen.
    pub fn on(mut self, background: Token) -> Self {
        self.spans.iter_mut().for_each(|span| span.style.bg = span.style.bg.or(Some(background)));
        self.fill = Some(background);
        self
    }

    /// Adds blanks until the line takes `cells`.
    pub fn pad(self, cells: usize) -> Self {
        let missing = cells.saturating_sub(self.width());
        self.then(Self::blanks(missing))
    }

    /// Cuts the line to `cells`, and ends it with `mark` if anything was cut.
    pub fn clip(self, cells: usize, mark: &str) -> Self {
        if self.width() <= cells {
            return self;
        }
        let mark = if width(mark) < cells { mark } else { "" };
        let kept = self.slice(0..fitting(&self.plain(), cells - width(mark)));
        let style = kept.spans.last().map_or(Style::PLAIN, |span| span.style);
        kept.with(mark, style)
    }

    /// Splits the line into at least one row of `cells`.
    pub fn wrap(self, cells: usize, mode: Break) -> Vec<Self> {
        if self.width() <= cells {
            return vec![self];
        }
        let plain = self.plain();
        let trimmed = |row: Range<usize>| match mode {
            Break::Words | Break::Prose => row.start..row.start + plain[row].trim_end_matches(' ').len(),
            Break::Anywhere => row,
        };
        row_ranges(&plain, cells, mode).into_iter().map(|row| self.slice(trimmed(row))).collect()
    }

    /// Wraps the line behind `lead`, with the later rows indented to match.
    pub fn hang(self, lead: Self, cells: usize, mode: Break) -> Vec<Self> {
        let indent = lead.width();
        let mut lead = Some(lead);
        let rows = self.wrap(cells.saturating_sub(indent), mode);
        rows.into_iter().map(|row| lead.take().unwrap_or_else(|| Self::blanks(indent)).then(row)).collect()
    }

    /// The line with the cell at `column` inverted, like a cursor.
    pub fn with_cursor_at(&self, column: usize) -> Self {
        let line = self.clone().pad(column + 1);
        let plain = line.plain();
        let start = fitting(&plain, column);
        let cell = plain[start..].graphemes(true).next().unwrap_or_default();
        line.slice(0..start).with(cell, Style::PLAIN.reverse()).then(line.slice(start + cell.len()..plain.len()))
    }

    /// The part that holds these bytes of [`Line::plain`].
    pub fn slice(&self, bytes: Range<usize>) -> Self {
        let mut part = Self { spans: Vec::new(), fill: self.fill };
        let mut offset = 0;
        for span in &self.spans {
            let within = |at: usize| at.saturating_sub(offset).min(span.text.len());
            let text = &span.text[within(bytes.start)..within(bytes.end)];
            if !text.is_empty() {
                part.spans.push(Span { text: text.to_owned(), style: span.style, link: span.link.clone() });
            }
            offset += span.text.len();
        }
        part
    }
}
