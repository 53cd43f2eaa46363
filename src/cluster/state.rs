//! The `gleaner-state` ConfigMap: sightings, and the counters that outlive a run.
//!
//! Losing any of it only ever makes an object wait longer.

use std::collections::BTreeMap;

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Api, Permission,
    api::{Call, encode},
};
use crate::{
    model::{Failure, Fault, Json, KEEP, STATE_NAME, Set, time::Time},
    plan::{SightingChanges, Sightings},
};

const DEFAULT_NAMESPACE: &str = "gleaner";
const KEY: &str = "state.json";
const VERSION: u64 = 1;
/// A ConfigMap holds 1 MiB; the rest is left for the counters.
const SIGHTING_BYTES: usize = 900 << 10;
/// When there is no room, sightings this old of rules that this policy lacks make way.
const ABANDONED_AFTER: Time = 30 * 86_400;
/// 2020. An earlier time, such as zero, comes from an unset clock or from damage, and would end any grace at once.
const EARLIEST_SIGHTING: Time = 1_577_836_800;
const REMEMBERED_WRITES: usize = 16;
const CONFLICT_TRIES: u32 = 10;

/// Reclaimed objects by rule, then kind.
pub type Counts = BTreeMap<String, BTreeMap<String, u64>>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    version: u64,
    #[serde(default)]
    pub sightings: Sightings,
    #[serde(default)]
    pub reclaimed: Counts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_success: Option<Time>,
    /// Tokens of the latest writes, so that one whose reply was lost is not counted twice.
    #[serde(default)]
    writes: Vec<u32>,
}

