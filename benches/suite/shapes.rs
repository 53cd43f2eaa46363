//! Unusual clusters, on which every command is timed live and from a snapshot.
//!
//! A snapshot is also planned at a tenth of its size, so work that is quadratic shows as a growth
//! far above 10.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::populations::{CROWDED, DEEP, FLEET, GENERATED, HEAVY, MANY_KINDS, MANY_NAMESPACES, SMALL, TEAMS, WIDE};
use crate::report::{Row, print_against, print_heading, print_rows};
use crate::stage::Stage;
use crate::support::DEFAULT_POLICY;
use crate::world::{Census, Format, Population};
use crate::{Bench, Source};

pub const ORPHANS: &str = "
version: 1
rules:
  - {name: orphans, orphaned: {owners: [reference], minAge: 0s}}
";

pub const EXPIRED: &str = "
version: 1
rules:
  - {name: expired, expired: {annotations: [gleaner]}}
";

const STALE: &str = "
version: 1
rules:
  - name: stale
    kinds: [ConfigMap]
    where: has(object.data) && 'state' in object.data && object.data.state.matches('^sta.e$')
    expired: {annotations: [gleaner]}
";

const UNUSED: &str = "
version: 1
rules:
  - {name: unused, kinds: [ConfigMap], selector: generated=true, grace: 0s, unused: {minAge: 0s}}
";

const PLAN: &str = "plan -o json";
const RUN: &str = crate::headline::RUN;

pub struct Shape {
    pub name: &'static str,
    pub about: &'static str,
    population: &'static Population,
    policy: &'static str,
    /// What deletes comes last, and runs once. What prints JSON is checked against the garbage.
    commands: &'static [&'static str],
    live: bool,
    snapshot: Option<Format>,
    added_round_trip: Duration,
}

const fn shape(name: &'static str, about: &'static str, population: &'static Population) -> Shape {
    Shape {
        name,
        about,
        population,
        policy: DEFAULT_POLICY,
        commands: &[PLAN, RUN],
        live: true,
        snapshot: Some(Format::Json),
        added_round_trip: Duration::ZERO,
    }
}

/// Neighbours with one population share a cluster, until one of them deletes.
pub static SHAPES: &[Shape] = &[
    Shape { commands: &[PLAN, "explain AnalysisRun/web-0 -n team-0", RUN], ..shape("small", "ten runs", &SMALL) },
    Shape {
        commands: &[
            PLAN,
            "plan -o table",
            "plan -o tree",
            "plan -o yaml",
            "plan -o html",
            "plan -n team-0",
            "plan --preset all",
            "run --dry-run",
            "run --dry-run=server",
        ],
        ..shape("formats", "every output, preset and dry run", &TEAMS)
    },
    Shape {
        snapshot: None,
        added_round_trip: Duration::from_millis(50),
        ..shape("latency", "50 ms of added round-trip time", &TEAMS)
    },
    shape("namespaces", "4,400 namespaces", &MANY_NAMESPACES),
    Shape { policy: ORPHANS, ..shape("crds", "300 CRDs", &MANY_KINDS) },
    Shape { policy: STALE, commands: &[PLAN], ..shape("where", "`where` on each of 100,000 objects", &CROWDED) },
    Shape { policy: EXPIRED, commands: &[PLAN], ..shape("expired", "TTL marks among 100,000 objects", &CROWDED) },
    Shape {
        policy: ORPHANS,
        commands: &["explain ConfigMap/settings-0 -n team-0"],
        ..shape("explain", "one object among 100,000", &CROWDED)
    },
    Shape { policy: ORPHANS, ..shape("crowded", "100,000 objects in one namespace", &CROWDED) },
    Shape {
        commands: &[PLAN, "plan --preset all", "run --yes --archive heavy -o json"],
        ..shape("heavy", "400 objects near 1 MB", &HEAVY)
    },
    Shape {
        policy: ORPHANS,
        commands: &[PLAN, "plan -o tree", "explain ConfigMap/settings-0 -n team-0", RUN],
        ..shape("deep", "an ownership chain 50,000 deep", &DEEP)
    },
    Shape {
        policy: ORPHANS,
        commands: &[PLAN, "plan -o tree", "explain ConfigMap/parent -n team-0", RUN],
        ..shape("wide", "one owner with 100,000 children", &WIDE)
    },
    Shape { policy: UNUSED, ..shape("unused", "`unused` with 10,000 candidates", &GENERATED) },
    Shape { live: false, snapshot: Some(Format::Yaml), ..shape("yaml", "a YAML snapshot of 100,000 objects", &FLEET) },
];

