//! The `debug` tool against a real debugpy, and against an adapter that dies.

use crate::bench::{Bench, assert_has, eventually, has_any};
use serde_json::json;

const SUMS: &str = "def total(rows):
    so_far = 0
    for row in rows:
        so_far += row
    return so_far


name = 'outer'
print('total', total([11, 22, 33]))
";

#[tokio::test]
async fn a_conditional_breakpoint_stops_where_the_frames_can_be_read() {
    if !has_any(&["debugpy-adapter"]) {
        return;
    }
    let bench = Bench::new(true);
    bench.put("sums.py", SUMS);
    assert_has(&bench.ok("debug", json!({"action": "launch", "program": "sums.py"})).await, &["entry", "sums.py:1"]);
    bench
        .ok("debug", json!({"action": "set_breakpoint", "file": "sums.py", "line": 4, "condition": "row == 33"}))
        .await;
    assert_has(&bench.ok("debug", json!({"action": "continue"})).await, &["total at sums.py:4", "so_far += row"]);
    let stack = bench.ok("debug", json!({"action": "stack_trace"})).await;
    assert_eq!(stack, "#0 total at sums.py:4\n#1 <module> at sums.py:9");
    let scopes = bench.ok("debug", json!({"action": "scopes", "frame_id": 0})).await;
    let locals = scopes.lines().find_map(|line| line.strip_prefix("Locals: scope_id=")).unwrap();
    assert_has(&bench.ok("debug", json!({"action": "variables", "scope_id": locals})).await, &["so_far = 33 (int)"]);
    let outer = json!({"action": "evaluate", "expression": "name", "frame_id": 1});
    assert_has(&bench.ok("debug", outer).await, &["'outer'"]);
    assert_has(&bench.ok("debug", json!({"action": "step_over"})).await, &["sums.py:3"]);
    assert_has(&bench.ok("debug", json!({"action": "continue"})).await, &["exit code 0", "total 66"]);
    assert_has(&bench.error("debug", json!({"action": "scopes"})).await, &["has ended"]);
}

#[tokio::test]
async fn a_running_program_can_be_paused_and_ends_with_the_tool() {
    if !has_any(&["debugpy-adapter"]) {
        return;
    }
    let bench = Bench::new(true);
    // The lock is free again once the program has gone.
    let program = "import fcntl, time\nlock = open('lock', 'w')\nfcntl.flock(lock, fcntl.LOCK_EX)\n\
        open('locked', 'w').close()\nwhile True: time.sleep(0.01)\n";
    bench.put("spin.py", program);
    bench.ok("debug", json!({"action": "launch", "program": "spin.py"})).await;
    assert_has(&bench.ok("debug", json!({"action": "continue", "timeout": 2})).await, &["is running"]);
    eventually(|| bench.project.join("locked").exists()).await;
    assert_has(&bench.ok("debug", json!({"action": "pause"})).await, &["pause", "spin.py:"]);
    let lock = std::fs::File::open(bench.project.join("lock")).unwrap();
    assert!(lock.try_lock().is_err());
    bench.session.set_tools("omp", Vec::new());
    eventually(|| lock.try_lock().is_ok()).await;
}

#[tokio::test]
async fn an_adapter_that_dies_is_named_with_its_last_words() {
    for (trusted, said) in [(true, "BROKE"), (false, "No adapter fits")] {
        let bench = Bench::new(trusted);
        bench.put("a.zz", "");
        bench.put(".omp/dap.yml", "adapters:\n  zz:\n    command: sh\n    args: ['-c', 'echo BROKE >&2']\n");
        let launch = json!({"action": "launch", "program": "a.zz", "adapter": "zz"});
        assert_has(&bench.error("debug", launch).await, &[said]);
    }
}
