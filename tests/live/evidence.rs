//! Each kind of evidence that is read again before a DELETE, changed alone between the plan and the sweep.
//!
//! Cases that need the set of served kinds to hold still have a control plane of their own.

use crate::support::ecosystems::*;
use crate::support::proxy::{Call, Fault};
use crate::support::scenario::*;
use crate::support::scene::*;
use crate::support::*;

fn scene() -> Scene {
    Scene::on(Sandbox::shared(&[Ecosystem::Rollouts, Ecosystem::Flux]))
}

/// Every object of these kinds that [`doomed`] has labelled.
fn expire_doomed(kinds: &str) -> String {
    one_rule(&format!("kinds: [{kinds}], selector: doomed=yes, expired: {{after: 0s}}"))
}

fn doomed(object: Value) -> Value {
    object.label("doomed", "yes")
}

fn keep() -> Value {
    json!({}).annotation("gleaner/keep", "true")
}

/// Runs `policy`, with `change` made when the plan is complete and nothing has been read again.
/// The state is kept in a neighbour, so that the scene's own namespace can go.
#[track_caller]
fn after_planning<T>(scene: &Scene, policy: &str, change: impl FnOnce() -> T) -> Output {
    let office = Scene::on(scene.neighbour());
    let scope = ["-n", &scene.namespace, "-n", &office.namespace, "--state-namespace", &office.namespace];
    let run = scene.gleaner(&["run", "--yes", "-o=json", "--wait=1s"]).args(&scope).policy(&office.pausing(policy));
    scene.race(run, Fault::HoldRequest, Call::saves_state, || _ = change())
}

/// The object was planned to go, and gleaner sent no DELETE at all, for a reason with these words.
#[track_caller]
fn assert_spared(scene: &Scene, out: &Output, object: &Value, words: &str) {
    let entry = out.object(object.kind(), object.name());
    assert_eq!(entry["outcome"], "skipped", "{out}");
    assert!(entry["detail"].as_str().unwrap().contains(words), "{out}");
    assert_eq!(scene.deletion_order(), [""; 0], "{out}");
    assert!(scene.is_untouched(object));
}

#[test]
fn a_run_stays_if_its_rollout_vanishes() {
    let scene = scene();
    let web = scene.create(rollout("web"));
    let run = scene.create(passed_run("passed", &web));
    let out = after_planning(&scene, POLICY, || scene.delete(&web));
    assert_spared(&scene, &out, &run, "no longer there");
}

#[test]
fn an_older_run_stays_if_the_one_that_was_kept_in_its_place_vanishes() {
    let scene = scene();
    let web = scene.create(rollout("web"));
    let newer = scene.create(passed_run("newer", &web));
    let older = scene.create(analysis_run("older", "Successful", &ago(2 * DAY)).controlled_by(&web));
    let policy = one_rule("kinds: [AnalysisRun.argoproj.io], history: {keepSuccessful: 1}");
    let out = after_planning(&scene, &policy, || scene.delete(&newer));
    assert_spared(&scene, &out, &older, "newer");
}

#[test]
fn a_root_stays_if_the_other_owner_of_its_kept_child_vanishes() {
    let scene = scene();
    let root = scene.create(doomed(config_map("root")));
    let other = scene.create(config_map("other"));
    scene.create(secret("shared").merge(keep()).owned_by(&root).owned_by(&other));
    let out = after_planning(&scene, &expire_doomed("ConfigMap"), || scene.delete(&other));
    assert_spared(&scene, &out, &root, "other");
}

#[test]
fn a_child_of_two_roots_stays_if_the_one_that_is_not_its_controller_gains_a_keep_mark() {
    let scene = scene();
    let [controller, owner] = ["controller", "owner"].map(|name| scene.create(doomed(config_map(name))));
    let child = scene.create(secret("child").controlled_by(&controller).owned_by(&owner));
    let out = after_planning(&scene, &expire_doomed("ConfigMap"), || scene.patch(&owner, keep()));
    assert_spared(&scene, &out, &child, "owner");
}

#[test]
fn a_dependent_that_would_go_first_stays_if_its_root_is_no_longer_selected() {
    let scene = scene();
    let root = scene.create(doomed(config_map("root")));
    let child = scene.create(secret("child").owned_by(&root));
    let out =
        after_planning(&scene, &expire_doomed("ConfigMap"), || scene.patch(&root, json!({}).label("doomed", "no")));
    assert_spared(&scene, &out, &child, "changed");
}

/// A ConfigMap whose owner lives but is in no list, as if it had been made just after each.
fn child_of_an_unlisted_owner(scene: &Scene) -> Value {
    let empty = json!({"kind": "List", "apiVersion": "v1", "metadata": {}, "items": []});
    scene.proxy.always(Fault::Answer(200, empty), |call| call.lists("limitranges"));
    scene.create(config_map("settings").owned_by(&scene.create(object("v1", "LimitRange", "owner"))))
}

#[test]
fn an_orphan_stays_if_asking_for_its_owner_by_name_finds_it() {
    let scene = scene();
    let child = child_of_an_unlisted_owner(&scene);
    assert_spared(&scene, &scene.sweep().success(), &child, "exists after all");
}

#[test]
fn an_orphan_stays_if_asking_for_its_owner_gives_a_404_that_does_not_name_it() {
    let about_another = json!({"kind": "Status", "code": 404, "reason": "NotFound", "details": {"name": "another"}});
    for fault in [Fault::Plain(404), Fault::status(404, "NotFound"), Fault::Answer(404, about_another)] {
        let scene = scene();
        let child = child_of_an_unlisted_owner(&scene);
        scene.proxy.always(fault, |call| call.name() == "owner");
        assert_spared(&scene, &scene.sweep().exits(3), &child, "could not be read again");
    }
}

