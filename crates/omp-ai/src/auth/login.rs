//! Signing in: OAuth where the provider lets other clients in, else a key.

use super::{Credential, Oauth, Tokens, callback, oauth};
use crate::{Models, catalog::Provider, http};
use anyhow::{Context, Result, bail};
use omp_core::{
    Ui,
    id::random_hex,
    text,
    ui::{Choice, Input, Select},
};
use reqwest::{Client, Url};
use serde_json::json;
use std::{future::pending, process::Stdio, time::Duration};
use tokio::{net::TcpListener, time::sleep};

const PATIENCE: Duration = Duration::from_secs(15 * 60);

/// A provider, as a list of logins shows it.
pub struct LoginChoice {
    pub id: String,
    pub name: String,
    pub uses_oauth: bool,
    /// Where the credential in use comes from, if there is one.
    pub source: Option<String>,
}

impl Models {
    /// The providers that take a login or a key.
    pub async fn login_choices(&self) -> Result<Vec<LoginChoice>> {
        let mut choices = Vec::new();
        for provider in self.providers().iter().filter(|provider| !provider.is_keyless()) {
            choices.push(LoginChoice {
                id: provider.id.clone(),
                name: provider.title().to_owned(),
                uses_oauth: provider.oauth.as_ref().is_some_and(Oauth::can_log_in),
                source: self.sources(provider).await?.first().map(super::Source::name),
            });
        }
        Ok(choices)
    }

    /// Signs in and stores the result. Returns what to tell the user, or `None` if they backed out.
    pub async fn log_in(&self, provider: &str, ui: &dyn Ui, key_only: bool) -> Result<Option<String>> {
        let provider = self.enabled_provider(provider)?;
        let credential = match provider.oauth.as_ref().filter(|oauth| oauth.can_log_in() && !key_only) {
            Some(oauth) => {
                let flow = Flow { models: self, oauth, ui, client: self.client(&provider.id, &oauth.token_url)? };
                tokio::time::timeout(PATIENCE, flow.run())
                    .await
                    .context("the login was not completed in 15 minutes")??
            }
            None => ask_for_key(&provider, ui).await?,
        };
        let Some(credential) = credential else { return Ok(None) };
        let email = credential
            .tokens()
            .and_then(|tokens| tokens.detail("email"))
            .map(|email| format!(" as {}", text::one_line(email, 100)));
        self.store(&provider.id, credential).await?;
        self.keyring.resting.lock().retain(|(resting, _), _| *resting != provider.id);
        let shadowed = if provider.api_key.is_empty() {
            ""
        } else {
            " Its `apiKey` in models.yml is used first: remove that to use this."
        };
        Ok(Some(format!("Logged in to {}{}.{shadowed}", provider.id, email.unwrap_or_default())))
    }

    /// The address is always shown too, so a browser that does not start is no error.
    pub fn open_browser(&self, url: &str) {
        let env = &self.config.env;
        let has_screen = env.real("DISPLAY").or(env.real("WAYLAND_DISPLAY")).is_some();
        let usual = if cfg!(target_os = "macos") { Some("open") } else { has_screen.then_some("xdg-open") };
        if let Some(program) = env.real("BROWSER").or(usual).filter(|_| url.starts_with("http")) {
            let _ = tokio::process::Command::new(program)
                .arg(url)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
        }
    }
}

async fn ask_for_key(provider: &Provider, ui: &dyn Ui) -> Result<Option<Credential>> {
    let mut title = format!("API key for {}", provider.title());
    title.extend(provider.keys_at.iter().map(|place| format!("\nGet one at {place}")));
    title.extend(
        provider.own_client_only.iter().map(|client| format!("\nA subscription's login is only for {client}.")),
    );
    let Some(key) = ui.input(Input { secret: true, ..Input::new(title) }).await else { return Ok(None) };
    let credential = Credential::typed_key(key.trim().trim_start_matches('\u{feff}').trim_matches(['"', '\'']));
    if credential.secret().is_empty() || !credential.secret().chars().all(|c| c.is_ascii_graphic()) {
        bail!("that is not a key: it is empty, or holds a space or a special character");
    }
    if provider.bars(&credential) {
        bail!(provider.why_barred());
    }
    Ok(Some(credential))
}

struct Flow<'a> {
    models: &'a Models,
    oauth: &'a Oauth,
    ui: &'a dyn Ui,
    client: Client,
}

