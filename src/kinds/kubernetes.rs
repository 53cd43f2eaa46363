//! Kubernetes' own kinds.

use serde_json::{Value, json};

use super::{Ecosystem, Precious, Profile, RunSource, pod_spec};
use crate::model::{Facts, Kind, Limit, Object, Progress, Run, Standing, Target, time::Time};

pub const SYSTEM_NAMESPACES: [&str; 3] = ["kube-system", "kube-public", "kube-node-lease"];

const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";

const fn workload(kind: &'static str, owns: &'static [&'static str]) -> Profile {
    Profile { read: read_workload, owns, uses: pod_spec::USES, settled: Some("does not need it"), ..Profile::of(kind) }
}

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    profiles: &[
        Profile {
            read: read_pod,
            run: Some(RunSource::Status),
            long_running: true,
            uses: pod_spec::USES,
            hint: Some(
                "kube-controller-manager's --terminated-pod-gc-threshold (12500 by default) bounds finished Pods",
            ),
            revive: Some(revive_pod),
            ..Profile::of("Pod")
        },
        Profile {
            read: read_job,
            run: Some(RunSource::Status),
            owns: &["Pod"],
            uses: pod_spec::USES,
            hint: Some("set spec.ttlSecondsAfterFinished on the Job, or the history limits on its CronJob"),
            revive: Some(revive_job),
            ..Profile::of("Job.batch")
        },
        Profile { read: read_cron_job, ..workload("CronJob.batch", &["Job.batch"]) },
        Profile { read: read_stateful_set, ..workload("StatefulSet.apps", &["Pod", "PersistentVolumeClaim"]) },
        workload("Deployment.apps", &["ReplicaSet.apps"]),
        workload("ReplicaSet.apps", &["Pod"]),
        workload("DaemonSet.apps", &["Pod"]),
        workload("ReplicationController", &["Pod"]),
        Profile { read: read_top_level, uses: pod_spec::USES, ..Profile::of("PodTemplate") },
        Profile { read: read_service_account, uses: &["Secret"], ..Profile::of("ServiceAccount") },
        Profile { read: read_top_level, uses: &["Secret"], ..Profile::of("Ingress.networking.k8s.io") },
        Profile {
            read: read_gateway,
            uses: &["Secret"],
            uses_other_namespaces: true,
            ..Profile::of("Gateway.gateway.networking.k8s.io")
        },
        Profile {
            read: read_service,
            uses: &["Endpoints"],
            owns: &["EndpointSlice.discovery.k8s.io"],
            ..Profile::of("Service")
        },
        Profile { mirrors_labels: true, ..Profile::of("Endpoints") },
        Profile {
            read: read_claim,
            uses: &["PersistentVolume"],
            precious: Some(Precious::Volume),
            ..Profile::of("PersistentVolumeClaim")
        },
        Profile {
            read: read_top_level,
            uses: &["Secret"],
            precious: Some(Precious::Volume),
            ..Profile::of("PersistentVolume")
        },
        Profile { precious: Some(Precious::Always), ..Profile::of("Node") },
        Profile { precious: Some(Precious::Always), container: true, ..Profile::of("Namespace") },
        Profile {
            read: read_definition,
            precious: Some(Precious::Always),
            container: true,
            ..Profile::of("CustomResourceDefinition.apiextensions.k8s.io")
        },
        Profile { diary: true, ..Profile::of("Event") },
        Profile { diary: true, ..Profile::of("Event.events.k8s.io") },
    ],
    read_metadata,
    ..Ecosystem::PLAIN
};

/// Finalizers that Kubernetes itself clears without destroying anything outside the cluster.
pub fn is_own_finalizer(name: &str) -> bool {
    [
        "orphan",
        "foregroundDeletion",
        JOB_TRACKING,
        "kubernetes.io/pvc-protection",
        "kubernetes.io/pv-protection",
        "customresourcecleanup.apiextensions.k8s.io",
    ]
    .contains(&name)
}

