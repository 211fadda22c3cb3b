//! The MCP servers that the editor brings.

use crate::acp;
use omp_discovery::{McpServer, Origin, Scope, Transport};
use omp_sdk::Agent;
use std::{collections::BTreeMap, path::PathBuf};

const SOURCE: &str = "acp";

pub fn attach(agent: &Agent, servers: Vec<acp::McpServer>) {
    if !servers.is_empty() {
        agent.add_mcp_servers(SOURCE, servers.into_iter().filter_map(convert).collect());
    }
}

fn by_name(headers: Vec<acp::HttpHeader>) -> BTreeMap<String, String> {
    headers.into_iter().map(|header| (header.name, header.value)).collect()
}

/// `None` for a transport that omp has not offered.
fn convert(server: acp::McpServer) -> Option<McpServer> {
    let (name, transport) = match server {
        acp::McpServer::Stdio(server) => {
            let command = server.command.to_string_lossy().into_owned();
            let env = server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            (server.name, Transport::Stdio { command, args: server.args, env, cwd: None })
        }
        acp::McpServer::Http(server) => {
            (server.name, Transport::Http { url: server.url, headers: by_name(server.headers) })
        }
        acp::McpServer::Sse(server) => {
            (server.name, Transport::Sse { url: server.url, headers: by_name(server.headers) })
        }
        _ => return None,
    };
    let origin = Origin { source: SOURCE, scope: Scope::Flag, plugin_root: None };
    Some(McpServer {
        name,
        transport,
        is_literal: true,
        timeout_ms: None,
        entry: serde_json::json!({}),
        path: PathBuf::new(),
        origin,
    })
}
