//! The one set of guards. They apply to every rule, and to everything that a deletion might take with it.

use std::collections::VecDeque;

use super::{
    cascade::{Cascade, Reach, Tie},
    decision::{Guard, Hold, Verdict},
    holds::{Bond, Holds},
};
use crate::{
    inventory::{Detail, Graph, Id, Link, Presence},
    kinds::{self, Precious, RunSource, Teardown},
    model::{Kind, Map, Progress, Record, Set},
    policy::Method,
};

pub struct Guards<'g, 'c> {
    graph: &'g Graph<'g>,
    at_risk: &'c Cascade<'g>,
    /// What is at risk, and what is reported.
    subjects: Vec<bool>,
    found: Vec<Hold>,
    bonds: Vec<Bond>,
    /// For each kind in each namespace, a kind that it depends on and that could not be read.
    blind_spots: Map<(Kind, &'g str), Option<Kind>>,
    surveyed: Set<&'g str>,
    needs_body: Map<Kind, bool>,
}

impl<'g> Guards<'g, '_> {
    pub fn apply(graph: &'g Graph<'g>, holds: &mut Holds<'g>) {
        let inventory = graph.inventory;
        let at_risk = Cascade::new(graph, Reach::AtRisk, holds.standing().map(|decision| decision.id));
        let mut subjects: Vec<bool> = inventory.ids().map(|id| at_risk.contains(id)).collect();
        let mut nominees: Vec<Id> =
            holds.decisions.iter().filter(|d| d.verdict != Verdict::Keep).map(|d| d.id).collect();
        nominees.dedup();
        nominees.iter().for_each(|id| subjects[*id as usize] = true);
        if nominees.is_empty() {
            return;
        }
        let (blind_spots, surveyed, needs_body) = Default::default();
        let mut guards = Guards {
            graph,
            at_risk: &at_risk,
            subjects,
            found: Vec::new(),
            bonds: Vec::new(),
            blind_spots,
            surveyed,
            needs_body,
        };

        // Nothing refers to a run from another namespace. To anything else, something might.
        if holds.standing().any(|decision| !matches!(graph.policy.rule(decision.rule).method(), Method::History(_))) {
            guards.survey("");
        }
        let torn_down_by = guards.inherit();
        let unread_managers = guards.read_managers();
        let subjects = inventory.ids().filter(|id| guards.subjects[*id as usize]);
        let subject_kinds: Set<&str> = subjects.map(|id| inventory[id].kind.name()).collect();
        for id in inventory.ids() {
            if guards.subjects[id as usize] {
                guards.check_marks(id, torn_down_by.get(&id).copied());
                guards.check_managers(id, unread_managers);
            }
            if at_risk.contains(id) {
                guards.check_member(id);
            }
            guards.note_bonds(id, &subject_kinds);
        }

        let newest = newest_revisions(graph);
        for id in nominees {
            guards.root_guards(id, &newest).iter().for_each(|hold| holds.hold_root(hold));
        }
        let Guards { mut found, bonds, .. } = guards;
        found.extend(bonds.iter().filter(|bond| !at_risk.contains(bond.user)).map(|bond| bond.hold()));
        found.sort_by_key(|hold| (hold.guard.precedence(), hold.source.is_some()));
        found.into_iter().for_each(|hold| holds.raise(&at_risk, hold));
        holds.set_bonds(
            bonds.into_iter().filter(|bond| at_risk.contains(bond.user) && at_risk.contains(bond.used)).collect(),
        );
    }

    /// Asks for every kind in a namespace, since an object of any kind can name an owner.
    fn survey(&mut self, namespace: &'g str) {
        if self.surveyed.insert(namespace) {
            for resource in self.graph.inventory.catalog.scanned() {
                let _ = self.graph.know(resource.kind, namespace, Detail::Metadata);
            }
        }
    }

