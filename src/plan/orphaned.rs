//! The `orphaned` rule: all of an object's owners, or all the managers that its marks name, are gone.

use super::decision::{Cause, Decision};
use crate::{
    inventory::{Graph, Id, Link, Presence},
    model::{Claim, Reading, Record, Selection, time::Time},
    policy::{Method, Owners},
};

pub fn judge(graph: &Graph, now: Time, decisions: &mut Vec<Decision>) {
    for id in graph.inventory.ids() {
        let object = Candidate { graph, id, record: &graph.inventory[id], now };
        if object.record.owners.is_empty() {
            decisions.extend(object.by_claims());
        } else {
            decisions.extend(object.by_references());
        }
    }
}

struct Candidate<'g> {
    graph: &'g Graph<'g>,
    id: Id,
    record: &'g Record,
    now: Time,
}

impl Candidate<'_> {
    /// The first selection whose rule lists a matching `owners` value.
    fn selection(&self, counts: impl Fn(&Owners) -> bool) -> Option<&Selection> {
        self.record.facts.selections.iter().find(|selection| {
            matches!(self.graph.policy.rule(selection.rule).method(), Method::Orphaned(rule) if rule.owners.iter().any(&counts))
        })
    }

    fn decide(&self, selection: &Selection, cause: Cause) -> Decision {
        let too_young = matches!(self.graph.policy.rule(selection.rule).method(),
            Method::Orphaned(rule) if rule.min_age.after(self.record.created) > self.now);
        let cause = match selection.reading {
            Reading::Failed(_) => Cause::ExpressionFailed,
            _ if cause.is_garbage() && too_young => Cause::TooYoung,
            _ => cause,
        };
        Decision::new(self.graph, self.id, selection.rule, cause)
    }

    fn by_references(&self) -> Option<Decision> {
        let any_rule = self.selection(|owners| !matches!(owners, Owners::Manager(_)))?;
        if self.graph.parents(self.id).next().is_some() {
            return None;
        }
        let (mut absences, mut has_namesake) = (Vec::new(), false);
        for owner in self.record.owners.iter() {
            match self.graph.link(self.record, owner) {
                Link::Alive(_) | Link::Astray(_) => return None,
                Link::Unknown(kind) => return Some(self.decide(any_rule, Cause::Unknown(kind))),
                Link::Unproven(kind) => return Some(self.decide(any_rule, Cause::Unproven(kind))),
                Link::Gone(absence) => absences.push(absence),
                Link::Namesake(absence) => {
                    has_namesake = true;
                    absences.push(absence);
                }
            }
        }
        // Each way of being gone needs a rule. The most cautious one decides, and of equals the least certain.
        absences.sort();
        let mut decision: Option<Decision> = None;
        for absence in absences {
            let selection = self.selection(|owners| *owners == absence)?;
            let next = match has_namesake {
                true => self.decide(selection, Cause::OwnerHasNamesake).at_most_reported(),
                false => self.decide(selection, Cause::OwnersGone(absence.into())),
            };
            decision = decision.filter(|earlier| earlier.verdict > next.verdict).or(Some(next));
        }
        decision
    }

    /// Every manager must be gone; then any one of their rules may nominate.
    fn by_claims(&self) -> Option<Decision> {
        let claims = &self.record.facts.claims;
        let rule_for = |claim: &Claim| self.selection(|owners| *owners == Owners::Manager(claim.manager.role.tool));
        let any_rule = claims.iter().find_map(rule_for)?;
        let (mut causes, mut unknown) = (Vec::new(), None);
        for (position, claim) in (0..).zip(claims) {
            match self.graph.presence(claim) {
                Presence::Present(managers) if self.is_abandoned(claim, managers) => {
                    causes.push(Cause::Abandoned(position))
                }
                Presence::Present(_) => return None,
                Presence::Absent if self.graph.is_doubtful(claim) => causes.push(Cause::ManagerDoubtful(position)),
                Presence::Absent => causes.push(Cause::ManagerGone(position)),
                Presence::Unknown(kind) => unknown = Some(Cause::Unknown(kind)),
                Presence::Elsewhere(kind) => unknown = unknown.or(Some(Cause::Unproven(kind))),
            }
        }
        if let Some(cause) = unknown {
            return Some(self.decide(any_rule, cause));
        }
        let doubtful = causes.iter().any(|cause| matches!(cause, Cause::ManagerDoubtful(_)));
        let abandoned = causes.iter().any(|cause| matches!(cause, Cause::Abandoned(_)));
        let decisions = claims.iter().zip(&causes).filter_map(|(claim, cause)| {
            let decision = self.decide(rule_for(claim)?, *cause);
            let names_kind = !self.graph.policy.rule(decision.rule).kinds.is_empty();
            Some(if doubtful || abandoned && !names_kind { decision.at_most_reported() } else { decision })
        });
        decisions.min_by_key(|decision| decision.verdict)
    }

    /// The manager is up to date and does not list it, and only the object's mark stopped it from being pruned.
    fn is_abandoned(&self, claim: &Claim, managers: &[Id]) -> bool {
        let mut marks = self.record.facts.marks.iter().filter(|mark| mark.tool == claim.manager.role.tool).peekable();
        marks.peek().is_some()
            && marks.all(|mark| mark.still_applied)
            && managers.iter().all(|id| {
                let manager = self.graph.inventory[*id].facts.manager.as_ref();
                manager.is_some_and(|manager| manager.in_sync && !manager.lists(self.record))
            })
    }
}
