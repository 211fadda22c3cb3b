//! What is known of providers and their models.
//!
//! A model is made of layers in the shape of `models.yml`. Later ones win: what its id tells, the built-in table,
//! the provider's settings, its own entry, the user's `modelOverrides`.

mod cache;
mod discovery;
mod family;
mod listing;
mod provider;
mod table;

pub use listing::Reach;
pub use provider::{Cloud, Provider, builtin, read_user_file};

pub use omp_core::json::merge;
use serde_json::{Map, Value};

/// A provider or a model in the shape of `models.yml`.
pub type Fields = Map<String, Value>;

pub fn fields(value: Value) -> Fields {
    if let Value::Object(fields) = value { fields } else { Fields::new() }
}

pub fn id_of(entry: &Fields) -> &str {
    entry.get("id").and_then(Value::as_str).unwrap_or_default()
}

/// Whether a name from a server is safe to show in a terminal.
fn is_printable(name: &str) -> bool {
    !name.is_empty() && name.len() <= 300 && !name.contains(char::is_control)
}
