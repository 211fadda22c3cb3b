//! Places as the protocol names them: a URI, a line from 0, and a column in UTF-16 units.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf};
use url::Url;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

pub fn uri_of(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

pub fn path_of(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

/// A text with its lines, which end at LF, CRLF or CR.
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let ends = text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        Self { text, starts: std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect() }
    }

    pub fn get(&self, line: usize) -> Option<&'a str> {
        let end = self.starts.get(line.saturating_add(1)).copied().unwrap_or(self.text.len());
        Some(self.text[*self.starts.get(line)?..end].trim_end_matches(['\r', '\n']))
    }

    /// The byte offset. As the protocol asks, a place past the end of a line or of the text is that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(line) = self.get(position.line) else { return self.text.len() };
        let mut units = 0;
        let reached = line.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > position.character
        });
        self.starts[position.line] + reached.map_or(line.len(), |(at, _)| at)
    }

    /// Counts from 1.
    pub fn only_line_with(&self, symbol: &str) -> Option<usize> {
        let has_it = |index: &usize| self.get(*index).is_some_and(|text| !occurrences(text, symbol.trim()).is_empty());
        let mut lines = (0..self.starts.len()).filter(has_it);
        lines.next().filter(|_| lines.next().is_none()).map(|index| index + 1)
    }

    /// Where `symbol` stands on `line`, which counts from 1. `name#2` is the second `name`; none is the line.
    pub fn locate(&self, line: usize, symbol: Option<&str>) -> Result<Range> {
        let index = line.checked_sub(1).context("Lines count from 1")?;
        let text = self.get(index).with_context(|| format!("The file has no line {line}"))?;
        let at = |offset: usize| Position { line: index, character: text[..offset].encode_utf16().count() };
        let Some(symbol) = symbol.map(str::trim) else {
            return Ok(Range { start: at(text.len() - text.trim_start().len()), end: at(text.len()) });
        };
        let numbered = symbol.rsplit_once('#').and_then(|(name, nth)| Some((name, nth.parse::<usize>().ok()?)));
        let (name, nth) = numbered.filter(|(name, _)| !name.is_empty()).unwrap_or((symbol, 1));
        let found = occurrences(text, name);
        let Some(start) = nth.checked_sub(1).and_then(|nth| found.get(nth).copied()) else {
            let has_it = |other: &usize| self.get(*other).is_some_and(|text| !occurrences(text, name).is_empty());
            let nearest = (0..self.starts.len()).filter(has_it).min_by_key(|other| other.abs_diff(index));
            let hint = match nearest {
                Some(other) if other == index => format!("It has {} of them.", found.len()),
                Some(other) => format!("The nearest is on line {}.", other + 1),
                None => "It is nowhere in the file.".to_owned(),
            };
            bail!("There is no `{symbol}` on line {line}: `{}`. {hint}", omp_core::text::one_line(text, 200));
        };
        // In `dates.parse` it is `parse` that is meant.
        let last_part = name.trim_end_matches(['.', ':']).rfind(['.', ':']).map_or(0, |dot| dot + 1);
        Ok(Range { start: at(start + last_part), end: at(start + name.len()) })
    }
}

/// Where `name` stands in `line` other than as part of a longer word.
fn occurrences(line: &str, name: &str) -> Vec<usize> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let joins = |left: &str, right: &str| left.ends_with(is_word) && right.starts_with(is_word);
    let starts = line.match_indices(name).map(|(at, _)| at);
    starts.filter(|at| !joins(&line[..*at], name) && !joins(name, &line[at + name.len()..])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    #[test]
    fn a_symbol_is_a_whole_word_counted_in_utf16() {
        let lines = Lines::new("\r\n🎉 reparse(a.parse, parse)\n");
        let column = |symbol| lines.locate(2, Some(symbol)).map(|range| range.start.character).ok();
        let columns = ["parse", "parse#2", "a.parse", "parse#3", "pars"].map(column);
        assert_eq!(columns, [Some(13), Some(20), Some(13), None, None]);
        assert!(lines.locate(1, Some("parse")).unwrap_err().to_string().contains("on line 2"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_located_symbol_is_at_its_offset(above in "[a🎉é\r\n]{0,12}", before in "[a🎉é\t ]{0,12}") {
            let text = format!("{above}\n{before} name\r\n");
            let lines = Lines::new(&text);
            let range = lines.locate(lines.starts.len() - 1, Some("name")).unwrap();
            prop_assert_eq!(&text[lines.offset(range.start)..lines.offset(range.end)], "name");
        }
    }
}
