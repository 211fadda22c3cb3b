//! `http://` and `https://` for `read`.

use crate::{
    address::Zone,
    fetch::{self, Download},
    html,
};
use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use encoding_rs::Encoding;
use omp_ai::http;
use omp_core::{
    Config, Content,
    resource::{Resource, Scheme},
    text,
};
use omp_tools::image;
use parking_lot::Mutex;
use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};
use url::Url;

const FRESH_FOR: Duration = Duration::from_secs(300);
const CACHE_BYTES: usize = 16 << 20;
const CACHE_PAGES: usize = 32;

/// A URL, and whether it is wanted raw.
type Key = (Url, bool);

/// Recent pages, oldest first, so that reading on in one does not fetch it again.
#[derive(Default)]
struct Cache(VecDeque<(Key, Instant, String)>);

impl Cache {
    fn get(&mut self, key: &Key, now: Instant) -> Option<String> {
        self.0.retain(|(_, stored, _)| now.duration_since(*stored) < FRESH_FOR);
        self.0.iter().find(|(known, ..)| known == key).map(|(.., text)| text.clone())
    }

    fn put(&mut self, key: Key, text: String, now: Instant) {
        self.0.push_back((key, now, text));
        while self.0.len() > CACHE_PAGES || self.0.iter().map(|(.., text)| text.len()).sum::<usize>() > CACHE_BYTES {
            self.0.pop_front();
        }
    }
}

pub struct Pages {
    config: Arc<Config>,
    cache: Mutex<Cache>,
}

impl Pages {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, cache: Mutex::default() }
    }

    async fn get(&self, address: &str, raw: bool) -> Result<Resource> {
        // The gate has put real secrets back into the arguments, and a read needs no approval.
        ensure!(
            self.config.secrets.mask(address) == address,
            "The address holds a secret. Use curl in bash if it must be sent."
        );
        let mut url =
            Url::parse(address.trim()).with_context(|| format!("`{}` is not a URL", http::display(address)))?;
        url.set_fragment(None);
        let key = (url.clone(), raw);
        let cached = self.cache.lock().get(&key, Instant::now());
        if let Some(text) = cached {
            return Ok(Resource::Text(text));
        }
        let cannot_read = || format!("Cannot read {}", http::display(address));
        let accept = if raw { "*/*" } else { "text/markdown, text/html;q=0.9, */*;q=0.8" };
        let download = fetch::download(&self.config.env, url, accept).await.with_context(cannot_read)?;
        // A local server is usually the one that is being worked on.
        let is_public = download.zone == Zone::Public;
        let resource = tokio::task::spawn_blocking(move || present(download, raw)).await?.with_context(cannot_read)?;
        if is_public && let Resource::Text(text) = &resource {
            self.cache.lock().put(key, text.clone(), Instant::now());
        }
        Ok(resource)
    }
}

#[async_trait]
impl Scheme for Pages {
    async fn read(&self, url: &str) -> Result<Resource> {
        self.get(url, false).await
    }

    async fn read_raw(&self, url: &str) -> Result<Resource> {
        self.get(url, true).await
    }
}

fn present(download: Download, raw: bool) -> Result<Resource> {
    if let Some(status) = &download.failure {
        let said = as_text(&download, raw).unwrap_or_default();
        bail!("the server answered {status}. {}", text::one_line(&said, 500));
    }
    if image::is_image(&download.body) {
        let caption = Content::text(format!("Image {}", http::display(download.url.as_str())));
        return Ok(Resource::Blocks(vec![caption, image::to_content(download.body)?]));
    }
    as_text(&download, raw).map(Resource::Text)
}

fn as_text(download: &Download, raw: bool) -> Result<String> {
    let Download { url, content_type, body, .. } = download;
    if body.starts_with(b"%PDF-") {
        return omp_documents::pdf_to_markdown(body);
    }
    if text::is_binary(body) {
        bail!("it is a binary file of {} bytes ({content_type}); download it with curl", body.len());
    }
    let label = content_type.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="));
    let declared = label.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
    let source = declared.map_or_else(|| text::decode(body), |encoding| encoding.decode(body).0);
    if !raw && content_type.contains("html") {
        return html::to_markdown(&source, url);
    }
    if !raw
        && content_type.contains("json")
        && let Ok(value) = serde_json::from_str::<serde_json::Value>(&source)
    {
        return Ok(format!("{value:#}"));
    }
    Ok(text::unix_newlines(&source).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_forgets_what_is_old_or_crowded_out() {
        let key = |page: usize| (Url::parse(&format!("https://example.com/{page}")).unwrap(), false);
        let (mut cache, now) = (Cache::default(), Instant::now());
        (0..=CACHE_PAGES).for_each(|page| cache.put(key(page), page.to_string(), now));
        assert_eq!((cache.get(&key(0), now), cache.get(&key(1), now)), (None, Some("1".to_owned())));
        assert_eq!(cache.get(&key(1), now + FRESH_FOR), None);
    }
}
