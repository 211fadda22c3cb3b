use crate::project;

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
