//! The cluster changes between the plan and the DELETE.

use crate::support::proxy::{Call, Choice, Fault};
use crate::support::scene::*;
use crate::support::*;

/// Runs with `change` made while the DELETE of `name` is on its way, after every check.
#[track_caller]
fn during_delete(scene: &Scene, name: &'static str, change: impl FnOnce()) -> Output {
    let delete = move |call: &Call| call.deletes(name);
    let out = scene.race(scene.sweep(), Fault::HoldRequest, delete, change);
    out.success()
}

#[track_caller]
fn assert_skipped(scene: &Scene, out: &Output, names: &[&str]) {
    assert_eq!((out.code, out.names_with("outcome", "skipped")), (0, names.into()), "{out}");
    scene.assert_left(out, names);
}

fn mark_keep(scene: &Scene, object: &Value) {
    scene.patch(object, json!({}).annotation("gleaner/keep", "true"));
}

fn add_owner(scene: &Scene, name: &str, owner: &str) {
    let adopted = scene.named(name).owned_by(&scene.named(owner));
    let owners = &adopted["metadata"]["ownerReferences"];
    scene.patch(&adopted, json!({"metadata": {"ownerReferences": owners}}));
}

#[test]
fn a_rollout_that_stops_being_healthy_keeps_its_run() {
    let scene = Scene::busy();
    let out = scene.after_planning(|| {
        scene.patch(&scene.named("web"), json!({"spec": {"replicas": 2}}));
    });
    assert_skipped(&scene, &out, &["passed"]);
}

#[test]
fn a_rollout_that_names_the_run_again_keeps_it() {
    let scene = Scene::busy();
    let current = json!({"name": "passed", "status": "Successful"});
    let status = json!({"canary": {"currentStepAnalysisRunStatus": current}});
    let out = scene.after_planning(|| {
        scene.patch_status(&scene.named("web"), status);
    });
    assert_skipped(&scene, &out, &["passed"]);
}

#[test]
fn a_workflow_that_is_retried_or_made_again_survives() {
    let policy = &one_rule("kinds: [Workflow.argoproj.io], history: {maxAge: 1h}");
    let workflow = |phase: &str, finished: Option<String>| {
        let status = json!({"phase": phase, "finishedAt": finished});
        object("argoproj.io/v1alpha1", "Workflow", "etl")
            .merge(json!({"spec": {"entrypoint": "main"}, "status": status}))
    };
    let scene = Scene::on(Sandbox::shared(&[Ecosystem::Workflows]));
    let retry = |failed: &Value| {
        scene.patch_status(failed, json!({"phase": "Running", "finishedAt": null}));
    };
    let make_again = |failed: &Value| {
        scene.delete(failed);
        scene.create(workflow("Running", None));
    };
    let moments: [(fn(_) -> _, Choice); 2] =
        [(Fault::HoldReply, |call| call.lists("workflows")), (Fault::HoldRequest, Call::is_deletion)];
    for (hold, chosen) in moments {
        for change in [&retry as &dyn Fn(&Value), &make_again] {
            let failed = scene.create(workflow("Failed", Some(ago(DAY))));
            let out = scene.race(scene.run(policy), hold, chosen, || change(&failed));
            assert!(scene.exists(&failed), "{out}");
            assert_eq!(out.success().outcome("Workflow", "etl"), "skipped");
            scene.delete(&failed);
        }
    }
}

#[test]
fn a_keep_mark_that_appears_on_the_object_wins_even_during_the_delete() {
    let scene = Scene::busy();
    let out = during_delete(&scene, "old", || mark_keep(&scene, &scene.named("old")));
    assert_skipped(&scene, &out, &["old", "old-pod"]);
}

#[test]
fn a_keep_mark_that_appears_on_the_owner_keeps_the_run() {
    let scene = Scene::busy();
    let mark = || mark_keep(&scene, &scene.named("web"));
    assert_skipped(&scene, &scene.after_planning(mark), &["passed"]);
}

#[test]
fn a_keep_mark_that_appears_on_the_owner_of_the_owner_keeps_the_run() {
    let scene = Scene::busy();
    add_owner(&scene, "web", "api");
    let out = scene.after_planning(|| {
        mark_keep(&scene, &scene.named("api"));
    });
    assert_skipped(&scene, &out, &["passed"]);
}

