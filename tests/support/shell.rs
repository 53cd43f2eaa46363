//! Runs gleaner from a shell, for what needs a terminal or a resource limit.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::process::wait_until;
use super::runner::Output;
use super::sandbox::Sandbox;

/// The shell words that start gleaner in the sandbox, under a policy of this text.
pub fn command_line(lab: &Sandbox, policy: &str, args: &str) -> String {
    let binary = option_env!("CARGO_BIN_EXE_gleaner").unwrap_or("gleaner");
    let file = lab.path(&lab.unique("policy"));
    fs::write(&file, policy).unwrap();
    let (file, kubeconfig) = (file.display(), lab.user.kubeconfig.display());
    let scope = format!("-n {0} --state-namespace {0}", lab.namespace);
    format!("'{binary}' {args} {scope} --policy '{file}' --kubeconfig '{kubeconfig}'")
}

fn clean(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("TERM", "xterm");
    command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

/// Writes fail once a file holds so many blocks of 512 bytes, as they do on a full disk.
pub fn with_room_for(blocks: u32, command_line: &str) -> Output {
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec {command_line}");
    Output::of(clean("/bin/sh").args(["-c", &script]))
}

/// A command on a pseudo-terminal. It is hung up on drop.
pub struct Terminal {
    script: Child,
    screen: PathBuf,
}

impl Terminal {
    pub fn start(lab: &Sandbox, command_line: &str) -> Self {
        let screen = lab.path(&lab.unique("screen"));
        let script = clean("script")
            .args(["-qefc", &format!("exec {command_line}"), "/dev/null"])
            .stdin(Stdio::piped())
            .stdout(File::create(&screen).unwrap())
            .spawn()
            .expect("util-linux's script starts");
        Self { script, screen }
    }

    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.screen).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn await_text(&mut self, text: &str) {
        wait_until(text, || self.has_ended() || self.screen().contains(text));
        let screen = self.screen();
        assert!(screen.contains(text), "no {text:?} in {screen}");
    }

    pub fn press(&mut self, keys: &str) {
        let keyboard = self.script.stdin.as_mut().unwrap();
        keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        wait_until("the command ends", || self.has_ended());
        self.script.wait().unwrap().code().unwrap_or(-1)
    }

    fn has_ended(&mut self) -> bool {
        self.script.try_wait().unwrap().is_some()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.script.kill();
        let _ = self.script.wait();
    }
}
