//! The changes that a server works out: renames, moves, code actions and formatting.

use super::{
    client::Client,
    documents::identify,
    edits::{self, MAX_CHANGED_FILES, Plan, Seen, Step},
    position::uri_of,
};
use anyhow::{Context, Result, bail, ensure};
use omp_core::{
    Workspace,
    json::{items, string},
};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MAX_ROUNDS: usize = 3;

pub enum Refactor {
    /// The parameters of the request.
    Rename(Value),
    Move(PathBuf, PathBuf),
    /// The parameters that list the actions, and the number or title of one of them.
    Action(Value, String),
    Format(PathBuf, Value),
}

/// A row for each action, numbered as [`Refactor::Action`] takes them.
pub fn action_rows(actions: &[Value]) -> Vec<String> {
    actions.iter().enumerate().map(|(index, action)| format!("{index}: {}", string(&action["title"]))).collect()
}

fn choose<'a>(actions: &'a [Value], wanted: &str) -> Result<&'a Value> {
    let wanted = wanted.trim().to_lowercase();
    let title = |action: &Value| string(&action["title"]).to_lowercase();
    let similar: Vec<&Value> = actions.iter().filter(|action| title(action).contains(&wanted)).collect();
    let chosen = match wanted.parse::<usize>() {
        Ok(index) => actions.get(index),
        Err(_) if similar.len() == 1 => Some(similar[0]),
        Err(_) => actions.iter().find(|action| title(action) == wanted),
    };
    chosen.with_context(|| format!("`query` must name exactly one of these:\n{}", action_rows(actions).join("\n")))
}

impl Refactor {
    /// Formatting that keeps the kind of indentation that `text` has.
    pub fn format(path: &Path, text: &str) -> Self {
        let has_tabs = text.lines().any(|line| line.starts_with('\t'));
        let has_two = text.lines().any(|line| line.len() - line.trim_start_matches(' ').len() == 2);
        let mut params = identify(path);
        params["options"] = json!({"tabSize": if has_two { 2 } else { 4 }, "insertSpaces": !has_tabs});
        Self::Format(path.to_owned(), params)
    }

    /// Asks until the server has answered from the very text of every file that its answer edits.
    pub async fn plan<'a>(&self, client: &Client, workspace: &'a Workspace) -> Result<Plan<'a>> {
        for _ in 0..MAX_ROUNDS {
            let seen: Seen =
                client.state.lock().documents.iter().map(|(path, open)| (path.clone(), open.text.clone())).collect();
            let steps = self.propose(client).await?;
            ensure!(steps.len() <= MAX_CHANGED_FILES, "It would change more than {MAX_CHANGED_FILES} files");
            let mut has_seen_all = true;
            for step in &steps {
                if let Step::Edit(path, _) = step
                    && !seen.contains_key(path)
                    && path.is_file()
                {
                    client.open(path, &workspace.files).await?;
                    has_seen_all = false;
                }
            }
            if has_seen_all {
                return Plan::new(workspace, steps, &seen).await;
            }
        }
        bail!("{} names other files each time it is asked. Nothing was changed; try again.", client.name())
    }

    async fn propose(&self, client: &Client) -> Result<Vec<Step>> {
        match self {
            Self::Rename(params) => edits::steps(&client.request("textDocument/rename", params).await?),
            Self::Move(from, to) => {
                let params = json!({"files": [{"oldUri": uri_of(from), "newUri": uri_of(to)}]});
                let mut steps = edits::steps(&client.request("workspace/willRenameFiles", &params).await?)?;
                if !steps.iter().any(|step| matches!(step, Step::Move(moved, _) if moved == from)) {
                    steps.push(Step::Move(from.clone(), to.clone()));
                }
                Ok(steps)
            }
            Self::Action(params, wanted) => {
                let actions = client.request("textDocument/codeAction", params).await?;
                let action = choose(items(&actions), wanted)?.clone();
                steps_of_action(client, action).await
            }
            Self::Format(path, params) => {
                let edits = client.request("textDocument/formatting", params).await?;
                let edits = serde_json::from_value::<Option<_>>(edits).context("The server's edit cannot be read")?;
                Ok(vec![Step::Edit(path.clone(), edits.unwrap_or_default())])
            }
        }
    }
}

/// Lets the server ask for edits for as long as it lives, also if the call is dropped.
struct Collecting<'a>(&'a Client);

impl Drop for Collecting<'_> {
    fn drop(&mut self) {
        self.0.state.lock().asked_edits = None;
    }
}

async fn steps_of_action(client: &Client, mut action: Value) -> Result<Vec<Step>> {
    let resolves = client.capabilities().await?["codeActionProvider"]["resolveProvider"] == true;
    if resolves && action["edit"].is_null() && !action["command"].is_string() {
        action = client.request("codeAction/resolve", &action).await?;
    }
    let mut steps = edits::steps(&action["edit"])?;
    let command = if action["command"].is_string() { &action } else { &action["command"] };
    // A command beside an edit is an editor's follow-up, such as opening a rename box.
    if !steps.is_empty() || command.is_null() {
        return Ok(steps);
    }
    let params = json!({"command": command["command"], "arguments": items(&command["arguments"])});
    let _collecting = Collecting(client);
    client.state.lock().asked_edits = Some(Vec::new());
    client.request("workspace/executeCommand", &params).await?;
    let asked = client.state.lock().asked_edits.take().unwrap_or_default();
    for edit in &asked {
        steps.extend(edits::steps(edit)?);
    }
    Ok(steps)
}
