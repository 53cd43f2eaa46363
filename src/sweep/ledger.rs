//! What became of each step.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    model::{Map, text},
    plan::{Plan, StepId},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Deleted,
    Terminating,
    Skipped,
    Failed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        ["deleted", "terminating", "skipped", "failed"][self as usize]
    }
}

pub struct Ledger {
    outcomes: Vec<Option<Outcome>>,
    details: Map<StepId, String>,
    /// The run ended before their turn.
    unreached: Vec<bool>,
    pub problems: Vec<String>,
}

impl Ledger {
    pub fn new(plan: &Plan) -> Self {
        let steps = plan.units.steps.len();
        Self {
            outcomes: vec![None; steps],
            details: Map::default(),
            unreached: vec![false; steps],
            problems: Vec::new(),
        }
    }

    pub fn outcome(&self, step: StepId) -> Option<Outcome> {
        self.outcomes[step as usize]
    }

    pub fn detail(&self, step: StepId) -> Option<&str> {
        let unreached = self.is_backlog(step).then_some("the run ended before its turn");
        self.details.get(&step).map(String::as_str).or(unreached)
    }

    pub fn is_backlog(&self, step: StepId) -> bool {
        self.unreached[step as usize]
    }

    pub(super) fn set(&mut self, step: StepId, outcome: Outcome, detail: Option<String>) {
        (self.outcomes[step as usize], self.unreached[step as usize]) = (Some(outcome), false);
        match detail {
            Some(detail) => self.details.insert(step, detail),
            None => self.details.remove(&step),
        };
    }

    pub(super) fn set_terminating(&mut self, step: StepId, finalizers: &[String]) {
        let holder = match finalizers {
            [] => "its DELETE was accepted, but it has not gone yet".into(),
            _ => format!("held by the finalizer {}", text::few(finalizers, 5)),
        };
        self.set(step, Outcome::Terminating, Some(holder));
    }

    pub(super) fn set_unreached(&mut self, step: StepId) {
        self.set(step, Outcome::Skipped, None);
        self.unreached[step as usize] = true;
    }

    /// Adds one problem for each kind of failure, however many objects it struck.
    pub(super) fn sum_up_failures(&mut self, plan: &Plan) {
        let mut failures = BTreeMap::<_, Vec<_>>::new();
        for (step, _) in (0..).zip(&self.outcomes).filter(|(_, outcome)| **outcome == Some(Outcome::Failed)) {
            let record = &plan.graph.inventory[plan.units[step].id];
            let resource = plan.graph.resource(record.kind).map(|resource| resource.title()).unwrap_or_default();
            let why = self.details.get(&step).map(|why| why.replace(&format!("\"{}\"", record.name()), "\"…\""));
            failures.entry((resource, why.unwrap_or_default())).or_default().push(record);
        }
        self.problems.extend(failures.into_iter().map(|((resource, why), records)| {
            format!("cannot delete {resource} ({}): {why}", text::few(records.iter().map(|record| record.title()), 3))
        }));
    }
}
