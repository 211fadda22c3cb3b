//! A subagent's own copy of the repository, and the way back for what it changed there.

use crate::Team;
use anyhow::{Context, Result, bail};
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

async fn line(mut git: Command, args: &[&(dyn AsRef<OsStr> + Sync)]) -> Result<String> {
    git.args(args.iter().map(|arg| arg.as_ref()));
    program::answer(git, GIT_TIMEOUT).await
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
#[derive(Clone)]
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
        self.commit_base().await
    }

    /// Without this, the agent's `git stash` or `git checkout .` would count as taking the user's uncommitted work away.
    async fn commit_base(&self) -> Result<()> {
        let head = line(git(&self.dir), &[&"rev-parse", &"HEAD^{tree}"]).await;
        if head.as_ref().is_ok_and(|tree| *tree == self.base) {
            return Ok(());
        }
        let mut commit = git(&self.dir);
        commit.args(["-c", "user.name=omp", "-c", "user.email=omp@localhost", "commit-tree", "--no-gpg-sign"]);
        commit.args(head.is_ok().then_some(["-p", "HEAD"]).into_iter().flatten());
        let commit = line(commit, &[&"-m", &"Uncommitted work", &self.base]).await?;
        run(git(&self.dir), &[&"reset", &"-q", &commit]).await.map(drop)
    }

    pub fn cwd(&self) -> PathBuf {
        self.dir.join(&self.subfolder).components().collect()
    }

    /// Records the files as a tree, in an index of our own so that the agent's stays as it is.
    async fn snapshot(&self, with_ignored: bool) -> Result<String> {
        let apart = || {
            let mut git = git(&self.dir);
            git.env("GIT_INDEX_FILE", self.dir.join(".git/omp-index"));
            git
        };
        run(apart(), &[&"add", &"-A", &if with_ignored { "--force" } else { "--" }]).await?;
        line(apart(), &[&"write-tree"]).await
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
            Ok(None) => return format!("It changed no files.{}", self.tidy_up(true).await),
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
        format!("Its changes to {files} are merged.{}", self.tidy_up(false).await)
    }

    /// Removes the copy, unless it holds work that no patch carries. Returns what to say of that.
    async fn tidy_up(&self, is_unchanged: bool) -> String {
        let list = async |args: &[&(dyn AsRef<OsStr> + Sync)]| line(git(&self.dir), args).await;
        let commits = list(&[&"rev-list", &"-1", &"--branches", &"--glob=refs/stas[h]", &"--not", &"HEAD"]).await;
        let ignored =
            list(&[&"ls-files", &"-oi", &"--exclude-standard", &"--directory", &"--no-empty-directory"]).await;
        let (Ok(commits), Ok(ignored)) = (commits, ignored) else {
            return format!(" Its copy could not be checked for further work, and is kept at {}.", self.dir.display());
        };
        let made = ignored.lines().rfind(|path| is_unchanged && !path.split('/').any(omp_undo::is_always_built));
        let left = made
            .map(|path| format!("the ignored {path}"))
            .or((!commits.is_empty()).then(|| "a stash or another branch".to_owned()));
        match left {
            Some(left) => format!(" It left {left}, so its copy is kept at {}.", self.dir.display()),
            None => {
                self.remove().await;
                String::new()
            }
        }
    }

    async fn save_patch(&self, parent: &Session, id: &str) -> Result<Option<Patch>> {
        let end = self.snapshot(false).await?;
        let diff = async |form: &str| {
            run(git(&self.dir), &[&"diff-tree", &"-r", &"-z", &"--no-renames", &form, &self.base, &end]).await
        };
        let names = diff("--name-only").await?;
        let files: Vec<_> = paths(&names).map(|path| self.source.join(path)).collect();
        // Git would record only a pointer to it.
        if let Some(nested) = paths(&names).find(|path| self.dir.join(path).join(".git").exists()) {
            bail!("{} is a repository of its own", nested.display());
        }
        if files.is_empty() {
            return Ok(None);
        }
        // An unsaved session's folder goes with it, and the patch must outlast that.
        let is_saved = parent.with_log(|log| log.path().is_some());
        let path = if is_saved { parent.workspace().artifacts.dir()? } else { self.dir.join(".git") }
            .join(format!("{id}.patch"));
        fs::write_private(&path, &diff("--binary").await?)?;
        Ok(Some(Patch { path, copy: self.clone(), names, files }))
    }
}

/// Applying a patch is a tool call of the parent's, so that approvals, plan mode and undo cover it.
struct Patch {
    path: PathBuf,
    copy: Copy,
    /// The files as git lists them.
    names: Vec<u8>,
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
        // Applying by context can land in a place that only looks the same, so this merges three-way, in an index.
        let Copy { source, dir, base, .. } = &self.copy;
        let apart = || {
            let mut git = git(source);
            git.env("GIT_DIR", dir.join(".git"))
                .env("GIT_WORK_TREE", source)
                .env("GIT_INDEX_FILE", dir.join(".git/omp-merge"));
            git
        };
        run(apart(), &[&"read-tree", base]).await?;
        let mut update = apart();
        update.args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        program::stdout(update, &self.names, GIT_TIMEOUT).await?;
        let ours = line(apart(), &[&"write-tree"]).await?;
        run(apart(), &[&"apply", &"--cached", &"--3way", &"--whitespace=nowarn", &self.path]).await?;
        let merged = line(apart(), &[&"write-tree"]).await?;
        if merged != ours {
            let exact = run(apart(), &[&"diff-tree", &"-r", &"--no-renames", &"--binary", &ours, &merged]).await?;
            let mut apply = program::in_own_repository(process::git_without_filters(source).await?);
            apply.args(["apply", "--whitespace=nowarn"]);
            program::stdout(apply, &exact, GIT_TIMEOUT).await?;
        }
        Ok(ToolOutput::text("Merged."))
    }
}
