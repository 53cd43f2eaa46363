//! A decision in words: a stable code for programs, and a sentence for people.

use super::{
    Plan,
    decision::{Absence, Cause, Decision, Guard, Hold, Rank, Verdict},
};
use crate::{
    inventory::Link,
    kinds,
    model::{KEEP, Kind, Progress, Reading, Record, text, time},
    policy::Method,
};

impl Decision {
    pub fn reason(&self) -> &'static str {
        match self.guard() {
            Some(Guard::Keep) => "keep-mark",
            Some(Guard::Paused) => "paused",
            Some(Guard::Unfinished) => "unfinished",
            Some(Guard::InUse) => "in-use",
            Some(Guard::Current) => "current",
            Some(Guard::Pinned(_)) => "pinned",
            Some(Guard::Terminating) => "terminating",
            Some(Guard::OrphanFinalizer) => "orphan-finalizer",
            Some(Guard::Declared(_)) => "declared",
            Some(Guard::Precious(_)) => "protected-kind",
            Some(Guard::Outside(_)) => "out-of-scope",
            Some(Guard::Unknown(_)) => "unknown",
            Some(Guard::Marked(_)) => "stranded",
            Some(Guard::ForeignFinalizer) => "finalizer",
            Some(Guard::Waiting(_)) => "waiting",
            Some(Guard::NotReviewed) => "not-reviewed",
            Some(Guard::Cycle) => "cycle",
            Some(Guard::Backlog) => "backlog",
            None => self.cause.code(),
        }
    }
}

impl Cause {
    fn code(self) -> &'static str {
        match self {
            Self::OverLimit(_) => "over-limit",
            Self::PastMaxAge(_) => "max-age",
            Self::WithinLimit(_) => "within-limit",
            Self::RunTooYoung(_) | Self::TooYoung => "too-young",
            Self::Unfinished => "unfinished",
            Self::Ungrouped => "ungrouped",
            Self::OwnedByRun(_) => "owned-by-run",
            Self::OwnerOfUnknownKind(_) | Self::OwnerMissing(_) | Self::OwnerUnsettled(_) => "owner-unsettled",
            Self::BadLimit(_) | Self::BadMark => "unreadable-mark",
            Self::OwnersGone(Absence::Reference) => "owner-gone",
            Self::OwnersGone(Absence::CrossScope) => "cross-scope",
            Self::OwnersGone(Absence::RemovedKind) => "removed-kind",
            Self::OwnerHasNamesake | Self::ManagerDoubtful(_) => "namesake",
            Self::ManagerGone(_) => "manager-gone",
            Self::Abandoned(_) => "abandoned",
            Self::Expired(_) => "expired",
            Self::NotExpired(_) => "not-expired",
            Self::InheritedMark => "inherited-mark",
            Self::Unused => "unused",
            Self::Mentioned | Self::Controlled => "in-use",
            Self::Unknown(_) | Self::Unproven(_) | Self::Unsearched => "unknown",
            Self::ExpressionFailed => "expression-failed",
            Self::GoesWith(_) => "cascade",
        }
    }
}

