//! A tool call, or a command of the user's, as a few rows.

use super::{todos, transcript::marked, wording};
use omp_core::{ToolOutput, message::text_of, text};
use omp_tui::diff::Diff;
use omp_tui::text::{reveal, sanitize};
use omp_tui::{Break, Layout, Line, Style, Token};
use serde_json::Value;
use std::time::{Duration, Instant};

const OUTPUT_LINES: usize = 5;
/// The user asked for this output, so more of it is shown.
const OWN_OUTPUT_LINES: usize = 40;
const DIFF_LINES: usize = 30;
const SUBJECT_ROWS: usize = 3;
/// Even an expanded card ends somewhere.
const EXPANDED_LINES: usize = 2000;
/// The name on the card of a command that the user ran.
pub const OWN_COMMAND: &str = "$";
/// The same for their Python.
pub const OWN_CODE: &str = ">>>";

/// What an extension has drawn in the place of a card's header and of its output.
#[derive(Default, PartialEq)]
pub struct OwnRows {
    pub call: Option<Vec<Line>>,
    pub result: Option<Vec<Line>>,
}

pub struct Card {
    pub id: String,
    pub tool: String,
    pub output: ToolOutput,
    pub args: Value,
    /// For the compact card and for the expanded one.
    pub drawn: [OwnRows; 2],
    subject: String,
    started: Instant,
    took: Duration,
}

impl Card {
    pub fn new(id: &str, tool: &str, args: &Value) -> Self {
        let (tool, args) = omp_agent::dispatched(tool, args);
        let tool = tool.as_str();
        let (id, subject, (output, drawn, took)) = (id.to_owned(), wording::subject(tool, &args), Default::default());
        Self { id, tool: tool.to_owned(), output, args, drawn, subject, started: Instant::now(), took }
    }

    /// Whether the user ran this, not the model.
    pub fn is_users(&self) -> bool {
        matches!(self.tool.as_str(), OWN_COMMAND | OWN_CODE)
    }

    pub fn finish(&mut self, output: ToolOutput) {
        self.output = ToolOutput { changes: Vec::new(), ..output };
        self.took = self.started.elapsed();
    }

    /// The card while its call runs: the end of the output so far, in at most `lines`.
    pub fn running(&self, lines: usize, layout: Layout) -> Vec<Line> {
        let mark = Line::new(format!("{} ", layout.symbols.running), Token::Accent);
        let mut rows = self.header(mark, self.started.elapsed(), SUBJECT_ROWS, layout);
        let output = text_of(&self.output.content);
        let recent = sanitize(text::tail(output.trim_end(), lines * 1000));
        let recent: Vec<_> = recent.lines().collect();
        let shown = recent[recent.len().saturating_sub(lines)..].iter();
        rows.extend(shown.map(|line| layout.clip(gutter(layout).with(line, Token::ToolOutput))));
        rows
    }

