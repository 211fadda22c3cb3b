//! `grep`: a parallel pass finds the files that match; a second reads those that are shown.

use super::{
    pattern::Pattern,
    sketch::Sketches,
    walk::{Filters, Found, Root, Scope, compile_glob},
};
use crate::{
    Options,
    args::Args,
    document::Document,
    schemes,
    snapshots::{MAX_TAGGED_BYTES, Snapshots, header},
};
use anyhow::Result;
use async_trait::async_trait;
use globset::GlobMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    settings, text,
    tool::{Access, Exposure, Tier},
};
use serde_json::{Value, json};
use std::{
    fs::{File, FileType},
    io::{self, Read},
    path::Path,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
};
use tokio_util::sync::CancellationToken;

const MAX_FILES: usize = 50;
const MAX_MATCHES_AMONG_FILES: usize = 20;
const MAX_MATCHES_ALONE: usize = 300;
const MAX_COLUMNS: usize = 400;
const MAX_CONTEXT: usize = 50;

pub struct Grep {
    pub snapshots: Arc<Snapshots>,
    pub options: Arc<Options>,
}

/// Of the whole process, since a file is the same to every session and subagent.
static SKETCHES: LazyLock<Sketches> = LazyLock::new(Sketches::default);

#[async_trait]
impl Tool for Grep {
    fn name(&self) -> &str {
        "grep"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        let properties = json!({
            "pattern": {"type": "string"},
            "path": {"type": "string", "description": "File, folder or glob; separate several with ;"},
            "case": {"type": "boolean", "description": "false ignores case"},
            "context": {"type": "integer"},
            "gitignore": {"type": "boolean"},
        });
        ToolSpec::new(
            "grep",
            "Search file contents by regex. Hits (*N:text) can be edited without a read.",
            json!({"type": "object", "properties": properties, "required": ["pattern"]}),
        )
    }

    fn exposure(&self) -> Exposure {
        Exposure::Direct
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(Tier::Read)
    }

    async fn run(&self, args: Value, context: &ToolContext) -> Result<ToolOutput> {
        let (args, workspace) = (Args(&args), &context.workspace);
        let is_on = |names: &[&str]| args.flag(names).map(|flag| flag == Some(true));
        let ignore_case =
            args.flag(&["case", "case_sensitive"])? == Some(false) || is_on(&["ignore_case", "ignoreCase", "-i"])?;
        let source = args.required(&["pattern", "query", "regex"])?;
        let pattern = Pattern::new(source, ignore_case, is_on(&["literal"])?, is_on(&["multiline"])?)?;
        let around = args.number(&["context", "-C"])?;
        let configured = &workspace.config.settings;
        let before = args.number(&["-B"])?.or(around).unwrap_or_else(|| configured.get(&settings::GREP_CONTEXT_BEFORE));
        let after = args.number(&["-A"])?.or(around).unwrap_or_else(|| configured.get(&settings::GREP_CONTEXT_AFTER));
        let scope =
            Scope::with_documents(args.paths()?.as_deref().unwrap_or("."), workspace, &self.options.readers).await?;
        let search = Search {
            pattern,
            scope,
            only: args.text(&["glob", "include"])?.map(|glob| compile_glob(glob, true)).transpose()?,
            filters: Filters {
                gitignore: args.flag(&["gitignore"])?.unwrap_or(true),
                hidden: args.flag(&["hidden"])?.unwrap_or(true),
            },
            before: before.min(MAX_CONTEXT),
            after: after.min(MAX_CONTEXT),
            skip: args.number(&["skip"])?.unwrap_or(0),
            budget: crate::result_budget(context),
            workspace: workspace.clone(),
            snapshots: self.snapshots.clone(),
            cancel: context.cancel.clone(),
        };
        tokio::task::spawn_blocking(move || search.run()).await?
    }
}

struct Search {
    pattern: Pattern,
    scope: Scope,
    only: Option<GlobMatcher>,
    filters: Filters,
    before: usize,
    after: usize,
    skip: usize,
    budget: usize,
    workspace: Arc<Workspace>,
    snapshots: Arc<Snapshots>,
    cancel: CancellationToken,
}

