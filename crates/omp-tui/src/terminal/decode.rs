//! Turns the bytes that a terminal sends into keys, pastes and replies.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::Input;
use crate::keys::{Code, Key};
use crate::theme::Appearance;

const ESC: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
/// The silence after which an unmarked paste is over.
const SHORT_WAIT: Duration = Duration::from_millis(25);
/// The silence after which an ESC is the Escape key.
const ESCAPE_WAIT: Duration = Duration::from_millis(50);
/// How late the rest of a sequence may come over a slow link and still not be taken for typing.
const LATE_WAIT: Duration = Duration::from_millis(500);
/// The silence after which the rest of a sequence or of a marked paste is given up on.
const LONG_WAIT: Duration = Duration::from_secs(2);
/// Nobody types this fast.
const BURST_GAP: Duration = Duration::from_millis(3);
const MAX_SEQUENCE: usize = 256;

/// What the front of the buffer holds.
enum Step {
    /// So many bytes, and their meaning if they have one.
    Took(usize, Option<Input>),
    /// It depends on what comes within this time.
    Wait(Duration),
}

#[derive(Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    /// How much of the buffer has been searched for the end of a paste, so that a long one is read only once.
    searched: usize,
    ready: VecDeque<Input>,
    last_read: Option<Instant>,
    hurried: bool,
    /// Whether the last read ended in an ESC that was given up on.
    after_escape: bool,
    deadline: Option<Instant>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8], now: Instant) {
        let is_soon = self.last_read.is_some_and(|last| now - last < LATE_WAIT);
        // Nobody types two of these in one read.
        let is_rest = matches!(bytes, [b'[', b'0'..=b'9' | b'?' | b'A'..=b'H', ..] | [b']', b'0'..=b'9', ..]);
        if std::mem::take(&mut self.after_escape) && is_soon && is_rest {
            self.buffer.push(ESC);
        }
        self.hurried = self.last_read.replace(now).is_some_and(|last| now - last < BURST_GAP);
        self.buffer.extend(bytes);
        self.decode(false);
    }

    /// When [`Decoder::expire`] is due if nothing more arrives.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Takes what is buffered as complete.
    pub fn expire(&mut self) {
        self.after_escape = self.buffer == [ESC];
        self.decode(true);
    }

    pub fn pop(&mut self) -> Option<Input> {
        self.ready.pop_front()
    }

    fn decode(&mut self, complete: bool) {
        let mut buffer = std::mem::take(&mut self.buffer);
        let mut start = 0;
        self.deadline = None;
        while let bytes @ [first, ..] = &buffer[start..] {
            let step = match *first {
                ESC if bytes.starts_with(PASTE_START) => self.marked_paste(bytes, complete),
                ESC => escape(bytes, complete),
                byte if is_text(byte) => self.text(bytes, complete),
                _ => character(bytes, complete),
            };
            match step {
                Step::Took(count, input) => {
                    (start, self.searched) = (start + count, 0);
                    self.ready.extend(input);
                }
                Step::Wait(time) => {
                    self.deadline = self.last_read.map(|last| last + time);
                    break;
                }
            }
        }
        buffer.drain(..start);
        self.buffer = buffer;
    }

    fn marked_paste(&mut self, bytes: &[u8], complete: bool) -> Step {
        let from = self.searched.saturating_sub(PASTE_END.len());
        self.searched = bytes.len();
        match bytes[from..].windows(PASTE_END.len()).position(|window| window == PASTE_END).map(|at| from + at) {
            Some(end) => Step::Took(end + PASTE_END.len(), Some(paste(&bytes[PASTE_START.len()..end]))),
            None if complete => Step::Took(bytes.len(), Some(paste(&bytes[PASTE_START.len()..]))),
            None => Step::Wait(LONG_WAIT),
        }
    }

    /// Plain text. If it goes on after a line end without a pause it is a paste, and its line ends are not Enter.
    fn text(&mut self, bytes: &[u8], complete: bool) -> Step {
        let length = self.searched + bytes[self.searched..].iter().take_while(|&&byte| is_text(byte)).count();
        let run = &bytes[..length];
        let line_end = run.iter().position(is_line_end);
        if line_end.is_some() && length == bytes.len() && !complete && (length > 1 || self.hurried) {
            self.searched = length;
            return Step::Wait(SHORT_WAIT);
        }
        if line_end.is_some_and(|at| !run[at..].iter().all(is_line_end)) {
            return Step::Took(length, Some(paste(run)));
        }
        let mut taken = 0;
        while taken < length {
            match character(&bytes[taken..], complete) {
                Step::Took(count, input) => {
                    taken += count;
                    self.ready.extend(input);
                }
                wait if taken == 0 => return wait,
                Step::Wait(_) => break,
            }
        }
        Step::Took(taken, None)
    }
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

fn is_text(byte: u8) -> bool {
    !byte.is_ascii_control() || byte == b'\t' || is_line_end(&byte)
}

