use crate::{Setup, statuses};
use omp_discovery::{ModuleKind, Status, Transport};

#[test]
fn servers_are_imported_and_a_broken_file_is_a_problem() {
    let found = Setup::new(&[
        (".omp/mcp.json", r#"{"mcpServers": {"own": {"command": "${X}"}, "off": {"enabled": false}}}"#),
        (".mcp.json", r#"{"mcpServers": {"own": {"command": "b"}, "off": {"command": "c"}, "no": {"command": "d"}}}"#),
        ("~/.omp/agent/mcp.json", r#"{"disabledServers": ["no"]}"#),
        (".codex/config.toml", "[mcp_servers.codex]\ncommand = \"e\"\n"),
        (".vscode/mcp.json", "// ours\n{\"servers\": {\"editor\": {\"url\": \"http://localhost/mcp\"},}}"),
        (".cursor/mcp.json", "{ not json"),
        ("~/.cursor/mcp.json", r#"{"mcpServers": {"unasked": {"command": "f"}}}"#),
    ])
    .load();
    let names: Vec<_> = found.mcp_servers.iter().map(|server| server.name.as_str()).collect();
    assert_eq!(names, ["own", "codex", "editor"]);
    assert!(matches!(&found.mcp_servers[0].transport, Transport::Stdio { command, .. } if command == "${X}"));
    assert_eq!(found.problems.len(), 1);
}

#[test]
fn a_projects_plugin_is_active_once_trusted() {
    let setup = Setup::new(&[
        (".omp/plugins/installed_plugins.json", r#"{"plugins": {"lint@acme": [{"installPath": "cache/lint"}]}}"#),
        (".omp/plugins/cache/lint/commands/fix.md", "Fix $1"),
        (".omp/plugins/cache/lint/tools/now/index.ts", "export default 1"),
        (".omp/plugins/cache/lint/.mcp.json", r#"{"s": {"command": "${CLAUDE_PLUGIN_ROOT}/s"}}"#),
    ]);
    let found = setup.load();
    assert_eq!(found.expand("/lint:fix src").unwrap().unwrap(), "Fix src");
    assert_eq!((found.modules[0].kind, found.modules[0].name.as_str()), (ModuleKind::Tool, "now"));
    let program = setup.path(".omp/plugins/cache/lint/s").display().to_string();
    assert!(matches!(&found.mcp_servers[0].transport, Transport::Stdio { command, .. } if *command == program));
    assert_eq!(statuses(&setup.load_untrusted(), "plugin:lint@acme"), [Status::Untrusted]);
}
