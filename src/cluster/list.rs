//! Consistent reads of one object or of a whole list, parsed as they stream.

use http::header;

use super::{
    Api,
    api::{Call, Reply, encode, malformed},
    protobuf,
};
use crate::{
    inventory::{Detail, JsonItems, Piece, Read, Scope},
    model::{Failure, Fault, Json, Object, Resource},
};

const METADATA_LIST: &str = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,\
                             application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

const FIRST_PAGE: usize = 500;
const LARGEST_PAGE: usize = 4000;
/// The server builds a page in its own memory, so pages grow only as far as this.
const PAGE_BYTES: usize = 8 << 20;
const RESTARTS: u32 = 2;

/// What a page held besides its items.
struct PageEnd {
    next: String,
    bytes: usize,
}

impl Api {
    /// What `keep` makes of each object. An object that the server says does not exist gives an empty result.
    pub async fn read<T>(
        &self,
        resource: &Resource,
        read: &Read,
        keep: impl Fn(&Object) -> T,
    ) -> Result<Vec<T>, Failure> {
        let (namespace, name) = match &read.scope {
            Scope::All => return self.list(resource, "", read.detail, keep).await,
            Scope::Namespace(namespace) => return self.list(resource, namespace, read.detail, keep).await,
            Scope::Object(namespace, name) => (namespace, name),
        };
        let mut call = Call::object(resource, resource.version(), namespace, name)?;
        if read.detail == Detail::Metadata {
            call.accept = METADATA;
        }
        match self.json(&call).await {
            Ok(json) => Ok(vec![parse(resource, read.detail, &json, &keep)?.ok_or_else(malformed)?]),
            Err(failure) if failure.fault == Fault::Absent => Ok(Vec::new()),
            Err(failure) => Err(failure),
        }
    }

    /// No resourceVersion is ever sent: a cached list can wrongly be empty.
    async fn list<T>(
        &self,
        resource: &Resource,
        namespace: &str,
        detail: Detail,
        keep: impl Fn(&Object) -> T,
    ) -> Result<Vec<T>, Failure> {
        let (mut kept, mut next, mut limit, mut restarts) = (Vec::new(), String::new(), FIRST_PAGE, 0);
        loop {
            let mut call = Call::collection(resource, resource.version(), namespace);
            call.path += &format!("?limit={limit}");
            if !next.is_empty() {
                call.path += &format!("&continue={}", encode(&next));
            }
            if detail == Detail::Metadata {
                call.accept = METADATA_LIST;
            }
            let before = kept.len();
            let read_page = async |reply: Reply| {
                kept.truncate(before);
                page(reply, resource, detail, |object| kept.push(keep(object))).await
            };
            match self.call(&call, read_page).await {
                Ok(end) if end.next.is_empty() => return Ok(kept),
                Ok(end) if end.next == next => return Err(Failure::new(Fault::Refused, "the list does not advance")),
                Ok(end) => {
                    let fitting = PAGE_BYTES * (kept.len() - before).max(1) / end.bytes.max(1);
                    (next, limit) = (end.next, fitting.clamp(20, LARGEST_PAGE));
                }
                // The token that comes with this error would give the rest from another point in time.
                Err(failure) if failure.fault == Fault::Expired && restarts < RESTARTS => {
                    kept.clear();
                    (next, restarts) = (String::new(), restarts + 1);
                }
                Err(failure) => return Err(failure),
            }
        }
    }
}

async fn page(
    mut reply: Reply,
    resource: &Resource,
    detail: Detail,
    mut visit: impl FnMut(&Object),
) -> Result<PageEnd, Failure> {
    let is_protobuf = reply.header(header::CONTENT_TYPE).contains("protobuf");
    let (mut binary, mut items, mut next, mut bytes) = (protobuf::Page::default(), JsonItems::default(), None, 0);
    while let Some(chunk) = reply.chunk().await? {
        bytes += chunk.len();
        if is_protobuf {
            let fed = binary.feed(&chunk, |metadata| {
                if !metadata.uid.is_empty() {
                    visit(&Object::from_metadata(resource.kind, resource.version(), metadata));
                }
            });
            fed.ok_or_else(malformed)?;
            continue;
        }
        let take = |piece: Piece<&str>, _| {
            match piece {
                Piece::ListStart(_) => {}
                Piece::Item(json) => _ = parse(resource, detail, json, &mut visit)?,
                // An empty list may have `"items": null`.
                Piece::ListEnd(json) | Piece::Single(json) => {
                    let [kind, metadata] = Json::new(json).fields(["kind", "metadata"]);
                    let is_list =
                        matches!(piece, Piece::ListEnd(_)) && metadata.exists() || kind.text().ends_with("List");
                    next = is_list.then(|| metadata.at("continue").text().into_owned());
                }
            }
            Ok(())
        };
        items.feed(&chunk, |_, _| malformed(), take)?;
    }
    let next = if is_protobuf { binary.finish() } else { next.filter(|_| items.is_complete()) };
    Ok(PageEnd { next: next.ok_or_else(malformed)?, bytes })
}

/// An object without a uid is passed over: nothing can own it, and no precondition can name it.
fn parse<T>(
    resource: &Resource,
    detail: Detail,
    json: &str,
    visit: impl FnOnce(&Object) -> T,
) -> Result<Option<T>, Failure> {
    let visit = |object: &Object| match detail {
        _ if object.metadata.uid.is_empty() => None,
        Detail::Metadata => Some(visit(&Object::from_metadata(object.kind, object.version, object.metadata))),
        Detail::Whole | Detail::Searched => Some(visit(object)),
    };
    Ok(Object::parse(json, |_, _| Some((resource.kind, resource.version())), visit).map_err(|_| malformed())?.flatten())
}
