use crate::{project, small_server};
use omp_testkit::Reply;
use serde_json::json;

#[test]
fn edits_keep_the_rest_of_the_file() {
    let project = project();
    let before = "{\n  // mine\n  \"mcpServers\": {\n    \"old\": { \"command\": \"true\" }\n  }\n}\n";
    let file = project.write(project.agent.join("mcp.json"), before);
    project.run(&["mcp", "add", "new", "--env", "A=b", "--", "some-server", "--flag"]);
    assert!(project.read(&file).contains("\"--flag\""));
    assert_eq!(project.try_run(&["mcp", "add", "new", "other"]).code, Some(1));
    project.run(&["mcp", "remove", "new"]);
    assert_eq!(project.read(&file), before);
}

#[test]
fn another_tools_server_is_switched_without_touching_its_file() {
    let (project, theirs) = (project(), r#"{"mcpServers":{"theirs":{"command":"true"}}}"#);
    project.write(".cursor/mcp.json", theirs);
    project.run(&["mcp", "disable", "theirs"]);
    assert!(project.run(&["mcp", "list"]).stdout.contains("theirs: disabled"));
    project.run(&["mcp", "enable", "theirs"]);
    assert!(project.run(&["mcp", "list"]).stdout.contains("theirs: active"));
    assert!(project.try_run(&["mcp", "remove", "theirs"]).stderr.contains("disable it instead"));
    assert_eq!(project.read(".cursor/mcp.json"), theirs);
}

#[test]
fn a_broken_file_is_reported_and_left_alone() {
    let project = project();
    let file = project.write(project.agent.join("mcp.json"), "{ not json");
    assert!(project.try_run(&["mcp", "add", "new", "server"]).stderr.contains("mcp.json"));
    assert_eq!(project.read(file), "{ not json");
}

#[test]
fn under_the_trust_flag_a_projects_server_can_be_switched_on_again() {
    let mut project = project();
    project.set_env("OMP_TRUST_PROJECT", None);
    project.write(".omp/mcp.json", json!({ "mcpServers": { "small": small_server() } }).to_string());
    project.run(&["--trust", "-p", "/mcp disable small", "/mcp enable small", "go"]);
    assert!(project.model.last().raw.contains("mcp__small_crash"));
}

#[test]
fn a_resumed_session_offers_the_same_tools_although_a_server_joined_late() {
    let project = project();
    let add = format!("/mcp add small -- bash {}", small_server()["args"][0]);
    project.run(&["-p", "first", &add, "second"]);
    project.model.script([Reply::call("use_tool", json!({ "name": "mcp__small_show_env", "args": {} }))]);
    project.run(&["-c", "-p", "third"]);
    assert_eq!(project.model.last().body["tools"], project.model.requests()[0].body["tools"]);
    assert!(project.model.last().results()[0].contains("asked="));
}
