//! A unit is a root and all that goes with it. It is checked, limited and skipped as a whole.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use super::{
    cascade::{Cascade, Tie},
    holds::Holds,
    order::Order,
};
use crate::{
    inventory::{Adjacency, Graph, Id},
    model::Map,
};

pub type StepId = u32;
/// Units are numbered in the order in which to take them.
pub type UnitId = u32;

const NONE: u32 = u32::MAX;

/// One object that goes.
pub struct Step {
    pub id: Id,
    pub unit: UnitId,
    /// The root that it goes with, or itself.
    pub root: Id,
    parent: Id,
    /// Lower goes earlier.
    pub wave: u32,
    /// The root's rule.
    pub rule: u16,
    /// Its manager deletes it, or decides not to; gleaner only looks.
    pub left_to_manager: bool,
    /// It goes before something that it goes with, so that thing's own DELETE cannot vouch for it.
    pub early: bool,
}

impl Step {
    /// The object that takes it with it; `None` for a root.
    pub fn parent(&self) -> Option<Id> {
        Some(self.parent).filter(|parent| *parent != NONE)
    }

    pub fn is_root(&self) -> bool {
        self.parent == NONE
    }
}

#[derive(Default)]
pub struct Units {
    /// Ordered by id.
    pub steps: Vec<Step>,
    members: Adjacency,
    step_of: Vec<StepId>,
}

impl Units {
    pub(super) fn new(graph: &Graph, cascade: &Cascade, holds: &Holds) -> Self {
        let blank = |id| Step {
            id,
            unit: NONE,
            root: NONE,
            parent: NONE,
            wave: 0,
            rule: 0,
            left_to_manager: false,
            early: false,
        };
        let mut steps: Vec<Step> = cascade.members().map(blank).collect();
        let mut step_of = vec![NONE; graph.inventory.len() as usize];
        (0..).zip(&steps).for_each(|(index, step)| step_of[step.id as usize] = index);

        let (mut edges, mut closest) = (Vec::new(), vec![NONE; steps.len()]);
        for (index, step) in (0..).zip(&mut steps) {
            let causes = cascade.causes(step.id);
            let is_managers = |(cause, tie): &(Id, Tie)| match tie {
                Tie::Owner => false,
                Tie::Manager => true,
                Tie::Container => cascade.is_managed(*cause),
            };
            step.left_to_manager = cascade.is_managed(step.id) && causes.iter().all(is_managers);
            closest[index as usize] = causes.first().map_or(NONE, |(cause, _)| step_of[*cause as usize]);
            edges.extend(causes.iter().map(|(cause, _)| (step_of[*cause as usize], index)));
        }
        attach_to_roots(&mut steps, &Adjacency::new(closest.len(), &edges), &closest, holds);
        let count = number_units(graph, &mut steps, &edges);
        let membership: Vec<_> = (0..).zip(&steps).map(|(index, step)| (step.unit, index)).collect();
        Self { steps, members: Adjacency::new(count, &membership), step_of }
    }

    pub fn count(&self) -> UnitId {
        self.members.nodes()
    }

    pub fn members(&self, unit: UnitId) -> &[StepId] {
        self.members.of(unit)
    }

    pub fn step_of(&self, id: Id) -> Option<StepId> {
        Some(self.step_of[id as usize]).filter(|step| *step != NONE)
    }

