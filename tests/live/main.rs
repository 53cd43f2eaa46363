//! The built binary against a real control plane, one module a topic.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod deletion;
mod guards;
mod history;
mod orphans;
