//! A sandbox behind the proxy, and what must hold in it after any run, however bad the day.

use std::ops::Deref;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::crds::Ecosystem;
use super::fixtures::*;
pub use super::garbage::orphan;
use super::process::wait_until;
use super::proxy::{Call, Fault, Gate, Proxy};
use super::runner::{Gleaner, Output};
use super::sandbox::Sandbox;

pub const POLICY: &str = "
version: 1
rules:
  - name: runs
    kinds: [AnalysisRun.argoproj.io]
    history: {keepSuccessful: 0, minAge: 0s}
  - name: jobs
    kinds: [Job.batch]
    history: {maxAge: 1h, minAge: 0s}
  - name: orphans
    kinds: [ConfigMap, Secret]
    orphaned: {owners: [reference], minAge: 0s}
";

/// The names of what [`POLICY`] removes from a [`Scene::busy`].
pub const GARBAGE: [&str; 4] = ["old", "old-pod", "orphan", "passed"];

pub fn old_job(name: &str) -> Value {
    job(name, "Complete", &ago(DAY))
}

pub fn passed_run(name: &str, rollout: &Value) -> Value {
    analysis_run(name, "Successful", &ago(DAY)).controlled_by(rollout)
}

/// It dereferences to its [`Sandbox`].
pub struct Scene {
    lab: Sandbox,
    pub proxy: Proxy,
    kubeconfig: PathBuf,
    garbage: Vec<Value>,
    needed: Vec<Value>,
}

impl Scene {
    pub fn on(lab: Sandbox) -> Self {
        let proxy = Proxy::start(&lab);
        Self {
            kubeconfig: lab.kubeconfig(&proxy.url(), &lab.user.token),
            lab,
            proxy,
            garbage: Vec::new(),
            needed: Vec::new(),
        }
    }

    pub fn empty() -> Self {
        Self::on(Sandbox::shared(&[Ecosystem::Rollouts]))
    }

    pub fn busy() -> Self {
        Self::empty().populated()
    }

    /// Garbage of each rule of [`POLICY`], beside look-alikes that must stay.
    pub fn populated(mut self) -> Self {
        let web = self.add_needed(rollout("web"));
        self.add_garbage(passed_run("passed", &web));
        self.add_needed(analysis_run("running", "Running", &ago(DAY)).controlled_by(&web));
        let paused = json!({"status": {"phase": "Paused"}});
        let canary = self.add_needed(rollout("canary").merge(paused));
        self.add_needed(passed_run("awaited", &canary));
        let old = self.add_garbage(old_job("old"));
        self.add_garbage(pod("old-pod", "Succeeded").controlled_by(&old));
        let audited = self.add_needed(old_job("audited"));
        let evidence = pod("evidence", "Succeeded").label("gleaner/keep", "true");
        self.add_needed(evidence.controlled_by(&audited));
        self.add_garbage(orphan("orphan"));
        let api = self.add_needed(deployment("api"));
        self.add_needed(config_map("owned").owned_by(&api));
        self
    }

    pub fn add_garbage(&mut self, object: Value) -> Value {
        let object = self.create(object);
        self.garbage.push(object.clone());
        object
    }

    pub fn add_needed(&mut self, object: Value) -> Value {
        let object = self.create(object);
        self.needed.push(object.clone());
        object
    }

    /// The object as it was created.
    #[track_caller]
    pub fn named(&self, name: &str) -> Value {
        let mut all = self.garbage.iter().chain(&self.needed);
        all.find(|object| object.name() == name).unwrap().clone()
    }

    pub fn proxied(&self, gleaner: Gleaner) -> Gleaner {
        gleaner.kubeconfig(&self.kubeconfig)
    }

    /// A run of [`POLICY`] through the proxy.
    pub fn sweep(&self) -> Gleaner {
        self.proxied(self.run(POLICY))
    }

    /// Runs gleaner, and calls `change` while the first chosen request or its reply is held.
    #[track_caller]
    pub fn race(
        &self,
        gleaner: Gleaner,
        hold: fn(Gate) -> Fault,
        chosen: impl Fn(&Call) -> bool + Send + 'static,
        change: impl FnOnce(),
    ) -> Output {
        let gate = Gate::default();
        self.proxy.once(hold(gate.clone()), chosen);
        let mut running = self.proxied(gleaner).spawn();
        wait_until("the race", || gate.arrivals() > 0 || !running.is_running());
        assert!(gate.arrivals() > 0, "no such request: {}", running.wait());
        change();
        gate.open();
        running.wait()
    }

    /// Runs [`POLICY`] with `change` made when the plan is complete and nothing has been read again.
    #[track_caller]
    pub fn after_planning(&self, change: impl FnOnce()) -> Output {
        self.race(self.run(&self.pausing(POLICY)), Fault::HoldRequest, Call::saves_state, change)
    }

    /// Gives the next run of a policy a new sighting, which it saves between its plan and its sweep.
    pub fn pausing(&self, policy: &str) -> String {
        self.create(object("v1", "LimitRange", "waiting").owned_by(&absent("v1", "Service", "gone")));
        let rule = "{name: patient, kinds: [LimitRange], grace: 1h, orphaned: {owners: [reference], minAge: 0s}}";
        format!("{policy}  - {rule}\n")
    }

    /// The sorted names of the garbage that still exists.
    pub fn left(&self) -> Vec<&str> {
        let left = self.garbage.iter().filter(|object| self.exists(object));
        let mut names: Vec<_> = left.map(Fixture::name).collect();
        names.sort_unstable();
        names
    }

    #[track_caller]
    pub fn assert_nothing_needed_went(&self) {
        for object in &self.needed {
            let intact = |now: Value| now["metadata"]["deletionTimestamp"].is_null();
            let name = object.name();
            assert!(self.get(object).is_some_and(intact), "{name} was deleted");
        }
    }

    /// Nothing needed went, exactly this garbage is left, and the report claims no more.
    #[track_caller]
    pub fn assert_left(&self, out: &Output, expected: &[&str]) {
        self.assert_nothing_needed_went();
        assert_eq!(self.left(), expected, "{out}");
        let deleted = out.deleted();
        assert!(!expected.iter().any(|name| deleted.contains(name)), "{out}");
        for outcome in ["deleted", "terminating", "skipped", "failed"] {
            let count = out.names_with("outcome", outcome).len();
            assert_eq!(out.json["summary"][outcome], count, "{outcome} in {out}");
        }
    }

    /// A run with no faults removes, and reports, whatever garbage is left.
    #[track_caller]
    pub fn assert_next_run_finishes(&self) {
        self.proxy.heal();
        let left = self.left();
        let out = self.sweep().success();
        assert_eq!(out.deleted(), left, "{out}");
        self.assert_left(&out, &[]);
    }

    /// What `gleaner-state` holds here; null if there is none.
    pub fn state(&self) -> Value {
        let stored = self.get(&config_map("gleaner-state")).unwrap_or_default();
        let text = stored["data"]["state.json"].as_str().unwrap_or("null");
        serde_json::from_str(text).unwrap()
    }

    pub fn set_state(&self, text: &str) {
        let state = self.place(object("v1", "ConfigMap", "gleaner-state"));
        let data = json!({"data": {"state.json": text}});
        match self.exists(&state) {
            true => self.patch(&state, data),
            false => self.create(state.merge(data)),
        };
    }
}

impl Deref for Scene {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.lab
    }
}
