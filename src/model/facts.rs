//! What an object means, reduced to plain facts that name no ecosystem.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use arcstr::ArcStr;

use super::{Kind, Record, time::Time};

/// The label or annotation that keeps an object, all that it owns and, on a Namespace, all that is in it.
pub const KEEP: &str = "gleaner/keep";

/// The ConfigMap in which gleaner keeps what outlives a run.
pub const STATE_NAME: &str = "gleaner-state";

#[derive(Clone, Default, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    /// The API version that the object was read in.
    pub version: ArcStr,
    /// Whether more than its metadata was read. If not, facts from its spec and status are missing.
    pub whole: bool,
    pub keep: bool,
    pub terminating: bool,
    pub finalizers: Vec<ArcStr>,
    pub marks: Vec<Mark>,
    /// Why the object may go only as part of something else.
    pub pinned: Option<&'static str>,
    pub paused: bool,
    pub run: Option<Run>,
    /// Set on the kinds that are known to own runs.
    pub standing: Option<Standing>,
    /// A team's own counts of successful and of failed runs to keep.
    pub limits: [Option<Limit>; 2],
    /// The managers that its labels or annotations name.
    pub claims: Vec<Claim>,
    /// Its manager needs it for as long as that manager lives.
    pub serves_manager: bool,
    pub manager: Option<Box<Manager>>,
    pub uses: Vec<Target>,
    pub stage: Option<Stage>,
    /// The kind whose objects go with it.
    pub defines: Option<Kind>,
    /// Why the policy's definition of its kind failed on it.
    pub flaw: Option<ArcStr>,
    /// What the policy's rules make of it, in their order.
    pub selections: Vec<Selection>,
}

impl Facts {
    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == name)
    }
}

/// A GitOps tool's do-not-prune mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mark {
    pub tool: &'static str,
    /// As the user wrote it, for messages.
    pub text: &'static str,
    /// Controllers copy labels to what they make, so a label may not be the object's own.
    pub label: bool,
    /// The tool goes on applying the object, and only does not delete it.
    pub still_applied: bool,
    /// The sorts of manager that leave the object in place, when they are deleted, because of this mark.
    pub spared_by: &'static [&'static str],
    /// Under an owner that takes its own dependents apart, it means only "leave this to that owner".
    pub defers: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub progress: Progress,
    /// The pipeline, template or release that it is a run of; empty if there is none.
    pub series: ArcStr,
    /// Its place in the series where that is a number and not a time. The last of such a series always stays.
    pub revision: Option<u64>,
}

