//! A provider's OAuth endpoints, and the renewal of a stored login.

use super::{
    credential::{Credential, Tokens, chatgpt_account, claims},
    database::Database,
};
use crate::http;
use anyhow::{Context, Result, bail};
use omp_core::id::{now_ms, random_hex};
use reqwest::Client;
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

pub const TIMEOUT: Duration = Duration::from_secs(20);
/// Longer than a refresh can take, so that only a process that died loses its lease.
const LEASE: Duration = Duration::from_secs(40);
/// The life of a token that states none: ten years.
const UNLIMITED_SECONDS: f64 = 10.0 * 365.0 * 86_400.0;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Oauth {
    pub client_id: Option<String>,
    pub token_url: String,
    /// For a login in the browser, with PKCE.
    pub authorize_url: Option<String>,
    pub redirect_uri: Option<String>,
    /// For the device flow.
    pub device_url: Option<String>,
    #[serde(default)]
    pub scope: String,
    /// Further parameters of the page that the user is sent to.
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
    /// OpenRouter's variant, which needs no client id and ends in a key.
    #[serde(default)]
    pub issues_key: bool,
}

impl Oauth {
    pub fn can_log_in(&self) -> bool {
        self.issues_key || self.client_id.is_some() && (self.authorize_url.is_some() || self.device_url.is_some())
    }

    /// Posts a form with our client id.
    pub async fn post(&self, client: &Client, url: &str, form: &[(&str, &str)]) -> Result<(u16, Value)> {
        let form: Vec<_> = form.iter().copied().chain(self.client_id.as_deref().map(|id| ("client_id", id))).collect();
        http::exchange(client.post(url).form(&form), TIMEOUT).await
    }
}

/// The tokens in a token endpoint's answer, over what is left of `old`.
pub fn tokens_of((status, answer): (u16, Value), old: Tokens) -> Result<Tokens> {
    let Some(access) = answer["access_token"].as_str() else { bail!(crate::fault::Fault::of_answer(status, &answer)) };
    let stated_end = claims(access)["exp"].as_f64().map(|end| end - now_ms() as f64 / 1000.0);
    let seconds = answer["expires_in"].as_f64().or(stated_end).unwrap_or(UNLIMITED_SECONDS).min(UNLIMITED_SECONDS);
    let mut details = old.details;
    let (person, account) = (claims(answer["id_token"].as_str().unwrap_or(access)), chatgpt_account(access));
    let found = [
        ("email", person["email"].as_str()),
        ("accountId", account.as_deref().or(person["sub"].as_str())),
        ("orgId", account.as_deref()),
    ];
    for (name, value) in found.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        details.entry(name).or_insert(value.into());
    }
    Ok(Tokens {
        access: access.to_owned(),
        refresh: answer["refresh_token"].as_str().map_or(old.refresh, str::to_owned),
        expires: now_ms() + (seconds * 1000.0) as i64,
        details,
    })
}

/// Replaces the `stale` tokens of row `id`, unless another process has by the time that this one may.
///
/// A refresh token works once, so one process at a time may use it, and a failure leaves the row as it is.
pub async fn refresh(database: Database, id: i64, stale: Tokens, oauth: Oauth, client: Client) -> Result<Tokens> {
    let owner = random_hex(16);
    let work = async move {
        while !database.lease(id, &owner, LEASE).await? {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let renewed = async {
            let row = database.list().await?.into_iter().find(|row| row.id == id);
            let current = row.and_then(|row| row.credential.tokens().cloned()).context("the login was removed")?;
            if current != stale && !current.expires_within(0) {
                return Ok(current);
            }
            let form = [("grant_type", "refresh_token"), ("refresh_token", &current.refresh)];
            let tokens = tokens_of(oauth.post(&client, &oauth.token_url, &form).await?, current.clone())?;
            database.update(id, &Credential::Oauth(tokens.clone())).await?;
            Ok(tokens)
        };
        let renewed = renewed.await;
        // A lease that is not released runs out.
        let _ = database.release(id, &owner).await;
        renewed
    };
    // As a task of its own it outlives a cancelled request, which would else lose the new refresh token.
    tokio::spawn(work).await?
}
