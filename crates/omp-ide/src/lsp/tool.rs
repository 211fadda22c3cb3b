//! The `lsp` tool.

use super::{
    LanguageServers,
    catalog::Choice,
    client::Client,
    diagnostics::Diagnostic,
    documents::{identify, read_source},
    edits::{Plan, Seen, Step},
    position::Lines,
    refactor::{Refactor, action_rows},
    show::{self, MAX_ROWS},
};
use crate::{listing, patience, within};
use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace, fs,
    json::items,
    model::ModelFacts,
    tool::{Access, Exposure, Tier},
};
use omp_tools::args::Args;
use serde_json::{Value, json};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

const ACTIONS: [&str; 14] = [
    "definition",
    "type_definition",
    "implementation",
    "references",
    "hover",
    "symbols",
    "diagnostics",
    "rename",
    "rename_file",
    "code_actions",
    "status",
    "reload",
    "capabilities",
    "request",
];
const FILE: &[&str] = &["file", "path", "file_path"];
const NEW_NAME: &[&str] = &["new_name", "newName"];
const MAX_GLOB_FILES: usize = 50;
const MAX_LISTED_FILES: usize = 50_000;

pub struct Lsp(pub Arc<LanguageServers>);

/// Whether the call writes. Code actions are listed unless told otherwise; renames are made.
fn applies(args: Args<'_>) -> Result<bool> {
    Ok(args.flag(&["apply"])?.unwrap_or(args.0["action"] != "code_actions"))
}

#[async_trait]
impl Tool for Lsp {
    fn name(&self) -> &str {
        "lsp"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
        let properties = json!({
            "action": {"type": "string", "enum": ACTIONS}, "file": text, "line": number, "symbol": text, "query": text,
            "new_name": text, "apply": {"type": "boolean"}, "payload": text, "timeout": number,
        });
        let parameters = json!({"type": "object", "properties": properties, "required": ["action"]});
        ToolSpec::new("lsp", include_str!("manual.md"), parameters)
    }

    fn exposure(&self) -> Exposure {
        Exposure::Indexed
    }

    fn runs_alone(&self) -> bool {
        true
    }

    fn access(&self, args: &Value, workspace: &Workspace) -> Access {
        let (action, args) = (omp_core::json::string(&args["action"]), Args(args));
        Access::tier(match action {
            "status" | "reload" => Tier::Read,
            "request" => Tier::Exec,
            _ if self.may_run_untrusted_code(args, workspace) => Tier::Exec,
            "rename" | "rename_file" | "code_actions" if applies(args).unwrap_or(true) => Tier::Write,
            _ => Tier::Read,
        })
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let (args, workspace) = (Args(&args), &*context.workspace);
        let call = Call { servers: &self.0, args, workspace, limit: patience(args, workspace)? };
        context.cancel.run_until_cancelled(call.run()).await.context("The user interrupted the call")?
    }
}

impl Lsp {
    fn may_run_untrusted_code(&self, args: Args<'_>, workspace: &Workspace) -> bool {
        if self.0.config.trusted {
            return false;
        }
        let path = args.required(FILE).map(|file| fs::real_path(&workspace.resolve(file)));
        // Which servers a glob or a folder starts is not known yet.
        let Some(path) = path.ok().filter(|path| path.is_file()) else { return true };
        let is_running = |choice: &Choice| self.0.started(choice).is_some_and(|old| old.connection.check().is_ok());
        let choices = self.0.catalog().asked(&path, workspace).unwrap_or_default();
        choices.iter().any(|choice| self.0.needs_consent(choice) && !is_running(choice))
    }
}

struct Call<'a> {
    servers: &'a LanguageServers,
    args: Args<'a>,
    workspace: &'a Workspace,
    limit: Duration,
}

fn or_else(text: String, nothing: &str) -> ToolOutput {
    ToolOutput::text(if text.is_empty() { nothing.to_owned() } else { text })
}

fn with_caveats<'a>(mut output: ToolOutput, clients: impl IntoIterator<Item = &'a Arc<Client>>) -> ToolOutput {
    clients.into_iter().filter_map(|client| client.caveat()).for_each(|caveat| output.add_note(&caveat));
    output
}

