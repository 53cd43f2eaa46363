//! Runs the built binary in a clean environment, and reads what it printed.

use std::ffi::OsStr;
use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use serde_json::Value;
use tempfile::TempDir;

use super::policies::DEFAULT_POLICY;
use super::process::{project_path, wait_until};

/// One invocation. It has an empty home, and no cluster until it is given a kubeconfig.
#[must_use]
pub struct Gleaner {
    command: Command,
    home: TempDir,
}

impl Gleaner {
    pub fn new(args: &[&str]) -> Self {
        // Cargo tells tests and benchmarks where the binary is, but not examples.
        let binary = option_env!("CARGO_BIN_EXE_gleaner").unwrap_or("gleaner");
        let home = TempDir::new().unwrap();
        let mut command = Command::new(binary);
        command.args(args).current_dir(project_path(""));
        command.env_clear().env("HOME", home.path());
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.stdin(std::process::Stdio::null());
        Self { command, home }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(key, value);
        self
    }

    /// Replaces any earlier one.
    pub fn kubeconfig(self, path: &Path) -> Self {
        self.env("KUBECONFIG", path)
    }

    /// Adds `--policy` with a file of this text.
    pub fn policy(self, text: &str) -> Self {
        if text == DEFAULT_POLICY {
            return self;
        }
        let name = format!("policy-{}.yaml", self.command.get_args().len());
        let path = self.home.path().join(name);
        fs::write(&path, text).unwrap();
        self.arg("--policy").arg(path)
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        let path = self.home.path().join("stdin");
        fs::write(&path, input).unwrap();
        self.command.stdin(File::open(path).unwrap());
        self
    }

    pub fn spawn(mut self) -> Running {
        let file = |name| File::create(self.home.path().join(name)).unwrap();
        self.command.stdout(file("stdout")).stderr(file("stderr"));
        let child = self.command.spawn().expect("gleaner starts");
        let home = self.home;
        Running { child, home }
    }

    #[track_caller]
    pub fn output(self) -> Output {
        self.spawn().wait()
    }

    /// Runs it, and requires exit code 0.
    #[track_caller]
    pub fn success(self) -> Output {
        self.exits(0)
    }

    /// Runs it, and requires this exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        self.output().exits(code)
    }
}

/// A gleaner that is still running. It is killed on drop.
pub struct Running {
    child: Child,
    home: TempDir,
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// `name` as in `TERM` or `INT`.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.id());
        Output::of(Command::new("/bin/sh").args(["-c", &script])).success();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// What it has logged so far.
    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        wait_until("gleaner exits", || !self.is_running());
        let status = self.child.wait().unwrap();
        Output::new(status, self.read("stdout"), self.stderr())
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.home.path().join(name)).unwrap()).into_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A finished command. Its `Display` is all that it printed, for assertion messages.
pub struct Output {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// Null unless standard output is JSON.
    pub json: Value,
}

impl Output {
    fn new(status: ExitStatus, stdout: String, stderr: String) -> Self {
        Self {
            code: status.code().unwrap_or(-1),
            json: serde_json::from_str(&stdout).unwrap_or_default(),
            stdout,
            stderr,
        }
    }

    /// Runs any program to its end.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = match command.output() {
            Ok(output) => output,
            Err(error) => panic!("cannot start {:?}: {error}", command.get_program()),
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self::new(output.status, text(&output.stdout), text(&output.stderr))
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit code {code}, got {self}");
        self
    }

    #[track_caller]
    pub fn objects(&self) -> &[Value] {
        match self.json["objects"].as_array() {
            Some(objects) => objects,
            None => panic!("expected a plan in JSON, got {self}"),
        }
    }

    #[track_caller]
    pub fn find(&self, kind: &str, name: &str) -> Option<&Value> {
        let mut objects = self.objects().iter();
        objects.find(|object| object["kind"] == kind && object["name"] == name)
    }

    #[track_caller]
    pub fn object(&self, kind: &str, name: &str) -> &Value {
        match self.find(kind, name) {
            Some(object) => object,
            None => panic!("{kind} {name} is not in {self}"),
        }
    }

    #[track_caller]
    pub fn verdict(&self, kind: &str, name: &str) -> &str {
        text(&self.object(kind, name)["verdict"])
    }

    /// Empty where there is none.
    #[track_caller]
    pub fn outcome(&self, kind: &str, name: &str) -> &str {
        text(&self.object(kind, name)["outcome"])
    }

    #[track_caller]
    pub fn message(&self, kind: &str, name: &str) -> &str {
        text(&self.object(kind, name)["message"])
    }

    /// Requires this verdict, with a message that holds these words.
    #[track_caller]
    pub fn assert_verdict(&self, kind: &str, name: &str, verdict: &str, words: &str) {
        let object = self.object(kind, name);
        assert!(
            object["verdict"] == verdict && text(&object["message"]).contains(words),
            "expected {verdict} with {words:?}, got {object:#}"
        );
    }

    /// The sorted names of the objects whose `field` has this value.
    #[track_caller]
    pub fn names_with(&self, field: &str, value: &str) -> Vec<&str> {
        let matching = self.objects().iter().filter(|o| o[field] == value);
        let mut names: Vec<_> = matching.map(|object| text(&object["name"])).collect();
        names.sort_unstable();
        names
    }

    /// The sorted names of all that the plan removes, cascades included.
    #[track_caller]
    pub fn doomed(&self) -> Vec<&str> {
        let mut names = self.names_with("verdict", "delete");
        names.extend(self.names_with("verdict", "cascade"));
        names.sort_unstable();
        names
    }

    /// The sorted names of all that the run removed.
    #[track_caller]
    pub fn deleted(&self) -> Vec<&str> {
        self.names_with("outcome", "deleted")
    }

    /// Their messages, one a line.
    pub fn problems(&self) -> String {
        self.messages("problems")
    }

    /// Their messages, one a line.
    pub fn notes(&self) -> String {
        self.messages("notes")
    }

    fn messages(&self, list: &str) -> String {
        let entries = self.json[list].as_array().into_iter().flatten();
        let messages: Vec<_> = entries.map(|entry| text(&entry["message"])).collect();
        messages.join("\n")
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "exit code {}", self.code)?;
        write!(f, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr)
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
