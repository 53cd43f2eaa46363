//! Which kinds a cluster serves.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    kinds,
    model::{Kind, Resource},
    policy::{Policy, PolicyError},
};

#[derive(Default, Clone)]
pub struct Catalog {
    pub resources: BTreeMap<Kind, Resource>,
    /// Groups whose API is down. Nothing is known of their kinds, not even that they exist.
    pub stale_groups: BTreeSet<String>,
}

impl Catalog {
    /// The resource for an owner reference's kind, which Kubernetes also accepts in lower case.
    pub fn for_reference(&self, kind: Kind) -> Option<&Resource> {
        self.resources.get(&kind).or_else(|| self.namesakes(kind).find(|other| other.kind.group() == kind.group()))
    }

    /// The kinds of the same name in any group. A kind that has moved to a new group is among them.
    pub fn namesakes(&self, kind: Kind) -> impl Iterator<Item = &Resource> {
        self.resources.values().filter(move |other| other.stored && other.kind.name().eq_ignore_ascii_case(kind.name()))
    }

    /// What "every kind" means in a scan.
    pub fn scanned(&self) -> impl Iterator<Item = &Resource> {
        self.resources.values().filter(|resource| resource.stored && !kinds::profile(resource.kind).diary)
    }

    /// A stand-in for all the kinds of each stale group.
    pub fn stale_kinds(&self) -> impl Iterator<Item = Kind> {
        self.stale_groups.iter().map(|group| Kind::new(group, "*"))
    }

    /// The kinds that these `Kind.group` or `*.group` patterns cover here, those of stale groups included.
    pub fn expand(&self, patterns: &[&str]) -> Vec<Kind> {
        let named =
            patterns.iter().map(|pattern| Kind::parse(pattern)).filter(|kind| self.stale_groups.contains(kind.group()));
        let served = self.scanned().map(|resource| resource.kind).chain(self.stale_kinds());
        served.filter(|kind| patterns.iter().any(|pattern| kind.is(pattern))).chain(named).collect()
    }

    /// Refuses a policy that spells a kind so that it could mean two.
    pub fn check(&self, policy: &Policy) -> Result<(), PolicyError> {
        let of_rules = policy.rules.iter().flat_map(|rule| &rule.kinds);
        for pattern in of_rules.chain(policy.definitions.iter().map(|definition| &definition.kind)) {
            pattern.resolve(self.resources.values().filter(|resource| resource.stored)).map_err(PolicyError)?;
        }
        Ok(())
    }
}
