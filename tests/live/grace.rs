//! Grace periods, and the ConfigMap that remembers sightings and counts.

use chrono::{DateTime, Utc};

use crate::support::proxy::{Call, Fault};
use crate::support::scene::*;
use crate::support::*;

const PATIENT: &str = "
version: 1
rules:
  - name: orphans
    kinds: [ConfigMap]
    grace: 1h
    orphaned: {owners: [reference], minAge: 0s}
";

fn with_orphan() -> (Scene, Value) {
    let mut scene = Scene::empty();
    let orphan = scene.add_garbage(orphan("orphan"));
    (scene, orphan)
}

fn state_with(object: &Value, seen: i64) -> Value {
    let place = format!("ConfigMap/{}", object["metadata"]["namespace"].as_str().unwrap());
    json!({"version": 1, "sightings": {"orphans": {place: {object.uid(): seen}}}})
}

fn seen_ago(scene: &Scene, object: &Value, seconds: i64) {
    scene.set_state(&state_with(object, Utc::now().timestamp() - seconds).to_string());
}

fn sighting(scene: &Scene, object: &Value) -> Option<i64> {
    let place = format!("ConfigMap/{}", object["metadata"]["namespace"].as_str().unwrap());
    scene.state()["sightings"]["orphans"][place][object.uid()].as_i64()
}

#[track_caller]
fn assert_waiting(out: &Output, name: &str) {
    assert_eq!(out.object("ConfigMap", name)["reason"], "waiting", "{out}");
}

#[test]
fn an_object_goes_once_its_grace_has_passed_since_a_run_first_saw_it() {
    let (scene, _) = with_orphan();
    let brief = PATIENT.replace("1h", "2s");
    assert_waiting(&scene.plan(&brief).success(), "orphan");
    assert!(scene.state().is_null(), "a plan starts no grace");
    assert_waiting(&scene.run(&brief).success(), "orphan");
    std::thread::sleep(std::time::Duration::from_secs(3));
    scene.assert_left(&scene.run(&brief).success(), &[]);
    scene.run(&brief).success();
    assert!(!scene.state().to_string().contains(scene.named("orphan").uid()));
}

#[test]
fn a_schedule_that_fires_twice_neither_shortens_nor_restarts_the_grace() {
    let (scene, orphan) = with_orphan();
    seen_ago(&scene, &orphan, 50 * MINUTE);
    let first = sighting(&scene, &orphan).unwrap();
    for _ in 0..2 {
        scene.assert_left(&scene.run(PATIENT).success(), &["orphan"]);
    }
    assert_eq!(sighting(&scene, &orphan), Some(first));

    let plan = scene.plan(PATIENT).success();
    let shown = plan.object("ConfigMap", "orphan")["eligibleAt"].as_str();
    let shown = DateTime::parse_from_rfc3339(shown.unwrap()).unwrap();
    assert_eq!(shown.timestamp(), first + HOUR);
}

