//! What follows a path: `:50-80`, `:50+10`, `:5-6,90-`, `:-20` for the end, `:raw`, and `:7@4000` for the rest of a long line.

use anyhow::{Result, bail};

#[derive(Clone, Default)]
pub struct Selector {
    /// First and last lines, from 1, in order and apart. An open range ends at `usize::MAX`.
    pub ranges: Vec<(usize, usize)>,
    /// The byte of the first line to start at.
    pub column: usize,
    pub raw: bool,
    /// How many of the last lines are wanted. Until the text's length is known, `ranges` covers all of it.
    pub last: Option<usize>,
}

fn parse_range(text: &str) -> Option<(usize, usize)> {
    let number = |text: &str| text.trim().trim_start_matches('L').parse::<usize>().ok();
    if let Some((first, count)) = text.split_once('+') {
        let first = number(first)?;
        return Some((first, first.saturating_add(number(count)?).saturating_sub(1)));
    }
    let (first, last) = text.split_once("..").or(text.split_once('-')).unwrap_or((text, ""));
    Some((number(first)?, if last.is_empty() { usize::MAX } else { number(last)? }))
}

impl Selector {
    /// Splits `target` into the path and its selector.
    pub fn split(mut target: &str) -> Result<(&str, Self)> {
        let mut selector = Self::default();
        while let Some((path, suffix)) = target.rsplit_once(':') {
            let ends_with_host =
                path.split_once("://").is_some_and(|(_, rest)| rest.ends_with(']') || !rest.contains(['/', ':']));
            let is_port =
                path.starts_with("http") && ends_with_host && suffix.bytes().all(|byte| byte.is_ascii_digit());
            if is_port || !selector.take(suffix) {
                break;
            }
            target = path;
        }
        if selector.ranges.iter().any(|(first, last)| *first == 0 || last < first) {
            bail!("Lines count from 1, and a range goes from low to high, as in {target}:10-20");
        }
        selector.ranges.sort_unstable();
        selector.ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Ok((target, selector))
    }

    fn take(&mut self, suffix: &str) -> bool {
        if suffix == "raw" && !self.raw {
            self.raw = true;
            return true;
        }
        if !self.ranges.is_empty() {
            return false;
        }
        self.last = suffix.strip_prefix('-').and_then(|count| count.parse().ok()).filter(|count| *count > 0);
        if self.last.is_some() {
            self.ranges.push((1, usize::MAX));
            return true;
        }
        if let Some((line, column)) = suffix.split_once('@')
            && let (Ok(line), Ok(column)) = (line.parse::<usize>(), column.parse::<usize>())
        {
            self.ranges.push((line, line));
            self.column = column;
            return true;
        }
        self.ranges = suffix.split(',').map(parse_range).collect::<Option<Vec<_>>>().unwrap_or_default();
        !self.ranges.is_empty()
    }
}
