//! Many runs under random faults, kills and concurrent changes.
//!
//! The seed fixes each round's objects, its changes and its sequence of faults. Which request
//! meets which fault also depends on the order in which gleaner's requests arrive.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;

use crate::support::proxy::{Call, Fault, Gate};
use crate::support::scene::*;
use crate::support::*;

const UNITS: usize = 8;

static TALLY: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

fn tally(what: &str, count: usize) {
    *TALLY.lock().unwrap().entry(what.into()).or_default() += count;
}

/// Garbage that goes together, root first, and the owner that it hangs from.
struct Unit {
    objects: Vec<Value>,
    rollout: Option<Value>,
    rescued: bool,
}

impl Unit {
    fn create(scene: &Scene, rng: &mut Rng, name: &str) -> Self {
        let mut rollout_above = None;
        let root = scene.create(match rng.u8(..3) {
            0 => orphan(name),
            1 => old_job(name),
            _ => passed_run(name, rollout_above.insert(scene.create(rollout(name)))),
        });
        let children = if root.kind() == "Job" { rng.u8(..3) } else { 0 };
        let child = |n| scene.create(pod(&format!("{name}-{n}"), "Succeeded").controlled_by(&root));
        let children: Vec<_> = (0..children).map(child).collect();
        Self { objects: [vec![root], children].concat(), rollout: rollout_above, rescued: false }
    }

    /// Makes it needed again. A change to the root is safe at any moment; a change to
    /// anything else is promised to be seen only if it comes before the second read.
    fn rescue(&mut self, scene: &Scene, rng: &mut Rng, before_second_read: bool) {
        let (root, keep) = (&self.objects[0], json!({}).label("gleaner/keep", "true"));
        let (path, patch) = match (&self.rollout, rng.u8(..3)) {
            (Some(rollout), 0) if before_second_read => (scene.object_path(rollout), json!({"spec": {"paused": true}})),
            (Some(rollout), 1) if before_second_read => (scene.object_path(rollout), keep),
            (Some(_), _) => (scene.object_path(root), json!({"status": {"phase": "Running"}})),
            (None, 0) if before_second_read => (scene.object_path(self.objects.last().unwrap()), keep),
            (None, 1) => {
                let owners = [reference_to(&scene.named("api"))];
                let adopted = json!({"metadata": {"ownerReferences": owners}});
                (scene.object_path(root), adopted.label("gleaner/keep", "true"))
            }
            (None, _) => (scene.object_path(root), keep),
        };
        self.rescued |= scene.try_request("PATCH", &path, Some(&patch)).unwrap().0 == 200;
    }
}

fn random_fault(rng: &mut Rng, call: &Call) -> Fault {
    match rng.u8(..13) {
        0 => Fault::Throttle(1),
        1 => Fault::status(500, "InternalError"),
        2 => Fault::Plain(503),
        3 => Fault::Plain(404),
        4 => Fault::status(403, "Forbidden"),
        5 => Fault::Reset,
        6 => Fault::LoseReply,
        7 => Fault::CutShort,
        8 => Fault::Truncate,
        9 if rng.u8(..4) == 0 => Fault::Hang,
        10 if call.continues(call.resource()) => Fault::status(410, "Expired"),
        10 | 11 if call.parameter("limit").is_some() => Fault::EmptyPage,
        _ => Fault::Delay(Duration::from_millis(rng.u64(..100))),
    }
}

/// Faults at a random rate, four times as likely on the kinds that the verdicts rest on.
fn unleash_faults(scene: &Scene, mut rng: Rng) {
    let rate = rng.f64() * 0.08;
    let judged = ["analysisruns", "configmaps", "deployments", "jobs", "pods", "rollouts"];
    scene.proxy.page_size(rng.usize(2..8));
    scene.proxy.inject(move |call| {
        let weight = if judged.contains(&call.resource()) { 4.0 } else { 1.0 };
        let fault = (rng.f64() < rate * weight).then(|| random_fault(&mut rng, call));
        fault.inspect(|_| tally("faults", 1))
    });
}

