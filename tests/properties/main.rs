//! The planner, through `gleaner plan --from`: properties on random clusters, and golden plans.
//!
//! `GLEANER_SEEDS=1000..5000` tries other random clusters. `GLEANER_UPDATE_GOLDEN=1` rewrites the
//! golden plans.

#[path = "../support/mod.rs"]
mod support;

mod generate;
mod golden;
mod graph;
mod laws;
mod oracle;

use support::{Gleaner, Value, json};

const NOW: &str = "2027-01-31T12:00:00Z";

/// `gleaner plan` on a snapshot of these objects, as of [`NOW`].
fn plan_of(objects: &[Value], policy: &str) -> Gleaner {
    let list = json!({"apiVersion": "v1", "items": objects, "kind": "List"});
    let gleaner = Gleaner::new(&["plan", "--from", "-", "--now", NOW]);
    gleaner.policy(policy).stdin(list.to_string())
}