    /// Spreads the guards that hold for everything under an object. Returns, for each object under an owner that
    /// takes its own dependents apart, that owner.
    fn inherit(&mut self) -> Map<Id, Id> {
        let (graph, inventory) = (self.graph, self.graph.inventory);
        let mut lineage = self.subjects.clone();
        let mut pending: Vec<Id> = inventory.ids().filter(|id| lineage[*id as usize]).collect();
        let (mut sources, mut teardowns) = (Vec::new(), Vec::new());
        while let Some(id) = pending.pop() {
            sources.extend(self.inherited_guard(id));
            if kinds::profile(inventory[id].kind).teardown == Teardown::Controllers {
                teardowns.push(id);
            }
            pending.extend(graph.parents(id).filter(|owner| !std::mem::replace(&mut lineage[*owner as usize], true)));
        }
        let below = |top: Id, unvisited: &mut [bool], visit: &mut dyn FnMut(Id)| {
            let mut queue = VecDeque::from([top]);
            while let Some(id) = queue.pop_front() {
                if std::mem::take(&mut unvisited[id as usize]) {
                    visit(id);
                    queue.extend(graph.children(id));
                }
            }
        };
        sources.sort_by_key(|hold| (hold.guard.precedence(), hold.object));
        let mut unvisited = lineage.clone();
        for Hold { guard, object: top, source } in sources {
            below(top, &mut unvisited, &mut |id| {
                if self.subjects[id as usize] {
                    self.found.push(Hold::from(source.unwrap_or(top), id, guard.clone()));
                }
            });
        }
        let mut torn_down_by = Map::default();
        teardowns.sort_unstable();
        for top in teardowns {
            below(top, &mut lineage, &mut |id| _ = torn_down_by.insert(id, top));
        }
        torn_down_by
    }

    fn inherited_guard(&mut self, id: Id) -> Option<Hold> {
        let (graph, inventory) = (self.graph, self.graph.inventory);
        let record = &inventory[id];
        let mut unknown = None;
        let mut holders = vec![id];
        if !record.namespace.is_empty() {
            let namespace = inventory.namespace(&record.namespace);
            if graph.know(Kind::namespace(), &record.namespace, Detail::Metadata).is_err() && namespace.is_none() {
                unknown = Some(Kind::namespace());
            }
            holders.extend(namespace);
        }
        for claim in graph.claims(id).filter(|claim| claim.manager.role.guards()) {
            match graph.presence(claim) {
                Presence::Present(managers) => holders.extend(managers),
                Presence::Unknown(kind) => unknown = Some(kind),
                Presence::Absent | Presence::Elsewhere(_) => {}
            }
        }
        for (kind, volume) in graph.backing(id) {
            unknown = unknown.or(graph.know(kind, "", Detail::Metadata).err().map(|_| kind));
            holders.extend(volume);
        }
        for owner in record.owners.iter() {
            if let Link::Unknown(kind) = graph.link(record, owner) {
                unknown = Some(kind);
            }
        }
        if self.needs_body(record.kind)
            && (graph.know(record.kind, &record.namespace, Detail::Whole).is_err() || !record.facts.whole)
        {
            unknown = Some(record.kind);
        }
        let unfinished = record.facts.run.as_ref().is_some_and(|run| run.progress == Progress::Unfinished)
            && !kinds::profile(record.kind).long_running;
        let held = |guard: Guard, applies: fn(&Record) -> bool| {
            holders.iter().find(|holder| applies(&inventory[**holder])).map(|holder| Hold::from(*holder, id, guard))
        };
        (held(Guard::Keep, |holder| holder.facts.keep))
            .or_else(|| held(Guard::Paused, |holder| holder.facts.paused))
            .or(unfinished.then(|| Hold::on(id, Guard::Unfinished)))
            .or(unknown.map(|kind| Hold::on(id, Guard::Unknown(kind))))
    }

    /// Whether a guard reads this kind's spec or status.
    fn needs_body(&mut self, kind: Kind) -> bool {
        let graph = self.graph;
        *self.needs_body.entry(kind).or_insert_with(|| {
            let profile = kinds::profile(kind);
            profile.run == Some(RunSource::Status) && !profile.long_running
                || profile.container && kind != Kind::namespace()
                || profile.precious == Some(Precious::Volume)
                || kinds::roles().any(|role| role.guards() && role.kinds.iter().any(|pattern| kind.is(pattern)))
                || graph
                    .resource(kind)
                    .and_then(|resource| graph.policy.definition(resource))
                    .is_some_and(|d| d.is_run())
        })
    }

