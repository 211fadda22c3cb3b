//! Google's application default credentials, for Vertex AI.
//!
//! A service account's or a user's file is read here. Every other kind is asked of the `gcloud` program.

use super::{Access, RENEWAL_MARGIN, Tokens, oauth, set_header};
use crate::{Models, http};
use anyhow::{Context, Result, anyhow};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use omp_core::{Config, env::Env, fs, id::now_ms};
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::{PrivatePkcs8KeyDer, pem::PemObject};
use serde_json::{Value, json};
use std::path::PathBuf;

const GLOBAL_HOST: &str = "https://aiplatform.googleapis.com";
/// `gcloud` does not say how long its token lasts, and may hand out one that is partly used up.
const BORROWED_LIFE_MS: i64 = 3 * 60_000;

pub type Cache = tokio::sync::Mutex<Option<Tokens>>;

fn first<'a>(env: &'a Env, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| env.get(name))
}

fn project(env: &Env) -> Option<&str> {
    first(env, &["GOOGLE_CLOUD_PROJECT", "GCP_PROJECT", "GCLOUD_PROJECT"])
}

fn credentials_file(config: &Config) -> PathBuf {
    let named = config.env.get("GOOGLE_APPLICATION_CREDENTIALS");
    config.paths.resolve(&config.cwd, named.unwrap_or("~/.config/gcloud/application_default_credentials.json"))
}

pub fn is_set_up(config: &Config) -> bool {
    project(&config.env).is_some() && credentials_file(config).exists()
}

impl Models {
    pub(super) async fn authorize_google(&self, provider: &str, access: &mut Access, needs_token: bool) -> Result<()> {
        let (env, base_url) = (&self.config.env, &mut access.target.base_url);
        let path = credentials_file(&self.config);
        let text = if needs_token { fs::read_text(&path)? } else { None };
        let file = text
            .map(|text| serde_json::from_str(&text))
            .transpose()
            .with_context(|| format!("{} is not JSON", path.display()))?;
        let file: Value = file.unwrap_or_default();
        let project = project(env).or(file["project_id"].as_str()).or(file["quota_project_id"].as_str());
        let location = http::escape(
            first(env, &["GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION", "VERTEX_LOCATION"]).unwrap_or("global"),
        );
        if base_url == GLOBAL_HOST && needs_token {
            match location.as_str() {
                "global" => {}
                "us" | "eu" => *base_url = format!("https://aiplatform.{location}.rep.googleapis.com"),
                _ => *base_url = format!("https://{location}-aiplatform.googleapis.com"),
            }
        }
        if http::has_no_path(base_url) {
            // A key belongs to a project already.
            let scope = match needs_token {
                true => format!(
                    "/projects/{}/locations/{location}",
                    http::escape(project.context("set GOOGLE_CLOUD_PROJECT to your Vertex AI project")?)
                ),
                false => String::new(),
            };
            *base_url = http::join(base_url, &format!("/v1{scope}"));
        }
        if !needs_token {
            return Ok(());
        }
        let mut cache = self.keyring.google.lock().await;
        let tokens = match cache.take().filter(|tokens| !tokens.expires_within(RENEWAL_MARGIN)) {
            Some(tokens) => tokens,
            None => self.google_token(provider, &file).await?,
        };
        self.config.add_secret(&tokens.access);
        set_header(&mut access.headers, "authorization", &format!("Bearer {}", cache.insert(tokens).access))
    }

    async fn google_token(&self, provider: &str, file: &Value) -> Result<Tokens> {
        let field = |name: &str| file[name].as_str().unwrap_or_default().to_owned();
        let url = file["token_uri"].as_str().unwrap_or("https://oauth2.googleapis.com/token");
        let form = match file["type"].as_str() {
            Some("service_account") => {
                vec![
                    ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer".to_owned()),
                    ("assertion", assertion(file, url)?),
                ]
            }
            Some("authorized_user") => {
                let own = ["client_id", "client_secret", "refresh_token"].map(|name| (name, field(name)));
                own.into_iter().chain([("grant_type", "refresh_token".to_owned())]).collect()
            }
            _ => {
                let printed =
                    self.ask_program("gcloud", &["auth", "application-default", "print-access-token"], "GOOGLE_").await;
                let access = printed.context("there are no Google credentials: set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`")?;
                return Ok(Tokens { access, expires: now_ms() + BORROWED_LIFE_MS, ..Tokens::default() });
            }
        };
        let request = self.client(provider, url)?.post(url).form(&form);
        oauth::tokens_of(http::exchange(request, oauth::TIMEOUT).await?, Tokens::default())
            .context("Google refused the credentials")
    }
}

/// The signed claim with which a service account asks for a token.
fn assertion(file: &Value, audience: &str) -> Result<String> {
    let pem = file["private_key"].as_str().unwrap_or_default();
    let key = PrivatePkcs8KeyDer::from_pem_slice(pem.as_bytes())
        .ok()
        .and_then(|der| RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok());
    let key = key.context("the service account's `private_key` is not an RSA key")?;
    let now = now_ms() / 1000;
    let claims = json!({
        "iss": file["client_email"], "scope": "https://www.googleapis.com/auth/cloud-platform", "aud": audience, "iat": now, "exp": now + 3600,
    });
    let text =
        [json!({"alg": "RS256", "typ": "JWT"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), text.as_bytes(), &mut signature)
        .map_err(|_| anyhow!("the service account's key cannot sign"))?;
    Ok(format!("{text}.{}", URL_SAFE_NO_PAD.encode(signature)))
}
