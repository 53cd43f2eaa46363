//! Everything that deleting some objects would take with it.

use crate::{
    inventory::{Graph, Id, Link},
    kinds,
    model::{Kind, Map},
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
    namespaces: Map<&'g str, Id>,
    definitions: Map<Kind, Id>,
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
        pending.extend(
            graph.children(id).iter().filter(|child| !self.contains(**child) && self.loses_all_owners(**child)),
        );
        if record.kind == Kind::namespace() {
            self.namespaces.insert(record.name(), id);
            let contents = graph.inventory.in_namespace(record.name());
            pending.extend(contents.filter(|id| !kinds::profile(graph.inventory[*id].kind).diary));
        }
        if let Some(kind) = record.facts.defines {
            self.definitions.insert(kind, id);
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
        managed.extend(manager.declares.iter().flat_map(|target| self.graph.resolve(target)));
        if self.reach == Reach::Certain {
            managed.retain(|id| {
                let record = &inventory[*id];
                manager.prunes && record.facts.marks.is_empty() && (!manager.in_sync || manager.lists(record))
            });
        }
        managed.sort_unstable();
        managed.dedup();
        managed
    }

    fn loses_all_owners(&self, id: Id) -> bool {
        let inventory = self.graph.inventory;
        let (record, at_risk) = (&inventory[id], self.reach == Reach::AtRisk);
        let mut loses_one = false;
        let all_gone = record.owners.iter().all(|owner| match self.graph.link(record, owner) {
            Link::Alive(owner) => {
                loses_one |= self.contains(owner);
                self.contains(owner) || at_risk && inventory[owner].facts.terminating
            }
            Link::Gone(absence) => absence == Owners::Reference,
            // Kubernetes takes an owner in another namespace for gone, and never collects a cluster-scoped child of one.
            Link::Astray(_) => at_risk && !record.namespace.is_empty(),
            Link::Unknown(_) | Link::Unproven(_) => at_risk,
            Link::Namesake(_) => false,
        });
        all_gone && loses_one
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
        causes.extend(containers.into_iter().flatten().map(|container| (*container, Tie::Container)));
        causes.retain(|(cause, _)| *cause != id);
        causes
    }
}