    fn check_marks(&mut self, id: Id, torn_down_by: Option<Id>) {
        let inventory = self.graph.inventory;
        for mark in &inventory[id].facts.marks {
            match torn_down_by {
                _ if mark.label && self.graph.parents(id).any(|owner| inventory[owner].facts.marks.contains(mark)) => {}
                Some(user) if mark.defers => self.bonds.push(Bond { user, used: id, declared_by: None }),
                _ => self.found.push(Hold::on(id, Guard::Marked(*mark))),
            }
        }
        for volume in self.graph.backing(id).filter_map(|(_, volume)| volume) {
            self.found
                .extend(inventory[volume].facts.marks.iter().map(|mark| Hold::from(volume, id, Guard::Marked(*mark))));
        }
    }

    /// Asks for every manager, since one may list an object that carries no mark of it. Returns a kind that failed.
    fn read_managers(&self) -> Option<Kind> {
        let kinds =
            kinds::roles().filter(|role| role.reapplies).flat_map(|role| role.kinds).map(|kind| Kind::parse(kind));
        let namespaces = self.graph.policy.scan_namespaces();
        let failed = |kind: &Kind| {
            let results = namespaces.iter().map(|namespace| self.graph.know_widely(*kind, namespace, Detail::Whole));
            results.filter(|result| result.is_err_and(|fault| !fault.is_routine())).count() > 0
        };
        kinds.filter(failed).min()
    }

    fn check_managers(&mut self, id: Id, unread_managers: Option<Kind>) {
        let (graph, inventory) = (self.graph, self.graph.inventory);
        let record = &inventory[id];
        if let Some(kind) = unread_managers.filter(|_| record.controller().is_none()) {
            self.found.push(Hold::on(id, Guard::Unknown(kind)));
        }
        for claim in graph.claims(id).filter(|claim| claim.manager.role.guards()) {
            let role = claim.manager.role;
            match graph.presence(claim) {
                Presence::Present(managers) => {
                    // What an up-to-date manager lists is found from its side.
                    let unsure =
                        |user: Id| inventory[user].facts.manager.as_ref().is_none_or(|manager| !manager.in_sync);
                    let bound = managers
                        .iter()
                        .filter(|user| if role.reapplies { unsure(**user) } else { record.facts.serves_manager });
                    let declared_by = role.reapplies.then_some(role.tool);
                    self.bonds.extend(bound.filter(|user| **user != id).map(|user| Bond {
                        user: *user,
                        used: id,
                        declared_by,
                    }));
                }
                Presence::Absent if !claim.maybe_remote => {}
                Presence::Absent | Presence::Elsewhere(_) if role.reapplies => {
                    self.found.push(Hold::on(id, Guard::Declared(role.tool)))
                }
                _ => {}
            }
        }
    }

    fn note_bonds(&mut self, user: Id, subject_kinds: &Set<&str>) {
        let facts = &self.graph.inventory[user].facts;
        let declared = facts
            .manager
            .iter()
            .flat_map(|manager| manager.declares.iter().map(|target| (target, Some(manager.name.role.tool))));
        let targets = facts.uses.iter().map(|target| (target, None)).chain(declared);
        for (target, declared_by) in targets.filter(|(target, _)| subject_kinds.contains(target.kind.as_str())) {
            let used = self.graph.resolve(target).filter(|used| *used != user && self.subjects[*used as usize]);
            self.bonds.extend(used.map(|used| Bond { user, used, declared_by }));
        }
    }

    /// The guards on anything that might go, whether as a root or with one.
    fn check_member(&mut self, id: Id) {
        let inventory = self.graph.inventory;
        let record = &inventory[id];
        let facts = &record.facts;
        let guards = [
            kinds::profile(record.kind).precious.map(|_| Guard::Precious(record.kind)),
            facts.has_finalizer("orphan").then_some(Guard::OrphanFinalizer),
            facts.finalizers.iter().any(|name| !kinds::is_own_finalizer(name)).then_some(Guard::ForeignFinalizer),
            self.blind_spot(record).map(Guard::Unknown),
        ];
        self.found.extend(guards.into_iter().flatten().map(|guard| Hold::on(id, guard)));
        let causes = self.at_risk.causes(id);
        if causes.iter().any(|(cause, _)| inventory[*cause].home() != record.home()) {
            self.found.push(Hold::on(id, Guard::Outside(record.home().into())));
        }
        // Once that other owner has gone, Kubernetes would collect an object that is not in the plan.
        let leaving =
            self.graph.parents(id).find(|owner| inventory[*owner].facts.terminating && !self.at_risk.contains(*owner));
        if let Some(owner) = leaving.filter(|_| !causes.is_empty()) {
            self.found.push(Hold::from(owner, id, Guard::Terminating));
        }
        // The same goes for an owner in another namespace, which Kubernetes takes for gone.
        for owner in record.owners.iter().filter(|_| matches!(causes.first(), Some((_, Tie::Owner)))) {
            if let Link::Astray(owner) = self.graph.link(record, owner) {
                self.found.push(Hold::from(owner, id, Guard::InUse));
            }
        }
    }