impl Search {
    fn run(&self) -> Result<ToolOutput> {
        let (unreadable, can_skip_files) = (AtomicUsize::new(0), self.pattern.required.narrows());
        let looks_up = !SKETCHES.is_empty();
        let files = self.scope.find(self.filters, &self.cancel, || {
            let (pattern, unreadable) = (self.pattern.clone(), &unreadable);
            let mut searcher = pattern.searcher().line_number(false).build();
            move |root: &Root, path: &Path, kind: FileType| {
                let fits = |only: &GlobMatcher| {
                    only.is_match(path) || path.strip_prefix(&root.path).is_ok_and(|rest| only.is_match(rest))
                };
                if !kind.is_file() || !self.only.as_ref().is_none_or(fits) {
                    return false;
                }
                let mut search = |file: &mut dyn Read| {
                    let mut any = AnyMatch(false);
                    pattern.search_file(&mut searcher, file, &mut any).map(|()| any.0)
                };
                let found = match can_skip_files && path.as_os_str() != root.path.as_os_str() {
                    _ if pattern.needs_decoding => as_utf8(path).and_then(|mut text| search(&mut text)),
                    true => SKETCHES.has_match(path, looks_up, &pattern.required, search),
                    false => File::open(path).and_then(|mut file| search(&mut file)),
                };
                found.inspect_err(|_| _ = unreadable.fetch_add(1, Ordering::Relaxed)).unwrap_or(false)
            }
        })?;

        let limit = if files.len() == 1 { MAX_MATCHES_ALONE } else { MAX_MATCHES_AMONG_FILES };
        let (mut parts, mut bytes, mut next) = (Vec::new(), 0, self.skip);
        for file in files.iter().skip(self.skip).take(MAX_FILES) {
            match self.show(file, limit) {
                Ok(Some(part)) if !parts.is_empty() && bytes + part.len() > self.budget => break,
                Ok(Some(part)) => {
                    bytes += part.len() + 1;
                    parts.push(part);
                }
                Ok(None) => {}
                Err(_) => {
                    unreadable.fetch_add(1, Ordering::Relaxed);
                }
            }
            next += 1;
        }
        let mut output =
            ToolOutput::text(if parts.is_empty() { "No matches found".to_owned() } else { parts.join("\n") });
        let (left, unreadable) = (files.len().saturating_sub(next), unreadable.into_inner());
        let notes = [
            (left > 0).then(|| {
                format!(
                    "[… {} with matches left out; narrow the search, or pass skip:{next}]",
                    text::count(left, "file")
                )
            }),
            (!self.pattern.taken_as_text.is_empty()).then(|| {
                format!("`{}` is no valid regex, so it was taken as plain text.", self.pattern.taken_as_text.join("|"))
            }),
            (unreadable > 0).then(|| format!("{} could not be searched.", text::count(unreadable, "file"))),
            self.scope.note(),
        ];
        for note in notes.into_iter().flatten() {
            output.add_note(&note);
        }
        Ok(output.with_details(json!({"fileCount": files.len(), "truncated": left > 0})))
    }

    /// A file's heading and rows. The rows come from the very text that the tag names.
    fn show(&self, file: &Found, limit: usize) -> io::Result<Option<String>> {
        let root = &self.scope.roots[file.root];
        let name = root.display(&file.path, &self.workspace);
        let mut searcher = self.pattern.searcher().before_context(self.before).after_context(self.after).build();
        let mut rows = Rows { search: self, root, text: String::new(), matches_left: limit, is_cut: false };
        let is_editable = root.url.as_deref().is_none_or(schemes::is_local);
        let heading = if is_editable && file.path.metadata()?.len() <= MAX_TAGGED_BYTES {
            let document = Document::new(std::fs::read(&file.path)?);
            self.workspace.config.secrets.learn_from(&file.path, &document.text);
            self.pattern.search_text(&mut searcher, &document.text, &mut rows)?;
            header(&name, self.snapshots.glimpse(&file.path, &document.text))
        } else {
            self.pattern.search_file(&mut searcher, File::open(&file.path)?, &mut rows)?;
            format!("[{name}]")
        };
        let more = if rows.is_cut {
            "\n[… more matches left out; search this file alone, or a range such as path:500-]"
        } else {
            ""
        };
        Ok((!rows.text.is_empty()).then(|| format!("{heading}{}{more}", rows.text)))
    }
}

/// A file as `read` would show it, unless it is too large to be loaded.
fn as_utf8(path: &Path) -> io::Result<Box<dyn Read>> {
    if path.metadata()?.len() > MAX_TAGGED_BYTES {
        return Ok(Box::new(File::open(path)?));
    }
    let bytes = std::fs::read(path)?;
    let decoded = if text::is_binary(&bytes) { bytes } else { text::decode(&bytes).into_owned().into_bytes() };
    Ok(Box::new(io::Cursor::new(decoded)))
}

struct AnyMatch(bool);

impl Sink for AnyMatch {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, _: &SinkMatch<'_>) -> io::Result<bool> {
        self.0 = true;
        Ok(false)
    }
}

struct Rows<'a> {
    search: &'a Search,
    root: &'a Root,
    text: String,
    matches_left: usize,
    is_cut: bool,
}

impl Rows<'_> {
    /// Returns whether to go on.
    fn add(&mut self, is_match: bool, number: usize, line: &[u8]) -> bool {
        let ranges = &self.root.lines;
        if !ranges.is_empty() && !ranges.iter().any(|&(first, last)| (first..=last).contains(&number)) {
            return true;
        }
        if (is_match && self.matches_left == 0) || self.text.len() + MAX_COLUMNS > self.search.budget {
            self.is_cut = true;
            return false;
        }
        self.matches_left -= usize::from(is_match);
        let line = String::from_utf8_lossy(line);
        // Before the cut, since half of a secret would not be recognised.
        let line = &*self.search.workspace.config.secrets.mask(line.trim_end_matches(['\r', '\n']));
        let position = if line.len() > MAX_COLUMNS { self.search.pattern.position(line).unwrap_or(0) } else { 0 };
        let start = line.floor_char_boundary(position.saturating_sub(MAX_COLUMNS / 4));
        let shown = text::head(&line[start..], MAX_COLUMNS);
        let lead = if start > 0 { format!("[… {start} bytes left out]") } else { String::new() };
        let trail = if start + shown.len() < line.len() { "[… line cut]" } else { "" };
        self.text += &format!("\n{}{number}:{lead}{shown}{trail}", if is_match { '*' } else { ' ' });
        true
    }
}

impl Sink for Rows<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let first = found.line_number().unwrap_or(0) as usize;
        Ok(found.lines().enumerate().all(|(nth, line)| self.add(true, first + nth, line)))
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.add(false, context.line_number().unwrap_or(0) as usize, context.bytes()))
    }
}
