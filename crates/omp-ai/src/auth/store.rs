//! Where logins are kept: `agent.db`, or a broker, of whose answers nothing is written to disk.

use super::{
    credential::{Block, Credential, Stored, Tokens},
    oauth,
};
use crate::{Models, http};
use anyhow::{Context, Result, bail};
use omp_core::{fs, settings};
use reqwest::Method;
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

/// How long a list of credentials is used before it is read again.
const LOCAL_LIFE: Duration = Duration::from_secs(1);
const REMOTE_LIFE: Duration = Duration::from_secs(60);
/// Enough for the broker to wait for a lease and refresh a token.
const BROKER_TIMEOUT: Duration = Duration::from_secs(70);

impl Models {
    /// The address of the broker that holds this machine's credentials, if one does.
    pub async fn broker_url(&self) -> Result<Option<String>> {
        self.broker_value("OMP_AUTH_BROKER_URL", &settings::BROKER_URL).await
    }

    /// The token that a broker on this machine demands, and that a client falls back on.
    pub fn broker_token_file(&self) -> PathBuf {
        self.config.paths.root.join("auth-broker.token")
    }

    async fn broker_value(
        &self,
        variable: &str,
        setting: &settings::Setting<Option<String>>,
    ) -> Result<Option<String>> {
        match (self.config.env.get(variable), self.config.settings.get(setting).filter(|set| !set.is_empty())) {
            (Some(value), _) => Ok(Some(value.trim().to_owned())),
            (None, Some(set)) => self.config.env.resolve(&set).await.map(Some),
            (None, None) => Ok(None),
        }
    }

    /// The broker's answer, or `None` if there is no broker.
    async fn ask_broker(&self, method: Method, path: &str, body: Option<Value>) -> Result<Option<Value>> {
        let Some(url) = self.broker_url().await? else { return Ok(None) };
        let file = self.broker_token_file();
        let token = match self.broker_value("OMP_AUTH_BROKER_TOKEN", &settings::BROKER_TOKEN).await? {
            Some(token) => token,
            None => fs::read_text(&file)?.with_context(|| {
                format!("the broker needs a token: set OMP_AUTH_BROKER_TOKEN, or put it in {}", file.display())
            })?,
        };
        self.config.add_secret(&token);
        let mut request =
            self.client("auth-broker", &url)?.request(method, http::join(&url, path)).bearer_auth(token.trim());
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let timeout = if path.ends_with("/refresh") { BROKER_TIMEOUT } else { oauth::TIMEOUT };
        http::json(request, timeout)
            .await
            .map(Some)
            .with_context(|| format!("the auth broker at {} failed", http::display(&url)))
    }

