//! `omp models`, `login`, `logout`, `token`, `auth-broker` and `/fast`, through the binary.

use omp_ai::{Credential, Models, Tokens};
use omp_core::Config;
use omp_testkit::{Project, Reply};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

/// A project in which the built-in `openai` is the scripted model, and has no key.
fn keyless() -> Project {
    let project = Project::new(env!("CARGO_BIN_EXE_omp"));
    let url = project.model.url();
    let openai = json!({"baseUrl": url, "oauth": {"clientId": "id", "tokenUrl": format!("{url}/token")}});
    project.write(project.agent.join("models.yml"), json!({"providers": {"openai": openai}}).to_string());
    project.configure(json!({"modelRoles": {}, "catalog": {"url": format!("{url}/api.json")}}));
    project
}

fn key_in_use(project: &Project) -> String {
    project.run(&["-p", "go"]);
    project.model.last().header("authorization").replace("Bearer ", "")
}

#[test]
fn a_piped_key_is_stored_used_printed_and_removed() {
    let project = keyless();
    assert_eq!(project.pipe_into(&["login", "openai"], b"").code, Some(1));
    let stored = project.pipe_into(&["login", "openai"], b"\xef\xbb\xbfthe-key\r\n");
    assert!(stored.code == Some(0) && !format!("{stored:?}").contains("the-key"), "{stored:?}");
    assert_eq!(
        (key_in_use(&project), project.run(&["token", "openai"]).stdout),
        ("the-key".to_owned(), "the-key\n".to_owned())
    );
    assert_eq!(project.run(&["token", "openai", "--list"]).stdout, "1  api_key\n");
    assert!(project.run(&["logout", "OpenAI"]).stdout.contains("1 credential removed"));
    assert!(project.try_run(&["token", "openai"]).stderr.contains("omp login openai"));
}

#[tokio::test]
async fn eight_processes_use_one_single_use_refresh_token_once() {
    let (project, used) = (keyless(), AtomicBool::new(false));
    let expired = Tokens { access: "old".to_owned(), refresh: "once".to_owned(), ..Tokens::default() };
    let models = Models::new(Arc::new(Config::isolated(&project.home, &project.dir, &[]).unwrap())).unwrap();
    models.store("openai", Credential::Oauth(expired)).await.unwrap();
    project.model.route("/token", move |_| match used.swap(true, Ordering::SeqCst) {
        false => Reply::json(json!({"access_token": "new", "refresh_token": "next", "expires_in": 3600}))
            .wait(Duration::from_millis(500)),
        true => Reply::json(json!({"error": "invalid_grant"})).with_status(400),
    });
    let racers: Vec<_> =
        (0..8).map(|_| project.command(&["token", "openai"]).stdout(Stdio::piped()).spawn().unwrap()).collect();
    for racer in racers {
        assert_eq!(racer.wait_with_output().unwrap().stdout, b"new\n");
    }
    assert_eq!(project.model.requests_to("/token").len(), 1);
}

#[test]
fn models_are_listed_found_and_refreshed() {
    let mut project = keyless();
    assert!(project.run(&["models"]).stderr.contains("omp login"));
    project.set_env("OPENAI_API_KEY", Some("key"));
    let listed = project.run(&["models"]).stdout;
    assert!(listed.contains("openai/gpt-5.5") && !listed.contains("claude"), "{listed}");
    let elsewhere = project.run(&["models", "find", "Haiku"]);
    assert!(elsewhere.stdout.contains("anthropic/claude-haiku-4-5") && elsewhere.stderr.contains("no credentials"));
    assert_eq!(project.try_run(&["models", "refresh"]).code, Some(1));
    project.model.route("/api.json", |_| {
        Reply::json(json!({"openai": {"models": {"brand-new": {"limit": {"context": 1234}}}}}))
    });
    project.run(&["models", "refresh"]);
    let found: Value = serde_json::from_str(&project.run(&["models", "brand", "--json"]).stdout).unwrap();
    assert_eq!(
        (&found["models"][0]["selector"], &found["models"][0]["contextWindow"]),
        (&json!("openai/brand-new"), &json!(1234))
    );
}

#[test]
fn fast_switches_the_priority_tier_on_and_off() {
    let mut project = keyless();
    project.set_env("OPENAI_API_KEY", Some("key"));
    project.run(&["-p", "one", "/fast", "two", "/fast status", "three", "/fast off", "four"]);
    let tiers: Vec<_> =
        project.model.requests().iter().map(|request| request.body["service_tier"] == "priority").collect();
    assert_eq!(tiers, [false, true, true, false]);
}

struct Broker(Child);

impl Drop for Broker {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn keys_move_to_a_broker_once_and_are_used_from_there() {
    let (host, mut client) = (keyless(), keyless());
    let mut broker =
        Broker(host.command(&["auth-broker", "serve", "--bind", "0"]).stdout(Stdio::piped()).spawn().unwrap());
    let greeting = BufReader::new(broker.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let url = greeting.split(' ').find(|word| word.starts_with("http://127.0.0.1:")).unwrap().trim_end_matches('.');
    client.pipe_into(&["login", "openai"], b"moved-key");
    client.set_env("OMP_AUTH_BROKER_URL", Some(url));
    client.set_env("OMP_AUTH_BROKER_TOKEN", Some(host.run(&["auth-broker", "token"]).stdout.trim()));
    assert_eq!(client.try_run(&["-p", "go"]).code, Some(1));
    for uploaded in ["Uploaded 1 credential.", "Uploaded 0 credentials."] {
        assert!(client.run(&["auth-broker", "migrate", "--from-local"]).stdout.contains(uploaded));
    }
    assert_eq!(key_in_use(&client), "moved-key");
    drop(broker);
    assert!(client.try_run(&["auth-broker", "status"]).stderr.contains(url));
}
