//! Rules and definitions. The doc comments here are the descriptions in the JSON Schema.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Expression, KindPattern, Namespaces, Selector, not_empty, present};
use crate::{
    kinds::{self, Precious, ttl::Dialect},
    model::{Kind, Resource, text, time::Span},
};

/// The value of `despite` that lets a cascade take volumes and claims.
const VOLUMES: &str = "volumes";

/// Selects objects, and judges them by exactly one of `history`, `orphaned`, `expired` and `unused`.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Shown in plans, logs and metrics.
    pub name: String,
    /// Without it, the rule covers whatever this identity may list.
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<KindPattern>,
    #[serde(default, deserialize_with = "filter", skip_serializing_if = "Namespaces::is_empty")]
    pub namespaces: Namespaces,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,
    /// Selects the objects for which it is true. One on which it fails is kept.
    #[serde(default, rename = "where", deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub condition: Option<Expression>,
    #[serde(default)]
    pub action: Action,
    /// How long earlier runs must have seen an object as garbage. 24h where absence can be temporary, else 0s.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub grace: Option<Span>,
    /// The guards to lift: flux, argocd, helm, volumes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub despite: Vec<String>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    history: Option<History>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    orphaned: Option<Orphaned>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    expired: Option<Expired>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    unused: Option<Unused>,
}

pub(super) fn filter<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Namespaces, D::Error> {
    present(deserializer).map(Option::unwrap_or_default)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Delete,
    Report,
}

/// Keeps the newest finished runs of each owner, once that owner is settled.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct History {
    /// Without it, all are kept.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub keep_successful: Option<u32>,
    /// Without it, all are kept.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub keep_failed: Option<u32>,
    /// No run goes sooner than this after it finished.
    #[serde(default = "ten_minutes")]
    pub min_age: Span,
    /// Past this, the kept runs go too.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub max_age: Option<Span>,
    /// Label or annotation keys that split the groups further.
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub group_by: Vec<String>,
}

/// Finds objects all of whose owners are gone.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Orphaned {
    /// The ways of being gone that count.
    #[serde(default = "by_reference", deserialize_with = "not_empty")]
    pub owners: Vec<Owners>,
    /// Since the object was created.
    #[serde(default = "one_hour")]
    pub min_age: Span,
}

/// Finds objects past an age, or past their own TTL mark.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expired {
    /// The age since creation, for objects without a mark. Needs `kinds`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub after: Option<Span>,
    #[serde(default, deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub annotations: Vec<Dialect>,
}

/// Finds objects whose name no other object mentions. Needs `kinds`, and `selector` or `where`.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Unused {
    /// Since the object was created.
    #[serde(default = "one_hour")]
    pub min_age: Span,
}

fn ten_minutes() -> Span {
    Span::from_secs(600)
}

fn one_hour() -> Span {
    Span::from_secs(3600)
}

fn by_reference() -> Vec<Owners> {
    vec![Owners::Reference]
}

/// A rule's type, with its settings.
#[derive(Clone, Copy)]
pub enum Method<'r> {
    History(&'r History),
    Orphaned(&'r Orphaned),
    Expired(&'r Expired),
    Unused(&'r Unused),
}

impl Rule {
    fn methods(&self) -> impl Iterator<Item = Method<'_>> {
        let Self { history, orphaned, expired, unused, .. } = self;
        (history.iter().map(Method::History))
            .chain(orphaned.iter().map(Method::Orphaned))
            .chain(expired.iter().map(Method::Expired))
            .chain(unused.iter().map(Method::Unused))
    }

    pub fn method(&self) -> Method<'_> {
        self.methods().next().expect("a loaded rule has a type")
    }

    /// Whether `kinds` names this one.
    pub fn names(&self, resource: &Resource) -> bool {
        self.kinds.iter().any(|pattern| pattern.matches(resource))
    }

    pub fn lifts(&self, tool: &str) -> bool {
        self.despite.iter().any(|lifted| lifted == tool)
    }

    /// Whether `despite: [volumes]` applies to this kind.
    pub fn gives_up(&self, kind: Kind) -> bool {
        self.lifts(VOLUMES) && kinds::profile(kind).precious == Some(Precious::Volume)
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let liftable = || kinds::guarding_tools().chain([VOLUMES]);
        if let Some(unknown) = self.despite.iter().find(|value| !liftable().any(|known| known == *value)) {
            let (known, hint) = (text::few(liftable(), 10), text::suggestion(unknown, liftable()));
            return Err(format!("`despite` takes {known}, not {unknown:?}{hint}"));
        }
        let fault = match self.methods().collect::<Vec<_>>()[..] {
            _ if !text::is_name(&self.name) => "its name may hold only letters, digits, `-`, `.` and `_`",
            [Method::History(History { keep_successful: None, keep_failed: None, max_age: None, .. })] => {
                "`history` keeps everything: give keepSuccessful, keepFailed or maxAge"
            }
            [Method::Expired(expired)] if expired.after.is_none() && expired.annotations.is_empty() => {
                "`expired` needs `after` or `annotations`"
            }
            [Method::Expired(expired)] if expired.after.is_some() && self.kinds.is_empty() => {
                "`expired.after` needs `kinds`"
            }
            [Method::Unused(_)] if self.kinds.is_empty() || self.selector.is_none() && self.condition.is_none() => {
                "`unused` needs `kinds`, and a `selector` or `where`"
            }
            [_] => return Ok(()),
            _ => "it needs exactly one of `history`, `orphaned`, `expired` and `unused`",
        };
        Err(fault.into())
    }
}

/// A way in which an owner can be gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Owners {
    Reference,
    CrossScope,
    RemovedKind,
    /// The manager that a tool's labels name.
    Manager(&'static str),
}

impl Owners {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reference => "reference",
            Self::RemovedKind => "removed-kind",
            Self::CrossScope => "cross-scope",
            Self::Manager(tool) => tool,
        }
    }
}

impl FromStr for Owners {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        let managers = kinds::roles().map(|role| Self::Manager(role.tool));
        let mut all: Vec<_> =
            [Self::Reference, Self::RemovedKind, Self::CrossScope].into_iter().chain(managers).collect();
        all.dedup();
        all.iter().copied().find(|known| known.name() == value).ok_or_else(|| {
            let hint = text::suggestion(value, all.iter().map(|known| known.name()));
            format!("`owners` takes {}, not {value:?}{hint}", text::few(&all, 20))
        })
    }
}

impl fmt::Display for Owners {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Teaches gleaner a kind of run (`succeeded`, `failed`, `finishedAt`) or of owner (`settled`).
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Definition {
    pub kind: KindPattern,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub succeeded: Option<Expression>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub failed: Option<Expression>,
    /// A timestamp, or a string that holds one. Without it, age counts from creation.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Expression>,
    /// True when the owner no longer needs its finished runs.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub settled: Option<Expression>,
}

impl Definition {
    pub fn is_run(&self) -> bool {
        self.succeeded.is_some() || self.failed.is_some()
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        if self.is_run() || self.settled.is_some() && self.finished_at.is_none() {
            return Ok(());
        }
        Err("it needs `succeeded` or `failed` for a run, or `settled` for an owner".into())
    }
}
