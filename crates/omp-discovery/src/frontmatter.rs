//! The `key: value` block at the top of a Markdown file, read as people type it.
//!
//! Much of it in the wild is not valid YAML, and a YAML parser is too slow for hundreds of files at start. So fields
//! are cut apart by indentation and read when asked for; only nested values go to the parser.

use anyhow::Result;
use omp_core::{env::is_truthy, text::one_line, yaml};
use serde_json::Value;

pub struct Document<'a> {
    /// Each key, with all from its colon to the next key.
    fields: Vec<(&'a str, &'a str)>,
    pub body: &'a str,
    /// Whether a block was opened and never closed. The body is then the whole text.
    pub unclosed: bool,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim_start();
        let mut lines = text.split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
            return Self { fields: Vec::new(), body: text.trim_end(), unclosed: false };
        };
        let (mut fields, mut at) = (Vec::new(), opening.len());
        let (mut open, mut margin): (Option<(&str, usize)>, Option<usize>) = (None, None);
        for line in lines {
            let indent = line.len() - line.trim_start().len();
            let outermost = margin.is_none_or(|margin| indent <= margin);
            let closing = outermost && line.trim() == "---";
            let key = key_of(line).filter(|_| outermost);
            if closing || key.is_some() {
                fields.extend(open.take().map(|(key, start)| (key, &text[start..at])));
            }
            if closing {
                return Self { fields, body: text[at + line.len()..].trim(), unclosed: false };
            }
            if let Some((key, after_colon)) = key {
                open = Some((key, at + after_colon));
                margin.get_or_insert(indent);
            }
            at += line.len();
        }
        Self { fields: Vec::new(), body: text.trim_end(), unclosed: true }
    }

    /// `alwaysApply`, `always-apply` and `always_apply` are one key.
    fn raw(&self, key: &str) -> Option<&'a str> {
        self.fields.iter().rev().find(|(name, _)| letters(name).eq(letters(key))).map(|(_, raw)| *raw)
    }

    /// The field as text, unless that is empty.
    pub fn text(&self, key: &str) -> Option<String> {
        Some(scalar(self.raw(key)?)).filter(|text| !text.is_empty())
    }

    pub fn flag(&self, key: &str) -> bool {
        self.text(key).is_some_and(|text| is_truthy(&text))
    }

    /// The items of a field that is a list or one value. Commas in a value are part of it.
    pub fn items(&self, key: &str) -> Vec<String> {
        let raw = self.raw(key).unwrap_or_default();
        let on_next_line = raw.lines().next().is_some_and(|first| without_comment(first).is_empty());
        let lines: Vec<_> = content_lines(raw).collect();
        let mut items: Vec<String> = if on_next_line && lines.first().is_some_and(|line| line.starts_with('-')) {
            lines.iter().map(|line| scalar(line.strip_prefix('-').unwrap_or(*line))).collect()
        } else {
            let joined = lines.iter().map(|line| without_comment(line)).collect::<Vec<_>>().join(" ");
            match joined.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                // `[a-z]+[0-9]` is a regular expression, not a list.
                Some(inner) if inner.find(']').is_none_or(|at| inner[..at].contains(['[', '"', '\''])) => {
                    split_commas(inner)
                }
                _ => vec![scalar(raw)],
            }
        };
        items.retain(|item| !item.is_empty());
        items
    }

    /// The items of a field that is a list, or values with commas between them.
    pub fn list(&self, key: &str) -> Vec<String> {
        self.items(key).iter().flat_map(|item| split_commas(item)).filter(|item| !item.is_empty()).collect()
    }

    /// The field as YAML; null if it is missing.
    pub fn value(&self, key: &str) -> Result<Value> {
        let Some(raw) = self.raw(key) else { return Ok(Value::Null) };
        Ok(yaml::parse(&format!("field: {raw}"))?["field"].clone())
    }

    /// The description, or else the body's first line.
    pub(crate) fn summary(&self) -> String {
        let first_line = || one_line(self.body.lines().next().unwrap_or_default().trim_start_matches('#'), 80);
        self.text("description").unwrap_or_else(first_line)
    }
}

