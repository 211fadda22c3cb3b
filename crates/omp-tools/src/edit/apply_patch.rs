//! The apply_patch format: files to add, delete or change by hunks.

use super::{
    hunks::{self, Hunk},
    plan::Plan,
};
use crate::document::Document;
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
                let edits = hunks::edits(&plan.drafts[index].path, &document.text, &file.hunks)
                    .with_context(|| file.path.clone())?;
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
