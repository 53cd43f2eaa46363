//! Saved plans, limits, the question on a terminal, and dry runs.

use std::path::PathBuf;

use crate::support::proxy::Call;
use crate::support::scene::*;
use crate::support::shell::{Terminal, command_line};
use crate::support::*;

const QUESTION: &str = "[y/N]";

fn save(scene: &Scene, plan: &str) -> PathBuf {
    let path = scene.path(&scene.unique("plan"));
    std::fs::write(&path, plan).unwrap();
    path
}

fn run_reviewed(scene: &Scene, plan: &str) -> Gleaner {
    scene.sweep().arg("--plan").arg(save(scene, plan))
}

#[test]
fn a_saved_plan_deletes_only_what_was_reviewed_and_is_still_garbage() {
    let mut scene = Scene::busy();
    let replaced = scene.create(orphan("replaced"));
    let plan = scene.plan(POLICY).success();

    scene.add_needed(orphan("unreviewed"));
    scene.delete(&replaced);
    scene.add_needed(orphan("replaced"));
    scene.patch_status(&scene.named("web"), json!({"phase": "Degraded"}));
    let out = run_reviewed(&scene, &plan.stdout).success();
    assert_eq!(out.deleted(), ["old", "old-pod", "orphan"]);
    scene.assert_left(&out, &["passed"]);
}

#[test]
fn a_reviewed_root_whose_cascade_has_grown_is_skipped() {
    let mut scene = Scene::busy();
    let plan = scene.plan(POLICY).success();
    let old = scene.named("old");
    scene.add_needed(pod("unreviewed", "Succeeded").controlled_by(&old));
    let out = run_reviewed(&scene, &plan.stdout).success();
    scene.assert_left(&out, &["old", "old-pod"]);
    assert_eq!(out.outcome("Job", "old"), "skipped", "{out}");
}

#[test]
fn what_a_saved_plan_keeps_or_a_reviewer_strikes_out_stays() {
    let scene = Scene::busy();
    let mut plan = scene.plan(POLICY).success().json;
    let objects = plan["objects"].as_array_mut().unwrap();
    objects.retain(|object| object["name"] != "orphan");
    scene.patch_status(&scene.named("canary"), json!({"phase": "Healthy"}));
    let out = run_reviewed(&scene, &plan.to_string()).success();
    scene.assert_left(&out, &["orphan"]);
}

#[test]
fn a_plan_from_another_cluster_or_version_or_none_at_all_is_refused() {
    let scene = Scene::busy();
    let plan = scene.plan(POLICY).success();
    let system = scene.get(&namespace("kube-system")).unwrap();
    assert_eq!(plan.json["cluster"]["id"], system.uid());
    let edited = |patch| plan.json.clone().merge(patch).to_string();
    for (text, words) in [
        (edited(json!({"cluster": {"id": "another"}})), "cluster"),
        (edited(json!({"version": 2})), "version"),
        (plan.stdout[..plan.stdout.len() / 2].into(), "plan"),
        ("{}".into(), "plan"),
    ] {
        let out = run_reviewed(&scene, &text).exits(2);
        assert!(out.stderr.contains(words), "{out}");
    }
    assert_eq!(scene.left(), GARBAGE);
}

#[test]
fn a_limit_takes_the_oldest_whole_units_and_the_next_run_goes_on() {
    let mut scene = Scene::empty();
    for (name, days) in [("b", 3), ("a", 4), ("c", 2)] {
        let job = scene.add_garbage(job(name, "Complete", &ago(days * DAY)));
        scene.add_garbage(pod(&format!("{name}-pod"), "Succeeded").controlled_by(&job));
    }
    let out = scene.sweep().args(&["--limit", "3"]).success();
    scene.assert_left(&out, &["b", "b-pod", "c", "c-pod"]);
    assert_eq!(out.object("Job", "b")["reason"], "backlog");
    let out = scene.sweep().args(&["--limit", "2"]).success();
    scene.assert_left(&out, &["c", "c-pod"]);
    assert!(out.json["summary"]["backlog"].as_u64() > Some(0), "{out}");
}

