//! Serves this machine's credentials to others, in omp 18's protocol. Refresh tokens never leave it.

use super::{
    credential::{Credential, REMOTE_REFRESH, Stored},
    listener::{self, Request, Response},
};
use crate::Models;
use anyhow::{Result, bail};
use http_body_util::{BodyExt, Limited};
use omp_core::{fs, id};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::{convert::Infallible, sync::Arc, time::Duration};
use tokio::{
    net::TcpListener,
    time::{Instant, sleep, timeout},
};

const MAX_BODY_BYTES: usize = 1 << 20;
const SWEEP_INTERVAL_MS: i64 = 60_000;
const REFRESH_MARGIN_MS: i64 = 300_000;
const MAX_WAIT: Duration = Duration::from_secs(30);
const KEEPALIVE: Duration = Duration::from_secs(20);
/// Other processes write to the database too, so a client that waits for a change has it looked at this often.
const POLL: Duration = Duration::from_millis(250);

struct Broker {
    models: Arc<Models>,
    /// The credentials as last seen, and a number that grows whenever they change.
    seen: tokio::sync::Mutex<(Value, i64)>,
    started_ms: i64,
}

/// A status and what to tell the client.
struct Refusal(u16, String);

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self(500, format!("{error:#}"))
    }
}

impl Models {
    /// The token that this machine's broker demands. It is made if there is none, or if `regenerate` says so.
    pub fn broker_token(&self, regenerate: bool) -> Result<String> {
        let file = self.broker_token_file();
        let token =
            fs::read_text(&file)?.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty() && !regenerate);
        token.map(Ok).unwrap_or_else(|| {
            let token = id::random_hex(32);
            fs::write_private(&file, token.as_bytes()).map(|()| token)
        })
    }

    /// Serves `agent.db` until the future is dropped. `report` hears of logins that could not be renewed.
    pub async fn serve_broker(self: Arc<Self>, listener: TcpListener, report: impl Fn(String)) -> Result<Infallible> {
        self.broker_token(false)?;
        // Counting from the clock keeps a restarted broker ahead of what its clients have seen.
        let broker =
            Arc::new(Broker { models: self, seen: (Value::Null, id::now_ms()).into(), started_ms: id::now_ms() });
        broker.snapshot().await?;
        let answer = |request| async {
            broker
                .answer(request)
                .await
                .unwrap_or_else(|Refusal(status, error)| json_response(status, &json!({"error": error})))
        };
        tokio::select! {
            never = listener::serve(listener, answer) => Ok(never),
            never = broker.sweep(report) => Ok(never),
        }
    }
}

fn json_response(status: u16, body: &Value) -> Response {
    listener::whole(status, "application/json", body.to_string())
}

fn redacted(row: &Stored) -> Value {
    let mut entry =
        json!({"id": row.id, "provider": row.provider, "credential": row.credential, "identityKey": row.identity_key});
    if row.credential.tokens().is_some() {
        entry["credential"]["refresh"] = REMOTE_REFRESH.into();
    }
    entry
}

async fn body_of<T: DeserializeOwned>(request: Request) -> Result<T, Refusal> {
    let body = timeout(MAX_WAIT, Limited::new(request.into_body(), MAX_BODY_BYTES).collect()).await;
    let body = body
        .ok()
        .and_then(Result::ok)
        .ok_or(Refusal(413, "the body must be at most 1 MB, and arrive in 30 seconds".to_owned()))?;
    let body = body.to_bytes();
    serde_json::from_slice(if body.is_empty() { b"{}" } else { &body })
        .map_err(|error| Refusal(400, format!("the body is not valid: {error}")))
}

