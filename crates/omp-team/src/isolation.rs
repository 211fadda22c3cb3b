//! A subagent's own copy of the repository, and the way back for what it changed there.

use crate::Team;
use anyhow::{Context, Result};
use async_trait::async_trait;
use omp_agent::Session;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace, fs, id, message::text_of, model::ModelFacts, process, program,
    settings::TASK_APPLY_PATCHES, text, tool::Access,
};
use serde_json::{Value, json};
use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    time::Duration,
};
use tokio_util::sync::CancellationToken;

const GIT_TIMEOUT: Duration = Duration::from_secs(600);

fn git(dir: &Path) -> Command {
    program::in_own_repository(process::git(dir))
}

async fn run(mut git: Command, args: &[&(dyn AsRef<OsStr> + Sync)]) -> Result<Vec<u8>> {
    git.args(args.iter().map(|arg| arg.as_ref()));
    program::stdout(git, &[], GIT_TIMEOUT).await
}

fn paths(listed: &[u8]) -> impl Iterator<Item = &Path> {
    listed.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(|name| Path::new(OsStr::from_bytes(name)))
}

/// Copies files, links and whole submodules. What is tracked but deleted is simply absent.
fn copy_entry(from: &Path, to: &Path) -> std::io::Result<()> {
    let Ok(kind) = from.symlink_metadata().map(|metadata| metadata.file_type()) else { return Ok(()) };
    std::fs::create_dir_all(to.parent().unwrap_or(to))?;
    if kind.is_symlink() {
        std::os::unix::fs::symlink(from.read_link()?, to)?;
    } else if kind.is_file() {
        std::fs::copy(from, to)?;
    } else if kind.is_dir() {
        let mut inner = from.read_dir()?.flatten().filter(|entry| entry.file_name() != ".git");
        inner.try_for_each(|entry| copy_entry(&entry.path(), &to.join(entry.file_name())))?;
    }
    Ok(())
}

/// A clone with the working files as they are, uncommitted and untracked ones too. Ignored files are not in it.
pub(crate) struct Copy {
    source: PathBuf,
    dir: PathBuf,
    /// The parent's folder, from the repository's root.
    subfolder: PathBuf,
    /// The tree of the files at the start.
    base: String,
}

impl Copy {
    pub async fn make(parent: &Session) -> Result<Self> {
        let cwd = &parent.workspace().cwd;
        let source = fs::repository_root(cwd).context("An isolated agent needs a git repository.")?.to_owned();
        let copies = parent.config().paths.root.join("wt");
        fs::create_private_dir(&copies)?;
        let subfolder = cwd.strip_prefix(&source)?.to_owned();
        let mut copy = Self { dir: copies.join(id::random_hex(6)), source, subfolder, base: String::new() };
        let filled = copy.fill().await;
        if filled.is_err() {
            copy.remove().await;
        }
        filled.map(|()| copy).context("The repository could not be copied")
    }

    async fn fill(&mut self) -> Result<()> {
        run(git(&self.source), &[&"clone", &"-q", &"--shared", &"--no-checkout", &".", &self.dir]).await?;
        run(git(&self.dir), &[&"remote", &"remove", &"origin"]).await?;
        run(git(&self.dir), &[&"reset", &"-q"]).await?;
        // The patch must be of the bytes on disk, with no conversion of line ends and no filter.
        fs::write_atomic(&self.dir.join(".git/info/attributes"), b"* -text -filter -ident -working-tree-encoding\n")?;
        let listed =
            run(git(&self.source), &[&"ls-files", &"-z", &"--deduplicate", &"-co", &"--exclude-standard"]).await?;
        let (source, dir) = (self.source.clone(), self.dir.clone());
        tokio::task::spawn_blocking(move || {
            paths(&listed).try_for_each(|path| copy_entry(&source.join(path), &dir.join(path)))
        })
        .await??;
        std::fs::create_dir_all(self.cwd())?;
        self.base = self.snapshot(true).await?;
        Ok(())
    }

