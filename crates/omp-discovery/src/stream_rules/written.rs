//! The new text of a call, by file, for conditions that need all of it.

const MAX_BYTES: usize = 1 << 20;

pub struct Written {
    /// Paths and their text. The last path is empty while it has not arrived.
    pub files: Vec<(String, String)>,
    room: usize,
}

impl Written {
    pub fn new(is_wanted: bool) -> Self {
        Self { files: vec![Default::default()], room: if is_wanted { MAX_BYTES } else { 0 } }
    }

    pub fn push(&mut self, c: char) {
        if let (Some(room), Some((_, text))) = (self.room.checked_sub(c.len_utf8()), self.files.last_mut()) {
            self.room = room;
            text.push(c);
        }
    }

    /// Names the text so far if it has no path yet, and else starts another file.
    pub fn name_file(&mut self, path: &str) {
        match self.files.last_mut() {
            Some((last, _)) if last.is_empty() => path.clone_into(last),
            _ if self.room > 0 => self.files.push((path.to_owned(), String::new())),
            _ => {}
        }
    }
}
