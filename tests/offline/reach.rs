//! What a deletion reaches by ways other than owner references, and what only seems to be in its reach.

use crate::support::{ecosystems::*, scenario::*, *};

const APPLICATIONS: &str = "Application.argoproj.io";
const DEFINITIONS: &str = "CustomResourceDefinition.apiextensions.k8s.io";

fn old(object: Value) -> Value {
    stored(object, 30 * DAY)
}

fn cluster_scoped(object: Value) -> Value {
    let mut object = old(object);
    object["metadata"].as_object_mut().unwrap().remove("namespace");
    object
}

fn kept(object: Value) -> Value {
    object.label("gleaner/keep", "true")
}

/// One that prunes, and tracks `object` by label alone.
fn tracking(object: &Value, unwanted: bool, server: &str) -> Value {
    let resource = json!({
        "group": group_of(object), "kind": object.kind(), "namespace": namespace_of(object), "name": object.name(),
        "requiresPruning": unwanted,
    });
    let fields = json!({"spec": {"destination": {"server": server}}, "status": {"resources": [resource]}});
    old(application("app").finalizer("resources-finalizer.argocd.argoproj.io").merge(fields))
}

const HERE: &str = "https://kubernetes.default.svc";

#[test]
fn an_application_takes_what_it_no_longer_wants_and_is_held_by_its_guards() {
    let settings = old(config_map("settings"));
    let plan =
        |object: Value| plan_snapshot(&[tracking(&object, true, HERE), object], &expire_all(APPLICATIONS)).success();
    assert_eq!(plan(settings.clone()).doomed(), ["app", "settings"]);
    plan(kept(settings)).assert_verdict("Application", "app", "keep", "gleaner/keep");
}

#[test]
fn only_a_mark_that_the_manager_honours_takes_an_object_out_of_its_cascade() {
    let policy = one_rule(&format!("kinds: [{APPLICATIONS}], despite: [argocd], expired: {{after: 1d}}"));
    for (option, doomed) in [("Prune=false", &["app", "settings"][..]), ("Delete=false", &["app"])] {
        let settings = old(config_map("settings").annotation("argocd.argoproj.io/sync-options", option));
        let out = plan_snapshot(&[tracking(&settings, false, HERE), settings], &policy).success();
        assert_eq!(out.doomed(), doomed, "{option}");
    }
}

#[test]
fn an_application_for_another_cluster_takes_no_namesake_here() {
    let web = old(deployment("web"));
    let objects = [tracking(&web, false, "https://spoke.example"), web];
    assert_eq!(plan_snapshot(&objects, &expire_all(APPLICATIONS)).success().doomed(), ["app"]);
}

#[test]
fn a_dependent_waits_for_an_owner_that_its_manager_may_leave() {
    let (web, root) = (old(deployment("web")), old(config_map("root")));
    let shared = old(secret("shared").controlled_by(&root).owned_by(&web));
    let objects = [tracking(&web, false, HERE), web, root, shared];
    let out = plan_snapshot(&objects, &expire_all(&format!("{APPLICATIONS}, ConfigMap"))).success();
    assert!(
        out.object("Secret", "shared")["wave"].as_u64() > out.object("Deployment", "web")["wave"].as_u64(),
        "{out}"
    );
}

#[test]
fn a_claim_stays_for_the_keep_mark_on_its_volume() {
    let claim = old(claim("data").merge(json!({"spec": {"volumeName": "disk"}})));
    let volume = cluster_scoped(object("v1", "PersistentVolume", "disk"));
    let doomed =
        |volume| plan_snapshot(&[claim.clone(), volume], &expire_all("PersistentVolumeClaim")).success().doomed().len();
    assert_eq!((doomed(volume.clone()), doomed(kept(volume))), (1, 0));
}

#[test]
fn a_definition_whose_name_was_refused_takes_no_objects() {
    let definition = |accepted: &str| {
        cluster_scoped(crd("example.com", "Widget").merge(json!({"status": {"acceptedNames": {"kind": accepted}}})))
    };
    let widget = old(object("example.com/v1", "Widget", "one"));
    let taken = |accepted| {
        plan_snapshot(&[definition(accepted), widget.clone()], &expire_all(DEFINITIONS))
            .success()
            .doomed()
            .contains(&"one")
    };
    assert_eq!((taken("Widget"), taken("")), (true, false));
}

#[test]
fn a_root_stays_if_kubernetes_would_take_a_child_whose_other_owner_is_in_another_namespace() {
    let (root, far) = (old(config_map("root")), old(secret("far")).in_namespace("elsewhere"));
    let child = old(secret("child").owned_by(&root).owned_by(&far));
    assert!(plan_snapshot(&[root, far, child], &expire_all("ConfigMap")).success().doomed().is_empty());
}

#[test]
fn what_is_used_without_being_named_in_a_spec_stays() {
    let volumes =
        json!({"volumes": [{"name": "scratch", "ephemeral": {}}, {"name": "b", "configMap": {"name": "settings"}}]});
    let from_template = json!({"status": {"storedWorkflowTemplateSpec": volumes}});
    for (user, used) in [
        (object("v1", "Service", "web"), object("v1", "Endpoints", "web")),
        (pod("web", "Running").merge(json!({"spec": volumes})), claim("web-scratch")),
        (workflow("etl", "Running", &ago(DAY)).merge(from_template), config_map("settings")),
    ] {
        let out = plan_snapshot(&[old(user), old(used.clone())], &expire_all(used.kind())).success();
        out.assert_verdict(used.kind(), used.name(), "keep", "is used by");
    }
}

#[test]
fn a_namesake_mentions_a_name_only_with_another_namespace_before_it() {
    let policy = one_rule("kinds: [Secret], selector: generated, grace: 0s, unused: {}");
    let source = old(secret("db.v1").label("generated", "true"));
    let plan = |value: &str| {
        let copy = old(secret("db.v1").annotation("source", value))
            .merge(json!({"metadata": {"namespace": "other", "uid": "copy"}}));
        plan_snapshot(&[source.clone(), copy], &policy).success().doomed().len()
    };
    assert_eq!((plan("other/db.v1"), plan(&format!("{}/db.v1", namespace_of(&source)))), (1, 0));
}

#[test]
fn a_finish_time_that_cannot_be_read_makes_no_run_old() {
    let policy = one_rule("kinds: [Workflow.argoproj.io], history: {maxAge: 1d}");
    assert!(plan_snapshot(&[old(workflow("etl", "Succeeded", "just now"))], &policy).success().doomed().is_empty());
}

#[test]
fn a_rule_that_an_earlier_one_hides_is_told_of() {
    let policy = "version: 1\nrules:\n- {name: marks, expired: {annotations: [gleaner]}}\n- {name: age, kinds: [Pod], expired: {after: 1d}}";
    let out = plan_snapshot(&[old(pod("web", "Running"))], policy).success();
    assert!(out.doomed().is_empty() && out.notes().contains("rule age: `after` never applies"), "{out}");
}
