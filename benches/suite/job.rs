//! Runs one command under GNU time, in a clean environment, and checks that it did its work.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::Bench;
use crate::report::Sample;

/// After this a command counts as failed.
const TIME_LIMIT: &str = "15m";

#[must_use]
pub struct Job<'a> {
    bench: &'a Bench,
    command: Command,
}

#[derive(Deserialize)]
struct Plan {
    summary: Summary,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    delete: usize,
    cascade: usize,
    deleted: usize,
}

impl Bench {
    pub fn job(&self, program: impl AsRef<OsStr>) -> Job<'_> {
        let mut command = Command::new("time");
        command.args(["--quiet", "--format=%M %U %S", "--output=usage"]);
        command.args(["timeout", "--foreground", TIME_LIMIT]);
        command.arg(program).stdin(Stdio::null());
        command.current_dir(self.folder.path(""));
        // The user's own kubeconfig must stay out of reach.
        command.env_clear().env("HOME", self.folder.path("home"));
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        Job { bench: self, command }
    }

    /// `words` are its arguments. An empty `policy` means the default one.
    pub fn gleaner(&self, words: &str, policy: &str) -> Job<'_> {
        let mut job = self.job(&self.settings.binary).args(words.split(' '));
        if !policy.is_empty() {
            job = job.args([Path::new("--policy"), &self.policy_file(policy)]);
        }
        match words.split(' ').next() {
            Some("plan" | "run") => job.args(["--max-deletions", "10000000"]),
            _ => job,
        }
    }

    pub fn policy_file(&self, policy: &str) -> PathBuf {
        self.folder.write("policy.yaml", policy)
    }

    /// Lines that the last job printed.
    pub fn lines_printed(&self) -> Result<usize> {
        let text = fs::read_to_string(self.folder.path("stdout"))?;
        Ok(text.lines().count())
    }

    /// Requires that the JSON which gleaner last printed plans exactly so many deletions.
    pub fn expect_planned(&self, garbage: usize) -> Result<()> {
        let Summary { delete, cascade, .. } = self.summary()?;
        let planned = delete + cascade;
        ensure!(planned == garbage, "planned {planned} of {garbage}");
        Ok(())
    }

    pub fn expect_deleted(&self, garbage: usize) -> Result<()> {
        let deleted = self.summary()?.deleted;
        ensure!(deleted == garbage, "deleted {deleted} of {garbage}");
        Ok(())
    }

    fn summary(&self) -> Result<Summary> {
        let output = BufReader::new(File::open(self.folder.path("stdout"))?);
        let plan: Plan = serde_json::from_reader(output).context("the output is not a plan")?;
        Ok(plan.summary)
    }
}

impl Job<'_> {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(key, value);
        self
    }

    pub fn stdin(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// The peak memory of a pipeline is that of its largest process.
    pub fn run(mut self) -> Result<Sample> {
        let path = |name| self.bench.folder.path(name);
        self.command.stdout(File::create(path("stdout"))?);
        self.command.stderr(File::create(path("stderr"))?);
        let start = Instant::now();
        let status = self.command.status().context("cannot start GNU time")?;
        let seconds = start.elapsed().as_secs_f64();
        if !status.success() {
            let log = fs::read_to_string(path("stderr"))?;
            let lines: Vec<_> = log.lines().collect();
            let end = lines[lines.len().saturating_sub(5)..].join("\n");
            bail!("{status} after {seconds:.1} s\n{end}");
        }
        let usage = fs::read_to_string(path("usage"))?;
        let figures = usage.split_whitespace().map(str::parse);
        let [kib, user, system] = figures.collect::<Result<Vec<f64>, _>>()?[..] else {
            bail!("GNU time printed {usage:?}");
        };
        Ok(Sample { cpu_seconds: Some(user + system), peak_mib: Some(kib / 1024.0), ..Sample::of_seconds(seconds) })
    }
}

/// Whether an optional peer is installed. Its absence is mentioned.
pub fn is_on_path(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).any(|folder| folder.join(program).is_file());
    if !found {
        eprintln!("{program} is not on PATH, so it is left out");
    }
    found
}

/// The first line of `--version`.
pub fn version_of(program: &Path) -> Result<String> {
    let output = Command::new(program).arg("--version").output();
    let output = output.with_context(|| format!("cannot start {}", program.display()))?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.lines().next().unwrap_or_default().to_owned())
}
