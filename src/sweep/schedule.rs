//! The sweep's loop: each step is released when what it waits for is gone, checked, deleted and waited for.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
    time::Duration,
};

use futures::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use tokio::time::{Instant, sleep};

use super::{
    Ledger, Outcome,
    archive::Archive,
    check::{Batch, Checked, Checker, Found},
    rehearsal::removal,
};
use crate::{
    cluster::{Api, Deletion, Removal},
    model::{Fault, Map, Record, Set, text},
    plan::{Plan, Seen, StepId, UnitId},
};

/// No DELETE, first or repeated, is sent on older evidence.
const EVIDENCE_LIFE: Duration = Duration::from_secs(30);
/// A DELETE is not begun on evidence that has less than this left.
const EVIDENCE_MARGIN: Duration = Duration::from_secs(2);
const FIRST_BATCH: usize = 1000;
const LARGEST_BATCH: usize = 16_000;
/// How often a step is judged afresh after a conflict, or after its evidence has grown old.
const TRIES: u8 = 5;

pub struct Settings<'s> {
    /// For one object to go.
    pub wait: Duration,
    pub archive: Option<Archive>,
    /// Called as each step ends.
    pub progress: &'s dyn Fn(),
}

enum Event {
    Checked(Box<Checked>),
    Answered(StepId, Deletion),
    Looked(Vec<(StepId, Found)>),
}

#[derive(Clone, Default)]
struct Unit {
    /// Until when its evidence may be acted on.
    valid_until: Option<Instant>,
    /// Its DELETEs have been tried as dry runs.
    tried: bool,
    /// The server has accepted a root's DELETE.
    begun: bool,
}

struct Sweep<'s> {
    api: &'s Api,
    plan: &'s Plan<'s>,
    checker: &'s Checker<'s>,
    settings: Settings<'s>,
    ledger: Ledger,
    events: FuturesUnordered<LocalBoxFuture<'s, Event>>,
    units: Vec<Unit>,
    /// The units that are given up, and why.
    doubts: Map<UnitId, String>,
    /// For each node of the order, how many others it still waits for.
    waiting_for: Vec<u32>,
    /// Released steps whose unit must be checked first.
    unchecked: BTreeMap<UnitId, Vec<StepId>>,
    ready: BinaryHeap<Reverse<(UnitId, StepId)>>,
    in_flight: Set<StepId>,
    /// Steps whose object is yet to vanish, and until when each is waited for.
    awaited: BTreeMap<StepId, Instant>,
    seen: Map<StepId, Seen>,
    tries: Map<StepId, u8>,
    problems: BTreeSet<String>,
    checking: bool,
    batch_size: usize,
    next_wide_look: Instant,
    looking: bool,
    look_pause: Duration,
}

pub async fn sweep(api: &Api, plan: &Plan<'_>, mut settings: Settings<'_>) -> Ledger {
    let checker = Checker::new(api, plan, settings.archive.take());
    let mut sweep = Sweep {
        api,
        plan,
        checker: &checker,
        settings,
        ledger: Ledger::new(plan),
        events: FuturesUnordered::new(),
        units: vec![Unit::default(); plan.units.count() as usize],
        doubts: Map::default(),
        waiting_for: plan.order.next.in_degrees(),
        unchecked: BTreeMap::new(),
        ready: BinaryHeap::new(),
        in_flight: Set::default(),
        awaited: BTreeMap::new(),
        seen: Map::default(),
        tries: Map::default(),
        problems: BTreeSet::new(),
        checking: false,
        batch_size: FIRST_BATCH,
        next_wide_look: Instant::now(),
        looking: false,
        look_pause: Duration::ZERO,
    };
    let first: Vec<_> = (0..plan.order.next.nodes()).filter(|node| sweep.waiting_for[*node as usize] == 0).collect();
    first.into_iter().for_each(|step| sweep.route(step));
    loop {
        if !api.is_halted() {
            sweep.start_deletions();
            sweep.start_check();
            sweep.start_look();
        }
        match sweep.events.next().await {
            Some(Event::Checked(checked)) => sweep.on_checked(*checked),
            Some(Event::Answered(step, deletion)) => sweep.on_answer(step, deletion),
            Some(Event::Looked(found)) => sweep.on_look(found),
            None => return sweep.conclude().await,
        }
    }
}

