use crate::{TOKEN, project, recall, retain};
use omp_testkit::{PATIENCE, Project, Reply};
use serde_json::{Value, json};

fn hindsight(scoping: &str) -> Project {
    let project = project(json!({}));
    let server = json!({ "apiUrl": project.model.url(), "apiToken": "hs-token", "bankId": null, "scoping": scoping });
    project.configure(json!({ "memory": { "backend": "hindsight" }, "hindsight": server }));
    project
}

#[test]
fn each_scoping_has_its_bank_and_tags() {
    let scopings = [
        ("global", "omp", Value::Null),
        ("per-project", "omp-project", Value::Null),
        ("per-project-tagged", "omp", json!(["project:project"])),
    ];
    for (scoping, bank, tags) in scopings {
        let project = hindsight(scoping);
        let store = format!("/v1/default/banks/{bank}/memories");
        let search = format!("{store}/recall");
        project.model.route(&store, |_| Reply::json(json!({ "success": true })));
        project.model.route(&search, |_| Reply::json(json!({ "results": [{ "id": "1", "text": "known-fact" }] })));
        let results = project.results_of(&[], [retain(&format!("Push with {TOKEN}")), recall("push")]);
        assert!(results[1].contains("known-fact"), "{results:?}");
        let stored = project.model.requests_to(&store);
        assert_eq!(stored[0].header("authorization"), "Bearer hs-token");
        assert!(stored[0].raw.contains("Push with") && !stored[0].raw.contains(TOKEN));
        assert_eq!(stored[0].body["items"][0]["tags"], tags);
        assert_eq!(project.model.requests_to(&search)[0].body["tags"], tags);
        assert!(stored[1].raw.contains("User: go"), "the conversation is retained at exit");
    }
}

#[test]
fn a_session_that_is_not_saved_is_not_retained() {
    let project = hindsight("global");
    project.run(&["-p", "--no-session", "private"]);
    assert!(project.model.requests_to("/v1/default/banks/omp/memories").is_empty());
}

#[test]
fn a_silent_or_failing_server_does_not_stop_the_work() {
    let project = hindsight("global");
    project.model.route("/v1/default/banks/omp/memories/recall", |_| Reply::json(json!({})).wait(PATIENCE));
    project.model.route("/v1/default/banks/omp/memories", |_| Reply::status(500, "out-of-order"));
    let results = project.results_of(&[], [retain("a fact")]);
    assert!(results[0].contains("out-of-order"), "{results:?}");
}
