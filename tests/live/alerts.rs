//! The whole chain: gleaner, a Pushgateway, and a Prometheus with the shipped rules and queries.

use std::fs;
use std::process::Command;

use crate::support::garbage::{ORPHANS, orphan};
use crate::support::monitoring::{Prometheus, Pushgateway};
use crate::support::*;

fn read(path: &str) -> String {
    fs::read_to_string(project_path(path)).unwrap()
}

#[test]
fn every_alert_passes_its_promtool_tests_and_has_a_runbook() {
    let tests = "deploy/prometheus/alerts.test.yaml";
    Output::of(Command::new("promtool").args(["test", "rules"]).arg(project_path(tests))).success();

    let rules: Value = serde_saphyr::from_str(&read("deploy/prometheus/alerts.yaml")).unwrap();
    for rule in rules["groups"][0]["rules"].as_array().unwrap() {
        let name = rule["alert"].as_str().unwrap();
        assert!(read(tests).contains(&format!("alertname: {name}\n")), "{name} is not tested");
        assert!(read("docs/metrics.md").contains(&format!("### {name}\n")), "{name} has no runbook");
        assert_eq!(rule["annotations"]["runbook"], format!("docs/metrics.md#{}", name.to_lowercase()));
    }
}

/// Each query, with the variables filled in as Grafana fills them by default.
fn dashboard_queries() -> Vec<String> {
    let dashboard: Value = serde_json::from_str(&read("dashboards/gleaner.json")).unwrap();
    let job = &dashboard["templating"]["list"][1];
    let jobs = job["query"].as_str().unwrap().strip_prefix("label_values(").unwrap().strip_suffix(", job)");
    let panels = dashboard["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row");
    let targets = panels.flat_map(|panel| panel["targets"].as_array().unwrap());
    let queries = targets.map(|target| target["expr"].as_str().unwrap()).chain([jobs.unwrap()]);
    queries.map(|query| query.replace("$job", job["allValue"].as_str().unwrap()).replace("$__interval", "1m")).collect()
}

#[test]
fn a_large_first_run_fires_the_reclaimed_objects_alert_and_fills_every_dashboard_panel() {
    let lab = Sandbox::shared(&[]);
    let gateway = Pushgateway::start();
    let prometheus = Prometheus::start(&gateway, &read("deploy/prometheus/alerts.yaml"));
    for number in 0..501 {
        lab.create(orphan(&format!("left-{number}")));
    }
    lab.create(orphan("stranded").annotation("helm.sh/resource-policy", "keep"));
    let run = || lab.run(ORPHANS).args(&["--pushgateway", &gateway.url()]);

    run().arg("--dry-run").success();
    wait_until("the dry run is scraped", || !prometheus.query("gleaner_dry_run_objects").is_empty());
    assert!(prometheus.query("gleaner_last_run_reclaimed_objects").is_empty());
    run().success();

    wait_until("an alert fires", || !prometheus.firing().is_empty());
    assert_eq!(prometheus.firing(), ["GleanerUnusualReclaim"]);
    for query in dashboard_queries() {
        assert!(!prometheus.query(&query).is_empty(), "no data for {query}");
    }
}

#[test]
fn after_a_good_a_failed_and_a_dry_run_the_last_success_is_the_good_runs_and_goes_stale() {
    let lab = Sandbox::shared(&[]);
    let gateway = Pushgateway::start();
    let chart = project_path("deploy/chart");
    let rendered = lab.helm(&[
        "template",
        chart.to_str().unwrap(),
        "--show-only=templates/prometheusrule.yaml",
        "--set=prometheusRule.enabled=true,alerts.overdueSeconds=4",
    ]);
    let rules: Value = serde_saphyr::from_str(&rendered).unwrap();
    let prometheus = Prometheus::start(&gateway, &rules["spec"].to_string());
    let run = || lab.run(ORPHANS).args(&["--pushgateway", &gateway.url()]);
    let last_success = "gleaner_last_success_timestamp_seconds";

    run().success();
    let succeeded = gateway.metrics("gleaner").sum(last_success).unwrap();
    wait_until("the clock has moved on", || chrono::Utc::now().timestamp() as f64 > succeeded + 1.0);
    lab.create(orphan("one"));
    lab.create(orphan("two"));
    run().arg("--max-deletions=1").exits(4);
    let after_failure = gateway.metrics("gleaner");
    let file = lab.path(&lab.unique("metrics"));
    run().args(&["--dry-run", "--metrics-file"]).arg(&file).success();

    assert_eq!(after_failure.sum(last_success), Some(succeeded));
    assert_eq!(gateway.metrics("gleaner"), after_failure);
    assert!(!file.exists());
    assert_eq!(gateway.metrics("gleaner-dry-run").sum(r#"gleaner_dry_run_objects{verdict="delete"}"#), Some(2.0));
    let expected = ["GleanerNoRecentSuccess", "GleanerNotReclaiming", "GleanerPlanRefused"];
    wait_until("exactly the alerts for a stale success and a refusal fire", || prometheus.firing() == expected);
}
