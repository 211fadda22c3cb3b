use crate::rig::{Rig, Setup, Watcher, custom};
use omp_ai::{Failure, Progress};
use omp_core::StopReason;
use omp_testkit::Reply;
use serde_json::json;
use std::time::Duration;

#[tokio::test]
async fn only_passing_faults_are_retried_and_only_so_often() {
    let in_stream = |kind| Reply::events([json!({"type": "error", "error": {"type": kind, "message": "WHY"}})]);
    for (reply, requests, failure) in [
        (Reply::status(529, "WHY"), 3, Failure::Other),
        (in_stream("overloaded_error"), 3, Failure::Other),
        (in_stream("invalid_request_error"), 1, Failure::Other),
        (Reply::status(400, "WHY"), 1, Failure::Other),
        (Reply::status(401, "WHY"), 1, Failure::Auth),
        (Reply::status(429, "WHY: insufficient_quota"), 1, Failure::Other),
        (Reply::status(429, "WHY").header("retry-after", "9000"), 1, Failure::Other),
        (Reply::status(307, "WHY").header("location", "/elsewhere/messages"), 1, Failure::Other),
        (Reply::raw(["<html>WHY"]), 1, Failure::Other),
    ] {
        let (rig, label) = (Rig::new(), format!("{reply:?}"));
        rig.server.otherwise(move |_| reply.clone());
        let reply = rig.ask("anthropic/claude-opus-5").await;
        assert_eq!(
            (rig.server.requests().len(), reply.failure, reply.message.stop_reason),
            (requests, Some(failure), StopReason::Error),
            "{label}"
        );
        assert!(reply.message.error_message.unwrap().contains("WHY"), "{label}");
    }
}

#[tokio::test]
async fn the_wait_that_a_provider_asks_for_is_announced_and_can_be_cancelled() {
    let rig = Rig::new();
    rig.server.script([Reply::status(429, "slow down").header("retry-after", "120")]);
    let watcher =
        Watcher { cancel_on: Some(|progress| matches!(progress, Progress::Retrying { .. })), ..Watcher::default() };
    let (reply, watcher) = rig.watch("chat/main", watcher).await;
    assert!(
        matches!(&watcher.seen[..], [Progress::Retrying { delay, error, .. }] if *delay == Duration::from_secs(120) && error.contains("slow down"))
    );
    assert_eq!((reply.message.stop_reason, reply.failure), (StopReason::Aborted, None));
}

#[tokio::test]
async fn a_stalled_stream_is_given_up_and_retried() {
    let rig = Rig::with(json!({"providers": {"streamIdleTimeoutSeconds": 0.2}}));
    rig.server.script([Reply::say("STUCK").stall_after("STUCK")]).otherwise(|_| Reply::say("whole"));
    let (reply, watcher) = rig.watch("chat/main", Watcher::default()).await;
    assert_eq!(reply.message.text(), "whole");
    assert!(
        watcher
            .seen
            .iter()
            .any(|progress| matches!(progress, Progress::Retrying { error, .. } if error.contains("stalled")))
    );
}

#[tokio::test]
async fn the_most_specific_fallback_chain_takes_over() {
    let chains = json!({
        "default": ["no-such-model", "groq/gpt-oss-120b", "chat/main", "anthropic/claude-opus-5:low"],
        "smol": ["openai/gpt-5"],
        "azure/*": ["openai/*"],
    });
    for (model, default, wanted) in [
        ("chat/main", "chat/main", "claude-opus-5"),
        ("chat/main", "openai/gpt-5", "gpt-5"),
        ("azure/gpt-5.4", "chat/main", "gpt-5.4"),
    ] {
        let rig = Rig::with(
            json!({"retry": {"baseDelayMs": 1, "maxRetries": 1, "fallbackChains": chains}, "modelRoles": {"default": default, "smol": model}}),
        );
        rig.server.script([Reply::status(500, "down"), Reply::status(500, "down")]);
        let reply = rig.ask(model).await;
        assert_eq!((reply.message.model.as_str(), reply.failure, rig.server.requests().len()), (wanted, None, 3));
    }
}

#[tokio::test]
async fn a_spent_key_gives_way_to_the_next_and_stays_behind_it() {
    let rig = Setup { providers: json!({"mine": custom(json!(["first", "second"]))}), ..Setup::default() }.start();
    rig.server.script([Reply::status(429, "insufficient_quota")]);
    assert_eq!((rig.ask("mine/main").await.failure, rig.ask("mine/main").await.failure), (None, None));
    rig.server.otherwise(|_| Reply::status(402, "no credit"));
    assert!(rig.error("mine/main").await.contains("no credit"));
    assert_eq!(rig.bearers(), ["first", "second", "second", "second"]);
}

#[tokio::test]
async fn requests_go_through_the_proxy_that_is_set() {
    let mut provider = custom(json!("key"));
    provider["baseUrl"] = json!("http://models.invalid/v1");
    let rig =
        Setup { providers: json!({"mine": provider}), env: &[("http_proxy", "URL/")], ..Setup::default() }.start();
    assert_eq!(rig.ask("mine/main").await.message.text(), "done");
    assert_eq!(rig.server.last().path, "http://models.invalid/v1/chat/completions");
}

#[tokio::test]
async fn a_stream_that_only_opens_or_only_keeps_alive_is_given_up() {
    let opening = format!("data: {}\n\n", json!({"choices": [{"delta": {"role": "assistant"}}]}));
    let opens = Reply::raw([opening]).stall_after("assistant");
    let pings = Reply::raw(vec![": ping\n\n"; 100_000]).delay(Duration::from_millis(10));
    for (reply, setting) in [(opens, "streamIdleTimeoutSeconds"), (pings, "streamFirstEventTimeoutSeconds")] {
        let rig = Rig::with(json!({"providers": {setting: 0.2}, "retry": {"maxRetries": 0}}));
        rig.server.script([reply]);
        assert!(rig.error("chat/main").await.contains("stalled"), "{setting}");
    }
}

#[tokio::test]
async fn a_request_past_a_providers_limit_waits_for_the_one_before() {
    let rig = Rig::with(
        json!({"providers": {"maxInFlightRequests": {"chat": 1}, "streamIdleTimeoutSeconds": 0.2}, "retry": {"maxRetries": 0}}),
    );
    rig.server.script([Reply::say("STUCK").stall_after("STUCK")]);
    let ended = std::cell::RefCell::new(Vec::new());
    let ask = async || {
        let failure = rig.ask("chat/main").await.failure;
        ended.borrow_mut().push(failure);
    };
    tokio::join!(ask(), ask());
    assert_eq!(ended.take(), [Some(Failure::Other), None]);
}
