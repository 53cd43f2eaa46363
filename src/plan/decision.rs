//! What the planner decides about an object, and why, as data.

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use crate::{
    inventory::{Graph, Id},
    model::{Kind, Mark, time::Time},
    policy::{Action, Owners},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Delete,
    /// It goes with another.
    Cascade,
    Report,
    Keep,
}

impl Verdict {
    pub fn goes(self) -> bool {
        self <= Self::Cascade
    }

    pub fn name(self) -> &'static str {
        ["delete", "cascade", "report", "keep"][self as usize]
    }
}

#[derive(Debug)]
pub struct Decision {
    pub id: Id,
    pub rule: u16,
    pub verdict: Verdict,
    /// What the rule found.
    pub cause: Cause,
    /// What stopped the rule from having its way.
    pub hold: Option<Box<Hold>>,
}

impl Decision {
    pub(super) fn new(graph: &Graph, id: Id, rule: u16, cause: Cause) -> Self {
        let verdict = match (cause.is_garbage(), graph.policy.rule(rule).action) {
            (true, Action::Delete) => Verdict::Delete,
            (true, Action::Report) => Verdict::Report,
            (false, _) => Verdict::Keep,
        };
        Self { id, rule, verdict, cause, hold: None }
    }

    /// The same, but never more than reported.
    pub(super) fn at_most_reported(self) -> Self {
        Self { verdict: self.verdict.max(Verdict::Report), ..self }
    }

    /// A nomination for deletion that nothing holds.
    pub(super) fn stands(&self) -> bool {
        self.verdict == Verdict::Delete && self.hold.is_none()
    }

    pub fn guard(&self) -> Option<&Guard> {
        self.hold.as_ref().map(|hold| &hold.guard)
    }

    /// Garbage that only a do-not-prune mark keeps.
    pub fn is_stranded(&self) -> bool {
        self.verdict == Verdict::Report && matches!(self.guard(), Some(Guard::Marked(_)))
    }

    /// The kind that could not be read, if that is why the object stays.
    pub fn unknown_kind(&self) -> Option<Kind> {
        match (self.cause, self.guard()) {
            (Cause::Unknown(kind), _) | (_, Some(&Guard::Unknown(kind))) => Some(kind),
            _ => None,
        }
    }
}

/// A finished run's place among the others of its group, newest first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rank {
    pub place: u32,
    /// How many are kept; `ALL` if there is no count.
    pub kept: u32,
    pub group: u32,
}

impl Rank {
    pub const ALL: u32 = u32::MAX;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    OverLimit(Rank),
    PastMaxAge(Rank),
    WithinLimit(Rank),
    RunTooYoung(Rank),
    Unfinished,
    /// It has no owner and belongs to no group, so only `maxAge` removes it.
    Ungrouped,
    /// These three hold the position of an owner reference.
    OwnedByRun(u32),
    OwnerOfUnknownKind(u32),
    OwnerMissing(u32),
    OwnerUnsettled(Id),
    /// This object's override of the count is not a number.
    BadLimit(Id),

    OwnersGone(Absence),
    OwnerHasNamesake,
    /// These three hold the position of a claim.
    ManagerGone(u32),
    ManagerDoubtful(u32),
    /// Its manager lives, but has let go of it and may not delete it.
    Abandoned(u32),
    TooYoung,

    Expired(Time),
    NotExpired(Time),
    InheritedMark,
    BadMark,

    Unused,
    Mentioned,
    /// A controller or a tool keeps it for its own purposes.
    Controlled,
    /// It appeared after the search for mentions began.
    Unsearched,

    Unknown(Kind),
    Unproven(Kind),
    ExpressionFailed,
    /// It goes with this object.
    GoesWith(Id),
}

/// The ways in which an owner reference can dangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absence {
    Reference,
    CrossScope,
    RemovedKind,
}

impl From<Owners> for Absence {
    fn from(owners: Owners) -> Self {
        match owners {
            Owners::Reference => Self::Reference,
            Owners::CrossScope => Self::CrossScope,
            _ => Self::RemovedKind,
        }
    }
}

impl Cause {
    pub fn is_garbage(self) -> bool {
        use Cause::*;
        matches!(
            self,
            OverLimit(_)
                | PastMaxAge(_)
                | OwnersGone(_)
                | OwnerHasNamesake
                | ManagerGone(_)
                | ManagerDoubtful(_)
                | Abandoned(_)
                | Expired(_)
                | Unused
        )
    }

    /// Whether it rests on an absence that can be temporary, as in a restore that is half done.
    pub(super) fn may_pass(self) -> bool {
        use Cause::*;
        matches!(self, OwnersGone(Absence::CrossScope | Absence::RemovedKind) | ManagerGone(_) | Abandoned(_) | Unused)
    }

    pub fn rank(self) -> Option<Rank> {
        match self {
            Self::OverLimit(rank) | Self::PastMaxAge(rank) | Self::WithinLimit(rank) | Self::RunTooYoung(rank) => {
                Some(rank)
            }
            _ => None,
        }
    }

    /// The position of the claim that names the missing manager.
    pub fn claim(self) -> Option<usize> {
        match self {
            Self::ManagerGone(claim) | Self::ManagerDoubtful(claim) | Self::Abandoned(claim) => Some(claim as usize),
            _ => None,
        }
    }
}

/// A guard that applies to `object`, and so to whatever would take that object with it.
#[derive(Clone, Debug)]
pub struct Hold {
    pub guard: Guard,
    pub object: Id,
    /// Where the guard comes from, if not from the object itself.
    pub source: Option<Id>,
}

impl Hold {
    pub(super) fn on(object: Id, guard: Guard) -> Self {
        Self { guard, object, source: None }
    }

    pub(super) fn from(source: Id, object: Id, guard: Guard) -> Self {
        Self { guard, object, source: Some(source).filter(|source| *source != object) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    Keep,
    Paused,
    Unfinished,
    InUse,
    /// The status of its owner names it.
    Current,
    Pinned(&'static str),
    Terminating,
    OrphanFinalizer,
    /// This tool would put it back.
    Declared(&'static str),
    /// Its kind goes only if the rule names it.
    Precious(Kind),
    /// It is in this namespace, where the rule may not delete.
    Outside(ArcStr),
    Unknown(Kind),
    Marked(Mark),
    ForeignFinalizer,

    /// Its grace ends at this time.
    Waiting(Time),
    NotReviewed,
    Cycle,
    Backlog,
}

impl Guard {
    /// Of several guards, the one with the lowest number is the reason given.
    pub(super) fn precedence(&self) -> u8 {
        match self {
            Self::Keep => 0,
            Self::Paused => 1,
            Self::Unfinished
            | Self::InUse
            | Self::Current
            | Self::Pinned(_)
            | Self::Terminating
            | Self::OrphanFinalizer => 2,
            Self::Declared(_) | Self::Precious(_) | Self::Outside(_) => 3,
            Self::Unknown(_) => 4,
            Self::Marked(_) => 5,
            Self::ForeignFinalizer => 6,
            Self::Waiting(_) | Self::NotReviewed | Self::Cycle | Self::Backlog => 7,
        }
    }

    /// What it makes of a deletion.
    pub(super) fn verdict(&self) -> Verdict {
        if matches!(self, Self::Marked(_) | Self::ForeignFinalizer) { Verdict::Report } else { Verdict::Keep }
    }
}
