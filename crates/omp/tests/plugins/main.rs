//! Plugins, from the command that installs them to the request that shows them.

mod marketplaces;
mod packages;

use omp_testkit::Project;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const LINTER: &str = "linter@acme";

fn project() -> Project {
    let project = Project::new(env!("CARGO_BIN_EXE_omp"));
    project.model.otherwise(|_| omp_testkit::Reply::say("Done."));
    project
}

fn write_plugin(project: &Project, root: &Path, version: &str) {
    project.write(root.join("plugin.json"), json!({ "name": "linter", "version": version }).to_string());
    project.write(root.join("skills/lint/SKILL.md"), format!("---\ndescription: LINT({version})\n---\nPLAYBOOK\n"));
}

/// Writes the marketplace `acme`, whose plugin `linter` has that source, and returns its folder.
fn write_marketplace(project: &Project, version: &str, source: Value) -> PathBuf {
    let root = project.home.join("acme");
    let plugins = json!([{ "name": "linter", "description": "Checks style", "source": source }, { "name": "../up" }]);
    let catalog = json!({ "name": "acme", "owner": { "name": "Acme" }, "plugins": plugins });
    project.write(root.join(".claude-plugin/marketplace.json"), catalog.to_string());
    write_plugin(project, &root.join("linter"), version);
    root
}

/// Commits all that is in a folder, and returns the commit.
fn commit(project: &Project, dir: &Path) -> String {
    let script = format!("cd '{}'; git init -q; git add -A; git commit -qm next; git rev-parse HEAD", dir.display());
    project.shell(&script).trim().to_owned()
}

/// The version of the plugin's skill that a new session offers to the model.
fn active(project: &Project) -> Option<String> {
    project.run(&["-p", "go"]);
    Some(project.model.last().system().split_once("LINT(")?.1.split_once(')')?.0.to_owned())
}

/// What a command that must fail says.
fn refusal(project: &Project, args: &[&str]) -> String {
    let finished = project.try_run(args);
    assert_eq!(finished.code, Some(1), "{finished:?}");
    finished.stderr
}

fn stored_plugins(project: &Project) -> usize {
    project.home.join(".omp/plugins/cache/plugins").read_dir().map_or(0, Iterator::count)
}
