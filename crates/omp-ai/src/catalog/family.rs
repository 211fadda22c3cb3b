//! What a model's id tells of it, whoever serves it: how it thinks, what it was trained to edit with, its quirks.

use super::{Fields, fields};
use serde_json::{Value, json};

const FROM_MINIMAL: &[&str] = &["minimal", "low", "medium", "high"];
const TO_HIGH: &[&str] = &["low", "medium", "high"];
const TO_XHIGH: &[&str] = &["low", "medium", "high", "xhigh"];
const TO_MAX: &[&str] = &["low", "medium", "high", "xhigh", "max"];

/// `id` is a plain id.
pub fn traits(id: &str) -> Fields {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| id.starts_with(prefix));
    fields(match () {
        () if starts(&["claude-"]) => claude(id),
        () if starts(&["gpt-oss"]) => json!({"thinking": {"efforts": TO_HIGH, "requiresEffort": true}}),
        () if starts(&["gpt-", "o1", "o3", "o4"]) => gpt(id),
        () if starts(&["gemini-"]) => gemini(id),
        () if starts(&["deepseek", "kimi", "glm-", "mimo-"]) => json!({
            "thinking": {"efforts": TO_HIGH},
            "compat": {"disableReasoningOnForcedToolChoice": true},
        }),
        () if starts(&["gemma"]) => json!({"compat": {"requiresAlternatingRoles": true}}),
        () if id.contains("stral") => json!({"compat": {
            "requiresAlternatingRoles": true, "requiresAssistantAfterToolResult": true, "requiresMistralToolIds": true,
        }}),
        () => Value::Null,
    })
}

/// What holds of a model of which nothing is known.
pub fn unknown(id: &str) -> Fields {
    fields(json!({
        "name": id, "reasoning": false, "input": ["text"], "contextWindow": 128_000, "maxTokens": 16_384,
        "thinking": {"efforts": FROM_MINIMAL},
    }))
}

/// The first number in the id, and the one right after it: `claude-opus-4-6` is 4.6.
fn version(id: &str) -> (u32, u32) {
    let mut numbers = id.split(['-', '.']).map(|part| part.parse().ok()).skip_while(Option::is_none);
    (numbers.next().flatten().unwrap_or(0), numbers.next().flatten().filter(|minor| *minor < 100).unwrap_or(0))
}

fn claude(id: &str) -> Value {
    let always_thinks = id.contains("fable") || id.contains("mythos");
    let thinking = match version(id) {
        version if version >= (4, 7) || always_thinks => json!({
            "mode": "anthropic-adaptive", "efforts": TO_MAX, "supportsDisplay": true, "requiresEffort": always_thinks,
        }),
        (4, 6) => json!({"mode": "anthropic-adaptive", "efforts": ["low", "medium", "high", "max"]}),
        _ => json!({"mode": "budget", "efforts": ["minimal", "low", "medium", "high", "xhigh"]}),
    };
    json!({
        "editFormat": "replace", "thinking": thinking, "reasoning": version(id) >= (3, 7), "input": ["text", "image"],
        "contextWindow": 200_000,
        "compat": {"disableReasoningOnForcedToolChoice": true, "supportsForcedToolChoice": !always_thinks, "recoverTextToolCalls": false},
    })
}

fn gpt(id: &str) -> Value {
    let version = version(id);
    let efforts = match version {
        (5, 0) => FROM_MINIMAL,
        version if version >= (5, 6) => TO_MAX,
        version if version >= (5, 2) => TO_XHIGH,
        _ => TO_HIGH,
    };
    let can_stop = version.0 == 5 && version.1 >= 1 && !id.contains("codex") && !id.contains("-pro");
    let effort_map = if can_stop { json!({"off": "none"}) } else { json!({}) };
    json!({
        "editFormat": if version >= (4, 1) { "apply_patch" } else { "hashline" },
        "reasoning": (version >= (5, 0) || id.starts_with('o')) && !id.contains("chat"),
        "thinking": {"efforts": efforts, "requiresEffort": !can_stop, "effortMap": effort_map},
        "compat": {"maxTokensField": "max_completion_tokens", "recoverTextToolCalls": false},
    })
}

fn gemini(id: &str) -> Value {
    let (is_pro, by_level) = (id.contains("-pro"), version(id).0 != 2);
    let efforts = if by_level && is_pro {
        &["low", "high"]
    } else if version(id) >= (3, 7) {
        TO_HIGH
    } else {
        FROM_MINIMAL
    };
    json!({
        "editFormat": "replace", "input": ["text", "image"], "compat": {"recoverTextToolCalls": false},
        "thinking": {
            "mode": if by_level { "google-level" } else { "budget" }, "efforts": efforts, "requiresEffort": by_level || is_pro,
        },
    })
}
