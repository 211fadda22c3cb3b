//! The decoder of terminal input. An input is the bytes that a terminal sends.

#![no_main]

use omp_tui::keys::Code;
use omp_tui::terminal::{Decoder, Input};
use std::time::Instant;

const PASTE_END: &str = "\x1b[201~";
/// The decoder does not wait for the end of a longer sequence.
const MAX_SEQUENCE: usize = 256;

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let size = 1 + data.len() % 7;
    for input in decode(data, size) {
        // The kitty protocol takes the private-use characters for keys of its own.
        if let Input::Key(key) = input
            && !matches!(key.code, Code::Char('\u{e000}'..='\u{f8ff}'))
        {
            assert_eq!(decode(key.sequence().as_bytes(), 1), [input], "a key is not read back from its sequence");
        }
    }

    // Only timing tells whether a line end is Enter or part of an unmarked paste.
    let one_line: Vec<u8> = data.iter().copied().filter(|byte| !b"\r\n".contains(byte)).take(MAX_SEQUENCE).collect();
    assert_eq!(decode(&one_line, usize::MAX), decode(&one_line, size), "in reads of {size}");

    let text = String::from_utf8_lossy(data).replace('\r', "");
    if !text.contains(PASTE_END) {
        let pasted = format!("\x1b[200~{text}{PASTE_END}");
        assert_eq!(decode(pasted.as_bytes(), size), [Input::Paste(text)], "a paste is not one paste");
    }
}

/// Decodes reads of `size` bytes and then silence, after which typing must work.
fn decode(bytes: &[u8], size: usize) -> Vec<Input> {
    let (mut decoder, now) = (Decoder::default(), Instant::now());
    bytes.chunks(size).for_each(|read| decoder.feed(read, now));
    if decoder.deadline().is_some() {
        decoder.expire();
    }
    assert_eq!(decoder.deadline(), None);
    decoder.feed(b"z", now);
    let mut inputs: Vec<Input> = std::iter::from_fn(|| decoder.pop()).collect();
    assert_eq!(inputs.pop(), Some(Input::Key("z".parse().unwrap())));
    inputs
}
