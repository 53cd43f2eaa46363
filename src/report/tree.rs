//! `-o tree`: each root, with what goes with it below it.

use std::io::{self, Write};

use super::{
    Report, Row,
    columns::{line, place},
    table,
};
use crate::{
    inventory::Adjacency,
    plan::{Plan, StepId},
};

/// Deeper than this, the indentation would outgrow the screen, and the output would grow with the square of a chain.
const DEEPEST: usize = 20;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    line(out, &table::headline(report))?;
    let (plan, dependents) = (report.plan, dependents(report.plan));
    let mut namespace = None;
    let mut roots: Vec<_> =
        report.rows().filter(|row| row.step.is_none_or(|step| plan.units[step].is_root())).collect();
    roots.sort_by_key(|row| (&row.record.namespace, table::Section::of(row)));
    for row in roots {
        if namespace.replace(&row.record.namespace) != Some(&row.record.namespace) {
            writeln!(out)?;
            line(out, &place(&row.record.namespace))?;
        }
        line(
            out,
            &format!(
                "  {}  {} ({}): {}",
                table::name(&row),
                state(report, &row),
                row.rule,
                table::reason(report, &row)
            ),
        )?;
        row.step.map_or(Ok(()), |step| branches(report, &dependents, step, out))?;
    }
    table::footer(report, out)
}

/// For each step, those that go with it, the earliest first.
pub fn dependents(plan: &Plan) -> Adjacency {
    let units = &plan.units;
    let mut edges: Vec<_> =
        (0..).zip(&units.steps).filter_map(|(index, step)| Some((units.step_of(step.parent()?)?, index))).collect();
    edges.sort_by_key(|(_, step)| units[*step].wave);
    Adjacency::new(units.steps.len(), &edges)
}

pub fn branches(report: &Report, dependents: &Adjacency, top: StepId, out: &mut dyn Write) -> io::Result<()> {
    let plan = report.plan;
    let mut path = vec![dependents.of(top).iter()];
    while let Some(siblings) = path.last_mut() {
        let Some(step) = siblings.next() else {
            path.pop();
            continue;
        };
        let branch = if siblings.len() == 0 { "└─" } else { "├─" };
        let above = path[..path.len() - 1].iter().take(DEEPEST);
        let indent: String = above.map(|siblings| if siblings.len() == 0 { "   " } else { "│  " }).collect();
        let row = report.row(plan.decision(plan.units[*step].id).expect("every step has a decision"));
        let elsewhere = Some(&row.record.namespace)
            .filter(|namespace| **namespace != plan.graph.inventory[plan.units[top].id].home());
        let elsewhere = elsewhere.map(|namespace| format!(" in {}", place(namespace))).unwrap_or_default();
        let detail = report.detail(&row).map(|detail| format!(": {detail}")).unwrap_or_default();
        line(out, &format!("  {indent}{branch} {}{elsewhere}  {}{detail}", table::name(&row), state(report, &row)))?;
        path.push(dependents.of(*step).iter());
    }
    Ok(())
}

fn state(report: &Report, row: &Row) -> String {
    let wave = row.step.map(|step| format!(", wave {}", report.plan.units[step].wave)).unwrap_or_default();
    let outcome = row.outcome.map(|outcome| format!(", {}", outcome.name())).unwrap_or_default();
    format!("{}{wave}{outcome}", row.decision.verdict.name())
}
