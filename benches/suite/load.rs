//! What a run does to the cluster's other clients, and what its options cost.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use chrono::DateTime;

use crate::headline::{BARE_DELETES, RUN};
use crate::populations::{BACKLOG, LARGE_BACKLOG};
use crate::report::Bound::AtMost;
use crate::report::{Sample, figure, percentile, print_against, print_rows, print_table};
use crate::stage::Stage;
use crate::support::{Api, DEFAULT_POLICY, Fixture, Request, config_map, json, object};
use crate::{Bench, Scenario};

pub const ALL: &[Scenario] = &[
    Scenario { name: "neighbour", about: "another client's latency while 6,000 runs are deleted", run: neighbour },
    Scenario { name: "qps", about: "the request rate that the API server sees under --qps", run: qps },
    Scenario { name: "archive", about: "delete 2,000 runs with --archive, and restore them", run: archive },
    Scenario { name: "offline", about: "the commands that read no cluster", run: offline },
];

/// The neighbour's pause between requests.
const PAUSE: Duration = Duration::from_millis(20);

fn neighbour(bench: &Bench) -> Result<()> {
    let mut stage = Stage::seed(bench, &LARGE_BACKLOG)?;
    stage.hold_if_asked(DEFAULT_POLICY);
    let neighbour = Neighbour::join(&stage);
    let mut latencies = Vec::new();
    let (_, quiet) = neighbour.during(|| sleep(Duration::from_secs(3)));
    latencies.push(latency_cells("nothing", quiet));

    let mut beside = |label: &str, work: &dyn Fn(&Stage) -> Result<Sample>| {
        bench.once(label, || {
            stage.sweep(|stage| {
                let (sample, times) = neighbour.during(|| work(stage));
                latencies.push(latency_cells(label, times));
                sample
            })
        })
    };
    let floor = beside(BARE_DELETES, &|stage| stage.bare_deletes());
    let gleaner = ["", " --concurrency 4"].map(|flags| {
        beside(&format!("gleaner run{flags}"), &|stage| {
            stage.run(bench.gleaner(&format!("{RUN}{flags}"), DEFAULT_POLICY))
        })
    });
    print_against(&floor, &gleaner);
    let heads = ["the other client, beside", "requests", "median", "p99", "most"];
    print_table(&heads, latencies);
    Ok(())
}

/// An ordinary user who reads and writes one ConfigMap by turns.
struct Neighbour {
    api: Api,
    path: String,
}

impl Neighbour {
    fn join(stage: &Stage) -> Self {
        let cluster = &stage.cluster;
        let user = cluster.new_user();
        let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "patch"]}]);
        cluster.grant(&user, Some("default"), rules);
        let path = cluster.object_path(&cluster.create(config_map("neighbour")));
        let api = Api::connect(&user.kubeconfig);
        api.send("GET", &path, None);
        Self { api, path }
    }

    /// The result of `work`, and the milliseconds that each request took meanwhile.
    fn during<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<f64>) {
        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let turns = (0..).take_while(|_| !done.load(Ordering::Relaxed));
            let times = scope.spawn(|| turns.map(|turn| self.take_turn(turn)).collect());
            let result = work();
            done.store(true, Ordering::Relaxed);
            (result, times.join().unwrap())
        })
    }

    fn take_turn(&self, turn: usize) -> f64 {
        sleep(PAUSE);
        let change = json!({"data": {"turn": turn.to_string()}});
        let start = Instant::now();
        match turn % 2 {
            0 => self.api.send("GET", &self.path, None),
            _ => self.api.send("PATCH", &self.path, Some(&change)),
        };
        start.elapsed().as_secs_f64() * 1000.0
    }
}

fn latency_cells(label: &str, times: Vec<f64>) -> Vec<String> {
    let mut cells = vec![label.into(), times.len().to_string()];
    cells.extend([0.5, 0.99, 1.0].map(|part| figure(percentile(times.clone(), part), 1, " ms")));
    cells
}