#[test]
fn an_orphan_stays_if_a_namesake_of_its_owner_of_a_retired_version_appears() {
    let scene = scene();
    let orphan = scene.create(config_map("settings").owned_by(&absent("apps/v1beta1", "Deployment", "web")));
    let out = after_planning(&scene, POLICY, || scene.create(deployment("web")));
    assert_spared(&scene, &out, &orphan, "exists after all");
}

#[test]
fn an_orphan_stays_if_the_removed_kind_of_its_owner_is_served_again() {
    let scene = Scene::on(Sandbox::private(&[]));
    let owner = absent(&format!("{}.example.com/v1", scene.namespace), "Gadget", "gadget");
    let orphan = scene.create(config_map("settings").owned_by(&owner));
    let policy = one_rule("kinds: [ConfigMap], grace: 0s, orphaned: {owners: [removed-kind], minAge: 0s}");
    let out = after_planning(&scene, &policy, || scene.define_kind("Gadget"));
    assert_spared(&scene, &out, &orphan, "kinds that the cluster serves");
}

#[test]
fn a_run_stays_if_a_kept_object_of_an_unexpected_kind_is_attached_to_it() {
    let scene = scene();
    let run = scene.create(passed_run("passed", &scene.create(rollout("web"))));
    let out = after_planning(&scene, POLICY, || scene.create(config_map("notes").merge(keep()).controlled_by(&run)));
    assert_spared(&scene, &out, &run, "notes");
}

#[test]
fn a_job_stays_if_the_kustomization_that_had_dropped_it_lists_it_again() {
    let scene = scene();
    let manager = scene.create(kustomization("shop"));
    let job = scene.create(old_job("migrate").applied_by(&manager));
    let status = json!({"kind": "Kustomization"}).declaring(&[&job])["status"].take();
    let out = after_planning(&scene, POLICY, || scene.patch_status(&manager, status));
    assert_spared(&scene, &out, &job, "shop");
}

#[test]
fn a_kustomization_stays_if_it_comes_to_manage_another_object() {
    let scene = scene();
    let manager = scene.create(doomed(kustomization("shop")));
    let policy = expire_doomed(KUSTOMIZATION);
    let out = after_planning(&scene, &policy, || scene.create(config_map("late").applied_by(&manager)));
    assert_spared(&scene, &out, &manager, "is now managed by");
}

#[test]
fn a_pruning_kustomizations_namespace_and_its_contents_are_left_to_flux() {
    let lab = Sandbox::private(&[Ecosystem::Flux]);
    let team = lab.neighbour();
    let manager = lab.place(doomed(kustomization("shop")));
    let home = namespace(&team.namespace);
    let home = lab.patch(&home, home.clone().applied_by(&manager));
    let web = team.create(deployment("web").applied_by(&manager));
    lab.create(manager.declaring(&[&home, &web]));

    let policy = expire_doomed(&format!("{KUSTOMIZATION}, Namespace"));
    let out = lab.run(&policy).args(&["-n", &team.namespace, "--wait=1s"]).success();

    assert_eq!(out.names_with("verdict", "cascade"), [&team.namespace, "web"], "{out}");
    assert_eq!(lab.deletion_order(), ["shop"]);
    assert!(lab.is_untouched(&home) && lab.is_untouched(&web));
}

#[test]
fn a_namespace_or_a_definition_stays_if_it_gains_an_object_or_a_kind() {
    let lab = Sandbox::private(&[]);
    let preview = || {
        let scene = Scene::on(lab.neighbour());
        let home = scene.patch(&namespace(&scene.namespace), doomed(json!({})));
        scene.create(config_map("settings"));
        (scene, home)
    };
    let policy = expire_doomed("Namespace");

    let (scene, home) = preview();
    let out = after_planning(&scene, &policy, || scene.create(secret("late")));
    assert_spared(&scene, &out, &home, "would now go with");

    let (scene, home) = preview();
    let widget = |name| object(&format!("{}.example.com/v1", scene.namespace), "Widget", name);
    let out = after_planning(&scene, &policy, || scene.define_kind("Widget"));
    assert_spared(&scene, &out, &home, "kinds that the cluster serves");

    let definition = lab.list(&crd("any", "Any")).remove(0);
    let run = scene.gleaner(&["run", "--yes", "-o=json", "--wait=1s", "--state-namespace=default"]);
    let run = run.policy(&scene.pausing(&expire_all("crd")));
    let out = scene.race(run, Fault::HoldRequest, Call::saves_state, || _ = scene.create(widget("late")));
    assert_spared(&scene, &out, &definition, "would now go with");
}

#[test]
fn an_emptied_namespace_stays_if_one_of_its_objects_comes_back_with_a_keep_mark() {
    let scene = Scene::on(Sandbox::private(&[]));
    let settings = scene.create(config_map("settings"));
    let slow = scene.create(secret("slow").finalizer(HOLD));

    let running = scene.run_outliving_namespace(&expire_all("Namespace")).spawn();
    wait_until("the run waits for the Secret", || scene.is_terminating(&slow) && !scene.exists(&settings));
    let settings = scene.create(config_map("settings").merge(keep()));
    scene.release(&slow);

    assert_eq!(running.wait().outcome("Namespace", &scene.namespace), "skipped");
    assert!(scene.is_untouched(&settings) && scene.is_untouched(&namespace(&scene.namespace)));
}
