//! HTTP clients that honour proxies and extra CA files. They are built on first use, and kept for their connections.

use crate::{
    auth::set_header,
    fault::{Cause, Fault},
};
use anyhow::{Context, Result, bail, ensure};
use omp_core::{Config, env::Env};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
pub use reqwest;
use reqwest::{
    Certificate, Client, ClientBuilder, NoProxy, Proxy, RequestBuilder, Response, Url, header::HeaderMap,
    redirect::Policy,
};
use serde_json::Value;
use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

const USER_AGENT: &str = concat!("omp/", env!("CARGO_PKG_VERSION"));
const MAX_REDIRECTS: usize = 5;
pub(crate) const MAX_JSON_BYTES: usize = 64 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    tls: bool,
    proxy: Option<String>,
    /// Whether the user's client certificate is shown, which is meant for a gateway to Anthropic alone.
    identified: bool,
}

impl Route {
    fn to(env: &Env, provider: &str, url: &Url) -> Self {
        let proxy = proxy_for(env, provider, url);
        let tls = url.scheme() == "https" || proxy.is_some_and(|proxy| proxy.starts_with("https:"));
        let identified = tls && provider == "anthropic" && env.get("CLAUDE_CODE_CLIENT_CERT").is_some();
        Self { tls, proxy: proxy.map(str::to_owned), identified }
    }
}

#[derive(Default)]
pub struct Clients(Mutex<HashMap<Route, Client>>);

impl Clients {
    /// The client for `url`. It follows no redirect, which could carry a key to another host.
    pub fn get(&self, env: &Env, provider: &str, url: &str) -> Result<Client> {
        let url = Url::parse(url).with_context(|| format!("`{}` is not a URL", display(url)))?;
        let route = Route::to(env, provider, &url);
        let mut clients = self.0.lock();
        if !clients.contains_key(&route) {
            clients.insert(route.clone(), build(Client::builder(), env, &route)?);
        }
        Ok(clients[&route].clone())
    }
}

/// A client like those of [`Clients`] that finds the host of `url` at `addresses` and nowhere else.
pub fn pinned(env: &Env, url: &Url, addresses: &[SocketAddr]) -> Result<Client> {
    let builder = Client::builder().resolve_to_addrs(url.host_str().unwrap_or_default(), addresses);
    build(builder, env, &Route::to(env, "web", url))
}

fn variable<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.get(name).or_else(|| env.get(&name.to_lowercase()))
}

fn proxy_for<'a>(env: &'a Env, provider: &str, url: &Url) -> Option<&'a str> {
    let own = format!("PI_PROXY_{}", provider.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let by_scheme = if url.scheme() == "https" { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    [&own, "PI_PROXY", by_scheme, "ALL_PROXY"]
        .iter()
        .find_map(|name| variable(env, name))
        .filter(|_| !is_loopback(url.as_str()))
}

fn build(builder: ClientBuilder, env: &Env, route: &Route) -> Result<Client> {
    // An error means that it is installed already.
    #[allow(deprecated, reason = "the provider with post-quantum key exchange is a very large C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // With no idle timeout there is no timer to wake an idle process; a connection that the server closed is not reused.
    let mut builder = builder
        .user_agent(USER_AGENT)
        .redirect(Policy::none())
        .connect_timeout(Duration::from_secs(20))
        .pool_idle_timeout(None)
        .pool_max_idle_per_host(8)
        .no_proxy();
    if let Some(proxy) = &route.proxy {
        let through = Proxy::all(proxy).with_context(|| format!("`{}` is not a proxy's URL", display(proxy)))?;
        builder = builder.proxy(through.no_proxy(variable(env, "NO_PROXY").and_then(NoProxy::from_string)));
    }
    if route.identified {
        let pair = [pem(env, "CLAUDE_CODE_CLIENT_CERT")?, pem(env, "CLAUDE_CODE_CLIENT_KEY")?].join("\n");
        let identity = reqwest::Identity::from_pem(pair.as_bytes());
        builder = builder.identity(
            identity
                .context("CLAUDE_CODE_CLIENT_CERT and CLAUDE_CODE_CLIENT_KEY must hold a certificate and its key")?,
        );
    }
    // Reading the system's roots takes longer than all the rest of a run.
    builder = if route.tls {
        let extra = Certificate::from_pem_bundle(pem(env, "NODE_EXTRA_CA_CERTS")?.as_bytes());
        builder.tls_certs_merge(extra.context("NODE_EXTRA_CA_CERTS does not hold PEM certificates")?)
    } else {
        builder.tls_certs_only([])
    };
    builder.build().context("cannot set up an HTTP client")
}

/// The PEM text that a variable holds or names.
fn pem(env: &Env, name: &str) -> Result<String> {
    match env.get(name) {
        None => Ok(String::new()),
        Some(inline) if inline.contains("-----BEGIN") => Ok(inline.replace("\\n", "\n")),
        Some(path) => omp_core::fs::read_text(path.as_ref())?
            .with_context(|| format!("{name} names {path}, which does not exist")),
    }
}

pub(crate) fn has_no_path(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| url.path() == "/")
}

