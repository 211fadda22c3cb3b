//! Frontmatter, and the reading and editing of YAML. An input is the text of a file.

#![no_main]

use omp_core::yaml;
use omp_discovery::frontmatter::Document;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_line_ends(text);
    check_as_value(text);
    check_yaml_edit(text);
});

fn fields(document: &Document) -> Value {
    json!(["name", "globs", "alwaysApply"].map(|key| json!([document.text(key), document.list(key)])))
}

fn check_line_ends(text: &str) {
    let document = Document::parse(text);
    assert!(text.trim_end().ends_with(document.body));
    let (read, _) = (fields(&document), document.value("output"));
    if !text.contains('\r') {
        assert_eq!(fields(&Document::parse(&text.replace('\n', "\r\n"))), read, "CRLF changes a field");
    }
}

/// No value disturbs its neighbours, and a quoted one comes back whole, alone or in a list.
fn check_as_value(text: &str) {
    let line = text.lines().next().unwrap_or_default();
    let quoted = json!(line.replace(char::is_control, " ") + ".");
    let file = format!("---\nraw: {line}\none: {quoted}\nflow: [{quoted}, b]\nblock:\n- {quoted}\n- b\n---\nbody");
    let document = Document::parse(&file);
    assert_eq!(document.body, "body");
    assert_eq!(json!(document.text("one")), quoted);
    for key in ["flow", "block"] {
        assert_eq!(json!(document.items(key)), json!([quoted, "b"]), "{key}");
    }
}

/// An edit is refused, or it changes that one value.
fn check_yaml_edit(text: &str) {
    let Ok(Value::Object(mut expected)) = yaml::parse(text) else { return };
    let keys: &[&str] = [&["name"][..], &["theme", "dark"], &["output", "a", "b"]][text.len() % 3];
    let value = [None, Some(json!("a: b")), Some(json!([1])), Some(json!({"k": true}))][text.len() % 4].clone();
    if let Ok(edited) = yaml::edit(text, keys, value.clone()) {
        yaml::put(&mut expected, keys, value);
        assert_eq!(yaml::parse(&edited).unwrap().as_object().cloned().unwrap_or_default(), expected);
    }
}
