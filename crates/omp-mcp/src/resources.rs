//! Servers' resources: `mcp://` lists them, and `mcp://URI` or the URI alone reads one.

use crate::{Mcp, Server, content};
use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use omp_core::{
    Content,
    json::{items, string},
    resource::{Resource, Scheme},
};
use serde_json::{Value, json};
use std::sync::{Arc, Weak};

pub struct Resources(pub Weak<Mcp>);

fn address(resource: &Value) -> &str {
    resource["uri"].as_str().unwrap_or(string(&resource["uriTemplate"]))
}

/// How well the server's best resource fits `uri`; `None` if none does.
fn claim(server: &Server, uri: &str) -> Option<usize> {
    let fit = |resource: &Value| match address(resource).split_once('{') {
        Some((start, _)) => uri.starts_with(start).then_some(start.len()),
        None => (address(resource) == uri).then_some(usize::MAX),
    };
    server.catalog().resources.iter().flatten().filter_map(fit).max()
}

fn listing(servers: &[Arc<Server>]) -> String {
    let mut lines = Vec::new();
    for server in servers {
        lines.push(format!("{}:", server.name()));
        for resource in server.catalog().resources.iter().flatten() {
            let about = resource["description"].as_str().unwrap_or(string(&resource["name"]));
            lines.push(format!("  mcp://{}  {}", address(resource), omp_core::text::one_line(about, 120)));
        }
    }
    lines.join("\n")
}

#[async_trait]
impl Scheme for Resources {
    async fn read(&self, url: &str) -> Result<Resource> {
        let mut servers = self.0.upgrade().context("The session has ended")?.servers();
        servers.retain(|server| server.catalog().resources.is_some());
        let uri = url.strip_prefix("mcp://").unwrap_or(url);
        if uri.is_empty() {
            return Ok(Resource::Text(listing(&servers)));
        }
        // A tool's result may link to a resource that is on no list, so under mcp:// every server is asked.
        servers.retain(|server| uri != url || claim(server, uri).is_some());
        servers.sort_by_cached_key(|server| std::cmp::Reverse(claim(server, uri)));
        let mut first_error = None;
        for server in servers {
            match server.request("resources/read", json!({ "uri": uri }), &|_| {}).await {
                Ok(result) => {
                    let blocks: Vec<_> = items(&result["contents"]).iter().map(content::of_resource).collect();
                    return Ok(match &blocks[..] {
                        [Content::Text { text, .. }] => Resource::Text(text.clone()),
                        _ => Resource::Blocks(blocks),
                    });
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error
            .unwrap_or_else(|| anyhow!("Nothing serves {url} here. Read mcp:// for the servers' resources.")))
    }
}
