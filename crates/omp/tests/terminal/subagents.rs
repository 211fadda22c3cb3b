use crate::emulator::{DOWN, ESC, open, project};
use omp_testkit::Reply;
use serde_json::json;

#[test]
fn cards_say_what_subagents_did_and_their_cost_counts() {
    let project = project();
    let tasks = json!([{"name": "Scout", "task": "Count the files"}]);
    project.model.script([
        Reply::call("task", json!({"tasks": tasks, "wait": true})),
        Reply::call("yield", json!({"data": "There are\nnine."})).input_tokens(100_000),
        Reply::call("use_tool", json!({"name": "hub"})),
        Reply::call("use_tool", json!({"name": "hub", "args": {"op": "wait", "ids": ["Scout"]}})),
    ]);
    let cards =
        ["✓ task Scout: Count the files", "│ Scout completed: There are nine.", "looks up hub\n", "✓ hub wait Scout"];
    for args in [["go"], ["-c"]] {
        let terminal = open(&project, &args);
        terminal.wait_idle_with("done");
        cards.iter().for_each(|card| terminal.wait(card));
        if args == ["go"] {
            terminal.wait("$0.3");
        }
        terminal.press("\x04");
        assert_eq!(terminal.exit_code(), 0);
    }
}

#[test]
fn the_open_hub_follows_its_agents_and_keeps_the_filter_and_the_row() {
    let project = project();
    let tasks = json!(["Other", "KidA", "KidB"].map(|name| json!({"name": name, "task": "work"})));
    project.model.script([Reply::call("task", json!({"tasks": tasks, "wait": true}))]);
    project.model.otherwise(|request| match request.results().len() {
        0 => Reply::call("bash", json!({"command": "until [ -e go-on ]; do sleep 0.05; done"})),
        _ if request.tool_names().contains(&"yield".to_owned()) => Reply::call("yield", json!({"data": "ok"})),
        _ => Reply::say("done"),
    });
    let terminal = open(&project, &["go"]);
    terminal.wait("KidB: running");
    terminal.press("\x1ba");
    terminal.wait("❯ Other");
    terminal.press(&format!("kid{DOWN}"));
    terminal.wait("❯ KidB  running");
    project.write("go-on", "");
    terminal.wait("\n  kid\n  KidA  completed");
    terminal.wait("❯ KidB  completed");
    terminal.press(ESC);
    terminal.wait_idle_with("done");
}
