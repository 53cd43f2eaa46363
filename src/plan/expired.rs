//! The `expired` rule: an object is past its own TTL mark, or else past the rule's age.

use super::decision::Cause;
use crate::{
    inventory::{Graph, Id},
    model::{Reading, time::Time},
    policy::Expired,
};

pub fn judge(graph: &Graph, id: Id, rule: &Expired, reading: &Reading, now: Time) -> Option<Cause> {
    let record = &graph.inventory[id];
    let expiry = match reading {
        Reading::Expires(_) | Reading::BadMark(..) if graph.is_controlled(record) => match rule.after {
            Some(age) => age.after(record.created),
            None => return Some(Cause::InheritedMark),
        },
        Reading::Expires(time) => *time,
        Reading::BadMark(..) => return Some(Cause::BadMark),
        _ => rule.after?.after(record.created),
    };
    Some(if expiry <= now { Cause::Expired(expiry) } else { Cause::NotExpired(expiry) })
}
