//! A server's login among the stored credentials, under the key that omp 18 gives it.

use crate::Host;
use anyhow::Result;
use omp_ai::{Credential, Stored};
use omp_core::fs;
use serde_json::{Value, json};
use std::sync::Arc;

#[derive(Clone)]
pub struct Store {
    host: Arc<Host>,
    /// The entry's own `auth.credentialId`, which may not name a provider's login.
    named: Option<String>,
    by_url: String,
}

impl Store {
    pub fn new(host: &Arc<Host>, url: &str, credential_id: Option<&str>) -> Self {
        let root = &host.config.paths.root;
        let in_profile = root.parent().is_some_and(|parent| parent.ends_with("profiles"));
        let profile = root.file_name().and_then(|name| name.to_str()).filter(|_| in_profile).unwrap_or("default");
        let named = credential_id.filter(|id| id.starts_with("mcp_oauth_")).map(str::to_owned);
        Self { host: host.clone(), named, by_url: format!("mcp_oauth:profile:{profile}:{url}") }
    }

    async fn row(&self) -> Result<Option<Stored>> {
        let rows = self.host.models.stored().await?;
        let under = |key: &str| rows.iter().rfind(|row| row.provider == key).cloned();
        Ok(self.named.as_deref().and_then(under).or_else(|| under(&self.by_url)))
    }

    /// `Null` if there is no login.
    pub async fn read(&self) -> Result<Value> {
        Ok(json!(self.row().await?.as_ref().and_then(|row| row.credential.tokens())))
    }

    pub async fn write(&self, login: Value) -> Result<()> {
        let key = self.row().await?.map_or_else(|| self.by_url.clone(), |row| row.provider);
        self.host.models.store(&key, Credential::Oauth(serde_json::from_value(login)?)).await
    }

    pub async fn remove(&self) -> Result<()> {
        if let Some(named) = &self.named {
            self.host.models.log_out(named).await?;
        }
        self.host.models.log_out(&self.by_url).await.map(drop)
    }

    /// A refresh token works once, so one process at a time may use it, and reads first what the last one wrote.
    pub async fn lock(&self) -> Result<std::fs::File> {
        let path = self.host.config.paths.data.join("mcp-login.lock");
        let lock = tokio::task::spawn_blocking(move || fs::lock(&path)).await??;
        self.host.models.reread_stored().await;
        Ok(lock)
    }
}
