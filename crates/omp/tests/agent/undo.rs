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

#[test]
fn what_the_user_saves_while_the_model_thinks_is_kept() {
    let project = project();
    project.write("mine", "before");
    project.model.script([bash("echo agent > made")]);
    let mine = project.dir.join("mine");
    project.model.then(move |_| {
        // Files' times lag behind the clock by a tick.
        std::thread::sleep(std::time::Duration::from_millis(60));
        std::fs::write(&mine, "saved").unwrap();
        Reply::say("done")
    });
    project.run(&["-p", "go"]);
    assert_in_order(&project.run(&["undo"]).stdout, &["made", "Kept", "mine"]);
    assert_eq!((project.read("mine"), project.has("made")), ("saved".into(), false));
}

#[test]
fn an_ignored_folder_that_a_command_deletes_by_name_comes_back() {
    let project = project();
    project.write(".gitignore", "data/\n");
    project.write("data/raw/1.csv", "the only copy");
    project.results_of(&[], [bash("rm -rf data")]);
    assert!(!project.has("data"));
    project.run(&["undo"]);
    assert_eq!(project.read("data/raw/1.csv"), "the only copy");
}

#[test]
fn files_that_a_tool_wrote_between_commands_are_the_agents_wherever_they_are_moved() {
    let project = project();
    project.model.script([bash("touch first"), write("src/new", "x")]);
    project.model.then(|_| {
        // Past the slack that is allowed for the disk's clock.
        std::thread::sleep(std::time::Duration::from_millis(80));
        bash("mv src lib")
    });
    project.run(&["-p", "go"]);
    project.run(&["undo"]);
    assert!(!project.has("lib") && !project.has("src"));
}
