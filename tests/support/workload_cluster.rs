//! A Cluster API cluster's objects, and a stand-in for the controllers that take them apart.

use serde_json::{Value, json};

use super::ecosystems::{Managed, group_of};
use super::fixtures::{Fixture, object, secret};
use super::process::wait_until;
use super::runner::{Gleaner, Output};
use super::sandbox::Sandbox;

pub const CLUSTER: &str = "Cluster.cluster.x-k8s.io";
pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub const CLUSTER_FINALIZER: &str = "cluster.cluster.x-k8s.io";
pub const MACHINE_TEMPLATE: &str = "DockerMachineTemplate.infrastructure.cluster.x-k8s.io";
const FINALIZER: &str = "cluster.x-k8s.io/teardown";

/// The cluster `dev`. All its Cluster API objects but the Cluster have Flux's prune mark.
pub struct WorkloadCluster {
    pub cluster: Value,
    pub machine_deployment: Value,
    pub machine_set: Value,
    pub machine: Value,
    pub control_plane: Value,
    pub infrastructure: Value,
    pub machine_template: Value,
    pub bootstrap_template: Value,
    /// Supplied by the user, so it has no owner. The teardown cannot go on without it.
    pub credentials: Value,
}

impl WorkloadCluster {
    pub fn create(lab: &Sandbox) -> Self {
        let infrastructure = capi("infrastructure.", "DockerCluster", "dev-infrastructure");
        let control_plane = capi("controlplane.", "KubeadmControlPlane", "dev-control-plane");
        let spec = json!({
            "infrastructureRef": reference(&infrastructure),
            "controlPlaneRef": reference(&control_plane),
        });
        let cluster = capi("", "Cluster", "dev").merge(json!({"spec": spec}));
        let cluster = lab.create(cluster.label("env", "dev").finalizer(CLUSTER_FINALIZER));

        let part = |object: Value| lab.create(object.label(CLUSTER_NAME, "dev").prune_disabled());
        let held = |object: Value| part(object.finalizer(FINALIZER));
        let machine_template = part(machine_template("dev-machines").owned_by(&cluster));
        let bootstrap = capi("bootstrap.", "KubeadmConfigTemplate", "dev-bootstrap")
            .merge(json!({"spec": {"template": {"spec": {"format": "cloud-config"}}}}));
        let bootstrap_template = part(bootstrap.owned_by(&cluster));

        let machines = json!({"spec": {"infrastructureRef": reference(&machine_template)}});
        let control_plane = control_plane.merge(json!({"spec": {"version": "v1.34.0", "machineTemplate": machines}}));
        let workers = |kind, name| {
            let bootstrap = json!({
                "dataSecretName": null, "configRef": reference(&bootstrap_template),
            });
            machine_group(kind, name, &machine_template)
                .merge(json!({"spec": {"template": {"spec": {"bootstrap": bootstrap}}}}))
        };
        let deployment = held(workers("MachineDeployment", "dev-workers").owned_by(&cluster));
        let machine_set = held(workers("MachineSet", "dev-workers-1").controlled_by(&deployment));
        let host = capi("infrastructure.", "DockerMachine", "dev-host");
        let machine = capi("", "Machine", "dev-worker").merge(json!({"spec": machine_spec(&host)}));
        let credentials = secret("dev-ca").label(CLUSTER_NAME, "dev");
        Self {
            machine: held(machine.controlled_by(&machine_set)),
            control_plane: held(control_plane.controlled_by(&cluster)),
            infrastructure: held(infrastructure.controlled_by(&cluster)),
            credentials: lab.create(credentials.label("env", "dev")),
            machine_deployment: deployment,
            machine_set,
            machine_template,
            bootstrap_template,
            cluster,
        }
    }

    /// What Cluster API's own controllers delete, in the order in which it vanishes.
    pub fn parts(&self) -> [&Value; 5] {
        [&self.machine, &self.machine_set, &self.machine_deployment, &self.control_plane, &self.infrastructure]
    }

    /// What must outlast the teardown.
    pub fn supplies(&self) -> [&Value; 3] {
        [&self.machine_template, &self.bootstrap_template, &self.credentials]
    }

    pub fn objects(&self) -> Vec<&Value> {
        [&self.parts()[..], &[&self.cluster], &self.supplies()].concat()
    }

    /// One step of the teardown: delete the next part or let it go, and the Cluster last.
    pub fn reconcile(&self, lab: &Sandbox) {
        if !lab.is_terminating(&self.cluster) {
            return;
        }
        assert!(lab.exists(&self.credentials), "the credentials went first");
        match self.parts().into_iter().find(|part| lab.exists(part)) {
            Some(part) if lab.is_terminating(part) => drop(lab.release(part)),
            Some(part) => lab.delete(part),
            None => drop(lab.release(&self.cluster)),
        }
    }

    /// Runs gleaner while the stand-in controllers work.
    pub fn reconcile_during(&self, lab: &Sandbox, gleaner: Gleaner) -> Output {
        let mut running = gleaner.spawn();
        wait_until("gleaner exits", || {
            self.reconcile(lab);
            !running.is_running()
        });
        running.wait()
    }
}

/// `prefix` is what stands before `cluster.x-k8s.io` in the group.
pub fn capi(prefix: &str, kind: &str, name: &str) -> Value {
    object(&format!("{prefix}cluster.x-k8s.io/v1beta2"), kind, name)
}

/// As v1beta2 writes it.
pub fn reference(target: &Value) -> Value {
    json!({"apiGroup": group_of(target), "kind": target.kind(), "name": target.name()})
}

pub fn machine_template(name: &str) -> Value {
    capi("infrastructure.", "DockerMachineTemplate", name)
        .merge(json!({"spec": {"template": {"spec": {"customImage": "example.com/node:1"}}}}))
}

/// A MachineDeployment or MachineSet of the cluster `dev`.
pub fn machine_group(kind: &str, name: &str, template: &Value) -> Value {
    capi("", kind, name).merge(json!({"spec": {
        "clusterName": "dev",
        "selector": {"matchLabels": {CLUSTER_NAME: "dev"}},
        "template": {"spec": machine_spec(template)},
    }}))
}

fn machine_spec(infrastructure: &Value) -> Value {
    json!({
        "clusterName": "dev",
        "bootstrap": {"dataSecretName": "join"},
        "infrastructureRef": reference(infrastructure),
    })
}
