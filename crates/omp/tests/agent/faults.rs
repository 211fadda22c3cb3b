use crate::*;
use omp_testkit::until;
use std::time::Duration;

#[test]
fn a_model_that_repeats_a_failing_call_is_nudged_and_then_stopped() {
    let project = project();
    project.model.otherwise(|_| read("absent.txt"));
    let done = project.try_run(&["-p", "go"]);
    assert!(done.code == Some(1) && done.stderr.contains("repeated the same call"), "{done:?}");
    let nudged: Vec<_> =
        project.model.requests().iter().map(|request| request.text().contains("Change your approach")).collect();
    assert_eq!(nudged, [[false; 5], [true; 5]].concat());
}

#[test]
fn max_time_and_max_cost_end_the_run_with_their_own_words() {
    let project = project();
    project.model.script([Reply::say("late").wait(Duration::from_secs(60))]);
    assert_eq!(project.try_run(&["-p", "--max-time", "1", "go"]).code, Some(124));

    let project = crate::project();
    project.model.otherwise(|request| bash(&format!("echo {}", request.raw.len())).input_tokens(100_000));
    let done = project.try_run(&["-p", "--max-cost", "0.5", "go"]);
    assert!(done.code == Some(1) && done.stderr.contains("cost limit"), "{done:?}");
    assert_eq!(project.model.requests().len(), 2);
}

#[test]
fn commands_do_not_outlive_a_killed_omp() {
    let project = project();
    project.model.script([bash("trap '' TERM; sleep 300 & echo $! > pid.new; mv pid.new pid; echo started; wait")]);
    let mut omp = project.spawn(&["-p", "--mode", "json", "go"]);
    omp.close_input();
    omp.expect_type("tool_execution_update");
    let pid = until("the command", || project.has("pid").then(|| project.read("pid")));
    drop(omp);
    let state = || std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap_or_default();
    until("its end", || (!state().contains(") S ") && !state().contains(") R ")).then_some(()));
}

#[test]
fn a_session_that_cannot_be_written_is_reported_and_saved_once_it_can() {
    let project = project();
    project.write("blocked", "a file where the folder should be");
    project.model.script([bash("rm blocked"), Reply::say("ANSWER")]);
    let done = project.run(&["-p", "--session-dir", "blocked/chats", "QUESTION"]);
    assert!(done.stderr.contains("kept in memory"), "{done:?}");
    assert_in_order(&project.shell("cat blocked/chats/*.jsonl"), &["QUESTION", "rm blocked", "ANSWER"]);

    project.write("never", "");
    let done = project.try_run(&["-p", "--session-dir", "never/chats", "QUESTION"]);
    assert!(done.code == Some(1) && done.stderr.contains("could not be saved") && done.stdout == "done\n", "{done:?}");
}

#[test]
fn the_results_of_one_turn_leave_room_in_a_small_window() {
    let project = project();
    let flood = || json!({ "command": "seq 100000" });
    let calls = (0..7).fold(Reply::call("bash", flood()), |reply, _| reply.and_call("bash", flood()));
    project.configure(json!({ "compaction": { "enabled": false } }));
    let results = project.results_of(&["--model", "chat/tiny"], [calls]);
    assert!(results.iter().map(String::len).sum::<usize>() < 16_000);
    assert!(results.iter().all(|result| result.contains("artifact://") && result.contains("100000")));
}

#[test]
fn a_spent_quota_is_not_retried_and_a_limit_per_minute_is() {
    let project = project();
    project.model.script([
        Reply::status(429, "Quota exceeded for requests per minute"),
        Reply::status(429, "You exceeded your current quota"),
    ]);
    assert_eq!((project.try_run(&["-p", "go"]).code, project.model.requests().len()), (Some(1), 2));
}

#[test]
fn polling_is_a_loop_and_waiting_for_what_still_runs_is_none() {
    for (tool, op) in [("jobs", "list"), ("hub", "list"), ("hub", "wait")] {
        let project = project();
        project.model.otherwise(move |_| Reply::call(tool, json!({ "op": op })));
        assert!(project.try_run(&["-p", "go"]).stderr.contains("repeated the same call"), "{tool} {op}");
    }
    let project = project();
    project.configure(json!({ "model": { "toolCallLoopGuard": { "threshold": 2, "exemptTools": ["glob"] } } }));
    project.results_of(&[], vec![Reply::call("glob", json!({ "path": "*" })); 5]);
    let start = Reply::call("bash", json!({ "command": "sleep 600", "async": true }));
    let wait = Reply::call("jobs", json!({ "op": "wait", "id": 1, "timeout": 1 }));
    project.results_of(&[], [start, wait.clone(), wait]);
    assert!(!project.model.last().text().contains("Change your approach"));
}

#[test]
fn a_file_that_has_turned_binary_can_be_replaced_once_it_is_read_again() {
    let project = project();
    project.write("log", "text\n");
    project.results_of(&[], [read("log"), bash("printf '\\0' >> log"), read("log"), write("log", "new")]);
    assert_eq!(project.read("log"), "new");
}

#[test]
fn an_empty_reply_is_asked_for_again_and_is_never_a_success() {
    let project = project();
    project.model.script([Reply::say(""), Reply::say("").thinking("hm"), Reply::say("ANSWER")]);
    assert_eq!(project.run(&["-p", "go"]).stdout, "ANSWER\n");
    project.model.otherwise(|_| Reply::say(" "));
    let done = project.try_run(&["-p", "go"]);
    assert!(done.code == Some(1) && done.stderr.contains("3 empty replies"), "{done:?}");
}
