//! The replace format: old text for new.

use super::{
    loose::{Folded, indented, missing_indentation, starts_alike},
    plan::{Plan, numbered},
};
use crate::{
    args::{Args, PATH},
    display::numbered_row,
    document::{Document, Splice},
    schemes,
};
use anyhow::{Context, Result, bail};
use omp_core::text::unix_newlines;
use std::ops::Range;

pub struct Replacement {
    pub path: String,
    old: String,
    new: String,
    all: bool,
}

pub fn parse(args: Args<'_>) -> Result<Vec<Replacement>> {
    let one = |edit: Args<'_>| -> Result<Replacement> {
        let path = edit.required(PATH).or_else(|_| args.required(PATH))?;
        Ok(Replacement {
            path: schemes::unwrapped(path).to_owned(),
            old: edit.string(&["old_string", "old_text", "oldText", "oldString", "old_str"])?.to_owned(),
            new: edit.string(&["new_string", "new_text", "newText", "newString", "new_str"])?.to_owned(),
            all: edit.flag(&["replace_all", "replaceAll", "all"])?.unwrap_or(false),
        })
    };
    let edits = args.list(&["edits"]);
    if edits.is_empty() { Ok(vec![one(args)?]) } else { edits.iter().map(|edit| one(Args(edit))).collect() }
}

/// Each replacement sees the result of those before it.
pub async fn apply(replacements: &[Replacement], plan: &mut Plan<'_>) -> Result<()> {
    for (nth, replacement) in replacements.iter().enumerate() {
        let index = plan.open(&replacement.path).await?;
        if replacement.old.is_empty() && plan.drafts[index].current.is_none() {
            plan.set(index, Document::new(replacement.new.clone().into_bytes()));
            continue;
        }
        let document = plan.drafts[index].document()?;
        let edited = replace(&document, replacement, &mut plan.notes).with_context(|| match replacements.len() {
            1 => replacement.path.clone(),
            _ => format!("Edit {} ({})", nth + 1, replacement.path),
        })?;
        plan.set(index, edited);
    }
    Ok(())
}

fn replace(document: &Document, replacement: &Replacement, notes: &mut Vec<String>) -> Result<Document> {
    if document.is_binary {
        bail!("it is a binary file");
    }
    if replacement.old.is_empty() && !document.text.is_empty() {
        bail!("old_string is empty. Give the text to replace, or use write for the whole file.");
    }
    for loose in [false, true] {
        let (file, old) = (Folded::new(&document.text, loose), Folded::new(&replacement.old, loose).text);
        let mut places: Vec<usize> = file.text.match_indices(&*old).map(|(at, _)| at).collect();
        let Some(&first) = places.first() else { continue };
        if !replacement.all {
            if places.len() == 1 && !old.is_empty() {
                // A second match may overlap the first.
                let next = file.text.ceil_char_boundary(first + 1);
                places.extend(file.text[next..].find(&*old).map(|at| next + at));
            }
            if places.len() > 1 {
                let line = |at: &usize| (document.line_at(file.original_offset(*at)) + 1).to_string();
                let lines = places.iter().take(8).map(line).collect::<Vec<_>>().join(", ");
                bail!(
                    "old_string matches {} times (lines {lines}). Add lines around it, or set replace_all.",
                    places.len()
                );
            }
        }
        if loose {
            notes.push("old_string matched but for typography or blanks at line ends; check the result.".to_owned());
        }
        return document.splice(&splices(document, &file, &places, &old, &Folded::new(&replacement.new, loose)));
    }
    if let Some(replacement) = with_file_indentation(&document.text, replacement) {
        notes.push("old_string matched but for its indentation, which was added to new_string too.".to_owned());
        return replace(document, &replacement, notes);
    }
    bail!("old_string was not found. {}", hint(&document.text, &replacement.old))
}

/// What turns `old` into `new` at each of its `places` in `file`, the folded text of `document`.
fn splices(document: &Document, file: &Folded, places: &[usize], old: &str, new: &Folded) -> Vec<Splice> {
    let changes = new.changes_from(old);
    let splice = |at: usize, (span, text): &(Range<usize>, &str)| {
        let span = file.original_offset(at + span.start)..file.original_offset(at + span.end);
        let ending = if text.contains('\n') { document.ending_at(document.line_at(span.start)) } else { "\n" };
        Splice { span, text: unix_newlines(text).replace('\n', ending) }
    };
    places.iter().flat_map(|at| changes.iter().map(|change| splice(*at, change))).collect()
}

/// `document` with `text` for all of its own, keeping what a model cannot see: BOM, encoding and line ends.
pub fn rewrite(document: &Document, text: &str) -> Result<Document> {
    if text.contains('\r') {
        return document.splice(&[Splice { span: 0..document.text.len(), text: text.to_owned() }]);
    }
    let file = Folded::new(&document.text, false);
    document.splice(&splices(document, &file, &[0], &file.text, &Folded::new(text, false)))
}

/// The replacement as it was meant, if its lines occur just once, and all indented further by the same amount.
fn with_file_indentation(text: &str, replacement: &Replacement) -> Option<Replacement> {
    let (lines, wanted): (Vec<_>, Vec<_>) = (text.lines().collect(), replacement.old.lines().collect());
    let mut places =
        lines.windows(wanted.len().max(1)).filter(|it| it.iter().zip(&wanted).all(|(a, b)| a.trim() == b.trim()));
    let place = places.next().filter(|_| places.next().is_none())?;
    let by = missing_indentation(place.iter().copied().zip(wanted.iter().copied()))
        .filter(|by| !by.is_empty() && starts_alike(replacement.old.lines(), replacement.new.lines()))?;
    let indent = |text: &str| text.split_inclusive('\n').map(|line| indented(line, by)).collect();
    Some(Replacement {
        path: replacement.path.clone(),
        old: indent(&replacement.old),
        new: indent(&replacement.new),
        all: false,
    })
}

/// Shows where the longest line of `wanted` that the file has stands, whatever its blanks or a line number before it.
pub fn hint(text: &str, wanted: &str) -> String {
    const MAX_TRIED: usize = 8;
    let squeezed = |line: &str| line.split_whitespace().collect::<String>();
    let lines = wanted.lines().map(|line| squeezed(numbered_row(line).map_or(line, |(_, text)| text)));
    let mut lines: Vec<_> = lines.enumerate().filter(|(_, line)| line.len() > 3).collect();
    lines.sort_by_key(|(_, line)| std::cmp::Reverse(line.len()));
    let position =
        |wanted: &str| text.lines().position(|line| line.len() >= wanted.len() && squeezed(line).contains(wanted));
    let found = lines.iter().take(MAX_TRIED).find_map(|(nth, line)| Some(position(line)?.saturating_sub(*nth)));
    let Some(start) = found else { return "Read the file again and copy its text exactly.".to_owned() };
    let rows = text.lines().enumerate().skip(start).take(wanted.lines().count().min(20) + 1);
    let rows: Vec<String> = rows.map(|(index, line)| numbered(index, line)).collect();
    format!("Copy it exactly, with its indentation and without line numbers. The nearest text is:\n{}", rows.join("\n"))
}
