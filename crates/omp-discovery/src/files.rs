//! Looks at the disk with few system calls.

use anyhow::{Result, anyhow};
use omp_core::fs;
use serde_json::Value;
use std::{
    collections::HashMap,
    ffi::OsString,
    io::ErrorKind,
    path::{Path, PathBuf},
};

/// In a folder with more entries than this, asking for each name is cheaper than listing.
const MAX_LISTED: usize = 200;

/// Answers whether paths exist from one listing of each folder.
#[derive(Default)]
pub struct Folders(HashMap<OsString, Option<Vec<OsString>>>);

impl Folders {
    /// `base/relative`, if it exists.
    pub fn find(&mut self, base: &Path, relative: &str) -> Option<PathBuf> {
        let mut path = base.to_owned();
        for name in relative.split('/').filter(|name| !name.is_empty()) {
            let present = match self.0.entry(path.as_os_str().to_owned()).or_insert_with(|| names(&path)) {
                Some(names) => names.iter().any(|listed| listed.as_os_str() == name),
                None => path.join(name).exists(),
            };
            if !present {
                return None;
            }
            path.push(name);
        }
        Some(path)
    }
}

/// `None` where a listing does not settle what the folder holds.
fn names(dir: &Path) -> Option<Vec<OsString>> {
    match dir.read_dir() {
        Ok(listing) => {
            let names: Vec<_> = listing.flatten().take(MAX_LISTED + 1).map(|entry| entry.file_name()).collect();
            (names.len() <= MAX_LISTED).then_some(names)
        }
        Err(error) => (error.kind() != ErrorKind::PermissionDenied).then(Vec::new),
    }
}

pub struct Entry {
    pub name: String,
    pub path: PathBuf,
    pub is_dir: bool,
    pub is_link: bool,
}

/// What a folder holds, by name, but for hidden files and `node_modules`.
pub fn entries(dir: &Path) -> Vec<Entry> {
    let describe = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        if name.starts_with('.') || name == "node_modules" {
            return None;
        }
        let (path, kind) = (entry.path(), entry.file_type().ok()?);
        let is_dir = kind.is_dir() || (kind.is_symlink() && path.is_dir());
        Some(Entry { name, path, is_dir, is_link: kind.is_symlink() })
    };
    let mut found: Vec<_> = dir.read_dir().into_iter().flatten().flatten().filter_map(describe).collect();
    found.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    found
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// `name` without whichever of `endings` it has, in any letter case.
pub fn strip_ending<'a>(name: &'a str, endings: &[&str]) -> Option<&'a str> {
    endings.iter().find_map(|ending| {
        let (stem, rest) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
        rest.eq_ignore_ascii_case(ending).then_some(stem)
    })
}

/// A file of TOML, or of JSON with comments; null if it is missing or empty. Errors do not quote it, as it may hold keys.
pub fn read_data(path: &Path) -> Result<Value> {
    let Some(text) = fs::read_text(path)?.filter(|text| !text.trim().is_empty()) else { return Ok(Value::Null) };
    if path.extension().is_some_and(|extension| extension == "toml") {
        return toml::from_str::<Value>(&text).map_err(|error| {
            let before = omp_core::text::head(&text, error.span().map_or(0, |span| span.start));
            anyhow!("{} on line {}", error.message(), before.matches('\n').count() + 1)
        });
    }
    jsonc_parser::parse_to_serde_value::<Value>(&text, &Default::default()).map_err(|error| anyhow!("{error}"))
}

/// The text of a string, number or boolean.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The texts in a value that is one of them or a list.
pub fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(scalar).collect(),
        other => scalar(other).into_iter().collect(),
    }
}
