//! Servers that are slow, silent, dead or wrong, played by `fake_server.py`.

use crate::bench::{Bench, assert_has, eventually};
use omp_core::{message::text_of, tool::Tier};
use serde_json::{Value, json};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/fake_server.py");
const USER_FILE: &str = "../home/.omp/agent/lsp.json";

fn definition(command: &str, args: [&str; 2]) -> String {
    json!({"servers": {"zz": {"command": command, "args": args, "fileTypes": [".zz"]}}}).to_string()
}

fn with_server(quirk: &str) -> Bench {
    let bench = Bench::new(true);
    bench.put(".omp/lsp.json", format!("\u{feff}// ours\r\n{}", definition("python3", [SERVER, quirk])));
    bench
}

fn write(content: &str) -> Value {
    json!({"path": "a.zz", "content": content})
}

fn rename() -> Value {
    json!({"action": "rename", "file": "a.zz", "line": 1, "symbol": "old", "new_name": "fresh"})
}

#[tokio::test]
async fn a_change_tells_of_its_own_errors_and_not_of_older_ones() {
    let bench = with_server("plain");
    assert_has(&bench.ok("write", write("BAD one\n")).await, &["a.zz:1:1 error: BAD one"]);
    let second = bench.ok("write", write("BAD two\nBAD one\n")).await;
    assert!(second.contains("error: BAD two") && !second.contains("error: BAD one"), "{second}");
    assert!(!bench.ok("write", write("good\n")).await.contains("error"));
}

#[tokio::test]
async fn late_errors_are_first_unknown_and_then_told() {
    let bench = with_server("slow");
    bench.set("lsp.diagnosticsWaitMs", 0.into());
    assert_has(&bench.ok("write", write("BAD late\n")).await, &["unknown"]);
    bench.put("go", "");
    eventually(|| bench.session.messages().iter().any(|told| text_of(told.content()).contains("BAD late"))).await;
}

#[tokio::test]
async fn a_silent_dead_or_missing_server_gives_no_clean_bill() {
    let (bench, check) = (with_server("mute"), json!({"action": "diagnostics", "file": "a.zz"}));
    bench.put("a.zz", "BAD\n");
    let hasty = json!({"action": "diagnostics", "file": "a.zz", "timeout": 1});
    assert_has(&bench.error("lsp", hasty).await, &["unknown"]);
    for (command, said) in [("sh", "BROKE"), ("no-such-server", "not installed")] {
        bench.put(".omp/lsp.json", definition(command, ["-c", "echo BROKE >&2; exit 1"]));
        bench.ok("lsp", json!({"action": "reload", "file": "*"})).await;
        assert_has(&bench.error("lsp", check.clone()).await, &["zz", said]);
    }
}

#[tokio::test]
async fn a_rename_is_refused_if_the_file_changed_lies_outside_or_is_protected() {
    for (quirk, said, left) in [
        ("meddles", "changed while", "newer\n"),
        ("strays", "outside the workspace", "old\n"),
        ("plants", "which programs git runs", "old\n"),
    ] {
        let bench = with_server(quirk);
        bench.put("a.zz", "old\n");
        bench.put("../outside.zz", "old\n");
        assert_has(&bench.error("lsp", rename()).await, &[said]);
        assert_eq!([bench.text("a.zz"), bench.text("../outside.zz")], [left, "old\n"]);
    }
}

#[tokio::test]
async fn a_rename_keeps_a_legacy_encoding() {
    let bench = with_server("plain");
    bench.put("a.zz", b"old caf\xe9 cr\xe8me\n");
    bench.ok("lsp", rename()).await;
    assert_eq!(std::fs::read(bench.project.join("a.zz")).unwrap(), b"fresh caf\xe9 cr\xe8me\n");
}

#[tokio::test]
async fn an_action_that_is_a_command_edits_with_the_files_line_ends() {
    let bench = with_server("plain");
    bench.put("a.zz", "text\r\n");
    assert_eq!(bench.ok("lsp", json!({"action": "code_actions", "file": "a.zz", "line": 1})).await, "0: Add a heading");
    bench.ok("lsp", json!({"action": "code_actions", "file": "a.zz", "line": 1, "apply": true, "query": "0"})).await;
    assert_eq!(bench.text("a.zz"), "# heading\r\ntext\r\n");
}

#[tokio::test]
async fn format_on_write_shows_in_the_file_and_the_diff() {
    let bench = with_server("plain");
    bench.set("lsp.formatOnWrite", true.into());
    let output = bench.output("write", write("text\n")).await;
    assert_eq!(bench.text("a.zz"), "# formatted\ntext\n");
    assert_has(output.details["diff"].as_str().unwrap(), &["+# formatted"]);
}

#[tokio::test]
async fn an_untrusted_project_neither_defines_a_server_nor_starts_one_by_an_edit() {
    let (bench, check) = (Bench::new(false), json!({"action": "diagnostics", "file": "a.zz"}));
    bench.put(".omp/lsp.json", definition("python3", [SERVER, "plain"]));
    bench.ok("write", write("BAD\n")).await;
    assert_has(&bench.error("lsp", check.clone()).await, &["not trusted"]);

    bench.put(USER_FILE, definition("python3", [SERVER, "plain"]));
    bench.ok("lsp", json!({"action": "reload"})).await;
    bench.ok("write", write("BAD again\n")).await;
    assert!(!bench.project.join("started").exists());
    let access = bench.session.find_tool("lsp").unwrap().access(&check, bench.session.workspace());
    assert_eq!(access.tier, Tier::Exec);
    assert_has(&bench.ok("lsp", check).await, &["BAD again"]);
}

#[tokio::test]
async fn a_server_that_lacks_part_of_the_project_says_so_with_its_answer() {
    let bench = with_server("warns");
    bench.put("a.zz", "old\n");
    assert_has(&bench.ok("lsp", rename()).await, &["Renamed", "may miss places", "no std"]);
}

#[tokio::test]
async fn a_server_that_names_no_versions_gives_no_clean_bill_and_its_late_errors_are_told() {
    let bench = with_server("vague");
    assert!(!bench.ok("write", write("BAD late\n")).await.contains("BAD late"));
    assert_has(&bench.ok("lsp", json!({"action": "diagnostics", "file": "a.zz"})).await, &["so far", "unknown"]);
    bench.put("go", "");
    eventually(|| bench.session.messages().iter().any(|told| text_of(told.content()).contains("error: BAD late")))
        .await;
}
