//! What an object is and which one it is.

use std::{cmp::Ordering, fmt, sync::LazyLock};

use arcstr::ArcStr;
use internment::Intern;

/// An API group and kind, whatever the version. Interned, so it is cheap to copy and compare.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Kind(Intern<(Box<str>, Box<str>)>);

static NAMESPACE: LazyLock<Kind> = LazyLock::new(|| Kind::parse("Namespace"));

impl Kind {
    pub fn new(group: &str, name: &str) -> Self {
        Self(Intern::new((name.into(), group.into())))
    }

    /// From `Kind.group`, or plain `Kind` for the core group.
    pub fn parse(text: &str) -> Self {
        let (name, group) = text.split_once('.').unwrap_or((text, ""));
        Self::new(group, name)
    }

    /// The kind and the version that an `apiVersion` and a `kind` field name.
    pub fn with_version<'a>(api_version: &'a str, name: &str) -> (Self, &'a str) {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        (Self::new(group, name), version)
    }

    pub fn namespace() -> Self {
        *NAMESPACE
    }

    pub fn name(self) -> &'static str {
        &self.0.as_ref().0
    }

    pub fn group(self) -> &'static str {
        &self.0.as_ref().1
    }

    pub fn api_version(self, version: &str) -> String {
        if self.group().is_empty() { version.to_owned() } else { format!("{}/{version}", self.group()) }
    }

    /// Whether this is `Kind.group`. `*.group` stands for every kind of that group and of the groups under it.
    pub fn is(self, pattern: &str) -> bool {
        match pattern.split_once('.').unwrap_or((pattern, "")) {
            ("*", group) => self.group().strip_suffix(group).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
            (name, group) => name == self.name() && group == self.group(),
        }
    }
}

impl Ord for Kind {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.0.cmp(&other.0) }
    }
}

impl PartialOrd for Kind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group() {
            "" => f.write_str(self.name()),
            group => write!(f, "{}.{group}", self.name()),
        }
    }
}

/// How a cluster serves one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub kind: Kind,
    /// Served versions, the preferred one first.
    pub versions: Vec<ArcStr>,
    pub plural: String,
    /// The singular and the short names.
    pub aliases: Vec<String>,
    pub namespaced: bool,
    /// It has the get, list and delete verbs. Other kinds are views, whose objects may lack uids.
    pub stored: bool,
    pub has_status: bool,
}

impl Resource {
    pub fn version(&self) -> &ArcStr {
        &self.versions[0]
    }

    /// As RBAC and kubectl name it: `jobs.batch`.
    pub fn title(&self) -> String {
        match self.kind.group() {
            "" => self.plural.clone(),
            group => format!("{}.{group}", self.plural),
        }
    }
}

/// An object's uid. The API server's are UUIDs, which are packed; a snapshot may hold any text.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub enum Uid {
    Packed([u8; 16]),
    Text(ArcStr),
}

impl Uid {
    pub fn new(text: &str) -> Self {
        // Only the canonical spelling is packed, so that printing gives back the same text.
        match uuid::Uuid::try_parse(text) {
            Ok(uuid) if text.len() == 36 && !text.bytes().any(|byte| byte.is_ascii_uppercase()) => {
                Self::Packed(uuid.into_bytes())
            }
            _ => Self::Text(text.into()),
        }
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Packed(bytes) => uuid::Uuid::from_bytes(*bytes).fmt(f),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl serde::Serialize for Uid {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uid_prints_as_it_was_read() {
        for text in ["0b8f1c52-7c1e-4d0a-9e55-0123456789ab", "0B8F1C52-7C1E-4D0A-9E55-0123456789AB", "run-1"] {
            assert_eq!(Uid::new(text).to_string(), text);
        }
    }

    #[test]
    fn a_group_pattern_stops_at_a_dot() {
        assert!(Kind::parse("Machine.cluster.x-k8s.io").is("*.cluster.x-k8s.io"));
        assert!(Kind::parse("AWSCluster.infrastructure.cluster.x-k8s.io").is("*.cluster.x-k8s.io"));
        assert!(!Kind::parse("ServiceExport.multicluster.x-k8s.io").is("*.cluster.x-k8s.io"));
    }
}
