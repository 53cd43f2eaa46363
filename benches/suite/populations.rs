//! The clusters that are measured. Sizes are those at scale 1.

use crate::support::{
    Fixture, Value, absent, analysis_run, config_map, crd, deployment, json, namespace, object, pod, replica_set,
    rollout,
};
use crate::world::{Population, World};

const LONG_AGO: &str = "2024-06-01T00:00:00Z";

/// The namespace that every population has.
pub const FIRST_TEAM: &str = "team-0";

/// 2,000 successful runs of 4 KB in 50 namespaces.
pub static BACKLOG: Population = Population { fill: |world| finished_runs(world, 50, 40) };

pub static LARGE_BACKLOG: Population = Population { fill: |world| finished_runs(world, 150, 40) };

pub static SMALL: Population = Population { fill: |world| finished_runs(world, 1, 10) };

pub static MANY_NAMESPACES: Population = Population { fill: |world| finished_runs(world, 4400, 2) };

/// 8,400 runs of 4 KB, of which 7,600 are garbage, and 10,000 ConfigMaps, in 200 namespaces.
pub static TEAMS: Population = Population {
    fill: |world| {
        each_team(world, 200, |team| {
            for service in ["web", "api"] {
                let owner = world.add(rollout(service).in_namespace(team));
                for number in 0..21 {
                    let failed = number < 2;
                    let phase = if failed { "Failed" } else { "Successful" };
                    world.add_as(measured_run(&owner, number, phase), !failed);
                }
            }
            for number in 0..50 {
                world.add(settings(team, number, 1000));
            }
        });
    },
};

/// What is added to [`TEAMS`] so that a search for orphans has some to find.
pub static STRAYS: Population = Population {
    fill: |world| {
        world.each(world.scaled(20), |number| {
            let stray = config_map("stray").in_namespace(&team_name(number));
            world.add_garbage(stray.controlled_by(&absent("apps/v1", "Deployment", "gone")));
        });
    },
};

/// 50 expired Deployments that own 10 ConfigMaps each.
pub static FAMILIES: Population = Population {
    fill: |world| {
        world.add(namespace(FIRST_TEAM));
        world.each(world.scaled(50), |family| {
            let owner = deployment(&format!("preview-{family}")).in_namespace(FIRST_TEAM);
            let owner = world.add_garbage(owner.annotation("gleaner/expires", LONG_AGO));
            for child in 0..10 {
                let child = settings(FIRST_TEAM, family * 10 + child, 100);
                world.add_garbage(child.controlled_by(&owner));
            }
        });
    },
};

/// 100,000 objects of an ordinary mix, 200 in a namespace. 15 in 100 are garbage.
pub static FLEET: Population = Population {
    fill: |world| {
        each_team(world, 500, |team| {
            for service in 0..10 {
                // The Namespace takes the place of one ConfigMap, to keep the total round.
                let config_maps = if service == 0 { 5 } else { 6 };
                add_service(world, team, service, config_maps);
            }
        });
    },
};

/// 300 CRDs with 10 objects each, one of them an orphan.
pub static MANY_KINDS: Population = Population {
    fill: |world| {
        world.add(namespace(FIRST_TEAM));
        world.each(world.scaled(300), |number| {
            let group = format!("group{}.example.com", number / 5);
            let (version, kind) = (format!("{group}/v1"), format!("Widget{number}"));
            world.define(crd(&group, &kind));
            let widget = |name: &str| object(&version, &kind, name).in_namespace(FIRST_TEAM);
            for number in 0..9 {
                world.add(widget(&format!("widget-{number}")));
            }
            world.add_garbage(widget("stray").controlled_by(&absent(&version, &kind, "gone")));
        });
    },
};

/// 100,000 ConfigMaps in one namespace. One in 100 is orphaned, expired and marked stale.
pub static CROWDED: Population = Population {
    fill: |world| {
        world.add(namespace(FIRST_TEAM));
        world.each(world.scaled(100_000), |number| {
            let object = settings(FIRST_TEAM, number, 100);
            if number % 100 != 0 {
                world.add(object.merge(json!({"data": {"state": "fresh"}})));
                return;
            }
            let owner = absent("v1", "ConfigMap", &format!("gone-{number}"));
            let object = object.merge(json!({"data": {"state": "stale"}}));
            let object = object.annotation("gleaner/expires", LONG_AGO);
            world.add_garbage(object.owned_by(&owner));
        });
    },
};

/// 200 successful runs and 200 ConfigMaps of 900 KB each.
pub static HEAVY: Population = Population {
    fill: |world| {
        world.add(namespace(FIRST_TEAM));
        let owner = world.add(rollout("web").in_namespace(FIRST_TEAM));
        world.each(world.scaled(200), |number| {
            let log = json!({"status": {"message": filler(number, 900_000)}});
            world.add_garbage(measured_run(&owner, number, "Successful").merge(log));
            world.add(settings(FIRST_TEAM, number, 900_000));
        });
    },
};

