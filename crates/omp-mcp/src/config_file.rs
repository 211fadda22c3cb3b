//! Edits to an `mcp.json` that leave its comments, its order and the rest of its text alone.

use anyhow::{Context, Result, anyhow};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use omp_core::fs;
use serde_json::Value;
use std::path::Path;

/// A file that cannot be parsed is reported and left as it is.
pub fn edit(path: &Path, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<()> {
    let in_file = || format!("Cannot change {}", path.display());
    let before = fs::read_text(path)?.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| "{}\n".to_owned());
    let root = CstRootNode::parse(&before, &ParseOptions::default());
    let root = root.map_err(|error| anyhow!("{error}")).with_context(in_file)?;
    let object = root.object_value_or_create().context("it does not hold an object").with_context(in_file)?;
    change(&object).with_context(in_file)?;
    let had_returns = std::fs::read(path).is_ok_and(|bytes| bytes.contains(&b'\r'));
    match root.to_string() {
        after if after == before => Ok(()),
        after if had_returns => fs::write_private(path, after.replace('\n', "\r\n").as_bytes()),
        after => fs::write_private(path, after.as_bytes()),
    }
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}

/// Puts `name` on one of the file's lists, or takes it off.
pub fn set_listed(file: &CstObject, list: &str, name: &str, listed: bool) -> Result<()> {
    for element in file.array_value(list).map(|list| list.elements()).unwrap_or_default() {
        if element.as_string_lit().and_then(|text| text.decoded_value().ok()).as_deref() == Some(name) {
            element.remove();
        }
    }
    if listed {
        let array = file.array_value_or_create(list).with_context(|| format!("`{list}` is not a list"))?;
        array.append(CstInputValue::String(name.to_owned()));
    }
    Ok(())
}
