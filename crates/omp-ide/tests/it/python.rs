//! The `lsp` tool against a real pyright.

use crate::bench::{Bench, assert_has, has_any};
use serde_json::json;

const APP: &str = "\u{feff}import dates\r\nimport money\r\n\r\nprint('🎉🎉 é', money.parse(dates.parse('x')))\r\n";

fn project() -> Option<Bench> {
    let bench = has_any(&["basedpyright-langserver", "pyright-langserver"]).then(|| Bench::new(true))?;
    bench.put("pyrightconfig.json", r#"{"typeCheckingMode": "standard"}"#);
    bench.put("dates.py", "def parse(text: str) -> int:\n    return len(text)\n");
    bench.put("money.py", "def parse(cents: int) -> str:\n    return str(cents)\n");
    bench.put("app.py", APP);
    Some(bench)
}

#[tokio::test]
async fn questions_follow_the_symbol() {
    let Some(bench) = project() else { return };
    let at = |action: &str| json!({"action": action, "file": "app.py", "line": 4, "symbol": "parse#2"});
    let uses = bench.ok("lsp", json!({"action": "references", "file": "dates.py", "line": 1, "symbol": "parse"})).await;
    assert!(uses.contains("app.py:4") && !uses.contains("money.py"), "{uses}");
    assert_eq!(bench.ok("lsp", at("definition")).await, "dates.py:1:5 def parse(text: str) -> int:");
    assert_has(&bench.ok("lsp", at("hover")).await, &["text: str"]);
    assert_eq!(bench.ok("lsp", json!({"action": "symbols", "file": "money.py"})).await, "1: function parse");
    let found = bench.ok("lsp", json!({"action": "symbols", "file": "*", "query": "parse"})).await;
    assert_has(&found, &["dates.py:1 function parse", "money.py:1 function parse"]);
}

#[tokio::test]
async fn a_rename_sees_what_changed_behind_the_servers_back() {
    let Some(bench) = project() else { return };
    let mut rename =
        json!({"action": "rename", "file": "dates.py", "line": 1, "symbol": "parse", "new_name": "to_day"});
    rename["apply"] = false.into();
    assert_has(&bench.ok("lsp", rename.clone()).await, &["+def to_day"]);
    assert_eq!(bench.text("app.py"), APP);

    let moved = APP.replace("print", "\r\n\r\nprint");
    bench.put("app.py", &moved);
    bench.put("late.py", "from dates import parse\n");
    rename["apply"] = true.into();
    let output = bench.output("lsp", rename).await;
    assert_eq!(bench.text("app.py"), moved.replace("dates.parse", "dates.to_day"));
    assert_eq!(bench.text("late.py"), "from dates import to_day\n");
    assert_has(output.details["diff"].as_str().unwrap(), &["+++ late.py"]);
}

#[tokio::test]
async fn errors_follow_a_change_of_the_file_and_of_what_it_imports() {
    let Some(bench) = project() else { return };
    let check = json!({"action": "diagnostics", "file": "app.py"});
    assert_has(&bench.ok("lsp", check.clone()).await, &["No problems"]);
    let content = "def parse(text: str) -> str:\n    return len(text)\n";
    assert_has(&bench.ok("write", json!({"path": "dates.py", "content": content})).await, &["dates.py:2:12 error"]);
    assert_has(&bench.ok("lsp", check).await, &["app.py:4", "error"]);
}

#[tokio::test]
async fn a_file_is_moved_but_never_over_another() {
    let Some(bench) = project() else { return };
    let to = |name: &str| json!({"action": "rename_file", "file": "money.py", "new_name": name});
    assert_has(&bench.error("lsp", to("dates.py")).await, &["exists already"]);
    bench.ok("lsp", to("cash.py")).await;
    assert!(bench.text("cash.py").contains("cents") && !bench.project.join("money.py").exists());
}
