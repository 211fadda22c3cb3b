//! Runs the examples, which `cargo test` builds, against a scripted model.

use omp_testkit::{Project, Reply};
use serde_json::json;

fn example(name: &str) -> Project {
    let deps = std::env::current_exe().unwrap();
    Project::new(deps.parent().unwrap().with_file_name("examples").join(name))
}

#[test]
fn stream_prints_the_answer() {
    let project = example("stream");
    project.model.script([Reply::say("three bullets").chunk(2)]);
    assert_eq!(project.run(&["summarize"]).stdout, "three bullets\n");
    assert!(project.sessions().is_empty());
}

#[test]
fn custom_tool_is_offered_alone_and_called() {
    let project = example("custom_tool");
    project.model.script([Reply::call("ticket", json!({ "key": "T-7" })), Reply::say("Not yet.")]);
    assert_eq!(project.run(&[]).stdout, "Not yet.\n");
    assert_eq!(
        (project.model.last().tool_names(), project.model.last().results()),
        (vec!["ticket".into()], vec!["\"T-7\" is open.".into()])
    );
}
