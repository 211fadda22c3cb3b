//! A provider's models, from as near as will do.

use super::{Fields, Provider, cache, fields, id_of, table};
use crate::{Model, Models};
use futures_util::future::join_all;
use serde_json::json;
use std::{collections::HashSet, sync::Arc};

/// How far to look. Each reach includes the nearer ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// `models.yml` and the built-in table.
    Memory,
    Disk,
    /// The provider's own server.
    Server,
    /// The shared catalog, if a refresh is due.
    Catalog,
}

impl Reach {
    pub const ALL: [Self; 4] = [Self::Memory, Self::Disk, Self::Server, Self::Catalog];
}

impl Models {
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
        if reach >= Reach::Disk {
            entries.extend(self.listed(provider, reach).await);
        }
        // What a list says of the default model is better than nothing known, so such a one waits for the disk.
        let default = provider.default_model.iter().filter(|id| reach >= Reach::Disk || table::knows(id));
        entries.extend(default.map(|id| fields(json!({"id": id}))));
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert(id_of(entry).to_owned()));
        entries
    }

    /// A server that answered is asked once. One that did not is asked again, since it may have been started since.
    async fn listed(&self, provider: &Provider, reach: Reach) -> Vec<Fields> {
        if let Some(entries) = self.discovered.lock().get(&provider.id) {
            return entries.clone();
        }
        let file = self.cache_file(provider);
        match &provider.discovery {
            Some(discovery) if reach >= Reach::Server && !file.as_deref().is_some_and(cache::is_fresh) => {
                match self.discover(provider, discovery).await {
                    Ok(entries) if entries.is_empty() => return entries,
                    Ok(entries) => {
                        // A list that cannot be kept is only asked for again.
                        let _ = file.map(|file| cache::write(&file, &entries));
                        self.unreachable.lock().remove(&provider.id);
                        self.discovered.lock().insert(provider.id.clone(), entries.clone());
                        return entries;
                    }
                    Err(error) => drop(self.unreachable.lock().insert(provider.id.clone(), format!("{error:#}"))),
                }
            }
            None if reach == Reach::Catalog && file.is_some() => {
                // Whoever comes second waits for the first one's download.
                let _turn = self.downloading.lock().await;
                if let Some(download) = self.due_download()
                    && let Err(error) = download.await
                {
                    self.unreachable.lock().insert(provider.id.clone(), format!("{error:#}"));
                }
            }
            _ => {}
        }
        file.as_deref().map(cache::read).unwrap_or_default()
    }

    pub(crate) fn forget_listings(&self) {
        self.discovered.lock().clear();
        for provider in self.providers().iter().filter(|provider| provider.discovery.is_some()) {
            // It is aged, not removed, so that it still serves if the server is away.
            let file = self.cache_file(provider).and_then(|file| std::fs::File::options().write(true).open(file).ok());
            let _ = file.map(|file| file.set_modified(std::time::UNIX_EPOCH));
        }
    }

    /// Lines that say which of the providers' lists could not be had, and why.
    pub(crate) fn why_unlisted(&self, providers: &[Arc<Provider>]) -> String {
        let unreachable = self.unreachable.lock();
        let reasons = providers.iter().filter_map(|provider| unreachable.get_key_value(&provider.id));
        reasons.map(|(name, reason)| format!("\nThe models of {name} could not be listed: {reason}")).collect()
    }
}