/// Text as one part of a path or query.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn is_loopback(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
}

/// The URL without the parts that may hold a secret.
pub fn display(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    match url.split_once("://") {
        Some((scheme, rest)) => {
            let host = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@').map_or(0, |at| at + 1);
            format!("{scheme}://{}", &rest[host..])
        }
        None => url.to_owned(),
    }
}

/// `path` below `base`, keeping the query of either.
pub(crate) fn join(base: &str, path: &str) -> String {
    let (base, query) = base.split_once('?').unwrap_or((base, ""));
    let separator = if query.is_empty() {
        ""
    } else if path.contains('?') {
        "&"
    } else {
        "?"
    };
    format!("{}{path}{separator}{query}", base.trim_end_matches('/'))
}

/// Sets a header that the user has configured. Its value is a secret, unless the header is plainly a public one.
pub fn set_configured_header(config: &Config, headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    const PUBLIC_ENDINGS: [&str; 6] = ["content-type", "user-agent", "referer", "x-title", "-version", "-beta"];
    let lower = name.trim().to_ascii_lowercase();
    if !lower.starts_with("accept") && !PUBLIC_ENDINGS.iter().any(|ending| lower.ends_with(ending)) {
        config.add_secret(value);
    }
    set_header(headers, name, value)
}

/// The successful answer at `url`, through redirects. It sends no key, and sets no time limit.
pub async fn download(env: &Env, provider: &str, url: &str) -> Result<Response> {
    let (clients, mut url) = (Clients::default(), Url::parse(url)?);
    for _ in 0..=MAX_REDIRECTS {
        let sent = clients.get(env, provider, url.as_str())?.get(url.clone()).send();
        let response = sent.await.map_err(reqwest::Error::without_url)?;
        let Some(location) = response.headers().get("location").filter(|_| response.status().is_redirection()) else {
            ensure!(response.status() == 200, "the server answered {}", response.status());
            return Ok(response);
        };
        let next = url.join(location.to_str()?)?;
        ensure!(url.scheme() == "http" || next.scheme() == "https", "it redirects from HTTPS to plain HTTP");
        url = next;
    }
    bail!("it redirects more than {MAX_REDIRECTS} times")
}

/// The body, or its first `limit` bytes and a little more.
pub async fn read_body(response: &mut Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Sends a request that is answered with JSON. Any other answer comes back as a JSON string.
pub async fn exchange(request: RequestBuilder, timeout: Duration) -> Result<(u16, Value)> {
    let mut response =
        request.header("accept", "application/json").timeout(timeout).send().await.map_err(Fault::of_transport)?;
    let body = read_body(&mut response, MAX_JSON_BYTES).await.map_err(Fault::of_transport)?;
    let parsed = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
    Ok((response.status().as_u16(), parsed))
}

/// [`exchange`], for when anything but success is an error.
pub async fn json(request: RequestBuilder, timeout: Duration) -> Result<Value> {
    match exchange(request, timeout).await? {
        (200..300, body) => Ok(body),
        (status, body) => Err(Fault::of_answer(status, &body).into()),
    }
}

/// Whether the error is one of the network or of an overloaded server.
pub(crate) fn is_passing(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Fault>()
        .is_some_and(|fault| matches!(fault.cause, Cause::Passing | Cause::Unreachable | Cause::RateLimit))
}
