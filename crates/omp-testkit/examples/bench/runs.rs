//! Whole runs: short ones, long ones, and those with many subagents or skills.

use crate::measure::{Figures, answer_at_once, measured, median};
use omp_testkit::{Project, Reply};
use serde_json::json;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub fn one_shot(project: &Project) -> Figures {
    let (wall, memory) = answer_at_once(project, &[]);
    vec![
        ("one prompt, ms".into(), wall),
        ("one prompt, MB".into(), memory),
        ("first request, KB".into(), project.model.last().raw.len() as f64 / 1e3),
    ]
}

pub fn subagents(project: &Project, count: usize) -> Figures {
    project.configure(json!({ "async": { "enabled": false } }));
    project.shell("for n in 0 1 2 3 4; do seq 50 > n$n; done");
    let tasks: Vec<_> = (0..count)
        .map(|n| json!({ "name": format!("Child{n}"), "task": format!("Read the notes, job {n}.") }))
        .collect();
    let (wall, peaks) =
        measured(project, &[], move |request| match (request.user().contains("MAIN"), request.results().len()) {
            (true, 0) => (Reply::call("task", json!({ "context": "Notes.", "tasks": tasks })).chunk(1000), false),
            (false, read @ ..5) => (Reply::call("read", json!({ "path": format!("n{read}") })), false),
            (false, 5) => (Reply::call("yield", json!({ "data": "ok" })), false),
            (is_main, _) => (Reply::say("done"), is_main),
        });
    vec![(format!("{count} subagents, ms"), wall), (format!("{count} subagents, MB"), peaks[0])]
}

pub fn long_run(project: &Project) -> Figures {
    let turns = AtomicUsize::new(0);
    let (_, peaks) =
        measured(project, &["--model", "chat/tiny"], move |request| match request.tool_names().is_empty() {
            true => (Reply::say("notes"), false),
            false => match turns.fetch_add(1, Relaxed) {
                5000 => (Reply::say("done"), true),
                turn => (
                    Reply::call("write", json!({ "path": "f", "content": format!("turn {turn}\n").repeat(20) }))
                        .chunk(1000),
                    turn == 500,
                ),
            },
        });
    vec![("after 500 turns, MB".into(), peaks[0]), ("after 5,000 turns, MB".into(), peaks[1])]
}

pub fn skills(project: &Project) -> Figures {
    let start = || median((0..9).map(|_| answer_at_once(project, &[]).0));
    let (bare, page) = (start(), |n| {
        format!("---\ndescription: Use for the work of kind {n}, and nothing else.\n---\n{}", "A step.\n".repeat(300))
    });
    (0..500).for_each(|n| drop(project.write(format!(".omp/skills/s{n}/SKILL.md"), page(n))));
    (0..200).for_each(|n| drop(project.write(format!(".omp/rules/r{n}.md"), page(n))));
    vec![("500 skills and 200 rules add, ms".into(), start() - bare)]
}
