//! A tool call, or a command of the user's, as a few rows.

use super::todos;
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

/// The arguments that say best what a call is about, most telling first.
const SUBJECTS: &[&str] =
    &["command", "pattern", "query", "url", "path", "file_path", "paths", "description", "action", "op", "code"];

pub struct Card {
    pub id: String,
    pub tool: String,
    pub output: ToolOutput,
    subject: String,
    started: Instant,
    took: Duration,
}

impl Card {
    pub fn new(id: &str, tool: &str, args: &Value) -> Self {
        let (id, tool, output) = (id.to_owned(), tool.to_owned(), ToolOutput::default());
        Self { id, tool, output, subject: subject_of(args), started: Instant::now(), took: Duration::ZERO }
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
        let mut rows = self.header(Line::new(format!("{mark} "), colour), self.took, subject_rows, layout);
        let long_subject = rows.len() == SUBJECT_ROWS;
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

        let output = text_of(&self.output.content);
        let output = sanitize(&output);
        let mut lines: Vec<_> = output.trim_end().trim_start_matches('\n').lines().collect();
        lines.retain(|line| expanded || self.tool == OWN_COMMAND || !line.trim().is_empty());
        let limit = match self.tool.as_str() {
            _ if expanded => EXPANDED_LINES,
            OWN_COMMAND => OWN_OUTPUT_LINES,
            // What the model looked at says little about what it does.
            "read" | "grep" | "glob" if !failed => {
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
        let from_end = matches!(self.tool.as_str(), "bash" | "eval" | OWN_COMMAND);
        let wraps = expanded || failed || self.tool == OWN_COMMAND;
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
        let colour = if self.tool == OWN_COMMAND { Token::BashMode } else { Token::ToolTitle };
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

fn subject_of(args: &Value) -> String {
    let shown = |value: &Value| match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Array(items) => Some(items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")),
        _ => None,
    };
    let named = |key: &str| shown(&args[key]).filter(|text| !text.is_empty());
    let short =
        |value: &Value| shown(value).filter(|text| !text.is_empty() && text.len() < 200 && !text.contains('\n'));
    match (named("pattern"), named("path")) {
        (Some(pattern), Some(path)) => format!("{pattern} in {path}"),
        _ => SUBJECTS
            .iter()
            .find_map(|key| named(key))
            .or_else(|| args.as_object()?.values().find_map(short))
            .unwrap_or_default(),
    }
}
