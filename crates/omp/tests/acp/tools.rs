use crate::{editor::Editor, project};
use omp_testkit::Reply;
use serde_json::json;

const ASKING: &str = "session/request_permission";

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

#[test]
fn the_editor_gates_commands() {
    for (choice, asks, runs) in
        [("allow_once", 2, true), ("allow_always", 1, true), ("reject_once", 2, false), ("reject_always", 1, false)]
    {
        let project = project();
        project.model.script([bash("echo x >> ran"), bash("echo x >> ran")]);
        let mut editor = Editor::plain(&project);
        editor.choice = Some(choice);
        assert_eq!(editor.prompt("go"), "end_turn");
        assert_eq!((editor.received(ASKING).len(), project.has("ran")), (asks, runs), "{choice}");
    }
}

#[test]
fn a_looser_mode_stops_the_questions() {
    let project = project();
    project.model.script([bash("touch ran")]);
    let mut editor = Editor::plain(&project);
    editor.request("session/set_mode", json!({ "modeId": "yolo" }));
    editor.prompt("go");
    assert!(project.has("ran") && editor.received(ASKING).is_empty());
    assert_eq!(editor.updates("current_mode_update")[0]["currentModeId"], "yolo");
}

#[test]
fn a_cancel_ends_a_question_that_is_never_answered() {
    let project = project();
    project.model.script([bash("touch ran")]);
    let mut editor = Editor::plain(&project);
    editor.choice = None;
    let id = editor.start("go");
    let asked = editor.until(|frame| frame["method"] == ASKING);
    assert_eq!(editor.calls()[0]["toolCallId"], asked["params"]["toolCall"]["toolCallId"]);
    editor.cancel();
    assert_eq!(editor.reply(id)["result"]["stopReason"], "cancelled");
    assert_eq!(editor.calls()[0]["status"], "failed");
    assert!(!project.has("ran"));
}

#[test]
fn an_edit_applies_to_the_unsaved_buffer_and_shows_as_a_diff() {
    let project = project();
    let path = project.write("a.txt", "one\ntwo\n");
    project.model.script([Reply::call("read", json!({ "path": "a.txt" }))]).then(|request| {
        let read = request.results().remove(0);
        let heading = read.lines().find(|line| line.starts_with('[')).unwrap();
        Reply::call("edit", json!({ "input": format!("{heading}\nPUT 3.=3:\n+TWO") }))
    });
    let mut editor = Editor::with(&project, json!({ "fs": { "readTextFile": true, "writeTextFile": true } }));
    editor.buffers.insert(path.clone(), "typed\none\ntwo\n".to_owned());
    editor.prompt("go");
    assert_eq!(editor.buffers[&path], "typed\none\nTWO\n");
    assert_eq!(project.read("a.txt"), "one\ntwo\n");

    let diff = json!({ "type": "diff", "path": path, "oldText": "typed\none\ntwo\n", "newText": "typed\none\nTWO\n" });
    let calls = editor.calls();
    assert_eq!(json!([calls[0]["kind"], calls[1]["kind"]]), json!(["read", "edit"]));
    assert_eq!(calls[1]["content"], json!([diff]));
    assert_eq!(calls[1]["locations"], json!([{ "path": path, "line": 3 }]));
    assert!(editor.received(ASKING)[0]["toolCall"]["content"].as_array().unwrap().contains(&diff));
}

#[test]
fn a_command_runs_in_the_editors_terminal() {
    let project = project();
    project.model.script([bash("touch ran")]);
    let mut editor = Editor::with(&project, json!({ "terminal": true }));
    editor.prompt("go");
    assert!(editor.received("terminal/create")[0].to_string().contains("touch ran") && !project.has("ran"));
    assert!(project.model.last().results()[0].contains("FROM-THE-TERMINAL"));
    assert_eq!(editor.calls()[0]["content"], json!([{ "type": "terminal", "terminalId": "term-1" }]));
    assert_eq!(editor.calls()[0]["status"], "failed");
    assert_eq!(editor.received("terminal/release").len(), 1);
}

#[test]
fn a_cancel_kills_and_releases_the_terminal() {
    let project = project();
    project.model.script([bash("sleep 600")]);
    let mut editor = Editor::with(&project, json!({ "terminal": true }));
    editor.terminal_hangs = true;
    let id = editor.start("go");
    editor.until(|frame| frame["method"] == "terminal/wait_for_exit");
    editor.cancel();
    assert_eq!(editor.reply(id)["result"]["stopReason"], "cancelled");
    assert_eq!((editor.received("terminal/kill").len(), editor.received("terminal/release").len()), (1, 1));
}

#[test]
fn the_todo_list_is_the_plan_and_a_question_is_a_choice() {
    let project = project();
    let question = json!({ "question": "Which?", "options": [{ "label": "RED" }, { "label": "BLUE" }] });
    project.model.script([
        Reply::call("todo", json!({ "op": "append", "items": ["Look", "Fix"] })),
        Reply::call("ask", json!({ "questions": [question] })),
    ]);
    let mut editor = Editor::plain(&project);
    editor.prompt("go");
    assert_eq!(editor.updates("plan")[0]["entries"][1]["content"], "Fix");
    assert!(project.model.last().results()[1].contains("answered: RED"));
    assert!(editor.calls().iter().all(|call| call["status"] == "completed"));
}

#[test]
fn the_values_of_an_editors_mcp_server_are_taken_literally() {
    let project = project();
    for value in ["${HOME}", "!echo ran", "HOME"] {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/server.sh");
        let server = json!({ "name": "small", "command": "bash", "args": [script], "env": [{ "name": "ASKED", "value": value }] });
        let mut editor = Editor::connect(&project, &[], json!({}));
        editor.session =
            editor.request("session/new", json!({ "cwd": project.dir, "mcpServers": [server] }))["sessionId"].take();
        project.model.script([Reply::call("mcp__small_show_env", json!({}))]);
        editor.prompt("go");
        assert_eq!(project.model.last().results(), [format!("asked={value} key= dotenv=.")]);
    }
}

#[test]
fn plan_is_a_mode_that_changes_nothing_until_it_is_left() {
    let project = project();
    let mut editor = Editor::plain(&project);
    editor.choice = Some("reject_once");
    for (mode, shown, runs) in [("yolo", "yolo", true), ("plan", "plan", false), ("default", "yolo", true)] {
        project.model.script([bash(&format!("touch {mode}"))]);
        editor.request("session/set_mode", json!({ "modeId": mode }));
        editor.prompt("go");
        assert_eq!(editor.updates("current_mode_update").last().unwrap()["currentModeId"], shown);
        assert_eq!(project.has(mode), runs, "{mode}");
    }
}

#[test]
fn a_file_in_a_legacy_encoding_is_not_edited_behind_unsaved_typing() {
    for (buffer, left) in [("typed\ncafé\ntwo\n", b"caf\xe9\ntwo\n"), ("café\ntwo\n", b"caf\xe9\nTWO\n")] {
        let project = project();
        let path = project.write("a.txt", b"caf\xe9\ntwo\n");
        project
            .model
            .script([Reply::call("edit", json!({ "path": "a.txt", "old_string": "two", "new_string": "TWO" }))]);
        let mut editor = Editor::with(&project, json!({ "fs": { "readTextFile": true, "writeTextFile": true } }));
        editor.buffers.insert(path.clone(), buffer.to_owned());
        editor.prompt("go");
        assert_eq!(std::fs::read(path).unwrap(), left);
    }
}
