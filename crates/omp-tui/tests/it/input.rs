use std::time::{Duration, Instant};

use omp_tui::keys::{Action, Keymap, Scope};
use omp_tui::terminal::{Decoder, Input};
use proptest::prelude::*;
use serde_json::json;

/// Decodes reads that come 10 ms apart, followed by silence.
fn decode<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> String {
    let (mut decoder, mut now) = (Decoder::default(), Instant::now());
    for read in reads {
        now += Duration::from_millis(10);
        decoder.feed(read, now);
    }
    decoder.expire();
    assert_eq!(decoder.deadline(), None);
    let show = |input| if let Input::Key(key) = input { key.to_string() } else { format!("{input:?}") };
    std::iter::from_fn(|| decoder.pop()).map(show).collect::<Vec<_>>().join(" ")
}

#[test]
fn sequences_mean_the_same_however_they_are_split() {
    let cases = [
        ("\x1b[1;3A\x1b[Z\x1bOH\x1b[15~", "Alt+Up Shift+Tab Home F5"),
        ("\x1b[13;2u\x1b[27;5;13~\x1b[112;70u", "Shift+Enter Ctrl+Enter Ctrl+Shift+P"),
        ("a\x1b]11;rgb:ffff/ffff/f0f0\x1b\\b\x1b[?62;22cc", "A Background(Light) B Answered C"),
        ("\x1b]11;rgb:1e/1e/2e\x07한", "Background(Dark) 한"),
        ("\x1b[200~a\r\n\x1b[Ab\x1b[201~\r", r#"Paste("a\n\u{1b}[Ab") Enter"#),
        ("\x1bP\x1b\x7f\x1f\n", "Alt+Shift+P Alt+Backspace Ctrl+_ Ctrl+J"),
        ("\x1b\x1b", "Esc Esc"),
        ("\x1b\x1b[A\x1b\x1b[H", "Alt+Up Esc Home"),
    ];
    for (bytes, expected) in cases {
        for size in 1..=bytes.len() {
            assert_eq!(decode(bytes.as_bytes().chunks(size)), expected, "in reads of {size}");
        }
    }
}

#[test]
fn an_unmarked_burst_of_lines_is_one_paste_but_a_typed_line_is_sent() {
    assert_eq!(decode([&b"one\r"[..], b"two\rthr", b"ee\r"]), r#"Paste("one\ntwo\nthree\n")"#);
    assert_eq!(decode([&b"hi\r"[..]]), "H I Enter");
    assert_eq!(decode([&b"h"[..], b"\r", b"i"]), "H Enter I");
}

#[test]
fn a_users_binding_wins_and_bad_ones_are_named() {
    let mut keymap = Keymap::default();
    let file = json!({"app.exit": " ctrl+Q", "app.history.search": [], "app.clear": "Hyper+C", "app.nope": "F1"});
    let problems = keymap.customise(&file);
    assert_eq!(problems, ["app.clear: \"Hyper+C\" is not a key", "app.nope is not a supported action"]);
    let action = |chord: &str| keymap.action(chord.parse().unwrap(), Scope::App);
    assert_eq!(action("Ctrl+Q"), Some(Action::Exit));
    assert_eq!(action("Ctrl+Enter"), Some(Action::FollowUp));
    assert_eq!(action("Ctrl+C"), Some(Action::Clear));
    assert_eq!((action("Ctrl+R"), action("Ctrl+D")), (None, None));
}

#[test]
fn every_default_key_reaches_its_action() {
    let keymap = Keymap::default();
    for action in Action::all() {
        for chord in action.default_keys() {
            assert_eq!(keymap.action(chord.parse().unwrap(), action.scope()), Some(action), "{chord}");
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn typing_works_again_after_any_bytes(noise in prop::collection::vec(prop::sample::select(&b"\x1b[]O;0129~u\\\x07\r\xe6\x97a"[..]), 0..30)) {
        let mut decoder = Decoder::default();
        noise.chunks(3).for_each(|read| decoder.feed(read, Instant::now()));
        decoder.expire();
        decoder.feed(b"z", Instant::now());
        prop_assert_eq!(std::iter::from_fn(|| decoder.pop()).last(), Some(Input::Key("z".parse().unwrap())));
    }
}

#[test]
fn a_key_is_read_back_from_its_sequence() {
    for name in "a m Space Enter Tab Esc Backspace Delete Up End PageDown F1 F4 F5 F10 F12".split(' ') {
        for modifiers in ["", "Shift+", "Ctrl+", "Alt+", "Ctrl+Shift+"] {
            let key: omp_tui::keys::Key = format!("{modifiers}{name}").parse().unwrap();
            let mut decoder = Decoder::default();
            decoder.feed(key.sequence().as_bytes(), Instant::now());
            decoder.expire();
            assert_eq!(decoder.pop(), Some(Input::Key(key)));
        }
    }
}

#[test]
fn late_and_foreign_replies_type_nothing() {
    assert_eq!(decode([&b"a\x1bP>|xterm(1)\x1b\\\x1b_Gi=1;OK\x1b\\b"[..]]), "A B");
    let (mut decoder, now) = (Decoder::default(), Instant::now());
    decoder.feed(b"\x1b", now);
    decoder.expire();
    decoder.feed(b"[D", now + Duration::from_millis(200));
    assert_eq!(std::iter::from_fn(|| decoder.pop()).count(), 2);
}
