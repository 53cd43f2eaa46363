//! Cluster API: one DELETE for a Cluster, and nothing removed that its controllers still need.

use crate::support::departures::Departures;
use crate::support::ecosystems::*;
use crate::support::scenario::*;
use crate::support::workload_cluster::*;
use crate::support::*;

fn lab() -> Sandbox {
    Sandbox::shared(&[Ecosystem::ClusterApi])
}

fn dev_clusters() -> String {
    one_rule(&format!("kinds: [{CLUSTER}, Secret], selector: env=dev, expired: {{after: 0s}}"))
}

fn assert_orderly_teardown(lab: &Sandbox) {
    let dev = WorkloadCluster::create(lab);
    let departures = Departures::watch(lab, &dev.objects());

    let out = dev.reconcile_during(lab, lab.run(&dev_clusters())).success();

    assert_eq!(out.deleted().len(), dev.objects().len(), "{out}");
    let sent = lab.deletions();
    assert_eq!(sent[0].resource, "clusters");
    assert_eq!(sent[0].body["propagationPolicy"], "Background");
    let supplies = dev.supplies().map(Fixture::name);
    assert!(sent[1..].iter().all(|s| supplies.contains(&&*s.name)), "{sent:?}");
    departures.assert_vanished_in_order(&[&dev.parts()[..], &[&dev.cluster]].concat());
    for supply in dev.supplies() {
        departures.assert_gone_before_touched(&dev.cluster, supply);
    }
}

#[test]
fn a_cluster_gets_one_delete_and_its_templates_and_credentials_go_after_it() {
    assert_orderly_teardown(&lab());
}

#[test]
fn the_teardown_keeps_its_order_beside_the_clusters_own_collector() {
    assert_orderly_teardown(&Sandbox::with_controller_manager());
}

#[test]
fn a_teardown_that_outlasts_the_wait_is_named_and_the_next_run_goes_on() {
    let lab = lab();
    let dev = WorkloadCluster::create(&lab);
    let run = || lab.run(&dev_clusters()).args(&["--wait", "1s"]).success();

    let first = run();
    run();

    assert_eq!(first.outcome("Cluster", "dev"), "terminating");
    let detail = first.object("Cluster", "dev")["detail"].to_string();
    assert!(detail.contains(CLUSTER_FINALIZER), "{detail}");
    assert_eq!(lab.deletion_order(), ["dev"]);

    wait_until("the teardown ends", || {
        dev.reconcile(&lab);
        !lab.exists(&dev.cluster)
    });
    let orphans = one_rule("orphaned: {owners: [reference]}").replace("test", "orphans");
    let last = lab.run(&dev_clusters()).policy(&impatient(&orphans)).success();

    assert_eq!(last.deleted(), ["dev-ca"]);
    // No collector runs here, and without their Cluster the templates' marks are plain marks.
    assert_eq!(last.names_with("verdict", "report"), ["dev-bootstrap", "dev-machines"]);
    let despite = one_rule("orphaned: {owners: [reference], minAge: 0s}, despite: [flux]");
    assert_eq!(lab.run(&despite).success().deleted(), ["dev-bootstrap", "dev-machines"]);
}

#[test]
fn a_vanished_clusters_leftovers_go_in_cluster_apis_own_order() {
    let in_order = [
        machine_group("MachineDeployment", "workers", &machine_template("machines")),
        capi("controlplane.", "KubeadmControlPlane", "control-plane"),
        capi("infrastructure.", "DockerCluster", "network"),
        machine_template("machines"),
    ];
    let mut objects = in_order.clone().map(|object| stored(object.label(CLUSTER_NAME, "dev"), DAY)).to_vec();
    objects.push(stored(capi("", "Cluster", "other"), DAY));

    let out = plan_snapshot(&objects, &impatient(&one_rule("orphaned: {owners: [cluster-api]}"))).success();

    let waves = in_order.map(|object| out.object(object.kind(), object.name())["wave"].as_u64().unwrap());
    assert!(waves.is_sorted_by(|a, b| a < b), "{out}");
}

#[test]
fn no_rule_takes_a_part_from_under_a_live_cluster() {
    let lab = lab();
    let dev = WorkloadCluster::create(&lab);
    let kinds = [
        "DockerCluster.infrastructure.cluster.x-k8s.io",
        "KubeadmControlPlane.controlplane.cluster.x-k8s.io",
        "KubeadmConfigTemplate.bootstrap.cluster.x-k8s.io",
        MACHINE_TEMPLATE,
        "Secret",
    ];
    let keys = format!("kinds: [{}], expired: {{after: 0s}}", kinds.join(", "));

    let plain = lab.run(&one_rule(&keys)).success();
    let despite = lab.run(&one_rule(&format!("{keys}, despite: [flux]")));

    assert_eq!(plain.json["summary"]["stranded"], 0, "{plain}");
    assert_eq!(despite.success().doomed(), [""; 0]);
    assert!(dev.objects().iter().all(|object| lab.is_untouched(object)));
}

