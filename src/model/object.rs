//! One object as it passes by, borrowed from the bytes that it came in.

use std::{borrow::Cow, fmt, ops::Deref};

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{Json, Kind, time};

/// An object's metadata and, if it was read whole, the rest of it.
#[derive(Clone)]
pub struct Object<'a> {
    pub kind: Kind,
    pub version: &'a str,
    pub metadata: &'a Metadata<'a>,
    pub whole: Json<'a>,
    pub spec: Json<'a>,
    pub status: Json<'a>,
}

impl<'a> Object<'a> {
    /// The same object as a metadata list would show it.
    pub fn from_metadata(kind: Kind, version: &'a str, metadata: &'a Metadata<'a>) -> Self {
        Self { kind, version, metadata, whole: Json::default(), spec: Json::default(), status: Json::default() }
    }

    /// Parses one JSON object and lends it to `visit`. `identify` turns its `apiVersion` and `kind` fields, which
    /// the items of a list may lack, into a kind and a version; without one the object is not visited.
    pub fn parse<T, V: AsRef<str>>(
        text: &str,
        identify: impl FnOnce(&str, &str) -> Option<(Kind, V)>,
        visit: impl FnOnce(&Object) -> T,
    ) -> serde_json::Result<Option<T>> {
        let parts: Parts = serde_json::from_str(text)?;
        let Some((kind, version)) = identify(&parts.api_version, &parts.kind) else { return Ok(None) };
        let [spec, status] =
            [parts.spec, parts.status].map(|raw| raw.map(|raw| Json::new(raw.get())).unwrap_or_default());
        let version = version.as_ref();
        Ok(Some(visit(&Object { kind, version, metadata: &parts.metadata, whole: Json::new(text), spec, status })))
    }

    pub fn name(&self) -> &'a str {
        &self.metadata.name
    }

    /// Empty for a cluster-scoped object.
    pub fn namespace(&self) -> &'a str {
        &self.metadata.namespace
    }

    pub fn label(&self, key: &str) -> Option<&'a str> {
        self.metadata.labels.get(key)
    }

    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        self.metadata.annotations.get(key)
    }
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "a Kubernetes object")]
struct Parts<'a> {
    api_version: Str<'a>,
    kind: Str<'a>,
    metadata: Metadata<'a>,
    spec: Option<&'a RawValue>,
    status: Option<&'a RawValue>,
}

#[derive(Deserialize, Default, Debug)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "an object's metadata")]
pub struct Metadata<'a> {
    pub name: Str<'a>,
    pub namespace: Str<'a>,
    pub uid: Str<'a>,
    pub resource_version: Str<'a>,
    pub generation: Option<i64>,
    #[serde(rename = "creationTimestamp", deserialize_with = "timestamp")]
    pub created: Option<time::Time>,
    #[serde(rename = "deletionTimestamp", deserialize_with = "timestamp")]
    pub deleted: Option<time::Time>,
    pub labels: Pairs<'a>,
    pub annotations: Pairs<'a>,
    #[serde(deserialize_with = "null_as_empty")]
    pub owner_references: Vec<OwnerReference<'a>>,
    #[serde(deserialize_with = "null_as_empty")]
    pub finalizers: Vec<Str<'a>>,
}

#[derive(Deserialize, Default, Debug)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"), expecting = "an owner reference")]
pub struct OwnerReference<'a> {
    pub api_version: Str<'a>,
    pub kind: Str<'a>,
    pub name: Str<'a>,
    pub uid: Str<'a>,
    pub controller: Option<bool>,
}

fn timestamp<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<time::Time>, D::Error> {
    match &*Str::deserialize(deserializer)? {
        "" => Ok(None),
        text => time::parse(text).map(Some).ok_or_else(|| de::Error::custom("a timestamp is not in RFC 3339 form")),
    }
}

fn null_as_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Text that is borrowed where it can be. A number or boolean counts as its text, as in hand-written YAML.
#[derive(Default, Debug)]
pub struct Str<'a>(pub Cow<'a, str>);

impl Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<String> for Str<'_> {
    fn from(text: String) -> Self {
        Self(Cow::Owned(text))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Str<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scalar)
    }
}

struct Scalar;

macro_rules! as_text {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Self::Value, E> {
            Ok(value.to_string().into())
        }
    )*};
}

impl<'de> Visitor<'de> for Scalar {
    type Value = Str<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Str(Cow::Borrowed(text)))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Str::default())
    }

    as_text!(visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);
}

/// Labels or annotations. There are too few for a hash map to pay.
#[derive(Default, Debug)]
pub struct Pairs<'a>(pub Vec<(Str<'a>, Str<'a>)>);

impl Pairs<'_> {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(candidate, _)| &**candidate == key).map(|(_, value)| &**value)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Pairs<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Entries)
    }
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Pairs<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map of strings")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Pairs::default())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Pairs)
    }
}
