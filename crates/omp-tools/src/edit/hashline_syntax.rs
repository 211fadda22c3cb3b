//! The hashline language: `[path#TAG]` sections of operations on numbered lines.

use crate::snapshots::parse_header;
use anyhow::{Context, Result, bail};

const FORMS: &str = "Operations are `PUT 4.=6:`, `PUT <4:`, `PUT >4:` and `PUT >$:`, each followed by rows that start \
with +, and `CUT 4.=6`, `MV path` and `REM`.";

const SHAPE: &str = "`input` is the file's [path#TAG] line, as read or grep gave it, and then operations. This replaces \
line 3:\n[a.py#1A2B]\nPUT 3.=3:\n+new text\nTo replace the whole file, use write.";

pub struct Section {
    pub path: String,
    /// Only appending works without one.
    pub tag: Option<u16>,
    pub operations: Vec<Operation>,
    pub move_to: Option<String>,
    pub remove: bool,
}

/// Line numbers count from 1.
#[derive(Clone, Copy)]
pub enum Place {
    Lines(usize, usize),
    Block(usize),
    Before(usize),
    After(usize),
    AfterBlock(usize),
    End,
}

pub enum Action {
    Put(Vec<String>),
    /// Both name a register; the anonymous one has the empty name.
    Cut(String),
    Paste(String),
}

pub struct Operation {
    /// The line as it was written, for messages.
    pub written: String,
    pub place: Place,
    pub action: Action,
}

pub fn parse(input: &str) -> Result<Vec<Section>> {
    let mut sections: Vec<Section> = Vec::new();
    let mut blanks = 0;
    for (index, line) in input.lines().enumerate() {
        let trimmed = line.trim();
        if trimmed.is_empty() {
            blanks += 1;
            continue;
        }
        let blanks_before = std::mem::take(&mut blanks);
        if ["*** Begin Patch", "*** End Patch"].contains(&trimmed) || line.starts_with("```") {
            continue;
        }
        let untagged =
            || Some((trimmed.strip_prefix('[')?.strip_suffix(']')?, None)).filter(|(path, _)| !path.contains('#'));
        if let Some((path, tag)) = parse_header(line).map(|(path, tag)| (path, Some(tag))).or_else(untagged) {
            sections.push(Section { path: path.to_owned(), tag, operations: Vec::new(), move_to: None, remove: false });
            continue;
        }
        let section = sections.last_mut().context(SHAPE)?;
        let quoted = || format!("Line {} of the input, `{}`", index + 1, omp_core::text::one_line(line, 60));
        section.add(line, blanks_before).with_context(quoted)?;
    }
    for section in &sections {
        section.check()?;
    }
    if sections.is_empty() {
        bail!(SHAPE);
    }
    Ok(sections)
}

impl Section {
    fn add(&mut self, line: &str, blanks_before: usize) -> Result<()> {
        if let Some(row) = line.strip_prefix('+') {
            let Some(Operation { action: Action::Put(rows), .. }) = self.operations.last_mut() else {
                bail!("a +row must follow a PUT line that ends in a colon");
            };
            // Between two rows, a bare blank line can only mean a blank row.
            if !rows.is_empty() {
                rows.extend(std::iter::repeat_n(String::new(), blanks_before));
            }
            rows.push(row.to_owned());
            return Ok(());
        }
        let line = line.trim();
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (verb, rest.trim()) {
            ("REM", "") => self.remove = true,
            ("MV", destination) if !destination.is_empty() => {
                self.move_to = Some(destination.trim_matches(['"', '\'']).to_owned());
            }
            ("PUT" | "CUT", rest) => {
                let (rest, has_colon) = rest.strip_suffix(':').map_or((rest, false), |rest| (rest, true));
                let (place, register) = rest.split_once('@').unwrap_or((rest, ""));
                let place = parse_place(place).with_context(|| format!("cannot read its line numbers. {FORMS}"))?;
                let is_span = matches!(place, Place::Lines(..) | Place::Block(_));
                let action = match verb {
                    "CUT" if !is_span => bail!("CUT takes lines, as in `CUT 4.=6`"),
                    "CUT" => Action::Cut(register.to_owned()),
                    _ if register.is_empty() && (has_colon || is_span) => Action::Put(Vec::new()),
                    _ => Action::Paste(register.to_owned()),
                };
                self.operations.push(Operation { written: line.to_owned(), place, action });
            }
            _ if line.starts_with('[') => bail!("a header needs the tag that read gave, as in [a.py#1A2B]"),
            _ => bail!("this is no operation, and no +row. Leave out old and unchanged lines. {FORMS}"),
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let is_hollow = |operation: &&Operation| matches!(&operation.action, Action::Put(rows) if rows.is_empty());
        if let Some(operation) = self.operations.iter().find(is_hollow) {
            bail!("`{}` has no +rows. To delete lines, use CUT.", operation.written);
        }
        if self.remove
            && (self.move_to.is_some() || self.operations.iter().any(|it| !matches!(it.action, Action::Cut(_))))
        {
            bail!("{} cannot be both changed and removed.", self.path);
        }
        if self.operations.is_empty() && self.move_to.is_none() && !self.remove {
            bail!("The section for {} is empty. {FORMS}", self.path);
        }
        Ok(())
    }
}

fn parse_place(text: &str) -> Option<Place> {
    let number = |text: &str| text.trim().parse::<usize>().ok();
    let line = |text: &str| number(text).filter(|number| *number > 0);
    let text = text.trim();
    if let Some(after) = text.strip_prefix('>') {
        return match after.strip_suffix('*') {
            Some(first) => line(first).map(Place::AfterBlock),
            None if after.trim() == "$" => Some(Place::End),
            None => number(after).map(Place::After),
        };
    }
    if let Some(before) = text.strip_prefix('<') {
        return line(before.trim_end_matches('*')).map(Place::Before);
    }
    if let Some(first) = text.strip_suffix('*') {
        return line(first).map(Place::Block);
    }
    let ends = ["..=", ".=", "..", "-", "="].into_iter().find_map(|between| text.split_once(between));
    let (first, last) = ends.unwrap_or((text, text));
    let (first, last) = (line(first)?, line(last)?);
    (first <= last).then_some(Place::Lines(first, last))
}
