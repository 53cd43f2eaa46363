//! gleaner's own marks, and the metadata that means the same on every kind.

use crate::model::{Facts, KEEP, Limit, Object};

pub fn read(object: &Object, facts: &mut Facts) {
    facts.keep = [object.label(KEEP), object.annotation(KEEP)].into_iter().flatten().any(|value| value != "false");
    facts.terminating = object.metadata.deleted.is_some();
    facts.finalizers = object.metadata.finalizers.iter().map(|name| (&**name).into()).collect();
    // These come before an owner's own limit, which is already in place.
    for (limit, key) in facts.limits.iter_mut().zip(["gleaner/keep-successful", "gleaner/keep-failed"]) {
        *limit = object.annotation(key).or(object.label(key)).map(Limit::parse).or(*limit);
    }
}
