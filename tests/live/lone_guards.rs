//! Guards that others usually stand in front of, each in a case where it alone holds the deletion back.

use crate::support::ecosystems::*;
use crate::support::proxy::Fault;
use crate::support::scenario::*;
use crate::support::scene::*;
use crate::support::*;

/// The object is doomed while `resource` can be read, and is kept while it cannot.
#[track_caller]
fn assert_rests_on(scene: &Scene, object: &Value, resource: &'static str) {
    let policy = expire_all(object.kind());
    assert_eq!(scene.plan(&policy).success().verdict(object.kind(), object.name()), "delete");
    scene.proxy.always(Fault::status(403, "Forbidden"), move |call| call.reads(resource));
    let out = scene.proxied(scene.plan(&policy)).output();
    out.assert_verdict(object.kind(), object.name(), "keep", resource);
}

fn scene() -> Scene {
    Scene::on(Sandbox::shared(&[Ecosystem::Flux]))
}

#[test]
fn an_expired_object_stays_while_its_owner_cannot_be_read() {
    let scene = scene();
    let owner = scene.create(object("v1", "LimitRange", "owner"));
    assert_rests_on(&scene, &scene.create(config_map("settings").owned_by(&owner)), "limitranges");
}

#[test]
fn an_expired_object_stays_while_its_likely_users_cannot_be_read() {
    let scene = scene();
    assert_rests_on(&scene, &scene.create(config_map("settings")), "pods");
}

#[test]
fn an_object_without_marks_stays_while_a_manager_that_might_list_it_cannot_be_read() {
    let scene = scene();
    assert_rests_on(&scene, &scene.create(object("v1", "LimitRange", "limits")), "kustomizations");
}

#[test]
fn a_manager_stays_while_a_kind_that_it_lists_cannot_be_read() {
    let scene = scene();
    let limits = scene.create(object("v1", "LimitRange", "limits"));
    assert_rests_on(&scene, &scene.create(kustomization("shop").declaring(&[&limits])), "limitranges");
}

#[test]
fn an_expired_object_stays_while_its_cluster_cannot_be_read() {
    let scene = Scene::on(Sandbox::shared(&[Ecosystem::ClusterApi]));
    let limits = object("v1", "LimitRange", "limits").label(workload_cluster::CLUSTER_NAME, "dev");
    assert_rests_on(&scene, &scene.create(limits), "clusters");
}

#[test]
fn an_object_under_a_job_stays_while_only_the_jobs_metadata_can_be_read() {
    let scene = scene();
    let active = scene.create(job("active", "Running", &ago(DAY)));
    scene.create(object("v1", "LimitRange", "limits").controlled_by(&active));
    // The first list, of metadata, finds the owner. The second would tell that it is running.
    let mut lists = 0;
    scene.proxy.inject(move |call| {
        lists += usize::from(call.lists("jobs"));
        (call.lists("jobs") && lists > 1).then(|| Fault::status(403, "Forbidden"))
    });

    let out = scene.proxied(scene.plan(&expire_all("LimitRange"))).output();
    out.assert_verdict("LimitRange", "limits", "keep", "jobs");
}

#[test]
fn a_job_stays_if_its_missing_application_may_belong_to_another_argo_cd() {
    let lab = Sandbox::shared(&[Ecosystem::ArgoCd]);
    let tracked = |name| lab.place(old_job(name)).applied_by(&lab.place(application("shop")));
    lab.create(tracked("local"));
    lab.create(tracked("remote").annotation("argocd.argoproj.io/installation-id", "hub"));
    assert_eq!(lab.plan(&expire_all("Job.batch")).success().doomed(), ["local"]);
}

#[test]
fn a_definition_that_serves_no_version_stays_because_its_objects_cannot_be_seen() {
    let lab = Sandbox::shared(&[]);
    let mut definition = crd(&format!("{}.example.com", lab.namespace), "Relic").label("case", &lab.namespace);
    definition["spec"]["versions"][0]["served"] = false.into();
    let definition = lab.create(definition);

    let policy = one_rule(&format!("kinds: [crd], selector: case={}, expired: {{after: 0s}}", lab.namespace));
    let out = lab.gleaner(&["plan", "-o=json"]).policy(&policy).output();
    lab.delete(&definition);

    out.assert_verdict(definition.kind(), definition.name(), "keep", "Relic");
}

