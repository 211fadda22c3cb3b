use crate::*;

fn models_used(project: &Project) -> Vec<Value> {
    project.model.requests().iter().map(|request| request.body["model"].clone()).collect()
}

#[test]
fn a_headless_plan_changes_nothing_until_a_later_run_approves_it() {
    let project = project();
    project.configure(json!({ "modelRoles": { "default": "chat/main", "plan": "chat/small" } }));
    let eval = Reply::call("eval", json!({ "language": "py", "code": "open('made', 'w')" }));
    project.model.script([bash("git status"), bash("touch made"), eval, Reply::say("THE-PLAN")]);
    assert_eq!(project.run(&["-p", "/plan do it"]).stdout, "THE-PLAN\n");
    assert_eq!(
        project.model.last().results().iter().map(|result| result.contains("Plan mode")).collect::<Vec<_>>(),
        [false, true, true]
    );
    assert!(!project.has("made"));
    project.model.script([bash("touch made")]);
    project.run(&["-p", "-c", "/plan approve"]);
    assert!(project.has("made"));
    assert_eq!(models_used(&project), ["small", "small", "small", "small", "main", "main"]);
}

#[test]
fn a_plan_is_refined_and_then_executed_in_a_fresh_context() {
    let project = project();
    project.model.script(["FIRST-PLAN", "SECOND-PLAN"].map(Reply::say));
    let mut omp = project.spawn(&["--mode", "rpc"]);
    omp.send(json!({ "type": "prompt", "message": "/plan THE-TASK" }));
    for answer in ["Refine", "SHORTER", "Execute in a fresh context"] {
        let dialog = omp.expect_type("extension_ui_request");
        omp.send(json!({ "type": "extension_ui_response", "id": dialog["id"], "value": answer }));
    }
    assert_eq!(omp.finish(), Some(0));
    let requests = project.model.requests();
    assert!(requests[1].user().contains("SHORTER"));
    assert_eq!(requests[2].user(), "Carry out this approved plan.\n\nSECOND-PLAN");
}

#[test]
fn a_goal_runs_headless_until_it_is_met_or_the_model_is_stuck() {
    let project = project();
    project.model.script([
        Reply::say("early"),
        Reply::call("use_tool", json!({ "name": "goal", "args": { "op": "complete" } })),
        Reply::say("MET"),
    ]);
    assert_eq!(project.run(&["-p", "/goal port it"]).stdout, "MET\n");
    assert!(project.run(&["-p", "/goal never"]).stderr.contains("paused"));
    assert_eq!(project.model.requests().len(), 6);
}

#[test]
fn a_spent_budget_stops_a_model_that_keeps_calling_tools() {
    let project = project();
    project.model.otherwise(|request| bash(&format!("echo {}", request.raw.len())).input_tokens(600));
    project.run(&["-p", "/goal budget 1000", "/goal endless"]);
    assert_eq!(project.model.requests().len(), 5);
    assert!(project.try_run(&["-p", "-c", "/goal resume"]).stderr.contains("budget is spent"));
}

#[test]
fn loop_sends_its_prompt_exactly_n_times_and_force_pins_one_request() {
    let project = project();
    project.run(&["-p", "/loop 3 again", "/force hub", "next", "last"]);
    let requests = project.model.requests();
    assert_eq!(requests[2].user(), "again\nagain\nagain");
    let forced: Vec<_> =
        requests.iter().map(|request| request.body["tool_choice"]["function"]["name"].as_str()).collect();
    assert_eq!(forced, [None, None, None, Some("use_tool"), None]);
}

#[test]
fn a_commands_first_argument_may_follow_a_colon() {
    let project = project();
    project.run(&["-p", "/force:write go"]);
    assert!(project.model.requests()[0].raw.contains("tool_choice"));
}

#[test]
fn a_loop_takes_a_unit_as_a_word_of_its_own() {
    let project = project();
    project.run(&["-p", "/loop 1 second again"]);
    assert!(project.model.last().user().starts_with("again"));
}

#[test]
fn sessions_begin_in_plan_mode_if_that_is_set_and_someone_can_approve() {
    let project = project();
    project.configure(json!({ "plan": { "defaultOnStartup": true }, "ask": { "enabled": false } }));
    project.results_of(&[], [bash("touch by-script")]);
    project.model.script([bash("touch by-host")]);
    let mut omp = project.spawn(&["--mode", "rpc"]);
    omp.send(json!({ "type": "prompt", "message": "go" }));
    omp.expect(|frame| frame["method"] == "select");
    assert!(project.has("by-script") && !project.has("by-host"));
    assert!(!project.model.last().tool_names().contains(&"ask".to_owned()));
}