#[test]
fn a_marked_bucket_that_the_cluster_owns_holds_it_back() {
    let lab = lab();
    let dev = WorkloadCluster::create(&lab);
    let bucket = object(&lab.define_kind("Bucket"), "Bucket", "backups");
    lab.create(bucket.prune_disabled().owned_by(&dev.cluster));

    let out = lab.plan(&dev_clusters()).success();

    out.assert_verdict("Cluster", "dev", "report", "backups");
    assert!(out.doomed().is_empty(), "{out}");
}

#[test]
fn a_cluster_goes_only_by_a_rule_that_names_its_kind() {
    let lab = lab();
    let dev = WorkloadCluster::create(&lab);
    let expiry = json!({}).annotation("gleaner/expires", "2020-01-01");
    lab.release(&lab.patch(&dev.cluster, expiry));
    let example = std::fs::read_to_string(project_path("examples/policies/dev-clusters.yaml"));

    assert!(lab.plan_preset("ttl").success().doomed().is_empty());
    assert_eq!(lab.plan(&example.unwrap()).success().verdict("Cluster", "dev"), "delete");
}

#[test]
fn nothing_of_a_paused_or_moving_cluster_goes() {
    let pauses = [json!({"spec": {"paused": true}}), json!({}).annotation("cluster.x-k8s.io/paused", "false")];
    for pause in pauses {
        let lab = lab();
        let dev = WorkloadCluster::create(&lab);
        lab.create(machine_template("rotated").owned_by(&dev.cluster));
        lab.create(config_map("labelled").label(CLUSTER_NAME, "dev"));
        lab.patch(&dev.cluster, pause);

        let policy = expire_all(&format!("{CLUSTER}, {MACHINE_TEMPLATE}, ConfigMap"));
        let out = lab.plan(&policy).success();

        assert!(out.doomed().is_empty(), "{out}");
        out.assert_verdict("Cluster", "dev", "keep", "paused");
    }
}

#[test]
fn an_old_template_stays_while_any_machine_set_names_it() {
    let lab = lab();
    let dev = WorkloadCluster::create(&lab);
    let used_once = |name| lab.create(machine_template(name).owned_by(&dev.cluster));
    used_once("dev-machines-v1");
    let old_set = lab.create(machine_group("MachineSet", "old", &used_once("dev-machines-v2")));
    lab.create(machine_template("dev-machines-next"));
    let policy = impatient(&preset_text("capi-templates"));

    assert_eq!(lab.run(&policy).success().deleted(), ["dev-machines-v1"]);
    lab.delete(&old_set);
    assert_eq!(lab.run(&policy).success().deleted(), ["dev-machines-v2"]);
}

#[test]
fn references_of_both_api_versions_keep_their_templates() {
    let v1beta1 = |name| {
        let api_version = "infrastructure.cluster.x-k8s.io/v1beta1";
        json!({"apiVersion": api_version, "kind": "DockerMachineTemplate", "name": name})
    };
    let v1beta2 = |name| reference(&machine_template(name));
    let user = |api_version: &str, kind, spec: Value| {
        object(api_version, kind, &kind.to_lowercase()).merge(json!({"spec": spec}))
    };
    let machines = |to: Value| json!({"template": {"spec": {"infrastructureRef": to}}});
    let control_plane = "controlplane.cluster.x-k8s.io";
    let mut objects = vec![
        user("cluster.x-k8s.io/v1beta1", "MachineSet", machines(v1beta1("a"))),
        user("cluster.x-k8s.io/v1beta2", "MachinePool", machines(v1beta2("b"))),
        user(
            &format!("{control_plane}/v1beta1"),
            "KubeadmControlPlane",
            json!({"machineTemplate": {"infrastructureRef": v1beta1("c")}}),
        ),
        user(
            &format!("{control_plane}/v1beta2"),
            "RKE2ControlPlane",
            json!({"machineTemplate": {"spec": {"infrastructureRef": v1beta2("d")}}}),
        ),
        user(
            "cluster.x-k8s.io/v1beta2",
            "ClusterClass",
            json!({"controlPlane": {"machineInfrastructure": {"templateRef": v1beta1("e")}}}),
        ),
    ];
    objects.extend(["a", "b", "c", "d", "e", "spare"].map(machine_template));
    let objects: Vec<_> = objects.into_iter().map(|o| stored(o, DAY)).collect();

    let out = plan_snapshot(&objects, &expire_all(MACHINE_TEMPLATE)).success();

    assert_eq!(out.doomed(), ["spare"]);
}

