//! The planner. It is pure: an inventory, a policy, earlier sightings and a time go in, and a plan comes out.
//!
//! Rules nominate, guards veto, and ordering comes last.

mod cascade;
mod decision;
mod expired;
mod findings;
mod guards;
mod history;
mod holds;
mod intruders;
mod order;
mod orphaned;
mod reason;
mod recheck;
mod sightings;
mod units;
mod unused;

use std::collections::BTreeSet;

pub use decision::{Cause, Decision, Guard, Hold, Rank, Verdict};
pub use intruders::Intruders;
pub use order::Order;
pub use recheck::{Recheck, Seen};
pub use sightings::{Sighting, SightingChanges, Sightings};
pub use units::{Step, StepId, UnitId, Units};

use self::{cascade::Cascade, guards::Guards, holds::Holds};
use crate::{
    inventory::{Detail, Graph, Id, Inventory, Read, Scope},
    model::{Kind, Reading, Set, Uid, text, time::Time},
    policy::{Expression, Method, Policy},
};

/// What a plan depends on besides the inventory and the policy.
#[derive(Default)]
pub struct Terms {
    pub now: Time,
    pub sightings: Sightings,
    /// Take only the oldest whole units, up to this many objects.
    pub limit: Option<usize>,
    /// Delete nothing but these.
    pub reviewed: Option<Set<Uid>>,
}

pub struct Plan<'a> {
    pub graph: Graph<'a>,
    pub now: Time,
    /// One for each object that a rule had an interest in, ordered by id.
    pub decisions: Vec<Decision>,
    pub units: Units,
    pub order: Order,
    pub sightings: SightingChanges,
    pub problems: Vec<String>,
    /// The reads among those problems that RBAC refused.
    pub forbidden: Vec<(Kind, Scope)>,
    pub notes: Vec<String>,
    /// Why nothing may be deleted, if the plan is over `maxDeletions`.
    pub refusal: Option<String>,
    /// For each group of runs, those whose being kept lets the others go.
    retained: Vec<Vec<Id>>,
}

impl<'a> Plan<'a> {
    /// Plans, or says what must be read first. With a snapshot nothing more is ever wanted.
    pub fn new(inventory: &'a Inventory, policy: &'a Policy, terms: &Terms) -> Result<Self, BTreeSet<Read>> {
        let graph = Graph::new(inventory, policy);
        let settled = |graph: &Graph| Some(graph.take_wants()).filter(|wants| !wants.is_empty()).map_or(Ok(()), Err);
        want_selected_kinds(&graph);
        settled(&graph)?;

        let (mut decisions, retained) = history::judge(&graph, terms.now);
        orphaned::judge(&graph, terms.now, &mut decisions);
        judge_singly(&graph, terms.now, &mut decisions);
        decisions.sort_unstable_by_key(|decision| (decision.id, decision.rule));

        let mut holds = Holds::new(&graph, decisions);
        Guards::apply(&graph, &mut holds);
        settled(&graph)?;
        holds.settle();

        let sightings = sightings::apply_grace(&graph, &mut holds, terms);
        let mut notes = inventory.notes.clone();
        let (units, order) = arrange(&graph, &mut holds, terms, &mut notes);
        let decisions = holds.into_decisions(&units);
        let mut plan = Self {
            graph,
            now: terms.now,
            decisions,
            units,
            order,
            sightings,
            problems: Vec::new(),
            forbidden: Vec::new(),
            notes,
            refusal: None,
            retained,
        };
        plan.refusal = plan.refusal();
        findings::add(&mut plan);
        Ok(plan)
    }

    pub fn decision(&self, id: Id) -> Option<&Decision> {
        Some(&self.decisions[self.decisions.binary_search_by_key(&id, |decision| decision.id).ok()?])
    }

