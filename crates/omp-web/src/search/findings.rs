//! What each provider's reply says, in one shape.

use super::provider::Provider;
use omp_core::{Usage, text};
use serde_json::Value;
use std::collections::HashSet;

pub const EXCERPT_CHARS: usize = 600;

pub struct Findings {
    answer: String,
    sources: Vec<Source>,
}

struct Source {
    url: String,
    title: String,
    date: String,
    excerpt: String,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn joined_text(blocks: &[&Value]) -> String {
    blocks.iter().filter_map(|block| block["text"].as_str()).collect()
}

/// The tokens that a model provider says a search took.
pub fn usage_of(body: &Value) -> Usage {
    let sum =
        |places: &[&str]| places.iter().filter_map(|place| body.pointer(place)?.as_u64()).fold(0, u64::saturating_add);
    let input = sum(&["/usage/input_tokens", "/usageMetadata/promptTokenCount"]);
    let output =
        sum(&["/usage/output_tokens", "/usageMetadata/candidatesTokenCount", "/usageMetadata/thoughtsTokenCount"]);
    Usage { input, output, total_tokens: input.saturating_add(output), ..Usage::default() }
}

impl Source {
    /// Providers differ only in the names of the fields.
    fn read(item: &Value) -> Option<Self> {
        let field = |places: &[&str], chars: usize| {
            let found = places.iter().find_map(|place| item.pointer(place)?.as_str());
            text::one_line(found.unwrap_or_default(), chars)
        };
        let source = Self {
            url: field(&["/url", "/uri"], 2000),
            title: field(&["/title"], 200),
            date: field(&["/publishedDate", "/published_date", "/page_age", "/date"], 30),
            excerpt: field(&["/highlights/0", "/snippet", "/description", "/content", "/cited_text"], EXCERPT_CHARS),
        };
        (!source.url.is_empty()).then_some(source)
    }
}

impl Findings {
    pub fn read(provider: Provider, body: &Value, limit: usize) -> Self {
        let (answer, found): (String, Vec<&Value>) = match provider {
            Provider::Searxng | Provider::Exa | Provider::Tavily | Provider::Perplexity => {
                (body["answer"].as_str().unwrap_or_default().to_owned(), items(&body["results"]).collect())
            }
            Provider::Brave => (String::new(), items(&body["web"]["results"]).collect()),
            Provider::Anthropic => {
                let blocks: Vec<&Value> = items(&body["content"]).collect();
                let cited = items(&body["content"]).flat_map(|block| items(&block["citations"]));
                let seen = items(&body["content"]).flat_map(|block| items(&block["content"]));
                // What comes before the last results only announces the search.
                let last_results = blocks.iter().rposition(|block| block["type"] == "web_search_tool_result");
                (joined_text(&blocks[last_results.unwrap_or(0)..]), cited.chain(seen).collect())
            }
            Provider::Openai | Provider::Xai => {
                let messages = items(&body["output"]).filter(|item| item["type"] == "message");
                let parts: Vec<&Value> = messages.flat_map(|message| items(&message["content"])).collect();
                (joined_text(&parts), parts.into_iter().flat_map(|part| items(&part["annotations"])).collect())
            }
            Provider::Gemini => {
                let candidate = &body["candidates"][0];
                let parts: Vec<&Value> = items(&candidate["content"]["parts"]).collect();
                let chunks = items(&candidate["groundingMetadata"]["groundingChunks"]);
                (joined_text(&parts), chunks.map(|chunk| &chunk["web"]).collect())
            }
        };
        let mut urls = HashSet::new();
        let sources = found.into_iter().filter_map(Source::read).filter(|source| urls.insert(source.url.clone()));
        Self { answer, sources: sources.take(limit).collect() }
    }

    /// An answer without sources came from a model's memory, and so counts for nothing.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn render(&self, provider: &str) -> String {
        let mut lines = Vec::new();
        if !self.answer.trim().is_empty() {
            lines.push(format!("{}\n", self.answer.trim()));
        }
        lines.push(format!("Sources ({provider}):"));
        for (index, Source { url, title, date, excerpt }) in self.sources.iter().enumerate() {
            let date = if date.is_empty() { String::new() } else { format!(" ({date})") };
            lines.push(format!("[{}] {title}{date}\n    {url}\n    {excerpt}", index + 1).trim_end().to_owned());
        }
        lines.join("\n")
    }
}
