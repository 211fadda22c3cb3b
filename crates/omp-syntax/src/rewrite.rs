//! Fills in templates. ast-grep's own would leave matches within captures as they are, and knows no tabs or CRLF.

use crate::query::Matches;
use anyhow::{Result, bail};
use omp_core::text::{tail, unix_newlines};
use omp_tools::kit::{Document, Splice};
use std::ops::Range;

const MAX_NESTING: usize = 200;
const MAX_REPLACEMENT_BYTES: usize = 8 << 20;
/// How far back the start of a line is looked for, so that minified files take linear time.
const MAX_COLUMNS: usize = 1024;

enum Piece {
    Text(String),
    Capture(String),
}

pub struct Template(Vec<Piece>);

impl Template {
    pub fn parse(source: &str) -> Result<Self> {
        let source = unix_newlines(source);
        let (mut pieces, mut rest) = (Vec::new(), &*source);
        while let Some(at) = rest.find('$') {
            let (before, from_sigil) = rest.split_at(at);
            let from_name = from_sigil.trim_start_matches('$');
            let after = from_name.trim_start_matches(|c: char| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
            let name = &from_name[..from_name.len() - after.len()];
            let written = &from_sigil[..from_sigil.len() - after.len()];
            let is_name = name.starts_with(|c: char| c.is_ascii_uppercase());
            match before.strip_suffix('\\') {
                Some(before) if is_name => pieces.push(Piece::Text(format!("{before}{written}"))),
                _ if is_name => pieces.extend([Piece::Text(before.to_owned()), Piece::Capture(name.to_owned())]),
                _ if written == "$$$" => {
                    bail!("`out` cannot use $$$ without a name. Write $$$ARGS in `pat` and `out`.")
                }
                _ => pieces.push(Piece::Text(format!("{before}{written}"))),
            }
            rest = after;
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self(pieces))
    }

    pub fn names(&self) -> Vec<String> {
        let name = |piece: &Piece| match piece {
            Piece::Capture(name) => Some(name.clone()),
            Piece::Text(_) => None,
        };
        self.0.iter().filter_map(name).collect()
    }
}

/// `document` with each match replaced by the template of the query that found it.
pub fn rewrite(document: &Document, matches: &Matches, templates: &[Template]) -> Result<Document> {
    let (mut splices, mut done) = (Vec::new(), 0);
    for (index, hit) in matches.hits.iter().enumerate() {
        if hit.span.start < done {
            continue;
        }
        let indent = last_indent(&document.text[..hit.span.start]);
        let ending = document.ending_at(document.line_at(hit.span.start));
        let mut writer = Writer { text: &document.text, matches, templates, ending, out: indent.to_owned() };
        writer.expand(index, 0)?;
        splices.push(Splice { span: hit.span.clone(), text: writer.out.split_off(indent.len()) });
        done = hit.span.end;
    }
    document.splice(&splices)
}

/// The indentation of the last line of `text`.
fn last_indent(text: &str) -> &str {
    let line = match tail(text, MAX_COLUMNS).rsplit_once('\n') {
        Some((_, line)) => line,
        None if text.len() <= MAX_COLUMNS => text,
        None => "",
    };
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

struct Writer<'a> {
    text: &'a str,
    matches: &'a Matches,
    templates: &'a [Template],
    ending: &'a str,
    /// Starts with the indentation of the line that it goes into.
    out: String,
}

impl Writer<'_> {
    fn expand(&mut self, index: usize, depth: usize) -> Result<()> {
        if depth > MAX_NESTING || self.out.len() > MAX_REPLACEMENT_BYTES {
            bail!("Matches nest more than {MAX_NESTING} deep, or one grows past {} MiB", MAX_REPLACEMENT_BYTES >> 20);
        }
        let (matches, templates) = (self.matches, self.templates);
        let hit = &matches.hits[index];
        let new_line = format!("{}{}", self.ending, last_indent(&self.out));
        for piece in &templates[hit.query].0 {
            match piece {
                Piece::Text(text) => self.out.push_str(&text.replace('\n', &new_line)),
                Piece::Capture(name) => {
                    if let Some(span) = hit.captures.get(name) {
                        self.capture(span.clone(), index, depth)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Writes a capture of the hit `owner`, with the matches within it replaced too.
    fn capture(&mut self, span: Range<usize>, owner: usize, depth: usize) -> Result<()> {
        let (text, matches) = (self.text, self.matches);
        let (old, new) = (last_indent(&text[..span.start]), last_indent(&self.out).to_owned());
        let first = matches.hits.partition_point(|hit| hit.span.start < span.start).max(owner + 1);
        let mut done = span.start;
        for (index, hit) in matches.hits.iter().enumerate().skip(first).take_while(|(_, hit)| hit.span.start < span.end)
        {
            if hit.span.start >= done && hit.span.end <= span.end {
                self.copy(done..hit.span.start, old, &new);
                self.expand(index, depth + 1)?;
                done = hit.span.end;
            }
        }
        self.copy(done..span.end, old, &new);
        Ok(())
    }

    /// Copies source text, and moves the lines that start within it from one indentation to another.
    fn copy(&mut self, span: Range<usize>, old: &str, new: &str) {
        let (text, matches, mut at) = (self.text, self.matches, span.start);
        for (nth, line) in text[span].split_inclusive('\n').enumerate() {
            let next_string = matches.long_strings.partition_point(|string| string.end <= at);
            let is_in_string = matches.long_strings.get(next_string).is_some_and(|string| string.start < at);
            let is_blank = line.ends_with('\n') && line.trim().is_empty();
            match line.strip_prefix(old) {
                Some(rest) if nth > 0 && !is_in_string && !is_blank => self.out.extend([new, rest]),
                _ => self.out.push_str(line),
            }
            at += line.len();
        }
    }
}
