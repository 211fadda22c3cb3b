//! The agent through its command line: a scripted model in; requests, files and output out.

mod command_line;
mod compaction;
mod customization;
mod faults;
mod modes;
mod rpc;
mod safety;
mod sessions;
mod subagents;
mod undo;
mod update;

use omp_testkit::{Project, Reply, Request};
use serde_json::{Value, json};

fn project() -> Project {
    Project::new(env!("CARGO_BIN_EXE_omp"))
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

fn read(path: &str) -> Reply {
    Reply::call("read", json!({ "path": path }))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({ "path": path, "content": content }))
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_in_order(text: &str, marks: &[&str]) {
    marks
        .iter()
        .fold(text, |rest, mark| rest.split_once(mark).unwrap_or_else(|| panic!("no {mark} in order in: {text}")).1);
}

/// Providers refuse a conversation in which a call is not followed by its one result.
#[track_caller]
fn assert_paired(request: &Request) {
    let mut open = Vec::new();
    for message in request.messages() {
        if message["role"] == "tool" {
            assert_eq!(message["tool_call_id"], open.remove(0));
        } else {
            assert_eq!(open, Vec::<Value>::new());
            open = message["tool_calls"].as_array().into_iter().flatten().map(|call| call["id"].clone()).collect();
        }
    }
    assert_eq!(open, Vec::<Value>::new());
}