#[test]
fn a_limit_is_shared_between_namespaces() {
    let crowded = Sandbox::shared(&[]);
    let quiet = crowded.neighbour();
    for days in 10..16 {
        crowded.create(job(&format!("days-{days}"), "Complete", &ago(days * DAY)));
    }
    quiet.create(job("days-1", "Complete", &ago(DAY)));
    let flags = ["-n", &quiet.namespace, "--limit", "3"];
    let out = crowded.run(POLICY).args(&flags).success();
    assert_eq!(out.deleted(), ["days-1", "days-14", "days-15"]);
}

#[test]
fn a_plan_over_max_deletions_is_refused_whole_and_says_how_to_go_on() {
    let scene = Scene::busy();
    let cap = ["--max-deletions", "3"];
    assert_eq!(scene.plan(POLICY).args(&cap).exits(4).doomed(), GARBAGE);
    let out = scene.sweep().args(&cap).exits(4);
    let refusal = out.json["refused"].as_str().unwrap();
    for words in ["jobs", "--limit", "--max-deletions"] {
        assert!(refusal.contains(words), "{refusal}");
    }
    assert_eq!(scene.left(), GARBAGE);
    assert!(scene.state()["lastSuccess"].is_null());

    let limited = scene.sweep().args(&cap).args(&["--limit", "3"]).success();
    assert!((2..=3).contains(&limited.deleted().len()), "{limited}");
}

#[test]
fn without_a_terminal_a_run_needs_yes() {
    let scene = Scene::busy();
    let run = scene.scoped(&["run"]).policy(POLICY);
    assert!(run.stdin("y\n").exits(2).stderr.contains("--yes"));
    assert_eq!(scene.left(), GARBAGE);
}

fn asked(scene: &Scene) -> Terminal {
    let mut terminal = Terminal::start(scene, &command_line(scene, POLICY, "run"));
    terminal.await_text(QUESTION);
    terminal
}

#[test]
fn on_a_terminal_anything_but_yes_deletes_nothing() {
    let scene = Scene::busy();
    let (end_of_input, interrupt) = ("\x04", "\x03");
    for keys in ["n\n", "\n", "yesterday\n", end_of_input, interrupt] {
        let mut terminal = asked(&scene);
        terminal.press(keys);
        terminal.exit_code();
        assert_eq!(scene.left(), GARBAGE, "{keys:?}");
    }
    assert!(scene.state()["lastSuccess"].is_null());
}

#[test]
fn on_a_terminal_yes_deletes_what_was_shown_and_is_still_garbage() {
    let mut scene = Scene::busy();
    let mut terminal = asked(&scene);
    let screen = terminal.screen();
    for shown in ["lab", "old", "orphan", "passed"] {
        assert!(screen.contains(shown), "{screen}");
    }
    scene.add_needed(orphan("unseen"));
    scene.patch_status(&scene.named("web"), json!({"phase": "Progressing"}));
    terminal.press("y\n");
    assert_eq!(terminal.exit_code(), 0, "{}", terminal.screen());
    assert_eq!(scene.left(), ["passed"]);
    scene.assert_nothing_needed_went();
}

#[test]
fn a_server_dry_run_asks_for_each_delete_and_changes_nothing() {
    let scene = Scene::busy();
    let archive = scene.path(&scene.unique("archive"));
    let rehearsal = scene.sweep().arg("--dry-run=server").arg("--archive");
    let out = rehearsal.arg(&archive).success();
    assert_eq!((out.doomed(), out.deleted()), (GARBAGE.into(), vec![]));
    assert_eq!(scene.left(), GARBAGE);
    assert!(scene.state().is_null() && !archive.exists());

    let asked = scene.proxy.calls(|call| call.method == "DELETE");
    for root in ["old", "orphan", "passed"] {
        assert!(asked.iter().any(|call| call.name() == root), "{asked:?}");
    }
    assert!(!asked.iter().any(Call::is_deletion), "{asked:?}");
    let is_write = |call: &Call| !matches!(call.method.as_str(), "GET" | "DELETE");
    let writes = scene.proxy.calls(is_write);
    assert!(writes.iter().all(|call| call.path.ends_with("reviews")));
}