impl Call<'_> {
    async fn run(&self) -> Result<ToolOutput> {
        let action = self.args.required(&["action"])?;
        ensure!(ACTIONS.contains(&action), "There is no action `{action}`. The actions are: {}.", ACTIONS.join(", "));
        let file = self.args.text(FILE)?.filter(|file| *file != "*");
        match (action, file) {
            ("status", _) => Ok(ToolOutput::text(self.servers.status(self.workspace))),
            ("reload", _) => self.reload(file).await,
            ("diagnostics", _) => self.diagnostics(file).await,
            ("symbols", None) => self.search().await,
            (_, None) => bail!("`{action}` needs the path of a `file`"),
            ("rename_file", Some(file)) => self.move_file(file).await,
            (_, Some(file)) => {
                let path = self.path(file);
                // A wrong path or place is refused before a server is started for it.
                self.place(&path, &read_source(&path, &self.workspace.files).await?)?;
                let client = self.main_client(&path)?;
                let output = within(self.limit, client.name(), self.ask(action, &client, &path)).await?;
                Ok(with_caveats(output, [&client]))
            }
        }
    }

    fn path(&self, file: &str) -> PathBuf {
        fs::real_path(&self.workspace.resolve(file))
    }

    fn main_client(&self, path: &Path) -> Result<Arc<Client>> {
        self.servers.start(&self.servers.catalog().asked(path, self.workspace)?[0])
    }

    /// The parameters that name the file and, if there is a `line`, the place in it.
    fn place(&self, path: &Path, text: &str) -> Result<Value> {
        let mut params = identify(path);
        let (lines, symbol) = (Lines::new(text), self.args.text(&["symbol"])?);
        if let Some(line) = symbol.and_then(|symbol| lines.only_line_with(symbol)).or(self.args.number(&["line"])?) {
            let range = lines.locate(line, symbol)?;
            params["position"] = json!(range.start);
            params["range"] = json!(range);
        }
        Ok(params)
    }

    async fn prepare(&self, client: &Client, path: &Path) -> Result<Arc<str>> {
        client.catch_up(&self.workspace.files).await?;
        let text = client.open(path, &self.workspace.files).await?;
        client.loaded().await?;
        Ok(text)
    }

    async fn ensure_knows_project(&self, client: &Client, path: &Path, text: &Arc<str>) -> Result<()> {
        let is_ready = client.knows_project(path, text, self.limit / 2).await?;
        ensure!(is_ready, "{} is still reading the project, and would miss places. Try again.", client.name());
        Ok(())
    }

    async fn ask(&self, action: &str, client: &Client, path: &Path) -> Result<ToolOutput> {
        let text = self.prepare(client, path).await?;
        let mut params = self.place(path, &text)?;
        let method = match action {
            "capabilities" => return Ok(ToolOutput::text(client.capabilities().await?.to_string())),
            "request" => return self.raw_request(client, params).await,
            "symbols" => {
                let symbols = client.request("textDocument/documentSymbol", &identify(path)).await?;
                return Ok(or_else(show::outline(&symbols), "The file has no symbols."));
            }
            _ if params["position"].is_null() => bail!("`{action}` needs `line`, and a `symbol` on that line"),
            "code_actions" => return self.code_actions(client, path, &text, params).await,
            "type_definition" => "textDocument/typeDefinition".to_owned(),
            other => format!("textDocument/{other}"),
        };
        // Some servers would take the range for a request about a selection.
        params = json!({"textDocument": params["textDocument"], "position": params["position"]});
        if ["references", "implementation", "rename"].contains(&action) {
            self.args.required(&["symbol"])?;
            self.ensure_knows_project(client, path, &text).await?;
        }
        if action == "rename" {
            let new_name = self.args.required(NEW_NAME)?.trim();
            params["newName"] = new_name.into();
            let plan = Refactor::Rename(params).plan(client, self.workspace).await?;
            ensure!(!plan.is_empty(), "{} found nothing to rename there", client.name());
            return self.finish(plan, &format!("Renamed to {new_name}, but not in strings and comments")).await;
        }
        if action == "references" {
            params["context"] = json!({"includeDeclaration": true});
        }
        let answer = client.request(&method, &params).await?;
        let shown = match action {
            "hover" => show::hover(&answer["contents"]),
            _ => show::locations(&answer, self.workspace).await,
        };
        Ok(or_else(shown, &format!("{} found nothing there.", client.name())))
    }

    async fn raw_request(&self, client: &Client, place: Value) -> Result<ToolOutput> {
        let params = match self.args.get(&["payload"]) {
            Some(Value::String(json)) => serde_json::from_str(json).context("`payload` is not JSON")?,
            Some(payload) => payload.clone(),
            None => place,
        };
        Ok(ToolOutput::text(client.request(self.args.required(&["query"])?, &params).await?.to_string()))
    }

    async fn finish(&self, plan: Plan<'_>, heading: &str) -> Result<ToolOutput> {
        if applies(self.args)? { plan.commit(heading).await } else { Ok(plan.preview()) }
    }

    async fn code_actions(
        &self,
        client: &Client,
        path: &Path,
        text: &Arc<str>,
        mut params: Value,
    ) -> Result<ToolOutput> {
        let line = self.args.number(&["line"])?.unwrap_or(1) - 1;
        // A server that publishes nothing may still offer refactorings.
        let found = within(self.limit / 2, client.name(), client.diagnostics(path, text)).await;
        let mut found = found.unwrap_or_default();
        found.retain(|diagnostic| (diagnostic.range.start.line..=diagnostic.range.end.line).contains(&line));
        params["context"] = json!({"diagnostics": found});
        if !applies(self.args)? {
            let actions = client.request("textDocument/codeAction", &params).await?;
            return Ok(or_else(listing(action_rows(items(&actions)), MAX_ROWS), "There are no actions there."));
        }
        let wanted = self.args.get(&["query"]).context("`query` must give the number or title of an action")?;
        let wanted = wanted.as_str().map_or_else(|| wanted.to_string(), str::to_owned);
        let plan = Refactor::Action(params, wanted).plan(client, self.workspace).await?;
        if plan.is_empty() {
            return Ok(ToolOutput::text("The action ran, and asked for no edit."));
        }
        plan.commit("Applied the action").await
    }

    async fn project_files(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let root = folder.to_owned();
        let names = tokio::task::spawn_blocking(move || omp_tools::project_files(&root, MAX_LISTED_FILES)).await?;
        Ok(names.iter().map(|name| folder.join(name)).collect())
    }

    /// The first file below `folder` that a server is set up for, to start that server with.
    async fn sample(&self, folder: &Path) -> Result<PathBuf> {
        let (files, catalog) = (self.project_files(folder).await?, self.servers.catalog());
        let mut endings = HashSet::new();
        let mut kinds = files.iter().filter(|path| endings.insert(path.extension()));
        let found = kinds.find(|path| !catalog.marked(path, self.workspace).is_empty());
        found.cloned().with_context(|| format!("No language server serves a file in {}", folder.display()))
    }

    async fn move_file(&self, file: &str) -> Result<ToolOutput> {
        ensure!(!self.workspace.resolve(file).is_symlink(), "{file} is a link; move it with bash");
        let (from, to) = (self.path(file), self.path(self.args.required(NEW_NAME)?));
        ensure!(!to.exists(), "{} exists already", to.display());
        let sample = if from.is_dir() { self.sample(&from).await? } else { from.clone() };
        let client = self.main_client(&sample)?;
        let work = async {
            let text = self.prepare(&client, &sample).await?;
            if client.capabilities().await?["workspace"]["fileOperations"]["willRename"].is_null() {
                let plan = Plan::new(self.workspace, vec![Step::Move(from, to)], &Seen::new()).await?;
                let heading = format!("Moved, but {} cannot update imports: do that yourself", client.name());
                return self.finish(plan, &heading).await;
            }
            self.ensure_knows_project(&client, &sample, &text).await?;
            let plan = Refactor::Move(from, to).plan(&client, self.workspace).await?;
            self.finish(plan, "Moved").await
        };
        Ok(with_caveats(within(self.limit, client.name(), work).await?, [&client]))
    }

    /// The live servers of this workspace.
    fn running(&self) -> Vec<Arc<Client>> {
        let (roots, mut clients) = (self.workspace.roots(), self.servers.clients());
        clients.retain(|client| roots.iter().any(|root| client.root.starts_with(root)));
        clients.retain(|client| client.connection.check().is_ok());
        clients
    }

    async fn search(&self) -> Result<ToolOutput> {
        let params = json!({"query": self.args.required(&["query", "symbol"])?});
        let mut asked = Vec::new();
        for client in self.running().into_iter().filter(|client| !client.server.is_linter) {
            let sample = client.open_paths().into_iter().find(|path| path.is_file());
            asked.extend(sample.map(|sample| (client, sample)));
        }
        if asked.is_empty() {
            let sample = self.sample(&self.path(".")).await?;
            asked.push((self.main_client(&sample)?, sample));
        }
        let (mut rows, mut names) = (Vec::new(), Vec::new());
        for (client, sample) in &asked {
            let work = async {
                let text = self.prepare(client, sample).await?;
                self.ensure_knows_project(client, sample, &text).await?;
                client.request("workspace/symbol", &params).await
            };
            let found = within(self.limit, client.name(), work).await?;
            rows.extend(items(&found).iter().map(|symbol| show::found_symbol(symbol, self.workspace)));
            names.push(client.name());
        }
        Ok(or_else(listing(rows, MAX_ROWS), &format!("No such symbol is known to {}.", names.join(" or "))))
    }

    async fn files_to_check(&self, file: Option<&str>) -> Result<Vec<PathBuf>> {
        let Some(file) = file else {
            let mut paths: Vec<_> = self.running().iter().flat_map(|client| client.open_paths()).collect();
            paths.retain(|path| path.is_file());
            paths.sort();
            paths.dedup();
            ensure!(!paths.is_empty(), "No server has been shown a file yet. Give a path or a glob as `file`.");
            return Ok(paths);
        };
        let path = self.path(file);
        if path.exists() || !file.contains(['*', '?', '[', '{']) {
            read_source(&path, &self.workspace.files).await?;
            return Ok(vec![path]);
        }
        let (glob, folder) = (globset::Glob::new(file.trim_start_matches("./"))?.compile_matcher(), self.path("."));
        let mut paths = self.project_files(&folder).await?;
        paths.retain(|path| glob.is_match(path) || path.strip_prefix(&folder).is_ok_and(|rest| glob.is_match(rest)));
        ensure!(!paths.is_empty(), "No file matches {file}");
        ensure!(paths.len() <= MAX_GLOB_FILES, "{} files match; the limit is {MAX_GLOB_FILES}", paths.len());
        Ok(paths)
    }

    async fn diagnostics(&self, file: Option<&str>) -> Result<ToolOutput> {
        let (paths, catalog) = (self.files_to_check(file).await?, self.servers.catalog());
        let mut work: Vec<(Arc<Client>, Vec<PathBuf>)> = Vec::new();
        let (mut found, mut failures) = (Vec::new(), Vec::new());
        for path in &paths {
            let choices = catalog.asked(path, self.workspace).unwrap_or_else(|error| {
                failures.push(format!("{error:#}"));
                Vec::new()
            });
            for choice in choices {
                let client = self.servers.start(&choice)?;
                match work.iter_mut().find(|(other, _)| Arc::ptr_eq(other, &client)) {
                    Some((_, paths)) => paths.push(path.clone()),
                    None => work.push((client, vec![path.clone()])),
                }
            }
        }
        for (client, paths) in &work {
            if let Err(error) = within(self.limit, client.name(), self.check(client, paths, &mut found)).await {
                failures.push(format!("The errors are unknown: {error:#}"));
            }
        }
        found.sort_by_key(|(_, diagnostic)| diagnostic.severity());
        let rows: Vec<_> = found.iter().map(|(file, diagnostic)| diagnostic.row(file)).collect();
        if rows.is_empty() && failures.is_empty() {
            let names: Vec<_> = work.iter().map(|(client, _)| client.name()).collect();
            let files = omp_core::text::count(paths.len(), "file");
            let output = ToolOutput::text(match work.iter().find(|(client, _)| client.may_add_more()) {
                None => format!("No problems in {files}, says {}.", names.join(" and ")),
                Some((client, _)) => format!(
                    "No problems reported so far in {files}. Whether {} has finished is unknown, since it does not say.",
                    client.name()
                ),
            });
            return Ok(with_caveats(output, work.iter().map(|(client, _)| client)));
        }
        let is_error = !failures.is_empty();
        let text = format!("{}\n{}", listing(rows, MAX_ROWS), listing(failures, 5));
        Ok(ToolOutput { is_error, ..ToolOutput::text(text.trim()) })
    }

    async fn check(&self, client: &Client, paths: &[PathBuf], found: &mut Vec<(String, Diagnostic)>) -> Result<()> {
        client.catch_up(&self.workspace.files).await?;
        let mut texts = Vec::new();
        for path in paths {
            let text = client.open(path, &self.workspace.files).await?;
            // All are sent before any is waited for, so that the server checks them in one go.
            client.show(path, &text, true);
            texts.push(text);
        }
        for (path, text) in paths.iter().zip(&texts) {
            let mut diagnostics = client.diagnostics(path, text).await?;
            // Hints are what an editor greys out or offers fixes for, not problems.
            diagnostics.retain(|diagnostic| diagnostic.severity() < 4);
            client.take_new_errors(path, &diagnostics);
            found.extend(diagnostics.into_iter().map(|diagnostic| (self.workspace.display(path), diagnostic)));
        }
        Ok(())
    }

    async fn reload(&self, file: Option<&str>) -> Result<ToolOutput> {
        let path = file.map(|file| self.path(file));
        let serves = |client: &Client| {
            path.as_ref().is_none_or(|path| crate::definitions::has_type(path, &client.server.file_types))
        };
        let stopped = self.servers.stop(serves).await.len();
        *self.servers.catalog.lock() = None;
        let (stopped, status) = (omp_core::text::count(stopped, "server"), self.servers.status(self.workspace));
        Ok(ToolOutput::text(format!(
            "Stopped {stopped} and read the configuration again. Each starts on use.\n{status}"
        )))
    }
}
