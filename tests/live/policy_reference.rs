//! The worked examples of docs/policy.md, run as they are printed.

use crate::support::ecosystems::*;
use crate::support::scenario::*;
use crate::support::*;

fn page(name: &str) -> String {
    std::fs::read_to_string(project_path(&format!("docs/{name}.md"))).unwrap()
}

fn policies(text: &str) -> impl Iterator<Item = &str> {
    let blocks = text.split("```yaml\n").skip(1);
    blocks.map(|block| block.split_once("```").unwrap().0)
}

/// Plans the section's policy over the objects, and requires the verdicts of its table and no others.
fn assert_example(section: &str, objects: &[Value]) {
    let page = page("policy");
    let (_, text) = page.split_once(&format!("\n## {section}\n")).unwrap();
    let text = text.split("\n## ").next().unwrap();
    let (_, example) = text.split_once("### Example").unwrap();

    let out = plan_snapshot(objects, policies(example).next().unwrap()).success();

    let mut affected = 0;
    for row in example.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let (kind, name) = cells[1].split_once('/').unwrap();
        assert!(objects.iter().any(|o| o.kind() == kind && o.name() == name), "{row}");
        let verdict = out.find(kind, name).map_or("keep", |_| out.verdict(kind, name));
        assert_eq!(verdict.replace("keep", "stays"), cells[3], "{row}\n{out}");
        affected += usize::from(verdict != "keep");
    }
    assert!(affected > 0);
    assert_eq!(out.objects().len() - out.names_with("verdict", "keep").len(), affected, "{out}");
}

fn old(object: Value) -> Value {
    stored(object, 100 * DAY)
}

#[test]
fn the_history_example_holds() {
    let build = |name, succeeded, days| old(pipeline_run(name, "build", succeeded, &ago(days * DAY)));
    let oldest = build("build-1", "True", 3);
    let objects = [
        build("build-4", "Unknown", 0),
        build("build-3", "True", 1),
        build("build-2", "True", 2),
        old(task_run("build-1-compile", "compile", "True", &ago(3 * DAY)).controlled_by(&oldest)),
        oldest,
        old(pipeline_run("deploy-1", "deploy", "False", &ago(90 * DAY))),
    ];
    assert_example("history", &objects);
}

#[test]
fn the_orphaned_example_holds() {
    let (live, gone) = (old(deployment("live")), old(deployment("gone")));
    let objects = [
        old(config_map("abandoned").owned_by(&gone)),
        old(config_map("shared").owned_by(&gone).owned_by(&live)),
        old(config_map("standalone")),
        old(config_map("unmanaged").applied_by(&old(kustomization("gone")))),
        old(kustomization("live")),
        live,
    ];
    assert_example("orphaned", &objects);
}

#[test]
fn the_expired_example_holds() {
    let preview = |name, days| stored(namespace(name).label("env", "preview"), days * DAY);
    let objects = [
        preview("pr-101", 10),
        old(deployment("pr-101-web").in_namespace("pr-101")),
        preview("pr-102", 10),
        old(claim("data").in_namespace("pr-102")),
        preview("pr-103", 2),
        old(namespace("shop")),
    ];
    assert_example("expired", &objects);
}

#[test]
fn the_unused_example_holds() {
    let scaled_down = replica_set("web-1").merge(json!({"spec": {"replicas": 0}}));
    let objects = [
        config_map("settings-1"),
        config_map("settings-2"),
        config_map("settings-3"),
        mounting(scaled_down, "settings-2"),
        mounting(deployment("web"), "settings-3"),
    ];
    assert_example("unused", &objects.map(old));
}

#[test]
fn the_definitions_example_holds() {
    let custom = |kind, name, fields| old(object("example.com/v1", kind, name).merge(fields));
    let daily = custom("Schedule", "daily", json!({"spec": {}}));
    let weekly = custom("Schedule", "weekly", json!({"spec": {"paused": true}}));
    let done = |days| json!({"status": {"state": "Done", "endedAt": ago(days * DAY)}});
    let objects = [
        custom("Backup", "daily-3", json!({})).controlled_by(&daily),
        custom("Backup", "daily-2", done(1)).controlled_by(&daily),
        custom("Backup", "daily-1", done(2)).controlled_by(&daily),
        custom("Backup", "weekly-2", done(7)).controlled_by(&weekly),
        custom("Backup", "weekly-1", done(14)).controlled_by(&weekly),
        daily,
        weekly,
    ];
    assert_example("Definitions", &objects);
}

#[test]
fn every_policy_in_the_other_guides_is_valid() {
    for policy in policies(&(page("gitops") + &page("migrating"))) {
        Gleaner::new(&["policy", "check"]).policy(policy).success();
    }
}

#[test]
fn the_kube_janitor_translation_lets_an_objects_own_ttl_win() {
    let objects = [
        deployment("pr-1"),
        deployment("pr-2").annotation("janitor/ttl", "forever"),
        deployment("pr-3").annotation("janitor/ttl", "2w"),
        deployment("demo").annotation("janitor/ttl", "1h"),
        deployment("web"),
    ];
    let page = page("migrating");

    let out = plan_snapshot(&objects.map(|o| stored(o, DAY)), policies(&page).next().unwrap());

    assert_eq!(out.success().doomed(), ["demo", "pr-1"]);
}
