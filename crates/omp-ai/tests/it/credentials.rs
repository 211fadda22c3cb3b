use crate::rig::{Rig, Setup, custom};
use omp_ai::{Credential, Failure, Tokens};
use omp_testkit::Reply;
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;

pub fn login(access: &str, expires: i64) -> Credential {
    Credential::Oauth(Tokens {
        access: access.to_owned(),
        refresh: "REFRESH-0".to_owned(),
        expires,
        ..Tokens::default()
    })
}

/// A provider whose token endpoint honours `REFRESH-0` alone.
pub fn with_oauth(mut oauth: Value) -> Rig {
    let mut provider = custom(Value::Null);
    (oauth["clientId"], oauth["tokenUrl"]) = (json!("our-id"), json!("URL/token"));
    provider["oauth"] = oauth;
    let rig = Setup { providers: json!({"mine": provider}), ..Setup::default() }.start();
    rig.server.route("/token", |request| match request.raw.contains("refresh_token=REFRESH-0") {
        true => Reply::json(json!({"access_token": "renewed", "refresh_token": "REFRESH-1", "expires_in": 3600})),
        false => Reply::json(json!({"error": "invalid_grant"})).with_status(400),
    });
    rig
}

#[tokio::test]
async fn credentials_are_tried_in_order_and_the_store_is_private() {
    let rig = Setup {
        providers: json!({"openai": {"baseUrl": "URL/v1"}}),
        env: &[("OPENAI_API_KEY", "variable")],
        ..Setup::default()
    }
    .start();
    let database = rig.config.paths.data.join("agent.db");
    rig.ask("openai/gpt-5").await;
    assert!(!database.exists());
    let uploaded = Credential::ApiKey { key: "uploaded".to_owned(), source: None };
    for credential in
        [uploaded, Credential::typed_key("typed"), Credential::typed_key("typed"), login("oauth", i64::MAX)]
    {
        rig.models.store("openai", credential).await.unwrap();
        rig.ask("openai/gpt-5").await;
    }
    assert_eq!(rig.models.log_out("openai").await.unwrap(), 3);
    rig.ask("openai/gpt-5").await;
    rig.models.set_api_key("openai", "flag");
    rig.ask("openai/gpt-5").await;
    assert_eq!(rig.bearers(), ["variable", "variable", "typed", "typed", "oauth", "variable", "flag"]);
    assert_eq!(database.metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[tokio::test]
async fn a_spent_stored_key_rests_in_other_processes_too() {
    let rig = with_oauth(json!({}));
    for key in ["first", "second"] {
        rig.models.store("mine", Credential::typed_key(key)).await.unwrap();
    }
    rig.server.script([Reply::status(429, "usage limit reached")]);
    assert_eq!(rig.ask("mine/main").await.failure, None);
    assert_eq!(rig.restarted().token("mine").await.unwrap(), "second");
}

#[tokio::test]
async fn a_refused_login_is_renewed_once_and_never_deleted() {
    let rig = with_oauth(json!({}));
    rig.models.store("mine", login("revoked", i64::MAX)).await.unwrap();
    rig.server.script([Reply::status(401, "expired")]);
    assert_eq!(rig.ask("mine/main").await.failure, None);
    rig.server.otherwise(|_| Reply::status(401, "expired"));
    assert_eq!(rig.ask("mine/main").await.failure, Some(Failure::Auth));
    assert_eq!(rig.bearers(), ["revoked", "renewed", "renewed"]);
    assert_eq!(rig.restarted().stored().await.unwrap()[0].credential.tokens().unwrap().refresh, "REFRESH-1");
}

#[tokio::test]
async fn a_key_command_runs_again_only_after_a_refusal() {
    let rig = Setup { providers: json!({"mine": custom(Value::Null)}), ..Setup::default() }.start();
    let command = format!("!echo x >> {0}; echo key-$(grep -c x {0})", rig.home.path().join("runs").display());
    rig.models.register_provider("mine", json!({"apiKey": command})).unwrap();
    rig.server.script([Reply::say("fine"), Reply::status(401, "expired")]);
    assert_eq!((rig.ask("mine/main").await.failure, rig.ask("mine/main").await.failure), (None, None));
    assert_eq!(rig.bearers(), ["key-1", "key-1", "key-2"]);
}

#[tokio::test]
async fn a_subscription_that_needs_a_disguise_is_never_sent() {
    let rig = Setup { providers: json!({"anthropic": {"baseUrl": "URL/"}}), ..Setup::default() }.start();
    rig.models.store("anthropic", login("sk-ant-oat01-x", i64::MAX)).await.unwrap();
    let errors =
        [rig.error("anthropic/claude-opus-5").await, rig.models.default_model().await.unwrap_err().to_string()];
    assert!(
        errors.iter().all(|error| error.contains("poses as Claude Code") && error.contains("API key")),
        "{errors:?}"
    );
    assert!(rig.server.requests().is_empty());
    rig.models.store("anthropic", Credential::typed_key("real-key")).await.unwrap();
    rig.ask("anthropic/claude-opus-5").await;
    assert_eq!(rig.server.last().header("x-api-key"), "real-key");
    assert!(rig.config.take_warnings().concat().contains("Claude Code"));
}

#[tokio::test]
async fn a_broken_store_is_reported_and_left_alone() {
    let rig = Setup {
        providers: json!({"mine": custom(json!("key"))}),
        files: &[(".omp/agent/agent.db", "not a database at all")],
        ..Setup::default()
    }
    .start();
    assert!(format!("{:#}", rig.models.token("openai").await.unwrap_err()).contains("agent.db"));
    assert_eq!(rig.ask("mine/main").await.failure, None);
    assert_eq!(std::fs::read(rig.config.paths.data.join("agent.db")).unwrap(), b"not a database at all");
}
