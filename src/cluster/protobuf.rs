//! Metadata lists in Kubernetes' protobuf encoding, which costs the server a fraction of what JSON does.

use std::collections::BTreeMap;

use prost::Message;

use crate::model::{Metadata, OwnerReference, Pairs, text::MAX_OBJECT_BYTES};

const MAGIC: &[u8] = b"k8s\0";
/// The keys of fields 1 and 2 where they hold bytes or a message.
const FIRST: u8 = 1 << 3 | 2;
const SECOND: u8 = 2 << 3 | 2;

#[derive(Message)]
struct Envelope {
    #[prost(bytes, tag = "2")]
    raw: Vec<u8>,
}

#[derive(Message)]
struct Status {
    #[prost(string, tag = "3")]
    message: String,
    #[prost(string, tag = "4")]
    reason: String,
}

#[derive(Message)]
struct ListMeta {
    #[prost(string, tag = "3")]
    next: String,
}

#[derive(Message)]
struct Item {
    #[prost(message, required, tag = "1")]
    metadata: ObjectMeta,
}

#[derive(Message)]
struct ObjectMeta {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "3")]
    namespace: String,
    #[prost(string, tag = "5")]
    uid: String,
    #[prost(string, tag = "6")]
    resource_version: String,
    #[prost(int64, optional, tag = "7")]
    generation: Option<i64>,
    #[prost(message, optional, tag = "8")]
    created: Option<Timestamp>,
    #[prost(message, optional, tag = "9")]
    deleted: Option<Timestamp>,
    #[prost(btree_map = "string, string", tag = "11")]
    labels: BTreeMap<String, String>,
    #[prost(btree_map = "string, string", tag = "12")]
    annotations: BTreeMap<String, String>,
    #[prost(message, repeated, tag = "13")]
    owners: Vec<Reference>,
    #[prost(string, repeated, tag = "14")]
    finalizers: Vec<String>,
}

#[derive(Message)]
struct Timestamp {
    #[prost(int64, optional, tag = "1")]
    seconds: Option<i64>,
}

#[derive(Message)]
struct Reference {
    #[prost(string, tag = "1")]
    kind: String,
    #[prost(string, tag = "3")]
    name: String,
    #[prost(string, tag = "4")]
    uid: String,
    #[prost(string, tag = "5")]
    api_version: String,
    #[prost(bool, optional, tag = "6")]
    controller: Option<bool>,
}

impl From<ObjectMeta> for Metadata<'_> {
    fn from(meta: ObjectMeta) -> Self {
        let pairs = |map: BTreeMap<String, String>| {
            Pairs(map.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
        };
        let owner = |Reference { kind, name, uid, api_version, controller }| OwnerReference {
            api_version: api_version.into(),
            kind: kind.into(),
            name: name.into(),
            uid: uid.into(),
            controller,
        };
        Self {
            name: meta.name.into(),
            namespace: meta.namespace.into(),
            uid: meta.uid.into(),
            resource_version: meta.resource_version.into(),
            generation: meta.generation,
            created: meta.created.and_then(|time| time.seconds),
            deleted: meta.deleted.and_then(|time| time.seconds),
            labels: pairs(meta.labels),
            annotations: pairs(meta.annotations),
            owner_references: meta.owners.into_iter().map(owner).collect(),
            finalizers: meta.finalizers.into_iter().map(Into::into).collect(),
        }
    }
}

/// An error reply to a request for protobuf, in the form that the others have.
pub fn status_as_json(body: &[u8]) -> Option<String> {
    let status = Status::decode(&*Envelope::decode(body.strip_prefix(MAGIC)?).ok()?.raw).ok()?;
    Some(serde_json::json!({"kind": "Status", "reason": status.reason, "message": status.message}).to_string())
}

/// Decodes one page as it arrives, holding one item at a time.
#[derive(Default)]
pub struct Page {
    buffer: Vec<u8>,
    past_magic: bool,
    /// How many bytes of the list are still to come, once it has begun.
    left: Option<usize>,
    next: Option<String>,
}

impl Page {
    /// `None` if the bytes are not a metadata list.
    pub fn feed(&mut self, chunk: &[u8], mut visit: impl FnMut(&Metadata)) -> Option<()> {
        self.buffer.extend_from_slice(chunk);
        let mut rest = &self.buffer[..];
        if !self.past_magic && rest.len() >= MAGIC.len() {
            (rest, self.past_magic) = (rest.strip_prefix(MAGIC)?, true);
        }
        while let Some((key, mut body)) = rest.split_first().filter(|_| self.past_magic && self.left != Some(0)) {
            let Ok(length) = prost::decode_length_delimiter(&mut body) else { break };
            if (*key, self.left) == (SECOND, None) {
                (rest, self.left) = (body, Some(length));
                continue;
            }
            let Some((field, after)) = body.split_at_checked(length) else { break };
            match (*key, self.left) {
                (FIRST, None) => {}
                (FIRST, Some(_)) => self.next = Some(ListMeta::decode(field).ok()?.next),
                (SECOND, Some(_)) => visit(&Item::decode(field).ok()?.metadata.into()),
                _ => return None,
            }
            if let Some(left) = &mut self.left {
                *left = left.checked_sub(rest.len() - after.len())?;
            }
            rest = after;
        }
        self.buffer.drain(..self.buffer.len() - rest.len());
        (self.buffer.len() <= MAX_OBJECT_BYTES).then_some(())
    }

    /// The continue token, which may be empty; `None` if the page was cut short.
    pub fn finish(self) -> Option<String> {
        self.next.filter(|_| self.left == Some(0))
    }
}
