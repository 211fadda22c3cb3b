//! The environment with `.env` files under it. Those files are never put into the process, so commands do not see them.

use crate::{fs, process};
use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};
use tokio::sync::OnceCell;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Env {
    real: HashMap<String, String>,
    from_files: HashMap<String, String>,
    command_outputs: Mutex<HashMap<String, Arc<OnceCell<String>>>>,
}

impl Env {
    pub fn new(real: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { real: real.into_iter().collect(), ..Self::default() }
    }

    pub fn of_process() -> Self {
        Self::new(std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())))
    }

    /// Adds a `.env` file under what is there already, and returns a warning for each line that it cannot read.
    pub fn add_file(&mut self, path: &Path) -> Vec<String> {
        let (variables, warnings) = read_dotenv(path);
        for (name, value) in variables.into_iter().filter(|(_, value)| !value.is_empty()) {
            self.from_files.entry(name).or_insert(value);
        }
        warnings
    }

    /// The variable's value, unless that is empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.real(name).filter(|value| !value.is_empty()).or(self.from_files.get(name).map(String::as_str))
    }

    /// The variable in the real environment alone.
    pub fn real(&self, name: &str) -> Option<&str> {
        self.real.get(name).map(String::as_str)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(is_truthy)
    }

    /// Every variable of every source, shadowed ones too.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.real.iter().chain(&self.from_files).map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// A configured value: `!command` is its output (run once), a variable's name is its value, the rest is literal.
    pub async fn resolve(&self, value: &str) -> Result<String> {
        let Some(command) = value.strip_prefix('!') else {
            return Ok(self.get(value).unwrap_or(value).to_owned());
        };
        let output = self.command_outputs.lock().entry(command.to_owned()).or_default().clone();
        output.get_or_try_init(|| run_for_value(command)).await.cloned()
    }

    /// Makes `!command` values run again, for when a token that one printed has expired.
    pub fn forget_commands(&self) {
        self.command_outputs.lock().clear();
    }
}

pub fn is_truthy(value: &str) -> bool {
    !["", "0", "false", "no", "off"].iter().any(|no| value.trim().eq_ignore_ascii_case(no))
}

/// The variables of a `.env` file, and a warning for each line that cannot be read. `OMP_X` also sets `PI_X`.
pub fn read_dotenv(path: &Path) -> (HashMap<String, String>, Vec<String>) {
    let (mut variables, mut warnings) = (HashMap::new(), Vec::new());
    // Python projects often call their virtual environment `.env`.
    let text = if path.is_dir() { Ok(None) } else { fs::read_text(path) };
    let text = text.unwrap_or_else(|error| {
        warnings.push(format!("{error:#}"));
        None
    });
    let text = text.unwrap_or_default();
    for item in dotenvy::from_read_iter(text.as_bytes()) {
        match item {
            Ok((name, value)) => drop(variables.insert(name, value)),
            // The parser's own message quotes the line, which may hold a key.
            Err(error) => {
                let quoted =
                    if let dotenvy::Error::LineParse(line, _) = &error { text.find(line.trim()) } else { None };
                let line = quoted.map_or(String::new(), |at| format!(":{}", text[..at].matches('\n').count() + 1));
                warnings.push(format!(
                    "{}{line}: skipped; write NAME=value, and quote a value with spaces",
                    path.display()
                ));
            }
        }
    }
    let mirrored = variables
        .iter()
        .filter_map(|(name, value)| Some((format!("PI_{}", name.strip_prefix("OMP_")?), value.clone())));
    let mirrored: Vec<_> = mirrored.collect();
    variables.extend(mirrored);
    (variables, warnings)
}

async fn run_for_value(command: &str) -> Result<String> {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", command]);
    let program = command.split_whitespace().next().unwrap_or_default();
    let output =
        process::output(shell, &[], COMMAND_TIMEOUT).await.with_context(|| format!("`!{program} …` failed"))?;
    let value = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if !output.status.success() || value.is_empty() {
        let said = crate::text::one_line(&String::from_utf8_lossy(&output.stderr), 300);
        bail!("`!{program} …` gave no value ({}) {said}", output.status);
    }
    Ok(value)
}
