//! The block structure of Markdown, a line at a time.

use super::{inline, table};
use crate::highlight::Highlighter;
use crate::text::row_ranges;
use crate::{Break, Layout, Line, Style, Token};

/// Deeper quotes and lists show their markers as text.
const MAX_NESTING: usize = 12;
/// A longer table is shown in parts, each under the header.
const MAX_TABLE_ROWS: usize = 100;

#[derive(Clone)]
enum Container {
    Quote,
    Item {
        /// Where the content starts in the source.
        indent: usize,
        marker: String,
        marker_shown: bool,
    },
}

#[derive(Clone)]
struct Fence {
    opening: String,
    indent: usize,
    highlighter: Highlighter,
}

#[derive(Clone)]
pub(super) struct Blocks {
    style: Style,
    containers: Vec<Container>,
    fence: Option<Fence>,
    /// The source of a table, or a single line that may turn out to be a table's header.
    table: Vec<String>,
    /// A blank row is due before the next one, inside this many containers.
    gap: Option<usize>,
    started: bool,
    /// The next source is the rest of a line whose start has been shown.
    mid_line: bool,
}

impl Blocks {
    pub(super) fn new(style: Style) -> Self {
        let (containers, table) = Default::default();
        Self { style, containers, fence: None, table, gap: None, started: false, mid_line: false }
    }

    pub(super) fn line(&mut self, source: &str, layout: Layout, out: &mut Vec<Line>) {
        if std::mem::take(&mut self.mid_line) && self.fence.is_none() {
            if !source.is_empty() {
                self.text(source, layout, out);
            }
            return;
        }
        let (depth, rest) = self.strip_containers(source);
        let inside = depth == self.containers.len();
        if self.fence.is_some() && inside {
            return self.code(rest, layout, out);
        }
        let continues_table = match self.table.len() {
            0 => false,
            1 => table::is_delimiter(rest),
            _ => rest.contains('|'),
        };
        if continues_table && inside {
            if self.table.len() == MAX_TABLE_ROWS + 2 {
                let header = self.table[..2].to_vec();
                self.close(layout, out);
                self.table = header;
            }
            return self.table.push(rest.to_owned());
        }
        self.close(layout, out);
        let rest = self.open_containers(depth, rest, layout);
        self.leaf(rest, layout, out);
    }

    /// Shows the start of a line whose rest is yet to come.
    pub(super) fn start_of_line(&mut self, source: &str, layout: Layout, out: &mut Vec<Line>) {
        self.line(source, layout, out);
        self.flush_table(layout, out);
        self.mid_line = true;
    }

    /// How much of an unfinished line of prose fills whole rows that what follows is unlikely to change.
    pub(super) fn settled_length(&self, source: &str, layout: Layout) -> Option<usize> {
        if self.fence.is_some() || self.table.len() > 1 {
            return None;
        }
        let mut trial = self.clone();
        let (depth, rest) = self.strip_containers(source);
        let rest = if self.mid_line { source } else { trial.open_containers(depth, rest, layout) };
        let text = inline::render(rest, self.style, layout);
        let rows = row_ranges(&text.line.plain(), trial.inner(layout).width, Break::Prose);
        // The last two rows are left, since a word or its markup may still be arriving.
        let cut = rows.iter().skip(1).rev().skip(1).find_map(|row| text.source_offset(row.start))?;
        Some(source.len() - rest.len() + cut)
    }

    /// Ends an open code block or table.
    pub(super) fn close(&mut self, layout: Layout, out: &mut Vec<Line>) {
        if self.fence.take().is_some() {
            self.want_gap();
        }
        self.flush_table(layout, out);
    }

