//! Why one object stays or goes.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::{Format, Report, columns::line, document::Entry, table, tree, write_data};
use crate::{
    inventory::{Id, Link, Presence},
    kinds,
    model::{KEEP, Record, text, time},
    plan::Rank,
    policy::Method,
};

#[derive(Serialize)]
struct Explanation<'r> {
    #[serde(flatten)]
    entry: serde_json::Value,
    owners: Vec<String>,
    managers: Vec<String>,
    marks: Vec<String>,
    cascade: Vec<Entry<'r>>,
}

pub fn write(report: &Report, ids: &[Id], format: Format, out: &mut dyn Write) -> io::Result<()> {
    if matches!(format, Format::Json | Format::Yaml) {
        let objects: Vec<_> = ids.iter().map(|id| explanation(report, *id)).collect();
        let messages = |texts: &[String]| texts.iter().map(|message| json!({"message": message})).collect::<Vec<_>>();
        let document = json!({"version": 1, "objects": objects, "problems": messages(&report.problems), "notes": messages(&report.notes)});
        return write_data(format, out, &document);
    }
    let remarks: Vec<_> = table::remarks(report).collect();
    for (index, id) in ids.iter().enumerate() {
        in_words(report, *id, out)?;
        if index + 1 < ids.len() || !remarks.is_empty() {
            writeln!(out)?;
        }
    }
    remarks.iter().try_for_each(|remark| line(out, remark))
}

fn explanation<'r>(report: &'r Report<'r>, id: Id) -> Explanation<'r> {
    let (plan, record) = (report.plan, &report.plan.graph.inventory[id]);
    let entry = plan.decision(id).map(|decision| json!(Entry::new(report, report.row(decision)))).unwrap_or_else(|| {
        json!({
            "apiVersion": record.kind.api_version(&record.facts.version), "kind": record.kind.name(), "namespace": record.namespace,
            "name": record.name(), "uid": record.uid, "verdict": "keep", "reason": "no-rule", "message": why_unjudged(report, record),
        })
    });
    let (dependents, mut cascade) = (tree::dependents(plan), Vec::new());
    let mut pending: Vec<_> = plan.units.step_of(id).into_iter().collect();
    while let Some(step) = pending.pop() {
        pending.extend(dependents.of(step));
        let decisions = dependents.of(step).iter().filter_map(|dependent| plan.decision(plan.units[*dependent].id));
        cascade.extend(decisions.map(|decision| Entry::new(report, report.row(decision))));
    }
    Explanation { entry, owners: owners(report, record), managers: managers(report, id), marks: marks(record), cascade }
}

fn in_words(report: &Report, id: Id, out: &mut dyn Write) -> io::Result<()> {
    let (plan, record) = (report.plan, &report.plan.graph.inventory[id]);
    let (decision, step) = (plan.decision(id), plan.units.step_of(id));
    let rank = decision.and_then(|decision| {
        let rank = decision.cause.rank()?;
        let kept = if rank.kept == Rank::ALL { "all".into() } else { rank.kept.to_string() };
        Some(format!(
            "{}, newest first, in {}; {kept} kept",
            rank.place,
            plan.group(decision).unwrap_or("its group".into())
        ))
    });
    let root = step.map(|step| &plan.units[step]).filter(|step| !step.is_root()).and_then(|step| {
        Some(format!("{}: {}", plan.graph.inventory[step.root].title(), plan.message(plan.decision(step.root)?)))
    });
    let when = |time: time::Time| format!("{} ({} ago)", time::format(time), time::age(plan.now.saturating_sub(time)));
    let fields = [
        ("Verdict", vec![decision.map_or("keep", |decision| decision.verdict.name()).to_owned()]),
        ("Reason", vec![decision.map_or_else(|| why_unjudged(report, record), |decision| plan.message(decision))]),
        ("Root", Vec::from_iter(root)),
        ("Rule", Vec::from_iter(decision.map(|decision| plan.graph.policy.rule(decision.rule).name.clone()))),
        ("Rank", Vec::from_iter(rank)),
        ("Wave", Vec::from_iter(step.map(|step| plan.units[step].wave.to_string()))),
        ("Created", Vec::from_iter((record.created != time::Time::MAX).then(|| when(record.created)))),
        ("Finished", Vec::from_iter((record.finished != record.created).then(|| when(record.finished)))),
        ("Owners", Some(owners(report, record)).filter(|owners| !owners.is_empty()).unwrap_or(vec!["none".into()])),
        ("Managers", managers(report, id)),
        ("Marks", marks(record)),
    ];
    line(out, &record.title())?;
    for (title, values) in fields {
        let titles = [format!("{title}:")].into_iter().chain(std::iter::repeat(String::new()));
        titles.zip(values).try_for_each(|(title, value)| line(out, &format!("  {title:<10} {value}")))?;
    }
    let dependents = tree::dependents(plan);
    if let Some(step) = step.filter(|step| !dependents.of(*step).is_empty()) {
        line(out, "  Goes with it:")?;
        tree::branches(report, &dependents, step, out)?;
    }
    Ok(())
}