/// An orphan with a chain of 50,000 below it, which ends in `settings-0`.
pub static DEEP: Population = Population {
    fill: |world| {
        world.add(namespace(FIRST_TEAM));
        let mut owner = absent("v1", "ConfigMap", "gone");
        for number in (0..world.scaled(50_000)).rev() {
            owner = world.add_garbage(settings(FIRST_TEAM, number, 10).controlled_by(&owner));
        }
    },
};

/// An orphan named `parent` with 100,000 children.
pub static WIDE: Population = Population {
    fill: |world| {
        world.add(namespace(FIRST_TEAM));
        let parent = config_map("parent").in_namespace(FIRST_TEAM);
        let parent = world.add_garbage(parent.controlled_by(&absent("v1", "ConfigMap", "gone")));
        world.each(world.scaled(100_000), |number| {
            world.add_garbage(settings(FIRST_TEAM, number, 10).controlled_by(&parent));
        });
    },
};

/// 10,000 generated ConfigMaps in 10 namespaces. Deployments mount every second one.
pub static GENERATED: Population = Population {
    fill: |world| {
        world.each(10, |team| drop(world.add(namespace(&team_name(team)))));
        world.each(world.scaled(5000), |pair| {
            let team = team_name(pair % 10);
            let generated = |number| settings(&team, number, 100).label("generated", "true");
            world.add_garbage(generated(2 * pair));
            let mounted = world.add(generated(2 * pair + 1));
            let volumes = json!([{"name": "settings", "configMap": {"name": mounted.name()}}]);
            let user = deployment(&format!("app-{pair}")).in_namespace(&team);
            world.add(user.merge(json!({"spec": {"template": {"spec": {"volumes": volumes}}}})));
        });
    },
};

fn team_name(number: usize) -> String {
    format!("team-{number}")
}

fn each_team(world: &World, teams: usize, fill: impl Fn(&str) + Sync) {
    world.each(world.scaled(teams), |number| {
        let team = team_name(number);
        world.add(namespace(&team));
        fill(&team);
    });
}

fn finished_runs(world: &World, teams: usize, runs_each: usize) {
    each_team(world, teams, |team| {
        let owner = world.add(rollout("web").in_namespace(team));
        for number in 0..runs_each {
            world.add_garbage(measured_run(&owner, number, "Successful"));
        }
    });
}

/// A Rollout with two ReplicaSets, six Pods, five runs and its ConfigMaps.
fn add_service(world: &World, team: &str, service: usize, config_maps: usize) {
    let name = format!("service-{service}");
    let add = |object: Value| world.add(object.in_namespace(team));
    let owner = add(rollout(&name));
    add(replica_set(&format!("{name}-old")).controlled_by(&owner));
    let replicas = add(replica_set(&format!("{name}-new")).controlled_by(&owner));
    for number in 0..6 {
        add(pod(&format!("{name}-new-{number}"), "Running").controlled_by(&replicas));
    }
    for number in 0..5 {
        let failed = number < 2;
        let phase = if failed { "Failed" } else { "Successful" };
        let run = analysis_run(&format!("{name}-{number}"), phase, LONG_AGO);
        world.add_as(run.in_namespace(team).controlled_by(&owner), !failed);
    }
    for number in 0..config_maps {
        world.add(settings(team, service * 10 + number, 40));
    }
}

/// A run of about 4 KB as stored, most of it measurements.
fn measured_run(owner: &Value, number: usize, phase: &str) -> Value {
    let measurement = json!({
        "phase": phase, "value": "[0.0012345678]", "startedAt": LONG_AGO, "finishedAt": LONG_AGO,
    });
    let results = ["error-rate", "latency", "saturation"]
        .map(|name| json!({"name": name, "phase": phase, "measurements": vec![&measurement; 8]}));
    analysis_run(&format!("{}-{number}", owner.name()), phase, LONG_AGO)
        .merge(json!({
            "metadata": {"namespace": owner["metadata"]["namespace"]},
            "status": {"metricResults": results},
        }))
        .label("rollout-type", "Step")
        .label("rollouts-pod-template-hash", "6d4f8b7c9")
        .annotation("rollout.argoproj.io/revision", &number.to_string())
        .controlled_by(owner)
}

fn settings(team: &str, number: usize, bytes: usize) -> Value {
    config_map(&format!("settings-{number}"))
        .in_namespace(team)
        .merge(json!({"data": {"setting": filler(number, bytes)}}))
}

/// Text that compresses about as badly as real content.
fn filler(seed: usize, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..bytes).map(|_| random.digit(16)).collect()
}
