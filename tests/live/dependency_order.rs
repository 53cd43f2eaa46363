//! What depends on something is gone before that thing is touched, and a survivor keeps what it uses.

use crate::support::departures::Departures;
use crate::support::ecosystems::*;
use crate::support::scenario::*;
use crate::support::*;

const BUNDLE: &str = "Bundle.smith.atlassian.com";

/// Runs the policy over a chain whose links are each held by a finalizer until their turn.
fn assert_taken_down_in_order(lab: &Sandbox, policy: &str, chain: &[&Value]) {
    for link in chain {
        lab.patch(link, json!({}).finalizer(HOLD));
    }
    let departures = Departures::watch(lab, chain);

    let mut running = lab.run(policy).spawn();
    wait_until("gleaner exits", || {
        if let Some(link) = chain.iter().find(|link| lab.is_terminating(link)) {
            lab.release(link);
        }
        !running.is_running()
    });

    let out = running.wait().success();
    let names: Vec<_> = chain.iter().map(|link| link.name()).collect();
    assert_eq!(lab.deletion_order(), names, "{out}");
    for pair in chain.windows(2) {
        departures.assert_gone_before_touched(pair[0], pair[1]);
    }
}

/// Every way in which a Pod spec names something, and the objects so named.
fn pod_spec_using_everything() -> (Value, Vec<Value>) {
    let container = |name: &str| {
        let key = |suffix: &str| json!({"name": format!("{name}-{suffix}"), "key": "k"});
        let all = |suffix: &str| json!({"name": format!("{name}-{suffix}")});
        json!([{
            "name": name,
            "env": [
                {"name": "A", "valueFrom": {"configMapKeyRef": key("key")}},
                {"name": "B", "valueFrom": {"secretKeyRef": key("key")}},
            ],
            "envFrom": [{"configMapRef": all("all")}, {"secretRef": all("all")}],
        }])
    };
    let projected = json!({"name": "projected"});
    let mut volumes = vec![
        json!({"configMap": {"name": "mounted"}}),
        json!({"secret": {"secretName": "mounted"}}),
        json!({"projected": {"sources": [{"configMap": projected}, {"secret": projected}]}}),
        json!({"persistentVolumeClaim": {"claimName": "data"}}),
        json!({"csi": {"nodePublishSecretRef": {"name": "csi"}}}),
        json!({"azureFile": {"secretName": "azure"}}),
    ];
    let mut used = vec![claim("data"), object("v1", "ServiceAccount", "robot")];
    for driver in ["cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"] {
        let name = driver.to_lowercase();
        volumes.push(json!({driver: {"secretRef": {"name": name}}}));
        used.push(secret(&name));
    }
    used.extend(["csi", "azure", "registry"].map(secret));
    let keys = ["main-key", "main-all", "init-key", "init-all", "debug-key", "debug-all"];
    for name in keys.into_iter().chain(["mounted", "projected"]) {
        used.extend([config_map(name), secret(name)]);
    }
    let spec = json!({
        "containers": container("main"), "initContainers": container("init"),
        "ephemeralContainers": container("debug"), "volumes": volumes,
        "serviceAccountName": "robot", "imagePullSecrets": [{"name": "registry"}],
    });
    (spec, used)
}

#[test]
fn a_surviving_pod_or_template_keeps_whatever_it_names_in_any_way() {
    let (spec, mut used) = pod_spec_using_everything();
    used.push(config_map("spare"));
    let users = [
        pod("user", "Running"),
        deployment("user"),
        replica_set("user"),
        object("apps/v1", "StatefulSet", "user"),
        object("apps/v1", "DaemonSet", "user"),
        object("v1", "ReplicationController", "user"),
        job("user", "Running", &ago(0)),
        cron_job("user"),
        rollout("user"),
    ];
    let policy = expire_all("ConfigMap, Secret, PersistentVolumeClaim, ServiceAccount");

    for user in users {
        let kind = user.kind().to_owned();
        let objects = used.iter().cloned().chain([with_pod_spec(user, spec.clone())]);
        let objects: Vec<_> = objects.map(|object| stored(object, DAY)).collect();

        assert_eq!(plan_snapshot(&objects, &policy).success().doomed(), ["spare"], "{kind}");
    }
}

fn assert_users_and_dependents_go_first(lab: &Sandbox) {
    let registry = lab.create(secret("registry"));
    let account = object("v1", "ServiceAccount", "robot");
    let account = lab.create(account.merge(json!({"imagePullSecrets": [{"name": "registry"}]})));
    let user = with_pod_spec(pod("web", "Running"), json!({"serviceAccountName": "robot"}));
    let user = lab.create(user);
    let dependent = lab.create(config_map("notes").owned_by(&user));

    let policy = expire_all("Secret, ServiceAccount, Pod, ConfigMap");
    assert_taken_down_in_order(lab, &policy, &[&dependent, &user, &account, &registry]);
}