    pub fn cwd(&self) -> PathBuf {
        self.dir.join(&self.subfolder).components().collect()
    }

    /// Records the files as a tree, in an index of our own so that the agent's `git status` stays true.
    async fn snapshot(&self, with_ignored: bool) -> Result<String> {
        let apart = || {
            let mut git = git(&self.dir);
            git.env("GIT_INDEX_FILE", self.dir.join(".git/omp-index"));
            git
        };
        run(apart(), &[&"add", &"-A", &if with_ignored { "--force" } else { "--" }]).await?;
        Ok(text::decode(&run(apart(), &[&"write-tree"]).await?).trim().to_owned())
    }

    async fn remove(&self) {
        // What is left behind costs only space.
        drop(tokio::fs::remove_dir_all(&self.dir).await);
    }

    /// Saves the changes as a patch and, if the agent `completed`, applies it. Returns what to tell the parent.
    /// The copy, with any commits in it, is removed only when nothing in it would be lost.
    pub async fn merge(
        self,
        team: &Team,
        parent: &Session,
        id: &str,
        completed: bool,
        cancel: &CancellationToken,
    ) -> String {
        let kept = format!("Its copy is kept at {}.", self.dir.display());
        let patch = match self.save_patch(parent, id).await {
            Ok(Some(patch)) => patch,
            Ok(None) => {
                self.remove().await;
                return "It changed no files.".to_owned();
            }
            Err(error) => return format!("Its changes could not be collected: {error:#}. {kept}"),
        };
        let (files, saved) =
            (text::count(patch.files.len(), "file"), format!("The patch is at {}.", patch.path.display()));
        if !completed || !parent.config().settings.get(&TASK_APPLY_PATCHES) {
            return format!("Its changes to {files} were not applied. {saved} {kept}");
        }
        let _turn = team.merging.lock().await;
        let applied = parent.run_tool(Arc::new(patch), json!({ "agent": id }), cancel).await;
        if applied.is_error {
            return format!(
                "Its changes to {files} could NOT be merged, and no file was touched: {}\n{saved} {kept}",
                text_of(&applied.content)
            );
        }
        self.remove().await;
        format!("Its changes to {files} are merged.")
    }

    async fn save_patch(&self, parent: &Session, id: &str) -> Result<Option<Patch>> {
        let end = self.snapshot(false).await?;
        let diff = async |form: &str| {
            run(git(&self.dir), &[&"diff-tree", &"-r", &"-z", &"--no-renames", &form, &self.base, &end]).await
        };
        let files: Vec<_> = paths(&diff("--name-only").await?).map(|path| self.source.join(path)).collect();
        if files.is_empty() {
            return Ok(None);
        }
        // An unsaved session's folder goes with it, and the patch must outlast that.
        let is_saved = parent.with_log(|log| log.path().is_some());
        let path = if is_saved { parent.workspace().artifacts.dir()? } else { self.dir.join(".git") }
            .join(format!("{id}.patch"));
        fs::write_private(&path, &diff("--binary").await?)?;
        Ok(Some(Patch { path, root: self.source.clone(), files }))
    }
}

/// Applying a patch is a tool call of the parent's, so that approvals, plan mode and undo cover it.
struct Patch {
    path: PathBuf,
    root: PathBuf,
    files: Vec<PathBuf>,
}

#[async_trait]
impl Tool for Patch {
    fn name(&self) -> &str {
        "merge"
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        ToolSpec::new("merge", "Apply an isolated subagent's changes.", json!({ "type": "object" }))
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::writing(self.files.clone())
    }

    async fn run(&self, _: Value, _: &ToolContext) -> Result<ToolOutput> {
        // One line of context on each side must match, so that changes close to each other still merge.
        let git = program::in_own_repository(process::git_without_filters(&self.root).await?);
        run(git, &[&"apply", &"-C1", &"--whitespace=nowarn", &self.path]).await?;
        Ok(ToolOutput::text("Merged."))
    }
}
