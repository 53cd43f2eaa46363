//! Objects of Flux, Argo CD, Helm, Argo Workflows and Tekton, as their controllers would leave them.

use serde_json::{Value, json};

use super::fixtures::{Fixture, ago, object};

pub const KUSTOMIZATION: &str = "Kustomization.kustomize.toolkit.fluxcd.io";
pub const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";

/// `at` is when it finished, if it has.
pub fn workflow(name: &str, phase: &str, at: &str) -> Value {
    let done = matches!(phase, "Succeeded" | "Failed" | "Error");
    let status = json!({"phase": phase, "finishedAt": done.then_some(at)});
    object("argoproj.io/v1alpha1", "Workflow", name)
        .merge(json!({"spec": {"entrypoint": "main"}, "status": status}))
        .label("workflows.argoproj.io/completed", &done.to_string())
}

/// `succeeded` is `True`, `False` or, while it runs, `Unknown`.
pub fn pipeline_run(name: &str, pipeline: &str, succeeded: &str, at: &str) -> Value {
    tekton_run("PipelineRun", name, succeeded, at)
        .merge(json!({"spec": {"pipelineRef": {"name": pipeline}}}))
        .label("tekton.dev/pipeline", pipeline)
}

pub fn task_run(name: &str, task: &str, succeeded: &str, at: &str) -> Value {
    tekton_run("TaskRun", name, succeeded, at)
        .merge(json!({"spec": {"taskRef": {"name": task}}, "status": {"podName": name}}))
        .label("tekton.dev/task", task)
}

fn tekton_run(kind: &str, name: &str, succeeded: &str, at: &str) -> Value {
    object("tekton.dev/v1", kind, name).merge(json!({"status": {
        "conditions": [{"type": "Succeeded", "status": succeeded, "lastTransitionTime": at}],
        "completionTime": (succeeded != "Unknown").then_some(at),
    }}))
}

/// Only the labels of a release record; its payload is not a release.
pub fn helm_record(release: &str, revision: u32, status: &str) -> Value {
    let name = format!("sh.helm.release.v1.{release}.v{revision}");
    object("v1", "Secret", &name)
        .merge(json!({"type": "helm.sh/release.v1", "data": {"release": "AAAA"}}))
        .label("owner", "helm")
        .label("name", release)
        .label("status", status)
        .label("version", &revision.to_string())
}

/// Ready, with pruning on and an empty inventory.
pub fn kustomization(name: &str) -> Value {
    let source = json!({"kind": "GitRepository", "name": "fleet"});
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name).merge(json!({
        "spec": {"interval": "10m", "prune": true, "sourceRef": source},
        "status": ready().merge(json!({"inventory": {"entries": []}})),
    }))
}

/// Ready, and without an inventory, as in all but the newest versions of Flux.
pub fn helm_release(name: &str) -> Value {
    let chart = json!({"kind": "OCIRepository", "name": name});
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name)
        .merge(json!({"spec": {"interval": "10m", "chartRef": chart}, "status": ready()}))
}

fn ready() -> Value {
    json!({"observedGeneration": 1, "conditions": [{
        "type": "Ready", "status": "True", "reason": "ReconciliationSucceeded",
        "message": "applied", "lastTransitionTime": ago(0), "observedGeneration": 1,
    }]})
}

pub fn application(name: &str) -> Value {
    object("argoproj.io/v1alpha1", "Application", name).merge(json!({
        "spec": {"project": "default", "destination": {"name": "in-cluster"}},
        "status": {"sync": {"status": "Synced"}},
    }))
}

/// How managers and their objects point at each other.
pub trait Managed {
    /// Marks the object as this Kustomization, HelmRelease or Application would. Both need their namespace.
    fn applied_by(self, manager: &Value) -> Value;
    /// Lists these objects in the manager's status.
    fn declaring(self, objects: &[&Value]) -> Value;
    fn prune_disabled(self) -> Value;
}

impl Managed for Value {
    fn applied_by(self, manager: &Value) -> Value {
        let home = namespace_of(manager);
        if manager.kind() == "Application" {
            let (app, group, kind) = (manager.name(), group_of(&self), self.kind());
            let place = format!("{}/{}", namespace_of(&self), self.name());
            let id = format!("{home}_{app}:{group}/{kind}:{place}");
            return self.annotation("argocd.argoproj.io/tracking-id", &id);
        }
        let group = group_of(manager);
        self.label(&format!("{group}/name"), manager.name()).label(&format!("{group}/namespace"), home)
    }

    fn declaring(self, objects: &[&Value]) -> Value {
        let is_application = self.kind() == "Application";
        let entry = |object: &&Value| {
            let (namespace, name) = (namespace_of(object), object.name());
            let (group, kind) = (group_of(object), object.kind());
            let version = object["apiVersion"].as_str().unwrap().rsplit('/').next();
            if is_application {
                json!({
                    "group": group, "version": version, "kind": kind,
                    "namespace": namespace, "name": name, "status": "Synced",
                })
            } else {
                json!({"id": format!("{namespace}_{name}_{group}_{kind}"), "v": version})
            }
        };
        let entries: Vec<_> = objects.iter().map(entry).collect();
        self.merge(if is_application {
            json!({"status": {"resources": entries}})
        } else {
            json!({"status": {"inventory": {"entries": entries}}})
        })
    }

    fn prune_disabled(self) -> Value {
        self.annotation(PRUNE, "disabled")
    }
}

pub fn namespace_of(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or_default()
}

pub fn group_of(object: &Value) -> &str {
    let api_version = object["apiVersion"].as_str().unwrap();
    api_version.split_once('/').map_or("", |(group, _)| group)
}
