//! A session as one self-contained web page.

use crate::Log;
use anyhow::{Result, ensure};
use omp_core::{Config, fs, secrets::Secrets, text};
use serde_json::{Value, json};
use std::path::PathBuf;

macro_rules! web {
    ($($file:literal),*) => { concat!($(include_str!(concat!("../../../web/", $file))),*) };
}

const PAGE: &str = web!("export/page.html");
const STYLE: &str = web!("transcript/style.css");
const SCRIPT: &str = web!(
    "transcript/highlight.js",
    "transcript/markdown.js",
    "transcript/entries.js",
    "transcript/tree.js",
    "export/main.js"
);

/// Masks every text. Signatures and provider payloads are dropped: a reader needs none, and they cannot be checked.
pub fn redact(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => secrets.mask_in_place(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, secrets)),
        Value::Object(fields) if fields.get("type").is_some_and(|kind| kind == "image") => {}
        Value::Object(fields) => {
            fields.retain(|key, _| {
                !["thinkingSignature", "textSignature", "thoughtSignature", "providerPayload"].contains(&key.as_str())
            });
            fields.values_mut().for_each(|field| redact(field, secrets));
        }
        _ => {}
    }
}

pub fn page(log: &Log, secrets: &Secrets) -> Result<String> {
    let mut data = json!({ "header": log.header(), "title": log.title().map(|(title, _)| title) });
    data["entries"] = log.raw_entries()?.into();
    redact(&mut data, secrets);
    let (before, after) = PAGE.split_once("/*DATA*/").expect("the page has a place for the data");
    let fill = |part: &str| part.replacen("/*STYLE*/", STYLE, 1).replacen("/*SCRIPT*/", SCRIPT, 1);
    // With no `<` in it, the data cannot end its element.
    Ok([fill(before), data.to_string().replace('<', "\\u003c"), fill(after)].concat())
}

/// Writes the page to `target`, or else under the session's name into the working folder.
pub fn write(log: &Log, config: &Config, target: Option<&str>) -> Result<PathBuf> {
    let own_name = format!("omp-session-{}.html", text::head(log.id(), 8).replace('/', "-"));
    let path = config.paths.resolve(&config.cwd, target.unwrap_or(&own_name));
    ensure!(
        path.extension().is_none_or(|extension| extension != "jsonl"),
        "{} is the name of a session, not of a page",
        path.display()
    );
    fs::write_private(&path, page(log, &config.secrets)?.as_bytes())?;
    Ok(path)
}
