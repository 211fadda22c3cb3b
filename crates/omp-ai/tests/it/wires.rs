//! One suite, run on every wire.

use crate::rig::{EVERY_WIRE, PIXEL, Rig, Watcher, after, image, result};
use omp_ai::{Failure, Progress, Request};
use omp_core::{Content, Message, StopReason, StreamEvent, ThinkingLevel, ToolSpec};
use omp_testkit::{Reply, Wire};
use serde_json::{Value, json};

fn two_calls() -> Reply {
    Reply::say("Löoking 🦀").and_call("read", json!({"path": "a"})).and_call("read", json!({"path": "é\"b"})).chunk(3)
}

#[tokio::test]
async fn parallel_calls_go_round_on_one_connection() {
    for model in EVERY_WIRE {
        let rig = Rig::new();
        rig.server.script([two_calls().input_tokens(1000), Reply::say("both read")]);
        let (reply, watcher) = rig.watch(model, Watcher::default()).await;
        let message = reply.message;
        let paths: Vec<_> = message.tool_calls().map(|call| &call.arguments["path"]).collect();
        assert_eq!(paths, ["a", "é\"b"], "{model}: {message:?}");
        assert_eq!((message.text().as_str(), message.stop_reason), ("Löoking 🦀", StopReason::ToolUse), "{model}");
        assert_eq!(watcher.partial.content, message.content, "{model}");
        assert_eq!((message.usage.input, message.usage.output), (1000, Reply::OUTPUT_TOKENS), "{model}");
        assert!(message.usage.cost.total > 0.0, "{model}");

        assert_eq!(rig.send(rig.request(model, after(&message)).await).await.message.text(), "both read");
        let sent = rig.server.last();
        assert_eq!(sent.results(), ["RESULT-0", "RESULT-1"], "{model}");
        assert_eq!(
            (sent.system(), sent.user(), sent.tool_names()),
            ("SYSTEM".into(), "go".into(), vec!["read".to_owned()])
        );
        assert!(sent.headers.values().any(|value| value.ends_with("test-key")), "{model}");
        assert_eq!(rig.server.connections(), 1, "{model}");
    }
}

#[tokio::test]
async fn images_arrive_from_the_user_and_from_tools() {
    for model in EVERY_WIRE {
        let rig = Rig::new();
        rig.server.script([Reply::call("read", json!({"path": "a.png"}))]);
        let reply = rig.ask(model).await.message;
        let seen = result(&reply.tool_calls().next().unwrap().id, vec![image()]);
        rig.send(
            rig.request(
                model,
                vec![Message::user(vec![Content::text("look"), image()]), Message::Assistant(reply), seen],
            )
            .await,
        )
        .await;
        assert_eq!(rig.server.last().raw.matches(PIXEL).count(), 2, "{model}");
    }
}

#[tokio::test]
async fn signed_thinking_goes_back_to_its_issuer_alone() {
    for model in EVERY_WIRE {
        let rig = Rig::new();
        rig.server.script([Reply::call("read", json!({"path": "a"})).thinking("PONDERING")]);
        let saved = serde_json::to_string(&rig.ask(model).await.message).unwrap();
        assert!(saved.contains("PONDERING"), "{model}");
        for next in EVERY_WIRE {
            rig.send(rig.request(next, after(&serde_json::from_str(&saved).unwrap())).await).await;
            let sent = rig.server.last();
            let proof = if sent.wire() == Some(Wire::Chat) { "PONDERING" } else { Reply::SIGNATURE };
            assert_eq!(sent.raw.contains(proof), next == model, "{model} to {next}");
            assert_eq!(sent.results(), ["RESULT-0"], "{model} to {next}");
        }
    }
}

#[tokio::test]
async fn a_cancel_keeps_the_text_and_no_unfinished_call() {
    for model in EVERY_WIRE {
        let rig = Rig::new();
        let is_gemini = model.contains("gemini");
        rig.server.script([Reply::say("SO-FAR")
            .and_call("read", json!({"path": "HALF and a lot more"}))
            .stall_after(if is_gemini { "SO-FAR" } else { "HALF" })]);
        let cancel_on = match is_gemini {
            true => |progress: &Progress| matches!(progress, Progress::Stream(StreamEvent::TextDelta { .. })),
            false => |progress: &Progress| matches!(progress, Progress::Stream(StreamEvent::ToolcallDelta { .. })),
        };
        let (reply, _) = rig.watch(model, Watcher { cancel_on: Some(cancel_on), ..Watcher::default() }).await;
        assert_eq!((reply.message.stop_reason, reply.failure), (StopReason::Aborted, None), "{model}");
        assert_eq!(reply.message.content, [Content::text("SO-FAR")], "{model}");
    }
}

