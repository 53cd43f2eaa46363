//! The built binary against a real control plane, one module a topic.

#[path = "../support/mod.rs"]
mod support;

mod annotate;
mod archive;
mod backlog;
mod broken_apis;
mod cluster_api;
mod commands;
mod deletion;
mod dependency_order;
mod expired;
mod expressions;
mod faults;
mod finished_runs;
mod gitops;
mod grace;
mod guards;
mod helm;
mod history;
mod interruptions;
mod leaks;
mod orphans;
mod page;
mod permissions;
mod policy_reference;
mod presets;
mod races;
mod review;
mod soak;
mod unused;
