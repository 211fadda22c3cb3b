//! One request to one model, and the reading of its reply.

use crate::{
    Model, Models, Observer, Progress, Request,
    auth::{Access, set_header},
    fault::{Cause, Fault},
    history, http, schema,
    wire::{Assembler, Decoder, Prompt, Retention},
};
use omp_core::{AssistantMessage, StopReason, ToolSpec, settings};
use reqwest::{Response, header::HeaderMap};
use std::{borrow::Cow, sync::Arc, time::Duration};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_REPLY_BYTES: usize = 512 << 20;
/// After a whole reply, its counts may still follow.
const TRAILER_PATIENCE: Duration = Duration::from_secs(5);
/// After those there is only the end of the body, which frees the connection for reuse.
const CLOSING_PATIENCE: Duration = Duration::from_millis(200);
/// Keep-alives show that the server is there, not that it works on the reply, so they stretch a wait only this much.
const KEEP_ALIVE_STRETCH: u32 = 6;
const NO_LIMIT: Duration = Duration::from_secs(1 << 25);

pub struct Attempt {
    pub message: AssistantMessage,
    pub fault: Option<Fault>,
    pub access: Access,
    /// Whether the observer was told of it.
    pub started: bool,
}

struct Stream<'a> {
    reply: Assembler,
    /// The empty message, until the observer has it.
    opening: Option<AssistantMessage>,
    observer: &'a mut dyn Observer,
    cancel: &'a CancellationToken,
}

impl Models {
    pub(crate) async fn attempt(
        &self,
        request: &mut Request,
        image_budget: usize,
        observer: &mut dyn Observer,
        cancel: &CancellationToken,
    ) -> Attempt {
        let model = request.model.clone();
        let reply = Assembler::new(&model, request.tools.clone());
        let mut stream = Stream { opening: Some(reply.message.clone()), reply, observer, cancel };
        let (first_event, idle) = self.patience(&model);
        let mut access = Access::default();
        let _place = cancel.run_until_cancelled(self.take_place(&model.provider)).await;
        let sending = self.send(request, &mut access, image_budget, first_event, stream.observer);
        let fault = match cancel.run_until_cancelled(sending).await {
            Some(Ok(response)) => stream.read(response, &model, first_event, idle).await.err(),
            Some(Err(fault)) => Some(fault),
            None => None,
        };
        match stream.reply.stop {
            _ if fault.is_some() => {}
            Some(stop) => {
                stream.reply.finish(stop);
                stream.announce().await;
                stream.flush().await;
            }
            None => stream.reply.message.stop_reason = StopReason::Aborted,
        }
        Attempt { started: stream.opening.is_none(), message: stream.reply.into_message(&model), fault, access }
    }

    async fn send(
        &self,
        request: &mut Request,
        access: &mut Access,
        image_budget: usize,
        patience: Duration,
        observer: &mut dyn Observer,
    ) -> Result<Response, Fault> {
        let failed = |cause| move |error: anyhow::Error| Fault::new(cause, format!("{error:#}"));
        // Keys are found first, so that they too are masked.
        self.authorize(&request.model, access)
            .await
            .map_err(|error| failed(if http::is_passing(&error) { Cause::Unreachable } else { Cause::Auth })(error))?;
        let secrets = &self.config.secrets;
        request.messages.iter_mut().for_each(|message| secrets.mask_shared(message));
        if let Cow::Owned(masked) = secrets.mask(&request.system) {
            request.system = masked.into();
        }
        let (tools, tier) = (self.adapted(&request.tools), self.service_tier(request));
        let mut turns = history::repair(&request.messages, &request.model, image_budget);
        let (retention, settings) = (self.retention(), &self.config.settings);
        if settings.get(&settings::BLOCK_IMAGES) {
            history::block_images(&mut turns);
        }
        let mut encoded =
            Prompt::new(request, &access.target, turns, &tools, retention, tier.as_deref(), settings).encode();
        if let Some(body) = observer.replace_body(&encoded.body).await {
            encoded.body = body.to_string().into_bytes();
        }

        let mut headers = HeaderMap::new();
        for (name, value) in [("content-type", "application/json".to_owned())].iter().chain(&encoded.headers) {
            set_header(&mut headers, name, value).map_err(failed(Cause::Refused))?;
        }
        headers.extend(access.headers.clone());
        if let Some(signer) = &access.signer {
            signer
                .sign(&encoded.url, &encoded.body, jiff::Timestamp::now(), &mut headers)
                .map_err(failed(Cause::Refused))?;
        }
        let client = self.client(&request.model.provider, &encoded.url).map_err(failed(Cause::Refused))?;
        let sending = client.post(&encoded.url).headers(headers).body(encoded.body).send();
        let mut response =
            timeout(patience, sending).await.map_err(|_| stalled(patience))?.map_err(Fault::of_transport)?;
        if self.reached.lock().insert(request.model.provider.clone()) && encoded.url.starts_with("https:") {
            // TLS is set up and the network works, so this is when a refresh costs least.
            let is_listed = self.provider(&request.model.provider).is_some_and(|provider| provider.catalog.is_some());
            is_listed.then(|| self.due_download().map(tokio::spawn));
        }
        if response.status().is_success() {
            return Ok(response);
        }
        let body = timeout(TRAILER_PATIENCE, http::read_body(&mut response, MAX_ERROR_BYTES)).await;
        let body = body.ok().and_then(Result::ok).unwrap_or_default();
        Err(Fault::of_response(response.status().as_u16(), response.headers(), &String::from_utf8_lossy(&body)))
    }

