//! Policies that several topics share.

/// As a policy's text: pass no `--policy`.
pub const DEFAULT_POLICY: &str = "";

/// The default policy without its minimum ages, for objects that were made just now.
pub const IMPATIENT_POLICY: &str = include_str!("../../examples/demo/policy.yaml");

/// A policy of one rule, given as the fields of a YAML flow mapping.
pub fn one_rule(fields: &str) -> String {
    format!("version: 1\nrules:\n  - {{name: test, {fields}}}\n")
}
