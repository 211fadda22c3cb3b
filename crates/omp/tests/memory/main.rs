//! Memory, through the binary.

mod hindsight;
mod local;
mod mnemopi;

use omp_testkit::{Project, Reply};
use serde_json::{Value, json};

const TOKEN: &str = "ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";

fn project(settings: Value) -> Project {
    let project = Project::new(env!("CARGO_BIN_EXE_omp"));
    project.configure(settings);
    project
}

fn retain(content: &str) -> Reply {
    Reply::call("retain", json!({ "items": [{ "content": content }] }))
}

fn recall(query: &str) -> Reply {
    Reply::call("recall", json!({ "query": query }))
}

/// What a slash command prints.
fn command(project: &Project, line: &str) -> String {
    project.run(&["-p", line]).stdout
}

#[test]
fn memory_is_off_by_default() {
    let project = project(json!({}));
    assert!(command(&project, "/memory").contains("memory.backend"));
    project.run(&["-p", "hello"]);
    assert!(!project.model.last().raw.contains("Store lasting facts"));
    assert!(!project.has(project.agent.join("memories")));
}
