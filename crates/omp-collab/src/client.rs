//! A guest's end of the connection.

use crate::protocol::{Action, Frame, KEEPALIVE};
use anyhow::{Context, Result, bail, ensure};
use omp_ai::http::{
    self, Clients,
    reqwest::{self, Response, Url},
};
use omp_core::env::Env;
use serde_json::Value;
use std::{fmt, time::Duration};
use tokio::time::timeout;

const MAX_FRAME_BYTES: usize = 64 << 20;
const PATIENCE: Duration = KEEPALIVE.saturating_mul(3);

/// The host has said no, so asking again will not help.
#[derive(Debug)]
pub struct Refused(String);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

fn refusal(status: u16, body: &Value) -> anyhow::Error {
    match body["error"].as_str() {
        Some(error) => Refused(error.to_owned()).into(),
        None => anyhow::anyhow!("The server answered with status {status}."),
    }
}

pub struct Client {
    http: reqwest::Client,
    url: Url,
    key: String,
}

impl Client {
    pub fn new(link: &str, env: &Env) -> Result<Self> {
        let url = Url::parse(link.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let key = url.as_ref().and_then(Url::fragment).unwrap_or_default().to_owned();
        let Some(url) = url.filter(|_| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_hexdigit())) else {
            bail!("That is not a link from /collab, which looks like http://127.0.0.1:4100/#KEY.");
        };
        Ok(Self { http: Clients::default().get(env, "collab", url.as_str())?, url, key })
    }

    pub async fn act(&self, action: &Action) -> Result<()> {
        let request = self.http.post(self.url.join("action")?).bearer_auth(&self.key);
        match http::exchange(request.body(serde_json::to_string(action)?), PATIENCE).await? {
            (200, _) => Ok(()),
            (status, body) => Err(refusal(status, &body)),
        }
    }

    /// Hands each frame to `show` until the host ends the link, and returns the reason that it gave.
    pub async fn watch(&self, mut show: impl FnMut(Frame) -> Result<()>) -> Result<String> {
        let mut response = self.connect().await?;
        let mut line = Vec::new();
        loop {
            let chunk = timeout(PATIENCE, response.chunk()).await.context("The host has gone silent")??;
            let chunk = chunk.context("The host closed the connection")?;
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                ensure!(line.len() <= MAX_FRAME_BYTES, Refused("A message is larger than 64 MB.".to_owned()));
                if !line.ends_with(b"\n") {
                    continue;
                }
                let frame = line.strip_prefix(b"data: ").map(serde_json::from_slice::<Frame>).transpose();
                match frame.map_err(|error| Refused(format!("The host speaks another version: {error}")))? {
                    Some(Frame::End { reason }) => return Ok(reason),
                    Some(frame) => show(frame)?,
                    None => {}
                }
                line.clear();
            }
        }
    }

    async fn connect(&self) -> Result<Response> {
        let request = self.http.get(self.url.join("events")?).bearer_auth(&self.key);
        let response = timeout(PATIENCE, request.send()).await.context("The host does not answer")?;
        let mut response = response.context("Cannot reach the host")?;
        match response.status().as_u16() {
            200 => Ok(response),
            status => {
                let body = timeout(PATIENCE, response.chunk()).await??.unwrap_or_default();
                Err(refusal(status, &serde_json::from_slice::<Value>(&body).unwrap_or_default()))
            }
        }
    }
}
