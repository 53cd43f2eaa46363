//! A cluster as plain facts, and the snapshot and policy that say the same to gleaner.

use std::collections::BTreeMap;

use crate::support::{
    Fixture, Value, analysis_run, claim, config_map, deployment, experiment, job, json, namespace, object, pod,
    replica_set, rollout, secret,
};

/// An object's number. One that no node has stands for an owner that is gone.
pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Namespace,
    Rollout,
    AnalysisRun,
    Experiment,
    Job,
    Deployment,
    ReplicaSet,
    Pod,
    ConfigMap,
    Secret,
    Claim,
    /// A custom kind that gleaner knows nothing about.
    Widget,
}

impl Kind {
    pub const NAMESPACED: [Self; 11] = [
        Self::Rollout,
        Self::AnalysisRun,
        Self::Experiment,
        Self::Job,
        Self::Deployment,
        Self::ReplicaSet,
        Self::Pod,
        Self::ConfigMap,
        Self::Secret,
        Self::Claim,
        Self::Widget,
    ];

    pub fn is_run(self) -> bool {
        matches!(self, Self::AnalysisRun | Self::Experiment | Self::Job)
    }
}

/// How a run ended. For a Rollout, `Good` is Healthy and the others are not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Good,
    Bad,
    Busy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Expired,
    /// Selected by the `unused` rule.
    Generated,
    KeepLabel,
    KeepAnnotation,
    /// `gleaner/keep: "false"`, which keeps nothing.
    KeepFalse,
    FluxNoPrune,
    ArgoNoPrune,
    HelmKeep,
    /// In the inventory of a live Flux Kustomization.
    Declared,
    Terminating,
    OrphanFinalizer,
}

#[derive(Clone, Copy, Debug)]
pub struct Owner {
    pub id: Id,
    pub kind: Kind,
    pub controller: bool,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    /// A Namespace is in itself.
    pub namespace: &'static str,
    pub state: State,
    /// Since it was created, and since it finished. 0 is younger than every `minAge`.
    pub age_days: u32,
    pub marks: Vec<Mark>,
    pub owners: Vec<Owner>,
    /// What it mounts.
    pub uses: Vec<Id>,
}

impl Node {
    pub fn new(kind: Kind, namespace: &'static str) -> Self {
        Self {
            kind,
            namespace,
            state: State::Good,
            age_days: 30,
            marks: Vec::new(),
            owners: Vec::new(),
            uses: Vec::new(),
        }
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.marks.contains(&mark)
    }

    pub fn controller(&self) -> Option<Id> {
        let controller = self.owners.iter().find(|owner| owner.controller);
        controller.map(|owner| owner.id)
    }
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub nodes: BTreeMap<Id, Node>,
    pub keep_successful: usize,
    pub keep_failed: usize,
}

impl Graph {
    pub fn policy(&self) -> String {
        let (successful, failed) = (self.keep_successful, self.keep_failed);
        format!(
            "version: 1
rules:
  - name: runs
    kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io]
    history: {{keepSuccessful: {successful}, keepFailed: {failed}}}
  - {{name: orphans, orphaned: {{owners: [reference]}}}}
  - {{name: namespaces, kinds: [Namespace], expired: {{annotations: [gleaner]}}}}
  - {{name: expired, expired: {{annotations: [gleaner]}}}}
  - name: unused
    kinds: [ConfigMap, Secret]
    selector: generated=true
    grace: 0s
    unused: {{minAge: 1h}}
"
        )
    }

    /// Every node, and one bystander of each kind but `hidden`, which proves that the kind was read.
    pub fn snapshot(&self, hidden: Option<Kind>) -> Vec<Value> {
        let bystanders = (BYSTANDERS..).zip(Kind::NAMESPACED);
        let bystanders = bystanders.map(|(id, kind)| (id, Node::new(kind, "bystanders")));
        let nodes = self.nodes.clone().into_iter().chain(bystanders);
        let shown = nodes.filter(|(_, node)| Some(node.kind) != hidden);
        let mut objects: Vec<_> = shown.map(|(id, node)| self.render(id, &node)).collect();
        objects.push(kustomization(&objects));
        objects
    }

    /// As if the node had never been.
    pub fn without(&self, id: Id) -> Self {
        let mut graph = self.clone();
        graph.nodes.remove(&id);
        for node in graph.nodes.values_mut() {
            node.owners.retain(|owner| owner.id != id);
            node.uses.retain(|used| *used != id);
        }
        graph
    }

    fn render(&self, id: Id, node: &Node) -> Value {
        let time = match node.age_days {
            0 => "2027-01-31T11:59:00Z".into(),
            days => format!("2027-01-{:02}T12:00:00Z", 31 - days),
        };
        let mut object = blank(id, node, &time).merge(json!({"metadata": {
            "creationTimestamp": time, "resourceVersion": "1", "generation": 1,
        }}));
        if node.kind != Kind::Namespace {
            object = object.in_namespace(node.namespace);
        }
        for owner in &node.owners {
            let identity = blank(owner.id, &Node::new(owner.kind, node.namespace), &time);
            object = match owner.controller {
                true => object.controlled_by(&identity),
                false => object.owned_by(&identity),
            };
        }
        if !node.uses.is_empty() {
            let volumes: Vec<_> = node.uses.iter().map(|used| self.volume(*used)).collect();
            let spec = json!({"spec": {"volumes": volumes}});
            object = object.merge(match node.kind {
                Kind::Pod => spec,
                _ => json!({"spec": {"template": spec}}),
            });
        }
        node.marks.iter().fold(object, marked)
    }

    fn volume(&self, id: Id) -> Value {
        let kind = self.nodes[&id].kind;
        let name = name(kind, id);
        let source = match kind {
            Kind::ConfigMap => json!({"configMap": {"name": name}}),
            Kind::Secret => json!({"secret": {"secretName": name}}),
            _ => json!({"persistentVolumeClaim": {"claimName": name}}),
        };
        source.merge(json!({"name": format!("volume-{id}")}))
    }
}

