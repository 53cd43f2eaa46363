//! One fixed cluster under many policies, compared with the plans in `golden/`.

use std::fs;

use crate::plan_of;
use crate::support::{
    DEFAULT_POLICY, Fixture, Value, analysis_run, claim, config_map, cron_job, deployment, experiment, job, json,
    namespace, object, pod, project_path, replica_set, rollout,
};

#[test]
fn the_default_policy() {
    compare("default", DEFAULT_POLICY, &[], &["table", "tree", "json"]);
}

#[test]
fn history_by_revision_and_age() {
    let rules = "
  - name: runs
    kinds: [AnalysisRun.argoproj.io]
    history: {keepSuccessful: 1, keepFailed: 1, maxAge: 25d, groupBy: [rollout.argoproj.io/revision]}
  - name: jobs
    kinds: [Job.batch]
    history: {keepSuccessful: 1, keepFailed: 1}";
    compare("history", &policy(rules), &[], &["table", "tree"]);
}

#[test]
fn a_namespace_that_expired() {
    let rules = "
  - {name: previews, kinds: [Namespace], expired: {annotations: [gleaner]}}
  - {name: marked, expired: {annotations: [gleaner, kube-janitor]}}";
    compare("expired", &policy(rules), &[], &["table", "tree", "json"]);
}

#[test]
fn unused_config_maps_with_and_without_grace() {
    let rule = "
  - name: generated
    kinds: [ConfigMap]
    selector: generated=true
    unused: {minAge: 1h}";
    compare("unused-waiting", &policy(rule), &[], &["table"]);
    let at_once = format!("{rule}\n    grace: 0s");
    compare("unused", &policy(&at_once), &[], &["table"]);
}

#[test]
fn what_a_removed_kustomization_left() {
    let rule = "
  - name: abandoned
    grace: 0s
    orphaned: {owners: [flux]}";
    compare("flux", &policy(rule), &[], &["table", "tree"]);
    let despite = format!("{rule}\n    despite: [flux]");
    compare("flux-despite", &policy(&despite), &[], &["table"]);
}

#[test]
fn a_report_of_what_an_expression_selects() {
    let rules = "
  - name: big
    action: report
    kinds: [Deployment.apps]
    where: object.spec.replicas > 1
    expired: {after: 7d}";
    compare("where", &policy(rules), &[], &["table"]);
}

#[test]
fn one_namespace() {
    compare("namespace", DEFAULT_POLICY, &["-n", "batch"], &["table"]);
}

#[test]
fn a_limit() {
    compare("limit", DEFAULT_POLICY, &["--limit", "4"], &["table"]);
}

#[test]
fn a_refusal() {
    let flags = ["--max-deletions", "3"];
    compare("refused", DEFAULT_POLICY, &flags, &["table"]);
}

fn policy(rules: &str) -> String {
    format!("version: 1\nrules:{rules}\n")
}

#[track_caller]
fn compare(name: &str, policy: &str, flags: &[&str], formats: &[&str]) {
    let exit_code = if name == "refused" { 4 } else { 0 };
    for format in formats {
        let gleaner = plan_of(&cluster(), policy).args(flags);
        let printed = gleaner.args(&["-o", format]).exits(exit_code).stdout;
        let file = format!("tests/properties/golden/{name}.{format}");
        if std::env::var_os("GLEANER_UPDATE_GOLDEN").is_some() {
            fs::write(project_path(&file), &printed).unwrap();
        }
        let expected = fs::read_to_string(project_path(&file)).unwrap_or_default();
        assert!(printed == expected, "{file} differs; GLEANER_UPDATE_GOLDEN=1 rewrites it as:\n{printed}");
    }
}

/// Noon on that day of the month in which the plans are made, on its 31st.
fn day(number: u32) -> String {
    format!("2027-01-{number:02}T12:00:00Z")
}

/// The objects of one namespace, as stored.
struct Team {
    name: &'static str,
    objects: Vec<Value>,
}

impl Team {
    fn new(name: &'static str, edit: impl FnOnce(Value) -> Value) -> Self {
        let objects = vec![stored(edit(namespace(name)))];
        Self { name, objects }
    }

    fn add(&mut self, object: Value) -> Value {
        let object = stored(object.in_namespace(self.name));
        self.objects.push(object.clone());
        object
    }
}

fn stored(object: Value) -> Value {
    let uid = format!("uid-{}-{}", object.kind().to_lowercase(), object.name());
    object.merge(json!({"metadata": {
        "uid": uid, "resourceVersion": "1", "generation": 1, "creationTimestamp": day(1),
    }}))
}

