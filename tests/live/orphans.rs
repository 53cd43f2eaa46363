//! Objects whose owner references lead nowhere.

use crate::support::*;

fn gone_deployment() -> Value {
    absent("apps/v1", "Deployment", "web")
}

fn at_version(owner: &Value, api_version: &str) -> Value {
    owner.clone().merge(json!({"apiVersion": api_version}))
}

#[test]
fn an_object_is_an_orphan_only_if_all_its_owners_are_gone() {
    let lab = Sandbox::shared(&[]);
    let (gone, alive) = (gone_deployment(), lab.create(deployment("cart")));
    let also_gone = absent("v1", "Service", "web");
    lab.create(config_map("one-gone").controlled_by(&gone));
    lab.create(config_map("both-gone").owned_by(&gone).owned_by(&also_gone));
    lab.create(config_map("one-alive").controlled_by(&gone).owned_by(&alive));
    lab.create(config_map("ownerless"));

    let out = lab.run(IMPATIENT_POLICY).success();

    assert_eq!(out.deleted(), ["both-gone", "one-gone"]);
    out.assert_verdict("ConfigMap", "one-gone", "delete", "Deployment web");
    assert!(lab.exists(&config_map("one-alive")) && lab.exists(&config_map("ownerless")));
}

#[test]
fn a_namesake_with_another_uid_is_not_the_owner() {
    let lab = Sandbox::shared(&[]);
    let first = lab.create(deployment("web"));
    lab.create(config_map("of-first").controlled_by(&first));
    lab.delete(&first);
    let second = lab.create(deployment("web"));
    lab.create(config_map("of-second").controlled_by(&second));

    assert_eq!(lab.run(IMPATIENT_POLICY).success().deleted(), ["of-first"]);
}

#[test]
fn an_orphan_younger_than_min_age_stays() {
    let lab = Sandbox::shared(&[]);
    lab.create(config_map("young").controlled_by(&gone_deployment()));

    let now = lab.run(DEFAULT_POLICY).success();
    let later = lab.plan(DEFAULT_POLICY).args(&["--now", &ago(-2 * HOUR)]).success();

    assert_eq!(now.verdict("ConfigMap", "young"), "keep");
    assert_eq!(later.doomed(), ["young"]);
}

#[test]
fn an_orphan_takes_its_descendants_of_any_kind_and_depth() {
    let lab = Sandbox::shared(&[]);
    let widgets = lab.define_kind("Widget");
    let survivor = lab.create(deployment("cart"));
    let chain = [
        object(&widgets, "Widget", "level-1"),
        replica_set("level-2"),
        pod("level-3", "Running"),
        secret("level-4"),
        object(&widgets, "Widget", "level-5"),
    ];
    let mut owner = absent(&widgets, "Widget", "level-0");
    for link in &chain {
        owner = lab.create(link.clone().controlled_by(&owner));
    }
    let shared = lab.create(config_map("shared").controlled_by(&owner).owned_by(&survivor));

    let out = lab.run(IMPATIENT_POLICY).success();

    assert_eq!(out.names_with("verdict", "delete"), ["level-1"]);
    assert_eq!(out.deleted(), chain.each_ref().map(Fixture::name));
    assert!(!chain.iter().any(|link| lab.exists(link)));
    assert!(lab.exists(&shared));
}

#[test]
fn a_retired_version_is_looked_up_under_a_served_one_and_a_removed_kind_is_reported() {
    let lab = Sandbox::shared(&[]);
    let alive = at_version(&lab.create(cron_job("alive")), "batch/v1beta1");
    lab.create(cron_job("remade"));
    let removed = lab.create(object(&lab.define_kind("Gadget"), "Gadget", "removed"));
    let owners = [
        alive,
        absent("batch/v1beta1", "CronJob", "absent"),
        absent("batch/v1beta1", "CronJob", "remade"),
        // No collector runs here, so deleting the CRD will leave this one's dependent.
        removed.clone(),
    ];
    for owner in &owners {
        lab.create(config_map(&format!("of-{}", owner.name())).controlled_by(owner));
    }
    let definition = crd(&format!("{}.example.com", lab.namespace), "Gadget");
    lab.delete(&definition);
    lab.await_gone(&definition);

    let out = lab.run(IMPATIENT_POLICY).success();

    assert_eq!(out.deleted(), ["of-absent"]);
    out.assert_verdict("ConfigMap", "of-removed", "report", "Gadget");
    out.assert_verdict("ConfigMap", "of-remade", "report", "CronJob remade");
    for kept in ["of-alive", "of-remade", "of-removed"] {
        assert!(lab.exists(&config_map(kept)), "{kept}");
    }
}

