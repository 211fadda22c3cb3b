//! The providers and models of one process.

use crate::{
    Model,
    auth::Keyring,
    catalog::{self, Fields, Provider, id_of},
    http,
};
use anyhow::{Context, Result};
use futures_util::future::join_all;
use omp_core::{Config, ToolSpec, settings};
use parking_lot::Mutex;
use serde_json::Value;
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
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
    discovered: Mutex<HashMap<String, Vec<Fields>>>,
    /// Why a provider's server could not be asked for its models, when it last was.
    pub(crate) unreachable: Mutex<HashMap<String, String>>,
    /// The providers that have answered a request.
    pub(crate) reached: Mutex<HashSet<String>>,
    pub(crate) last_tools: Mutex<Option<AdaptedTools>>,
}

/// How far to look for a provider's models.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// `models.yml` and the built-in table.
    Memory,
    /// Its server too.
    Network,
}

impl Reach {
    pub const ALL: [Self; 2] = [Self::Memory, Self::Network];
}

impl Models {
    /// Reads `models.yml` and nothing else.
    pub fn new(config: Arc<Config>) -> Result<Self> {
        let (custom, file) = catalog::read_user_file(&config)?;
        let models = Self {
            config,
            keyring: Keyring::default(),
            clients: http::Clients::default(),
            custom: Mutex::default(),
            providers: Mutex::default(),
            discovered: Mutex::default(),
            unreachable: Mutex::default(),
            reached: Mutex::default(),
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
        written.for_each(|key| self.config.secrets.add(key));
        self.providers.lock().insert(name.to_owned(), provider.into());
        self.discovered.lock().remove(name);
        self.custom.lock().insert(name.to_owned(), definition);
        Ok(())
    }

    /// The models of the providers that have credentials or need none.
    pub async fn usable(&self) -> Vec<Arc<Model>> {
        self.models_of(&self.usable_providers().await, Reach::Network).await
    }

    /// Every known model, the usable ones first.
    pub async fn all(&self) -> Vec<Arc<Model>> {
        let (usable, mut others) = (self.usable_providers().await, self.providers());
        others.retain(|other| !usable.iter().any(|provider| provider.id == other.id));
        [self.models_of(&usable, Reach::Network).await, self.models_of(&others, Reach::Memory).await].concat()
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

    pub(crate) async fn usable_providers(&self) -> Vec<Arc<Provider>> {
        let mut usable = Vec::new();
        for provider in self.providers() {
            if self.has_credentials(&provider).await {
                usable.push(provider);
            }
        }
        usable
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

    pub(crate) async fn models_of(&self, providers: &[Arc<Provider>], reach: Reach) -> Vec<Arc<Model>> {
        let lists = providers.iter().map(async |provider| {
            let built = self.entries(provider, reach).await.into_iter().map(|entry| provider.model(&entry));
            let warn = |error| self.config.warn(format!("{}: {error:#}", provider.id));
            built.filter_map(|model| model.map_err(warn).ok()).map(Arc::new).collect::<Vec<_>>()
        });
        join_all(lists).await.concat()
    }

    /// The provider's models in the shape of `models.yml`, each id once.
    pub(crate) async fn entries(&self, provider: &Provider, reach: Reach) -> Vec<Fields> {
        let mut entries = provider.entries();
        if reach == Reach::Network {
            entries.extend(self.discovered(provider).await);
        }
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert(id_of(entry).to_owned()));
        entries
    }

    /// A server that answered is asked once. One that did not is asked again, since it may have been started since.
    async fn discovered(&self, provider: &Provider) -> Vec<Fields> {
        let Some(discovery) = &provider.discovery else { return Vec::new() };
        if let Some(entries) = self.discovered.lock().get(&provider.id) {
            return entries.clone();
        }
        match self.discover(provider, discovery).await {
            Ok(entries) => {
                self.unreachable.lock().remove(&provider.id);
                self.discovered.lock().insert(provider.id.clone(), entries.clone());
                entries
            }
            Err(error) => {
                self.unreachable.lock().insert(provider.id.clone(), format!("{error:#}"));
                Vec::new()
            }
        }
    }
}