#[test]
fn users_and_dependents_go_first() {
    assert_users_and_dependents_go_first(&Sandbox::shared(&[]));
}

#[test]
fn users_and_dependents_go_first_beside_the_clusters_own_collector() {
    assert_users_and_dependents_go_first(&Sandbox::with_controller_manager());
}

#[test]
fn a_controller_goes_before_its_pods_and_they_before_their_config() {
    let lab = Sandbox::with_controller_manager();
    let settings = lab.create(config_map("settings"));
    let web = lab.create(mounting(replica_set("web"), "settings"));
    let pods = || lab.list(&lab.place(pod("", "")));
    wait_until("the ReplicaSet has its Pod", || lab.get(&web).unwrap()["status"]["replicas"] == 1);
    let child = pods().remove(0);
    let departures = Departures::watch(&lab, &[&settings, &web, &child]);

    let out = lab.run(&expire_all("ConfigMap, ReplicaSet.apps")).success();

    assert_eq!(out.deleted().len(), 3, "{out}");
    departures.assert_vanished_in_order(&[&web, &child, &settings]);
    assert!(pods().is_empty());
}

#[test]
fn flux_depends_on_is_followed_in_reverse() {
    let lab = Sandbox::shared(&[Ecosystem::Flux]);
    let after = |name| json!({"spec": {"dependsOn": [{"name": name}]}});
    let base = lab.create(kustomization("base"));
    let apps = lab.create(kustomization("apps").merge(after("config")));
    let config = lab.create(kustomization("config").merge(after("base")));

    assert_taken_down_in_order(&lab, &expire_all(KUSTOMIZATION), &[&apps, &config, &base]);
}

#[test]
fn argo_cd_sync_waves_go_highest_first() {
    let lab = Sandbox::shared(&[Ecosystem::ArgoCd]);
    let removed = lab.place(application("shop"));
    let object = |name| lab.place(config_map(name)).applied_by(&removed);
    let wave = |name, wave| lab.create(object(name).annotation("argocd.argoproj.io/sync-wave", wave));
    let (early, unmarked) = (wave("early", "-1"), lab.create(object("unmarked")));
    let (ten, two) = (wave("ten", "10"), wave("two", "2"));

    let policy = impatient(&one_rule("kinds: [ConfigMap], orphaned: {owners: [argocd]}"));
    assert_taken_down_in_order(&lab, &policy, &[&ten, &two, &unmarked, &early]);
}

fn depending_on(lab: &Sandbox, object: Value, config_map: &str) -> Value {
    let target = format!("/namespaces/{}/ConfigMap/{config_map}", lab.namespace);
    lab.create(object.annotation("config.kubernetes.io/depends-on", &target))
}

#[test]
fn the_depends_on_annotation_is_followed_in_reverse() {
    let lab = Sandbox::shared(&[]);
    let base = lab.create(config_map("base"));
    let middle = depending_on(&lab, config_map("middle"), "base");
    let top = depending_on(&lab, config_map("top"), "middle");

    assert_taken_down_in_order(&lab, &expire_all("ConfigMap"), &[&top, &middle, &base]);
}

#[test]
fn a_cycle_is_printed_and_left_while_the_rest_goes() {
    let lab = Sandbox::shared(&[]);
    depending_on(&lab, config_map("hen"), "egg");
    depending_on(&lab, config_map("egg"), "hen");
    lab.create(config_map("free"));

    let out = lab.run(&expire_all("ConfigMap")).output();

    assert_eq!(out.deleted(), ["free"]);
    out.assert_verdict("ConfigMap", "hen", "keep", "cycle");
    assert!(out.notes().contains("hen ->") && out.notes().contains("egg ->"), "{out}");
}

#[test]
fn a_stuck_object_blocks_only_what_it_needs_until_a_later_run() {
    let lab = Sandbox::shared(&[]);
    let settings = lab.create(config_map("settings"));
    let stuck = lab.create(mounting(pod("stuck", "Running"), "settings").finalizer(HOLD));
    lab.create(config_map("unrelated"));
    let policy = expire_all("Pod, ConfigMap");
    let run = || lab.run(&policy).args(&["--wait", "1s"]).success();

    let first = run();
    assert_eq!(first.deleted(), ["unrelated"]);
    assert_eq!(first.outcome("Pod", "stuck"), "terminating");
    assert!(first.object("Pod", "stuck")["detail"].to_string().contains(HOLD));

    run();
    assert!(lab.is_untouched(&settings));

    lab.release(&stuck);
    assert_eq!(run().deleted(), ["settings"]);
}

