//! Which deletion must wait for which.
//!
//! A step's *trigger* is the object whose deletion sets off its own: its controller, its manager, or an owner that
//! takes its dependents apart. Triggers form trees, and the top of a tree goes first. Everything else is the other
//! way round: what depends on a thing must be gone before the top of that thing's tree is touched.

use std::collections::BTreeMap;

use super::{
    cascade::{Cascade, Tie},
    holds::Bond,
    units::{StepId, Units},
};
use crate::{
    inventory::{Adjacency, Graph, Id},
    kinds::{self, Teardown},
};

const NONE: StepId = StepId::MAX;

#[derive(Default)]
pub struct Order {
    /// For each node, those that wait for it. The steps come first, then barriers, which stand for no object.
    pub next: Adjacency,
    triggers: Vec<StepId>,
}

struct Builder<'b> {
    graph: &'b Graph<'b>,
    units: &'b Units,
    triggers: Vec<StepId>,
    /// The top of each step's tree.
    tops: Vec<StepId>,
    /// The highest object above it that is tied to it by plain controllers alone.
    heads: Vec<StepId>,
    /// Whether it goes only if a manager deletes it, or something above it.
    up_to_manager: Vec<bool>,
    edges: Vec<(u32, u32)>,
    nodes: u32,
}

impl Order {
    /// Fills in each step's wave, or returns the cycles that leave no order.
    pub(super) fn new(
        graph: &Graph,
        cascade: &Cascade,
        bonds: &[Bond],
        units: &mut Units,
    ) -> Result<Self, Vec<Vec<Id>>> {
        let nodes = units.steps.len() as u32;
        let all = || (0..nodes).collect();
        let up_to_manager = units.steps.iter().map(|step| step.left_to_manager).collect();
        let mut builder = Builder {
            graph,
            units,
            triggers: Vec::new(),
            tops: all(),
            heads: all(),
            up_to_manager,
            edges: Vec::new(),
            nodes,
        };
        builder.find_triggers(cascade);
        builder.add_dependents(cascade, bonds);
        builder.add_stages();
        let Builder { triggers, tops, edges, nodes, .. } = builder;
        let order = Self { next: Adjacency::new(nodes as usize, &edges), triggers };
        let waves = order.waves(units).map_err(|stuck| cycles(&edges, &stuck, units))?;
        for (index, top) in tops.iter().copied().enumerate() {
            let precedes =
                |(cause, _): &(Id, Tie)| units.step_of(*cause).is_some_and(|cause| tops[cause as usize] != top);
            let early = !units[top].is_root() || cascade.causes(units.steps[index].id).iter().any(precedes);
            (units.steps[index].wave, units.steps[index].early) = (waves[index], early);
        }
        Ok(order)
    }

    pub fn trigger(&self, node: u32) -> Option<StepId> {
        self.triggers.get(node as usize).copied().filter(|trigger| *trigger != NONE)
    }

    /// The longest path to each node; or, for each node, whether a cycle keeps it waiting.
    fn waves(&self, units: &Units) -> Result<Vec<u32>, Vec<bool>> {
        let mut waiting_for = self.next.in_degrees();
        let mut waves = vec![0; waiting_for.len()];
        let mut ready: Vec<u32> = (0..self.next.nodes()).filter(|node| waiting_for[*node as usize] == 0).collect();
        while let Some(node) = ready.pop() {
            let after = waves[node as usize] + u32::from((node as usize) < units.steps.len());
            for later in self.next.of(node).iter().map(|later| *later as usize) {
                waves[later] = waves[later].max(after);
                waiting_for[later] -= 1;
                ready.extend((waiting_for[later] == 0).then_some(later as u32));
            }
        }
        if waiting_for.iter().all(|count| *count == 0) {
            Ok(waves)
        } else {
            Err(waiting_for.iter().map(|count| *count > 0).collect())
        }
    }
}

/// Walks back from each stuck node. Every one of them waits for another, so each walk ends in a cycle.
fn cycles(edges: &[(u32, u32)], stuck: &[bool], units: &Units) -> Vec<Vec<Id>> {
    let mut earlier = vec![NONE; stuck.len()];
    edges.iter().filter(|(from, _)| stuck[*from as usize]).for_each(|(from, to)| earlier[*to as usize] = *from);
    let (mut visited, mut cycles) = (vec![false; stuck.len()], Vec::new());
    for start in (0..stuck.len()).filter(|node| stuck[*node]) {
        let (mut path, mut node) = (Vec::new(), start);
        while !std::mem::replace(&mut visited[node], true) {
            path.push(node);
            node = earlier[node] as usize;
        }
        if let Some(from) = path.iter().position(|passed| *passed == node) {
            cycles.push(path[from..].iter().rev().filter_map(|node| Some(units.steps.get(*node)?.id)).collect());
        }
    }
    cycles
}