fn why_unjudged(report: &Report, record: &Record) -> String {
    let policy = report.plan.graph.policy;
    let rules = record.facts.selections.iter().map(|selection| policy.rule(selection.rule));
    let orphan_rules: Vec<_> =
        rules.filter(|rule| matches!(rule.method(), Method::Orphaned(_))).map(|rule| &rule.name).collect();
    if !policy.rules.iter().any(|rule| policy.admits(rule, record.home())) {
        "it is outside the namespaces that the policy may delete in".into()
    } else if orphan_rules.is_empty() {
        "no rule selects it".into()
    } else {
        format!("it is not an orphan under {}, and no other rule selects it", text::few(orphan_rules, 5))
    }
}

fn owners(report: &Report, record: &Record) -> Vec<String> {
    let graph = &report.plan.graph;
    let describe = |owner: &crate::model::Owner| {
        let state = match graph.link(record, owner) {
            Link::Alive(id) => {
                let facts = &graph.inventory[id].facts;
                let settled = kinds::profile(owner.kind).settled.unwrap_or("is settled");
                let standing = facts
                    .standing
                    .as_ref()
                    .filter(|_| record.facts.run.is_some())
                    .map(|standing| standing.unsettled.unwrap_or(settled));
                if facts.terminating { "is terminating" } else { standing.unwrap_or("exists") }
            }
            Link::Astray(_) => "exists, in another namespace",
            Link::Gone(_) => "is gone",
            Link::Namesake(_) => "is gone, but another has its name",
            Link::Unknown(_) | Link::Unproven(_) => "may or may not exist",
        };
        format!("{owner}{} {state}", if owner.controller { " (controller)" } else { "" })
    };
    record.owners.iter().map(describe).collect()
}

fn managers(report: &Report, id: Id) -> Vec<String> {
    let graph = &report.plan.graph;
    let describe = |claim: &crate::model::Claim| {
        let state = match graph.presence(claim) {
            Presence::Present(_) => "exists",
            Presence::Absent if graph.take_wants().is_empty() => "is gone",
            Presence::Absent | Presence::Unknown(_) => "was not read",
            Presence::Elsewhere(_) => "may be on another cluster",
        };
        format!("{} {state}", claim.manager)
    };
    graph.take_wants();
    graph.claims(id).map(describe).collect()
}

fn marks(record: &Record) -> Vec<String> {
    let facts = &record.facts;
    let flags = [(facts.keep, KEEP), (facts.paused, "paused"), (facts.terminating, "terminating")];
    let flags =
        flags.into_iter().filter(|(set, _)| *set).map(|(_, name)| name).chain(facts.marks.iter().map(|mark| mark.text));
    flags.map(str::to_owned).chain(facts.finalizers.iter().map(|name| format!("finalizer {name}"))).collect()
}
