//! A throwaway home and project, in which the `omp` binary runs against a scripted model.

use crate::{Reply, ScriptedModel};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

/// How long a test waits for what should happen at once.
pub const PATIENCE: Duration = Duration::from_secs(40);

/// Whether a program that a test drives is absent, in which case the test has to pass without it. CI installs them all.
pub fn lacks(program: &str) -> bool {
    let is_absent = !std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|dir| dir.join(program).is_file());
    assert!(!is_absent || std::env::var_os("CI").is_none(), "`{program}` is not on PATH");
    is_absent.then(|| eprintln!("skipped: `{program}` is not on PATH")).is_some()
}

/// Polls until `check` gives something.
pub fn until<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(Instant::now() < deadline, "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The providers `chat`, `messages` and `responses` speak the wire of that name. Each has the models `main`,
/// `small` and `tiny` (an 8k window); `chat/main` is the default.
pub struct Project {
    pub model: ScriptedModel,
    pub home: PathBuf,
    /// `~/.omp/agent`
    pub agent: PathBuf,
    /// The working folder, a git repository.
    pub dir: PathBuf,
    /// The whole environment of omp. It trusts the project unless `OMP_TRUST_PROJECT` is taken out.
    pub env: Vec<(String, String)>,
    binary: PathBuf,
    _root: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// `binary` is `env!("CARGO_BIN_EXE_omp")`.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let root = tempfile::tempdir().unwrap();
        let base = root.path().canonicalize().unwrap();
        let (home, dir, model) = (base.join("home"), base.join("project"), ScriptedModel::start());
        let path = std::env::var("PATH").unwrap();
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("PATH", &path),
            ("LANG", "C.UTF-8"),
            ("TERM", "xterm-256color"),
            ("OMP_TRUST_PROJECT", "1"),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).to_vec();
        let project =
            Self { model, agent: home.join(".omp/agent"), home, dir, env, binary: binary.into(), _root: root };

        let cost = json!({ "input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75 });
        let models = [("main", 200_000), ("small", 64_000), ("tiny", 8192)].map(|(id, window)| {
            json!({ "id": id, "contextWindow": window, "maxTokens": 2048, "reasoning": true, "input": ["text", "image"], "cost": cost })
        });
        let provider = |api, path| json!({ "api": api, "baseUrl": project.model.url() + path, "apiKey": "test-key", "models": models });
        let providers = json!({ "providers": {
            "chat": provider("openai-completions", "/v1"),
            "messages": provider("anthropic-messages", ""),
            "responses": provider("openai-responses", "/v1"),
        }});
        project.write(project.agent.join("models.yml"), providers.to_string());
        project.write(
            project.home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        );
        project.configure(json!({}));
        std::fs::create_dir(&project.dir).unwrap();
        project.shell("git init -q");
        project
    }

    /// Writes the user's `config.yml`: a base that reaches for no network, with `settings` over its top-level keys.
    pub fn configure(&self, settings: Value) {
        let mut all = json!({
            "modelRoles": { "default": "chat/main" },
            "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],
            "catalog": { "refresh": false },
            "retry": { "baseDelayMs": 1, "maxRetries": 2 },
        });
        all.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        self.write(self.agent.join("config.yml"), all.to_string());
    }

    pub fn set_env(&mut self, name: &str, value: Option<&str>) {
        self.env.retain(|(known, _)| known != name);
        self.env.extend(value.map(|value| (name.to_owned(), value.to_owned())));
    }

    /// A relative path lies in the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.dir.join(path);
        std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.dir.join(path).exists()
    }

    /// The session files, oldest first.
    pub fn sessions(&self) -> Vec<PathBuf> {
        let list = |dir: PathBuf| std::fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> =
            list(self.agent.join("sessions")).flat_map(list).filter(|path| path.is_file()).collect();
        files.sort();
        files
    }

    fn in_project(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(&self.dir).env_clear().envs(self.env.clone()).stdin(Stdio::null());
        command
    }

    /// omp, ready to start.
    pub fn command(&self, args: &[&str]) -> Command {
        self.in_project(&self.binary, args)
    }

    /// Runs a script of the test's own in the project, and returns what it printed.
    pub fn shell(&self, script: &str) -> String {
        succeeded(finish(self.in_project("bash", &["-ec", script]), b"")).stdout
    }

    /// Runs omp to its end, whatever that is.
    pub fn try_run(&self, args: &[&str]) -> Finished {
        self.pipe_into(args, b"")
    }

    pub fn pipe_into(&self, args: &[&str], input: &[u8]) -> Finished {
        finish(self.command(args), input)
    }

    /// Runs omp and expects success.
    pub fn run(&self, args: &[&str]) -> Finished {
        succeeded(self.try_run(args))
    }

    /// Runs one prompt in which the model makes `calls`, one to a turn, and returns the results that it saw.
    pub fn results_of(&self, flags: &[&str], calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
        self.model.script(calls);
        self.run(&[flags, &["-p", "go"]].concat());
        self.model.last().results()
    }

    /// Starts omp as a child that speaks JSON lines.
    pub fn spawn(&self, args: &[&str]) -> Pipe {
        let mut child = self.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Pipe { stdin: child.stdin.take(), child, lines, seen: Vec::new() }
    }
}

fn finish(mut command: Command, input: &[u8]) -> Finished {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It may end without reading.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Finished { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

fn succeeded(finished: Finished) -> Finished {
    assert_eq!(finished.code, Some(0), "{finished:?}");
    finished
}

/// A running omp. Dropping it kills it.
pub struct Pipe {
    pub child: Child,
    /// Every frame read so far.
    pub seen: Vec<Value>,
    stdin: Option<ChildStdin>,
    lines: mpsc::Receiver<String>,
}

impl Pipe {
    /// Sends a JSON value, or any text, as a line.
    pub fn send(&mut self, frame: impl std::fmt::Display) {
        self.stdin.as_ref().unwrap().write_all(format!("{frame}\n").as_bytes()).unwrap();
    }

    /// Reads on to the next frame that passes `check`.
    pub fn expect(&mut self, check: impl Fn(&Value) -> bool) -> Value {
        loop {
            let recent = &self.seen[self.seen.len().saturating_sub(3)..];
            let line =
                self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no such frame; the last were {recent:?}"));
            let frame: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            self.seen.push(frame.clone());
            if check(&frame) {
                return frame;
            }
        }
    }

    pub fn expect_type(&mut self, kind: &str) -> Value {
        self.expect(|frame| frame["type"] == kind)
    }

    pub fn close_input(&mut self) {
        self.stdin = None;
    }

    /// Closes its input and returns its exit code.
    pub fn finish(&mut self) -> Option<i32> {
        self.close_input();
        until("omp to exit", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
