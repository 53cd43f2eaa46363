//! What a user sees of `plan`, `explain` and `run`, and what bad input does.

use std::fs;

use crate::support::*;

/// A spent run with a Job and a Pod, a failed run, a Degraded Rollout's run, and a stranded one.
fn shop() -> Sandbox {
    let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
    let web = lab.create(rollout("web"));
    let cart = lab.create(rollout("cart").merge(json!({"status": {"phase": "Degraded"}})));
    let run = |name, phase, owner| analysis_run(name, phase, &ago(DAY)).controlled_by(owner);
    let spent = lab.create(run("web-1", "Successful", &web));
    let check = lab.create(job("check", "Complete", &ago(DAY)).controlled_by(&spent));
    lab.create(pod("check-pod", "Succeeded").controlled_by(&check));
    lab.create(run("web-2", "Failed", &web));
    lab.create(run("web-3", "Successful", &web).annotation("helm.sh/resource-policy", "keep"));
    lab.create(run("cart-1", "Successful", &cart));
    lab
}

#[track_caller]
fn assert_holds(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in:\n{text}");
    }
}

#[test]
fn a_snapshot_from_kubectl_gives_the_live_plan() {
    let lab = shop();
    lab.create(cron_job("alive"));
    lab.create(config_map("orphan").controlled_by(&absent("batch/v1beta1", "CronJob", "gone")));
    let now = format!("--now={}", ago(-2 * HOUR));
    let live = lab.plan(DEFAULT_POLICY).arg(&now).success();
    assert_eq!(live.doomed(), ["check", "check-pod", "orphan", "web-1"]);

    for format in ["json", "yaml"] {
        let kinds = "namespaces,rollouts,analysisruns,cronjobs,jobs,pods,configmaps";
        let snapshot = lab.kubectl(&["get", kinds, "-n", &lab.namespace, "-o", format]);
        let offline = Gleaner::new(&["plan", "--from=-", "-o=json", &now]).stdin(snapshot);
        assert_eq!(offline.success().objects(), live.objects(), "{format}");
    }
}

#[test]
fn the_table_the_tree_and_the_yaml_tell_the_same_plan() {
    let lab = shop();
    let now = format!("--now={}", ago(0));
    let print = |format| lab.scoped(&["plan", &now, "-o", format]).success();

    for format in ["table", "tree"] {
        let text = print(format).stdout;
        assert_holds(&text, &[&lab.namespace, "web-1", "Rollout web is Healthy", "web-3"]);
        assert!(!text.contains('\x1b'), "colour in a pipe:\n{text}");
    }
    assert_holds(&print("tree").stdout, &["check-pod"]);
    let yaml: Value = serde_saphyr::from_str(&print("yaml").stdout).unwrap();
    assert_eq!(yaml["objects"], print("json").json["objects"]);
}

#[test]
fn explain_gives_the_owners_the_rule_and_what_goes_too() {
    let lab = shop();
    let explain = |target| lab.scoped(&["explain", target]).success().stdout;

    assert_holds(&explain("analysisrun/web-1"), &["delete", "rollout-runs", "Rollout web", "check-pod"]);
    assert_holds(&explain("ar/cart-1"), &["keep", "Rollout cart", "Degraded"]);
    assert_holds(&explain("AnalysisRun.argoproj.io/web-3"), &["report", "helm.sh/resource-policy"]);
    assert_holds(&explain("pods/check-pod"), &["cascade", "Job check", "web-1"]);
    assert_holds(&explain("rollout/web"), &["keep"]);

    let missing = lab.scoped(&["explain", "analysisrun/web-9"]).output();
    assert_ne!(missing.code, 0);
    assert_holds(&missing.stderr, &["web-9"]);
    assert!(lab.deletions().is_empty());
}

#[test]
fn the_metrics_file_counts_what_went_and_what_is_left() {
    let lab = shop();
    let file = lab.path(&lab.unique("metrics"));
    let run = || lab.run(DEFAULT_POLICY).arg("--metrics-file").arg(&file);

    run().arg("--dry-run").success();
    assert!(!file.exists());

    run().success();
    let reclaimed = r#"gleaner_reclaimed_objects_total{kind="AnalysisRun",rule="rollout-runs"} 1"#;
    let last_run = format!(
        r#"gleaner_last_run_reclaimed_objects{{kind="Pod",namespace="{}",rule="rollout-runs"}} 1"#,
        lab.namespace
    );
    let metrics = fs::read_to_string(&file).unwrap();
    assert_holds(
        &metrics,
        &[
            reclaimed,
            &last_run,
            r#"gleaner_reclaimed_objects_total{kind="Experiment",rule="rollout-runs"} 0"#,
            r#"gleaner_garbage_objects{kind="AnalysisRun",rule="rollout-runs",state="reported"} 1"#,
            r#"gleaner_last_run_duration_seconds{stage="total"}"#,
            "gleaner_last_run_exit_code 0",
            "gleaner_last_run_problems 0",
            "gleaner_last_run_timestamp_seconds ",
            "gleaner_last_success_timestamp_seconds ",
        ],
    );
    assert!(!metrics.contains("web-1"), "no label holds a name");

    run().success();
    let metrics = fs::read_to_string(&file).unwrap();
    assert_holds(&metrics, &[reclaimed]);
    assert!(!metrics.contains(&last_run));
}

#[test]
fn json_logs_have_one_audit_line_a_deletion() {
    let lab = shop();

    let out = lab.run(DEFAULT_POLICY).arg("--log-format=json").success();

    let lines = out.stderr.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let audit: Vec<_> = lines.filter(|line| line["target"] == "audit").collect();
    assert_eq!(audit.len(), 3, "{out}");
    assert_holds(&json!(audit).to_string(), &[out.object("Pod", "check-pod")["uid"].as_str().unwrap()]);
}

#[test]
fn a_wrong_policy_is_refused_before_any_request() {
    let lab = Sandbox::shared(&[]);
    let policy = "version: 1\nrules:\n  - name: runs\n    kinds: [Job.batch]\n    history: {keepFaild: 1}\n";

    let out = lab.run(policy).exits(2);

    assert_holds(&out.stderr, &["policy-", "5", "keepFaild"]);
    assert!(lab.requests().is_empty());
}

#[test]
fn an_unreachable_cluster_gives_exit_1_and_names_the_server() {
    let lab = Sandbox::shared(&[]);
    let address = format!("127.0.0.1:{}", free_port());
    let nowhere = lab.kubeconfig(&format!("https://{address}"), &lab.user.token);

    for command in [lab.plan(DEFAULT_POLICY), lab.run(DEFAULT_POLICY)] {
        assert_holds(&command.kubeconfig(&nowhere).exits(1).stderr, &[&address]);
    }
}

#[test]
fn a_rejected_token_gives_exit_1_and_is_not_printed() {
    let lab = Sandbox::shared(&[]);
    let stale = lab.kubeconfig(&lab.server(), "a-stale-token");

    let out = lab.plan(DEFAULT_POLICY).kubeconfig(&stale).exits(1);

    assert_holds(&out.stderr, &[&format!("127.0.0.1:{}", lab.port())]);
    assert!(!out.stderr.contains("a-stale-token"));
}
