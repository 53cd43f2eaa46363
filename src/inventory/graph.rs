//! Who owns, manages and uses what, and whether enough was read to say so.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
    rc::Rc,
};

use arcstr::ArcStr;

use super::{Adjacency, Detail, Id, Inventory, Read, Scope};
use crate::{
    kinds::{self, Precious, RunSource},
    model::{Claim, Fault, Kind, ManagerName, Map, Owner, Record, Resource, Set, Target},
    policy::{Owners, Policy},
};

/// What an owner reference points at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Alive(Id),
    /// Alive, but in a namespace where Kubernetes does not look for it.
    Astray(Id),
    Gone(Owners),
    /// Gone, but another object has its name, and Kubernetes would not collect the child.
    Namesake(Owners),
    /// Its kind could not be read.
    Unknown(Kind),
    /// Nothing failed, yet nothing shows that it is gone: a snapshot lacks its kind, or discovery is not whole.
    Unproven(Kind),
}

/// Whether the manager that a mark names exists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence<'g> {
    Present(&'g [Id]),
    Absent,
    Unknown(Kind),
    /// Its kind is not here, so it may be on another cluster.
    Elsewhere(Kind),
}

/// A view of a sealed inventory. A question that needs a read which was never made is answered hopefully, and the
/// read is noted as a want: answers hold only if there are no wants in the end.
pub struct Graph<'a> {
    pub inventory: &'a Inventory,
    pub policy: &'a Policy,
    /// The scan was confined to some namespaces, so a forbidden cluster-wide list is not the last word.
    confined: bool,
    kinds: Set<Kind>,
    children: Adjacency,
    managers: Map<ManagerName, Vec<Id>>,
    manager_nouns: Set<&'static str>,
    claimants: OnceCell<Map<ManagerName, Vec<Id>>>,
    by_kind: OnceCell<Map<&'static str, Vec<Id>>>,
    users: RefCell<Map<Kind, Rc<[Kind]>>>,
    owned: RefCell<Map<Kind, Rc<[Kind]>>>,
    wants: RefCell<Set<Read>>,
}

impl<'a> Graph<'a> {
    pub fn new(inventory: &'a Inventory, policy: &'a Policy) -> Self {
        let (mut edges, mut kinds) = (Vec::new(), Set::default());
        let mut managers = Map::<_, Vec<Id>>::default();
        for id in inventory.ids() {
            kinds.insert(inventory[id].kind);
            edges.extend(inventory[id].owners.iter().filter_map(|owner| Some((inventory.find(&owner.uid)?, id))));
            if let Some(manager) = &inventory[id].facts.manager {
                managers.entry(manager.name.clone()).or_default().push(id);
                managers.entry(ManagerName { namespace: ArcStr::new(), ..manager.name.clone() }).or_default().push(id);
            }
        }
        Self {
            inventory,
            policy,
            confined: !policy.confined_to().is_empty(),
            kinds,
            children: Adjacency::new(inventory.len() as usize, &edges),
            manager_nouns: managers.keys().map(|name| name.role.noun).collect(),
            managers,
            claimants: OnceCell::new(),
            by_kind: OnceCell::new(),
            users: RefCell::default(),
            owned: RefCell::default(),
            wants: RefCell::default(),
        }
    }

    pub fn take_wants(&self) -> BTreeSet<Read> {
        self.wants.take().into_iter().collect()
    }

