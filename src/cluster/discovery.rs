//! Asks which kinds the cluster serves, and what time it is there.

use http::header;
use serde::Deserialize;

use super::{
    Api,
    api::{Call, Reply, malformed},
};
use crate::{
    inventory::Catalog,
    model::{Failure, Fault, Kind, Resource, time::Time},
};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Deserialize, Default)]
#[serde(default)]
struct GroupList {
    kind: String,
    items: Vec<Group>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Group {
    metadata: Named,
    /// The preferred one first.
    versions: Vec<Version>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Named {
    #[serde(alias = "kind", alias = "subresource")]
    name: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Version {
    version: String,
    resources: Vec<Served>,
    freshness: String,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Served {
    resource: String,
    response_kind: Option<Named>,
    scope: String,
    singular_resource: String,
    short_names: Vec<String>,
    verbs: Option<Vec<String>>,
    subresources: Vec<Named>,
}

impl Api {
    /// The time is the server's, which wrote the timestamps: a fast clock here must not age anything.
    pub async fn discover(&self) -> Result<(Catalog, Time), Failure> {
        let ((core, now), (groups, _)) = futures::try_join!(self.groups("/api"), self.groups("/apis"))?;
        let mut catalog = Catalog::default();
        for Group { metadata: Named { name: group }, versions } in core.into_iter().chain(groups) {
            if versions.is_empty() || versions.iter().any(|version| version.freshness == "Stale") {
                catalog.stale_groups.insert(group.clone());
            }
            for version in versions.into_iter().filter(|version| version.freshness != "Stale") {
                version.resources.into_iter().for_each(|served| add(&mut catalog, &group, &version.version, served));
            }
        }
        Ok((catalog, now.unwrap_or_else(|| chrono::Utc::now().timestamp())))
    }

    async fn groups(&self, path: &str) -> Result<(Vec<Group>, Option<Time>), Failure> {
        let read = async |reply: Reply| {
            let now =
                chrono::DateTime::parse_from_rfc2822(reply.header(header::DATE)).ok().map(|date| date.timestamp());
            let list: GroupList = serde_json::from_str(&reply.json().await?).map_err(|_| malformed())?;
            if list.kind != "APIGroupDiscoveryList" || list.items.is_empty() {
                return Err(Failure::new(
                    Fault::Refused,
                    "it does not serve aggregated discovery, which came with Kubernetes 1.27",
                ));
            }
            Ok((list.items, now))
        };
        self.call(&Call { accept: AGGREGATED, ..Call::get(path.into()) }, read).await
    }
}

fn add(catalog: &mut Catalog, group: &str, version: &str, served: Served) {
    let Some(kind) = served.response_kind.filter(|kind| !kind.name.is_empty()) else { return };
    let verbs = served.verbs.unwrap_or_default();
    let resource = Resource {
        kind: Kind::new(group, &kind.name),
        versions: vec![version.into()],
        plural: served.resource,
        aliases: [vec![served.singular_resource], served.short_names].concat(),
        namespaced: served.scope == "Namespaced",
        stored: ["get", "list", "delete"].iter().all(|verb| verbs.iter().any(|served| served == verb)),
        has_status: served.subresources.iter().any(|subresource| subresource.name == "status"),
    };
    match catalog.resources.get_mut(&resource.kind) {
        Some(known) if known.stored || !resource.stored => known.versions.push(version.into()),
        _ => _ = catalog.resources.insert(resource.kind, resource),
    }
}
