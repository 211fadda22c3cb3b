//! Logging in to a remote server. A login is the JSON object that `agent.db` holds for it: the tokens, and the
//! client and endpoint that renew them.

mod callback;
mod discovery;
mod store;
mod token;

use crate::{Host, values::Values};
use anyhow::{Context, Result, ensure};
use callback::Callback;
use discovery::Authority;
use omp_ai::{
    callback::challenge_of,
    http::{self, reqwest::Url},
};
use omp_core::{
    id,
    json::{items, string},
};
use omp_discovery::{McpServer, Transport};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use store::Store;

const TIMEOUT: Duration = Duration::from_secs(30);
/// A token this close to its end is renewed before use.
const MARGIN_MS: i64 = 30_000;

pub struct Account<'a> {
    host: &'a Arc<Host>,
    entry: &'a Value,
    values: Values<'a>,
    url: Url,
    store: Store,
}

impl<'a> Account<'a> {
    /// `None` for a program, and for a server whose entry has an `Authorization` header.
    pub fn of(host: &'a Arc<Host>, server: &'a McpServer) -> Option<Self> {
        let (Transport::Http { url, headers } | Transport::Sse { url, headers }) = &server.transport else {
            return None;
        };
        if headers.keys().any(|name| name.trim().eq_ignore_ascii_case("authorization")) {
            return None;
        }
        let values = Values::of(&host.config, server);
        let url = values.expand(url);
        let store = Store::new(host, &url, server.entry["auth"]["credentialId"].as_str());
        Some(Self { host, entry: &server.entry, values, url: Url::parse(&url).ok()?, store })
    }

    /// A value of the entry's `oauth` or `auth`; empty if it has none.
    async fn setting(&self, name: &str) -> Result<String> {
        match self.entry["oauth"][name].as_str().or(self.entry["auth"][name].as_str()) {
            Some(written) => self.values.resolve(written).await,
            None => Ok(String::new()),
        }
    }

    async fn stored(&self) -> Result<Value> {
        let login = self.store.read().await?;
        self.host.config.add_secret(string(&login["clientSecret"]));
        Ok(login)
    }

    /// The stored access token, renewed if it has run out.
    pub async fn token(&self) -> Result<Option<String>> {
        let mut login = self.stored().await?;
        let has_run_out = login["expires"].as_f64().is_some_and(|end| (end as i64) < id::now_ms() + MARGIN_MS);
        if has_run_out && self.refresh(login["access"].as_str()).await? {
            login = self.stored().await?;
        }
        Ok(login["access"].as_str().map(str::to_owned))
    }

    /// Gets a token in place of the `refused` one, if that needs no person.
    pub async fn renew(&self, challenge: &str, refused: Option<&str>) -> Result<bool> {
        if self.needs_no_person() {
            self.login(challenge, &|_| {}).await?;
            return Ok(true);
        }
        self.refresh(refused).await
    }

    fn needs_no_person(&self) -> bool {
        self.entry["oauth"]["grantType"] == "client_credentials" || self.entry["oauth"]["idToken"].is_string()
    }

    /// A refusal leaves the login as it is: the server's answer to the old token then decides.
    async fn refresh(&self, stale: Option<&str>) -> Result<bool> {
        if string(&self.stored().await?["refresh"]).is_empty() {
            return Ok(false);
        }
        let lock = self.store.lock().await?;
        let mut login = self.stored().await?;
        if stale.is_some_and(|stale| login["access"].as_str() != Some(stale)) {
            return Ok(true);
        }
        for key in ["tokenUrl", "clientId", "clientSecret"] {
            if login[key].is_null() {
                login[key] = Value::String(self.setting(key).await?);
            }
        }
        let (host, store) = (self.host.clone(), self.store.clone());
        // In a task of its own: an interrupt between the answer and the write would lose the only valid token.
        let renewal = tokio::spawn(async move {
            let (_lock, refresh) = (lock, string(&login["refresh"]).to_owned());
            let grant = [("grant_type", "refresh_token"), ("refresh_token", refresh.as_str())];
            if token::request(&host, &mut login, &grant).await.is_err() {
                return Ok(false);
            }
            store.write(login).await.map(|()| true)
        });
        renewal.await?
    }

    pub async fn forget(&self) -> Result<()> {
        self.store.remove().await
    }

    pub async fn login(&self, challenge: &str, browse: &(dyn Fn(&str) + Send + Sync)) -> Result<()> {
        let authority = discovery::discover(self.host, &self.url, challenge).await?;
        let (client, secret) = (self.setting("clientId").await?, self.setting("clientSecret").await?);
        let mut login = json!({
            "refresh": "",
            "tokenUrl": self.endpoint(&authority, "token_endpoint")?.as_str(),
            "resource": authority.resource,
            "clientId": client,
            "clientSecret": secret,
            "tokenAuth": secret_method(&authority),
        });
        login["scope"] = Value::String(self.scope(&authority, challenge).await?);
        if self.needs_no_person() {
            self.log_in_as_program(&authority, &mut login).await?;
        } else {
            self.log_in_as_person(&authority, &mut login, browse).await?;
        }
        self.store.write(login).await
    }

    fn endpoint(&self, authority: &Authority, name: &str) -> Result<Url> {
        let address = authority.metadata[name].as_str();
        discovery::checked(&self.url, address.with_context(|| format!("the authorization server has no {name}"))?)
    }

