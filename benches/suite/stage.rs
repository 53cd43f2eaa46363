//! A seeded control plane, and what a piece of work costs its API server.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::job::{Job, version_of};
use crate::report::{Row, Sample};
use crate::support::{Cluster, Ecosystem, Fixture, Options, User, json, namespace, object, tool, wait_until};
use crate::world::{Census, Population};
use crate::{Bench, delay, floor};

/// From this version on, consistent lists are served from the watch cache, as on current clusters.
const OLDEST_ETCD: [u32; 3] = [3, 5, 13];

/// The unit of CPU time in `/proc`.
const TICKS_A_SECOND: f64 = 100.0;

pub struct Stage<'a> {
    bench: &'a Bench,
    pub cluster: Cluster,
    /// Who is measured: a service account, so Priority and Fairness treats it as it would the
    /// CronJob, and counts its requests apart from all others.
    pub user: User,
    pub population: &'static Population,
    pub census: Census,
    /// Whether the garbage has been deleted since it was last made.
    swept: bool,
    apiserver_stat: PathBuf,
}

impl<'a> Stage<'a> {
    pub fn seed(bench: &'a Bench, population: &'static Population) -> Result<Self> {
        Self::seed_with(bench, population, false)
    }

    /// The audit log costs the server time, so it is off unless it is what is measured.
    pub fn seed_with(bench: &'a Bench, population: &'static Population, audit: bool) -> Result<Self> {
        let (etcd, etcd_version) = find_etcd(bench)?;
        let start = Instant::now();
        let cluster = Cluster::start(Options { etcd: Some(etcd), audit, ..Options::default() });
        cluster.load(&[Ecosystem::Rollouts]);
        let user = measured_identity(&cluster);
        let census = population.seed(&cluster, bench.settings.scale);
        // The first list of a kind is slow, whoever sends it.
        floor::scan(&cluster.admin().kubeconfig, &floor::collections(&cluster))?;
        eprintln!("seeded in {:.0?}", start.elapsed());
        println!(
            "{} objects, {} of them garbage, on {} with etcd {etcd_version}.\n",
            census.objects,
            census.garbage,
            version_of(&tool("kube-apiserver"))?,
        );
        Ok(Self {
            bench,
            cluster,
            user,
            population,
            census,
            swept: false,
            apiserver_stat: stat_of_child("kube-apiserver")?,
        })
    }

    /// With `--keep`, says how to reach the cluster and never returns.
    pub fn hold_if_asked(&self, policy: &str) {
        let mut whereabouts = format!("export KUBECONFIG={}", self.user.kubeconfig.display());
        if !policy.is_empty() {
            let file = self.bench.policy_file(policy);
            whereabouts += &format!("\n# --policy {}", file.display());
        }
        self.bench.hold_if_asked(&whereabouts);
    }

    /// Sends the measured identity's requests through a relay that delays them, or directly again.
    pub fn set_round_trip(&mut self, added: Duration) -> Result<()> {
        let port = match added {
            Duration::ZERO => self.cluster.port(),
            _ => delay::start(self.cluster.port(), added)?,
        };
        let server = format!("https://127.0.0.1:{port}");
        self.user.kubeconfig = self.cluster.kubeconfig(&server, &self.user.token);
        Ok(())
    }

    pub fn run(&self, job: Job) -> Result<Sample> {
        self.observe(|| job.env("KUBECONFIG", &self.user.kubeconfig).run())
    }

    /// Runs a bash pipeline in which `$KUBECTL` is kubectl.
    pub fn shell(&self, script: &str) -> Result<Sample> {
        let job = self.bench.job("bash").args(["-o", "pipefail", "-c", script]);
        self.run(job.env("KUBECTL", tool("kubectl")))
    }

    /// Adds the API server's side to what `work` measures.
    pub fn observe(&self, work: impl FnOnce() -> Result<Sample>) -> Result<Sample> {
        let requests_before = self.requests_served();
        self.await_quiet()?;
        let cpu_before = self.server_cpu()?;
        let sample = work()?;
        Ok(Sample {
            server_cpu_seconds: Some(self.server_cpu()? - cpu_before),
            requests: Some(self.requests_served() - requests_before),
            ..sample
        })
    }

    pub fn bare_scan(&self) -> Row {
        let collections = floor::collections(&self.cluster);
        let scan = || self.observe(|| floor::scan(&self.user.kubeconfig, &collections));
        self.bench.repeat("floor: bare metadata lists", scan)
    }

    pub fn bare_deletes(&self) -> Result<Sample> {
        self.observe(|| floor::delete(&self.user.kubeconfig, &self.census.garbage_paths))
    }

    /// The median of runs of `work`, each of which gets fresh garbage and must delete it all.
    pub fn repeat_sweep(&mut self, label: &str, work: impl Fn(&Self) -> Result<Sample>) -> Row {
        let bench = self.bench;
        bench.repeat(label, || self.sweep(&work))
    }

