//! Any history is a valid conversation on every wire, and a longer one extends its request.

use crate::rig::{EVERY_WIRE, PIXEL, Rig, image, result};
use omp_ai::Request;
use omp_core::{AssistantMessage, Content, Message, StopReason, ToolCall};
use omp_testkit::{Reply, Wire};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};
use std::collections::HashSet;

fn id() -> impl Strategy<Value = String> {
    select(
        vec!["a", "b", "", "call_1|fc_1", "call_1|fc_2", "functions.read:0", &"x".repeat(90)]
            .into_iter()
            .map(str::to_owned)
            .collect::<Vec<_>>(),
    )
}

fn part() -> impl Strategy<Value = Content> {
    select(vec![Content::text("words"), Content::text(""), Content::text(" \n"), image()])
}

fn block() -> impl Strategy<Value = Content> {
    let thinking = |signature: Option<&str>| Content::Thinking {
        thinking: "hm".to_owned(),
        thinking_signature: signature.map(str::to_owned),
    };
    let call = (id(), select(vec!["read", "a.b", ""]), select(vec![json!({"path": "a"}), json!([1]), Value::Null]));
    prop_oneof![
        part(),
        select(vec![thinking(None), thinking(Some("c2ln")), Content::RedactedThinking { data: "c2ln".to_owned() }]),
        call.prop_map(|(id, name, arguments)| Content::ToolCall(ToolCall {
            id,
            name: name.to_owned(),
            arguments,
            ..ToolCall::default()
        })),
    ]
}

/// An assistant's message has an empty `provider` if the model under test is to have written it.
fn message() -> impl Strategy<Value = Message> {
    let stop = select(vec![StopReason::Stop, StopReason::ToolUse, StopReason::Aborted, StopReason::Error]);
    prop_oneof![
        prop::collection::vec(part(), 0..3).prop_map(Message::user),
        Just(Message::reminder("note", "remember")),
        (id(), prop::collection::vec(part(), 0..3)).prop_map(|(id, content)| result(&id, content)),
        (prop::collection::vec(block(), 0..5), stop, select(vec!["", "other"])).prop_map(
            |(content, stop_reason, provider)| {
                Message::Assistant(AssistantMessage {
                    content,
                    stop_reason,
                    provider: provider.to_owned(),
                    ..AssistantMessage::default()
                })
            }
        ),
    ]
}

/// The ids of the calls and of the results in one message. Vertex has only names.
fn calls_and_results(message: &Value) -> [Vec<&str>; 2] {
    let inner = ["content", "parts", "tool_calls"].into_iter().filter_map(|key| message[key].as_array()).flatten();
    let (mut calls, mut results) = (Vec::new(), Vec::new());
    for item in inner.chain([message]) {
        let first = |places: &[&str]| places.iter().find_map(|at| item.pointer(at)?.as_str());
        match item["type"].as_str() {
            Some("tool_use" | "function" | "function_call") => calls.extend(first(&["/call_id", "/id"])),
            _ => calls.extend(first(&["/toolUse/toolUseId", "/functionCall/id", "/functionCall/name"])),
        }
        if item["type"] != "function_call" {
            results.extend(first(&[
                "/tool_use_id",
                "/tool_call_id",
                "/call_id",
                "/toolResult/toolUseId",
                "/functionResponse/id",
                "/functionResponse/name",
            ]));
        }
    }
    [calls, results]
}

