//! Terminal output as the text that it would leave on the screen.

#[derive(Default)]
struct Screen {
    text: String,
    line_start: usize,
    /// A carriage return came last, so what is printed next takes the line's place.
    returned: bool,
}

impl vte::Perform for Screen {
    fn print(&mut self, c: char) {
        if std::mem::take(&mut self.returned) {
            self.text.truncate(self.line_start);
        }
        self.text.push(c);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => {
                self.text.push('\n');
                self.line_start = self.text.len();
                self.returned = false;
            }
            b'\r' => self.returned = true,
            b'\t' => vte::Perform::print(self, '\t'),
            0x08 if self.text.len() > self.line_start => {
                self.text.pop();
            }
            _ => {}
        }
    }
}

/// Strips escape sequences and control characters, and keeps only the last state of a line that `\r` redraws.
pub fn plain_text(terminal_output: &[u8]) -> String {
    let mut screen = Screen::default();
    // A parser for each line, so that one unfinished sequence cannot swallow all that follows.
    for line in String::from_utf8_lossy(terminal_output).split_inclusive('\n') {
        vte::Parser::new().advance(&mut screen, line.as_bytes());
    }
    screen.text
}
