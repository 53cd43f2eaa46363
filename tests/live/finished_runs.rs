//! `history` for Jobs, Pods, Argo Workflows and Tekton runs.

use crate::support::ecosystems::*;
use crate::support::scenario::*;
use crate::support::*;

/// Waits for the real controller to make this many Pods for `owner`.
fn pods_of(lab: &Sandbox, owner: &Value, count: usize) -> Vec<Value> {
    let mut pods = Vec::new();
    wait_until(&format!("{} has {count} Pods", owner.name()), || {
        pods = lab.list(&lab.place(pod("", "")));
        pods.retain(|pod| pod["metadata"]["ownerReferences"][0]["uid"] == owner.uid());
        pods.len() == count
    });
    pods
}

/// Has the real controller run a Job whose one Pod ends in this phase, and returns both.
fn run_job(lab: &Sandbox, name: &str, phase: &str) -> (Value, Value) {
    let fresh = json!({"spec": {"backoffLimit": 0}, "status": null});
    let job = lab.create(job(name, "Running", "").merge(fresh).label("task", "nightly"));
    let pod = pods_of(lab, &job, 1).remove(0);
    lab.patch_status(&pod, json!({"phase": phase}));
    wait_until("the Job has finished", || has_ended(&lab.get(&job).unwrap()));
    (job, pod)
}

fn evicted(at: &str) -> Value {
    json!({"phase": "Failed", "reason": "Evicted", "conditions": [
        {"type": "Ready", "status": "False", "reason": "PodFailed", "lastTransitionTime": at},
    ]})
}

#[test]
fn a_finished_job_takes_its_pod_with_it() {
    let lab = Sandbox::with_controller_manager();
    let (job, pod) = run_job(&lab, "migrate", "Succeeded");
    let policy = one_rule("kinds: [Job.batch], history: {keepSuccessful: 0, minAge: 0s, groupBy: [task]}");

    let out = lab.run(&policy).success();

    assert_eq!(out.verdict("Job", "migrate"), "delete");
    assert_eq!(out.verdict("Pod", pod.name()), "cascade");
    assert!(!lab.exists(&job) && !lab.exists(&pod), "{out}");
}

#[test]
fn evicted_pods_go_but_a_running_pod_and_a_kept_jobs_pod_stay() {
    let lab = Sandbox::with_controller_manager();
    let (_, jobs_pod) = run_job(&lab, "migrate", "Failed");
    let web = lab.create(replica_set("web").merge(json!({"spec": {"replicas": 3}})));
    let victims = pods_of(&lab, &web, 3);
    for victim in &victims {
        lab.patch_status(victim, evicted(&ago(3 * DAY)));
    }
    for replacement in pods_of(&lab, &web, 6) {
        if replacement["status"]["phase"] == "Pending" {
            lab.patch_status(&replacement, json!({"phase": "Running"}));
        }
    }

    let out = lab.run(&impatient(&preset_text("pods"))).success();

    let victims: Vec<_> = victims.iter().map(Fixture::name).collect();
    assert_eq!(out.deleted(), victims, "{out}");
    assert!(lab.exists(&jobs_pod));
    assert_eq!(lab.names(&jobs_pod).len(), 4);
}

#[test]
fn a_pod_is_as_old_as_its_end_and_not_its_creation() {
    let web = stored(replica_set("web"), 90 * DAY);
    let old_pod = |name, status: Value| {
        let pod = pod(name, "Failed").merge(json!({"status": status}));
        stored(pod.controlled_by(&web), 30 * DAY)
    };
    let exited = |at| json!({"containerStatuses": [{"state": {"terminated": {"finishedAt": at}}}]});
    let objects = [
        old_pod("evicted-now", evicted(&ago(MINUTE))),
        old_pod("exited-now", exited(ago(MINUTE))),
        old_pod("evicted-long-ago", evicted(&ago(2 * DAY))),
        old_pod("exited-long-ago", exited(ago(2 * DAY))),
        old_pod("out-of-touch", json!({"phase": "Unknown"})),
        web.clone(),
    ];

    let out = plan_snapshot(&objects, &preset_text("pods")).success();

    assert_eq!(out.doomed(), ["evicted-long-ago", "exited-long-ago"]);
}