#[test]
fn a_half_done_restore_loses_nothing_because_grace_counts_from_the_first_sighting() {
    let policy = "{version: 1, rules: [{name: orphans, kinds: [ConfigMap], orphaned: {owners: [flux], minAge: 0s}}]}";
    let scene = Scene::on(Sandbox::shared(&[Ecosystem::Flux]));
    let child = config_map("child")
        .label("kustomize.toolkit.fluxcd.io/name", "apps")
        .label("kustomize.toolkit.fluxcd.io/namespace", &scene.namespace);
    let child = scene.create(child);
    let next_year = ago(-365 * DAY);
    assert_waiting(&scene.plan(policy).args(&["--now", &next_year]).success(), "child");
    assert_waiting(&scene.run(policy).success(), "child");
    assert!(sighting(&scene, &child).is_some());

    let source = json!({"kind": "GitRepository", "name": "apps"});
    let spec = json!({"spec": {"interval": "1m", "prune": true, "sourceRef": source}});
    scene.create(object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps").merge(spec));
    seen_ago(&scene, &child, 2 * DAY);
    scene.run(policy).success();
    assert!(scene.exists(&child));
    assert_eq!(sighting(&scene, &child), None);
}

#[test]
fn a_namesake_or_another_rule_does_not_inherit_a_sighting() {
    let (scene, first) = with_orphan();
    seen_ago(&scene, &first, DAY);
    let renamed = PATIENT.replace("name: orphans", "name: strays");
    assert_waiting(&scene.plan(&renamed).success(), "orphan");
    scene.delete(&first);
    scene.create(orphan("orphan"));
    assert_waiting(&scene.run(PATIENT).success(), "orphan");
    assert_eq!(sighting(&scene, &first), None);
}

#[test]
fn a_sighting_survives_runs_that_did_not_look_at_the_object() {
    let (scene, orphan) = with_orphan();
    seen_ago(&scene, &orphan, DAY);
    let seen = sighting(&scene, &orphan);
    let elsewhere = scene.neighbour().namespace;
    let flags = ["run", "--yes", "-n", &elsewhere, "--state-namespace", &scene.namespace];
    scene.gleaner(&flags).policy(PATIENT).success();
    let other_rule = &one_rule("kinds: [Job.batch], history: {maxAge: 1h}");
    scene.run(other_rule).success();
    for resource in ["configmaps", "deployments"] {
        scene.proxy.heal();
        scene.proxy.always(Fault::Plain(404), move |call| call.reads(resource) && call.name() != "gleaner-state");
        scene.proxied(scene.run(PATIENT)).exits(3);
        assert_eq!(sighting(&scene, &orphan), seen, "without {resource}");
    }
    scene.assert_left(&scene.run(PATIENT).success(), &[]);
}

#[test]
fn damaged_state_makes_nothing_go_sooner_and_is_replaced() {
    let (scene, orphan) = with_orphan();
    let valid = state_with(&orphan, 1_700_000_000).to_string();
    for damaged in [
        valid[..valid.len() - 2].to_owned(),
        valid.replace("1700000000", "\"long ago\""),
        valid.replace("1700000000", "null"),
        valid.replace("\"version\":1,", ""),
        "\u{0}".into(),
    ] {
        scene.set_state(&damaged);
        let out = scene.run(PATIENT).success();
        assert_waiting(&out, "orphan");
        assert!(out.notes().contains("state"), "{damaged}: {out}");
        assert!(sighting(&scene, &orphan) > Some(Utc::now().timestamp() - HOUR));
    }
}

#[test]
fn a_sighting_from_an_unset_clock_or_from_the_future_hastens_nothing() {
    let (scene, orphan) = with_orphan();
    for seen in [0, -1, i64::MIN, i64::MAX, Utc::now().timestamp() + DAY] {
        scene.set_state(&state_with(&orphan, seen).to_string());
        assert_waiting(&scene.plan(PATIENT).success(), "orphan");
    }
}

#[test]
fn the_state_of_a_newer_version_is_neither_used_nor_overwritten() {
    let (scene, orphan) = with_orphan();
    let long_ago = state_with(&orphan, Utc::now().timestamp() - DAY);
    for newer in [long_ago.merge(json!({"version": 2})), json!({"version": 2, "sightings": []})] {
        scene.set_state(&newer.to_string());
        let out = scene.run(PATIENT).success();
        assert_waiting(&out, "orphan");
        assert!(out.notes().contains("newer"), "{out}");
        assert_eq!(scene.state(), newer);
    }
}

#[test]
fn state_that_cannot_be_read_makes_things_wait_and_is_not_overwritten() {
    let (scene, orphan) = with_orphan();
    seen_ago(&scene, &orphan, DAY);
    let before = scene.state();
    for fault in [Fault::Plain(500), Fault::Plain(404), Fault::Truncate] {
        scene.proxy.heal();
        let read = |call: &Call| call.method == "GET" && call.name() == "gleaner-state";
        scene.proxy.always(fault, read);
        assert_waiting(&scene.proxied(scene.run(PATIENT)).output(), "orphan");
        assert_eq!(scene.state(), before);
    }
}

#[test]
fn without_a_place_for_state_the_other_work_is_done_and_the_run_says_so() {
    let scene = Scene::busy();
    let flags = ["run", "--yes", "-o", "json", "-n", &scene.namespace];
    let run = scene.gleaner(&flags).args(&["--state-namespace", "absent"]);
    let out = run.policy(&format!("{POLICY}    grace: 1s")).success();
    scene.assert_left(&out, &["orphan"]);
    assert!(out.notes().contains("state"), "{out}");
}

#[test]
fn full_state_keeps_its_old_sightings_and_new_ones_wait_their_turn() {
    let (scene, newcomer) = with_orphan();
    let veteran = scene.create(orphan("veteran"));
    let uid = |number| format!("00000000-0000-4000-8000-{number:012}");
    let earlier = Utc::now().timestamp() - 10 * MINUTE;
    let crowd: serde_json::Map<_, _> = (0..20_960).map(|n| (uid(n), earlier.into())).collect();
    let crowd = json!({"sightings": {"others": {"Secret/elsewhere": crowd}}});
    scene.set_state(&state_with(&veteran, earlier - 1).merge(crowd).to_string());
    for number in 0..20 {
        scene.create(orphan(&format!("late-{number}")));
    }

    let out = scene.run(PATIENT).success();
    assert_eq!(out.deleted(), [""; 0]);
    assert!(out.notes().contains("state"), "{out}");
    assert_eq!(sighting(&scene, &veteran), Some(earlier - 1));
    assert_eq!(sighting(&scene, &newcomer), None);
    assert!(scene.state()["lastSuccess"].is_u64());
}

#[test]
fn a_run_that_loses_the_race_to_save_merges_with_the_winner() {
    let (scene, ours) = with_orphan();
    let neighbour = scene.neighbour();
    let theirs = neighbour.create(orphan("theirs"));
    let flags = ["-n", &neighbour.namespace, "--state-namespace", &scene.namespace];
    let manual = || {
        let run = scene.gleaner(&["run", "--yes"]).args(&flags);
        run.policy(PATIENT).success();
    };
    let out = scene.race(scene.run(PATIENT), Fault::HoldRequest, Call::saves_state, manual);
    out.success();
    assert!(sighting(&scene, &ours).is_some() && sighting(&scene, &theirs).is_some());
}

#[test]
fn counters_go_on_across_runs_and_a_lost_reply_does_not_count_twice() {
    let scene = Scene::empty();
    for total in 1..=3 {
        scene.create(orphan("orphan"));
        if total > 1 {
            scene.proxy.once(Fault::LoseReply, Call::saves_state);
        }
        scene.sweep().success();
        assert_eq!(scene.state()["reclaimed"]["orphans"]["ConfigMap"], total);
    }
}