impl<'s> Sweep<'s> {
    fn record(&self, step: StepId) -> &'s Record {
        &self.plan.graph.inventory[self.plan.units[step].id]
    }

    fn is_pending(&self, step: StepId) -> bool {
        self.ledger.outcome(step).is_none() && !self.in_flight.contains(&step)
    }

    fn valid_until(&self, unit: UnitId) -> Option<Instant> {
        self.units[unit as usize].valid_until.filter(|until| Instant::now() + EVIDENCE_MARGIN < *until)
    }

    /// Sends a released step on its way.
    fn route(&mut self, step: StepId) {
        let unit = self.plan.units[step].unit;
        if self.doubts.contains_key(&unit) {
            return;
        }
        if self.plan.units[step].left_to_manager {
            self.ledger.set(step, Outcome::Skipped, Some("its manager left it in place".into()));
            self.await_gone(step, Duration::ZERO);
        } else if self.valid_until(unit).is_some() {
            self.ready.push(Reverse((unit, step)));
        } else {
            self.unchecked.entry(unit).or_default().push(step);
        }
    }

    /// Lets go those that waited for `step` and that `chosen` picks. After a real wait they are checked afresh.
    fn release(&mut self, step: StepId, waited: bool, chosen: impl Fn(u32) -> bool) {
        let order = &self.plan.order;
        let mut pending: Vec<u32> = order.next.of(step).iter().copied().filter(|node| chosen(*node)).collect();
        while let Some(node) = pending.pop() {
            self.waiting_for[node as usize] -= 1;
            match self.plan.units.steps.get(node as usize) {
                _ if self.waiting_for[node as usize] > 0 => {}
                None => pending.extend(order.next.of(node)),
                Some(next) => {
                    self.units[next.unit as usize].valid_until.take_if(|_| waited);
                    self.route(node);
                }
            }
        }
    }

    fn start_deletions(&mut self) {
        while self.in_flight.len() < self.api.limits.concurrency
            && let Some(Reverse((unit, step))) = self.ready.pop()
        {
            let not_after = self.valid_until(unit).filter(|_| !self.doubts.contains_key(&unit));
            let mut removal = Removal { not_after, ..removal(self.plan, step) };
            match self.seen.get(&step) {
                _ if not_after.is_none() => self.route(step),
                Some(Seen::Gone) => self.on_gone(step, false),
                Some(Seen::Terminating) => self.on_terminating(step, &[]),
                seen => {
                    if let Some(Seen::Present(version)) = seen {
                        removal.resource_version = version.clone();
                    }
                    let api = self.api;
                    self.in_flight.insert(step);
                    self.events.push(async move { Event::Answered(step, api.delete(&removal).await) }.boxed_local());
                }
            }
        }
    }

    /// One check at a time, begun just early enough for the deletions not to run dry.
    fn start_check(&mut self) {
        if self.checking || self.unchecked.is_empty() || self.ready.len() > 4 * self.api.limits.concurrency {
            return;
        }
        let plan_units = &self.plan.units;
        let mut batch = Batch { units: Vec::new(), steps: Vec::new(), trials: Vec::new(), everything: None };
        for unit in self.unchecked.keys() {
            if batch.steps.len() >= self.batch_size {
                break;
            }
            let members = plan_units.members(*unit);
            batch.units.push(*unit);
            batch.steps.extend(members.iter().filter(|step| self.is_pending(**step)));
            // Emptying a Namespace whose own DELETE is then refused would be the worst outcome.
            if !self.units[*unit as usize].tried && members.iter().any(|step| plan_units[*step].early) {
                let mut kinds = Set::default();
                let stands_for_more = |step: &&StepId| {
                    let planned = &plan_units[**step];
                    planned.is_root()
                        || planned.early
                            && self.plan.order.trigger(**step).is_none()
                            && kinds.insert(self.record(**step).kind)
                };
                batch.trials.extend(members.iter().filter(stands_for_more));
            }
        }
        if Instant::now() >= self.next_wide_look {
            batch.everything =
                Some((0..plan_units.steps.len() as StepId).filter(|step| self.is_pending(*step)).collect());
        }
        self.checking = true;
        self.events.push(self.checker.check(batch).map(|checked| Event::Checked(Box::new(checked))).boxed_local());
    }

    fn on_checked(&mut self, checked: Checked) {
        self.checking = false;
        // Reads that the end of the run cut off say nothing about these units.
        if self.api.is_halted() {
            return;
        }
        let took = checked.read_at.elapsed();
        // A slow check is spread over more objects, unless it uses up much of the evidence's life.
        if took > EVIDENCE_LIFE / 3 {
            self.batch_size = (self.batch_size / 4).max(1);
        } else if took > Duration::from_millis(500) && took < EVIDENCE_LIFE / 10 {
            self.batch_size = (self.batch_size * 2).min(LARGEST_BATCH);
        }
        if let Some(cost) = checked.wide_look {
            self.next_wide_look = Instant::now() + (cost * 10).max(Duration::from_secs(10));
        }
        self.problems.extend(checked.problems);
        self.seen.extend(checked.seen);
        for (unit, why) in checked.doubts {
            self.doubts.entry(unit).or_insert(why);
        }
        for (step, why) in checked.failures {
            self.give_up(step, Outcome::Failed, why);
        }
        let alone = checked.units.len() == 1;
        for unit in checked.units {
            let state = &mut self.units[unit as usize];
            (state.valid_until, state.tried) = (Some(checked.read_at + EVIDENCE_LIFE), true);
            if alone && self.valid_until(unit).is_none() {
                let why = format!("reading its evidence again takes over {EVIDENCE_LIFE:?}; raise --qps, if it is set");
                self.problems.insert(format!("an object cannot be deleted: {why}"));
                self.doubts.insert(unit, why);
            }
            self.unchecked.remove(&unit).into_iter().flatten().for_each(|step| self.route(step));
        }
    }

    /// Ends a step, and with it its unit.
    fn give_up(&mut self, step: StepId, outcome: Outcome, why: String) {
        let stays = format!("{} stays", self.record(step).title());
        self.doubts.entry(self.plan.units[step].unit).or_insert(stays);
        self.end(step, outcome, why);
    }

    fn end(&mut self, step: StepId, outcome: Outcome, why: String) {
        self.ledger.set(step, outcome, Some(why));
        (self.settings.progress)();
    }

    fn on_answer(&mut self, step: StepId, deletion: Deletion) {
        self.in_flight.remove(&step);
        let planned = &self.plan.units[step];
        match deletion {
            Deletion::Gone => self.on_gone(step, false),
            Deletion::Terminating(finalizers) => self.on_terminating(step, &finalizers),
            Deletion::Absent if planned.is_root() => {
                self.give_up(step, Outcome::Skipped, "something else deleted it first".into())
            }
            Deletion::Absent => self.on_gone(step, false),
            Deletion::Changed if planned.is_root() => {
                self.give_up(step, Outcome::Skipped, "it changed after it was judged".into())
            }
            Deletion::Changed => self.try_again(step, Outcome::Skipped, "it keeps changing".into()),
            Deletion::Failed(failure) => match failure.fault {
                Fault::OutOfTime if self.api.is_halted() => {}
                Fault::OutOfTime | Fault::Throttled => self.try_again(step, Outcome::Failed, failure.message),
                Fault::Forbidden if !planned.is_root() && !planned.early => {
                    self.end(
                        step,
                        Outcome::Skipped,
                        "deleting it is forbidden, so it is left to the cluster's own collector".into(),
                    );
                    if self.plan.order.next.of(step).iter().any(|node| self.plan.order.trigger(*node) != Some(step)) {
                        self.await_gone(step, self.settings.wait);
                    }
                }
                _ if planned.is_root() || planned.early => self.give_up(step, Outcome::Failed, failure.message),
                _ => self.end(step, Outcome::Failed, failure.message),
            },
        }
    }

    fn try_again(&mut self, step: StepId, outcome: Outcome, why: String) {
        let tries = self.tries.entry(step).or_default();
        *tries += 1;
        if *tries >= TRIES {
            return self.give_up(step, outcome, why);
        }
        self.units[self.plan.units[step].unit as usize].valid_until = None;
        self.route(step);
    }

    /// Notes, once, that an object is on its way out.
    fn on_accepted(&mut self, step: StepId, outcome: Outcome) {
        let (planned, record) = (&self.plan.units[step], self.record(step));
        self.units[planned.unit as usize].begun |= planned.is_root();
        let decision = self.plan.decision(planned.id).expect("every step has a decision");
        tracing::info!(
            target: "audit",
            kind = %text::printable(&record.kind.to_string()),
            namespace = %text::printable(&record.namespace),
            name = %text::printable(record.name()),
            uid = %text::printable(&record.uid.to_string()),
            rule = %self.plan.graph.policy.rule(decision.rule).name,
            verdict = %decision.verdict.name(),
            reason = %decision.reason(),
            "{}", outcome.name(),
        );
    }

    fn on_terminating(&mut self, step: StepId, finalizers: &[String]) {
        let is_news = self.ledger.outcome(step) != Some(Outcome::Terminating);
        self.ledger.set_terminating(step, finalizers);
        if is_news {
            self.on_accepted(step, Outcome::Terminating);
            self.await_gone(step, self.settings.wait);
            // It vanishes only after its dependents.
            if Removal::is_foreground(self.record(step)) {
                let order = &self.plan.order;
                self.release(step, false, |node| order.trigger(node) == Some(step));
            }
        }
    }

    fn on_gone(&mut self, step: StepId, waited: bool) {
        let was_terminating = self.ledger.outcome(step) == Some(Outcome::Terminating);
        if !was_terminating {
            self.on_accepted(step, Outcome::Deleted);
        }
        self.awaited.remove(&step);
        self.ledger.set(step, Outcome::Deleted, None);
        (self.settings.progress)();
        let (order, released) = (&self.plan.order, was_terminating && Removal::is_foreground(self.record(step)));
        self.release(step, waited, |node| !released || order.trigger(node) != Some(step));
    }

    fn await_gone(&mut self, step: StepId, wait: Duration) {
        self.awaited.insert(step, Instant::now() + wait);
        self.look_pause = Duration::from_millis(50);
    }

    fn start_look(&mut self) {
        if self.looking || self.awaited.is_empty() {
            return;
        }
        let (api, checker, steps) = (self.api, self.checker, self.awaited.keys().copied().collect::<Vec<_>>());
        let pause = self.look_pause + Duration::from_millis(steps.len().min(1000) as u64);
        (self.looking, self.look_pause) = (true, (self.look_pause * 3 / 2).min(Duration::from_secs(1)));
        let look = async move {
            tokio::select! { () = sleep(pause) => {}, _ = api.halted() => {} }
            Event::Looked(checker.look(steps).await)
        };
        self.events.push(look.boxed_local());
    }

    fn on_look(&mut self, found: Vec<(StepId, Found)>) {
        self.looking = false;
        for (step, found) in found {
            match found {
                Found::Gone => self.on_gone(step, true),
                Found::Terminating(finalizers) => self.on_terminating(step, &finalizers),
                Found::Untouched | Found::Unknown => {}
            }
            if self.awaited.get(&step).is_some_and(|until| *until <= Instant::now()) {
                self.awaited.remove(&step);
            }
        }
    }

    /// Gives an outcome to each step that has none.
    async fn conclude(mut self) -> Ledger {
        let (units, order) = (&self.plan.units, &self.plan.order);
        let all = || 0..units.steps.len() as StepId;
        let was_halted = self.api.is_halted();
        self.api.close();

        // The cluster's own collector may have taken what gleaner did not.
        let left = |step: &StepId| {
            let ended = matches!(self.ledger.outcome(*step), Some(Outcome::Deleted))
                || self.ledger.outcome(*step) == Some(Outcome::Terminating) && !was_halted;
            self.units[units[*step].unit as usize].begun
                && !ended
                && (!units[*step].is_root() || self.awaited.contains_key(step))
        };
        for (step, found) in self.checker.look(all().filter(left).collect()).await {
            let is_news = self.ledger.outcome(step) != Some(Outcome::Terminating);
            match found {
                Found::Gone => self.ledger.set(step, Outcome::Deleted, None),
                Found::Terminating(finalizers) => self.ledger.set_terminating(step, &finalizers),
                Found::Untouched | Found::Unknown => continue,
            }
            self.ledger
                .outcome(step)
                .filter(|_| is_news)
                .into_iter()
                .for_each(|outcome| self.on_accepted(step, outcome));
        }

        let mut stuck: Vec<(u32, StepId)> = Vec::new();
        for step in all() {
            if let (None, Some(why)) = (self.ledger.outcome(step), self.doubts.get(&units[step].unit)) {
                self.ledger.set(step, Outcome::Skipped, Some(why.clone()));
            }
            stuck
                .extend(self.ledger.outcome(step).filter(|outcome| *outcome != Outcome::Deleted).map(|_| (step, step)));
        }
        let mut passed = Set::default();
        while let Some((node, blocker)) = stuck.pop() {
            for next in order.next.of(node).iter().filter(|next| passed.insert(**next)) {
                if all().contains(next) && self.ledger.outcome(*next).is_none() {
                    let why = self.ledger.detail(blocker).unwrap_or_default();
                    self.ledger.set(
                        *next,
                        Outcome::Skipped,
                        Some(format!("it waits for {}: {why}", self.record(blocker).title())),
                    );
                }
                stuck.push((*next, blocker));
            }
        }
        for step in all() {
            if self.ledger.outcome(step).is_none() {
                self.ledger.set_unreached(step);
            }
        }
        self.ledger.problems.extend(self.problems);
        self.ledger.sum_up_failures(self.plan);
        self.ledger
    }
}
