//! Puts archived objects back, owners first. It never overwrites, and never starts finished work again.

use std::{cell::RefCell, collections::BTreeMap, path::Path, time::Duration};

use futures::{StreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};

use super::archive::{self, Entry};
use crate::{
    cluster::{Api, Created},
    inventory::{Adjacency, Catalog, Detail, Read, Scope, documents::InputError},
    kinds,
    model::{Failure, Fault, KEEP, Kind, Map, Object, Resource},
    policy::KindPattern,
};

/// Holds the uid that a restored object had, so that its dependents can be restored to it later.
const RESTORED_FROM: &str = "gleaner/restored-from";

/// Which entries to restore. Each list that is not empty must match.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Selection")]
pub struct Choice {
    /// Only objects in this namespace, and that Namespace (repeatable)
    #[arg(short, long = "namespace", value_name = "NAME")]
    namespaces: Vec<String>,
    /// Only objects of this kind (repeatable)
    #[arg(long = "kind", value_name = "KIND")]
    kinds: Vec<KindPattern>,
    /// Only objects of this name (repeatable)
    #[arg(long = "name", value_name = "NAME")]
    names: Vec<String>,
    /// Only objects that this rule deleted (repeatable)
    #[arg(long = "rule", value_name = "NAME")]
    rules: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Restored,
    WouldRestore,
    Exists,
    Failed,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Restored {
    pub api_version: String,
    pub kind: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

pub struct Item {
    kind: Kind,
    version: String,
    namespace: String,
    name: String,
    uid: String,
    owners: Vec<String>,
    entry: Entry,
}

impl Choice {
    /// The chosen entries, and notes. Of several copies of one name, the latest counts.
    pub fn load(&self, path: &Path) -> Result<(Vec<Item>, Vec<String>), InputError> {
        let mut items = BTreeMap::new();
        let notes = archive::read(path, |entry| {
            let identify = |api_version: &str, kind: &str| {
                let (kind, version) = Kind::with_version(api_version, kind);
                (!kind.name().is_empty() && !version.is_empty()).then(|| (kind, version.to_owned()))
            };
            let describe = |object: &Object| {
                let owners = object.metadata.owner_references.iter().map(|owner| owner.uid.to_string()).collect();
                (
                    object.kind,
                    [object.version, object.namespace(), object.name(), &object.metadata.uid].map(str::to_owned),
                    owners,
                )
            };
            let parsed = Object::parse(entry.object.get(), identify, describe)
                .ok()
                .flatten()
                .filter(|(_, names, _)| !names[2].is_empty());
            let (kind, [version, namespace, name, uid], owners) =
                parsed.ok_or("`object` is not a Kubernetes object")?;
            let item = Item { kind, version, namespace, name, uid, owners, entry };
            if self.takes(&item) {
                items.insert((item.namespace.clone(), item.kind, item.name.clone()), item);
            }
            Ok(())
        })?;
        Ok((items.into_values().collect(), notes))
    }

    fn takes(&self, item: &Item) -> bool {
        let among = |wanted: &[String], value: &String| wanted.is_empty() || wanted.contains(value);
        let resource = KindPattern::guess_resource(item.kind, &item.version, true);
        among(&self.namespaces, if item.kind == Kind::namespace() { &item.name } else { &item.namespace })
            && among(&self.names, &item.name)
            && among(&self.rules, &item.entry.rule)
            && (self.kinds.is_empty() || self.kinds.iter().any(|pattern| pattern.matches(&resource)))
    }
}

struct Restorer<'r> {
    api: &'r Api,
    catalog: Catalog,
    dry_run: bool,
    /// For each old uid, the live object that stands for it, if any.
    uids: RefCell<Map<String, Option<String>>>,
}

pub async fn restore(api: &Api, catalog: Catalog, items: Vec<Item>, dry_run: bool) -> Vec<Restored> {
    let mut restorer = Restorer { api, catalog, dry_run, uids: RefCell::default() };
    let has_containers = items.iter().any(|item| kinds::profile(item.kind).container);
    let mut restored = Vec::new();
    for (number, level) in levels(items) {
        // A definition that has just been restored takes a moment to be served.
        for _ in 0..20 {
            if number == 0
                || dry_run
                || !has_containers
                || level.iter().all(|item| restorer.catalog.resources.contains_key(&item.kind))
            {
                break;
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
            if let Ok((catalog, _)) = api.discover().await {
                restorer.catalog = catalog;
            }
        }
        let one = async |item: Item| {
            let (outcome, detail) = match restorer.put_back(&item, has_containers).await {
                Ok(outcome) => (outcome, None),
                Err(failure) => (Outcome::Failed, Some(failure.message)),
            };
            let Item { kind, version, namespace, name, .. } = item;
            Restored { api_version: kind.api_version(&version), kind: kind.name(), namespace, name, outcome, detail }
        };
        restored.extend(stream::iter(level).map(one).buffered(api.limits.concurrency).collect::<Vec<_>>().await);
    }
    restored
}

/// Namespaces and definitions, then what others use, then the rest; and each owner before its dependents.
fn levels(items: Vec<Item>) -> BTreeMap<u32, Vec<Item>> {
    let index: Map<&str, u32> = items.iter().map(|item| item.uid.as_str()).zip(0..).collect();
    let owned = |(item, dependent): (&Item, u32)| {
        item.owners.iter().filter_map(|uid| Some((*index.get(uid.as_str())?, dependent))).collect::<Vec<_>>()
    };
    let dependents = Adjacency::new(items.len(), &items.iter().zip(0..).flat_map(owned).collect::<Vec<_>>());
    let first_level = |item: &Item| match item.kind {
        kind if kinds::profile(kind).container => 0,
        kind if kinds::profiles().any(|user| user.may_use(kind)) => 1,
        _ => 2,
    };
    let (mut level, mut waiting_for) = (items.iter().map(first_level).collect::<Vec<u32>>(), dependents.in_degrees());
    let mut ready: Vec<u32> = (0..dependents.nodes()).filter(|item| waiting_for[*item as usize] == 0).collect();
    while let Some(owner) = ready.pop() {
        for dependent in dependents.of(owner).iter().map(|dependent| *dependent as usize) {
            level[dependent] = level[dependent].max(level[owner as usize] + 1);
            waiting_for[dependent] -= 1;
            ready.extend((waiting_for[dependent] == 0).then_some(dependent as u32));
        }
    }
    let mut levels = BTreeMap::<_, Vec<_>>::new();
    level.into_iter().zip(items).for_each(|(level, item)| levels.entry(level).or_default().push(item));
    levels
}

impl Restorer<'_> {
    async fn put_back(&self, item: &Item, has_containers: bool) -> Result<Outcome, Failure> {
        let refused = |why: &str| Failure::new(Fault::Refused, why);
        let profile = kinds::profile(item.kind);
        let resource = match self.catalog.resources.get(&item.kind) {
            Some(resource) => resource,
            None if self.dry_run && has_containers => return Ok(Outcome::WouldRestore),
            None => return Err(refused("the cluster does not serve its kind")),
        };
        if item.entry.finished && resource.has_status && profile.revive.is_none() {
            return Err(refused(
                "its status cannot be set as it is created, so it might run again; create it by hand from the archive",
            ));
        }
        if self.dry_run {
            return Ok(self
                .find(resource, &item.namespace, &item.name)
                .await?
                .map_or(Outcome::WouldRestore, |_| Outcome::Exists));
        }
        let mut object = self.prepare(item).await?;
        profile.revive.iter().for_each(|revive| revive(&mut object));
        let uid = match self.api.create(resource, &object).await? {
            Created::New(uid) => uid,
            Created::Exists { maybe_ours: false } => return Ok(Outcome::Exists),
            Created::Exists { maybe_ours: true } => match self.find(resource, &item.namespace, &item.name).await? {
                Some((uid, origin)) if origin == item.uid => uid,
                _ => return Ok(Outcome::Exists),
            },
        };
        self.uids.borrow_mut().insert(item.uid.clone(), Some(uid.clone()));
        // What was still running starts anew, and a container's status is the server's own business.
        let starts_anew = profile.long_running && !item.entry.finished;
        if resource.has_status && object["status"].is_object() && !profile.container && !starts_anew {
            let set = self.api.set_status(resource, &object, &uid).await;
            set.map_err(|failure| refused(&format!("it was created, but its status was not restored: {failure}")))?;
        }
        Ok(Outcome::Restored)
    }

    /// The object as it can be created: kept from gleaner by a mark, and from Kubernetes by having only live owners.
    async fn prepare(&self, item: &Item) -> Result<Value, Failure> {
        let mut object: Value = serde_json::from_str(item.entry.object.get())
            .map_err(|_| Failure::new(Fault::Refused, "it is nested too deeply"))?;
        let old = object["metadata"].take();
        let mut owners = Vec::new();
        for owner in old["ownerReferences"].as_array().into_iter().flatten() {
            if let Some(uid) = self.live_owner(owner, &item.namespace).await? {
                let mut owner = owner.clone();
                owner["uid"] = uid.into();
                owners.push(owner);
            }
        }
        let finalizers =
            old["finalizers"].as_array().into_iter().flatten().filter(|name| *name != "foregroundDeletion");
        let mut annotations = old["annotations"].as_object().cloned().unwrap_or_default();
        annotations.extend([(KEEP.into(), "restored".into()), (RESTORED_FROM.into(), item.uid.as_str().into())]);
        object["metadata"] = json!({
            "name": item.name,
            "namespace": item.namespace,
            "labels": old["labels"],
            "annotations": annotations,
            "ownerReferences": owners,
            "finalizers": finalizers.collect::<Vec<_>>(),
        });
        Ok(object)
    }

    async fn live_owner(&self, owner: &Value, namespace: &str) -> Result<Option<String>, Failure> {
        let [api_version, kind, name, old_uid] =
            ["apiVersion", "kind", "name", "uid"].map(|key| owner[key].as_str().unwrap_or_default());
        if let Some(known) = self.uids.borrow().get(old_uid) {
            return Ok(known.clone());
        }
        let resource = self.catalog.for_reference(Kind::with_version(api_version, kind).0);
        let Some(resource) = resource.filter(|resource| !resource.namespaced || !namespace.is_empty()) else {
            return Ok(None);
        };
        let live = self
            .find(resource, namespace, name)
            .await?
            .filter(|(uid, origin)| uid == old_uid || origin == old_uid)
            .map(|(uid, _)| uid);
        Ok(self.uids.borrow_mut().entry(old_uid.into()).or_insert(live).clone())
    }

    /// The uid of the object of this name, and the uid that it was restored from.
    async fn find(
        &self,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> Result<Option<(String, String)>, Failure> {
        let read =
            Read { kind: resource.kind, scope: Scope::Object(namespace.into(), name.into()), detail: Detail::Metadata };
        let uids = |object: &Object| {
            (object.metadata.uid.to_string(), object.annotation(RESTORED_FROM).unwrap_or_default().to_owned())
        };
        Ok(self.api.read(resource, &read, uids).await?.pop())
    }
}
