//! Tool definitions, adapted to what providers accept.

use omp_core::{ToolSpec, id::sha256_hex, secrets::Secrets};
use serde_json::{Map, Value, json};
use std::borrow::Cow;

const MAX_NAME: usize = 64;
/// Deeper parts of a schema, and references past the allowance, accept any value.
const MAX_DEPTH: usize = 32;
const MAX_REFERENCES: usize = 500;
const UNIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// A tool's name as every provider allows it.
pub fn wire_name(name: &str) -> Cow<'_, str> {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.len() <= MAX_NAME && name.chars().all(is_name_character) {
        return name.into();
    }
    let letters = name.chars().map(|c| if is_name_character(c) { c } else { '_' }).take(MAX_NAME - 10);
    let lead = if starts_well { "" } else { "t" };
    format!("{lead}{}_{}", letters.collect::<String>(), &sha256_hex(name.as_bytes())[..8]).into()
}

/// The tools under their wire names, masked, each with a plain object schema without references.
pub fn adapt(tools: &[ToolSpec], secrets: &Secrets) -> Vec<ToolSpec> {
    let adapted = |tool: &ToolSpec| {
        let mut walk = Walk { root: &tool.parameters, open: Vec::new(), references: 0 };
        let mut parameters = as_object(walk.node(&tool.parameters, 0));
        secrets.mask_json(&mut parameters);
        let description = if tool.description.is_empty() { &tool.name } else { &tool.description };
        ToolSpec { name: wire_name(&tool.name).into(), description: secrets.mask(description).into(), parameters }
    };
    tools.iter().map(adapted).collect()
}

struct Walk<'a> {
    root: &'a Value,
    /// The references being expanded; meeting one again is recursion.
    open: Vec<&'a str>,
    references: usize,
}

impl<'a> Walk<'a> {
    fn node(&mut self, schema: &'a Value, depth: usize) -> Map<String, Value> {
        let Some(fields) = schema.as_object().filter(|_| depth < MAX_DEPTH) else { return Map::new() };
        let mut node = schema["$ref"].as_str().map(|target| self.reference(target, depth)).unwrap_or_default();
        for (key, value) in fields {
            let adapted = match (key.as_str(), value) {
                ("$ref" | "$defs" | "definitions" | "$schema" | "$id" | "$comment", _) => continue,
                ("required", _) if !value.is_array() => continue,
                ("properties" | "patternProperties", Value::Object(inner)) => {
                    inner.iter().map(|(name, schema)| (name.clone(), self.node(schema, depth + 1))).collect()
                }
                ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(inner)) => {
                    inner.iter().map(|schema| self.node(schema, depth + 1)).collect()
                }
                ("items", Value::Array(tuple)) => {
                    json!({"anyOf": tuple.iter().map(|schema| self.node(schema, depth + 1)).collect::<Value>()})
                }
                ("items" | "additionalProperties" | "not" | "if" | "then" | "else" | "contains", Value::Object(_)) => {
                    self.node(value, depth + 1).into()
                }
                _ => value.clone(),
            };
            node.insert(key.clone(), adapted);
        }
        let kind = &schema["type"];
        if kind == "array" || kind.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "array")) {
            node.entry("items").or_insert_with(|| json!({}));
        }
        node
    }

    fn reference(&mut self, target: &'a str, depth: usize) -> Map<String, Value> {
        self.references += 1;
        let found = target.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(found) = found.filter(|_| self.references <= MAX_REFERENCES && !self.open.contains(&target)) else {
            return Map::new();
        };
        self.open.push(target);
        let node = self.node(found, depth + 1);
        self.open.pop();
        node
    }
}

/// Providers refuse a union at the top, so its branches' properties are offered side by side.
fn as_object(mut root: Map<String, Value>) -> Value {
    let mut properties = root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for union in UNIONS {
        let Some(Value::Array(branches)) = root.shift_remove(union) else { continue };
        for (name, schema) in branches.iter().filter_map(|branch| branch["properties"].as_object()).flatten() {
            let known = properties.entry(name).or_insert_with(|| schema.clone());
            if let Some(choices) = known.get_mut("anyOf").and_then(Value::as_array_mut) {
                let more = schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
                choices.extend(more.iter().filter(|choice| !choices.contains(choice)).cloned().collect::<Vec<_>>());
            } else if known != schema {
                *known = json!({"anyOf": [known, schema]});
            }
        }
    }
    root.retain(|key, _| !["enum", "not", "const"].contains(&key.as_str()));
    root.insert("type".to_owned(), "object".into());
    root.insert("properties".to_owned(), properties.into());
    root.into()
}
