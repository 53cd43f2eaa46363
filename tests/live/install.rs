//! The manifests and the chart, installed for real. There is no kubelet, so each test runs what the
//! controllers' Pod says to run.

use std::fs;
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard};

use crate::support::garbage::{ORPHANS, finished_analysis, orphan};
use crate::support::monitoring::Pushgateway;
use crate::support::serving::Serving;
use crate::support::*;

/// An installation sweeps the whole cluster, so tests take turns.
fn cluster() -> MutexGuard<'static, Sandbox> {
    static CLUSTER: LazyLock<Mutex<Sandbox>> = LazyLock::new(|| {
        let controllers = ["cronjob", "job", "deployment", "replicaset", "clusterrole-aggregation"];
        Mutex::new(Sandbox::private_with(Options::with_controllers(&controllers), Ecosystem::ALL))
    });
    CLUSTER.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn deploy(path: &str) -> String {
    project_path("deploy").join(path).to_str().unwrap().to_owned()
}

/// Installs the chart in a new namespace, under the restricted level, and returns that namespace.
fn install_chart(lab: &Sandbox, values: Value) -> String {
    let home = lab.unique("gleaner");
    lab.create(namespace(&home).label("pod-security.kubernetes.io/enforce", "restricted"));
    let file = lab.path("values.yaml");
    fs::write(&file, values.to_string()).unwrap();
    lab.helm(&["install", &home, &deploy("chart"), "-n", &home, "--values", file.to_str().unwrap()]);
    home
}

fn await_pod(lab: &Sandbox, home: &str) -> Value {
    let pods = || lab.list(&object("v1", "Pod", "").in_namespace(home));
    wait_until("the controllers make a Pod", || !pods().is_empty());
    pods().remove(0)
}

/// Makes the CronJob think that it has just missed a run, and returns that run's Pod.
fn scheduled_pod(lab: &Sandbox, home: &str) -> Value {
    let cron_job = object("batch/v1", "CronJob", home).in_namespace(home);
    lab.patch(&cron_job, json!({"spec": {"schedule": "* * * * *"}}));
    lab.patch_status(&cron_job, json!({"lastScheduleTime": ago(2 * MINUTE)}));
    await_pod(lab, home)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// What a kubelet would start: the Pod's arguments, environment, volumes and identity.
fn container(lab: &Sandbox, pod: &Value) -> Gleaner {
    let home = text(&pod["metadata"]["namespace"]);
    let fetch = |kind, name| lab.get(&object("v1", kind, text(name)).in_namespace(home)).unwrap();
    let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
    let mut mounts = Vec::new();
    for mount in items(&container["volumeMounts"]) {
        let folder = lab.path(&format!("{home}-{}", text(&mount["name"])));
        fs::create_dir_all(&folder).unwrap();
        let volume = items(&spec["volumes"]).find(|volume| volume["name"] == mount["name"]).unwrap();
        if let Some(source) = volume.get("configMap") {
            for (key, content) in fetch("ConfigMap", &source["name"])["data"].as_object().unwrap() {
                fs::write(folder.join(key), text(content)).unwrap();
            }
        } else {
            fetch("PersistentVolumeClaim", &volume["persistentVolumeClaim"]["claimName"]);
        }
        mounts.push((text(&mount["mountPath"]), folder));
    }
    let mounted = |value| {
        let paths = mounts.iter().map(|(inside, outside)| (inside, outside.to_str().unwrap()));
        paths.fold(text(value).to_owned(), |value, (inside, outside)| value.replace(inside, outside))
    };

    let identity = lab.service_account(home, text(&spec["serviceAccountName"]));
    let mut gleaner = Gleaner::new(&[]).kubeconfig(&identity.kubeconfig);
    for argument in items(&container["args"]) {
        gleaner = gleaner.arg(mounted(argument));
    }
    for variable in items(&container["env"]) {
        gleaner = gleaner.env(text(&variable["name"]), mounted(&variable["value"]));
    }
    gleaner
}

fn may(lab: &Sandbox, home: &str, action: &[&str]) -> bool {
    let identity = format!("--as=system:serviceaccount:{home}:{home}");
    Output::of(lab.command("kubectl").args(["auth", "can-i", &identity]).args(action)).code == 0
}

fn render(arguments: &[&str]) -> Output {
    Output::of(Command::new(tool("helm")).args(["template", "gleaner", &deploy("chart")]).args(arguments))
}

#[test]
fn generated_files_match_the_chart_the_default_policy_and_gleaner_rbac() {
    let mut script = Command::new(project_path("scripts/manifests"));
    Output::of(script.arg("--check").env("GLEANER", env!("CARGO_BIN_EXE_gleaner"))).success();

    let image = format!("image: gleaner:{}\n", env!("CARGO_PKG_VERSION"));
    assert!(fs::read_to_string(deploy("cronjob.yaml")).unwrap().contains(&image));
}

#[test]
fn one_kubectl_apply_gives_a_cronjob_that_collects_under_a_narrow_role_that_can_be_extended() {
    let lab = cluster();
    let garbage = finished_analysis(&lab.neighbour(), "web");
    // Pod Security tells of a violation in a template with a warning.
    lab.kubectl(&["apply", "--warnings-as-errors", "-f", &deploy("cronjob.yaml")]);
    let kustomized = lab.kubectl(&["apply", "--dry-run=server", "-k", &deploy("")]);
    assert!(kustomized.contains("cronjob.batch/gleaner"), "{kustomized}");

    container(&lab, &scheduled_pod(&lab, "gleaner")).success();

    assert!(!garbage.iter().any(|object| lab.exists(object)));
    assert!(lab.exists(&config_map("gleaner-state").in_namespace("gleaner")));
    let cron_job = lab.get(&object("batch/v1", "CronJob", "gleaner").in_namespace("gleaner")).unwrap();
    assert_eq!(cron_job["spec"]["concurrencyPolicy"], "Forbid");
    assert_eq!(cron_job["spec"]["jobTemplate"]["spec"]["backoffLimit"], 0);

    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "gleaner");
    let rules = lab.get(&role).unwrap()["rules"].to_string();
    for word in ["*", "secrets", "deletecollection", "update", "patch"] {
        assert!(!rules.contains(&format!("\"{word}\"")), "the role has {word}: {rules}");
    }
    let list_secrets = ["list", "secrets", "-A"];
    assert!(!may(&lab, "gleaner", &list_secrets));
    lab.create(role.label("gleaner/aggregate-to", "gleaner").merge(json!({
        "metadata": {"name": "more"},
        "rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}],
    })));
    wait_until("the extension is in force", || may(&lab, "gleaner", &list_secrets));
}

