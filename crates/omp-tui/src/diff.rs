//! Diffs with line numbers, in which the words that changed stand out.

use similar::DiffTag;
use similar::algorithms::{Capture, myers};
use unicode_segmentation::UnicodeSegmentation;

use crate::text::{reveal, sanitize};
use crate::{Break, Layout, Line, Style, Token};

/// Longer lines are not compared word by word.
const MAX_COMPARED: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Same,
    Removed,
    Added,
    /// Unchanged lines that are left out.
    Gap,
    /// The name of the file that the next lines are in.
    File,
}

struct Row {
    kind: Kind,
    number: usize,
    text: String,
}

pub struct Diff(Vec<Row>);

impl Diff {
    /// Reads a unified diff, or omp's numbered form in which a line looks like `+12|text`.
    pub fn parse(diff: &str) -> Self {
        let unified = diff.lines().any(|line| line.starts_with("@@ -"));
        let mut rows = Vec::new();
        // For the old and the new file: the next line's number, and how many lines the hunk still has.
        let mut sides = [(1, 0); 2];
        for line in diff.lines() {
            let (kind, text) = match line.split_at_checked(1) {
                Some(("+", text)) => (Kind::Added, text),
                Some(("-", text)) => (Kind::Removed, text),
                Some((" ", text)) => (Kind::Same, text),
                _ => (Kind::Gap, line),
            };
            let numbered = if let Some(ranges) = line.strip_prefix("@@ ") {
                sides.iter_mut().zip(ranges.split(' ')).for_each(|(side, range)| *side = hunk_range(range));
                None
            } else if !unified {
                text.split_once('|').and_then(|(number, text)| Some((number.trim().parse().ok()?, text)))
            } else if kind == Kind::Gap || sides.iter().all(|&(_, left)| left == 0) {
                rows.extend(line.strip_prefix("+++ ").map(|name| Row {
                    kind: Kind::File,
                    number: 0,
                    text: name.to_owned(),
                }));
                continue;
            } else {
                let number = sides[usize::from(kind != Kind::Removed)].0;
                for (side, _) in sides.iter_mut().zip([Kind::Added, Kind::Removed]).filter(|(_, not)| kind != *not) {
                    *side = (side.0.saturating_add(1), side.1.saturating_sub(1));
                }
                Some((number, text))
            };
            match numbered {
                Some((number, text)) => rows.push(Row { kind, number, text: sanitize(&reveal(text)).into_owned() }),
                None if rows.last().is_none_or(|last| matches!(last.kind, Kind::Gap | Kind::File)) => {}
                None => rows.push(Row { kind: Kind::Gap, number: 0, text: String::new() }),
            }
        }
        Self(rows)
    }

    /// How many lines were added and removed.
    pub fn counts(&self) -> (usize, usize) {
        let count = |kind| self.0.iter().filter(|row| row.kind == kind).count();
        (count(Kind::Added), count(Kind::Removed))
    }

    /// The first `limit` lines, and how many more there are.
    pub fn render(&self, limit: usize, layout: Layout) -> (Vec<Line>, usize) {
        let digits = self.0.iter().map(|row| row.number).max().unwrap_or(0).to_string().len();
        let mut lines = Vec::new();
        for (index, row) in self.0.iter().enumerate().take(limit) {
            let (sign, colour, background) = match row.kind {
                Kind::Same => (' ', Token::ToolDiffContext, None),
                Kind::Removed => ('-', Token::ToolDiffRemoved, Some(Token::ToolErrorBg)),
                Kind::Added => ('+', Token::ToolDiffAdded, Some(Token::ToolSuccessBg)),
                Kind::File => {
                    lines.push(layout.clip(Line::new(&row.text, Style::from(Token::Muted).bold())));
                    continue;
                }
                Kind::Gap => {
                    lines.push(Line::blanks(digits).with(&layout.symbols.ellipsis, Token::Dim));
                    continue;
                }
            };
            let text = self.counterpart(index).and_then(|other| changed_words(&row.text, &other.text, colour));
            let lead = Line::new(format!(" {:>digits$} ", row.number), Token::Dim).with(format!("{sign} "), colour);
            let rows = text.unwrap_or_else(|| Line::new(&row.text, colour)).hang(lead, layout.width, Break::Words);
            lines.extend(rows.into_iter().map(|line| background.into_iter().fold(line, Line::on)));
        }
        (lines, self.0.len().saturating_sub(limit))
    }

    /// The line at the same place in the run of additions that replaces a run of removals, or the other way round.
    fn counterpart(&self, index: usize) -> Option<&Row> {
        const MAX_RUN: usize = 100;
        let (before, from) = self.0.split_at(index);
        let back = |rows: &[Row], kind| rows.iter().rev().take(MAX_RUN).take_while(|row| row.kind == kind).count();
        let place = back(before, from[0].kind);
        match from[0].kind {
            Kind::Removed => {
                let run_end = from.iter().take(MAX_RUN).position(|row| row.kind != Kind::Removed)?;
                from.get(run_end..=run_end + place).filter(|run| run.iter().all(|row| row.kind == Kind::Added))?.last()
            }
            Kind::Added => {
                let removed = back(&before[..index - place], Kind::Removed);
                (place < removed).then(|| &before[index - removed])
            }
            _ => None,
        }
    }
}

/// The first line and the length in a range such as `-3,7`.
fn hunk_range(range: &str) -> (usize, usize) {
    let mut numbers = range.trim_start_matches(['-', '+']).split(',').map(|number| number.parse().unwrap_or(1));
    (numbers.next().unwrap_or(1), numbers.next().unwrap_or(1))
}

/// `text` with the words that `other` lacks marked, unless the two have too little in common for that to help.
fn changed_words(text: &str, other: &str, colour: Token) -> Option<Line> {
    if text.len().max(other.len()) > MAX_COMPARED {
        return None;
    }
    let [words, other_words] =
        [text, other].map(|line| line.split_word_bounds().flat_map(|it| it.split_inclusive('.')).collect::<Vec<_>>());
    let (mut line, mut shared) = (Line::default(), 0);
    let mut changes = Capture::new();
    myers::diff(&mut changes, &words, 0..words.len(), &other_words, 0..other_words.len()).ok()?;
    for change in changes.into_ops() {
        let part = words[change.old_range()].concat();
        if change.tag() == DiffTag::Equal || part.trim().is_empty() {
            shared += part.trim().len();
            line.push(&part, colour);
        } else {
            line.push(&part, Style::from(colour).bold().underline());
        }
    }
    (shared * 3 >= text.trim().len().max(other.trim().len())).then_some(line)
}
