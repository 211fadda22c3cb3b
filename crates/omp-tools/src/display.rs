//! Tells a tool's display of a file from the file's text, so that the one is never saved as the other.

use crate::snapshots::{parse_header, tag_of};
use anyhow::{Result, bail};
use omp_core::text;

/// The number and the text of a row such as `12:text`, or grep's `*12:text`.
pub fn numbered_row(line: &str) -> Option<(usize, &str)> {
    let (number, text) = line.strip_prefix('*').unwrap_or(line).split_once(':')?;
    Some((number.parse().ok()?, text))
}

/// Whether a line of `new` is a line of `source` under its own number.
pub fn repeats_numbered(new: &str, source: &str) -> bool {
    let mut rows = new.lines().filter_map(numbered_row).filter(|(_, text)| !text.is_empty()).peekable();
    let lines: Vec<_> = rows.peek().map(|_| source.lines().collect()).unwrap_or_default();
    rows.any(|(number, text)| lines.get(number.wrapping_sub(1)) == Some(&text))
}

/// Whether the line has the mark that a tool leaves where it cuts its output.
fn has_cut_mark(line: &str) -> bool {
    let Some((_, mark)) = line.rsplit_once("[… ") else { return false };
    let is_ours = mark.contains("; read ") || mark.contains(" left out") || mark == "line cut]";
    is_ours && mark.ends_with(']')
}

fn is_listing(text: &str) -> bool {
    let mut lines = text.lines();
    lines.next().and_then(parse_header).is_some() && lines.next().and_then(numbered_row).is_some()
}

pub const IS_LISTING: &str =
    "The new text is read's output. Send the text alone, without the [path#TAG] line and the line numbers.";

/// Refuses what is plainly a tool's display of a file, unless the file held such text already.
pub fn ensure_not_display(new: &str, old: &str) -> Result<()> {
    let (head, tail) = text::common_ends(old, new);
    let end = new.len() - tail;
    let changed =
        &new[new[..head].rfind('\n').map_or(0, |at| at + 1)..new[end..].find('\n').map_or(new.len(), |at| end + at)];
    let has_old_tag = new.lines().next().and_then(parse_header).is_some_and(|(_, tag)| tag == tag_of(old));
    if has_old_tag || (is_listing(new) && !is_listing(old)) || repeats_numbered(changed, old) {
        bail!(IS_LISTING);
    }
    if let Some(line) = changed.lines().find(|line| has_cut_mark(line) && !old.contains(line)) {
        let mark = text::tail(line, 100);
        bail!(
            "The new text has a mark of cut output (`{mark}`), so the real text would be lost. Change only the part that you have seen, with edit's old_string and new_string."
        );
    }
    Ok(())
}
