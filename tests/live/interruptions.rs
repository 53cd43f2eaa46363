//! Runs that are stopped, killed, blocked or not alone.

use crate::support::proxy::{Call, Fault, Gate};
use crate::support::scene::*;
use crate::support::*;

fn orphans(count: usize) -> Scene {
    let mut scene = Scene::empty();
    for number in 0..count {
        scene.add_garbage(orphan(&format!("orphan-{number}")));
    }
    scene
}

/// Starts gleaner, and returns once `count` of its DELETEs wait at the gate.
fn held_at_deletes(scene: &Scene, gleaner: Gleaner, count: usize) -> (Running, Gate) {
    let gate = Gate::default();
    let hold = Fault::HoldRequest(gate.clone());
    scene.proxy.always(hold, Call::is_deletion);
    let running = gleaner.spawn();
    gate.await_arrivals(count);
    (running, gate)
}

fn ask_to_stop(running: &Running) {
    let before = running.stderr().len();
    running.signal("TERM");
    wait_until("it says that it stops", || running.stderr().len() > before);
}

#[test]
fn sigterm_finishes_what_is_in_flight_then_saves_state_and_pushes_metrics() {
    let scene = orphans(8);
    let push = |call: &Call| call.path.starts_with("/metrics/job/");
    scene.proxy.always(Fault::Plain(200), push);
    let flags = ["--concurrency", "2", "--pushgateway", &scene.proxy.url()];
    let (running, gate) = held_at_deletes(&scene, scene.sweep().args(&flags), 2);
    ask_to_stop(&running);
    gate.open();
    let out = running.wait().exits(3);

    assert_eq!(scene.proxy.calls(Call::is_deletion).len(), 2);
    assert_eq!(out.deleted().len(), 2, "{out}");
    scene.assert_left(&out, &out.names_with("outcome", "skipped"));
    assert_eq!(scene.state()["reclaimed"]["orphans"]["ConfigMap"], 2);
    let pushed = &scene.proxy.calls(push)[0].body;
    assert!(pushed.contains("gleaner_last_run_exit_code 3"), "{pushed}");
    scene.assert_next_run_finishes();
}

#[test]
fn a_second_signal_aborts_without_waiting_for_the_server() {
    let scene = orphans(2);
    let patient = scene.sweep().args(&["--request-timeout", "1h"]);
    let (running, _closed) = held_at_deletes(&scene, patient, 1);
    ask_to_stop(&running);
    running.signal("INT");
    assert_ne!(running.wait().code, 0);
    scene.assert_next_run_finishes();
}

#[test]
fn sigterm_during_the_scan_deletes_nothing() {
    let scene = Scene::busy();
    let pods = |call: &Call| call.lists("pods");
    scene.proxy.always(Fault::Hang, pods);
    let running = scene.sweep().args(&["--request-timeout", "1h"]).spawn();
    wait_until("the scan", || !scene.proxy.calls(pods).is_empty());
    running.signal("TERM");
    let out = running.wait();
    assert!(matches!(out.code, 1 | 3), "{out}");
    assert_eq!(scene.left(), GARBAGE);
}

#[test]
fn after_sigkill_at_any_write_all_that_went_is_archived_and_the_next_run_finishes() {
    // The Pod that a killed run leaves behind is an orphan; no collector runs here to take it.
    let policy = POLICY.replace("[ConfigMap, Secret]", "[ConfigMap, Pod]");
    for survived in 0.. {
        let scene = Scene::busy();
        let (gate, mut writes) = (Gate::default(), 0);
        let hold = Fault::HoldReply(gate.clone());
        scene.proxy.inject(move |call| {
            let counts = call.method != "GET" && !call.path.ends_with("reviews");
            writes += usize::from(counts);
            (counts && writes > survived).then(|| hold.clone())
        });
        let archive = scene.path(&scene.unique("archive"));
        let run = scene.proxied(scene.run(&policy)).arg("--no-events");
        let mut running = run.arg("--archive").arg(&archive).spawn();
        wait_until("a write", || gate.arrivals() > 0 || !running.is_running());
        if gate.arrivals() == 0 {
            assert!(survived > GARBAGE.len(), "{}", running.wait());
            break;
        }
        running.signal("KILL");
        running.wait();

        let (archived, left) = (crate::archive::names_in(&archive), scene.left());
        for name in GARBAGE {
            assert!(left.contains(&name) || archived.iter().any(|n| n == name));
        }
        scene.assert_left(&scene.run(&policy).success(), &[]);
    }
}

#[test]
fn two_runs_at_once_delete_each_object_once_and_add_up_their_counts() {
    let scene = orphans(12);
    let run = || scene.sweep().arg("--concurrency=1");
    let (first, gate) = held_at_deletes(&scene, run(), 1);
    let second = run().spawn();
    gate.await_arrivals(2);
    gate.open();
    let outs = [first.wait().success(), second.wait().success()];

    assert_eq!(outs[0].deleted().len() + outs[1].deleted().len(), 12);
    scene.assert_left(&outs[0], &[]);
    assert_eq!(scene.state()["reclaimed"]["orphans"]["ConfigMap"], 12);
}

#[test]
fn a_finalizer_that_never_clears_is_reported_and_blocks_only_what_waits_for_it() {
    let mut scene = Scene::busy();
    let held = scene.add_garbage(old_job("held").finalizer("example.com/backup"));
    scene.add_garbage(pod("held-pod", "Succeeded").controlled_by(&held));
    let out = scene.sweep().args(&["--wait", "1s"]).success();

    assert_eq!(out.outcome("Job", "held"), "terminating");
    let detail = out.object("Job", "held")["detail"].to_string();
    assert!(detail.contains("example.com/backup"), "{out}");
    scene.assert_left(&out, &["held", "held-pod"]);
    assert_eq!(scene.state()["reclaimed"]["jobs"]["Job"], 1);

    scene.proxy.heal();
    scene.assert_left(&scene.sweep().success(), &["held", "held-pod"]);
    assert!(scene.proxy.calls(|call| call.name() == "held" && call.method != "GET").is_empty());
    let finalizers = &scene.get(&held).unwrap()["metadata"]["finalizers"];
    assert_eq!(finalizers, &json!(["example.com/backup"]));
}
