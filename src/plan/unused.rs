//! The `unused` rule: no object of any kind mentions the name.

use super::decision::Cause;
use crate::{
    inventory::{Detail, Graph, Id},
    model::{Kind, Map, time::Time},
    policy::{Rule, Unused},
};

/// For each namespace, a kind whose search failed in a way that an ordinary cluster does not give.
#[derive(Default)]
pub struct Search<'a>(Map<&'a str, Option<Kind>>);

impl<'a> Search<'a> {
    pub fn judge(&mut self, graph: &Graph<'a>, id: Id, rule: &Rule, unused: &Unused, now: Time) -> Cause {
        let inventory = graph.inventory;
        let record = &inventory[id];
        if graph.is_controlled(record) || record.facts.run.is_some() {
            return Cause::Controlled;
        }
        if unused.min_age.after(record.created) > now {
            return Cause::TooYoung;
        }
        let searched = |kind: Kind| graph.know_widely(kind, &record.namespace, Detail::Searched);
        let failed = *self.0.entry(&record.namespace).or_insert_with(|| {
            let kinds = inventory.catalog.scanned().map(|resource| resource.kind);
            // Not `find`: every kind must be asked for.
            kinds.filter(|kind| searched(*kind).is_err_and(|fault| !fault.is_routine())).min()
        });
        match failed.or_else(|| graph.user_kinds(record.kind).iter().copied().find(|kind| searched(*kind).is_err())) {
            _ if inventory.mentions.of(record, rule).is_some() => Cause::Mentioned,
            Some(kind) => Cause::Unknown(kind),
            None if !inventory.mentions.was_sought(record) => Cause::Unsearched,
            None => Cause::Unused,
        }
    }
}