#[test]
fn the_chart_runs_a_policy_and_a_preset_and_archives_and_pushes() {
    let lab = cluster();
    let team = lab.neighbour();
    let gateway = Pushgateway::start();
    let hashed = team.create(secret("settings-7t5g9kf2bm"));
    let garbage = team.create(orphan("left"));
    let policy: Value = serde_saphyr::from_str(ORPHANS).unwrap();
    let home = install_chart(
        &lab,
        json!({
            "namespaces": [team.namespace], "policy": policy, "presets": ["hashed-config"], "rbac": {"allowSecrets": true},
            "archive": {"enabled": true}, "pushgateway": {"url": gateway.url()},
        }),
    );

    let out = container(&lab, &scheduled_pod(&lab, &home)).arg("-o=json").success();

    assert!(!lab.exists(&garbage));
    assert_eq!(out.object("Secret", hashed.name())["rule"], "hashed-config");
    assert!(may(&lab, &home, &["list", "persistentvolumes", "-A"]));
    assert_eq!(fs::read_dir(lab.path(&format!("{home}-archive"))).unwrap().count(), 1);
    assert_eq!(gateway.metrics("gleaner").sum("gleaner_reclaimed_objects_total"), Some(1.0));
}

#[test]
fn the_chart_serves_given_namespaces_with_no_cluster_role() {
    let lab = cluster();
    let (inside, outside) = (lab.neighbour(), lab.neighbour());
    let garbage = finished_analysis(&inside, "web");
    let spared = finished_analysis(&outside, "web");
    let home = install_chart(
        &lab,
        json!({
            "mode": "serve", "namespaces": [inside.namespace], "extraArgs": ["--run-on-start"],
        }),
    );
    let pod = await_pod(&lab, &home);

    let serving = Serving::start(container(&lab, &pod));

    serving.await_metric("gleaner_last_run_exit_code", 0.0);
    assert!(!garbage.iter().any(|object| lab.exists(object)));
    assert!(spared.iter().all(|object| lab.exists(object)));
    assert!(!lab.helm(&["get", "manifest", &home, "-n", &home]).contains("ClusterRole"));
    for probe in ["livenessProbe", "readinessProbe"] {
        assert_eq!(serving.get(text(&pod["spec"]["containers"][0][probe]["httpGet"]["path"])).0, 200);
    }
}

#[test]
fn the_charts_dry_run_deletes_nothing() {
    let lab = cluster();
    let garbage = finished_analysis(&lab.neighbour(), "trial");
    let home = install_chart(&lab, json!({"dryRun": true}));

    let out = container(&lab, &scheduled_pod(&lab, &home)).arg("-o=json").success();

    assert_eq!(out.verdict("AnalysisRun", "trial"), "delete");
    assert!(garbage.iter().all(|object| lab.exists(object)));
}

#[test]
fn the_chart_adds_monitoring_objects_and_credentials_on_request() {
    let out = render(&[
        "--set=mode=serve,serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true",
        "--set=prometheusRule.labels.release=ours,pushgateway.secret=push,pushgateway.caConfigMap=roots",
    ]);

    let objects: Vec<Value> = serde_saphyr::from_multiple(&out.success().stdout).unwrap();
    let find = |kind| objects.iter().find(|object| object.kind() == kind).unwrap();
    let monitor = &find("ServiceMonitor")["spec"];
    assert_eq!(monitor["selector"]["matchLabels"], find("Service")["metadata"]["labels"]);
    assert_eq!(monitor["endpoints"][0]["port"], find("Service")["spec"]["ports"][0]["name"]);
    assert_eq!(find("PrometheusRule")["metadata"]["labels"]["release"], "ours");
    let dashboard = fs::read_to_string(project_path("dashboards/gleaner.json")).unwrap();
    assert_eq!(text(&find("ConfigMap")["data"]["gleaner.json"]).trim(), dashboard.trim());
    let pod = &find("Deployment")["spec"]["template"]["spec"];
    let variables: Vec<_> = items(&pod["containers"][0]["env"]).map(|variable| text(&variable["name"])).collect();
    assert_eq!(variables, ["GLEANER_PUSHGATEWAY", "GLEANER_PUSHGATEWAY_TOKEN", "SSL_CERT_FILE"]);
    assert_eq!(pod["volumes"][0]["configMap"]["name"], "roots");
}

#[test]
fn the_chart_refuses_values_that_would_not_do_what_they_seem_to() {
    for (value, complaint) in [
        ("dryrun=true", "dryrun"),
        ("presets={ttl}", "rbac.allowSecrets"),
        ("presets={helm-history}", "rbac.allowSecrets"),
        ("presets={job}", "no preset is named"),
        ("serviceMonitor.enabled=true", "needs mode: serve"),
    ] {
        let out = render(&["--set", value]).exits(1);
        assert!(out.stderr.contains(complaint), "{out}");
    }
}
