//! The form in which an ecosystem describes its kinds.

use serde_json::Value;

use crate::model::{Facts, Kind, Object, Role, time::Time};

pub struct Ecosystem {
    pub profiles: &'static [Profile],
    pub roles: &'static [&'static Role],
    /// The API groups that its families of kinds are usually in, for RBAC, which has no pattern for groups.
    pub groups: &'static [&'static str],
    /// The value of `despite` that lifts its marks.
    pub guards_as: Option<&'static str>,
    /// Reads the labels and annotations that it puts on objects of any kind.
    pub read_metadata: fn(&Object, &mut Facts),
}

impl Ecosystem {
    pub const PLAIN: Self = Self { profiles: &[], roles: &[], groups: &[], guards_as: None, read_metadata: |_, _| () };
}

/// What holds for every object of a kind. Kinds are written `Kind.group`, or `*.group` for a family.
pub struct Profile {
    pub kind: &'static str,
    /// Reads an object's spec and status into facts, and returns a run's finish time.
    pub read: fn(&Object, &mut Facts) -> Option<Time>,
    pub run: Option<RunSource>,
    /// It runs for as long as its owner wants, so being unfinished does not protect it.
    pub long_running: bool,
    /// It owns runs, and `read` says whether it is settled; this is the word for being so.
    pub settled: Option<&'static str>,
    /// The kinds that it is known to own. It stays while one of them cannot be read.
    pub owns: &'static [&'static str],
    /// The kinds that it can use. They stay while it cannot be read.
    pub uses: &'static [&'static str],
    pub uses_other_namespaces: bool,
    pub precious: Option<Precious>,
    pub teardown: Teardown,
    /// Everything in it, or of the kind that it defines, goes with it.
    pub container: bool,
    /// A controller copies another object's labels to it, without an owner reference.
    pub mirrors_labels: bool,
    /// It records what happened to others: it is scanned only for a rule that names it, and uses nothing.
    pub diary: bool,
    /// The native setting that stops it piling up.
    pub hint: Option<&'static str>,
    /// Changes an archived object so that it can be created again, and does not run when it is.
    pub revive: Option<fn(&mut Value)>,
}

impl Profile {
    pub const PLAIN: Self = Self::of("");

    pub const fn of(kind: &'static str) -> Self {
        Self {
            kind,
            read: |_, _| None,
            run: None,
            long_running: false,
            settled: None,
            owns: &[],
            uses: &[],
            uses_other_namespaces: false,
            precious: None,
            teardown: Teardown::Collector,
            container: false,
            mirrors_labels: false,
            diary: false,
            hint: None,
            revive: None,
        }
    }

    pub fn is_family(&self) -> bool {
        self.kind.starts_with('*')
    }

    pub fn may_use(&self, kind: Kind) -> bool {
        self.uses.iter().any(|pattern| kind.is(pattern))
    }
}

/// Where a run's result is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunSource {
    Status,
    Labels,
}

/// A kind that goes only if a rule names it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precious {
    Always,
    /// `despite: [volumes]` lets a cascade take it.
    Volume,
}

/// Who takes an object's dependents apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Teardown {
    Collector,
    /// Its own controllers, after one Background DELETE. Nothing under it is touched until it is gone.
    Controllers,
    /// One Foreground DELETE, so that it is the last to vanish.
    Foreground,
}
