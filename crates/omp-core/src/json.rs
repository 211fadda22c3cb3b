//! Reading JSON in which the other side may leave things out.

use anyhow::{Context, Result};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::{Map, Value};
use std::borrow::Cow;

/// The items of an array; anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string; anything else has none.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A string without its quotes, nothing for null, else JSON.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// An object's field, with an error that names it.
pub fn field<T: DeserializeOwned>(object: &Value, name: &str) -> Result<T> {
    T::deserialize(&object[name]).with_context(|| format!("`{name}` is missing or has the wrong form"))
}

/// Lays `over` on `base`. Objects are merged, null changes nothing, and any other value replaces.
pub fn merge(base: &mut Map<String, Value>, over: &Map<String, Value>) {
    for (key, value) in over {
        match (base.get_mut(key), value) {
            (Some(Value::Object(inner)), Value::Object(value)) => merge(inner, value),
            (_, Value::Null) => {}
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

/// Rewrites each escape that is half of a surrogate pair. JavaScript writes one for a string that is cut inside an
/// emoji, and Rust refuses the whole document for it.
pub fn replace_lone_surrogates(json: &[u8], mut replacement: impl FnMut(u16) -> String) -> Cow<'_, [u8]> {
    let half = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok().filter(|unit| (0xD800..0xE000).contains(unit))
    };
    let (mut mended, mut copied, mut at) = (Vec::new(), 0, 0);
    while let Some(distance) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += distance;
        at += match half(at) {
            None => 2,
            Some(..0xDC00) if matches!(half(at + 6), Some(0xDC00..)) => 12,
            Some(lone) => {
                mended.extend_from_slice(&json[copied..at]);
                mended.extend_from_slice(replacement(lone).as_bytes());
                copied = at + 6;
                6
            }
        };
    }
    if copied == 0 { json.into() } else { [&mended, &json[copied..]].concat().into() }
}

pub fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    replace_lone_surrogates(json, |_| char::REPLACEMENT_CHARACTER.into())
}

/// Parses what another program wrote. A broken character costs only itself.
pub fn parse_mended<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    let mended = |_| serde_json::from_str(&String::from_utf8_lossy(&without_lone_surrogates(json)));
    serde_json::from_slice(json).or_else(mended)
}

/// For a field in which JavaScript may have put `null`, as it does for NaN.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(source: D) -> Result<T, D::Error> {
    Option::deserialize(source).map(Option::unwrap_or_default)
}

/// For a count in which JavaScript may have put any number.
pub fn count<'de, D: Deserializer<'de>>(source: D) -> Result<u64, D::Error> {
    or_default::<D, f64>(source).map(|number| number as u64)
}

/// For a time in milliseconds, which JavaScript may give a fraction.
pub fn time<'de, D: Deserializer<'de>>(source: D) -> Result<i64, D::Error> {
    or_default::<D, f64>(source).map(|number| number as i64)
}
