use crate::{
    editor::{Editor, typed},
    project,
};
use omp_testkit::Reply;
use serde_json::json;

#[test]
fn a_long_answer_arrives_whole_before_the_reply() {
    let (project, answer) = (project(), (0..2000).map(|n| n.to_string()).collect::<Vec<_>>().join(" é"));
    project.model.script([Reply::say(answer.as_str()).thinking("A THOUGHT").chunk(5)]);
    let mut editor = Editor::plain(&project);
    assert_eq!(editor.prompt("hello"), "end_turn");
    assert_eq!(editor.answer(), answer);
    assert_eq!(editor.text("agent_thought_chunk"), "A THOUGHT");
    assert_eq!(editor.updates("usage_update").last().unwrap()["size"], 200_000);
    assert_eq!(editor.pipe.finish(), Some(0));
}

#[test]
fn linked_and_embedded_files_reach_the_model() {
    let project = project();
    project.write("with space.txt", "LINKED-BODY\n");
    let uri = format!("file://{}/with%20space.txt", project.dir.display());
    let blocks = json!([
        { "type": "text", "text": "compare" },
        { "type": "resource_link", "name": "with space.txt", "uri": uri },
        { "type": "resource", "resource": { "uri": "untitled:1", "text": "EMBEDDED-BODY" } },
    ]);
    Editor::plain(&project).request("session/prompt", json!({ "prompt": blocks }));
    let sent = project.model.last().text();
    assert!(sent.contains("LINKED-BODY") && sent.contains("EMBEDDED-BODY"), "{sent}");
}

#[test]
fn a_slash_command_is_listed_and_gets_one_reply() {
    let project = project();
    let mut editor = Editor::plain(&project);
    let id = editor.start("/help");
    assert_eq!(editor.reply(id)["result"]["stopReason"], "end_turn");
    assert!(editor.answer().contains("/model"));
    assert!(editor.updates("available_commands_update")[0].to_string().contains("\"help\""));
    assert!(editor.refusal("session/prompt", typed("/nonesuch"))["message"].to_string().contains("/nonesuch"));
    assert_eq!(editor.pipe.seen.iter().filter(|frame| frame["id"] == id).count(), 1);
    assert!(project.model.requests().is_empty());
}

#[test]
fn a_provider_failure_is_an_error_and_the_session_goes_on() {
    let project = project();
    project.model.script([Reply::status(400, "BAD-REQUEST"), Reply::say("STILL-HERE")]);
    let mut editor = Editor::plain(&project);
    assert!(editor.refusal("session/prompt", typed("go"))["message"].to_string().contains("BAD-REQUEST"));
    assert_eq!(editor.prompt("again"), "end_turn");
    assert_eq!(editor.answer(), "STILL-HERE");
}

#[test]
fn a_cancel_right_behind_its_prompt_ends_it() {
    let project = project();
    project.model.otherwise(|_| Reply::say("FIRST and more").chunk(5).stall_after("FIRST"));
    let mut editor = Editor::plain(&project);
    let id = editor.start("go");
    editor.cancel();
    assert_eq!(editor.reply(id)["result"]["stopReason"], "cancelled");
}

#[test]
fn bad_frames_get_the_standard_errors_and_the_connection_lives() {
    let project = project();
    let mut editor = Editor::plain(&project);
    for (line, code) in [("{not json".to_owned(), -32700), ("[]".to_owned(), -32600), ("x".repeat(65 << 20), -32600)] {
        editor.pipe.send(line);
        assert_eq!(editor.until(|frame| frame["error"].is_object())["error"]["code"], code);
    }
    assert_eq!(editor.refusal("no/such_method", json!({}))["code"], -32601);
    assert_eq!(editor.refusal("session/new", json!({ "cwd": "relative", "mcpServers": [] }))["code"], -32602);
    let picture = json!({ "prompt": [{ "type": "image", "mimeType": "image/png", "data": "aGk=" }] });
    assert_eq!(editor.refusal("session/prompt", picture)["code"], -32602);
    assert_eq!(editor.prompt("hello"), "end_turn");
}
