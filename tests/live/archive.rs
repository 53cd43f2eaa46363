//! `--archive` and `restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::proxy::{Call, Fault};
use crate::support::scene::*;
use crate::support::shell::{command_line, with_room_for};
use crate::support::*;

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The whole lines that zcat finds in the folder's files.
fn entries_in(folder: &Path) -> Vec<Value> {
    let text = Output::of(Command::new("zcat").args(files_in(folder))).stdout;
    let whole = text.split_inclusive('\n').filter(|l| l.ends_with('\n'));
    whole.map(|l| serde_json::from_str(l).unwrap()).collect()
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = entries_in(folder);
    let mut names: Vec<_> = entries.iter().map(|e| e["object"].name().into()).collect();
    names.sort();
    names
}

fn new_folder(scene: &Scene) -> PathBuf {
    scene.path(&scene.unique("archive"))
}

fn archived(scene: &Scene) -> PathBuf {
    let folder = new_folder(scene);
    let out = scene.sweep().arg("--archive").arg(&folder).success();
    scene.assert_left(&out, &[]);
    folder
}

fn restore(scene: &Scene, archive: &Path) -> Gleaner {
    scene.gleaner(&["restore", "-o", "json"]).arg(archive)
}

fn incompressible(name: &str) -> Value {
    let noise: String = (0..40_000).map(|_| fastrand::alphanumeric()).collect();
    orphan(name).merge(json!({"data": {"noise": noise}}))
}

#[test]
fn a_whole_unit_is_on_disk_and_private_before_its_delete_is_sent() {
    let scene = Scene::busy();
    let folder = new_folder(&scene);
    let run = scene.run(POLICY).arg("--archive").arg(&folder);
    let delete = |call: &Call| call.deletes("old");
    let out = scene.race(run, Fault::HoldRequest, delete, || {
        let names = names_in(&folder);
        assert!(names.contains(&"old".into()) && names.contains(&"old-pod".into()));
    });
    scene.assert_left(&out.success(), &[]);

    assert_eq!(names_in(&folder), GARBAGE);
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&folder), mode(&files_in(&folder)[0])), (0o700, 0o600));
    for entry in entries_in(&folder) {
        assert_eq!(entry["object"], scene.named(entry["object"].name()));
        assert_eq!(entry["version"], 1);
    }
}

#[test]
fn on_a_full_disk_only_what_was_archived_goes_and_all_of_that_can_come_back() {
    let mut scene = Scene::empty();
    for number in 0..6 {
        let job = scene.add_garbage(old_job(&format!("job-{number}")));
        let large = incompressible(&format!("large-{number}"));
        let large = large.merge(json!({"metadata": {"ownerReferences": null}}));
        scene.add_garbage(large.controlled_by(&job));
    }
    let all = scene.left();
    let folder = new_folder(&scene);
    let flags = format!("run --yes -o json --archive '{}'", folder.display());
    for blocks in [0, 130] {
        let out = with_room_for(blocks, &command_line(&scene, POLICY, &flags)).exits(3);
        assert!(out.problems().contains("archive"), "{out}");
        let (left, kept) = (scene.left(), names_in(&folder));
        scene.assert_left(&out, &left);
        assert!(!left.is_empty());
        for name in &all {
            assert!(left.contains(name) || kept.contains(&name.to_string()));
        }
    }
    archived(&scene);
}

#[test]
fn nothing_goes_if_the_archive_cannot_be_made_or_an_object_cannot_be_copied() {
    let scene = Scene::busy();
    let out = scene.sweep().arg("--archive").arg(scene.ca_file()).output();
    assert!(matches!(out.code, 1..=3), "{out}");
    assert_eq!(scene.left(), GARBAGE);

    let run = scene.run(&scene.pausing(POLICY)).arg("--archive").arg(new_folder(&scene));
    let hide = || scene.proxy.always(Fault::Plain(500), |call| call.reads("pods"));
    scene.race(run, Fault::HoldRequest, Call::saves_state, hide).exits(3);
    assert!(scene.left().contains(&"old") && scene.left().contains(&"old-pod"));
}

#[test]
fn a_restore_maps_owners_brings_status_back_and_is_not_collected_again() {
    let scene = Scene::busy();
    let archive = archived(&scene);
    let out = restore(&scene, &archive).success();
    assert_eq!(out.names_with("outcome", "restored"), GARBAGE);

    let now = |name| scene.get(&scene.named(name)).unwrap();
    let owner = |name| now(name)["metadata"]["ownerReferences"][0]["uid"].clone();
    assert_ne!(now("old").uid(), scene.named("old").uid());
    assert_eq!(owner("old-pod"), now("old").uid());
    assert_eq!(owner("passed"), scene.named("web").uid());
    assert_eq!(owner("orphan"), Value::Null);
    assert_eq!(now("orphan")["data"], scene.named("orphan")["data"]);
    assert_eq!(now("passed")["status"], scene.named("passed")["status"]);
    assert_eq!(now("old")["status"]["succeeded"], 1);
    assert_eq!(now("old-pod")["status"]["phase"], "Succeeded");
    scene.assert_left(&scene.sweep().success(), &GARBAGE);
}

