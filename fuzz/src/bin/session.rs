//! The session log. An input is the lines after a sound header or, if it starts with `!`, the whole file.

#![no_main]

use omp_core::{Message, message::text_of};
use omp_session::{Body, Location, Log, TitleSource, tree};
use serde_json::{Value, json};
use std::{fs, sync::Arc};

const HEADER: &[u8] = b"{\"type\":\"session\",\"version\":3,\"id\":\"s\",\"timestamp\":\"\",\"cwd\":\"/\"}\n";
const PROMPT: &str = "the new prompt";

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let (cwd, path) = (folder.path().to_owned(), folder.path().join("log.jsonl"));
    let location = Location { dir: Some(cwd.clone()), blobs: cwd.join("blobs"), cwd };
    let has_header = !data.starts_with(b"!");
    let written = if has_header { [HEADER, data].concat() } else { data[1..].to_vec() };
    fs::write(&path, &written).unwrap();
    let mut log = match Log::open(&path, &location) {
        Ok(log) => log,
        Err(error) => {
            assert!(!has_header, "damage after the header made the log unreadable: {error:#}");
            return assert_eq!(fs::read(&path).unwrap(), written);
        }
    };

    let prompt = serde_json::from_value::<Message>(json!({"role": "user", "content": PROMPT})).unwrap();
    log.append(Body::of(Arc::new(prompt)));
    log.save().unwrap();
    assert!(fs::read(&path).unwrap().starts_with(&written), "what was in the file has changed");
    let reopen = |log: &Log| Log::read(log.path().unwrap(), &location.blobs).unwrap();
    let reopened = reopen(&log);
    assert_eq!(text_of(reopened.branch().messages().last().unwrap().content()), PROMPT);
    assert_eq!(context(&reopened), context(&log), "a resumed session differs");
    let fork = log.fork(&location, None).unwrap();
    if has_header {
        assert_eq!(context(&fork), context(&log), "a fork differs");
    }
    log.raw_entries().unwrap();
    assert_eq!(log.lineage().unwrap().last().map(|entry| &*entry.id), log.leaf());

    let rows = tree::rows(&log).unwrap();
    assert!(rows.iter().any(|row| row.active && row.text == PROMPT));
    log.move_to(Some(&rows[data.len() % rows.len()].id)).unwrap();
    log.set_title("Fuzzed", TitleSource::User).unwrap();
    let reopened = reopen(&log);
    assert_eq!(reopened.title(), log.title());
    assert_eq!(context(&reopened), context(&log), "a resumed session differs after a move");
}

/// What the model would get.
fn context(log: &Log) -> Value {
    json!(log.branch().messages())
}