impl Plan<'_> {
    pub fn message(&self, decision: &Decision) -> String {
        let finding = self.finding(decision);
        match &decision.hold {
            Some(hold) => format!("{finding}, but {}", self.objection(decision, hold)),
            None => finding,
        }
    }

    /// What a run is ranked within.
    pub fn group(&self, decision: &Decision) -> Option<String> {
        let record = &self.graph.inventory[decision.id];
        decision.cause.rank()?;
        let mut parts: Vec<String> = match record.facts.run.as_ref().filter(|run| !run.series.is_empty()) {
            Some(run) if record.owners.is_empty() => vec![run.series.to_string()],
            _ => record.owners.iter().map(ToString::to_string).collect(),
        };
        if let (Some(Reading::Group(_)), Method::History(history)) =
            (self.reading(decision), self.graph.policy.rule(decision.rule).method())
        {
            parts.push(format!("its {}", history.group_by.join(" and ")));
        }
        Some(parts.join(", ")).filter(|group| !group.is_empty())
    }

    fn reading(&self, decision: &Decision) -> Option<&Reading> {
        let selections = &self.graph.inventory[decision.id].facts.selections;
        selections.iter().find(|selection| selection.rule == decision.rule).map(|selection| &selection.reading)
    }

    fn finding(&self, decision: &Decision) -> String {
        let inventory = self.graph.inventory;
        let (record, rule) = (&inventory[decision.id], self.graph.policy.rule(decision.rule));
        let owner = |position: u32| &record.owners[position as usize];
        let manager = |position: u32| &record.facts.claims[position as usize].manager;
        let owners = || text::few(record.owners.iter(), 3);
        let ago = |then: time::Time| time::age(self.now.saturating_sub(then));
        let result = match record.facts.run.as_ref().map(|run| run.progress) {
            Some(Progress::Failed) => "failed",
            _ => "successful",
        };
        let ranked = |rank: Rank| {
            let group = self.group(decision).map(|group| format!(" of {group}")).unwrap_or_default();
            format!("{result}, number {}{group}", rank.place)
        };
        match decision.cause {
            Cause::OverLimit(rank) if rank.kept == 0 && !record.owners.is_empty() => {
                format!("{result}{}", self.settled(record))
            }
            Cause::OverLimit(rank) if rank.kept == 0 => format!("{}; none are kept", ranked(rank)),
            Cause::OverLimit(rank) => {
                format!("{}, past the newest {}{}", ranked(rank), rank.kept, self.settled(record))
            }
            Cause::PastMaxAge(_) => {
                format!("{result} {} ago, past maxAge{}", ago(record.finished), self.settled(record))
            }
            Cause::WithinLimit(rank) if rank.kept == Rank::ALL => format!("{result}, and no count limits those"),
            Cause::WithinLimit(rank) => format!("{}, within the newest {}", ranked(rank), rank.kept),
            Cause::RunTooYoung(_) | Cause::TooYoung if record.finished == time::Time::MAX => {
                "its age is not known".into()
            }
            Cause::RunTooYoung(_) => format!("{result} only {} ago, under minAge", ago(record.finished)),
            Cause::Unfinished => record.facts.pinned.unwrap_or("it has not finished").into(),
            Cause::Ungrouped => "it has no owner and no group, so only maxAge removes it".into(),
            Cause::OwnedByRun(position) => format!("it goes only with {}", owner(position)),
            Cause::OwnerOfUnknownKind(position) => {
                format!("gleaner cannot tell whether {} is settled; see `definitions`", owner(position))
            }
            Cause::OwnerMissing(position) => format!("its owner {} is not there to be settled", owner(position)),
            Cause::OwnerUnsettled(id) => {
                let facts = &inventory[id].facts;
                let why = facts
                    .standing
                    .as_ref()
                    .and_then(|standing| standing.unsettled)
                    .unwrap_or("is not known to be settled");
                format!("{} {}", inventory[id], if facts.terminating { "is terminating" } else { why })
            }
            Cause::BadLimit(id) => format!("the count of runs to keep on {} is not a whole number", inventory[id]),
            Cause::OwnersGone(Absence::Reference) if record.owners.len() > 1 => {
                format!("its owners {} are gone", owners())
            }
            Cause::OwnersGone(Absence::Reference) => format!("its owner {} is gone", owners()),
            Cause::OwnersGone(Absence::CrossScope) => format!("no namespace holds its owner {}", owners()),
            Cause::OwnersGone(Absence::RemovedKind) => {
                format!("the kind of its owner {} is no longer served", owners())
            }
            Cause::OwnerHasNamesake => {
                let named =
                    record.owners.iter().filter(|owner| matches!(self.graph.link(record, owner), Link::Namesake(_)));
                format!("its owner {} is gone, but another of that name lives", text::few(named, 3))
            }
            Cause::ManagerGone(position) => format!("its manager {} is gone", manager(position)),
            Cause::ManagerDoubtful(position) => {
                format!("its manager {} is not there, but may live elsewhere", manager(position))
            }
            Cause::Abandoned(position) => format!("{} no longer declares it", manager(position)),
            Cause::TooYoung => format!("created only {} ago, under minAge", ago(record.created)),
            Cause::Expired(at) => format!("expired {} ago", ago(at)),
            Cause::NotExpired(time::Time::MAX) => "it never expires".into(),
            Cause::NotExpired(at) => format!("it expires at {}", time::format(at)),
            Cause::InheritedMark => "its TTL mark was inherited from its controller".into(),
            Cause::BadMark | Cause::ExpressionFailed => match self.reading(decision) {
                Some(Reading::BadMark(key, why)) => format!("{key} {why}"),
                Some(Reading::Failed(why)) => format!("`where` failed: {why}"),
                _ => format!("the definition of its kind failed: {}", record.facts.flaw.as_deref().unwrap_or_default()),
            },
            Cause::Unused => "nothing mentions its name".into(),
            Cause::Mentioned => format!("{} mentions it", inventory.mentions.of(record, rule).unwrap_or_default()),
            Cause::Controlled => match record.controller() {
                Some(controller) => format!("{controller} controls it"),
                None => "it is a record of a run, which only `history` removes".into(),
            },
            Cause::Unsearched => "it appeared during the scan".into(),
            Cause::Unknown(kind) => format!("unknown: {}", self.unread(kind)),
            Cause::Unproven(kind) if inventory.is_snapshot => {
                format!("unknown: the input does not show that its {} is gone", kind.name())
            }
            Cause::Unproven(kind) if record.owners.is_empty() => {
                format!("unknown: {kind} is not served here, so its manager may be on another cluster")
            }
            Cause::Unproven(kind) => format!("unknown: its {} may be in an API that cannot be read", kind.name()),
            Cause::GoesWith(id) => format!("goes with {}", self.relative(record, id)),
        }
    }

    fn settled(&self, run: &Record) -> String {
        let settled = |owner: &crate::model::Owner| {
            format!(", and {owner} {}", kinds::profile(owner.kind).settled.unwrap_or("is settled"))
        };
        run.owners.iter().map(settled).collect()
    }

    fn unread(&self, kind: Kind) -> String {
        match self.graph.resource(kind) {
            Some(resource) => format!("{} cannot be read", resource.title()),
            None if self.graph.inventory.catalog.stale_groups.contains(kind.group()) => {
                format!("the API group {} is down", kind.group())
            }
            None => format!("{kind} is not served, so its objects cannot be seen"),
        }
    }

    /// Another object, with its namespace only where that differs.
    fn relative(&self, to: &Record, id: crate::inventory::Id) -> String {
        let other = &self.graph.inventory[id];
        if other.namespace == to.namespace { other.to_string() } else { other.title() }
    }

    fn objection(&self, decision: &Decision, hold: &Hold) -> String {
        let inventory = self.graph.inventory;
        let (record, guarded) = (&inventory[decision.id], &inventory[hold.object]);
        let source = hold.source.map(|id| self.relative(record, id));
        let lift = |tool: &str| {
            if decision.verdict == Verdict::Report {
                format!(" (`despite: [{tool}]` lifts this)")
            } else {
                String::new()
            }
        };
        let predicate = match (&hold.guard, source) {
            (Guard::Keep, None) => format!("is marked {KEEP}"),
            (Guard::Keep, Some(source)) => format!("is under {source}, which is marked {KEEP}"),
            (Guard::Paused, None) => "is paused or being moved".into(),
            (Guard::Paused, Some(source)) => format!("belongs to {source}, which is paused or being moved"),
            (Guard::Unfinished, None) => "has not finished".into(),
            (Guard::Unfinished, Some(source)) => format!("is under {source}, which has not finished"),
            (Guard::InUse, source) => format!("is used by {}", source.unwrap_or_default()),
            (Guard::Current, source) => format!("is still named in the status of {}", source.unwrap_or_default()),
            (Guard::Pinned(why), _) => return (*why).into(),
            (Guard::Terminating, Some(source)) => format!("also belongs to {source}, which is terminating"),
            (Guard::Terminating, None) if guarded.facts.finalizers.is_empty() => "is already terminating".into(),
            (Guard::Terminating, None) => {
                format!("is already terminating, held by {}", text::few(&guarded.facts.finalizers, 5))
            }
            (Guard::OrphanFinalizer, _) => "carries the orphan finalizer".into(),
            (Guard::Declared(_), Some(source)) => format!("is still declared by {source}, and would come back"),
            (Guard::Declared(tool), None) => format!("may be declared by {tool} from another cluster"),
            (Guard::Precious(kind), _) => format!("goes only if the rule's `kinds` names {kind}"),
            (Guard::Outside(_), _) => "is outside the namespaces that the rule may delete in".into(),
            (Guard::Unknown(kind), _) => format!("cannot be checked: {}", self.unread(*kind)),
            (Guard::Marked(mark), _) => format!("is stranded by the mark {}{}", mark.text, lift(mark.tool)),
            (Guard::ForeignFinalizer, _) => {
                let foreign = guarded.facts.finalizers.iter().filter(|name| !kinds::is_own_finalizer(name));
                format!("has the finalizer {}, so only a rule with `kinds` deletes it", text::few(foreign, 3))
            }
            (Guard::Waiting(until), _) => format!("waits out its grace until {}", time::format(*until)),
            (Guard::NotReviewed, _) => "is not in the reviewed plan".into(),
            (Guard::Cycle, _) => "is in a dependency cycle".into(),
            (Guard::Backlog, _) => "is past --limit, and left for a later run".into(),
        };
        match hold.object == decision.id {
            true => format!("it {predicate}"),
            false => format!("it would take {}, which {predicate}", self.relative(record, hold.object)),
        }
    }
}
