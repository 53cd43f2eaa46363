//! Parts of the API server itself that are broken, or refuse.

use std::net::TcpListener;
use std::sync::{LazyLock, Mutex, MutexGuard};

use crate::support::proxy::{Call, Fault};
use crate::support::scene::*;
use crate::support::webhook::{LOCKED, REFUSAL, refuse_locked_deletions};
use crate::support::*;

/// What these tests break is cluster-wide, so they take turns on a cluster of their own.
fn alone() -> (Scene, MutexGuard<'static, Sandbox>) {
    static CLUSTER: LazyLock<Mutex<Sandbox>> = LazyLock::new(|| Mutex::new(Sandbox::private(&[Ecosystem::Rollouts])));
    let turn = CLUSTER.lock().unwrap_or_else(|e| e.into_inner());
    (Scene::on(turn.neighbour()).populated(), turn)
}

fn definition_of(api_version: &str, kind: &str) -> Value {
    crd(api_version.split_once('/').unwrap().0, kind)
}

#[test]
fn a_dead_aggregated_api_is_a_note_and_its_kinds_are_not_taken_as_removed() {
    let (mut scene, _turn) = alone();
    let name = "v1.dead.example.com";
    let service = scene.create(object("apiregistration.k8s.io/v1", "APIService", name).merge(json!({
        "spec": {
            "group": "dead.example.com", "version": "v1", "insecureSkipTLSVerify": true,
            "groupPriorityMinimum": 100, "versionPriority": 100,
            "service": {"namespace": scene.namespace, "name": "absent"},
        },
    })));
    wait_until("the API is known to be down", || {
        let conditions = &scene.get(&service).unwrap()["status"]["conditions"];
        let groups = scene.send("GET", "/apis", None).to_string();
        conditions[0]["status"] == "False" && groups.contains("dead.example.com")
    });
    let owner = absent("dead.example.com/v1", "Gauge", "unseen");
    scene.add_needed(config_map("child").owned_by(&owner));
    let eager = POLICY.replace("[reference], minAge: 0s}", "[reference, removed-kind], minAge: 0s}\n    grace: 0s");
    let out = scene.proxied(scene.run(&eager)).output();
    let named = scene.run(&one_rule("kinds: [Gauge.dead.example.com], expired: {after: 1h}")).output();
    scene.delete(&service);

    scene.assert_left(&out, &[]);
    let told = out.notes() + &out.problems();
    assert!(told.contains("dead.example.com"), "{out}");
    let tries = scene.proxy.calls(|call| call.path.contains("dead.example"));
    assert!(tries.len() <= 5, "{tries:?}");
    assert!(named.exits(3).problems().contains("dead.example.com"));
}

#[test]
fn a_dead_conversion_webhook_makes_only_the_children_of_its_kind_unknown() {
    let (mut scene, _turn) = alone();
    let version = scene.define_kind("Widget");
    let widget = scene.create(object(&version, "Widget", "alive"));
    scene.add_needed(config_map("widget-settings").owned_by(&widget));

    let webhook = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", webhook.local_addr().unwrap());
    std::thread::spawn(move || webhook.incoming().for_each(drop));
    let definition = definition_of(&version, "Widget");
    let v1 = &definition["spec"]["versions"][0];
    let versions =
        [v1.clone().merge(json!({"served": false})), v1.clone().merge(json!({"name": "v2", "storage": false}))];
    let webhook = json!({"clientConfig": {"url": url}, "conversionReviewVersions": ["v1"]});
    let conversion = json!({"strategy": "Webhook", "webhook": webhook});
    let patch = json!({"spec": {"versions": versions, "conversion": conversion}});
    scene.patch(&definition, patch);
    let converted = scene.object_path(&widget).replace("/v1/", "/v2/");
    wait_until("conversion fails", || scene.try_request("GET", &converted, None).unwrap().0 == 500);

    let out = scene.sweep().output();
    let repair = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
    scene.patch(&definition, repair);
    scene.assert_left(&out, &[]);
    assert_eq!(out.verdict("ConfigMap", "widget-settings"), "keep");
    assert!(out.exits(3).problems().contains("widgets"));
    let tries = scene.proxy.calls(|call| call.reads("widgets"));
    assert!(tries.len() <= 10, "{tries:?}");
}

#[test]
fn a_definition_removed_after_discovery_proves_nothing_about_its_objects() {
    let (mut scene, _turn) = alone();
    let version = scene.define_kind("Widget");
    let widget = scene.create(object(&version, "Widget", "doomed"));
    scene.add_needed(config_map("widget-settings").owned_by(&widget));
    let list = |call: &Call| call.lists("widgets");
    let out = scene.race(scene.sweep(), Fault::HoldRequest, list, || {
        scene.delete(&definition_of(&version, "Widget"));
        let path = scene.collection_path(&widget);
        wait_until("the kind is not served", || scene.try_request("GET", &path, None).unwrap().0 == 404);
    });
    scene.assert_left(&out, &[]);
    scene.assert_next_run_finishes();
}

#[test]
fn a_definition_removed_during_the_sweep_leaves_the_other_work_alone() {
    let (scene, _turn) = alone();
    let version = scene.define_kind("Widget");
    let widget = scene.create(object(&version, "Widget", "doomed").annotation("gleaner/expires", &ago(DAY)));
    let group = version.trim_end_matches("/v1");
    let policy = format!("{POLICY}  - {{name: ttl, kinds: [Widget.{group}], expired: {{annotations: [gleaner]}}}}");
    let delete = |call: &Call| call.deletes("doomed");
    let out = scene.race(scene.run(&policy), Fault::HoldRequest, delete, || {
        scene.delete(&definition_of(&version, "Widget"));
        scene.await_gone(&widget);
    });
    assert_ne!(out.outcome("Widget", "doomed"), "deleted");
    scene.assert_left(&out, &[]);
    scene.proxied(scene.run(&policy)).success();
}

#[test]
fn a_refusal_by_admission_shows_in_a_server_dry_run_and_fails_only_that_unit() {
    let scene = Scene::busy();
    refuse_locked_deletions(&scene);
    let old = scene.named("old");
    scene.patch(&old, json!({}).label(LOCKED, "yes"));

    let rehearsal = scene.sweep().arg("--dry-run=server").exits(3);
    assert!(rehearsal.problems().contains(REFUSAL), "{rehearsal}");
    assert_eq!(scene.left(), GARBAGE);

    let out = scene.sweep().exits(3);
    assert_eq!(out.outcome("Job", "old"), "failed");
    assert!(out.problems().contains(REFUSAL), "{out}");
    scene.assert_left(&out, &["old", "old-pod"]);
    assert_eq!(scene.proxy.calls(|call| call.deletes("old")).len(), 1);

    scene.patch(&old, json!({"metadata": {"labels": {LOCKED: null}}}));
    scene.assert_next_run_finishes();
}

#[test]
fn a_namespace_that_admission_protects_is_not_emptied() {
    let lab = Sandbox::shared(&[]);
    refuse_locked_deletions(&lab);
    let settings = lab.create(config_map("settings"));
    let marks = json!({}).label(LOCKED, "yes").annotation("gleaner/expires", &ago(DAY));
    lab.patch(&namespace(&lab.namespace), marks);
    let policy = &one_rule("kinds: [Namespace], expired: {annotations: [gleaner]}");
    let out = lab.run(policy).exits(3);
    assert_eq!(out.outcome("Namespace", &lab.namespace), "failed");
    assert!(lab.exists(&settings), "{out}");
}
