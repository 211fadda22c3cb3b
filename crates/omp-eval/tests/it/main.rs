//! Real interpreters behind a real session's gate.

use omp_agent::{Parts, Session};
use omp_core::{Config, Content, ToolOutput, Workspace, message::text_of, tool::ToolHost};
use omp_eval::{Kernels, setup_python};
use omp_session::{Location, Log};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use tokio_util::sync::CancellationToken;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

struct Bench {
    session: Arc<Session>,
    folder: tempfile::TempDir,
}

impl Bench {
    fn new() -> Self {
        let (folder, path) = (tempfile::tempdir().unwrap(), std::env::var("PATH").unwrap());
        let config = Config::isolated(&folder.path().join("home"), folder.path(), &[("PATH", path.as_str())]);
        let (config, location) = (Arc::new(config.unwrap()), Location::default());
        let workspace = Arc::new(Workspace::new(config.clone(), folder.path().to_owned(), Arc::default()));
        let mut tools = omp_tools::Toolbox::new(&workspace, omp_tools::Options::default()).tools();
        tools.push(Kernels::new(None).tool());
        let (models, log) = (Arc::new(omp_ai::Models::new(config).unwrap()), Log::new(&location, None));
        let session = Session::new(Parts { workspace, models, budget: Arc::default(), location, log });
        session.set_tools("omp", tools);
        Self { session, folder }
    }

    async fn output(&self, args: Value) -> ToolOutput {
        self.session.call_tool("eval", args, CancellationToken::new()).await
    }

    async fn run(&self, language: &str, code: &str) -> Result<String, String> {
        let output = self.output(json!({"language": language, "code": code, "timeout": 120})).await;
        if output.is_error { Err(text_of(&output.content)) } else { Ok(text_of(&output.content)) }
    }

    /// Interrupts the cell once it has made the file `ready`.
    async fn interrupt(&self, language: &str, code: &str) -> String {
        let (cancel, ready) = (CancellationToken::new(), self.folder.path().join("ready"));
        let cell = self.session.call_tool("eval", json!({"language": language, "code": code}), cancel.clone());
        let press_escape = async {
            while std::fs::remove_file(&ready).is_err() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            cancel.cancel();
        };
        let (output, ()) = tokio::join!(cell, press_escape);
        assert!(output.is_error);
        text_of(&output.content)
    }
}

#[tokio::test]
async fn python_keeps_its_state_through_errors_until_reset() {
    let bench = Bench::new();
    std::fs::write(bench.folder.path().join("queue.py"), "raise SystemExit").unwrap();
    assert_eq!(bench.run("py", "stock = [6]").await.unwrap(), "(no output)");
    let failed = bench.run("py", "stock.append(7); print('before'); 1 / 0").await.unwrap_err();
    assert!(failed.starts_with("before\nTraceback") && failed.ends_with("division by zero"), "{failed}");
    assert!(bench.run("py", "input()").await.unwrap_err().contains("EOFError"));
    assert_eq!(bench.run("py", "!echo shell\nstock").await.unwrap(), "shell\n[6, 7]");
    let reset = bench.output(json!({"language": "py", "code": "stock", "reset": true})).await;
    assert!(text_of(&reset.content).contains("NameError"));
}

#[tokio::test]
async fn an_interrupt_or_a_timeout_keeps_the_state() {
    let bench = Bench::new();
    bench.interrupt("py", "kept = 42\nopen('ready', 'w').close()\nwhile True: pass").await;
    let slow =
        bench.output(json!({"language": "py", "code": "import asyncio\nawait asyncio.sleep(999)", "timeout": 1})).await;
    assert!(slow.is_error && text_of(&slow.content).contains("Interrupted after 1 s"));
    assert_eq!(bench.run("py", "kept").await.unwrap(), "42");
}

#[tokio::test]
async fn an_interpreter_that_dies_or_will_not_stop_is_replaced() {
    let bench = Bench::new();
    let died = bench.run("py", "import os\nprint('last words')\nos._exit(3)").await.unwrap_err();
    assert!(died.contains("last words") && died.contains("variables are lost"), "{died}");
    let deaf = "import signal\nsignal.signal(2, signal.SIG_IGN)\nopen('ready', 'w').close()\nwhile True: pass";
    assert!(bench.interrupt("py", deaf).await.contains("variables are lost"));
    assert_eq!(bench.run("py", "1 + 1").await.unwrap(), "2");
}

#[tokio::test]
async fn cells_call_tools_but_not_themselves() {
    let bench = Bench::new();
    let code = "import asyncio\nwrite('a.txt', 'one\\ntwo\\n')\n\
        shown = await asyncio.gather(*(tool.read(path='a.txt') for _ in range(50)))\n\
        (sum('two' in text for text in shown), read('a.txt', 2))";
    assert_eq!(bench.run("py", code).await.unwrap(), r"(50, 'two\n')");
    let nested = bench.run("py", "await tool.eval(language='py', code='1')").await.unwrap_err();
    assert!(nested.contains("ToolError: Python is busy"), "{nested}");
}

#[tokio::test]
async fn images_come_back_as_images_and_floods_are_cut() {
    let bench = Bench::new();
    let code = format!("import base64\nclass Dot:\n  def _repr_png_(self): return base64.b64decode('{PIXEL}')\nDot()");
    let output = bench.output(json!({"language": "py", "code": code})).await;
    assert!(matches!(output.content.last(), Some(Content::Image { .. })), "{output:?}");
    let flood = bench.run("py", "print('x\\n' * 3_000_000, 'end')").await.unwrap();
    assert!(flood.len() < 60_000 && flood.contains("artifact://") && flood.ends_with("end"));
}

#[tokio::test]
async fn javascript_keeps_declarations_across_awaits_errors_and_interrupts() {
    let bench = Bench::new();
    if bench.run("js", "1").await.is_err_and(|error| error.contains("needs Bun or Node")) {
        eprintln!("skipped: neither Bun nor Node is on PATH");
        return;
    }
    assert_eq!(bench.run("js", "const kept = await Promise.resolve(41); kept + 1").await.unwrap(), "42");
    assert!(bench.run("js", "const late = await 5; return { late };").await.unwrap().contains("late: 5"));
    assert_eq!(bench.run("js", "const sum = late\nreturn sum + 1 // done").await.unwrap(), "6");
    assert_eq!(bench.run("js", "if (late) { return 1 }\nreturn 2").await.unwrap(), "1");
    assert!(bench.run("js", "await tool.nothing({})").await.unwrap_err().contains("no tool `nothing`"));
    bench.interrupt("js", "require('node:fs').writeFileSync('ready', ''); while (true) {}").await;
    assert_eq!(bench.run("js", "await write('a.txt', String(kept)); await read('a.txt')").await.unwrap(), "'41'");
}

#[tokio::test]
async fn the_check_names_the_interpreter_and_installs_nothing() {
    let bench = Bench::new();
    let config = bench.session.config();
    assert!(setup_python(config, true).await.unwrap().starts_with("eval runs Python 3."));
    assert!(!config.paths.root.join("python-env").exists());
    config.settings.set_for_run("python.interpreter", "/no/python".into());
    assert!(setup_python(config, true).await.unwrap_err().to_string().contains("/no/python"));
}
