//! What follows a tool's change of a file: formatting, and word of the errors that the change brought.

use super::{LanguageServers, catalog::Catalog, client::Client, refactor::Refactor};
use crate::{listing, within};
use anyhow::Result;
use async_trait::async_trait;
use omp_agent::{Call, Hook, Session};
use omp_core::{Message, ToolOutput, Workspace, fs, settings, text, tool::Access};
use std::{
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};
use tokio::{sync::oneshot, time::Instant};

const MAX_CHECKED_FILES: usize = 20;
const MAX_ERRORS: usize = 15;
const FORMAT_WAIT: Duration = Duration::from_secs(10);
/// How long a check goes on in the background.
const LATE_WAIT: Duration = Duration::from_secs(120);

pub struct Borrowed(pub Arc<LanguageServers>);

#[async_trait]
impl Hook for Borrowed {
    fn for_child(self: Arc<Self>, _: &Session) -> anyhow::Result<Option<Arc<dyn Hook>>> {
        Ok(Some(self))
    }

    async fn after_tool(&self, session: &Session, call: &Call, access: &Access, output: &mut ToolOutput) {
        self.0.after_tool(session, call, access, output).await;
    }
}

#[async_trait]
impl Hook for LanguageServers {
    fn for_child(self: Arc<Self>, _: &Session) -> anyhow::Result<Option<Arc<dyn Hook>>> {
        Ok(Some(Arc::new(Borrowed(self))))
    }

    async fn after_tool(&self, session: &Session, call: &Call, _: &Access, output: &mut ToolOutput) {
        if !output.changes.is_empty() {
            call.context.cancel.run_until_cancelled(self.follow(session, call.tool.name() == "write", output)).await;
        }
    }

    async fn on_close(&self, _: &Session) {
        self.stop(|_| true).await;
    }
}

/// One server and the changed files that it serves.
struct Check {
    client: Arc<Client>,
    paths: Vec<PathBuf>,
}

impl Check {
    /// `None` if there are no new errors.
    async fn run(&self, workspace: &Workspace) -> Result<Option<String>> {
        self.client.catch_up(&workspace.files).await?;
        let (mut texts, mut results, mut rows) = (Vec::new(), Vec::new(), Vec::<String>::new());
        for path in &self.paths {
            texts.push(self.client.open(path, &workspace.files).await?);
        }
        for (path, text) in self.paths.iter().zip(&texts) {
            results.push((path, text, self.client.diagnostics(path, text).await));
        }
        for (path, text, result) in results {
            // A file that has changed again has a check of its own.
            if self.client.holds(path, text) {
                let file = workspace.display(path);
                rows.extend(self.client.take_new_errors(path, &result?).iter().map(|error| error.row(&file)));
            }
        }
        Ok(report(&self.client, rows))
    }

    /// Runs in the background. If nobody waits for the result any more, the session is told of it.
    fn spawn(self, session: &Session) -> oneshot::Receiver<Option<String>> {
        let (sender, receiver) = oneshot::channel();
        let (workspace, session) = (session.workspace().clone(), Arc::downgrade(&session.shared()));
        tokio::spawn(async move {
            let result = within(LATE_WAIT, self.client.name(), self.run(&workspace)).await;
            let has_failed = result.is_err();
            let note = result.unwrap_or_else(|error| Some(unknown(&error)));
            let unheard = sender.send(note).err().flatten();
            // After a late failure the errors are still unknown, which the model has been told.
            if !has_failed {
                tell_late(&session, unheard);
                if self.client.may_add_more() {
                    self.paths.into_iter().for_each(|path| listen_on(self.client.clone(), path, session.clone()));
                }
            }
        });
        receiver
    }
}

fn report(client: &Client, rows: Vec<String>) -> Option<String> {
    (!rows.is_empty()).then(|| format!("{} reports errors:\n{}", client.name(), listing(rows, MAX_ERRORS)))
}

fn tell_late(session: &Weak<Session>, report: Option<String>) {
    if let Some((session, report)) = session.upgrade().zip(report) {
        let report = session.config().secrets.mask(&report).into_owned();
        session.tell(Message::reminder("lsp-diagnostics", format!("After your earlier change, {report}")));
    }
}

/// Passes on what a server finds after it seemed to have finished.
fn listen_on(client: Arc<Client>, path: PathBuf, session: Weak<Session>) {
    let Some(text) = client.state.lock().documents.get(&path).map(|open| open.text.clone()) else { return };
    let Some(file) = session.upgrade().map(|session| session.workspace().display(&path)) else { return };
    tokio::spawn(async move {
        let errors = within(LATE_WAIT, client.name(), client.later_errors(&path, &text)).await.unwrap_or_default();
        tell_late(&session, report(&client, errors.iter().map(|error| error.row(&file)).collect()));
    });
}