/// Common kinds and kubectl's short names for them, for when there is no cluster to ask.
pub fn built_in_spellings() -> &'static [(&'static str, &'static str)] {
    &[
        ("ConfigMap", "cm"),
        ("Endpoints", "ep"),
        ("Event", "ev"),
        ("LimitRange", "limits"),
        ("Namespace", "ns"),
        ("Node", "no"),
        ("PersistentVolume", "pv"),
        ("PersistentVolumeClaim", "pvc"),
        ("Pod", "po"),
        ("PodTemplate", "podtemplate"),
        ("ReplicationController", "rc"),
        ("ResourceQuota", "quota"),
        ("Secret", "secret"),
        ("Service", "svc"),
        ("ServiceAccount", "sa"),
        ("ControllerRevision.apps", "controllerrevision"),
        ("DaemonSet.apps", "ds"),
        ("Deployment.apps", "deploy"),
        ("ReplicaSet.apps", "rs"),
        ("StatefulSet.apps", "sts"),
        ("CronJob.batch", "cj"),
        ("CustomResourceDefinition.apiextensions.k8s.io", "crd"),
        ("EndpointSlice.discovery.k8s.io", "endpointslice"),
        ("HorizontalPodAutoscaler.autoscaling", "hpa"),
        ("Ingress.networking.k8s.io", "ing"),
        ("NetworkPolicy.networking.k8s.io", "netpol"),
        ("PodDisruptionBudget.policy", "pdb"),
        ("AnalysisRun.argoproj.io", "ar"),
        ("Experiment.argoproj.io", "exp"),
        ("Rollout.argoproj.io", "ro"),
        ("Workflow.argoproj.io", "wf"),
    ]
}

fn read_metadata(object: &Object, facts: &mut Facts) {
    if object.kind.group().is_empty() {
        facts.pinned = facts.pinned.or(match (object.kind.name(), object.name()) {
            ("ConfigMap", "kube-root-ca.crt") | ("ServiceAccount", "default") => Some("Kubernetes would make it again"),
            ("Namespace", "default") => Some("Kubernetes does not allow deleting it"),
            _ => None,
        });
    }
    // Entries are `group/namespaces/NAMESPACE/Kind/name` or `group/Kind/name`.
    for entry in object.annotation("config.kubernetes.io/depends-on").unwrap_or_default().split(',') {
        match entry.trim().split('/').collect::<Vec<_>>()[..] {
            [group, "namespaces", namespace, kind, name] => facts.uses.push(Target::new(group, kind, namespace, name)),
            [group, kind, name] => facts.uses.push(Target::new(group, kind, object.namespace(), name)),
            _ => {}
        }
    }
}

fn read_top_level(object: &Object, facts: &mut Facts) -> Option<Time> {
    for part in [object.spec, object.whole.at("template")] {
        pod_spec::read(object, part, facts);
    }
    None
}

fn read_workload(object: &Object, facts: &mut Facts) -> Option<Time> {
    pod_spec::read(object, object.spec, facts);
    facts.standing = Some(Standing::default());
    None
}

fn read_stateful_set(object: &Object, facts: &mut Facts) -> Option<Time> {
    // Its claims are attached again by name when it scales up.
    for template in object.spec.at("volumeClaimTemplates").items() {
        let stem = format!("{}-{}-", template.at("metadata.name").text(), object.name());
        facts.uses.push(Target::new("", "PersistentVolumeClaim", object.namespace(), &stem));
    }
    read_workload(object, facts)
}

fn read_cron_job(object: &Object, facts: &mut Facts) -> Option<Time> {
    pod_spec::read(object, object.spec, facts);
    let current = object.status.at("active").items().map(|job| job.at("name").text().into()).collect();
    facts.standing = Some(Standing { unsettled: None, current });
    // The server fills in 3 and 1, so only a higher limit shows that the team chose it.
    let limits = object.spec.fields(["successfulJobsHistoryLimit", "failedJobsHistoryLimit"]);
    facts.limits = [(limits[0], 3), (limits[1], 1)]
        .map(|(limit, default)| limit.text().parse().ok().filter(|count| *count > default).map(Limit::Count));
    None
}

fn read_job(object: &Object, facts: &mut Facts) -> Option<Time> {
    pod_spec::read(object, object.spec, facts);
    let [conditions, completed] = object.status.fields(["conditions", "completionTime"]);
    let ended = [("Failed", Progress::Failed), ("Complete", Progress::Succeeded)]
        .into_iter()
        .map(|(name, progress)| (conditions.condition(name), progress))
        .find(|(condition, _)| condition.at("status").text() == "True");
    facts.run = Some(Run::new(ended.map_or(Progress::Unfinished, |(_, progress)| progress)));
    // A failed Job has no completion time.
    completed.time().or(ended?.0.at("lastTransitionTime").time())
}

