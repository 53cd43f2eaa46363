//! Finding programs, running servers that cannot outlive their owner, and waiting for them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// Long enough for a loaded machine; only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A Kubernetes program from the folder that `scripts/tools` provides; any other is left to `PATH`.
pub fn tool(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let output = Command::new(project_path("scripts/tools"))
            .stderr(Stdio::inherit())
            .output()
            .expect("scripts/tools starts");
        assert!(output.status.success(), "scripts/tools failed");
        String::from_utf8_lossy(&output.stdout).trim().into()
    });
    let path = FOLDER.join(name);
    if path.exists() { path } else { name.into() }
}

/// A loopback port that is free now, and that this process has not handed out before.
pub fn free_port() -> u16 {
    static TAKEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    loop {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        if TAKEN.lock().unwrap().insert(port) {
            return port;
        }
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep(Duration::from_millis(50));
    }
}

/// A shell script in its own process group, whose standard input closes when its owner dies.
fn tethered_shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "sh"]).stdin(Stdio::piped());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command.process_group(0);
    command
}

/// A server that is killed on drop, and also when this process dies without running destructors.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn start(program: impl AsRef<OsStr>, args: impl IntoIterator<Item = impl AsRef<OsStr>>, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        let child = tethered_shell(r#"exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@""#)
            .arg(program)
            .args(args)
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .expect("the shell starts");
        let log = log.to_owned();
        Self { child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Waits for `ready`. The error is the end of the log of a server that exited instead.
    pub fn await_ready(&mut self, mut ready: impl FnMut() -> bool) -> Result<(), String> {
        let mut exited = false;
        wait_until(&format!("the server of {:?} is ready", self.log), || {
            exited = self.child.try_wait().unwrap().is_some();
            exited || ready()
        });
        if !exited {
            return Ok(());
        }
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        Err(lines[lines.len().saturating_sub(15)..].join("\n"))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A folder, in memory where the system offers that, which is removed even if this process dies.
pub struct Scratch {
    folder: TempDir,
    janitor: Child,
}

impl Scratch {
    pub fn create() -> Self {
        let parent = roomy_memory_folder().unwrap_or_else(std::env::temp_dir);
        let folder = TempDir::with_prefix_in("gleaner-", parent).unwrap();
        // The pause lets the servers that write here die first.
        let janitor =
            tethered_shell(r#"read -r _; sleep 1; rm -rf "$1""#).arg(folder.path()).spawn().expect("the shell starts");
        Self { folder, janitor }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::write(&path, contents).unwrap();
        path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.janitor.kill();
        let _ = self.janitor.wait();
    }
}

/// Containers often have only 64 MiB there, which etcd's log alone fills.
fn roomy_memory_folder() -> Option<PathBuf> {
    let folder = "/dev/shm";
    let report = Command::new("df").args(["-Pm", folder]).output().ok()?;
    let report = String::from_utf8(report.stdout).ok()?;
    let free_mib: u64 = report.lines().nth(1)?.split_whitespace().nth(3)?.parse().ok()?;
    (free_mib >= 2048).then(|| folder.into())
}
