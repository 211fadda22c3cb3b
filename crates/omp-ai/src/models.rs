//! The providers and models of one process.

use crate::{
    Model,
    auth::Keyring,
    catalog::{self, Fields, Provider, Reach},
    http,
};
use anyhow::{Context, Result};

use omp_core::{Config, ToolSpec, settings};
use parking_lot::Mutex;
use serde_json::Value;
use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, atomic::AtomicBool},
};

/// The tools of a request, and the same adapted.
pub(crate) type AdaptedTools = (Arc<[ToolSpec]>, Arc<[ToolSpec]>);

/// Shared by a session and its subagents.
pub struct Models {
    pub(crate) config: Arc<Config>,
    pub(crate) keyring: Keyring,
    clients: http::Clients,
    /// What `models.yml` and extensions define, by provider.
    custom: Mutex<Fields>,
    providers: Mutex<HashMap<String, Arc<Provider>>>,
    pub(crate) discovered: Mutex<HashMap<String, Vec<Fields>>>,
    pub(crate) tried_download: AtomicBool,
    pub(crate) downloading: tokio::sync::Mutex<()>,
    /// Why a provider's server could not be asked for its models, when it last was.
    pub(crate) unreachable: Mutex<HashMap<String, String>>,
    /// The providers that have answered a request.
    pub(crate) reached: Mutex<HashSet<String>>,
    /// By session and provider, the bytes of images that got through after a request was too large.
    pub(crate) image_budgets: Mutex<HashMap<(String, String), usize>>,
    /// For the providers that may have only so many requests open.
    pub(crate) places: Mutex<HashMap<String, Arc<tokio::sync::Semaphore>>>,
    pub(crate) last_tools: Mutex<Option<AdaptedTools>>,
}

impl Models {
    /// Reads `models.yml` and nothing else.
    pub fn new(config: Arc<Config>) -> Result<Self> {
        let (custom, file) = catalog::read_user_file(&config)?;
        let models = Self {
            keyring: Keyring::new(&config),
            config,
            tried_download: AtomicBool::new(false),
            downloading: Default::default(),
            clients: http::Clients::default(),
            custom: Mutex::default(),
            providers: Mutex::default(),
            discovered: Mutex::default(),
            unreachable: Mutex::default(),
            reached: Mutex::default(),
            image_budgets: Mutex::default(),
            places: Mutex::default(),
            last_tools: Mutex::default(),
        };
        for (name, definition) in custom {
            models.define(&name, definition).with_context(|| format!("{file}: the provider `{name}` is not valid"))?;
        }
        Ok(models)
    }

    /// Adds a provider, or changes one. `definition` has the shape of a provider in `models.yml`.
    pub fn register_provider(&self, name: &str, definition: Value) -> Result<()> {
        let mut merged = catalog::fields(self.custom.lock().get(name).cloned().unwrap_or_default());
        catalog::merge(&mut merged, definition.as_object().context("a provider's definition is an object")?);
        let provider = Provider::new(name, Some(&merged.clone().into()), &self.config.env);
        let checked = provider
            .and_then(|provider| provider.entries().iter().try_for_each(|entry| provider.model(entry).map(drop)));
        checked
            .and_then(|()| self.define(name, merged.into()))
            .with_context(|| format!("the provider `{name}` is not valid"))
    }

    fn define(&self, name: &str, definition: Value) -> Result<()> {
        let provider = Provider::new(name, Some(&definition), &self.config.env)?;
        // A key that is written out in the file is masked even if it is never used.
        let written =
            provider.api_key.iter().filter(|key| !key.starts_with('!') && key.chars().any(char::is_lowercase));
        written.for_each(|key| self.config.add_secret(key));
        self.providers.lock().insert(name.to_owned(), provider.into());
        self.discovered.lock().remove(name);
        self.custom.lock().insert(name.to_owned(), definition);
        Ok(())
    }

    /// The models of the providers that have credentials or need none.
    pub async fn usable(&self) -> Vec<Arc<Model>> {
        let providers = self.usable_providers().await.unwrap_or_else(|error| {
            self.config.warn(format!("{error:#}"));
            self.providers()
                .into_iter()
                .filter(|provider| !provider.needs_key() || !provider.api_key.is_empty())
                .collect()
        });
        self.models_of(&providers, Reach::Server).await
    }