fn read_pod(object: &Object, facts: &mut Facts) -> Option<Time> {
    pod_spec::read(object, object.spec, facts);
    if object.spec.raw().is_some_and(|spec| spec.contains("\"ephemeral\"")) {
        for volume in object.spec.at("volumes").items().filter(|volume| volume.at("ephemeral").exists()) {
            let claim = format!("{}-{}", object.name(), volume.at("name").text());
            facts.uses.push(Target::new("", "PersistentVolumeClaim", object.namespace(), &claim));
        }
    }
    let [phase, conditions, containers, init] =
        object.status.fields(["phase", "conditions", "containerStatuses", "initContainerStatuses"]);
    let progress = match &*phase.text() {
        "Succeeded" => Progress::Succeeded,
        "Failed" => Progress::Failed,
        _ => Progress::Unfinished,
    };
    facts.run = Some(Run::new(progress));
    if progress == Progress::Unfinished {
        return None;
    }
    // An evicted Pod may record its end only in its conditions.
    let ends = containers.items().chain(init.items()).map(|status| status.at("state.terminated.finishedAt"));
    ends.chain(conditions.items().map(|condition| condition.at("lastTransitionTime")))
        .filter_map(|end| end.time())
        .max()
}

fn read_service_account(object: &Object, facts: &mut Facts) -> Option<Time> {
    for secret in object.whole.fields(["secrets", "imagePullSecrets"]).into_iter().flat_map(|list| list.items()) {
        facts.uses.push(Target::new("", "Secret", object.namespace(), &secret.at("name").text()));
    }
    None
}

fn read_service(object: &Object, facts: &mut Facts) -> Option<Time> {
    facts.uses.push(Target::new("", "Endpoints", object.namespace(), object.name()));
    None
}

fn read_gateway(object: &Object, facts: &mut Facts) -> Option<Time> {
    for reference in object.spec.at("listeners").items().flat_map(|listener| listener.at("tls.certificateRefs").items())
    {
        let [namespace, name] = reference.fields(["namespace", "name"]).map(|field| field.text());
        let namespace = if namespace.is_empty() { object.namespace() } else { &namespace };
        facts.uses.push(Target::new("", "Secret", namespace, &name));
    }
    None
}

fn read_claim(object: &Object, facts: &mut Facts) -> Option<Time> {
    facts.uses.push(Target::new("", "PersistentVolume", "", &object.spec.at("volumeName").text()));
    None
}

fn read_definition(object: &Object, facts: &mut Facts) -> Option<Time> {
    let [group, names] = object.spec.fields(["group", "names"]);
    // Of two definitions that ask for one kind, the server accepts that name for only one.
    let accepted = object.status.at("acceptedNames");
    let kind = if accepted.exists() { accepted } else { names }.at("kind").text();
    facts.defines = (!kind.is_empty()).then(|| Kind::new(&group.text(), &kind));
    None
}

fn revive_job(job: &mut Value) {
    job["spec"]["suspend"] = true.into();
    // The generated selector holds the old uid, and its Pods still carry it.
    job["spec"]["manualSelector"] = true.into();
    if let Some(spec) = job["spec"].as_object_mut() {
        spec.remove("ttlSecondsAfterFinished");
    }
    // A CronJob trims the Jobs that it controls, and leaves those that it merely owns.
    for owner in job.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut).into_iter().flatten() {
        if owner["kind"] == "CronJob" {
            owner["controller"] = false.into();
        }
    }
}

fn revive_pod(pod: &mut Value) {
    if let Some(spec) = pod["spec"].as_object_mut() {
        spec.remove("nodeName");
        spec.remove("ephemeralContainers");
    }
    if matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed")) {
        pod["spec"]["schedulingGates"] = json!([{"name": "gleaner/restored"}]);
    }
    if let Some(finalizers) = pod.pointer_mut("/metadata/finalizers").and_then(Value::as_array_mut) {
        finalizers.retain(|name| name != JOB_TRACKING);
    }
}
