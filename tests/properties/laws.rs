//! What must hold of the plan for any cluster.

use std::ops::Range;

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::graph::{Graph, Kind, Mark, id_of};
use crate::oracle::{Doomed, Oracle, doomed_in};
use crate::support::{Output, Value};
use crate::{generate, plan_of};

#[test]
fn nothing_guarded_used_or_owned_by_a_survivor_goes() {
    for_all_graphs(|graph, _| {
        let doomed = &doomed(graph, None)?;
        Oracle { graph, doomed }.check_safety()
    });
}

#[test]
fn dependents_go_before_what_they_need_and_controllers_before_their_children() {
    for_all_graphs(|graph, _| {
        let doomed = &doomed(graph, None)?;
        Oracle { graph, doomed }.check_order()
    });
}

#[test]
fn garbage_that_nothing_holds_goes() {
    for_all_graphs(|graph, _| {
        let doomed = &doomed(graph, None)?;
        Oracle { graph, doomed }.check_thoroughness()
    });
}

#[test]
fn shuffling_the_input_changes_nothing() {
    for_all_graphs(|graph, random| {
        let mut objects = graph.snapshot(None);
        let listed = plan(graph, &objects, &[])?;
        random.shuffle(&mut objects);
        let shuffled = plan(graph, &objects, &[])?;
        for (listed, shuffled) in listed.objects().iter().zip(shuffled.objects()) {
            ensure!(listed == shuffled, "{listed} became {shuffled}");
        }
        ensure!(listed.stdout == shuffled.stdout, "it became {shuffled}");
        Ok(())
    });
}

/// A snapshot takes a kind that it lacks for having no users and no descendants, so only what the
/// kind owns is judged here.
#[test]
fn hiding_a_kind_never_dooms_what_it_owns() {
    for_all_graphs(|graph, random| {
        let hidden = random.choice(Kind::NAMESPACED).unwrap();
        for (id, step) in doomed(graph, Some(hidden))? {
            let node = &graph.nodes[&id];
            let goes_with_namespace = graph.nodes[&step.root].kind == Kind::Namespace;
            let goes_by_own_mark = step.root == id && (node.has(Mark::Expired) || node.has(Mark::Generated));
            for owner in node.owners.iter().filter(|owner| owner.kind == hidden) {
                ensure!(
                    goes_with_namespace || (goes_by_own_mark && !owner.controller),
                    "{id} goes, though its owner's kind, {hidden:?}, is hidden"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn a_limit_takes_whole_units_of_the_full_plan_and_leaves_the_rest_as_backlog() {
    for_all_graphs(|graph, random| {
        let full = doomed(graph, None)?;
        let limit = random.usize(1..30);
        let flags = ["--limit", &limit.to_string()];
        let limited = plan(graph, &graph.snapshot(None), &flags)?;
        let doomed = &doomed_in(&limited);

        ensure!(doomed.len() <= limit, "{} go, of {limit}", doomed.len());
        ensure!(limit < full.len() || doomed.len() == full.len(), "{limit} is enough");
        for id in doomed.keys() {
            ensure!(full.contains_key(id), "{id} goes only under limit {limit}");
        }
        let is_backlog = |id| {
            let mut backlog = limited.objects().iter().filter(|o| o["reason"] == "backlog");
            backlog.any(|object| object["uid"].as_str().and_then(id_of) == Some(id))
        };
        for (id, step) in &full {
            let (goes, root_goes) = (doomed.contains_key(id), doomed.contains_key(&step.root));
            ensure!(goes == root_goes, "limit {limit} parts {id} from its root");
            ensure!(root_goes || is_backlog(step.root), "limit {limit} loses {id}");
        }
        let oracle = Oracle { graph, doomed };
        let sound = oracle.check_safety().and_then(|()| oracle.check_order());
        sound.map_err(|error| error.context(format!("under limit {limit}")))
    });
}

/// The laws above would hold of empty plans too.
#[test]
fn the_random_clusters_reach_every_rule_and_deep_cascades() {
    let plans = (0..20).map(|seed| {
        let graph = generate::graph(&mut Rng::with_seed(seed));
        plan(&graph, &graph.snapshot(None), &[]).unwrap()
    });
    let objects: Vec<_> = plans.flat_map(|plan| plan.objects().to_vec()).collect();
    for rule in ["runs", "orphans", "namespaces", "expired", "unused"] {
        for verdict in ["delete", "keep"] {
            let is_example = |object: &Value| object["rule"] == rule && object["verdict"] == verdict;
            assert!(objects.iter().any(is_example), "no {verdict} by {rule}");
        }
    }
    let is_deep = |o: &Value| o["verdict"] == "cascade" && o["wave"].as_u64() >= Some(3);
    assert!(objects.iter().any(is_deep));
}

fn plan(graph: &Graph, objects: &[Value], flags: &[&str]) -> Result<Output> {
    let gleaner = plan_of(objects, &graph.policy()).args(&["-o", "json"]);
    let output = gleaner.args(flags).output();
    // A hidden kind may make the plan partial.
    ensure!(matches!(output.code, 0 | 3), "{output}");
    Ok(output)
}

fn doomed(graph: &Graph, hidden: Option<Kind>) -> Result<Doomed> {
    Ok(doomed_in(&plan(graph, &graph.snapshot(hidden), &[])?))
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("GLEANER_SEEDS") else {
        return 0..100;
    };
    let (start, end) = range.split_once("..").expect("GLEANER_SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

/// On a failure, shows a cluster that fails too and that has no object to spare.
fn for_all_graphs(law: impl Fn(&Graph, &mut Rng) -> Result<()>) {
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        let mut graph = generate::graph(&mut random);
        let check = |graph: &Graph| law(graph, &mut random.clone());
        let Err(mut error) = check(&graph) else {
            continue;
        };
        let mut size = usize::MAX;
        while graph.nodes.len() < size {
            size = graph.nodes.len();
            for id in graph.nodes.clone().into_keys().rev() {
                let smaller = graph.without(id);
                if let Err(same) = check(&smaller) {
                    (graph, error) = (smaller, same);
                }
            }
        }
        panic!("seed {seed}: {error:#}\n{}", reproduction(&graph, seed));
    }
}

/// The nodes, and a command that plans them again.
fn reproduction(graph: &Graph, seed: u64) -> String {
    let test = std::thread::current().name().unwrap().replace("::", "-");
    let stem = format!("{}/{test}-{seed}", env!("CARGO_TARGET_TMPDIR"));
    let list = serde_json::json!({"kind": "List", "items": graph.snapshot(None)});
    std::fs::write(format!("{stem}.json"), format!("{list:#}")).unwrap();
    std::fs::write(format!("{stem}.yaml"), graph.policy()).unwrap();
    let nodes = graph.nodes.iter().map(|(id, n)| format!("{id}: {n:?}\n"));
    let command = format!("gleaner plan --from {stem}.json --policy {stem}.yaml --now");
    format!("{}{command} {}", nodes.collect::<String>(), crate::NOW)
}
