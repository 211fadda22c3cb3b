//! The breakpoints that the model has set. The protocol only replaces whole lists: a file's, or that of functions.

use super::session::Session;
use anyhow::{Context, Result, ensure};
use omp_core::{
    Workspace, fs,
    json::{items, string},
};
use omp_tools::args::Args;
use serde_json::{Value, json};
use std::{collections::BTreeMap, path::PathBuf};

/// Lists by file; `None` holds those on functions.
#[derive(Default)]
pub struct Breakpoints(BTreeMap<Option<PathBuf>, Vec<Value>>);

/// Returns the adapter's verdict on each.
async fn send(session: &Session, file: Option<&PathBuf>, list: &[Value]) -> Result<Vec<Value>> {
    let mut arguments = json!({"breakpoints": list});
    if let Some(file) = file {
        arguments["source"] = json!({"path": file.to_string_lossy()});
    }
    let command = if file.is_some() { "setBreakpoints" } else { "setFunctionBreakpoints" };
    Ok(items(&session.request(command, arguments).await?["breakpoints"]).to_vec())
}

impl Breakpoints {
    pub fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub async fn send_all(&self, session: &Session) -> Result<()> {
        for (file, list) in &self.0 {
            if !list.is_empty() {
                send(session, file.as_ref(), list).await?;
            }
        }
        Ok(())
    }

    /// Sets or removes the breakpoint that `args` name, and says what came of it.
    pub async fn change(
        &mut self,
        sets: bool,
        args: Args<'_>,
        session: Option<&Session>,
        workspace: &Workspace,
    ) -> Result<String> {
        let (file, key, at, place) = match args.text(&["function"])? {
            Some(name) => (None, "name", Value::from(name), name.to_owned()),
            None => {
                let file = fs::real_path(&workspace.resolve(args.required(&["file", "path"])?));
                let line =
                    args.number(&["line"])?.filter(|line| *line > 0).context("`line` is missing; the first is 1")?;
                ensure!(!sets || file.is_file(), "There is no file {}", file.display());
                let place = format!("{}:{line}", workspace.display(&file));
                (Some(file), "line", Value::from(line), place)
            }
        };
        let mut list = self.0.get(&file).cloned().unwrap_or_default();
        ensure!(sets || list.iter().any(|other| other[key] == at), "No breakpoint was set at {place}");
        list.retain(|other| other[key] != at);
        if sets {
            let mut breakpoint = json!({});
            breakpoint[key] = at.clone();
            for (argument, field) in [("condition", "condition"), ("hit_condition", "hitCondition")] {
                if let Some(condition) = args.text(&[argument])? {
                    breakpoint[field] = condition.into();
                }
            }
            list.push(breakpoint);
        }
        let verdict = match session {
            Some(session) => send(session, file.as_ref(), &list).await?.pop(),
            None => None,
        };
        self.0.insert(file, list);
        Ok(match verdict {
            _ if !sets => format!("Removed the breakpoint at {place}."),
            None => format!("The breakpoint at {place} is kept for the next launch."),
            Some(verdict) if verdict["verified"] != true => {
                format!("The breakpoint at {place} is not bound to code so far. {}", string(&verdict["message"]))
            }
            Some(verdict) if at.is_number() && verdict["line"].is_number() && verdict["line"] != at => {
                format!("The breakpoint at {place} is set, and stops on line {}.", verdict["line"])
            }
            Some(_) => format!("The breakpoint at {place} is set."),
        })
    }
}
