//! A JSON API with a bearer token.

use crate::backend::Host;
use anyhow::Result;
use omp_ai::http::{self, reqwest::Method};
use serde_json::Value;
use std::{sync::Arc, time::Duration};

pub struct Service {
    host: Arc<Host>,
    url: String,
    /// As configured: the token, a variable's name, `${NAME}` or a `!command`.
    token: Option<String>,
}

impl Service {
    pub fn new(host: &Arc<Host>, url: &str, token: Option<String>) -> Self {
        let token = token.and_then(|token| {
            let token = token.trim();
            let value = match token.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
                Some(variable) => host.config.env.get(variable)?,
                None => host.config.env.get(token).unwrap_or(token),
            };
            (!value.is_empty()).then(|| value.to_owned())
        });
        if let Some(token) = token.as_deref().filter(|token| !token.starts_with('!')) {
            host.secrets().add(token);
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
