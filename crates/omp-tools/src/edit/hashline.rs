//! Applies hashline sections.

use super::{
    anchors, block,
    hashline_syntax::{Action, Operation, Place, Section},
    plan::Plan,
};
use crate::{
    Grammars,
    document::LineEdit,
    snapshots::{header, tag_of},
};
use anyhow::{Context, Result, anyhow, bail};
use omp_core::text::{count, line_count};
use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap},
    ops::Range,
    path::Path,
    sync::Arc,
};

/// Lines that were cut, by register name.
pub type Registers = HashMap<String, Arc<[String]>>;

pub async fn apply(
    sections: &[Section],
    plan: &mut Plan<'_>,
    registers: &mut Registers,
    blocks: Option<&dyn Grammars>,
) -> Result<()> {
    let mut edits: BTreeMap<usize, Vec<LineEdit>> = BTreeMap::new();
    let mut indexes = Vec::new();
    for section in sections {
        let index = plan.open(&section.path).await?;
        edits.entry(index).or_default().extend(resolve(section, index, plan, registers, blocks)?);
        indexes.push(index);
    }
    registers.remove("");
    for (index, mut edits) in edits {
        let draft = &plan.drafts[index];
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        if let Some(pair) = edits.windows(2).find(|pair| pair[1].range.start < pair[0].range.end) {
            bail!("Two operations overlap at line {} of {}. Merge them.", pair[1].range.start + 1, draft.shown);
        }
        if !edits.is_empty() {
            let edited = draft.document()?.replace_lines(&edits).with_context(|| draft.shown.clone())?;
            plan.set(index, edited);
        }
    }
    for (section, index) in sections.iter().zip(indexes) {
        if section.remove {
            plan.remove(index)?;
        } else if let Some(destination) = &section.move_to {
            plan.rename(index, destination).await?;
        }
    }
    Ok(())
}

/// The version of a file that a section's numbers refer to.
struct Tagged<'a> {
    path: &'a Path,
    text: &'a str,
    line_count: usize,
    lines: OnceCell<Vec<&'a str>>,
    blocks: Option<&'a dyn Grammars>,
}

impl<'a> Tagged<'a> {
    fn lines(&self) -> &[&'a str] {
        self.lines.get_or_init(|| self.text.lines().collect())
    }

    fn range(&self, place: Place) -> Result<Range<usize>> {
        let within = |line: usize| {
            if line > self.line_count {
                bail!("the file has {}; `PUT >$:` appends", count(self.line_count, "line"));
            }
            Ok(line)
        };
        let block_end = |first: usize| -> Result<usize> {
            within(first)?;
            let found = self.blocks.and_then(|blocks| blocks.block_end(self.path, self.text, first));
            let found = found.filter(|last| (first..=self.line_count).contains(last));
            let found = found.or_else(|| block::end(self.path, self.lines(), first - 1));
            found.filter(|last| *last > first).context("no block opens on that line; give a range, as in 4.=6")
        };
        let gap = |at: usize| at..at;
        Ok(match place {
            Place::Lines(first, last) => first - 1..within(last)?,
            Place::Block(first) => first - 1..block_end(first)?,
            Place::Before(line) => gap(within(line - 1)?),
            Place::After(line) => gap(within(line)?),
            Place::AfterBlock(first) => gap(block_end(first).or_else(|_| within(first))?),
            Place::End => gap(self.line_count),
        })
    }
}

/// The section's operations as edits of the file as it is now.
fn resolve(
    section: &Section,
    index: usize,
    plan: &mut Plan<'_>,
    registers: &mut Registers,
    blocks: Option<&dyn Grammars>,
) -> Result<Vec<LineEdit>> {
    let (snapshots, draft) = (plan.snapshots, &plan.drafts[index]);
    let document = draft.document()?;
    let refusal = |reason: &str| {
        let fresh = header(&draft.shown, snapshots.glimpse(&draft.path, &document.text));
        let excerpt = anchors::excerpt(&document.text, &section.operations);
        anyhow!("{} {reason}. Check these lines, or read it again, and use this tag:\n{fresh}{excerpt}", draft.shown)
    };
    let only_appends = !section.remove && section.operations.iter().all(|it| matches!(it.place, Place::End));
    let text = match section.tag {
        Some(tag) => {
            let known = snapshots
                .find(&draft.path, tag)
                .or_else(|| (tag_of(&document.text) == tag).then(|| document.text.clone()));
            known.ok_or_else(|| refusal(&format!("does not have the tag {tag:04X}")))?
        }
        None if only_appends => document.text.clone(),
        None => return Err(refusal("needs its tag")),
    };
    let is_stale = text != document.text;
    if is_stale && section.remove {
        return Err(refusal("has changed since you read it"));
    }
    let tagged =
        Tagged { path: &draft.path, text: &text, line_count: line_count(&text), lines: OnceCell::new(), blocks };
    let now: Vec<&str> = if is_stale { document.text.lines().collect() } else { Vec::new() };
    let mut edits = Vec::new();
    for Operation { written, place, action } in &section.operations {
        let range = tagged.range(*place).with_context(|| format!("`{written}` in {}", draft.shown))?;
        let lines = match action {
            Action::Put(rows) => rows.clone(),
            Action::Cut(name) => {
                let cut = tagged.lines()[range.clone()].iter().map(|line| (*line).to_owned());
                registers.insert(name.clone(), cut.collect());
                Vec::new()
            }
            Action::Paste(name) => {
                let missing =
                    || format!("`{written}` has nothing to paste. CUT first, or end it with : and add +rows.");
                registers.get(name).with_context(missing)?.to_vec()
            }
        };
        let range = match place {
            _ if !is_stale => range,
            Place::End => now.len()..now.len(),
            _ => {
                anchors::follow(tagged.lines(), &now, range).ok_or_else(|| refusal("has changed since you read it"))?
            }
        };
        edits.push(LineEdit { range, lines });
    }
    if is_stale {
        let note = format!("{} had changed elsewhere since that tag; the edit followed its lines.", draft.shown);
        plan.notes.push(note);
    }
    Ok(edits)
}
