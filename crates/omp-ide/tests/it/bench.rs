//! A session in a temporary project. Calls pass its gate, as a model's do.

use omp_agent::{Parts, Session};
use omp_core::{Config, ToolOutput, Workspace, fs, message::text_of, process::which, tool::ToolHost};
use omp_ide::{LanguageServers, debug_tool};
use omp_session::{Location, Log};
use omp_tools::Toolbox;
use serde_json::Value;
use std::{path::PathBuf, sync::Arc, time::Duration};
use tokio_util::sync::CancellationToken;

pub struct Bench {
    pub session: Arc<Session>,
    pub project: PathBuf,
    _folder: tempfile::TempDir,
}

/// Tests against a real server are passed over where it is not installed.
pub fn has_any(programs: &[&str]) -> bool {
    let path = std::env::var("PATH").unwrap();
    let found = programs.iter().any(|program| which(program, Some(&path)).is_some());
    if !found {
        eprintln!("skipped: none of {programs:?} is on PATH");
    }
    found
}

impl Bench {
    pub fn new(trusted: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (home, project) = (folder.path().join("home"), fs::real_path(folder.path()).join("project"));
        std::fs::create_dir(&project).unwrap();
        let path = std::env::var("PATH").unwrap();
        let mut config = Config::isolated(&home, &project, &[("PATH", path.as_str())]).unwrap();
        config.trusted = trusted;
        let config = Arc::new(config);
        let workspace = Arc::new(Workspace::new(config.clone(), project.clone(), Arc::default()));
        let (servers, location) = (LanguageServers::new(config.clone()), Location::default());
        let mut tools = Toolbox::new(&workspace, omp_tools::Options::default()).tools();
        tools.extend([servers.tool(), debug_tool(None)]);
        let (models, log) = (Arc::new(omp_ai::Models::new(config).unwrap()), Log::new(&location, None));
        let session = Session::new(Parts { workspace, models, budget: Arc::default(), location, log });
        session.set_tools("omp", tools);
        session.add_hook(servers);
        let bench = Self { session, project, _folder: folder };
        bench.set("lsp.diagnosticsWaitMs", 100_000.into());
        bench
    }

    pub fn set(&self, key: &str, value: Value) {
        self.session.config().settings.set_for_run(key, value);
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write_atomic(&self.project.join(name), content.as_ref()).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.project.join(name)).unwrap()
    }

    pub async fn output(&self, tool: &str, mut args: Value) -> ToolOutput {
        if args["timeout"].is_null() {
            args["timeout"] = 120.into();
        }
        self.session.call_tool(tool, args, CancellationToken::new()).await
    }

    pub async fn ok(&self, tool: &str, args: Value) -> String {
        let output = self.output(tool, args).await;
        assert!(!output.is_error, "{}", text_of(&output.content));
        text_of(&output.content)
    }

    pub async fn error(&self, tool: &str, args: Value) -> String {
        let output = self.output(tool, args).await;
        assert!(output.is_error, "{}", text_of(&output.content));
        text_of(&output.content)
    }
}

pub async fn eventually(condition: impl Fn() -> bool) {
    for _ in 0..3000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never happened");
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in:\n{text}");
}
