use crate::*;

fn two_prompts() -> Project {
    let project = project();
    project.write("a.txt", "original\n");
    project.model.script([bash("echo first > a.txt"), Reply::say("ok"), bash("echo second > a.txt; touch b.txt")]);
    project.run(&["-p", "PROMPT-ONE", "PROMPT-TWO"]);
    project
}

#[test]
fn undo_takes_back_files_and_conversation_and_redo_brings_both_back() {
    let project = two_prompts();
    assert_in_order(&project.run(&["-p", "-c", "/diff all"]).stdout, &["-original", "+second"]);
    project.run(&["-p", "-c", "/undo", "/undo", "/redo", "NEXT"]);
    assert_eq!(project.model.last().user(), "PROMPT-ONE\nNEXT");
    assert_eq!((project.read("a.txt"), project.has("b.txt")), ("first\n".into(), false));
}

#[test]
fn the_command_reports_a_conflict_and_leaves_the_users_edit() {
    let project = two_prompts();
    project.write("a.txt", "mine\n");
    let done = project.try_run(&["undo"]);
    assert!(done.code == Some(1) && done.stdout.contains("a.txt"), "{done:?}");
    assert_eq!((project.read("a.txt"), project.has("b.txt")), ("mine\n".into(), false));
}

#[test]
fn going_back_in_the_tree_offers_to_take_the_files_along() {
    let project = two_prompts();
    let mut omp = project.spawn(&["--mode", "rpc", "-c"]);
    omp.send(json!({ "type": "prompt", "message": "/tree" }));
    let tree = omp.expect(|frame| frame["method"] == "select");
    omp.send(json!({ "type": "extension_ui_response", "id": tree["id"], "value": "you: PROMPT-ONE" }));
    let question = omp.expect(|frame| frame["method"] == "confirm");
    omp.send(json!({ "type": "extension_ui_response", "id": question["id"], "confirmed": true }));
    omp.expect_type("command_output");
    assert_eq!((project.read("a.txt"), project.has("b.txt")), ("original\n".into(), false));
}

#[test]
fn a_prompt_that_only_reads_stores_nothing() {
    let project = project();
    project.results_of(&[], [bash("git status; ls | head"), read(".")]);
    assert!(!project.has(project.agent.join("undo")));
}
