//! From a cluster or a snapshot to a report on a plan: the part that `plan`, `explain` and `run` share.

use std::collections::BTreeSet;

use anyhow::{anyhow, bail};

use super::{
    flags::{InputFlags, PlanFlags},
    logging::Progress,
};
use crate::{
    cluster::{Api, Availability, Identity, Permission, StateStore, Stop},
    inventory::{Catalog, Detail, Graph, Intake, Inventory, Read, Scope, Snapshot},
    model::{Kind, STATE_NAME, Set, Uid, text, time::Time},
    plan::{Guard, Plan, Terms},
    policy::{KindPattern, Policy},
    report::Report,
    sweep,
};

pub async fn discover(api: &Api) -> anyhow::Result<(Catalog, Time)> {
    let hint = "check the server and the context with `kubectl cluster-info`";
    api.discover()
        .await
        .map_err(|failure| anyhow!("cannot reach the API server at {}: {failure}; {hint}", api.identity.server))
}

/// A cluster that has been asked what it serves.
pub struct Survey<'s> {
    api: &'s Api,
    policy: &'s Policy,
    pub identity: Identity,
    inventory: Inventory,
    terms: Terms,
    store: StateStore<'s>,
}

impl<'s> Survey<'s> {
    pub async fn begin(api: &'s Api, policy: &'s Policy, flags: &PlanFlags, now: Option<Time>) -> anyhow::Result<Self> {
        let (catalog, server_time) = discover(api).await?;
        catalog.check(policy)?;
        let cluster_id = async {
            let read = Read {
                kind: Kind::namespace(),
                scope: Scope::Object("".into(), "kube-system".into()),
                detail: Detail::Metadata,
            };
            api.read(catalog.resources.get(&read.kind)?, &read, |object| object.metadata.uid.to_string())
                .await
                .ok()?
                .pop()
        };
        let (id, store) = tokio::join!(cluster_id, StateStore::load(api, flags.state_namespace.as_deref()));
        let terms = Terms {
            now: now.unwrap_or(server_time),
            sightings: store.state.sightings.clone(),
            limit: flags.limit,
            reviewed: None,
        };
        Ok(Self {
            api,
            policy,
            identity: Identity { id, ..api.identity.clone() },
            inventory: Inventory::new(catalog),
            terms,
            store,
        })
    }

    /// Reads until the planner wants nothing more, and lends the plan to `then`. `also` is read whatever the policy.
    pub async fn plan<T>(
        self,
        reviewed: Option<Set<Uid>>,
        also: Option<&KindPattern>,
        then: impl AsyncFnOnce(Report, StateStore<'s>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let Self { api, policy, identity, mut inventory, mut terms, store } = self;
        terms.reviewed = reviewed;
        let (intake, progress) = (Intake::new(policy, terms.now), Progress::spinner("scanning"));
        let mut wants = also.map(|pattern| wants_for(&inventory, policy, pattern)).unwrap_or_default();
        let plan = loop {
            api.scan(&mut inventory, policy, &intake, wants).await;
            match Plan::new(&inventory, policy, &terms) {
                Ok(plan) => break plan,
                Err(more) => wants = more,
            }
        };
        drop((intake, progress));
        if api.stop.is_requested() {
            bail!("stopped during the scan; nothing was deleted");
        }
        let mut report = Report { reviewed: terms.reviewed.as_ref(), ..Report::new(&plan, Some(identity)) };
        tell_of_state(&mut report, &store);
        then(report, store).await
    }
}

fn wants_for(inventory: &Inventory, policy: &Policy, pattern: &KindPattern) -> BTreeSet<Read> {
    let graph = Graph::new(inventory, policy);
    for resource in inventory.catalog.resources.values().filter(|resource| pattern.matches(resource)) {
        policy
            .scan_namespaces()
            .iter()
            .for_each(|namespace| _ = graph.know(resource.kind, namespace, Detail::Metadata));
    }
    graph.take_wants()
}

fn tell_of_state(report: &mut Report, store: &StateStore) {
    let name = format!("the state ConfigMap {}/{STATE_NAME}", store.namespace);
    let any_waiting = report.rows().any(|row| matches!(row.decision.guard(), Some(Guard::Waiting(_))));
    let waits = "so what needs grace waits";
    match &store.availability {
        Availability::Ready => {}
        Availability::Nowhere(why) => {
            report
                .notes
                .extend(any_waiting.then(|| format!("no state is kept ({why}), {waits}; give --state-namespace")));
        }
        Availability::Damaged => report.notes.push(format!("{name} is damaged, so grace starts again")),
        Availability::Newer(version) => {
            report.notes.push(format!("{name} is of the newer version {version} and is left alone, {waits}"))
        }
        Availability::Unreadable(failure) => report.problems.push(format!("cannot read {name}, {waits}: {failure}")),
    }
}

/// Plans from a snapshot or from the cluster, for a command that changes nothing.
pub async fn dry<T>(
    flags: &PlanFlags,
    input: &InputFlags,
    also: Option<&KindPattern>,
    then: impl AsyncFnOnce(Report, Option<(&Api, &StateStore)>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let policy = flags.policy.load()?;
    if input.from.is_empty() {
        let api = flags.cluster.connect(Stop::default()).await?;
        let survey = Survey::begin(&api, &policy, flags, input.now).await?;
        return survey.plan(None, also, async |report, store| then(report, Some((&api, &store))).await).await;
    }
    let terms = Terms {
        now: input.now.unwrap_or_else(|| chrono::Utc::now().timestamp()),
        limit: flags.limit,
        ..Terms::default()
    };
    let progress = Progress::spinner("reading");
    let inventory = Snapshot::read(&input.from, &policy, terms.now)?;
    inventory.catalog.check(&policy)?;
    let plan = Plan::new(&inventory, &policy, &terms).expect("nothing more is wanted of a snapshot");
    drop(progress);
    then(Report::new(&plan, None), None).await
}

/// Names each permission that the real run would lack. They are problems only if `strict`, since looking needs none.
pub async fn check_permissions(
    api: &Api,
    report: &mut Report<'_>,
    store: &StateStore<'_>,
    events: BTreeSet<Permission>,
    strict: bool,
) {
    let [mut needed, mut useful] = sweep::needed_permissions(report.plan);
    needed.extend(store.permissions());
    useful.extend(events);
    // These are problems already.
    for (kind, scope) in &report.plan.forbidden {
        let resource = report.plan.graph.resource(*kind).map(|resource| resource.title()).unwrap_or_default();
        let verbs: &[_] = if matches!(scope, Scope::Object(..)) { &["get"] } else { &["get", "list"] };
        useful.extend(verbs.iter().map(|verb| Permission::new(verb, &resource, scope.home().map_or("", |name| name))));
    }
    let missing = match api.missing(&needed | &useful).await {
        Ok(missing) => missing,
        Err(failure) => return report.problems.push(format!("cannot check permissions: {failure}")),
    };
    for same in missing.chunk_by(|a, b| (a.verb, &a.resource) == (b.verb, &b.resource)) {
        let places = text::few(
            same.iter()
                .map(|permission| if permission.namespace.is_empty() { "the cluster" } else { &permission.namespace }),
            5,
        );
        let message = format!(
            "a run lacks the permission to {} {} in {places}; `gleaner rbac` prints the roles",
            same[0].verb, same[0].resource
        );
        let is_problem = strict && same.iter().any(|permission| needed.contains(permission));
        (if is_problem { &mut report.problems } else { &mut report.notes }).push(message);
    }
    report.missing_permissions = missing;
}