    /// How many of the open containers this line is still in, and its content there.
    fn strip_containers<'a>(&self, mut source: &'a str) -> (usize, &'a str) {
        for (depth, container) in self.containers.iter().enumerate() {
            let blanks = indent_of(source);
            source = match container {
                Container::Quote => match strip_quote(source) {
                    Some(rest) => rest,
                    None => return (depth, source),
                },
                // Models indent less than they should, so two blanks are enough, and code needs none.
                Container::Item { indent, .. } if blanks >= 2 || blanks == source.len() || self.fence.is_some() => {
                    &source[blanks.min(*indent)..]
                }
                Container::Item { .. } => return (depth, source),
            };
        }
        (self.containers.len(), source)
    }

    /// Keeps `depth` containers, opens those that `source` starts with, and returns the content.
    fn open_containers<'a>(&mut self, depth: usize, mut source: &'a str, layout: Layout) -> &'a str {
        self.containers.truncate(depth);
        self.gap = self.gap.map(|gap| gap.min(depth));
        while self.containers.len() < MAX_NESTING && !is_rule(source) {
            let opened = strip_quote(source).map(|rest| (Container::Quote, rest));
            let Some((container, rest)) = opened.or_else(|| list_item(source, layout)) else { break };
            self.containers.push(container);
            source = rest;
        }
        source
    }

    fn leaf(&mut self, source: &str, layout: Layout, out: &mut Vec<Line>) {
        let content = source.trim_matches(' ');
        let inner = self.inner(layout);
        if content.is_empty() {
            self.want_gap();
        } else if let Some((opening, info)) = fence_opening(content) {
            let language = info.split([' ', ',', ':', '{']).next().unwrap_or_default();
            if !info.is_empty() {
                let label = inner.clip(Line::new(format!(" {info}"), Token::MdCodeBlockBorder));
                self.emit(vec![label.on(Token::ToolPendingBg)], layout, out);
            }
            let highlighter = Highlighter::new(language);
            self.fence = Some(Fence { opening: opening.to_owned(), indent: indent_of(source), highlighter });
        } else if let Some((level, title)) = heading(content) {
            let style = self.style.fg(Token::MdHeading).bold();
            let title = inline::render(title, if level == 1 { style.underline() } else { style }, layout);
            self.want_gap();
            self.emit(title.line.wrap(inner.width, Break::Words), layout, out);
        } else if is_rule(content) {
            self.emit(vec![Line::new(layout.symbols.rule(inner.width.min(40)), Token::MdHr)], layout, out);
        } else if content.contains('|') {
            self.table.push(source.to_owned());
        } else {
            self.text(source, layout, out);
        }
    }

    fn text(&mut self, source: &str, layout: Layout, out: &mut Vec<Line>) {
        let quoted = self.containers.iter().any(|container| matches!(container, Container::Quote));
        let style = if quoted { self.style.fg(Token::MdQuote) } else { self.style };
        let rows = inline::render(source, style, layout).line.wrap(self.inner(layout).width, Break::Prose);
        self.emit(rows, layout, out);
    }

    fn code(&mut self, source: &str, layout: Layout, out: &mut Vec<Line>) {
        let width = self.inner(layout).width;
        let Some(fence) = &mut self.fence else { return };
        let content = source.trim();
        let closes = content.starts_with(&fence.opening) && content.chars().all(|c| fence.opening.starts_with(c));
        if closes && indent_of(source) < fence.indent + 4 {
            return self.close(layout, out);
        }
        let code = fence.highlighter.line(&source[indent_of(source).min(fence.indent)..]);
        let rows = code.hang(Line::blanks(1), width, Break::Words);
        self.emit(rows.into_iter().map(|row| row.on(Token::ToolPendingBg)).collect(), layout, out);
    }

    fn flush_table(&mut self, layout: Layout, out: &mut Vec<Line>) {
        match std::mem::take(&mut self.table).as_slice() {
            [] => {}
            [line] => self.text(line, layout, out),
            [header, delimiter, body @ ..] => {
                self.want_gap();
                self.emit(table::render(header, delimiter, body, self.style, self.inner(layout)), layout, out);
                self.want_gap();
            }
        }
    }

    fn want_gap(&mut self) {
        let is_new = |container: &Container| matches!(container, Container::Item { marker_shown: false, .. });
        let depth = self.containers.iter().position(is_new).unwrap_or(self.containers.len());
        self.gap = Some(self.gap.map_or(depth, |gap| gap.min(depth)));
    }

    /// The room inside the open containers.
    fn inner<'a>(&self, layout: Layout<'a>) -> Layout<'a> {
        layout.narrower(lead(&self.containers, layout).width())
    }

    fn emit(&mut self, rows: Vec<Line>, layout: Layout, out: &mut Vec<Line>) {
        if let Some(depth) = self.gap.take().filter(|_| self.started) {
            let last_quote = self.containers[..depth].iter().rposition(|it| matches!(it, Container::Quote));
            out.push(lead(&self.containers[..last_quote.map_or(0, |at| at + 1)], layout));
        }
        self.started = true;
        for row in rows {
            out.push(lead(&self.containers, layout).then(row));
            for container in &mut self.containers {
                if let Container::Item { marker_shown, .. } = container {
                    *marker_shown = true;
                }
            }
        }
    }
}

/// What stands before a row inside these containers.
fn lead(containers: &[Container], layout: Layout) -> Line {
    containers.iter().fold(Line::default(), |line, container| match container {
        Container::Quote => line.with(format!("{} ", layout.symbols.quote), Token::MdQuoteBorder),
        Container::Item { marker, marker_shown: false, .. } => line.with(marker, Token::MdListBullet),
        Container::Item { marker, .. } => line.then(Line::blanks(crate::text::width(marker))),
    })
}

fn indent_of(source: &str) -> usize {
    source.len() - source.trim_start_matches(' ').len()
}

fn strip_quote(source: &str) -> Option<&str> {
    let rest = source.trim_start_matches(' ').strip_prefix('>').filter(|_| indent_of(source) < 4)?;
    Some(rest.strip_prefix(' ').unwrap_or(rest))
}

fn list_item<'a>(source: &'a str, layout: Layout) -> Option<(Container, &'a str)> {
    let (marker, rest) = source.trim_start_matches(' ').split_once(' ')?;
    let rest = rest.trim_start_matches(' ');
    let is_number = |text: &str| (1..10).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    let (shown, content) = match (marker, rest.split_at_checked(4)) {
        ("-" | "*" | "+", Some(("[ ] ", task))) => (&*layout.symbols.unchecked, task),
        ("-" | "*" | "+", Some(("[x] " | "[X] ", task))) => (&*layout.symbols.checked, task),
        ("-" | "*" | "+", _) => (&*layout.symbols.bullet, rest),
        _ if marker.strip_suffix(['.', ')']).is_some_and(is_number) => (marker, rest),
        _ => return None,
    };
    Some((
        Container::Item { indent: source.len() - rest.len(), marker: format!("{shown} "), marker_shown: false },
        content,
    ))
}

/// The run of backticks or tildes that opens a code block, and what follows it.
fn fence_opening(content: &str) -> Option<(&str, &str)> {
    let mark = content.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = content.trim_start_matches(mark);
    let opening = &content[..content.len() - info.len()];
    (opening.len() >= 3 && !info.contains('`')).then_some((opening, info.trim()))
}

fn heading(content: &str) -> Option<(usize, &str)> {
    let (marks, title) = content.split_once(' ')?;
    (marks.len() <= 6 && marks.bytes().all(|byte| byte == b'#')).then_some((marks.len(), title.trim()))
}

fn is_rule(source: &str) -> bool {
    let marks = || source.chars().filter(|&c| c != ' ');
    ['-', '*', '_'].iter().any(|&mark| marks().all(|c| c == mark)) && marks().count() >= 3
}
