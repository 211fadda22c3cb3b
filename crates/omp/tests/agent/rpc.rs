use crate::*;
use omp_testkit::Pipe;

fn ask(omp: &mut Pipe, mut command: Value) -> Value {
    let id = format!("r{}", omp.seen.len());
    command["id"] = id.as_str().into();
    omp.send(command);
    omp.expect(|frame| frame["type"] == "response" && frame["id"] == id)
}

fn prompt(omp: &mut Pipe, message: &str) {
    omp.send(json!({ "type": "prompt", "message": message }));
    omp.expect_type("agent_end");
}

#[test]
fn every_command_gets_one_response_under_its_own_id_also_when_input_closes_at_once() {
    let project = project();
    let kinds = "prompt get_state nonsense set_model abort_retry compact bash get_session_stats branch set_todos get_subagents set_fast_mode";
    let mut input: String = kinds
        .split(' ')
        .map(|kind| format!("{}\n", json!({ "id": kind, "type": kind, "message": "go", "command": "true" })))
        .collect();
    input += &format!("[1]\n{{\n{}\n", "x".repeat(65 << 20));
    let done = project.pipe_into(&["--mode", "rpc"], input.as_bytes());
    let frames = json_lines(&done.stdout);
    let mut answered: Vec<_> = frames
        .iter()
        .filter(|frame| frame["type"] == "response")
        .map(|frame| frame["id"].as_str().unwrap_or("parse"))
        .collect();
    let mut expected: Vec<_> = kinds.split(' ').chain(["parse"; 3]).collect();
    answered.sort();
    expected.sort();
    assert_eq!((answered, done.code), (expected, Some(0)));
    assert!(frames.iter().any(|frame| frame["type"] == "agent_end"));
}

#[test]
fn each_update_carries_the_reply_so_far() {
    let project = project();
    project.model.script([Reply::say("é".repeat(5000)).chunk(3)]);
    let mut omp = project.spawn(&["--mode", "rpc"]);
    prompt(&mut omp, "go");
    let mut text = String::new();
    for update in omp.seen.iter().filter(|frame| frame["assistantMessageEvent"]["type"] == "text_delta") {
        text += update["assistantMessageEvent"]["delta"].as_str().unwrap();
        assert!(
            update["message"]["content"][0]["text"] == text
                && update["message"] == update["assistantMessageEvent"]["partial"]
        );
    }
    assert_eq!(text, "é".repeat(5000));
}

#[test]
fn a_host_serves_urls_and_is_told_when_its_call_is_void() {
    let project = project();
    project.model.script([read("db://users/42"), write("db://users/42", "NEW"), Reply::call("slow", json!({}))]);
    let mut omp = project.spawn(&["--mode", "rpc"]);
    assert_eq!(
        ask(&mut omp, json!({ "type": "set_host_uri_schemes", "schemes": [{ "scheme": "artifact" }] }))["success"],
        false
    );
    ask(&mut omp, json!({ "type": "set_host_uri_schemes", "schemes": [{ "scheme": "DB", "writable": true }] }));
    ask(
        &mut omp,
        json!({ "type": "set_host_tools", "tools": [{ "name": "slow", "description": "d", "parameters": { "type": "object" } }] }),
    );
    omp.send(json!({ "type": "prompt", "message": "go" }));
    for (operation, content) in [("read", Value::Null), ("write", "NEW".into())] {
        let request = omp.expect_type("host_uri_request");
        assert_eq!((&request["operation"], &request["content"]), (&operation.into(), &content));
        omp.send(json!({ "type": "host_uri_result", "id": request["id"], "content": "name=Alice" }));
    }
    let call = omp.expect_type("host_tool_call");
    omp.send(json!({ "type": "abort" }));
    assert_eq!(omp.expect_type("host_tool_cancel")["targetId"], call["id"]);
    assert!(project.model.last().results()[0].contains("name=Alice"));
}

#[test]
fn an_approval_that_is_open_when_the_host_leaves_is_refused() {
    let project = project();
    project.model.script([bash("touch ran")]);
    let mut omp = project.spawn(&["--mode", "rpc", "--approval-mode", "write"]);
    omp.send(json!({ "type": "prompt", "message": "go" }));
    omp.expect(|frame| frame["method"] == "select");
    assert_eq!((omp.finish(), project.has("ran")), (Some(0), false));
}

