//! Line numbers that refer to an older version of a file.

use super::{
    hashline_syntax::{Operation, Place},
    plan::numbered,
};
use std::{collections::BTreeSet, ops::Range};

const MAX_EXCERPT_LINES: usize = 30;

fn only_place(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    if wanted.is_empty() {
        return None;
    }
    let mut places = lines.windows(wanted.len()).enumerate().filter(|(_, window)| *window == wanted);
    let (first, _) = places.next()?;
    places.next().is_none().then_some(first)
}

/// Where a range of `old` is in `new`, if that is certain: with its neighbours, it occurs just once in each.
pub fn follow(old: &[&str], new: &[&str], range: Range<usize>) -> Option<Range<usize>> {
    let widened =
        [1, 2, 4, 8].map(|margin: usize| range.start.saturating_sub(margin)..(range.end + margin).min(old.len()));
    let window = widened.into_iter().find(|window| only_place(old, &old[window.clone()]).is_some())?;
    let start = only_place(new, &old[window.clone()])? + range.start - window.start;
    Some(start..start + range.len())
}

/// The lines that now stand where the operations point, each after a newline.
pub fn excerpt(text: &str, operations: &[Operation]) -> String {
    let total = text.lines().count();
    let around = |operation: &Operation| {
        let (first, last) = match operation.place {
            Place::Lines(first, last) => (first, last),
            Place::Block(line) | Place::Before(line) | Place::After(line) | Place::AfterBlock(line) => (line, line),
            Place::End => (total, total),
        };
        (first.saturating_sub(4)..last.saturating_add(3)).take(MAX_EXCERPT_LINES)
    };
    let wanted: BTreeSet<usize> = operations.iter().flat_map(around).collect();
    let lines = text.lines().enumerate().filter(|(index, _)| wanted.contains(index)).take(MAX_EXCERPT_LINES);
    lines.flat_map(|(index, line)| ["\n".to_owned(), numbered(index, line)]).collect()
}
