//! What some units' verdicts rest on, and whether it still holds when it is read again.
//!
//! No rule or guard is evaluated twice. The evidence is compared with what the planner saw, and any difference that
//! could matter, like any read that fails, skips the unit until the next run.

use std::collections::BTreeSet;

use arcstr::ArcStr;

use super::{Cause, Intruders, Plan, StepId, UnitId};
use crate::{
    inventory::{Catalog, Detail, Graph, Id, Intake, Link, Presence, Read, Scope},
    kinds,
    model::{Facts, Failure, Kind, ManagerName, Map, Object, Owner, Record, Resource, Set, Target, Uid},
    policy::Owners,
};

/// How a member of a unit was found.
#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    /// With this resourceVersion.
    Present(Box<str>),
    Terminating,
    Gone,
}

pub struct Recheck<'p> {
    plan: &'p Plan<'p>,
    intruders: Intruders<'p>,
    /// Each read, with the units that rest on it.
    reads: Map<Read, Vec<UnitId>>,
    /// Objects that must be as they were.
    witnesses: Map<Id, Vec<UnitId>>,
    found: Set<Id>,
    members: Map<StepId, Seen>,
    absent_owners: Map<&'p Uid, Vec<UnitId>>,
    absent_namesakes: Map<ArcStr, Vec<(Target, UnitId)>>,
    absent_managers: Map<ArcStr, Vec<(&'p ManagerName, UnitId)>>,
    /// Units that rest on a kind not being served; `None` for one that rests on no kind being new.
    absent_kinds: Vec<(Option<Kind>, UnitId)>,
    /// For the unit being added: the kinds whose surroundings in a namespace have been asked for.
    asked: Set<(Kind, &'p str, UnitId)>,
}

/// Whether `unit` is new to the list. Units are added one after another, so it can only be the last.
fn enlist(units: &mut Vec<UnitId>, unit: UnitId) -> bool {
    let is_new = units.last() != Some(&unit);
    units.extend(is_new.then_some(unit));
    is_new
}

impl<'p> Recheck<'p> {
    /// `steps` are those that have yet to happen, unit by unit. With `whole`, every one is read in full.
    pub fn new(plan: &'p Plan<'p>, steps: &[StepId], whole: bool) -> Self {
        let (reads, witnesses, found, members, asked) = Default::default();
        let (absent_owners, absent_namesakes, absent_managers, absent_kinds) = Default::default();
        let intruders = Intruders::new(plan, steps.iter().copied());
        let mut recheck = Self {
            plan,
            intruders,
            reads,
            witnesses,
            found,
            members,
            absent_owners,
            absent_namesakes,
            absent_managers,
            absent_kinds,
            asked,
        };
        for unit in steps.chunk_by(|a, b| plan.units[*a].unit == plan.units[*b].unit) {
            let any_early = unit.iter().any(|step| plan.units[*step].early);
            for step in unit {
                // The preconditions of its own DELETE vouch for a root, unless something goes before it.
                recheck.add(*step, whole || any_early || !plan.units[*step].is_root(), whole);
            }
        }
        recheck
    }

    fn add(&mut self, step: StepId, read_it: bool, whole: bool) {
        let (graph, id, unit) = (&self.plan.graph, self.plan.units[step].id, self.plan.units[step].unit);
        let record = &graph.inventory[id];
        if read_it {
            self.members.insert(step, Seen::Gone);
            self.need(Read::of(record, if whole { Detail::Whole } else { detail_of(record) }), unit);
        }
        let cause = self.plan.root_cause(step);
        self.add_above(id, cause.is_some_and(|cause| cause.claim().is_some()), unit);
        // A child that stays does so only while another owner lives.
        for child in graph.children(id).iter().filter(|child| self.plan.units.step_of(**child).is_none()) {
            let survivor = graph.parents(*child).find(|owner| self.plan.units.step_of(*owner).is_none());
            survivor.into_iter().for_each(|owner| _ = self.witness(owner, unit));
        }
        graph.backing(id).filter_map(|(_, volume)| volume).for_each(|volume| _ = self.witness(volume, unit));
        if let Some(Cause::OverLimit(rank)) = cause.filter(|cause| cause.rank().is_some_and(|rank| rank.kept > 0)) {
            self.plan.retained[rank.group as usize].iter().for_each(|newer| _ = self.witness(*newer, unit));
        }
        let (home, all_kinds) = (record.home(), graph.inventory.catalog.scanned().map(|resource| resource.kind));
        if cause == Some(Cause::Unused) {
            all_kinds.for_each(|kind| self.need_widely(kind, home, Detail::Whole, unit));
        } else if record.facts.manager.as_ref().is_some_and(|manager| manager.name.role.reapplies) {
            all_kinds.for_each(|kind| self.need_widely(kind, home, Detail::Metadata, unit));
        } else if kinds::profile(record.kind).container {
            self.absent_kinds.push((None, unit));
            all_kinds.for_each(|kind| self.need_shelf(kind, home, Detail::Metadata, unit));
        }
        if self.asked.insert((record.kind, home, unit)) {
            graph.owned_kinds(record.kind).iter().for_each(|kind| self.need_shelf(*kind, home, Detail::Metadata, unit));
            for kind in graph.user_kinds(record.kind).iter() {
                let need =
                    if kinds::profile(*kind).uses_other_namespaces { Self::need_widely } else { Self::need_shelf };
                need(self, *kind, home, Detail::Whole, unit);
            }
            match graph.inventory.namespace(&record.namespace) {
                Some(namespace) => _ = self.witness(namespace, unit),
                None if record.namespace.is_empty() => {}
                None => {
                    self.intruders.doubt(unit, || format!("namespace {} was not there at the scan", record.namespace))
                }
            }
        }
    }

    /// Owners at any height, and managers: those that were there must be as they were, and the rest still absent.
    fn add_above(&mut self, member: Id, rests_on_claims: bool, unit: UnitId) {
        let graph = &self.plan.graph;
        let mut pending = vec![member];
        while let Some(id) = pending.pop() {
            let record = &graph.inventory[id];
            for owner in record.owners.iter() {
                match graph.link(record, owner) {
                    Link::Alive(id) | Link::Astray(id) => pending.extend(self.witness(id, unit).then_some(id)),
                    Link::Gone(absence) if id == member => self.add_absent_owner(record, owner, absence, unit),
                    _ => {}
                }
            }
            for claim in graph.claims(id).filter(|claim| claim.manager.role.guards() || rests_on_claims) {
                match graph.presence(claim) {
                    Presence::Present(managers) => managers.iter().for_each(|manager| _ = self.witness(*manager, unit)),
                    Presence::Absent => {
                        let manager = &claim.manager;
                        self.absent_managers.entry(manager.name.clone()).or_default().push((manager, unit));
                        for kind in manager.role.kinds.iter().map(|kind| Kind::parse(kind)) {
                            self.need(
                                Read {
                                    kind,
                                    scope: graph.scope(kind, &manager.namespace),
                                    detail: graph.telling_detail(kind),
                                },
                                unit,
                            );
                        }
                    }
                    Presence::Unknown(_) | Presence::Elsewhere(_) => {}
                }
            }
        }
    }

    fn add_absent_owner(&mut self, child: &Record, owner: &'p Owner, absence: Owners, unit: UnitId) {
        if !enlist(self.absent_owners.entry(&owner.uid).or_default(), unit) {
            return;
        }
        self.absent_kinds.extend((absence == Owners::RemovedKind).then_some((Some(owner.kind), unit)));
        for home in self.plan.graph.homes(owner) {
            let scope = match (home.namespaced, child.namespace.is_empty()) {
                (true, true) => Scope::All,
                (true, false) => Scope::Object(child.namespace.clone(), (*owner.name).into()),
                (false, _) => Scope::Object(ArcStr::new(), (*owner.name).into()),
            };
            self.need(Read { kind: home.kind, scope, detail: Detail::Metadata }, unit);
            if absence != Owners::Reference || !home.versions.contains(&owner.version) {
                let namesake = Graph::namesake(child, owner, home.kind);
                self.absent_namesakes.entry(namesake.name.clone()).or_default().push((namesake, unit));
            }
        }
    }

    /// False if there is nothing to add: it is in the unit itself, or is its witness already.
    fn witness(&mut self, id: Id, unit: UnitId) -> bool {
        let units = &self.plan.units;
        let in_unit = units.step_of(id).is_some_and(|step| units[step].unit == unit);
        let is_new = !in_unit && enlist(self.witnesses.entry(id).or_default(), unit);
        if is_new {
            let record = &self.plan.graph.inventory[id];
            self.need(Read::of(record, detail_of(record)), unit);
        }
        is_new
    }

    /// A kind that the scan could not read did not stop the plan, so it is not asked for again.
    fn need_shelf(&mut self, kind: Kind, namespace: &str, detail: Detail, unit: UnitId) {
        let scope = self.plan.graph.scope(kind, namespace);
        if self.plan.graph.inventory.coverage.saw(kind, &scope) {
            self.need(Read { kind, scope, detail }, unit);
        }
    }

    /// In every namespace, if the scan could read them all.
    fn need_widely(&mut self, kind: Kind, namespace: &str, detail: Detail, unit: UnitId) {
        let everywhere = self.plan.graph.inventory.coverage.saw(kind, &Scope::All);
        self.need_shelf(kind, if everywhere { "" } else { namespace }, detail, unit);
    }

    fn need(&mut self, read: Read, unit: UnitId) {
        enlist(self.reads.entry(read).or_default(), unit);
    }

    pub fn reads(&self) -> BTreeSet<Read> {
        self.reads.keys().cloned().collect()
    }

    pub fn needs_discovery(&self) -> bool {
        !self.absent_kinds.is_empty()
    }

    /// Takes in one object from any of the reads. Returns its step if it is a member that has yet to go.
    pub fn observe(&mut self, intake: &Intake, object: &Object, resource: &Resource) -> Option<StepId> {
        let (inventory, units) = (self.plan.graph.inventory, &self.plan.units);
        let mut fresh = intake.bare_record(object, resource);
        self.intruders.observe(object, &fresh);
        self.observe_return(&fresh);

        let id = inventory.find(&fresh.uid).filter(|id| inventory[*id].kind == fresh.kind)?;
        let known = &inventory[id];
        let member = units.step_of(id).filter(|step| self.members.contains_key(step));
        if member.is_none() && !self.witnesses.contains_key(&id) || known.facts.whole && !fresh.facts.whole {
            return None;
        }
        if fresh.facts.whole && !known.facts.whole {
            fresh = intake.bare_record(&Object::from_metadata(object.kind, object.version, object.metadata), resource);
        }
        let changed = || format!("{} changed after it was judged", known.title());
        self.found.insert(id);
        let goes_too = units.step_of(id).is_some();
        if !(if goes_too { is_same_member(known, &fresh) } else { is_same_witness(known, &fresh) }) {
            self.witnesses.get(&id).into_iter().flatten().for_each(|unit| self.intruders.doubt(*unit, changed));
        }
        let step = member?;
        if !is_same_member(known, &fresh)
            || units[step].is_root() && known.resource_version() != fresh.resource_version()
        {
            self.intruders.doubt(units[step].unit, changed);
        }
        self.members.insert(
            step,
            if fresh.facts.terminating { Seen::Terminating } else { Seen::Present(fresh.resource_version().into()) },
        );
        Some(step)
    }

    /// Notices an object that was taken for absent.
    fn observe_return(&mut self, fresh: &Record) {
        let mut units: Vec<UnitId> = self.absent_owners.get(&fresh.uid).cloned().unwrap_or_default();
        let namesakes = self.absent_namesakes.get(fresh.name()).into_iter().flatten();
        units.extend(namesakes.filter(|(target, _)| target.matches(fresh)).map(|(_, unit)| unit));
        if let Some(manager) = &fresh.facts.manager {
            let claims = self.absent_managers.get(&manager.name.name).into_iter().flatten();
            units.extend(claims.filter(|(claim, _)| claim.names(&manager.name)).map(|(_, unit)| unit));
        }
        units.into_iter().for_each(|unit| self.intruders.doubt(unit, || format!("{} exists after all", fresh.title())));
    }

    /// Skips the units that rest on a read which failed.
    pub fn fail(&mut self, read: &Read, failure: &Failure) {
        for unit in self.reads.get(read).into_iter().flatten() {
            self.intruders.doubt(*unit, || format!("{} could not be read again: {failure}", read.kind));
        }
    }

    pub fn observe_catalog(&mut self, fresh: Result<&Catalog, &Failure>) {
        let known = &self.plan.graph.inventory.catalog;
        for (kind, unit) in &self.absent_kinds {
            let holds = fresh.is_ok_and(|fresh| {
                fresh.stale_groups.is_empty()
                    && match kind {
                        Some(kind) => fresh.for_reference(*kind).is_none(),
                        None => fresh.scanned().all(|resource| known.resources.contains_key(&resource.kind)),
                    }
            });
            if !holds {
                self.intruders.doubt(*unit, || "the kinds that the cluster serves may have changed".into());
            }
        }
    }

    /// Why each unit that must not go must not, and how the members that were read were found.
    pub fn finish(mut self) -> (Map<UnitId, String>, Map<StepId, Seen>) {
        let (inventory, units) = (self.plan.graph.inventory, &self.plan.units);
        let gone = |id: Id| format!("{} is no longer there", inventory[id].title());
        for (id, resting) in
            self.witnesses.iter().filter(|(id, _)| !self.found.contains(*id) && units.step_of(**id).is_none())
        {
            resting.iter().for_each(|unit| self.intruders.doubt(*unit, || gone(*id)));
        }
        for (step, _) in self.members.iter().filter(|(step, seen)| **seen == Seen::Gone && units[**step].is_root()) {
            self.intruders.doubt(units[*step].unit, || gone(units[*step].id));
        }
        (self.intruders.into_doubts(), self.members)
    }
}

fn detail_of(record: &Record) -> Detail {
    if record.facts.whole { Detail::Whole } else { Detail::Metadata }
}

/// The facts without those that change in the ordinary course of things.
fn lasting(facts: &Facts) -> Facts {
    Facts { selections: Vec::new(), finalizers: Vec::new(), ..facts.clone() }
}

fn is_same_witness(known: &Record, fresh: &Record) -> bool {
    known.resource_version() == fresh.resource_version()
        || known.owners == fresh.owners
            && known.finished == fresh.finished
            && lasting(&known.facts) == lasting(&fresh.facts)
}

fn is_same_member(known: &Record, fresh: &Record) -> bool {
    if known.resource_version() == fresh.resource_version() {
        return true;
    }
    // It is on its way out by another's hand, and gleaner will not touch it.
    if fresh.facts.terminating {
        return !fresh.facts.keep && !fresh.facts.has_finalizer("orphan");
    }
    // Kubernetes drops the references to owners that are gone. Dropping the last one sets the object free.
    let same_owners = fresh.owners.iter().all(|owner| known.owners.contains(owner))
        && fresh.owners.is_empty() == known.owners.is_empty();
    let same_finalizers = fresh.facts.finalizers.iter().all(|name| known.facts.has_finalizer(name));
    same_owners && same_finalizers && lasting(&known.facts) == lasting(&fresh.facts)
}
