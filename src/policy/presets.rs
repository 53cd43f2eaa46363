//! The policies that are built into the binary.

use super::Source;

macro_rules! presets {
    ($($name:literal),*) => {
        &[
            ("default", include_str!("../../config/default.yaml")),
            $(($name, include_str!(concat!("../../config/presets/", $name, ".yaml")))),*
        ]
    };
}

const PRESETS: &[(&str, &str)] = presets!(
    "jobs",
    "pods",
    "workflows",
    "tekton",
    "helm-history",
    "ttl",
    "kube-janitor",
    "hashed-config",
    "capi-templates"
);

const ALL: &str = "all";

pub fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|(name, _)| *name).chain([ALL])
}

pub fn sources(wanted: &str) -> impl Iterator<Item = Source> {
    let chosen = PRESETS.iter().filter(move |(name, _)| wanted == ALL || wanted == *name);
    chosen.map(|(name, text)| Source { name: format!("preset {name}"), text: (*text).into() })
}
