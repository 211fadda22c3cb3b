use crate::{editor::Editor, project};
use omp_testkit::Reply;
use serde_json::json;

#[test]
fn another_process_lists_a_session_and_replays_it_before_the_reply() {
    let project = project();
    project.write("a.txt", "FILE-BODY\n");
    let dispatched = Reply::call("use_tool", json!({ "name": "read", "args": { "path": "a.txt" } }));
    project.model.script([dispatched, Reply::say("OLD-ANSWER")]);
    let mut first = Editor::plain(&project);
    first.prompt("OLD-QUESTION");
    assert_eq!(first.pipe.finish(), Some(0));

    let mut editor = Editor::connect(&project, &[], json!({}));
    assert_eq!(
        editor.request("session/list", json!({ "cwd": project.dir }))["sessions"][0]["sessionId"],
        first.session
    );
    assert_eq!(editor.request("session/list", json!({ "cwd": project.home }))["sessions"], json!([]));
    let start_of_id = &first.session.as_str().unwrap()[..4];
    let partial = json!({ "sessionId": start_of_id, "cwd": project.dir, "mcpServers": [] });
    assert_eq!(editor.refusal("session/load", partial)["code"], -32002);

    editor.session = first.session.clone();
    editor.request("session/load", json!({ "cwd": project.dir, "mcpServers": [] }));
    assert_eq!(editor.text("user_message_chunk"), "OLD-QUESTION");
    assert_eq!(editor.answer(), "OLD-ANSWER");
    assert_eq!([&editor.calls()[0]["title"], &editor.calls()[0]["status"]], ["read a.txt", "completed"]);
    editor.prompt("next");
    assert!(project.model.last().text().contains("FILE-BODY"));
}

#[test]
fn the_model_and_thinking_level_are_config_options() {
    let project = project();
    let mut editor = Editor::plain(&project);
    editor.request("session/set_config_option", json!({ "configId": "model", "value": "chat/small" }));
    let set = editor.request("session/set_config_option", json!({ "configId": "thinking", "value": "low" }));
    let values: Vec<_> = set["configOptions"].as_array().unwrap().iter().map(|one| &one["currentValue"]).collect();
    assert_eq!(json!(values), json!(["always-ask", "chat/small", "low"]));
    let unknown = json!({ "configId": "model", "value": "chat/nonesuch" });
    assert_eq!(editor.refusal("session/set_config_option", unknown)["code"], -32602);
    editor.prompt("go");
    assert_eq!(project.model.last().body["model"], "small");
}

#[test]
fn only_the_user_can_loosen_the_first_mode() {
    let mut project = project();
    project.set_env("OMP_TRUST_PROJECT", None);
    project.write(".omp/config.yml", "tools:\n  approvalMode: write\n");
    assert_eq!(Editor::connect(&project, &[], json!({})).open()["modes"]["currentModeId"], "always-ask");
    let flags = ["--approval-mode", "write"];
    assert_eq!(Editor::connect(&project, &flags, json!({})).open()["modes"]["currentModeId"], "write");
}

#[test]
fn without_credentials_the_editor_is_told_how_to_log_in() {
    let project = project();
    std::fs::remove_file(project.agent.join("models.yml")).unwrap();
    project.configure(json!({ "modelRoles": {} }));
    let mut editor = Editor::connect(&project, &[], json!({}));
    let new = json!({ "cwd": project.dir, "mcpServers": [] });
    for (method, params) in [("session/new", new), ("authenticate", json!({ "methodId": "agent" }))] {
        let error = editor.refusal(method, params);
        assert_eq!(error["code"], -32000);
        assert!(error["message"].to_string().contains("omp login"), "{error}");
    }
}

#[test]
fn a_fork_goes_on_from_the_conversation_under_a_new_id() {
    let project = project();
    let mut editor = Editor::plain(&project);
    editor.prompt("BEFORE");
    let fork = editor.request("session/fork", json!({ "cwd": project.dir }))["sessionId"].clone();
    let original = std::mem::replace(&mut editor.session, fork);
    editor.prompt("IN-FORK");
    assert!(project.model.last().text().contains("BEFORE"));
    editor.session = original;
    editor.prompt("AFTER");
    assert!(!project.model.last().text().contains("IN-FORK") && project.sessions().len() == 2);
}
