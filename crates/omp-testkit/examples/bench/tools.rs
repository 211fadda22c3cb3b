//! The tools, on everyday inputs and on very large ones.

use crate::measure::{Figures, bash, median, ms, turn_ms};
use omp_testkit::{Project, Reply, Request};
use serde_json::{Value, json};

pub fn turns(project: &Project) -> Figures {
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

/// Times each call as the only one of a prompt, so a tool's own start is included.
fn first_calls<const N: usize>(project: &Project, input: &str, calls: [(&str, &'static str, Value); N]) -> Figures {
    let time = |(label, tool, args): (&str, &'static str, Value)| {
        let taken = turn_ms(project, 1, move |_, _| Reply::call(tool, args.clone()));
        let result = project.model.last().results().pop().unwrap_or_default();
        let logged = std::fs::read_to_string(project.sessions().last().unwrap()).unwrap();
        assert!(!logged.contains("\"isError\":true"), "{label} failed: {result}");
        (format!("{input}: {label}, ms"), taken)
    };
    calls.map(time).to_vec()
}

pub fn each_tool(project: &Project) -> Figures {
    let source: String =
        (0..60).map(|n| format!("function f{n}(a) {{\n  console.log(a, {n});\n  return a;\n}}\n")).collect();
    (0..200).for_each(|n| drop(project.write(format!("src/m{n}.js"), &source)));
    project.shell("git add -A; git commit -qm files");
    let rewrite = json!({ "path": "src", "ops": [{ "pat": "console.log($A, 7)", "out": "log($A)" }] });
    let calls = [
        ("read", "read", json!({ "path": "src/m0.js" })),
        ("read a folder", "read", json!({ "path": "src" })),
        ("write", "write", json!({ "path": "new.js", "content": source })),
        ("edit", "edit", json!({ "path": "src/m1.js", "old_string": "f7(", "new_string": "g7(" })),
        ("grep", "grep", json!({ "pattern": "function f5" })),
        ("glob", "glob", json!({ "path": "**/*.js" })),
        ("bash that writes", "bash", json!({ "command": "touch made" })),
        ("ast_grep", "ast_grep", json!({ "pat": "console.log($A, 7)", "path": "src" })),
        ("ast_edit", "ast_edit", rewrite),
        ("eval, Python", "eval", json!({ "language": "py", "code": "1 + 1" })),
    ];
    first_calls(project, "200 files", calls)
}

pub fn large_file(project: &Project) -> Figures {
    project.shell("seq -f 'line %.0f of a long log, with some words after' 1000000 > big.log");
    let calls = [
        ("read the start", "read", json!({ "path": "big.log" })),
        ("read the end", "read", json!({ "path": "big.log:999900-" })),
        ("grep", "grep", json!({ "pattern": "line 999999 ", "path": "big.log" })),
        ("edit", "edit", json!({ "path": "big.log", "old_string": "line 500000 ", "new_string": "changed " })),
        ("cat", "bash", json!({ "command": "cat big.log" })),
    ];
    first_calls(project, "50 MB file", calls)
}

pub fn large_repository(project: &Project) -> Figures {
    (0..200_000)
        .for_each(|n| drop(project.write(format!("d{}/e{}/f{n}", n / 2000, n / 50 % 40), format!("item {n}\n"))));
    // Files that have only just changed are not remembered.
    project.shell("sleep 3; git add -A; git -c gc.auto=0 commit -qm files; git status -s");
    let calls = [
        ("glob", "glob", json!({ "path": "**/f1999*" })),
        ("first grep", "grep", json!({ "pattern": "item 199999" })),
        ("first command that writes", "bash", json!({ "command": "touch a" })),
        ("the next prompt's", "bash", json!({ "command": "rm d7/e7/*" })),
    ];
    let mut figures = first_calls(project, "200,000 files", calls);
    let search = |turn, _: &_| Reply::call("grep", json!({ "pattern": format!("item 19999{turn}") }));
    let others = [
        ("omp undo", ms(|| project.run(&["undo"]))),
        ("grep, mean of ten", turn_ms(project, 10, search)),
        ("git status", median((0..3).map(|_| ms(|| project.shell("git status -s"))))),
    ];
    figures.extend(others.map(|(label, taken)| (format!("200,000 files: {label}, ms"), taken)));
    figures
}
