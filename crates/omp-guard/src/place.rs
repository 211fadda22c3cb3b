//! Where a command runs, and what the paths around it are to the user.

use omp_core::fs::real_path;
use std::path::{Path, PathBuf};

/// Stands for a path that `mktemp` makes.
pub(crate) const FRESH_TEMP_PATH: &str = "/tmp/tmp.XXXXXXXXXX";

/// Where a command would run.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub cwd: &'a Path,
    pub home: &'a Path,
    /// The workspace folders, whose changes undo takes back.
    pub roots: &'a [PathBuf],
    /// Looks up a variable of the command's environment.
    pub env: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Area {
    /// The home folder or one that holds it.
    Home,
    /// A workspace folder itself or one that holds it.
    WorkspaceRoot,
    Workspace,
    Scratch,
    Outside,
}

impl Place<'_> {
    /// `path` must have its links resolved.
    pub(crate) fn area(&self, path: &Path) -> Area {
        let home = real_path(self.home);
        let roots: Vec<_> = self.roots.iter().map(|root| real_path(root)).collect();
        // A folder that holds the home folder does not make the user's files fair game.
        let holds = |folder: &Path| path.starts_with(folder) && !(home.starts_with(folder) && path.starts_with(&home));
        let temporary = || temporary_folders((self.env)("TMPDIR").map(PathBuf::from));
        if home.starts_with(path) || self.home.starts_with(path) {
            Area::Home
        } else if roots.iter().chain(self.roots).any(|root| root.starts_with(path)) {
            Area::WorkspaceRoot
        } else if roots.iter().any(|root| root.parent().is_some() && holds(root)) {
            Area::Workspace
        } else if temporary().iter().any(|folder| folder != path && holds(folder)) {
            Area::Scratch
        } else {
            Area::Outside
        }
    }
}

pub(crate) fn temporary_folders(configured: Option<PathBuf>) -> Vec<PathBuf> {
    let configured = configured.filter(|folder| folder.is_absolute() && folder.parent().is_some());
    let usual = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
    usual.into_iter().chain(configured).map(|folder| real_path(&folder)).collect()
}

pub(crate) fn is_harmless_device(path: &str) -> bool {
    matches!(path, "/dev/null" | "/dev/zero" | "/dev/stdout" | "/dev/stderr" | "/dev/tty" | "/dev/fd/1" | "/dev/fd/2")
}

pub(crate) fn is_disk(path: &Path) -> bool {
    const KINDS: [&str; 13] =
        ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "loop", "nbd", "mapper", "disk", "rdisk"];
    let device = path.to_str().and_then(|path| path.strip_prefix("/dev/"));
    device.is_some_and(|device| KINDS.iter().any(|kind| device.starts_with(kind)))
}
