//! Retention of AnalysisRuns and Experiments.

use crate::support::*;

const RUN: &str = "AnalysisRun";

fn history(settings: &str) -> String {
    format!(
        "version: 1
rules:
  - name: runs
    kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io]
    history: {{{settings}}}"
    )
}

fn rollouts() -> Sandbox {
    Sandbox::shared(&[Ecosystem::Rollouts])
}

/// Creates `OWNER-1`, `OWNER-2` and so on, a day apart and the oldest first.
fn runs_of(lab: &Sandbox, owner: &Value, phases: &[&str]) -> Vec<Value> {
    let run = |(index, phase): (usize, &&str)| {
        let name = format!("{}-{}", owner.name(), index + 1);
        let finished = ago((phases.len() - index) as i64 * DAY);
        lab.create(analysis_run(&name, phase, &finished).controlled_by(owner))
    };
    phases.iter().enumerate().map(run).collect()
}

#[test]
fn a_healthy_rollout_loses_its_successful_runs_and_keeps_two_failed() {
    let lab = rollouts();
    let web = lab.create(rollout("web"));
    let phases = ["Running", "Failed", "Inconclusive", "Error", "Failed", "Successful", "Pending"];
    let runs = runs_of(&lab, &web, &phases);
    lab.create(analysis_run("web-8", "Successful", &ago(MINUTE)).controlled_by(&web));

    let out = lab.run(DEFAULT_POLICY).success();

    assert_eq!(out.deleted(), ["web-2", "web-3", "web-6"]);
    assert_eq!(lab.names(&runs[0]), ["web-1", "web-4", "web-5", "web-7", "web-8"]);
    out.assert_verdict(RUN, "web-6", "delete", "Rollout web is Healthy");
    assert_eq!(out.object(RUN, "web-6")["rule"], "rollout-runs");
    assert_eq!(out.object(RUN, "web-5")["rank"], 1);
    assert_eq!(out.object(RUN, "web-4")["rank"], 2);
    assert!(lab.exists(&web));
}

#[test]
fn of_two_runs_that_finished_together_the_same_one_goes_in_any_order() {
    let lab = rollouts();
    let web = lab.create(rollout("web"));
    let at = "2025-03-01T12:00:00Z";
    let [a, b] = ["web-a", "web-b"].map(|name| lab.create(analysis_run(name, "Successful", at).controlled_by(&web)));
    let policy = history("keepSuccessful: 1, minAge: 10m");

    let early = lab.plan(&policy).arg("--now=2025-03-01T12:09:59Z");
    assert!(early.success().doomed().is_empty());

    let live = lab.plan(&policy).arg("--now=2025-03-01T12:10:01Z").success();
    assert_eq!(live.doomed().len(), 1);
    for items in [[&web, &a, &b], [&b, &a, &web]] {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        let plan = Gleaner::new(&["plan", "--from=-", "-o=json"]).policy(&policy);
        assert_eq!(plan.stdin(list.to_string()).success().doomed(), live.doomed());
    }
}

#[test]
fn a_healthy_phase_from_an_earlier_generation_keeps_the_runs() {
    let lab = rollouts();
    let web = lab.create(rollout("web"));
    for replicas in 2..=8 {
        lab.patch(&web, json!({"spec": {"replicas": replicas}}));
    }
    let web = lab.patch_status(&web, json!({"observedGeneration": "7"}));
    assert_eq!(web["metadata"]["generation"], 8);
    runs_of(&lab, &web, &["Successful"]);

    let stale = lab.run(DEFAULT_POLICY).success();
    stale.assert_verdict(RUN, "web-1", "keep", "generation");

    lab.patch_status(&web, json!({"observedGeneration": "8"}));
    assert_eq!(lab.run(DEFAULT_POLICY).success().deleted(), ["web-1"]);
}

