//! Finds a patch's hunks in a file by their context, and never guesses between two places.

use super::{
    block,
    loose::{Folded, indented, missing_indentation, plain, starts_alike},
    replace::hint,
};
use crate::document::LineEdit;
use anyhow::{Result, bail, ensure};
use std::{cell::OnceCell, ops::Range, path::Path};

/// Of hunks that cannot be placed.
const MAX_REPORTED: usize = 4;
/// A hunk with this many old lines says where it belongs, even if its scope names nothing.
const TELLING_ROWS: usize = 3;

#[derive(Default)]
pub struct Hunk {
    /// Lines to pass first, from `@@ def f():`.
    pub scopes: Vec<String>,
    /// Each with its sign: a space, `-` or `+`.
    pub rows: Vec<(char, String)>,
    pub at_end: bool,
}

impl Hunk {
    fn old_rows(&self) -> impl Iterator<Item = &(char, String)> {
        self.rows.iter().filter(|(sign, _)| *sign != '+')
    }
}

/// The places where `wanted` stands, by the strictest comparison that finds any from `from` on.
fn places(lines: &[&str], wanted: &[&str], from: usize) -> Vec<usize> {
    let comparisons: [fn(&str, &str) -> bool; 3] = [
        |a, b| a == b,
        |a, b| a.trim_end() == b.trim_end(),
        |a, b| a.trim().chars().map(plain).eq(b.trim().chars().map(plain)),
    ];
    let mut found = comparisons.into_iter().map(|same| {
        let windows = lines.windows(wanted.len()).enumerate().skip(from);
        let matching = windows.filter(|(_, window)| window.iter().zip(wanted).all(|(a, b)| same(a, b)));
        matching.map(|(at, _)| at).collect::<Vec<_>>()
    });
    found.find(|places| !places.is_empty()).unwrap_or_default()
}

struct File<'a> {
    path: &'a Path,
    text: &'a str,
    lines: Vec<&'a str>,
}

