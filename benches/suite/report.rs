//! Medians, targets, and the Markdown that shows them.

use std::cell::{Cell, RefCell};
use std::fs;
use std::thread::available_parallelism;

use anyhow::{Result, ensure};

use crate::Bench;
use crate::job::version_of;

/// A run this long varies little, and repeating it would make the whole benchmark slow.
const LONG_RUN_SECONDS: f64 = 15.0;

/// What one run cost. A figure that does not apply is `None`.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub seconds: f64,
    pub cpu_seconds: Option<f64>,
    pub peak_mib: Option<f64>,
    pub requests: Option<f64>,
    pub server_cpu_seconds: Option<f64>,
}

impl Sample {
    pub fn of_seconds(seconds: f64) -> Self {
        Self { seconds, ..Self::default() }
    }

    fn median(samples: &[Self]) -> Self {
        let of = |figure: fn(&Self) -> Option<f64>| percentile(samples.iter().filter_map(figure).collect(), 0.5);
        Self {
            seconds: of(|sample| Some(sample.seconds)).unwrap_or_default(),
            cpu_seconds: of(|sample| sample.cpu_seconds),
            peak_mib: of(|sample| sample.peak_mib),
            requests: of(|sample| sample.requests),
            server_cpu_seconds: of(|sample| sample.server_cpu_seconds),
        }
    }
}

pub fn percentile(mut values: Vec<f64>, fraction: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let rank = (values.len() as f64 * fraction) as usize;
    values.get(rank).or(values.last()).copied()
}

/// One contender's result. It has no figures if a run failed or did not do the work.
pub struct Row {
    pub label: String,
    runs: usize,
    median: Option<Sample>,
}

impl Row {
    pub fn seconds(&self) -> Option<f64> {
        self.median.map(|sample| sample.seconds)
    }

    pub fn peak_mib(&self) -> Option<f64> {
        self.median?.peak_mib
    }

    /// This row's time over the other's.
    pub fn times(&self, other: &Row) -> Option<f64> {
        Some(self.seconds()? / other.seconds()?)
    }

    fn cells(&self, ratio: Option<f64>) -> Vec<String> {
        let sample = self.median.unwrap_or_default();
        let time = self.seconds().map(|seconds| match seconds {
            ..1.0 => format!("{seconds:.3} s"),
            _ => format!("{seconds:.2} s"),
        });
        vec![
            self.label.clone(),
            self.runs.to_string(),
            time.unwrap_or("FAILED".into()),
            figure(ratio, 2, ""),
            figure(sample.cpu_seconds, 2, " s"),
            figure(sample.peak_mib, 0, " MiB"),
            figure(sample.requests, 0, ""),
            figure(sample.server_cpu_seconds, 2, " s"),
        ]
    }
}

impl Bench {
    /// The median of several runs.
    pub fn repeat(&self, label: &str, run: impl FnMut() -> Result<Sample>) -> Row {
        self.measure(label, self.settings.runs.into(), run)
    }

    /// For work that uses up what was slow to seed.
    pub fn once(&self, label: &str, run: impl FnMut() -> Result<Sample>) -> Row {
        self.measure(label, 1, run)
    }

