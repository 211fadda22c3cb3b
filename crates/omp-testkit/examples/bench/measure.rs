//! Clocks, memory readings and ways to run the agent.

use omp_testkit::{Pipe, Project, Reply, Request};
use parking_lot::Mutex;
use serde_json::json;
use std::{sync::Arc, time::Instant};

pub type Figures = Vec<(String, f64)>;

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn ms<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

fn proc_number(pid: u32, file: &str, label: &str) -> f64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    text.split_once(label).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

pub fn peak_mb(pid: u32) -> f64 {
    proc_number(pid, "status", "VmHWM:") / 1024.0
}

/// Of all threads that are alive.
pub fn cpu_ms(pid: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    threads
        .map(|thread| proc_number(pid, &format!("task/{}/schedstat", thread.unwrap().file_name().display()), "") / 1e6)
        .sum()
}

/// Runs one prompt. Returns its milliseconds, and the process's peak memory at each request that `answer` marks.
pub fn measured(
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

pub fn answer_at_once(project: &Project, flags: &[&str]) -> (f64, f64) {
    let (wall, peaks) = measured(project, flags, |_| (Reply::say("done"), true));
    (wall, peaks[0])
}

/// The mean time from one request to the next, over `count` turns.
pub fn turn_ms(
    project: &Project,
    count: usize,
    step: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static,
) -> f64 {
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

pub fn bash(command: String) -> Reply {
    Reply::call("bash", json!({ "command": command }))
}

pub fn start_rpc(project: &Project) -> (Pipe, f64) {
    let start = Instant::now();
    let mut agent = project.spawn(&["--mode", "rpc"]);
    agent.expect_type("ready");
    (agent, start.elapsed().as_secs_f64() * 1e3)
}
