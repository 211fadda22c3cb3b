use crate::{
    credentials::{login, with_oauth},
    rig::{Rig, Setup, custom},
};
use omp_ai::{Credential, Failure, http::reqwest::RequestBuilder};
use omp_testkit::Reply;
use serde_json::{Value, json};

struct Broker {
    host: Rig,
    url: String,
    token: String,
}

impl Broker {
    async fn start() -> Self {
        let (host, listener) = (with_oauth(json!({})), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (url, token) =
            (format!("http://{}", listener.local_addr().unwrap()), host.models.broker_token(false).unwrap());
        tokio::spawn(host.models.clone().serve_broker(listener, drop));
        Self { host, url, token }
    }

    fn client(&self, token: &str) -> Rig {
        let env = [("OMP_AUTH_BROKER_URL", &self.url[..]), ("OMP_AUTH_BROKER_TOKEN", token)];
        Setup { providers: json!({"mine": custom(Value::Null)}), env: &env, ..Setup::default() }.start()
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.host.models.client("test", &self.url).unwrap().get(format!("{}{path}", self.url)).bearer_auth(&self.token)
    }
}

#[tokio::test]
async fn the_broker_renews_for_its_clients_and_keeps_the_refresh_token() {
    let broker = Broker::start().await;
    let client = broker.client(&broker.token);
    client.models.store("mine", login("revoked", i64::MAX)).await.unwrap();
    client.server.script([Reply::status(401, "expired")]);
    assert_eq!(client.ask("mine/main").await.failure, None);
    assert_eq!(client.bearers(), ["revoked", "renewed"]);
    assert!(!broker.get("/v1/snapshot").send().await.unwrap().text().await.unwrap().contains("REFRESH-"));
    assert!(!client.config.paths.data.join("agent.db").exists() && client.server.requests_to("/token").is_empty());
    assert_eq!(client.models.log_out("mine").await.unwrap(), 1);
    assert!(broker.host.models.stored_locally().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_wrong_or_replaced_token_gets_nothing() {
    let broker = Broker::start().await;
    broker.host.models.store("mine", Credential::typed_key("vault-key")).await.unwrap();
    let stranger = broker.client("wrong");
    assert_eq!(stranger.ask("mine/main").await.failure, Some(Failure::Auth));
    assert!(
        stranger.models.store("mine", Credential::typed_key("planted")).await.is_err()
            && stranger.server.requests().is_empty()
    );
    broker.host.models.broker_token(true).unwrap();
    assert_eq!(broker.get("/v1/snapshot").send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn waiting_clients_hear_of_a_change() {
    let broker = Broker::start().await;
    let tag = broker.get("/v1/snapshot").send().await.unwrap().headers()["etag"].clone();
    assert_eq!(broker.get("/v1/snapshot?wait=1").header("if-none-match", &tag).send().await.unwrap().status(), 304);
    let mut stream = broker.get("/v1/snapshot/stream").send().await.unwrap();
    assert!(stream.chunk().await.unwrap().unwrap().starts_with(b"event: snapshot"));
    let polled = tokio::spawn(broker.get("/v1/snapshot?wait=30000").header("if-none-match", &tag).send());
    broker.host.restarted().store("mine", Credential::typed_key("new-key")).await.unwrap();
    assert!(polled.await.unwrap().unwrap().text().await.unwrap().contains("new-key"));
    assert!(String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap()).contains("new-key"));
}
