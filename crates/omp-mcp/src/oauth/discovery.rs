//! Finds a server's authorization server and its endpoints (RFC 9728, RFC 8414).

use super::TIMEOUT;
use crate::Host;
use anyhow::{Result, ensure};
use omp_ai::http::{self, reqwest::Url};
use omp_core::json::items;
use serde_json::{Value, json};

pub struct Authority {
    /// The authorization server's metadata.
    pub metadata: Value,
    /// What tokens are asked for.
    pub resource: String,
    pub scopes: Vec<String>,
}

/// A parameter of a `WWW-Authenticate` header.
pub fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let key = format!("{name}=");
    let (at, _) = challenge.match_indices(&key).find(|(at, _)| challenge[..*at].ends_with([' ', ',']))?;
    let value = &challenge[at + key.len()..];
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split([',', ' ']).next(),
    }
}

/// An address that `server` has named. Credentials travel in the clear only where the server's own traffic does.
pub fn checked(server: &Url, address: &str) -> Result<Url> {
    let url = Url::parse(address)?;
    let is_near =
        url.host_str() == server.host_str() || (http::is_loopback(address) && http::is_loopback(server.as_str()));
    let may_be_plain = url.scheme() == "http" && server.scheme() == "http" && is_near;
    ensure!(
        url.scheme() == "https" || may_be_plain,
        "the login would use {}, which is not https",
        http::display(address)
    );
    Ok(url)
}

/// The first of these documents that exists and has the field `key`.
async fn first(host: &Host, server: &Url, addresses: Vec<String>, key: &str) -> Result<Option<Value>> {
    for address in addresses {
        let request = host.http(&address)?.get(checked(server, &address)?);
        let (status, document) = http::exchange(request, TIMEOUT).await?;
        if status == 200 && !document[key].is_null() {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

fn origin_and_path(url: &Url) -> (String, &str) {
    (url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

fn covers(resource: &Url, server: &Url) -> bool {
    let ((origin, path), (own_origin, own_path)) = (origin_and_path(resource), origin_and_path(server));
    origin == own_origin && format!("{own_path}/").starts_with(&format!("{path}/"))
}

pub async fn discover(host: &Host, server: &Url, challenge: &str) -> Result<Authority> {
    let (origin, path) = origin_and_path(server);
    let root = format!("{origin}/.well-known/oauth-protected-resource");
    let addresses = match parameter(challenge, "resource_metadata") {
        Some(named) => vec![named.to_owned()],
        None => vec![format!("{root}{path}"), root],
    };
    let protected = first(host, server, addresses, "resource").await?.unwrap_or_default();
    let resource = protected["resource"].as_str().map_or_else(|| format!("{origin}{path}"), str::to_owned);
    ensure!(
        Url::parse(&resource).is_ok_and(|resource| covers(&resource, server)),
        "the server asks for a token for another resource, {resource}"
    );

    let named = protected["authorization_servers"][0].as_str();
    let issuer = checked(server, named.unwrap_or(&origin))?;
    let (origin, path) = origin_and_path(&issuer);
    let mut addresses = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    addresses.dedup();
    let published = first(host, server, addresses, "token_endpoint").await?;
    ensure!(published.is_some() || named.is_none(), "{issuer} publishes no OAuth metadata");
    // Protocol version 2025-03-26 let a server publish nothing and use these paths.
    let metadata = published.unwrap_or_else(|| {
        json!({
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
        })
    });
    let scopes = items(&protected["scopes_supported"]).iter().filter_map(Value::as_str).map(str::to_owned).collect();
    Ok(Authority { metadata, resource, scopes })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_is_read_by_whole_names() {
        let challenge = r#"Bearer error=insufficient_scope, old_scope="x", scope="a b""#;
        assert_eq!(parameter(challenge, "scope"), Some("a b"));
        assert_eq!(parameter(challenge, "error"), Some("insufficient_scope"));
    }

    #[test]
    fn a_server_gets_no_token_for_another_and_no_login_in_the_clear() {
        let url = |text| Url::parse(text).unwrap();
        let server = url("https://a.test/mcp");
        assert!(covers(&url("https://a.test"), &server));
        assert!(!covers(&url("https://a.test/mc"), &server) && !covers(&url("https://b.test/mcp"), &server));
        assert!(checked(&server, "http://a.test/token").is_err() && checked(&server, "file:///token").is_err());
    }
}
