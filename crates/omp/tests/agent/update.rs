//! `omp update`, with the real cargo and a small repository in omp's place, and with a stand-in for Homebrew.

use crate::project;
use omp_testkit::Project;
use std::process::{Command, Output};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn update(project: &Project, flags: &[&str]) -> Output {
    let mut omp = Command::new(project.dir.join("root/bin/omp"));
    omp.env("OMP_RELEASE_URL", project.model.url());
    omp.arg("update").args(flags).env("CARGO_HOME", project.dir.join("cargo")).output().unwrap()
}

#[test]
fn omp_updates_only_from_where_it_was_installed() {
    let project = project();
    project.write("source/Cargo.toml", "[package]\nname = 'omp'\nversion = '0.1.0'\nedition = '2024'\n[workspace]\n");
    project.write("source/Cargo.lock", "version = 4\n[[package]]\nname = \"omp\"\nversion = \"0.1.0\"\n");
    project.write("source/src/main.rs", r#"fn main() { print!("NEWER {:?}", option_env!("OMP_RELEASE_URL")) }"#);
    project.shell("cd source; git init -qb stable; git add -A; git -c user.name=a -c user.email=a@b commit -qm one");
    project.shell(&format!("mkdir -p root/bin; cp '{}' root/bin/omp", env!("CARGO_BIN_EXE_omp")));
    let refusal = || {
        let done = update(&project, &[]);
        assert!(!done.status.success());
        String::from_utf8(done.stderr).unwrap()
    };
    let record = |version: &str, source: &str| {
        let package = format!("omp {version} ({source})");
        let install = serde_json::json!({"bins": ["omp"], "features": [], "all_features": false,
            "no_default_features": false, "profile": "release"});
        project.write("root/.crates.toml", format!("[v1]\n\"{package}\" = [\"omp\"]\n"));
        project.write("root/.crates2.json", serde_json::json!({"installs": {package: install}}).to_string());
    };
    assert!(refusal().contains("was not installed by `cargo install`"));
    record(VERSION, "registry+https://registry.invalid/index");
    assert!(refusal().contains("only from a git repository or a folder"));

    let source = |commit: &str| format!("git+file://{}/source?branch=stable#{commit}", project.dir.display());
    let check = || String::from_utf8(update(&project, &["--check"]).stdout).unwrap();
    record(VERSION, &source(project.shell("git -C source rev-parse HEAD").trim()));
    assert!(check().contains("is up to date"));
    record("99.0.0", &source(&"0".repeat(40)));
    assert!(refusal().contains("was not installed by `cargo install`"));
    record(VERSION, &source(&"0".repeat(40)));
    assert!(check().contains("is available; this is 000000000000."));
    let done = update(&project, &[]);
    assert!(done.status.success(), "{done:?}");
    assert_eq!(project.shell("root/bin/omp"), "NEWER None");
    assert_eq!(project.model.connections(), 0);
}

#[test]
fn homebrew_is_asked_for_the_formula_of_the_same_tap() {
    let project = project();
    project.write("brew/Cellar/omp/1/INSTALL_RECEIPT.json", r#"{"source": {"tap": "some/tap"}}"#);
    project.write("brew/bin/brew", "#!/bin/sh\necho brew $*\n");
    let said = project.shell(&format!(
        "cd brew; chmod +x bin/brew; mkdir Cellar/omp/1/bin; cp '{}' Cellar/omp/1/bin; ln -s ../Cellar/omp/1/bin/omp bin
         bin/omp update --stable; bin/omp update -c",
        env!("CARGO_BIN_EXE_omp")
    ));
    assert_eq!(said, "brew upgrade some/tap/omp\nbrew upgrade --dry-run some/tap/omp\n");
}

#[test]
fn the_flags_of_oh_my_pi_work_or_say_that_they_do_not() {
    let project = project();
    assert_eq!(project.run(&["update", "--plugins"]).stdout, project.run(&["plugin", "upgrade"]).stdout);
    assert!(project.try_run(&["update", "--canary"]).stderr.contains("not supported"));
}
