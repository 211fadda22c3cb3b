//! An interpreter that runs one of the scripts in `runners/`.

use crate::python;
use anyhow::{Context, Result};
use omp_core::{
    Workspace, fs,
    lines::Lines,
    process::{Group, which},
};
use omp_tools::Confine;
use serde_json::Value;
use std::{os::fd::OwnedFd, process::Command};
use tokio::{
    io::AsyncWriteExt,
    net::{
        UnixStream,
        unix::{OwnedReadHalf, pipe},
    },
    process::Child,
    sync::mpsc,
};

const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Moves the channel out of the way of a cell that reads its input.
const LAUNCHER: &str = r#"exec "$@" 3<&0 </dev/null"#;

#[derive(Clone, Copy)]
pub enum Language {
    Python,
    JavaScript,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "Python",
            Self::JavaScript => "JavaScript",
        }
    }
}

pub struct Kernel {
    pub child: Child,
    pub group: Group,
    /// Both output streams, in the order in which they were written.
    pub printed: pipe::Receiver,
    pub messages: Lines<OwnedReadHalf>,
    /// Holds at most a cell and the answers to the calls that run at one time.
    outbox: mpsc::UnboundedSender<String>,
    _script_folder: tempfile::TempDir,
}

impl Kernel {
    pub fn start(language: Language, workspace: &Workspace, confine: Option<&Confine>) -> Result<Self> {
        let (config, folder) = (&workspace.config, fs::private_temp_dir()?);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", LAUNCHER, "sh"]).current_dir(&workspace.cwd);
        let (name, script) = match language {
            Language::Python => {
                command.arg(python::interpreter(config, &workspace.cwd)?).arg("-u");
                command.env("MPLBACKEND", "Agg").env("PYTHONIOENCODING", "utf-8:backslashreplace");
                ("omp_kernel.py", include_str!("../runners/kernel.py"))
            }
            Language::JavaScript => {
                let path = config.env.get("PATH");
                match which("bun", path) {
                    // Left alone, Bun would load the project's .env and the scripts that its bunfig.toml names.
                    Some(bun) => command.arg(bun).args(["--no-env-file", "--no-install", "--config=/dev/null"]),
                    None => command.arg(which("node", path).context("JavaScript needs Bun or Node on PATH")?),
                };
                ("omp_kernel.cjs", include_str!("../runners/kernel.cjs"))
            }
        };
        let script_path = folder.path().join(name);
        fs::write_private(&script_path, script.as_bytes())?;
        let ((ours, theirs), (reader, writer)) = (std::os::unix::net::UnixStream::pair()?, std::io::pipe()?);
        command.arg(script_path).stdin(OwnedFd::from(theirs)).stdout(writer.try_clone()?).stderr(writer);
        if let Some(confine) = confine {
            confine(&mut command);
        }
        let (child, group) = Group::spawn(command).with_context(|| format!("Cannot start {}", language.name()))?;
        ours.set_nonblocking(true)?;
        let (incoming, mut outgoing) = UnixStream::from_std(ours)?.into_split();
        let (outbox, mut queued) = mpsc::unbounded_channel::<String>();
        // Apart from the reading, since both sides may be writing more than the socket holds.
        tokio::spawn(async move {
            while let Some(line) = queued.recv().await {
                if outgoing.write_all(line.as_bytes()).await.is_err() {
                    break;
                }
            }
        });
        Ok(Self {
            child,
            group,
            printed: pipe::Receiver::from_owned_fd(reader.into())?,
            messages: Lines::new(incoming, MAX_MESSAGE_BYTES),
            outbox,
            _script_folder: folder,
        })
    }

    pub fn send(&self, message: &Value) {
        // If the process has gone, the cell hears of that by waiting for it.
        let _ = self.outbox.send(format!("{message}\n"));
    }
}