pub fn run<'a>(bench: &Bench, shapes: impl Iterator<Item = &'a Shape>) -> Result<()> {
    let wanted = |source| bench.settings.only.is_none_or(|only| only == source);
    let mut seeded = None;
    for shape in shapes {
        let live = shape.live && wanted(Source::Live);
        let snapshot = shape.snapshot.filter(|_| wanted(Source::Snapshot));
        if live || snapshot.is_some() {
            print_heading(shape.name, shape.about);
        }
        if live {
            let reusable = |stage: &Stage| std::ptr::eq(stage.population, shape.population);
            let mut stage = match seeded.take().filter(reusable) {
                Some(stage) => stage,
                None => Stage::seed(bench, shape.population)?,
            };
            measure_live(bench, shape, &mut stage)?;
            if !shape.commands.iter().any(|words| deletes(words)) {
                seeded = Some(stage);
            }
        }
        if let Some(format) = snapshot {
            measure_snapshot(bench, shape, format)?;
        }
    }
    Ok(())
}

fn deletes(words: &str) -> bool {
    words.starts_with("run --yes")
}

fn measure_live(bench: &Bench, shape: &Shape, stage: &mut Stage) -> Result<()> {
    stage.set_round_trip(shape.added_round_trip)?;
    stage.hold_if_asked(shape.policy);
    let floor = stage.bare_scan();
    let garbage = stage.census.garbage;
    let measure = |words: &&str| {
        let label = format!("gleaner {words}");
        let run = || stage.run(bench.gleaner(words, shape.policy));
        if deletes(words) {
            return bench.once(&label, || run().and_then(|sample| bench.expect_deleted(garbage).map(|()| sample)));
        }
        bench.repeat(&label, || run().and_then(|sample| check_plan(bench, words, garbage).map(|()| sample)))
    };
    let rows: Vec<_> = shape.commands.iter().map(measure).collect();
    print_against(&floor, &rows);
    Ok(())
}

fn measure_snapshot(bench: &Bench, shape: &Shape, format: Format) -> Result<()> {
    let measure_all = |snapshot: &Snapshot| -> Vec<Row> {
        let commands = shape.commands.iter().filter(|w| !w.starts_with("run"));
        commands.map(|words| snapshot.measure(&format!("gleaner {words}"), words, shape.policy)).collect()
    };
    let whole = Snapshot::write(bench, shape.population, format, 1.0)?;
    if !shape.policy.is_empty() {
        let policy = bench.policy_file(shape.policy);
        bench.hold_if_asked(&format!("{} --policy {}", whole.flags(), policy.display()));
    }
    bench.hold_if_asked(&whole.flags());
    println!("From a snapshot of {}.\n", whole.size());
    let rows = measure_all(&whole);
    let tenths = measure_all(&Snapshot::write(bench, shape.population, format, 0.1)?);
    let growth = rows.iter().zip(&tenths);
    print_rows("over a tenth the size", growth.map(|(row, tenth)| (row, row.times(tenth))));
    Ok(())
}

fn check_plan(bench: &Bench, words: &str, garbage: usize) -> Result<()> {
    match words {
        PLAN => bench.expect_planned(garbage),
        _ => Ok(()),
    }
}

/// A population in a file, which is removed on drop.
pub struct Snapshot<'a> {
    bench: &'a Bench,
    path: PathBuf,
    census: Census,
}

impl<'a> Snapshot<'a> {
    /// `factor` multiplies the population's size, as `--scale` does.
    pub fn write(bench: &'a Bench, population: &Population, format: Format, factor: f64) -> Result<Self> {
        let path = bench.folder.path(&match format {
            Format::Json => format!("snapshot-{factor}.json"),
            Format::Yaml => format!("snapshot-{factor}.yaml"),
        });
        let census = population.write(&path, format, factor * bench.settings.scale)?;
        Ok(Self { bench, path, census })
    }

    pub fn flags(&self) -> String {
        format!("--from {}", self.path.display())
    }

    pub fn size(&self) -> String {
        let bytes = self.path.metadata().map_or(0, |file| file.len());
        format!("{} objects in {:.1} MiB", self.census.objects, bytes as f64 / 1024.0 / 1024.0)
    }

    pub fn measure(&self, label: &str, words: &str, policy: &str) -> Row {
        self.bench.repeat(label, || {
            let job = self.bench.gleaner(words, policy).args(["--from"]);
            let sample = job.args([&self.path]).run()?;
            check_plan(self.bench, words, self.census.garbage).map(|()| sample)
        })
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
