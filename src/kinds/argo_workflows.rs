//! Argo Workflows.

use super::{Ecosystem, Profile, RunSource, pod_spec};
use crate::model::{Facts, Limit, Object, Progress, Run, Standing, time::Time};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    profiles: &[
        Profile {
            read: read_workflow,
            run: Some(RunSource::Status),
            owns: &["Pod", "PersistentVolumeClaim"],
            uses: pod_spec::USES,
            hint: Some("set spec.ttlStrategy on the Workflow, or in the controller's workflowDefaults"),
            revive: Some(|workflow| {
                if let Some(spec) = workflow["spec"].as_object_mut() {
                    spec.insert("ttlStrategy".into(), serde_json::json!({}));
                }
            }),
            ..Profile::of("Workflow.argoproj.io")
        },
        Profile {
            read: read_cron_workflow,
            settled: Some("does not need it"),
            owns: &["Workflow.argoproj.io"],
            uses: pod_spec::USES,
            ..Profile::of("CronWorkflow.argoproj.io")
        },
    ],
    ..Ecosystem::PLAIN
};

fn read_workflow(object: &Object, facts: &mut Facts) -> Option<Time> {
    // What it takes from a template is copied into its status.
    for part in object.status.fields(["storedWorkflowTemplateSpec", "storedTemplates"]).into_iter().chain([object.spec])
    {
        pod_spec::read(object, part, facts);
    }
    let label = |name: &str| object.label(&format!("workflows.argoproj.io/{name}"));
    let [phase, finished] = object.status.fields(["phase", "finishedAt"]);
    facts.pinned = (label("workflow-archiving-status") == Some("Pending")).then_some("it waits to be archived");
    let progress = match &*phase.text() {
        // The controller is not done with it, whatever the phase says.
        _ if label("completed") == Some("false") || facts.pinned.is_some() => Progress::Unfinished,
        "Succeeded" => Progress::Succeeded,
        "Failed" | "Error" => Progress::Failed,
        _ => Progress::Unfinished,
    };
    let labelled = ["cron-workflow", "workflow-template", "cluster-workflow-template"]
        .into_iter()
        .find_map(|key| Some(format!("{key} {}", label(key)?)));
    let referred = || {
        let [name, cluster_scope] = object.spec.at("workflowTemplateRef").fields(["name", "clusterScope"]);
        let scope = if cluster_scope.is_true() { "cluster-" } else { "" };
        name.exists().then(|| format!("{scope}workflow-template {}", name.text()))
    };
    facts.run = Some(Run { series: labelled.or_else(referred).unwrap_or_default().into(), ..Run::new(progress) });
    finished.time()
}

fn read_cron_workflow(object: &Object, facts: &mut Facts) -> Option<Time> {
    pod_spec::read(object, object.spec, facts);
    let current = object.status.at("active").items().map(|workflow| workflow.at("name").text().into()).collect();
    facts.standing = Some(Standing { unsettled: None, current });
    facts.limits = object
        .spec
        .fields(["successfulJobsHistoryLimit", "failedJobsHistoryLimit"])
        .map(|limit| limit.exists().then(|| Limit::parse(&limit.text())));
    None
}
