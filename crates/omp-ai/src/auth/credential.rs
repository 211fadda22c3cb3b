//! Stored credentials, in the shape that `agent.db` and the broker's protocol share with omp 18.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use omp_core::id::now_ms;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What a broker's clients get in place of a refresh token.
pub const REMOTE_REFRESH: &str = "__remote__";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Credential {
    ApiKey {
        key: String,
        /// `login` if the user typed it in, which ranks it above the environment.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source: Option<String>,
    },
    Oauth(Tokens),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub access: String,
    #[serde(default)]
    pub refresh: String,
    /// Milliseconds since the epoch.
    #[serde(default, deserialize_with = "whole_number")]
    pub expires: i64,
    /// `email`, `accountId`, `orgId`, and whatever else the program that stored it keeps.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

fn whole_number<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    f64::deserialize(deserializer).map(|number| number as i64)
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stored {
    pub id: i64,
    pub provider: String,
    pub credential: Credential,
    #[serde(default)]
    pub identity_key: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Block>,
}

/// A time during which a credential's quota is spent.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Block {
    pub provider_key: String,
    #[serde(default)]
    pub block_scope: String,
    #[serde(deserialize_with = "whole_number")]
    pub blocked_until_ms: i64,
}

impl Credential {
    pub fn typed_key(key: &str) -> Self {
        Self::ApiKey { key: key.trim().to_owned(), source: Some("login".to_owned()) }
    }

    pub fn kind(&self) -> &'static str {
        if self.tokens().is_some() { "oauth" } else { "api_key" }
    }

    pub fn tokens(&self) -> Option<&Tokens> {
        if let Self::Oauth(tokens) = self { Some(tokens) } else { None }
    }

    /// What a request carries.
    pub fn secret(&self) -> &str {
        match self {
            Self::ApiKey { key, .. } => key,
            Self::Oauth(tokens) => &tokens.access,
        }
    }

    /// Whether both are the same key, or logins of the same account.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let both_logins = self.tokens().and(other.tokens()).is_some();
        self.secret() == other.secret() || both_logins && self.identity() == other.identity()
    }

    /// Tells one account from another, so that logging in again replaces the old login.
    pub fn identity(&self) -> Option<String> {
        let tokens = self.tokens()?;
        let email = tokens.detail("email").map(|email| format!("email:{}", email.to_lowercase()));
        let person = email.or_else(|| Some(format!("account:{}", tokens.detail("accountId")?)))?;
        Some(tokens.detail("orgId").map_or(person.clone(), |org| format!("{person}|org:{org}")))
    }
}

impl Tokens {
    pub fn detail(&self, name: &str) -> Option<&str> {
        self.details.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn expires_within(&self, milliseconds: i64) -> bool {
        self.expires < now_ms() + milliseconds
    }
}

/// What a JSON web token says. It is not verified: it only labels a login and addresses a request.
pub fn claims(token: &str) -> Value {
    let payload =
        token.split('.').nth(1).and_then(|payload| URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok());
    payload.and_then(|payload| serde_json::from_slice(&payload).ok()).unwrap_or_default()
}

/// The ChatGPT workspace that a token belongs to.
pub fn chatgpt_account(token: &str) -> Option<String> {
    claims(token)["https://api.openai.com/auth"]["chatgpt_account_id"].as_str().map(str::to_owned)
}
