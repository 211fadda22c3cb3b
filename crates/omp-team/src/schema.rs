//! The shape that a subagent's result must have.

use anyhow::{Result, anyhow};
use serde_json::{Map, Value, json};

pub(crate) struct Schema {
    pub source: Value,
    compiled: boon::Schemas,
    root: boon::SchemaIndex,
}

/// Definitions for Oh My Pi give their output as a JSON Type Definition. The same as JSON Schema; that is left as it is.
fn as_json_schema(schema: &Value) -> Value {
    let convert_all = |fields: &Value| -> Map<_, _> {
        fields.as_object().into_iter().flatten().map(|(name, field)| (name.clone(), as_json_schema(field))).collect()
    };
    let has = |key| schema.get(key).is_some();
    let mut converted = match schema["type"].as_str() {
        Some("float32" | "float64") => json!({ "type": "number" }),
        Some("timestamp") => json!({ "type": "string" }),
        Some("int8" | "int16" | "int32" | "uint8" | "uint16" | "uint32") => json!({ "type": "integer" }),
        None if has("elements") => json!({ "type": "array", "items": as_json_schema(&schema["elements"]) }),
        None if has("values") => json!({ "type": "object", "additionalProperties": as_json_schema(&schema["values"]) }),
        None if (has("properties") || has("optionalProperties")) && !has("required") => {
            let mut properties = convert_all(&schema["properties"]);
            let required: Vec<_> = properties.keys().cloned().collect();
            properties.extend(convert_all(&schema["optionalProperties"]));
            json!({ "type": "object", "properties": properties, "required": required })
        }
        _ => schema.clone(),
    };
    if let Some(description) = schema["metadata"].get("description") {
        converted["description"] = description.clone();
    }
    if schema["nullable"] == true { json!({ "anyOf": [converted, { "type": "null" }] }) } else { converted }
}

impl Schema {
    pub fn new(given: &Value) -> Result<Self> {
        const NAME: &str = "urn:output";
        let source = as_json_schema(&given.as_str().map_or(Ok(given.clone()), serde_json::from_str)?);
        let (mut compiled, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        // With no loader, a `$ref` cannot make it read a file.
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        let invalid = |error| anyhow!("The output schema is not valid: {error:#}");
        compiler.add_resource(NAME, source.clone()).map_err(invalid)?;
        Ok(Self { root: compiler.compile(NAME, &mut compiled).map_err(invalid)?, source, compiled })
    }

    /// The value if it fits, also if it was sent as JSON text.
    pub fn check(&self, value: Value) -> Result<Value> {
        let parsed = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let mut faults = String::new();
        for candidate in [Some(value), parsed].into_iter().flatten() {
            match self.compiled.validate(&candidate, self.root).map_err(|error| error.to_string()) {
                Ok(()) => return Ok(candidate),
                Err(error) => faults = error.lines().skip(1).take(10).collect::<Vec<_>>().join("\n"),
            }
        }
        Err(anyhow!("`data` does not fit the schema:\n{faults}"))
    }
}
