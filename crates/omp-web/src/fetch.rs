//! One download, within limits of size, time and redirects.

use crate::address::{self, Zone};
use anyhow::{Context, Result, bail, ensure};
use omp_ai::http::{self, reqwest::Response};
use omp_core::env::Env;
use std::{io, net::SocketAddr, time::Duration};
use url::Url;

const MAX_BYTES: usize = 20 << 20;
const MAX_REDIRECTS: usize = 10;
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Download {
    /// Where the redirects ended.
    pub url: Url,
    pub zone: Zone,
    /// The status line, if it is not one of success.
    pub failure: Option<String>,
    /// In lower case, with its parameters.
    pub content_type: String,
    pub body: Vec<u8>,
}

pub async fn download(env: &Env, url: Url, accept: &str) -> Result<Download> {
    let finished = tokio::time::timeout(TIMEOUT, follow(env, url, accept)).await;
    finished.ok().with_context(|| format!("it did not arrive in {} s", TIMEOUT.as_secs()))?
}

async fn follow(env: &Env, mut url: Url, accept: &str) -> Result<Download> {
    let mut from = None;
    for _ in 0..=MAX_REDIRECTS {
        let found = resolve(&url).await;
        // A name that only a proxy can resolve has no address here, and so no way past the proxy.
        let addresses = found.as_deref().unwrap_or_default();
        let zone = address::admit(from, addresses)
            .with_context(|| format!("its redirect to {} is refused", http::display(url.as_str())))?;
        let client = http::pinned(env, &url, addresses)?;
        let sent = client.get(url.clone()).header("accept", accept).send().await;
        let response = match (sent, found) {
            (Ok(response), _) => response,
            (Err(_), Err(error)) => bail!("{} was not found: {error}", url.host_str().unwrap_or_default()),
            (Err(error), Ok(_)) => return Err(error.without_url().into()),
        };
        let Some(location) = header(&response, "location").filter(|_| response.status().is_redirection()) else {
            return receive(response, url, zone).await;
        };
        url = url.join(&location).context("it redirects to something that is not a URL")?;
        ensure!(["http", "https"].contains(&url.scheme()), "it redirects to a {}: address", url.scheme());
        from = Some(zone);
    }
    bail!("it redirects more than {MAX_REDIRECTS} times")
}

async fn resolve(url: &Url) -> io::Result<Vec<SocketAddr>> {
    let url = url.clone();
    tokio::task::spawn_blocking(move || url.socket_addrs(|| None)).await?
}

fn header(response: &Response, name: &str) -> Option<String> {
    response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

async fn receive(mut response: Response, url: Url, zone: Zone) -> Result<Download> {
    let too_big = || format!("it is larger than {} MiB; download it with curl", MAX_BYTES >> 20);
    ensure!(response.content_length().unwrap_or(0) <= MAX_BYTES as u64, too_big());
    let body = http::read_body(&mut response, MAX_BYTES).await.map_err(|error| error.without_url())?;
    ensure!(body.len() <= MAX_BYTES, too_big());
    let failure = (!response.status().is_success()).then(|| response.status().to_string());
    let content_type = header(&response, "content-type").unwrap_or_default().to_ascii_lowercase();
    Ok(Download { url, zone, failure, content_type, body })
}