fn cluster() -> Vec<Value> {
    let teams = [shop(), batch(), preview(), legacy()];
    teams.into_iter().flat_map(|team| team.objects).collect()
}

/// A Healthy Rollout and a Degraded one, with their runs.
fn shop() -> Team {
    let mut team = Team::new("shop", |namespace| namespace);
    let web = team.add(rollout("web"));
    let mut run = |name, phase, finished, revision| {
        let run = analysis_run(name, phase, &day(finished)).controlled_by(&web);
        team.add(run.annotation("rollout.argoproj.io/revision", revision))
    };
    run("web-1-a", "Failed", 2, "1");
    run("web-2-a", "Error", 10, "2");
    run("web-2-b", "Inconclusive", 11, "2");
    let with_job = run("web-3-a", "Successful", 20, "3");
    run("web-3-b", "Successful", 21, "3");
    run("web-4-a", "Running", 31, "4");
    let smoke = team.add(job("smoke", "Complete", &day(20)).controlled_by(&with_job));
    team.add(pod("smoke-x7k2p", "Succeeded").controlled_by(&smoke));
    let evidence = analysis_run("web-audited", "Successful", &day(3)).controlled_by(&web);
    team.add(evidence.annotation("gleaner/keep", "for the audit"));
    let trial = team.add(experiment("web-trial", "Successful").controlled_by(&web));
    team.add(analysis_run("web-trial-a", "Successful", &day(15)).controlled_by(&trial));
    team.add(replica_set("web-trial-canary").controlled_by(&trial));

    let cart = team.add(rollout("cart").merge(json!({"status": {"phase": "Degraded"}})));
    team.add(analysis_run("cart-1-a", "Successful", &day(5)).controlled_by(&cart));
    team.add(analysis_run("by-hand", "Successful", &day(4)));
    team
}

/// A CronJob's Jobs, orphans of several sorts, and generated ConfigMaps.
fn batch() -> Team {
    let mut team = Team::new("batch", |namespace| namespace);
    let nightly = team.add(cron_job("nightly"));
    for (finished, state) in [(28, "Complete"), (29, "Failed"), (30, "Complete")] {
        let run = job(&format!("nightly-{finished}"), state, &day(finished));
        team.add(run.controlled_by(&nightly));
    }
    let retired = stored(object("batch/v1beta1", "CronJob", "weekly"));
    team.add(job("weekly-3", "Complete", &day(3)).controlled_by(&retired));
    let removed = stored(object("example.com/v1", "Widget", "old"));
    team.add(config_map("widget-state").controlled_by(&removed));

    let gone = stored(deployment("importer"));
    let replicas = team.add(replica_set("importer-5f7").controlled_by(&gone));
    team.add(mounting(pod("importer-5f7-q2", "Running"), "importer").controlled_by(&replicas));
    team.add(config_map("importer").owned_by(&gone));

    team.add(config_map("report-9f2c").label("generated", "true"));
    team.add(config_map("report-b41d").label("generated", "true"));
    team.add(mounting(pod("report", "Running"), "report-b41d"));
    team.add(config_map("scratch").annotation("janitor/ttl", "2w"));
    team.add(config_map("typo").annotation("gleaner/ttl", "10ay"));
    team
}

/// A namespace whose time is up.
fn preview() -> Team {
    let mut team = Team::new("preview", |it| it.annotation("gleaner/ttl", "7d"));
    let app = team.add(deployment("app"));
    let replicas = team.add(replica_set("app-6d4").controlled_by(&app));
    team.add(mounting(pod("app-6d4-m8", "Running"), "app").controlled_by(&replicas));
    team.add(config_map("app"));
    team
}

/// What a Kustomization that is gone once applied, beside one that lives.
fn legacy() -> Team {
    let mut team = Team::new("legacy", |namespace| namespace);
    let kustomization = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "infra");
    team.add(kustomization.merge(json!({"spec": {"prune": true}})));
    let mut applied = |object: Value| {
        let object = object.label("kustomize.toolkit.fluxcd.io/name", "wiki");
        team.add(object.label("kustomize.toolkit.fluxcd.io/namespace", "legacy"))
    };
    applied(deployment("wiki").merge(json!({"spec": {"replicas": 2}})));
    applied(claim("wiki-data"));
    applied(config_map("wiki-keys").annotation("kustomize.toolkit.fluxcd.io/prune", "disabled"));
    team
}

fn mounting(pod: Value, config_map: &str) -> Value {
    pod.merge(json!({"spec": {"volumes": [{"name": "settings", "configMap": {"name": config_map}}]}}))
}
