//! Everything that deleting some objects would take with it.

use crate::{
    inventory::{Graph, Id, Link},
    kinds,
    model::{Kind, Map, Mark},
    policy::Owners,
};

/// How doubt is resolved.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Whatever might go, by anyone's hand. Guards are checked on this.
    AtRisk,
    /// What does go.
    Certain,
}

/// How one object takes another with it.
#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    Owner,
    Manager,
    Container,
}

pub struct Cascade<'g> {
    graph: &'g Graph<'g>,
    reach: Reach,
    going: Vec<bool>,
    /// The managers that go and take each object with them.
    managers: Map<Id, Vec<Id>>,
    namespaces: Map<&'g str, Vec<Id>>,
    definitions: Map<Kind, Vec<Id>>,
    /// For an object that has not lost all its owners, the position of the first that it has not lost.
    lost_owners: Map<Id, usize>,
}

impl<'g> Cascade<'g> {
    pub fn new(graph: &'g Graph<'g>, reach: Reach, roots: impl Iterator<Item = Id>) -> Self {
        let inventory = graph.inventory;
        let going = vec![false; inventory.len() as usize];
        let mut cascade = Self {
            graph,
            reach,
            going,
            managers: Map::default(),
            namespaces: Map::default(),
            definitions: Map::default(),
            lost_owners: Map::default(),
        };
        let mut pending = Vec::new();
        for root in roots {
            pending.push(root);
            while let Some(id) = pending.pop() {
                if !std::mem::replace(&mut cascade.going[id as usize], true) {
                    cascade.expand(id, &mut pending);
                }
            }
        }
        cascade
    }

    fn expand(&mut self, id: Id, pending: &mut Vec<Id>) {
        let graph = self.graph;
        let record = &graph.inventory[id];
        for child in graph.children(id) {
            // Going on from where the last look stopped keeps an object with many owners linear.
            let known = self.lost_owners.remove(child).unwrap_or_default();
            match self.first_kept_owner(*child, known) {
                Some(position) => _ = self.lost_owners.insert(*child, position),
                None => pending.extend(self.loses_all_owners(*child).then_some(child)),
            }
        }
        if record.kind == Kind::namespace() {
            self.namespaces.entry(record.name()).or_default().push(id);
            let contents = graph.inventory.in_namespace(record.name());
            pending.extend(contents.filter(|id| !kinds::profile(graph.inventory[*id].kind).diary));
        }
        if let Some(kind) = record.facts.defines {
            self.definitions.entry(kind).or_default().push(id);
            pending.extend(graph.of_kind(kind));
        }
        for managed in self.managed(id).into_iter().filter(|managed| *managed != id) {
            self.managers.entry(managed).or_default().push(id);
            pending.push(managed);
        }
    }

    fn managed(&self, id: Id) -> Vec<Id> {
        let Graph { inventory, .. } = self.graph;
        let Some(manager) = inventory[id].facts.manager.as_ref().filter(|manager| manager.name.role.reapplies) else {
            return Vec::new();
        };
        let mut managed = self.graph.claimants(&manager.name);
        if self.reach == Reach::Certain {
            managed.retain(|id| !manager.in_sync || manager.lists(&inventory[*id]));
        }
        // A list that is meant for another cluster may yet be of this one, under another address.
        let doubtful =
            manager.declares.iter().chain(&manager.unwanted).filter(|_| manager.remote && self.reach == Reach::AtRisk);
        managed.extend(manager.tracks().chain(doubtful).flat_map(|target| self.graph.resolve(target)));
        if self.reach == Reach::Certain {
            let spares = |mark: &Mark| mark.spared_by.contains(&manager.name.role.noun);
            managed.retain(|id| manager.prunes && !inventory[*id].facts.marks.iter().any(spares));
        }
        managed.sort_unstable();
        managed.dedup();
        managed
    }

    /// Whether it has no owner left, and loses one of them here.
    fn loses_all_owners(&self, id: Id) -> bool {
        let record = &self.graph.inventory[id];
        let goes = |owner| matches!(self.graph.link(record, owner), Link::Alive(owner) if self.contains(owner));
        self.first_kept_owner(id, 0).is_none() && record.owners.iter().any(goes)
    }

    fn first_kept_owner(&self, id: Id, from: usize) -> Option<usize> {
        let inventory = self.graph.inventory;
        let (record, at_risk) = (&inventory[id], self.reach == Reach::AtRisk);
        let is_lost = |position: &usize| match self.graph.link(record, &record.owners[*position]) {
            Link::Alive(owner) => self.contains(owner) || at_risk && inventory[owner].facts.terminating,
            Link::Gone(absence) => absence == Owners::Reference,
            // Kubernetes takes an owner in another namespace for gone, and never collects a cluster-scoped child of one.
            Link::Astray(_) => at_risk && !record.namespace.is_empty(),
            Link::Unknown(_) | Link::Unproven(_) => at_risk,
            Link::Namesake(_) => false,
        };
        (from..record.owners.len()).find(|position| !is_lost(position))
    }

    pub fn contains(&self, id: Id) -> bool {
        self.going[id as usize]
    }

    /// Whether a manager that goes takes it.
    pub fn is_managed(&self, id: Id) -> bool {
        self.managers.contains_key(&id)
    }

    pub fn members(&self) -> impl Iterator<Item = Id> {
        self.graph.inventory.ids().filter(|id| self.contains(*id))
    }

    /// The members that each take `id` with them, the closest tie first.
    pub fn causes(&self, id: Id) -> Vec<(Id, Tie)> {
        let record = &self.graph.inventory[id];
        let mut causes = Vec::new();
        if self.graph.parents(id).any(|owner| self.contains(owner)) && self.loses_all_owners(id) {
            let controller = record.controller().and_then(|owner| self.graph.inventory.find(&owner.uid));
            causes
                .extend(self.graph.parents(id).filter(|owner| self.contains(*owner)).map(|owner| (owner, Tie::Owner)));
            causes.sort_by_key(|(owner, _)| Some(*owner) != controller);
        }
        causes.extend(self.managers.get(&id).into_iter().flatten().map(|manager| (*manager, Tie::Manager)));
        let containers = [self.namespaces.get(record.namespace.as_str()), self.definitions.get(&record.kind)];
        causes.extend(containers.into_iter().flatten().flatten().map(|container| (*container, Tie::Container)));
        causes.retain(|(cause, _)| *cause != id);
        causes
    }
}
