//! Bytes to text, and text cut to size.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use std::{borrow::Cow, time::Duration};

/// The encoding of `bytes` and the length of their BOM. `complete` is false for the first part of a longer file.
pub fn encoding_of(bytes: &[u8], complete: bool) -> (&'static Encoding, usize) {
    if let Some(marked) = Encoding::for_bom(bytes) {
        return marked;
    }
    // The detector's answer for valid UTF-8, at a hundredth of its cost.
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() || is_damaged_utf8(bytes) {
        return (UTF_8, 0);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, complete);
    (detector.guess(None, Utf8Detection::Allow), 0)
}

/// The detector rules UTF-8 out at the first bad byte, and would then garble all of the good characters.
fn is_damaged_utf8(bytes: &[u8]) -> bool {
    let (mut good, mut bad, mut is_usual) = (0, 0, false);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        bad += chunk.invalid().len().min(1);
        // The letters, quotes, dashes and euro sign of Windows-1252.
        is_usual |= matches!(chunk.invalid(), [0x80 | 0x85 | 0x91..=0x97 | 0xA0..=0xFF, ..]);
    }
    good >= 2 * bad || (bad == 1 && (good > 0 || !is_usual))
}

/// The text in `bytes`, without its BOM.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes, true).0.decode(bytes).0
}

/// Whether the start of a file is not text, by git's rule of a NUL byte. UTF-16 is told by its BOM.
pub fn is_binary(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_none() && memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
}

pub fn unix_newlines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// A file's text with `\n` at its line ends, be they LF, CRLF or, throughout, CR.
pub fn decode_lines(bytes: &[u8]) -> String {
    let text = decode(bytes);
    if text.contains('\n') { unix_newlines(&text).into_owned() } else { text.replace('\r', "\n") }
}

/// At most the first `bytes` bytes, in whole characters.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Like [`head`], but leaves out a word that the cut would split: half of a secret would not be masked.
pub fn head_of_words(text: &str, bytes: usize) -> &str {
    let start = head(text, bytes);
    let splits = text[start.len()..].starts_with(is_in_word);
    if splits { &start[..start.len() - open_word(start).len()] } else { start }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_graphic() && !"\"'`,;()[]{}<>".contains(c)
}

/// The word that the text ends in, unless that is all of it or too long to be a word.
pub fn open_word(text: &str) -> &str {
    const LONGEST_WORD: usize = 200;
    let word = &text[text.trim_end_matches(is_in_word).len()..];
    if word.len() <= LONGEST_WORD && word.len() < text.len() { word } else { "" }
}

/// At most the last `bytes` bytes, in whole characters.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The text on one line, cut to `chars` characters.
pub fn one_line(text: &str, chars: usize) -> String {
    let line = head(text.trim_start(), chars * 8).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// The start and end of `text` in about `bytes` bytes, with a mark that says how much is missing.
pub fn elide(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let (start, end) = (head(text, bytes / 2), tail(text, bytes / 2));
    format!("{start}\n[… {} bytes left out …]\n{end}", text.len() - start.len() - end.len()).into()
}

/// A Markdown code block that nothing in `code` can end early.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end_matches('\n'))
}

/// A rough count of tokens, for budgets.
pub fn estimate_tokens(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}

/// `3 files`, `1 file`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Reads `600`, `90s`, `10m`, `30min`, `2h` or `1hr`; a bare number is seconds.
pub fn parse_duration(text: &str) -> anyhow::Result<Duration> {
    let text = text.trim().to_ascii_lowercase();
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.parse::<jiff::SignedDuration>().ok().and_then(|duration| duration.try_into().ok()),
    };
    let duration = duration.filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| anyhow::anyhow!("`{text}` is not a duration; write it like 600, 90s, 10m or 2h"))
}

/// The lines in `text`; the last one needs no end.
pub fn line_count(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() + usize::from(!text.is_empty() && !text.ends_with('\n'))
}

