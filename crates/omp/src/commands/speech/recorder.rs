//! The microphone, through whichever recording program is installed.

use anyhow::{Context, Result, bail};
use omp_core::process::{self, Group};
use omp_core::{Config, text};
use rustix::process::Signal;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

/// How long a recorder has to finish its file.
const GRACE: Duration = Duration::from_secs(5);
const FFMPEG: &str = if cfg!(target_os = "macos") {
    "-nostdin -v error -f avfoundation -i :default -ar 16000 -ac 1"
} else {
    "-nostdin -v error -f alsa -i default -ar 16000 -ac 1"
};
/// With these arguments and a file's name, each writes WAV until it is interrupted.
const RECORDERS: [(&str, &str); 5] = [
    ("pw-record", "--rate 16000 --channels 1 --format s16"),
    ("parecord", "--rate=16000 --channels=1 --format=s16le --file-format=wav --latency-msec=50"),
    ("arecord", "-q -r 16000 -c 1 -f S16_LE -t wav"),
    ("rec", "-q -r 16000 -c 1 -b 16"),
    ("ffmpeg", FFMPEG),
];

pub struct Recorder {
    pub program: PathBuf,
    arguments: &'static str,
}

impl Recorder {
    pub fn find(config: &Config) -> Result<Self> {
        let found = RECORDERS.into_iter().find_map(|(name, arguments)| {
            Some(Self { program: process::which(name, config.env.real("PATH"))?, arguments })
        });
        found.context("No program can record. Install pw-record, parecord, arecord, sox or ffmpeg.")
    }

    /// Records into `file` until `stop` ends.
    pub async fn record(&self, file: &Path, stop: impl Future<Output = ()>) -> Result<()> {
        let name = self.program.display();
        let mut command = Command::new(&self.program);
        command.args(self.arguments.split(' ')).arg(file);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let (child, group) = Group::spawn(command).with_context(|| format!("Cannot run {name}"))?;
        let mut ended = std::pin::pin!(child.wait_with_output());
        tokio::select! {
            output = &mut ended => {
                let output = output?;
                let complaint = String::from_utf8_lossy(&output.stderr);
                bail!("{name} stopped recording ({}): {}", output.status, text::tail(complaint.trim(), 500))
            }
            () = stop => group.signal(Signal::INT),
        }
        // Recorders differ in their exit code after an interrupt, so it tells nothing.
        tokio::time::timeout(GRACE, ended).await.with_context(|| format!("{name} does not stop"))??;
        Ok(())
    }
}