fn unknown(error: &anyhow::Error) -> String {
    format!("Whether this change brought errors is unknown: {}", text::one_line(&format!("{error:#}"), 400))
}

impl LanguageServers {
    async fn follow(&self, session: &Session, is_write: bool, output: &mut ToolOutput) {
        let (workspace, values) = (session.workspace(), &self.config.settings);
        let formats = is_write && values.get(&settings::LSP_FORMAT_ON_WRITE);
        let wanted = if is_write { &settings::LSP_DIAGNOSTICS_ON_WRITE } else { &settings::LSP_DIAGNOSTICS_ON_EDIT };
        let checks_errors = values.get(wanted);
        if !formats && !checks_errors {
            return;
        }
        let checks = self.checks(&self.catalog_for(session), workspace, output);
        if formats && let Err(error) = within(FORMAT_WAIT, "the server", format(&checks, workspace, output)).await {
            output.add_note(&format!("The file was not formatted: {}", text::one_line(&format!("{error:#}"), 200)));
        }
        if !checks_errors {
            return;
        }
        let wait = Duration::from_millis(values.get(&settings::LSP_DIAGNOSTICS_WAIT)).min(LATE_WAIT);
        let deadline = Instant::now() + wait;
        let running: Vec<_> =
            checks.into_iter().map(|check| (check.client.name().to_owned(), check.spawn(session))).collect();
        for (name, mut receiver) in running {
            let note = match tokio::time::timeout_at(deadline, &mut receiver).await {
                Ok(note) => note.ok().flatten(),
                Err(_) => Some(format!(
                    "Whether this change brought errors is unknown: {name} had not finished after {} ms. \
                     Any that it finds will follow.",
                    wait.as_millis()
                )),
            };
            if let Some(note) = note {
                output.add_note(&note);
            }
        }
    }

    /// Starts the servers of the changed files, where that is allowed unasked.
    fn checks(&self, catalog: &Catalog, workspace: &Workspace, output: &mut ToolOutput) -> Vec<Check> {
        let written = output.changes.iter().filter(|change| change.after.is_some());
        let mut paths: Vec<_> = written.map(|change| fs::real_path(&change.path)).collect();
        let roots = workspace.roots();
        paths.retain(|path| roots.iter().any(|root| path.starts_with(root)));
        let unchecked = paths.split_off(paths.len().min(MAX_CHECKED_FILES)).len();
        let mut checks: Vec<Check> = Vec::new();
        for path in paths {
            let marked = catalog.marked(&path, workspace);
            let may_start = !marked.is_empty();
            // A file outside any project is served by a server that a question has started.
            let is_any_running = !self.clients.lock().is_empty();
            let choices = if !may_start && is_any_running { catalog.asked(&path, workspace) } else { Ok(marked) };
            for choice in choices.unwrap_or_default() {
                let client = match self.started(&choice) {
                    Some(client) => Ok(client),
                    None if may_start && !self.needs_consent(&choice) => self.start(&choice),
                    None => continue,
                };
                match client {
                    Ok(client) => match checks.iter_mut().find(|check| Arc::ptr_eq(&check.client, &client)) {
                        Some(check) => check.paths.push(path.clone()),
                        None => checks.push(Check { client, paths: vec![path.clone()] }),
                    },
                    Err(error) => output.add_note(&unknown(&error)),
                }
            }
        }
        if unchecked > 0 && !checks.is_empty() {
            output.add_note(&format!("Only the first {MAX_CHECKED_FILES} files are checked for errors."));
        }
        checks
    }
}

/// Formats the one file of a `write`. A linter that formats is preferred: a project has it for that.
async fn format(checks: &[Check], workspace: &Workspace, output: &mut ToolOutput) -> Result<()> {
    for Check { client, paths } in checks.iter().rev() {
        let offer = client.capabilities().await?["documentFormattingProvider"].clone();
        if offer.is_null() || offer == false {
            continue;
        }
        let path: &Path = &paths[0];
        let text = client.open(path, &workspace.files).await?;
        let plan = Refactor::format(path, &text).plan(client, workspace).await?;
        if let Some(formatted) = plan.commit("Formatted").await?.changes.pop() {
            output.changes[0].after = formatted.after;
            output.details["diff"] = output.changes[0].unified().into();
            output.add_note(&format!("{} formatted the file. Read it again before you edit it.", client.name()));
        }
        break;
    }
    Ok(())
}
