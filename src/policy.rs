//! Reads and validates a policy.

mod expression;
mod kind_pattern;
mod load;
mod namespaces;
pub mod presets;
mod rule;
mod selector;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub use expression::Expression;
pub use kind_pattern::KindPattern;
pub use load::{PolicyError, Source, load};
pub use namespaces::Namespaces;
pub use rule::{Action, Definition, Expired, History, Method, Orphaned, Owners, Rule, Unused};
pub use selector::Selector;

use crate::{
    kinds::{self, SYSTEM_NAMESPACES},
    model::{Resource, time::Span},
};
use namespaces::Glob;

const DEFAULT_MAX_DELETIONS: usize = 10_000;

/// A gleaner policy.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    version: u32,
    pub max_deletions: usize,
    #[serde(skip_serializing_if = "Namespaces::is_empty")]
    pub namespaces: Namespaces,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub definitions: Vec<Definition>,
    pub rules: Vec<Rule>,
    /// The namespaces given with `-n`; empty for all.
    #[serde(skip)]
    pub only: Vec<String>,
}

impl Policy {
    /// Whether `rule` may delete in a namespace. The empty name stands for cluster-scoped objects.
    pub fn admits(&self, rule: &Rule, namespace: &str) -> bool {
        let filters = [&self.namespaces, &rule.namespaces];
        (self.only.is_empty() || self.only.iter().any(|name| name == namespace))
            && filters.iter().all(|filter| filter.admits(namespace))
            && (!SYSTEM_NAMESPACES.contains(&namespace) || filters.iter().any(|filter| filter.names(namespace)))
    }

    /// The only namespaces in which anything can be deleted, if they are known by name; else empty.
    pub fn confined_to(&self) -> Vec<&str> {
        if self.only.is_empty() { self.namespaces.literals() } else { self.only.iter().map(String::as_str).collect() }
    }

    /// Where the scan begins. The empty name stands for the whole cluster.
    pub fn scan_namespaces(&self) -> Vec<&str> {
        Some(self.confined_to()).filter(|names| !names.is_empty()).unwrap_or(vec![""])
    }

    /// Whether `rule` looks at this kind.
    pub fn covers(&self, rule: &Rule, resource: &Resource) -> bool {
        let profile = kinds::profile(resource.kind);
        match rule.method() {
            _ if !resource.stored => false,
            _ if !rule.kinds.is_empty() => rule.names(resource),
            Method::History(_) => self.is_run(resource),
            _ => !profile.diary,
        }
    }

    pub fn definition(&self, resource: &Resource) -> Option<&Definition> {
        self.definitions.iter().find(|definition| definition.kind.matches(resource))
    }

    /// Whether objects of this kind can be runs, by what gleaner knows or by a definition.
    pub fn is_run(&self, resource: &Resource) -> bool {
        kinds::profile(resource.kind).run.is_some() || self.definition(resource).is_some_and(Definition::is_run)
    }

    /// Rules that are valid but can do less than they seem to.
    pub fn warnings(&self) -> Vec<String> {
        let age = |rule: &Rule| if let Method::Expired(expired) = rule.method() { Some(expired.after) } else { None };
        let selects_all = |rule: &Rule| {
            rule.kinds.is_empty() && rule.selector.is_none() && rule.condition.is_none() && rule.namespaces.is_empty()
        };
        let mut rules = self.rules.iter().skip_while(|rule| age(rule).is_none() || !selects_all(rule));
        let Some(first) = rules.next() else { return Vec::new() };
        let shadowed = rules.filter(|rule| age(rule).flatten().is_some());
        shadowed
            .map(|rule| {
                format!(
                    "rule {}: `after` never applies, since rule {} selects everything first; swap them",
                    rule.name, first.name
                )
            })
            .collect()
    }

    pub fn rule(&self, index: u16) -> &Rule {
        &self.rules[usize::from(index)]
    }

    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(load::PolicyFile)
    }
}

/// A key that is there must have a value. Read as absent, an empty `selector:` would select everything.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    let empty = || serde::de::Error::custom("this key has no value: give it one (`{}` for all defaults), or remove it");
    Option::deserialize(deserializer)?.map(Some).ok_or_else(empty)
}

/// The same for a list: an empty `kinds: []` would select every kind.
fn not_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let empty = || serde::de::Error::custom("this list is empty: fill it, or remove the key");
    present(deserializer)?.filter(|list: &Vec<T>| !list.is_empty()).ok_or_else(empty)
}

/// Makes a type that has `FromStr` and `Display` a string in policies and in their schema.
macro_rules! written_as_text {
    ($type:ty, $description:literal) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.to_string())
            }
        }

        impl JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "description": $description})
            }
        }
    };
}

written_as_text!(Span, "A duration, such as 90m, 1h30m or 7d.");
written_as_text!(KindPattern, "Kind.group, plain Kind for the core group, or another spelling that kubectl takes.");
written_as_text!(Selector, "A label selector, as kubectl's -l takes.");
written_as_text!(Expression, "A CEL expression over `object` and `now`.");
written_as_text!(Glob, "A namespace's name, in which * and ? are wildcards.");
written_as_text!(Owners, "reference, removed-kind, cross-scope, flux, argocd, helm or cluster-api.");
