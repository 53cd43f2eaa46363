//! A run as Prometheus series. No label holds an object's name.

use std::{collections::BTreeSet, time::Duration};

use prometheus::{GaugeVec, IntCounterVec, Opts, Registry, TextEncoder};

use super::{Left, Report};
use crate::{cluster::Counts, model::time::Time, sweep::Outcome};

const STATES: [&str; 4] = ["reported", "waiting", "terminating", "backlog"];

/// How a run ended. What is `None` is left out, and so keeps its last exported value.
pub struct Ending<'e> {
    pub exit_code: u8,
    pub problems: usize,
    pub at: Time,
    /// The `plan` and `sweep` stages, and the total.
    pub durations: [Duration; 3],
    pub policy_valid: bool,
    pub last_success: Option<Time>,
    pub totals: Option<&'e Counts>,
}

#[derive(Default)]
struct Series(Registry);

impl Series {
    fn gauge(&self, name: &str, help: &str, labels: &[&str]) -> GaugeVec {
        let gauge = GaugeVec::new(Opts::new(name, help), labels).expect("the names are valid");
        self.0.register(Box::new(gauge.clone())).expect("the names are distinct");
        gauge
    }

    fn set(&self, name: &str, help: &str, value: f64) {
        self.gauge(name, help, &[]).with_label_values::<&str>(&[]).set(value);
    }

    fn set_policy_valid(&self, valid: bool) {
        self.set(
            "gleaner_policy_valid",
            "Whether the policy could be loaded, the last time that it was read.",
            valid.into(),
        );
    }

    fn text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.0.gather()).expect("gathered families are valid")
    }
}

/// Adds what this run deleted to `counts`, and a zero for each kind that its rules could delete.
pub fn add_reclaimed(report: &Report, counts: &mut Counts) {
    let mut add = |rule: &str, kind: &str, count| {
        *counts.entry(rule.into()).or_default().entry(kind.into()).or_default() += count
    };
    known_series(report).into_iter().for_each(|(kind, rule)| add(rule, kind, 0));
    report
        .rows()
        .filter(|row| row.outcome == Some(Outcome::Deleted))
        .for_each(|row| add(row.rule, row.record.kind.name(), 1));
}

/// Each kind and rule that can be expected. A rule without `kinds` has the empty kind.
fn known_series<'r>(report: &Report<'r>) -> BTreeSet<(&'r str, &'r str)> {
    let graph = &report.plan.graph;
    let mut known = BTreeSet::new();
    for rule in &graph.policy.rules {
        let named: Vec<_> = graph
            .inventory
            .catalog
            .resources
            .values()
            .filter(|resource| rule.names(resource))
            .map(|resource| resource.kind.name())
            .collect();
        known
            .extend(named.iter().copied().chain(named.is_empty().then_some("")).map(|kind| (kind, rule.name.as_str())));
    }
    known.extend(
        report
            .rows()
            .filter(|row| row.left.is_some() || row.step.is_some())
            .map(|row| (row.record.kind.name(), row.rule)),
    );
    known
}

/// `report` is `None` where the run did not get as far as a plan.
pub fn of_run(report: Option<&Report>, ending: &Ending) -> String {
    let series = Series::default();
    series.set("gleaner_last_run_exit_code", "The last run's exit code.", ending.exit_code.into());
    series.set("gleaner_last_run_problems", "Reads and writes that failed in the last run.", ending.problems as f64);
    series.set("gleaner_last_run_timestamp_seconds", "When the last run ended.", ending.at as f64);
    series.set_policy_valid(ending.policy_valid);
    if let Some(time) = ending.last_success {
        series.set("gleaner_last_success_timestamp_seconds", "When a run last ended with exit code 0.", time as f64);
    }
    let durations =
        series.gauge("gleaner_last_run_duration_seconds", "How long each stage of the last run took.", &["stage"]);
    for (stage, duration) in ["plan", "sweep", "total"].into_iter().zip(ending.durations) {
        durations.with_label_values(&[stage]).set(duration.as_secs_f64());
    }
    let totals = IntCounterVec::new(
        Opts::new("gleaner_reclaimed_objects_total", "Objects deleted, over all runs."),
        &["kind", "rule"],
    );
    let totals = totals.expect("the names are valid");
    series.0.register(Box::new(totals.clone())).expect("the names are distinct");
    for (rule, kinds) in ending.totals.into_iter().flatten() {
        kinds.iter().for_each(|(kind, count)| totals.with_label_values(&[kind, rule]).inc_by(*count));
    }
    let reclaimed = series.gauge(
        "gleaner_last_run_reclaimed_objects",
        "Objects that the last run deleted.",
        &["namespace", "kind", "rule"],
    );
    match report {
        Some(report) => add_objects(&series, &reclaimed, report),
        // A family that is not sent would go on showing an earlier run's deletions.
        None => reclaimed.with_label_values(&["", "", ""]).set(0.0),
    }
    series.text()
}

fn add_objects(series: &Series, reclaimed: &GaugeVec, report: &Report) {
    let garbage =
        series.gauge("gleaner_garbage_objects", "Garbage that the last run left.", &["kind", "rule", "state"]);
    let stranded =
        series.gauge("gleaner_stranded_objects", "Garbage that only a do-not-prune mark keeps.", &["kind", "rule"]);
    for (kind, rule) in known_series(report) {
        reclaimed.with_label_values(&["", kind, rule]).set(0.0);
        stranded.with_label_values(&[kind, rule]).set(0.0);
        STATES.iter().for_each(|state| garbage.with_label_values(&[kind, rule, state]).set(0.0));
    }
    for row in report.rows() {
        let kind = row.record.kind.name();
        if row.outcome == Some(Outcome::Deleted) {
            reclaimed.with_label_values(&[&row.record.namespace, kind, row.rule]).inc();
        }
        if let Some(left) = row.left {
            garbage.with_label_values(&[kind, row.rule, STATES[left as usize]]).inc();
        }
        if row.left == Some(Left::Reported) && row.decision.is_stranded() {
            stranded.with_label_values(&[kind, row.rule]).inc();
        }
    }
}

/// These share no name with a real run's series.
pub fn of_dry_run(report: &Report) -> String {
    let series = Series::default();
    series.set("gleaner_dry_run_timestamp_seconds", "When the last dry run was made.", report.plan.now as f64);
    let objects =
        series.gauge("gleaner_dry_run_objects", "Objects in the last dry run's plan.", &["kind", "rule", "verdict"]);
    known_series(report)
        .into_iter()
        .for_each(|(kind, rule)| objects.with_label_values(&[kind, rule, "delete"]).set(0.0));
    report.rows().for_each(|row| {
        objects.with_label_values(&[row.record.kind.name(), row.rule, row.decision.verdict.name()]).inc()
    });
    series.text()
}

/// What `serve` shows about its policy between runs.
pub fn of_policy(valid: bool) -> String {
    let series = Series::default();
    series.set_policy_valid(valid);
    series.text()
}
