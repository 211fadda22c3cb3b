//! Text with the differences taken out that a model cannot see or does not reproduce.

use omp_core::text::common_ends;
use std::{borrow::Cow, ops::Range, time::Duration};

/// The ASCII character that a typographic one is mistaken for.
pub fn plain(c: char) -> char {
    match c {
        '\u{2018}' | '\u{2019}' => '\'',
        '\u{201C}' | '\u{201D}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{A0}' | '\u{202F}' => ' ',
        other => other,
    }
}

pub struct Folded<'a> {
    pub text: Cow<'a, str>,
    original: &'a str,
    /// Offsets in `text` and in the original, after each stretch that changed length.
    shifts: Vec<(usize, usize)>,
}

impl<'a> Folded<'a> {
    /// Line ends become `\n`. With `loose`, blanks before them go too, and typography becomes ASCII.
    pub fn new(original: &'a str, loose: bool) -> Self {
        if !loose && memchr::memchr(b'\r', original.as_bytes()).is_none() {
            return Self { text: original.into(), original, shifts: Vec::new() };
        }
        let (mut text, mut shifts, mut start) = (String::with_capacity(original.len()), Vec::new(), 0);
        for line in original.split_inclusive('\n') {
            let ended = line.strip_suffix("\r\n").or(line.strip_suffix('\n'));
            let body = ended.map_or(line, |body| if loose { body.trim_end() } else { body });
            if loose {
                for (at, c) in body.char_indices() {
                    text.push(plain(c));
                    if plain(c) != c {
                        shifts.push((text.len(), start + at + c.len_utf8()));
                    }
                }
            } else {
                text.push_str(body);
            }
            start += line.len();
            if ended.is_some() {
                text.push('\n');
                if body.len() + 1 != line.len() {
                    shifts.push((text.len(), start));
                }
            }
        }
        Self { text: text.into(), original, shifts }
    }

    pub fn original_offset(&self, offset: usize) -> usize {
        let passed = &self.shifts[..self.shifts.partition_point(|(folded, _)| *folded <= offset)];
        passed.last().map_or(offset, |(folded, original)| original + offset - folded)
    }

    /// What makes this text out of `old`: spans of `old`, each with the original text to put there.
    ///
    /// What the two share is in no span, so a file that matched `old` only loosely keeps its own form of it.
    pub fn changes_from(&self, old: &str) -> Vec<(Range<usize>, &'a str)> {
        let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
        let (old_lines, new_lines) = (lines(old), lines(&self.text));
        let deadline = Some(std::time::Instant::now() + Duration::from_millis(500));
        let ops = similar::capture_diff_slices_deadline(similar::Algorithm::Myers, &old_lines, &new_lines, deadline);
        let (mut changes, mut old_at, mut new_at) = (Vec::new(), 0, 0);
        for op in ops {
            let (was, now) = (&old_lines[op.old_range()], &new_lines[op.new_range()]);
            let total = |lines: &[&str]| lines.iter().map(|line| line.len()).sum();
            let lengths: Vec<(usize, usize)> = match was.len() == now.len() {
                true => was.iter().zip(now).map(|(was, now)| (was.len(), now.len())).collect(),
                false => vec![(total(was), total(now))],
            };
            for (old_length, new_length) in lengths {
                let (old_end, new_end) = (old_at + old_length, new_at + new_length);
                let (head, tail) = common_ends(&old[old_at..old_end], &self.text[new_at..new_end]);
                if head + tail < old_length.max(new_length) {
                    let text =
                        &self.original[self.original_offset(new_at + head)..self.original_offset(new_end - tail)];
                    changes.push((old_at + head..old_end - tail, text));
                }
                (old_at, new_at) = (old_end, new_end);
            }
        }
        changes
    }
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// What a file has before each of these lines that the model left out, if it is the same for all.
pub fn missing_indentation<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Option<&'a str> {
    let filled = pairs.filter(|(_, given)| !given.trim().is_empty());
    let mut missing = filled.map(|(in_file, given)| indentation(in_file).strip_suffix(indentation(given)));
    let first = missing.next()??;
    missing.all(|other| other == Some(first)).then_some(first)
}

/// Whether new lines start no deeper than the old ones, so that they lack the same indentation.
pub fn starts_alike<'a>(mut old: impl Iterator<Item = &'a str>, mut new: impl Iterator<Item = &'a str>) -> bool {
    let depth = |line: Option<&str>| line.map_or(0, |line| indentation(line).len());
    depth(new.find(|line| !line.trim().is_empty())) <= depth(old.find(|line| !line.trim().is_empty()))
}

pub fn indented(line: &str, by: &str) -> String {
    if line.trim().is_empty() { line.to_owned() } else { format!("{by}{line}") }
}
