//! What a run sends, in what order, and what it leaves behind, by the API server's own record.

use crate::support::*;

/// An orphaned Job with a Pod, and a Rollout's spent and failed runs.
fn litter(lab: &Sandbox) -> Vec<Value> {
    let gone = absent("batch/v1beta1", "CronJob", "nightly");
    let nightly = lab.create(job("nightly-1", "Complete", &ago(DAY)).controlled_by(&gone));
    let web = lab.create(rollout("web"));
    let run = |name, phase| lab.create(analysis_run(name, phase, &ago(DAY)).controlled_by(&web));
    let spent = run("web-1", "Successful");
    let check = lab.create(job("web-1-check", "Complete", &ago(DAY)).controlled_by(&spent));
    vec![
        lab.create(pod("nightly-1-pod", "Succeeded").controlled_by(&nightly)),
        lab.create(pod("web-1-check-pod", "Succeeded").controlled_by(&check)),
        run("web-2", "Failed"),
        nightly,
        spent,
        check,
        web,
    ]
}

const GARBAGE: [&str; 5] = ["nightly-1", "nightly-1-pod", "web-1", "web-1-check", "web-1-check-pod"];

fn survivors<'a>(lab: &Sandbox, objects: &'a [Value]) -> Vec<&'a str> {
    objects.iter().filter(|object| lab.exists(object)).map(Fixture::name).collect()
}

fn orphan(object: Value) -> Value {
    object.controlled_by(&absent("apps/v1", "Deployment", "gone"))
}

fn mounting(pod: Value, config_map: &str) -> Value {
    pod.merge(json!({"spec": {"volumes": [{"name": "data", "configMap": {"name": config_map}}]}}))
}

#[track_caller]
fn assert_deleted_in_order(lab: &Sandbox, names: &[&str]) {
    let mut sent: Vec<_> = lab.deletions().into_iter().map(|request| request.name).collect();
    sent.retain(|name| names.contains(&name.as_str()));
    assert_eq!(sent, names);
}

#[test]
fn a_plan_writes_nothing_and_the_run_removes_exactly_the_plan() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    let objects = litter(&lab);

    let plan = lab.plan(IMPATIENT_POLICY).success();
    assert_eq!(plan.doomed(), GARBAGE);
    let requests = lab.requests();
    assert!(requests.iter().any(|request| request.resource == "analysisruns"));
    for request in requests {
        assert!(request.is_read() || request.resource == "selfsubjectaccessreviews", "{request:?}");
    }

    let run = lab.run(IMPATIENT_POLICY).success();
    assert_eq!(run.deleted(), GARBAGE);
    assert_eq!(lab.deletions().len(), GARBAGE.len());
    assert_eq!(survivors(&lab, &objects), ["web-2", "web"]);
    let audit_lines = run.stderr.lines().filter(|line| line.contains("audit"));
    assert_eq!(audit_lines.count(), GARBAGE.len(), "{run}");

    assert!(lab.run(IMPATIENT_POLICY).success().doomed().is_empty());
}

#[test]
fn dry_runs_and_an_unconfirmed_run_delete_nothing() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    let objects = litter(&lab);

    for flag in ["--dry-run", "--dry-run=server"] {
        assert_eq!(lab.run(IMPATIENT_POLICY).arg(flag).success().doomed(), GARBAGE);
    }
    let unconfirmed = lab.scoped(&["run"]).policy(IMPATIENT_POLICY).exits(2);

    assert!(unconfirmed.stderr.contains("--yes"), "{unconfirmed}");
    assert!(lab.requests().iter().any(Request::is_dry_run));
    assert!(lab.deletions().is_empty());
    assert_eq!(survivors(&lab, &objects).len(), objects.len());
}

#[test]
fn every_delete_names_one_object_with_preconditions_and_a_propagation_policy() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    let objects = litter(&lab);

    lab.run(IMPATIENT_POLICY).success();

    let deletions = lab.deletions();
    assert_eq!(deletions.len(), GARBAGE.len());
    for request in deletions {
        let object = objects.iter().find(|o| o.name() == request.name).unwrap();
        let version = &object["metadata"]["resourceVersion"];
        let preconditions = json!({"uid": object.uid(), "resourceVersion": version});
        assert_eq!(request.verb, "delete");
        assert_eq!(request.body["preconditions"], preconditions);
        assert_eq!(request.body["propagationPolicy"], "Background");
    }
}

#[test]
fn reads_are_consistent_and_the_owner_is_read_again_before_the_delete() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    litter(&lab);

    lab.run(IMPATIENT_POLICY).success();

    let requests = lab.requests();
    for request in &requests {
        assert!(!request.uri.contains("resourceVersion"), "{request:?}");
    }
    let before = requests.iter().take_while(|r| !(r.is_deletion() && r.name == "web-1"));
    let reads = before.filter(|request| request.resource == "rollouts" && request.is_read());
    assert!(reads.count() >= 2, "one to plan, and one to confirm");
}

#[test]
fn a_controller_goes_before_what_it_controls() {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    litter(&lab);

    lab.run(IMPATIENT_POLICY).success();

    assert_deleted_in_order(&lab, &["web-1", "web-1-check", "web-1-check-pod"]);
    assert_deleted_in_order(&lab, &["nightly-1", "nightly-1-pod"]);
}

