//! A server's tools, as tools of the session.

use crate::{Server, content};
use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_core::{
    Content, Tool, ToolContext, ToolOutput, ToolSpec, Workspace, id,
    json::{items, string},
    model::ModelFacts,
    tool::{Access, Tier},
};
use serde_json::{Value, json};
use std::{collections::HashSet, sync::Arc};

/// The longest name that every provider takes.
const MAX_NAME: usize = 64;

struct ServerTool {
    server: Arc<Server>,
    /// What the server calls it.
    own_name: String,
    spec: ToolSpec,
    tier: Tier,
}

fn plain(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// `mcp__server_tool`, with a digest at its end if it would be too long or is `taken`.
fn offered_name(server: &str, tool: &str, taken: &HashSet<String>) -> String {
    let (prefix, rest) = (format!("{}_", plain(server)), plain(tool));
    let name = format!("mcp__{prefix}{}", rest.strip_prefix(&prefix).unwrap_or(&rest));
    if name.len() <= MAX_NAME && prefix != "_" && !taken.contains(&name) {
        return name;
    }
    let digest = id::sha256_hex(format!("{server}\0{tool}").as_bytes());
    format!("{}_{}", omp_core::text::head(&name, MAX_NAME - 9), &digest[..8])
}

pub fn tools(server: &Arc<Server>) -> Vec<Arc<dyn Tool>> {
    let (catalog, mut taken) = (server.catalog(), HashSet::new());
    let mut tools: Vec<Arc<dyn Tool>> = Vec::new();
    for listed in &catalog.tools {
        let Some(own_name) = listed["name"].as_str() else { continue };
        let name = offered_name(server.name(), own_name, &taken);
        let schema = listed.get("inputSchema").filter(|schema| schema.is_object()).cloned();
        let description = listed["description"].as_str().or(listed["title"].as_str()).unwrap_or(own_name);
        let spec = ToolSpec::new(&name, description, schema.unwrap_or_else(|| json!({ "type": "object" })));
        let tier = if listed["annotations"]["readOnlyHint"].as_bool() == Some(true) { Tier::Read } else { Tier::Write };
        taken.insert(name);
        tools.push(Arc::new(ServerTool { server: server.clone(), own_name: own_name.to_owned(), spec, tier }));
    }
    tools
}

/// Models quote numbers, flags and lists, and leave the quotes off ids. Where the schema takes only the other form,
/// the meaning is certain.
fn convert(value: &mut Value, schema: &Value) {
    let choices = || std::iter::once(schema).chain(items(&schema["anyOf"])).chain(items(&schema["oneOf"]));
    let takes = |value: &Value| {
        let names: &[&str] = match value {
            Value::Null => &["null"],
            Value::Bool(_) => &["boolean"],
            Value::Number(_) => &["number", "integer"],
            Value::String(_) => &["string"],
            Value::Array(_) => &["array"],
            Value::Object(_) => &["object"],
        };
        let mut types = choices().flat_map(|choice| items(&choice["type"]).iter().chain([&choice["type"]]));
        types.any(|name| names.contains(&string(name)))
    };
    let other = match &*value {
        Value::String(text) => serde_json::from_str(text).ok(),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    };
    if let Some(other) = other.filter(|other| takes(other) && !takes(value)) {
        *value = other;
    }
}

fn progress_text(report: &Value) -> String {
    let total = report["total"].as_f64().map(|total| format!(" of {total}")).unwrap_or_default();
    let done = report["progress"].as_f64().unwrap_or_default();
    format!("{done}{total} {}", string(&report["message"])).trim_end().to_owned()
}

#[async_trait]
impl Tool for ServerTool {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        self.spec.clone()
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(self.tier)
    }

    async fn run(&self, mut args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let schema = &self.spec.parameters;
        if let Some(fields) = args.as_object_mut() {
            // Models write null for what they leave out, and servers refuse it unless their schema has it.
            fields.retain(|name, value| {
                !value.is_null()
                    || items(&schema["required"]).contains(&json!(name))
                    || schema["properties"][name].to_string().contains("\"null\"")
            });
            fields.iter_mut().for_each(|(name, value)| convert(value, &schema["properties"][name]));
        }
        let on_progress = |report: &Value| (context.update)(ToolOutput::text(progress_text(report)));
        let call = self.server.request("tools/call", json!({ "name": self.own_name, "arguments": args }), &on_progress);
        let result = context.cancel.run_until_cancelled(call).await;
        let result = result.context("The user interrupted the call; it may have done part of its work.")??;
        let mut content: Vec<_> = items(&result["content"]).iter().map(content::of_block).collect();
        if content.is_empty() {
            let structured = result.get("structuredContent").map(Value::to_string);
            content.push(Content::text(structured.unwrap_or_else(|| "(no output)".to_owned())));
        }
        let details = json!({ "serverName": self.server.name(), "mcpToolName": self.own_name });
        Ok(ToolOutput {
            content,
            details,
            is_error: result["isError"].as_bool() == Some(true),
            ..ToolOutput::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_takes_the_form_that_its_schema_asks_for() {
        let nullable = json!({ "anyOf": [{ "type": "array" }, { "type": "null" }] });
        for (mut value, schema, wanted) in [
            (json!("3"), json!({ "type": "integer" }), json!(3)),
            (json!("[\"a\"]"), nullable, json!(["a"])),
            (json!(42), json!({ "type": "string" }), json!("42")),
            (json!("3"), json!({ "type": ["string", "number"] }), json!("3")),
            (json!("yes"), json!({ "type": "boolean" }), json!("yes")),
            (json!("true"), json!({}), json!("true")),
        ] {
            convert(&mut value, &schema);
            assert_eq!(value, wanted, "{schema}");
        }
    }

    #[test]
    fn names_are_safe_short_and_distinct() {
        let mut taken = HashSet::new();
        assert_eq!(offered_name("My-DB", "Look-Up.v2", &taken), "mcp__my_db_look_up_v2");
        assert_eq!(offered_name("My-DB", "my_db_query", &taken), "mcp__my_db_query");
        assert_eq!(offered_name("db", &"long_".repeat(20), &taken).len(), MAX_NAME);
        taken.insert("mcp__db_a_b".to_owned());
        assert!(offered_name("db", "a.b", &taken).starts_with("mcp__db_a_b_"));
    }
}
