//! The files that a search covers.

use super::listing::Listing;
use crate::{Reader, read::Selector, schemes};
use anyhow::{Context, Result, bail};
use globset::{GlobBuilder, GlobMatcher};
use ignore::{WalkBuilder, WalkState};
use omp_core::{Workspace, resource::Resource};
use parking_lot::Mutex;
use std::{
    fs::FileType,
    io::Write,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};
use tokio_util::sync::CancellationToken;

const MAX_THREADS: usize = 12;
/// The entries of a kept listing that a thread takes at a time.
const BATCH: usize = 256;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone, Copy, PartialEq)]
pub struct Filters {
    pub gitignore: bool,
    pub hidden: bool,
}

fn walker(root: &Path, filters: Filters) -> WalkBuilder {
    let mut walker = WalkBuilder::new(root);
    walker.standard_filters(filters.gitignore).hidden(!filters.hidden).require_git(false);
    walker.filter_entry(|entry| entry.file_name() != ".git");
    walker
}

/// Walks what `grep` and `glob` cover by default.
pub fn project_walker(root: &Path) -> WalkBuilder {
    walker(root, Filters { gitignore: true, hidden: true })
}

/// Up to `limit` of the files below `root` that are not ignored, relative to it and in order.
pub fn project_files(root: &Path, limit: usize) -> Vec<String> {
    let mut walker = project_walker(root);
    walker.sort_by_file_name(|a, b| a.cmp(b));
    let files = walker.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned())).take(limit).collect()
}

/// With `anywhere`, a pattern with no `/` matches at any depth.
pub fn compile_glob(pattern: &str, anywhere: bool) -> Result<GlobMatcher> {
    let pattern = if anywhere && !pattern.contains('/') { format!("**/{pattern}") } else { pattern.to_owned() };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build().context("The glob is not valid")?;
    Ok(glob.compile_matcher())
}

/// A file that holds `text`, for the search to read.
fn saved(text: &str, workspace: &Workspace) -> Result<PathBuf> {
    let (url, mut file) = workspace.artifacts.create("grep")?;
    file.write_all(workspace.config.secrets.mask(text).as_bytes())?;
    workspace.artifacts.find(url.trim_start_matches("artifact://"))
}

pub struct Root {
    pub path: PathBuf,
    /// The URL that stands for `path`.
    pub url: Option<String>,
    /// The lines to search, of a single file; none means all.
    pub lines: Vec<(usize, usize)>,
    glob: Option<GlobMatcher>,
    depth: Option<usize>,
}

impl Root {
    fn new(path: PathBuf) -> Self {
        Self { path, url: None, lines: Vec::new(), glob: None, depth: None }
    }

    async fn of_document(entry: &str, workspace: &Workspace, readers: &[Arc<dyn Reader>]) -> Result<Option<Self>> {
        let Ok((name, selector)) = Selector::split(entry) else { return Ok(None) };
        for reader in readers {
            if let Some(text) = reader.text_to_search(name, workspace).await.transpose()? {
                let root = Self::new(saved(&text, workspace)?);
                return Ok(Some(Self { url: Some(name.to_owned()), lines: selector.ranges, ..root }));
            }
        }
        Ok(None)
    }

    fn on_disk(entry: &str, workspace: &Workspace) -> Result<Self> {
        let literal = workspace.resolve(entry);
        if literal.exists() {
            return Ok(Self::new(literal));
        }
        if !entry.contains(WILDCARDS) {
            let (path, selector) = Selector::split(entry)?;
            return Ok(Self { lines: selector.ranges, ..Self::new(workspace.resolve(path)) });
        }
        // Folders such as `app/[id]` look like patterns, so the base runs as far as it exists.
        let mut bases = entry.rmatch_indices('/').map(|(at, _)| at + 1).filter(|at| *at < entry.len());
        let is_base = |base: &str| !base.contains(WILDCARDS) || workspace.resolve(base).is_dir();
        let (base, pattern) = entry.split_at(bases.find(|at| is_base(&entry[..*at])).unwrap_or(0));
        let pattern = pattern.trim_end_matches('/');
        let anywhere = base.is_empty() && !pattern.contains('/');
        let depth = (!anywhere && !pattern.contains("**")).then(|| pattern.split('/').count());
        let path = if base.is_empty() { workspace.cwd.clone() } else { workspace.resolve(base) };
        Ok(Self { glob: Some(compile_glob(pattern, anywhere)?), depth, ..Self::new(path) })
    }

