use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

/// Where a row that is too long may end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Break {
    /// After a blank or beside a wide character, and inside a word only if it fills a row alone.
    Words,
    /// As `Words`, but a URL stays whole even if that makes its row too long. The terminal then wraps that row
    /// itself, and the URL can still be clicked and copied.
    Prose,
    Anywhere,
}

/// Splits one line into at least one row of `cells`. The ranges cover all of `text`; where words matter, blanks
/// at the end of a row may hang past its edge.
pub fn row_ranges(text: &str, cells: usize, mode: Break) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let (mut start, mut used) = (0, 0);
    // The last place where the row may end, and the cells used up to there.
    let mut chance: Option<(usize, usize)> = None;
    if super::width(text) > cells {
        let (mut may_break, mut in_url, mut indenting) = (false, false, true);
        for (at, grapheme) in text.grapheme_indices(true) {
            let (size, blank) = (super::width(grapheme), mode != Break::Anywhere && grapheme == " ");
            if !blank && at > start && (may_break || size > 1) {
                chance = Some((at, used));
            }
            in_url = mode == Break::Prose && !blank && size == 1 && (in_url || text[at..].starts_with("://"));
            while !blank && used + size > cells && at > start && !(in_url && chance.is_none()) {
                let (end, kept) = chance.take().unwrap_or((at, used));
                rows.push(start..end);
                (start, used) = (end, used - kept);
            }
            used += size;
            indenting &= blank;
            may_break = !indenting && (blank || size > 1);
        }
    }
    rows.push(start..text.len());
    rows
}
