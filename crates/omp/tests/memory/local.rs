use crate::{TOKEN, command, project, recall, retain};
use omp_testkit::{Project, Reply, until};
use serde_json::json;
use std::path::PathBuf;

const MERGED: &str = "<memory>long-fact</memory><summary>short-fact</summary>\
                      <skill name=\"ship\">the-steps</skill><skill name=\"../out\">stray</skill>";

fn local() -> Project {
    project(json!({ "memory": { "backend": "local" }, "memories": { "minRolloutIdleHours": 0 } }))
}

fn root(project: &Project) -> PathBuf {
    let flat = project.dir.to_str().unwrap()[1..].replace('/', "-");
    project.agent.join("memories").join(format!("--{flat}--"))
}

#[test]
fn the_summary_is_told_once_and_never_in_the_system_prompt() {
    let project = local();
    project.write(root(&project).join("memory_summary.md"), "\u{feff}short-fact\r\n");
    project.write(root(&project).join("MEMORY.md"), "long-fact");
    project.run(&["-p", "first"]);
    project.run(&["-c", "-p", "second"]);
    let request = project.model.last();
    assert_eq!(request.user().matches("short-fact").count(), 1);
    assert!(!request.system().contains("short-fact") && !request.text().contains("long-fact"));
}

#[test]
fn urls_stay_inside_the_memory_folder() {
    let project = local();
    project.write(root(&project).join("MEMORY.md"), "long-fact");
    let urls = ["memory://root/MEMORY.md", "memory://root/../../config.yml"];
    let results = project.results_of(&[], urls.map(|url| Reply::call("read", json!({ "path": url }))));
    assert!(results[0].contains("long-fact") && results[1].contains("outside"), "{results:?}");
}

#[test]
fn a_lesson_is_stored_once_and_masked_even_with_masking_off() {
    let project = project(json!({ "memory": { "backend": "local" }, "secrets": { "enabled": false } }));
    let lesson = format!("Deploy with {TOKEN}");
    let results = project.results_of(&[], [retain(&lesson), retain(&lesson), recall("how do we deploy?")]);
    assert!(results[2].contains("Deploy with"), "{results:?}");
    let stored = project.read(root(&project).join("learned.md"));
    assert!(stored.lines().count() == 1 && !stored.contains(TOKEN), "{stored}");
}

#[test]
fn an_incomplete_merge_changes_nothing_and_its_notes_are_used_later() {
    let project = local();
    let root = root(&project);
    project.write(root.join("MEMORY.md"), "old-fact");
    project.run(&["-p", "we ship on tuesday"]);
    project.model.script([Reply::say("- the-note"), Reply::say("<memory>cut off")]);
    assert_ne!(project.try_run(&["-p", "/memory sync"]).code, Some(0));
    assert!(project.model.requests()[1].user().contains("we ship on tuesday"));
    assert_eq!(project.read(root.join("MEMORY.md")), "old-fact");

    project.model.script([Reply::say(MERGED)]);
    command(&project, "/memory sync");
    assert!(["the-note", "old-fact"].iter().all(|fact| project.model.last().user().contains(fact)));
    assert_eq!(project.read(root.join("MEMORY.md")), "long-fact\n");
    assert_eq!(project.read(root.join("skills/ship/SKILL.md")), "the-steps\n");
    assert!(!project.has(root.join("out")));

    command(&project, "/memory clear yes");
    command(&project, "/memory sync");
    assert_eq!(project.model.requests().len(), 4, "what was cleared is not learnt again");
    assert!(!project.has(root.join("MEMORY.md")));
}

#[test]
fn only_interactive_sessions_distil_in_the_background() {
    let project = local();
    project.run(&["-p", "one"]);
    project.run(&["-p", "two"]);
    assert_eq!(project.model.requests().len(), 2);
    project
        .model
        .otherwise(|request| Reply::say(if request.user().contains("<new-notes>") { MERGED } else { "- note" }));
    let mut omp = project.spawn(&["--mode", "rpc-ui"]);
    omp.send(json!({ "type": "prompt", "message": "three" }));
    let summary = root(&project).join("memory_summary.md");
    until("the summary", || project.has(&summary).then_some(()));
    assert_eq!(project.read(summary), "short-fact\n");
}