#[test]
fn of_jobs_labelled_for_a_run_elsewhere_only_the_finished_one_goes() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    for (name, state) in [("finished", "Complete"), ("active", "Running")] {
        let run = absent("argoproj.io/v1alpha1", "AnalysisRun", "remote");
        lab.create(job(name, state, &ago(40 * DAY)).label("analysisrun.argoproj.io/uid", run.uid()));
    }

    assert!(lab.plan(DEFAULT_POLICY).success().doomed().is_empty());
    let out = lab.run_preset("jobs").success();

    assert_eq!(out.deleted(), ["finished"]);
    assert_eq!(out.verdict("Job", "active"), "keep");
}

#[test]
fn each_cron_job_keeps_its_own_newest_jobs_or_as_many_as_it_asks_for() {
    let lab = Sandbox::shared(&[]);
    let raised = json!({"spec": {"successfulJobsHistoryLimit": 5}});
    for owner in [cron_job("plain"), cron_job("raised").merge(raised)] {
        let owner = lab.create(owner);
        for age in 1..=6 {
            let name = format!("{}-{age}", owner.name());
            lab.create(job(&name, "Complete", &ago(age * DAY)).controlled_by(&owner));
        }
    }

    let out = lab.run_preset("jobs").success();

    assert_eq!(out.deleted(), ["plain-4", "plain-5", "plain-6", "raised-6"]);
}

#[test]
fn a_job_is_finished_only_by_its_final_condition_and_from_that_time() {
    let old = |name, state, at: i64| stored(job(name, state, &ago(at)), 90 * DAY);
    let winding_down = json!({"status": {"conditions": [
        {"type": "FailureTarget", "status": "True", "lastTransitionTime": ago(60 * DAY)},
        {"type": "Failed", "status": "False", "lastTransitionTime": ago(60 * DAY)},
    ]}});
    let objects = [
        old("failed-long-ago", "Failed", 60 * DAY),
        old("failed-today", "Failed", 2 * HOUR),
        old("winding-down", "Running", 60 * DAY).merge(winding_down),
        old("helms", "Complete", 60 * DAY).label("app.kubernetes.io/managed-by", "Helm"),
        old("own-ttl", "Complete", 60 * DAY).merge(json!({"spec": {"ttlSecondsAfterFinished": 1}})),
    ];

    let out = plan_snapshot(&objects, &preset_text("jobs")).success();

    assert_eq!(out.doomed(), ["failed-long-ago"]);
}

#[test]
fn a_busy_pipeline_does_not_push_out_a_quiet_ones_failure() {
    let lab = Sandbox::shared(&[Ecosystem::Tekton]);
    for age in 0..10 {
        let at = ago(DAY + (age + 1) * HOUR);
        lab.create(pipeline_run(&format!("a-{age}"), "build", "True", &at));
    }
    lab.create(pipeline_run("b-0", "deploy", "False", &ago(20 * DAY)));

    let out = lab.run_preset("tekton").success();

    assert_eq!(out.deleted(), ["a-5", "a-6", "a-7", "a-8", "a-9"]);
    for (name, pipeline, rank) in [("a-5", "build", 6), ("b-0", "deploy", 1)] {
        let run = out.object("PipelineRun", name);
        assert!(run["group"].as_str().unwrap().contains(pipeline), "{run}");
        assert_eq!(run["rank"], rank);
    }
}

#[test]
fn task_runs_go_with_their_pipeline_run_and_otherwise_by_task() {
    let lab = Sandbox::shared(&[Ecosystem::Tekton]);
    let compile = |name, days| task_run(name, "compile", "True", &ago(days * DAY));
    let old = lab.create(pipeline_run("old", "build", "True", &ago(9 * DAY)));
    let step = lab.create(compile("old-step", 9).controlled_by(&old));
    lab.create(pod("old-step-pod", "Succeeded").controlled_by(&step));
    let new = lab.create(pipeline_run("new", "build", "True", &ago(8 * DAY)));
    lab.create(compile("new-step", 8).controlled_by(&new));
    let running = lab.create(pipeline_run("running", "build", "Unknown", &ago(DAY)));
    lab.create(compile("running-step", 7).controlled_by(&running));
    lab.create(compile("alone-new", 1));
    lab.create(compile("alone-old", 2));
    lab.create(task_run("other-task", "lint", "True", &ago(3 * DAY)));
    let kinds = "kinds: [PipelineRun.tekton.dev, TaskRun.tekton.dev]";

    let policy = one_rule(&format!("{kinds}, history: {{keepSuccessful: 1}}"));
    let out = lab.run(&policy).success();

    assert_eq!(out.deleted(), ["alone-old", "old", "old-step", "old-step-pod"]);
}

