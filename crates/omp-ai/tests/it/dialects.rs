//! Servers that bend their wire.

use crate::rig::{Rig, Setup, after, custom};
use omp_core::{AssistantMessage, Content};
use omp_testkit::Reply;
use serde_json::{Value, json};

fn chat(deltas: impl IntoIterator<Item = Value>) -> Reply {
    let events = deltas.into_iter().map(|delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]})));
    Reply::raw(events.chain(["data: [DONE]".to_owned()]))
}

async fn answer(model: &str, reply: Reply) -> AssistantMessage {
    let rig = Rig::new();
    rig.server.script([reply]);
    rig.ask(model).await.message
}

fn paths(message: &AssistantMessage) -> Vec<&str> {
    message.tool_calls().map(|call| call.arguments["path"].as_str().unwrap_or("no path")).collect()
}

#[tokio::test]
async fn chat_calls_assemble_however_they_are_cut_and_labelled() {
    let (a, b) = (r#"{"path":"a"}"#, r#"{"path":"b"}"#);
    let whole = |arguments: Value| json!({"name": "read", "arguments": arguments});
    let more = |arguments: &str| json!({"arguments": arguments});
    let dialects = [
        vec![json!({"function": whole(json!(a))}), json!({"function": whole(json!(b))})],
        vec![
            json!({"index": 0, "id": "x", "function": whole(json!(a))}),
            json!({"index": 0, "id": "y", "function": whole(json!(b))}),
        ],
        vec![
            json!({"index": 0, "id": "x", "function": whole(json!({"path": "a"}))}),
            json!({"index": 1, "id": "x", "function": whole(json!(json!(b).to_string()))}),
        ],
        vec![
            json!({"index": 0, "id": "x", "function": whole(json!(&a[..4]))}),
            json!({"index": 1, "id": "y", "function": whole(Value::Null)}),
            json!({"index": 0, "id": "new-each-time", "function": more(&a[4..])}),
            json!({"index": 1, "id": "", "function": {"name": "read", "arguments": b}}),
            json!({"index": 1, "id": "y", "function": whole(json!(b))}),
        ],
        vec![
            json!({"function": whole(json!(""))}),
            json!({"function": more(a)}),
            json!({"function": whole(json!(""))}),
            json!({"function": more(b)}),
        ],
        vec![json!({"id": "x", "function": whole(json!(a))}), json!({"id": "x", "function": whole(json!(b))})],
        vec![
            json!({"index": 0, "id": "x", "function": whole(json!("{}"))}),
            json!({"index": 0, "function": more(a)}),
            json!({"index": 0, "function": more(a)}),
            json!({"index": 1, "id": "y", "function": whole(json!(&b[..4]))}),
            json!({"index": 1, "id": "z", "function": whole(json!(&b[..9]))}),
            json!({"index": 1, "id": "z", "function": whole(json!(&b[9..]))}),
        ],
    ];
    for pieces in dialects {
        let message =
            answer("chat/main", chat(pieces.iter().map(|piece| json!({"content": null, "tool_calls": [piece]})))).await;
        assert_eq!(paths(&message), ["a", "b"], "{pieces:?}");
        assert_ne!(message.tool_calls().next().unwrap().id, message.tool_calls().last().unwrap().id);
    }
}

#[tokio::test]
async fn chat_calls_may_come_only_in_a_last_message() {
    let calls = json!([{"id": "x", "function": {"name": "read", "arguments": r#"{"path":"a"}"#}}]);
    let last = json!({"choices": [{"message": {"tool_calls": calls}, "finish_reason": "stop"}]});
    assert_eq!(paths(&answer("chat/main", Reply::raw([format!("data: {last}\n\n")])).await), ["a"]);
}

#[tokio::test]
async fn responses_calls_assemble_without_ids_indexes_or_deltas() {
    let item = |arguments| json!({"type": "function_call", "call_id": "c", "name": "read", "arguments": arguments});
    let end = |output: Value| json!({"type": "response.completed", "response": {"output": output}});
    let (added, a) = (json!({"type": "response.output_item.added", "item": item("")}), r#"{"path":"a"}"#);
    for events in [
        vec![
            added.clone(),
            json!({"type": "response.function_call_arguments.delta", "item_id": "c", "delta": a}),
            end(json!([item(a)])),
        ],
        vec![added, json!({"type": "response.output_item.done", "item": item(a)}), end(json!([]))],
        vec![end(json!([item(a)]))],
    ] {
        assert_eq!(paths(&answer("openai/gpt-5", Reply::events(events.clone())).await), ["a"], "{events:?}");
    }
}

#[tokio::test]
async fn calls_written_as_text_are_recovered() {
    for (text, said) in [
        (
            "Let me look.\n<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\": \"7\", \"limit\": 2}}\n</tool_call>",
            "Let me look.",
        ),
        (
            "<tool_call><function=read>\n<parameter=path>\n7\n</parameter><parameter=limit>2</parameter></function></tool_call>",
            "",
        ),
        (r#"[TOOL_CALLS]read[ARGS]{"path": "7", "limit": 2}"#, ""),
        ("```json\n{\"name\": \"read\", \"parameters\": {\"path\": \"7\", \"limit\": 2}}\n```", ""),
    ] {
        let message = answer("chat/main", Reply::say(text)).await;
        let arguments: Vec<_> = message.tool_calls().map(|call| call.arguments.clone()).collect();
        assert_eq!((message.text().as_str(), arguments), (said, vec![json!({"path": "7", "limit": 2})]), "{text}");
    }
}

#[tokio::test]
async fn text_that_only_speaks_of_calls_stays_text() {
    let call = r#"<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>"#;
    let texts = [
        format!("{call} is the form."),
        format!("Like so:\n```\n{call}"),
        call.replace("read", "launch"),
        call[..40].to_owned(),
    ];
    for (model, text) in texts.iter().map(|text| ("chat/main", &text[..])).chain([("anthropic/claude-opus-5", call)]) {
        assert_eq!(answer(model, Reply::say(text)).await.content, [Content::text(text)]);
    }
}

#[tokio::test]
async fn a_leading_think_tag_is_thinking_however_it_is_split() {
    for size in 1..12 {
        let message =
            answer("chat/main", Reply::say("\n<think>\n\na < b, é</think>\n\nSo <think> stays.").chunk(size)).await;
        let thinking = Content::Thinking { thinking: "a < b, é".to_owned(), thinking_signature: None };
        assert_eq!(message.content, [thinking, Content::text("So <think> stays.")], "{size}");
    }
    assert_eq!(answer("chat/main", Reply::say("<th")).await.text(), "<th");
}

#[tokio::test]
async fn openrouters_reasoning_details_go_back_whole() {
    let rig = Rig::new();
    let detail =
        |text, signature: Value| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    rig.server.script([chat([
        json!({"reasoning": "on", "reasoning_details": [detail("on", Value::Null)]}),
        json!({"reasoning": "e", "reasoning_details": [detail("e", json!("sig"))]}),
        json!({"tool_calls": [{"index": 0, "id": "x", "function": {"name": "read", "arguments": "{}"}}]}),
    ])]);
    rig.send(rig.request("chat/main", after(&rig.ask("chat/main").await.message)).await).await;
    let replayed = &rig.server.last().body["messages"][2];
    assert_eq!(
        (&replayed["reasoning"], &replayed["reasoning_details"]),
        (&json!("one"), &json!([detail("one", json!("sig"))]))
    );
}

#[tokio::test]
async fn compat_flags_shape_the_request() {
    let mut provider = custom(json!("key"));
    provider["compat"] = json!({
        "maxTokensField": "max_completion_tokens", "supportsUsageInStreaming": false, "supportsDeveloperRole": true,
        "reasoningEffortMap": {"high": "max"}, "whenThinking": {"extraBody": {"top_p": 0.5}},
    });
    provider["modelOverrides"] = json!({"main": {"maxTokens": 777, "compat": {"extraBody": {"seed": 1}}}});
    let rig = Setup { providers: json!({"mine": provider}), ..Setup::default() }.start();
    rig.ask("mine/main").await;
    let mut body = rig.server.last().body.as_object().cloned().unwrap();
    assert_eq!(body["messages"][0]["role"], "developer");
    body.retain(|key, _| key != "messages" && key != "tools");
    let expected = json!({"model": "main", "stream": true, "max_completion_tokens": 777, "reasoning_effort": "max", "seed": 1, "top_p": 0.5});
    assert_eq!(Value::Object(body), expected);
}

#[tokio::test]
async fn cached_tokens_are_counted_and_priced_apart() {
    let usage = json!({"input_tokens": 1_000_000, "output_tokens": 100_000, "input_tokens_details": {"cached_tokens": 800_000}});
    let usage =
        answer("openai/gpt-5", Reply::events([json!({"type": "response.completed", "response": {"usage": usage}})]))
            .await
            .usage;
    assert_eq!((usage.input, usage.cache_read, usage.total_tokens), (200_000, 800_000, 1_100_000));
    assert!((usage.cost.total - (0.25 + 0.1 + 1.0)).abs() < 1e-9, "{usage:?}");
}

#[tokio::test]
async fn a_gateways_keep_alives_nulls_and_open_connection_do_no_harm() {
    let text = json!({"type": "content_block_start", "index": null, "delta": null, "content_block": {"type": "text", "text": "whole"}});
    let events = [
        format!("data: ping\n\ndata: {text}\n\n"),
        "data: {\"type\": \"message_stop\"}\n\ndata: [DONE]\n\n".to_owned(),
    ];
    assert_eq!(answer("anthropic/claude-opus-5", Reply::raw(events).stall_after("[DONE]")).await.text(), "whole");
}

#[tokio::test]
async fn a_tools_name_may_come_in_parts_growing_or_again_and_again() {
    for names in [["r", "e", "ad"], ["re", "rea", "read"], ["read", "read", ""], ["", "read", ""]] {
        let functions = names.map(|name| json!({"name": name})).into_iter().chain([json!({"arguments": "{}"})]);
        let deltas = functions.map(|function| json!({"tool_calls": [{"index": 0, "function": function}]}));
        let message = answer("chat/main", chat(deltas)).await;
        assert_eq!(message.tool_calls().map(|call| call.name.as_str()).collect::<Vec<_>>(), ["read"], "{names:?}");
    }
}

#[tokio::test]
async fn an_emoji_that_is_cut_between_two_events_is_whole_again() {
    let events = [r"a\ud83e", r"\udd80b"]
        .map(|text| format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{text}\"}}}}]}}\n\n"));
    assert_eq!(answer("chat/main", Reply::raw([events.concat() + "data: [DONE]"])).await.text(), "a🦀b");
}
