use crate::{credentials::with_oauth, rig::Rig};
use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use omp_ai::http::reqwest::Url;
use omp_core::{
    Ui,
    ui::{Input, Select, Selection},
};
use omp_testkit::Reply;
use parking_lot::Mutex;
use serde_json::json;
use std::{
    future::pending,
    sync::atomic::{AtomicBool, Ordering},
};

/// A person who signs in at the address that they are shown.
struct Person<'a> {
    rig: &'a Rig,
    does: Action,
    shown: Mutex<String>,
}

enum Action {
    FollowsRedirect,
    PastesAddress,
    Types(&'static str),
    Leaves,
}

fn parameter(url: &str, name: &str) -> Option<String> {
    Url::parse(url).ok()?.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

impl<'a> Person<'a> {
    fn new(rig: &'a Rig, does: Action) -> Self {
        Self { rig, does, shown: Mutex::default() }
    }

    fn page(&self, name: &str) -> Option<String> {
        parameter(self.shown.lock().lines().nth(1)?, name)
    }

    fn redirect(&self) -> String {
        let standard = || format!("{}?state={}", self.page("redirect_uri").unwrap(), self.page("state").unwrap());
        self.page("callback_url").unwrap_or_else(standard) + "&code=THE-CODE"
    }
}

#[async_trait]
impl Ui for Person<'_> {
    async fn select(&self, select: Select) -> Option<Selection> {
        *self.shown.lock() = select.title;
        pending().await
    }

    async fn input(&self, input: Input) -> Option<String> {
        *self.shown.lock() = input.title;
        match self.does {
            Action::FollowsRedirect => {
                let browser = self.rig.models.client("browser", &self.redirect()).unwrap();
                let forged = browser.get(self.redirect().replace("state=", "state=x").replace("THE-CODE", "FORGED"));
                assert_eq!(forged.send().await.unwrap().status(), 400);
                browser.get(self.redirect()).send().await.unwrap();
                pending().await
            }
            Action::PastesAddress => Some(self.redirect()),
            Action::Types(text) => Some(text.to_owned()),
            Action::Leaves => None,
        }
    }
}

#[tokio::test]
async fn a_browser_login_proves_its_challenge_by_callback_or_by_paste() {
    for action in [Action::FollowsRedirect, Action::PastesAddress] {
        let rig = with_oauth(json!({"authorizeUrl": "URL/authorize"}));
        rig.server.route("/token", |_| Reply::json(json!({"access_token": "granted"})));
        let person = Person::new(&rig, action);
        assert_eq!(rig.models.log_in("mine", &person, false).await.unwrap().unwrap(), "Logged in to mine.");
        let form = format!("http://form/?{}", rig.server.requests_to("/token")[0].raw);
        let digest = ring::digest::digest(&ring::digest::SHA256, parameter(&form, "code_verifier").unwrap().as_bytes());
        assert_eq!(
            (parameter(&form, "code").unwrap(), person.page("code_challenge").unwrap()),
            ("THE-CODE".to_owned(), URL_SAFE_NO_PAD.encode(digest))
        );
        assert_eq!(rig.restarted().token("mine").await.unwrap(), "granted");
    }
}

#[tokio::test]
async fn openrouters_kind_of_login_ends_in_a_key() {
    let rig = with_oauth(json!({"authorizeUrl": "URL/auth", "issuesKey": true}));
    rig.server.route("/token", |request| {
        Reply::json(json!({"key": format!("key-for-{}", request.body["code"].as_str().unwrap())}))
    });
    rig.models.log_in("mine", &Person::new(&rig, Action::FollowsRedirect), false).await.unwrap();
    assert_eq!(rig.models.token("mine").await.unwrap(), "key-for-THE-CODE");
}

#[tokio::test]
async fn a_device_login_shows_its_code_and_waits_for_the_grant() {
    let (rig, asked) = (with_oauth(json!({"deviceUrl": "URL/device"})), AtomicBool::new(false));
    rig.server.route("/device", |_| Reply::json(json!({"device_code": "d", "user_code": "ABCD-1234", "verification_uri": "http://page.invalid", "interval": 1})));
    rig.server.route("/token", move |_| match asked.swap(true, Ordering::Relaxed) {
        false => Reply::json(json!({"error": "authorization_pending"})),
        true => Reply::json(json!({"access_token": "granted"})),
    });
    let person = Person::new(&rig, Action::Leaves);
    rig.models.log_in("mine", &person, false).await.unwrap();
    assert!(person.shown.lock().contains("ABCD-1234"));
    assert_eq!(rig.models.token("mine").await.unwrap(), "granted");
}

#[tokio::test]
async fn only_a_real_key_is_stored() {
    let rig = with_oauth(json!({"authorizeUrl": "URL/authorize"}));
    assert_eq!(rig.models.log_in("mine", &Person::new(&rig, Action::Leaves), false).await.unwrap(), None);
    for bad in ["", "two words", "sk-ant-oat01-subscription"] {
        assert!(rig.models.log_in("anthropic", &Person::new(&rig, Action::Types(bad)), false).await.is_err());
    }
    assert!(rig.models.stored().await.unwrap().is_empty());
    rig.models.log_in("Anthropic", &Person::new(&rig, Action::Types(" \"sk-key\"\r\n")), false).await.unwrap();
    assert_eq!(rig.models.token("anthropic").await.unwrap(), "sk-key");
}