    /// Every known model, the usable ones first.
    pub async fn all(&self) -> Vec<Arc<Model>> {
        let (usable, mut others) = (self.usable().await, self.providers());
        others.retain(|other| !usable.iter().any(|model| model.provider == other.id));
        [usable, self.models_of(&others, Reach::Disk).await].concat()
    }

    /// Why the lists of some usable providers could not be had, one to a line.
    pub fn listing_problems(&self) -> String {
        self.why_unlisted(&self.providers().into_iter().filter(|provider| !provider.is_unasked()).collect::<Vec<_>>())
    }

    /// An HTTP client for `url` that honours the user's proxies and CA files.
    pub fn client(&self, provider: &str, url: &str) -> Result<reqwest::Client> {
        self.clients.get(&self.config.env, provider, url)
    }

    /// The names of all providers, disabled ones too, in order of preference.
    fn provider_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.custom.lock().keys().cloned().collect();
        let builtin: Vec<_> = catalog::builtin().iter().map(|(name, _)| (*name).to_owned()).collect();
        names.extend(builtin.into_iter().filter(|name| !self.custom.lock().contains_key(name)));
        let order = self.config.settings.get(&settings::MODEL_PROVIDER_ORDER);
        names.sort_by_key(|name| order.iter().position(|preferred| preferred == name).unwrap_or(usize::MAX));
        names
    }

    pub(crate) fn provider(&self, name: &str) -> Option<Arc<Provider>> {
        let mut providers = self.providers.lock();
        let known =
            providers.get(name).or_else(|| providers.values().find(|known| known.id.eq_ignore_ascii_case(name)));
        if let Some(provider) = known {
            return Some(provider.clone());
        }
        let (id, _) = catalog::builtin().iter().find(|(id, _)| id.eq_ignore_ascii_case(name))?;
        let provider = Arc::new(Provider::new(id, None, &self.config.env).expect("a built-in provider is valid"));
        providers.insert((*id).to_owned(), provider.clone());
        Some(provider)
    }

    /// The providers that are not disabled, in order of preference.
    pub(crate) fn providers(&self) -> Vec<Arc<Provider>> {
        let disabled = self.disabled_providers();
        let names = self.provider_names().into_iter().filter(|name| !disabled.contains(&name.to_lowercase()));
        names.filter_map(|name| self.provider(&name)).collect()
    }

    pub(crate) async fn usable_providers(&self) -> Result<Vec<Arc<Provider>>> {
        let mut usable = Vec::new();
        for provider in self.providers() {
            if self.has_credentials(&provider).await? {
                usable.push(provider);
            }
        }
        Ok(usable)
    }

    pub(crate) fn disabled_providers(&self) -> Vec<String> {
        let names = self.in_this_folder(self.config.settings.get(&settings::DISABLED_PROVIDERS));
        names.iter().map(|name| name.to_lowercase()).collect()
    }

    /// The patterns of `enabledModels` that hold in the working folder.
    pub fn enabled_patterns(&self) -> Vec<String> {
        self.in_this_folder(self.config.settings.get(&settings::ENABLED_MODELS))
    }

    /// A list's plain entries, and the values of those whose `path` holds the working folder.
    fn in_this_folder(&self, entries: Vec<Value>) -> Vec<String> {
        let strings = |entry: &Value, keys: &[&str]| -> Vec<String> {
            let values = keys
                .iter()
                .flat_map(|key| entry[key].as_array().map_or(std::slice::from_ref(&entry[key]), Vec::as_slice));
            values.filter_map(|value| Some(value.as_str()?.trim().to_owned())).collect()
        };
        let Config { paths, cwd, .. } = &*self.config;
        let holds_cwd = |path: &String| {
            omp_core::fs::real_path(cwd).starts_with(omp_core::fs::real_path(&paths.resolve(cwd, path)))
        };
        let values = entries.iter().flat_map(|entry| match entry.as_str() {
            Some(value) => vec![value.trim().to_owned()],
            None if strings(entry, &["path", "paths", "pathPrefix", "pathPrefixes"]).iter().any(holds_cwd) => {
                strings(entry, &["models", "providers", "values", "items"])
            }
            None => Vec::new(),
        });
        values.collect()
    }
}
