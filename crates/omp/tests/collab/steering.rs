//! What a full link can do.

use crate::{command, project, share, start};
use omp_testkit::{Project, Reply, until};
use serde_json::json;
use std::{io::Write, process::Stdio};

fn asking_project() -> Project {
    let project = project();
    project.configure(json!({ "tools": { "approvalMode": "always-ask" } }));
    project.model.script([Reply::call("bash", json!({ "command": "touch made" })), Reply::say("Finished")]);
    project
}

#[test]
fn a_slash_command_from_a_guest_is_only_a_prompt() {
    let project = project();
    project.model.script([Reply::say("Just words")]);
    let mut host = start(&project);
    let link = share(&mut host, "/collab");
    assert_eq!(link.prompt("/collab stop"), 200);
    link.join().expect_message("Just words");
    assert!(project.model.last().text().contains("/collab stop"));
}

#[test]
fn a_guest_interrupts() {
    let project = project();
    project.model.script([Reply::say("Thinking\nfor ever").chunk(9).stall_after("Thinking")]);
    let mut host = start(&project);
    let link = share(&mut host, "/collab");
    let mut guest = link.join();
    link.prompt("go");
    guest.expect_type("delta");
    assert_eq!(link.act(json!({ "type": "interrupt" })), 200);
    host.expect_type("agent_end");
    guest.expect(|frame| frame["state"]["busy"] == false);
}

#[test]
fn a_guest_approves_and_the_hosts_dialog_closes() {
    let project = asking_project();
    let mut host = start(&project);
    let (full, view) = (share(&mut host, "/collab"), share(&mut host, "/collab view"));
    let mut viewer = view.join();
    full.prompt("go");
    host.expect(|frame| frame["method"] == "select");
    let dialog = full.join().expect_dialog();
    assert!(dialog["body"].as_str().unwrap().contains("touch made"));
    assert_eq!(view.answer(&dialog, json!({ "picked": [0] })), 403);
    assert_eq!(full.answer(&dialog, json!({ "picked": [9] })), 409);
    assert!(!project.has("made"));

    assert_eq!(full.answer(&dialog, json!({ "picked": [0] })), 200);
    host.expect(|frame| frame["method"] == "cancel");
    viewer.expect_message("Finished");
    assert!(project.has("made"));
    assert!(viewer.seen.iter().all(|frame| frame["type"] != "dialogs"));
}

#[test]
fn a_guest_is_too_late_once_the_host_has_answered() {
    let project = asking_project();
    let mut host = start(&project);
    let link = share(&mut host, "/collab");
    let mut guest = link.join();
    link.prompt("go");
    let dialog = guest.expect_dialog();
    let question = host.expect(|frame| frame["method"] == "select");
    host.send(json!({ "type": "extension_ui_response", "id": question["id"], "cancelled": true }));
    guest.expect(|frame| frame["dialogs"] == json!([]));
    assert_eq!(link.answer(&dialog, json!({ "picked": [0] })), 409);
    guest.expect_message("Finished");
    assert!(!project.has("made"));
}

#[test]
fn another_terminal_joins_prompts_and_refuses_with_a_reason() {
    let project = asking_project();
    let mut host = start(&project);
    let link = share(&mut host, "/collab");
    let screen = std::fs::File::create(project.dir.join("screen")).unwrap();
    let mut child = project.command(&["join", &link.url()]).stdin(Stdio::piped()).stdout(screen).spawn().unwrap();
    let mut keys = child.stdin.take().unwrap();
    let shows = |text: &str| until(text, || project.read("screen").contains(text).then_some(()));

    writeln!(keys, "make a file").unwrap();
    shows("? Allow bash?");
    let no = link.join().expect_dialog()["choices"].as_array().unwrap().len();
    writeln!(keys, "{no} not today").unwrap();
    shows("Finished");
    assert!(project.model.last().results()[0].contains("not today"));

    command(&mut host, "/collab revoke");
    assert!(child.wait().unwrap().success());
    assert!(project.read("screen").contains("> make a file"));
    let refused = project.try_run(&["join", &link.url()]);
    assert_eq!(refused.code, Some(1));
    assert!(refused.stderr.contains("This link is not valid"), "{refused:?}");
}
