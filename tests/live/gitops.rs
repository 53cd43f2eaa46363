//! What Flux and Argo CD leave behind, still declare, or forbid to prune.

use crate::support::ecosystems::*;
use crate::support::scenario::*;
use crate::support::workload_cluster::CLUSTER_NAME;
use crate::support::*;

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

fn lab() -> Sandbox {
    Sandbox::shared(&[Ecosystem::Flux, Ecosystem::ArgoCd, Ecosystem::ClusterApi])
}

fn leftovers(action: &str) -> String {
    let owners = "owners: [flux, argocd, helm, cluster-api]";
    impatient(&one_rule(&format!("action: {action}, orphaned: {{{owners}}}")))
}

/// Creates the object with the marks of `manager`, which need not exist.
fn apply(lab: &Sandbox, manager: &Value, object: Value) -> Value {
    lab.create(lab.place(object).applied_by(&lab.place(manager.clone())))
}

#[test]
fn a_removed_kustomizations_workload_is_one_reported_group_that_the_default_policy_leaves() {
    let lab = lab();
    let removed = kustomization("shop");
    let web = apply(&lab, &removed, deployment("web"));
    apply(&lab, &removed, claim("data"));

    let later = ["--now", &ago(-30 * DAY)];
    let out = lab.plan(DEFAULT_POLICY).args(&later).success();
    lab.run(DEFAULT_POLICY).success();

    assert_eq!(out.names_with("verdict", "report"), ["data", "web"]);
    assert!(out.doomed().is_empty() && lab.exists(&web));
    let [group] = out.json["groups"].as_array().unwrap().as_slice() else {
        panic!("expected one group, got {out}");
    };
    assert_eq!(group["objects"], 2);
    assert_eq!(group["manager"], out.object("Deployment", "web")["manager"]);
    assert!(group["evidence"].as_str().unwrap().contains("kustomize.toolkit.fluxcd.io/name"));
}

#[test]
fn each_groups_policy_deletes_exactly_that_group() {
    let lab = lab();
    let managers = [
        ("first", kustomization("shop")),
        ("longer-name", kustomization("shop-2")),
        ("other-namespace", kustomization("shop").in_namespace("default")),
        ("release", helm_release("shop")),
        ("app", application("shop")),
        ("app-with-longer-name", application("shop-2")),
    ];
    for (name, manager) in &managers {
        apply(&lab, manager, config_map(name));
    }
    lab.create(config_map("machines").label(CLUSTER_NAME, "shop"));
    lab.create(config_map("bystander"));

    let report = lab.plan(&leftovers("report")).success();

    let groups = report.json["groups"].as_array().unwrap();
    assert_eq!(groups.len(), 7, "{report}");
    for group in groups {
        let offered = impatient(group["policy"].as_str().unwrap());
        let members = report.names_with("manager", group["manager"].as_str().unwrap());
        assert_eq!(lab.run(&offered).success().deleted(), members, "{offered}");
    }
    assert!(lab.exists(&config_map("bystander")));
}

#[test]
fn a_groups_policy_as_printed_waits_out_the_grace() {
    let lab = lab();
    apply(&lab, &kustomization("shop"), config_map("settings"));
    let report = lab.plan(&leftovers("report")).success();

    let offered = report.json["groups"][0]["policy"].as_str().unwrap();
    let out = lab.plan(offered).args(&["--now", &ago(-30 * DAY)]).success();

    assert_eq!(out.object("ConfigMap", "settings")["reason"], "waiting");
}

#[test]
fn copied_and_meaningless_labels_make_no_leftover() {
    let lab = lab();
    let operator = lab.create(deployment("operator"));
    apply(&lab, &kustomization("gone"), config_map("inherited").controlled_by(&operator));
    let original = apply(&lab, &application("gone"), config_map("original"));
    let id = original["metadata"]["annotations"][TRACKING_ID].as_str().unwrap();
    lab.create(config_map("replica").annotation(TRACKING_ID, id));
    lab.create(secret("original").annotation(TRACKING_ID, id));
    lab.create(config_map("charted").label("app.kubernetes.io/instance", "gone"));
    lab.create(config_map("half-labelled").label("kustomize.toolkit.fluxcd.io/name", "gone"));

    let out = lab.plan(&leftovers("delete")).success();

    assert_eq!(out.doomed(), ["original"]);
    assert_eq!(out.verdict("ConfigMap", "original"), "delete");
}

