//! The flags that several commands share.

use std::{path::PathBuf, time::Duration};

use clap::builder::PossibleValuesParser;

use crate::{
    cluster::{Api, Limits, Stop, Target},
    model::{
        text,
        time::{self, Span, Time},
    },
    policy::{self, Policy, PolicyError, Source, presets},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Policy")]
pub struct PolicyFlags {
    /// A policy file (repeatable) [default: the built-in `default` preset]
    #[arg(long = "policy", value_name = "FILE")]
    pub policies: Vec<PathBuf>,
    /// A built-in policy (repeatable); its rules come after those of the files
    #[arg(long = "preset", value_name = "NAME", value_delimiter = ',', value_parser = PossibleValuesParser::new(presets::names()))]
    presets: Vec<String>,
    /// Confine deletions to this namespace (repeatable) [default: all]
    #[arg(short, long = "namespace", value_name = "NAME", value_delimiter = ',', value_parser = namespace)]
    namespaces: Vec<String>,
    /// All namespaces, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespaces")]
    all_namespaces: bool,
    /// Refuse a plan with more deletions than this, cascades included [default: the policy's]
    #[arg(long, value_name = "N")]
    max_deletions: Option<usize>,
}

impl PolicyFlags {
    pub fn load(&self) -> Result<Policy, PolicyError> {
        let mut sources = self.policies.iter().map(|path| Source::read(path)).collect::<Result<Vec<_>, _>>()?;
        sources.extend(self.presets.iter().flat_map(|name| presets::sources(name)));
        if sources.is_empty() {
            sources.extend(presets::sources("default"));
        }
        let mut policy = policy::load(&sources)?;
        policy.max_deletions = self.max_deletions.unwrap_or(policy.max_deletions);
        policy.only = self.namespaces.clone();
        policy.only.sort();
        policy.only.dedup();
        Ok(policy)
    }
}

/// An empty name, as from an unset variable, must not come to mean every namespace.
pub fn namespace(name: &str) -> Result<String, &'static str> {
    let valid = text::is_name(name) && !name.contains(|c: char| c.is_ascii_uppercase() || c == '.' || c == '_');
    if valid { Ok(name.into()) } else { Err("this is not the name of a namespace") }
}

#[derive(clap::Args)]
pub struct ClusterFlags {
    #[command(flatten)]
    target: Target,
    /// The most time for the whole command; a run then stops cleanly, and leaves the rest as backlog
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = positive_duration)]
    timeout: Duration,
    /// How long the server may leave a request unanswered
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = positive_duration)]
    request_timeout: Duration,
    /// The most requests at once; fewer while the server pushes back
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: u16,
    /// The most requests a second [default: no limit]
    #[arg(long, value_name = "N", value_parser = rate)]
    qps: Option<f64>,
}

impl ClusterFlags {
    pub async fn connect(&self, stop: Stop) -> anyhow::Result<Api> {
        let limits = Limits {
            timeout: self.timeout,
            silence: self.request_timeout,
            concurrency: self.concurrency.into(),
            qps: self.qps,
        };
        Api::connect(&self.target, limits, stop).await
    }
}

fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(text.parse::<Span>()?.0).filter(|duration| !duration.is_zero()).ok_or("it must be more than 0".into())
}

fn rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| (0.01..=1e6).contains(rate)).ok_or("it must be a number from 0.01 to 1000000")
}

/// What every command that plans takes.
#[derive(clap::Args)]
pub struct PlanFlags {
    #[command(flatten)]
    pub policy: PolicyFlags,
    /// Take only the oldest whole units, up to this many objects and in turn from each namespace
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    #[command(flatten)]
    pub cluster: ClusterFlags,
    /// Where the gleaner-state ConfigMap is [default: the pod's namespace, else `gleaner`]
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    pub state_namespace: Option<String>,
}

/// What only the commands that delete nothing take.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// Read `kubectl get -o json` or `-o yaml` output, not a cluster; `-` is standard input (repeatable)
    #[arg(long, value_name = "FILE")]
    pub from: Vec<PathBuf>,
    /// Judge ages as of this time, such as 2030-01-31T18:00:00Z or 2030-01-31
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub now: Option<Time>,
}

fn moment(text: &str) -> Result<Time, &'static str> {
    time::parse(text)
        .or(time::parse_utc(text, &[]))
        .ok_or("write an RFC 3339 time, such as 2030-01-31T18:00:00Z, or a date")
}
