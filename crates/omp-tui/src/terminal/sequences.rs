//! Requests to the terminal that draw nothing.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Notifier;
use crate::Line;

/// Asks for the background colour, then for the device attributes, which every terminal answers.
pub(super) const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\\x1b[c";
/// Saves the window title, for [`RESTORE_TITLE`].
pub const SAVE_TITLE: &str = "\x1b[22;2t";
pub const RESTORE_TITLE: &str = "\x1b[23;2t";

fn one_inert_line(text: &str) -> String {
    Line::new(text, crate::Style::PLAIN).clip(200, "").plain()
}

pub fn title(text: &str) -> String {
    format!("\x1b]2;{}\x07", one_inert_line(text))
}

pub fn notify(notifier: Notifier, sender: &str, text: &str) -> String {
    let text = one_inert_line(&format!("{sender}: {text}"));
    match notifier {
        Notifier::Bell => "\x07".to_owned(),
        Notifier::Osc9 => format!("\x1b]9;{text}\x07"),
        Notifier::Osc99 => format!("\x1b]99;;{text}\x1b\\"),
    }
}

/// Puts `text` on the clipboard of the machine that the terminal runs on.
pub fn copy(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text))
}