    fn measure(&self, label: &str, runs: usize, mut run: impl FnMut() -> Result<Sample>) -> Row {
        let mut samples: Vec<Sample> = Vec::new();
        while samples.len() < runs && samples.iter().all(|s| s.seconds < LONG_RUN_SECONDS) {
            match run() {
                Ok(sample) => {
                    eprintln!("{label}: {:.3} s", sample.seconds);
                    samples.push(sample);
                }
                Err(error) => {
                    eprintln!("{label}: FAILED: {error:#}");
                    self.report.failures.update(|count| count + 1);
                    samples.clear();
                    break;
                }
            }
        }
        Row {
            label: label.into(),
            runs: samples.len(),
            median: (!samples.is_empty()).then(|| Sample::median(&samples)),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

/// What is told at the end.
#[derive(Default)]
pub struct Report {
    targets: RefCell<Vec<Vec<String>>>,
    failures: Cell<usize>,
}

impl Report {
    pub fn target(&self, what: &str, measured: Option<f64>, bound: Bound) {
        let (goal, met) = match bound {
            Bound::AtMost(most) => (format!("at most {most}"), measured.map(|m| m <= most)),
            Bound::AtLeast(least) => (format!("at least {least}"), measured.map(|m| m >= least)),
        };
        let met = met.map_or("not measured", |met| if met { "yes" } else { "no" });
        let row = vec![what.into(), figure(measured, 2, ""), goal, met.into()];
        self.targets.borrow_mut().push(row);
    }

    /// gleaner should ask no more of the API server than the fastest of its peers does.
    pub fn load_targets(&self, work: &str, gleaner: &Row, peers: &[&Row]) {
        let measured = peers.iter().filter_map(|row| Some((row, row.median?)));
        let fastest = measured.min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds));
        let (Some((peer, theirs)), Some(ours)) = (fastest, gleaner.median) else {
            return;
        };
        let requests = ours.requests.zip(theirs.requests);
        let cpu = ours.server_cpu_seconds.zip(theirs.server_cpu_seconds);
        for (name, pair) in [("requests", requests), ("API server CPU", cpu)] {
            let what = format!("{work}: {name}, over {}", peer.label);
            self.target(&what, pair.map(|(a, b)| a / b), Bound::AtMost(1.0));
        }
    }

    /// A missed target is only shown; a failed run is an error.
    pub fn finish(&self) -> Result<()> {
        let targets = self.targets.take();
        if !targets.is_empty() {
            println!("### Targets\n");
            print_table(&["figure", "measured", "target", "met"], targets);
        }
        let failures = self.failures.get();
        ensure!(failures == 0, "{failures} of the measurements failed");
        Ok(())
    }
}

pub fn print_preamble(bench: &Bench) -> Result<()> {
    let field = |file: &str, name: &str| {
        let text = fs::read_to_string(file).ok()?;
        let line = text.lines().find(|line| line.starts_with(name))?;
        Some(line.split_once(':')?.1.trim().to_owned())
    };
    let memory_kib =
        field("/proc/meminfo", "MemTotal").and_then(|text| text.trim_end_matches(" kB").parse::<f64>().ok());
    println!(
        "{} at scale {}, on {} cores of {} with {} of memory.\n",
        version_of(&bench.settings.binary)?,
        bench.settings.scale,
        available_parallelism()?,
        field("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into()),
        figure(memory_kib.map(|kib| kib / 1024.0 / 1024.0), 0, " GiB"),
    );
    Ok(())
}

pub fn print_heading(name: &str, about: &str) {
    println!("### {name}: {about}\n");
}

/// Prints rows, each with its time over the time of `baseline`.
pub fn print_against<'a>(baseline: &Row, others: impl IntoIterator<Item = &'a Row>) {
    let rows = others.into_iter().map(|row| (row, row.times(baseline)));
    let first = (baseline, baseline.times(baseline));
    print_rows("over first row", [first].into_iter().chain(rows.collect::<Vec<_>>()));
}

/// Prints rows, each with a ratio. A column with nothing in it is left out.
pub fn print_rows<'a>(ratio: &str, rows: impl IntoIterator<Item = (&'a Row, Option<f64>)>) {
    let heads = ["what", "runs", "time", ratio, "own CPU", "peak memory", "requests", "API server CPU"];
    let cells = rows.into_iter().map(|(row, ratio)| row.cells(ratio));
    print_table(&heads, cells.collect());
}

pub fn print_table(heads: &[&str], rows: Vec<Vec<String>>) {
    let filled = |column: &usize| rows.iter().any(|row| !row[*column].is_empty());
    let columns: Vec<_> = (0..heads.len()).filter(filled).collect();
    let line = |cell: &dyn Fn(usize) -> String| {
        let cells: Vec<_> = columns.iter().map(|&column| cell(column)).collect();
        println!("| {} |", cells.join(" | "));
    };
    line(&|column| heads[column].into());
    line(&|column| if column == 0 { "---" } else { "---:" }.into());
    for row in &rows {
        line(&|column| row[column].clone());
    }
    println!();
}

pub fn figure(value: Option<f64>, decimals: usize, unit: &str) -> String {
    value.map_or_else(String::new, |value| format!("{value:.decimals$}{unit}"))
}