#[test]
fn a_manager_in_a_namespace_out_of_scope_still_counts() {
    let lab = lab();
    let elsewhere = lab.neighbour();
    let flux = elsewhere.create(kustomization("shop"));
    apply(&lab, &flux, config_map("by-flux"));
    // Applications in Argo CD's own namespace are named without it.
    let app = elsewhere.create(application(&lab.unique("shop")));
    let id = format!("{}:/ConfigMap:{}/by-argo", app.name(), lab.namespace);
    lab.create(config_map("by-argo").annotation(TRACKING_ID, &id));
    apply(&lab, &kustomization("gone"), config_map("leftover"));

    assert_eq!(lab.plan(&leftovers("delete")).success().doomed(), ["leftover"]);
}

#[test]
fn where_a_managers_kind_is_not_served_it_may_be_on_another_cluster() {
    let lab = Sandbox::private(&[]);
    for manager in [kustomization("hub"), helm_release("hub"), application("hub")] {
        let name = manager.kind().to_lowercase();
        let manager = manager.in_namespace("hub");
        lab.create(lab.place(job(&name, "Complete", &ago(40 * DAY))).applied_by(&manager));
    }
    lab.create(config_map("machines").label(CLUSTER_NAME, "hub"));

    let out = lab.run(&leftovers("delete")).args(&["--preset", "jobs"]).success();

    assert!(out.doomed().is_empty(), "{out}");
    assert!(out.names_with("verdict", "report").is_empty(), "{out}");
}

#[test]
fn a_declared_job_stays_but_the_job_of_a_declared_cron_job_goes() {
    for manager in [application("shop"), kustomization("shop"), helm_release("shop")] {
        let lab = lab();
        let old = |name| job(name, "Complete", &ago(40 * DAY));
        let migrate = apply(&lab, &manager, old("migrate"));
        let nightly = apply(&lab, &manager, cron_job("nightly"));
        apply(&lab, &manager, old("nightly-1").controlled_by(&nightly));
        lab.create(match manager.kind() {
            "HelmRelease" => manager,
            _ => manager.declaring(&[&migrate, &nightly]),
        });

        let out = lab.run_preset("jobs").success();

        assert_eq!(out.deleted(), ["nightly-1"], "{out}");
        out.assert_verdict("Job", "migrate", "keep", "shop");
    }
}

#[test]
fn an_application_that_tracks_by_label_alone_still_keeps_its_job() {
    let lab = lab();
    let migrate = lab.create(job("migrate", "Complete", &ago(40 * DAY)).label("app.kubernetes.io/instance", "shop"));
    lab.neighbour().create(application("shop").declaring(&[&migrate]));

    lab.run_preset("jobs").success().assert_verdict("Job", "migrate", "keep", "shop");
}

#[test]
fn despite_lifts_only_the_tool_that_it_names() {
    let lab = lab();
    for (name, manager) in [("by-flux", kustomization("a")), ("by-argo", application("b"))] {
        let object = apply(&lab, &manager, config_map(name));
        lab.create(manager.declaring(&[&object]));
    }

    for (tool, doomed) in [("flux", "by-flux"), ("argocd", "by-argo")] {
        let keys = format!("kinds: [ConfigMap], expired: {{after: 0s}}, despite: [{tool}]");
        assert_eq!(lab.plan(&one_rule(&keys)).success().doomed(), [doomed]);
    }
}

#[test]
fn every_do_not_prune_mark_strands_garbage_and_look_alikes_do_not() {
    let (flux, argo) = ("kustomize.toolkit.fluxcd.io", "argocd.argoproj.io/sync-options");
    let marked = |name, key: &str, value| config_map(name).annotation(key, value);
    let objects = [
        marked("flux-prune", PRUNE, "Disabled"),
        config_map("flux-label").label(PRUNE, "disabled"),
        marked("flux-reconcile", &format!("{flux}/reconcile"), "disabled"),
        marked("flux-ssa", &format!("{flux}/ssa"), "Ignore"),
        marked("argo-prune", argo, "Replace=true, Prune=false"),
        marked("argo-delete", argo, "Delete=false"),
        marked("argo-confirm", argo, "Prune=confirm"),
        marked("helm-keep", "helm.sh/resource-policy", "keep"),
        marked("not-argo", argo, "PruneLast=true"),
        marked("not-flux", PRUNE, "enabled"),
    ];

    let out = plan_snapshot(&objects.map(|o| stored(o, DAY)), &expire_all("ConfigMap")).success();

    assert_eq!(out.doomed(), ["not-argo", "not-flux"]);
    assert_eq!(out.names_with("verdict", "report").len(), 8);
    assert_eq!(out.json["summary"]["stranded"], 8);
}

