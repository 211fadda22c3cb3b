//! Asks a server which models it has.

use super::{Fields, Provider, fields, table};
use crate::{Api, Models, http};
use anyhow::{Context, Result};
use futures_util::future::join_all;
use reqwest::{Client, header::HeaderMap};
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Discovery {
    #[serde(rename = "type")]
    kind: Kind,
    timeout_ms: Option<u64>,
    inject_v1: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Ollama,
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
    LmStudio,
    OpenaiModelsList,
    Proxy,
    Litellm,
}

struct Server {
    client: Client,
    headers: HeaderMap,
    timeout: Duration,
    /// The base URL without `/v1`.
    root: String,
}

impl Models {
    /// The entries that the provider's server lists now.
    pub(crate) async fn discover(&self, provider: &Provider, discovery: &Discovery) -> Result<Vec<Fields>> {
        let base = provider.base_url.as_deref().unwrap_or_default();
        let base = base.split('?').next().unwrap_or_default().trim_end_matches('/');
        let api = if provider.api() == Some(Api::Anthropic) { Api::Anthropic } else { Api::Chat };
        let server = Server {
            client: self.client(&provider.id, base)?,
            headers: self.listing_headers(provider, api).await?,
            timeout: Duration::from_millis(discovery.timeout_ms.unwrap_or(if provider.is_unasked() {
                2000
            } else {
                10_000
            })),
            root: base.trim_end_matches("/v1").to_owned(),
        };
        let versioned =
            if discovery.inject_v1 == Some(false) { base.to_owned() } else { format!("{}/v1", server.root) };
        let mut entries = match discovery.kind {
            Kind::Ollama => {
                server.ollama(self.config.env.get("OLLAMA_CONTEXT_LENGTH").and_then(|n| n.parse().ok())).await?
            }
            kind => server.listed(kind, &versioned).await?,
        };
        entries.retain(|entry| entry["id"].as_str().is_some_and(|id| super::is_printable(id) && !id.contains("embed")));
        for entry in &mut entries {
            if versioned != base {
                entry["baseUrl"] = json!(versioned);
            }
            if provider.api.is_none() && entry["api"].is_null() {
                entry["api"] = json!(Api::Chat);
            }
        }
        Ok(entries.into_iter().map(fields).collect())
    }
}

impl Server {
    async fn get(&self, url: &str) -> Result<Value> {
        http::json(self.client.get(url).headers(self.headers.clone()), self.timeout).await
    }

    async fn ollama(&self, context_length: Option<u64>) -> Result<Vec<Value>> {
        let tags = self.get(&format!("{}/api/tags", self.root)).await?;
        let entries = tags["models"].as_array().context("the answer lists no models")?.iter().map(async |tag| {
            let show = self.client.post(format!("{}/api/show", self.root)).headers(self.headers.clone());
            let shown = http::json(show.body(json!({"model": tag["name"]}).to_string()), self.timeout).await.unwrap_or_default();
            let can = |what: &str| shown["capabilities"].as_array().map(|all| all.iter().any(|one| one == what));
            let set = shown["parameters"].as_str().unwrap_or_default().lines();
            let set = set.filter_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok()).next();
            let mut facts = shown["model_info"].as_object().into_iter().flatten();
            let trained = facts.find(|(key, _)| key.ends_with(".context_length")).and_then(|(_, size)| size.as_u64());
            (can("completion") != Some(false)).then(|| {
                json!({
                    "id": tag["name"], "contextWindow": set.or(context_length).or(trained), "reasoning": can("thinking"),
                    "input": can("vision").map(table::input),
                    "thinking": {"efforts": ["low", "medium", "high"], "effortMap": {"off": "none"}},
                })
            })
        });
        Ok(join_all(entries).await.into_iter().flatten().collect())
    }

    async fn listed(&self, kind: Kind, base: &str) -> Result<Vec<Value>> {
        let list = self.get(&format!("{base}/models")).await?;
        let list = list["data"].as_array().or(list.as_array()).context("the answer lists no models")?;
        let details = match kind {
            Kind::LlamaCpp => Some("/props"),
            Kind::LmStudio => Some("/api/v0/models"),
            Kind::Litellm => Some("/model_group/info"),
            _ => None,
        };
        let details = match details {
            Some(path) => self.get(&format!("{}{path}", self.root)).await.unwrap_or_default(),
            None => Value::Null,
        };
        let rows = details["data"].as_array().into_iter().flatten();
        let by_id: std::collections::HashMap<_, _> =
            rows.filter_map(|row| Some((row["id"].as_str().or(row["model_group"].as_str())?, row))).collect();
        let entry_of = |listed: &Value| entry(kind, listed, by_id.get(listed["id"].as_str()?).unwrap_or(&&details));
        Ok(list.iter().filter_map(entry_of).collect())
    }
}

/// Reads what any of the servers tell of a model. `None` if it is no chat model.
fn entry(kind: Kind, listed: &Value, details: &Value) -> Option<Value> {
    let find = |places: &[&str]| {
        let mut found = places.iter().flat_map(|at| [details.pointer(at), listed.pointer(at)]).flatten();
        found.find(|value| !value.is_null() && value.as_f64() != Some(0.0))
    };
    let size = |places: &[&str]| find(places).and_then(Value::as_f64).map(|size| size as u64);
    let holds = |places: &[&str], word: &str| Some(find(places)?.as_array()?.iter().any(|item| item == word));
    if find(&["/mode"]).is_some_and(|mode| !["chat", "responses", "completion"].iter().any(|chat| mode == chat)) {
        return None;
    }
    let window = size(&[
        "/default_generation_settings/n_ctx",
        "/loaded_context_length",
        "/max_model_len",
        "/context_length",
        "/context_window",
        "/max_context_length",
        "/max_input_tokens",
    ]);
    let sees = find(&["/modalities/vision", "/supports_vision"]).and_then(Value::as_bool);
    let sees =
        sees.or(holds(&["/architecture/input_modalities"], "image")).or((details["type"] == "vlm").then_some(true));
    let thinks =
        find(&["/supports_reasoning"]).and_then(Value::as_bool).or(holds(&["/supported_parameters"], "reasoning"));
    let anthropic = kind == Kind::Proxy && holds(&["/supported_endpoint_types"], "anthropic") == Some(true);
    Some(json!({
        "id": listed["id"], "contextWindow": window, "reasoning": thinks, "input": sees.map(table::input),
        "maxTokens": size(&["/max_output_tokens", "/top_provider/max_completion_tokens"]),
        "api": anthropic.then_some(Api::Anthropic),
    }))
}
