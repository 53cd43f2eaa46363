//! The shipped presets and example policies, unchanged.

use std::path::PathBuf;

use crate::support::ecosystems::*;
use crate::support::scenario::*;
use crate::support::workload_cluster::WorkloadCluster;
use crate::support::*;

fn files_in(folder: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(project_path(folder)).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// Fills the namespace with things that are all in use.
fn make_busy(lab: &Sandbox) {
    let fleet = lab.place(kustomization("fleet"));
    let web = lab.create(mounting(deployment("web"), "web-7t5g9kf2bm").applied_by(&fleet));
    let current = lab.create(mounting(replica_set("web-2"), "web-7t5g9kf2bm").controlled_by(&web));
    lab.create(pod("web-2-a", "Running").controlled_by(&current));
    lab.create(mounting(replica_set("web-1"), "web-h8c6d4mk52").controlled_by(&web));
    lab.create(config_map("web-7t5g9kf2bm"));
    lab.create(config_map("web-h8c6d4mk52"));
    let flags = lab.create(config_map("flags-k5m8t2g4dh").applied_by(&fleet));
    lab.create(fleet.declaring(&[&web, &flags]));

    let shop = lab.place(application("shop"));
    let migrate = lab.create(lab.place(job("migrate", "Complete", &ago(DAY))).applied_by(&shop));
    lab.create(pod("migrate-a", "Succeeded").controlled_by(&migrate));
    lab.create(shop.declaring(&[&migrate]));

    let nightly = lab.create(cron_job("nightly"));
    let active = lab.create(job("nightly-1", "Running", &ago(DAY)).controlled_by(&nightly));
    lab.create(pod("nightly-1-first-try", "Failed").controlled_by(&active));
    let canary = lab.create(rollout("canary").merge(json!({"status": {"phase": "Progressing"}})));
    lab.create(analysis_run("canary-1", "Successful", &ago(DAY)).controlled_by(&canary));
    let etl = lab.create(workflow("etl", "Running", ""));
    lab.create(pod("etl-extract", "Succeeded").controlled_by(&etl));
    let build = lab.create(pipeline_run("build", "build", "Unknown", &ago(DAY)));
    let step = lab.create(task_run("clone", "clone", "True", &ago(DAY)).controlled_by(&build));
    lab.create(pod("clone-pod", "Succeeded").controlled_by(&step));

    lab.create(pod("debug", "Running"));
    lab.create(secret("read-by-name"));
    lab.create(config_map("pinned").annotation("janitor/ttl", "forever"));
    lab.helm_upgrade("database");
    WorkloadCluster::create(lab);
}

#[test]
fn no_preset_or_example_takes_anything_in_use_even_a_year_on() {
    let lab = Sandbox::shared(Ecosystem::ALL);
    make_busy(&lab);
    lab.create(job("garbage", "Complete", &ago(DAY)));
    let mut files = files_in("config/presets");
    files.extend(files_in("examples/policies"));
    files.push(project_path("config/default.yaml"));

    let mut taken = Vec::new();
    for file in files {
        let plan = lab.plan(DEFAULT_POLICY).args(&["--now", &ago(-365 * DAY)]);
        let out = plan.arg("--policy").arg(&file).success();
        let at_risk = |o: &&Value| o["verdict"] != "keep" || o["reason"] == "waiting";
        let names = out.objects().iter().filter(at_risk).map(|o| &o["name"]);
        taken.extend(names.map(|name| format!("{name} by {:?}", file.file_stem().unwrap())));
    }

    assert_eq!(taken, [r#""garbage" by "jobs""#]);
}

#[test]
fn every_preset_file_is_embedded_under_its_name_and_is_part_of_all() {
    let show = |preset: &str| Gleaner::new(&["policy", "show", "--preset", preset]).success().stdout;
    let all = show("all");

    for file in files_in("config/presets") {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let rule = format!("name: {name}\n");
        assert!(show(name).contains(&rule) && all.contains(&rule), "{name}");
    }
    assert!(all.contains("name: rollout-runs\n"));
}

#[test]
fn the_first_look_tells_what_each_rule_reclaims_where_and_the_native_setting() {
    let old = ago(40 * DAY);
    let mut objects = vec![
        job("report", "Complete", &old).in_namespace("finance"),
        workflow("etl", "Succeeded", &old),
        helm_record("shop", 11, "deployed"),
    ];
    objects.extend((0..11).map(|revision| helm_record("shop", revision, "superseded")));
    let objects: Vec<_> = objects.into_iter().map(|o| stored(o, 40 * DAY)).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});

    let plan = Gleaner::new(&["plan", "--preset", "all", "--from", "-"]);
    let out = plan.stdin(list.to_string()).success();

    let rules = ["jobs", "workflows", "helm-history", "finance"];
    let settings = ["ttlSecondsAfterFinished", "ttlStrategy", "--history-max"];
    for words in rules.into_iter().chain(settings) {
        assert!(out.stdout.contains(words), "no {words} in {out}");
    }
}
