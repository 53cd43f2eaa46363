//! gleaner against the other ways to do the same work.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::job::is_on_path;
use crate::populations::{BACKLOG, FAMILIES, FIRST_TEAM, FLEET, STRAYS, TEAMS};
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{Row, Sample, print_against};
use crate::shapes::{EXPIRED, ORPHANS, Snapshot};
use crate::stage::Stage;
use crate::support::{DEFAULT_POLICY, Daemon, Fixture, absent, config_map, json, tool, wait_until};
use crate::world::Format;
use crate::{Bench, Scenario, floor};

pub const ALL: &[Scenario] = &[
    Scenario { name: "delete", about: "delete 2,000 runs in 50 namespaces", run: delete },
    Scenario { name: "plan", about: "plan 8,400 runs and 10,000 ConfigMaps in 200 namespaces", run: plan },
    Scenario { name: "cascade", about: "50 owners with 10 children each, until all are gone", run: cascade },
    Scenario { name: "snapshot", about: "plan JSON snapshots of 100,000 and 1,000,000 objects", run: snapshot },
];

pub const BARE_DELETES: &str = "floor: bare DELETEs";
pub const RUN: &str = "run --yes -o json";

const KUBECTL_FIND: &str = r#""$KUBECTL" get analysisruns -A -o json |
    jq -r '.items[] | select(.status.phase == "Successful") | .metadata.name'"#;

/// Ten objects a kubectl, which is as many as it sends before it throttles itself.
const KUBECTL_DELETE: &str = r#""$KUBECTL" get analysisruns -A -o json |
    jq -r '[.items[] | select(.status.phase == "Successful") | .metadata] | group_by(.namespace)[]
        | range(0; length; 10) as $at | .[$at:$at + 10]
        | "-n \(.[0].namespace) \(map(.name) | join(" "))"' |
    xargs -P8 -L1 "$KUBECTL" delete analysisruns --wait=false"#;

const JANITOR_RULES: &str = "
rules:
  - {id: runs, resources: [analysisruns], jmespath: status.phase == 'Successful', ttl: 1s}
";

const OWNER_CHECKER: &str = "kubectl-check-ownerreferences";

fn delete(bench: &Bench) -> Result<()> {
    let mut stage = Stage::seed(bench, &BACKLOG)?;
    stage.hold_if_asked(DEFAULT_POLICY);
    let floor = stage.repeat_sweep(BARE_DELETES, Stage::bare_deletes);
    let gleaner = stage.repeat_sweep("gleaner run", |stage| stage.run(bench.gleaner(RUN, DEFAULT_POLICY)));
    let kubectl = stage.repeat_sweep("kubectl, jq and xargs", |stage| stage.shell(KUBECTL_DELETE));
    // It goes last because it leaves an Event for every object.
    let janitor = has_janitor().then(|| stage.repeat_sweep("kube-janitor", |stage| run_janitor(bench, stage, &[])));

    let peers: Vec<_> = [&kubectl].into_iter().chain(&janitor).collect();
    print_against(&floor, [&gleaner].into_iter().chain(peers.clone()));
    let report = &bench.report;
    let ratio = gleaner.times(&floor);
    report.target("delete: time, over the floor", ratio, AtMost(1.25));
    report.load_targets("delete", &gleaner, &peers);
    Ok(())
}

fn plan(bench: &Bench) -> Result<()> {
    let stage = Stage::seed(bench, &TEAMS)?;
    // They are too young for the default policy, so each policy has garbage of its own.
    let strays = STRAYS.seed(&stage.cluster, bench.settings.scale).garbage;
    let runs = stage.census.garbage;
    stage.hold_if_asked(ORPHANS);

    let gleaner = |label, policy, garbage| {
        bench.repeat(label, || {
            let sample = stage.run(bench.gleaner("plan -o json", policy))?;
            bench.expect_planned(garbage).map(|()| sample)
        })
    };
    let printing = |lines: usize, sample: Sample| {
        let printed = bench.lines_printed()?;
        ensure!(printed == lines, "found {printed} of {lines}");
        Ok(sample)
    };
    let floor = stage.bare_scan();
    let default = gleaner("gleaner plan, default policy", DEFAULT_POLICY, runs);
    let kubectl = bench.repeat("kubectl and jq", || printing(runs, stage.shell(KUBECTL_FIND)?));
    let janitor =
        has_janitor().then(|| bench.repeat("kube-janitor's dry run", || run_janitor(bench, &stage, &["--dry-run"])));
    let orphans = gleaner("gleaner plan, orphans only", ORPHANS, strays);
    let checker = is_on_path(OWNER_CHECKER).then(|| {
        bench.repeat(OWNER_CHECKER, || {
            let job = bench.job(OWNER_CHECKER).args(["--output=json", "--qps=-1"]);
            printing(strays, stage.run(job)?)
        })
    });

    let peers: Vec<_> = [&kubectl].into_iter().chain(&janitor).collect();
    let rows = [&default].into_iter().chain(peers.clone());
    print_against(&floor, rows.chain([&orphans]).chain(&checker));
    let report = &bench.report;
    let lead = kubectl.times(&default);
    report.target("plan: times as fast as kubectl", lead, AtLeast(10.0));
    report.target("plan: peak MiB", default.peak_mib(), AtMost(32.0));
    report.load_targets("plan", &default, &peers);
    let lead = kubectl.times(&orphans);
    report.target("orphans: times as fast as kubectl", lead, AtLeast(35.0));
    let lead = checker.as_ref().and_then(|checker| checker.times(&orphans));
    let what = format!("orphans: times as fast as {OWNER_CHECKER}");
    report.target(&what, lead, AtLeast(2.0));
    report.load_targets("orphans", &orphans, &Vec::from_iter(&checker));
    Ok(())
}

