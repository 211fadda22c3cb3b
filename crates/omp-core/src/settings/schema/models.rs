use crate::{ThinkingLevel, settings::definition::settings};
use serde_json::Value;
use std::collections::BTreeMap;

settings! {
    MODEL_ROLES: BTreeMap<String, String> = "modelRoles", Record, "{}", Trusted,
        "The model for each role (default, smol, slow, plan, or your own), as `provider/id[:thinking]`";
    DEFAULT_THINKING_LEVEL: ThinkingLevel = "defaultThinkingLevel", Choice(&ThinkingLevel::NAMES), r#""high""#, Anywhere,
        "How much a reasoning model thinks, unless its selector says otherwise";
    ENABLED_MODELS: Vec<Value> = "enabledModels", List, "[]", Trusted,
        "The models to start with and cycle through: selectors, globs, or `{path, models}` entries";
    DISABLED_PROVIDERS: Vec<Value> = "disabledProviders", List, "[]", Tightening(both_lists),
        "Providers that are never used: names, or `{path, providers}` entries";
    MODEL_PROVIDER_ORDER: Vec<String> = "modelProviderOrder", List, "[]", Trusted,
        "The providers to prefer when several have the model that you name";
    RETRY_ENABLED: bool = "retry.enabled", Boolean, "true", Anywhere, "Retry a request that failed for a passing reason";
    RETRY_MAX_RETRIES: u32 = "retry.maxRetries", Number, "10", Anywhere, "Retries of one request on one model";
    RETRY_BASE_DELAY: u64 = "retry.baseDelayMs", Number, "500", Anywhere,
        "Milliseconds before the first retry; the wait doubles, up to 8 seconds";
    RETRY_MAX_DELAY: i64 = "retry.maxDelayMs", Number, "300000", Anywhere,
        "Give up when a provider asks for a longer wait than this; 0 waits however long";
    RETRY_MODEL_FALLBACK: bool = "retry.modelFallback", Boolean, "true", Trusted, "Follow `retry.fallbackChains`";
    RETRY_FALLBACK_CHAINS: BTreeMap<String, Vec<String>> = "retry.fallbackChains", Record, "{}", Trusted,
        "The models that take over when one keeps failing, by role, `provider/id` or `provider/*`";
    FIRST_EVENT_TIMEOUT: f64 = "providers.streamFirstEventTimeoutSeconds", Number, "-1", Anywhere,
        "Seconds to wait for a reply to start; -1 is 300, or 1800 for a server on this machine; 0 is no limit";
    IDLE_TIMEOUT: f64 = "providers.streamIdleTimeoutSeconds", Number, "-1", Anywhere,
        "Seconds of silence after which a reply counts as stalled; -1 is as long as for its start; 0 is no limit";
    MAX_IN_FLIGHT: BTreeMap<String, usize> = "providers.maxInFlightRequests", Record, "{}", Trusted,
        "By provider, how many requests this process has open at once; the others wait";
    BLOCK_IMAGES: bool = "images.blockImages", Boolean, "false", Tightening(super::safety::only_on), "Send no image to any provider";
    THINKING_BUDGETS: BTreeMap<String, u64> = "thinkingBudgets", Record, "{}", Trusted,
        "By level, the tokens to think with, for models that take a number; by default 1,024 at `minimal`, doubling with each";
    TEMPERATURE: f64 = "temperature", Number, "-1", Anywhere, "How freely the model samples; -1 leaves it to the provider";
    TOP_P: f64 = "topP", Number, "-1", Anywhere, "Sample from the likeliest tokens that add up to this share; -1 leaves it to the provider";
    TOP_K: f64 = "topK", Number, "-1", Anywhere, "Sample from this many of the likeliest tokens; -1 leaves it to the provider";
    MIN_P: f64 = "minP", Number, "-1", Anywhere, "Leave out tokens less likely than this share of the likeliest; -1 leaves it to the provider";
    PRESENCE_PENALTY: f64 = "presencePenalty", Number, "-1", Anywhere, "Lowers the odds of tokens that have appeared; -1 leaves it to the provider";
    REPETITION_PENALTY: f64 = "repetitionPenalty", Number, "-1", Anywhere, "Divides the odds of tokens that have appeared; -1 leaves it to the provider";
    CACHE_RETENTION: String = "providers.cacheRetention", Choice(&["auto", "short", "long", "none"]), r#""auto""#, Trusted,
        "How long a provider keeps the prompt cache; `long` costs more to write";
    TIER_OPENAI: String = "tier.openai", Choice(&["none", "auto", "default", "flex", "scale", "priority"]), r#""none""#, Trusted,
        "The service tier of OpenAI's models; `priority` is faster and costs more";
    TIER_ANTHROPIC: String = "tier.anthropic", Choice(&["none", "priority"]), r#""none""#, Trusted,
        "`priority` turns on Claude's fast mode, which costs more";
    TIER_GOOGLE: String = "tier.google", Choice(&["none", "flex", "priority"]), r#""none""#, Trusted,
        "The service tier of the Gemini API";
    CATALOG_REFRESH: bool = "catalog.refresh", Boolean, "true", Trusted,
        "Refresh the list of models by itself, at most once a day";
    CATALOG_URL: String = "catalog.url", Text, r#""https://models.dev/api.json""#, Trusted,
        "Where the list of models is refreshed from";
    BROKER_URL: Option<String> = "auth.broker.url", Text, "null", Trusted,
        "The auth broker to get credentials from, in place of this machine's own";
    BROKER_TOKEN: Option<String> = "auth.broker.token", Text, "null", Trusted,
        "The broker's bearer token, a variable's name or a `!command`";
}

/// An untrusted project may add to the list, and take nothing off it.
fn both_lists(current: &Value, project: &Value) -> Option<Value> {
    Some(current.as_array()?.iter().chain(project.as_array()?).cloned().collect())
}
