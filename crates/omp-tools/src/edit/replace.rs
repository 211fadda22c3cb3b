//! The replace format: old text for new.

use super::{
    loose::Folded,
    plan::{Plan, numbered},
};
use crate::{
    args::{Args, PATH},
    document::{Document, Splice},
    schemes,
};
use anyhow::{Context, Result, bail};
use omp_core::text::unix_newlines;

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
        let mut places: Vec<usize> = file.text.match_indices(old.as_str()).map(|(at, _)| at).collect();
        let Some(&first) = places.first() else { continue };
        if !replacement.all {
            if places.len() == 1 && !old.is_empty() {
                // A second match may overlap the first.
                let next = file.text.ceil_char_boundary(first + 1);
                places.extend(file.text[next..].find(old.as_str()).map(|at| next + at));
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
        // What old and new share is only there to find the place, and stays as the file has it.
        let new = Folded::new(&replacement.new, loose);
        let (head, tail) = omp_core::text::common_ends(&old, &new.text);
        let text =
            unix_newlines(&replacement.new[new.original_offset(head)..new.original_offset(new.text.len() - tail)]);
        let splice = |at: &usize| {
            let span = file.original_offset(at + head)..file.original_offset(at + old.len() - tail);
            let ending = if text.contains('\n') { document.ending_at(document.line_at(span.start)) } else { "\n" };
            Splice { span, text: text.replace('\n', ending) }
        };
        return document.splice(&places.iter().map(splice).collect::<Vec<_>>());
    }
    bail!("old_string was not found. {}", hint(&document.text, &replacement.old))
}

/// Shows where the first line of `wanted` stands, if it does.
pub fn hint(text: &str, wanted: &str) -> String {
    let mut lines = wanted.lines().map(str::trim).enumerate();
    let found = lines.find(|(_, line)| line.len() > 3);
    let found =
        found.and_then(|(nth, first)| Some(text.lines().position(|line| line.contains(first))?.saturating_sub(nth)));
    let Some(start) = found else { return "Read the file again and copy its text exactly.".to_owned() };
    let rows = text.lines().enumerate().skip(start).take(wanted.lines().count().min(20) + 1);
    let rows: Vec<String> = rows.map(|(index, line)| numbered(index, line)).collect();
    format!("Copy it exactly, indentation too. The nearest text is:\n{}", rows.join("\n"))
}
