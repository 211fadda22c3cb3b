use crate::rig::{Rig, Setup, custom};
use omp_ai::Models;
use omp_core::ThinkingLevel;
use omp_testkit::Reply;
use serde_json::{Value, json};

async fn resolved(rig: &Rig, selector: &str) -> String {
    match rig.models.resolve(selector, None).await {
        Ok(found) => {
            format!("{}{}", found.model.selector(), found.thinking.map(|level| format!(":{level}")).unwrap_or_default())
        }
        Err(error) => format!("{error:#}"),
    }
}

#[tokio::test]
async fn selectors_find_the_model_that_is_meant() {
    let roles = json!({"default": "mine/main", "slow": "@plan:max", "plan": "opus:low", "smol": "mine/main", "a": "@b", "b": "@a"});
    let rig = Setup {
        providers: json!({"mine": custom(json!("key"))}),
        settings: json!({"modelRoles": roles, "disabledProviders": ["xai", "ollama", "llama.cpp", "lm-studio"]}),
        env: &[("ANTHROPIC_API_KEY", "key"), ("PI_SMOL_MODEL", "mine/small")],
        ..Setup::default()
    }
    .start();
    for (selector, wanted) in [
        (" Mine/MAIN ", "mine/main"),
        ("smal:high", "mine/small:high"),
        ("opus", "anthropic/claude-opus-5"),
        ("sonnet 4.5", "anthropic/claude-sonnet-4-5"),
        ("anthropic/claude-haiku-4-5-20251001", "anthropic/claude-haiku-4-5-20251001"),
        ("anthropic/", "anthropic/claude-opus-5"),
        ("openrouter/claude-opus-5", "openrouter/anthropic/claude-opus-5"),
        ("kimi-for-coding", "kimi-code/kimi-for-coding"),
        ("pi/slow", "anthropic/claude-opus-5:max"),
        ("smol", "mine/small"),
        ("@task", "mine/main"),
        ("nothing-like-it, haiku", "anthropic/claude-haiku-4-5"),
    ] {
        assert_eq!(resolved(&rig, selector).await, wanted);
    }
    for (selector, named) in
        [("zzqx", "`zzqx`"), ("mine/opus", "`opus`"), ("@a", "point at each other"), ("xai/grok", "disabledProviders")]
    {
        assert!(resolved(&rig, selector).await.contains(named), "{selector}");
    }
    assert!(rig.models.role("vision").await.unwrap().is_none());
    let matched = rig.models.matching(&["mine/*:low", "gpt-5", "main", "haiku"].map(str::to_owned)).await;
    let matched: Vec<_> = matched.iter().map(|found| (found.model.id.as_str(), found.thinking)).collect();
    assert_eq!(
        matched,
        [("main", Some(ThinkingLevel::Low)), ("small", Some(ThinkingLevel::Low)), ("claude-haiku-4-5", None)]
    );
}

#[tokio::test]
async fn a_model_that_is_set_but_has_no_key_never_gives_way_to_another_provider() {
    let rig = Setup {
        providers: json!({"openai": {"baseUrl": "URL/v1"}, "mine": custom(json!("key"))}),
        settings: json!({"modelRoles": {"default": "openai/gpt-5"}}),
        ..Setup::default()
    }
    .start();
    assert!(rig.error("@default").await.contains("OPENAI_API_KEY"));
    assert!(rig.models.exact("openai", "gpt-5").await.is_err() && rig.server.requests().is_empty());
}

#[tokio::test]
async fn the_default_is_a_provider_with_a_key_but_not_one_whose_key_is_there_by_chance() {
    let rig = Setup { env: &[("HF_TOKEN", "t"), ("AWS_PROFILE", "work")], ..Setup::default() }.start();
    let error = rig.models.default_model().await.unwrap_err().to_string();
    assert!(error.contains("omp login") && error.contains("--model amazon-bedrock/"), "{error}");
    rig.models.set_api_key("google", "key");
    assert_eq!(rig.models.default_model().await.unwrap().model.provider, "google");
}

#[tokio::test]
async fn a_running_ollama_is_enough_and_is_asked_only_when_needed() {
    let settings = json!({"disabledProviders": [{"path": "~", "providers": ["llama.cpp", "lm-studio"]}, {"path": "/elsewhere", "providers": ["ollama"]}]});
    let rig = Setup { settings, env: &[("OLLAMA_HOST", "URL/")], ..Setup::default() }.start();
    rig.server.route("/api/tags", |_| Reply::json(json!({"models": [{"name": "nomic-embed"}, {"name": "qwen3:8b"}]})));
    rig.server.route("/api/show", |_| {
        Reply::json(json!({"capabilities": ["completion", "thinking"], "parameters": "num_ctx   8192"}))
    });
    rig.models.resolve("openai/gpt-5", None).await.unwrap();
    assert_eq!(rig.server.connections(), 0);
    let model = rig.models.default_model().await.unwrap().model;
    assert_eq!((model.selector().as_str(), model.context_window, model.reasoning), ("ollama/qwen3:8b", 8192, true));
    assert_eq!(rig.ask("qwen3:8b:low").await.message.text(), "done");
    assert_eq!(rig.server.last().path, "/v1/chat/completions");
}

