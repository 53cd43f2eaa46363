//! Spots, among objects read after planning, those that have come to depend on something that is about to go.

use std::collections::BTreeSet;

use super::{Cause, Plan, StepId, UnitId};
use crate::{
    inventory::{Detail, Id, Mentions, Read, Scope},
    kinds,
    model::{Kind, ManagerName, Map, Object, Record, Set, Target},
};

/// With more namespaces than this to look through, it is not worth asking for each.
const MOST_NAMESPACES: usize = 100;

pub struct Intruders<'p> {
    plan: &'p Plan<'p>,
    /// The steps that have yet to happen.
    watched: Set<StepId>,
    /// By name, and by name without its number.
    by_name: Map<&'p str, Vec<StepId>>,
    namespaces: Map<&'p str, StepId>,
    definitions: Map<Kind, StepId>,
    managers: Vec<(&'p ManagerName, StepId)>,
    /// The roots that go for being unused.
    unused: Vec<StepId>,
    mentions: Mentions,
    doubts: Map<UnitId, String>,
}

impl<'p> Intruders<'p> {
    pub fn new(plan: &'p Plan<'p>, steps: impl Iterator<Item = StepId>) -> Self {
        let (watched, by_name, namespaces, definitions, managers, unused, mentions, doubts) = Default::default();
        let mut watch = Self { plan, watched, by_name, namespaces, definitions, managers, unused, mentions, doubts };
        for step in steps {
            let record = &plan.graph.inventory[plan.units[step].id];
            watch.watched.insert(step);
            let stem = Some(Target::stem(record.name()))
                .filter(|stem| stem.ends_with('-') && kinds::profile(record.kind).precious.is_some());
            stem.into_iter().chain([record.name()]).for_each(|name| watch.by_name.entry(name).or_default().push(step));
            watch.namespaces.extend((record.kind == Kind::namespace()).then(|| (record.name(), step)));
            watch.definitions.extend(record.facts.defines.map(|kind| (kind, step)));
            watch.managers.extend(
                record
                    .facts
                    .manager
                    .iter()
                    .filter(|manager| manager.name.role.reapplies)
                    .map(|manager| (&manager.name, step)),
            );
            if plan.goes_unused(step) {
                watch.unused.push(step);
                watch.mentions.seek(record);
            }
        }
        watch
    }

    /// Every kind, wherever an intruder could be. An object of any kind can name an owner.
    pub fn wide_reads(&self) -> BTreeSet<Read> {
        let graph = &self.plan.graph;
        let homes: Set<&str> =
            self.watched.iter().map(|step| graph.inventory[self.plan.units[*step].id].home()).collect();
        let (mut reads, everywhere) = (BTreeSet::new(), Set::from_iter([""]));
        for kind in graph.inventory.catalog.scanned().map(|resource| resource.kind) {
            let at_once = homes.len() > MOST_NAMESPACES && graph.inventory.coverage.saw(kind, &Scope::All);
            let scopes = (if at_once { &everywhere } else { &homes })
                .iter()
                .map(|home| graph.scope(kind, home))
                .filter(|scope| graph.inventory.coverage.saw(kind, scope));
            reads.extend(scopes.map(|scope| Read { kind, scope, detail: Detail::Metadata }));
        }
        reads
    }

    pub fn is_watched(&self, step: StepId) -> bool {
        self.watched.contains(&step)
    }

    pub fn doubt(&mut self, unit: UnitId, why: impl FnOnce() -> String) {
        self.doubts.entry(unit).or_insert_with(why);
    }

    pub fn observe(&mut self, object: &Object, fresh: &Record) {
        let (inventory, units) = (self.plan.graph.inventory, &self.plan.units);
        self.mentions.search(object);
        let known_id = inventory.find(&fresh.uid);
        let (known, own_step) = (known_id.map(|id| &inventory[id]), known_id.and_then(|id| units.step_of(id)));
        let mut found: Vec<(StepId, &str)> = Vec::new();

        for owner in fresh.owners.iter() {
            // A child that stays was to be kept by its other owners.
            let planned = known.is_some_and(|known| {
                if own_step.is_some() { known.owners.contains(owner) } else { known.owners == fresh.owners }
            });
            let step = inventory.find(&owner.uid).and_then(|id| units.step_of(id)).filter(|_| !planned);
            found.extend(step.map(|step| (step, "would now go with")));
        }
        for target in &fresh.facts.uses {
            let used = self.by_name.get(target.name.as_str()).into_iter().flatten();
            for step in used.filter(|step| target.matches(&inventory[units[**step].id])) {
                let planned = own_step.is_some_and(|own| {
                    units[own].unit == units[*step].unit || inventory[units[own].id].facts.uses.contains(target)
                });
                found.extend((!planned).then_some((*step, "now uses")));
            }
        }
        for claim in
            fresh.facts.claims.iter().filter(|claim| known.is_none_or(|known| !known.facts.claims.contains(claim)))
        {
            let managers =
                self.managers.iter().filter(|(name, _)| fresh.controller().is_none() && claim.manager.names(name));
            found.extend(managers.map(|(_, step)| (*step, "is now managed by")));
        }
        if known.is_none() && !kinds::profile(fresh.kind).diary && !self.is_made_again(fresh) {
            let containers = [self.namespaces.get(fresh.namespace.as_str()), self.definitions.get(&fresh.kind)];
            found.extend(containers.into_iter().flatten().map(|step| (*step, "would now go with")));
        }
        for (step, verb) in found {
            if self.is_watched(step) {
                self.doubt(units[step].unit, || format!("{} {verb} {}", fresh.title(), inventory[units[step].id]));
            }
        }
    }

    /// Controllers put some objects into every namespace, and do so again as soon as gleaner has deleted them.
    fn is_made_again(&self, fresh: &Record) -> bool {
        let was_deleted = |id: Id| self.plan.units.step_of(id).is_some_and(|step| !self.is_watched(step));
        let facts = &fresh.facts;
        let plain = !facts.keep
            && facts.marks.is_empty()
            && facts.finalizers.is_empty()
            && kinds::profile(fresh.kind).precious.is_none();
        plain && self.plan.graph.inventory.get(fresh.kind, &fresh.namespace, fresh.name()).is_some_and(was_deleted)
    }

    /// Why each disturbed unit must not go.
    pub fn into_doubts(mut self) -> Map<UnitId, String> {
        for step in self.unused.iter().map(|step| &self.plan.units[*step]) {
            let record = &self.plan.graph.inventory[step.id];
            if let Some(by) = self.mentions.of(record, self.plan.graph.policy.rule(step.rule)) {
                self.doubts.entry(step.unit).or_insert_with(|| format!("{by} now mentions {record}"));
            }
        }
        self.doubts
    }
}

impl Plan<'_> {
    /// What a root goes for. Any other step goes because of its root.
    pub(super) fn root_cause(&self, step: StepId) -> Option<Cause> {
        Some(&self.units[step])
            .filter(|step| step.is_root())
            .and_then(|step| self.decision(step.id))
            .map(|decision| decision.cause)
    }

    pub(super) fn goes_unused(&self, step: StepId) -> bool {
        self.root_cause(step) == Some(Cause::Unused)
    }
}