fn letters(key: &str) -> impl Iterator<Item = u8> {
    key.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
}

/// The key that a line starts with, and where its value begins.
fn key_of(line: &str) -> Option<(&str, usize)> {
    let (before, _) = line.split_once(':')?;
    let key = before.trim().trim_matches(['"', '\'']);
    let is_key = key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    is_key.then_some((key, before.len() + 1))
}

fn content_lines(raw: &str) -> impl Iterator<Item = &str> {
    let is_comment = |index: usize, line: &str| line.starts_with("# ") || (index > 0 && line.starts_with('#'));
    let lines = raw.lines().map(str::trim).enumerate();
    lines.filter(move |(index, line)| !line.is_empty() && !is_comment(*index, line)).map(|(_, line)| line)
}

/// `#12` and `#[test]` are text; a comment has a blank on both sides of its mark, and is not inside a quoted item.
fn without_comment(text: &str) -> &str {
    let (mut rest, mut starts_item) = (text, true);
    while let Some(next) = rest.chars().next().filter(|_| !rest.starts_with(" # ")) {
        let quoted = starts_item.then(|| unquote(rest)).flatten();
        rest = quoted.map_or(&rest[next.len_utf8()..], |(_, after)| after);
        starts_item = matches!(next, '[' | ',') || starts_item && next == ' ';
    }
    text[..text.len() - rest.len()].trim()
}

fn scalar(raw: &str) -> String {
    let (first, rest) = raw.split_once('\n').unwrap_or((raw, ""));
    if let Some(marks) = without_comment(first).strip_prefix(['|', '>'])
        && marks.chars().all(|mark| "+-123456789".contains(mark))
        && !rest.trim().is_empty()
    {
        let lines: Vec<_> = rest.lines().filter(|line| !line.starts_with('#')).map(str::trim).collect();
        return lines.join(if first.trim_start().starts_with('|') { "\n" } else { " " }).trim().to_owned();
    }
    let folded = content_lines(raw).collect::<Vec<_>>().join(" ");
    match (unquote(&folded), without_comment(&folded)) {
        (Some((text, rest)), _) if rest.is_empty() || rest.trim_start().starts_with('#') => text,
        (_, "null" | "~") => String::new(),
        (_, plain) => plain.to_owned(),
    }
}

/// The quoted string that `text` starts with, and the rest. Escapes of a regular expression, such as `\(`, stay.
fn unquote(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let (mut value, mut chars) = (String::new(), text[1..].chars());
    loop {
        match chars.next()? {
            '\'' if quote == '\'' && chars.as_str().starts_with('\'') => value.extend(chars.next()),
            c if c == quote => return Some((value, chars.as_str())),
            '\\' if quote == '"' => match chars.next()? {
                'n' => value.push('\n'),
                't' => value.push('\t'),
                c @ ('"' | '\\' | '/') => value.push(c),
                c => {
                    let digits = chars.as_str().get(..4).filter(|_| c == 'u');
                    match digits.and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?)) {
                        Some(decoded) => {
                            value.push(decoded);
                            chars = chars.as_str()[4..].chars();
                        }
                        None => value.extend(['\\', c]),
                    }
                }
            },
            c => value.push(c),
        }
    }
}

/// Splits at the commas that are outside quotes and brackets.
fn split_commas(text: &str) -> Vec<String> {
    let (mut items, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let quoted = unquote(rest).map_or(0, |(_, after)| rest.len() - after.len());
        let mut depth = 0usize;
        let comma = rest[quoted..].bytes().position(|byte| {
            match byte {
                b'(' | b'{' | b'[' => depth += 1,
                b')' | b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            byte == b',' && depth == 0
        });
        let end = comma.map_or(rest.len(), |at| quoted + at);
        items.push(scalar(&rest[..end]));
        rest = rest.get(end + 1..).unwrap_or_default().trim_start();
    }
    items
}
