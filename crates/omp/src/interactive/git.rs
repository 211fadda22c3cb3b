//! The state of the repository, for the status line.

use omp_core::{fs, process};
use std::path::Path;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(10);

/// The branch, or the start of the commit's id. Read from the files, since starting git would delay the first frame.
pub fn branch(cwd: &Path) -> Option<String> {
    let head = fs::read_text(&fs::git_folder(fs::repository_root(cwd)?).join("HEAD")).ok()??;
    Some(head.trim().strip_prefix("ref: refs/heads/").unwrap_or(omp_core::text::head(&head, 7)).to_owned())
}

/// How many paths differ from the last commit.
pub async fn changed_paths(cwd: &Path) -> Option<usize> {
    fs::repository_root(cwd)?;
    let mut git = process::git_without_filters(cwd).await.ok()?;
    git.args(["status", "--porcelain", "--ignore-submodules=dirty"]);
    let listed = process::output(git, &[], PATIENCE).await.ok()?.stdout;
    Some(listed.iter().filter(|&&byte| byte == b'\n').count())
}