    /// Every stored credential. Once a broker has answered, its last list serves while it is away.
    pub async fn stored(&self) -> Result<Arc<Vec<Stored>>> {
        let mut cache = self.keyring.stored.lock().await;
        if let Some((list, _)) = cache.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return Ok(list.clone());
        }
        let (list, life) = match (self.ask_broker(Method::GET, "/v1/snapshot", None).await, &*cache) {
            (Ok(None), _) => (Arc::new(self.keyring.database.list().await?), LOCAL_LIFE),
            (Ok(Some(snapshot)), _) => (Arc::new(self.in_account_pool(&snapshot)?), REMOTE_LIFE),
            (Err(error), Some((last, _))) if http::is_passing(&error) => (last.clone(), REMOTE_LIFE),
            (Err(error), _) => return Err(error),
        };
        for row in list.iter() {
            self.config.add_secret(row.credential.secret());
            row.credential.tokens().inspect(|tokens| self.config.add_secret(&tokens.refresh));
        }
        Ok(cache.insert((list, Instant::now() + life)).0.clone())
    }

    /// The snapshot's credentials, less the accounts that `OMP_AUTH_BROKER_ACCOUNT_POOL_FILE` leaves out.
    fn in_account_pool(&self, snapshot: &Value) -> Result<Vec<Stored>> {
        let pool: HashMap<String, Vec<String>> = match self.config.env.get("OMP_AUTH_BROKER_ACCOUNT_POOL_FILE") {
            Some(file) => {
                serde_json::from_str(&fs::read_text(file.as_ref())?.with_context(|| format!("{file} does not exist"))?)
                    .with_context(|| format!("{file} must map each provider to a list of accounts"))?
            }
            None => HashMap::new(),
        };
        let rows = snapshot["credentials"].as_array().context("the auth broker's answer lists no credentials")?;
        let is_allowed = |row: &Stored| {
            let accounts = pool.get(&row.provider).filter(|_| row.credential.tokens().is_some());
            accounts.is_none_or(|accounts| row.identity_key.as_ref().is_some_and(|account| accounts.contains(account)))
        };
        Ok(rows.iter().filter_map(|row| serde_json::from_value(row.clone()).ok()).filter(is_allowed).collect())
    }

    pub async fn reread_stored(&self) {
        if let Some((_, until)) = &mut *self.keyring.stored.lock().await {
            *until = Instant::now();
        }
    }

    /// The credentials in this machine's `agent.db`, even if a broker is in use.
    pub async fn stored_locally(&self) -> Result<Vec<Stored>> {
        self.keyring.database.list().await
    }

    /// Adds a credential, or replaces the one of the same key or account.
    pub async fn store(&self, provider: &str, credential: Credential) -> Result<()> {
        let upload = json!({"provider": provider, "credential": credential});
        if self.ask_broker(Method::POST, "/v1/credential", Some(upload)).await?.is_none() {
            self.keyring.database.save(provider, credential).await?;
        }
        self.reread_stored().await;
        Ok(())
    }

    /// Removes the provider's stored credentials, and returns how many there were.
    pub async fn log_out(&self, provider: &str) -> Result<usize> {
        let ids: Vec<_> =
            self.stored().await?.iter().filter(|row| row.provider == provider).map(|row| row.id).collect();
        for id in &ids {
            let (path, cause) = (format!("/v1/credential/{id}/disable"), json!({"cause": "deleted by user"}));
            if self.ask_broker(Method::POST, &path, Some(cause)).await?.is_none() {
                self.keyring.database.remove(provider).await?;
            }
        }
        self.reread_stored().await;
        Ok(ids.len())
    }

    /// Tells other processes that the credential is spent for a while.
    pub(super) async fn block(&self, row: &Stored, blocked_until_ms: i64) -> Result<()> {
        let provider_key = format!("{}:{}", row.provider, row.credential.kind());
        let block = Block { provider_key, block_scope: String::new(), blocked_until_ms };
        if self
            .ask_broker(Method::POST, &format!("/v1/credential/{}/block", row.id), Some(json!(block)))
            .await?
            .is_none()
        {
            self.keyring.database.block(row.id, block).await?;
        }
        Ok(())
    }

    /// New tokens for a stored login.
    pub async fn refresh(&self, row: &Stored) -> Result<Tokens> {
        let tokens = match self.ask_broker(Method::POST, &format!("/v1/credential/{}/refresh", row.id), None).await? {
            Some(answer) => serde_json::from_value(answer["entry"]["credential"].clone())
                .context("the auth broker sent no tokens")?,
            None => self.refresh_locally(row).await?,
        };
        self.config.add_secret(&tokens.access);
        self.reread_stored().await;
        Ok(tokens)
    }

    pub(crate) async fn refresh_locally(&self, row: &Stored) -> Result<Tokens> {
        let provider = &row.provider;
        let oauth =
            self.provider(provider).and_then(|known| known.oauth.clone()).filter(|oauth| oauth.client_id.is_some());
        let Some((oauth, stale)) = oauth.zip(row.credential.tokens().cloned()) else {
            bail!("the stored credential for {provider} cannot be renewed; run `omp login {provider}`");
        };
        let client = self.client(provider, &oauth.token_url)?;
        oauth::refresh(self.keyring.database.clone(), row.id, stale, oauth, client)
            .await
            .with_context(|| format!("the login could not be renewed (if this lasts, run `omp login {provider}`)"))
    }
}
