//! What `gleaner rbac` prints is enough for each preset to collect its garbage.

use std::fs;

use crate::support::garbage::{ORPHANS, finished_analysis, orphan};
use crate::support::*;

/// Each preset's name and text.
fn presets() -> Vec<(String, String)> {
    let files = fs::read_dir(project_path("config/presets")).unwrap().map(|entry| entry.unwrap().path());
    let files = files.chain([project_path("config/default.yaml")]);
    files.map(|file| (file.file_stem().unwrap().to_str().unwrap().into(), fs::read_to_string(file).unwrap())).collect()
}

/// The same policy with no waiting, since a test cannot make an object a week old.
fn impatient(preset: &str) -> String {
    let mut policy: Value = serde_saphyr::from_str(preset).unwrap();
    for rule in policy["rules"].as_array_mut().unwrap() {
        for age in ["/grace", "/history/minAge", "/history/maxAge", "/orphaned/minAge", "/unused/minAge"] {
            if let Some(age) = rule.pointer_mut(age) {
                *age = "0s".into();
            }
        }
    }
    policy.to_string()
}

/// Creates what this preset is for, and returns all that should go.
fn garbage_for(preset: &str, lab: &Sandbox) -> Vec<Value> {
    let then = ago(60 * DAY);
    let with_pod = |run: Value| {
        let run = lab.create(run);
        vec![lab.create(pod(run.name(), "Succeeded").controlled_by(&run)), run]
    };
    match preset {
        "default" => [finished_analysis(lab, "web"), vec![lab.create(orphan("left"))]].concat(),
        "jobs" => with_pod(job("migrate", "Complete", &then)),
        "pods" => vec![lab.create(pod("evicted", "Failed"))],
        "workflows" => with_pod(object("argoproj.io/v1alpha1", "Workflow", "build").merge(json!({
            "metadata": {"labels": {"workflows.argoproj.io/completed": "true"}},
            "spec": {}, "status": {"phase": "Succeeded", "finishedAt": then},
        }))),
        "tekton" => with_pod(object("tekton.dev/v1", "TaskRun", "test").merge(json!({
            "spec": {},
            "status": {"podName": "test", "completionTime": then, "conditions": [{"type": "Succeeded", "status": "True"}]},
        }))),
        "helm-history" => {
            let record = |version: u32| {
                let status = if version == 11 { "deployed" } else { "superseded" };
                let labels = json!({"owner": "helm", "name": "web", "status": status, "version": version.to_string()});
                let record = json!({"type": "helm.sh/release.v1", "metadata": {"labels": labels}});
                lab.create(secret(&format!("sh.helm.release.v1.web.v{version}")).merge(record))
            };
            (1..=11).map(record).collect::<Vec<_>>()[..1].to_vec()
        }
        "ttl" => vec![lab.create(deployment("preview").annotation("gleaner/expires", &then))],
        "kube-janitor" => vec![lab.create(config_map("trial").annotation("janitor/expires", &then))],
        "hashed-config" => vec![lab.create(config_map("app-7t5g9kf2bm")), lab.create(secret("key-7t5g9kf2bm"))],
        "capi-templates" => {
            let cluster = object("cluster.x-k8s.io/v1beta2", "Cluster", "edge");
            let cluster = lab.create(cluster.merge(json!({"spec": {"paused": false}})));
            let template = object("infrastructure.cluster.x-k8s.io/v1beta2", "DockerMachineTemplate", "workers-1-33");
            vec![lab.create(template.merge(json!({"spec": {"template": {"spec": {}}}})).owned_by(&cluster))]
        }
        other => panic!("add garbage for the preset {other}"),
    }
}

