//! YAML that people write: read with errors that name the line, and changed without losing their comments.

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};
use std::{path::Path, str::FromStr};

/// Parses YAML (and so JSON). An error names the line and column but never quotes the text, which may hold keys.
pub fn parse(text: &str) -> Result<Value> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| anyhow!("{error}"))
}

/// The mapping in a file; `None` if there is no file, and an empty mapping if it holds only comments.
pub fn read_mapping(path: &Path) -> Result<Option<Map<String, Value>>> {
    let Some(text) = crate::fs::read_text(path)? else { return Ok(None) };
    mapping(&text).with_context(|| format!("{} is not valid", path.display())).map(Some)
}

fn mapping(text: &str) -> Result<Map<String, Value>> {
    match parse(text)? {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Map::new()),
        _ => bail!("it must hold `key: value` lines"),
    }
}

/// Sets or removes the value at `keys`, making mappings on the way and removing those left empty.
pub fn put(fields: &mut Map<String, Value>, keys: &[&str], value: Option<Value>) {
    match (keys, value) {
        ([], _) => {}
        ([key], Some(value)) => drop(fields.insert((*key).to_owned(), value)),
        ([key], None) => drop(fields.shift_remove(*key)),
        ([key, rest @ ..], value) => {
            let mut inner = fields.get(*key).and_then(Value::as_object).cloned().unwrap_or_default();
            put(&mut inner, rest, value);
            put(fields, &[key], (!inner.is_empty()).then_some(inner.into()));
        }
    }
}

/// `text` with the value at `keys` set or removed, and all else as it was.
pub fn edit(text: &str, keys: &[&str], value: Option<Value>) -> Result<String> {
    let before = mapping(text)?;
    let mut wanted = before.clone();
    put(&mut wanted, keys, value);
    if wanted == before {
        return Ok(text.to_owned());
    }
    let edited = if before.is_empty() {
        let comments: String =
            text.lines().filter(|line| line.starts_with('#')).flat_map(|line| [line, "\n"]).collect();
        Some(comments + &serde_saphyr::to_string(&wanted)?)
    } else if serde_json::from_str::<Value>(text).is_ok() {
        Some(serde_json::to_string_pretty(&wanted)? + "\n")
    } else {
        let file = yaml_edit::YamlFile::from_str(text).ok();
        let root = file.as_ref().and_then(|file| file.document()?.as_mapping());
        root.and_then(|root| edit_mapping(&root, &wanted, keys)).and(file).map(|file| file.to_string())
    };
    // The editor is trusted only as far as a second parser agrees with it.
    edited
        .filter(|edited| mapping(edited).is_ok_and(|found| found == wanted))
        .with_context(|| format!("`{}` cannot be changed without disturbing the rest; edit it by hand", keys.join(".")))
}

fn edit_mapping(node: &yaml_edit::Mapping, wanted: &Map<String, Value>, keys: &[&str]) -> Option<()> {
    let (key, rest) = keys.split_first()?;
    match (wanted.get(*key), node.get_mapping(*key)) {
        (None, _) => drop(node.remove(*key)),
        (Some(Value::Object(inner)), Some(child)) if !rest.is_empty() => edit_mapping(&child, inner, rest)?,
        (Some(Value::String(text)), _) => node.set(*key, text.as_str()),
        (Some(value), _) => {
            let block = !node.is_flow_style() && value.as_object().is_some_and(|fields| !fields.is_empty());
            let source = if block { serde_saphyr::to_string(value).ok()? } else { value.to_string() };
            let parsed = yaml_edit::Document::from_str(&source).ok()?;
            match value {
                Value::Object(_) => node.set(*key, parsed.as_mapping()?),
                Value::Array(_) => node.set(*key, parsed.as_sequence()?),
                _ => node.set(*key, parsed.as_scalar()?),
            }
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    const HAND_WRITTEN: &str =
        "# top\ntheme:\n  dark: titanium  # why\n  light: light\nlist:\n  - a\n\nflow: {x: 1}\nmine: 42 # last\n";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn edits_keep_comments_and_other_keys(
            steps in prop::collection::vec((
                prop::sample::select(vec!["theme.light", "theme.new", "a.b.c", "a.d", "list", "flow.y", "fresh"]),
                prop::option::of(prop::sample::select(vec![
                    json!("word"), json!("true"), json!("a: b # c"), json!(""), json!(false), json!(1.5),
                    json!(["x", "y z"]), json!([{"match": "git *"}]), json!({"k": {"j": [1]}}),
                ])),
            ), 1..5)
        ) {
            let mut text = HAND_WRITTEN.to_owned();
            for (key, value) in steps {
                text = edit(&text, &key.split('.').collect::<Vec<_>>(), value).unwrap();
            }
            for kept in ["# top\n", "  dark: titanium  # why\n", "mine: 42 # last\n"] {
                prop_assert!(text.contains(kept), "{text}");
            }
        }
    }
}
