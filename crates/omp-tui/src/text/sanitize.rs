//! Makes text from models, files and commands inert.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

const TAB_STOP: usize = 4;

/// Characters that act on the terminal or reorder what it shows.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// Removes escape sequences and control characters, and expands tabs. Line feeds stay. A carriage return starts its
/// line over, so a progress bar leaves only its last state.
pub fn sanitize(text: &str) -> Cow<'_, str> {
    if !text.chars().any(|c| c != '\n' && is_active(c)) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    let (mut line_start, mut last_stop, mut returned) = (0, 0, false);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if returned && (c == '\t' || !is_active(c)) {
            clean.truncate(line_start);
            (last_stop, returned) = (line_start, false);
        }
        match c {
            '\x1b' => skip_sequence(&mut chars),
            '\r' => returned = true,
            '\n' => {
                clean.push('\n');
                (line_start, last_stop, returned) = (clean.len(), clean.len(), false);
            }
            '\t' => {
                let blanks = TAB_STOP - super::width(&clean[last_stop..]) % TAB_STOP;
                clean.extend(std::iter::repeat_n(' ', blanks));
                last_stop = clean.len();
            }
            c if is_active(c) => {}
            c => clean.push(c),
        }
    }
    Cow::Owned(clean)
}

/// Skips what follows an ESC. A sequence that never ends hides no more than the rest of its line.
fn skip_sequence(chars: &mut Peekable<Chars>) {
    match chars.next_if(char::is_ascii_graphic) {
        Some('[') => {
            while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
            chars.next_if(char::is_ascii_graphic);
        }
        Some(']' | 'P' | 'X' | '^' | '_') => while chars.next_if(|c| !c.is_control()).is_some() {},
        Some('!'..='/') => _ = chars.next_if(char::is_ascii_graphic),
        _ => {}
    }
}

/// Spells out control characters instead of removing them, for text of which the user must see every part, such as
/// a command to approve. Line feeds and tabs stay.
pub fn reveal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) && c != '\n' && c != '\t' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
