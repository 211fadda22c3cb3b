//! The tools against a real clangd and lldb-dap.

use crate::bench::{Bench, assert_has, has_any};
use serde_json::json;

#[tokio::test]
async fn an_unchanged_file_is_checked_again_after_its_header_changes() {
    if !has_any(&["clangd"]) {
        return;
    }
    let (bench, check) = (Bench::new(true), json!({"action": "diagnostics", "file": "main.c"}));
    bench.put("compile_flags.txt", "");
    bench.put("main.c", "#include \"size.h\"\nint main(void) { return SIZE; }\n");
    for (header, said) in [("#define SIZE 1\n", "No problems"), ("\n", "'SIZE'"), ("enum { SIZE };\n", "No problems")] {
        bench.ok("write", json!({"path": "size.h", "content": header})).await;
        assert_has(&bench.ok("lsp", check.clone()).await, &[said]);
    }
}

#[tokio::test]
async fn a_native_program_stops_at_its_entry_and_then_at_a_breakpoint() {
    if !has_any(&["lldb-dap", "lldb-dap-19"]) {
        return;
    }
    let bench = Bench::new(true);
    bench.put("main.c", "int main(void) {\n  int size = 21;\n  return size;\n}\n");
    bench.ok("bash", json!({"command": "cc -g main.c -o main"})).await;
    assert_has(&bench.ok("debug", json!({"action": "launch", "program": "main"})).await, &["Stopped (entry)"]);
    bench.ok("debug", json!({"action": "set_breakpoint", "file": "main.c", "line": 3})).await;
    assert_has(&bench.ok("debug", json!({"action": "continue"})).await, &["main at main.c:3"]);
    assert_has(&bench.ok("debug", json!({"action": "evaluate", "expression": "size * 2"})).await, &["42"]);
}