fn assert_valid(model: &str, sent: &omp_testkit::Request) {
    let messages: Vec<_> = sent.messages().iter().filter(|message| message["role"] != "system").collect();
    let is_model = |message: &Value| {
        message["role"] == "assistant"
            || message["role"] == "model"
            || message["type"] == "function_call"
            || message["type"] == "reasoning"
    };
    let context = format!("{model}: {}", sent.raw);
    assert!(!is_model(messages[0]) && !is_model(messages[messages.len() - 1]), "{context}");
    let (mut waiting, mut seen) = (Vec::new(), HashSet::new());
    for (at, message) in messages.iter().enumerate() {
        let [calls, results] = calls_and_results(message);
        let continues_turn = sent.wire() == Some(Wire::Responses) && is_model(message) && is_model(messages[at - 1]);
        assert!(
            waiting.is_empty() || !results.is_empty() || continues_turn,
            "a call has no result right after it; {context}"
        );
        assert_eq!(waiting.drain(..results.len()).collect::<Vec<_>>(), results, "{context}");
        for id in calls.iter().filter(|_| !model.starts_with("google-vertex/gemini")) {
            let is_plain = id.len() <= 40 && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            assert!(!id.is_empty() && seen.insert(*id) && (is_plain || model == "chat/main"), "{id}; {context}");
            assert!(!model.starts_with("mistral") || id.len() == 9, "{context}");
        }
        waiting.extend(calls);
        assert!(
            message["content"] != json!([]) && message["parts"] != json!([]) && message["content"] != "",
            "{context}"
        );
        if sent.wire() == Some(Wire::Bedrock) {
            assert_eq!(is_model(message), at % 2 == 1, "{context}");
        }
    }
    assert!(
        waiting.is_empty() && !sent.raw.contains(r#""text":"""#) && !sent.raw.contains(r#""name":"""#),
        "{context}"
    );
    assert!(sent.raw.matches("cache_control").chain(sent.raw.matches("cachePoint")).count() <= 4, "{context}");
}

/// The body up to the end of its last message, without the cache marks, which move.
fn prefix(sent: &omp_testkit::Request) -> String {
    let unmarked = |text: &str| {
        text.replace(r#","cache_control":{"type":"ephemeral"}"#, "")
            .replace(r#",{"cachePoint":{"type":"default"}}"#, "")
    };
    let (body, messages) = (unmarked(&sent.raw), unmarked(&json!(sent.messages()).to_string()));
    body[..body.find(&messages).unwrap() + messages.len() - 1].to_owned()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
    #[test]
    fn any_history_is_valid_on_every_wire_and_the_next_request_extends_it(history in prop::collection::vec(message(), 0..10)) {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let rig = Rig::new();
            rig.server.otherwise(|_| Reply::say("next").thinking("hm").and_call("read", json!({"path": "a"})));
            for model in EVERY_WIRE {
                let (mut history, own) = (history.clone(), rig.ask(model).await.message);
                for message in &mut history {
                    if let Message::Assistant(reply) = message && reply.provider.is_empty() {
                        *reply = AssistantMessage { content: reply.content.clone(), stop_reason: reply.stop_reason, ..own.clone() };
                    }
                }
                let reply = rig.send(rig.request(model, history.clone()).await).await.message;
                let first = rig.server.last();
                history.push(Message::Assistant(reply));
                rig.send(rig.request(model, history).await).await;
                assert_valid(model, &first);
                assert_valid(model, &rig.server.last());
                assert!(prefix(&rig.server.last()).starts_with(&prefix(&first)), "{model}:\n{}\n{}", first.raw, rig.server.last().raw);
            }
        });
    }
}

#[tokio::test]
async fn a_result_that_a_message_came_before_still_answers_its_call() {
    let rig = Rig::new();
    let call =
        Content::ToolCall(ToolCall { id: "call_9|fc_9".to_owned(), name: "read".to_owned(), ..ToolCall::default() });
    let reply = Message::Assistant(AssistantMessage { content: vec![call], ..AssistantMessage::default() });
    let history = vec![
        Message::user_text("go"),
        reply,
        Message::user_text("between"),
        result("call_9|fc_9", vec![Content::text("LATE")]),
    ];
    rig.send(rig.request("openai/gpt-5", history).await).await;
    assert_eq!(
        rig.server.last().body["input"][2],
        json!({"type": "function_call_output", "call_id": "call_9", "output": "LATE"})
    );
}

#[tokio::test]
async fn old_images_are_shed_and_a_blind_model_gets_none() {
    let rig = Rig::new();
    let request = rig.request("chat/main", vec![Message::user(vec![image()]); 25]).await;
    rig.server.script([Reply::status(413, "request entity too large")]);
    assert_eq!(rig.send(request.clone()).await.failure, None);
    let blind = rig.models.exact("mistral", "devstral-latest").await.unwrap();
    rig.send(Request { model: blind, ..request }).await;
    let counts: Vec<_> = rig.server.requests().iter().map(|sent| sent.raw.matches(PIXEL).count()).collect();
    assert!(counts[0] <= 20 && (1..=counts[0] / 2).contains(&counts[1]) && counts[2] == 0, "{counts:?}");
    assert!(rig.server.requests()[1].messages().last().unwrap().to_string().contains(PIXEL));
}

#[tokio::test]
async fn a_session_remembers_how_many_images_were_too_many() {
    let rig = Rig::new();
    let request = rig.request("chat/main", vec![Message::user(vec![image()]); 8]).await;
    rig.server.script([Reply::status(413, "request entity too large")]);
    for session_id in ["one", "one", "another"] {
        rig.send(Request { session_id: session_id.to_owned(), ..request.clone() }).await;
    }
    let counts: Vec<_> = rig.server.requests().iter().map(|sent| sent.raw.matches(PIXEL).count()).collect();
    assert!(counts[1] < 8 && counts == [8, counts[1], counts[1], 8], "{counts:?}");
}

#[tokio::test]
async fn settings_can_block_images_and_size_the_thinking() {
    let rig = Rig::with(serde_json::json!({"images": {"blockImages": true}, "thinkingBudgets": {"high": 3000}}));
    rig.send(rig.request("anthropic/claude-haiku-4-5", vec![Message::user(vec![image()])]).await).await;
    let sent = rig.server.last();
    assert!(!sent.raw.contains(PIXEL) && sent.raw.contains("image left out"));
    assert_eq!(sent.body["thinking"]["budget_tokens"], 3000);
}
