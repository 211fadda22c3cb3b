//! What a server finds wrong with one version of a file, and when it knows the project well enough to be asked.

use super::{
    client::Client,
    documents::identify,
    position::{Position, Range, uri_of},
};
use anyhow::{Context, Result, bail, ensure};
use omp_core::{
    json::{items, string},
    text,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};
use tokio::time::{Instant, sleep_until, timeout};

/// A server that does not say when it has finished is taken to have, once it has been idle this long.
const QUIET: Duration = Duration::from_millis(400);
const CHANGED: &str = "The file changed while it was checked";
const TSSERVER_COMMAND: &str = "typescript.tsserverRequest";

#[derive(Clone, Serialize, Deserialize)]
pub struct Diagnostic {
    pub range: Range,
    #[serde(skip_serializing_if = "Option::is_none")]
    severity: Option<u8>,
    message: String,
    /// The server wants these back when it is asked for fixes.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Diagnostic {
    /// 1 for an error, up to 4 for a hint.
    pub fn severity(&self) -> u8 {
        self.severity.unwrap_or(1)
    }

    pub fn row(&self, file: &str) -> String {
        let kind = match self.severity() {
            1 => "error",
            2 => "warning",
            3 => "note",
            _ => "hint",
        };
        let code = self.rest.get("code").filter(|code| !code.is_null());
        let code = code.map_or(String::new(), |code| format!(" [{}]", code.to_string().trim_matches('"')));
        let Position { line, character } = self.range.start;
        format!("{file}:{}:{} {kind}: {}{code}", line + 1, character + 1, text::one_line(&self.message, 400))
    }
}

pub struct Published {
    pub version: Option<u64>,
    pub found: Vec<Diagnostic>,
}

fn from_tsserver(found: &Value) -> Diagnostic {
    let from_zero = |number: &Value| number.as_u64().unwrap_or(1).saturating_sub(1) as usize;
    let at = |place: &Value| Position { line: from_zero(&place["line"]), character: from_zero(&place["offset"]) };
    Diagnostic {
        range: Range { start: at(&found["start"]), end: at(&found["end"]) },
        severity: Some(if found["category"] == "error" { 1 } else { 2 }),
        message: string(&found["text"]).to_owned(),
        rest: Map::from_iter([("code".to_owned(), found["code"].clone())]),
    }
}

fn speaks_tsserver(capabilities: &Value) -> bool {
    items(&capabilities["executeCommandProvider"]["commands"]).iter().any(|command| *command == TSSERVER_COMMAND)
}

fn gives_reports(capabilities: &Value) -> bool {
    capabilities["diagnosticProvider"].is_object()
}