    /// What the entry names, else what the server asks for; a server that wants more also keeps what it had.
    async fn scope(&self, authority: &Authority, challenge: &str) -> Result<String> {
        let (asked, stored) = (discovery::parameter(challenge, "scope"), self.stored().await?);
        let wanted = match self.setting("scope").await? {
            _ if challenge.contains("insufficient_scope") => {
                format!("{} {}", string(&stored["scope"]), asked.unwrap_or_default())
            }
            written if !written.is_empty() => written,
            _ => asked.map_or_else(|| authority.scopes.join(" "), str::to_owned),
        };
        let mut scopes: Vec<_> = wanted.split_whitespace().collect();
        let can_stay = items(&authority.metadata["scopes_supported"]).contains(&json!("offline_access"));
        if can_stay && !scopes.is_empty() && !self.needs_no_person() {
            scopes.push("offline_access");
        }
        scopes.sort_unstable();
        scopes.dedup();
        Ok(scopes.join(" "))
    }

    /// With the client's own credentials, or with the user's ID token from an identity provider.
    async fn log_in_as_program(&self, authority: &Authority, login: &mut Value) -> Result<()> {
        let (scope, issuer) = (string(&login["scope"]).to_owned(), string(&authority.metadata["issuer"]));
        let mut grant = vec![("grant_type", "client_credentials"), ("scope", scope.as_str())];
        let (key, id_token) = (self.setting("privateKey").await?, self.setting("idToken").await?);
        let (proof, mut exchanged);
        if !id_token.is_empty() {
            let (url, client) = (self.setting("idpTokenUrl").await?, self.setting("idpClientId").await?);
            exchanged = json!({ "tokenUrl": url, "clientId": client, "resource": authority.resource });
            let exchange = [
                ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                ("requested_token_type", "urn:ietf:params:oauth:token-type:id-jag"),
                ("subject_token_type", "urn:ietf:params:oauth:token-type:id_token"),
                ("subject_token", id_token.as_str()),
                ("audience", issuer),
            ];
            token::request(self.host, &mut exchanged, &exchange).await?;
            grant[0].1 = "urn:ietf:params:oauth:grant-type:jwt-bearer";
            grant.push(("assertion", string(&exchanged["access"])));
        }
        if !key.is_empty() {
            proof = token::assertion(string(&login["clientId"]), issuer, &key)?;
            grant.push(("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"));
            grant.push(("client_assertion", proof.as_str()));
        }
        token::request(self.host, login, &grant).await
    }

    async fn log_in_as_person(
        &self,
        authority: &Authority,
        login: &mut Value,
        browse: &(dyn Fn(&str) + Send + Sync),
    ) -> Result<()> {
        let methods = items(&authority.metadata["code_challenge_methods_supported"]);
        ensure!(
            methods.is_empty() || methods.contains(&json!("S256")),
            "the authorization server does not support PKCE with S256"
        );
        let mut url = self.endpoint(authority, "authorization_endpoint")?;
        login["authorizationUrl"] = json!(url.as_str());
        let callback = Callback::listen(&self.entry["oauth"]).await?;
        if string(&login["clientId"]).is_empty() {
            self.register(authority, login, &callback.redirect_uri).await?;
        }
        let (verifier, state) = (id::random_hex(32), id::random_hex(16));
        let digest = challenge_of(&verifier);
        let usual_prompt = if string(&login["scope"]).contains("offline_access") { "consent" } else { "" };
        let query = [
            ("response_type", "code"),
            ("client_id", string(&login["clientId"])),
            ("redirect_uri", callback.redirect_uri.as_str()),
            ("state", state.as_str()),
            ("code_challenge", digest.as_str()),
            ("code_challenge_method", "S256"),
            ("resource", authority.resource.as_str()),
            ("scope", string(&login["scope"])),
            ("prompt", self.entry["oauth"]["prompt"].as_str().unwrap_or(usual_prompt)),
        ];
        url.query_pairs_mut().extend_pairs(query.into_iter().filter(|(_, value)| !value.is_empty()));
        browse(url.as_str());
        let redirect_uri = callback.redirect_uri.clone();
        let code = callback.code(&state, &*self.host.ui()).await?;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code.as_str()),
            ("code_verifier", verifier.as_str()),
            ("redirect_uri", redirect_uri.as_str()),
        ];
        token::request(self.host, login, &grant).await
    }

    /// Gets a client id: the address of a metadata document where that is understood, else by RFC 7591.
    async fn register(&self, authority: &Authority, login: &mut Value, redirect_uri: &str) -> Result<()> {
        let document = self.setting("clientMetadataUrl").await?;
        if !document.is_empty() && authority.metadata["client_id_metadata_document_supported"].as_bool() == Some(true) {
            login["clientId"] = Value::String(document);
            return Ok(());
        }
        let url = self
            .endpoint(authority, "registration_endpoint")
            .context("Put `oauth.clientId` into the server's entry")?;
        let methods = items(&authority.metadata["token_endpoint_auth_methods_supported"]);
        let method =
            if methods.is_empty() || methods.contains(&json!("none")) { "none" } else { secret_method(authority) };
        let description = json!({
            "client_name": "omp",
            "application_type": "native",
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        let request = self.host.http(url.as_str())?.post(url).json(&description);
        let (status, client) = http::exchange(request, TIMEOUT).await?;
        ensure!(
            client["client_id"].is_string(),
            "omp could not register as a client: {}",
            token::refusal(status, &client)
        );
        login["clientId"] = client["client_id"].clone();
        login["clientSecret"] = json!(string(&client["client_secret"]));
        login["tokenAuth"] = json!(client["token_endpoint_auth_method"].as_str().unwrap_or(method));
        Ok(())
    }
}

/// How a client's secret is sent.
fn secret_method(authority: &Authority) -> &'static str {
    let methods = items(&authority.metadata["token_endpoint_auth_methods_supported"]);
    let takes_basic = methods.is_empty() || methods.contains(&json!("client_secret_basic"));
    if takes_basic { "client_secret_basic" } else { "client_secret_post" }
}
