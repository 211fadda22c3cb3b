//! Which credential a request carries.

mod access;
mod aws;
mod broker;
pub mod callback;
mod credential;
mod database;
mod google;
pub mod listener;
mod login;
mod oauth;
mod store;

pub use access::{Access, set_header};
pub use credential::{Credential, Stored, Tokens};
pub use login::LoginChoice;
pub use oauth::Oauth;

use crate::{Models, catalog::Provider};
use anyhow::{Context, Result, anyhow};
use omp_core::{Config, id::now_ms};
use parking_lot::Mutex;
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

/// A token is renewed when it has this many milliseconds left.
const RENEWAL_MARGIN: i64 = 60_000;

pub struct Keyring {
    /// Keys for this process alone, by provider.
    given: Mutex<HashMap<String, String>>,
    database: database::Database,
    /// The stored credentials, and until when that list is used.
    stored: tokio::sync::Mutex<Option<(Arc<Vec<Stored>>, Instant)>>,
    /// Until when a source is asked last, by provider and the source's name.
    resting: Mutex<HashMap<(String, String), i64>>,
    /// The providers whose unusable logins the user has been told of.
    warned: Mutex<HashSet<String>>,
    aws: aws::Cache,
    google: google::Cache,
}

impl Keyring {
    pub fn new(config: &Config) -> Self {
        Self {
            given: Mutex::default(),
            database: database::Database::at(config.paths.data.join("agent.db")),
            stored: Default::default(),
            resting: Mutex::default(),
            warned: Mutex::default(),
            aws: Default::default(),
            google: Default::default(),
        }
    }
}

/// Where a key comes from.
#[derive(Clone)]
pub enum Source {
    Given(String),
    /// The place of an `apiKey` in `models.yml`, and its value.
    Configured(usize, String),
    Variable(String),
    Stored(Stored),
}

impl Source {
    /// Tells sources apart, and holds no secret.
    pub fn name(&self) -> String {
        match self {
            Self::Given(_) => "--api-key".to_owned(),
            Self::Configured(0, _) => "apiKey in models.yml".to_owned(),
            Self::Configured(at, _) => format!("apiKey {} in models.yml", at + 1),
            Self::Variable(name) => name.clone(),
            Self::Stored(row) => format!("stored credential {}", row.id),
        }
    }
}

impl Models {
    /// Uses `key` for the provider in this process, over every other credential.
    pub fn set_api_key(&self, provider: &str, key: &str) {
        self.config.add_secret(key);
        self.keyring.given.lock().insert(provider.to_lowercase(), key.trim().to_owned());
    }

    /// The key or token that the next request to the provider would carry.
    pub async fn token(&self, provider: &str) -> Result<String> {
        self.token_of(provider, None, false).await
    }

    /// [`Self::token`], or that of the provider's stored credential at the place `account`. `renew` forces a refresh.
    pub async fn token_of(&self, provider: &str, account: Option<usize>, renew: bool) -> Result<String> {
        let provider = self.enabled_provider(provider)?;
        let source = match account {
            None => self.sources(&provider).await?.into_iter().next(),
            Some(place) => {
                let row = self.stored().await?.iter().filter(|row| row.provider == provider.id).nth(place).cloned();
                Some(Source::Stored(
                    row.with_context(|| format!("{} has no stored credential {}", provider.id, place + 1))?,
                ))
            }
        };
        match source {
            Some(Source::Stored(row)) if renew && row.credential.tokens().is_some() => {
                Ok(self.refresh(&row).await?.access)
            }
            Some(source) => Ok(self.credential(&source).await?.secret().to_owned()),
            None => Err(self.no_credentials(&provider).await),
        }
    }

    /// The key that each provider has in a variable.
    pub fn keys_in_environment(&self) -> Vec<(String, Credential)> {
        let key_of = |provider: Arc<Provider>| {
            let key = provider.env.iter().find_map(|name| self.config.env.get(name))?.to_owned();
            Some((provider.id.clone(), Credential::ApiKey { key, source: None }))
        };
        self.providers().into_iter().filter_map(key_of).collect()
    }

    /// The provider's sources in the order in which they are tried. Those that rest come last.
    async fn sources(&self, provider: &Provider) -> Result<Vec<Source>> {
        let given = self.keyring.given.lock().get(&provider.id.to_lowercase()).cloned();
        let mut sources: Vec<_> = match given {
            Some(key) => vec![Source::Given(key)],
            None if !provider.api_key.is_empty() => {
                provider.api_key.iter().enumerate().map(|(at, value)| Source::Configured(at, value.clone())).collect()
            }
            None if provider.is_keyless() => Vec::new(),
            None => {
                // A server that needs no key must not fail with the store.
                let stored = self
                    .stored()
                    .await
                    .or_else(|error| if provider.local { Ok(Arc::default()) } else { Err(error) })?;
                let rows = stored.iter().filter(|row| row.provider == provider.id && !provider.bars(&row.credential));
                let variables = provider.env.iter().filter(|name| self.config.env.get(name).is_some());
                rows.cloned().map(Source::Stored).chain(variables.cloned().map(Source::Variable)).collect()
            }
        };
        sources.sort_by_cached_key(|source| {
            let rank = match source {
                Source::Stored(Stored { credential: Credential::Oauth(_), .. }) => 0,
                Source::Stored(Stored { credential: Credential::ApiKey { source: None, .. }, .. }) => 3,
                Source::Stored(_) => 1,
                _ => 2,
            };
            (self.rests_until(provider, source), rank)
        });
        Ok(sources)
    }