#[test]
fn a_restore_has_a_dry_run_takes_a_selection_and_never_overwrites() {
    let scene = Scene::busy();
    let archive = archived(&scene);
    let selected = |flags: &[&str]| {
        let out = restore(&scene, &archive).arg("--dry-run").args(flags);
        out.output().names_with("outcome", "would-restore").join(" ")
    };
    assert_eq!(selected(&[]), GARBAGE.join(" "));
    assert_eq!(selected(&["--kind", "ConfigMap"]), "orphan");
    assert_eq!(selected(&["--rule", "jobs"]), "old old-pod");
    assert_eq!(selected(&["--name", "passed", "-n", &scene.namespace]), "passed");
    assert_eq!(scene.left(), [""; 0]);

    let newer = scene.create(config_map("orphan").merge(json!({"data": {"setting": "new"}})));
    let out = restore(&scene, &files_in(&archive)[0]).success();
    assert_eq!(out.outcome("ConfigMap", "orphan"), "exists");
    assert_eq!(scene.get(&newer), Some(newer));
    let again = restore(&scene, &archive).success();
    assert_eq!(again.names_with("outcome", "exists"), GARBAGE);
}

#[test]
fn a_restored_child_is_not_given_to_an_unrelated_namesake_of_its_owner() {
    let scene = Scene::busy();
    let archive = archived(&scene);
    scene.create(job("old", "Running", &ago(0)));
    restore(&scene, &archive).success();
    let pod = scene.get(&scene.named("old-pod")).unwrap();
    assert_eq!(pod["metadata"]["ownerReferences"], Value::Null);
}

#[test]
fn an_archive_with_a_torn_end_gives_back_what_is_whole() {
    let scene = Scene::busy();
    let archive = archived(&scene);
    let file = &files_in(&archive)[0];
    let whole = fs::read(file).unwrap();
    fs::write(file, [&whole[..], &whole[..40]].concat()).unwrap();
    let out = restore(&scene, &archive).output();
    assert_eq!(scene.left(), GARBAGE, "{out}");

    fs::write(file, "not an archive").unwrap();
    restore(&scene, file).exits(2);
}

#[test]
fn restored_work_does_not_run_again_and_the_cluster_does_not_collect_it() {
    let controllers = Options::with_controllers(&["garbagecollector", "job"]);
    let scene = Scene::on(Sandbox::private_with(controllers, &[]));
    let pod_of = |job: &str| {
        let mut pods = scene.list(&scene.place(pod("", ""))).into_iter();
        pods.find(|pod| pod.name().starts_with(job))
    };
    let mut jobs = Vec::new();
    for (name, phase) in [("done", "Succeeded"), ("broke", "Failed")] {
        let spec = json!({"spec": {"backoffLimit": 0}, "status": null});
        let job = scene.create(old_job(name).merge(spec));
        wait_until("the Job has a Pod", || pod_of(name).is_some());
        scene.patch_status(&pod_of(name).unwrap(), json!({"phase": phase}));
        wait_until("the Job has ended", || has_ended(&scene.get(&job).unwrap()));
        jobs.push(job);
    }
    let pods = scene.names(&pod("", ""));
    let archive = new_folder(&scene);
    let policy = POLICY.replace("maxAge: 1h", "maxAge: 1s");
    wait_until("both Jobs are collected", || {
        scene.run(&policy).arg("--archive").arg(&archive).success();
        scene.names(&jobs[0]).is_empty()
    });
    assert_eq!(scene.names(&pod("", "")), [""; 0]);

    restore(&scene, &archive).success();
    // Once the controllers have dealt with later objects, they have seen the restored ones.
    scene.create(old_job("witness").merge(json!({"status": null})));
    wait_until("a later Job runs", || pod_of("witness").is_some());
    scene.await_gone(&scene.create(orphan("witness")));
    std::thread::sleep(std::time::Duration::from_secs(2));

    let mut now = scene.names(&pod("", ""));
    now.retain(|name| !name.starts_with("witness"));
    assert_eq!(now, pods);
    for (job, phase) in [("done", "Succeeded"), ("broke", "Failed")] {
        assert_eq!(pod_of(job).unwrap()["status"]["phase"], phase);
    }
    for (job, ending) in jobs.iter().zip(["Complete", "Failed"]) {
        let conditions = scene.get(job).unwrap()["status"]["conditions"].to_string();
        assert!(conditions.contains(ending), "{conditions}");
    }
    assert_eq!(scene.run(&policy).success().deleted(), [""; 0]);
}
