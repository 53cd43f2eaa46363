//! Argo Rollouts: a Rollout owns AnalysisRuns and Experiments.

use super::{Ecosystem, Profile, RunSource, pod_spec};
use crate::model::{Facts, Limit, Object, Progress, Run, Standing, Target, time::Time};

const HINT: Option<&str> =
    Some("lower spec.analysis.successfulRunHistoryLimit and unsuccessfulRunHistoryLimit (5 each) on the Rollout");

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    profiles: &[
        Profile {
            read: read_rollout,
            settled: Some("is Healthy"),
            owns: &["ReplicaSet.apps", "AnalysisRun.argoproj.io", "Experiment.argoproj.io"],
            uses: &["ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount", "Deployment.apps"],
            ..Profile::of("Rollout.argoproj.io")
        },
        Profile {
            read: read_run,
            run: Some(RunSource::Status),
            owns: &["Job.batch"],
            uses: pod_spec::USES,
            hint: HINT,
            ..Profile::of("AnalysisRun.argoproj.io")
        },
        Profile {
            read: read_run,
            run: Some(RunSource::Status),
            owns: &["AnalysisRun.argoproj.io", "ReplicaSet.apps", "Service"],
            uses: pod_spec::USES,
            hint: HINT,
            ..Profile::of("Experiment.argoproj.io")
        },
    ],
    ..Ecosystem::PLAIN
};

fn read_run(object: &Object, facts: &mut Facts) -> Option<Time> {
    pod_spec::read(object, object.spec, facts);
    let [phase, completed] = object.status.fields(["phase", "completedAt"]);
    facts.run = Some(Run::new(match &*phase.text() {
        "Successful" => Progress::Succeeded,
        "Failed" | "Error" | "Inconclusive" => Progress::Failed,
        _ => Progress::Unfinished,
    }));
    completed.time()
}

fn read_rollout(object: &Object, facts: &mut Facts) -> Option<Time> {
    pod_spec::read(object, object.spec, facts);
    let [analysis, workload] = object.spec.fields(["analysis", "workloadRef"]);
    let [kind, name] = workload.fields(["kind", "name"]).map(|field| field.text());
    facts.uses.push(Target { group: None, ..Target::new("", &kind, object.namespace(), &name) });
    facts.limits = analysis
        .fields(["successfulRunHistoryLimit", "unsuccessfulRunHistoryLimit"])
        .map(|limit| limit.exists().then(|| Limit::parse(&limit.text())));
    let current = [
        "canary.currentStepAnalysisRunStatus.name",
        "canary.currentBackgroundAnalysisRunStatus.name",
        "canary.currentExperiment",
        "blueGreen.prePromotionAnalysisRunStatus.name",
        "blueGreen.postPromotionAnalysisRunStatus.name",
    ];
    let current = current
        .iter()
        .map(|path| object.status.at(path).text())
        .filter(|name| !name.is_empty())
        .map(Into::into)
        .collect();
    facts.standing = Some(Standing { unsettled: unhealthy(object), current });
    None
}

/// The stored phase can be stale, so everything that the controller derives it from must agree.
fn unhealthy(rollout: &Object) -> Option<&'static str> {
    let [phase, observed, workload_observed, stable, current, abort, controller_pause, pauses] =
        rollout.status.fields([
            "phase",
            "observedGeneration",
            "workloadObservedGeneration",
            "stableRS",
            "currentPodHash",
            "abort",
            "controllerPause",
            "pauseConditions",
        ]);
    let [paused, workload] = rollout.spec.fields(["paused", "workloadRef"]);
    let agree = |text: &str, number: Option<i64>| number.is_some() && text.parse().ok() == number;
    let workload_generation =
        rollout.annotation("rollout.argoproj.io/workload-generation").and_then(|text| text.parse().ok());
    let checks = [
        (phase.text() == "Degraded", "is Degraded"),
        (phase.text() == "Paused", "is Paused"),
        (phase.text() == "Progressing", "is Progressing"),
        (phase.text() != "Healthy", "is not Healthy"),
        (
            !agree(&observed.text(), rollout.metadata.generation),
            "has a generation that its controller has not observed",
        ),
        (
            workload.exists() && !agree(&workload_observed.text(), workload_generation),
            "has a workload generation that its controller has not observed",
        ),
        (abort.is_true(), "is aborted"),
        (paused.is_true() || controller_pause.is_true() || pauses.items().next().is_some(), "is paused"),
        (stable.text().is_empty() || stable.text() != current.text(), "has not made its current pods stable"),
    ];
    checks.into_iter().find_map(|(failed, why)| failed.then_some(why))
}
