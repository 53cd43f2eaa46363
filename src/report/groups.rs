//! Advice drawn from a plan: what each missing manager left behind, and what would stop garbage piling up.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Report, Row};
use crate::{
    kinds,
    model::{Kind, ManagerName, text},
    plan::Cause,
};

#[derive(Serialize)]
pub struct Group {
    pub manager: String,
    /// The value of `orphaned.owners` that covers it.
    pub owners: &'static str,
    pub evidence: String,
    pub objects: usize,
    /// A whole policy that would delete the group; empty if none could.
    pub policy: String,
}

#[derive(Serialize)]
pub struct Hint<'r> {
    pub rule: &'r str,
    pub kind: &'static str,
    pub message: &'static str,
}

pub fn groups(report: &Report) -> Vec<Group> {
    let mut groups = BTreeMap::<String, (&ManagerName, Vec<Row>)>::new();
    for row in report.rows() {
        if let Some(claim) = row.decision.cause.claim() {
            let manager = &row.record.facts.claims[claim].manager;
            groups.entry(manager.to_string()).or_insert((manager, Vec::new())).1.push(row);
        }
    }
    let group = |(title, (manager, rows)): (String, (&ManagerName, Vec<Row>))| {
        let all = |is: fn(Cause) -> bool| rows.iter().all(|row| is(row.decision.cause));
        let state = match () {
            () if all(|cause| matches!(cause, Cause::Abandoned(_))) => "no longer declares them",
            () if all(|cause| matches!(cause, Cause::ManagerDoubtful(_))) => "is not there, but may live elsewhere",
            () => "does not exist",
        };
        let evidence = format!("they name it by {}, and it {state}", manager.role.evidence);
        Group {
            manager: title,
            owners: manager.role.tool,
            evidence,
            objects: rows.len(),
            policy: policy_for(manager, &rows),
        }
    };
    groups.into_iter().map(group).collect()
}

/// What needs an opt-in of its own is left to a comment.
fn policy_for(manager: &ManagerName, rows: &[Row]) -> String {
    let rows = rows.iter().filter(|row| !matches!(row.decision.cause, Cause::ManagerDoubtful(_)));
    let (precious, plain): (BTreeSet<Kind>, BTreeSet<Kind>) =
        rows.clone().map(|row| row.record.kind).partition(|kind| kinds::profile(*kind).precious.is_some());
    let namespaces: BTreeSet<&str> = rows.clone().map(|row| row.record.home()).collect();
    let marks: BTreeSet<&str> = rows.flat_map(|row| &row.record.facts.marks).map(|mark| mark.tool).collect();
    // Cluster text goes into the policy only where it can be nothing but a name.
    let names =
        namespaces.iter().copied().chain([&*manager.namespace]).filter(|name| !name.is_empty()).map(str::to_owned);
    let mut words = names.chain([manager.name.to_string()]).chain(precious.iter().chain(&plain).map(Kind::to_string));
    if namespaces.is_empty() || !words.all(|word| text::is_name(&word)) {
        return String::new();
    }
    let quoted = |items: &BTreeSet<&str>| text::few(items.iter().map(|item| format!("{item:?}")), usize::MAX);
    let (listed, held_back) = if plain.is_empty() { (&precious, &plain) } else { (&plain, &precious) };
    let lines = [
        Some(format!("kinds: [{}]", text::few(listed, usize::MAX))),
        (!held_back.is_empty()).then(|| {
            format!("# These hold data, and go only if `kinds` names them: {}", text::few(held_back, usize::MAX))
        }),
        (!namespaces.contains("")).then(|| format!("namespaces: {{include: [{}]}}", quoted(&namespaces))),
        Some((manager.role.selects)(manager)),
        (!marks.is_empty())
            .then(|| format!("# To take what a do-not-prune mark keeps as well: despite: [{}]", text::few(&marks, 5))),
        Some(format!("orphaned: {{owners: [{}]}}", manager.role.tool)),
    ];
    let body: String = lines.into_iter().flatten().map(|line| format!("    {line}\n")).collect();
    format!("version: 1\nrules:\n  - name: left-by-{}\n{body}", manager.name)
}

pub fn hints<'r>(report: &Report<'r>) -> Vec<Hint<'r>> {
    let piling_up =
        report.rows().filter(|row| matches!(row.decision.cause, Cause::OverLimit(_) | Cause::PastMaxAge(_)));
    let mut kinds = BTreeSet::new();
    kinds.extend(piling_up.map(|row| (row.rule, row.record.kind)));
    kinds
        .into_iter()
        .filter_map(|(rule, kind)| Some(Hint { rule, kind: kind.name(), message: kinds::profile(kind).hint? }))
        .collect()
}
