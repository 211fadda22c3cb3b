mod exactness;
mod repositories;
mod sparing;

use omp_undo::{History, Origin, Recording, Step};
use std::{
    collections::BTreeMap,
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

/// Each path's type and mode, and its bytes or target.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

struct Project {
    top: tempfile::TempDir,
    root: PathBuf,
    history: History,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        let project = Self { history: History::open(&top.path().join("store"), &root), top, root };
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    fn write(&self, path: &str, text: &str) {
        omp_core::fs::write_atomic(&self.root.join(path), text.as_bytes()).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    fn git(&self, arguments: &str) {
        let mut git = omp_core::process::git(&self.root);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-c", "user.name=t", "-c", "user.email=t@example.com"]);
        let output = git.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// Commits every file, dated back so that the index vouches for it.
    fn commit(&self) {
        for path in self.tree().keys().filter(|path| path.is_file() && !path.is_symlink()) {
            File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        }
        for arguments in ["init -q", "add -A", "commit -qm first --allow-empty"] {
            self.git(arguments);
        }
    }

    fn begin(&self) -> Recording {
        self.history.begin(Origin::default()).unwrap()
    }

    /// A prompt that runs one command.
    fn prompt(&self, command: impl FnOnce()) -> Step {
        let mut recording = self.begin();
        recording.before_command(&[]).unwrap();
        command();
        recording.finish().unwrap().expect("something changed")
    }

    fn tree(&self) -> Tree {
        tree(&self.root)
    }
}

fn tree(folder: &Path) -> Tree {
    let mut found = Tree::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(".git")) {
        let metadata = path.symlink_metadata().unwrap();
        let bytes = if metadata.is_dir() {
            found.extend(tree(&path));
            Vec::new()
        } else if metadata.is_symlink() {
            path.read_link().unwrap().into_os_string().into_encoded_bytes()
        } else {
            fs::read(&path).unwrap()
        };
        found.insert(path, (metadata.mode(), bytes));
    }
    found
}