impl Broker {
    async fn sweep(&self, report: impl Fn(String)) -> Infallible {
        let mut ticks = tokio::time::interval(Duration::from_millis(SWEEP_INTERVAL_MS as u64));
        let mut reported = std::collections::HashSet::new();
        loop {
            ticks.tick().await;
            for row in self.models.stored_locally().await.unwrap_or_default() {
                if !row.credential.tokens().is_some_and(|tokens| tokens.expires_within(REFRESH_MARGIN_MS)) {
                    continue;
                }
                match self.models.refresh_locally(&row).await {
                    Ok(_) => drop(reported.remove(&row.id)),
                    Err(error) if reported.insert(row.id) => report(format!("{}: {error:#}", row.provider)),
                    Err(_) => {}
                }
            }
        }
    }

    /// The token is read for each request, so that a new one takes effect at once.
    fn admits(&self, request: &Request) -> Result<bool> {
        let Some(token) = fs::read_text(&self.models.broker_token_file())?.filter(|token| !token.trim().is_empty())
        else {
            bail!("the broker has no token");
        };
        let given = request.headers().get("authorization").and_then(|value| value.to_str().ok()?.split_once(' '));
        // Digests are compared, so the time taken tells nothing of the token.
        let digest = |token: &str| id::sha256_hex(token.trim().as_bytes());
        Ok(given
            .is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && digest(given) == digest(&token)))
    }

    async fn answer(self: &Arc<Self>, request: Request) -> Result<Response, Refusal> {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let path: Vec<_> = uri.path().split('/').skip(1).collect();
        if path == ["v1", "healthz"] {
            return Ok(json_response(200, &json!({"ok": true, "version": env!("CARGO_PKG_VERSION")})));
        }
        if !self.admits(&request).unwrap_or(false) {
            return Err(Refusal(401, "the bearer token is missing or wrong".to_owned()));
        }
        let body = match (method.as_str(), &path[..]) {
            ("GET", ["v1", "snapshot"]) => return self.poll(request).await,
            ("GET", ["v1", "snapshot", "stream"]) => return Ok(self.clone().stream()),
            ("POST", ["v1", "credential"]) => self.upload(body_of(request).await?).await?,
            ("GET", ["v1", "credentials", "disabled"]) => {
                let (wanted, mut rows) =
                    (listener::parameter(&uri.to_string(), "provider"), self.models.keyring.database.disabled().await?);
                rows.retain(|row| wanted.as_ref().is_none_or(|provider| row["provider"] == *provider));
                json!({"generatedAt": id::now_ms(), "disabled": rows})
            }
            (method, ["v1", "credential", id, action]) => {
                self.act(method, &self.row(id).await?, action, request).await?
            }
            (_, ["v1", "usage", ..]) => return Err(Refusal(404, "this broker keeps no usage reports".to_owned())),
            _ => return Err(Refusal(404, "there is no such endpoint".to_owned())),
        };
        Ok(json_response(200, &body))
    }

    async fn row(&self, id: &str) -> Result<Stored, Refusal> {
        let row = self.models.stored_locally().await?.into_iter().find(|row| row.id.to_string() == id);
        row.ok_or_else(|| Refusal(404, format!("there is no credential {id}")))
    }

    async fn upload(&self, Upload { provider, credential }: Upload) -> Result<Value, Refusal> {
        if provider.is_empty()
            || credential.secret().is_empty()
            || credential.tokens().is_some_and(|tokens| tokens.refresh == REMOTE_REFRESH)
        {
            return Err(Refusal(400, "a provider and a whole credential are needed".to_owned()));
        }
        self.models.keyring.database.save(&provider, credential).await?;
        let rows = self.models.stored_locally().await?;
        Ok(json!({"entries": rows.iter().filter(|row| row.provider == provider).map(redacted).collect::<Value>()}))
    }

    async fn act(&self, method: &str, row: &Stored, action: &str, request: Request) -> Result<Value, Refusal> {
        let database = &self.models.keyring.database;
        match (method, action) {
            ("POST", "refresh") => {
                let credential = Credential::Oauth(self.models.refresh_locally(row).await?);
                return Ok(json!({"entry": redacted(&Stored { credential, ..row.clone() })}));
            }
            ("POST", "disable") => {
                let body: Value = body_of(request).await?;
                database.disable(row.id, body["cause"].as_str().unwrap_or("disabled through the broker")).await?
            }
            ("POST", "block") => database.block(row.id, body_of(request).await?).await?,
            ("DELETE", "blocks") => database.unblock(row.id).await?,
            _ => return Err(Refusal(404, "there is no such endpoint".to_owned())),
        };
        Ok(json!({"ok": true}))
    }

    async fn snapshot(&self) -> Result<Value> {
        let mut seen = self.seen.lock().await;
        let rows = self.models.stored_locally().await?;
        if seen.0 != json!(rows) {
            *seen = (json!(rows), seen.1 + 1);
        }
        let now = id::now_ms();
        let entries = rows.iter().map(|row| {
            let mut entry = redacted(row);
            entry["rotatesInMs"] = json!(
                row.credential.tokens().map(|tokens| tokens.expires.saturating_sub(REFRESH_MARGIN_MS + now).max(0))
            );
            if !row.blocks.is_empty() {
                entry["blocks"] = json!(row.blocks);
            }
            entry
        });
        let next_sweep = SWEEP_INTERVAL_MS - (now - self.started_ms).rem_euclid(SWEEP_INTERVAL_MS);
        Ok(json!({
            "generation": seen.1, "generatedAt": now, "serverNowMs": now,
            "refresher": {"enabled": true, "intervalMs": SWEEP_INTERVAL_MS, "skewMs": REFRESH_MARGIN_MS, "nextSweepInMs": next_sweep},
            "credentials": entries.collect::<Value>(),
        }))
    }

    /// The snapshot once its generation is not `known`, or as it is when `wait` is over.
    async fn changed(&self, known: Option<i64>, wait: Duration) -> Result<Value> {
        let deadline = Instant::now() + wait;
        loop {
            let snapshot = self.snapshot().await?;
            if snapshot["generation"].as_i64() != known || Instant::now() >= deadline {
                return Ok(snapshot);
            }
            sleep(POLL.min(wait)).await;
        }
    }

    async fn poll(&self, request: Request) -> Result<Response, Refusal> {
        let tag = request.headers().get("if-none-match").and_then(|tag| tag.to_str().ok());
        let known = tag.and_then(|tag| tag.trim_start_matches("W/").trim_matches('"').parse().ok());
        let wait = listener::parameter(&request.uri().to_string(), "wait").and_then(|wait| wait.parse::<f64>().ok());
        let wait = Duration::from_millis(wait.unwrap_or_default() as u64).min(MAX_WAIT);
        let snapshot = self.changed(known, wait).await?;
        let is_unchanged = !wait.is_zero() && snapshot["generation"].as_i64() == known;
        let mut response = if is_unchanged {
            listener::whole(304, "application/json", String::new())
        } else {
            json_response(200, &snapshot)
        };
        super::set_header(response.headers_mut(), "etag", &format!("\"{}\"", snapshot["generation"]))?;
        Ok(response)
    }

    /// A whole snapshot at each change. It ends when the token does.
    fn stream(self: Arc<Self>) -> Response {
        let token = self.models.broker_token(false).ok();
        listener::event_stream(futures_util::stream::unfold(None, move |known| {
            let (broker, token) = (self.clone(), token.clone());
            async move {
                let mut snapshot = broker
                    .changed(known, KEEPALIVE)
                    .await
                    .ok()
                    .filter(|_| broker.models.broker_token(false).ok() == token)?;
                let generation = snapshot["generation"].as_i64();
                snapshot["kind"] = "snapshot".into();
                let event = if generation == known {
                    ": keepalive\n\n".to_owned()
                } else {
                    format!("event: snapshot\ndata: {snapshot}\n\n")
                };
                Some((event, generation))
            }
        }))
    }
}

#[derive(Deserialize)]
struct Upload {
    provider: String,
    credential: Credential,
}
