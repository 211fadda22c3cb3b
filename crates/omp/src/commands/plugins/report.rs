//! What a plugin command has to say.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Report {
    pub lines: Vec<String>,
    pub errors: Vec<String>,
    /// What `--json` prints in place of the lines and errors.
    pub data: Option<Value>,
    /// Whether a session has to look at its plugins again.
    pub changed: bool,
}

impl Report {
    /// `if_empty` stands in for no lines.
    pub fn view(lines: Vec<String>, if_empty: &str, data: Value) -> Self {
        let lines = if lines.is_empty() { vec![if_empty.to_owned()] } else { lines };
        Self { lines, data: Some(data), ..Self::default() }
    }

    /// Of changes that each succeed or fail alone.
    pub fn of_changes(outcomes: Vec<Result<String>>) -> Self {
        let mut report = Self::default();
        for outcome in outcomes {
            match outcome {
                Ok(line) => report.lines.push(line),
                Err(error) => report.errors.push(format!("{error:#}")),
            }
        }
        Self { changed: !report.lines.is_empty(), ..report }
    }

    pub fn render(&self, as_json: bool) -> Option<String> {
        if as_json {
            let data = self.data.clone().unwrap_or_else(|| json!({ "messages": self.lines, "errors": self.errors }));
            return Some(format!("{data:#}"));
        }
        (!self.lines.is_empty()).then(|| self.lines.join("\n"))
    }

    pub fn verdict(&self) -> Result<()> {
        ensure!(self.errors.is_empty(), "{}", self.errors.join("\n"));
        Ok(())
    }
}