fn has_janitor() -> bool {
    // It prefers a Pod's own credentials to KUBECONFIG, and would clean that Pod's cluster.
    if Path::new("/var/run/secrets/kubernetes.io/serviceaccount").exists() {
        eprintln!("kube-janitor is left out inside a Pod");
        return false;
    }
    is_on_path("kube-janitor")
}

fn run_janitor(bench: &Bench, stage: &Stage, flags: &[&str]) -> Result<Sample> {
    // The newest run must outlive the rule's TTL.
    sleep(Duration::from_secs(1));
    let rules = bench.folder.write("janitor-rules.yaml", JANITOR_RULES);
    let job = bench.job("kube-janitor").args(flags);
    let job = job.args(["--once", "--include-resources=analysisruns", "--rules-file"]);
    let sample = stage.run(job.args([rules]))?;
    // It exits with 0 whatever happens.
    let log = std::fs::read_to_string(bench.folder.path("stderr"))?;
    let done = format!("analysisruns-deleted={}", stage.census.garbage);
    let last = log.lines().last().unwrap_or_default();
    ensure!(last.contains(&done), "it ended with: {last}");
    Ok(sample)
}

fn cascade(bench: &Bench) -> Result<()> {
    let mut stage = Stage::seed(bench, &FAMILIES)?;
    stage.hold_if_asked(EXPIRED);
    let floor = stage.repeat_sweep(BARE_DELETES, Stage::bare_deletes);
    let gleaner = stage.repeat_sweep("gleaner run", |stage| stage.run(bench.gleaner(RUN, EXPIRED)));
    let kubectl = stage.repeat_sweep("kubectl delete --all", |stage| {
        let what = format!("deployments,configmaps --all -n {FIRST_TEAM}");
        stage.shell(&format!(r#""$KUBECTL" delete {what} --wait=false"#))
    });
    let manager = start_collector(&stage);
    let collector = stage.repeat_sweep("Kubernetes' collector", delete_owners_and_wait);
    drop(manager);

    print_against(&floor, [&gleaner, &kubectl, &collector]);
    let rate = |row: &Row| stage.census.garbage as f64 / row.seconds().unwrap_or(f64::NAN);
    let (ours, theirs) = (rate(&gleaner), rate(&collector));
    println!("Objects a second: gleaner {ours:.0}, Kubernetes' collector {theirs:.0}.\n");
    let what = "cascade: times as fast as Kubernetes' collector";
    let report = &bench.report;
    report.target(what, collector.times(&gleaner), AtLeast(10.0));
    report.load_targets("cascade", &gleaner, &[&collector]);
    Ok(())
}

/// The collector with its default rate limit, which the tests' controller manager raises.
fn start_collector(stage: &Stage) -> Daemon {
    let flags = [
        &format!("--kubeconfig={}", stage.user.kubeconfig.display()),
        "--controllers=garbagecollector",
        "--leader-elect=false",
        "--secure-port=0",
    ];
    let log = stage.cluster.path("collector.log");
    let manager = Daemon::start(tool("kube-controller-manager"), flags, &log);
    let canary = config_map("canary").owned_by(&absent("v1", "ConfigMap", "gone"));
    stage.cluster.await_gone(&stage.cluster.create(canary));
    manager
}

fn delete_owners_and_wait(stage: &Stage) -> Result<Sample> {
    let mut owners = stage.census.garbage_paths.clone();
    owners.retain(|path| path.contains("/deployments/"));
    let one_child = format!("/api/v1/namespaces/{FIRST_TEAM}/configmaps?limit=1");
    stage.observe(|| {
        let start = Instant::now();
        floor::delete(&stage.user.kubeconfig, &owners)?;
        wait_until("the collector has finished", || stage.cluster.send("GET", &one_child, None)["items"] == json!([]));
        Ok(Sample::of_seconds(start.elapsed().as_secs_f64()))
    })
}

fn snapshot(bench: &Bench) -> Result<()> {
    let plan = |factor| -> Result<Row> {
        let snapshot = Snapshot::write(bench, &FLEET, Format::Json, factor)?;
        bench.hold_if_asked(&snapshot.flags());
        let label = format!("gleaner plan, {}", snapshot.size());
        Ok(snapshot.measure(&label, "plan -o json", DEFAULT_POLICY))
    };
    let (large, small) = (plan(10.0)?, plan(1.0)?);
    print_against(&small, [&large]);
    let report = &bench.report;
    report.target("snapshot: peak MiB", large.peak_mib(), AtMost(300.0));
    let growth = large.times(&small);
    report.target("snapshot: time, over a tenth's", growth, AtMost(12.0));
    Ok(())
}