    pub fn resource(&self, kind: Kind) -> Option<&'a Resource> {
        self.inventory.catalog.resources.get(&kind)
    }

    /// The scope in which to read `kind` on behalf of a namespace. The empty name stands for all.
    pub fn scope(&self, kind: Kind, namespace: &str) -> Scope {
        match namespace {
            "" => Scope::All,
            _ if kind == Kind::namespace() => Scope::Object(ArcStr::new(), namespace.into()),
            _ if self.resource(kind).is_some_and(|resource| resource.namespaced) => Scope::Namespace(namespace.into()),
            _ => Scope::All,
        }
    }

    /// Whether every object of `kind` in the namespace has been seen in this detail.
    pub fn know(&self, kind: Kind, namespace: &str, detail: Detail) -> Result<(), Fault> {
        let Inventory { catalog, coverage, .. } = self.inventory;
        let everywhere = coverage.of(kind, &Scope::All, detail);
        if self.inventory.is_snapshot || everywhere == Some(Ok(())) {
            return Ok(());
        }
        match self.resource(kind) {
            Some(resource) if resource.stored => {}
            None if !catalog.stale_groups.contains(kind.group()) => return Ok(()),
            _ => return Err(Fault::Unavailable),
        }
        let scope = self.scope(kind, namespace);
        let settled = everywhere
            .filter(|result| !(self.confined && result.is_err_and(|failure| failure.fault == Fault::Forbidden)));
        match coverage.of(kind, &scope, detail).or(settled) {
            Some(result) => result.map_err(|failure| failure.fault),
            // Where the metadata shows no object, there is no more to read.
            None if coverage.saw(kind, &scope) && !self.has_any(kind, &scope) => Ok(()),
            None => {
                self.wants.borrow_mut().insert(Read { kind, scope, detail });
                Ok(())
            }
        }
    }

    fn has_any(&self, kind: Kind, scope: &Scope) -> bool {
        match scope {
            Scope::Namespace(namespace) => !self.inventory.on_shelf(namespace, kind.name()).is_empty(),
            _ => self.kinds.contains(&kind),
        }
    }

    /// The same, after asking for all namespaces: they count as evidence wherever this identity may look.
    pub fn know_widely(&self, kind: Kind, namespace: &str, detail: Detail) -> Result<(), Fault> {
        match self.know(kind, "", detail) {
            Err(Fault::Forbidden) => self.know(kind, namespace, detail),
            result => result,
        }
    }

    /// The detail in which a kind shows how its runs ended and which managers there are.
    pub fn telling_detail(&self, kind: Kind) -> Detail {
        let defined = || self.resource(kind).is_some_and(|resource| self.policy.definition(resource).is_some());
        if kinds::profile(kind).run == Some(RunSource::Labels) && !defined() { Detail::Metadata } else { Detail::Whole }
    }

    /// The objects that name `id` as an owner.
    pub fn children(&self, id: Id) -> &[Id] {
        self.children.of(id)
    }

    /// The owners that exist, wherever they are.
    pub fn parents(&self, id: Id) -> impl Iterator<Item = Id> + use<'a> {
        let inventory = self.inventory;
        inventory[id].owners.iter().filter_map(move |owner| inventory.find(&owner.uid))
    }

    pub fn link(&self, child: &Record, owner: &Owner) -> Link {
        let Inventory { catalog, is_snapshot, .. } = self.inventory;
        if let Some(id) = self.inventory.find(&owner.uid) {
            let namespace = &self.inventory[id].namespace;
            return if namespace.is_empty() || *namespace == child.namespace {
                Link::Alive(id)
            } else {
                Link::Astray(id)
            };
        }
        let (absence, collected) = match catalog.for_reference(owner.kind) {
            None if catalog.stale_groups.contains(owner.kind.group()) => return Link::Unknown(owner.kind),
            None if *is_snapshot || !catalog.stale_groups.is_empty() => return Link::Unproven(owner.kind),
            None => (Owners::RemovedKind, false),
            Some(resource) if *is_snapshot && self.is_alone(child, resource.kind) => return Link::Unproven(owner.kind),
            Some(resource) if resource.namespaced && child.namespace.is_empty() => (Owners::CrossScope, false),
            Some(resource) => (Owners::Reference, resource.versions.contains(&owner.version)),
        };
        let mut has_namesake = false;
        for home in self.homes(owner) {
            if self.know_widely(home.kind, &child.namespace, Detail::Metadata).is_err() {
                return if absence == Owners::RemovedKind {
                    Link::Unproven(home.kind)
                } else {
                    Link::Unknown(home.kind)
                };
            }
            has_namesake |= !collected && self.resolve(&Self::namesake(child, owner, home.kind)).next().is_some();
        }
        if has_namesake { Link::Namesake(absence) } else { Link::Gone(absence) }
    }

    /// Where an owner would be stored: under its kind, or, if that is served nowhere, under a kind of the same name.
    pub fn homes(&self, owner: &Owner) -> Vec<&'a Resource> {
        let catalog = &self.inventory.catalog;
        catalog
            .for_reference(owner.kind)
            .map_or_else(|| catalog.namesakes(owner.kind).collect(), |resource| vec![resource])
    }

    /// What an object of the owner's name would be.
    pub fn namesake(child: &Record, owner: &Owner, kind: Kind) -> Target {
        let namespace = Some(child.namespace.clone()).filter(|namespace| !namespace.is_empty());
        Target { namespace, ..Target::new(kind.group(), kind.name(), "", &owner.name) }
    }

    fn is_alone(&self, child: &Record, kind: Kind) -> bool {
        child.kind == kind && self.of_kind(kind).nth(1).is_none()
    }

    /// Whether it has a controller that is not known to be gone.
    pub fn is_controlled(&self, record: &Record) -> bool {
        record.controller().is_some_and(|owner| !matches!(self.link(record, owner), Link::Gone(_)))
    }

    /// For a claim, the volume that deleting it may destroy: its kind, and the volume itself if it was seen.
    pub fn backing(&self, id: Id) -> impl Iterator<Item = (Kind, Option<Id>)> {
        let holds_data = |kind| kinds::profile(kind).precious == Some(Precious::Volume);
        let record = &self.inventory[id];
        let targets = record.facts.uses.iter().filter(move |_| holds_data(record.kind));
        targets.filter_map(move |target| {
            let kind = Some(Kind::new(target.group.as_deref()?, &target.kind)).filter(|kind| holds_data(*kind))?;
            Some((kind, self.resolve(target).next()))
        })
    }

    pub fn presence(&self, claim: &Claim) -> Presence<'_> {
        let ManagerName { role, namespace, .. } = &claim.manager;
        if let Some(ids) = self.managers.get(&claim.manager) {
            return Presence::Present(ids);
        }
        for kind in role.kinds.iter().map(|kind| Kind::parse(kind)) {
            let detail = self.telling_detail(kind);
            let known = if role.has_parts {
                self.know_widely(kind, namespace, detail)
            } else {
                self.know(kind, namespace, detail)
            };
            let here = if self.inventory.is_snapshot {
                self.manager_nouns.contains(role.noun)
            } else {
                self.resource(kind).is_some()
            };
            match known {
                Err(_) => return Presence::Unknown(kind),
                Ok(()) if !here => return Presence::Elsewhere(kind),
                Ok(()) => {}
            }
        }
        Presence::Absent
    }

    /// Whether an absent manager may yet exist: on another cluster, or in another namespace than its mark implies.
    pub fn is_doubtful(&self, claim: &Claim) -> bool {
        let anywhere = || ManagerName { namespace: ArcStr::new(), ..claim.manager.clone() };
        claim.maybe_remote || claim.manager.role.has_parts && self.managers.contains_key(&anywhere())
    }

    /// An object's own claims. One with a controller copied its labels from that controller.
    pub fn claims(&self, id: Id) -> impl Iterator<Item = &'a Claim> + use<'a> {
        let record = &self.inventory[id];
        record.facts.claims.iter().filter(|claim| claim.manager.role.has_parts || record.controller().is_none())
    }

    /// The objects whose marks name this manager.
    pub fn claimants(&self, manager: &ManagerName) -> Vec<Id> {
        let index = self.claimants.get_or_init(|| {
            let mut index = Map::<_, Vec<Id>>::default();
            for id in self.inventory.ids() {
                self.claims(id).for_each(|claim| index.entry(claim.manager.clone()).or_default().push(id));
            }
            index
        });
        let anywhere = ManagerName { namespace: ArcStr::new(), ..manager.clone() };
        [manager, &anywhere].iter().filter_map(|name| index.get(*name)).flatten().copied().collect()
    }

    pub fn resolve<'t>(&'t self, target: &'t Target) -> impl Iterator<Item = Id> + 't {
        let inventory = self.inventory;
        let (nearby, anywhere) = match &target.namespace {
            Some(namespace) => {
                let here =
                    if namespace.is_empty() { 0..0 } else { inventory.named(namespace, &target.kind, &target.name) };
                (here.chain(inventory.named("", &target.kind, &target.name)), &[][..])
            }
            None => {
                let all = self.with_kind_name(&target.kind);
                let all = &all[all.partition_point(|id| inventory[*id].name() < target.name.as_str())..];
                ((0..0).chain(0..0), &all[..all.partition_point(|id| inventory[*id].name() == target.name)])
            }
        };
        nearby.chain(anywhere.iter().copied()).filter(|id| target.matches(&self.inventory[*id]))
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = Id> {
        self.with_kind_name(kind.name()).iter().copied().filter(move |id| self.inventory[*id].kind == kind)
    }

    /// Sorted by name.
    fn with_kind_name(&self, name: &str) -> &[Id] {
        let index = self.by_kind.get_or_init(|| {
            let mut index = Map::<_, Vec<Id>>::default();
            self.inventory.ids().for_each(|id| index.entry(self.inventory[id].kind.name()).or_default().push(id));
            index.values_mut().for_each(|ids| ids.sort_by_key(|id| self.inventory[*id].name()));
            index
        });
        index.get(name).map_or(&[], Vec::as_slice)
    }

    /// The kinds here that are known to use `kind`.
    pub fn user_kinds(&self, kind: Kind) -> Rc<[Kind]> {
        let find = || {
            let users: Vec<_> =
                kinds::profiles().filter(|profile| profile.may_use(kind)).map(|profile| profile.kind).collect();
            self.inventory.catalog.expand(&users).into()
        };
        self.users.borrow_mut().entry(kind).or_insert_with(find).clone()
    }

    /// The kinds here that `kind` is known to own.
    pub fn owned_kinds(&self, kind: Kind) -> Rc<[Kind]> {
        let find = || self.inventory.catalog.expand(kinds::profile(kind).owns).into();
        self.owned.borrow_mut().entry(kind).or_insert_with(find).clone()
    }
}