#[test]
fn a_pod_goes_before_what_it_uses_and_a_dependent_before_a_mere_owner() {
    let lab = Sandbox::shared(&[]);
    lab.create(orphan(config_map("a-settings")));
    lab.create(orphan(mounting(pod("z-reader", "Succeeded"), "a-settings")));
    let owner = lab.create(orphan(config_map("a-owner")));
    lab.create(secret("z-dependent").owned_by(&owner));

    let out = lab.run(IMPATIENT_POLICY).success();

    assert_deleted_in_order(&lab, &["z-reader", "a-settings"]);
    assert_deleted_in_order(&lab, &["z-dependent", "a-owner"]);
    let wave = |kind, name| out.object(kind, name)["wave"].as_u64().unwrap();
    assert!(wave("Pod", "z-reader") < wave("ConfigMap", "a-settings"));
}

/// A Pod that a finalizer will hold, the ConfigMap that it mounts, and an unrelated one.
fn held_reader(lab: &Sandbox) -> (Value, String) {
    lab.create(orphan(config_map("settings")));
    lab.create(orphan(config_map("unrelated")));
    let reader = mounting(pod("reader", "Succeeded"), "settings").finalizer("example.com/hold");
    let policy = one_rule("kinds: [Pod, ConfigMap], orphaned: {owners: [reference], minAge: 0s}");
    (lab.create(orphan(reader)), policy)
}

#[test]
fn a_stuck_object_is_terminating_and_blocks_only_what_waits_for_it() {
    let lab = Sandbox::shared(&[]);
    let (reader, policy) = held_reader(&lab);

    let out = lab.run(&policy).arg("--wait=1s").success();

    assert_eq!(out.deleted(), ["unrelated"]);
    assert_eq!(out.outcome("Pod", "reader"), "terminating");
    assert!(out.object("Pod", "reader")["detail"].to_string().contains("example.com/hold"));
    assert_eq!(out.outcome("ConfigMap", "settings"), "skipped");
    assert!(lab.exists(&config_map("settings")));
    assert_eq!(lab.get(&reader).unwrap()["metadata"]["finalizers"], json!(["example.com/hold"]));
}

#[test]
fn a_runs_table_shows_first_what_did_not_go() {
    let lab = Sandbox::shared(&[]);
    let (_, policy) = held_reader(&lab);

    let table = lab.scoped(&["run", "--yes", "--wait=1s"]).policy(&policy).success().stdout;

    assert!(table.lines().next().unwrap().ends_with("1 deleted, 1 terminating, 1 skipped"), "{table}");
    let rows = ["pod/reader", "configmap/settings", "configmap/unrelated"].map(|name| table.find(name).unwrap());
    assert!(rows.is_sorted(), "{table}");
}

#[test]
fn what_waits_is_released_once_its_user_is_really_gone() {
    let lab = Sandbox::shared(&[]);
    let (reader, policy) = held_reader(&lab);

    let run = lab.run(&policy).arg("--wait=2m").spawn();
    wait_until("gleaner has looked whether the Pod is gone", || {
        let mut requests = lab.requests().into_iter().filter(|r| r.resource == "pods");
        requests.any(|request| request.is_deletion()) && requests.any(|request| request.is_read())
    });
    assert!(lab.exists(&config_map("settings")));
    lab.patch(&reader, json!({"metadata": {"finalizers": null}}));

    assert_eq!(run.wait().success().deleted(), ["reader", "settings", "unrelated"]);
}

#[test]
fn a_cycle_of_dependencies_is_printed_and_left_alone() {
    let lab = Sandbox::shared(&[]);
    for (name, other) in [("hen", "egg"), ("egg", "hen")] {
        let target = format!("/namespaces/{}/ConfigMap/{other}", lab.namespace);
        lab.create(orphan(config_map(name)).annotation("config.kubernetes.io/depends-on", &target));
    }
    lab.create(orphan(config_map("unrelated")));

    let out = lab.run(IMPATIENT_POLICY).output();

    assert_eq!(out.deleted(), ["unrelated"]);
    assert_eq!(out.names_with("reason", "cycle"), ["egg", "hen"]);
    let remarks = format!("{}\n{}", out.notes(), out.problems());
    assert!(remarks.lines().any(|line| line.contains("/hen") && line.contains("/egg")), "{out}");
}

#[test]
fn with_kubernetes_own_collector_running_the_result_is_the_same() {
    let options = Options::with_controllers(&["garbagecollector"]);
    let lab = Sandbox::private_with(options, &[Ecosystem::Rollouts]);
    let objects = litter(&lab);

    let out = lab.gleaner(&["run", "--yes", "-o=json"]).policy(IMPATIENT_POLICY).success();

    assert_eq!(out.deleted(), GARBAGE);
    assert_eq!(survivors(&lab, &objects), ["web-2", "web"]);

    // Only that collector lifts the foregroundDeletion finalizer, so this case needs it too.
    let root = config_map("root").owned_by(&absent("batch/v1beta1", "CronJob", "nightly"));
    let root = lab.create(root.finalizer("foregroundDeletion"));
    lab.create(secret("child").controlled_by(&root));

    assert_eq!(lab.run(IMPATIENT_POLICY).success().deleted(), ["child", "root"]);
    let sent = lab.deletions().into_iter().find(|request| request.name == "root");
    assert_eq!(sent.unwrap().body["propagationPolicy"], "Foreground");
}