impl Flow<'_> {
    async fn run(&self) -> Result<Option<Credential>> {
        match (&self.oauth.authorize_url, &self.oauth.device_url) {
            (Some(url), _) => self.in_browser(url).await,
            (None, Some(url)) => self.on_device(url).await,
            (None, None) => bail!("`oauth` needs an `authorizeUrl` or a `deviceUrl`"),
        }
    }

    /// Where nobody can answer a dialog, leaving it is no cancel.
    async fn cancelled<T>(&self) -> Result<Option<T>> {
        if self.ui.is_interactive() { Ok(None) } else { pending().await }
    }

    /// The authorisation code flow with PKCE. The code comes to a loopback port, or is pasted.
    async fn in_browser(&self, authorize_url: &str) -> Result<Option<Credential>> {
        let oauth = self.oauth;
        let (verifier, state) = (random_hex(32), random_hex(16));
        let challenge = callback::challenge_of(&verifier);
        let mut redirect = Url::parse(oauth.redirect_uri.as_deref().unwrap_or("http://127.0.0.1:0/callback"))
            .context("`redirectUri` is not a URL")?;
        // If the port is taken, the address that the browser ends at can still be pasted.
        let listener = TcpListener::bind(("127.0.0.1", redirect.port().unwrap_or(0))).await.ok();
        if let Some(listener) = listener.as_ref().filter(|_| redirect.port() == Some(0)) {
            let _ = redirect.set_port(Some(listener.local_addr()?.port()));
        }
        let mut page = Url::parse(authorize_url).context("`authorizeUrl` is not a URL")?;
        page.query_pairs_mut()
            .extend_pairs([("code_challenge", &challenge[..]), ("code_challenge_method", "S256")])
            .extend_pairs(&oauth.parameters);
        if oauth.issues_key {
            page.query_pairs_mut().append_pair("callback_url", &format!("{redirect}?state={state}"));
        } else {
            let client_id = oauth.client_id.as_deref().unwrap_or_default();
            let own = [
                ("response_type", "code"),
                ("client_id", client_id),
                ("redirect_uri", redirect.as_str()),
                ("scope", &oauth.scope),
                ("state", &state),
            ];
            page.query_pairs_mut().extend_pairs(own);
        }
        self.models.open_browser(page.as_str());
        let pasted = async {
            let title = format!(
                "Sign in at this address:\n{page}\nIf the browser is on another machine, paste the address that it ends at"
            );
            match self.ui.input(Input::new(title)).await.filter(|text| !text.trim().is_empty()) {
                Some(text) if text.contains('?') => {
                    callback::code_in(text.trim(), &state).context("that address belongs to another login")?.map(Some)
                }
                Some(code) => Ok(Some(code.trim().to_owned())),
                None => self.cancelled().await,
            }
        };
        let returned = async {
            match listener {
                Some(listener) => callback::receive(listener, &state).await,
                None => pending().await,
            }
        };
        let code = tokio::select! {
            code = returned => Some(code?),
            code = pasted => code?,
        };
        let Some(code) = code else { return Ok(None) };
        if oauth.issues_key {
            let body = json!({"code": code, "code_verifier": verifier, "code_challenge_method": "S256"}).to_string();
            let answer = http::json(
                self.client.post(&oauth.token_url).header("content-type", "application/json").body(body),
                oauth::TIMEOUT,
            )
            .await?;
            return Ok(Some(Credential::typed_key(answer["key"].as_str().context("the provider sent no key")?)));
        }
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &verifier),
            ("redirect_uri", redirect.as_str()),
        ];
        let tokens = oauth::tokens_of(oauth.post(&self.client, &oauth.token_url, &form).await?, Tokens::default());
        Ok(Some(Credential::Oauth(tokens.context("the provider refused the login")?)))
    }

    /// The device flow of RFC 8628.
    async fn on_device(&self, device_url: &str) -> Result<Option<Credential>> {
        let oauth = self.oauth;
        let (status, grant) = oauth.post(&self.client, device_url, &[("scope", &oauth.scope)]).await?;
        let field = |name: &str| {
            grant[name]
                .as_str()
                .with_context(|| format!("the provider refused the login: {status} {}", crate::fault::reason(&grant)))
        };
        let form =
            [("grant_type", "urn:ietf:params:oauth:grant-type:device_code"), ("device_code", field("device_code")?)];
        let (page, code) = (field("verification_uri_complete").or(field("verification_uri"))?, field("user_code")?);
        self.models.open_browser(page);
        let granted = async {
            let mut interval = grant["interval"].as_u64().unwrap_or(5).clamp(1, 60);
            loop {
                sleep(Duration::from_secs(interval)).await;
                let answer = oauth.post(&self.client, &oauth.token_url, &form).await?;
                match answer.1["error"].as_str() {
                    Some("authorization_pending") => {}
                    Some("slow_down") => interval += 5,
                    _ => break oauth::tokens_of(answer, Tokens::default()).context("the provider refused the login"),
                }
            }
        };
        let left = async {
            let title = format!("Enter the code {} at {}", text::one_line(code, 40), text::one_line(page, 500));
            self.ui.select(Select::new(title, [Choice::new("Cancel")])).await;
            self.cancelled().await
        };
        tokio::select! {
            tokens = granted => Ok(Some(Credential::Oauth(tokens?))),
            cancelled = left => cancelled,
        }
    }
}