    /// Shows each entry below the root to one of the visitors, of which each thread gets its own.
    fn visit<Visitor>(&self, filters: Filters, cancel: &CancellationToken, new_visitor: impl Fn() -> Visitor)
    where
        Visitor: FnMut(&Path, FileType) + Send,
    {
        let is_whole = self.depth.is_none();
        if let Some(listing) = is_whole.then(|| Listing::current(&self.path, filters)).flatten() {
            let batches = Mutex::new(listing.entries.chunks(BATCH));
            let next = || batches.lock().next().filter(|_| !cancel.is_cancelled());
            return std::thread::scope(|scope| {
                for _ in 0..std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS) {
                    let mut visitor = new_visitor();
                    scope.spawn(move || {
                        std::iter::from_fn(next).flatten().for_each(|(path, kind)| visitor(path, *kind))
                    });
                }
            });
        }
        let (listing, has_failed) =
            (is_whole.then(|| Listing::begin(&self.path, filters)).flatten(), AtomicBool::new(false));
        walker(&self.path, filters).max_depth(self.depth).build_parallel().run(|| {
            let (mut visitor, listing, has_failed) = (new_visitor(), &listing, &has_failed);
            Box::new(move |entry: Result<ignore::DirEntry, ignore::Error>| {
                if cancel.is_cancelled() {
                    return WalkState::Quit;
                }
                let entry =
                    entry.inspect_err(|_| has_failed.store(true, Relaxed)).ok().filter(|entry| entry.depth() > 0);
                if let Some((kind, entry)) = entry.and_then(|entry| Some((entry.file_type()?, entry))) {
                    visitor(entry.path(), kind);
                    if let Some(listing) = listing {
                        Listing::add(listing, entry.into_path(), kind);
                    }
                }
                WalkState::Continue
            })
        });
        if let Some(listing) = listing.filter(|_| !has_failed.into_inner() && !cancel.is_cancelled()) {
            listing.into_inner().keep();
        }
    }

    pub fn has_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// A path below the root as the model should write it.
    pub fn display(&self, path: &Path, workspace: &Workspace) -> String {
        match (&self.url, path.strip_prefix(&self.path)) {
            (Some(url), Ok(rest)) if rest.as_os_str().is_empty() => url.clone(),
            (Some(url), Ok(rest)) => format!("{url}{}{}", if url.ends_with('/') { "" } else { "/" }, rest.display()),
            _ => workspace.display(path),
        }
    }
}

pub struct Scope {
    pub roots: Vec<Root>,
    missing: Vec<String>,
}

pub struct Found {
    pub path: PathBuf,
    /// An index into [`Scope::roots`].
    pub root: usize,
    pub is_dir: bool,
}

impl Scope {
    /// `paths` holds files, folders, globs and URLs, separated by `;`.
    pub async fn parse(paths: &str, workspace: &Workspace) -> Result<Self> {
        Self::with_documents(paths, workspace, &[]).await
    }

    /// A document or an archive's member that is named stands for the text that `readers` make of it.
    pub async fn with_documents(paths: &str, workspace: &Workspace, readers: &[Arc<dyn Reader>]) -> Result<Self> {
        let exists = |path: &str| workspace.resolve(path.trim()).exists();
        let separator = if paths.split(',').all(exists) { ',' } else { ';' };
        let entries: Vec<&str> =
            if exists(paths) { vec![paths] } else { paths.split(separator).map(str::trim).collect() };
        let mut scope = Self { roots: Vec::new(), missing: Vec::new() };
        for entry in entries {
            let root = match schemes::scheme_of(entry) {
                _ if entry.is_empty() => continue,
                _ if !exists(entry) && Selector::split(entry).is_ok_and(|(_, selector)| selector.last.is_some()) => {
                    bail!("A search takes lines by their numbers, as in path:500-, and not counted from the end")
                }
                None => match Root::of_document(entry, workspace, readers).await? {
                    Some(document) => document,
                    None => Root::on_disk(entry, workspace)?,
                },
                Some(name) => {
                    let (scheme, (url, selector)) = (workspace.scheme(name)?, Selector::split(entry)?);
                    let path = match scheme.read(url).await? {
                        Resource::Path(path) => path,
                        Resource::Text(text) => saved(&text, workspace)?,
                        Resource::Blocks(_) => bail!("{url} is not text, so it cannot be searched"),
                    };
                    Root { url: Some(url.to_owned()), lines: selector.ranges, ..Root::new(path) }
                }
            };
            if root.path.exists() {
                scope.roots.push(root);
            } else {
                scope.missing.push(entry.to_owned());
            }
        }
        if scope.roots.is_empty() {
            let advice = "Give a file, folder or glob; separate several with `;`.";
            bail!(crate::missing::describe(paths, &workspace.resolve(paths), advice));
        }
        Ok(scope)
    }

    pub fn note(&self) -> Option<String> {
        (!self.missing.is_empty()).then(|| format!("Skipped, since they do not exist: {}", self.missing.join(", ")))
    }

    /// Walks in parallel and returns, sorted, what the tests accept. Each thread gets a test of its own.
    pub fn find<Test>(
        &self,
        filters: Filters,
        cancel: &CancellationToken,
        new_test: impl Fn() -> Test,
    ) -> Result<Vec<Found>>
    where
        Test: FnMut(&Root, &Path, FileType) -> bool + Send,
    {
        let found = Mutex::new(Vec::new());
        for (index, root) in self.roots.iter().enumerate() {
            let metadata = root.path.metadata()?;
            if !metadata.is_dir() {
                if new_test()(root, &root.path, metadata.file_type()) {
                    found.lock().push(Found { path: root.path.clone(), root: index, is_dir: false });
                }
                continue;
            }
            root.visit(filters, cancel, || {
                let (mut test, found) = (new_test(), &found);
                move |path: &Path, kind: FileType| {
                    let fits = |glob: &GlobMatcher| glob.is_match(path.strip_prefix(&root.path).unwrap_or(path));
                    if root.glob.as_ref().is_none_or(fits) && test(root, path, kind) {
                        found.lock().push(Found { path: path.to_owned(), root: index, is_dir: kind.is_dir() });
                    }
                }
            });
        }
        if cancel.is_cancelled() {
            bail!("Cancelled");
        }
        let mut found = found.into_inner();
        found.sort_by(|a, b| a.path.cmp(&b.path));
        found.dedup_by(|a, b| a.path == b.path);
        Ok(found)
    }
}
