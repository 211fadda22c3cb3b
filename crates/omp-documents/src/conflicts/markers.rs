//! The conflicts that a merge leaves in a text.

use anyhow::{Context, Result, bail};
use std::ops::Range;

pub const SIDES: [&str; 4] = ["ours", "theirs", "base", "both"];

#[derive(Clone)]
pub struct Conflict {
    /// The index of the first line.
    pub start: usize,
    /// With the markers.
    pub lines: Vec<String>,
}

fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker).is_some_and(|label| label.is_empty() || label.starts_with(' '))
}

fn is_divider(line: &str) -> bool {
    line.trim_end() == "======="
}

pub fn scan(text: &str) -> Vec<Conflict> {
    if !text.contains("<<<<<<<") {
        return Vec::new();
    }
    let lines: Vec<&str> = text.lines().collect();
    let (mut conflicts, mut opened, mut is_divided) = (Vec::new(), None, false);
    for (index, line) in lines.iter().enumerate() {
        if is_marker(line, "<<<<<<<") {
            (opened, is_divided) = (Some(index), false);
        } else if is_marker(line, ">>>>>>>")
            && let Some(start) = opened.take()
            && is_divided
        {
            conflicts.push(Conflict { start, lines: lines[start..=index].iter().map(|&line| line.into()).collect() });
        }
        is_divided |= is_divider(line);
    }
    conflicts
}

impl Conflict {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.lines.len()
    }

    pub fn side(&self, name: &str) -> Result<Vec<String>> {
        let body = &self.lines[1..self.lines.len() - 1];
        let parts: Vec<&[String]> = body.split(|line| is_divider(line)).collect();
        let &[upper, theirs] = parts.as_slice() else {
            bail!("The conflict has several lines of =======, so its sides are not certain. Write the lines out.");
        };
        let base = upper.iter().position(|line| is_marker(line, "|||||||"));
        let ours = &upper[..base.unwrap_or(upper.len())];
        Ok(match name {
            "ours" => ours.to_vec(),
            "theirs" => theirs.to_vec(),
            "both" => [ours, theirs].concat(),
            "base" => {
                upper[base.context("The conflict has no base; git writes one in its diff3 style")? + 1..].to_vec()
            }
            _ => bail!("`{name}` is no side of a conflict. The sides are {}.", SIDES.join(", ")),
        })
    }

    /// The lines of `content`, with each line such as `@ours` replaced by that side.
    pub fn resolved(&self, content: &str) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for line in content.lines() {
            match side_named(line) {
                Some(name) => lines.extend(self.side(name)?),
                None => lines.push(line.to_owned()),
            }
        }
        Ok(lines)
    }
}

pub fn side_named(line: &str) -> Option<&str> {
    line.trim().strip_prefix('@').filter(|name| SIDES.contains(name))
}
