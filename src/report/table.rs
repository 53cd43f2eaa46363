//! `-o table`: a summary by namespace and rule, the objects, then whatever else there is to say.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
};

use super::{
    Left, Report, Row, Summary,
    columns::{self, line, place},
    groups,
};
use crate::{
    model::{text, time},
    plan::Verdict,
    sweep::Outcome,
};

const SUMMARY_ROWS: usize = 30;
/// For each section. More would only push the summary out of a terminal's reach; a pipe gets them all.
const TERMINAL_ROWS: usize = 50;
/// With more objects than this the headline has left the screen, so a terminal gets it again at the end.
const SCREENFUL: usize = 20;
const GROUPS_IN_FULL: usize = 10;

pub fn write(report: &Report, out: &mut dyn Write, is_terminal: bool) -> io::Result<()> {
    line(out, &headline(report))?;
    if !report.plan.decisions.is_empty() {
        summary(report, out)?;
        objects(report, out, if is_terminal { TERMINAL_ROWS } else { usize::MAX })?;
    }
    footer(report, out)?;
    if is_terminal && report.plan.decisions.len() > SCREENFUL {
        writeln!(out)?;
        line(out, &headline(report))?;
    }
    Ok(())
}

/// Each object counts once; what stands in brackets is a part of the number before it.
pub fn headline(report: &Report) -> String {
    let counts = report.summary();
    let subject = match &report.cluster {
        Some(cluster) => format!("{} ({})", cluster.name, cluster.server),
        None => format!("the snapshot, as of {}", time::format(report.plan.now)),
    };
    let kept =
        |left| report.rows().filter(|row| row.decision.verdict == Verdict::Keep && row.left == Some(left)).count();
    let tally = |parts: &[(usize, &str)]| {
        let parts = parts.iter().filter(|(count, _)| *count > 0);
        text::few(parts.map(|(count, words)| format!("{count} {words}")), usize::MAX)
    };
    let of_which = |words: &str, parts: &[(usize, &str)]| match tally(parts) {
        parts if parts.is_empty() => words.to_owned(),
        parts => format!("{words} ({parts})"),
    };
    let (noun, first, more) = if report.dry_run {
        let cascade = of_which("to delete", &[(counts.cascade, "by cascade"), (counts.failed, "would fail")]);
        ("Plan for", format!("{} {cascade}", counts.delete + counts.cascade), vec![])
    } else {
        let more = vec![(counts.terminating, "terminating"), (counts.skipped, "skipped"), (counts.failed, "failed")];
        ("Run on", format!("{} deleted", counts.deleted), more)
    };
    let reported = of_which("reported", &[(counts.stranded, "stranded")]);
    let kept = of_which("kept", &[(kept(Left::Waiting), "waiting"), (kept(Left::Backlog), "in the backlog")]);
    let rest = tally(&[&more[..], &[(counts.report, &reported), (counts.keep, &kept)]].concat());
    let mut headline = format!("{noun} {subject}: {first}{}{rest}", if rest.is_empty() { "" } else { ", " });
    if !report.problems.is_empty() {
        headline += &format!("; {}", text::count(report.problems.len(), "problem"));
    }
    if report.plan.refusal.is_some() {
        headline += "; refused, over maxDeletions";
    }
    headline
}

fn summary(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (mut by_place, mut by_rule) = (BTreeMap::<(&str, &str), Summary>::new(), BTreeMap::<&str, Summary>::new());
    for row in report.rows() {
        by_place.entry((&row.record.namespace, row.rule)).or_default().add(&row);
        by_rule.entry(row.rule).or_default().add(&row);
    }
    let has_totals = by_place.len() > by_rule.len();
    let mut lines: Vec<_> =
        by_place.into_iter().map(|((namespace, rule), counts)| (place(namespace), rule, counts)).collect();
    let hidden = lines.len().saturating_sub(SUMMARY_ROWS);
    if hidden > 0 {
        lines.sort_by_key(|(.., counts)| std::cmp::Reverse((counts.delete + counts.cascade, counts.report)));
        lines.truncate(SUMMARY_ROWS);
    }
    lines.extend(by_rule.into_iter().filter(|_| has_totals).map(|(rule, counts)| ("<total>".into(), rule, counts)));
    writeln!(out)?;
    columns::table(
        out,
        &["NAMESPACE", "RULE", "DELETE", "CASCADE", "REPORT", "KEEP"],
        lines.iter(),
        |(namespace, rule, counts)| {
            let numbers = [counts.delete, counts.cascade, counts.report].map(|count| count.to_string());
            [namespace.clone(), (*rule).into()].into_iter().chain(numbers).collect()
        },
        |(.., counts)| counts.keep.to_string(),
    )?;
    if hidden > 0 {
        line(out, &format!("({} not shown; the totals count them)", text::count(hidden, "smaller row")))
    } else {
        Ok(())
    }
}