#[tokio::test]
async fn a_cut_stream_and_a_rate_limit_are_retried_with_the_same_request() {
    for model in EVERY_WIRE {
        let rig = Rig::new();
        rig.server.script([
            Reply::say("HALF of an answer, and the rest").cut_after("HALF"),
            Reply::status(429, "slow down"),
            Reply::say("whole"),
        ]);
        let (reply, watcher) = rig.watch(model, Watcher::default()).await;
        assert_eq!((reply.message.text().as_str(), reply.failure), ("whole", None), "{model}");
        let retries = watcher.seen.iter().filter_map(|progress| match progress {
            Progress::Retrying { failed, attempt, .. } => {
                Some((*attempt, failed.as_ref().map(|failed| failed.stop_reason)))
            }
            _ => None,
        });
        assert_eq!(retries.collect::<Vec<_>>(), [(1, Some(StopReason::Error)), (2, None)], "{model}");
        assert!(rig.server.requests().iter().all(|request| request.raw == rig.server.last().raw), "{model}");
    }
}

#[tokio::test]
async fn an_overflow_is_named_and_not_retried() {
    let wordings = [
        "prompt is too long: 210000 tokens > 200000 maximum",
        "Your input exceeds the context window of this model.",
        "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).",
        "Input is too long for requested model.",
        "the request exceeds the available context size, try increasing it",
    ];
    for (model, wording) in EVERY_WIRE.into_iter().zip(wordings.into_iter().cycle()) {
        let rig = Rig::new();
        rig.server.script([Reply::status(400, wording)]);
        assert_eq!(
            (rig.ask(model).await.failure, rig.server.requests().len()),
            (Some(Failure::Overflow), 1),
            "{model}"
        );
    }
}

