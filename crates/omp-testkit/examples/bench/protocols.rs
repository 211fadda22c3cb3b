//! The front ends that other programs drive.

use crate::measure::{Figures, cpu_ms, measured, ms, start_rpc};
use omp_testkit::{Pipe, Project, Reply};
use serde_json::{Value, json};

pub fn rpc(project: &Project) -> Figures {
    project.model.script([
        Reply::say("hello"),
        Reply::say((0..10_000).map(|n| format!("{n:04} ")).collect::<String>()).chunk(5),
    ]);
    let (mut agent, ready) = start_rpc(project);
    let prompt = json!({ "type": "prompt", "message": "go" });
    agent.send(&prompt);
    let first = ms(|| agent.expect(|frame| frame["assistantMessageEvent"]["type"] == "text_delta"));
    agent.expect_type("agent_end");
    let before = cpu_ms(agent.child.id());
    agent.send(&prompt);
    // Dropping each frame keeps this process small, whatever the agent repeats in them.
    let long = ms(|| {
        while agent.expect(|_| true)["type"] != "agent_end" {
            agent.seen.clear()
        }
    });
    let figures = [
        ("RPC ready, ms", ready),
        ("RPC first delta, ms", first),
        ("RPC 10,000 deltas, ms", long),
        ("RPC 10,000 deltas, CPU ms", cpu_ms(agent.child.id()) - before),
    ];
    figures.map(|(name, value)| (name.to_owned(), value)).to_vec()
}

fn ask_acp(agent: &mut Pipe, method: &str, params: Value) -> Value {
    agent.send(json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }));
    loop {
        let frame = agent.expect(|_| true);
        agent.seen.clear();
        if frame["id"] == method {
            return frame.get("result").unwrap_or_else(|| panic!("{frame}")).clone();
        }
    }
}

/// The milliseconds from start until a session is open, and those of one prompt.
fn acp_prompt(project: &Project) -> (f64, f64) {
    let start = std::time::Instant::now();
    let mut agent = project.spawn(&["acp", "--no-title"]);
    ask_acp(&mut agent, "initialize", json!({ "protocolVersion": 1 }));
    let session = ask_acp(&mut agent, "session/new", json!({ "cwd": project.dir, "mcpServers": [] }));
    let ready = start.elapsed().as_secs_f64() * 1e3;
    let prompt = json!({ "sessionId": session["sessionId"], "prompt": [{ "type": "text", "text": "go" }] });
    (ready, ms(|| ask_acp(&mut agent, "session/prompt", prompt)))
}

pub fn acp(project: &Project) -> Figures {
    project.model.otherwise(|_| Reply::say("hello"));
    let (ready, answer) = acp_prompt(project);
    vec![("ACP session open, ms".into(), ready), ("ACP short answer, ms".into(), answer)]
}

/// An answer of 1 MB of Markdown, in 10,000 deltas.
pub fn long_answer(project: &Project) -> Figures {
    let answer = |_: &_| {
        let part = |n| {
            format!(
                "## Step {n:05}\n\nCall `run` with **care**.\n\n```rust\nfn run() {{ let total = {n:05}; }}\n```\n\n- one\n\n"
            )
        };
        Reply::say((0..11_000).map(part).collect::<String>()).chunk(100)
    };
    let printed = |mode| measured(project, &["--mode", mode], move |request| (answer(request), false)).0;
    vec![
        ("1 MB answer: print, ms".into(), printed("text")),
        ("1 MB answer: JSON, ms".into(), printed("json")),
        ("1 MB answer: ACP, ms".into(), acp_prompt(project).1),
    ]
}