#[test]
fn include_exclude_and_the_namespace_flag_each_narrow_what_goes() {
    let objects = ["dev-a", "dev-b", "prod"].map(|name| stored(config_map(name).in_namespace(name), DAY));
    let everywhere = expire_all("ConfigMap");
    assert_eq!(plan_snapshot(&objects, &everywhere).args(&["-n", "prod"]).success().doomed(), ["prod"]);

    for (filter, expected) in [("include: [dev-*]", ["dev-a", "dev-b"]), ("exclude: [dev-b]", ["dev-a", "prod"])] {
        let on_the_policy = format!("{everywhere}namespaces: {{{filter}}}");
        let on_the_rule = one_rule(&format!("kinds: [ConfigMap], namespaces: {{{filter}}}, expired: {{after: 0s}}"));
        for policy in [on_the_policy, on_the_rule] {
            assert_eq!(plan_snapshot(&objects, &policy).success().doomed(), expected, "{policy}");
        }
    }
}

#[test]
fn a_root_stays_if_its_cascade_reaches_an_excluded_namespace() {
    let root = stored(object("v1", "PersistentVolume", "root"), DAY);
    let objects = [stored(config_map("child").owned_by(&root), DAY), root];
    let policy = expire_all("PersistentVolume");
    assert_eq!(plan_snapshot(&objects, &policy).success().doomed(), ["child", "root"]);

    let out = plan_snapshot(&objects, &format!("{policy}namespaces: {{exclude: [shop]}}")).success();
    assert!(out.doomed().is_empty() && out.message("PersistentVolume", "root").contains("shop"), "{out}");
}

#[test]
fn a_root_stays_while_the_other_owner_of_its_child_is_terminating() {
    let root = stored(config_map("root"), DAY);
    let leaving = json!({"metadata": {"deletionTimestamp": ago(MINUTE)}});
    let other = stored(secret("other").finalizer(HOLD).merge(leaving), DAY);
    let objects = [stored(secret("child").owned_by(&root).owned_by(&other), DAY), root, other];

    let out = plan_snapshot(&objects, &expire_all("ConfigMap")).success();
    out.assert_verdict("ConfigMap", "root", "keep", "other");
}

#[test]
fn despite_volumes_gives_up_neither_a_claim_that_is_itself_the_root_nor_a_node() {
    let gone = absent("apps/v1", "Deployment", "gone");
    let installer = absent("v1", "PersistentVolume", "gone");
    let volume = stored(object("v1", "PersistentVolume", "volume"), DAY);
    let node =
        stored(object("v1", "Node", "node").owned_by(&volume), DAY).merge(json!({"metadata": {"namespace": null}}));
    let objects = [
        stored(deployment("web"), DAY),
        stored(claim("data").owned_by(&gone), DAY),
        stored(config_map("settings").owned_by(&gone), DAY),
        volume.owned_by(&installer),
        node,
    ];
    let doomed = |rule: &str| plan_snapshot(&objects, &one_rule(rule)).success().doomed().join(" ");

    assert_eq!(doomed("despite: [volumes], orphaned: {owners: [reference]}"), "settings");
    assert_eq!(doomed("kinds: [PersistentVolume], despite: [volumes], expired: {after: 0s}"), "");
    assert_eq!(doomed("kinds: [PersistentVolume, Node], expired: {after: 0s}"), "node volume");
}

#[test]
fn what_a_user_needs_stays_when_the_user_was_nominated_too_but_is_held_back() {
    let user = stored(mounting(deployment("web"), "settings"), DAY);
    let kept = stored(secret("notes").label("gleaner/keep", "true").controlled_by(&user), DAY);
    let objects = [user, kept, stored(config_map("settings"), DAY)];

    let out = plan_snapshot(&objects, &expire_all("Deployment.apps, ConfigMap")).success();
    out.assert_verdict("ConfigMap", "settings", "keep", "Deployment web");
}

#[test]
fn an_unused_object_younger_than_min_age_stays() {
    let objects = [("old", 3 * HOUR), ("young", HOUR)].map(|(name, age)| stored(config_map(name).label("a", "b"), age));
    let objects = [&objects[..], &[stored(pod("web", "Running"), DAY)]].concat();
    let policy = one_rule("kinds: [ConfigMap], selector: a=b, grace: 0s, unused: {minAge: 2h}");
    assert_eq!(plan_snapshot(&objects, &policy).success().doomed(), ["old"]);
}

#[test]
fn a_limit_never_parts_two_roots_that_share_a_child() {
    let [first, second] = ["first", "second"].map(|name| stored(config_map(name), DAY));
    let objects = [stored(secret("child").controlled_by(&first).owned_by(&second), DAY), first, second];
    let doomed = |limit| plan_snapshot(&objects, &expire_all("ConfigMap")).arg(limit).success().doomed().join(" ");
    assert_eq!([doomed("--limit=2"), doomed("--limit=3")], ["", "child first second"]);
}