    /// Waits until the provider has fewer requests open than the user allows it.
    async fn take_place(&self, provider: &str) -> Option<OwnedSemaphorePermit> {
        let limit = self.config.settings.get(&settings::MAX_IN_FLIGHT).remove(provider).filter(|limit| *limit > 0)?;
        let places = || Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
        let places = self.places.lock().entry(provider.to_owned()).or_insert_with(places).clone();
        places.acquire_owned().await.ok()
    }

    fn adapted(&self, tools: &Arc<[ToolSpec]>) -> Arc<[ToolSpec]> {
        let mut last = self.last_tools.lock();
        match &*last {
            Some((given, adapted)) if Arc::ptr_eq(given, tools) => adapted.clone(),
            _ if tools.is_empty() => tools.clone(),
            _ => last.insert((tools.clone(), schema::adapt(tools, &self.config.secrets).into())).1.clone(),
        }
    }

    /// The tier that the request asks for, or else the one set for its kind of model, if the model has tiers.
    fn service_tier(&self, request: &Request) -> Option<String> {
        let setting = request.model.tier_setting()?;
        Some(request.service_tier.clone().unwrap_or_else(|| self.config.settings.get(setting)))
            .filter(|tier| tier != "none")
    }

    fn retention(&self) -> Retention {
        let set = Some(self.config.settings.get(&settings::CACHE_RETENTION)).filter(|set| set != "auto");
        match set.as_deref().or(self.config.env.get("PI_CACHE_RETENTION")) {
            Some("long") => Retention::Long,
            Some("none") => Retention::None,
            _ => Retention::Short,
        }
    }

    /// How long a reply may take to start, and how long it may then be silent.
    fn patience(&self, model: &Model) -> (Duration, Duration) {
        // A local model on a slow machine can read a prompt for many minutes.
        let is_local = http::is_loopback(&model.base_url);
        let usual = Duration::from_secs(if is_local { 1800 } else { 300 });
        let usual = usual.max(Duration::from_millis(model.compat.stream_idle_timeout_ms.unwrap_or_default()));
        let chosen = |variable: &str, setting| {
            let from_variable =
                self.config.env.get(variable).and_then(|ms| ms.parse::<f64>().ok()).map(|ms| ms / 1000.0);
            let seconds = from_variable.unwrap_or_else(|| self.config.settings.get(setting));
            let chosen = Duration::try_from_secs_f64(seconds).unwrap_or(usual);
            if chosen.is_zero() { NO_LIMIT } else { chosen.min(NO_LIMIT) }
        };
        (
            chosen("PI_STREAM_FIRST_EVENT_TIMEOUT_MS", &settings::FIRST_EVENT_TIMEOUT),
            chosen("PI_STREAM_IDLE_TIMEOUT_MS", &settings::IDLE_TIMEOUT),
        )
    }
}

fn stalled(waited: Duration) -> Fault {
    Fault::new(Cause::Passing, format!("the reply stalled: nothing came for {waited:.1?}"))
}

impl Stream<'_> {
    /// Reads until the body ends or the request is cancelled.
    async fn read(
        &mut self,
        mut response: Response,
        model: &Model,
        first_event: Duration,
        idle: Duration,
    ) -> Result<(), Fault> {
        let mut decoder = Decoder::new(model);
        let (mut patience, mut bytes, mut beginning) = (first_event, 0, Vec::new());
        let (mut deadline, mut last_progress) = (Instant::now() + patience, Instant::now());
        let ending = loop {
            let Some(next) = self.cancel.run_until_cancelled(timeout_at(deadline, response.chunk())).await else {
                return Ok(());
            };
            let chunk = match next {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => break decoder.end(&mut self.reply),
                Ok(Err(error)) => break Err(Fault::of_transport(error)),
                Err(_) => break Err(stalled(last_progress.elapsed())),
            };
            beginning.extend(chunk.iter().take(4096usize.saturating_sub(bytes)));
            bytes += chunk.len();
            if bytes > MAX_REPLY_BYTES {
                return Err(Fault::new(Cause::Refused, "the reply is larger than 512 MB"));
            }

            let fed = decoder.feed(&chunk, &mut self.reply);
            let has_grown = !self.reply.events.is_empty();
            self.flush().await;
            fed?;
            if has_grown {
                last_progress = Instant::now();
            }
            if decoder.has_begun {
                patience = idle;
            }
            deadline = match self.reply.stop {
                Some(_) if self.reply.is_closed => deadline.min(Instant::now() + CLOSING_PATIENCE),
                Some(_) => deadline.min(Instant::now() + TRAILER_PATIENCE),
                None => (Instant::now() + patience).min(last_progress + patience * KEEP_ALIVE_STRETCH),
            };
        };
        self.flush().await;
        match self.reply.stop {
            Some(_) => Ok(()),
            None => ending.and_then(|()| Err(unfinished(&beginning))),
        }
    }

    async fn announce(&mut self) {
        if let Some(opening) = self.opening.take() {
            self.observer.on(Progress::Started(opening)).await;
        }
    }

    async fn flush(&mut self) {
        if !self.reply.events.is_empty() {
            self.announce().await;
        }
        for event in self.reply.events.drain(..) {
            self.observer.on(Progress::Stream(event)).await;
        }
    }
}

/// Why a body that ended without an error held no whole reply.
fn unfinished(beginning: &[u8]) -> Fault {
    match serde_json::from_slice::<serde_json::Value>(beginning) {
        Ok(body) if !body["error"].is_null() => Fault::of_event(&body["error"]),
        _ if matches!(beginning.trim_ascii_start().first(), Some(b'<' | b'{')) => {
            let text = omp_core::text::one_line(&String::from_utf8_lossy(beginning), 200);
            Fault::new(Cause::Refused, format!("the answer is not an event stream; check `baseUrl` and `api`: {text}"))
        }
        _ => Fault::new(Cause::Passing, "the stream ended before the reply was complete"),
    }
}