    fn refusal(&self) -> Option<String> {
        let policy = self.graph.policy;
        let total = self.units.steps.len();
        if total <= policy.max_deletions {
            return None;
        }
        let mut by_rule: Vec<_> = policy.rules.iter().map(|rule| (0, &rule.name)).collect();
        let going = self.decisions.iter().filter(|decision| decision.verdict.goes());
        going.for_each(|decision| by_rule[usize::from(decision.rule)].0 += 1);
        by_rule.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
        let largest =
            by_rule.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} by rule {name}"));
        Some(format!(
            "the plan would delete {total} objects ({}), over maxDeletions of {most}, so nothing is deleted. Once you \
             have reviewed it, drain it with --limit {most}, or allow it with --max-deletions {total}",
            text::few(largest, 3),
            most = policy.max_deletions,
        ))
    }
}

/// The first reads: what the rules select from.
fn want_selected_kinds(graph: &Graph) {
    let policy = graph.policy;
    let namespaces = policy.scan_namespaces();
    for rule in &policy.rules {
        for resource in graph.inventory.catalog.resources.values().filter(|resource| policy.covers(rule, resource)) {
            let detail = match rule.method() {
                _ if rule.condition.as_ref().is_some_and(Expression::needs_whole_object) => Detail::Whole,
                Method::History(_) => graph.telling_detail(resource.kind),
                _ => Detail::Metadata,
            };
            let in_reach = resource.namespaced || resource.kind == Kind::namespace() || namespaces == [""];
            for namespace in namespaces.iter().filter(|_| in_reach) {
                let _ = graph.know(resource.kind, namespace, detail);
            }
        }
    }
}

/// The rules that judge each object by itself.
fn judge_singly(graph: &Graph, now: Time, decisions: &mut Vec<Decision>) {
    let mut search = unused::Search::default();
    for id in graph.inventory.ids() {
        for selection in &graph.inventory[id].facts.selections {
            let rule = graph.policy.rule(selection.rule);
            let cause = match (rule.method(), &selection.reading) {
                (Method::History(_) | Method::Orphaned(_), _) => None,
                (_, Reading::Failed(_)) => Some(Cause::ExpressionFailed),
                (Method::Expired(expired), reading) => expired::judge(graph, id, expired, reading, now),
                (Method::Unused(unused), _) => Some(search.judge(graph, id, rule, unused, now)),
            };
            decisions.extend(cause.map(|cause| Decision::new(graph, id, selection.rule, cause)));
        }
    }
}

/// Narrows what goes to what was reviewed, can be ordered and fits the limit, and orders it.
fn arrange(graph: &Graph, holds: &mut Holds, terms: &Terms, notes: &mut Vec<String>) -> (Units, Order) {
    let mut limit = terms.limit;
    loop {
        let cascade: Cascade = holds.settle();
        if let Some(reviewed) = &terms.reviewed {
            let unreviewed: Vec<_> =
                cascade.members().filter(|id| !reviewed.contains(&graph.inventory[*id].uid)).collect();
            if !unreviewed.is_empty() {
                unreviewed.into_iter().for_each(|id| holds.raise(&cascade, Hold::on(id, Guard::NotReviewed)));
                continue;
            }
        }
        let mut units = Units::new(graph, &cascade, holds);
        let order = match Order::new(graph, &cascade, holds.bonds(), &mut units) {
            Ok(order) => order,
            Err(cycles) => {
                for cycle in cycles {
                    let titles: Vec<_> =
                        cycle.iter().chain(cycle.first()).map(|id| graph.inventory[*id].title()).collect();
                    notes.push(format!(
                        "each of these must go before the next, so they are left alone: {}",
                        titles.join(" -> ")
                    ));
                    cycle.into_iter().for_each(|id| holds.raise(&cascade, Hold::on(id, Guard::Cycle)));
                }
                continue;
            }
        };
        let Some(limit) = limit.take().filter(|limit| units.steps.len() > *limit) else { return (units, order) };
        let backlog = units.beyond(limit, &order);
        if let Some(largest) = backlog.iter().map(|unit| units.members(*unit).len()).max().filter(|size| *size > limit)
        {
            notes.push(format!("{largest} objects can only go together, which --limit {limit} never allows"));
        }
        for step in backlog.iter().flat_map(|unit| units.members(*unit)) {
            holds.hold_root(&Hold::on(units[*step].id, Guard::Backlog));
        }
    }
}
