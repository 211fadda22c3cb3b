//! omp as an MCP client and as an MCP server.

mod manage;
mod remote;
mod serve;
mod stdio;

use omp_testkit::Project;
use serde_json::{Value, json};

fn project() -> Project {
    Project::new(env!("CARGO_BIN_EXE_omp"))
}

fn configure_servers(project: &Project, servers: Value) {
    project.write(project.agent.join("mcp.json"), json!({ "mcpServers": servers }).to_string());
}

/// The entry for the small server in `server.sh`.
fn small_server() -> Value {
    json!({ "command": "bash", "args": [concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/server.sh")] })
}