fn paste(bytes: &[u8]) -> Input {
    Input::Paste(String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// One character, or the key that a control byte stands for.
fn character(bytes: &[u8], complete: bool) -> Step {
    let head = &bytes[..bytes.len().min(4)];
    match head.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next()) {
        Some(c) => Step::Took(c.len_utf8(), Some(Input::Key(plain_key(c)))),
        None if !complete && str::from_utf8(head).is_err_and(|error| error.error_len().is_none()) => {
            Step::Wait(LONG_WAIT)
        }
        None => Step::Took(1, None),
    }
}

fn plain_key(c: char) -> Key {
    match c {
        '\r' => Key::new(Code::Enter, 0),
        '\t' => Key::new(Code::Tab, 0),
        '\x1b' => Key::new(Code::Escape, 0),
        '\x7f' | '\x08' => Key::new(Code::Backspace, 0),
        '\0' => Key::new(Code::Char(' '), Key::CTRL),
        '\x01'..='\x1f' => Key::new(Code::Char(char::from(c as u8 + 0x40).to_ascii_lowercase()), Key::CTRL),
        c => Key::new(Code::Char(c), 0),
    }
}

fn escape(bytes: &[u8], complete: bool) -> Step {
    let escape_key = Step::Took(1, Some(Input::Key(plain_key('\x1b'))));
    let with_alt = |step| match step {
        Step::Took(count, Some(Input::Key(key))) => Step::Took(count + 1, Some(Input::Key(key.with(Key::ALT)))),
        Step::Took(count, other) => Step::Took(count + 1, other),
        wait => wait,
    };
    let unfinished = || match complete || bytes.len() > MAX_SEQUENCE {
        true => Step::Took(bytes.len(), None),
        false => Step::Wait(LONG_WAIT),
    };
    match &bytes[1..] {
        [b'['] if !complete => Step::Wait(LATE_WAIT),
        [] | [b']' | b'O' | b'P' | b'_' | ESC] | [ESC, b'['] if !complete => Step::Wait(ESCAPE_WAIT),
        // Some terminals send Alt+arrow as ESC and the arrow.
        [ESC, b'[', b'A'..=b'D', ..] => with_alt(escape(&bytes[1..], complete)),
        [] | [ESC, ..] => escape_key,
        [b'[', rest @ ..] if !rest.is_empty() => match rest.iter().position(|byte| !(b' '..=b'?').contains(byte)) {
            Some(end) if rest[end] == ESC => Step::Took(end + 2, None),
            Some(end) => Step::Took(end + 3, control_sequence(&String::from_utf8_lossy(&rest[..end]), rest[end])),
            None => unfinished(),
        },
        // Replies to queries, which another program may have left behind.
        [b']', b'0'..=b'9', ..] | [b'P', b'>' | b'!' | b'0' | b'1', ..] | [b'_', b'G', ..] => {
            let rest = &bytes[2..];
            match rest.iter().position(|&byte| byte == 0x07 || byte == ESC).map(|end| rest.split_at(end)) {
                Some((body, [0x07, ..])) => Step::Took(body.len() + 3, background(body)),
                Some((body, [ESC, b'\\', ..])) => Step::Took(body.len() + 4, background(body)),
                Some((body, [ESC, _, ..])) => Step::Took(body.len() + 2, None),
                _ => unfinished(),
            }
        }
        [b'O', b'M', ..] => Step::Took(3, Some(Input::Key(plain_key('\r')))),
        [b'O', last, ..] => Step::Took(3, control_sequence("", *last)),
        rest => with_alt(character(rest, complete)),
    }
}

fn control_sequence(parameters: &str, last: u8) -> Option<Input> {
    let number = |index| parameters.split(';').nth(index)?.split(':').next()?.parse::<u32>().ok();
    // Above the four modifiers are the lock keys.
    let modifiers = (number(1).unwrap_or(1).saturating_sub(1) & 0xf) as u8;
    let from_code_point = |point: u32| match char::from_u32(point)? {
        '\u{e046}' => Some(Code::Enter),
        '\u{e000}'..='\u{f8ff}' => None,
        c => Some(plain_key(c).code),
    };
    let code = match (last, number(0)) {
        (b'c', _) => return Some(Input::Answered),
        (b'n', _) if parameters.starts_with("?997") => return Some(Input::SchemeChanged),
        (b'I' | b'O', None) => return Some(Input::Focus(last == b'I')),
        (b'Z', _) => return Some(Input::Key(Key::new(Code::Tab, Key::SHIFT))),
        (b'u', Some(point)) => from_code_point(point)?,
        (b'~', Some(27)) => from_code_point(number(2)?)?,
        (b'A', _) => Code::Up,
        (b'B', _) => Code::Down,
        (b'C', _) => Code::Right,
        (b'D', _) => Code::Left,
        (b'H', _) | (b'~', Some(1 | 7)) => Code::Home,
        (b'F', _) | (b'~', Some(4 | 8)) => Code::End,
        (b'~', Some(3)) => Code::Delete,
        (b'~', Some(5)) => Code::PageUp,
        (b'~', Some(6)) => Code::PageDown,
        (b'P'..=b'S', None | Some(1)) => Code::Function(last - b'P' + 1),
        (b'~', Some(key @ 11..=15)) => Code::Function(key as u8 - 10),
        (b'~', Some(key @ 17..=21)) => Code::Function(key as u8 - 11),
        (b'~', Some(key @ 23..=24)) => Code::Function(key as u8 - 12),
        _ => return None,
    };
    Some(Input::Key(Key::new(code, modifiers)))
}

/// Reads a reply such as `11;rgb:1e1e/1e1e/2e2e`.
fn background(reply: &[u8]) -> Option<Input> {
    let (_, channels) = str::from_utf8(reply).ok()?.strip_prefix("11;")?.split_once(':')?;
    let mut luminance = 0.0;
    for (digits, weight) in channels.split('/').zip([0.299, 0.587, 0.114]) {
        let full_scale = 16_f32.powi(digits.len() as i32) - 1.0;
        luminance += weight * f32::from(u16::from_str_radix(digits, 16).ok()?) / full_scale;
    }
    Some(Input::Background(if luminance > 0.5 { Appearance::Light } else { Appearance::Dark }))
}