/// A service account that has only what `gleaner rbac` prints with these flags.
fn account_for(lab: &Sandbox, flags: &[&str]) -> User {
    let home = lab.namespace.as_str();
    lab.create(object("v1", "ServiceAccount", "collector"));
    let account = format!("--service-account={home}/collector");
    let roles = Gleaner::new(&["rbac", "--name", home, &account, "--state-namespace", home]).args(flags);
    let roles: Vec<Value> = serde_saphyr::from_multiple(&roles.success().stdout).unwrap();
    for role in roles {
        lab.create(role);
    }
    // The authorizer learns of bindings in order, so it knows those above once it knows this one.
    let marker = json!([{"apiGroups": [""], "resources": ["nothing"], "verbs": ["get"]}]);
    lab.grant(&lab.new_user(), Some(home), marker);
    lab.service_account(home, "collector")
}

#[track_caller]
fn assert_collects(lab: &Sandbox, preset: &str, scope: &[&str], parts: &[(String, String)]) {
    let garbage: Vec<_> = parts.iter().flat_map(|(name, _)| garbage_for(name, lab)).collect();
    let account = account_for(lab, &[&["--preset", preset], scope].concat());
    let run = || {
        let run = Gleaner::new(&["run", "--yes", "-o=json", "--state-namespace", &lab.namespace]);
        run.args(scope).kubeconfig(&account.kubeconfig)
    };

    let out = parts.iter().fold(run(), |run, (_, text)| run.policy(&impatient(text))).success();

    for object in &garbage {
        assert!(!lab.exists(object), "{preset} {scope:?} left {} {}: {out}", object.kind(), object.name());
    }
    assert!(lab.exists(&config_map("gleaner-state")), "{out}");
    if preset == "all" {
        run().arg("--preset=all").success();
    }
}

#[test]
fn every_preset_collects_under_its_least_roles_cluster_wide_and_in_one_namespace() {
    let cluster = Sandbox::private(Ecosystem::ALL);
    let presets = presets();
    let each = presets.chunks(1).map(|preset| (preset[0].0.as_str(), preset));
    for (name, parts) in each.chain([("all", presets.as_slice())]) {
        assert_collects(&cluster.neighbour(), name, &[], parts);
        let lab = cluster.neighbour();
        assert_collects(&lab, name, &["-n", &lab.namespace], parts);
    }
}

#[test]
fn only_presets_that_cannot_do_without_are_given_secrets_or_a_wildcard() {
    let broad = ["capi-templates", "hashed-config", "helm-history", "kube-janitor", "ttl"];
    for (name, _) in presets() {
        let roles = Gleaner::new(&["rbac", "--preset", &name]).success().stdout;
        assert_eq!(roles.contains("secrets") || roles.contains('*'), broad.contains(&name.as_str()), "{name}");
        assert!(!roles.contains("deletecollection"), "{name}");
    }
}

#[test]
fn read_only_roles_can_plan_and_cannot_delete() {
    let lab = Sandbox::shared(&[]);
    let garbage = lab.create(orphan("left"));
    let account = account_for(&lab, &["--read-only", "-n", &lab.namespace]);

    let plan = lab.plan(ORPHANS).kubeconfig(&account.kubeconfig).success();
    lab.run(ORPHANS).kubeconfig(&account.kubeconfig).exits(3);

    assert_eq!(plan.doomed(), ["left"]);
    assert!(lab.exists(&garbage));
}

#[test]
fn discovery_gives_the_resource_of_a_kind_that_gleaner_does_not_know() {
    let lab = Sandbox::shared(&[]);
    let api_version = lab.define_kind("Gizmo");
    let garbage = lab.create(object(&api_version, "Gizmo", "old"));
    let kind = format!("Gizmo.{}", api_version.trim_end_matches("/v1"));
    let policy = format!("{{version: 1, rules: [{{name: old, kinds: [{kind}], expired: {{after: 0s}}}}]}}");
    let file = lab.path(&lab.unique("policy"));
    fs::write(&file, &policy).unwrap();
    let [file, kubeconfig] = [&file, &lab.user.kubeconfig].map(|path| path.to_str().unwrap());
    let account =
        account_for(&lab, &["--discover", "--kubeconfig", kubeconfig, "--policy", file, "-n", &lab.namespace]);

    lab.run(&policy).kubeconfig(&account.kubeconfig).success();

    assert!(!lab.exists(&garbage));
}
