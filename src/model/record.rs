//! The compact record that stands for an object once it has been read.

use std::{fmt, sync::Arc};

use arcstr::ArcStr;

use super::{Facts, Kind, Uid, time::Time};

/// About 150 bytes with its name. Siblings share `owners`, and objects that are alike share `facts`.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub uid: Uid,
    pub kind: Kind,
    /// Empty for a cluster-scoped object.
    pub namespace: ArcStr,
    /// The name and the resourceVersion, a slash between them, in one allocation.
    pub(crate) name_and_version: Box<str>,
    /// `Time::MAX` where it is unknown, so that the object is never old enough.
    pub created: Time,
    /// When a run finished; otherwise the same as `created`.
    pub finished: Time,
    pub owners: Arc<[Owner]>,
    pub facts: Arc<Facts>,
}

impl Record {
    pub fn name(&self) -> &str {
        self.parts().0
    }

    pub fn resource_version(&self) -> &str {
        self.parts().1
    }

    fn parts(&self) -> (&str, &str) {
        let slash = self.name_and_version.bytes().rposition(|byte| byte == b'/').unwrap_or_default();
        (&self.name_and_version[..slash], &self.name_and_version[slash + 1..])
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.owners.iter().find(|owner| owner.controller)
    }

    /// The namespace whose filters apply: its own, or for a Namespace, itself.
    pub fn home(&self) -> &str {
        if self.kind == Kind::namespace() { self.name() } else { &self.namespace }
    }

    /// `Kind namespace/name`, for a reader who does not know the namespace yet.
    pub fn title(&self) -> String {
        match &*self.namespace {
            "" => self.to_string(),
            namespace => format!("{} {namespace}/{}", self.kind.name(), self.name()),
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.name(), self.name())
    }
}

/// An owner reference.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub uid: Uid,
    pub kind: Kind,
    pub version: ArcStr,
    pub name: Box<str>,
    pub controller: bool,
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.name(), self.name)
    }
}
