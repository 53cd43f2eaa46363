//! Judges a plan from the graph's own facts, by brute force, with none of gleaner's code.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use crate::graph::{Graph, Id, Kind, Mark, Node, State, id_of};
use crate::support::Output;

/// One object's place in a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// Itself, unless it is a cascade.
    pub root: Id,
    pub wave: u64,
}

/// All that a plan deletes, directly or by cascade.
pub type Doomed = BTreeMap<Id, Step>;

pub fn doomed_in(plan: &Output) -> Doomed {
    let mut doomed = Doomed::new();
    for object in plan.objects() {
        let id = |field: &str| object[field].as_str().and_then(id_of).expect("a known uid");
        let root = match object["verdict"].as_str() {
            Some("delete") => id("uid"),
            Some("cascade") => id("root"),
            _ => continue,
        };
        let wave = object["wave"].as_u64().expect("a wave");
        let earlier = doomed.insert(id("uid"), Step { root, wave });
        assert!(earlier.is_none(), "planned twice: {object}");
    }
    doomed
}

pub struct Oracle<'a> {
    pub graph: &'a Graph,
    pub doomed: &'a Doomed,
}

impl Oracle<'_> {
    pub fn check_safety(&self) -> Result<()> {
        for (&id, step) in self.doomed {
            ensure!(self.exists(id), "bystander {id} goes");
            if let Some(guard) = self.guard(id) {
                bail!("{id} goes, but {guard}");
            }
            if let Some(user) = self.users(id).find(|user| !self.goes(*user)) {
                bail!("{id} goes, but {user} stays and uses it");
            }
            if step.root == id {
                ensure!(self.is_garbage(id), "{id} is deleted, but is not garbage");
                ensure!(!self.is_leaving(id), "{id} is deleted, but must be left be");
            } else {
                ensure!(self.goes(step.root), "{id} goes with one that stays");
                ensure!(self.is_swept_along(id), "{id} goes, but an owner stays");
            }
        }
        for id in self.ids().filter(|id| !self.goes(*id)) {
            ensure!(!self.is_swept_along(id), "{id} would go, but is not shown");
        }
        Ok(())
    }

    pub fn check_order(&self) -> Result<()> {
        let before = |first: Id, second: Id, why: &str| {
            let waves = self.doomed.get(&first).zip(self.doomed.get(&second));
            let in_order = waves.is_none_or(|(first, second)| first.wave < second.wave);
            ensure!(in_order, "{first} must go before {second}: {why}");
            Ok(())
        };
        for &id in self.doomed.keys() {
            let node = self.node(id);
            // Order is only promised between units.
            let is_elsewhere = |other: &Id| self.top_controller(*other) != self.top_controller(id);
            for used in node.uses.iter().copied().filter(is_elsewhere) {
                before(id, used, "it uses it")?;
            }
            let owners = node.owners.iter().filter(|owner| !owner.controller);
            for owner in owners.map(|owner| owner.id).filter(is_elsewhere) {
                before(id, owner, "it depends on it")?;
            }
            if let Some(controller) = node.controller().filter(|_| !self.is_in_cycle(id)) {
                before(controller, id, "it would make it again")?;
            }
            if let Some(namespace) = self.namespace_of(id).filter(|other| *other != id) {
                before(id, namespace, "it is in it")?;
            }
        }
        Ok(())
    }

    /// Garbage goes if it is the top of a plain tree: nothing in it is guarded, shared or used.
    pub fn check_thoroughness(&self) -> Result<()> {
        for id in self.ids().filter(|id| self.is_surely_garbage(*id)) {
            let is_plain = |member: Id| {
                let node = self.node(member);
                let is_loose = node.owners.len() <= 1 && self.users(member).next().is_none();
                let is_held = self.guard(member).is_some() || self.is_leaving(member);
                is_loose && node.uses.is_empty() && !is_held && !self.is_in_cycle(member)
            };
            let mut tree = self.ids().filter(|other| self.lineage(*other).contains(&id));
            ensure!(self.goes(id) || !tree.all(is_plain), "garbage {id} stays");
        }
        Ok(())
    }

    fn guard(&self, id: Id) -> Option<&'static str> {
        let node = self.node(id);
        let lineage = self.lineage(id);
        let above = || lineage.iter().map(|id| self.node(*id));
        let namespace = self.namespace_of(id).map(|id| self.node(id));
        let is_kept = |node: &Node| node.has(Mark::KeepLabel) || node.has(Mark::KeepAnnotation);
        let is_unfinished = |node: &Node| node.kind.is_run() && node.state == State::Busy;
        let prune_marks = [Mark::FluxNoPrune, Mark::ArgoNoPrune, Mark::HelmKeep];
        let guards = [
            (above().chain(namespace).any(is_kept), "it is kept"),
            (above().any(is_unfinished), "its run is unfinished"),
            (prune_marks.iter().any(|m| node.has(*m)), "it has a mark"),
            (node.has(Mark::Declared), "Flux declares it"),
            (node.kind == Kind::Claim, "it holds data"),
            (node.namespace == "kube-system", "it is the system's"),
        ];
        let guard = guards.into_iter().find(|(applies, _)| *applies);
        guard.map(|(_, guard)| guard)
    }

    /// Someone else has already decided how it goes.
    fn is_leaving(&self, id: Id) -> bool {
        self.node(id).has(Mark::Terminating) || self.node(id).has(Mark::OrphanFinalizer)
    }

    /// Whether some rule allows its deletion, with ties in rank settled against it.
    fn is_garbage(&self, id: Id) -> bool {
        let node = self.node(id);
        let is_lost = |owner: Id| !self.exists(owner) || self.goes(owner);
        let is_orphan = !node.owners.is_empty() && node.owners.iter().all(|o| is_lost(o.id));
        let is_uncontrolled = node.controller().is_none_or(is_lost);
        let is_old = node.age_days > 0;
        (is_orphan && is_old)
            || (node.has(Mark::Expired) && is_uncontrolled)
            || (node.has(Mark::Generated) && is_uncontrolled && is_old)
            || self.is_surplus_run(id, |other| other.age_days <= node.age_days)
    }

    /// Whether some rule demands its deletion, with ties in rank settled in its favour.
    fn is_surely_garbage(&self, id: Id) -> bool {
        let node = self.node(id);
        let is_old = node.age_days > 0;
        // An owner reference mentions its owner's name.
        let is_owner = self.graph.nodes.values().flat_map(|other| &other.owners).any(|owner| owner.id == id);
        match node.owners[..] {
            _ if node.kind == Kind::Namespace => false,
            [] => node.has(Mark::Expired) || (node.has(Mark::Generated) && is_old && !is_owner),
            [owner] if !self.exists(owner.id) => is_old,
            _ => self.is_surplus_run(id, |other| other.owners.len() == 1 && other.age_days < node.age_days),
        }
    }

    /// A finished run of settled owners, which enough runs of the same result outrank.
    fn is_surplus_run(&self, id: Id, outranks: impl Fn(&Node) -> bool) -> bool {
        let node = self.node(id);
        let kept = match (node.kind, node.state) {
            (Kind::AnalysisRun | Kind::Experiment, State::Good) => self.graph.keep_successful,
            (Kind::AnalysisRun | Kind::Experiment, State::Bad) => self.graph.keep_failed,
            _ => return false,
        };
        let is_surplus_for = |owner: Id| {
            let is_settled = match self.node(owner) {
                owner if owner.has(Mark::Terminating) => false,
                Node { kind: Kind::Rollout, state, .. } => *state == State::Good,
                // Plain workloads never read their runs.
                Node { kind, .. } => matches!(kind, Kind::Deployment | Kind::ReplicaSet),
            };
            let siblings = self.ids().filter(|other| *other != id).map(|o| self.node(o));
            let better = siblings
                .filter(|other| (other.kind, other.state) == (node.kind, node.state))
                .filter(|other| other.owners.iter().any(|o| o.id == owner) && outranks(other));
            is_settled && better.count() >= kept
        };
        let owners = node.owners.iter().map(|owner| owner.id);
        let alive: Vec<_> = owners.filter(|owner| self.exists(*owner)).collect();
        node.age_days > 0 && !alive.is_empty() && alive.into_iter().all(is_surplus_for)
    }

    /// Whether Kubernetes would delete it once the plan's other objects are gone.
    fn is_swept_along(&self, id: Id) -> bool {
        let owners = self.node(id).owners.iter().map(|owner| owner.id);
        let alive: Vec<_> = owners.filter(|owner| self.exists(*owner)).collect();
        let loses_owners = !alive.is_empty() && alive.iter().all(|owner| self.goes(*owner));
        let namespace = self.namespace_of(id).filter(|namespace| *namespace != id);
        loses_owners || namespace.is_some_and(|namespace| self.goes(namespace))
    }

    /// The object and every owner above it.
    fn lineage(&self, id: Id) -> BTreeSet<Id> {
        let mut found = BTreeSet::new();
        let mut pending = vec![id];
        while let Some(next) = pending.pop() {
            if self.exists(next) && found.insert(next) {
                pending.extend(self.node(next).owners.iter().map(|owner| owner.id));
            }
        }
        found
    }

    fn is_in_cycle(&self, id: Id) -> bool {
        let mut owners = self.node(id).owners.iter();
        owners.any(|owner| self.lineage(owner.id).contains(&id))
    }

    /// The highest controller above it that goes too.
    fn top_controller(&self, id: Id) -> Option<Id> {
        let next = |id: &Id| self.graph.nodes.get(id)?.controller();
        let chain = std::iter::successors(Some(id), next).take_while(|id| self.goes(*id));
        chain.take(self.graph.nodes.len()).last()
    }

    fn users(&self, id: Id) -> impl Iterator<Item = Id> {
        self.ids().filter(move |user| self.node(*user).uses.contains(&id))
    }

    fn namespace_of(&self, id: Id) -> Option<Id> {
        let wanted = (Kind::Namespace, self.node(id).namespace);
        let mut all = self.ids();
        all.find(|other| (self.node(*other).kind, self.node(*other).namespace) == wanted)
    }

    fn ids(&self) -> impl Iterator<Item = Id> {
        self.graph.nodes.keys().copied()
    }

    fn node(&self, id: Id) -> &Node {
        &self.graph.nodes[&id]
    }

    fn exists(&self, id: Id) -> bool {
        self.graph.nodes.contains_key(&id)
    }

    fn goes(&self, id: Id) -> bool {
        self.doomed.contains_key(&id)
    }
}
