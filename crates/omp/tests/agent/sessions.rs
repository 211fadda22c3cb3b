use crate::*;
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

#[test]
fn after_a_kill_at_any_point_the_conversation_is_valid_and_holds_all_that_was_acknowledged() {
    static REPLIES: AtomicUsize = AtomicUsize::new(0);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    for _ in 0..20 {
        let project = project();
        project.model.otherwise(|request| match REPLIES.fetch_add(1, Relaxed) {
            _ if request.messages().last().unwrap().to_string().contains("CHECK") => Reply::say("checked"),
            n => Reply::say(format!("<said-{n}>"))
                .chunk(4)
                .and_call("bash", json!({ "command": format!("echo \"<out-$(({n}))>\"") })),
        });
        for kill in 0..10 {
            let mut omp = project.spawn(&["-p", "--mode", "json", "-c", &format!("<asked-{kill}>")]);
            omp.close_input();
            for _ in 0..random.next_u32() % 50 {
                omp.expect(|_| true);
            }
            std::thread::sleep(Duration::from_micros(u64::from(random.next_u32() % 3000)));
            let ended = omp.seen.iter().filter(|frame| frame["type"] == "message_end");
            let acknowledged: Vec<_> =
                ended.filter_map(|frame| frame["message"]["content"][0]["text"].as_str().map(str::to_owned)).collect();
            drop(omp);
            project.run(&["-p", "-c", "CHECK"]);
            let requests = project.model.requests();
            let check = requests
                .iter()
                .rfind(|request| request.messages().last().unwrap().to_string().contains("CHECK"))
                .unwrap();
            assert_paired(check);
            assert_in_order(&check.text(), &acknowledged.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_session_that_is_open_elsewhere_goes_on_in_a_copy() {
    let project = project();
    let mut first = project.spawn(&["--mode", "rpc"]);
    first.send(json!({ "type": "prompt", "message": "ONE" }));
    first.expect_type("agent_end");
    assert!(project.run(&["-p", "-c", "TWO"]).stderr.contains("going on in a copy"));
    assert_in_order(&project.model.last().user(), &["ONE", "TWO"]);
    let texts: Vec<_> = project.sessions().iter().map(|file| project.read(file).contains("TWO")).collect();
    assert_eq!(texts, [false, true]);
}

#[test]
fn projects_whose_folder_names_collide_keep_their_own_sessions() {
    let project = project();
    project.shell("mkdir -p a/b a-b");
    project.run(&["-p", "--cwd", "a/b", "NESTED"]);
    project.run(&["-p", "--cwd", "a-b", "-c", "FLAT"]);
    assert_eq!(project.model.last().user(), "FLAT");
}

#[test]
fn a_codex_rollout_is_imported_with_its_calls() {
    let project = project();
    let item = |payload| json!({ "type": "response_item", "payload": payload });
    let said = |role, text| {
        item(json!({ "type": "message", "role": role, "content": [{ "type": "input_text", "text": text }] }))
    };
    let records = [
        json!({ "type": "session_meta", "payload": { "cwd": project.dir } }),
        said("user", "<environment_context>THEIRS</environment_context>"),
        said("user", "OLD-QUESTION"),
        item(json!({ "type": "function_call", "call_id": "c1", "name": "shell", "arguments": "{\"cmd\":\"ls\"}" })),
        item(json!({ "type": "function_call_output", "call_id": "c1", "output": "OLD-OUTPUT" })),
        said("assistant", "OLD-ANSWER"),
    ];
    project.write(
        project.home.join(".codex/sessions/2026/05/14/rollout-1.jsonl"),
        records.map(|record| record.to_string()).join("\n"),
    );
    project.run(&["-p", "--from-codex", "NEW"]);
    let request = project.model.last();
    assert_paired(&request);
    assert_in_order(&request.text(), &["OLD-QUESTION", "OLD-OUTPUT", "OLD-ANSWER", "NEW"]);
    assert!(!request.text().contains("THEIRS"));
}

#[test]
fn stats_count_a_forked_request_once() {
    let project = project();
    project.model.otherwise(|_| Reply::say("ok").input_tokens(1000));
    project.run(&["-p", "one"]);
    project.run(&["-p", "--fork", project.sessions()[0].to_str().unwrap(), "--model", "chat/small", "two"]);
    let stats: Value = serde_json::from_str(&project.run(&["stats", "--json"]).stdout).unwrap();
    assert_eq!(
        [&stats["overall"]["requests"], &stats["overall"]["input"], &stats["byModel"]["chat/small"]["requests"]],
        [2, 2000, 1]
    );
    assert_in_order(&project.run(&["stats"]).stdout, &["Day", "█", "chat/main", "Project", "Total"]);
}

#[test]
fn context_names_the_parts_and_why_the_cache_missed() {
    let project = project();
    project.model.script([bash("seq 3000")]);
    let shown = project.run(&["-p", "one", "/model chat/small", "two", "/context"]).stdout;
    assert_in_order(&shown, &["of 64k tokens", "Results of `bash`", "Tool definitions", "because the model changed"]);
}

#[test]
fn share_asks_and_then_hands_gh_a_masked_page() {
    let mut project = project();
    project.write(
        project.home.join("bin/gh"),
        "#!/bin/sh\nfor last; do :; done; cp \"$last\" ~/shared.html; echo https://gist.example/1\n",
    );
    project.shell("chmod +x ~/bin/gh");
    project.set_env("PATH", Some(&format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap())));
    project.set_env("DEPLOY_TOKEN", Some("k9Zq-4f7c1d0b8a6e"));
    project.configure(json!({ "secrets": { "enabled": false }, "searxng": { "token": "k9Zq-in-the-settings" } }));
    project.pipe_into(&["login", "groq"], b"k9Zq-in-the-store\n");
    project.run(&["-p", "VISIBLE k9Zq-4f7c1d0b8a6e k9Zq-in-the-settings k9Zq-in-the-store"]);
    let mut omp = project.spawn(&["--mode", "rpc", "-c"]);
    omp.send(json!({ "type": "prompt", "message": "/share" }));
    let question = omp.expect(|frame| frame["method"] == "confirm");
    assert!(!project.has(project.home.join("shared.html")));
    omp.send(json!({ "type": "extension_ui_response", "id": question["id"], "confirmed": true }));
    assert_eq!(omp.expect_type("command_output")["text"], "Shared at https://gist.example/1");
    let page = project.read(project.home.join("shared.html"));
    assert!(page.contains("VISIBLE __SECRET_") && !page.contains("k9Zq"));
}

#[test]
fn a_write_after_a_resume_does_not_overwrite_what_changed_since_the_read() {
    let project = project();
    project.write("f", "old\n");
    project.results_of(&[], [read("f")]);
    project.write("f", "old\nmine\n");
    assert!(project.results_of(&["-c"], [write("f", "new\n")]).pop().unwrap().contains("has changed since"));
    assert_eq!(project.read("f"), "old\nmine\n");
}

#[test]
fn odd_numbers_and_broken_characters_in_a_session_file_cost_no_message() {
    let project = project();
    project.model.script([Reply::say("ANSWER-MARK")]);
    project.run(&["-p", "go"]);
    let file = project.sessions().remove(0);
    let saved = project.read(&file);
    for (old, new) in [
        (r#""usage":{"#, &br#""usage":null,"x":{"#[..]),
        (r#""total":"#, br#""total":null,"x":"#),
        (r#""totalTokens":"#, br#""totalTokens":-1.5,"x":"#),
        (r#""timestamp":1"#, br#""timestamp":0.5,"x":1"#),
        ("-MARK", b"\xe9"),
    ] {
        assert!(saved.contains(old), "{old}");
        project.write(&file, saved.split(old).map(str::as_bytes).collect::<Vec<_>>().join(new));
        let done = project.run(&["-p", "-c", "again"]);
        assert!(project.model.last().text().contains("ANSWER") && done.stderr.is_empty(), "{old}: {done:?}");
    }
}
