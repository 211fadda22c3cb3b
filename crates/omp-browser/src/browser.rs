//! A browser: one that omp started and will end, or one that it only attached to.

use crate::connection::Connection;
use anyhow::{Context, Result, ensure};
use omp_ai::{Models, http};
use omp_core::json::plain;
use omp_core::{
    Workspace, fs,
    process::{self, Group},
    settings, text,
};
use omp_tools::args::Args;
use serde_json::{Value, json};
use std::{
    fs::File,
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

const PROGRAMS: [&str; 6] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "brave-browser"];
const MAC_PROGRAMS: [&str; 2] = [
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
/// They keep a fresh profile from calling home, asking questions and opening the keychain.
const QUIET_FLAGS: [&str; 10] = [
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--password-store=basic",
    "--use-mock-keychain",
];
/// Chromium speaks the protocol on descriptors 3 and 4. Unlike a port, they are closed to the machine's other users.
const WITH_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#;

/// Which browser is meant.
#[derive(Clone, PartialEq, Eq)]
pub enum Source {
    /// The installed Chromium.
    Own,
    App {
        program: PathBuf,
        flags: Vec<String>,
    },
    Running {
        url: String,
    },
}

impl Source {
    /// Reads the `app` argument.
    pub fn of(app: Args<'_>, workspace: &Workspace) -> Result<Self> {
        if let Some(url) = app.text(&["cdp_url", "cdpUrl"])? {
            return Ok(Self::Running { url: url.trim().trim_end_matches('/').to_owned() });
        }
        let Some(path) = app.text(&["path"])? else {
            ensure!(app.flag(&["relay"])? != Some(true), "`app.relay` is not supported. Use `app.cdp_url`.");
            return Ok(Self::Own);
        };
        Ok(Self::App { program: locate(path, workspace), flags: app.list(&["args"]).iter().map(plain).collect() })
    }

    /// The command that it would start for the model, as a shell would take it.
    pub fn command_line(&self) -> Option<String> {
        let Self::App { program, flags } = self else { return None };
        let words = std::iter::once(program.to_string_lossy().into_owned()).chain(flags.iter().cloned());
        Some(words.map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" "))
    }
}

/// A bare name is looked for on PATH.
fn locate(program: &str, workspace: &Workspace) -> PathBuf {
    let on_path = (!program.contains('/')).then(|| process::which(program, workspace.config.env.real("PATH")));
    on_path.flatten().unwrap_or_else(|| workspace.resolve(program))
}

fn installed_chromium(workspace: &Workspace) -> Result<PathBuf> {
    let config = &workspace.config;
    if let Some(path) = config.settings.get(&settings::BROWSER_PATH) {
        return Ok(locate(&path, workspace));
    }
    let on_path = PROGRAMS.into_iter().find_map(|name| process::which(name, config.env.real("PATH")));
    on_path.or_else(|| MAC_PROGRAMS.into_iter().map(PathBuf::from).find(|path| path.is_file())).context(
        "No Chromium or Chrome was found. Install one (`apt install chromium`, `brew install --cask google-chrome`), \
         or name it in the setting `browser.path`.",
    )
}

/// Dropped in this order: the processes die before their profile is removed.
struct Process {
    group: Group,
    child: tokio::process::Child,
    folder: tempfile::TempDir,
}

pub struct Browser {
    pub source: Source,
    pub connection: Connection,
    process: Option<Process>,
}

impl Browser {
    pub async fn open(source: Source, workspace: &Workspace, models: &Models) -> Result<Self> {
        let chosen = &workspace.config.settings;
        match source.clone() {
            Source::Own => {
                let mut flags = Vec::from(QUIET_FLAGS.map(str::to_owned));
                flags.extend(chosen.get(&settings::BROWSER_HEADLESS).then(|| "--headless".to_owned()));
                flags.extend(chosen.get(&settings::BROWSER_ARGS));
                Self::launch(source, installed_chromium(workspace)?, flags, workspace).await
            }
            Source::App { program, flags } => {
                ensure!(
                    chosen.get(&settings::BASH_ENABLED) && !chosen.get(&settings::SANDBOX_ENABLED),
                    "`app.path` starts no program while commands are off or in a sandbox. Ask the user to start it with \
                     --remote-debugging-port, and use `app.cdp_url`."
                );
                Self::launch(source, program, flags, workspace).await
            }
            Source::Running { url } => {
                let connection = attach(&url, models).await.with_context(|| {
                    format!("Cannot attach to {}. Was it started with --remote-debugging-port?", http::display(&url))
                })?;
                Ok(Self { source, connection, process: None })
            }
        }
    }

    async fn launch(source: Source, program: PathBuf, flags: Vec<String>, workspace: &Workspace) -> Result<Self> {
        ensure!(program.is_file(), "There is no program at {}.", program.display());
        let folder = fs::private_temp_dir()?;
        let log = folder.path().join("log");
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WITH_PIPES]).arg(&program).arg("--remote-debugging-pipe");
        if !flags.iter().any(|flag| flag.starts_with("--user-data-dir")) {
            command.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
        }
        // Chromium does not start as root with its sandbox on.
        if rustix::process::geteuid().is_root() {
            command.arg("--no-sandbox");
        }
        command.args(flags).current_dir(&workspace.cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log)?);
        let (mut child, group) = Group::spawn(command)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");
        let connection = Connection::over_pipes(input, output);
        let browser = Self { source, connection, process: Some(Process { group, child, folder }) };
        browser.call("Browser.getVersion", json!({})).await.ok().with_context(|| {
            let said = std::fs::read(&log).unwrap_or_default();
            format!("{} ended without answering. {}", program.display(), text::tail(&text::decode(&said), 1000))
        })?;
        Ok(browser)
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.connection.call(None, method, params).await
    }

    /// The protocol's `TargetInfo` of each page.
    pub async fn pages(&self) -> Result<Vec<Value>> {
        let listed = self.call("Target.getTargets", json!({})).await?;
        let targets = listed["targetInfos"].as_array().into_iter().flatten();
        Ok(targets.filter(|target| target["type"] == "page").cloned().collect())
    }

    /// Ends a browser that omp started, and hangs up on any other.
    pub async fn close(self) {
        let Some(mut process) = self.process else { return };
        let leave = async {
            // It may be gone before it answers.
            let _ = self.connection.call(None, "Browser.close", json!({})).await;
            process.child.wait().await
        };
        // After that, it is ended by force.
        let _ = tokio::time::timeout(Duration::from_secs(3), leave).await;
        process.group.terminate(&mut process.child).await;
        drop(process.folder);
    }
}

async fn attach(url: &str, models: &Models) -> Result<Connection> {
    if url.starts_with("ws") {
        return Connection::over_websocket(url).await;
    }
    let request = models.client("browser", url)?.get(format!("{url}/json/version"));
    let (status, version) = http::exchange(request, Duration::from_secs(10)).await?;
    let socket = version["webSocketDebuggerUrl"].as_str();
    Connection::over_websocket(socket.with_context(|| format!("It answered {status} and named no DevTools socket"))?)
        .await
}
