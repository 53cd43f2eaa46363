//! What `scripts/demo` runs: a tour of gleaner on a throw-away control plane.

mod mess;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use support::{Cluster, Ecosystem, Options, project_path, tool};

const POLICY: &str = "--policy=examples/demo/policy.yaml";

fn main() {
    heading("Starting etcd, kube-apiserver and Kubernetes' own garbage collector");
    let mut cluster = Cluster::start(Options::default());
    cluster.load(&[Ecosystem::Rollouts]);
    cluster.start_controllers(&["garbagecollector"]);
    mess::make(&cluster);

    heading("The mess");
    print!("{}", cluster.kubectl(&["get", "analysisruns", "-A"]));

    heading("The plan. Nothing is written");
    gleaner(&cluster, &["plan", POLICY]);

    heading("Why does this one stay?");
    let run = "analysisrun/search-6d4f8b7c9-1";
    gleaner(&cluster, &["explain", run, "-n", "shop", POLICY]);

    heading("The run");
    let metrics = cluster.path("metrics.prom");
    let to_file = format!("--metrics-file={}", metrics.display());
    gleaner(&cluster, &["run", "--yes", POLICY, &to_file]);

    heading("What is left");
    print!("{}", cluster.kubectl(&["get", "analysisruns", "-A"]));

    heading("The run's metrics, without the series that are still zero");
    let metrics = fs::read_to_string(metrics).expect("the run wrote its metrics");
    for sample in metrics.lines().filter(|line| !line.starts_with('#') && !line.ends_with("} 0")) {
        println!("{sample}");
    }

    if env::args().any(|arg| arg == "--keep") {
        stay_up(&cluster);
    }
}

fn heading(text: &str) {
    println!("\n== {text} ==\n");
}

/// Cargo puts examples one folder below the binary.
fn binary_folder() -> PathBuf {
    let demo = env::current_exe().unwrap();
    demo.ancestors().nth(2).unwrap().to_owned()
}

fn gleaner(cluster: &Cluster, args: &[&str]) {
    println!("$ gleaner {}", args.join(" "));
    let mut command = cluster.command(binary_folder().join("gleaner").to_str().unwrap());
    let terminal = ["TERM", "NO_COLOR", "COLUMNS"];
    command.envs(env::vars_os().filter(|(key, _)| terminal.iter().any(|name| key == name)));
    let status = command.args(args).current_dir(project_path("")).status();
    assert!(status.expect("gleaner is built").success());
}

fn stay_up(cluster: &Cluster) -> ! {
    mess::make(cluster);
    let kubectl = tool("kubectl");
    let tools = kubectl.parent().unwrap_or(Path::new("")).display();
    let binaries = binary_folder();
    heading("The mess is back, and the cluster stays up until Ctrl-C. In another terminal:");
    println!("cd '{}'", project_path("").display());
    println!("export KUBECONFIG={}", cluster.admin().kubeconfig.display());
    println!("export PATH=\"{}:{tools}:$PATH\"", binaries.display());
    println!("gleaner plan -o tree {POLICY}");
    loop {
        thread::park();
    }
}
