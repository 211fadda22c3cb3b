//! Confines commands to writing in given folders, and optionally keeps them off the network.

use crate::place::temporary_folders;
use anyhow::Result;
use std::{os::unix::process::CommandExt, path::PathBuf, process::Command, sync::Arc};

const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// Rules that the kernel enforces on a command and on everything that it starts.
#[derive(Clone)]
pub struct Sandbox(Arc<platform::Rules>);

impl Sandbox {
    /// Lets commands write in `writable`, temporary folders and harmless devices. Fails if that cannot be enforced.
    pub fn new(writable: &[PathBuf], network: bool) -> Result<Self> {
        let mut paths = temporary_folders(Some(std::env::temp_dir()));
        paths.extend(DEVICES.map(PathBuf::from));
        paths.extend_from_slice(writable);
        Self::exactly(&paths, network)
    }

    fn exactly(writable: &[PathBuf], network: bool) -> Result<Self> {
        Ok(Self(Arc::new(platform::Rules::new(writable, network)?)))
    }

    /// Makes `command` start confined, or not at all.
    pub fn confine(&self, command: &mut Command) {
        let rules = Arc::clone(&self.0);
        // SAFETY: `enforce` only makes system calls on data that was prepared before the fork.
        unsafe { command.pre_exec(move || rules.enforce()) };
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use anyhow::{Context, Result, anyhow};
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
        path_beneath_rules,
    };
    use seccompiler::{
        BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule, TargetArch,
    };
    use std::{
        collections::BTreeMap,
        io,
        os::fd::{AsRawFd, OwnedFd},
        path::PathBuf,
    };

    const NEEDS_LANDLOCK: &str = "The sandbox needs Linux 6.2 or later with Landlock enabled";

    pub struct Rules {
        files: OwnedFd,
        offline: Option<BpfProgram>,
    }

    impl Rules {
        pub fn new(writable: &[PathBuf], network: bool) -> Result<Self> {
            let files = file_rules(writable).context(NEEDS_LANDLOCK)?.context(NEEDS_LANDLOCK)?;
            let offline = (!network).then(offline_filter).transpose().context("Cannot turn the network off")?;
            let rules = Self { files, offline };
            // The rules bind only the thread that takes them on, so a spare one shows whether the kernel accepts them.
            let trial = std::thread::scope(|scope| scope.spawn(|| rules.enforce()).join());
            trial.map_err(|_| anyhow!("Cannot try the sandbox"))?.context("The kernel refuses the sandbox")?;
            Ok(rules)
        }

        /// Async-signal-safe: it neither allocates nor locks.
        pub fn enforce(&self) -> io::Result<()> {
            let (on, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
            // SAFETY: both calls take plain integers, and the descriptor is open for as long as `self` lives.
            let confined = unsafe {
                libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) == 0
                    && libc::syscall(libc::SYS_landlock_restrict_self, self.files.as_raw_fd(), 0) == 0
            };
            if confined && self.offline.as_ref().is_none_or(|filter| seccompiler::apply_filter(filter).is_ok()) {
                return Ok(());
            }
            Err(io::Error::last_os_error())
        }
    }

    fn file_rules(writable: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
        // Before its third version, Landlock lets any file be truncated.
        let writes = AccessFs::from_write(ABI::V3);
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(writes)?;
        Ok(ruleset.create()?.add_rules(path_beneath_rules(writable, writes))?.into())
    }

    /// Refuses every socket but local ones, and io_uring, which can open sockets of its own.
    fn offline_filter() -> Result<BpfProgram, BackendError> {
        let not_local = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
        let refused = BTreeMap::from([
            (libc::SYS_socket, vec![SeccompRule::new(vec![not_local])?]),
            (libc::SYS_io_uring_setup, Vec::new()),
        ]);
        let refusal = SeccompAction::Errno(libc::EPERM as u32);
        let architecture = TargetArch::try_from(std::env::consts::ARCH)?;
        SeccompFilter::new(refused, SeccompAction::Allow, refusal, architecture)?.try_into()
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub enum Rules {}

    impl Rules {
        pub fn new(_writable: &[std::path::PathBuf], _network: bool) -> anyhow::Result<Self> {
            anyhow::bail!("The sandbox needs Landlock, which only Linux has")
        }

        pub fn enforce(&self) -> std::io::Result<()> {
            match *self {}
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::{
        fs,
        net::{TcpListener, UdpSocket},
        path::Path,
    };

    fn succeeds(sandbox: &Sandbox, folder: &Path, script: &str) -> bool {
        let mut bash = Command::new("bash");
        sandbox.confine(bash.args(["-c", script]).current_dir(folder));
        bash.output().unwrap().status.success()
    }

    #[test]
    fn writes_outside_the_listed_folders_fail() {
        let top = tempfile::tempdir().unwrap();
        let (inside, kept) = (top.path().join("inside"), top.path().join("kept"));
        fs::create_dir(&inside).unwrap();
        fs::write(&kept, "kept").unwrap();
        // `new` would let all of the temporary folder be written, and with it this test's outside.
        let sandbox = Sandbox::exactly(std::slice::from_ref(&inside), true).unwrap();
        assert!(succeeds(&sandbox, &inside, "mkdir d && cat ../kept > copy && mv copy d/"));
        for script in ["echo x > ../new", "echo x >> ../kept", "rm ../kept", "ln -s ../kept link && echo x > link"] {
            assert!(!succeeds(&sandbox, &inside, script), "{script}");
        }
        assert_eq!(fs::read_to_string(&kept).unwrap(), "kept");
        assert!(!top.path().join("new").exists());
        fs::write(&kept, "the parent stays free").unwrap();
    }

    #[test]
    fn temporary_files_and_the_null_device_work() {
        let sandbox = Sandbox::new(&[], true).unwrap();
        assert!(succeeds(&sandbox, Path::new("/"), r#"f=$(mktemp) && echo x > "$f" && rm "$f" && echo x > /dev/null"#));
    }

    #[test]
    fn no_network_stops_tcp_and_udp() {
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        for (protocol, address) in [("tcp", tcp.local_addr().unwrap()), ("udp", udp.local_addr().unwrap())] {
            let script = format!("echo x > /dev/{protocol}/127.0.0.1/{}", address.port());
            for network in [true, false] {
                assert_eq!(succeeds(&Sandbox::new(&[], network).unwrap(), Path::new("/"), &script), network);
            }
        }
    }
}
