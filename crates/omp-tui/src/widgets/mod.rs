//! Interactive parts. Each takes keys and renders a [`Frame`](crate::Frame); none touches the terminal.

mod editor;
mod editor_view;
pub mod fuzzy;
mod list;
mod picker;
mod prompt;

pub use editor::Editor;
pub use list::{Item, List};
pub use picker::Picker;
pub use prompt::Prompt;

use crate::{Break, Layout, Line, Style, Token};

/// How a dialog has ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Outcome<T> {
    Accepted(T),
    Cancelled,
}

/// The top of a dialog: a rule, and the title with its first line in bold.
pub fn heading(title: &str, layout: Layout) -> Vec<Line> {
    let (first, rest) = title.split_once('\n').unwrap_or((title, ""));
    let mut rows = vec![Line::new(layout.symbols.rule(layout.width), Token::BorderAccent)];
    for (text, style) in [(first, Style::from(Token::Text).bold()), (rest, Token::Text.into())] {
        let wrapped = Line::paragraphs(text, style, layout.narrower(2).width, Break::Words);
        rows.extend(wrapped.into_iter().map(|row| Line::blanks(2).then(row)));
    }
    rows
}

/// The bottom of a dialog: as many of the hints as fit.
pub fn hints(hints: impl IntoIterator<Item = Option<String>>, layout: Layout) -> Line {
    let mut line = Line::blanks(2);
    for (index, hint) in hints.into_iter().flatten().enumerate() {
        let separator = if index == 0 { String::new() } else { layout.symbols.separator() };
        let longer = line.clone().with(separator + &hint, Token::Dim);
        if longer.width() <= layout.width {
            line = longer;
        }
    }
    line
}
