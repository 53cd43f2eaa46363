//! Tekton Pipelines.

use super::{Ecosystem, Profile, RunSource, pod_spec};
use crate::model::{Facts, Object, Progress, Run, time::Time};

const fn run(kind: &'static str, owns: &'static [&'static str]) -> Profile {
    Profile {
        read: read_run,
        run: Some(RunSource::Status),
        owns,
        uses: pod_spec::USES,
        hint: Some("turn on the pruner in the Tekton operator's TektonConfig"),
        ..Profile::of(kind)
    }
}

// A run's status is dropped when it is created, so it comes back cancelled: the controller then starts nothing.
pub static ECOSYSTEM: Ecosystem = Ecosystem {
    profiles: &[
        Profile {
            revive: Some(|run| run["spec"]["status"] = "Cancelled".into()),
            ..run("PipelineRun.tekton.dev", &["TaskRun.tekton.dev", "PersistentVolumeClaim"])
        },
        Profile {
            revive: Some(|run| run["spec"]["status"] = "TaskRunCancelled".into()),
            ..run("TaskRun.tekton.dev", &["Pod", "PersistentVolumeClaim"])
        },
    ],
    ..Ecosystem::PLAIN
};

fn read_run(object: &Object, facts: &mut Facts) -> Option<Time> {
    // The task or pipeline that it refers to is copied into its status.
    for part in object.status.fields(["taskSpec", "pipelineSpec"]).into_iter().chain([object.spec]) {
        pod_spec::read(object, part, facts);
    }
    let [conditions, completed] = object.status.fields(["conditions", "completionTime"]);
    let condition = conditions.condition("Succeeded");
    let unstored = object.annotation("results.tekton.dev/stored") == Some("false");
    facts.pinned = unstored.then_some("Tekton Results has yet to store it");
    let progress = match &*condition.at("status").text() {
        _ if unstored => Progress::Unfinished,
        "True" => Progress::Succeeded,
        "False" => Progress::Failed,
        _ => Progress::Unfinished,
    };
    let noun = if object.kind.name() == "PipelineRun" { "pipeline" } else { "task" };
    let series = object.label(&format!("tekton.dev/{noun}")).map(|name| format!("{noun} {name}")).unwrap_or_default();
    facts.run = Some(Run { series: series.into(), ..Run::new(progress) });
    completed.time().or(condition.at("lastTransitionTime").time())
}
