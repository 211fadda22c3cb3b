//! The `edit` tool in all three formats.
//!
//! An input has parts between lines of `====`: the file `f` as the model read it, the file as it is now (empty for
//! unchanged), and then either the tool's `input`, in which `#TAG` stands for the tag that was read, or `old_string`,
//! `new_string` and, for `replace_all`, anything.

#![no_main]

#[allow(dead_code)]
#[path = "../../../crates/omp-tools/tests/it/bench.rs"]
mod bench;

use bench::Bench;
use omp_tools::kit::{Document, tag_of};
use serde_json::{Value, json};
use std::{collections::BTreeMap, fs, path::PathBuf};

const SEPARATOR: &[u8] = b"\n====\n";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(check(&parts(data)));
});

fn parts(mut data: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(end) = data.windows(SEPARATOR.len()).position(|window| window == SEPARATOR) {
        parts.push(&data[..end]);
        data = &data[end + SEPARATOR.len()..];
    }
    parts.push(data);
    parts
}

async fn check(parts: &[&[u8]]) {
    let [as_read, now, request @ ..] = parts else { return };
    let Some(args) = arguments(request, tag_of(&Document::new(as_read.to_vec()).text)) else { return };
    let (bench, now) = (Bench::new(), if now.is_empty() { as_read } else { now });
    fs::write(bench.path("g.md"), "# One\ntext\n## Two\nmore\n# Three\n").unwrap();
    fs::write(bench.path("f"), as_read).unwrap();
    let _ = bench.call("read", json!({"path": "f"})).await;
    fs::write(bench.path("f"), now).unwrap();

    let before = files(&bench);
    let result = bench.call("edit", args.clone()).await;
    let after = files(&bench);
    if let Some(expected) = plain_replacement(now, &args) {
        assert_eq!(String::from_utf8_lossy(&bench.bytes("f")), expected, "{result:?}");
    }
    match result {
        Err(error) => assert_eq!(before, after, "a refused edit changed a file: {error}"),
        Ok(report) => {
            assert_ne!(before, after, "nothing changed: {report}");
            if let Some(bytes) = after.get(&bench.path("f")).filter(|_| report.starts_with("[f#")) {
                check_report(&report, &Document::new(bytes.clone()));
            }
        }
    }
}

fn arguments(request: &[&[u8]], tag: u16) -> Option<Value> {
    let text = String::from_utf8_lossy;
    match request {
        [] => None,
        // Without a slash, no path leads to a file outside the temporary folder.
        [input] if input.contains(&b'/') => None,
        [input] => Some(json!({"input": text(input).replace("#TAG", &format!("#{tag:04X}"))})),
        [old, new, all @ ..] => {
            Some(json!({"path": "f", "old_string": text(old), "new_string": text(new), "replace_all": !all.is_empty()}))
        }
    }
}

fn files(bench: &Bench) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(bench.path("")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

/// What [`str::replace`] makes of the file, where neither line ends, a BOM nor an ambiguity call for more.
fn plain_replacement(file: &[u8], args: &Value) -> Option<String> {
    let (file, old, new) = (str::from_utf8(file).ok()?, args["old_string"].as_str()?, args["new_string"].as_str()?);
    let is_plain = !old.is_empty() && [file, old, new].iter().all(|text| !text.contains(['\r', '\0', '\u{feff}']));
    let is_clear = args["replace_all"] == true || file.find(old) == file.rfind(old);
    (is_plain && is_clear && file.contains(old)).then(|| file.replace(old, new))
}

/// The model makes its next edit from the tag and the line numbers in the report, so they must be the file's.
fn check_report(report: &str, file: &Document) {
    if file.is_binary {
        return;
    }
    let mut rows = report.lines();
    assert_eq!(rows.next(), Some(&*format!("[f#{:04X}]", tag_of(&file.text))));
    // A change can sway the guess at a legacy encoding, and with it every letter outside ASCII.
    let outline = |line: &str| line.chars().filter(char::is_ascii_whitespace).count();
    let lines: Vec<&str> = file.text.lines().collect();
    for row in rows.take_while(|row| !row.starts_with('[')).filter(|row| !row.ends_with("line cut]")) {
        let Some((Ok(number), shown)) = row.split_once(':').map(|(number, row)| (number.parse::<usize>(), row)) else {
            continue;
        };
        let line = lines.get(number - 1).unwrap_or_else(|| panic!("{row:?} is past the end"));
        let (line, shown) = (line.trim_end_matches('\r'), shown.trim_end_matches('\r'));
        assert!(line == shown || !line.is_ascii() && outline(line) == outline(shown), "{row:?} is {line:?}");
    }
}