    /// A kind that could not be read, and that may hold this object's dependents or users.
    fn blind_spot(&mut self, record: &'g Record) -> Option<Kind> {
        let (graph, catalog) = (self.graph, &self.graph.inventory.catalog);
        let home = record.home();
        self.survey(home);
        let unread = |kind: &Kind| graph.know(*kind, home, Detail::Metadata).is_err();
        let of_kind = *self.blind_spots.entry((record.kind, home)).or_insert_with(|| {
            let unread_user = |user: &Kind| match kinds::profile(*user).uses_other_namespaces {
                true => graph.know_widely(*user, home, Detail::Whole).is_err(),
                false => graph.know(*user, home, Detail::Whole).is_err(),
            };
            let mut dependents = graph.owned_kinds(record.kind).to_vec();
            if kinds::profile(record.kind).container {
                dependents.extend(catalog.scanned().map(|resource| resource.kind).chain(catalog.stale_kinds()));
            }
            graph
                .user_kinds(record.kind)
                .iter()
                .copied()
                .filter(unread_user)
                .chain(dependents.into_iter().filter(unread))
                .min()
        });
        // A definition with no served version still has objects, which no list shows.
        let hidden =
            record.facts.defines.filter(|kind| graph.resource(*kind).is_none() && !graph.inventory.is_snapshot);
        let declared = record.facts.manager.iter().flat_map(|manager| manager.tracks()).filter_map(|target| {
            let kind = Kind::new(target.group.as_deref()?, &target.kind);
            graph.know(kind, target.namespace.as_deref()?, Detail::Metadata).is_err().then_some(kind)
        });
        of_kind.or(hidden).or(declared.min())
    }

    /// The guards that do not stop an object from going with something else.
    fn root_guards(&self, id: Id, newest: &Revisions) -> Vec<Hold> {
        let (graph, inventory) = (self.graph, self.graph.inventory);
        let record = &inventory[id];
        let run = record.facts.run.as_ref();
        let is_newest = run.is_some_and(|run| {
            run.revision.is_some()
                && run.revision == newest.get(&(record.kind, &*record.namespace, &*run.series)).copied()
        });
        let guards = [
            record.facts.terminating.then_some(Guard::Terminating),
            record.facts.pinned.map(Guard::Pinned),
            is_newest.then_some(Guard::Pinned("it is the newest revision")),
        ];
        let mut holds: Vec<_> = guards.into_iter().flatten().map(|guard| Hold::on(id, guard)).collect();
        for owner in graph.parents(id).filter(|_| run.is_some()) {
            let Record { kind, facts, .. } = &inventory[owner];
            if kinds::profile(*kind).settled.is_some() && graph.know(*kind, &record.namespace, Detail::Whole).is_err() {
                holds.push(Hold::on(id, Guard::Unknown(*kind)));
            }
            if facts.standing.iter().flat_map(|standing| &standing.current).any(|name| name == record.name()) {
                holds.push(Hold::from(owner, id, Guard::Current));
            }
        }
        holds
    }
}

/// The highest revision of each numbered series, by kind, namespace and name.
type Revisions<'a> = Map<(Kind, &'a str, &'a str), u64>;

fn newest_revisions<'a>(graph: &Graph<'a>) -> Revisions<'a> {
    let mut newest = Revisions::default();
    for record in graph.inventory.ids().map(|id| &graph.inventory[id]) {
        if let Some((run, revision)) = record.facts.run.as_ref().and_then(|run| Some((run, run.revision?))) {
            let highest = newest.entry((record.kind, &record.namespace, &run.series)).or_default();
            *highest = revision.max(*highest);
        }
    }
    newest
}