#[tokio::test]
async fn calls_with_broken_arguments_are_marked_and_the_good_one_is_not() {
    for model in EVERY_WIRE {
        let rig = Rig::new();
        let reply = Reply::call("read", json!({"path": "a"}))
            .and_raw_call("read", "[1]")
            .and_raw_call("read", r#"{"path": "HA"#);
        rig.server.script([reply.at_limit()]);
        let message = rig.ask(model).await.message;
        let calls: Vec<_> = message.tool_calls().map(|call| (call.arguments.clone(), call.fault.is_some())).collect();
        assert_eq!(calls, [(json!({"path": "a"}), false), (json!({}), true), (json!({}), true)], "{model}");
        assert_eq!(message.stop_reason, StopReason::Length, "{model}");
    }
}

#[tokio::test]
async fn awkward_tools_are_adapted_and_called_by_their_own_names() {
    let name = format!("mcp.server/{}", "long".repeat(20));
    let schema = json!({
        "$defs": {"node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}, "tags": {"type": "array"}}}},
        "oneOf": [{"properties": {"tree": {"$ref": "#/$defs/node"}}}, {"properties": {"id": {"type": "string"}}}],
    });
    for model in EVERY_WIRE {
        let rig = Rig::new();
        rig.server.then(|request| Reply::call(&request.tool_names()[0], json!({})));
        let tools = [ToolSpec::new(&name, "", schema.clone())].into();
        let request = Request {
            tools,
            force_tool: Some(name.clone()),
            ..rig.request(model, vec![Message::user_text("go")]).await
        };
        assert_eq!(rig.send(request).await.message.tool_calls().next().unwrap().name, name, "{model}");
        let (sent, wire_name) = (rig.server.last().raw, rig.server.last().tool_names().remove(0));
        assert!(wire_name.len() <= 64 && sent.matches(&wire_name).count() == 2, "{model}: {sent}");
        assert!(!sent.contains("$ref") && !sent.contains("oneOf") && sent.contains(r#""items":{}"#), "{model}: {sent}");
        assert!(!sent.contains("adaptive") && !sent.contains("budget_tokens"), "{model}: {sent}");
    }
}

#[tokio::test]
async fn secrets_reach_no_provider() {
    for model in EVERY_WIRE {
        let rig = Rig::new();
        let secret = "hunter2-9f8e7d6c5b4a";
        rig.config.secrets.add(secret);
        let tools = [ToolSpec::new("read", secret, json!({"description": secret}))].into();
        let messages = vec![Message::user_text(secret), Message::reminder("note", secret)];
        rig.send(Request { system: secret.into(), tools, ..rig.request(model, messages).await }).await;
        assert!(!rig.server.last().raw.contains(secret), "{model}");
    }
}

#[tokio::test]
async fn each_model_is_asked_to_think_in_its_own_words() {
    use ThinkingLevel::{Low, Max, Off};
    let gemini = "/generationConfig/thinkingConfig";
    for (model, thinking, at, expected) in [
        ("anthropic/claude-haiku-4-5", Low, "/thinking", json!({"type": "enabled", "budget_tokens": 2048})),
        ("anthropic/claude-opus-5", Max, "/output_config/effort", json!("max")),
        ("anthropic/claude-opus-5", Off, "/thinking/type", json!("disabled")),
        ("anthropic/claude-fable-5", Off, "/output_config/effort", json!("low")),
        ("openai/gpt-5.5", Max, "/reasoning/effort", json!("xhigh")),
        ("openai/gpt-5.5", Off, "/reasoning/effort", json!("none")),
        ("openai/gpt-5", Off, "/reasoning/effort", json!("minimal")),
        ("openai/gpt-4.1", Max, "/reasoning", Value::Null),
        ("chat/main", Low, "/reasoning_effort", json!("low")),
        ("chat/main", Off, "/reasoning_effort", Value::Null),
        ("google/gemini-3.5-flash", Max, gemini, json!({"includeThoughts": true, "thinkingLevel": "HIGH"})),
        ("google/gemini-2.5-flash", Off, gemini, json!({"thinkingBudget": 0})),
        (
            "amazon-bedrock/us.anthropic.claude-opus-4-6-v1",
            Low,
            "/additionalModelRequestFields/thinking/type",
            json!("adaptive"),
        ),
    ] {
        let rig = Rig::new();
        rig.send(Request { thinking, ..rig.request(model, vec![Message::user_text("go")]).await }).await;
        assert_eq!(rig.server.last().body.pointer(at).unwrap_or(&Value::Null), &expected, "{model} {thinking}");
    }
}

#[tokio::test]
async fn a_service_tier_goes_only_to_models_that_have_tiers() {
    let rig = Rig::with(json!({"tier": {"openai": "priority", "anthropic": "priority", "google": "flex"}}));
    for (model, field, expected) in [
        ("openai/gpt-5", "service_tier", json!("priority")),
        ("anthropic/claude-opus-5", "speed", json!("fast")),
        ("google/gemini-2.5-pro", "serviceTier", json!("flex")),
        ("mistral/devstral-latest", "service_tier", Value::Null),
    ] {
        rig.ask(model).await;
        assert_eq!(rig.server.last().body[field], expected, "{model}");
    }
    rig.send(Request { service_tier: Some("none".to_owned()), ..rig.request("openai/gpt-5", Vec::new()).await }).await;
    assert_eq!(rig.server.last().body.get("service_tier"), None);
}

#[tokio::test]
async fn sampling_settings_go_where_a_wire_takes_them() {
    let rig = Rig::with(json!({"temperature": 0.2, "topK": 40, "topP": -1}));
    for (model, place, top_k, while_thinking) in [
        ("chat/main", "/temperature", Some("/top_k"), true),
        ("anthropic/claude-haiku-4-5", "/temperature", Some("/top_k"), false),
        ("openai/gpt-5.5", "/temperature", None, false),
        ("google/gemini-3.5-flash", "/generationConfig/temperature", Some("/generationConfig/topK"), true),
        ("amazon-bedrock/global.anthropic.claude-opus-5", "/inferenceConfig/temperature", None, false),
    ] {
        let request = rig.request(model, vec![Message::user_text("go")]).await;
        rig.send(request.clone()).await;
        assert_eq!(rig.server.last().body.pointer(place).is_some(), while_thinking, "{model}");
        rig.send(omp_ai::Request { thinking: omp_core::ThinkingLevel::Off, ..request }).await;
        let sent = rig.server.last();
        assert_eq!(sent.body.pointer(place), Some(&json!(0.2)), "{model}");
        assert!(top_k.is_none_or(|place| sent.body.pointer(place) == Some(&json!(40))) && !sent.raw.contains("top_p"));
    }
}