impl Builder<'_> {
    fn step(&self, id: Id) -> StepId {
        self.units.step_of(id).unwrap_or(NONE)
    }

    /// Whether something other than gleaner decides the order of what goes with this step.
    fn delegates(&self, step: StepId) -> bool {
        let record = &self.graph.inventory[self.units[step].id];
        kinds::profile(record.kind).teardown != Teardown::Collector
            || record.facts.manager.as_ref().is_some_and(|manager| manager.prunes)
    }

    fn find_triggers(&mut self, cascade: &Cascade) {
        let inventory = self.graph.inventory;
        let mut ties = Vec::new();
        for (index, step) in (0..).zip(&self.units.steps) {
            let causes = cascade.causes(step.id);
            let controller =
                inventory[step.id].controller().and_then(|owner| self.units.step_of(inventory.find(&owner.uid)?));
            let delegate = causes.iter().find(|(cause, tie)| match tie {
                Tie::Owner => kinds::profile(inventory[*cause].kind).teardown != Teardown::Collector,
                Tie::Manager => true,
                Tie::Container => false,
            });
            let trigger = controller.or(delegate.map(|(cause, _)| self.step(*cause)));
            self.triggers.push(trigger.filter(|trigger| *trigger != index).unwrap_or(NONE));
            ties.extend(causes.iter().map(|(cause, _)| (self.step(*cause), index)));
        }
        // Nothing anywhere below a step that delegates may be touched before it.
        let dependents = Adjacency::new(self.nodes as usize, &ties);
        let mut reached: Vec<bool> = (0..self.nodes).map(|step| self.delegates(step)).collect();
        let mut pending: Vec<StepId> = (0..self.nodes).filter(|step| reached[*step as usize]).collect();
        while let Some(step) = pending.pop() {
            for dependent in
                dependents.of(step).iter().filter(|next| !std::mem::replace(&mut reached[**next as usize], true))
            {
                pending.push(*dependent);
                if self.triggers[*dependent as usize] == NONE {
                    self.triggers[*dependent as usize] = step;
                }
            }
        }
        self.edges = self.triggers.iter().copied().zip(0..).filter(|(trigger, _)| *trigger != NONE).collect();
        let triggered = Adjacency::new(self.nodes as usize, &self.edges);
        pending.extend((0..self.nodes).filter(|step| self.triggers[*step as usize] == NONE));
        while let Some(step) = pending.pop() {
            let uid = &inventory[self.units[step].id].uid;
            for next in triggered.of(step) {
                self.tops[*next as usize] = self.tops[step as usize];
                self.up_to_manager[*next as usize] |= self.up_to_manager[step as usize];
                let controlled = inventory[self.units[*next].id].controller().is_some_and(|owner| owner.uid == *uid);
                if controlled && !self.delegates(step) {
                    self.heads[*next as usize] = self.heads[step as usize];
                }
                pending.push(*next);
            }
        }
    }

    fn add_dependents(&mut self, cascade: &Cascade, bonds: &[Bond]) {
        for (index, step) in (0..).zip(&self.units.steps) {
            let containers =
                cascade.causes(step.id).into_iter().filter(|(_, tie)| *tie == Tie::Container).map(|(id, _)| id);
            containers.for_each(|container| self.before(index, self.step(container)));
            for owner in self.graph.parents(step.id).filter_map(|owner| self.units.step_of(owner)) {
                match self.up_to_manager[owner as usize] && self.triggers[index as usize] != owner {
                    // The manager may leave that owner in place, and then its dependent must stay too.
                    true => self.edges.push((owner, index)),
                    false => self.before(index, owner),
                }
            }
        }
        for bond in bonds {
            self.before(self.step(bond.user), self.step(bond.used));
        }
    }

    /// `first` must be gone before `then` is touched.
    fn before(&mut self, first: StepId, then: StepId) {
        if first == NONE || then == NONE {
            return;
        }
        let [(first_top, first_head), (top, head)] =
            [first, then].map(|step| (self.tops[step as usize], self.heads[step as usize]));
        if first_top != top {
            self.edges.push((first, top));
        } else if first_head != head && self.triggers[first_head as usize] == self.triggers[head as usize] {
            self.edges.push((first, head));
        }
    }

    /// A barrier stands between each two stages of a declared order, so that the edges stay few.
    fn add_stages(&mut self) {
        let mut orders = BTreeMap::<_, BTreeMap<i64, Vec<StepId>>>::new();
        for (step, head) in (0..).zip(&self.heads) {
            if let Some(stage) = &self.graph.inventory[self.units[*head].id].facts.stage {
                let stages = orders.entry((&stage.scope, self.triggers[*head as usize])).or_default();
                stages.entry(stage.number).or_default().push(step);
            }
        }
        for stages in orders.values() {
            for (later, earlier) in stages.values().zip(stages.values().skip(1)) {
                self.edges.extend(earlier.iter().map(|step| (*step, self.nodes)));
                self.edges.extend(
                    later.iter().filter(|step| self.heads[**step as usize] == **step).map(|step| (self.nodes, *step)),
                );
                self.nodes += 1;
            }
        }
    }
}