#[test]
fn messages_are_paged_and_a_cursor_goes_stale() {
    let project = project();
    let mut omp = project.spawn(&["--mode", "rpc"]);
    prompt(&mut omp, "one");
    let first = ask(&mut omp, json!({ "type": "get_messages_page", "limit": 1 }));
    let next = json!({ "type": "get_messages_page", "cursor": first["data"]["nextCursor"] });
    assert_eq!(ask(&mut omp, next.clone())["data"]["messages"][0]["role"], "assistant");
    prompt(&mut omp, "two");
    assert_eq!(ask(&mut omp, next)["code"], "stale_cursor");
}

#[test]
fn without_chunks_an_oversized_event_is_cut_and_an_oversized_response_fails() {
    let project = project();
    project.model.script([Reply::say("x".repeat(2 << 20)).chunk(1 << 22)]);
    let mut omp = project.spawn(&["--mode", "rpc"]);
    prompt(&mut omp, "go");
    assert_eq!(omp.seen.last().unwrap()["truncated"], true);
    assert_eq!(ask(&mut omp, json!({ "type": "get_last_assistant_text" }))["success"], false);
    assert!(omp.seen.iter().all(|frame| frame.to_string().len() < 1 << 20));
}

#[test]
fn a_host_that_does_not_read_holds_the_run_back_and_loses_nothing() {
    let project = project();
    project.model.otherwise(|request| match request.results().len() {
        100 => Reply::say("FINISHED"),
        n => {
            Reply::say(format!("{n} ").repeat(500)).chunk(2).and_call("read", json!({ "path": format!("absent-{n}") }))
        }
    });
    let mut child = project
        .command(&["--mode", "rpc"])
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), b"{\"type\":\"prompt\",\"message\":\"go\"}\n").unwrap();
    let mut seen = 0;
    omp_testkit::until("the run to stall", || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        (std::mem::replace(&mut seen, project.model.requests().len()) == seen && seen > 0).then_some(())
    });
    assert!(seen < 100);
    assert!(
        String::from_utf8(child.wait_with_output().unwrap().stdout)
            .unwrap()
            .lines()
            .last()
            .unwrap()
            .contains("FINISHED")
    );
}

#[test]
fn a_bad_todo_list_is_refused_and_the_old_one_stays() {
    let project = project();
    let mut omp = project.spawn(&["--mode", "rpc"]);
    for (status, success) in [("pending", true), ("nonsense", false)] {
        let phases = json!([{ "name": "A", "tasks": [{ "content": "KEPT", "status": status }] }]);
        assert_eq!(ask(&mut omp, json!({ "type": "set_todos", "phases": phases }))["success"], success);
    }
    assert_eq!(ask(&mut omp, json!({ "type": "get_state" }))["data"]["todoPhases"][0]["tasks"][0]["content"], "KEPT");
}

#[test]
fn a_new_session_gets_neither_the_old_ones_waiting_prompts_nor_word_of_its_jobs() {
    let project = project();
    let job = json!({ "command": "until [ -e go ]; do sleep 0.01; done; echo OLD-JOB", "async": true });
    project.model.script([Reply::call("bash", job), Reply::say("STUCK").stall_after("STUCK")]);
    let mut omp = project.spawn(&["--mode", "rpc"]);
    ask(&mut omp, json!({ "type": "prompt", "message": "go" }));
    omp_testkit::until("the second request", || (project.model.requests().len() == 2).then_some(()));
    ask(&mut omp, json!({ "type": "follow_up", "message": "OLD-PROMPT" }));
    ask(&mut omp, json!({ "type": "new_session" }));
    project.model.script([bash("touch go"), Reply::call("jobs", json!({ "op": "wait", "id": 1 }))]);
    omp.send(json!({ "type": "prompt", "message": "fresh" }));
    omp_testkit::until("the last request", || (project.model.requests().len() == 5).then_some(()));
    assert!(!project.model.last().user().contains("OLD-"));
    omp.finish();
    assert!(
        omp.seen
            .iter()
            .any(|frame| frame["type"] == "prompts_withdrawn" && frame["prompts"][0]["text"] == "OLD-PROMPT")
    );
}

#[test]
fn half_of_an_emoji_costs_only_itself() {
    let project = project();
    let mut omp = project.spawn(&["--mode", "rpc"]);
    omp.send(r#"{"type": "prompt", "message": "cut \ud83d, whole \ud83e\udd80, text \\ud83d"}"#);
    omp.expect_type("agent_end");
    assert_eq!(project.model.last().user(), "cut \u{fffd}, whole 🦀, text \\ud83d");
}
