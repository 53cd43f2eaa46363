//! What the teams whose objects go are told.

use crate::support::garbage::{ORPHANS, finished_analysis, orphan};
use crate::support::*;

fn events(lab: &Sandbox) -> Vec<Value> {
    lab.list(&lab.place(object("v1", "Event", "")))
}

#[track_caller]
fn assert_one_event(lab: &Sandbox, reason: &str, kind: &str, words: &str) {
    let events: Vec<_> = events(lab).into_iter().filter(|event| event["reason"] == reason).collect();
    assert_eq!(events.len(), 1, "{events:#?}");
    assert_eq!(events[0]["involvedObject"]["kind"], kind);
    assert!(events[0]["message"].as_str().unwrap().contains(words), "{:#}", events[0]);
}

#[test]
fn an_owner_gets_one_event_for_all_that_it_lost_and_kubectl_describe_shows_it() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    finished_analysis(&lab, "web");

    lab.run(DEFAULT_POLICY).success();

    assert_one_event(&lab, "Reclaimed", "Rollout", "3 objects (1 AnalysisRun, 1 Job, 1 Pod) by rule rollout-runs");
    let described = lab.kubectl(&["describe", "rollout/web", "-n", &lab.namespace]);
    assert!(described.contains("Reclaimed"), "{described}");
}

#[test]
fn garbage_of_several_owners_gets_one_event_on_the_namespace() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    finished_analysis(&lab, "web");
    finished_analysis(&lab, "api");

    lab.run(DEFAULT_POLICY).success();

    assert_one_event(&lab, "Reclaimed", "Namespace", "6 objects");
}

#[test]
fn the_start_of_a_grace_is_told_once_with_how_to_keep_the_object() {
    let lab = Sandbox::shared(&[]);
    lab.create(orphan("left"));
    let patient = ORPHANS.replace("name: orphans,", "name: orphans, grace: 1h,");

    lab.run(&patient).success();
    lab.run(&patient).success();

    assert_one_event(&lab, "GraceStarted", "Namespace", "gleaner/keep");
    assert_eq!(events(&lab).len(), 1);
}

#[test]
fn nothing_to_do_a_dry_run_and_no_events_are_silent() {
    let lab = Sandbox::shared(&[]);

    lab.run(ORPHANS).success();
    lab.create(orphan("left"));
    lab.run(ORPHANS).arg("--dry-run").success();
    lab.run(ORPHANS).arg("--dry-run=server").success();
    let quiet = lab.run(ORPHANS).arg("--no-events").success();

    assert_eq!(quiet.deleted(), ["left"]);
    assert_eq!(events(&lab), [] as [Value; 0]);
}
