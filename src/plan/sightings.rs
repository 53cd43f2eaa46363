//! Grace: an object goes only after earlier runs have seen it as garbage for long enough.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Terms,
    decision::{Cause, Decision, Guard, Hold},
    holds::Holds,
};
use crate::{
    inventory::Graph,
    model::{
        Kind, Record, Set, Uid,
        time::{Span, Time},
    },
};

const DEFAULT_GRACE: Span = Span::from_secs(24 * 3600);

/// When objects were first seen as garbage: by rule, then `Kind.group/namespace`, then uid.
#[derive(Clone, Default, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sightings(BTreeMap<String, BTreeMap<String, BTreeMap<String, Time>>>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sighting {
    pub rule: String,
    shelf: String,
    pub uid: String,
}

/// What one run has to add to the stored sightings, and to take from them.
#[derive(Default)]
pub struct SightingChanges {
    /// The oldest object first.
    pub added: Vec<Sighting>,
    pub cleared: Vec<Sighting>,
}

impl Sighting {
    pub fn new(rule: &str, record: &Record) -> Self {
        Self { rule: rule.into(), shelf: format!("{}/{}", record.kind, record.namespace), uid: record.uid.to_string() }
    }
}

impl Sightings {
    pub fn get(&self, sighting: &Sighting) -> Option<Time> {
        self.0.get(&sighting.rule)?.get(&sighting.shelf)?.get(&sighting.uid).copied()
    }

    /// Keeps an earlier time. Returns how many bytes, at most, it adds to the JSON.
    pub fn insert(&mut self, Sighting { rule, shelf, uid }: Sighting, time: Time) -> usize {
        let (rule_size, shelf_size, uid_size) = (rule.len() + 6, shelf.len() + 6, uid.len() + 14);
        let shelves = self.0.entry(rule).or_default();
        let size = if shelves.is_empty() { rule_size } else { 0 };
        let uids = shelves.entry(shelf).or_default();
        let size = size + if uids.is_empty() { shelf_size } else { 0 };
        uids.entry(uid).or_insert(time);
        size + uid_size
    }

    pub fn retain(&mut self, keep: impl Fn(&Sighting, Time) -> bool) {
        let kept: Vec<_> = self.iter().filter(|(sighting, time)| keep(sighting, *time)).collect();
        self.0.clear();
        kept.into_iter().for_each(|(sighting, time)| _ = self.insert(sighting, time));
    }

    fn iter(&self) -> impl Iterator<Item = (Sighting, Time)> {
        self.0.iter().flat_map(|(rule, shelves)| {
            shelves.iter().flat_map(move |(shelf, uids)| {
                uids.iter().map(move |(uid, time)| {
                    (Sighting { rule: rule.clone(), shelf: shelf.clone(), uid: uid.clone() }, *time)
                })
            })
        })
    }
}

/// Holds back what has not served its grace. Garbage here is what every guard has let through.
pub(super) fn apply_grace(graph: &Graph, holds: &mut Holds, terms: &Terms) -> SightingChanges {
    let (mut added, mut garbage, mut waiting) = (Vec::new(), Set::default(), Vec::new());
    for (index, decision) in holds.decisions.iter().enumerate().filter(|(_, decision)| decision.stands()) {
        let (rule, record) = (graph.policy.rule(decision.rule), &graph.inventory[decision.id]);
        let grace = rule.grace.unwrap_or(if decision.cause.may_pass() { DEFAULT_GRACE } else { Span::default() });
        if grace == Span::default() {
            continue;
        }
        let sighting = Sighting::new(&rule.name, record);
        let first_seen = terms.sightings.get(&sighting);
        let eligible = grace.after(first_seen.unwrap_or(terms.now));
        waiting.extend((eligible > terms.now).then_some((index, eligible)));
        match first_seen {
            Some(_) => _ = garbage.insert(sighting),
            None => added.push((record.created, sighting)),
        }
    }
    let seen_otherwise =
        |sighting: &Sighting| !garbage.contains(sighting) && was_judged(graph, &holds.decisions, sighting);
    let cleared = terms.sightings.iter().map(|(sighting, _)| sighting).filter(seen_otherwise).collect();
    for (index, eligible) in waiting {
        let decision = &mut holds.decisions[index];
        decision.hold = Some(Box::new(Hold::on(decision.id, Guard::Waiting(eligible))));
    }
    added.sort_by_key(|(created, _)| *created);
    SightingChanges { added: added.into_iter().map(|(_, sighting)| sighting).collect(), cleared }
}

/// Whether this run looked at the sighting's object under its rule, and came to a verdict or found it gone.
fn was_judged(graph: &Graph, decisions: &[Decision], sighting: &Sighting) -> bool {
    let Some((index, rule)) = (0..).zip(&graph.policy.rules).find(|(_, rule)| rule.name == sighting.rule) else {
        return false;
    };
    let (kind, namespace) = sighting.shelf.split_once('/').unwrap_or_default();
    let Some(id) = graph.inventory.find(&Uid::new(&sighting.uid)) else {
        let kind = Kind::parse(kind);
        return graph.inventory.coverage.saw(kind, &graph.scope(kind, namespace));
    };
    let decision = decisions.binary_search_by_key(&(id, index), |decision: &Decision| (decision.id, decision.rule));
    let undecided = decision.is_ok_and(|at| {
        let decision = &decisions[at];
        decision.unknown_kind().is_some()
            || matches!(decision.cause, Cause::Unproven(_) | Cause::ExpressionFailed | Cause::Unsearched)
    });
    graph.policy.admits(rule, graph.inventory[id].home()) && !undecided
}
