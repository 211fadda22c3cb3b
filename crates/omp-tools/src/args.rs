//! Arguments as models write them: under other tools' names, and with numbers, flags and lists in strings.

use anyhow::{Context, Result, bail};
use serde_json::Value;

pub const PATH: &[&str] = &["path", "file_path", "filePath", "file", "filename"];

/// Each getter takes the spellings of one argument, the advertised one first.
#[derive(Clone, Copy)]
pub struct Args<'a>(pub &'a Value);

impl<'a> Args<'a> {
    pub fn get(self, names: &[&str]) -> Option<&'a Value> {
        names.iter().find_map(|name| self.0.get(*name).filter(|value| !value.is_null()))
    }

    /// A string that may be empty but must be there.
    pub fn string(self, names: &[&str]) -> Result<&'a str> {
        let value = self.get(names).with_context(|| format!("`{}` is missing", names[0]))?;
        value.as_str().with_context(|| format!("`{}` must be a string", names[0]))
    }

    /// An optional string; a blank one counts as absent.
    pub fn text(self, names: &[&str]) -> Result<Option<&'a str>> {
        if self.get(names).is_none() {
            return Ok(None);
        }
        Ok(Some(self.string(names)?).filter(|text| !text.trim().is_empty()))
    }

    /// The `path` of a search, in which a list stands for its items with `;` between them.
    pub fn paths(self) -> Result<Option<String>> {
        match self.get(PATH).or(self.get(&["paths"])) {
            Some(Value::Array(paths)) => {
                let paths = paths.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
                Ok(Some(paths.context("`path` must be a string")?.join(";")).filter(|paths| !paths.is_empty()))
            }
            _ => Ok(self.text(PATH)?.or(self.text(&["paths"])?).map(str::to_owned)),
        }
    }

    pub fn required(self, names: &[&str]) -> Result<&'a str> {
        self.text(names)?.with_context(|| format!("`{}` is missing or empty", names[0]))
    }

    pub fn number(self, names: &[&str]) -> Result<Option<usize>> {
        let Some(value) = self.get(names).filter(|value| value.as_str() != Some("")) else { return Ok(None) };
        match value.as_f64().or_else(|| value.as_str()?.trim().parse::<f64>().ok()) {
            Some(number) if number >= 0.0 => Ok(Some(number.ceil() as usize)),
            _ => bail!("`{}` must be a number, 0 or more", names[0]),
        }
    }

    pub fn flag(self, names: &[&str]) -> Result<Option<bool>> {
        let Some(value) = self.get(names) else { return Ok(None) };
        let flag = value.as_bool().or_else(|| value.as_str()?.trim().to_ascii_lowercase().parse::<bool>().ok());
        flag.map(Some).with_context(|| format!("`{}` must be true or false", names[0]))
    }

    /// An array, an array written as JSON text, or a lone item.
    pub fn list(self, names: &[&str]) -> Vec<Value> {
        match self.get(names) {
            None => Vec::new(),
            Some(Value::Array(items)) => items.clone(),
            Some(other) => {
                let parsed = other.as_str().and_then(|text| serde_json::from_str::<Vec<Value>>(text).ok());
                parsed.unwrap_or_else(|| vec![other.clone()])
            }
        }
    }
}
