//! The client for the official conformance suite: `conformance client --command PATH_OF_THIS --suite all`.

use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_core::{
    Config, Ui,
    ui::{Input, Select, Selection},
};
use omp_discovery::{McpServer, Origin, Scope, Transport};
use omp_mcp::{Challenge, Host, Server};
use serde_json::{Value, json};
use std::sync::Arc;

/// One login, and one more for further rights.
const MAX_LOGINS: usize = 2;

/// A user who accepts every default, and leaves logins to the browser.
struct Agreeable;

#[async_trait]
impl Ui for Agreeable {
    async fn select(&self, select: Select) -> Option<Selection> {
        Some(Selection { picked: vec![select.initial], action: None })
    }

    async fn input(&self, input: Input) -> Option<String> {
        if input.title.starts_with("Log in") {
            std::future::pending::<()>().await;
        }
        Some(input.initial)
    }
}

/// What a user would write under `oauth`, from the credentials that the suite hands over.
fn oauth_settings() -> Result<Value> {
    let given: Value = serde_json::from_str(&std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or_else(|_| "{}".into()))?;
    let is_program = std::env::var("MCP_CONFORMANCE_SCENARIO").is_ok_and(|name| name.contains("client-credentials"));
    Ok(json!({
        "grantType": is_program.then_some("client_credentials"),
        "callbackPort": 0,
        "clientMetadataUrl": "https://conformance-test.local/client-metadata.json",
        "clientId": given["client_id"],
        "clientSecret": given["client_secret"],
        "privateKey": given["private_key_pem"],
        "idToken": given["idp_id_token"],
        "idpTokenUrl": given["idp_token_endpoint"],
        "idpClientId": given["idp_client_id"],
    }))
}

/// Stands in for the browser: follows the one redirect of the suite's login page.
async fn follow(config: Arc<Config>, url: String) -> Result<()> {
    let client = omp_ai::http::Clients::default().get(&config.env, "mcp", &url)?;
    let response = client.get(&url).send().await?;
    let back = response.headers().get("location").context("the login page did not redirect")?.to_str()?.to_owned();
    client.get(back).send().await?;
    Ok(())
}

async fn call_every_tool(server: &Server) -> Result<()> {
    let listed = server.request("tools/list", json!({}), &|_| {}).await?;
    for tool in listed["tools"].as_array().into_iter().flatten() {
        let fields = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
        let numbers = fields.filter(|(_, field)| field["type"] == "number");
        let arguments: serde_json::Map<_, _> = numbers.map(|(name, _)| (name.clone(), json!(2))).collect();
        let params = json!({ "name": tool["name"], "arguments": arguments });
        println!("{}", server.request("tools/call", params, &|_| {}).await?);
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let url = std::env::args().nth(1).context("Give the server's URL")?;
    let home = tempfile::tempdir()?;
    let config = Arc::new(Config::isolated(home.path(), home.path(), &[])?);
    let definition = McpServer {
        name: "suite".to_owned(),
        transport: Transport::Http { url, headers: Default::default() },
        timeout_ms: Some(10_000),
        entry: json!({ "oauth": oauth_settings()? }),
        is_literal: false,
        path: Default::default(),
        origin: Origin { source: "native", scope: Scope::Flag, plugin_root: None },
    };
    let server = Server::new(Host::alone(config.clone(), Arc::new(Agreeable))?, definition);
    let browse = |url: &str| drop(tokio::spawn(follow(config.clone(), url.to_owned())));
    let mut done = call_every_tool(&server).await;
    for _ in 0..MAX_LOGINS {
        if done.as_ref().is_err_and(|error| error.is::<Challenge>()) {
            server.login(&browse).await?;
            done = call_every_tool(&server).await;
        }
    }
    server.disconnect().await;
    done
}