const BYSTANDERS: Id = 9000;
const UID_PREFIX: &str = "00000000-0000-4000-8000-";

pub fn id_of(uid: &str) -> Option<Id> {
    uid.strip_prefix(UID_PREFIX)?.parse().ok()
}

fn name(kind: Kind, id: Id) -> String {
    format!("{kind:?}-{id}").to_lowercase()
}

/// The object in its state, with no marks and no ties to others.
fn blank(id: Id, node: &Node, time: &str) -> Value {
    let name = &name(node.kind, id);
    let by_state = |[good, bad, busy]: [&'static str; 3]| match node.state {
        State::Good => good,
        State::Bad => bad,
        State::Busy => busy,
    };
    let phase = by_state(["Successful", "Failed", "Running"]);
    let object = match node.kind {
        Kind::Namespace => namespace(node.namespace),
        Kind::Rollout => rollout(name).merge(json!({"status": {
            "phase": by_state(["Healthy", "Degraded", "Healthy"]),
            "observedGeneration": by_state(["1", "1", "0"]),
        }})),
        Kind::AnalysisRun => analysis_run(name, phase, time),
        Kind::Experiment => experiment(name, phase),
        Kind::Job => job(name, by_state(["Complete", "Failed", "Running"]), time),
        Kind::Deployment => deployment(name),
        Kind::ReplicaSet => replica_set(name),
        Kind::Pod => pod(name, by_state(["Succeeded", "Failed", "Running"])),
        Kind::ConfigMap => config_map(name),
        Kind::Secret => secret(name),
        Kind::Claim => claim(name),
        Kind::Widget => object("example.com/v1", "Widget", name),
    };
    object.merge(json!({"metadata": {"uid": format!("{UID_PREFIX}{id:012}")}}))
}

const FLUX_NAME: &str = "kustomize.toolkit.fluxcd.io/name";

fn marked(object: Value, mark: &Mark) -> Value {
    match mark {
        Mark::Expired => object.annotation("gleaner/expires", "2027-01-01T00:00:00Z"),
        Mark::Generated => object.label("generated", "true"),
        Mark::KeepLabel => object.label("gleaner/keep", "true"),
        Mark::KeepAnnotation => object.annotation("gleaner/keep", "for the audit"),
        Mark::KeepFalse => object.label("gleaner/keep", "false"),
        Mark::FluxNoPrune => object.annotation("kustomize.toolkit.fluxcd.io/prune", "disabled"),
        Mark::ArgoNoPrune => object.annotation("argocd.argoproj.io/sync-options", "Prune=false"),
        Mark::HelmKeep => object.annotation("helm.sh/resource-policy", "keep"),
        Mark::Declared => object.label(FLUX_NAME, "apps").label("kustomize.toolkit.fluxcd.io/namespace", "bystanders"),
        Mark::Terminating => object
            .merge(json!({"metadata": {"deletionTimestamp": "2027-01-31T11:59:30Z"}}))
            .finalizer("foregroundDeletion"),
        Mark::OrphanFinalizer => object.finalizer("orphan"),
    }
}

/// The Kustomization that declares each of `objects` that has its label.
fn kustomization(objects: &[Value]) -> Value {
    let entry = |object: &Value| {
        let version = object["apiVersion"].as_str().unwrap();
        let (group, version) = version.split_once('/').unwrap_or(("", version));
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
        let id = [namespace, object.name(), group, object.kind()].join("_");
        json!({"id": id, "v": version})
    };
    let is_declared = |object: &&Value| object["metadata"]["labels"][FLUX_NAME] == "apps";
    let entries: Vec<_> = objects.iter().filter(is_declared).map(entry).collect();
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps").merge(json!({
        "metadata": {
            "namespace": "bystanders", "uid": "apps", "creationTimestamp": "2027-01-01T00:00:00Z",
        },
        "spec": {"prune": true},
        "status": {"inventory": {"entries": entries}},
    }))
}
