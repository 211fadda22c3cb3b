//! `omp search`: what the `web_search` tool returns for a query.

use crate::exit;
use anyhow::{Result, ensure};
use omp_core::Content;
use omp_sdk::{Agent, Options};
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    query: Vec<String>,
    /// Ask this search provider alone
    #[arg(long)]
    provider: Option<String>,
    /// Only results from the last day, week, month or year
    #[arg(long)]
    recency: Option<String>,
    /// How many results to show, at most 20
    #[arg(long, short)]
    limit: Option<usize>,
}

pub async fn run(args: Args, options: Options) -> Result<()> {
    let Args { query, provider, recency, limit } = args;
    let agent = Agent::assemble(&Options { ephemeral: true, ..options })?;
    let call = json!({ "query": query.join(" "), "provider": provider, "recency": recency, "limit": limit });
    let output = agent.session().call_masked("web_search", call, Default::default()).await;
    let text: String = output.content.iter().filter_map(Content::as_text).collect();
    agent.close().await?;
    ensure!(!output.is_error, "{text}");
    exit::say(text)
}
