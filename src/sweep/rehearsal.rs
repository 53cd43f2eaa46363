//! Finds out, without deleting, what a run would be refused.

use std::collections::BTreeSet;

use futures::{StreamExt, future, stream};

use super::{Ledger, Outcome};
use crate::{
    cluster::{Api, Deletion, Permission, Removal},
    inventory::Scope,
    model::Failure,
    plan::{Plan, Recheck, StepId},
};

/// The DELETE for a step, on the version that the planner saw.
pub(super) fn removal<'p>(plan: &'p Plan, step: StepId) -> Removal<'p> {
    let record = &plan.graph.inventory[plan.units[step].id];
    let resource = plan.graph.resource(record.kind).expect("a record's kind is in the catalog");
    Removal { record, resource, resource_version: record.resource_version().into(), not_after: None, dry_run: false }
}

/// Sends these steps' DELETEs as dry runs, which RBAC and admission judge as they would real ones.
pub(super) async fn refusals(
    api: &Api,
    plan: &Plan<'_>,
    steps: impl Iterator<Item = StepId>,
) -> Vec<(StepId, Failure)> {
    let try_out = async |step| match api.delete(&Removal { dry_run: true, ..removal(plan, step) }).await {
        Deletion::Failed(failure) => Some((step, failure)),
        _ => None,
    };
    stream::iter(steps).map(try_out).buffer_unordered(api.limits.concurrency).filter_map(future::ready).collect().await
}

/// `--dry-run=server`. Only what would be refused gets an outcome.
pub async fn rehearse(api: &Api, plan: &Plan<'_>) -> Ledger {
    let mut ledger = Ledger::new(plan);
    let steps = (0..).zip(&plan.units.steps).filter(|(_, step)| !step.left_to_manager).map(|(index, _)| index);
    for (step, failure) in refusals(api, plan, steps).await {
        ledger.set(step, Outcome::Failed, Some(failure.message));
    }
    ledger.sum_up_failures(plan);
    ledger
}

/// What a run needs besides the lists that made the plan; and what it would use, if it had it, to finish cascades.
pub fn needed_permissions(plan: &Plan) -> [BTreeSet<Permission>; 2] {
    let (mut needed, mut useful) = (BTreeSet::new(), BTreeSet::new());
    for (index, step) in (0..).zip(&plan.units.steps) {
        let Removal { record, resource, .. } = removal(plan, index);
        needed.insert(Permission::new("get", resource.title(), record.home()));
        if !step.left_to_manager {
            (if step.is_root() || step.early { &mut needed } else { &mut useful }).insert(Permission::new(
                "delete",
                resource.title(),
                record.home(),
            ));
        }
    }
    let steps: Vec<_> = (0..plan.units.count()).flat_map(|unit| plan.units.members(unit)).copied().collect();
    for read in steps.chunks(10_000).flat_map(|steps| Recheck::new(plan, steps, false).reads()) {
        if let (Scope::Object(namespace, name), Some(resource)) = (&read.scope, plan.graph.resource(read.kind)) {
            let home = if read.kind == crate::model::Kind::namespace() { name } else { namespace };
            needed.insert(Permission::new("get", resource.title(), home));
        }
    }
    [needed, useful]
}
