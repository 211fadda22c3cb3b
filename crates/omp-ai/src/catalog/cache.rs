//! Lists of models kept on disk, one file for each provider, so that a start reads only the one it uses.

use super::{Fields, Provider, fields, table};
use crate::{Models, http};
use anyhow::{Context, Result};
use omp_core::{fs, id::sha256_hex, settings};
use serde_json::{Value, json, value::RawValue};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::atomic::Ordering,
    time::Duration,
};

const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(20);
const STAMP: &str = "refreshed";

/// A cache that is missing or broken holds nothing.
pub fn read(file: &Path) -> Vec<Fields> {
    std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn write(file: &Path, entries: &[Fields]) -> Result<()> {
    fs::write_private(file, &serde_json::to_vec(entries)?)
}

pub fn is_fresh(file: &Path) -> bool {
    file.metadata().and_then(|about| about.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|age| age < FRESH_FOR))
}

impl Models {
    fn catalog_dir(&self) -> PathBuf {
        self.config.paths.cache.join("catalog")
    }

    /// Where the provider's list is kept. What a server on this machine lists changes too often to keep.
    pub(crate) fn cache_file(&self, provider: &Provider) -> Option<PathBuf> {
        let url = provider.base_url.as_deref()?;
        let name = match &provider.discovery {
            Some(_) if provider.local || http::is_loopback(url) => return None,
            Some(_) => format!("server-{}", &sha256_hex(format!("{} {url}", provider.id).as_bytes())[..16]),
            None => provider.catalog.clone()?,
        };
        Some(self.catalog_dir().join(name + ".json"))
    }

    /// Downloads the shared catalog now, forgets what servers listed, and returns how many models it holds for us.
    pub async fn refresh_catalog(&self) -> Result<usize> {
        self.forget_listings();
        self.download()?.await
    }

    /// The download, if it is allowed, is due, and has not been tried by this process.
    pub(crate) fn due_download(&self) -> Option<impl Future<Output = Result<usize>> + use<>> {
        let is_due = !self.tried_download.swap(true, Ordering::Relaxed)
            && self.config.settings.get(&settings::CATALOG_REFRESH)
            && !is_fresh(&self.catalog_dir().join(STAMP));
        is_due.then(|| self.download().ok())?
    }

    fn download(&self) -> Result<impl Future<Output = Result<usize>> + use<>> {
        let url = self.config.settings.get(&settings::CATALOG_URL);
        let request = self.client("catalog", &url)?.get(&url).timeout(DOWNLOAD_TIMEOUT);
        let names = super::builtin().iter().filter_map(|(name, _)| self.provider(name)?.catalog.clone());
        let (names, dir): (Vec<_>, _) = (names.collect(), self.catalog_dir());
        let download = async move {
            let mut response = request.send().await?.error_for_status()?;
            let body = http::read_body(&mut response, http::MAX_JSON_BYTES).await?;
            tokio::task::spawn_blocking(move || store(&body, &names, &dir)).await?
        };
        Ok(
            async move {
                download.await.with_context(|| format!("cannot refresh the catalog from {}", http::display(&url)))
            },
        )
    }
}

/// Splits models.dev's `api.json`. Only facts are taken from it: never a URL, a header or a new provider.
fn store(body: &[u8], names: &[String], dir: &Path) -> Result<usize> {
    let mut providers: HashMap<String, &RawValue> = serde_json::from_slice(body).context("it is not a catalog")?;
    let mut total = 0;
    for name in names {
        let Some(listed) = providers.remove(name) else { continue };
        let listed: Value = serde_json::from_str(listed.get())?;
        let models = listed["models"].as_object().into_iter().flatten();
        let entries: Vec<_> = models.filter_map(|(id, model)| entry(id, model)).collect();
        total += entries.len();
        write(&dir.join(format!("{name}.json")), &entries)?;
    }
    fs::write_private(&dir.join(STAMP), b"")?;
    Ok(total)
}

fn entry(id: &str, model: &Value) -> Option<Fields> {
    let size = |name: &str| model["limit"][name].as_u64().filter(|size| *size > 0);
    let price = |name: &str| model["cost"][name].as_f64().unwrap_or_default();
    let sees = model["modalities"]["input"].as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "image"));
    (model["tool_call"] != false && model["status"] != "deprecated" && super::is_printable(id)).then(|| {
        fields(json!({
            "id": id, "name": model["name"].as_str().filter(|name| super::is_printable(name)), "reasoning": model["reasoning"].as_bool(),
            "input": table::input(sees), "contextWindow": size("input").or(size("context")), "maxTokens": size("output"),
            "cost": {"input": price("input"), "output": price("output"), "cacheRead": price("cache_read"), "cacheWrite": price("cache_write")},
        }))
    })
}
