//! A small shop's cluster, after some weeks of releases.

use crate::support::*;

/// Creates whatever part of the mess is missing.
pub fn make(cluster: &Cluster) {
    // Where gleaner keeps its counters.
    Team::of(cluster, "gleaner");
    let shop = Team::of(cluster, "shop");
    healthy_rollout(&shop);
    unsettled_rollouts(&shop);
    orphans(&Team::of(cluster, "billing"));
}

struct Team<'a> {
    cluster: &'a Cluster,
    namespace: &'a str,
}

impl<'a> Team<'a> {
    fn of(cluster: &'a Cluster, name: &'a str) -> Self {
        if !cluster.exists(&namespace(name)) {
            cluster.create(namespace(name));
        }
        Self { cluster, namespace: name }
    }

    fn has(&self, object: Value) -> Value {
        let object = object.in_namespace(self.namespace);
        let found = self.cluster.get(&object);
        found.unwrap_or_else(|| self.cluster.create(object))
    }

    /// One run a day, the last of them yesterday.
    fn has_runs(&self, rollout: &Value, phases: &[&str]) -> Vec<Value> {
        let run = |(index, phase): (usize, &&str)| {
            let name = format!("{}-6d4f8b7c9-{}", rollout.name(), index + 1);
            let finished = ago((phases.len() - index) as i64 * DAY);
            self.has(analysis_run(&name, phase, &finished).controlled_by(rollout))
        };
        phases.iter().enumerate().map(run).collect()
    }

    fn has_job_with_pod(&self, name: &str, owner: &Value) {
        let job = self.has(job(name, "Complete", &ago(DAY)).controlled_by(owner));
        self.has(pod(&format!("{name}-x7k2p"), "Succeeded").controlled_by(&job));
    }
}

fn healthy_rollout(shop: &Team) {
    let web = shop.has(rollout("web"));
    let (pass, fail) = ("Successful", "Failed");
    let runs = shop.has_runs(&web, &[pass, fail, pass, "Error", fail, pass, pass]);
    let keep = json!({"metadata": {"annotations": {"gleaner/keep": "baseline for the audit"}}});
    shop.cluster.patch(&runs[2], keep);
    shop.has_job_with_pod("web-smoke-test", &runs[6]);

    let trial = shop.has(experiment("web-6d4f8b7c9-7-0", pass).controlled_by(&web));
    shop.has(replica_set("web-6d4f8b7c9-7-0-canary").controlled_by(&trial));
    shop.has(analysis_run("web-6d4f8b7c9-7-0-compare", pass, &ago(DAY)).controlled_by(&trial));
}

fn unsettled_rollouts(shop: &Team) {
    let aborted = json!({"phase": "Degraded", "abort": true, "currentPodHash": "7f5c9d8e1"});
    let search = shop.has(rollout("search").merge(json!({"status": aborted})));
    shop.has_runs(&search, &["Successful", "Failed"]);

    let paused = json!({"spec": {"paused": true}, "status": {"phase": "Paused"}});
    let cart = shop.has(rollout("cart").merge(paused));
    shop.has_runs(&cart, &["Successful", "Running"]);
}

/// Kubernetes' own collector leaves all of these for good.
fn orphans(billing: &Team) {
    let retired = absent("batch/v1beta1", "CronJob", "invoices");
    billing.has_job_with_pod("invoices-27815040", &retired);

    let uninstalled = absent("cache.example.com/v1", "Redis", "sessions");
    billing.has(config_map("sessions-config").controlled_by(&uninstalled));

    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "exporter");
    let role = role.owned_by(&absent("apps/v1", "Deployment", "exporter"));
    if !billing.cluster.exists(&role) {
        billing.cluster.create(role);
    }
}