fn qps(bench: &Bench) -> Result<()> {
    let mut stage = Stage::seed_with(bench, &BACKLOG, true)?;
    stage.hold_if_asked(DEFAULT_POLICY);
    let mut rows = Vec::new();
    let mut earlier = 0;
    for limit in [100.0, 250.0] {
        let label = format!("gleaner run --qps {limit}");
        let words = format!("{RUN} --qps {limit}");
        let row = bench.once(&label, || stage.sweep(|stage| stage.run(bench.gleaner(&words, DEFAULT_POLICY))));
        let requests = stage.cluster.requests_of(&stage.user).split_off(earlier);
        earlier += requests.len();
        let busiest = busiest_second(&requests)?;
        // Requests that left evenly do not arrive quite evenly.
        let what = format!("--qps {limit}: busiest second, over the limit");
        let ratio = busiest.map(|busiest| busiest / limit);
        bench.report.target(&what, ratio, AtMost(1.1));
        rows.push((row, busiest));
    }
    let rows = rows.iter().map(|(row, busiest)| (row, *busiest));
    print_rows("requests in the busiest second", rows);
    Ok(())
}

/// The most requests that arrived within any one second.
fn busiest_second(requests: &[Request]) -> Result<Option<f64>> {
    let mut arrivals = Vec::new();
    for request in requests {
        arrivals.push(DateTime::parse_from_rfc3339(&request.received)?.timestamp_micros());
    }
    let counts = arrivals
        .iter()
        .enumerate()
        .map(|(index, start)| arrivals[index..].partition_point(|arrival| *arrival < start + 1_000_000));
    Ok(counts.max().map(|count| count as f64))
}

fn archive(bench: &Bench) -> Result<()> {
    let mut stage = Stage::seed(bench, &BACKLOG)?;
    stage.hold_if_asked(DEFAULT_POLICY);
    let plain = stage.repeat_sweep("gleaner run", |stage| stage.run(bench.gleaner(RUN, DEFAULT_POLICY)));
    let archiving = stage.repeat_sweep("gleaner run --archive", |stage| {
        // Only the last run's archive is restored.
        let _ = fs::remove_dir_all(bench.folder.path("archive"));
        stage.run(bench.gleaner(&format!("{RUN} --archive archive"), DEFAULT_POLICY))
    });
    let restoring = bench.once("gleaner restore", || {
        let sample = stage.run(bench.gleaner("restore archive", DEFAULT_POLICY))?;
        let (back, all) = (stage.garbage_left().len(), stage.census.garbage);
        ensure!(back == all, "restored {back} of {all}");
        Ok(sample)
    });
    print_against(&plain, [&archiving, &restoring]);
    Ok(())
}

fn offline(bench: &Bench) -> Result<()> {
    let commands = [
        "--version",
        "policy check --preset all",
        "policy show --preset all",
        "policy schema",
        "rbac --preset all",
        "completions bash",
    ];
    let mut rows = Vec::from(
        commands.map(|words| bench.repeat(&format!("gleaner {words}"), || bench.gleaner(words, DEFAULT_POLICY).run())),
    );

    let clusters = (1000.0 * bench.settings.scale).ceil() as usize;
    let manifests = bench.folder.write("clusters.yaml", manifests(clusters)?);
    let label = format!("gleaner annotate, {clusters} Clusters");
    rows.push(bench.repeat(&label, || {
        let job = bench.gleaner("annotate", DEFAULT_POLICY);
        job.stdin(File::open(&manifests)?).run()
    }));
    print_against(&rows[0], &rows[1..]);
    Ok(())
}

/// Rendered Cluster API manifests, five documents a cluster.
fn manifests(clusters: usize) -> Result<String> {
    let kinds = [
        ("cluster.x-k8s.io", "Cluster"),
        ("cluster.x-k8s.io", "MachineDeployment"),
        ("controlplane.cluster.x-k8s.io", "KubeadmControlPlane"),
        ("infrastructure.cluster.x-k8s.io", "DockerCluster"),
        ("infrastructure.cluster.x-k8s.io", "DockerMachineTemplate"),
    ];
    let mut text = String::new();
    for number in 0..clusters {
        let name = format!("cluster-{number}");
        for (group, kind) in kinds {
            let manifest =
                object(&format!("{group}/v1beta2"), kind, &name).label("cluster.x-k8s.io/cluster-name", &name);
            text += &format!("---\n{}", serde_saphyr::to_string(&manifest)?);
        }
    }
    Ok(text)
}
