//! The live reads of a sweep: the check before a batch, and the look at what is terminating.

use std::{cell::RefCell, collections::BTreeSet, time::Duration};

use tokio::time::Instant;

use super::{archive::Archive, rehearsal};
use crate::{
    cluster::{self, Api, Reader},
    inventory::{Detail, Intake, Read},
    model::{Failure, Fault, Map, Object, Resource, Set, Uid},
    plan::{Intruders, Plan, Recheck, Seen, StepId, UnitId},
};

pub struct Checker<'c> {
    api: &'c Api,
    plan: &'c Plan<'c>,
    reader: Reader<'c>,
    intake: Intake<'c>,
    archive: Option<RefCell<Archive>>,
}

/// The units to check.
pub struct Batch {
    pub units: Vec<UnitId>,
    /// Their steps that have yet to happen.
    pub steps: Vec<StepId>,
    /// Steps whose DELETE must be seen to be allowed before anything of their unit goes.
    pub trials: Vec<StepId>,
    /// Every step that has yet to happen, when it is time to look through all kinds for intruders.
    pub everything: Option<Vec<StepId>>,
}

pub struct Checked {
    pub units: Vec<UnitId>,
    /// The evidence is no older than this.
    pub read_at: Instant,
    /// How long the look through all kinds took, if there was one.
    pub wide_look: Option<Duration>,
    /// The units that must not go, and why.
    pub doubts: Map<UnitId, String>,
    pub seen: Map<StepId, Seen>,
    /// Steps that cannot be carried out, and why.
    pub failures: Vec<(StepId, String)>,
    pub problems: BTreeSet<String>,
}

/// How an object that is being waited for was found.
pub enum Found {
    Gone,
    Terminating(Vec<String>),
    Untouched,
    Unknown,
}

impl<'c> Checker<'c> {
    pub fn new(api: &'c Api, plan: &'c Plan<'c>, archive: Option<Archive>) -> Self {
        let (reader, intake) = (Reader::new(api, plan.graph.inventory), Intake::new(plan.graph.policy, plan.now));
        Self { api, plan, reader, intake, archive: archive.map(RefCell::new) }
    }

    pub async fn check(&self, batch: Batch) -> Checked {
        let started = Instant::now();
        let mut problems = BTreeSet::new();
        let mut doubts = match &batch.everything {
            Some(steps) => self.look_for_intruders(steps, &mut problems).await,
            None => Map::default(),
        };
        let (read_at, wide_look) = (Instant::now(), batch.everything.map(|_| started.elapsed()));
        let mut recheck = Recheck::new(self.plan, &batch.steps, self.archive.is_some());
        if recheck.needs_discovery() {
            recheck.observe_catalog(self.api.discover().await.as_ref().map(|(catalog, _)| catalog));
        }
        let reads = recheck.reads();
        let observe = |object: &Object, resource: &Resource| {
            if let (Some(step), Some(archive)) = (recheck.observe(&self.intake, object, resource), &self.archive) {
                archive.borrow_mut().add(self.plan, step, object, &self.intake.bare_record(object, resource).facts);
            }
        };
        for (read, failure) in self.reader.visit(reads, observe).await {
            recheck.fail(&read, &failure);
            problems.extend(self.problem(&read, &failure));
        }
        let (more_doubts, seen) = recheck.finish();
        doubts.extend(more_doubts);

        let stands = |step: &StepId| !doubts.contains_key(&self.plan.units[*step].unit);
        let refusals = rehearsal::refusals(self.api, self.plan, batch.trials.into_iter().filter(stands)).await;
        let mut failures: Vec<_> = refusals.into_iter().map(|(step, failure)| (step, failure.message)).collect();
        if let Some(archive) = &self.archive {
            let mut archive = archive.borrow_mut();
            let error = archive.commit().err().map(|error| format!("cannot write the archive: {error}"));
            let unsaved = |step: &StepId| matches!(seen.get(step), Some(Seen::Present(version)) if !archive.holds(*step, version));
            let why = error.unwrap_or("it could not be archived".into());
            failures.extend(batch.steps.into_iter().filter(stands).filter(unsaved).map(|step| (step, why.clone())));
        }
        Checked { units: batch.units, read_at, wide_look, doubts, seen, failures, problems }
    }

    fn problem(&self, read: &Read, failure: &Failure) -> Option<String> {
        let resource = self.plan.graph.resource(read.kind).filter(|_| failure.fault != Fault::OutOfTime)?;
        Some(format!("cannot read {} again, so what rests on them stays: {failure}", resource.title()))
    }

    /// A kind that fails here is unchecked, as it would be in the scan. Where a verdict rests on it, the check of the
    /// batch reads it again.
    async fn look_for_intruders(&self, steps: &[StepId], problems: &mut BTreeSet<String>) -> Map<UnitId, String> {
        let mut intruders = Intruders::new(self.plan, steps.iter().copied());
        let reads = intruders.wide_reads();
        let failed = self
            .reader
            .visit(reads, |object, resource| intruders.observe(object, &self.intake.bare_record(object, resource)))
            .await;
        // A kind that has been removed since holds nothing.
        let failed =
            failed.iter().filter(|(_, failure)| !failure.fault.is_routine() && failure.fault != Fault::NoSuchPath);
        problems.extend(failed.filter_map(|(read, failure)| self.problem(read, failure)));
        intruders.into_doubts()
    }

    pub async fn look(&self, steps: Vec<StepId>) -> Vec<(StepId, Found)> {
        let inventory = self.plan.graph.inventory;
        let read_of = |step: &StepId| Read::of(&inventory[self.plan.units[*step].id], Detail::Metadata);
        let mut found: Map<StepId, Found> = steps.iter().map(|step| (*step, Found::Gone)).collect();
        let failed = self.reader.visit(steps.iter().map(read_of).collect(), |object, _| {
            let step = inventory.find(&Uid::new(&object.metadata.uid)).and_then(|id| self.plan.units.step_of(id));
            if let Some(found) = step.and_then(|step| found.get_mut(&step)) {
                *found = object
                    .metadata
                    .deleted
                    .map_or(Found::Untouched, |_| Found::Terminating(cluster::finalizers(object)));
            }
        });
        let failed: Set<Read> = failed.await.into_iter().map(|(read, _)| read).collect();
        let settle = |step: StepId| {
            (step, found.remove(&step).filter(|_| !failed.contains(&read_of(&step))).unwrap_or(Found::Unknown))
        };
        steps.into_iter().map(settle).collect()
    }
}