impl File<'_> {
    /// The lines that a scope names: those that are it, or else hold it, or else the only one that holds its name.
    fn scope_lines(&self, scope: &str) -> Vec<usize> {
        let matching = |test: &dyn Fn(&str) -> bool| -> Vec<_> {
            (0..self.lines.len()).filter(|&at| test(self.lines[at])).collect()
        };
        let name = scope.split_inclusive('(').next().unwrap_or(scope);
        (Some(matching(&|line| line.trim() == scope)).filter(|lines| !lines.is_empty()))
            .or_else(|| Some(matching(&|line| line.contains(scope))).filter(|lines| !lines.is_empty()))
            .or_else(|| Some(matching(&|line| line.contains(name))).filter(|lines| lines.len() == 1))
            .unwrap_or_default()
    }

    fn block(&self, opener: usize) -> Range<usize> {
        opener..block::end(self.path, &self.lines, opener).unwrap_or(opener)
    }

    /// The line at which a hunk starts. Earlier hunks reach up to `done`.
    fn locate(&self, hunk: &Hunk, done: usize) -> Result<usize> {
        let scopes: Vec<_> = hunk.scopes.iter().map(|scope| self.scope_lines(scope)).collect();
        let mut scope_line: Option<usize> = None;
        for candidates in &scopes {
            let from = scope_line.map_or(done, |line| line + 1);
            // Several hunks may name one scope, which then lies behind.
            let around = candidates.iter().rfind(|&&at| at < from);
            scope_line = candidates.iter().find(|&&at| at >= from).or(around).copied().or(scope_line);
        }
        let old: Vec<&str> = hunk.old_rows().map(|(_, row)| row.as_str()).collect();
        if let Some((scope, _)) = hunk.scopes.iter().zip(&scopes).find(|(_, lines)| lines.is_empty()) {
            ensure!(old.len() >= TELLING_ROWS, "no line has `{scope}`.");
        }
        if old.is_empty() {
            let below = |line: usize| if self.block(line).contains(&done) { done.max(line + 1) } else { line + 1 };
            return Ok(scope_line.filter(|_| !hunk.at_end).map_or(self.lines.len(), below));
        }
        let from = if hunk.at_end { self.lines.len().saturating_sub(old.len()) } else { scope_line.unwrap_or(0) };
        let blocks: OnceCell<Vec<Vec<_>>> = OnceCell::new();
        let is_in_scopes = |line: usize| {
            let blocks = blocks
                .get_or_init(|| scopes.iter().map(|lines| lines.iter().map(|&at| self.block(at)).collect()).collect());
            blocks.iter().all(|blocks| blocks.iter().any(|block| block.contains(&line)))
        };
        let mut found = places(&self.lines, &old, from.max(done));
        let mut is_scoped = !scopes.is_empty() && scopes.iter().all(|lines| !lines.is_empty());
        // A hunk that is out of order still has one meaning if it matches just once: in its scope, or else at all.
        if done > from && (found.is_empty() || is_scoped && !found.iter().any(|&at| is_in_scopes(at))) {
            let anywhere = places(&self.lines, &old, from);
            let in_scope: Vec<_> = anywhere.iter().copied().filter(|&at| is_scoped && is_in_scopes(at)).collect();
            (found, is_scoped) = (if in_scope.is_empty() { anywhere } else { in_scope }, false);
        }
        let Some((first, others)) = found.split_first() else {
            bail!("not found. {}", hint(self.text, &old.join("\n")))
        };
        if let Some(rival) = others.iter().find(|&&other| !is_scoped || is_in_scopes(other)) {
            bail!(
                "matches at lines {} and {}. Give more context, or name the enclosing definitions, each after its own @@.",
                first + 1,
                rival + 1
            );
        }
        Ok(*first)
    }

    /// The lines for a run of `-` and `+` rows at `at`, in the file's own indentation and typography.
    fn replacement(&self, at: usize, run: &[(char, String)], by_hunk: &str) -> Vec<String> {
        let signed = |wanted| run.iter().filter(move |(sign, _)| *sign == wanted).map(|(_, row)| row.as_str());
        let removed = &self.lines[at..at + signed('-').count()];
        let is_indented_as_needed = || signed('+').all(|row| row.trim().is_empty() || row.starts_with(by_hunk));
        let by = missing_indentation(removed.iter().copied().zip(signed('-')))
            .filter(|_| starts_alike(signed('-'), signed('+')))
            .unwrap_or(if removed.is_empty() && !is_indented_as_needed() { by_hunk } else { "" });
        let added = signed('+').map(|row| indented(row, by));
        if removed.len() != signed('+').count() {
            return added.collect();
        }
        let with_typography = |(new, (in_file, given)): (String, (&&str, &str))| {
            if in_file.trim() == given.trim() {
                return new;
            }
            let (mut line, old) = ((*in_file).to_owned(), Folded::new(in_file, true));
            for (span, text) in Folded::new(&new, true).changes_from(&old.text).into_iter().rev() {
                line.replace_range(old.original_offset(span.start)..old.original_offset(span.end), text);
            }
            line
        };
        added.zip(removed.iter().zip(signed('-'))).map(with_typography).collect()
    }
}

/// The edits that the hunks stand for. Context lines are in none of them, and so keep their bytes.
pub fn edits(path: &Path, text: &str, hunks: &[Hunk]) -> Result<Vec<LineEdit>> {
    let file = File { path, text, lines: text.lines().collect() };
    let (mut edits, mut faults, mut done) = (Vec::<LineEdit>::new(), Vec::new(), 0);
    for (nth, hunk) in hunks.iter().enumerate().filter(|(_, hunk)| !hunk.rows.is_empty()) {
        let mut at = match file.locate(hunk, done) {
            Ok(at) => at,
            Err(fault) => {
                faults.push(format!("hunk {}: {fault}", nth + 1));
                ensure!(faults.len() < MAX_REPORTED, faults.join("\n"));
                continue;
            }
        };
        // Context rows tell nothing of it: their own marking space is often left out.
        let removed = file.lines[at..].iter().zip(hunk.old_rows()).filter(|(_, (sign, _))| *sign == '-');
        let by = missing_indentation(removed.map(|(line, (_, row))| (*line, row.as_str()))).unwrap_or_default();
        for run in hunk.rows.chunk_by(|a, b| (a.0 == ' ') == (b.0 == ' ')) {
            let end = at + run.iter().filter(|(sign, _)| *sign != '+').count();
            if run[0].0 != ' ' {
                edits.push(LineEdit { range: at..end, lines: file.replacement(at, run, by) });
            }
            at = end;
        }
        done = at;
    }
    ensure!(faults.is_empty(), "{}\nSend the whole patch again.", faults.join("\n"));
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    if let Some(pair) = edits.windows(2).find(|pair| pair[1].range.start < pair[0].range.end) {
        bail!("Two hunks change line {}. Merge them.", pair[1].range.start + 1);
    }
    Ok(edits)
}
