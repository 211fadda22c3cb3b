//! A server's answers as short text.

use super::{
    documents::read_source,
    position::{Lines, Position, path_of},
};
use crate::listing;
use omp_core::{
    Workspace,
    json::{items, string},
    text,
};
use serde::Deserialize;
use serde_json::Value;

pub const MAX_ROWS: usize = 200;

/// The protocol numbers these from 1.
const SYMBOL_KINDS: &str = "file module namespace package class method property field constructor enum interface \
    function variable constant string number boolean array object key null variant struct event operator type";
const CALLABLE_KINDS: [&str; 3] = ["method", "constructor", "function"];

fn start_of(range: &Value) -> Position {
    Position::deserialize(&range["start"]).unwrap_or_default()
}

fn file_of(uri: &Value, workspace: &Workspace) -> String {
    path_of(uri).map_or_else(|| string(uri).to_owned(), |path| workspace.display(&path))
}

/// One location, or a list of locations or links, each with its line of source.
pub async fn locations(answer: &Value, workspace: &Workspace) -> String {
    let listed = if answer.is_object() { std::slice::from_ref(answer) } else { items(answer) };
    let mut places = Vec::new();
    for place in listed {
        let uri = place.get("targetUri").unwrap_or(&place["uri"]);
        places.push((string(uri), start_of(place.get("targetSelectionRange").unwrap_or(&place["range"]))));
    }
    places.sort();
    places.dedup();
    let (mut rows, more) = (Vec::new(), places.len().saturating_sub(MAX_ROWS));
    places.truncate(MAX_ROWS);
    let files: Vec<_> = places.chunk_by(|a, b| a.0 == b.0).collect();
    for in_file in files {
        let uri = Value::from(in_file[0].0);
        let source = match path_of(&uri) {
            Some(path) => read_source(&path, &workspace.files).await.ok(),
            None => None,
        };
        let (file, lines) = (file_of(&uri, workspace), Lines::new(source.as_deref().unwrap_or_default()));
        for (_, Position { line, character }) in in_file {
            let quoted = text::one_line(lines.get(*line).unwrap_or_default(), 160);
            rows.push(format!("{file}:{}:{} {quoted}", line + 1, character + 1));
        }
    }
    rows.extend((more > 0).then(|| format!("… and {more} more")));
    rows.join("\n")
}

pub fn hover(contents: &Value) -> String {
    match contents {
        Value::Array(parts) => parts.iter().map(hover).collect::<Vec<_>>().join("\n\n"),
        other => string(other.get("value").unwrap_or(other)).trim().to_owned(),
    }
}

fn kind_of(symbol: &Value) -> &'static str {
    let index = symbol["kind"].as_u64().and_then(|kind| kind.checked_sub(1));
    index.and_then(|index| SYMBOL_KINDS.split_whitespace().nth(index as usize)).unwrap_or("symbol")
}

/// A file's symbols as a tree, without the locals of its functions.
pub fn outline(symbols: &Value) -> String {
    fn add(symbols: &Value, depth: usize, rows: &mut Vec<String>) {
        let line = |symbol: &Value| start_of(symbol.get("selectionRange").unwrap_or(&symbol["location"]["range"])).line;
        let mut symbols: Vec<&Value> = items(symbols).iter().collect();
        symbols.sort_by_key(|symbol| line(symbol));
        for symbol in symbols {
            let (kind, name) = (kind_of(symbol), string(&symbol["name"]));
            rows.push(format!("{}: {}{kind} {name}", line(symbol) + 1, "  ".repeat(depth)));
            if !CALLABLE_KINDS.contains(&kind) {
                add(&symbol["children"], depth + 1, rows);
            }
        }
    }
    let mut rows = Vec::new();
    add(symbols, 0, &mut rows);
    listing(rows, MAX_ROWS * 2)
}

/// A symbol that a search of the project has found.
pub fn found_symbol(symbol: &Value, workspace: &Workspace) -> String {
    let (file, start) = (file_of(&symbol["location"]["uri"], workspace), start_of(&symbol["location"]["range"]));
    format!("{file}:{} {} {}", start.line + 1, kind_of(symbol), string(&symbol["name"]))
}