impl State {
    pub fn parse(text: &str) -> Result<Self, Availability> {
        match Json::new(text).at("version").text().parse() {
            _ if text.is_empty() => Ok(Self::default()),
            Ok(VERSION) => {
                let mut state: State = serde_json::from_str(text).map_err(|_| Availability::Damaged)?;
                state.sightings.retain(|_, since| since >= EARLIEST_SIGHTING);
                Ok(state)
            }
            Ok(version) if version > VERSION => Err(Availability::Newer(version)),
            _ => Err(Availability::Damaged),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Availability {
    Ready,
    /// It could not be understood, and starts afresh.
    Damaged,
    /// There is nowhere to keep it.
    Nowhere(String),
    /// A newer gleaner wrote it, so it is neither read nor written.
    Newer(u64),
    Unreadable(Failure),
}

pub struct StateStore<'a> {
    api: &'a Api,
    pub namespace: String,
    pub availability: Availability,
    pub state: State,
    /// The ConfigMap as last seen, if it exists.
    stored: Option<Value>,
}

impl<'a> StateStore<'a> {
    pub async fn load(api: &'a Api, namespace: Option<&str>) -> Self {
        let chosen = namespace.or(api.pod_namespace.as_deref());
        let namespace = chosen.unwrap_or(DEFAULT_NAMESPACE).to_owned();
        let mut store =
            Self { api, namespace, availability: Availability::Ready, state: State::default(), stored: None };
        store.reload().await;
        if store.availability == Availability::Ready && store.stored.is_none() {
            let call = Call {
                name: &store.namespace,
                ..Call::get(format!("/api/v1/namespaces/{}", encode(&store.namespace)))
            };
            match api.json(&call).await {
                Err(failure)
                    if failure.fault == Fault::Absent || failure.fault == Fault::Forbidden && chosen.is_none() =>
                {
                    store.availability = Availability::Nowhere(format!("there is no namespace {}", store.namespace));
                }
                _ => {}
            }
        }
        store
    }

    fn call(&self, named: bool) -> Call<'static> {
        let name = if named { format!("/{STATE_NAME}") } else { String::new() };
        Call {
            name: STATE_NAME,
            ..Call::get(format!("/api/v1/namespaces/{}/configmaps{name}", encode(&self.namespace)))
        }
    }

    async fn reload(&mut self) {
        let reply = self.api.json(&self.call(true)).await;
        (self.state, self.stored) = (State::default(), None);
        self.availability = match reply {
            Ok(reply) => {
                self.stored = Some(Json::new(&reply).value());
                let text = Json::new(&reply).at("data").fields([KEY])[0].text();
                State::parse(&text).map(|state| self.state = state).err().unwrap_or(Availability::Ready)
            }
            Err(failure) if failure.fault == Fault::Absent => Availability::Ready,
            Err(failure) if failure.fault == Fault::Forbidden => {
                Availability::Nowhere(format!("reading configmaps in {} is forbidden", self.namespace))
            }
            Err(failure) => Availability::Unreadable(failure),
        };
    }

    pub fn is_writable(&self) -> bool {
        matches!(self.availability, Availability::Ready | Availability::Damaged)
    }

    /// What saving it would take.
    pub fn permissions(&self) -> Vec<Permission> {
        let update = Permission { name: STATE_NAME, ..Permission::new("update", "configmaps", &self.namespace) };
        let create = self.stored.is_none().then(|| Permission::new("create", "configmaps", &self.namespace));
        create.into_iter().chain([update]).filter(|_| self.is_writable()).collect()
    }

    /// Returns how many new sightings did not fit. They wait for room that deletions will make.
    pub async fn save_sightings(
        &mut self,
        changes: &SightingChanges,
        rules: &[&str],
        now: Time,
    ) -> Result<usize, Failure> {
        let cleared: Set<_> = changes.cleared.iter().collect();
        let size = |sightings: &Sightings| serde_json::to_string(sightings).map_or(0, |json| json.len());
        self.update(|state| {
            let crowded = size(&state.sightings) > SIGHTING_BYTES * 9 / 10;
            state.sightings.retain(|sighting, since| {
                let abandoned = crowded && !rules.contains(&sighting.rule.as_str()) && since < now - ABANDONED_AFTER;
                !abandoned && !cleared.contains(sighting)
            });
            let (mut used, mut left_out) = (size(&state.sightings), 0);
            for sighting in &changes.added {
                if used < SIGHTING_BYTES {
                    used += state.sightings.insert(sighting.clone(), now);
                } else {
                    left_out += 1;
                }
            }
            left_out
        })
        .await
    }

    /// Applies `change` to the latest state, so that overlapping runs merge. Does nothing where there is no state.
    pub async fn update<T: Default>(&mut self, change: impl Fn(&mut State) -> T) -> Result<T, Failure> {
        let token = fastrand::u32(..);
        for tries in 0..CONFLICT_TRIES {
            if !self.is_writable() {
                return match &self.availability {
                    Availability::Unreadable(failure) if tries > 0 => Err(failure.clone()),
                    _ => Ok(T::default()),
                };
            }
            let mut state = State { version: VERSION, ..self.state.clone() };
            let result = change(&mut state);
            if self.state.writes.contains(&token) {
                return Ok(result);
            }
            state.writes.insert(0, token);
            state.writes.truncate(REMEMBERED_WRITES);
            match self.write(&state).await {
                Ok(reply) => {
                    (self.state, self.stored) = (state, Some(Json::new(&reply).value()));
                    return Ok(result);
                }
                Err(failure) if matches!(failure.fault, Fault::Conflict | Fault::Absent) => self.reload().await,
                Err(failure) => return Err(failure),
            }
        }
        Err(Failure::new(Fault::Conflict, "other runs keep changing it"))
    }

    async fn write(&self, state: &State) -> Result<String, Failure> {
        let metadata = json!({"name": STATE_NAME, "annotations": {KEEP: "true"}});
        let mut body =
            self.stored.clone().unwrap_or(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
        body["data"][KEY] = json!(state).to_string().into();
        let exists = self.stored.is_some();
        self.api.json(&self.call(exists).with_body(if exists { Method::PUT } else { Method::POST }, &body)).await
    }
}
