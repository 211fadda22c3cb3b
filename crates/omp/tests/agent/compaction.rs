use crate::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn is_summary(request: &Request) -> bool {
    request.tool_names().is_empty()
}

fn filler(words: usize) -> String {
    (0..words).map(|n| format!("w{n} ")).collect()
}

#[test]
fn a_long_task_in_an_8k_window_goes_on_with_its_request_todos_and_files() {
    let (project, turns) = (project(), AtomicUsize::new(0));
    project
        .model
        .script([Reply::call("todo", json!({ "op": "init", "items": ["OPEN-TODO"] })), write("made.txt", "x")]);
    project.model.otherwise(move |request| match request.raw.len() / 4 {
        8192.. => Reply::status(400, "maximum context length is 8192 tokens"),
        _ if is_summary(request) => Reply::say("THE-NOTES"),
        _ => match turns.fetch_add(1, Relaxed) {
            30 => Reply::say("FINISHED"),
            n => Reply::say(filler(300)).chunk(4000).and_call("bash", json!({ "command": format!("seq {n} 900") })),
        },
    });
    assert_eq!(project.run(&["-p", "--model", "chat/tiny", "THE-REQUEST"]).stdout, "FINISHED\n");
    let requests = project.model.requests();
    requests.iter().for_each(assert_paired);
    assert!(requests.iter().all(|request| request.raw.len() / 4 < 8192));
    assert!(requests.iter().filter(|request| is_summary(request)).count() > 1);
    assert_in_order(&project.model.last().user(), &["THE-NOTES", "made.txt", "OPEN-TODO", "THE-REQUEST"]);
}

#[test]
fn old_tool_output_is_dropped_before_anything_is_summarised_and_stays_dropped() {
    let project = project();
    project.configure(json!({ "compaction": { "thresholdTokens": 20_000 } }));
    project.model.script((0..4).map(|n| bash(&format!("echo OUTPUT-$(({n})); seq 5000"))));
    project.run(&["-p", "go"]);
    project.run(&["-p", "-c", "again"]);
    let results = project.model.last().results();
    assert!(results[0].contains("dropped") && results[3].contains("OUTPUT-3"), "{results:?}");
    assert!(!project.model.requests().iter().any(is_summary));
    assert!(project.read(&project.sessions()[0]).contains("OUTPUT-0"));
}

#[test]
fn a_history_that_is_too_big_for_one_summary_request_is_summarised_in_pieces() {
    let project = project();
    project.run(&["-p", &format!("FIRST {} LAST", filler(8000)), "second"]);
    project.model.otherwise(|request| match request.raw.len() {
        9000.. => Reply::status(400, "prompt is too long: 9000 tokens > 2000 maximum"),
        _ => Reply::say(
            ["FIRST", "LAST"].into_iter().filter(|mark| request.user().contains(mark)).collect::<String>() + " noted",
        ),
    });
    project.run(&["-p", "-c", "/compact"]);
    let compaction = json_lines(&project.read(&project.sessions()[0]))
        .into_iter()
        .find(|entry| entry["type"] == "compaction")
        .unwrap();
    assert!(compaction["summary"].as_str().unwrap().starts_with("FIRSTLAST noted"));
}

#[test]
fn a_failed_summary_leaves_the_history_as_it_was() {
    let project = project();
    project.run(&["-p", "ONE", "TWO"]);
    project.model.script([Reply::status(400, "NO-SUMMARY")]);
    assert!(project.try_run(&["-p", "-c", "/compact"]).stderr.contains("NO-SUMMARY"));
    project.run(&["-p", "-c", "THREE"]);
    assert_eq!(project.model.last().user(), "ONE\nTWO\nTHREE");
}

#[test]
fn an_overflow_that_nothing_can_cure_fails_with_the_providers_words() {
    let project = project();
    project.model.otherwise(|_| Reply::status(400, "prompt is too long: 9 tokens > 8 maximum"));
    let done = project.try_run(&["-p", "go"]);
    assert!(
        done.code == Some(1) && done.stderr.contains("too long") && project.model.requests().len() == 1,
        "{done:?}"
    );
}

#[test]
fn a_summary_that_is_cut_off_never_replaces_the_history() {
    let project = project();
    project.run(&["-p", "FIRST", "second"]);
    let cut = json!({ "choices": [{ "delta": { "content": "The us" }, "finish_reason": "length" }] });
    project.model.otherwise(move |_| Reply::raw([format!("data: {cut}\n\n")]));
    assert!(project.try_run(&["-p", "-c", "/compact"]).stderr.contains("cut off"));
    assert!(
        project.model.last().user().contains("in at most") && !project.read(&project.sessions()[0]).contains("The us")
    );
}

#[test]
fn a_task_and_the_message_that_steered_it_both_outlive_a_compaction() {
    let project = project();
    project.configure(json!({ "compaction": { "thresholdTokens": 6000 } }));
    let turns = AtomicUsize::new(0);
    project.model.script([bash("until [ -e steered ]; do sleep 0.01; done")]);
    project.model.otherwise(move |request| match turns.fetch_add(1, Relaxed) {
        _ if is_summary(request) => Reply::say("NOTES"),
        n @ ..12 => Reply::say(filler(600)).chunk(4000).and_call("bash", json!({ "command": format!("echo {n}") })),
        _ => Reply::say("done"),
    });
    let mut omp = project.spawn(&["--mode", "rpc", "--no-title"]);
    omp.send(json!({ "type": "prompt", "message": "THE-TASK" }));
    omp.expect_type("tool_execution_start");
    omp.send(json!({ "type": "steer", "message": "THE-HINT" }));
    omp.expect(|frame| frame["command"] == "steer");
    project.write("steered", "");
    omp.expect_type("agent_end");
    assert_in_order(&project.model.last().user(), &["NOTES", "THE-TASK", "THE-HINT"]);
}

#[test]
fn a_prompt_larger_than_the_window_is_cut_and_its_middle_can_be_read() {
    let (project, log) = (project(), (1..=20_000).map(|n| format!("line {n}\n")).collect::<String>());
    project.model.then(|request| {
        let url = request.user().split_whitespace().find(|word| word.starts_with("artifact://")).map(str::to_owned);
        read(&format!("{}:10000-10001", url.unwrap()))
    });
    let done = project.pipe_into(&["-p", "--model", "chat/tiny", "QUESTION"], log.as_bytes());
    assert!(done.code == Some(0) && done.stderr.contains("window holds 8.2k"), "{done:?}");
    assert!(project.model.requests().iter().all(|request| request.raw.len() / 4 < 8192));
    assert_in_order(&project.model.last().user(), &["line 1\n", "left out", "line 20000", "QUESTION"]);
    assert!(project.model.last().results()[0].contains("line 10000"));

    let without_tools = project.pipe_into(&["-p", "--no-tools", "--model", "chat/tiny", "go"], log.as_bytes());
    assert!(without_tools.code == Some(1) && without_tools.stderr.contains("Shorten it"), "{without_tools:?}");
    assert_eq!(project.model.requests().len(), 2);
}
