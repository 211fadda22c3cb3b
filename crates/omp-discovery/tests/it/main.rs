mod context;
mod parsing;
mod servers;
mod skills;
mod stream;
mod trust;

use omp_core::Config;
use omp_discovery::{Discovered, Options, Status};
use proptest::test_runner::{Config as Cases, RngSeed};
use std::path::PathBuf;

/// A home folder beside a repository. Paths that start with `~/` are in the first, all others in the second.
struct Setup {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Setup {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let setup = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        setup.write(".git/HEAD", "");
        for (path, text) in files {
            setup.write(path, text);
        }
        setup
    }

    fn path(&self, path: &str) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(rest) => self.root.join("home").join(rest),
            None => self.root.join("project").join(path),
        }
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn config(&self, cwd: &str) -> Config {
        Config::isolated(&self.root.join("home"), &omp_core::fs::normalize(&self.path(cwd)), &[]).unwrap()
    }

    fn load(&self) -> Discovered {
        Discovered::load(&self.config(""), &Options::default())
    }

    fn load_untrusted(&self) -> Discovered {
        let mut config = self.config("");
        config.trusted = false;
        Discovered::load(&config, &Options::default())
    }
}

fn statuses(found: &Discovered, id: &str) -> Vec<Status> {
    found.inventory.iter().filter(|item| item.id == id).map(|item| item.status.clone()).collect()
}

fn seeded() -> Cases {
    Cases { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Cases::default() }
}
