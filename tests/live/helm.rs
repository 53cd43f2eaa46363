//! Helm's release records, and what a lost release leaves behind.

use crate::support::ecosystems::*;
use crate::support::scenario::*;
use crate::support::*;

fn keep_records(count: usize) -> String {
    let history = format!("history: {{keepSuccessful: {count}, keepFailed: 0, minAge: 0s}}");
    one_rule(&format!("kinds: [Secret], selector: owner=helm, {history}"))
}

#[test]
fn helm_can_still_roll_back_and_upgrade_after_its_history_is_trimmed() {
    let lab = Sandbox::shared(&[]);
    (0..4).for_each(|_| lab.helm_upgrade("shop"));

    let out = lab.run(&keep_records(2)).success();

    assert_eq!(out.deleted(), ["sh.helm.release.v1.shop.v1", "sh.helm.release.v1.shop.v2"]);
    lab.helm(&["rollback", "shop", "-n", &lab.namespace]);
    assert_eq!(lab.get(&config_map("shop-settings")).unwrap()["data"]["revision"], "3");
    lab.helm_upgrade("shop");
    assert!(lab.exists(&helm_record("shop", 6, "deployed")));
}

#[test]
fn revisions_are_ranked_as_numbers_whenever_they_were_created() {
    let lab = Sandbox::shared(&[]);
    lab.create(helm_record("shop", 12, "deployed"));
    for revision in (1..=11).rev() {
        lab.create(helm_record("shop", revision, "superseded"));
    }
    lab.create(helm_record("quiet", 1, "superseded"));
    lab.create(helm_record("quiet", 2, "deployed"));

    let out = lab.run(&impatient(&preset_text("helm-history"))).success();

    assert_eq!(out.deleted(), ["sh.helm.release.v1.shop.v1", "sh.helm.release.v1.shop.v2"]);
}

#[test]
fn the_deployed_pending_and_newest_records_stay_whatever_the_limits() {
    let records = [
        helm_record("broken", 1, "superseded"),
        helm_record("broken", 2, "deployed"),
        helm_record("broken", 3, "failed"),
        helm_record("broken", 4, "failed"),
        helm_record("stuck", 1, "deployed"),
        helm_record("stuck", 2, "pending-upgrade"),
        helm_record("stuck", 3, "pending-rollback"),
        helm_record("stuck", 4, "deployed"),
        helm_record("removed", 1, "uninstalled"),
        helm_record("interrupted", 7, "superseded"),
        helm_record("odd", 1, "superseded").label("version", "one"),
        helm_record("odd", 2, "deployed"),
    ];
    let policy = keep_records(0).replace("minAge", "maxAge: 1d, minAge");

    let out = plan_snapshot(&records.map(|r| stored(r, 90 * DAY)), &policy).success();

    assert_eq!(out.doomed(), ["sh.helm.release.v1.broken.v1", "sh.helm.release.v1.broken.v3"]);
}

#[test]
fn a_release_whose_records_are_lost_is_reported_and_a_live_one_is_not() {
    let lab = Sandbox::shared(&[]);
    lab.helm_upgrade("lost");
    lab.helm_upgrade("live");
    lab.delete(&lab.place(helm_record("lost", 1, "deployed")));
    lab.create(config_map("only-rendered").label("app.kubernetes.io/managed-by", "Helm"));

    let policy = one_rule("action: report, orphaned: {owners: [helm], minAge: 0s}");
    let out = lab.plan(&policy).success();

    assert_eq!(out.names_with("verdict", "report"), ["lost-data", "lost-settings"]);
    assert_eq!(out.json["groups"].as_array().unwrap().len(), 1);
    let offered = out.json["groups"][0]["policy"].as_str().unwrap();
    assert_eq!(lab.run(&impatient(offered)).success().deleted(), ["lost-settings"]);
}

#[test]
fn a_release_is_not_called_lost_by_one_who_cannot_read_its_records() {
    let lab = Sandbox::shared(&[]);
    lab.helm_upgrade("live");
    let user = lab.new_user();
    let rights = json!([{
        "apiGroups": [""], "resources": ["configmaps", "namespaces", "pods"],
        "verbs": ["get", "list", "delete"],
    }]);
    lab.grant(&user, None, rights);

    let policy = impatient(&one_rule("orphaned: {owners: [helm]}"));
    let out = lab.plan(&policy).kubeconfig(&user.kubeconfig).output();

    assert!(out.doomed().is_empty() && out.names_with("verdict", "report").is_empty(), "{out}");
}

#[test]
fn a_deleted_helm_release_leaves_one_group_whose_claim_needs_its_own_opt_in() {
    let lab = Sandbox::shared(&[Ecosystem::Flux]);
    let manager = lab.create(helm_release("shop").merge(json!({"spec": {"suspend": true}})));
    lab.helm_upgrade("shop");
    let labels = json!({}).applied_by(&manager);
    lab.patch(&lab.place(config_map("shop-settings")), labels.clone());
    let data = lab.release(&lab.patch(&lab.place(claim("shop-data")), labels));
    lab.delete(&manager);

    let report = one_rule("action: report, orphaned: {owners: [flux, helm], minAge: 0s}");
    let out = lab.plan(&report).success();

    let [group] = out.json["groups"].as_array().unwrap().as_slice() else {
        panic!("expected one group, got {out}");
    };
    assert!(group["manager"].as_str().unwrap().contains("HelmRelease"));
    assert_eq!(out.verdict("PersistentVolumeClaim", "shop-data"), "report");

    let offered = impatient(group["policy"].as_str().unwrap());
    assert!(lab.run(&offered).success().deleted().contains(&"shop-settings"));
    assert!(lab.is_untouched(&data));

    let opt_in = one_rule("kinds: [PersistentVolumeClaim], orphaned: {owners: [flux]}");
    assert_eq!(lab.run(&impatient(&opt_in)).success().deleted(), ["shop-data"]);
}

#[test]
fn a_preview_namespace_takes_its_release_but_not_during_an_upgrade() {
    let lab = Sandbox::shared(&[]);
    lab.helm_upgrade("shop");
    lab.patch(&namespace(&lab.namespace), json!({}).label("env", "preview"));
    let policy = std::fs::read_to_string(project_path("examples/policies/previews.yaml")).unwrap();
    let plan = || lab.plan(&policy).args(&["--now", &ago(-8 * DAY)]).success();

    assert_eq!(plan().names_with("verdict", "cascade"), ["sh.helm.release.v1.shop.v1", "shop-data", "shop-settings"]);
    lab.create(helm_record("shop", 2, "pending-upgrade"));
    assert!(plan().doomed().is_empty());
}
