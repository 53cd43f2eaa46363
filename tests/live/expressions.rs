//! `where` and `definitions`: other kinds without a change of code.

use crate::support::scenario::*;
use crate::support::*;

fn expiring_where(expression: &str) -> String {
    one_rule(&format!("kinds: [ConfigMap], where: {}, expired: {{after: 0s}}", json!(expression)))
}

#[test]
fn expressions_that_kubernetes_users_know_select_as_they_expect() {
    let tagged = |name, team, size: Value, age| {
        let fields = json!({"spec": {"size": size, "zones": [team, "shared"]}});
        stored(config_map(name).label("example.com/team", team).merge(fields), age)
    };
    let objects = [
        tagged("pr-12", "Web", json!(3), 9 * DAY).merge(json!({"data": {"stale": "yes"}})),
        tagged("main", "data", json!(0.5), DAY),
    ];
    let expressions = [
        "object.metadata.name.startsWith('pr-')",
        "object.metadata.name.matches('^pr-[0-9]+$')",
        "object.metadata.name.split('-')[0] == 'pr'",
        "object.metadata.labels['example.com/team'].lowerAscii() == 'web'",
        "object.metadata.labels[?'example.com/team'] == optional.of('Web')",
        "has(object.data.stale)",
        "'stale' in object.data",
        "size(object.data) == 2",
        "object.?data.?stale.orValue('no') == 'yes'",
        "object.spec.size > 1",
        "object.spec.zones.exists(zone, zone == 'Web')",
        "now - timestamp(object.metadata.creationTimestamp) > duration('72h')",
        "object.kind == 'ConfigMap' && object.metadata.name != 'main'",
    ];

    for expression in expressions {
        let out = plan_snapshot(&objects, &expiring_where(expression)).success();
        assert_eq!(out.doomed(), ["pr-12"], "{expression}: {out}");
        assert!(out.find("ConfigMap", "main").is_none(), "{expression}: {out}");
    }
}

#[test]
fn an_expression_sees_the_whole_live_object_with_its_kind() {
    let lab = Sandbox::shared(&[]);
    lab.create(config_map("stale").merge(json!({"data": {"setting": "off"}})));
    lab.create(config_map("fresh"));

    let policy = expiring_where("object.kind == 'ConfigMap' && object.data.setting == 'off'");

    assert_eq!(lab.run(&policy).success().deleted(), ["stale"]);
}

#[test]
fn an_expression_that_does_not_parse_is_a_policy_error_with_its_position() {
    let policy = expiring_where("object.metadata.name == == 'x'");

    let out = Gleaner::new(&["policy", "check"]).policy(&policy).exits(2);

    assert!(out.stderr.contains(":3") && out.stderr.contains("25"), "{out}");
}

#[test]
fn a_failing_expression_keeps_its_objects_from_later_rules_and_is_told_of_once() {
    let mut objects = ["a", "b", "c", "d"].map(|name| stored(config_map(name), DAY));
    objects[3]["data"]["tier"] = "scratch".into();
    let fallback = expire_all("ConfigMap").replace("test", "fallback");

    let plan = plan_snapshot(&objects, &expiring_where("object.data.tier == 'scratch'"));
    let out = plan.policy(&fallback).output();

    assert_eq!(out.doomed(), ["d"]);
    assert_eq!(out.names_with("verdict", "keep"), ["a", "b", "c"]);
    let told = format!("{}\n{}", out.notes(), out.problems());
    let about_it: Vec<_> = told.lines().filter(|line| line.contains("tier")).collect();
    assert!(about_it.len() == 1 && about_it[0].contains('3'), "{told}");
}

#[test]
fn an_answer_that_is_not_a_boolean_keeps_the_object() {
    let objects = [stored(config_map("settings"), DAY)];

    let out = plan_snapshot(&objects, &expiring_where("object.data.setting")).output();

    assert_eq!(out.verdict("ConfigMap", "settings"), "keep");
}

#[test]
fn an_expression_over_its_budget_keeps_only_the_object_that_is_too_large() {
    let sized = |name, length: u32| {
        let items: Vec<_> = (0..length).collect();
        stored(config_map(name).merge(json!({"items": items})), DAY)
    };
    let cubic = "object.items.all(a, object.items.all(b, object.items.all(c, a + b + c >= 0)))";

    let out = plan_snapshot(&[sized("small", 3), sized("huge", 5000)], &expiring_where(cubic));
    let out = out.output();

    assert_eq!(out.doomed(), ["small"]);
    out.assert_verdict("ConfigMap", "huge", "keep", "budget");
}

#[test]
fn definitions_give_history_to_a_kind_and_its_owner() {
    let lab = Sandbox::shared(&[]);
    let api_version = lab.define_kind("Backup");
    lab.define_kind("Schedule");
    let schedule = |name, paused: bool| {
        lab.create(object(&api_version, "Schedule", name).merge(json!({"spec": {"paused": paused}})))
    };
    let backup = |name, owner: &Value, status: Value| {
        let backup = object(&api_version, "Backup", name).merge(json!({"status": status}));
        lab.create(backup.controlled_by(owner));
    };
    let ended = |state, days| json!({"state": state, "endedAt": ago(days * DAY)});
    let (daily, paused) = (schedule("daily", false), schedule("paused", true));
    backup("newest", &daily, ended("Done", 1));
    backup("older", &daily, ended("Done", 2));
    backup("broken", &daily, ended("Broken", 3));
    backup("running", &daily, json!({"state": "Copying"}));
    backup("stateless", &daily, json!({}));
    backup("undated", &daily, json!({"state": "Broken", "endedAt": "last week"}));
    backup("on-hold", &paused, ended("Broken", 3));
    let group = format!("{}.example.com", lab.namespace);
    let runs = format!(
        "version: 1
rules:
  - name: backups
    kinds: [Backup.{group}]
    history: {{keepSuccessful: 1, keepFailed: 0, minAge: 0s}}
definitions:
  - kind: Backup.{group}
    succeeded: object.status.state == 'Done'
    failed: object.status.state == 'Broken'
    finishedAt: timestamp(object.status.endedAt)
"
    );
    let owners = format!("{runs}  - {{kind: Schedule.{group}, settled: '!object.spec.paused'}}\n");

    assert!(lab.plan(&runs).output().doomed().is_empty());
    assert_eq!(lab.run(&owners).output().deleted(), ["broken", "older"]);
}
