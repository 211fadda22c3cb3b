use super::{Editor, Outcome, heading, hints};
use crate::keys::{Action, Key, Keymap, Scope};
use crate::{Frame, Layout, Line, Token};

/// A dialog that asks for text.
pub struct Prompt {
    pub title: String,
    placeholder: String,
    pub editor: Editor,
    /// A hint for a key that is not the dialog's own.
    pub extra_hint: Option<String>,
}

impl Prompt {
    /// A `secret` is shown as asterisks.
    pub fn new(title: impl Into<String>, placeholder: impl Into<String>, secret: bool) -> Self {
        let mut editor = Editor::default();
        editor.masked = secret;
        Self { title: title.into(), placeholder: placeholder.into(), editor, extra_hint: None }
    }

    pub fn key(&mut self, key: Key, keymap: &Keymap) -> Option<Outcome<String>> {
        match keymap.action(key, Scope::List) {
            Some(Action::Confirm) => return Some(Outcome::Accepted(self.editor.text().to_owned())),
            Some(Action::Cancel) => return Some(Outcome::Cancelled),
            _ => self.editor.key(key, keymap),
        };
        None
    }

    pub fn render(&mut self, layout: Layout, height: usize, keymap: &Keymap) -> Frame {
        let mut frame = Frame { rows: heading(&self.title, layout), cursor: None };
        let lead = Line::new(format!("{} ", layout.symbols.cursor), Token::Accent);
        frame.append(self.editor.render(lead, &self.placeholder, layout.width, height / 2));
        let keys = [keymap.hint(Action::Confirm, "to accept"), keymap.hint(Action::Cancel, "to leave")];
        frame.rows.push(hints(keys.into_iter().chain([self.extra_hint.clone()]), layout));
        frame
    }
}
