//! Requests that fail on their way to the API server, or on their way back.

use std::time::Duration;

use crate::support::proxy::{Call, Choice, Fault};
use crate::support::scene::*;
use crate::support::*;

/// Ways in which one request can fail. The silent ones last until the request timeout.
fn failures() -> Vec<Fault> {
    vec![
        Fault::Throttle(1),
        Fault::status(500, "InternalError"),
        Fault::Plain(503),
        Fault::Reset,
        Fault::CutShort,
        Fault::Hang,
        Fault::Stall,
    ]
}

#[test]
fn a_passing_failure_of_any_request_is_retried_and_the_run_is_whole() {
    std::thread::scope(|scope| {
        for fault in failures() {
            scope.spawn(move || {
                let scene = Scene::busy();
                let chosen: [Choice; 3] =
                    [|call| call.lists("analysisruns"), |call| call.lists("pods"), |call| call.deletes("passed")];
                for chosen in chosen {
                    scene.proxy.once(fault.clone(), chosen);
                }
                let out = scene.sweep().args(&["--request-timeout", "5s"]).output();
                assert_eq!(out.code, 0, "{fault:?}: {out}");
                assert_eq!(out.deleted(), GARBAGE, "{fault:?}: {out}");
                scene.assert_left(&out, &[]);
            });
        }
    });
}

/// Runs a busy scene under each lasting fault of the chosen requests, and then without.
/// Pods and Rollouts can use a ConfigMap, so the orphan stays whenever they cannot be read.
fn assert_lasting_faults_leave(faults: Vec<Fault>, chosen: Choice, left: &[&str]) {
    let scene = Scene::busy();
    for fault in faults {
        scene.proxy.heal();
        scene.proxy.always(fault.clone(), chosen);
        let out = scene.sweep().output();
        assert_eq!(out.code, 3, "{fault:?}: {out}");
        scene.assert_left(&out, left);
    }
    scene.assert_next_run_finishes();
}

#[test]
fn runs_stay_while_their_rollouts_cannot_be_read() {
    let faults = vec![Fault::Plain(503), Fault::Plain(404), Fault::Truncate];
    assert_lasting_faults_leave(faults, |call| call.reads("rollouts"), &["orphan", "passed"]);
}

#[test]
fn a_job_stays_while_its_pods_cannot_be_read() {
    let faults = vec![Fault::status(500, "InternalError"), Fault::Truncate];
    assert_lasting_faults_leave(faults, |call| call.reads("pods"), &["old", "old-pod", "orphan"]);
}

#[test]
fn an_answer_that_does_not_name_the_owner_is_no_proof_that_it_is_gone() {
    let faults = vec![
        Fault::Plain(404),
        Fault::status(404, "NotFound"),
        Fault::Answer(200, json!({})),
        Fault::Answer(200, json!({"kind": "Status", "status": "Success"})),
        Fault::Reset,
    ];
    assert_lasting_faults_leave(faults, |call| call.reads("deployments"), &["orphan"]);
}

#[test]
fn a_delete_that_keeps_failing_is_reported_and_its_cascade_is_left() {
    let faults = vec![Fault::status(500, "InternalError"), Fault::Plain(404)];
    assert_lasting_faults_leave(faults, |call| call.deletes("old"), &["old", "old-pod"]);
}

#[test]
fn a_kind_that_never_answers_holds_back_only_what_rests_on_it() {
    let scene = Scene::busy();
    scene.proxy.always(Fault::Hang, |c| c.reads("rollouts"));
    let out = scene.sweep().args(&["--request-timeout", "3s"]).exits(3);
    assert!(out.problems().contains("rollouts"), "{out}");
    scene.assert_left(&out, &["orphan", "passed"]);
    scene.assert_next_run_finishes();
}

#[test]
fn the_deadline_ends_a_run_whose_requests_hang() {
    let chosen: [Choice; 3] = [Call::is_discovery, |call| call.reads("pods"), Call::is_deletion];
    let scene = Scene::busy();
    for chosen in chosen {
        scene.proxy.heal();
        scene.proxy.always(Fault::Hang, chosen);
        let limits = ["--timeout", "5s", "--request-timeout", "1h"];
        let out = scene.sweep().args(&limits).output();
        assert!(matches!(out.code, 1 | 3), "{out}");
        assert_eq!(scene.left(), GARBAGE);
    }
    scene.assert_next_run_finishes();
}

