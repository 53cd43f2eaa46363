//! Cluster API: a Cluster's controllers take it apart, in an order that nothing else may disturb.

use serde_json::Value;

use super::{Ecosystem, Precious, Profile, Teardown, flux, pod_spec};
use crate::model::{Claim, Facts, Manager, ManagerName, Object, Role, Stage, Target, time::Time};

const FAMILY: &str = "*.cluster.x-k8s.io";
const CLUSTER_KIND: &str = "Cluster.cluster.x-k8s.io";
const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";

/// The annotation that leaves an object to Cluster API when Flux prunes.
pub const PRUNE_MARK: (&str, &str) = flux::PRUNE;

static CLUSTER: Role = Role {
    tool: "cluster-api",
    noun: "Cluster",
    kinds: &[CLUSTER_KIND],
    reapplies: false,
    has_parts: true,
    evidence: "the label cluster.x-k8s.io/cluster-name",
    selects: |manager| format!("selector: {CLUSTER_NAME}={}", manager.name),
};

const fn part(kind: &'static str) -> Profile {
    Profile { read: read_references, uses: &[FAMILY, "Secret"], uses_other_namespaces: true, ..Profile::of(kind) }
}

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    profiles: &[
        Profile {
            read: read_cluster,
            owns: &[FAMILY, "Secret"],
            precious: Some(Precious::Always),
            teardown: Teardown::Controllers,
            ..part(CLUSTER_KIND)
        },
        Profile { uses: &["Secret", "ConfigMap"], ..part("ClusterResourceSet.addons.cluster.x-k8s.io") },
        part(FAMILY),
    ],
    roles: &[&CLUSTER],
    groups: &[
        "cluster.x-k8s.io",
        "addons.cluster.x-k8s.io",
        "bootstrap.cluster.x-k8s.io",
        "controlplane.cluster.x-k8s.io",
        "infrastructure.cluster.x-k8s.io",
        "ipam.cluster.x-k8s.io",
        "runtime.cluster.x-k8s.io",
    ],
    read_metadata,
    ..Ecosystem::PLAIN
};

/// What `gleaner annotate` wants of an object's prune mark.
#[derive(PartialEq, Eq, Clone, Copy)]
pub enum Marking {
    /// Flux would delete it from under its Cluster.
    Needed,
    /// It would outlive its cluster for no reason.
    Leak,
    Right,
}

pub fn marking(object: &Object) -> Marking {
    let values = [object.annotation(PRUNE_MARK.0), object.label(PRUNE_MARK.0)];
    let marked = values.into_iter().flatten().any(|value| value.eq_ignore_ascii_case(PRUNE_MARK.1));
    if marked && flux::is_manager(object) {
        Marking::Leak
    } else if !marked && object.kind.is(FAMILY) && !object.kind.is(CLUSTER_KIND) {
        Marking::Needed
    } else {
        Marking::Right
    }
}

fn read_metadata(object: &Object, facts: &mut Facts) {
    // The presence of the annotation pauses, whatever its value.
    let holds = ["cluster.x-k8s.io/paused", "clusterctl.cluster.x-k8s.io/delete-for-move"];
    facts.paused |= holds.iter().any(|key| object.annotation(key).is_some());
    let cluster = object.label(CLUSTER_NAME);
    if cluster.is_none() && !object.kind.group().ends_with("x-k8s.io") || object.kind.is(CLUSTER_KIND) {
        return;
    }
    let is_part = object.kind.is(FAMILY);
    for mark in &mut facts.marks {
        mark.defers = is_part && mark.tool == "flux";
    }
    let owner =
        || object.metadata.owner_references.iter().find(|owner| &*owner.kind == "Cluster").map(|owner| &*owner.name);
    // On a Node the label is about a Cluster in another, managing cluster.
    let Some(cluster) = cluster.or_else(owner).filter(|_| !object.namespace().is_empty()) else { return };
    let manager = ManagerName { role: &CLUSTER, namespace: object.namespace().into(), name: cluster.into() };
    facts.serves_manager = object.kind.is("Secret") || facts.marks.iter().any(|mark| mark.defers);
    if is_part || object.kind.is("Secret") {
        facts.stage = Some(Stage { scope: manager.to_string().into(), number: teardown_rank(object) });
    }
    facts.claims.push(Claim { manager, maybe_remote: false });
}

/// Workers, then the control plane, then the infrastructure, then what they were made from.
fn teardown_rank(object: &Object) -> i64 {
    let (group, name) = (object.kind.group(), object.kind.name());
    match group.split('.').next() {
        _ if group.is_empty() || name.ends_with("Template") || name.ends_with("Identity") => 0,
        Some("infrastructure") if name.ends_with("Cluster") => 1,
        Some("controlplane") => 2,
        _ => 3,
    }
}

fn read_cluster(object: &Object, facts: &mut Facts) -> Option<Time> {
    let name = ManagerName { role: &CLUSTER, namespace: object.namespace().into(), name: object.name().into() };
    facts.manager = Some(Box::new(Manager::new(name)));
    let [paused, topology] = object.spec.fields(["paused", "topology"]);
    facts.paused = paused.is_true();
    // Certificates that a user supplies are tied to the Cluster by name alone.
    for purpose in ["kubeconfig", "ca", "etcd", "sa", "proxy", "apiserver-etcd-client"] {
        facts.uses.push(Target::new("", "Secret", object.namespace(), &format!("{}-{purpose}", object.name())));
    }
    for (name, namespace) in [("class", "classNamespace"), ("classRef.name", "classRef.namespace")] {
        let namespace = topology.at(namespace).text();
        let namespace = if namespace.is_empty() { object.namespace() } else { &namespace };
        facts.uses.push(Target::new(object.kind.group(), "ClusterClass", namespace, &topology.at(name).text()));
    }
    read_references(object, facts)
}

/// Providers are many and differ, so a reference is known by its shape: a kind and a name, or a Secret's name.
fn read_references(object: &Object, facts: &mut Facts) -> Option<Time> {
    // A cluster-scoped identity's Secret is in its controller's namespace, which it does not name.
    let here = Some(object.namespace()).filter(|namespace| !namespace.is_empty());
    pod_spec::each_field(&object.spec.value(), &mut |key, value| {
        let key = key.to_ascii_lowercase();
        let is_secret =
            ["secret", "secretref", "secretname", "credentialsref", "identityref"].iter().any(|end| key.ends_with(end));
        for reference in pod_spec::one_or_many(value) {
            let name = reference["name"].as_str().or(reference.as_str().filter(|_| is_secret));
            let kind = reference["kind"].as_str().or(is_secret.then_some("Secret"));
            if let (Some(kind), Some(name)) = (kind, name) {
                let namespace = reference["namespace"].as_str().filter(|namespace| !namespace.is_empty()).or(here);
                let (group, namespace) = (group_of(reference).map(Into::into), namespace.map(Into::into));
                facts.uses.push(Target { group, kind: kind.into(), namespace, name: name.into() });
            }
        }
    });
    None
}

/// v1beta2 references have `apiGroup` where v1beta1 has `apiVersion`.
fn group_of(reference: &Value) -> Option<&str> {
    reference["apiGroup"].as_str().or_else(|| Some(reference["apiVersion"].as_str()?.split_once('/')?.0))
}
