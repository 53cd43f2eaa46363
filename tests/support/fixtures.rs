//! Objects as their controllers would leave them, valid on the upstream CRDs.

use chrono::{SecondsFormat, Utc};
use serde_json::{Value, json};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The time so many seconds ago, as Kubernetes writes it.
pub fn ago(seconds: i64) -> String {
    (Utc::now() - chrono::Duration::seconds(seconds)).to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Chainable edits and readers for an object in JSON.
pub trait Fixture: Sized {
    fn kind(&self) -> &str;
    fn name(&self) -> &str;
    fn uid(&self) -> &str;
    /// As a JSON merge patch does: maps merge, null removes, all else replaces.
    fn merge(self, patch: Value) -> Self;
    /// Adds an owner reference, as written.
    fn reference(self, reference: Value) -> Self;
    fn finalizer(self, finalizer: &str) -> Self;

    fn in_namespace(self, namespace: &str) -> Self {
        self.merge(json!({"metadata": {"namespace": namespace}}))
    }

    fn label(self, key: &str, value: &str) -> Self {
        self.merge(json!({"metadata": {"labels": {key: value}}}))
    }

    fn annotation(self, key: &str, value: &str) -> Self {
        self.merge(json!({"metadata": {"annotations": {key: value}}}))
    }

    /// Adds an owner that is not the controller.
    fn owned_by(self, owner: &Value) -> Self {
        self.reference(reference_to(owner))
    }

    fn controlled_by(self, owner: &Value) -> Self {
        let flags = json!({"controller": true, "blockOwnerDeletion": true});
        self.reference(reference_to(owner).merge(flags))
    }
}

impl Fixture for Value {
    fn kind(&self) -> &str {
        self["kind"].as_str().expect("a kind")
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].as_str().expect("a name")
    }

    fn uid(&self) -> &str {
        self["metadata"]["uid"].as_str().expect("a created object")
    }

    fn merge(self, patch: Value) -> Self {
        let Value::Object(changes) = patch else {
            return patch;
        };
        let mut fields = match self {
            Value::Object(fields) => fields,
            _ => Default::default(),
        };
        for (key, change) in changes {
            if change.is_null() {
                fields.shift_remove(&key);
            } else {
                let field = fields.entry(key).or_insert(Value::Null);
                *field = field.take().merge(change);
            }
        }
        fields.into()
    }

    fn reference(self, reference: Value) -> Self {
        append_to_metadata(self, "ownerReferences", reference)
    }

    fn finalizer(self, finalizer: &str) -> Self {
        append_to_metadata(self, "finalizers", finalizer.into())
    }
}

fn append_to_metadata(mut object: Value, field: &str, item: Value) -> Value {
    match &mut object["metadata"][field] {
        Value::Array(items) => items.push(item),
        absent => *absent = json!([item]),
    }
    object
}

pub fn reference_to(owner: &Value) -> Value {
    json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"],
        "name": owner.name(), "uid": owner.uid(),
    })
}

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

/// An owner to refer to that was never created.
pub fn absent(api_version: &str, kind: &str, name: &str) -> Value {
    let uid = format!("00000000-0000-4000-8000-{:012x}", fastrand::u64(..1 << 48));
    object(api_version, kind, name).merge(json!({"metadata": {"uid": uid}}))
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name)
}

pub fn config_map(name: &str) -> Value {
    object("v1", "ConfigMap", name).merge(json!({"data": {"setting": "on"}}))
}

pub fn secret(name: &str) -> Value {
    object("v1", "Secret", name).merge(json!({"stringData": {"password": "not-a-real-one"}}))
}

pub fn claim(name: &str) -> Value {
    object("v1", "PersistentVolumeClaim", name).merge(json!({"spec": {
        "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}},
    }}))
}

fn pod_spec() -> Value {
    json!({"containers": [{"name": "main", "image": "example.com/app:1"}]})
}

fn workload_spec(name: &str) -> Value {
    let labels = json!({"app": name});
    json!({
        "replicas": 1,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod_spec()},
    })
}

/// It is on no node, so a deletion takes effect at once.
pub fn pod(name: &str, phase: &str) -> Value {
    object("v1", "Pod", name).merge(json!({"spec": pod_spec(), "status": {"phase": phase}}))
}

pub fn deployment(name: &str) -> Value {
    object("apps/v1", "Deployment", name).merge(json!({"spec": workload_spec(name)}))
}

pub fn replica_set(name: &str) -> Value {
    object("apps/v1", "ReplicaSet", name).merge(json!({"spec": workload_spec(name)}))
}

fn job_spec() -> Value {
    json!({"template": {"spec": pod_spec().merge(json!({"restartPolicy": "Never"}))}})
}

pub fn cron_job(name: &str) -> Value {
    let spec = json!({"schedule": "0 3 * * *", "jobTemplate": {"spec": job_spec()}});
    object("batch/v1", "CronJob", name).merge(json!({"spec": spec}))
}

/// `state` is `Complete`, `Failed` or `Running`; `at` is when it got there.
pub fn job(name: &str, state: &str, at: &str) -> Value {
    let conditions =
        |types: [&str; 2]| types.map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": at}));
    let status = match state {
        "Complete" => json!({
            "succeeded": 1, "completionTime": at,
            "conditions": conditions(["SuccessCriteriaMet", "Complete"]),
        }),
        "Failed" => json!({"failed": 1, "conditions": conditions(["FailureTarget", "Failed"])}),
        "Running" => json!({"active": 1}),
        other => panic!("a Job is never {other}"),
    };
    let status = status.merge(json!({"startTime": at}));
    object("batch/v1", "Job", name).merge(json!({"spec": job_spec(), "status": status}))
}

/// Truly Healthy when created. A later edit of its spec leaves the status stale.
pub fn rollout(name: &str) -> Value {
    object("argoproj.io/v1alpha1", "Rollout", name).merge(json!({
        "spec": workload_spec(name).merge(json!({"strategy": {"canary": {}}})),
        "status": {
            "phase": "Healthy", "observedGeneration": "1",
            "stableRS": "6d4f8b7c9", "currentPodHash": "6d4f8b7c9",
            "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
        },
    }))
}

/// `at` is when it finished or, if it is Pending or Running, when it started.
pub fn analysis_run(name: &str, phase: &str, at: &str) -> Value {
    let completed = (!matches!(phase, "Pending" | "Running")).then_some(at);
    let provider = json!({"prometheus": {"query": "error_ratio"}});
    object("argoproj.io/v1alpha1", "AnalysisRun", name).merge(json!({
        "spec": {"metrics": [{"name": "error-rate", "provider": provider}]},
        "status": {"phase": phase, "startedAt": at, "completedAt": completed},
    }))
}

/// An Experiment records no finish time, so it is as old as its creation.
pub fn experiment(name: &str, phase: &str) -> Value {
    let template = workload_spec(name).merge(json!({"name": "canary"}));
    object("argoproj.io/v1alpha1", "Experiment", name)
        .merge(json!({"spec": {"templates": [template]}, "status": {"phase": phase}}))
}

/// A namespaced CRD at version `v1` that accepts any fields. Its plural is the kind plus `s`.
pub fn crd(group: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let name = format!("{plural}.{group}");
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name).merge(json!({"spec": {
        "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
        "versions": [
            {"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}},
        ],
    }}))
}

/// Whether the Job controller is done with this Job. Since Kubernetes 1.31 another condition comes first.
pub fn has_ended(job: &Value) -> bool {
    let mut conditions = job["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Complete" || condition["type"] == "Failed")
}
