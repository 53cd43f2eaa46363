//! Short ways to state a policy, a snapshot, and the parts of a cluster that no kubelet provides.

use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::cluster::Options;
use super::crds::Ecosystem;
use super::fixtures::{Fixture, absent, ago, claim};
use super::policies::one_rule;
use super::process::project_path;
use super::runner::Gleaner;
use super::sandbox::Sandbox;

/// A finalizer that no controller removes.
pub const HOLD: &str = "example.com/hold";

/// A rule that nominates every object of these kinds.
pub fn expire_all(kinds: &str) -> String {
    one_rule(&format!("kinds: [{kinds}], expired: {{after: 0s}}"))
}

pub fn preset_text(name: &str) -> String {
    fs::read_to_string(project_path(&format!("config/presets/{name}.yaml"))).unwrap()
}

/// The same policy without its waits, since a real object's creation time cannot be set.
pub fn impatient(policy: &str) -> String {
    let mut policy: Value = serde_saphyr::from_str(policy).unwrap();
    for rule in policy["rules"].as_array_mut().unwrap() {
        rule["grace"] = "0s".into();
        for kind in ["history", "orphaned", "unused"] {
            if let Some(settings) = rule.get_mut(kind) {
                settings["minAge"] = "0s".into();
            }
        }
    }
    policy.to_string()
}

/// The object as a server would return it, made so many seconds ago, by default in `shop`.
pub fn stored(object: Value, age: i64) -> Value {
    let clusterwide = ["Namespace", "PersistentVolume"].contains(&object.kind());
    let metadata = json!({
        "uid": absent("v1", "", "").uid(), "resourceVersion": "1", "generation": 1,
        "creationTimestamp": ago(age), "namespace": (!clusterwide).then_some("shop"),
    });
    Value::Null.merge(json!({"metadata": metadata})).merge(object)
}

/// `plan -o json` from a snapshot of these [`stored`] objects.
pub fn plan_snapshot(objects: &[Value], policy: &str) -> Gleaner {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    Gleaner::new(&["plan", "--from", "-", "-o", "json"]).policy(policy).stdin(list.to_string())
}

/// A Pod, or a workload's template, with these fields added to its Pod spec.
pub fn with_pod_spec(object: Value, fields: Value) -> Value {
    let template = json!({"template": {"spec": fields}});
    let spec = match object.kind() {
        "Pod" => fields,
        "CronJob" => json!({"jobTemplate": {"spec": template}}),
        _ => template,
    };
    object.merge(json!({"spec": spec}))
}

pub fn mounting(object: Value, config_map: &str) -> Value {
    let volume = json!({"name": "settings", "configMap": {"name": config_map}});
    with_pod_spec(object, json!({"volumes": [volume]}))
}

impl Sandbox {
    /// On a second shared control plane, where the real controller manager runs.
    pub fn with_controller_manager() -> Self {
        static FIRST: LazyLock<Sandbox> = LazyLock::new(|| {
            let controllers = ["garbagecollector", "namespace", "job", "replicaset"];
            let ecosystems = [Ecosystem::ClusterApi, Ecosystem::Smith];
            Sandbox::private_with(Options::with_controllers(&controllers), &ecosystems)
        });
        FIRST.neighbour()
    }

    /// `plan -o json` in this namespace, under a shipped preset.
    pub fn plan_preset(&self, name: &str) -> Gleaner {
        self.scoped(&["plan", "-o", "json", "--preset", name])
    }

    /// `run --yes -o json` in this namespace, under a shipped preset.
    pub fn run_preset(&self, name: &str) -> Gleaner {
        self.scoped(&["run", "--yes", "-o", "json", "--preset", name])
    }

    /// As `run`, but with its state elsewhere, so that it can delete this namespace.
    pub fn run_outliving_namespace(&self, policy: &str) -> Gleaner {
        let scope = ["-n", &self.namespace, "--state-namespace", "default"];
        self.gleaner(&["run", "--yes", "-o", "json"]).args(&scope).policy(policy)
    }

    /// Removes the object's finalizers, as their controllers would.
    pub fn release(&self, object: &Value) -> Value {
        self.patch(object, json!({"metadata": {"finalizers": null}}))
    }

    /// A claim without the finalizer that only the controller manager would remove.
    pub fn create_claim(&self, name: &str) -> Value {
        self.release(&self.create(claim(name)))
    }

    pub fn is_terminating(&self, object: &Value) -> bool {
        let found = self.get(object);
        found.is_some_and(|found| found["metadata"]["deletionTimestamp"].is_string())
    }

    /// It exists, and nobody has asked for its deletion.
    pub fn is_untouched(&self, object: &Value) -> bool {
        self.exists(object) && !self.is_terminating(object)
    }

    /// The names in gleaner's DELETEs, in order of arrival.
    pub fn deletion_order(&self) -> Vec<String> {
        self.deletions().into_iter().map(|sent| sent.name).collect()
    }

    /// Installs or upgrades a release of a ConfigMap and a claim, with the real helm.
    pub fn helm_upgrade(&self, release: &str) {
        let chart = project_path("tests/chart");
        let chart = chart.to_str().unwrap();
        let flags = ["--install", "--history-max=0", "-n", &self.namespace];
        self.helm(&[&["upgrade", release, chart], &flags[..]].concat());
    }
}