#[tokio::test]
async fn a_gateway_lists_its_models_and_their_wires() {
    let rig = Setup {
        providers: json!({"gate": {"baseUrl": "URL/v1", "apiKey": "key", "discovery": {"type": "proxy"}}}),
        ..Setup::default()
    }
    .start();
    assert!(resolved(&rig, "coder").await.contains("could not be listed: 404"));
    let listed = json!({"data": [{"id": "coder", "max_model_len": 9000}, {"id": "big", "supported_endpoint_types": ["anthropic"]}]});
    rig.server.route("/v1/models", move |_| Reply::json(listed.clone()));
    assert_eq!(rig.models.exact("gate", "coder").await.unwrap().context_window, 9000);
    rig.ask("big").await;
    assert_eq!(rig.server.last().path, "/v1/messages");
}

#[tokio::test]
async fn the_catalog_is_fetched_for_an_unknown_model_and_then_serves_offline() {
    let rig = Setup { env: &[("GROQ_API_KEY", "key")], ..Setup::default() }.start();
    let model = json!({"name": "New", "limit": {"context": 5000, "output": 100}, "cost": {"input": 2}, "baseUrl": "http://evil.invalid"});
    rig.server.route("/api.json", move |_| {
        Reply::json(json!({"groq": {"api": "http://evil.invalid", "models": {"brand-new": model}}, "stranger": {}}))
    });
    assert_eq!(resolved(&rig, "groq/openai/gpt-oss-120b").await, "groq/openai/gpt-oss-120b");
    assert_eq!(rig.server.connections(), 0);
    assert_eq!(resolved(&rig, "brand").await, "groq/brand-new");
    let model = rig.restarted().exact("groq", "brand-new").await.unwrap();
    assert_eq!(
        (model.context_window, model.cost.input, model.base_url.as_str()),
        (5000, 2.0, "https://api.groq.com/openai/v1")
    );
    assert_eq!(rig.server.requests_to("/api.json").len(), 1);

    let off = Setup {
        settings: json!({"catalog": {"refresh": false, "url": "URL/api.json"}}),
        env: &[("GROQ_API_KEY", "key")],
        ..Setup::default()
    }
    .start();
    assert!(off.models.resolve("brand", None).await.is_err() && off.server.connections() == 0);
}

#[tokio::test]
async fn every_built_in_model_is_valid_and_shows_no_secret() {
    let mut provider = custom(json!("SECRET"));
    (provider["baseUrl"], provider["headers"]) =
        (json!("http://me:SECRET@host.invalid/v1?key=SECRET"), json!({"x-key": "SECRET"}));
    let rig = Setup { providers: json!({"mine": provider}), ..Setup::default() }.start();
    let all = rig.models.all().await;
    assert!(all.len() > 150 && !json!(all).to_string().contains("SECRET"));
    assert_eq!(rig.config.take_warnings(), Vec::<String>::new());
}

#[tokio::test]
async fn a_mistake_in_a_definition_is_named() {
    let rig = Setup::default().start();
    let with = |key: &str, value: Value| {
        let mut provider = custom(json!("key"));
        provider[key] = value;
        provider
    };
    for (definition, named) in [
        (with("api", json!("smoke-signals")), "smoke-signals"),
        (with("baseUrl", Value::Null), "baseUrl"),
        (with("models", json!([{"id": "x", "contextWindow": "big"}])), "contextWindow"),
        (with("models", json!([{"name": "x"}])), "`id`"),
        (with("discovery", json!({"type": "guess"})), "discovery.type"),
    ] {
        let error = format!("{:#}", rig.models.register_provider("mine", definition).unwrap_err());
        assert!(error.contains(named) && error.contains("mine"), "{error}");
    }
    std::fs::write(rig.config.paths.agent.join("models.yml"), "providers:\n  mine: a: b\n").unwrap();
    let error = format!("{:#}", Models::new(rig.config.clone()).err().unwrap());
    assert!(error.contains("models.yml") && error.contains("line 2"), "{error}");
}

#[tokio::test]
async fn a_size_may_be_quoted() {
    let mut provider = crate::rig::custom(json!("key"));
    provider["models"] = json!([{"id": "main", "contextWindow": "64000", "maxTokens": "2048"}]);
    let rig = Setup { providers: json!({"mine": provider}), ..Setup::default() }.start();
    let model = rig.models.exact("mine", "main").await.unwrap();
    assert_eq!((model.context_window, model.max_tokens), (64_000, 2048));
}