/// The lengths of what two texts share at their start and, beyond that, at their end.
pub fn common_ends(a: &str, b: &str) -> (usize, usize) {
    const BLOCK: usize = 256;
    fn same<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).count()
    }
    let (x, y) = (a.as_bytes(), b.as_bytes());
    let blocks = same(x.chunks_exact(BLOCK), y.chunks_exact(BLOCK)) * BLOCK;
    let start = a.floor_char_boundary(blocks + same(x[blocks..].iter(), y[blocks..].iter()));
    let (x, y) = (&x[start..], &y[start..]);
    let blocks = same(x.rchunks_exact(BLOCK), y.rchunks_exact(BLOCK)) * BLOCK;
    let end = blocks + same(x.iter().rev().skip(blocks), y.iter().rev().skip(blocks));
    (start, a.len() - a.ceil_char_boundary(a.len() - end))
}

/// The hunks of a unified diff with three lines of context.
pub fn unified_diff(before: &str, after: &str) -> String {
    const CONTEXT: usize = 3;
    // Most edits touch a few lines of a long file, so only the part between the common ends is compared.
    let (old, new) = (before.as_bytes(), after.as_bytes());
    let (same_start, same_end) = common_ends(before, after);
    let start = memchr::memrchr_iter(b'\n', &old[..same_start]).nth(CONTEXT).map_or(0, |at| at + 1);
    let common_end = &old[old.len() - same_end..];
    let spared = memchr::memchr_iter(b'\n', common_end).nth(CONTEXT).map_or(0, |at| same_end - at - 1);
    let skipped = memchr::memchr_iter(b'\n', &old[..start]).count();
    // `diff_lines` would end a line at a lone CR too, and so number the lines unlike `read` and git.
    let [old, new] = [&before[start..old.len() - spared], &after[start..new.len() - spared]]
        .map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = similar::TextDiff::configure().timeout(Duration::from_millis(500)).diff_slices(&old, &new);
    let mut hunks = String::new();
    for group in diff.grouped_ops(CONTEXT) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        let span = |from: usize, to: usize| format!("{},{}", skipped + from + usize::from(to > from), to - from);
        let old_span = span(first.old_range().start, last.old_range().end);
        hunks += &format!("@@ -{old_span} +{} @@\n", span(first.new_range().start, last.new_range().end));
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            hunks += &format!("{}{}\n", change.tag(), change.value().trim_end_matches(['\r', '\n']));
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_deep_in_a_file_has_its_true_line_numbers() {
        let before: String = (1..=100).map(|n| format!("{n}\n")).collect();
        let diff = unified_diff(&before, &before.replace("\n50\n", "\nfifty\n"));
        assert_eq!(diff, "@@ -47,7 +47,7 @@\n 47\n 48\n 49\n-50\n+fifty\n 51\n 52\n 53\n");
    }

    #[test]
    fn common_ends_are_exact_around_block_edges() {
        for (start, end) in [(0, 0), (255, 1), (256, 256), (257, 600), (700, 255)] {
            let around = |middle| format!("{}{middle}{}", "s".repeat(start), "e".repeat(end));
            // These two share their first byte.
            assert_eq!(common_ends(&around("é"), &around("è")), (start, end));
        }
        assert_eq!(common_ends(&"a".repeat(600), &"a".repeat(900)), (600, 0));
    }

    #[test]
    fn durations_are_read_as_people_write_them() {
        let seconds = |text| parse_duration(text).map(|duration| duration.as_secs()).ok();
        let read = ["600", "90s", "30min", " 2H ", "1hr", "0", "-5", "soon"].map(seconds);
        assert_eq!(read, [Some(600), Some(90), Some(1800), Some(7200), Some(3600), None, None, None]);
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!((head("한글“x”", 4), tail("한글“x”", 5)), ("한", "x”"));
        assert_eq!(one_line("  한글\n 한글 ", 4), "한글 한…");
    }
}