#[test]
fn without_discovery_nothing_runs() {
    let scene = Scene::busy();
    scene.proxy.always(Fault::Plain(503), Call::is_discovery);
    scene.sweep().exits(1);
    assert_eq!(scene.left(), GARBAGE);
}

#[test]
fn nothing_goes_while_its_namespace_cannot_be_read() {
    let scene = Scene::busy();
    let own = scene.namespace.clone();
    scene.proxy.always(Fault::Plain(500), move |call| call.lists("namespaces") || call.name() == own);
    scene.assert_left(&scene.sweep().exits(3), &GARBAGE);
}

#[test]
fn evidence_that_cannot_be_read_again_stops_the_delete() {
    let scene = Scene::busy();
    let out = scene.after_planning(|| scene.proxy.always(Fault::Plain(503), |call| call.reads("rollouts"))).exits(3);
    assert_eq!(out.verdict("AnalysisRun", "passed"), "delete");
    scene.assert_left(&out, &["orphan", "passed"]);
    scene.assert_next_run_finishes();
}

#[test]
fn an_empty_page_with_a_continue_token_does_not_end_a_list() {
    let scene = Scene::busy();
    scene.proxy.page_size(1);
    for resource in ["pods", "deployments", "analysisruns"] {
        let proxy = &scene.proxy;
        proxy.once(Fault::EmptyPage, move |call| call.lists(resource));
        proxy.once(Fault::EmptyPage, move |call| call.continues(resource));
    }
    let out = scene.sweep().success();
    assert_eq!(out.deleted(), GARBAGE);
    scene.assert_left(&out, &[]);
}

#[test]
fn a_delete_whose_reply_is_lost_counts_once() {
    let scene = Scene::busy();
    for name in GARBAGE {
        scene.proxy.once(Fault::LoseReply, |c| c.deletes(name));
    }
    let out = scene.sweep().success();
    assert_eq!(out.deleted(), GARBAGE, "{out}");
    scene.assert_left(&out, &[]);
    assert_eq!(scene.state()["reclaimed"]["jobs"]["Job"], 1);
}

#[test]
fn the_retry_of_a_lost_delete_spares_a_new_namesake() {
    let scene = Scene::busy();
    scene.proxy.once(Fault::LoseReply, |c| c.deletes("orphan"));
    let retry = |call: &Call| call.deletes("orphan");
    let out = scene.race(scene.sweep(), Fault::HoldRequest, retry, || {
        scene.create(config_map("orphan"));
    });
    assert!(scene.exists(&config_map("orphan")), "{out}");
    out.success();
}

#[test]
fn a_retry_waits_as_long_as_the_server_asks() {
    let scene = Scene::busy();
    let delete = |call: &Call| call.deletes("orphan");
    scene.proxy.once(Fault::Throttle(2), delete);
    scene.assert_left(&scene.sweep().success(), &[]);
    let tries = scene.proxy.calls(delete);
    assert!(tries[1].at - tries[0].at >= Duration::from_secs(2));
}

#[test]
fn a_retry_is_not_sent_on_evidence_older_than_thirty_seconds() {
    let scene = Scene::busy();
    let delete = |call: &Call| call.deletes("passed");
    scene.proxy.once(Fault::Throttle(31), delete);
    let running = scene.sweep().spawn();
    wait_until("the DELETE", || !scene.proxy.calls(delete).is_empty());
    scene.patch_status(&scene.named("web"), json!({"phase": "Progressing"}));
    let out = running.wait();
    assert!(scene.exists(&scene.named("passed")), "{out}");
    assert_eq!(scene.proxy.calls(delete).len(), 1);
}

#[test]
fn a_pushgateway_that_is_down_is_a_problem_after_the_work_is_done() {
    let scene = Scene::busy();
    let push = |call: &Call| call.path.starts_with("/metrics");
    scene.proxy.always(Fault::Reset, push);
    let gateway = ["--pushgateway", &scene.proxy.url()];
    let out = scene.sweep().args(&gateway).exits(3);
    assert!(out.problems().to_lowercase().contains("push"), "{out}");
    scene.assert_left(&out, &[]);
    assert_eq!(scene.state()["reclaimed"]["jobs"]["Job"], 1);
    assert!(scene.state()["lastSuccess"].is_null(), "{}", scene.state());
}