    /// The units that do not fit in `limit` objects. A unit is taken only after those that must go before it.
    pub(super) fn beyond(&self, limit: usize, order: &Order) -> Vec<UnitId> {
        // The order's barriers are numbered after its steps, and here after the units.
        let unit_of = |node: u32| {
            self.steps
                .get(node as usize)
                .map_or_else(|| node - self.steps.len() as u32 + self.count(), |step| step.unit)
        };
        let edges = (0..order.next.nodes())
            .flat_map(|from| order.next.of(from).iter().map(move |to| (unit_of(from), unit_of(*to))));
        let edges: Vec<_> = edges.filter(|(from, to)| from != to).collect();
        let next = Adjacency::new(unit_of(order.next.nodes()) as usize, &edges);
        let mut waiting_for = next.in_degrees();
        // Barriers first, since they cost nothing.
        let priority = |unit: UnitId| Reverse((unit < self.count(), unit));
        let mut ready: BinaryHeap<_> =
            (0..next.nodes()).filter(|unit| waiting_for[*unit as usize] == 0).map(priority).collect();
        let (mut room, mut taken) = (limit, vec![false; next.nodes() as usize]);
        while let Some(Reverse((is_unit, unit))) = ready.pop() {
            let Some(left) = room.checked_sub(if is_unit { self.members(unit).len() } else { 0 }) else { continue };
            (room, taken[unit as usize]) = (left, true);
            for later in next.of(unit) {
                waiting_for[*later as usize] -= 1;
                ready.extend((waiting_for[*later as usize] == 0).then(|| priority(*later)));
            }
        }
        (0..self.count()).filter(|unit| !taken[*unit as usize]).collect()
    }
}

impl std::ops::Index<StepId> for Units {
    type Output = Step;

    fn index(&self, step: StepId) -> &Step {
        &self.steps[step as usize]
    }
}

/// Gives each step a root, a rule and a parent, by its closest tie where that leads to a root.
fn attach_to_roots(steps: &mut [Step], dependents: &Adjacency, closest: &[StepId], holds: &Holds) {
    let all = 0..steps.len();
    // Where nominations take each other with them, the first of them stands as the root.
    for root in all.clone().filter(|step| closest[*step] == NONE).chain(all) {
        let root_id = steps[root].id;
        let Some(decision) = (steps[root].root == NONE).then(|| holds.standing_for(root_id)).flatten() else {
            continue;
        };
        steps[root].left_to_manager = false;
        let mut queue = VecDeque::from([(root as StepId, NONE)]);
        while let Some((index, parent)) = queue.pop_front() {
            let step = &mut steps[index as usize];
            if step.root != NONE {
                continue;
            }
            (step.root, step.parent, step.rule) = (root_id, parent, decision.rule);
            for dependent in dependents.of(index) {
                match closest[*dependent as usize] == index {
                    true => queue.push_front((*dependent, step.id)),
                    false => queue.push_back((*dependent, step.id)),
                }
            }
        }
    }
}

/// Joins roots that share a dependent, and numbers the units: each namespace's oldest, then each one's next.
fn number_units(graph: &Graph, steps: &mut [Step], edges: &[(StepId, StepId)]) -> usize {
    let mut leader: Vec<StepId> = (0..steps.len() as StepId).collect();
    fn find(leader: &mut [StepId], mut step: StepId) -> usize {
        while leader[step as usize] != step {
            leader[step as usize] = leader[leader[step as usize] as usize];
            step = leader[step as usize];
        }
        step as usize
    }
    for (cause, dependent) in edges {
        let (cause, dependent) = (find(&mut leader, *cause), find(&mut leader, *dependent));
        leader[dependent] = cause as StepId;
    }
    let record = |step: StepId| &graph.inventory[steps[step as usize].id];
    let mut roots: Vec<(u32, StepId)> =
        (0..).zip(&*steps).filter(|(_, step)| step.is_root()).map(|(index, _)| (0, index)).collect();
    roots.sort_by_cached_key(|(_, root)| record(*root).finished);
    let mut turns = Map::<&str, u32>::default();
    for (turn, root) in &mut roots {
        let next = turns.entry(&record(*root).namespace).or_default();
        (*turn, *next) = (*next, *next + 1);
    }
    roots.sort_by_key(|(turn, _)| *turn);
    let mut count = 0;
    for (_, root) in roots {
        let unit = &mut steps[find(&mut leader, root)].unit;
        if *unit == NONE {
            (*unit, count) = (count, count + 1);
        }
    }
    for step in 0..steps.len() {
        steps[step].unit = steps[find(&mut leader, step as StepId)].unit;
    }
    count as usize
}
