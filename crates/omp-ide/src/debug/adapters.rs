//! The known debug adapters, which one fits a program, and how it is reached.

use crate::{
    connection::{Peer, Process, Reader, Writer},
    definitions::{self, Definitions, Programs, has_type},
};
use anyhow::{Context, Result, bail};
use omp_core::Config;
use omp_tools::Confine;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::{
    net::{Ipv4Addr, TcpListener},
    path::Path,
    time::Duration,
};
use tokio::net::TcpStream;

const PORT_MARK: &str = "${port}";
const CONNECT_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Adapter {
    pub name: String,
    command: String,
    /// With `${port}` in one of them, the adapter listens there instead of using its standard streams.
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    file_types: Vec<String>,
    #[serde(default)]
    root_markers: Vec<String>,
    #[serde(default)]
    pub launch_defaults: Map<String, Value>,
    #[serde(default)]
    pub attach_defaults: Map<String, Value>,
    /// A program that waits for this debugger on a port speaks DAP there itself.
    #[serde(default)]
    pub attaches_directly: bool,
    #[serde(default)]
    install: String,
}

fn built_in(programs: &Programs<'_>) -> Vec<Value> {
    let python = programs.find("python3");
    let (debugpy, debugpy_args) = match programs.find("debugpy-adapter") {
        Some(_) => ("debugpy-adapter", json!([])),
        None => ("python3", json!(["-m", "debugpy.adapter"])),
    };
    let mut python_launch = json!({"console": "internalConsole", "subProcess": false});
    if let Some(python) = python {
        python_launch["python"] = json!([python.to_string_lossy()]);
    }
    // Debian and Ubuntu install it under its version.
    let mut versioned = (18..30).rev().map(|version| format!("lldb-dap-{version}"));
    let lldb = versioned.find(|name| programs.find(name).is_some()).filter(|_| programs.find("lldb-dap").is_none());
    vec![
        json!({
            "name": "debugpy", "command": debugpy, "args": debugpy_args, "fileTypes": ["py"], "attachesDirectly": true,
            "launchDefaults": python_launch, "attachDefaults": {"subProcess": false}, "install": "pip install debugpy",
        }),
        json!({
            "name": "dlv", "command": "dlv", "args": ["dap", "--listen", "127.0.0.1:${port}"], "fileTypes": ["go"],
            "rootMarkers": ["go.mod"], "attachesDirectly": true, "launchDefaults": {"outputMode": "remote"},
            "install": "go install github.com/go-delve/delve/cmd/dlv@latest",
        }),
        json!({
            "name": "lldb-dap", "command": lldb.as_deref().unwrap_or("lldb-dap"),
            "install": "install the system's lldb package",
        }),
        json!({"name": "gdb", "command": "gdb", "args": ["-q", "-i", "dap"], "install": "install GDB 14 or later"}),
    ]
}

/// The adapter called `name`, or else the first installed one for `program`, which is `None` for a running process.
pub fn choose(config: &Config, cwd: &Path, name: Option<&str>, program: Option<&Path>) -> Result<Adapter> {
    let programs = Programs::new(config, cwd);
    let Definitions { mut entries, problems } =
        definitions::load::<Adapter>(config, "dap", "adapters", built_in(&programs));
    let known = entries.iter().map(|adapter| adapter.name.as_str()).collect::<Vec<_>>().join(", ");
    let has_kind = |adapter: &Adapter| match program {
        Some(folder) if folder.is_dir() => {
            folder.ancestors().any(|above| adapter.root_markers.iter().any(|marker| above.join(marker).exists()))
        }
        Some(file) => has_type(file, &adapter.file_types),
        None => false,
    };
    match name {
        Some(name) => entries.retain(|adapter| adapter.name.eq_ignore_ascii_case(name.trim())),
        None if entries.iter().any(has_kind) => entries.retain(has_kind),
        // What no adapter claims is taken for a native program.
        None => entries.retain(|adapter| adapter.file_types.is_empty()),
    }
    if entries.is_empty() {
        bail!("No adapter fits. The known ones are {known}; dap.json adds more. {}", problems.join("\n"));
    }
    let installed = entries.iter().position(|adapter| programs.find(&adapter.command).is_some());
    Ok(entries.swap_remove(installed.unwrap_or(0)))
}

impl Adapter {
    fn peer(&self, process: Option<Process>, (reader, writer): (Reader, Writer)) -> Peer {
        let install = if process.is_some() { self.install.clone() } else { String::new() };
        Peer { name: self.name.clone(), install, process, reader, writer }
    }

    pub async fn connect(&self, host: &str, port: u16) -> Result<Peer> {
        let stream = TcpStream::connect((host, port)).await.with_context(|| format!("Cannot reach {host}:{port}"))?;
        Ok(self.peer(None, halves(stream)?))
    }

    pub async fn start(&self, config: &Config, cwd: &Path, confine: Option<&Confine>) -> Result<Peer> {
        let listens = self.args.iter().any(|arg| arg.contains(PORT_MARK));
        let port = if listens { TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port() } else { 0 };
        let args: Vec<_> = self.args.iter().map(|arg| arg.replace(PORT_MARK, &port.to_string())).collect();
        let command = Programs::new(config, cwd).command(&self.command, &args);
        let mut command = command.with_context(|| format!("{} is not installed ({})", self.name, self.install))?;
        if let Some(confine) = confine {
            confine(&mut command);
        }
        let (mut process, reader, writer) = Process::start(command)?;
        if !listens {
            return Ok(self.peer(Some(process), (reader, writer)));
        }
        process.keep_end_of(reader);
        let listening = async {
            loop {
                if let Ok(stream) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await {
                    return stream;
                }
                tokio::time::sleep(CONNECT_INTERVAL).await;
            }
        };
        let stream = tokio::select! {
            stream = listening => stream,
            ending = process.ending() => bail!("{} {ending}", self.name),
        };
        Ok(self.peer(Some(process), halves(stream)?))
    }
}

fn halves(stream: TcpStream) -> Result<(Reader, Writer)> {
    stream.set_nodelay(true)?;
    let (reader, writer) = stream.into_split();
    Ok((Box::new(reader), Box::new(writer)))
}
