//! The built binary against a real control plane, one module a topic.

#[path = "../support/mod.rs"]
mod support;

mod alerts;
mod annotate;
mod archive;
mod backlog;
mod broken_apis;
mod cluster_api;
mod commands;
mod deletion;
mod dependency_order;
mod events;
mod evidence;
mod expired;
mod expressions;
mod faults;
mod finished_runs;
mod gitops;
mod grace;
mod guards;
mod helm;
mod history;
mod image;
mod install;
mod interruptions;
mod kubectl;
mod leaks;
mod lone_guards;
mod metrics;
mod orphans;
mod page;
mod permissions;
mod policy_reference;
mod presets;
mod races;
mod rbac;
mod review;
mod serve;
mod soak;
mod unused;
