use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Char(char),
    Function(u8),
    Enter,
    Tab,
    Escape,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
}

/// The first name of each key is the one that is shown.
const NAMES: &[(&str, Code)] = &[
    ("Enter", Code::Enter),
    ("Return", Code::Enter),
    ("Tab", Code::Tab),
    ("Esc", Code::Escape),
    ("Escape", Code::Escape),
    ("Backspace", Code::Backspace),
    ("Delete", Code::Delete),
    ("Del", Code::Delete),
    ("Space", Code::Char(' ')),
    ("Up", Code::Up),
    ("Down", Code::Down),
    ("Left", Code::Left),
    ("Right", Code::Right),
    ("Home", Code::Home),
    ("End", Code::End),
    ("PageUp", Code::PageUp),
    ("PageDown", Code::PageDown),
];

/// A key with its modifiers. A capital ASCII letter is always the small letter with Shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: Code,
    modifiers: u8,
}

impl Key {
    // The bits that terminals use.
    pub const SHIFT: u8 = 1;
    pub const ALT: u8 = 2;
    pub const CTRL: u8 = 4;
    pub const SUPER: u8 = 8;

    pub fn new(code: Code, modifiers: u8) -> Self {
        match code {
            Code::Char(c) if c.is_ascii_uppercase() => {
                Self { code: Code::Char(c.to_ascii_lowercase()), modifiers: modifiers | Self::SHIFT }
            }
            _ => Self { code, modifiers },
        }
    }

    pub fn with(self, modifiers: u8) -> Self {
        Self { modifiers: self.modifiers | modifiers, ..self }
    }

    /// What a terminal sends for the key: in the plain encoding if that can tell it apart, else in kitty's.
    pub fn sequence(self) -> String {
        let level = self.modifiers + 1;
        let lettered = |last: char| if level == 1 { format!("\x1b[{last}") } else { format!("\x1b[1;{level}{last}") };
        let numbered = |key: u8| if level == 1 { format!("\x1b[{key}~") } else { format!("\x1b[{key};{level}~") };
        let character = match self.code {
            Code::Char(c) => c,
            Code::Enter => '\r',
            Code::Tab => '\t',
            Code::Escape => '\x1b',
            Code::Backspace => '\x7f',
            Code::Up => return lettered('A'),
            Code::Down => return lettered('B'),
            Code::Right => return lettered('C'),
            Code::Left => return lettered('D'),
            Code::Home => return lettered('H'),
            Code::End => return lettered('F'),
            Code::Delete => return numbered(3),
            Code::PageUp => return numbered(5),
            Code::PageDown => return numbered(6),
            Code::Function(key @ ..=4) => return lettered(char::from(b'O' + key)),
            Code::Function(key @ 5) => return numbered(key + 10),
            Code::Function(key @ 6..=10) => return numbered(key + 11),
            Code::Function(key) => return numbered(key + 12),
        };
        match (character, self.modifiers) {
            (c, 0) => c.into(),
            ('\t', Self::SHIFT) => "\x1b[Z".to_owned(),
            (c @ 'a'..='z', Self::SHIFT) => c.to_ascii_uppercase().into(),
            (c @ 'a'..='z', Self::CTRL) if !"him".contains(c) => char::from(c as u8 & 0x1f).into(),
            (c @ 'a'..='z', Self::ALT) => format!("\x1b{c}"),
            (c, _) => format!("\x1b[{};{level}u", u32::from(c)),
        }
    }

    /// The character that the key types, if any.
    pub fn text(self) -> Option<char> {
        match (self.code, self.modifiers) {
            (Code::Char(c), 0) => Some(c),
            (Code::Char(c), Self::SHIFT) => Some(c.to_ascii_uppercase()),
            _ => None,
        }
    }
}

impl FromStr for Key {
    type Err = ();

    /// Reads a chord such as `Ctrl+Shift+P`, in any letter case.
    fn from_str(chord: &str) -> Result<Self, ()> {
        let chord = chord.to_lowercase();
        let (mut rest, mut modifiers) = (chord.trim(), 0);
        while let Some((modifier, after)) = rest.split_once('+').filter(|(_, after)| !after.is_empty()) {
            modifiers |= match modifier.trim() {
                "ctrl" | "control" => Self::CTRL,
                "alt" | "option" | "meta" => Self::ALT,
                "shift" => Self::SHIFT,
                "super" | "cmd" | "command" => Self::SUPER,
                _ => return Err(()),
            };
            rest = after.trim();
        }
        let named = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(rest)).map(|&(_, code)| code);
        let function = || rest.strip_prefix('f')?.parse().ok().filter(|n| (1..=12).contains(n)).map(Code::Function);
        let code = named.or_else(function).or_else(|| rest.parse().ok().map(Code::Char)).ok_or(())?;
        Ok(Self::new(code, modifiers))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (bit, name) in [(Self::CTRL, "Ctrl"), (Self::ALT, "Alt"), (Self::SUPER, "Super"), (Self::SHIFT, "Shift")] {
            if self.modifiers & bit != 0 {
                write!(f, "{name}+")?;
            }
        }
        match (NAMES.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => f.write_str(name),
            (None, Code::Char(c)) => write!(f, "{}", c.to_ascii_uppercase()),
            (None, Code::Function(number)) => write!(f, "F{number}"),
            (None, other) => write!(f, "{other:?}"),
        }
    }
}
