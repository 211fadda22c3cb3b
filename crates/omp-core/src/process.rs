//! Child processes, each in a group of its own that ends with its owner.

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use std::{
    io::{self, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Output, Stdio},
    time::Duration,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

/// How long a group has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(300);

const MAX_OUTPUT_BYTES: u64 = 512 << 20;

/// Keeps the list of live groups and kills them when its input closes, which happens however omp ends, SIGKILL too.
const WATCHDOG: &str = r#"groups=' '
while read -r change group; do
  case $change in
    +) groups="$groups$group " ;;
    -) case $groups in *" $group "*) groups="${groups%% $group *} ${groups#* $group }" ;; esac ;;
  esac
done
for group in $groups; do kill -TERM -$group; pkill -TERM -s $group; done
[ "$groups" = ' ' ] || sleep 0.3
for group in $groups; do kill -KILL -$group; pkill -KILL -s $group; done"#;

fn tell_watchdog(change: char, group: Pid) {
    static WATCHER: Mutex<Option<std::process::Child>> = Mutex::new(None);
    let mut watcher = WATCHER.lock();
    if watcher.is_none() {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG]).current_dir("/").process_group(0);
        *watcher = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
    }
    if let Some(input) = watcher.as_mut().and_then(|watcher| watcher.stdin.as_mut()) {
        // Without the watchdog, groups still end on every exit but SIGKILL.
        let _ = input.write_all(format!("{change} {}\n", group.as_raw_nonzero()).as_bytes());
    }
}

/// Empty where there is no `/proc`.
fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// The ids of a process's session and group. Those of kernel threads are 0, which rustix does not allow for.
fn session_and_group(process: Pid) -> (i32, i32) {
    let process = process.as_raw_nonzero().get();
    // SAFETY: neither call touches memory.
    unsafe { (libc::getsid(process), libc::getpgid(process)) }
}

fn parent_of(process: Pid) -> Option<Pid> {
    let status = std::fs::read_to_string(format!("/proc/{}/stat", process.as_raw_nonzero())).ok()?;
    Pid::from_raw(status.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?)
}

/// The processes below `root`, whatever group or session they have moved to.
fn descendants(root: Pid) -> Vec<Pid> {
    let links: Vec<_> = all_processes().filter_map(|process| Some((parent_of(process)?, process))).collect();
    let (mut found, mut next) = (vec![root], 0);
    while let Some(&parent) = found.get(next) {
        found.extend(links.iter().filter(|link| link.0 == parent).map(|link| link.1));
        next += 1;
    }
    found.split_off(1)
}

/// A process group, with the groups that programs such as `timeout` start in its session. Dropping it kills them all.
pub struct Group {
    id: Pid,
    watched: bool,
}

impl Group {
    /// Starts `command` in a session of its own, where it cannot reach omp's terminal.
    pub fn spawn(command: Command) -> io::Result<(tokio::process::Child, Self)> {
        let (child, mut group) = Self::spawn_unwatched(command)?;
        group.watch();
        Ok((child, group))
    }

    fn spawn_unwatched(mut command: Command) -> io::Result<(tokio::process::Child, Self)> {
        // SAFETY: setsid is async-signal-safe and touches no memory.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let child = tokio::process::Command::from(command).spawn()?;
        let group = child.id().and_then(Self::led_by).expect("a child that has not been awaited has an id");
        Ok((child, group))
    }

    fn led_by(leader: u32) -> Option<Self> {
        Some(Self { id: Pid::from_raw(leader.try_into().ok()?)?, watched: false })
    }

    fn watch(&mut self) {
        self.watched = true;
        tell_watchdog('+', self.id);
    }

    /// Takes charge of the group that the process `leader` leads.
    pub fn adopt(leader: u32) -> Option<Self> {
        let mut group = Self::led_by(leader)?;
        group.watch();
        Some(group)
    }

    pub fn id(&self) -> i32 {
        self.id.as_raw_nonzero().get()
    }

    pub fn is_alive(&self) -> bool {
        test_kill_process_group(self.id).is_ok() || self.strays().next().is_some()
    }

    fn strays(&self) -> impl Iterator<Item = Pid> {
        // Looking costs a system call for each process, which a short command is not worth.
        let candidates = self.watched.then(all_processes).into_iter().flatten();
        candidates.filter(|process| matches!(session_and_group(*process), (session, group) if session == self.id() && group != session))
    }

    pub fn signal(&self, signal: Signal) {
        // It fails only when the group has gone already.
        let _ = kill_process_group(self.id, signal);
        self.strays().for_each(|process| _ = kill_process(process, signal));
    }

