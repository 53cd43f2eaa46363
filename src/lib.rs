//! A garbage collector for Kubernetes. The binary is the product; this library is not a stable interface.
//!
//! Data flows from the first module to the last, and no module imports one that stands after it:
//! `model`, `kinds`, `policy`, `inventory`, `plan`, `cluster`, `sweep`, `report`, `cli`.

pub mod cli;
pub mod cluster;
pub mod inventory;
pub mod kinds;
pub mod model;
pub mod plan;
pub mod policy;
pub mod report;
pub mod sweep;
