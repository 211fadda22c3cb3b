use crate::{command, project, recall, retain};
use omp_testkit::{Project, Reply};
use rusqlite::{Connection, params};
use serde_json::{Value, json};
use std::path::Path;

fn mnemopi() -> Project {
    project(json!({ "memory": { "backend": "mnemopi" } }))
}

/// A bank with those columns of Oh My Pi 18 that are read.
fn original_bank(project: &Project, name: &str, cwd: &Path, content: &str) {
    let file = project.write(project.agent.join(format!("memories/mnemopi/banks/{name}/mnemopi.db")), "");
    let connection = Connection::open(file).unwrap();
    let columns = "id, content, timestamp, metadata_json, valid_until, superseded_by";
    let tables =
        format!("CREATE TABLE working_memory ({columns}, embed_text); CREATE TABLE episodic_memory ({columns})");
    connection.execute_batch(&tables).unwrap();
    let insert = "INSERT INTO working_memory (id, content, metadata_json) VALUES (?1, ?2, ?3)";
    connection.execute(insert, params![name, content, json!({ "cwd": cwd }).to_string()]).unwrap();
}

#[test]
fn what_one_run_retains_the_next_is_told() {
    let project = mnemopi();
    project.results_of(&[], [retain("We deploy on Tuesday"), retain("Tabs are banned")]);
    project.run(&["-p", "when is \"deploying (NEAR* allowed?"]);
    let told = project.model.last().user();
    assert!(told.contains("We deploy on Tuesday") && !told.contains("Tabs"), "{told}");
    command(&project, "/memory clear yes");
    assert!(command(&project, "/memory").contains("Memories: 0"));
}

#[test]
fn this_projects_memories_are_imported_once_and_can_be_edited() {
    let project = mnemopi();
    original_bank(&project, "project-abc", &project.dir, "ours");
    original_bank(&project, "project-xyz", &project.home.join("project"), "theirs");
    let listed = command(&project, "/memory");
    assert!(listed.contains("- ours") && !listed.contains("theirs"), "{listed}");
    command(&project, "/memory edit project-abc reworded");
    assert!(command(&project, "/memory search reworded").contains("memory://project-abc"));
    command(&project, "/memory forget memory://project-abc");
    assert!(command(&project, "/memory").contains("Memories: 0"));
}

#[test]
fn embeddings_find_what_words_do_not_and_may_fail() {
    let project = mnemopi();
    let settings = json!({ "embeddingApiUrl": project.model.url(), "autoRecall": false, "autoRetain": false });
    project.configure(json!({ "memory": { "backend": "mnemopi" }, "mnemopi": settings }));
    project.model.route("/embeddings", |request| {
        let embed = |(index, text): (usize, &Value)| {
            let vector = if text.to_string().contains("Tabs") { [0.0, 1.0] } else { [1.0, 0.0] };
            json!({ "index": index, "embedding": vector })
        };
        let data: Vec<_> = request.body["input"].as_array().unwrap().iter().enumerate().map(embed).collect();
        Reply::json(json!({ "data": data }))
    });
    let results = project.results_of(&[], [retain("Deploy on Tuesday"), retain("Tabs are banned"), recall("release")]);
    assert!(results[2].contains("Tuesday") && !results[2].contains("Tabs"), "{results:?}");

    project.model.route("/embeddings", |_| Reply::status(500, "down"));
    assert!(project.results_of(&[], [recall("tabs")])[0].contains("Tabs are banned"));
}
