//! What each ecosystem's objects mean. One file an ecosystem; this one lists them and asks them.

mod argo_cd;
mod argo_rollouts;
mod argo_workflows;
pub mod cluster_api;
mod flux;
mod helm;
mod kubernetes;
mod marks;
mod pod_spec;
mod profile;
mod smith;
mod tekton;
pub mod ttl;

use std::sync::LazyLock;

pub use kubernetes::{SYSTEM_NAMESPACES, built_in_spellings, is_own_finalizer};
pub use profile::{Ecosystem, Precious, Profile, RunSource, Teardown};

use crate::model::{Facts, Kind, Map, Object, Role, time::Time};

static ECOSYSTEMS: &[&Ecosystem] = &[
    &kubernetes::ECOSYSTEM,
    &argo_rollouts::ECOSYSTEM,
    &argo_workflows::ECOSYSTEM,
    &tekton::ECOSYSTEM,
    &flux::ECOSYSTEM,
    &argo_cd::ECOSYSTEM,
    // These two look at what the ones above have found.
    &helm::ECOSYSTEM,
    &cluster_api::ECOSYSTEM,
    &smith::ECOSYSTEM,
];

pub fn profiles() -> impl Iterator<Item = &'static Profile> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.profiles)
}

pub fn roles() -> impl Iterator<Item = &'static Role> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.roles).copied()
}

/// A stand-in, named `*`, for all the kinds of each group that a family is usually in.
pub fn family_kinds() -> impl Iterator<Item = Kind> {
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.groups).map(|group| Kind::new(group, "*"))
}

/// The tools whose guards `despite` can lift.
pub fn guarding_tools() -> impl Iterator<Item = &'static str> {
    ECOSYSTEMS.iter().filter_map(|ecosystem| ecosystem.guards_as)
}

/// What is known of a kind; for most kinds, nothing.
pub fn profile(kind: Kind) -> &'static Profile {
    static EXACT: LazyLock<Map<Kind, &Profile>> =
        LazyLock::new(|| profiles().map(|profile| (Kind::parse(profile.kind), profile)).collect());
    static FAMILIES: LazyLock<Vec<&Profile>> =
        LazyLock::new(|| profiles().filter(|profile| profile.is_family()).collect());
    let family = || FAMILIES.iter().find(|profile| kind.is(profile.kind));
    EXACT.get(&kind).or_else(family).copied().unwrap_or(&Profile::PLAIN)
}

/// The facts about an object and, if it is a run that recorded one, its finish time.
pub fn describe(object: &Object) -> (Facts, Option<Time>) {
    let profile = profile(object.kind);
    let mut facts = Facts { whole: object.whole.exists(), ..Facts::default() };
    let finished =
        if facts.whole || profile.run == Some(RunSource::Labels) { (profile.read)(object, &mut facts) } else { None };
    marks::read(object, &mut facts);
    for ecosystem in ECOSYSTEMS {
        (ecosystem.read_metadata)(object, &mut facts);
    }
    if profile.mirrors_labels {
        facts.claims.clear();
        facts.marks.clear();
    }
    facts.uses.retain(|target| !target.name.is_empty());
    facts.uses.sort();
    facts.uses.dedup();
    facts.manager.iter_mut().for_each(|manager| manager.declares.sort_by(|a, b| a.name.cmp(&b.name)));
    (facts, finished)
}
