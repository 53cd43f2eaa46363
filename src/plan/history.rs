//! The `history` rule: keep the newest finished runs of each owner, once that owner is settled.

use std::cmp::Reverse;

use super::decision::{Cause, Decision, Rank};
use crate::{
    inventory::{Detail, Graph, Id, Link},
    kinds::{self, RunSource},
    model::{Limit, Progress, Reading, Record, Run, time::Time},
    policy::{History, Method},
};

#[derive(Clone, Copy)]
struct Entry {
    id: Id,
    /// Which of the record's selections it is.
    selection: u16,
}

/// The decisions, and for each group the runs that its count keeps.
pub fn judge(graph: &Graph, now: Time) -> (Vec<Decision>, Vec<Vec<Id>>) {
    let inventory = graph.inventory;
    let (mut decisions, mut finished, mut retained) = (Vec::new(), Vec::new(), Vec::new());
    for id in inventory.ids() {
        let record = &inventory[id];
        for (index, selection) in (0..).zip(&record.facts.selections) {
            let (Method::History(_), Some(run)) = (graph.policy.rule(selection.rule).method(), &record.facts.run)
            else {
                continue;
            };
            let cause = match selection.reading {
                Reading::Failed(_) => Cause::ExpressionFailed,
                _ if record.facts.flaw.is_some() => Cause::ExpressionFailed,
                _ if run.progress == Progress::Unfinished => Cause::Unfinished,
                _ => {
                    finished.push(Entry { id, selection: index });
                    continue;
                }
            };
            decisions.push(Decision::new(graph, id, selection.rule, cause));
        }
    }

    // Ids follow namespace and kind, and a group lies within one of each.
    let shelf = |entry: &Entry| (&inventory[entry.id].namespace, inventory[entry.id].kind.name());
    for shelf in finished.chunk_by_mut(|a, b| shelf(a) == shelf(b)) {
        let newest_first = |entry: &Entry| {
            let record = &inventory[entry.id];
            Reverse((run_of(record).revision, record.finished, record.created, entry.id))
        };
        shelf.sort_unstable_by(|a, b| compare_groups(graph, a, b).then_with(|| newest_first(a).cmp(&newest_first(b))));
        for group in shelf.chunk_by(|a, b| compare_groups(graph, a, b).is_eq()) {
            judge_group(graph, now, group, &mut decisions, &mut retained);
        }
    }
    (decisions, retained)
}

fn run_of(record: &Record) -> &Run {
    record.facts.run.as_ref().expect("only runs are ranked")
}

fn compare_groups(graph: &Graph, a: &Entry, b: &Entry) -> std::cmp::Ordering {
    let [(a_key, a_owners), (b_key, b_owners)] = [a, b].map(|entry| {
        let record = &graph.inventory[entry.id];
        let (run, selection) = (run_of(record), &record.facts.selections[usize::from(entry.selection)]);
        let split = if let Reading::Group(values) = &selection.reading { values.as_str() } else { "" };
        let series = if record.owners.is_empty() || run.revision.is_some() { run.series.as_str() } else { "" };
        ((selection.rule, record.kind, run.progress, series, split), record.owners.iter().map(|owner| &owner.uid))
    });
    a_owners.cmp(b_owners).then(a_key.cmp(&b_key))
}

fn judge_group(graph: &Graph, now: Time, group: &[Entry], decisions: &mut Vec<Decision>, retained: &mut Vec<Vec<Id>>) {
    let first = &graph.inventory[group[0].id];
    let selection = &first.facts.selections[usize::from(group[0].selection)];
    let Method::History(history) = graph.policy.rule(selection.rule).method() else { return };
    let ungrouped = first.owners.is_empty() && run_of(first).series.is_empty() && selection.reading == Reading::Nothing;
    let kept = count_to_keep(graph, first, history).map(|kept| if ungrouped { Rank::ALL } else { kept });
    let number = retained.len() as u32;
    if let Ok(kept) = kept
        && (1..group.len()).contains(&(kept as usize))
    {
        retained.push(group[..kept as usize].iter().map(|entry| entry.id).collect());
    }
    for (place, entry) in (1..).zip(group) {
        let finished = graph.inventory[entry.id].finished;
        let cause = kept.map(|kept| Rank { place, kept, group: number }).map(|rank| {
            let too_old = history.max_age.is_some_and(|age| age.after(finished) <= now);
            match (place > rank.kept, too_old) {
                (false, false) if ungrouped => Cause::Ungrouped,
                (false, false) => Cause::WithinLimit(rank),
                _ if history.min_age.after(finished) > now => Cause::RunTooYoung(rank),
                (true, _) => Cause::OverLimit(rank),
                (false, true) => Cause::PastMaxAge(rank),
            }
        });
        decisions.push(Decision::new(graph, entry.id, selection.rule, cause.unwrap_or_else(|cause| cause)));
    }
}

/// How many of this run's group stay, or why all of them do.
fn count_to_keep(graph: &Graph, run: &Record, history: &History) -> Result<u32, Cause> {
    let inventory = graph.inventory;
    graph.know(run.kind, &run.namespace, graph.telling_detail(run.kind)).map_err(|_| Cause::Unknown(run.kind))?;
    let result = usize::from(run_of(run).progress == Progress::Failed);
    let own_count = |id: Option<Id>| match id.and_then(|id| Some((id, inventory[id].facts.limits[result]?))) {
        Some((id, Limit::Unreadable)) => Err(Cause::BadLimit(id)),
        Some((_, Limit::Count(count))) => Ok(Some(count)),
        None => Ok(None),
    };
    let default = || {
        let _ = graph.know(crate::model::Kind::namespace(), &run.namespace, Detail::Metadata);
        let of_rule = [history.keep_successful, history.keep_failed][result];
        Ok(own_count(inventory.namespace(&run.namespace))?.or(of_rule).unwrap_or(Rank::ALL))
    };
    let mut kept = None;
    for position in 0..run.owners.len() as u32 {
        let owner = settled_owner(graph, run, position)?;
        kept = kept.max(Some(own_count(Some(owner))?.map_or_else(default, Ok)?));
    }
    kept.map_or_else(default, Ok)
}

fn settled_owner(graph: &Graph, run: &Record, position: u32) -> Result<Id, Cause> {
    let reference = &run.owners[position as usize];
    let known = graph.inventory.find(&reference.uid).map(|id| graph.inventory[id].kind);
    let kind = known.unwrap_or(reference.kind);
    let profile = kinds::profile(kind);
    let definition = graph.resource(kind).and_then(|resource| graph.policy.definition(resource));
    if profile.run == Some(RunSource::Status) || definition.is_some_and(|definition| definition.is_run()) {
        return Err(Cause::OwnedByRun(position));
    }
    if profile.settled.is_none() && definition.is_none() {
        return Err(Cause::OwnerOfUnknownKind(position));
    }
    graph.know(kind, &run.namespace, Detail::Whole).map_err(|_| Cause::Unknown(kind))?;
    match graph.link(run, reference) {
        Link::Alive(id) => match &graph.inventory[id].facts {
            facts
                if facts.terminating || facts.standing.as_ref().is_none_or(|standing| standing.unsettled.is_some()) =>
            {
                Err(Cause::OwnerUnsettled(id))
            }
            _ => Ok(id),
        },
        Link::Unknown(kind) => Err(Cause::Unknown(kind)),
        Link::Unproven(kind) => Err(Cause::Unproven(kind)),
        Link::Astray(_) | Link::Gone(_) | Link::Namesake(_) => Err(Cause::OwnerMissing(position)),
    }
}