    /// Lets go of a group in which nothing lives, without a second look.
    pub fn if_alive(mut self) -> Option<Self> {
        if self.is_alive() {
            return Some(self);
        }
        if std::mem::take(&mut self.watched) {
            tell_watchdog('-', self.id);
        }
        None
    }

    /// Asks the group to end, gives its leader a moment to do so, then kills what is left.
    pub async fn terminate(self, leader: &mut tokio::process::Child) {
        let is_outside = |process: &Pid| session_and_group(*process).0 != self.id();
        let detached: Vec<_> = descendants(self.id).into_iter().filter(is_outside).collect();
        self.signal(Signal::TERM);
        detached.iter().for_each(|process| _ = kill_process(*process, Signal::TERM));
        let _ = tokio::time::timeout(GRACE, leader.wait()).await;
        detached.iter().for_each(|process| _ = kill_process(*process, Signal::KILL));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        if self.watched {
            tell_watchdog('-', self.id);
        }
    }
}

async fn read_all(pipe: impl AsyncRead + Unpin) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if pipe.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes).await? as u64 > MAX_OUTPUT_BYTES {
        return Err(io::Error::other(format!("it printed more than {} MiB", MAX_OUTPUT_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Runs a command to its end on `input`, and collects what it prints.
pub async fn output(mut command: Command, input: &[u8], timeout: Duration) -> Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, mut group) = Group::spawn_unwatched(command).with_context(|| format!("Cannot run {program}"))?;
    let mut stdin = child.stdin.take().expect("stdin was piped");
    // A command may end without reading its input.
    let feed = async move { drop(stdin.write_all(input).await) };
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both were piped");
    let collect = async {
        let (stdout, stderr) = tokio::try_join!(read_all(stdout), read_all(stderr))?;
        io::Result::Ok(Output { status: child.wait().await?, stdout, stderr })
    };
    // Most of these end at once, and are not worth starting the watchdog for.
    let expired = async {
        tokio::time::sleep(GRACE).await;
        group.watch();
        tokio::time::sleep(timeout).await;
    };
    tokio::select! {
        (_, output) = async { tokio::join!(feed, collect) } => output.with_context(|| format!("Cannot read from {program}")),
        () = expired => anyhow::bail!("{program} did not finish in {} s", timeout.as_secs()),
    }
}

/// Finds a program in the folders of `path_variable`. Relative ones are passed over: a project could plant a program there.
pub fn which(program: &str, path_variable: Option<&str>) -> Option<PathBuf> {
    let folders = std::env::split_paths(path_variable?).filter(|folder| folder.is_absolute());
    folders
        .map(|folder| folder.join(program))
        .find(|path| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok())
}

/// `git` in `dir`, set up to run none of the repository's hooks, monitors or pagers and to take no optional locks.
///
/// Commands that read work-tree content (`status`, `diff`, `add`) can still run a repository's filters;
/// [`git_without_filters`] closes that too.
pub fn git(dir: &std::path::Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir).env("GIT_TERMINAL_PROMPT", "0").env("GIT_NO_LAZY_FETCH", "1");
    git.args(["--no-pager", "--no-optional-locks"]);
    for setting in ["core.fsmonitor=false", "core.hooksPath=/dev/null", "log.showSignature=false"] {
        git.args(["-c", setting]);
    }
    git
}

/// [`git`] with the filters of the repository's own configuration switched off. Add `--ignore-submodules=dirty`
/// to `status` and `--no-ext-diff --no-textconv` to `diff`.
pub async fn git_without_filters(dir: &std::path::Path) -> Result<Command> {
    let mut list = git(dir);
    list.args(["config", "--show-scope", "--name-only", "--get-regexp", r"^filter\..*\.(clean|smudge|process)$"]);
    let listed = output(list, &[], Duration::from_secs(10)).await?;
    let listed = String::from_utf8_lossy(&listed.stdout);
    let keys = listed.lines().filter_map(|line| line.split_once('\t'));
    let keys = keys.filter(|(scope, _)| !["global", "system"].contains(scope)).map(|(_, key)| key);
    let required = |key: &str| format!("{}.required", key.rsplit_once('.').map_or(key, |(filter, _)| filter));
    let overrides: Vec<_> = keys.flat_map(|key| [(key.to_owned(), ""), (required(key), "false")]).collect();
    let mut git = git(dir);
    git.env("GIT_CONFIG_COUNT", overrides.len().to_string());
    for (index, (key, value)) in overrides.iter().enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    Ok(git)
}