/// The order in which objects are shown: what most needs a look comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Troubled,
    Skipped,
    Going,
    Reported,
    Kept,
}

impl Section {
    const ALL: [Self; 5] = [Self::Troubled, Self::Skipped, Self::Going, Self::Reported, Self::Kept];

    pub fn of(row: &Row) -> Self {
        match (row.outcome, row.decision.verdict) {
            (Some(Outcome::Failed | Outcome::Terminating), _) => Self::Troubled,
            (Some(Outcome::Skipped), _) => Self::Skipped,
            (_, Verdict::Delete | Verdict::Cascade) => Self::Going,
            (_, Verdict::Report) => Self::Reported,
            (_, Verdict::Keep) => Self::Kept,
        }
    }
}

fn objects(report: &Report, out: &mut dyn Write, most: usize) -> io::Result<()> {
    let rows_of = |wanted: Section| report.rows().filter(move |row| Section::of(row) == wanted);
    let has_outcomes = report.rows().any(|row| row.outcome.is_some());
    let mut header = vec!["NAMESPACE", "NAME", "AGE", "VERDICT", "RULE", "REASON"];
    header.splice(4..4, has_outcomes.then_some("OUTCOME"));
    let cells = |row: &Row| {
        let age = if row.record.created == time::Time::MAX {
            "<unknown>".into()
        } else {
            time::age(report.plan.now - row.record.created)
        };
        let outcome = has_outcomes.then(|| row.outcome.map_or("-", |outcome| outcome.name()).into());
        let cells = [place(&row.record.namespace), name(row), age, row.decision.verdict.name().into()];
        cells.into_iter().chain(outcome).chain([row.rule.into()]).collect()
    };
    writeln!(out)?;
    columns::table(
        out,
        &header,
        Section::ALL.into_iter().flat_map(|section| rows_of(section).take(most)),
        cells,
        |row| reason(report, row),
    )?;
    match Section::ALL.into_iter().map(|section| rows_of(section).skip(most).count()).sum() {
        0 => Ok(()),
        hidden => line(out, &format!("({hidden} more: pipe this to a pager to see them all, or use -o html)")),
    }
}

/// As kubectl takes it.
pub fn name(row: &Row) -> String {
    format!("{}/{}", row.record.kind.name().to_lowercase(), row.record.name())
}

pub fn reason(report: &Report, row: &Row) -> String {
    let message = report.plan.message(row.decision);
    report.detail(row).map(|detail| format!("{message}; {detail}")).unwrap_or(message)
}

pub fn footer(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for (index, group) in groups::groups(report).iter().enumerate() {
        writeln!(out)?;
        line(
            out,
            &format!("Left by {}, {}: {}.", group.manager, text::count(group.objects, "object"), group.evidence),
        )?;
        if index < GROUPS_IN_FULL && !group.policy.is_empty() {
            line(out, "If nothing needs them, this policy deletes them after its grace:")?;
            group.policy.lines().try_for_each(|text| line(out, &format!("    {text}")))?;
        }
    }
    let mut kinds_by_hint = BTreeMap::<&str, BTreeSet<&str>>::new();
    for hint in groups::hints(report).into_iter().filter(|_| report.dry_run) {
        kinds_by_hint.entry(hint.message).or_default().insert(hint.kind);
    }
    let hints = kinds_by_hint
        .into_iter()
        .map(|(message, kinds)| format!("hint: so that fewer pile up ({}), {message}", text::few(kinds, usize::MAX)));
    let remarks: Vec<_> = hints.chain(remarks(report)).collect();
    if !remarks.is_empty() {
        writeln!(out)?;
    }
    remarks.iter().try_for_each(|remark| line(out, remark))
}

pub fn remarks(report: &Report) -> impl Iterator<Item = String> {
    (report.notes.iter().map(|note| format!("note: {note}")))
        .chain(report.problems.iter().map(|problem| format!("problem: {problem}")))
        .chain(report.plan.refusal.iter().map(|refusal| format!("refused: {refusal}")))
}
