//! Which credential a request carries, and how.

use crate::{Api, Model, Models, catalog::Provider};
use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use std::collections::HashMap;

#[derive(Default)]
pub struct Keyring {
    /// Keys for this process alone, by provider.
    given: Mutex<HashMap<String, String>>,
}

impl Models {
    /// Uses `key` for the provider in this process, over every other credential.
    pub fn set_api_key(&self, provider: &str, key: &str) {
        self.config.secrets.add(key);
        self.keyring.given.lock().insert(provider.to_lowercase(), key.trim().to_owned());
    }

    pub(crate) async fn has_credentials(&self, provider: &Provider) -> bool {
        !provider.needs_key()
            || !provider.api_key.is_empty()
            || self.keyring.given.lock().contains_key(&provider.id.to_lowercase())
            || provider.env.iter().any(|name| self.config.env.get(name).is_some())
    }

    pub(crate) async fn require_credentials(&self, provider: &Provider) -> Result<()> {
        if self.has_credentials(provider).await {
            return Ok(());
        }
        let set =
            provider.env.first().map_or("give it an `apiKey` in models.yml".to_owned(), |name| format!("set {name}"));
        bail!("there is no key for {0}: run `omp login {0}`, or {set}", provider.id)
    }

    async fn key(&self, provider: &Provider) -> Result<Option<String>> {
        self.require_credentials(provider).await?;
        let given = self.keyring.given.lock().get(&provider.id.to_lowercase()).cloned();
        Ok(match (given, provider.api_key.first()) {
            (Some(key), _) => Some(key),
            (None, Some(configured)) => Some(self.config.env.resolve(configured).await?),
            (None, None) => provider.env.iter().find_map(|name| self.config.env.get(name)).map(str::to_owned),
        })
    }

    pub(crate) async fn listing_headers(&self, provider: &Provider, api: Api) -> Result<HeaderMap> {
        let custom = provider.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
        self.headers(provider, api, custom.collect()).await
    }

    pub(crate) async fn request_headers(&self, model: &Model) -> Result<HeaderMap> {
        let custom = model.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        self.headers(&*self.enabled_provider(&model.provider)?, model.api, custom.collect()).await
    }

    async fn headers(&self, provider: &Provider, api: Api, custom: Vec<(&str, &str)>) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        if let Some(key) = self.key(provider).await? {
            self.config.secrets.add(&key);
            match api {
                Api::Anthropic if !provider.auth_header => set(&mut headers, "x-api-key", &key)?,
                _ => set(&mut headers, "authorization", &format!("Bearer {}", key.trim()))?,
            }
        }
        for (name, configured) in custom {
            let value = self.config.env.resolve(configured).await?;
            self.config.secrets.add(&value);
            set(&mut headers, name, &value)?;
        }
        Ok(headers)
    }
}

pub(crate) fn set(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let header = HeaderName::try_from(name.trim()).with_context(|| format!("`{name}` is not a header's name"))?;
    let value = HeaderValue::try_from(value.trim())
        .with_context(|| format!("the value for the header `{name}` holds a line break or a control character"))?;
    headers.insert(header, value);
    Ok(())
}