#[test]
fn a_keep_mark_that_appears_on_the_namespace_keeps_everything() {
    let scene = Scene::busy();
    let out = scene.after_planning(|| {
        mark_keep(&scene, &namespace(&scene.namespace));
    });
    assert_skipped(&scene, &out, &GARBAGE);
}

#[test]
fn a_keep_mark_that_appears_on_a_descendant_holds_back_the_root() {
    let scene = Scene::busy();
    let mark = || mark_keep(&scene, &scene.named("old-pod"));
    let out = scene.after_planning(mark);
    assert_skipped(&scene, &out, &["old", "old-pod"]);
}

#[test]
fn a_new_descendant_that_was_not_in_the_plan_holds_back_the_root() {
    let scene = Scene::busy();
    let out = scene.after_planning(|| {
        let late = pod("late", "Succeeded").label("gleaner/keep", "true");
        scene.create(late.controlled_by(&scene.named("old")));
    });
    assert_skipped(&scene, &out, &["old", "old-pod"]);
}

#[test]
fn an_orphan_that_gains_an_owner_stays() {
    let scene = Scene::busy();
    let out = during_delete(&scene, "orphan", || add_owner(&scene, "orphan", "api"));
    assert_skipped(&scene, &out, &["orphan"]);
}

#[test]
fn a_child_that_gains_an_owner_after_its_root_went_stays() {
    let scene = Scene::busy();
    let out = during_delete(&scene, "old-pod", || add_owner(&scene, "old-pod", "api"));
    assert_skipped(&scene, &out, &["old-pod"]);
}

#[test]
fn an_orphan_that_gains_a_user_stays() {
    let scene = Scene::busy();
    let volume = json!({"name": "settings", "configMap": {"name": "orphan"}});
    let out = scene.after_planning(|| {
        scene.create(pod("user", "Running").merge(json!({"spec": {"volumes": [volume]}})));
    });
    assert_skipped(&scene, &out, &["orphan"]);
}

#[test]
fn an_owner_and_child_made_between_two_lists_are_not_taken_for_an_orphan() {
    let mut scene = Scene::busy();
    let young = scene.add_needed(deployment("young"));
    scene.add_needed(config_map("young-settings").owned_by(&young));
    // What a list would have said just before the owner was made.
    let list = json!({"kind": "List", "apiVersion": "v1", "metadata": {}, "items": []});
    let earlier = Fault::Answer(200, list);
    scene.proxy.once(earlier, |call| call.lists("deployments"));
    scene.assert_left(&scene.sweep().success(), &[]);
}

#[test]
fn a_root_deleted_by_someone_else_with_its_children_orphaned_leaves_them() {
    let scene = Scene::busy();
    let old = scene.named("old");
    let out = during_delete(&scene, "old", || {
        // What the cluster's collector does for `kubectl delete --cascade=orphan`.
        let release = json!({"metadata": {"ownerReferences": null}});
        scene.patch(&scene.named("old-pod"), release);
        scene.delete(&old);
    });
    assert_eq!(out.outcome("Job", "old"), "skipped");
    scene.assert_left(&out, &["old-pod"]);
}

#[test]
fn an_orphan_finalizer_that_appears_during_the_delete_is_not_removed() {
    let scene = Scene::busy();
    let out = during_delete(&scene, "old", || {
        scene.patch(&scene.named("old"), json!({}).finalizer("orphan"));
    });
    assert_skipped(&scene, &out, &["old", "old-pod"]);
}

#[test]
fn a_team_that_raises_its_keep_count_keeps_the_run() {
    let scene = Scene::busy();
    let out = scene.after_planning(|| {
        let keep = json!({}).annotation("gleaner/keep-successful", "3");
        scene.patch(&scene.named("web"), keep);
    });
    assert_skipped(&scene, &out, &["passed"]);
}

#[test]
fn an_orphaning_delete_by_someone_else_is_not_taken_for_one_whose_reply_was_lost() {
    let scene = Scene::busy();
    scene.proxy.once(Fault::Reset, |call| call.deletes("old"));
    let out = during_delete(&scene, "old", || {
        scene.send("DELETE", &scene.object_path(&scene.named("old")), Some(&json!({"propagationPolicy": "Orphan"})));
    });
    assert_skipped(&scene, &out, &["old", "old-pod"]);
}