#[test]
fn a_marked_bucket_is_kept_and_counted_while_a_marked_kustomization_can_be_collected() {
    let lab = lab();
    let removed = kustomization("dev-cluster");
    let bucket = object(&lab.define_kind("Bucket"), "Bucket", "backups");
    let bucket = apply(&lab, &removed, bucket.prune_disabled());
    apply(&lab, &removed, kustomization("addons").prune_disabled());
    let metrics = lab.path(&lab.unique("metrics"));

    let run = lab.run(&leftovers("delete")).arg("--metrics-file");
    let out = run.arg(&metrics).success();

    assert_eq!(out.names_with("verdict", "report"), ["addons", "backups"]);
    assert_eq!(out.object("Bucket", "backups")["stranded"], true);
    let metrics = std::fs::read_to_string(metrics).unwrap();
    assert!(metrics.contains(r#"gleaner_stranded_objects{kind="Bucket",rule="test"} 1"#));

    let keys = format!("kinds: [{KUSTOMIZATION}], orphaned: {{owners: [flux]}}, despite: [flux]");
    assert_eq!(lab.run(&impatient(&one_rule(&keys))).success().deleted(), ["addons"]);
    assert!(lab.exists(&bucket));
}

#[test]
fn a_marked_object_that_left_a_live_kustomizations_inventory_is_stranded() {
    let lab = lab();
    let fleet = kustomization("fleet");
    let listed = apply(&lab, &fleet, config_map("listed").prune_disabled());
    apply(&lab, &fleet, config_map("dropped").prune_disabled());
    lab.create(fleet.declaring(&[&listed]));

    let out = lab.plan(&leftovers("delete")).success();

    assert_eq!(out.names_with("verdict", "report"), ["dropped"]);
    assert!(out.doomed().is_empty());
}

#[test]
fn what_a_manager_prunes_is_its_cascade_and_is_left_to_it() {
    let lab = lab();
    let managers = [
        kustomization("pruning"),
        kustomization("sparing").merge(json!({"spec": {"prune": false}})),
        kustomization("suspended").merge(json!({"spec": {"suspend": true}})),
        kustomization("orphaning").merge(json!({"spec": {"deletionPolicy": "Orphan"}})),
        application("cascading").finalizer("resources-finalizer.argocd.argoproj.io"),
        application("detaching"),
    ];
    for manager in managers {
        let object = apply(&lab, &manager, config_map(&format!("of-{}", manager.name())));
        lab.create(manager.declaring(&[&object]));
    }

    let policy = expire_all(&format!("{KUSTOMIZATION}, Application.argoproj.io"));
    let out = lab.run(&policy).args(&["--wait", "1s"]).success();

    assert_eq!(out.names_with("verdict", "cascade"), ["of-cascading", "of-pruning"]);
    assert_eq!(lab.deletions().len(), 6);
    assert!(lab.deletions().iter().all(|sent| sent.resource != "configmaps"));
}

#[test]
fn a_kept_object_or_a_claim_holds_back_the_manager_that_would_prune_it() {
    let lab = lab();
    let kept = config_map("precious").label("gleaner/keep", "true");
    for (name, object) in [("with-kept", kept), ("with-claim", claim("data"))] {
        let object = apply(&lab, &kustomization(name), object);
        lab.create(kustomization(name).declaring(&[&object]));
    }

    let out = lab.plan(&expire_all(KUSTOMIZATION)).success();

    out.assert_verdict("Kustomization", "with-kept", "keep", "precious");
    out.assert_verdict("Kustomization", "with-claim", "keep", "data");
}

#[test]
fn a_manager_that_comes_back_during_the_run_saves_its_objects() {
    let lab = lab();
    let manager = kustomization("shop");
    let settings = apply(&lab, &manager, config_map("settings"));
    let user = apply(&lab, &manager, mounting(deployment("web"), "settings").finalizer(HOLD));
    let policy = one_rule("kinds: [Deployment.apps, ConfigMap], orphaned: {owners: [flux]}");

    let running = lab.run(&impatient(&policy)).spawn();
    wait_until("the run waits for the Deployment", || lab.is_terminating(&user));
    lab.create(manager.declaring(&[&settings]));
    lab.release(&user);

    assert_eq!(running.wait().outcome("ConfigMap", "settings"), "skipped");
    assert!(lab.exists(&settings));
}
