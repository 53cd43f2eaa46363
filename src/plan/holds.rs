//! Carries a guard from the object that it applies to up to every nomination that would take that object.

use super::{
    cascade::{Cascade, Reach},
    decision::{Cause, Decision, Guard, Hold, Verdict},
    units::Units,
};
use crate::{
    inventory::{Graph, Id},
    model::Set,
    policy::Rule,
};

/// `user` needs `used`: it holds `used` back if it stays, and goes first if it does not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bond {
    pub user: Id,
    pub used: Id,
    /// The tool by which `user` declares `used`; `None` for a plain use.
    pub declared_by: Option<&'static str>,
}

impl Bond {
    pub fn hold(self) -> Hold {
        Hold::from(self.user, self.used, self.declared_by.map_or(Guard::InUse, Guard::Declared))
    }
}

pub struct Holds<'g> {
    graph: &'g Graph<'g>,
    /// Ordered by id. An object may have one for each type of rule.
    pub decisions: Vec<Decision>,
    /// Ordered by user.
    bonds: Vec<Bond>,
    /// Objects that a guard which nothing lifts has passed through.
    barred: Vec<bool>,
    /// The same for each guard that some rule can lift.
    passed: Set<(Id, Guard)>,
}

impl<'g> Holds<'g> {
    pub fn new(graph: &'g Graph<'g>, decisions: Vec<Decision>) -> Self {
        Self {
            graph,
            decisions,
            bonds: Vec::new(),
            barred: vec![false; graph.inventory.len() as usize],
            passed: Set::default(),
        }
    }

    /// The nominations for deletion that nothing holds.
    pub fn standing(&self) -> impl Iterator<Item = &Decision> {
        self.decisions.iter().filter(|decision| decision.stands())
    }

    pub fn standing_for(&self, id: Id) -> Option<&Decision> {
        self.decisions[self.range(id)].iter().find(|decision| decision.stands())
    }

    fn range(&self, id: Id) -> std::ops::Range<usize> {
        let start = self.decisions.partition_point(|decision| decision.id < id);
        start..start + self.decisions[start..].iter().take_while(|decision| decision.id == id).count()
    }

    pub fn bonds(&self) -> &[Bond] {
        &self.bonds
    }

    pub fn set_bonds(&mut self, mut bonds: Vec<Bond>) {
        bonds.sort_unstable();
        bonds.dedup();
        self.bonds = bonds;
    }

    /// Holds back the object's own nominations. It can still go with something else.
    pub fn hold_root(&mut self, hold: &Hold) {
        self.apply(hold.object, hold);
    }

    /// Holds back the object and everything in `cascade` that would take it.
    pub fn raise(&mut self, cascade: &Cascade, hold: Hold) {
        self.climb(cascade, &hold, &mut Vec::new());
    }

    /// Adds to `newly_barred` the objects that now stay for certain.
    fn climb(&mut self, cascade: &Cascade, hold: &Hold, newly_barred: &mut Vec<Id>) {
        let liftable = matches!(
            hold.guard,
            Guard::Marked(_) | Guard::Declared(_) | Guard::Precious(_) | Guard::Outside(_) | Guard::ForeignFinalizer
        );
        self.apply(hold.object, hold);
        let mut pending = vec![hold.object];
        while let Some(id) = pending.pop() {
            let first_time = match liftable {
                true => self.passed.insert((id, hold.guard.clone())),
                false => !std::mem::replace(&mut self.barred[id as usize], true),
            };
            if first_time {
                self.apply(id, hold);
                newly_barred.extend((!liftable).then_some(id));
                pending.extend(cascade.causes(id).into_iter().map(|(cause, _)| cause));
            }
        }
    }

    fn apply(&mut self, id: Id, hold: &Hold) {
        // An object's own guard makes a better reason than an equal one from below it.
        let weight = |hold: &Hold| (hold.guard.precedence(), hold.object != id);
        for index in self.range(id) {
            let decision = &self.decisions[index];
            let concerns = match decision.verdict {
                Verdict::Delete => true,
                Verdict::Report => hold.object == id && self.concerns_report(hold),
                _ => false,
            };
            if concerns
                && !self.lifts(self.graph.policy.rule(decision.rule), hold, id)
                && decision.hold.as_ref().is_none_or(|earlier| weight(hold) < weight(earlier))
            {
                self.decisions[index].hold = Some(Box::new(hold.clone()));
            }
        }
    }

    /// A report deletes nothing, so only signs that the object is wanted, or is stranded, bear on it.
    fn concerns_report(&self, hold: &Hold) -> bool {
        match hold.guard {
            Guard::Keep | Guard::Paused | Guard::Terminating | Guard::Marked(_) => true,
            Guard::Declared(_) => hold.source.is_some(),
            Guard::InUse => self.graph.inventory[hold.object].facts.marks.iter().any(|mark| mark.defers),
            _ => false,
        }
    }

    fn lifts(&self, rule: &Rule, hold: &Hold, root: Id) -> bool {
        match &hold.guard {
            Guard::Marked(mark) => rule.lifts(mark.tool),
            Guard::Declared(tool) => rule.lifts(tool),
            Guard::Precious(kind) => {
                self.graph.resource(*kind).is_some_and(|resource| rule.names(resource))
                    || hold.object != root && rule.gives_up(*kind)
            }
            Guard::Outside(namespace) => self.graph.policy.admits(rule, namespace),
            Guard::ForeignFinalizer => !rule.kinds.is_empty(),
            _ => false,
        }
    }

    /// What goes in the end. Each object that stays keeps what it uses, which may hold back more.
    pub fn settle(&mut self) -> Cascade<'g> {
        loop {
            let before = self.standing().count();
            let cascade = Cascade::new(self.graph, Reach::Certain, self.standing().map(|decision| decision.id));
            let broken = self.bonds.iter().filter(|bond| !cascade.contains(bond.user));
            let mut broken: Vec<Bond> = broken.copied().collect();
            let mut newly_barred = Vec::new();
            while let Some(bond) = broken.pop() {
                if cascade.contains(bond.used) {
                    self.climb(&cascade, &bond.hold(), &mut newly_barred);
                }
                // Following these at once keeps a long chain of uses from taking a round for each link.
                for user in newly_barred.drain(..) {
                    let from = self.bonds.partition_point(|bond| bond.user < user);
                    broken.extend(self.bonds[from..].iter().take_while(|bond| bond.user == user));
                }
            }
            if self.standing().count() == before {
                return cascade;
            }
        }
    }

    /// One decision an object: the nomination that got furthest, or the cascade that takes it.
    pub fn into_decisions(self, units: &Units) -> Vec<Decision> {
        let mut decisions = self.decisions;
        for decision in &mut decisions {
            decision.verdict = decision.guard().map_or(decision.verdict, Guard::verdict);
        }
        decisions.extend(units.steps.iter().filter_map(|step| {
            let cause = Cause::GoesWith(step.parent()?);
            Some(Decision { id: step.id, rule: step.rule, verdict: Verdict::Cascade, cause, hold: None })
        }));
        decisions.sort_unstable_by_key(|decision| {
            let deferred = matches!(decision.guard(), Some(Guard::Waiting(_) | Guard::Backlog));
            let weight = (!decision.verdict.goes(), !deferred, decision.verdict, !decision.cause.is_garbage());
            (decision.id, weight, decision.unknown_kind().is_none(), decision.rule)
        });
        decisions.dedup_by_key(|decision| decision.id);
        decisions
    }
}
