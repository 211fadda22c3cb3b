//! HTTP+SSE of protocol version 2024-11-05: one stream of events, whose first names the address to post to.

use crate::{Challenge, MAX_FRAME_BYTES};
use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, stream::BoxStream};
use omp_ai::http::reqwest::{self, Client, StatusCode, Url, header::HeaderMap};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use sse_stream::{Sse, SseStream};
use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

pub struct Legacy {
    client: Client,
    headers: HeaderMap,
    endpoint: Url,
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
}

fn bounded_events(response: reqwest::Response) -> BoxStream<'static, Result<Sse, sse_stream::Error>> {
    let since_event = Arc::new(AtomicUsize::new(0));
    let counter = since_event.clone();
    let chunks = response.bytes_stream().map(move |chunk| match chunk {
        Ok(chunk) if counter.fetch_add(chunk.len(), Ordering::Relaxed) <= MAX_FRAME_BYTES => Ok(chunk),
        Ok(_) => Err(io::Error::other("an event is too large")),
        Err(error) => Err(io::Error::other(error)),
    });
    let events = SseStream::from_bytes_stream(chunks);
    Box::pin(events.inspect(move |_| since_event.store(0, Ordering::Relaxed)))
}

impl Legacy {
    pub async fn open(client: Client, url: &str, headers: HeaderMap) -> Result<Self> {
        let url = Url::parse(url)?;
        let request = client.get(url.clone()).headers(headers.clone()).header("accept", "text/event-stream");
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let challenge = response.headers().get("www-authenticate").and_then(|value| value.to_str().ok());
            bail!(Challenge(challenge.unwrap_or_default().to_owned()));
        }
        ensure!(response.status().is_success(), "it answered HTTP {}", response.status());
        let mut events = bounded_events(response);
        let endpoint = loop {
            let event = events.next().await.and_then(Result::ok).context("its stream named no endpoint")?;
            if event.event.as_deref() == Some("endpoint") {
                break url.join(event.data.unwrap_or_default().trim())?;
            }
        };
        ensure!(endpoint.origin() == url.origin(), "it named an endpoint on another host");
        Ok(Self { client, headers, endpoint, events })
    }
}

impl Transport<RoleClient> for Legacy {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let request = self.client.post(self.endpoint.clone()).headers(self.headers.clone()).json(&message);
        async move {
            let status = request.send().await.map_err(|error| io::Error::other(error.without_url()))?.status();
            if status.is_success() { Ok(()) } else { Err(io::Error::other(format!("HTTP {status}"))) }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            if let Ok(message) = omp_core::json::parse_mended(event.data.as_deref().unwrap_or_default().as_bytes()) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
