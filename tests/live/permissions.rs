//! gleaner under a Role in one namespace, with and without the rights that it needs.

use crate::support::scene::*;
use crate::support::*;

const READ: [&str; 2] = ["get", "list"];

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

/// All that [`POLICY`] needs.
fn full_role() -> Vec<Value> {
    vec![
        rule("", &["configmaps", "secrets", "pods"], &["delete"]),
        rule("", &["*"], &READ),
        rule("", &["configmaps"], &["create", "update"]),
        rule("", &["events"], &["create"]),
        rule("apps", &["*"], &READ),
        rule("batch", &["*"], &READ),
        rule("batch", &["jobs"], &["delete"]),
        rule("networking.k8s.io", &["*"], &READ),
        rule("argoproj.io", &["experiments", "workflows"], &READ),
        // Other tests may have installed these, which can use a ConfigMap too.
        rule("tekton.dev", &["*"], &READ),
        rule("helm.toolkit.fluxcd.io", &["*"], &READ),
        rule("kustomize.toolkit.fluxcd.io", &["*"], &READ),
        rule("argoproj.io", &["analysisruns"], &["get", "list", "delete"]),
        rule("argoproj.io", &["rollouts"], &READ),
    ]
}

fn holder_of(scene: &Scene, role: Vec<Value>) -> User {
    let user = scene.new_user();
    scene.grant(&user, Some(&scene.namespace), role.into());
    user
}

fn lacking(scene: &Scene, rules: &[Value]) -> User {
    let mut role = full_role();
    role.retain(|rule| !rules.contains(rule));
    assert_eq!(role.len() + rules.len(), full_role().len());
    holder_of(scene, role)
}

fn missing(out: &Output) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let entries = out.json["missingPermissions"].as_array().into_iter();
    let named = |entry: &Value| format!("{} {}", text(&entry["verb"]), text(&entry["resource"]));
    entries.flatten().map(named).collect()
}

#[test]
fn a_role_in_one_namespace_is_enough() {
    let scene = Scene::busy();
    let user = holder_of(&scene, full_role());
    let run = || scene.run(POLICY).kubeconfig(&user.kubeconfig);
    let rehearsal = run().arg("--dry-run=server").success();
    assert_eq!(missing(&rehearsal), [""; 0]);
    scene.assert_left(&run().success(), &[]);
    assert!(scene.state()["lastSuccess"].is_u64());
}

#[test]
fn runs_stay_without_their_rollouts_and_the_dry_run_names_each_missing_verb() {
    let scene = Scene::busy();
    let rollouts = rule("argoproj.io", &["rollouts"], &READ);
    let user = lacking(&scene, &[rollouts, rule("batch", &["jobs"], &["delete"])]);
    let run = || scene.run(POLICY).kubeconfig(&user.kubeconfig);
    for mode in ["--dry-run", "--dry-run=server"] {
        let out = run().arg(mode).exits(3);
        for needed in ["list rollouts.argoproj.io", "delete jobs.batch"] {
            assert!(missing(&out).contains(&needed.into()), "{needed}: {out}");
        }
        assert_eq!(out.verdict("AnalysisRun", "passed"), "keep");
    }
    let out = run().exits(3);
    assert_eq!(out.outcome("Job", "old"), "failed");
    scene.assert_left(&out, &["old", "old-pod", "orphan", "passed"]);
}

#[test]
fn a_plan_needs_only_read_rights_and_names_what_a_run_would_need() {
    let scene = Scene::busy();
    let reader = holder_of(&scene, vec![rule("*", &["*"], &READ)]);
    let out = scene.plan(POLICY).kubeconfig(&reader.kubeconfig).success();
    assert_eq!(out.doomed(), GARBAGE);
    for resource in ["jobs.batch", "configmaps", "analysisruns.argoproj.io"] {
        let needed = format!("delete {resource}");
        assert!(missing(&out).contains(&needed), "{needed}: {out}");
    }
    assert_eq!(out.json["missingPermissions"][0]["namespace"], scene.namespace);
}

#[test]
fn a_dry_run_names_the_rights_that_grace_needs() {
    let scene = Scene::busy();
    let user = lacking(&scene, &[rule("", &["configmaps"], &["create", "update"])]);
    let policy = format!("{POLICY}    grace: 1h");
    let run = || scene.run(&policy).kubeconfig(&user.kubeconfig);
    let out = run().arg("--dry-run").output();
    assert!(missing(&out).contains(&"update configmaps".into()), "{out}");

    let out = run().exits(3);
    scene.assert_left(&out, &["orphan"]);
    assert!(out.problems().contains("gleaner-state"), "{out}");
}

#[test]
fn an_identity_that_may_not_read_its_namespace_deletes_nothing() {
    let scene = Scene::busy();
    let mut role = full_role();
    role[1]["resources"] = json!(["configmaps", "secrets", "pods", "serviceaccounts"]);
    let user = holder_of(&scene, role);
    let out = scene.run(POLICY).kubeconfig(&user.kubeconfig).exits(3);
    scene.assert_left(&out, &GARBAGE);
    assert!(out.problems().contains("namespace"), "{out}");
}

#[test]
fn an_owner_of_a_forbidden_kind_is_not_taken_as_gone() {
    let scene = Scene::busy();
    let user = lacking(&scene, &[rule("apps", &["*"], &READ)]);
    let out = scene.run(POLICY).kubeconfig(&user.kubeconfig).output();
    scene.assert_left(&out, &["orphan"]);
    let message = out.message("ConfigMap", "orphan");
    assert!(message.contains("deployments"), "{out}");
}

#[test]
fn a_cascade_that_gleaner_may_not_delete_is_left_to_the_cluster() {
    let scene = Scene::busy();
    let mut role = full_role();
    role[0]["resources"] = json!(["configmaps"]);
    let user = holder_of(&scene, role);
    let run = scene.run(POLICY).args(&["--wait", "1s"]);
    let out = run.kubeconfig(&user.kubeconfig).success();
    scene.assert_left(&out, &["old-pod"]);
}

#[test]
fn impersonation_applies_to_every_request() {
    let scene = Scene::busy();
    let reader = holder_of(&scene, vec![rule("*", &["*"], &READ)]);
    let out = scene.run(POLICY).args(&["--as", &reader.name]).exits(3);
    scene.assert_left(&out, &GARBAGE);
    assert!(scene.state().is_null());
}
