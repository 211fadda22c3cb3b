//! The selected lines of a text of any size, in bounded memory, with every cut marked.

use super::selector::Selector;
use anyhow::{Result, bail};
use omp_core::text::{count, line_count, open_word};
use std::io::{BufRead, Read};
use tokio_util::sync::CancellationToken;

/// Among other lines, a line is cut at this many bytes.
const MAX_COLUMNS: usize = 4000;

pub struct Page {
    /// What to read to get more.
    pub name: String,
    pub selector: Selector,
    pub numbered: bool,
    /// The lines that an open range shows.
    pub line_limit: usize,
    pub budget: usize,
    pub cancel: CancellationToken,
}

impl Page {
    pub fn of_text(&self, text: &str) -> Result<String> {
        self.render(text.as_bytes(), Some(line_count(text)))
    }

    /// `source` yields UTF-8.
    pub fn render(&self, mut source: impl BufRead, total: Option<usize>) -> Result<String> {
        let ranges = match self.selector.last.zip(total) {
            Some((count, total)) => &[(total.saturating_sub(count) + 1, total.max(1))][..],
            None if self.selector.ranges.is_empty() => &[(1, usize::MAX)],
            None => &self.selector.ranges,
        };
        let is_one_line = ranges.len() == 1 && (ranges[0].0 == ranges[0].1 || total == Some(1));
        let width = if is_one_line || !self.numbered { self.budget } else { MAX_COLUMNS.min(self.budget) };
        let (mut rows, mut bytes, mut next) = (Vec::<String>::new(), 0, 1);
        'ranges: for (nth, &(first, last)) in ranges.iter().enumerate() {
            next += self.skip(&mut source, first - next)?;
            while next <= last {
                if source.fill_buf()?.is_empty() {
                    break 'ranges;
                }
                let (row, is_cut) = self.row(&mut source, next, width)?;
                let is_past_limit = last == usize::MAX && next - first >= self.line_limit;
                if !rows.is_empty() && (is_past_limit || bytes + row.len() > self.budget) {
                    rows.push(self.continuation(next, &ranges[nth..], total));
                    break 'ranges;
                }
                if next == first && nth > 0 {
                    rows.push("…".to_owned());
                }
                bytes += row.len() + 1;
                rows.push(row);
                if is_cut && is_one_line {
                    break 'ranges;
                } else if is_cut {
                    self.skip(&mut source, 1)?;
                }
                next += 1;
            }
        }
        match (rows.is_empty(), ranges[0].0) {
            (false, _) => Ok(rows.join("\n")),
            (true, 1) => Ok("(empty)".to_owned()),
            (true, first) => {
                bail!("{} has {}, so no line {first}", self.name, count(total.unwrap_or(next - 1), "line"))
            }
        }
    }

    pub fn count_lines(&self, mut source: impl BufRead) -> Result<usize> {
        let mut lines = 0;
        while !source.fill_buf()?.is_empty() {
            self.skip(&mut source, 1)?;
            lines += 1;
        }
        Ok(lines)
    }

    fn continuation(&self, next: usize, left: &[(usize, usize)], total: Option<usize>) -> String {
        let range = |&(first, last): &(usize, usize)| match last {
            usize::MAX => first.max(next).to_string(),
            _ => format!("{}-{last}", first.max(next)),
        };
        let rest = left.iter().map(range).collect::<Vec<_>>().join(",");
        let size = total.map_or_else(|| "more follows".to_owned(), |total| format!("{total} lines in all"));
        format!("[… {size}; read {}:{rest}{} to go on]", self.name, if self.selector.raw { ":raw" } else { "" })
    }

    /// Moves past `wanted` line ends, or to the end of the text, and says how many there were.
    fn skip(&self, source: &mut impl BufRead, wanted: usize) -> Result<usize> {
        let mut passed = 0;
        while passed < wanted {
            if self.cancel.is_cancelled() {
                bail!("Cancelled");
            }
            let buffer = source.fill_buf()?;
            if buffer.is_empty() {
                break;
            }
            let mut used = buffer.len();
            for at in memchr::memchr_iter(b'\n', buffer) {
                passed += 1;
                if passed == wanted {
                    used = at + 1;
                    break;
                }
            }
            source.consume(used);
        }
        Ok(passed)
    }

    /// One line as it is shown, and whether a part of it is still unread.
    fn row(&self, source: &mut impl BufRead, number: usize, width: usize) -> Result<(String, bool)> {
        let (column, mut line) = (self.selector.column, Vec::new());
        let mut skipped = 0;
        while skipped < column {
            let read = Read::take(&mut *source, (column - skipped).min(1 << 16) as u64).read_until(b'\n', &mut line)?;
            if read == 0 || line.ends_with(b"\n") {
                bail!("Line {number} of {} ends before byte {column}", self.name);
            }
            skipped += read;
            line.clear();
        }
        Read::take(&mut *source, width as u64).read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") && source.fill_buf()?.starts_with(b"\n") {
            source.read_until(b'\n', &mut line)?;
        }
        let is_cut = !line.ends_with(b"\n") && !source.fill_buf()?.is_empty();
        let mut shown = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(&line[..]);
        if is_cut && let Some(chunk) = shown.utf8_chunks().last() {
            shown = &shown[..shown.len() - chunk.invalid().len()];
            // A streamed file is masked after this cut, and half of a secret would not be recognised.
            shown = &shown[..shown.len() - open_word(chunk.valid()).len()];
        }
        let mut row = if self.numbered { format!("{number}:") } else { String::new() };
        if column > 0 {
            row += &format!("[… {column} bytes left out]");
        }
        row.push_str(&String::from_utf8_lossy(shown));
        if is_cut {
            row += &format!("[… line cut; read {}:{number}@{} for more]", self.name, column + shown.len());
        }
        Ok((row, is_cut))
    }
}
