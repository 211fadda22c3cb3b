//! Fuzzy matching for the picker and for completion.
//!
//! It is written here because the SIMD matchers add megabytes of code, which every start would map.

use std::cmp::Reverse;

use memchr::memmem::Finder;

/// The indexes of the candidates that hold the letters of every word of `query` in order, in any letter case: best
/// first, and in their own order among equals.
pub fn rank<S: AsRef<str>>(query: &str, candidates: &[S]) -> Vec<usize> {
    let query = query.to_lowercase();
    let words: Vec<_> = query.split_whitespace().map(|word| (word, Finder::new(word))).collect();
    let mut folded = String::new();
    let scored = candidates.iter().map(AsRef::as_ref).enumerate().filter_map(|(index, candidate)| {
        if candidate.is_ascii() {
            folded.clear();
            folded.push_str(candidate);
            folded.make_ascii_lowercase();
        } else {
            folded = candidate.to_lowercase();
        }
        let total: Option<usize> = words.iter().map(|(word, finder)| score(word, finder, &folded)).sum();
        Some((Reverse(total?), index))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by_key(|&(score, _)| score);
    scored.into_iter().map(|(_, index)| index).collect()
}

/// A word in one piece beats any scattered one; a scattered one is the better the closer its letters are.
fn score(word: &str, finder: &Finder, text: &str) -> Option<usize> {
    const IN_ONE_PIECE: usize = 1000;
    let in_one_piece = finder.find_iter(text.as_bytes()).map(|start| placement(text, start, start + word.len())).max();
    if let Some(placement) = in_one_piece {
        return Some(IN_ONE_PIECE + placement);
    }
    let end = word.chars().try_fold(0, |from, letter| {
        let rest = &text[from..];
        let at = if letter.is_ascii() { memchr::memchr(letter as u8, rest.as_bytes()) } else { rest.find(letter) };
        Some(from + at? + letter.len_utf8())
    })?;
    let mut letters = text[..end].char_indices().rev();
    let start = word.chars().rev().try_fold(end, |_, wanted| Some(letters.find(|&(_, c)| c == wanted)?.0))?;
    Some((IN_ONE_PIECE / 2).saturating_sub(end - start))
}

/// Favours a match that starts a word, lies in the last part of a path, ends a word, or is the whole text.
fn placement(text: &str, start: usize, end: usize) -> usize {
    let (before, after) = (&text[..start], &text[end..]);
    let merits = [
        (8, !before.ends_with(char::is_alphanumeric)),
        (4, memchr::memchr(b'/', after.as_bytes()).is_none_or(|at| at + 1 == after.len())),
        (2, !after.starts_with(char::is_alphanumeric)),
        (1, before.is_empty()),
        (1, after.is_empty()),
    ];
    merits.iter().map(|&(points, earned)| points * usize::from(earned)).sum()
}