impl Client {
    /// The diagnostics of exactly `text`, which the server has been given as `path`. The worst come first.
    pub async fn diagnostics(&self, path: &Path, text: &Arc<str>) -> Result<Vec<Diagnostic>> {
        let capabilities = self.capabilities().await?;
        ensure!(self.holds(path, text), "{CHANGED}");
        self.show(path, text, true);
        self.loaded().await?;
        let is_rust_analyzer = self.state.lock().is_rust_analyzer;
        let mut found = Vec::new();
        if speaks_tsserver(&capabilities) {
            // It names no versions, and publishes nothing while a file stays clean.
            for kind in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
                let params = json!({"command": TSSERVER_COMMAND, "arguments": [kind, {"file": uri_of(path)}]});
                let answer = self.request("workspace/executeCommand", &params).await?;
                let listed = answer["body"].as_array().context("tsserver did not check the file")?;
                found.extend(listed.iter().map(from_tsserver));
            }
        } else if gives_reports(&capabilities) {
            if is_rust_analyzer {
                // The compiler's findings are published apart, and only when they change.
                self.quiet().await?;
                found.extend(self.state.lock().published.get(path).map(|last| last.found.clone()).unwrap_or_default());
            }
            let report = self.request("textDocument/diagnostic", &identify(path)).await?;
            found.extend(Vec::<Diagnostic>::deserialize(&report["items"]).context("The report cannot be read")?);
        } else {
            self.published(path).await?;
            let is_final = self.state.lock().names_versions && !is_rust_analyzer;
            if self.server.publishes_early {
                self.announced_work(path).await?;
            } else if !is_final {
                self.quiet().await?;
            }
            found = self.published(path).await?;
        }
        ensure!(self.holds(path, text), "{CHANGED}");
        found.sort_by_key(|diagnostic| (diagnostic.severity(), diagnostic.range.start));
        found.dedup_by(|a, b| a.range == b.range && a.message == b.message);
        Ok(found)
    }

    /// Whether it publishes with no word of which version it means or when it is done, so that more may follow.
    pub fn may_add_more(&self) -> bool {
        let state = self.state.lock();
        let is_asked = state.capabilities.as_ref().is_some_and(|can| speaks_tsserver(can) || gives_reports(can));
        !(is_asked || state.names_versions || self.server.publishes_early)
    }

    /// Waits until it publishes errors in `text` that the model has not been told of. None, if the file changes first.
    pub async fn later_errors(&self, path: &Path, text: &Arc<str>) -> Result<Vec<Diagnostic>> {
        let fresh = || {
            if !self.holds(path, text) {
                return Some(Vec::new());
            }
            let found = self.state.lock().published.get(path)?.found.clone();
            Some(self.take_new_errors(path, &found)).filter(|errors| !errors.is_empty())
        };
        self.connection.until(fresh).await
    }

    /// Whether `text` is what the server was last given as `path`.
    pub fn holds(&self, path: &Path, text: &Arc<str>) -> bool {
        self.state.lock().documents.get(path).is_some_and(|open| open.text == *text)
    }

    /// Waits for what the server publishes for the file's current version.
    async fn published(&self, path: &Path) -> Result<Vec<Diagnostic>> {
        let current = || {
            let state = self.state.lock();
            let Some(open) = state.documents.get(path) else { return Some(None) };
            let published = state.published.get(path).filter(|published| published.version == Some(open.version))?;
            Some(Some(published.found.clone()))
        };
        self.connection.until(current).await?.context(CHANGED)
    }

    /// Waits for the work that the server announces along with what it has just published.
    async fn announced_work(&self, path: &Path) -> Result<()> {
        // The answer to any question arrives after that announcement.
        let mut params = identify(path);
        params["position"] = json!(Position::default());
        self.request("textDocument/hover", &params).await?;
        self.connection.until(|| self.state.lock().tasks.is_empty().then_some(())).await
    }

    async fn quiet(&self) -> Result<()> {
        loop {
            let idle_since = || {
                let state = self.state.lock();
                (!state.is_loading && state.tasks.is_empty()).then_some(state.last_activity)
            };
            let since = self.connection.until(idle_since).await?;
            let Some(due) = since.map(|since| since + QUIET).filter(|due| *due > Instant::now()) else { return Ok(()) };
            sleep_until(due).await;
        }
    }

    /// Waits until a server that reports on it has loaded the project.
    pub async fn loaded(&self) -> Result<()> {
        self.connection.until(|| (!self.state.lock().is_loading).then_some(())).await?;
        match &self.state.lock().load_failure {
            Some(failure) => bail!("{} could not load the project: {failure}", self.name()),
            None => Ok(()),
        }
    }

    /// Whether, within `limit`, the server is ready for a question about the whole project.
    ///
    /// Asked too early, a server answers from the files that it has seen so far and does not say so.
    /// The sign that it has seen them all is its verdict on `path`.
    pub async fn knows_project(&self, path: &Path, text: &Arc<str>, limit: Duration) -> Result<bool> {
        let skips_verdict = {
            let state = self.state.lock();
            state.is_rust_analyzer || (state.is_silent && state.published.is_empty())
        };
        let ready = async {
            self.loaded().await?;
            if !skips_verdict {
                self.diagnostics(path, text).await?;
            }
            // A compiler run adds nothing to the index.
            let is_idle = || self.state.lock().tasks.iter().all(|token| token.contains("flycheck")).then_some(());
            self.connection.until(is_idle).await
        };
        let Ok(ready) = timeout(limit, ready).await else {
            self.state.lock().is_silent = !self.server.always_publishes;
            return Ok(false);
        };
        ready.map(|()| true)
    }

    /// The errors among `found` that the model has not been told of. From now on it counts as told.
    pub fn take_new_errors(&self, path: &Path, found: &[Diagnostic]) -> Vec<Diagnostic> {
        let errors = || found.iter().filter(|diagnostic| diagnostic.severity() == 1);
        let messages: Vec<String> = errors().map(|error| error.message.clone()).collect();
        let old = self.state.lock().reported.insert(path.to_owned(), messages).unwrap_or_default();
        // An edit moves errors to other lines, so they are told apart by their words and their number.
        let mut known = HashMap::<&str, usize>::new();
        for message in &old {
            *known.entry(message.as_str()).or_default() += 1;
        }
        let mut new = Vec::new();
        for error in errors() {
            match known.get_mut(error.message.as_str()) {
                Some(count) if *count > 0 => *count -= 1,
                _ => new.push(error.clone()),
            }
        }
        new
    }
}
