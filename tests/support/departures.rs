//! Watches that tell in which order objects went, whoever deleted them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::fixtures::Fixture;
use super::process::{Daemon, tool, wait_until};
use super::sandbox::Sandbox;

/// One etcd holds every kind here, so resource versions order events across kinds.
pub struct Departures {
    watches: Vec<Daemon>,
}

impl Departures {
    pub fn watch(lab: &Sandbox, objects: &[&Value]) -> Self {
        let paths: BTreeSet<_> = objects.iter().map(|o| lab.collection_path(o)).collect();
        let start = |path: String| {
            let kubeconfig = format!("--kubeconfig={}", lab.admin().kubeconfig.display());
            // Starting from "most recent" needs a newer etcd than 3.4.
            let flags = [kubeconfig, "get".into(), format!("--raw={path}?watch=1&resourceVersion=0")];
            Daemon::start(tool("kubectl"), flags, &lab.path(&lab.unique("watch")))
        };
        let watches = paths.into_iter().map(start).collect();
        let departures = Self { watches };
        for object in objects {
            departures.first(object, "is watched", |_| true);
        }
        departures
    }

    /// Requires that `first` had vanished before anyone's deletion of `then` took hold.
    #[track_caller]
    pub fn assert_gone_before_touched(&self, first: &Value, then: &Value) {
        let touched = self.first(then, "is being deleted", |event| {
            is_removal(event) || event["object"]["metadata"]["deletionTimestamp"].is_string()
        });
        let (a, b) = (first.name(), then.name());
        assert!(self.gone(first) < touched, "{b} was deleted while {a} existed");
    }

    /// Requires that they vanished in this order.
    #[track_caller]
    pub fn assert_vanished_in_order(&self, objects: &[&Value]) {
        let times: Vec<_> = objects.iter().map(|o| (self.gone(o), o.name())).collect();
        assert!(times.is_sorted(), "they vanished at {times:?}");
    }

    fn gone(&self, object: &Value) -> u64 {
        self.first(object, "is gone", is_removal)
    }

    /// The resource version of the object's first such event.
    fn first(&self, object: &Value, what: &str, wanted: impl Fn(&Value) -> bool) -> u64 {
        let mut found = None;
        wait_until(&format!("{} {what}", object.name()), || {
            let logs: String = self.watches.iter().map(|w| w.log() + "\n").collect();
            found = logs
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok())
                .filter(|event| event["object"]["metadata"]["uid"] == object.uid())
                .find(&wanted);
            found.is_some()
        });
        let version = &found.unwrap()["object"]["metadata"]["resourceVersion"];
        version.as_str().unwrap().parse().unwrap()
    }
}

fn is_removal(event: &Value) -> bool {
    event["type"] == "DELETED"
}
