//! Times gleaner on a real control plane and on snapshots, beside kubectl, bare requests and its
//! peers. Results go to standard output as Markdown, progress to standard error.

#[path = "../../tests/support/mod.rs"]
mod support;

mod delay;
mod floor;
mod headline;
mod job;
mod load;
mod populations;
mod report;
mod shapes;
mod stage;
mod world;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{CommandFactory, FromArgMatches, Parser, ValueEnum};

use report::Report;
use shapes::SHAPES;
use support::process::Scratch;

/// Times gleaner beside kubectl and bare requests, and beside kube-janitor and
/// kubectl-check-ownerreferences if they are on PATH.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
pub struct Settings {
    /// Scenarios, or the groups `headline`, `load`, `shapes` and `all`
    #[arg(default_value = "headline")]
    scenarios: Vec<String>,
    /// Multiplies the size of every scenario
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// How many runs a median is taken of; what takes over 15 s runs once
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Runs the shapes from this source alone
    #[arg(long)]
    only: Option<Source>,
    /// Seeds the first scenario, prints where it is and keeps it until interrupted, for profiling
    #[arg(long)]
    keep: bool,
    /// The binary to measure: an absolute path, or a name on PATH
    #[arg(long, env = "GLEANER_BIN", default_value = env!("CARGO_BIN_EXE_gleaner"))]
    binary: PathBuf,
    /// An etcd of version 3.5.13 or newer
    #[arg(long, env = "GLEANER_ETCD")]
    etcd: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Source {
    Live,
    Snapshot,
}

/// What every scenario shares.
pub struct Bench {
    settings: Settings,
    /// The working directory of the measured commands.
    folder: Scratch,
    report: Report,
}

impl Bench {
    /// With `--keep`, prints `whereabouts` and never returns.
    fn hold_if_asked(&self, whereabouts: &str) {
        if self.settings.keep {
            println!("{whereabouts}");
            eprintln!("Ready. Ctrl-C removes it all.");
            loop {
                std::thread::park();
            }
        }
    }
}

struct Scenario {
    name: &'static str,
    about: &'static str,
    run: fn(&Bench) -> Result<()>,
}

const GROUPS: [(&str, &[Scenario]); 2] = [("headline", headline::ALL), ("load", load::ALL)];

/// The group, name and description of every scenario.
fn catalogue() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let scenarios = GROUPS.into_iter().flat_map(|(group, all)| all.iter().map(move |one| (group, one.name, one.about)));
    scenarios.chain(SHAPES.iter().map(|one| ("shapes", one.name, one.about)))
}

fn parse_settings() -> Settings {
    let lines: Vec<_> = catalogue().map(|(group, name, about)| format!("  {group:9}{name:14}{about}")).collect();
    let command = Settings::command().after_help(format!("Scenarios:\n{}", lines.join("\n")));
    let matches = command.get_matches_from(std::env::args().filter(|arg| arg != "--bench"));
    Settings::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn run(bench: &Bench) -> Result<()> {
    let asked = &bench.settings.scenarios;
    let means = |word: &str, group, name| [group, name, "all"].contains(&word);
    for word in asked {
        if !catalogue().any(|(group, name, _)| means(word, group, name)) {
            bail!("there is no scenario {word}; --help lists them");
        }
    }
    let chosen = |group, name| asked.iter().any(|word| means(word, group, name));

    report::print_preamble(bench)?;
    for (group, scenarios) in GROUPS {
        for scenario in scenarios.iter().filter(|one| chosen(group, one.name)) {
            report::print_heading(scenario.name, scenario.about);
            (scenario.run)(bench)?;
        }
    }
    shapes::run(bench, SHAPES.iter().filter(|s| chosen("shapes", s.name)))?;
    bench.report.finish()
}

fn main() -> ExitCode {
    // `cargo test --all-targets` starts this too, without the flag that `cargo bench` adds.
    if !std::env::args().any(|arg| arg == "--bench") {
        return ExitCode::SUCCESS;
    }
    let bench = Bench { settings: parse_settings(), folder: Scratch::create(), report: Report::default() };
    match run(&bench) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("scripts/bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}
