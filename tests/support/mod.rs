//! A throw-away Kubernetes control plane on loopback, and the means to run gleaner against it.
//!
//! ```ignore
//! let lab = Sandbox::shared(&[Ecosystem::Rollouts]);
//! let web = lab.create(rollout("web"));
//! let run = lab.create(analysis_run("web-1", "Successful", &ago(DAY)).controlled_by(&web));
//! let out = lab.run(DEFAULT_POLICY).success();
//! assert_eq!(out.outcome("AnalysisRun", "web-1"), "deleted");
//! assert!(!lab.exists(&run));
//! ```

// Tests, benchmarks and the demo each use only a part.
#![allow(dead_code, unused_imports)]

pub mod api;
pub mod audit;
pub mod cluster;
pub mod crds;
pub mod departures;
pub mod ecosystems;
pub mod fixtures;
pub mod garbage;
pub mod monitoring;
pub mod policies;
pub mod process;
pub mod proxy;
pub mod runner;
pub mod sandbox;
pub mod scenario;
pub mod scene;
pub mod serving;
pub mod shell;
pub mod web;
pub mod webhook;
pub mod workload_cluster;

pub use api::Api;
pub use audit::Request;
pub use cluster::{Cluster, Options, User};
pub use crds::Ecosystem;
pub use fixtures::*;
pub use policies::{DEFAULT_POLICY, IMPATIENT_POLICY, one_rule};
pub use process::{Daemon, free_port, project_path, tool, wait_until};
pub use runner::{Gleaner, Output, Running};
pub use sandbox::Sandbox;
pub use serde_json::{Value, json};