#[test]
fn cloud_credentials_stay_while_a_cluster_needs_them_and_then_go_in_a_later_wave() {
    let infrastructure =
        |kind, name, spec: Value| stored(capi("infrastructure.", kind, name).merge(json!({"spec": spec})), DAY);
    let cluster = stored(capi("", "Cluster", "dev"), DAY);
    let by_kind = json!({"identityRef": {"kind": "AWSClusterStaticIdentity", "name": "account"}});
    let by_name = json!({"identityRef": {"name": "clouds", "cloudName": "main"}});
    let objects = [
        infrastructure("AWSCluster", "aws", by_kind).controlled_by(&cluster),
        infrastructure("AWSClusterStaticIdentity", "account", json!({"secretRef": "keys"}))
            .merge(json!({"metadata": {"namespace": null}})),
        stored(secret("keys").in_namespace("capa-system"), DAY),
        infrastructure("OpenStackCluster", "stack", by_name).controlled_by(&cluster),
        stored(secret("clouds"), DAY),
        cluster,
    ];
    let credentials = "Secret, AWSClusterStaticIdentity.infrastructure.cluster.x-k8s.io";

    let alone = plan_snapshot(&objects, &expire_all(credentials)).success();
    let all = plan_snapshot(&objects, &expire_all(&format!("{credentials}, {CLUSTER}"))).success();

    assert!(alone.doomed().is_empty(), "{alone}");
    let wave = |kind, name| all.object(kind, name)["wave"].as_u64().unwrap();
    assert!(wave("Cluster", "dev") < wave("Secret", "clouds"));
    assert!(wave("Cluster", "dev") < wave("AWSClusterStaticIdentity", "account"));
    assert!(wave("AWSClusterStaticIdentity", "account") < wave("Secret", "keys"));
}

#[test]
fn a_namespace_that_holds_a_cluster_is_not_touched_until_the_teardown_ends() {
    let lab = Sandbox::with_controller_manager();
    let dev = WorkloadCluster::create(&lab);
    let home = lab.get(&namespace(&lab.namespace)).unwrap();
    let departures = Departures::watch(&lab, &[&dev.objects()[..], &[&home]].concat());
    lab.plan(&expire_all("Namespace")).success().assert_verdict("Namespace", home.name(), "keep", CLUSTER);

    let run = lab.run_outliving_namespace(&expire_all(&format!("Namespace, {CLUSTER}")));
    let out = dev.reconcile_during(&lab, run).success();

    assert_eq!(out.outcome("Namespace", home.name()), "deleted");
    assert_eq!(lab.deletions()[0].resource, "clusters");
    departures.assert_vanished_in_order(&[&dev.parts()[..], &[&dev.cluster]].concat());
    for needed in dev.supplies().into_iter().chain([&home]) {
        departures.assert_gone_before_touched(&dev.cluster, needed);
    }
}

#[test]
fn a_kustomization_takes_its_cluster_only_by_opt_in_and_marked_parts_do_not_hold_it() {
    let lab = Sandbox::shared(&[Ecosystem::ClusterApi, Ecosystem::Flux]);
    let dev = WorkloadCluster::create(&lab);
    let fleet = lab.place(kustomization("fleet"));
    let declared = [&dev.cluster, &dev.infrastructure, &dev.control_plane, &dev.machine_template];
    for object in declared {
        lab.patch(object, json!({}).applied_by(&fleet));
    }
    lab.create(fleet.declaring(&declared));

    let cluster_alone = lab.plan(&expire_all(CLUSTER)).success();
    let manager_alone = lab.plan(&expire_all(KUSTOMIZATION)).success();
    let both = lab.plan(&expire_all(&format!("{KUSTOMIZATION}, {CLUSTER}"))).success();

    cluster_alone.assert_verdict("Cluster", "dev", "keep", "fleet");
    manager_alone.assert_verdict("Kustomization", "fleet", "keep", "Cluster dev");
    assert!(both.object("Kustomization", "fleet")["wave"].as_u64() < both.object("Cluster", "dev")["wave"].as_u64());
    assert_eq!(both.verdict("Kustomization", "fleet"), "delete");
    assert_eq!(both.verdict("DockerCluster", dev.infrastructure.name()), "cascade");
}