    fn rests_until(&self, provider: &Provider, source: &Source) -> Option<i64> {
        let here = self.keyring.resting.lock().get(&(provider.id.clone(), source.name())).copied();
        let blocks = if let Source::Stored(row) = source { &row.blocks[..] } else { &[] };
        blocks.iter().map(|block| block.blocked_until_ms).chain(here).max().filter(|until| *until > now_ms())
    }

    /// What the source holds now: a command is run, and a login that is about to expire is renewed.
    pub(crate) async fn credential(&self, source: &Source) -> Result<Credential> {
        let key = match source {
            Source::Given(key) => key.clone(),
            Source::Configured(_, value) => self.config.env.resolve(value).await?,
            Source::Variable(name) => self.config.env.get(name).unwrap_or_default().to_owned(),
            Source::Stored(row) => match &row.credential {
                Credential::Oauth(tokens) if tokens.expires_within(RENEWAL_MARGIN) => {
                    let renewed = self
                        .refresh(row)
                        .await
                        .or_else(|error| if tokens.expires_within(0) { Err(error) } else { Ok(tokens.clone()) });
                    return renewed.map(Credential::Oauth);
                }
                credential => return Ok(credential.clone()),
            },
        };
        self.config.add_secret(&key);
        Ok(Credential::ApiKey { key: key.trim().to_owned(), source: None })
    }

    /// Whether the user has set the provider up.
    pub(crate) async fn has_credentials(&self, provider: &Provider) -> Result<bool> {
        Ok(!provider.needs_key() || !self.sources(provider).await?.is_empty() || self.has_cloud_identity(provider))
    }

    /// Fails, saying what to do, if a request could not even be tried.
    pub(crate) async fn require_credentials(&self, provider: &Provider) -> Result<()> {
        match provider.cloud().is_some() || self.has_credentials(provider).await? {
            true => Ok(()),
            false => Err(self.no_credentials(provider).await),
        }
    }

    async fn no_credentials(&self, provider: &Provider) -> anyhow::Error {
        let set =
            provider.env.first().map_or("give it an `apiKey` in models.yml".to_owned(), |name| format!("set {name}"));
        let barred = self.barred_login(provider).await.map(|why| format!(". {why}")).unwrap_or_default();
        anyhow!("there is no key for {0}: run `omp login {0}`, or {set}{barred}", provider.id)
    }

    /// Says so if the user has a login that would work only if omp posed as the provider's own client.
    pub(crate) async fn barred_login(&self, provider: &Provider) -> Option<String> {
        provider.own_client_only.as_ref()?;
        let stored = self.stored().await.unwrap_or_default();
        let has_one = stored.iter().any(|row| row.provider == provider.id && provider.bars(&row.credential))
            || provider.login_env.iter().any(|name| self.config.env.get(name).is_some());
        has_one.then(|| provider.why_barred())
    }

    /// After a refusal: gets the source's key anew, and returns whether it is another one now.
    pub(crate) async fn renew(&self, access: &Access) -> bool {
        let renewed = match &access.source {
            Some(Source::Stored(row)) if row.credential.tokens().is_some() => return self.refresh(row).await.is_ok(),
            Some(source @ Source::Configured(_, value)) if value.starts_with('!') => {
                self.config.env.forget_commands();
                self.credential(source).await.ok()
            }
            _ => None,
        };
        renewed.is_some_and(|renewed| Some(renewed) != access.credential)
    }

    /// Puts the source last for a while, and returns whether another one is ready.
    pub(crate) async fn rotate(&self, provider: &str, source: &Source, rest: Duration, is_spent: bool) -> bool {
        let Some(provider) = self.provider(provider) else { return false };
        let until = now_ms() + rest.as_millis() as i64;
        self.keyring.resting.lock().insert((provider.id.clone(), source.name()), until);
        if let Source::Stored(row) = source
            && is_spent
        {
            // At worst other processes find out for themselves.
            let _ = self.block(row, until).await;
        }
        let next = self.sources(&provider).await.unwrap_or_default().into_iter().next();
        next.is_some_and(|next| next.name() != source.name() && self.rests_until(&provider, &next).is_none())
    }
}
