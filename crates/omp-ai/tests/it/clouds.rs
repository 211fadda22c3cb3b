//! Where each host wants a request, and how it wants to know who asks.

use crate::rig::{Rig, Setup, after};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use omp_testkit::Reply;
use serde_json::json;

fn at_server(provider: &str, env: &[(&str, &str)], files: &[(&str, &str)]) -> Rig {
    Setup { providers: json!({provider: {"baseUrl": "URL/"}}), env, files, ..Setup::default() }.start()
}

#[tokio::test]
async fn bedrock_is_signed_with_a_profiles_keys_and_region() {
    let files = [
        (".aws/config", "[default]\r\nregion = us-west-2\r\n[profile work]\r\nregion = eu-west-1\r\n"),
        (
            ".aws/credentials",
            "[work]\naws_access_key_id = AKID\naws_secret_access_key = test-secret\naws_session_token = TOKEN\n",
        ),
    ];
    let rig = at_server("amazon-bedrock", &[("AWS_PROFILE", "work")], &files);
    for (id, path, region) in [
        ("eu.anthropic.claude-haiku-4-5-20251001-v1:0", "eu.anthropic.claude-haiku-4-5-20251001-v1%3A0", "eu-west-1"),
        ("arn:aws:bedrock:ap-south-1:1:profile/x", "arn%3Aaws%3Abedrock%3Aap-south-1%3A1%3Aprofile%2Fx", "ap-south-1"),
    ] {
        assert_eq!(rig.ask(&format!("amazon-bedrock/{id}")).await.failure, None);
        let sent = rig.server.last();
        assert_eq!(
            (&sent.path, sent.header("x-amz-security-token")),
            (&format!("/model/{path}/converse-stream"), "TOKEN")
        );
        let scope = format!(
            "AWS4-HMAC-SHA256 Credential=AKID/{}/{region}/bedrock/aws4_request,",
            &sent.header("x-amz-date")[..8]
        );
        assert!(sent.header("authorization").starts_with(&scope), "{sent:?}");
        assert_eq!(sent.raw.contains("cachePoint"), id.contains("claude"));
    }
}

#[tokio::test]
async fn bedrock_takes_keys_from_a_process_or_says_what_to_set() {
    let config =
        "[default]\ncredential_process = echo '{\"AccessKeyId\": \"PRINTED\", \"SecretAccessKey\": \"test-secret\"}'";
    let rig = at_server("amazon-bedrock", &[("PATH", "/bin")], &[(".aws/config", config)]);
    rig.ask("amazon-bedrock/").await;
    assert!(rig.server.last().header("authorization").contains("Credential=PRINTED/"));
    assert!(
        at_server("amazon-bedrock", &[("PATH", "/nowhere")], &[])
            .error("amazon-bedrock/")
            .await
            .contains("AWS_ACCESS_KEY_ID")
    );
}

#[tokio::test]
async fn vertex_trades_a_service_accounts_signature_for_one_token() {
    let made = std::process::Command::new("openssl")
        .args(["genpkey", "-algorithm", "RSA"])
        .output()
        .expect("openssl is installed");
    let account = json!({
        "type": "service_account", "project_id": "proj", "client_email": "bot@proj", "token_uri": "URL/token",
        "private_key": String::from_utf8(made.stdout).unwrap(),
    });
    let env = [("GOOGLE_APPLICATION_CREDENTIALS", "~/account.json"), ("GOOGLE_CLOUD_LOCATION", "us-east5")];
    let rig = at_server("google-vertex", &env, &[("account.json", &account.to_string())]);
    rig.server.route("/token", |_| Reply::json(json!({"access_token": "granted", "expires_in": 3600})));
    let base = "/v1/projects/proj/locations/us-east5/publishers";
    rig.ask("google-vertex/gemini-2.5-pro").await;
    assert_eq!(rig.server.last().path, format!("{base}/google/models/gemini-2.5-pro:streamGenerateContent"));
    rig.ask("google-vertex/claude-opus-5@default").await;
    let sent = rig.server.last();
    assert_eq!(sent.path, format!("{base}/anthropic/models/claude-opus-5@default:streamRawPredict"));
    assert_eq!((sent.body.get("model"), &sent.body["anthropic_version"]), (None, &json!("vertex-2023-10-16")));
    assert_eq!(rig.bearers(), ["granted", "granted"]);
    let [exchange] = &rig.server.requests_to("/token")[..] else { panic!("one token serves both") };
    let claims = URL_SAFE_NO_PAD.decode(exchange.raw.split('.').nth(1).unwrap()).unwrap();
    assert!(String::from_utf8(claims).unwrap().contains(r#""iss":"bot@proj""#));
}

#[tokio::test]
async fn azure_gets_its_deployment_version_and_key_header() {
    let env = [
        ("AZURE_OPENAI_API_KEY", "key"),
        ("AZURE_OPENAI_BASE_URL", "URL/"),
        ("AZURE_OPENAI_DEPLOYMENT_NAME_MAP", "o3=x, gpt-5=prod"),
    ];
    let rig = Setup { env: &env, ..Setup::default() }.start();
    rig.ask("azure/gpt-5").await;
    let sent = rig.server.last();
    assert_eq!(
        (&sent.path[..], &sent.query[..], sent.header("api-key")),
        ("/openai/v1/responses", "api-version=v1", "key")
    );
    assert_eq!(sent.body["model"], "prod");
    let nowhere = Setup { env: &env[..1], ..Setup::default() }.start();
    assert!(nowhere.error("azure/gpt-5").await.contains("set AZURE_OPENAI_RESOURCE_NAME"));
}

#[tokio::test]
async fn chatgpt_is_told_the_account_and_our_own_name() {
    let claims = json!({"https://api.openai.com/auth": {"chatgpt_account_id": "workspace"}});
    let token = format!("h.{}.s", URL_SAFE_NO_PAD.encode(claims.to_string()));
    let rig = at_server("openai-codex", &[("OPENAI_CODEX_OAUTH_TOKEN", &token)], &[]);
    rig.ask("openai-codex/").await;
    let sent = rig.server.last();
    assert_eq!(
        (&sent.path[..], sent.header("chatgpt-account-id"), sent.header("originator")),
        ("/codex/responses", "workspace", "omp")
    );
    assert!(sent.header("user-agent").starts_with("omp/") && sent.body.get("max_output_tokens").is_none());
}

#[tokio::test]
async fn copilot_is_told_which_turns_the_user_started() {
    let rig = at_server("github-copilot", &[("COPILOT_GITHUB_TOKEN", "token")], &[]);
    rig.server.script([Reply::call("read", json!({}))]);
    let reply = rig.ask("github-copilot/gpt-5.5").await.message;
    rig.send(rig.request("github-copilot/claude-sonnet-5", after(&reply)).await).await;
    let sent: Vec<_> =
        rig.server.requests().iter().map(|sent| format!("{} {}", sent.path, sent.header("x-initiator"))).collect();
    assert_eq!(sent, ["/responses user", "/v1/messages agent"]);
    assert_eq!(rig.bearers(), ["token", "token"]);
}
