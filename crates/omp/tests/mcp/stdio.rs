use crate::{configure_servers, project, small_server};
use omp_testkit::Reply;
use serde_json::json;

#[test]
fn a_server_gets_the_variables_that_it_asks_for_and_none_of_omps_keys() {
    let (mut project, mut entry) = (project(), small_server());
    project.set_env("OPENAI_API_KEY", Some("mine"));
    project.write(project.agent.join(".env"), "FROM_FILE=hidden\nWANTED=given\n");
    entry["env"] = json!({ "ASKED": "${WANTED}" });
    configure_servers(&project, json!({ "small": entry }));
    let results = project.results_of(&[], [Reply::call("mcp__small_show_env", json!({}))]);
    assert_eq!(results, ["asked=given key= dotenv=."]);
}

#[test]
fn a_crash_is_explained_and_the_next_call_starts_the_server_again() {
    let project = project();
    configure_servers(&project, json!({ "small": small_server(), "missing": { "command": "no-such-program" } }));
    let calls = ["mcp__small_crash", "mcp__small_show_env"].map(|name| Reply::call(name, json!({})));
    let results = project.results_of(&[], calls);
    assert!(results[0].contains("out of cheese") && results[1].contains("asked="), "{results:?}");
    let pid = project.read("server.pid");
    assert_eq!(project.shell(&format!("kill -0 {} || echo gone", pid.trim())).trim(), "gone");
}

#[test]
fn resources_are_read_and_prompts_are_commands() {
    let project = project();
    configure_servers(&project, json!({ "small": small_server() }));
    project.model.script(["notes://today", "mcp://"].map(|path| Reply::call("read", json!({ "path": path }))));
    project.run(&["-p", "/small:greet"]);
    let last = project.model.last();
    let results = last.results();
    assert!(last.text().contains("say hello"));
    assert!(results[0].contains("buy milk") && results[1].contains("mcp://notes://today"), "{results:?}");
}

#[test]
fn a_servers_instructions_are_told_once_if_its_tools_are_offered() {
    let project = project();
    configure_servers(&project, json!({ "small": small_server() }));
    for (flags, times) in [(&["--tools", "read"][..], 0), (&["second"], 1)] {
        project.run(&[&["-p", "first"], flags].concat());
        assert_eq!(project.model.last().text().matches("Mind the cheese").count(), times);
    }
}
