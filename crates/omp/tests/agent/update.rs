//! `omp update`, with the real cargo and a small repository in omp's place.

use crate::project;
use omp_testkit::Project;
use std::process::{Command, Output};

fn update(project: &Project) -> Output {
    let mut omp = Command::new(project.dir.join("root/bin/omp"));
    omp.arg("update").env("CARGO_HOME", project.dir.join("cargo")).output().unwrap()
}

#[test]
fn omp_updates_only_from_where_it_was_installed() {
    let project = project();
    project.write("source/Cargo.toml", "[package]\nname = 'omp'\nversion = '0.1.0'\nedition = '2024'\n[workspace]\n");
    project.write("source/Cargo.lock", "version = 4\n[[package]]\nname = \"omp\"\nversion = \"0.1.0\"\n");
    project.write("source/src/main.rs", "fn main() { print!(\"NEWER\") }");
    project.shell("cd source; git init -qb stable; git add -A; git -c user.name=a -c user.email=a@b commit -qm one");
    project.shell(&format!("mkdir -p root/bin; cp '{}' root/bin/omp", env!("CARGO_BIN_EXE_omp")));
    let refusal = || {
        let done = update(&project);
        assert!(!done.status.success());
        String::from_utf8(done.stderr).unwrap()
    };
    let record = |source: &str| {
        let package = format!("omp 0.1.0 ({source})");
        let install = serde_json::json!({"bins": ["omp"], "features": [], "all_features": false,
            "no_default_features": false, "profile": "release"});
        project.write("root/.crates.toml", format!("[v1]\n\"{package}\" = [\"omp\"]\n"));
        project.write("root/.crates2.json", serde_json::json!({"installs": {package: install}}).to_string());
    };
    assert!(refusal().contains("was not installed by `cargo install`"));
    record("registry+https://registry.invalid/index");
    assert!(refusal().contains("only from a git repository or a folder"));

    record(&format!("git+file://{}/source?branch=stable#{}", project.dir.display(), "0".repeat(40)));
    let done = update(&project);
    assert!(done.status.success(), "{done:?}");
    assert_eq!(project.shell("root/bin/omp"), "NEWER");
}
