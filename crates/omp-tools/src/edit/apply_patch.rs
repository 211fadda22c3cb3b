//! The apply_patch format: hunks found by their context.

use super::{loose::plain, plan::Plan, replace::hint};
use crate::document::{Document, LineEdit};
use anyhow::{Context, Result, bail};

pub struct FilePatch {
    pub path: String,
    pub move_to: Option<String>,
    kind: Kind,
    hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Add,
    Update,
    Delete,
}

#[derive(Default)]
struct Hunk {
    /// Lines to pass first, from `@@ def f():`.
    scopes: Vec<String>,
    /// Each with its sign: a space, `-` or `+`.
    rows: Vec<(char, String)>,
    at_end: bool,
}

fn file_header(line: &str) -> Option<(Kind, &str)> {
    let headers =
        [("*** Add File:", Kind::Add), ("*** Update File:", Kind::Update), ("*** Delete File:", Kind::Delete)];
    headers.into_iter().find_map(|(prefix, kind)| Some((kind, line.strip_prefix(prefix)?.trim())))
}

pub fn recognizes(input: &str) -> bool {
    input.lines().any(|line| file_header(line).is_some())
}

pub fn parse(input: &str) -> Result<Vec<FilePatch>> {
    let mut files: Vec<FilePatch> = Vec::new();
    let mut blanks = 0;
    for line in input.lines() {
        if line.is_empty() {
            blanks += 1;
            continue;
        }
        let blanks_before = std::mem::take(&mut blanks);
        if let Some((kind, path)) = file_header(line) {
            files.push(FilePatch { path: path.to_owned(), move_to: None, kind, hunks: vec![Hunk::default()] });
        } else if ["*** Begin Patch", "*** End Patch", "```"].iter().any(|wrapper| line.starts_with(wrapper)) {
            continue;
        } else {
            let file = files.last_mut().context("Each file must start with `*** Update File: path` or the like.")?;
            file.add(line, blanks_before)?;
        }
    }
    Ok(files)
}

impl FilePatch {
    fn add(&mut self, line: &str, blanks_before: usize) -> Result<()> {
        if line.starts_with("@@") && self.hunks.last().is_some_and(|hunk| !hunk.rows.is_empty()) {
            self.hunks.push(Hunk::default());
        }
        let hunk = self.hunks.last_mut().expect("a file starts with a hunk");
        let sign = line.chars().next().unwrap_or(' ');
        if let Some(destination) = line.strip_prefix("*** Move to:") {
            self.move_to = Some(destination.trim().to_owned());
        } else if line.trim_end() == "*** End of File" {
            hunk.at_end = true;
        } else if let Some(scope) = line.strip_prefix("@@").map(str::trim) {
            // The numbers of a unified diff say nothing that can be trusted.
            let scope = scope.trim_end_matches("@@").trim_end();
            if !scope.is_empty() && !scope.starts_with('-') {
                hunk.scopes.push(scope.to_owned());
            }
        } else if sign == '+' || (self.kind != Kind::Add && " -".contains(sign)) {
            // Models often leave out the sign of a blank line.
            if !hunk.rows.is_empty() {
                hunk.rows.extend(std::iter::repeat_n((' ', String::new()), blanks_before));
            }
            hunk.rows.push((sign, line[1..].to_owned()));
        } else if !line.starts_with("\\ No newline") {
            let signs = if self.kind == Kind::Add { "+" } else { "a space, - or +" };
            bail!("In {}, `{}` must start with {signs}.", self.path, omp_core::text::one_line(line, 60));
        }
        Ok(())
    }
}

pub async fn apply(files: &[FilePatch], plan: &mut Plan<'_>) -> Result<()> {
    for file in files {
        let index = plan.open(&file.path).await?;
        match file.kind {
            Kind::Add if plan.drafts[index].current.is_some() => {
                bail!("{} exists already. Use `*** Update File:`, or write.", file.path)
            }
            Kind::Add => {
                let rows = file.hunks.iter().flat_map(|hunk| &hunk.rows);
                let text: String = rows.flat_map(|(_, row)| [row.as_str(), "\n"]).collect();
                plan.set(index, Document::new(text.into_bytes()));
            }
            Kind::Delete => {
                plan.ensure_fresh(index)?;
                plan.remove(index)?;
            }
            Kind::Update => {
                let document = plan.drafts[index].document()?;
                let edits = locate(&document.text, &file.hunks).with_context(|| file.path.clone())?;
                if !edits.is_empty() {
                    plan.set(index, document.replace_lines(&edits).with_context(|| file.path.clone())?);
                }
            }
        }
        if let Some(destination) = &file.move_to {
            plan.rename(index, destination).await?;
        }
    }
    Ok(())
}

/// The places from `from` on where `wanted` stands, by the strictest comparison that finds any.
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

/// The edits that the hunks stand for. Context lines are in none of them, and so keep their bytes.
fn locate(text: &str, hunks: &[Hunk]) -> Result<Vec<LineEdit>> {
    let lines: Vec<&str> = text.lines().collect();
    let (mut edits, mut done) = (Vec::<LineEdit>::new(), 0);
    for (nth, hunk) in hunks.iter().enumerate().filter(|(_, hunk)| !hunk.rows.is_empty()) {
        let mut scope_line: Option<usize> = None;
        for scope in &hunk.scopes {
            let from = scope_line.map_or(done, |line| line + 1);
            let whole = (from..lines.len()).find(|&at| lines[at].trim() == scope.as_str());
            let found = whole.or_else(|| (from..lines.len()).find(|&at| lines[at].contains(scope.as_str())));
            // Several hunks may name one scope, which then lies behind.
            let found = found.or_else(|| (0..from).rfind(|&at| lines[at].contains(scope.as_str())));
            scope_line = Some(found.with_context(|| format!("hunk {}: no line has `{scope}`", nth + 1))?);
        }
        let old: Vec<&str> = hunk.rows.iter().filter(|(sign, _)| *sign != '+').map(|(_, row)| row.as_str()).collect();
        let mut at = if old.is_empty() {
            scope_line.filter(|_| !hunk.at_end).map_or(lines.len(), |line| (line + 1).max(done))
        } else {
            let from = if hunk.at_end { lines.len().saturating_sub(old.len()) } else { scope_line.unwrap_or(0) };
            match places(&lines, &old, from.max(done)).as_slice() {
                [] => bail!("hunk {} was not found; hunks go in file order. {}", nth + 1, hint(text, &old.join("\n"))),
                [first, second, ..] if scope_line.is_none() => bail!(
                    "hunk {} matches at lines {} and {}. Give more context, or name the definition after @@.",
                    nth + 1,
                    first + 1,
                    second + 1
                ),
                [first, ..] => *first,
            }
        };
        for run in hunk.rows.chunk_by(|a, b| (a.0 == ' ') == (b.0 == ' ')) {
            let end = at + run.iter().filter(|(sign, _)| *sign != '+').count();
            if run[0].0 != ' ' {
                let added = run.iter().filter(|(sign, _)| *sign == '+').map(|(_, row)| row.clone());
                edits.push(LineEdit { range: at..end, lines: added.collect() });
            }
            at = end;
        }
        done = at;
    }
    Ok(edits)
}
