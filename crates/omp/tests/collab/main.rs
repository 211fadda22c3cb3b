//! `/collab` and `omp join`, with the host in RPC mode.

mod guest;
mod links;
mod steering;

use guest::Link;
use omp_testkit::{Pipe, Project};
use serde_json::json;

fn project() -> Project {
    Project::new(env!("CARGO_BIN_EXE_omp"))
}

fn start(project: &Project) -> Pipe {
    project.spawn(&["--mode", "rpc"])
}

fn submit(host: &mut Pipe, text: &str) {
    host.send(json!({ "type": "prompt", "message": text }));
}

fn command(host: &mut Pipe, text: &str) -> String {
    submit(host, text);
    host.expect_type("command_output")["text"].as_str().unwrap().to_owned()
}

fn share(host: &mut Pipe, text: &str) -> Link {
    Link::within(&command(host, text))
}

fn converse(host: &mut Pipe, text: &str) {
    submit(host, text);
    host.expect_type("agent_end");
}
