//! Kubernetes Events for the teams whose objects go: at most one of each reason for a namespace in a run.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, future, stream};
use serde_json::{Value, json};

use super::{Report, Row};
use crate::{
    cluster::{Api, Permission},
    inventory::Id,
    model::{Failure, Kind, Set, text, time},
    plan::{Guard, Plan, Sighting},
    sweep::Outcome,
};

pub fn permissions(plan: &Plan) -> BTreeSet<Permission> {
    let records = plan.units.steps.iter().map(|step| &plan.graph.inventory[step.id]);
    let namespaces: BTreeSet<&str> =
        records.map(|record| record.namespace.as_str()).filter(|name| !name.is_empty()).collect();
    namespaces.into_iter().map(|namespace| Permission::new("create", "events", namespace)).collect()
}

/// `sighted` are the sightings that this run stored. Returns a failure, if there was one.
pub async fn publish(api: &Api, report: &Report<'_>, sighted: &Set<&Sighting>) -> Option<Failure> {
    let (plan, inventory) = (report.plan, report.plan.graph.inventory);
    let resource = plan.graph.resource(Kind::parse("Event"))?;
    let mut subjects = BTreeMap::<_, Vec<Row>>::new();
    for row in report.rows() {
        let reason = match row.decision.guard() {
            Some(Guard::Waiting(_)) if sighted.contains(&Sighting::new(row.rule, row.record)) => "GraceStarted",
            _ if row.outcome == Some(Outcome::Deleted) => "Reclaimed",
            _ => continue,
        };
        // Nothing can be created in a namespace that is going.
        let is_going = inventory
            .namespace(&row.record.namespace)
            .is_some_and(|id| inventory[id].facts.terminating || plan.units.step_of(id).is_some());
        if !is_going {
            let namespace = if reason == "GraceStarted" { row.record.home() } else { &row.record.namespace };
            subjects.entry((if namespace.is_empty() { "default" } else { namespace }, reason)).or_default().push(row);
        }
    }
    let create = async |((namespace, reason), rows): ((&str, &str), Vec<Row>)| {
        api.create(resource, &event(plan, namespace, reason, &rows)).await.err()
    };
    let failures: Vec<_> = stream::iter(subjects)
        .map(create)
        .buffer_unordered(api.limits.concurrency)
        .filter_map(future::ready)
        .collect()
        .await;
    failures.into_iter().next()
}

fn event(plan: &Plan, namespace: &str, reason: &str, rows: &[Row]) -> Value {
    let inventory = plan.graph.inventory;
    let root = |row: &Row| row.step.map_or(row.decision.id, |step| plan.units[step].root);
    let owners: BTreeSet<Option<Id>> = rows.iter().map(|row| plan.graph.parents(root(row)).next()).collect();
    let owner =
        owners.first().copied().flatten().filter(|id| owners.len() == 1 && inventory[*id].namespace == namespace);
    let mut subject = match owner.or(inventory.namespace(namespace)).map(|id| &inventory[id]) {
        Some(record) => {
            json!({"apiVersion": record.kind.api_version(&record.facts.version), "kind": record.kind.name(), "name": record.name(), "uid": record.uid})
        }
        None => json!({"apiVersion": "v1", "kind": "Namespace", "name": namespace}),
    };
    subject["namespace"] = namespace.into();
    let mut kinds = BTreeMap::<_, usize>::new();
    rows.iter().for_each(|row| *kinds.entry(row.record.kind.name()).or_default() += 1);
    let what = format!(
        "{} ({}) by rule {}",
        text::count(rows.len(), "object"),
        text::few(kinds.iter().map(|(kind, count)| format!("{count} {kind}")), 5),
        text::few(rows.iter().map(|row| row.rule).collect::<BTreeSet<_>>(), 3),
    );
    let due = rows
        .iter()
        .filter_map(|row| if let Some(Guard::Waiting(until)) = row.decision.guard() { Some(*until) } else { None })
        .min();
    let message = match due {
        None => format!("gleaner deleted {what}"),
        Some(due) => {
            let names = text::few(rows.iter().map(|row| row.record), 3);
            format!(
                "from {} gleaner will delete {what}: {names}. To keep one, label it gleaner/keep=true",
                time::format(due)
            )
        }
    };
    let now = time::format(plan.now);
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": format!("gleaner.{:016x}", fastrand::u64(..)), "namespace": namespace},
        "involvedObject": subject,
        "type": if due.is_some() { "Warning" } else { "Normal" },
        "reason": reason,
        "message": text::printable(&message),
        "source": {"component": "gleaner"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    })
}
