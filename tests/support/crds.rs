//! Installs an ecosystem's CRDs: upstream's where they lie beside the project, else `tests/crds`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::api::Api;
use super::cluster::Cluster;
use super::fixtures::{Fixture, object};
use super::process::{project_path, wait_until};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ecosystem {
    ArgoCd,
    ClusterApi,
    Flux,
    Rollouts,
    Smith,
    Tekton,
    Workflows,
}

impl Ecosystem {
    pub const ALL: &[Self] =
        &[Self::ArgoCd, Self::ClusterApi, Self::Flux, Self::Rollouts, Self::Smith, Self::Tekton, Self::Workflows];

    /// `GLEANER_CRDS` names another folder of upstream CRDs; one that does not exist forces ours.
    fn manifests(self) -> PathBuf {
        let name = match self {
            Self::ArgoCd => "argo-cd",
            Self::ClusterApi => "cluster-api",
            Self::Flux => "flux",
            Self::Rollouts => "argo-rollouts",
            Self::Smith => "smith",
            Self::Tekton => "tekton",
            Self::Workflows => "argo-workflows",
        };
        let upstream =
            std::env::var_os("GLEANER_CRDS").map_or_else(|| project_path("../shared/crds"), PathBuf::from).join(name);
        // Smith's is written for apiextensions.k8s.io/v1beta1, which no supported server has.
        if upstream.is_dir() && self != Self::Smith {
            upstream
        } else {
            project_path(&format!("tests/crds/{name}.yaml"))
        }
    }
}

pub(super) fn install(cluster: &Cluster, ecosystem: Ecosystem) {
    let path = ecosystem.manifests();
    let path = path.to_str().unwrap();
    let created = cluster.kubectl(&["create", "--validate=false", "-o=name", "-f", path]);
    std::thread::scope(|scope| {
        for line in created.lines() {
            let (_, name) = line.split_once('/').unwrap();
            let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name);
            // No ecosystem's conversion webhook runs here.
            let conversion = json!({"strategy": "None", "webhook": null});
            let patch = json!({"spec": {"conversion": conversion}});
            scope.spawn(move || {
                let crd = match ecosystem {
                    Ecosystem::Tekton => cluster.patch(&crd, patch),
                    _ => cluster.get(&crd).unwrap(),
                };
                await_served(cluster, &crd);
            });
        }
    });
}

/// Waits until the CRD's stored version is in discovery and can be listed.
pub fn await_served(api: &Api, crd: &Value) {
    let spec = &crd["spec"];
    let versions = spec["versions"].as_array().unwrap();
    let stored = versions.iter().find(|v| v["storage"] == true).unwrap();
    let [group, version, kind] =
        [&spec["group"], &stored["name"], &spec["names"]["kind"]].map(|field| field.as_str().unwrap());
    let path = api.collection_path(&object(&format!("{group}/{version}"), kind, ""));
    wait_until(&format!("{} can be listed", crd.name()), || {
        matches!(api.try_request("GET", &path, None), Ok((200, _)))
    });
}
