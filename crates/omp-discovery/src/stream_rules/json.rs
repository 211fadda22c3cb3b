//! Picks the string values out of JSON that arrives a character at a time.

/// No key that matters is longer.
const MAX_KEY_BYTES: usize = 64;

pub enum Piece {
    /// A value starts, under [`Strings::key`].
    Start,
    Char(char),
    End,
}

#[derive(Default)]
pub struct Strings {
    /// The latest key.
    pub key: String,
    /// For each open bracket, whether it is an object's.
    nesting: Vec<bool>,
    at_key: bool,
    in_string: bool,
    /// The escape being read, from after its backslash.
    escape: Option<String>,
    high_surrogate: Option<u16>,
}

impl Strings {
    pub fn push(&mut self, c: char) -> Option<Piece> {
        if !self.in_string {
            return self.between_strings(c);
        }
        let decoded = match (self.escape.take(), c) {
            (Some(mut escape), _) => {
                escape.push(c);
                self.unescape(escape)?
            }
            (None, '\\') => {
                self.escape = Some(String::new());
                return None;
            }
            (None, '"') => {
                self.in_string = false;
                return (!self.at_key).then_some(Piece::End);
            }
            (None, _) => c,
        };
        if self.at_key && self.key.len() < MAX_KEY_BYTES {
            self.key.push(decoded);
        }
        (!self.at_key).then_some(Piece::Char(decoded))
    }

    fn between_strings(&mut self, c: char) -> Option<Piece> {
        match c {
            '{' | '[' => {
                self.nesting.push(c == '{');
                self.at_key = c == '{';
            }
            '}' | ']' => self.nesting.truncate(self.nesting.len().saturating_sub(1)),
            ',' => self.at_key = self.nesting.last() == Some(&true),
            ':' => self.at_key = false,
            '"' => {
                self.in_string = true;
                if !self.at_key {
                    return Some(Piece::Start);
                }
                self.key.clear();
            }
            _ => {}
        }
        None
    }

    /// `None` until the escape, or the pair of them, is whole.
    fn unescape(&mut self, escape: String) -> Option<char> {
        match escape.chars().next()? {
            'n' => Some('\n'),
            't' => Some('\t'),
            'r' => Some('\r'),
            'b' => Some('\u{8}'),
            'f' => Some('\u{c}'),
            'u' if escape.len() < 5 => {
                self.escape = Some(escape);
                None
            }
            'u' => {
                let unit = u16::from_str_radix(&escape[1..], 16).ok()?;
                if (0xd800..0xdc00).contains(&unit) {
                    self.high_surrogate = Some(unit);
                    return None;
                }
                char::decode_utf16(self.high_surrogate.take().into_iter().chain([unit])).find_map(Result::ok)
            }
            other => Some(other),
        }
    }
}
