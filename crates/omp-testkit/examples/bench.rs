//! Times an agent's binary against the scripted model, so that only the agent's own work is measured. Linux only.
//!
//! `cargo run --release -p omp-testkit --example bench -- BINARY [scenario ...]`

use omp_testkit::{Pipe, Project, Reply, Request};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

type Figures = Vec<(String, f64)>;
type Scenario = fn(&Project) -> Figures;

const RUNS: usize = 3;
const SCENARIOS: [(&str, Scenario); 9] = [
    ("one-shot", one_shot),
    ("turns", turns),
    ("rpc", rpc),
    ("resume", |project| [20, 200].into_iter().flat_map(|megabytes| resume(project, megabytes)).collect()),
    ("list", list),
    ("subagents", |project| [32, 320].into_iter().flat_map(|count| subagents(project, count)).collect()),
    ("long-run", long_run),
    ("undo", undo),
    ("skills", skills),
];

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let (binary, wanted) = args.split_first().expect("usage: bench BINARY [scenario ...]");
    for (_, scenario) in
        SCENARIOS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        let run = |_| {
            let project = Project::new(std::path::absolute(binary).unwrap());
            project.run(&["-p", "--no-session", "warm up"]);
            scenario(&project)
        };
        let runs: Vec<_> = (0..RUNS).map(run).collect();
        for (index, (figure, _)) in runs[0].iter().enumerate() {
            println!("{figure:44} {:10.1}", median(runs.iter().map(|figures| figures[index].1)));
        }
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn ms<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

fn proc_number(pid: u32, file: &str, label: &str) -> f64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    text.split_once(label).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

fn peak_mb(pid: u32) -> f64 {
    proc_number(pid, "status", "VmHWM:") / 1024.0
}

/// Of all threads that are alive.
fn cpu_ms(pid: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    threads
        .map(|thread| proc_number(pid, &format!("task/{}/schedstat", thread.unwrap().file_name().display()), "") / 1e6)
        .sum()
}

/// Runs one prompt. Returns its milliseconds, and the process's peak memory at each request that `answer` marks.
fn measured(
    project: &Project,
    flags: &[&str],
    answer: impl Fn(&Request) -> (Reply, bool) + Send + Sync + 'static,
) -> (f64, Vec<f64>) {
    let (pid, peaks) = (Arc::new(std::sync::OnceLock::new()), Arc::new(Mutex::new(Vec::new())));
    let (child, samples) = (pid.clone(), peaks.clone());
    project.model.otherwise(move |request| {
        let (reply, marked) = answer(request);
        samples.lock().extend(marked.then(|| peak_mb(*child.wait())));
        reply
    });
    let wall = ms(|| {
        let mut running = project
            .command(&[flags, &["-p", "--no-title", "MAIN"]].concat())
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        pid.get_or_init(|| running.id());
        assert!(running.wait().unwrap().success());
    });
    (wall, peaks.lock().clone())
}

fn answer_at_once(project: &Project, flags: &[&str]) -> (f64, f64) {
    let (wall, peaks) = measured(project, flags, |_| (Reply::say("done"), true));
    (wall, peaks[0])
}

fn one_shot(project: &Project) -> Figures {
    let (wall, memory) = answer_at_once(project, &[]);
    vec![
        ("one prompt, ms".into(), wall),
        ("one prompt, MB".into(), memory),
        ("first request, KB".into(), project.model.last().raw.len() as f64 / 1e3),
    ]
}

/// The mean time from one request to the next, over `count` turns.
fn turn_ms(project: &Project, count: usize, step: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static) -> f64 {
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    measured(project, &[], move |request| {
        seen.lock().push(Instant::now());
        let turn = seen.lock().len() - 1;
        (if turn < count { step(turn, request).chunk(1000) } else { Reply::say("done") }, false)
    });
    let times = times.lock();
    (times[count] - times[0]).as_secs_f64() * 1e3 / count as f64
}

fn bash(command: String) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

fn turns(project: &Project) -> Figures {
    project.shell("for n in $(seq 0 39); do seq -f \"line %g of file $n\" 2000 > f$n; done");
    let edit = |turn: usize, request: &Request| match request.results().last().filter(|_| turn % 2 == 1) {
        Some(read) => Reply::call(
            "edit",
            json!({ "input": format!("{}\nPUT 510.=510:\n+changed", read.lines().next().unwrap()) }),
        ),
        None => Reply::call("read", json!({ "path": format!("f{}:500-520", turn / 2) })),
    };
    let shell = turn_ms(project, 100, |turn, _| bash(format!("echo {turn}")));
    vec![("shell turn, ms".into(), shell), ("read or edit turn, ms".into(), turn_ms(project, 80, edit))]
}

