//! The built binary against a real control plane, one module a topic.

#[path = "../support/mod.rs"]
mod support;

mod annotate;
mod cluster_api;
mod commands;
mod deletion;
mod dependency_order;
mod expired;
mod expressions;
mod finished_runs;
mod gitops;
mod guards;
mod helm;
mod history;
mod orphans;
mod policy_reference;
mod presets;
mod unused;
