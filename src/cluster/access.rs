//! Asks the server what this identity may do. The questions are not stored, and need no rights of their own.

use std::collections::BTreeSet;

use futures::{StreamExt, future, stream};
use http::Method;
use serde::Serialize;
use serde_json::json;

use super::{Api, api::Call};
use crate::model::{Failure, Json};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Permission {
    pub verb: &'static str,
    /// As in `jobs.batch`.
    pub resource: String,
    /// Empty for the whole cluster.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Empty for any.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub name: &'static str,
}

impl Permission {
    pub fn new(verb: &'static str, resource: impl Into<String>, namespace: &str) -> Self {
        Self { verb, resource: resource.into(), namespace: namespace.into(), name: "" }
    }

    fn everywhere(&self) -> Self {
        Self { namespace: String::new(), ..self.clone() }
    }
}

impl Api {
    /// Those of `needed` that are not granted. Most are granted cluster-wide, so that is asked first.
    pub async fn missing(&self, needed: BTreeSet<Permission>) -> Result<Vec<Permission>, Failure> {
        let not_everywhere = self.denied(needed.iter().map(Permission::everywhere).collect()).await?;
        let open = needed.into_iter().filter(|permission| not_everywhere.contains(&permission.everywhere()));
        Ok(self.denied(open.collect()).await?.into_iter().collect())
    }

    async fn denied(&self, permissions: BTreeSet<Permission>) -> Result<BTreeSet<Permission>, Failure> {
        let ask = async |permission: Permission| {
            let Permission { verb, namespace, name, .. } = &permission;
            let (resource, group) = permission.resource.split_once('.').unwrap_or((&permission.resource, ""));
            let attributes =
                json!({"verb": verb, "group": group, "resource": resource, "namespace": namespace, "name": name});
            let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": attributes}});
            let call = Call::get("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews".into())
                .with_body(Method::POST, &review);
            self.json(&call)
                .await
                .map(|reply| Some(permission).filter(|_| !Json::new(&reply).at("status.allowed").is_true()))
                .transpose()
        };
        let answers: Vec<_> =
            stream::iter(permissions).map(ask).buffer_unordered(8).filter_map(future::ready).collect().await;
        answers.into_iter().collect()
    }
}