#[test]
fn a_user_that_appears_during_the_run_saves_its_config() {
    let lab = Sandbox::shared(&[]);
    let settings = lab.create(config_map("settings"));
    let old = lab.create(mounting(pod("old", "Running"), "settings").finalizer(HOLD));

    let running = lab.run(&expire_all("Pod, ConfigMap")).spawn();
    wait_until("the run waits for the Pod", || lab.is_terminating(&old));
    lab.create(mounting(deployment("new"), "settings"));
    lab.release(&old);

    assert_eq!(running.wait().outcome("ConfigMap", "settings"), "skipped");
    assert!(lab.exists(&settings));
}

#[test]
fn a_namespace_is_emptied_in_order_before_it_is_touched() {
    let lab = Sandbox::with_controller_manager();
    let preview = lab.get(&namespace(&lab.namespace)).unwrap();
    let settings = lab.create(config_map("settings"));
    let user = lab.create(mounting(pod("web", "Running"), "settings"));
    let departures = Departures::watch(&lab, &[&preview, &settings, &user]);

    let out = lab.run_outliving_namespace(&expire_all("Namespace")).success();

    assert_eq!(out.names_with("verdict", "cascade"), ["settings", "web"]);
    assert_eq!(out.outcome("Namespace", &lab.namespace), "deleted");
    departures.assert_gone_before_touched(&user, &settings);
    departures.assert_gone_before_touched(&settings, &preview);
}

#[test]
fn a_crd_goes_after_its_objects_and_one_kept_object_holds_it_back() {
    let lab = Sandbox::private(&[]);
    let widget = object(&lab.define_kind("Widget"), "Widget", "widget");
    let kept = lab.create(widget.label("gleaner/keep", "true"));
    let definition = lab.list(&crd("any", "Any")).remove(0);
    let policy = expire_all("CustomResourceDefinition.apiextensions.k8s.io");
    let run = || lab.gleaner(&["run", "--yes", "-o", "json"]).policy(&policy).success();

    run().assert_verdict("CustomResourceDefinition", definition.name(), "keep", "widget");

    lab.patch(&kept, json!({"metadata": {"labels": null}}));
    let departures = Departures::watch(&lab, &[&definition, &kept]);
    assert_eq!(run().deleted(), ["widget", definition.name()]);
    departures.assert_gone_before_touched(&kept, &definition);
}

/// A Bundle's resources as Smith makes them, each owned by the one that it needs. Users come first.
fn bundled_resources(lab: &Sandbox, bundle: &Value) -> [Value; 3] {
    let needing = |name, needed: &Value| {
        let blocking = reference_to(needed).merge(json!({"blockOwnerDeletion": true}));
        lab.create(config_map(name).controlled_by(bundle).reference(blocking))
    };
    let database = lab.create(config_map("database").controlled_by(bundle));
    let binding = needing("binding", &database);
    [needing("app", &binding), binding, database]
}

fn bundle() -> Value {
    object("smith.atlassian.com/v1", "Bundle", "shop")
}

#[test]
fn a_bundle_gets_one_foreground_delete_and_is_the_last_to_vanish() {
    let lab = Sandbox::with_controller_manager();
    let bundle = lab.create(bundle());
    let [app, binding, database] = bundled_resources(&lab, &bundle);
    let order = [&app, &binding, &database, &bundle];
    let departures = Departures::watch(&lab, &order);

    let out = lab.run(&expire_all(BUNDLE)).success();

    assert_eq!(out.deleted(), ["app", "binding", "database", "shop"]);
    assert_eq!(lab.deletion_order().iter().rposition(|name| name == "shop"), Some(0));
    assert_eq!(lab.deletions()[0].body["propagationPolicy"], "Foreground");
    departures.assert_vanished_in_order(&order);
}

#[test]
fn without_a_collector_a_bundles_resources_go_in_order_and_it_is_left_terminating() {
    let lab = Sandbox::shared(&[Ecosystem::Smith]);
    let bundle = lab.create(bundle());
    bundled_resources(&lab, &bundle);

    let out = lab.run(&expire_all(BUNDLE)).args(&["--wait", "1s"]).success();

    assert_eq!(lab.deletion_order(), ["shop", "app", "binding", "database"]);
    assert_eq!(out.outcome("Bundle", "shop"), "terminating");
    assert!(out.object("Bundle", "shop")["detail"].to_string().contains("foregroundDeletion"));
}

#[test]
fn a_vanished_bundles_leftovers_go_in_reverse_dependency_order() {
    let lab = Sandbox::shared(&[Ecosystem::Smith]);
    let bundle = lab.create(bundle());
    let [app, binding, database] = bundled_resources(&lab, &bundle);
    lab.delete(&bundle);

    let policy = impatient(&one_rule("kinds: [ConfigMap], orphaned: {owners: [reference]}"));
    assert_taken_down_in_order(&lab, &policy, &[&app, &binding, &database]);
}
