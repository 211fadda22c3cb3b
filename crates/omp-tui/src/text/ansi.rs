//! Rows that another program has styled.

use super::{Line, Style};
use crate::theme::Color;

impl Line {
    /// Keeps the colours and attributes of `row`, and drops every other escape sequence.
    pub fn from_ansi(row: &str) -> Self {
        let (mut line, mut style, mut start) = (Self::default(), Style::PLAIN, 0);
        for (at, _) in row.match_indices("\x1b[") {
            let rest = &row[at + 2..];
            let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
            if after.starts_with('m') {
                line.push(&row[start..at], style);
                style = restyled(style, &rest[..rest.len() - after.len()]);
                start = row.len() - after.len() + 1;
            }
        }
        line.with(&row[start..], style)
    }
}

fn restyled(mut style: Style, parameters: &str) -> Style {
    let mut codes = parameters.split(';').map(|code| if code.is_empty() { 0 } else { code.parse().unwrap_or(u8::MAX) });
    while let Some(code) = codes.next() {
        match code {
            0 => style = Style::PLAIN,
            1..=9 => style = style.with(code.into()),
            22 => style = style.without(1).without(2),
            23..=29 => style = style.without(u16::from(code) - 20),
            30..=37 => style.exact_fg = Some(Color::Indexed(code - 30)),
            40..=47 => style.exact_bg = Some(Color::Indexed(code - 40)),
            90..=97 => style.exact_fg = Some(Color::Indexed(code - 82)),
            100..=107 => style.exact_bg = Some(Color::Indexed(code - 92)),
            38 => style.exact_fg = extended(&mut codes),
            48 => style.exact_bg = extended(&mut codes),
            39 => style.exact_fg = None,
            49 => style.exact_bg = None,
            _ => {}
        }
    }
    style
}

fn extended(codes: &mut impl Iterator<Item = u8>) -> Option<Color> {
    match codes.next()? {
        5 => Some(Color::Indexed(codes.next()?)),
        2 => Some(Color::Rgb(codes.next()?, codes.next()?, codes.next()?)),
        _ => None,
    }
}
