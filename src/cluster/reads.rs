//! Turns what is wanted into the cheapest requests that cover it, and makes them.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use arcstr::ArcStr;
use futures::{Stream, StreamExt, stream};

use super::Api;
use crate::{
    inventory::{Catalog, Detail, Intake, Inventory, Read, Scope},
    model::{Failure, Fault, Kind, Map, Object, Resource},
    policy::Policy,
};

/// More lists than this at once only queue up in the server, and hold buffers here.
const LISTS_AT_ONCE: usize = 16;

/// A request, and the wants that it answers.
type Request = (Read, Vec<Read>);

/// Reads with an inventory's knowledge of how large each kind is, and of what this identity may list.
pub struct Reader<'r> {
    api: &'r Api,
    inventory: &'r Inventory,
    sizes: Map<Kind, usize>,
    /// Cluster-wide lists are worth trying before one has been seen to work.
    optimistic: bool,
}

impl<'r> Reader<'r> {
    pub fn new(api: &'r Api, inventory: &'r Inventory) -> Self {
        let mut sizes = Map::default();
        inventory.ids().for_each(|id| *sizes.entry(inventory[id].kind).or_default() += 1);
        Self { api, inventory, sizes, optimistic: false }
    }

    /// Shows `visit` every object that comes by, wanted or not. Returns the wants that failed.
    pub async fn visit(&self, wants: BTreeSet<Read>, visit: impl FnMut(&Object, &Resource)) -> Vec<(Read, Failure)> {
        let visit = RefCell::new(visit);
        let keep = |object: &Object, resource: &Resource, _| visit.borrow_mut()(object, resource);
        let replies = send(self.api, &self.inventory.catalog, self.requests(wants), &keep);
        let failed = |((_, wants), result): (Request, Result<Vec<()>, Failure>)| {
            stream::iter(wants.into_iter().filter_map(move |want| Some((want, result.as_ref().err()?.clone()))))
        };
        replies.flat_map(failed).collect().await
    }

    fn requests(&self, wants: BTreeSet<Read>) -> Vec<Request> {
        let mut by_kind = BTreeMap::<Kind, Vec<Read>>::new();
        wants.into_iter().for_each(|want| by_kind.entry(want.kind).or_default().push(want));
        let mut requests = Vec::new();
        for (kind, wants) in by_kind {
            let mut chosen = BTreeMap::<Scope, Request>::new();
            for detail in [Detail::Searched, Detail::Whole, Detail::Metadata] {
                let open = wants.iter().filter(|want| want.detail == detail && covering(&mut chosen, want).is_none());
                for scope in self.cheapest(kind, detail, open.map(|want| &want.scope).collect()) {
                    chosen.insert(scope.clone(), (Read { kind, scope, detail }, Vec::new()));
                }
                for want in wants.iter().filter(|want| want.detail == detail) {
                    covering(&mut chosen, want).expect("every want is covered").1.push(want.clone());
                }
            }
            requests.extend(chosen.into_values());
        }
        // The slow ones start first.
        requests.sort_by_key(|(read, _)| std::cmp::Reverse(read.detail));
        requests
    }

    /// GETs, a list for each namespace, or one list for all. Costs are in requests.
    fn cheapest(&self, kind: Kind, detail: Detail, scopes: Vec<&Scope>) -> Vec<Scope> {
        let coverage = &self.inventory.coverage;
        let list_cost = |objects: usize| 1 + objects / if detail == Detail::Metadata { 100 } else { 12 };
        let mut by_namespace = BTreeMap::<&ArcStr, Vec<&Scope>>::new();
        for scope in scopes {
            match scope {
                Scope::All => return vec![Scope::All],
                Scope::Namespace(namespace) | Scope::Object(namespace, _) => {
                    by_namespace.entry(namespace).or_default().push(scope)
                }
            }
        }
        let (mut narrow, mut cost) = (Vec::new(), 0);
        for (namespace, scopes) in by_namespace {
            let shelf = Scope::Namespace(namespace.clone());
            let shelf_cost = list_cost(self.inventory.on_shelf(namespace, kind.name()).len());
            if scopes.contains(&&shelf)
                || !namespace.is_empty() && shelf_cost + 2 < scopes.len() && coverage.saw(kind, &shelf)
            {
                cost += shelf_cost;
                narrow.push(shelf);
            } else {
                cost += scopes.len();
                narrow.extend(scopes.into_iter().cloned());
            }
        }
        let all_cost = list_cost(self.sizes.get(&kind).copied().unwrap_or_default());
        if all_cost + 2 < cost && (self.optimistic || coverage.saw(kind, &Scope::All)) {
            vec![Scope::All]
        } else {
            narrow
        }
    }
}

fn covering<'c>(chosen: &'c mut BTreeMap<Scope, Request>, want: &Read) -> Option<&'c mut Request> {
    let shelf = match &want.scope {
        Scope::Object(namespace, _) => Scope::Namespace(namespace.clone()),
        scope => scope.clone(),
    };
    let scope = [&Scope::All, &shelf, &want.scope].into_iter().find(|scope| chosen.contains_key(scope))?;
    chosen.get_mut(scope)
}

fn send<'s, T>(
    api: &'s Api,
    catalog: &'s Catalog,
    requests: Vec<Request>,
    keep: &'s impl Fn(&Object, &Resource, Detail) -> T,
) -> impl Stream<Item = (Request, Result<Vec<T>, Failure>)> {
    let one = async move |request: Request| {
        let result = match catalog.resources.get(&request.0.kind) {
            Some(resource) => api.read(resource, &request.0, |object| keep(object, resource, request.0.detail)).await,
            None => Err(Failure::new(Fault::NoSuchPath, "it is not served")),
        };
        (request, result)
    };
    stream::iter(requests).map(one).buffer_unordered(LISTS_AT_ONCE)
}

impl Api {
    /// Reads what the planner wants into the inventory. A list that fails adds nothing but its failure.
    pub async fn scan(&self, inventory: &mut Inventory, policy: &Policy, intake: &Intake<'_>, wants: BTreeSet<Read>) {
        if inventory.mentions.is_empty() && wants.iter().any(|want| want.detail == Detail::Searched) {
            inventory.seek_mentions(policy);
        }
        let requests =
            Reader { optimistic: policy.confined_to().is_empty(), ..Reader::new(self, inventory) }.requests(wants);
        let (catalog, mentions) = (inventory.catalog.clone(), RefCell::new(std::mem::take(&mut inventory.mentions)));
        let keep = |object: &Object, resource: &Resource, detail| {
            if detail == Detail::Searched {
                mentions.borrow_mut().search(object);
            }
            intake.record(object, resource)
        };
        let mut replies = send(self, &catalog, requests, &keep);
        while let Some(((read, _), result)) = replies.next().await {
            let result = result.map(|records| records.into_iter().for_each(|record| inventory.add(record)));
            inventory.coverage.record(&read, result);
        }
        inventory.mentions = mentions.take();
        inventory.seal();
    }
}
