//! Creating objects: restored ones, and Events.

use http::Method;
use serde_json::{Value, json};

use super::{Api, api::Call};
use crate::model::{Failure, Fault, Json, Kind, Resource};

pub enum Created {
    /// With this uid.
    New(String),
    /// The name is taken. `maybe_ours` if an earlier try, whose reply was lost, may be what took it.
    Exists { maybe_ours: bool },
}

/// An object's version, namespace and name.
fn address(object: &Value) -> (arcstr::ArcStr, &str, &str) {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    (
        Kind::with_version(text("/apiVersion"), text("/kind")).1.into(),
        text("/metadata/namespace"),
        text("/metadata/name"),
    )
}

impl Api {
    pub async fn create(&self, resource: &Resource, object: &Value) -> Result<Created, Failure> {
        let (version, namespace, _) = address(object);
        let call = Call::collection(resource, &version, namespace).with_body(Method::POST, object);
        match self.json(&call).await {
            Ok(reply) => Ok(Created::New(Json::new(&reply).at("metadata.uid").text().into())),
            Err(failure) if failure.fault == Fault::Conflict => Ok(Created::Exists { maybe_ours: call.unsure.get() }),
            Err(failure) => Err(failure),
        }
    }

    /// Sets the status of the object with this uid to that of `object`.
    pub async fn set_status(&self, resource: &Resource, object: &Value, uid: &str) -> Result<(), Failure> {
        let (version, namespace, name) = address(object);
        let mut call = Call::object(resource, &version, namespace, name)?;
        call.path += "/status";
        let patch = json!({"metadata": {"uid": uid}, "status": object["status"]});
        self.json(&call.with_body(Method::PATCH, &patch)).await.map(drop)
    }
}
