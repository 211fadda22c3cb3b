//! Reading JSON in which the other side may leave things out.

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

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
