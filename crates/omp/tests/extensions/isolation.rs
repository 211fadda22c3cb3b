use crate::{call, extension, projects, tool};
use omp_testkit::{Reply, until};
use serde_json::json;

const DIE: &str = "process.kill(process.pid, 'SIGKILL'); await new Promise(() => {});";

#[test]
fn those_that_fail_to_load_are_named_and_the_rest_work() {
    for project in projects() {
        let broken =
            [("bad-syntax", "("), ("bad-throw", "throw 1;"), ("bad-exit", "process.exit(7);"), ("bad-death", DIE)];
        for (name, body) in broken {
            extension(&project, name, body);
        }
        extension(&project, "good", &tool("works", "console.log('NOISE'); return 'HERE';"));
        project.model.script([call("works")]);
        let done = project.run(&["-p", "go"]);
        assert_eq!(project.model.last().results(), ["HERE"]);
        assert_eq!(done.stdout.trim(), "done");
        assert!(broken.iter().all(|(name, _)| done.stderr.contains(name)), "{}", done.stderr);
    }
}

#[test]
fn a_guard_that_throws_or_dies_blocks_its_call_and_guards_the_next() {
    for project in projects() {
        let body = format!(
            "pi.on('tool_call', async ({{ input: {{ path }} }}) => {{
               if (path === 'throws') throw new Error('down');
               if (path === 'dies') {{ {DIE} }}
               return {{ block: path === 'blocked' }};
             }});"
        );
        extension(&project, "guard", &body);
        let paths = ["throws", "dies", "blocked", "allowed"];
        let results =
            project.results_of(&[], paths.map(|path| Reply::call("write", json!({ "path": path, "content": "x" }))));
        assert_eq!(paths.map(|path| project.has(path)), [false, false, false, true]);
        assert!(results[0].contains("guard.mjs") && results[1].contains("guard.mjs"), "{results:?}");
    }
}

#[test]
fn one_that_spins_can_be_interrupted_and_works_again() {
    for project in projects() {
        let tools = tool("spin", "fs.writeFileSync('spinning', ''); for (;;);") + &tool("works", "return 'HERE';");
        extension(&project, "spinner", &tools);
        project.model.script([call("spin"), call("works")]);
        let mut omp = project.spawn(&["--mode", "rpc"]);
        omp.send(json!({ "type": "prompt", "message": "go" }));
        until("the tool to spin", || project.has("spinning").then_some(()));
        omp.send(json!({ "type": "abort" }));
        omp.expect_type("agent_end");
        // The notice and the end of the run come in either order.
        let names_it = |frame: &serde_json::Value| frame.to_string().contains("spinner.mjs stopped responding");
        if !omp.seen.iter().any(names_it) {
            omp.expect(names_it);
        }
        omp.send(json!({ "type": "prompt", "message": "again" }));
        omp.expect_type("agent_end");
        assert_eq!(project.model.last().results().last().unwrap(), "HERE");
    }
}
