//! Emphasis, code spans and links within one line.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::{Layout, Line, Style, Token};

/// Put before a line so that the parser takes it for a paragraph whatever it starts with. It counts as a blank.
const LEAD: &str = "\u{a0}";
/// Markup that has not closed within this many bytes is taken for ordinary text.
const MARKUP_REACH: usize = 600;

pub(super) struct Text {
    pub line: Line,
    /// Stretches of the shown text that lie outside all markup, each with where it starts in the source.
    verbatim: Vec<(Range<usize>, usize)>,
}

impl Text {
    /// Where the source may be cut so that the second part is shown from `shown_at` on.
    pub fn source_offset(&self, shown_at: usize) -> Option<usize> {
        let (shown, source) = self.verbatim.iter().find(|(shown, _)| shown.contains(&shown_at))?;
        Some(source + shown_at - shown.start)
    }
}

pub(super) fn render(source: &str, style: Style, layout: Layout) -> Text {
    let source = format!("{LEAD}{source}");
    let (mut line, mut verbatim) = (Line::default(), Vec::new());
    let mut styles = vec![style];
    // The open link's target, and where its label starts in the source.
    let mut link: Option<(String, usize)> = None;
    // A line this long is not cut at a row but by force, so noting places to cut would only take time.
    let mut unsafe_to_cut = source.len() > super::MAX_UNFINISHED;
    for (event, range) in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        let style = styles.last().copied().unwrap_or(style);
        let target = link.as_ref().map(|(target, _)| target.as_str());
        match event {
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
            Event::Start(tag) => styles.push(match tag {
                Tag::Strong => style.bold(),
                Tag::Strikethrough => style.strike(),
                Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                    link = Some((dest_url.into_string(), range.start + 1));
                    style.fg(Token::MdLink).underline()
                }
                _ => style.italic(),
            }),
            Event::End(tag) => {
                styles.pop();
                if let Some((target, label)) = link.take_if(|_| matches!(tag, TagEnd::Link | TagEnd::Image))
                    && !(layout.hyperlinks && target.starts_with("http") || source[label..].starts_with(&target))
                {
                    line.push(&format!(" ({target})"), Token::MdLinkUrl);
                }
            }
            Event::Code(code) => line.push_link(&code, style.fg(Token::MdCode), target),
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => line.push(" ", style),
            Event::Text(text) | Event::InlineHtml(text) => {
                let start = range.start.max(LEAD.len());
                let text = if range.start == 0 { text.trim_start_matches(LEAD) } else { &text };
                unsafe_to_cut |= source.len() - start < MARKUP_REACH && text.contains(['*', '`', '[']);
                if styles.len() == 1 && !unsafe_to_cut && source.get(start..range.end) == Some(text) {
                    let at: usize = line.spans().iter().map(|span| span.text.len()).sum();
                    verbatim.push((at..at + text.len(), start - LEAD.len()));
                }
                line.push_link(text, style, target);
            }
            _ => {}
        }
    }
    Text { line, verbatim }
}
