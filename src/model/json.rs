//! Looks into JSON text without building a tree: most of an object is never needed.

use std::{borrow::Cow, fmt};

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, value::RawValue};

use super::{Str, time};

/// A piece of valid JSON, or nothing. `null` counts as nothing.
#[derive(Clone, Copy, Default, Debug)]
pub struct Json<'a>(Option<&'a str>);

impl<'a> Json<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(Some(text).filter(|text| *text != "null"))
    }

    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    /// Several fields of an object in one pass.
    pub fn fields<const N: usize>(self, names: [&str; N]) -> [Json<'a>; N] {
        let found = self.0.and_then(|text| serde_json::Deserializer::from_str(text).deserialize_map(Pick(names)).ok());
        found.unwrap_or([Json(None); N])
    }

    /// The value at a dotted path.
    pub fn at(self, path: &str) -> Json<'a> {
        path.split('.').fold(self, |json, name| json.fields([name])[0])
    }

    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        self.parse::<Vec<&RawValue>>().unwrap_or_default().into_iter().map(|raw| Json::new(raw.get()))
    }

    /// A scalar as text; empty if there is none.
    pub fn text(self) -> Cow<'a, str> {
        self.parse::<Str>().unwrap_or_default().0
    }

    pub fn is_true(self) -> bool {
        self.0 == Some("true")
    }

    /// A time that cannot be read is one that never comes, so that nothing looks older for it.
    pub fn time(self) -> Option<time::Time> {
        Some(self.text()).filter(|text| !text.is_empty()).map(|text| time::parse(&text).unwrap_or(time::Time::MAX))
    }

    pub fn value(self) -> Value {
        self.parse().unwrap_or_default()
    }

    pub fn raw(self) -> Option<&'a str> {
        self.0
    }

    /// The entry of a `conditions` list that has this type.
    pub fn condition(self, name: &str) -> Json<'a> {
        self.items().find(|condition| condition.at("type").text() == name).unwrap_or_default()
    }

    fn parse<T: serde::Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?).ok()
    }
}

struct Pick<'n, const N: usize>([&'n str; N]);

impl<'de, const N: usize> Visitor<'de> for Pick<'_, N> {
    type Value = [Json<'de>; N];

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = [Json(None); N];
        while let Some(key) = map.next_key::<Str>()? {
            match self.0.iter().position(|name| *name == &*key) {
                Some(index) => found[index] = Json::new(map.next_value::<&RawValue>()?.get()),
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(found)
    }
}