    /// The finished card, and whether expanding it would show more. `expand_hint` names the key for that.
    pub fn finished(&self, expanded: bool, expand_hint: Option<&str>, layout: Layout) -> (Vec<Line>, bool) {
        let (symbols, failed) = (layout.symbols, self.output.is_error);
        let (mark, colour) = if failed { (&symbols.error, Token::Error) } else { (&symbols.success, Token::Success) };
        let subject_rows = if expanded { EXPANDED_LINES } else { SUBJECT_ROWS };
        let (mark, drawn) = (Line::new(format!("{mark} "), colour), &self.drawn[usize::from(expanded)]);
        let mut rows = match drawn.call.clone().filter(|rows| !rows.is_empty()) {
            Some(rows) => marked(mark, rows),
            None => self.header(mark, self.took, subject_rows, layout),
        };
        let long_subject = rows.len() == SUBJECT_ROWS;
        if let Some(result) = &drawn.result {
            rows.extend(marked(Line::default(), result.clone()));
            return (rows, long_subject || self.drawn[0] != self.drawn[1]);
        }
        let left_out = |count: usize| {
            let hint = expand_hint.filter(|_| !expanded).map(|hint| symbols.separator() + hint).unwrap_or_default();
            let note = format!("{} {}{hint}", symbols.ellipsis, text::count(count, "more line"));
            (count > 0).then(|| layout.clip(gutter(layout).with(note, Token::Dim)))
        };

        if self.tool == "todo" && !failed {
            let list = todos::List::of(&self.output.details);
            annotate(&mut rows, Line::new(list.progress(), Token::Dim), layout);
            rows.extend(if expanded || list.is_done() { list.rows(usize::MAX, layout) } else { Vec::new() });
            return (rows, !list.is_done());
        }
        if let Some(diff) = self.output.details["diff"].as_str().filter(|diff| !failed && !diff.is_empty()) {
            let diff = Diff::parse(diff);
            let (added, removed) = diff.counts();
            let counts = Line::new(format!("+{added}"), Token::ToolDiffAdded);
            annotate(&mut rows, counts.with(format!(" -{removed}"), Token::ToolDiffRemoved), layout);
            let (lines, more) = diff.render(if expanded { EXPANDED_LINES } else { DIFF_LINES }, layout.narrower(2));
            rows.extend(lines.into_iter().map(|line| Line::blanks(2).then(line)).chain(left_out(more)));
            return (rows, more > 0);
        }

        let mut output = text_of(&self.output.content);
        if matches!(self.tool.as_str(), "task" | "hub") {
            output = wording::reports(&output, !expanded);
        }
        let output = sanitize(&output);
        let mut lines: Vec<_> = output.trim_end().trim_start_matches('\n').lines().collect();
        lines.retain(|line| expanded || self.is_users() || !line.trim().is_empty());
        let limit = match self.tool.as_str() {
            _ if expanded => EXPANDED_LINES,
            OWN_COMMAND | OWN_CODE => OWN_OUTPUT_LINES,
            // What the model looked at says little about what it does.
            "read" | "grep" | "glob" | omp_agent::DISPATCHER if !failed => {
                if let Some(files) = self.output.details["fileCount"].as_u64() {
                    annotate(&mut rows, Line::new(text::count(files as usize, "file"), Token::Dim), layout);
                }
                return (rows, !lines.is_empty());
            }
            // The note on what is left out takes a row too.
            _ => OUTPUT_LINES + usize::from(lines.len() == OUTPUT_LINES + 1),
        };
        let more = lines.len().saturating_sub(limit);
        // A command's verdict is at its end.
        let from_end = matches!(self.tool.as_str(), "bash" | "eval") || self.is_users();
        let wraps = expanded || failed || self.is_users();
        let mut clipped = false;
        rows.extend(left_out(more).filter(|_| from_end));
        for line in lines.iter().skip(if from_end { more } else { 0 }).take(limit) {
            let parts = Line::new(line, Token::ToolOutput).wrap(layout.narrower(4).width, Break::Anywhere);
            let kept = if expanded {
                usize::MAX
            } else if wraps {
                4
            } else {
                1
            };
            clipped |= parts.len() > kept;
            rows.extend(shorten(parts, kept, layout.narrower(4)).into_iter().map(|part| gutter(layout).then(part)));
        }
        rows.extend(left_out(more).filter(|_| !from_end));
        (rows, more > 0 || clipped || long_subject)
    }

    fn header(&self, mark: Line, took: Duration, max_rows: usize, layout: Layout) -> Vec<Line> {
        let colour = if self.is_users() { Token::BashMode } else { Token::ToolTitle };
        let named = self.output.details["path"].as_str().filter(|_| self.subject.is_empty());
        let subject = reveal(text::head(named.unwrap_or(&self.subject), max_rows * 1000));
        let mut lines = subject.lines().map(|line| Line::new(line, Token::Muted));
        let first = Line::new(&self.tool, Style::from(colour).bold()).with(" ", Style::PLAIN);
        let inner = layout.narrower(mark.width());
        let lines = [first.then(lines.next().unwrap_or_default())].into_iter().chain(lines);
        let wrapped = lines.flat_map(|line| line.wrap(inner.width, Break::Words)).take(max_rows + 1).collect();
        let leads = [mark.clone()].into_iter().chain(std::iter::repeat(Line::blanks(mark.width())));
        let mut rows: Vec<_> = leads.zip(shorten(wrapped, max_rows, inner)).map(|(lead, row)| lead.then(row)).collect();
        if took >= Duration::from_secs(2) {
            annotate(&mut rows, Line::new(clock(took), Token::Dim), layout);
        }
        rows
    }
}

/// `42s`, `3m 05s`.
pub fn clock(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

fn gutter(layout: Layout) -> Line {
    Line::new(format!("  {} ", layout.symbols.vertical), Token::BorderMuted)
}

/// The first `count` rows, ending in an ellipsis if there were more.
fn shorten(mut rows: Vec<Line>, count: usize, layout: Layout) -> Vec<Line> {
    if rows.len() > count {
        rows.truncate(count);
        let last = rows.pop().unwrap_or_default();
        rows.push(layout.clip(last.with(format!(" {}", layout.symbols.ellipsis), Token::Dim)));
    }
    rows
}

/// Adds a note to the end of the last row, if there is room.
fn annotate(rows: &mut [Line], note: Line, layout: Layout) {
    if let Some(last) = rows.last_mut().filter(|last| last.width() + 2 + note.width() <= layout.width) {
        *last = std::mem::take(last).then(Line::blanks(2)).then(note);
    }
}
