//! Large sessions, and many of them.

use crate::measure::{Figures, answer_at_once, ms, start_rpc};
use omp_testkit::Project;
use serde_json::{Value, json};

/// A session of `messages` of 2 KB each, compacted ten before its end.
fn session_text(project: &Project, id: &str, messages: usize) -> String {
    let (time, text) = ("2026-05-14T10:12:03.000Z", "some words ".repeat(160));
    let usage =
        json!({ "input": 1, "output": 1, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 2, "cost": { "total": 0 } });
    let entry = |n: usize| {
        let content = json!([{ "type": "text", "text": text }]);
        let mut entry = match n {
            _ if n + 10 == messages => {
                json!({ "type": "compaction", "summary": "s", "firstKeptEntryId": (n - 10).to_string(), "tokensBefore": 1 })
            }
            _ if n.is_multiple_of(2) => json!({ "type": "message", "message": { "role": "user", "content": content } }),
            _ => {
                json!({ "type": "message", "message": { "role": "assistant", "content": content, "provider": "chat", "model": "main", "usage": usage } })
            }
        };
        (entry["id"], entry["parentId"], entry["timestamp"]) =
            (n.to_string().into(), json!(n.checked_sub(1).map(|n| n.to_string())), time.into());
        entry
    };
    let header = json!({ "type": "session", "version": 3, "id": id, "timestamp": time, "cwd": project.dir });
    std::iter::once(header).chain((0..messages).map(entry)).map(|line: Value| format!("{line}\n")).collect()
}

pub fn resume(project: &Project, megabytes: usize) -> Figures {
    project.write("big.jsonl", session_text(project, "big", megabytes * 500));
    let (wall, memory) = answer_at_once(project, &["--resume", "./big.jsonl"]);
    vec![(format!("resume {megabytes} MB, ms"), wall), (format!("resume {megabytes} MB, MB"), memory)]
}

pub fn list(project: &Project) -> Figures {
    project.run(&["-p", "one"]);
    let (dir, text) = (project.sessions()[0].with_file_name(""), session_text(project, "old", 4));
    (0..5000).for_each(|n| drop(project.write(dir.join(format!("{n}.jsonl")), &text)));
    let (mut agent, _) = start_rpc(project);
    agent.send(json!({ "type": "prompt", "message": "/resume" }));
    vec![("list 5,000 sessions, ms".into(), ms(|| agent.expect(|frame| frame["method"] == "select")))]
}

pub fn export(project: &Project) -> Figures {
    project.write("big.jsonl", session_text(project, "big", 10_000));
    vec![("export 20 MB, ms".into(), ms(|| project.run(&["--export", "./big.jsonl", "big.html"])))]
}