#[test]
fn an_owner_that_lives_on_in_another_api_group_is_not_gone() {
    let lab = Sandbox::shared(&[]);
    let moved = at_version(&lab.create(deployment("web")), "extensions/v1beta1");
    lab.create(replica_set("of-moved").controlled_by(&moved));
    lab.create(replica_set("of-removed").controlled_by(&absent("example.org/v1", "App", "web")));
    let policy = one_rule("grace: 0s, orphaned: {owners: [reference, removed-kind], minAge: 0s}");

    assert_eq!(lab.run(&policy).success().deleted(), ["of-removed"]);
}

#[test]
fn a_removed_kinds_dependents_wait_out_their_grace() {
    let lab = Sandbox::shared(&[]);
    let left = lab.create(config_map("left").controlled_by(&absent("example.org/v1", "App", "web")));

    let out = lab.run(&one_rule("orphaned: {owners: [removed-kind], minAge: 0s}")).success();

    assert_eq!(out.object("ConfigMap", "left")["reason"], "waiting");
    assert!(lab.exists(&left));
}

#[test]
fn an_owner_that_lives_in_another_namespace_is_not_gone() {
    let lab = Sandbox::shared(&[]);
    let elsewhere = lab.neighbour().create(deployment("web"));
    lab.create(config_map("misplaced").controlled_by(&elsewhere));
    lab.create(config_map("orphan").controlled_by(&gone_deployment()));

    assert_eq!(lab.run(IMPATIENT_POLICY).success().deleted(), ["orphan"]);
}

#[test]
fn a_cluster_scoped_object_is_an_orphan_once_no_namespace_has_its_owner() {
    let lab = Sandbox::private(&[]);
    lab.create(deployment("remade"));
    let owners = [
        lab.create(deployment("alive")),
        absent("apps/v1", "Deployment", "absent"),
        absent("apps/v1", "Deployment", "remade"),
    ];
    let roles = owners.map(|owner| {
        let name = format!("of-{}", owner.name());
        lab.create(object("rbac.authorization.k8s.io/v1", "ClusterRole", &name).owned_by(&owner))
    });
    let everywhere = |policy: &str| lab.gleaner(&["run", "--yes", "-o=json"]).policy(policy).success();
    let policy = one_rule("grace: 0s, orphaned: {owners: [cross-scope], minAge: 0s}");

    let reported = everywhere(IMPATIENT_POLICY);
    assert_eq!(reported.names_with("verdict", "report"), ["of-absent", "of-remade"]);
    assert!(lab.run(&policy).success().doomed().is_empty(), "-n leaves it out");

    assert_eq!(everywhere(&policy).deleted(), ["of-absent"]);
    assert_eq!(roles.map(|role| lab.exists(&role)), [true, false, true]);
}

#[test]
fn system_namespaces_are_out_unless_named_literally() {
    let lab = Sandbox::shared(&[]);
    let name = lab.unique("leftover");
    let orphan = config_map(&name).label("case", &name).controlled_by(&gone_deployment());
    lab.create(orphan.clone());
    lab.create(orphan.in_namespace("kube-system"));
    let doomed_in = |namespaces: &str| {
        let rule = format!("selector: case={name}, orphaned: {{owners: [reference], minAge: 0s}}");
        let policy = format!("{}{namespaces}", one_rule(&rule));
        let out = lab.gleaner(&["plan", "-o=json"]).policy(&policy).success();
        let doomed = out.objects().iter().filter(|object| object["verdict"] == "delete");
        doomed.map(|object| object["namespace"].clone()).collect::<Vec<_>>()
    };

    assert_eq!(doomed_in(""), [lab.namespace.as_str()]);
    assert_eq!(doomed_in("namespaces: {include: ['*']}"), [lab.namespace.as_str()]);
    assert_eq!(doomed_in("namespaces: {include: [kube-system]}"), ["kube-system"]);
    assert!(doomed_in("namespaces: {exclude: ['team-*']}").is_empty());
}
