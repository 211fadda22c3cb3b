use super::safety::only_off;
use crate::settings::definition::settings;
use std::collections::BTreeMap;

settings! {
    FETCH_ENABLED: bool = "fetch.enabled", Boolean, "true", Tightening(only_off), "Let `read` fetch web addresses";
    WEB_SEARCH_ENABLED: bool = "web_search.enabled", Boolean, "true", Tightening(only_off), "Offer the `web_search` tool";
    WEB_SEARCH_ORDER: Vec<String> = "providers.webSearchOrder", List, "[]", Trusted, "The search providers to try first";
    WEB_SEARCH_EXCLUDE: Vec<String> = "providers.webSearchExclude", List, "[]", Trusted, "Search providers that are never used";
    EXA_ENABLED: bool = "exa.enabled", Boolean, "true", Trusted, "Off excludes Exa from the search providers";
    WEB_SEARCH_TIMEOUT: u64 = "providers.webSearchTimeoutSeconds", Number, "60", Anywhere,
        "Seconds that a search provider has before the next is tried, at most 300";
    WEB_SEARCH_ENDPOINTS: BTreeMap<String, String> = "web_search.endpoints", Record, "{}", Trusted,
        "Base URLs to use in place of the search providers' own, by provider";
    WEB_SEARCH_MODELS: BTreeMap<String, String> = "web_search.models", Record, "{}", Trusted,
        "The model that searches at a model provider, by provider; else its default model";
    SEARXNG_ENDPOINT: Option<String> = "searxng.endpoint", Text, "null", Trusted, "The URL of a SearXNG instance";
    SEARXNG_TOKEN: Option<String> = "searxng.token", Text, "null", Trusted, "A bearer token for SearXNG";
    SEARXNG_USERNAME: Option<String> = "searxng.basicUsername", Text, "null", Trusted, "A user name for SearXNG";
    SEARXNG_PASSWORD: Option<String> = "searxng.basicPassword", Text, "null", Trusted, "That user's password";
    SEARXNG_CATEGORIES: Option<String> = "searxng.categories", Text, "null", Anywhere, "SearXNG's categories, with commas between";
    SEARXNG_ENGINES: Option<String> = "searxng.engines", Text, "null", Trusted, "SearXNG's engines, with commas between";
    SEARXNG_LANGUAGE: Option<String> = "searxng.language", Text, "null", Anywhere, "The language of SearXNG's results";
    BROWSER_ENABLED: bool = "browser.enabled", Boolean, "true", Tightening(only_off), "Offer the `browser` tool";
    BROWSER_PATH: Option<String> = "browser.path", Text, "null", Trusted, "The Chromium to launch; by default the one that is installed";
    BROWSER_ARGS: Vec<String> = "browser.args", List, "[]", Trusted, "Further flags for that Chromium";
    BROWSER_HEADLESS: bool = "browser.headless", Boolean, "true", Anywhere, "Launch it without a window";
    GITHUB_ENABLED: bool = "github.enabled", Boolean, "true", Tightening(only_off),
        "Offer the `github` tool, and let `read` take pr:// and issue://";
    STT_MODEL_NAME: String = "stt.modelName", Text, r#""base""#, Anywhere, "The Whisper model for speech: tiny, base or small";
    STT_LANGUAGE: String = "stt.language", Text, r#""en""#, Anywhere, "The language that you speak, such as en or de";
}
