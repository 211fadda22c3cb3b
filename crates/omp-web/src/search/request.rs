//! A query, and the request that puts it to each provider.

use super::provider::{Account, Provider};
use anyhow::{Context, Result};
use omp_ai::http::{
    self,
    reqwest::{Client, RequestBuilder},
};
use omp_core::{Config, id, settings};
use serde_json::{Value, json};
use url::Url;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

pub struct Query {
    pub text: String,
    pub recency: Option<Recency>,
    pub limit: usize,
}

#[derive(Clone, Copy)]
pub struct Recency {
    name: &'static str,
    days: i64,
}

impl Recency {
    pub const NAMES: [&str; 4] = ["day", "week", "month", "year"];

    pub fn named(wanted: &str) -> Result<Self> {
        let mut all = Self::NAMES.into_iter().zip([1, 7, 31, 365]).map(|(name, days)| Self { name, days });
        let found = all.find(|recency| recency.name.eq_ignore_ascii_case(wanted.trim()));
        found.with_context(|| format!("`recency` is one of {}, not `{wanted}`.", Self::NAMES.join(", ")))
    }

    fn start(self) -> Result<String> {
        Ok(jiff::Timestamp::from_millisecond(id::now_ms() - self.days * DAY_MS)?.to_string())
    }
}

pub fn build(
    provider: Provider,
    client: &Client,
    account: &Account,
    query: &Query,
    config: &Config,
) -> Result<RequestBuilder> {
    let (Account { base_url, key, model }, Query { text, recency, limit }) = (account, query);
    let period = recency.map(|recency| recency.name);
    let post = |url: String, mut body: Value| {
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        client.post(url).header("content-type", "application/json").body(body.to_string())
    };
    let get = |url: String, parameters: Vec<(&str, Option<String>)>| {
        let given = parameters.into_iter().filter_map(|(name, value)| Some((name, value?)));
        Url::parse_with_params(&url, given).map(|url| client.get(url))
    };
    let search = format!("{base_url}/search");
    let within = period.map(|period| format!(" Use sources from the last {period}.")).unwrap_or_default();
    let prompt = format!("Search the web, and answer briefly from the sources.{within}\n\n{text}");
    Ok(match provider {
        Provider::Searxng => {
            let parameters = vec![
                ("q", Some(text.clone())),
                ("format", Some("json".to_owned())),
                // Its API documents no week.
                ("time_range", period.map(|period| period.replace("week", "month"))),
                ("categories", config.settings.get(&settings::SEARXNG_CATEGORIES)),
                ("engines", config.settings.get(&settings::SEARXNG_ENGINES)),
                ("language", config.settings.get(&settings::SEARXNG_LANGUAGE)),
            ];
            let request = get(search, parameters)?;
            if key.is_empty() { request } else { request.header("authorization", key) }
        }
        Provider::Exa => {
            let since = recency.map(Recency::start).transpose()?;
            let contents = json!({ "highlights": { "maxCharacters": super::findings::EXCERPT_CHARS } });
            let body = json!({ "query": text, "numResults": limit, "startPublishedDate": since, "contents": contents });
            post(search, body).header("x-api-key", key)
        }
        Provider::Brave => {
            let parameters = vec![
                ("q", Some(text.clone())),
                ("count", Some(limit.to_string())),
                ("text_decorations", Some("false".to_owned())),
                ("freshness", period.map(|period| format!("p{}", &period[..1]))),
            ];
            get(format!("{base_url}/res/v1/web/search"), parameters)?.header("x-subscription-token", key)
        }
        Provider::Tavily => {
            let body = json!({ "query": text, "max_results": limit, "time_range": period, "include_answer": true });
            post(search, body).bearer_auth(key)
        }
        Provider::Perplexity => {
            post(search, json!({ "query": text, "max_results": limit, "search_recency_filter": period }))
                .bearer_auth(key)
        }
        Provider::Anthropic => {
            let tools = json!([{ "type": "web_search_20250305", "name": "web_search", "max_uses": 3 }]);
            let messages = json!([{ "role": "user", "content": prompt }]);
            let body = json!({ "model": model, "max_tokens": 4096, "messages": messages, "tools": tools });
            let url = format!("{}/v1/messages", base_url.trim_end_matches("/v1"));
            post(url, body).header("x-api-key", key).header("anthropic-version", "2023-06-01")
        }
        Provider::Openai | Provider::Xai => {
            let body = json!({ "model": model, "input": prompt, "tools": [{ "type": "web_search" }], "store": false });
            post(format!("{base_url}/responses"), body).bearer_auth(key)
        }
        Provider::Gemini => {
            let contents = json!([{ "role": "user", "parts": [{ "text": prompt }] }]);
            let url = format!("{base_url}/models/{}:generateContent", http::escape(model));
            post(url, json!({ "contents": contents, "tools": [{ "google_search": {} }] })).header("x-goog-api-key", key)
        }
    })
}
