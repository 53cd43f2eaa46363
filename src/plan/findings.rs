//! What a plan has to say besides its verdicts: problems, which make it partial, and notes, which do not.

use std::collections::{BTreeMap, BTreeSet};

use super::{Cause, Plan};
use crate::{
    inventory::Scope,
    kinds::SYSTEM_NAMESPACES,
    model::{Fault, Kind, Reading, Set, text},
    policy::Method,
};

pub fn add(plan: &mut Plan) {
    let (mut problems, mut notes) = (Vec::new(), Vec::new());
    plan.forbidden = unread_kinds(plan, &mut problems, &mut notes);
    named_kinds(plan, &mut problems, &mut notes);
    unreadable_values(plan, &mut notes);
    let policy = plan.graph.policy;
    for namespace in policy.only.iter().filter(|name| !policy.rules.iter().any(|rule| policy.admits(rule, name))) {
        let hint =
            if SYSTEM_NAMESPACES.contains(&namespace.as_str()) { " unless `namespaces.include` names it" } else { "" };
        notes.push(format!("the policy deletes nothing in namespace {namespace}{hint}"));
    }
    notes.extend(policy.warnings());
    let inventory = plan.graph.inventory;
    if inventory.is_snapshot {
        let absent = policy
            .only
            .iter()
            .filter(|name| inventory.in_namespace(name).is_empty() && inventory.namespace(name).is_none());
        notes.extend(absent.map(|name| format!("the input holds nothing in namespace {name}")));
        let caveat = "kinds that the input lacks, such as Namespaces, users and descendants, are taken as empty";
        notes.push(format!("{caveat}; `gleaner run --plan` checks them live"));
    } else {
        let absent = |name: &&String| {
            inventory.namespace(name).is_none()
                && inventory.coverage.saw(Kind::namespace(), &plan.graph.scope(Kind::namespace(), name))
        };
        notes.extend(policy.only.iter().filter(absent).map(|name| format!("there is no namespace {name}")));
    }
    plan.problems.extend(problems);
    plan.notes.extend(notes);
}

/// Returns the forbidden reads that are problems.
fn unread_kinds(plan: &Plan, problems: &mut Vec<String>, notes: &mut Vec<String>) -> Vec<(Kind, Scope)> {
    let (graph, policy) = (&plan.graph, plan.graph.policy);
    let of_named_rules = plan.decisions.iter().filter(|decision| !policy.rule(decision.rule).kinds.is_empty());
    let rested_on: BTreeSet<Kind> = of_named_rules.filter_map(|decision| decision.unknown_kind()).collect();
    let confined = policy.confined_to();
    let failures: Vec<_> = graph.inventory.coverage.failures().collect();
    let failed_narrowly: Set<Kind> =
        failures.iter().filter(|(_, scope, _)| **scope != Scope::All).map(|(kind, ..)| *kind).collect();
    let mut failed = BTreeMap::<_, BTreeSet<&str>>::new();
    let (mut unchecked, mut forbidden) = (BTreeSet::new(), Vec::new());
    for (kind, scope, failure) in failures {
        let Some(resource) = graph.resource(kind) else { continue };
        // Under -n a cluster-wide list is only a bonus, where the namespaces themselves can be read.
        let bonus = *scope == Scope::All && !confined.is_empty() && (resource.namespaced || kind == Kind::namespace());
        let named = !bonus && policy.rules.iter().any(|rule| rule.names(resource));
        if !failure.fault.is_routine()
            || named
            || rested_on.contains(&kind) && !(bonus && failed_narrowly.contains(&kind))
        {
            forbidden.extend((failure.fault == Fault::Forbidden).then(|| (kind, scope.clone())));
            let verb = if matches!(scope, Scope::Object(..)) { "get" } else { "list" };
            let hint =
                if failure.fault == Fault::Forbidden && confined.is_empty() { " (with a Role, pass -n)" } else { "" };
            let key = (format!("{verb} {}", resource.title()), format!("{failure}{hint}"));
            failed.entry(key).or_default().extend(scope.home().map(|namespace| namespace.as_str()));
        } else if !bonus {
            unchecked.insert(resource.title());
        }
    }
    for ((what, why), namespaces) in failed {
        let place = if namespaces.is_empty() { String::new() } else { format!(" in {}", text::few(namespaces, 5)) };
        problems.push(format!("cannot {what}{place}: {why}"));
    }
    if !unchecked.is_empty() {
        let (count, all) = (text::count(unchecked.len(), "kind"), text::few(&unchecked, usize::MAX));
        notes.push(format!("unchecked, being forbidden or unavailable, {count}: {all}"));
    }
    for group in &graph.inventory.catalog.stale_groups {
        let matters = rested_on.iter().any(|kind| kind.group() == group);
        (if matters { &mut *problems } else { &mut *notes })
            .push(format!("the API group {group} is down, so its kinds are unchecked"));
    }
    forbidden
}

fn named_kinds(plan: &Plan, problems: &mut Vec<String>, notes: &mut Vec<String>) {
    let (policy, inventory) = (plan.graph.policy, plan.graph.inventory);
    let catalog = &inventory.catalog;
    let mut unserved = BTreeSet::new();
    for (rule, pattern) in policy.rules.iter().flat_map(|rule| rule.kinds.iter().map(move |pattern| (rule, pattern))) {
        match catalog.resources.values().find(|resource| resource.stored && pattern.matches(resource)) {
            Some(resource) if matches!(rule.method(), Method::History(_)) && !policy.is_run(resource) => {
                notes.push(format!(
                    "rule {}: gleaner cannot tell when a {} has finished; add it to `definitions`",
                    rule.name, resource.kind
                ));
            }
            Some(_) => {}
            None if pattern.group().is_some_and(|group| catalog.stale_groups.contains(group)) => {
                problems.push(format!("cannot list {pattern}: its API is down"));
            }
            None => _ = unserved.insert(pattern.to_string()),
        }
    }
    if !unserved.is_empty() {
        let absence = if inventory.is_snapshot { "the input holds no" } else { "the cluster does not serve" };
        notes.push(format!("{absence} {}", text::few(unserved, 20)));
    }
}

/// Each failing expression and each kind of unreadable mark is told of once, with a count.
fn unreadable_values(plan: &Plan, notes: &mut Vec<String>) {
    let (policy, inventory) = (plan.graph.policy, plan.graph.inventory);
    let mut faults = BTreeMap::new();
    let mut count = |what: String, id, why: &str| faults.entry(what).or_insert_with(|| (0, id, why.to_owned())).0 += 1;
    for id in inventory.ids() {
        let record = &inventory[id];
        if let Some(flaw) = &record.facts.flaw {
            count(format!("the definition of {} failed", record.kind), id, flaw);
        }
        for selection in &record.facts.selections {
            let rule = &policy.rule(selection.rule).name;
            match &selection.reading {
                Reading::Failed(why) => count(format!("rule {rule}: `where` failed"), id, why),
                Reading::BadMark(key, why) => {
                    count(format!("rule {rule}: {key} is unreadable"), id, &format!("it {why}"))
                }
                _ => {}
            }
        }
    }
    for decision in &plan.decisions {
        if let Cause::BadLimit(holder) = decision.cause {
            count(
                "a count of runs to keep is not a whole number".into(),
                decision.id,
                &format!("it is on {}", inventory[holder]),
            );
        }
    }
    notes.extend(faults.into_iter().map(|(what, (count, id, why))| {
        format!("{what} on {}, which it keeps; on {}: {why}", text::count(count, "object"), inventory[id].title())
    }));
}
