//! The ways of spelling a kind.

use std::{fmt, str::FromStr};

use crate::{
    kinds,
    model::{Kind, Resource, text},
};

/// `Kind.group`, `plural.version.group`, a short name, and so on.
#[derive(Debug, Clone)]
pub struct KindPattern {
    source: String,
    /// A plain spelling of a core kind means that kind, whatever else the cluster serves.
    core: Option<Kind>,
}

impl KindPattern {
    pub fn matches(&self, resource: &Resource) -> bool {
        if let Some(core) = self.core {
            return core == resource.kind;
        }
        let (name, rest) = self.source.split_once('.').unwrap_or((&self.source, ""));
        let group = resource.kind.group();
        let versioned = || {
            let (version, rest) = rest.split_once('.').unwrap_or((rest, ""));
            rest == group && resource.versions.iter().any(|served| served == version)
        };
        (rest.is_empty() || rest == group || versioned()) && is_spelt(resource, name)
    }

    /// The group that it names, if it names one.
    pub fn group(&self) -> Option<&str> {
        Some(self.source.split_once('.')?.1)
    }

    /// The kind that it names if it is written `Kind.group`, without asking a cluster.
    pub fn literal(&self) -> Option<Kind> {
        (self.group().is_some() && self.source.starts_with(|c: char| c.is_ascii_uppercase()))
            .then(|| Kind::parse(&self.source))
    }

    /// The one resource that it names. More than one is an error.
    pub fn resolve<'r>(&self, resources: impl Iterator<Item = &'r Resource>) -> Result<Option<&'r Resource>, String> {
        match &resources.filter(|resource| self.matches(resource)).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            several => {
                let kinds = text::few(several.iter().map(|resource| resource.kind), 10);
                Err(format!("the kind `{self}` is ambiguous: write one of {kinds}"))
            }
        }
    }

    /// How a kind is probably served, for when there is no cluster to ask.
    pub fn guess_resource(kind: Kind, version: &str, namespaced: bool) -> Resource {
        let gvk = kube::core::GroupVersionKind::gvk(kind.group(), version, kind.name());
        let short_names = kinds::built_in_spellings().iter().filter(|(known, _)| kind.is(known));
        Resource {
            kind,
            versions: vec![version.into()],
            plural: kube::core::ApiResource::from_gvk(&gvk).plural,
            aliases: short_names.map(|(_, short)| (*short).to_owned()).collect(),
            namespaced,
            stored: true,
            has_status: false,
        }
    }
}

fn is_spelt(resource: &Resource, name: &str) -> bool {
    let aliases = resource.aliases.iter().map(String::as_str);
    [resource.kind.name(), &resource.plural]
        .into_iter()
        .chain(aliases)
        .any(|spelling| spelling.eq_ignore_ascii_case(name))
}

impl FromStr for KindPattern {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        if !source.split('.').all(text::is_name) {
            return Err(format!(
                "{source:?} is not a kind: write Kind.group, as in Job.batch, or plain Kind for the core group"
            ));
        }
        let mut core = kinds::built_in_spellings()
            .iter()
            .map(|(kind, _)| Kind::parse(kind))
            .filter(|kind| kind.group().is_empty());
        let core = core.find(|kind| is_spelt(&Self::guess_resource(*kind, "v1", true), source));
        Ok(Self { source: source.into(), core })
    }
}

impl fmt::Display for KindPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}