impl Run {
    pub fn new(progress: Progress) -> Self {
        Self { progress, series: ArcStr::new(), revision: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Progress {
    Succeeded,
    Failed,
    Unfinished,
}

/// How things stand with an owner of runs.
#[derive(Clone, Default, Debug, PartialEq, Eq, Hash)]
pub struct Standing {
    /// What it is not settled for, to follow its name in a sentence.
    pub unsettled: Option<&'static str>,
    /// The names of the runs that its status points at.
    pub current: Vec<ArcStr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    Count(u32),
    Unreadable,
}

impl Limit {
    pub fn parse(text: &str) -> Self {
        text.trim().parse().map_or(Self::Unreadable, Self::Count)
    }
}

/// A sort of manager that marks its objects with labels or annotations, not with owner references.
#[derive(Debug)]
pub struct Role {
    /// The value of `orphaned.owners` and `despite`.
    pub tool: &'static str,
    pub noun: &'static str,
    /// The kinds that such a manager is stored as.
    pub kinds: &'static [&'static str],
    /// It puts back what it declares, and may take that with it when it is deleted.
    pub reapplies: bool,
    /// It can be paused, and its labels get copied to other namespaces, so a namesake anywhere raises doubt.
    pub has_parts: bool,
    /// How an object names it, for messages.
    pub evidence: &'static str,
    /// The line of policy that selects one manager's objects.
    pub selects: fn(&ManagerName) -> String,
}

impl Role {
    /// Whether such a manager has a say in deleting what names it.
    pub fn guards(&self) -> bool {
        self.reapplies || self.has_parts
    }
}

impl PartialEq for Role {
    fn eq(&self, other: &Self) -> bool {
        self.noun == other.noun
    }
}

impl Eq for Role {}

impl Hash for Role {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.noun.hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ManagerName {
    pub role: &'static Role,
    /// Empty where the mark does not say.
    pub namespace: ArcStr,
    pub name: ArcStr,
}

impl ManagerName {
    /// Whether a mark that gives this name can mean `manager`.
    pub fn names(&self, manager: &Self) -> bool {
        self.role == manager.role
            && self.name == manager.name
            && (self.namespace.is_empty() || self.namespace == manager.namespace)
    }
}

impl fmt::Display for ManagerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.namespace {
            "" => write!(f, "{} {}", self.role.noun, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.role.noun, self.name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Claim {
    pub manager: ManagerName,
    /// The mark hints at a manager on another cluster, so its absence here is only ever reported.
    pub maybe_remote: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Manager {
    pub name: ManagerName,
    /// Sorted by name.
    pub declares: Vec<Target>,
    /// What it no longer wants but still tracks, and so would take with it.
    pub unwanted: Vec<Target>,
    /// These lists are of another cluster's objects.
    pub remote: bool,
    /// `declares` is complete and up to date.
    pub in_sync: bool,
    /// Deleting it deletes what it manages.
    pub prunes: bool,
}

impl Manager {
    /// One that keeps no list of its objects.
    pub fn new(name: ManagerName) -> Self {
        Self { name, declares: Vec::new(), unwanted: Vec::new(), remote: false, in_sync: false, prunes: false }
    }

    /// What it knows as its own on this cluster.
    pub fn tracks(&self) -> impl Iterator<Item = &Target> {
        self.declares.iter().chain(&self.unwanted).filter(|_| !self.remote)
    }

    pub fn lists(&self, record: &Record) -> bool {
        let from = self.declares.partition_point(|target| target.name.as_str() < record.name());
        self.declares[from..]
            .iter()
            .take_while(|target| target.name == record.name())
            .any(|target| target.matches(record))
    }
}

/// A reference by name. What it leaves open matches anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    pub group: Option<ArcStr>,
    pub kind: ArcStr,
    pub namespace: Option<ArcStr>,
    /// A name that ends in `-` stands for that name with any number after it.
    pub name: ArcStr,
}

impl Target {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: Some(group.into()), kind: kind.into(), namespace: Some(namespace.into()), name: name.into() }
    }

    /// The name without a trailing number, under which a numbered object is also referred to.
    pub fn stem(name: &str) -> &str {
        name.trim_end_matches(|c: char| c.is_ascii_digit())
    }

    pub fn matches(&self, record: &Record) -> bool {
        self.kind == record.kind.name()
            && self.group.as_ref().is_none_or(|group| group == record.kind.group())
            && (record.namespace.is_empty() || self.namespace.as_ref().is_none_or(|name| *name == record.namespace))
            && (self.name == record.name() || self.name.ends_with('-') && self.name == Self::stem(record.name()))
    }
}

/// A place in a declared order. Within one scope, higher numbers are deleted first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stage {
    pub scope: ArcStr,
    pub number: i64,
}

/// One rule's selection of an object, with what the rule read from it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selection {
    pub rule: u16,
    pub reading: Reading,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Nothing,
    /// An expression failed on the object, with this message.
    Failed(ArcStr),
    /// The values of the `groupBy` keys. They may be secret, so they are compared and never shown.
    Group(ArcStr),
    /// What the object's TTL marks say; `Time::MAX` is never.
    Expires(Time),
    /// A TTL mark that cannot be read: its key, and what is wrong.
    BadMark(&'static str, &'static str),
}