#[test]
fn a_workspace_claim_or_pending_storage_holds_back_a_pipeline_run() {
    let lab = Sandbox::shared(&[Ecosystem::Tekton]);
    let old = |name| pipeline_run(name, "build", "True", &ago(40 * DAY));
    let run = lab.create(old("with-claim"));
    lab.release(&lab.create(claim("workspace").controlled_by(&run)));
    lab.create(old("unstored").annotation("results.tekton.dev/stored", "false"));

    let held = lab.plan_preset("tekton").success();
    let lifted = lab.run(&preset_text("tekton").replace("# despite", "despite"));

    held.assert_verdict("PipelineRun", "unstored", "keep", "Tekton Results");
    held.assert_verdict("PipelineRun", "with-claim", "keep", "workspace");
    assert_eq!(lifted.success().deleted(), ["with-claim", "workspace"]);
}

#[test]
fn workflows_are_counted_by_template_or_cron_workflow() {
    let lab = Sandbox::shared(&[Ecosystem::Workflows]);
    for label in ["workflow-template", "cluster-workflow-template", "cron-workflow"] {
        let key = format!("workflows.argoproj.io/{label}");
        for (phase, age) in [("Succeeded", 1), ("Succeeded", 2), ("Error", 3), ("Failed", 4)] {
            let run = workflow(&format!("{label}-{age}"), phase, &ago(age * DAY));
            // One name for all three: they are still different things.
            lab.create(run.label(&key, "etl"));
        }
    }
    let limits = "history: {keepSuccessful: 1, keepFailed: 1}";

    let policy = one_rule(&format!("kinds: [Workflow.argoproj.io], {limits}"));
    let out = lab.run(&policy).success();

    let expected = [
        "cluster-workflow-template-2",
        "cluster-workflow-template-4",
        "cron-workflow-2",
        "cron-workflow-4",
        "workflow-template-2",
        "workflow-template-4",
    ];
    assert_eq!(out.deleted(), expected);
}

#[test]
fn a_cron_workflows_runs_go_unless_it_lists_them_as_active() {
    let old = |name| stored(workflow(name, "Succeeded", &ago(40 * DAY)), 40 * DAY);
    let current = old("current");
    let nightly = object("argoproj.io/v1alpha1", "CronWorkflow", "nightly")
        .merge(json!({"status": {"active": [reference_to(&current)]}}));
    let nightly = stored(nightly, 90 * DAY);
    let objects = [old("past").controlled_by(&nightly), current.controlled_by(&nightly), nightly];

    let out = plan_snapshot(&objects, &preset_text("workflows")).success();

    assert_eq!(out.doomed(), ["past"]);
}

#[test]
fn an_old_workflow_stays_while_its_controller_has_work_left() {
    let lab = Sandbox::shared(&[Ecosystem::Workflows]);
    let old = |name, phase| workflow(name, phase, &ago(40 * DAY));
    let archiving = "workflows.argoproj.io/workflow-archiving-status";
    let archived = lab.create(old("archived", "Succeeded").label(archiving, "Archived"));
    lab.create(pod("archived-pod", "Succeeded").controlled_by(&archived));
    lab.create(old("unarchived", "Succeeded").label(archiving, "Pending"));
    lab.create(old("retried", "Failed").label("workflows.argoproj.io/completed", "false"));
    lab.create(old("artifacts", "Succeeded").finalizer("workflows.argoproj.io/artifact-gc"));
    lab.create(old("running", "Running"));

    let out = lab.run_preset("workflows").success();

    assert_eq!(out.doomed(), ["archived", "archived-pod"]);
    assert_eq!(out.deleted(), out.doomed());
    out.assert_verdict("Workflow", "unarchived", "keep", "archiv");
}