#[test]
fn a_rollout_that_is_not_truly_healthy_keeps_its_runs() {
    let lab = rollouts();
    let status = |status: Value| json!({"status": status});
    let pause = json!([{"reason": "CanaryPauseStep", "startTime": ago(HOUR)}]);
    let workload = |observed: Value| {
        json!({
            "metadata": {"annotations": {"rollout.argoproj.io/workload-generation": "3"}},
            "spec": {"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}},
            "status": {"workloadObservedGeneration": observed},
        })
    };
    let unsettled = [
        ("progressing", status(json!({"phase": "Progressing"}))),
        ("degraded", status(json!({"phase": "Degraded"}))),
        ("paused", status(json!({"phase": "Paused"}))),
        ("no-phase", status(json!({"phase": null}))),
        ("no-status", status(Value::Null)),
        ("unobserved", status(json!({"observedGeneration": null}))),
        ("hashed", status(json!({"observedGeneration": "7c9f8d6b5"}))),
        ("ahead", status(json!({"observedGeneration": "2"}))),
        ("mid-update", status(json!({"currentPodHash": "7f5c9d8b6"}))),
        ("no-stable", status(json!({"stableRS": "", "currentPodHash": ""}))),
        ("aborted", status(json!({"abort": true}))),
        ("unpausing", status(json!({"controllerPause": true}))),
        ("at-a-pause", status(json!({"pauseConditions": pause}))),
        ("spec-paused", json!({"spec": {"paused": true}})),
        ("workload-behind", workload(json!("2"))),
        ("workload-unobserved", workload(Value::Null)),
        ("terminating", json!({"metadata": {"finalizers": ["example.com/hold"]}})),
    ];
    let settled = [("healthy", json!({})), ("workload-seen", workload(json!("3")))];
    for (name, change) in unsettled.iter().chain(&settled) {
        let owner = lab.create(rollout(name).merge(change.clone()));
        runs_of(&lab, &owner, &["Successful"]);
    }
    lab.delete(&lab.place(rollout("terminating")));

    let out = lab.run(DEFAULT_POLICY).success();

    assert_eq!(out.deleted(), ["healthy-1", "workload-seen-1"]);
    assert_eq!(lab.deletions().len(), 2);
    for (name, _) in unsettled {
        out.assert_verdict(RUN, &format!("{name}-1"), "keep", &format!("Rollout {name}"));
    }
}

#[test]
fn a_run_that_the_rollouts_status_names_stays() {
    let lab = rollouts();
    let named = |name| json!({"name": name, "status": "Successful"});
    let web = lab.create(rollout("web").merge(json!({"status": {
        "canary": {
            "currentStepAnalysisRunStatus": named("web-1"),
            "currentBackgroundAnalysisRunStatus": named("web-2"),
            "currentExperiment": "web-trial",
        },
        "blueGreen": {
            "prePromotionAnalysisRunStatus": named("web-3"),
            "postPromotionAnalysisRunStatus": named("web-4"),
        },
    }})));
    runs_of(&lab, &web, &["Successful"; 5]);
    lab.create(experiment("web-trial", "Successful").controlled_by(&web));

    let out = lab.run(&history("keepSuccessful: 0, minAge: 0s")).success();

    assert_eq!(out.deleted(), ["web-5"]);
    out.assert_verdict("Experiment", "web-trial", "keep", "Rollout web");
    for name in ["web-1", "web-2", "web-3", "web-4"] {
        out.assert_verdict(RUN, name, "keep", "Rollout web");
    }
}

#[test]
fn ownerless_runs_go_only_by_max_age() {
    let lab = rollouts();
    let old = lab.create(analysis_run("old", "Successful", &ago(90 * DAY)));
    lab.create(analysis_run("recent", "Successful", &ago(DAY)));
    lab.create(analysis_run("running", "Running", &ago(90 * DAY)));

    assert!(lab.run(DEFAULT_POLICY).success().doomed().is_empty());

    let policy = history("keepSuccessful: 0, maxAge: 60d");
    assert_eq!(lab.run(&policy).success().deleted(), ["old"]);
    assert_eq!(lab.names(&old), ["recent", "running"]);
}

#[test]
fn max_age_takes_kept_runs_too_but_only_from_a_settled_owner() {
    let lab = rollouts();
    let degraded = rollout("cart").merge(json!({"status": {"phase": "Degraded"}}));
    for owner in [rollout("web"), degraded] {
        runs_of(&lab, &lab.create(owner), &["Failed"; 2]);
    }

    let out = lab.plan(&history("keepFailed: 5, maxAge: 36h")).success();

    assert_eq!(out.doomed(), ["web-1"]);
}

#[test]
fn an_omitted_count_keeps_every_run_with_that_result() {
    let lab = rollouts();
    let web = lab.create(rollout("web"));
    runs_of(&lab, &web, &["Successful", "Failed", "Successful"]);

    assert_eq!(lab.plan(&history("keepFailed: 0")).success().doomed(), ["web-2"]);
}

#[test]
fn group_by_keeps_the_newest_of_each_revision() {
    let lab = rollouts();
    let web = lab.create(rollout("web"));
    let key = "rollout.argoproj.io/revision";
    for (run, revision) in runs_of(&lab, &web, &["Failed"; 4]).iter().zip(["1", "1", "2", "2"]) {
        lab.patch(run, json!({}).annotation(key, revision));
    }

    let whole = lab.plan(&history("keepFailed: 1")).success();
    let split = lab.plan(&history(&format!("keepFailed: 1, groupBy: [{key}]"))).success();

    assert_eq!(whole.doomed(), ["web-1", "web-2", "web-3"]);
    assert_eq!(split.doomed(), ["web-1", "web-3"]);
}

#[test]
fn the_owners_annotation_beats_its_limit_which_beats_the_namespaces_annotation() {
    let lab = rollouts();
    let key = "gleaner/keep-successful";
    lab.patch(&namespace(&lab.namespace), json!({}).annotation(key, "1"));
    let limit = json!({"spec": {"analysis": {"successfulRunHistoryLimit": 2}}});
    let owners = [
        rollout("annotated").merge(limit.clone()).annotation(key, "3"),
        rollout("limited").merge(limit),
        rollout("plain"),
    ];
    for owner in owners {
        runs_of(&lab, &lab.create(owner), &["Successful"; 4]);
    }

    let out = lab.plan(DEFAULT_POLICY).success();

    let expected = ["annotated-1", "limited-1", "limited-2", "plain-1", "plain-2", "plain-3"];
    assert_eq!(out.doomed(), expected);
}

#[test]
fn teams_override_the_failed_count_and_an_unreadable_override_keeps_all() {
    let lab = rollouts();
    let limit = json!({"spec": {"analysis": {"unsuccessfulRunHistoryLimit": 1}}});
    let owners = [
        rollout("annotated").annotation("gleaner/keep-failed", "0"),
        rollout("limited").merge(limit),
        rollout("mistyped").annotation("gleaner/keep-failed", "ten"),
    ];
    for owner in owners {
        runs_of(&lab, &lab.create(owner), &["Failed"; 3]);
    }

    let out = lab.plan(DEFAULT_POLICY).success();

    let expected = ["annotated-1", "annotated-2", "annotated-3", "limited-1", "limited-2"];
    assert_eq!(out.doomed(), expected);
    out.assert_verdict(RUN, "mistyped-1", "keep", "not a whole number");
}

#[test]
fn a_guarded_run_still_takes_its_rank() {
    let lab = rollouts();
    let web = lab.create(rollout("web"));
    let runs = runs_of(&lab, &web, &["Failed"; 3]);
    lab.patch(&runs[2], json!({}).label("gleaner/keep", "true"));

    assert_eq!(lab.plan(DEFAULT_POLICY).success().doomed(), ["web-1"]);
}

#[test]
fn a_run_without_a_finish_time_is_as_old_as_its_creation() {
    let lab = rollouts();
    let web = lab.create(rollout("web"));
    let run = analysis_run("web-1", "Error", &ago(DAY)).controlled_by(&web);
    lab.create(run.merge(json!({"status": {"completedAt": null}})));
    let plan = || lab.plan(&history("keepFailed: 0, minAge: 1h"));

    assert!(plan().success().doomed().is_empty());
    assert_eq!(plan().args(&["--now", &ago(-2 * HOUR)]).success().doomed(), ["web-1"]);
}

#[test]
fn one_owner_of_an_unknown_kind_keeps_a_run() {
    let lab = rollouts();
    let web = lab.create(rollout("web"));
    let freight = lab.create(object(&lab.define_kind("Freight"), "Freight", "build-7"));
    let run = |name| analysis_run(name, "Successful", &ago(90 * DAY)).owned_by(&freight);
    lab.create(run("alone"));
    lab.create(run("shared").controlled_by(&web));

    let out = lab.plan(&history("keepSuccessful: 0, maxAge: 60d")).success();

    out.assert_verdict(RUN, "alone", "keep", "Freight");
    out.assert_verdict(RUN, "shared", "keep", "Freight");
}

#[test]
fn an_experiments_children_go_with_it_and_never_alone() {
    let lab = rollouts();
    let web = lab.create(rollout("web"));
    for (name, phase) in [("passed", "Successful"), ("failed", "Failed"), ("live", "Running")] {
        let trial = lab.create(experiment(name, phase).controlled_by(&web));
        runs_of(&lab, &trial, &["Successful"]);
        lab.create(replica_set(&format!("{name}-canary")).controlled_by(&trial));
    }

    let out = lab.run(&history("keepSuccessful: 0, keepFailed: 2, minAge: 0s")).success();

    assert_eq!(out.names_with("verdict", "delete"), ["passed"]);
    assert_eq!(out.deleted(), ["passed", "passed-1", "passed-canary"]);
    assert_eq!(lab.names(&analysis_run("", "", "")), ["failed-1", "live-1"]);
    assert_eq!(lab.names(&replica_set("")), ["failed-canary", "live-canary"]);
}
