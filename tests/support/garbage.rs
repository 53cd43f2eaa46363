//! Ready-made garbage, for tests that care what happens around a deletion and not why it happens.

use serde_json::Value;

use super::fixtures::{DAY, Fixture, absent, ago, analysis_run, config_map, job, pod, rollout};
use super::sandbox::Sandbox;

/// Collects what [`orphan`] makes, at once.
pub const ORPHANS: &str = "
version: 1
rules:
  - {name: orphans, kinds: [ConfigMap], orphaned: {owners: [reference], minAge: 0s}}
";

/// A ConfigMap whose owner is gone.
pub fn orphan(name: &str) -> Value {
    config_map(name).owned_by(&absent("apps/v1", "Deployment", "gone"))
}

/// A Healthy Rollout of this name, and what the default policy takes from it: a run, its Job and Pod.
pub fn finished_analysis(lab: &Sandbox, name: &str) -> Vec<Value> {
    let owner = lab.create(rollout(name));
    let run = lab.create(analysis_run(name, "Successful", &ago(DAY)).controlled_by(&owner));
    // A running Job controller leaves alone what another manages.
    let foreign = serde_json::json!({"spec": {"managedBy": "example.com/tests"}});
    let job = lab.create(job(name, "Complete", &ago(DAY)).merge(foreign).controlled_by(&run));
    let pod = lab.create(pod(name, "Succeeded").controlled_by(&job));
    vec![run, job, pod]
}
