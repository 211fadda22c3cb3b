//! Markdown that is rendered as it streams.
//!
//! Blocks are recognised a line at a time, so a row is final as soon as its source line has ended, inside long lists
//! and code blocks too, and the work for a delta does not grow with the message. A line break in the source stays a
//! line break. Only tables wait, for their column widths.

mod blocks;
mod inline;
mod table;

use blocks::Blocks;

use crate::text::sanitize;
use crate::{Layout, Line, Style};

/// An unfinished line that is this many rows long gives up its first rows.
const LONG_LINE_ROWS: usize = 6;
/// An unfinished line that offers no good place for that is broken by force at this length.
const MAX_UNFINISHED: usize = 16 << 10;

pub struct Markdown {
    blocks: Blocks,
    /// The source after the last line feed.
    unfinished: String,
}

impl Markdown {
    /// `style` is that of ordinary text.
    pub fn new(style: impl Into<Style>) -> Self {
        Self { blocks: Blocks::new(style.into()), unfinished: String::new() }
    }

    /// Renders a whole text.
    pub fn render(text: &str, style: impl Into<Style>, layout: Layout) -> Vec<Line> {
        let mut markdown = Self::new(style);
        let mut rows = markdown.push(&format!("{text}\n"), layout);
        rows.extend(markdown.preview(layout));
        rows
    }

    /// Takes more source, and returns the rows that have become final.
    pub fn push(&mut self, text: &str, layout: Layout) -> Vec<Line> {
        let mut rows = Vec::new();
        for piece in text.split_inclusive('\n') {
            self.unfinished.push_str(piece.trim_end_matches('\n'));
            if piece.ends_with('\n') {
                self.blocks.line(&sanitize(&std::mem::take(&mut self.unfinished)), layout, &mut rows);
            }
        }
        if self.unfinished.len() > LONG_LINE_ROWS * layout.width.max(20) {
            let source = sanitize(&self.unfinished);
            let forced = || (self.unfinished.len() > MAX_UNFINISHED).then_some(source.len());
            if let Some(cut) = self.blocks.settled_length(&source, layout).or_else(forced) {
                self.blocks.start_of_line(&source[..cut], layout, &mut rows);
                self.unfinished = source[cut..].to_owned();
            }
        }
        rows
    }

    /// The remaining rows, as they would be if the source ended here.
    pub fn preview(&self, layout: Layout) -> Vec<Line> {
        let (mut blocks, mut rows) = (self.blocks.clone(), Vec::new());
        // A fence that is still arriving would flash as text.
        if !self.unfinished.trim().trim_matches('`').is_empty() {
            blocks.line(&sanitize(&self.unfinished), layout, &mut rows);
        }
        blocks.close(layout, &mut rows);
        rows
    }
}

/// The contents of the code blocks in a text.
pub fn code_blocks(text: &str) -> Vec<String> {
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(text) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(_)), _) => open = Some(String::new()),
            (Event::Text(code), Some(block)) => block.push_str(&code),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}