/// A run that is interfered with once it has listed the Jobs, and again at its first DELETE.
fn troubled(run: Gleaner, scene: &Scene, units: &mut [Unit], rng: &mut Rng) -> Output {
    let (listed, deleting, proxy) = (Gate::default(), Gate::default(), &scene.proxy);
    proxy.once(Fault::HoldReply(listed.clone()), |call| call.lists("jobs"));
    proxy.once(Fault::HoldRequest(deleting.clone()), Call::is_deletion);
    unleash_faults(scene, rng.fork());
    let limits = ["--request-timeout", "1s", "--timeout", "60s", "--wait", "2s"];
    let mut running = scene.proxied(run).args(&limits).spawn();
    for (gate, before_second_read) in [(&listed, true), (&deleting, false)] {
        wait_until("its turn", || gate.arrivals() > 0 || !running.is_running());
        for _ in 0..rng.u8(..3) {
            units[rng.usize(..UNITS)].rescue(scene, rng, before_second_read);
        }
        gate.open();
    }
    if let Some(signal) = ["KILL", "TERM"].get(rng.usize(..8)) {
        std::thread::sleep(Duration::from_millis(rng.u64(..40)));
        if running.is_running() {
            running.signal(signal);
            tally(&format!("SIG{signal}"), 1);
        }
    }
    running.wait()
}

/// The API server deletes a Pod in two writes, and stops between them if its client hangs up.
/// The Pod collector, which does not run here, finishes that.
fn is_half_deleted_pod(object: &Value) -> bool {
    let metadata = &object["metadata"];
    object.kind() == "Pod" && metadata["deletionGracePeriodSeconds"] == 0 && metadata["finalizers"].is_null()
}

fn round(lab: Sandbox, rng: &mut Rng) {
    // The Pod that a killed run leaves behind is an orphan; no collector runs here to take it.
    let policy = POLICY.replace("[ConfigMap, Secret]", "[ConfigMap, Pod]");
    let scene = Scene::on(lab).populated();
    let create = |number| Unit::create(&scene, rng, &format!("unit-{number}"));
    let mut units: Vec<_> = (0..UNITS).map(create).collect();
    let archive = scene.path(&scene.unique("archive"));
    let run = || scene.run(&policy).arg("--archive").arg(&archive);

    let out = troubled(run(), &scene, &mut units, rng);
    tally(&format!("exit {}", out.code), 1);
    assert!(matches!(out.code, -1 | 0 | 1 | 3), "{out}");
    let objects = |rescued: bool| {
        let chosen = units.iter().filter(move |unit| unit.rescued == rescued);
        chosen.flat_map(|unit| &unit.objects)
    };
    let assert_needed_stays = |out: &Output| {
        scene.assert_nothing_needed_went();
        for object in objects(true) {
            assert!(scene.exists(object), "{} was needed: {out}", object.name());
        }
    };
    assert_needed_stays(&out);

    let archived = crate::archive::names_in(&archive);
    let reported = out.json.is_object().then(|| out.deleted());
    let fixed = GARBAGE.map(|name| scene.named(name));
    for object in objects(false).chain(&fixed) {
        let (name, gone) = (object.name(), !scene.exists(object));
        assert!(!gone || archived.contains(&name.into()), "{name}: {out}");
        let claimed = reported.as_ref().is_some_and(|all| all.contains(&name));
        assert!(gone || !claimed, "{name} is still there: {out}");
        assert!(!gone || claimed || out.code != 0, "{name} is unreported: {out}");
        tally("deleted under faults", usize::from(gone));
    }
    if reported.is_some() {
        assert_eq!(out.code == 0, out.problems().is_empty(), "{out}");
        scene.assert_left(&out, &scene.left());
    }

    let next = run().success();
    assert_needed_stays(&next);
    for object in objects(false).chain(&fixed) {
        if let Some(left) = scene.get(object) {
            assert!(is_half_deleted_pod(&left), "{left} is left: {next}");
            assert_eq!(next.object("Pod", left.name())["reason"], "terminating");
            tally("half-deleted Pods", 1);
        }
    }
    tally("deleted by the next run", next.deleted().len());
    tally("rescued", objects(true).count());
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
#[ignore = "takes many minutes"]
fn no_fault_or_race_causes_a_wrong_deletion_or_a_false_report() {
    let first = setting("GLEANER_SOAK_SEED", 1);
    let seeds = Mutex::new(first..first + setting("GLEANER_SOAK_RUNS", 200));
    let lab = Sandbox::private(&[Ecosystem::Rollouts]);
    let next_seed = || seeds.lock().unwrap().next();
    // Most of a troubled run is spent waiting to retry.
    std::thread::scope(|scope| {
        for _ in 0..5 {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    let round = || round(lab.neighbour(), &mut Rng::with_seed(seed));
                    let thread = std::thread::Builder::new().name(format!("seed {seed}"));
                    let ended = std::thread::scope(|s| thread.spawn_scoped(s, round).unwrap().join());
                    tally("failed rounds", usize::from(ended.is_err()));
                    tally("rounds", 1);
                }
            });
        }
    });
    let tally = TALLY.lock().unwrap();
    println!("{tally:#?}");
    assert_eq!(tally["failed rounds"], 0);
}
