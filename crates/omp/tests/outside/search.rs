use crate::{assert_has, assert_lacks, project};
use omp_testkit::{Project, Reply, Request};
use serde_json::{Value, json};

const KEY: &str = "search-key-0123456789";
const FOUND: &str = "https://example.com/found";

/// Every provider's address is below the project's server, at its name.
fn with_keys(variables: &[&str]) -> Project {
    let mut project = project();
    let names = ["exa", "brave", "tavily", "perplexity", "anthropic", "openai", "gemini", "xai"];
    let endpoints: Value = names.into_iter().map(|name| (name, format!("{}/{name}", project.model.url()))).collect();
    project.configure(json!({ "web_search": { "endpoints": endpoints, "models": { "gemini": "flash" } } }));
    for variable in variables {
        project.set_env(variable, Some(KEY));
    }
    project
}

/// Searches, with `path` giving `answer`. Returns the request and what was printed.
fn search(project: &Project, path: &str, answer: Value) -> (Request, String) {
    let reply = Reply::json(answer);
    project.model.script([reply.clone()]).route(path, move |_| reply.clone());
    let printed = project.run(&["search", "--recency", "week", "--limit", "3", "rust", "a&b"]).stdout;
    assert_has(&printed, &["[1] Found", FOUND]);
    (project.model.requests_to(path).pop().unwrap(), printed)
}

#[test]
fn exa() {
    let result = json!({ "title": "Found", "url": FOUND, "publishedDate": "2026-05-14", "highlights": ["Excerpt"] });
    let (request, printed) = search(&with_keys(&["EXA_API_KEY"]), "/exa/search", json!({ "results": [result] }));
    assert_eq!(request.header("x-api-key"), KEY);
    assert_has(&request.raw, &[r#""query":"rust a&b","numResults":3,"startPublishedDate":"20"#]);
    assert_has(&printed, &["(2026-05-14)", "Excerpt"]);
}

#[test]
fn brave() {
    let answer = json!({ "web": { "results": [{ "title": "Found", "url": FOUND, "description": "Excerpt" }] } });
    let (request, printed) = search(&with_keys(&["BRAVE_API_KEY"]), "/brave/res/v1/web/search", answer);
    assert_eq!(request.header("x-subscription-token"), KEY);
    assert_eq!(request.query, "q=rust+a%26b&count=3&text_decorations=false&freshness=pw");
    assert_has(&printed, &["Excerpt"]);
}

#[test]
fn tavily() {
    let answer = json!({ "answer": "Yes.", "results": [{ "title": "Found", "url": FOUND, "content": "Excerpt" }] });
    let (request, printed) = search(&with_keys(&["TAVILY_API_KEY"]), "/tavily/search", answer);
    assert_eq!(request.header("authorization"), format!("Bearer {KEY}"));
    assert_eq!(
        request.body,
        json!({ "query": "rust a&b", "max_results": 3, "time_range": "week", "include_answer": true })
    );
    assert_has(&printed, &["Yes.", "Excerpt"]);
}

#[test]
fn perplexity() {
    let answer = json!({ "results": [{ "title": "Found", "url": FOUND, "snippet": "Excerpt" }] });
    let (request, printed) = search(&with_keys(&["PERPLEXITY_API_KEY"]), "/perplexity/search", answer);
    assert_eq!(request.body, json!({ "query": "rust a&b", "max_results": 3, "search_recency_filter": "week" }));
    assert_has(&printed, &["Excerpt"]);
}

#[test]
fn searxng() {
    let mut project = with_keys(&["SEARXNG_TOKEN"]);
    let endpoint = project.model.url() + "/searxng/";
    project.set_env("SEARXNG_ENDPOINT", Some(&endpoint));
    let (request, _) = search(&project, "/searxng/search", json!({ "results": [{ "title": "Found", "url": FOUND }] }));
    assert_eq!(request.query, "q=rust+a%26b&format=json&time_range=month");
    assert_eq!(request.header("authorization"), format!("Bearer {KEY}"));
}

#[test]
fn anthropic() {
    let answer = json!({ "content": [
        { "type": "text", "text": "Let me look." },
        { "type": "web_search_tool_result", "content": [{ "type": "web_search_result", "title": "Found", "url": FOUND }] },
        { "type": "text", "text": "Yes.", "citations": [{ "title": "Found", "url": FOUND, "cited_text": "Excerpt" }] },
    ]});
    let (request, printed) = search(&with_keys(&["ANTHROPIC_API_KEY"]), "/anthropic/v1/messages", answer);
    assert_eq!(request.header("x-api-key"), KEY);
    assert_eq!(request.body["tools"][0]["type"], "web_search_20250305");
    assert_has(&printed, &["Yes.", "Excerpt"]);
    assert_lacks(&printed, &["Let me look", "[2]"]);
}

#[test]
fn openai_and_xai() {
    let citation = json!({ "type": "url_citation", "title": "Found", "url": FOUND });
    let message = json!({ "type": "message", "content": [{ "text": "Yes.", "annotations": [citation] }] });
    for (variable, path) in [("OPENAI_API_KEY", "/openai/responses"), ("XAI_API_KEY", "/xai/responses")] {
        let (request, printed) = search(&with_keys(&[variable]), path, json!({ "output": [message] }));
        assert_eq!(request.body["tools"], json!([{ "type": "web_search" }]));
        assert_has(&printed, &["Yes."]);
    }
}

#[test]
fn gemini() {
    let grounding = json!({ "groundingChunks": [{ "web": { "title": "Found", "uri": FOUND } }] });
    let answer =
        json!({ "candidates": [{ "content": { "parts": [{ "text": "Yes." }] }, "groundingMetadata": grounding }] });
    let (request, printed) = search(&with_keys(&["GEMINI_API_KEY"]), "/gemini/models/flash:generateContent", answer);
    assert_eq!(request.header("x-goog-api-key"), KEY);
    assert_eq!(request.body["tools"], json!([{ "google_search": {} }]));
    assert_has(&printed, &["Yes."]);
}

#[test]
fn a_failure_falls_to_the_next_provider_that_has_a_key() {
    let project = with_keys(&["EXA_API_KEY", "TAVILY_API_KEY"]);
    project.model.route("/exa/search", |_| Reply::status(429, "slow down"));
    let (_, printed) = search(&project, "/tavily/search", json!({ "results": [{ "title": "Found", "url": FOUND }] }));
    assert_has(&printed, &["Sources (tavily)", "exa: it answered 429", "slow down"]);
    assert!(project.model.requests_to("/brave/res/v1/web/search").is_empty());
}

#[test]
fn with_no_key_nothing_is_sent_and_the_error_says_what_to_set() {
    let project = with_keys(&[]);
    let finished = project.try_run(&["search", "rust"]);
    assert_eq!((finished.code, project.model.connections()), (Some(1), 0));
    assert_has(&finished.stderr, &["EXA_API_KEY", "SEARXNG_ENDPOINT"]);
}

#[test]
fn the_tokens_of_a_search_by_a_model_count_toward_the_cost_limit() {
    let project = with_keys(&["ANTHROPIC_API_KEY"]);
    let answer = Reply::json(json!({ "content": [], "usage": { "input_tokens": 1_000_000, "output_tokens": 10 } }));
    project.model.script([Reply::call("web_search", json!({ "query": "rust" })), answer]);
    let done = project.try_run(&["-p", "--max-cost", "0.5", "go"]);
    assert!(done.code == Some(1) && done.stderr.contains("cost limit"), "{done:?}");
}