    pub fn sweep(&mut self, work: impl FnOnce(&Self) -> Result<Sample>) -> Result<Sample> {
        if self.swept {
            let scale = self.bench.settings.scale;
            self.population.reseed(&self.cluster, scale);
        }
        self.swept = true;
        let sample = work(self);
        let left = self.garbage_left();
        floor::delete(&self.cluster.admin().kubeconfig, &left)?;
        let sample = sample?;
        ensure!(left.is_empty(), "{} objects were left", left.len());
        Ok(sample)
    }

    pub fn garbage_left(&self) -> Vec<String> {
        let garbage: HashSet<_> = self.census.garbage_paths.iter().collect();
        let collections = garbage.iter().filter_map(|path| path.rsplit_once('/'));
        let collections: BTreeSet<_> = collections.map(|(collection, _)| collection).collect();
        let mut present = Vec::new();
        for collection in collections {
            let list = self.cluster.send("GET", collection, None);
            let items = list["items"].as_array().into_iter().flatten();
            present.extend(items.map(|item| format!("{collection}/{}", item.name())));
        }
        present.retain(|path| garbage.contains(path));
        present
    }

    fn requests_served(&self) -> f64 {
        let counters =
            ["apiserver_flowcontrol_dispatched_requests_total{", "apiserver_flowcontrol_rejected_requests_total{"];
        let metrics = self.cluster.send("GET", "/metrics", None);
        let lines = metrics.as_str().unwrap_or_default().lines();
        lines
            .filter(|line| counters.iter().any(|name| line.starts_with(name)))
            .filter(|line| line.contains(r#"flow_schema="service-accounts""#))
            .filter_map(|line| line.rsplit_once(' ')?.1.parse::<f64>().ok())
            .sum()
    }

    fn server_cpu(&self) -> Result<f64> {
        let stat = fs::read_to_string(&self.apiserver_stat)?;
        let user_and_system = stat.split(' ').skip(13).take(2).map(str::parse::<f64>);
        Ok(user_and_system.sum::<Result<f64, _>>()? / TICKS_A_SECOND)
    }

    /// Lets the server finish what earlier work left it, for at most five seconds.
    fn await_quiet(&self) -> Result<()> {
        for _ in 0..25 {
            let before = self.server_cpu()?;
            sleep(Duration::from_millis(200));
            if self.server_cpu()? - before < 0.025 {
                break;
            }
        }
        Ok(())
    }
}

fn measured_identity(cluster: &Cluster) -> User {
    cluster.create(namespace("gleaner"));
    cluster.create(object("v1", "ServiceAccount", "gleaner").in_namespace("gleaner"));
    let user = cluster.service_account("gleaner", "gleaner");
    let everything = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
    cluster.grant(&user, None, everything);
    let schema = "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/service-accounts";
    wait_until("service accounts have their flow schema", || {
        matches!(cluster.try_request("GET", schema, None), Ok((200, _)))
    });
    user
}

/// The etcd that was named, else the first that is new enough of the tests' own and `PATH`'s.
fn find_etcd(bench: &Bench) -> Result<(PathBuf, String)> {
    let candidates = match &bench.settings.etcd {
        Some(named) => vec![named.clone()],
        None => vec![tool("etcd"), "etcd".into()],
    };
    let mut refused = Vec::new();
    for program in candidates {
        let Ok(line) = version_of(&program) else {
            refused.push(format!("{} is not there", program.display()));
            continue;
        };
        let version = line.trim_start_matches("etcd Version: ");
        let numbers = version.split(['.', '-']).map_while(|n| n.parse::<u32>().ok());
        if numbers.ge(OLDEST_ETCD) {
            return Ok((program, version.into()));
        }
        refused.push(format!("{} is {version}", program.display()));
    }
    bail!(
        "this needs etcd 3.5.13 or newer, since consistent lists are four times slower on an older \
         one, but {}. Set GLEANER_ETCD to one from etcd's releases, or from Debian 13's package \
         etcd-server",
        refused.join(" and ")
    )
}

/// The `/proc/PID/stat` file of this process's child of that name.
fn stat_of_child(name: &str) -> Result<PathBuf> {
    let (name, parent) = (format!("({name})"), std::process::id().to_string());
    let files = fs::read_dir("/proc")?.flatten();
    let mut files = files.map(|entry| entry.path().join("stat"));
    let found = files.find(|file| {
        let stat = fs::read_to_string(file).unwrap_or_default();
        matches!(stat.split(' ').collect::<Vec<_>>()[..], [_, n, _, p, ..] if n == name && p == parent)
    });
    found.with_context(|| format!("/proc shows no child {name}"))
}
