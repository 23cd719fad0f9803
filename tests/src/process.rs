//! Child processes, their folders and their ports. None outlives the test process.

use crate::eventually;
use rustix::process::{Pid, Resource, Rlimit, geteuid, getrlimit, kill_process, setrlimit};
use rustix::process::{WaitId, WaitIdOptions, waitid};
use std::{
    collections::BTreeSet,
    env, fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{LazyLock, Mutex},
    thread,
    time::{Duration, Instant},
};
use tempfile::{NamedTempFile, TempDir};
use tokio::net::TcpSocket;

pub use rustix::process::Signal;

/// Leads the process group of all children. Its input closes however this process ends, and then it cleans up.
struct Janitor {
    shell: Child,
    root: PathBuf,
}

static JANITOR: LazyLock<Janitor> = LazyLock::new(|| {
    // Some tests open thousands of connections, and a login shell allows 1,024.
    let files = getrlimit(Resource::Nofile);
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: files.maximum,
            ..files
        },
    )
    .unwrap();
    let root = open_folder(&env::temp_dir()).keep();
    let script = r#"trap '' HUP TERM; read -r _; kill -TERM 0; sleep 3; rm -rf "$0"; kill -KILL 0"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).arg(&root).process_group(0);
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Janitor {
        shell: shell.spawn().expect("sh starts"),
        root,
    }
});

fn open_folder(parent: &Path) -> TempDir {
    let folder = TempDir::with_prefix_in("hookline-", parent).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

/// A new folder that other users may enter.
pub fn scratch() -> TempDir {
    open_folder(&JANITOR.root)
}

/// A loopback port below the kernel's ephemeral range, so that it stays free while its server restarts.
pub fn free_port() -> u16 {
    static TAKEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    // It must not listen: a child that another test forks meanwhile would keep the port taken.
    let can_bind = |port| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(([127, 0, 0, 1], port).into()).is_ok()
    };
    std::iter::repeat_with(|| rand::random_range(10_000..32_000))
        .find(|&port| TAKEN.lock().unwrap().insert(port) && can_bind(port))
        .unwrap()
}

/// Finds a program on the `PATH`, or where Debian keeps servers.
pub fn program(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let postgres = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten();
    env::split_paths(&path)
        .chain(postgres.map(|version| version.path().join("bin")))
        .chain(["/usr/sbin".into()])
        .map(|folder| folder.join(name))
        .find(|file| file.is_file())
        .unwrap_or_else(|| panic!("{name} is not installed; `make test` installs it"))
}

const NOBODY: u32 = 65534;

/// A command for a server that refuses to run as root.
pub(crate) fn unprivileged(name: &str) -> Command {
    let mut command = Command::new(program(name));
    command.current_dir("/");
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// Makes `path` private to the user of [`unprivileged`] commands.
pub(crate) fn hand_over(path: &Path) {
    fs::set_permissions(
        path,
        fs::Permissions::from_mode(if path.is_dir() { 0o700 } else { 0o600 }),
    )
    .unwrap();
    if geteuid().is_root() {
        std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

/// A running program with its output captured. The end of that output is shown if the test fails.
pub struct Process {
    name: String,
    child: Mutex<Child>,
    output: NamedTempFile,
    last_signal: Signal,
}

impl Process {
    pub fn spawn(name: &str, command: &mut Command) -> Self {
        let output = tempfile::Builder::new()
            .append(true)
            .tempfile_in(&JANITOR.root)
            .unwrap();
        let file = || output.as_file().try_clone().unwrap();
        command
            .process_group(JANITOR.shell.id() as i32)
            .stdin(Stdio::null())
            .stdout(file())
            .stderr(file());
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self {
            name: name.into(),
            child: Mutex::new(child),
            output,
            last_signal: Signal::KILL,
        }
    }

    /// When dropped, sends `signal` and allows a moment to clean up before the kill.
    pub fn ending_with(mut self, signal: Signal) -> Self {
        self.last_signal = signal;
        self
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().unwrap().id()
    }

    pub fn signal(&self, signal: Signal) {
        if self.is_running() {
            kill_process(Pid::from_child(&self.child.lock().unwrap()), signal).unwrap();
        }
    }

    /// SIGSTOP, then waits for it to take hold. Until one thread has taken the signal, the others run on.
    pub async fn freeze(&self) {
        self.signal(Signal::STOP);
        let pid = Pid::from_child(&self.child.lock().unwrap());
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
        eventually(&format!("{} stops", self.name), async || {
            waitid(WaitId::Pid(pid), options).unwrap().is_some()
        })
        .await;
    }

    pub fn is_running(&self) -> bool {
        self.status().is_none()
    }

    fn status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap()
    }

    pub async fn exited(&self) -> ExitStatus {
        eventually(&format!("{} exits", self.name), async || self.status()).await
    }

    /// SIGTERM, then waits for the exit.
    pub async fn terminate(&self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.exited().await
    }

    /// SIGKILL, then waits for the exit.
    pub async fn kill(&self) {
        self.signal(Signal::KILL);
        self.exited().await;
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path()).unwrap()).into_owned()
    }

    /// The most memory that was ever resident, in bytes.
    pub fn peak_memory(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        kilobytes.unwrap().trim().parse::<u64>().unwrap() * 1024
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() {
            let output = self.output();
            let lines: Vec<_> = output.lines().collect();
            eprintln!(
                "--- {}, last lines\n{}",
                self.name,
                lines[lines.len().saturating_sub(15)..].join("\n")
            );
        }
        self.signal(self.last_signal);
        let start = Instant::now();
        while self.is_running() && start.elapsed() < Duration::from_secs(5) {
            thread::sleep(Duration::from_millis(5));
        }
        self.signal(Signal::KILL);
        let _ = self.child.get_mut().unwrap().wait();
    }
}