fn start_rpc(project: &Project) -> (Pipe, f64) {
    let start = Instant::now();
    let mut agent = project.spawn(&["--mode", "rpc"]);
    agent.expect_type("ready");
    (agent, start.elapsed().as_secs_f64() * 1e3)
}

fn rpc(project: &Project) -> Figures {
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

fn resume(project: &Project, megabytes: usize) -> Figures {
    project.write("big.jsonl", session_text(project, "big", megabytes * 500));
    let (wall, memory) = answer_at_once(project, &["--resume", "./big.jsonl"]);
    vec![(format!("resume {megabytes} MB, ms"), wall), (format!("resume {megabytes} MB, MB"), memory)]
}

fn list(project: &Project) -> Figures {
    project.run(&["-p", "one"]);
    let (dir, text) = (project.sessions()[0].with_file_name(""), session_text(project, "old", 4));
    (0..5000).for_each(|n| drop(project.write(dir.join(format!("{n}.jsonl")), &text)));
    let (mut agent, _) = start_rpc(project);
    agent.send(json!({ "type": "prompt", "message": "/resume" }));
    vec![("list 5,000 sessions, ms".into(), ms(|| agent.expect(|frame| frame["method"] == "select")))]
}

fn subagents(project: &Project, count: usize) -> Figures {
    project.configure(json!({ "async": { "enabled": false } }));
    project.shell("for n in 0 1 2 3 4; do seq 50 > n$n; done");
    let tasks: Vec<_> = (0..count)
        .map(|n| json!({ "name": format!("Child{n}"), "task": format!("Read the notes, job {n}.") }))
        .collect();
    let (wall, peaks) =
        measured(project, &[], move |request| match (request.user().contains("MAIN"), request.results().len()) {
            (true, 0) => (Reply::call("task", json!({ "context": "Notes.", "tasks": tasks })).chunk(1000), false),
            (false, read @ ..5) => (Reply::call("read", json!({ "path": format!("n{read}") })), false),
            (false, 5) => (Reply::call("yield", json!({ "data": "ok" })), false),
            (is_main, _) => (Reply::say("done"), is_main),
        });
    vec![(format!("{count} subagents, ms"), wall), (format!("{count} subagents, MB"), peaks[0])]
}

fn long_run(project: &Project) -> Figures {
    let turns = AtomicUsize::new(0);
    let (_, peaks) =
        measured(project, &["--model", "chat/tiny"], move |request| match request.tool_names().is_empty() {
            true => (Reply::say("notes"), false),
            false => match turns.fetch_add(1, Relaxed) {
                5000 => (Reply::say("done"), true),
                turn => (
                    Reply::call("write", json!({ "path": "f", "content": format!("turn {turn}\n").repeat(20) }))
                        .chunk(1000),
                    turn == 500,
                ),
            },
        });
    vec![("after 500 turns, MB".into(), peaks[0]), ("after 5,000 turns, MB".into(), peaks[1])]
}

/// How long a prompt's first changing command waits for the snapshot, in a repository of 100,000 files.
fn undo(project: &Project) -> Figures {
    (0..100_000).for_each(|n| drop(project.write(format!("d{}/e{}/f{n}", n / 2000, n / 50 % 40), format!("{n}\n"))));
    project.shell("sleep 1; git add -A; git -c gc.auto=0 commit -qm files; git status -s");
    let wait = |name: &'static str| turn_ms(project, 1, move |_, _| bash(format!("touch {name}")));
    let status = median((0..3).map(|_| ms(|| project.shell("git status -s"))));
    vec![
        ("100,000 files: git status, ms".into(), status),
        ("100,000 files: first snapshot, ms".into(), wait("a")),
        ("100,000 files: later snapshot, ms".into(), wait("b")),
    ]
}

fn skills(project: &Project) -> Figures {
    let start = || median((0..9).map(|_| answer_at_once(project, &[]).0));
    let (bare, page) = (start(), |n| {
        format!("---\ndescription: Use for the work of kind {n}, and nothing else.\n---\n{}", "A step.\n".repeat(300))
    });
    (0..500).for_each(|n| drop(project.write(format!(".omp/skills/s{n}/SKILL.md"), page(n))));
    (0..200).for_each(|n| drop(project.write(format!(".omp/rules/r{n}.md"), page(n))));
    vec![("500 skills and 200 rules add, ms".into(), start() - bare)]
}
