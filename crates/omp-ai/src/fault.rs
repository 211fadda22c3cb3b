//! Why an attempt failed, and so what may be done about it.

use crate::Failure;
use omp_core::text;
use reqwest::header::HeaderMap;
use serde_json::Value;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An overload, a server error, a cut or stalled stream.
    Passing,
    Unreachable,
    RateLimit,
    /// Spent credit or allowance, which a short wait does not bring back.
    Quota,
    Auth,
    Overflow,
    /// Too many bytes, as opposed to too many tokens.
    TooLarge,
    /// The same request would be refused again.
    Refused,
}

#[derive(Debug)]
pub struct Fault {
    pub cause: Cause,
    pub message: String,
    pub retry_after: Option<Duration>,
}

const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "context length",
    "context window",
    "context size",
    "context limit",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
    "exceeded model token limit",
    "max prompt tokens exceeded",
    "prompt exceeds max length",
    "reduce the length of the messages",
    "range of input length",
];
const QUOTA: &[&str] = &[
    "insufficient quota",
    "insufficient balance",
    "insufficient credits",
    "credit balance",
    "usage limit",
    "usage not included",
    "spending limit",
    "out of credits",
];
/// These mean a spent allowance only where no short period is named.
const QUOTA_OR_RATE: &[&str] = &["exceeded your current quota", "quota exceeded", "quota exhausted", "billing"];
const SHORT_PERIOD: &[&str] = &["per min", "perminute", "per second", "rate limit"];
const BAD_KEY: &[&str] = &["api key not valid", "api key invalid", "invalid api key", "authentication error"];
const RATE_LIMIT: &[&str] = &["rate limit", "too many requests", "throttling", "resource exhausted"];
const REFUSAL: &[&str] =
    &["invalid request", "invalid prompt", "validationexception", "content policy", "content filter"];

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

impl Fault {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), retry_after: None }
    }

    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let parsed = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        let number = |name| headers.get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
        let date = || {
            let date = jiff::fmt::rfc2822::parse(headers.get("retry-after")?.to_str().ok()?).ok()?;
            Some(date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
        };
        let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or(number("retry-after")).or_else(date);
        let seconds = seconds.or_else(|| wait_in_body(&parsed));
        Self {
            cause: classify(Some(status), body),
            message: format!("{status} {}", reason(&parsed)).trim_end().to_owned(),
            retry_after: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(1e7)).ok()),
        }
    }

    pub fn of_answer(status: u16, body: &Value) -> Self {
        Self::of_response(status, &HeaderMap::new(), &body.to_string())
    }

    /// An error that came inside a stream.
    pub fn of_event(error: &Value) -> Self {
        let status = error["code"].as_u64().filter(|code| (400..600).contains(code)).map(|code| code as u16);
        Self::new(classify(status, &error.to_string()), reason(error))
    }

    pub fn of_transport(error: reqwest::Error) -> Self {
        let (is_ours, is_connect) = (error.is_builder(), error.is_connect());
        let place = error.url().map(|url| format!(" to {}", crate::http::display(url.as_str()))).unwrap_or_default();
        let why = anyhow::Error::new(error.without_url()).root_cause().to_string();
        let (cause, advice) = match () {
            () if why.contains("certificate") => (Cause::Refused, " (NODE_EXTRA_CA_CERTS can name your own CA's file)"),
            () if is_ours => (Cause::Refused, ""),
            () if is_connect => (Cause::Unreachable, ""),
            () => (Cause::Passing, ""),
        };
        Self::new(cause, format!("the connection{place} failed: {why}{advice}"))
    }

    pub fn failure(&self) -> Failure {
        match self.cause {
            Cause::Overflow | Cause::TooLarge => Failure::Overflow,
            Cause::Auth => Failure::Auth,
            _ => Failure::Other,
        }
    }
}

fn classify(status: Option<u16>, body: &str) -> Cause {
    let words = body.to_lowercase().replace('_', " ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match status {
        Some(401) => Cause::Auth,
        Some(402) => Cause::Quota,
        _ if says(QUOTA) => Cause::Quota,
        Some(429) if says(QUOTA_OR_RATE) && !says(SHORT_PERIOD) => Cause::Quota,
        Some(429) => Cause::RateLimit,
        _ if says(OVERFLOW) => Cause::Overflow,
        Some(403) => Cause::Auth,
        Some(413) => Cause::TooLarge,
        Some(408 | 409 | 425 | 500..) => Cause::Passing,
        _ if says(BAD_KEY) => Cause::Auth,
        Some(_) => Cause::Refused,
        None if says(RATE_LIMIT) => Cause::RateLimit,
        None if says(REFUSAL) => Cause::Refused,
        None => Cause::Passing,
    }
}

/// The provider's own words, wherever in an error body it puts them.
pub fn reason(body: &Value) -> String {
    let places = ["/error/metadata/raw", "/error/message", "/0/error/message", "/message", "/error_description"];
    let said = places.iter().chain(&["/Message", "/detail", "/error", ""]).find_map(|at| body.pointer(at)?.as_str());
    text::one_line(&said.map_or_else(|| body.to_string(), str::to_owned), 1000)
}

/// The seconds to wait, where ChatGPT and Google say so.
fn wait_in_body(body: &Value) -> Option<f64> {
    let error = &body["error"];
    let mut details = error["details"].as_array().into_iter().flatten();
    let google = details.find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok());
    google.or(error["resets_in_seconds"].as_f64())
}
