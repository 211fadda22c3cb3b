use crate::project;
use omp_testkit::{Pipe, Project, Reply};
use serde_json::{Value, json};

fn connect(project: &Project, flags: &[&str], capabilities: Value) -> Pipe {
    let mut omp = project.spawn(&[["mcp", "serve"].as_slice(), flags].concat());
    let params = json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities });
    omp.send(json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }));
    assert_eq!(result(&mut omp, 0)["protocolVersion"], "2025-06-18");
    omp
}

fn call(omp: &mut Pipe, id: u64, name: &str, arguments: Value) {
    let params = json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": id } });
    omp.send(json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }));
}

fn result(omp: &mut Pipe, id: u64) -> Value {
    omp.expect(|frame| frame["id"] == id)["result"].clone()
}

#[test]
fn a_session_is_started_and_continued() {
    let project = project();
    project.model.script([Reply::call("bash", json!({ "command": "true" })), Reply::say("one"), Reply::say("two")]);
    let mut omp = connect(&project, &[], json!({}));
    call(&mut omp, 1, "start", json!({ "prompt": "first task" }));
    let started = result(&mut omp, 1);
    assert_eq!(started["content"][0]["text"], "one");
    assert!(omp.seen.iter().any(|frame| frame["params"]["message"] == "Running bash"));
    call(&mut omp, 2, "continue", json!({ "sessionId": started["structuredContent"]["sessionId"], "prompt": "more" }));
    assert_eq!(result(&mut omp, 2)["content"][0]["text"], "two");
    assert!(project.model.last().text().contains("first task"));
    assert_eq!(omp.finish(), Some(0));
}

#[test]
fn bad_frames_get_errors_and_the_connection_lives() {
    let project = project();
    let mut omp = connect(&project, &[], json!({}));
    for (frame, code) in [("{ nope".to_owned(), -32700), ("[]".to_owned(), -32600), ("x".repeat(33 << 20), -32600)] {
        omp.send(frame);
        assert_eq!(omp.expect(|_| true)["error"]["code"], code);
    }
    call(&mut omp, 1, "bash", json!({ "command": "touch made" }));
    assert_eq!(result(&mut omp, 1)["isError"], true);
    assert!(!project.has("made"));
}

#[test]
fn a_call_that_needs_approval_is_put_to_the_client_or_else_refused() {
    let project = project();
    project.configure(json!({ "tools": { "approvalMode": "always-ask" } }));
    let touch = json!({ "command": "touch made" });
    let mut unable = connect(&project, &["--expose-tools"], json!({}));
    call(&mut unable, 1, "bash", touch.clone());
    assert_eq!(result(&mut unable, 1)["isError"], true);
    assert!(!project.has("made"));

    let mut able = connect(&project, &["--expose-tools"], json!({ "elicitation": {} }));
    call(&mut able, 1, "bash", touch);
    let question = able.expect(|frame| frame["method"] == "elicitation/create");
    let answer = json!({ "action": "accept", "content": { "answer": "Allow once" } });
    able.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": answer }));
    assert_eq!(result(&mut able, 1)["isError"], false);
    assert!(project.has("made"));
}
