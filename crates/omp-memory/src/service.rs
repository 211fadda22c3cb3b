//! A JSON API with a bearer token.

use crate::backend::Host;
use anyhow::Result;
use omp_ai::http::{self, reqwest::Method};
use serde_json::Value;
use std::{sync::Arc, time::Duration};

pub struct Service {
    host: Arc<Host>,
    url: String,
    /// The token, a variable's name or a `!command`.
    token: Option<String>,
}

impl Service {
    pub fn new(host: &Arc<Host>, url: &str, token: Option<String>) -> Self {
        let env = &host.config.env;
        let token = token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        let token = token.and_then(|token| match token.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
            Some(variable) => env.get(variable).is_some().then(|| variable.to_owned()),
            None => Some(token.to_owned()),
        });
        if let Some(token) = token.as_deref().filter(|token| !token.starts_with('!')) {
            host.secrets().add(env.get(token).unwrap_or(token));
        }
        Self { host: host.clone(), url: url.trim().trim_end_matches('/').to_owned(), token }
    }

    /// The URL, fit to be shown.
    pub fn place(&self) -> String {
        http::display(&self.url)
    }

    pub async fn send(&self, method: Method, path: &str, body: Value, timeout: Duration) -> Result<Value> {
        let url = format!("{}{path}", self.url);
        let client = self.host.models.client("memory", &url)?;
        let mut request = client.request(method, url).header("content-type", "application/json").body(body.to_string());
        if let Some(configured) = &self.token {
            let token = self.host.config.env.resolve(configured).await?;
            self.host.secrets().add(&token);
            request = request.bearer_auth(token);
        }
        http::json(request, timeout).await
    }
}
