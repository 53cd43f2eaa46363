//! `-o table`: a summary by namespace and rule, the objects, then whatever else there is to say.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use super::{
    Report, Row, Summary,
    columns::{self, line, place},
    groups,
};
use crate::{
    model::{text, time},
    plan::Verdict,
};

const SUMMARY_ROWS: usize = 30;
/// For each verdict. More would only push the summary off a terminal's screen; a pipe gets them all.
const TERMINAL_ROWS: usize = 50;
const GROUPS_IN_FULL: usize = 10;

pub fn write(report: &Report, out: &mut dyn Write, is_terminal: bool) -> io::Result<()> {
    line(out, &headline(report))?;
    if !report.plan.decisions.is_empty() {
        summary(report, out)?;
        objects(report, out, if is_terminal { TERMINAL_ROWS } else { usize::MAX })?;
    }
    footer(report, out)
}

pub fn headline(report: &Report) -> String {
    let counts = report.summary();
    let subject = match &report.cluster {
        Some(cluster) => format!("{} ({})", cluster.name, cluster.server),
        None => format!("the snapshot at {}", time::format(report.plan.now)),
    };
    let listed = |parts: &[(usize, &str)]| {
        text::few(parts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}")), 10)
    };
    let left = [
        (counts.report, "reported"),
        (counts.stranded, "stranded"),
        (counts.waiting, "waiting"),
        (counts.backlog, "in the backlog"),
        (counts.keep, "kept"),
    ];
    let (noun, first, more) = match report.dry_run {
        true => (
            "Plan for",
            format!("{} to delete", counts.delete),
            vec![(counts.cascade, "with them"), (counts.failed, "would be refused")],
        ),
        false => {
            let more =
                vec![(counts.terminating, "terminating"), (counts.skipped, "skipped"), (counts.failed, "failed")];
            ("Run on", format!("{} deleted", counts.deleted), more)
        }
    };
    let rest = listed(&[&more[..], &left].concat());
    format!("{noun} {subject}: {first}{}{rest}", if rest.is_empty() { "" } else { ", " })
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

fn objects(report: &Report, out: &mut dyn Write, most: usize) -> io::Result<()> {
    let sections: [fn(Verdict) -> bool; 3] =
        [Verdict::goes, |verdict| verdict == Verdict::Report, |verdict| verdict == Verdict::Keep];
    let section = |within: fn(Verdict) -> bool| {
        report
            .plan
            .decisions
            .iter()
            .filter(move |decision| within(decision.verdict))
            .map(|decision| report.row(decision))
    };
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
    columns::table(out, &header, sections.into_iter().flat_map(|within| section(within).take(most)), cells, |row| {
        reason(report, row)
    })?;
    match sections.into_iter().map(|within| section(within).skip(most).count()).sum() {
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
    let hints = groups::hints(report).into_iter().filter(|_| report.dry_run);
    let hints =
        hints.map(|hint| format!("hint: to stop each {} piling up (rule {}), {}", hint.kind, hint.rule, hint.message));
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
