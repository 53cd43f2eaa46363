//! The one place from which a DELETE is sent.

use http::Method;
use serde_json::json;
use tokio::time::Instant;

use super::{Api, api::Call};
use crate::{
    inventory::{Detail, Read},
    kinds::{self, Teardown},
    model::{Failure, Fault, Json, Object, Record, Resource, Uid},
};

/// A DELETE of exactly the object that was judged.
pub struct Removal<'r> {
    pub record: &'r Record,
    pub resource: &'r Resource,
    pub resource_version: Box<str>,
    /// When its evidence is too old for it to be sent, or sent again.
    pub not_after: Option<Instant>,
    pub dry_run: bool,
}

pub enum Deletion {
    Gone,
    /// Accepted, and held by these finalizers or by its grace period.
    Terminating(Vec<String>),
    /// It was gone before gleaner asked.
    Absent,
    /// It is no longer the object that was judged.
    Changed,
    Failed(Failure),
}

impl Removal<'_> {
    /// An explicit Background would strip the foreground finalizer, and Foreground would bypass a kind's own teardown.
    pub fn is_foreground(record: &Record) -> bool {
        match kinds::profile(record.kind).teardown {
            Teardown::Collector => record.facts.has_finalizer("foregroundDeletion"),
            Teardown::Controllers => false,
            Teardown::Foreground => true,
        }
    }
}

impl Api {
    pub async fn delete(&self, removal: &Removal<'_>) -> Deletion {
        let Removal { record, resource, .. } = *removal;
        let mut options = json!({
            "preconditions": {"uid": record.uid, "resourceVersion": removal.resource_version},
            "propagationPolicy": if Removal::is_foreground(record) { "Foreground" } else { "Background" },
        });
        let mut call = match Call::object(resource, resource.version(), &record.namespace, record.name()) {
            Ok(call) => Call { not_after: removal.not_after, ..call },
            Err(failure) => return Deletion::Failed(failure),
        };
        if removal.dry_run {
            // The server ignores the query when there is a body. It is there for whoever reads the audit log.
            options["dryRun"] = json!(["All"]);
            call.path += "?dryRun=All";
        }
        let call = call.with_body(Method::DELETE, &options);
        let failure = match self.json(&call).await {
            Ok(reply) => return accepted(record, Json::new(&reply)),
            Err(failure) => failure,
        };
        if call.unsure.get() && !removal.dry_run {
            // An earlier try may have worked, and only its reply been lost.
            let look =
                |object: &Object| (Uid::new(&object.metadata.uid), object.metadata.deleted.map(|_| finalizers(object)));
            match self.read(resource, &Read::of(record, Detail::Metadata), look).await.map(|mut found| found.pop()) {
                Ok(Some((uid, Some(finalizers)))) if uid == record.uid => {
                    // gleaner never orphans, so that is another's DELETE, which means to keep the dependents.
                    let orphaning = finalizers.iter().any(|name| name == "orphan");
                    return if orphaning { Deletion::Changed } else { Deletion::Terminating(finalizers) };
                }
                Ok(Some((uid, None))) if uid == record.uid => {}
                Ok(_) => return Deletion::Gone,
                Err(_) if failure.fault == Fault::Absent => return Deletion::Gone,
                Err(_) if failure.fault == Fault::OutOfTime => {
                    let why = "its DELETE got no answer in time, and may have been carried out";
                    return Deletion::Failed(Failure::new(Fault::Transient, why));
                }
                Err(_) => {}
            }
        }
        match failure.fault {
            Fault::Absent => Deletion::Absent,
            Fault::Conflict => Deletion::Changed,
            _ => Deletion::Failed(failure),
        }
    }
}

pub fn finalizers(object: &Object) -> Vec<String> {
    object.metadata.finalizers.iter().map(|name| name.to_string()).collect()
}

/// 200 does not mean gone. The reply is a Status, or the object, whether or not it still exists.
fn accepted(record: &Record, reply: Json) -> Deletion {
    let [deleted, grace, finalizers] =
        reply.at("metadata").fields(["deletionTimestamp", "deletionGracePeriodSeconds", "finalizers"]);
    let finalizers: Vec<String> = finalizers.items().map(|name| name.text().into()).collect();
    let released = finalizers.is_empty() && grace.text() == "0" && !kinds::profile(record.kind).container;
    if !deleted.exists() || released { Deletion::Gone } else { Deletion::Terminating(finalizers) }
}
