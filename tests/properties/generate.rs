//! Random clusters, small but tangled: shared owners, cycles, and guards at any depth.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::graph::{Graph, Id, Kind, Mark, Node, Owner, State};

const NAMESPACES: [&str; 5] = ["shop", "search", "preview", "demo", "kube-system"];

/// No node has a number this high.
const GONE: Id = 1000;

const GUARDS: [Mark; 9] = [
    Mark::KeepLabel,
    Mark::KeepAnnotation,
    Mark::KeepFalse,
    Mark::FluxNoPrune,
    Mark::ArgoNoPrune,
    Mark::HelmKeep,
    Mark::Declared,
    Mark::Terminating,
    Mark::OrphanFinalizer,
];

pub fn graph(random: &mut Rng) -> Graph {
    let mut nodes = BTreeMap::new();
    for namespace in NAMESPACES {
        let mut node = Node::new(Kind::Namespace, namespace);
        node.marks.extend(chance(random, 25).then_some(Mark::Expired));
        node.marks.extend(chance(random, 8).then_some(Mark::KeepLabel));
        nodes.insert(nodes.len(), node);

        // Some namespaces have no guards, or hardly a deep cascade would ever be allowed.
        let guards_in_100 = pick(random, &[0, 5, 20]);
        let ids = nodes.len()..nodes.len() + random.usize(1..25);
        let members = ids.map(|id| (id, loose_node(random, namespace, guards_in_100)));
        let mut members: Vec<_> = members.collect();
        let kinds: Vec<_> = members.iter().map(|(id, node)| (*id, node.kind)).collect();
        for (id, node) in &mut members {
            tie(random, *id, node, &kinds);
        }
        nodes.extend(members);
    }
    Graph { nodes, keep_successful: random.usize(0..2), keep_failed: random.usize(0..3) }
}

fn loose_node(random: &mut Rng, namespace: &'static str, guards_in_100: u8) -> Node {
    let common = [Kind::AnalysisRun, Kind::AnalysisRun, Kind::ConfigMap, Kind::Pod];
    let kind = match chance(random, 40) {
        true => pick(random, &common),
        false => pick(random, &Kind::NAMESPACED),
    };
    let mut node = Node::new(kind, namespace);
    node.state = match chance(random, 10) {
        true => State::Busy,
        false => pick(random, &[State::Good, State::Good, State::Bad]),
    };
    // Few ages, so that runs often tie.
    node.age_days = pick(random, &[0, 1, 2, 2, 3, 3, 9, 20]);
    node.marks.extend(chance(random, 20).then_some(Mark::Expired));
    if matches!(kind, Kind::ConfigMap | Kind::Secret) && chance(random, 40) {
        node.marks.push(Mark::Generated);
    }
    if chance(random, guards_in_100) {
        node.marks.push(pick(random, &GUARDS));
    }
    node
}

/// Gives a node its owners and mounts, from among the others in its namespace.
fn tie(random: &mut Rng, id: Id, node: &mut Node, neighbours: &[(Id, Kind)]) {
    let those = |test: &dyn Fn(Id, Kind) -> bool| -> Vec<(Id, Kind)> {
        let matching = neighbours.iter().filter(|(id, kind)| test(*id, *kind));
        matching.copied().collect()
    };
    let is_argo_run = matches!(node.kind, Kind::AnalysisRun | Kind::Experiment);
    // What Flux applies has no owner.
    let owners = match node.has(Mark::Declared) {
        true => 0,
        false => pick(random, &[0, 0, 1, 1, 1, 1, 1, 2, 2, 3]),
    };
    for position in 0..owners {
        let candidates = match random.u8(0..100) {
            0..20 => Vec::new(),
            20..23 => those(&|_, _| true),
            23..80 if is_argo_run => those(&|_, kind| kind == Kind::Rollout),
            _ => those(&|other, _| other < id),
        };
        let gone = (GONE + 3 * id + position, pick(random, &Kind::NAMESPACED));
        let (id, kind) = random.choice(candidates).unwrap_or(gone);
        let controller = position == 0 && chance(random, 75);
        if node.owners.iter().all(|owner| owner.id != id) {
            node.owners.push(Owner { id, kind, controller });
        }
    }
    if matches!(node.kind, Kind::Pod | Kind::Job | Kind::Deployment) {
        let mountable = those(&|_, kind| matches!(kind, Kind::ConfigMap | Kind::Secret | Kind::Claim));
        let count = random.usize(0..3);
        let mounts = random.choose_multiple(mountable, count);
        node.uses = mounts.into_iter().map(|(id, _)| id).collect();
    }
}

fn chance(random: &mut Rng, in_100: u8) -> bool {
    random.u8(0..100) < in_100
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
