//! AWS credentials and Signature Version 4.
//!
//! Plain keys are read here. Everything else (SSO, roles, containers, instances) is asked of the `aws` program.

use super::{Access, RENEWAL_MARGIN, set_header};
use crate::{Models, http};
use anyhow::{Context, Result};
use jiff::Timestamp;
use omp_core::{Config, env::Env, fs, id};
use reqwest::{Url, header::HeaderMap};
use ring::hmac;
use serde::Deserialize;
use std::collections::HashMap;

pub type Cache = tokio::sync::Mutex<Option<Keys>>;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

pub struct Signer {
    keys: Keys,
    region: String,
}

pub fn is_set_up(env: &Env) -> bool {
    let names = [
        "AWS_ACCESS_KEY_ID",
        "AWS_PROFILE",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    ];
    names.iter().any(|name| env.get(name).is_some())
}

/// The settings of the profile in use, from both of AWS's files.
fn profile(config: &Config) -> Result<HashMap<String, String>> {
    let name = config.env.get("AWS_PROFILE").unwrap_or("default");
    let mut settings = HashMap::new();
    for (variable, usual) in
        [("AWS_CONFIG_FILE", "~/.aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")]
    {
        let text = fs::read_text(&config.paths.resolve(&config.cwd, config.env.get(variable).unwrap_or(usual)))?
            .unwrap_or_default();
        let mut is_ours = false;
        for line in text.lines().map(str::trim) {
            if let Some((section, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                is_ours = section.trim().trim_start_matches("profile ").trim() == name;
            } else if let Some((key, value)) = line.split_once('=').filter(|_| is_ours) {
                settings.insert(key.trim().to_lowercase(), value.trim().to_owned());
            }
        }
    }
    Ok(settings)
}

impl Models {
    pub(super) async fn authorize_aws(&self, access: &mut Access, must_sign: bool) -> Result<()> {
        let (env, target) = (&self.config.env, &mut access.target);
        let profile = profile(&self.config)?;
        let in_arn = target.model_id.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2));
        let set = in_arn
            .or(env.get("AWS_REGION"))
            .or(env.get("AWS_DEFAULT_REGION"))
            .or(profile.get("region").map(String::as_str));
        let in_host = target
            .base_url
            .strip_prefix("https://bedrock-runtime.")
            .and_then(|rest| rest.trim_end_matches('/').strip_suffix(".amazonaws.com"));
        let region = http::escape(set.or(in_host).unwrap_or("us-east-1"));
        if in_host.is_some() {
            target.base_url = format!("https://bedrock-runtime.{region}.amazonaws.com");
        }
        if must_sign && !env.is_on("AWS_BEDROCK_SKIP_AUTH") {
            let keys = self.aws_keys(&profile).await?;
            keys.session_token
                .iter()
                .chain([&keys.secret_access_key])
                .for_each(|secret| self.config.add_secret(secret));
            access.signer = Some(Signer { keys, region });
        }
        Ok(())
    }

    async fn aws_keys(&self, profile: &HashMap<String, String>) -> Result<Keys> {
        let plain = |get: &dyn Fn(&str) -> Option<String>| {
            let (access_key_id, secret_access_key) = (get("AWS_ACCESS_KEY_ID")?, get("AWS_SECRET_ACCESS_KEY")?);
            Some(Keys { access_key_id, secret_access_key, session_token: get("AWS_SESSION_TOKEN"), expiration: None })
        };
        let in_profile =
            || plain(&|name| profile.get(&name.to_lowercase()).cloned()).filter(|_| !profile.contains_key("role_arn"));
        if let Some(keys) = plain(&|name| self.config.env.get(name).map(str::to_owned)).or_else(in_profile) {
            return Ok(keys);
        }
        let mut cache = self.keyring.aws.lock().await;
        let lasts = |keys: &&Keys| {
            let end = keys.expiration.as_ref().and_then(|end| end.parse::<Timestamp>().ok());
            end.is_none_or(|end| end.as_millisecond() > id::now_ms() + RENEWAL_MARGIN)
        };
        if let Some(keys) = cache.as_ref().filter(lasts) {
            return Ok(keys.clone());
        }
        let printed = match profile.get("credential_process") {
            Some(command) => self.ask_program("sh", &["-c", command], "AWS_").await,
            None => self.ask_program("aws", &["configure", "export-credentials", "--format", "process"], "AWS_").await,
        };
        let printed = printed.context("there are no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK")?;
        // The parser's own message could quote a key.
        let keys = serde_json::from_str(&printed)
            .ok()
            .context("the program that gives AWS credentials printed something else")?;
        Ok(cache.insert(keys).clone())
    }
}

impl Signer {
    /// Signs a POST to Bedrock.
    pub fn sign(&self, url: &str, body: &[u8], now: Timestamp, headers: &mut HeaderMap) -> Result<()> {
        let url = Url::parse(url)?;
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        let scope = format!("{}/{}/bedrock/aws4_request", &time[..8], self.region);
        let host = format!(
            "{}{}",
            url.host_str().unwrap_or_default(),
            url.port().map(|port| format!(":{port}")).unwrap_or_default()
        );
        let mut signed = vec![("host", &host), ("x-amz-date", &time)];
        signed.extend(self.keys.session_token.as_ref().map(|token| ("x-amz-security-token", token)));

        // The path is escaped a second time, as every service but S3 wants it.
        let path = url.path().split('/').map(http::escape).collect::<Vec<_>>().join("/");
        let mut query: Vec<_> =
            url.query_pairs().map(|(name, value)| (http::escape(&name), http::escape(&value))).collect();
        query.sort();
        let query = query.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&");
        let lines: String = signed.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let names = signed.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let request = format!("POST\n{path}\n{query}\n{lines}\n{names}\n{}", id::sha256_hex(body));
        let text = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", id::sha256_hex(request.as_bytes()));
        let step = |key: Vec<u8>, part: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        };
        let signature = id::hex(
            &scope
                .split('/')
                .chain([&text[..]])
                .fold(format!("AWS4{}", self.keys.secret_access_key).into_bytes(), step),
        );

        let key_id = &self.keys.access_key_id;
        let authorization =
            format!("AWS4-HMAC-SHA256 Credential={key_id}/{scope}, SignedHeaders={names}, Signature={signature}");
        signed
            .iter()
            .chain([&("authorization", &authorization)])
            .try_for_each(|(name, value)| set_header(headers, name, value))
    }
}
